"""Long free runs of a fitted recursive forecaster: their climate, and how small changes grow along one."""

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet.forecasting.past import Past, first_rows
from echolet.forecasting.recursive.loop import Loop
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.reservoirs.tangent import Tangent
from echolet.validation.climate import Climate, Reference

_RUNS = 16
_STEPS = {True: 10_000, False: 2000}  # of each, in the compiled loop and where Python takes each step
_COMPARED_ROWS = 50_000  # the latest
_NUDGE = 6e-6  # of the physics' state, in deviations
_SETTLING = 10  # a spectrum's first steps, one in so many, only turn the changes to their directions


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


def lyapunov_spectrum(
    predictor: RecursivePredictor, past: Past, count: int | None, steps: int, rng: np.random.Generator
) -> Array:
    """The first member's largest exponents from the end of ``past``, by Benettin's method of repeated QR."""
    loop, embedding = predictor.loops(past)[0], predictor.embedding
    changes = _Changes(loop, Tangent.of(predictor.members[0].reservoir))
    count = embedding.channels if count is None else count
    if count > changes.size:
        raise ValueError(f"count={count} is more than the {changes.size} variables of this closed loop.")
    inputs, settling = loop.recent[:, -1, : embedding.known], steps // _SETTLING
    basis, growth = np.linalg.qr(rng.standard_normal((changes.size, count)))[0], np.zeros(count)
    with np.errstate(all="ignore"):
        for step in range(settling + steps):
            before = loop.bank.states
            values = loop.predict(inputs)
            if not np.abs(values).max() < 1e12:
                raise ValueError(f"The free run diverged after {step:,} steps, so it has no Lyapunov spectrum.")
            basis, triangle = np.linalg.qr(changes.stepped(basis, before))
            growth += np.log(np.abs(triangle.diagonal())) if step >= settling else 0
            loop.push(inputs, values)
    return np.sort(growth)[::-1] / steps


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
        drive = embedding.drive(recent[:, -1 - embedding.differenced], now, now, base, marked=False)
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
