"""Long free runs of a fitted recursive forecaster: their climate, held inputs, and how small changes grow."""

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet._support.limits import check_memory
from echolet.engine.scaling import Scaling
from echolet.forecasting.past import Past, first_rows
from echolet.forecasting.recursive.loop import Loop, Record, run_free, signals_from, states_at
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.reservoirs.tangent import Tangent
from echolet.validation.climate import Climate, Reference

_RUNS = 16
_STEPS = {True: 10_000, False: 2000}  # of each, in the compiled loop and where Python takes each step
_COMPARED_ROWS = 50_000  # the latest
_NUDGE = 6e-6  # of the physics' state, in deviations
_SETTLING = 10  # a spectrum's first steps, one in so many, only turn the changes to their directions
_BLOCKS = 20  # of a spectrum's run, whose spread gives its errors
_REMEMBERED = 2000  # the fewest rows from which a continued run rebuilds the reservoir's state
_DIVERGED = 1e3  # deviations of the training data


def climate(predictor: RecursivePredictor, past: Past, steps: int | None = None) -> Climate:
    """The first member's runs from origins across the later half of ``past``. Inputs hold their last values."""
    embedding, past = predictor.embedding, past.last(_COMPARED_ROWS)
    steps, times = steps or _STEPS[embedding.is_routed], np.arange(len(past) // 2, len(past))
    ages = times - first_rows(past.starts, times)
    times = times[ages >= np.median(ages)]
    count = max(1, _RUNS // len(embedding.sites.own))
    origins = np.unique(times[np.linspace(len(times) - 1, 0, count).astype(int)])
    with np.errstate(over="ignore", invalid="ignore"):
        runs = predictor.runs(past, origins, steps, predictor.members[:1])[0]
        pieces = np.split(carry_forward(past.values), past.starts[1:])
        return Reference(pieces, bool(embedding.space), steps // 2).compare(runs)


def held_runs(predictor: RecursivePredictor, past: Past, inputs: Array, steps: int, continued: bool) -> list[Array]:
    """The first member's run from the end of ``past`` for each row of ``inputs``, up to any divergence."""
    embedding, member = predictor.embedding, predictor.members[0]
    network, record = member.reservoir.network_, predictor.record(past)
    held, runs = embedding.inputs.apply(inputs), []
    trained = Scaling.of(record.signals[:-1, embedding.known :])
    size = np.maximum(trained.size, 1.0)
    for batch in np.split(held, len(held) if continued else 1):
        end = np.array([len(record.signals) - 2])
        states = np.repeat(states_at(embedding, network, record, end), len(batch), axis=0)
        signals = np.repeat(signals_from(embedding, record, end, steps), len(batch), axis=0)
        signals[:, embedding.depth :, : embedding.known] = batch[:, None]
        with np.errstate(over="ignore", invalid="ignore"):
            found = run_free(embedding, network, [member.readout], states, signals)[0]
        lasted = np.logical_and.accumulate((np.abs(found - trained.centre) < _DIVERGED * size).all(axis=2), axis=1)
        runs += [embedding.scaling.undo(run[sound]) for run, sound in zip(found, lasted, strict=True)]
        if continued and lasted.all():
            rows = np.hstack([signals[0, embedding.depth :, : embedding.known], found[0]])
            rows = np.vstack([record.signals[:-1], rows, rows[-1:]])[-max(steps, _REMEMBERED) :]
            starts = record.starts - (len(record.signals) + steps - len(rows))
            record = Record(rows, np.unique(starts.clip(0)))
    return runs


def lyapunov_spectrum(
    predictor: RecursivePredictor, past: Past, count: int | None, steps: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The first member's largest exponents from the end of ``past``, and their standard errors.

    The exponents come by Benettin's method of repeated QR, and the errors from their means over blocks of the run.
    """
    loop, embedding = predictor.loops(past)[0], predictor.embedding
    changes = _Changes(loop, Tangent.of(predictor.members[0].reservoir))
    count = embedding.channels if count is None else count
    if count > changes.size:
        raise ValueError(f"count={count} is more than the {changes.size} variables of this closed loop.")
    check_memory(16 * steps * count, f"A spectrum over {steps:,} steps", "Lower steps or count.")
    inputs, settling = loop.recent[:, -1, : embedding.known], steps // _SETTLING
    basis, growth = np.linalg.qr(rng.standard_normal((changes.size, count)))[0], np.zeros((steps, count))
    with np.errstate(all="ignore"):
        for step in range(settling + steps):
            before = loop.bank.states
            values = loop.predict(inputs)
            if not np.abs(values).max() < 1e12:
                raise ValueError(f"The free run diverged after {step:,} steps, so it has no Lyapunov spectrum.")
            basis, triangle = np.linalg.qr(changes.stepped(basis, before))
            if step >= settling:
                growth[step - settling] = np.log(np.abs(triangle.diagonal()))
            loop.push(inputs, values)
        exponents, errors = growth.mean(axis=0), _standard_errors(growth)
    falling = np.argsort(exponents)[::-1]
    return exponents[falling], errors[falling]


def _standard_errors(growth: Array) -> Array:
    """Of the mean of each column.

    Its running sum is a random walk plus a bounded swing round the attractor. Plain sums over blocks would count that
    swing once for each block. It averages out of the running sum's means over blocks, whose changes have two thirds
    of the walk's variance. So those stand for all blocks but one, and the plain sums for that one.
    """
    steps, count = growth.shape
    if not (length := steps // _BLOCKS):
        return np.full(count, np.nan)
    blocks = np.cumsum(growth[: length * _BLOCKS], axis=0).reshape(_BLOCKS, length, count)
    walk = 1.5 * np.diff(blocks.mean(axis=1), axis=0).var(axis=0, ddof=1)
    walk_and_swing = np.diff(blocks[:, -1], axis=0).var(axis=0, ddof=1)
    return np.sqrt((steps / length - 1) * walk + walk_and_swing) / steps


class _Changes:
    """Small changes (variables, count) of a loop of one run: of its sites' states, and then of its recent values."""

    def __init__(self, loop: Loop, tangent: Tangent) -> None:
        self._loop, self._tangent = loop, tangent
        self._sites, self._state = loop.bank.states.shape
        self.size = self._sites * self._state + loop.embedding.depth * loop.embedding.channels

    def stepped(self, changes: Array, before: Array) -> Array:
        """Through the step that the loop has just predicted, from the states ``before``."""
        loop, tangent, embedding = self._loop, self._tangent, self._loop.embedding
        count, units, edge = changes.shape[1], len(tangent.bias), self._sites * self._state
        recent = np.zeros((count, *loop.recent.shape[1:]))
        recent[:, :, embedding.known :] = changes[edge:].T.reshape(count, embedding.depth, -1)
        now, base = recent[:, -1], self._base(recent[:, -1])
        drive = embedding.drive(recent[:, -1 - embedding.earlier], now, now, base, marked=False)
        drive = drive.reshape(-1, embedding.heard)
        slopes = tangent.slopes(before[:, :units].T, loop.drive.T, loop.features[:, :units].T)
        states = changes[:edge].T.reshape(len(drive), self._state).T
        states = tangent.step(states, drive.T, np.tile(slopes, count))
        values = base + loop.corrections(tangent.features(states, np.tile(loop.features.T, count)).T, recent, drive)
        kept = changes[edge + embedding.channels :]
        return np.vstack([states.T.reshape(count, edge).T, kept, values.T])

    def _base(self, now: Array) -> Array:
        """The physics is a black box, so its part is a central difference."""
        embedding, point = self._loop.embedding, self._loop.recent[:, -1]
        if not embedding.physics:
            return embedding.base(now)
        size = np.abs(now).max(axis=1, keepdims=True) + 1e-300
        above, below = np.split(embedding.base(point + _NUDGE * np.vstack([now / size, -now / size])), 2)
        return (above - below) * size / (2 * _NUDGE)
