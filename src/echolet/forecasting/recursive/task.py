"""Training a readout of the next change, and judging it by forecasts that feed on their own predictions."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # which imports scipy.signal at its first use

from echolet._support.arrays import Array
from echolet.engine.task import JudgingTask, Readout, Solutions
from echolet.forecasting.past import Past, ahead, first_rows, trainable
from echolet.forecasting.recursive.denoiser import Denoiser
from echolet.forecasting.recursive.embedding import Embedding
from echolet.forecasting.recursive.loop import Record, run_free, signals_from, states_at
from echolet.reservoirs.lanes import Network
from echolet.validation.climate import Climate, Reference
from echolet.validation.folds import Fold, cut_folds
from echolet.validation.losses import Loss
from echolet.validation.runs import climate_loss

_FREE_STEPS = 1000  # that score a forecaster on one fold
_ORIGINS = (16, 128)  # the fewest and the most runs that share them
_FIELD_RUNS = 320  # the sites of all a field's origins on one fold
_FIELD_ROWS = {True: 20_000, False: 500_000}  # that train it, in a search and in a fit
_FIELD_WARM = 30  # rows before an origin, in a search
_KEPT = 4  # ridges that go on from a rough score to the full one
_ROUGH = 8  # it takes one origin in so many
_LONG_RUNS = 8
_LONG_STEPS = (500, 2500)
_SLOW_LONG_STEPS = 400  # where Python takes each step
_SKILFUL = 0.2  # the share of the variance that short forecasts must leave at most, for their climate to count
_FLOW_VARIABLES = 3  # the fewest of a chaotic flow
_SMOOTH = 1e-4  # the most of a sampled flow's power that lies in the top quarter of the frequencies
_FLOW_PENALTY = 2.0  # the least by which a wrong climate multiplies the loss of a flow whose state is hidden


class Recursive(JudgingTask):
    """A field's rows are those of some of its sites, one site after another. The first site's stand for the times."""

    most_trials = 128  # later ones gain little, since a valid time grows with the logarithm of the error

    def __init__(
        self,
        past: Past,
        embedding: Embedding,
        washout: int,
        horizon: int,
        noise: float = 0.0,
        denoiser: Denoiser | None = None,
        searched: bool = False,
    ) -> None:
        self.values, count = past.interpolated(np.arange(past.values.shape[1])).values, len(past)
        self.embedding, self.denoiser, self.training_noise = embedding, denoiser, noise
        if searched and embedding.space:
            space = dataclasses.replace(embedding.space, warm=min(embedding.space.warm, _FIELD_WARM))
            self.embedding = dataclasses.replace(embedding, space=space)
        self.record = self._heard = Record(embedding.signals(self.values, past.inputs, 1), past.starts)
        if noise:
            jitter = noise * np.random.default_rng(0).standard_normal((count + 1, embedding.channels))
            jitter *= np.nanstd(self.record.signals[:, embedding.known :], axis=0) if not embedding.differenced else 1
            self._heard = Record(self.record.signals + np.pad(jitter, ((0, 0), (embedding.known, 0))), past.starts)

        sites = len(embedding.sites.own)
        self._sites = np.unique(np.linspace(0, sites - 1, max(3, _FIELD_ROWS[searched] // count)).round().astype(int))
        drive, self._base = self._heard.drive(embedding, np.arange(count), self._sites)
        self.drive = drive.swapaxes(0, 1).reshape(-1, embedding.heard)
        self.restart = np.tile(self.record.restart(count), len(self._sites))
        self.extras, self.outputs = embedding.extras, embedding.outputs

        self._times = _learnable(past, max(washout, int(embedding.lags[-1]), *embedding.delays))
        self.usable = self._of_sites(self._times)
        # Free runs have to end inside their trajectory, so short ones are scored on a part of the horizon.
        self._room = np.append(past.starts, count)[np.searchsorted(past.starts, np.arange(count), "right")] - 1
        self._room -= np.arange(count)
        self.horizon = max(1, min(horizon, len(self._times) // 8, int(np.median(self._room[self._times]))))
        self.origins = min(int(np.clip(_FREE_STEPS // self.horizon, *_ORIGINS)), max(2, _FIELD_RUNS // sites))
        self.free_steps = self.origins * self.horizon * sites // _KEPT

    def _of_sites(self, times: Array) -> Array:
        return (len(self.values) * np.arange(len(self._sites))[:, None] + times).ravel()

    def columns(self, times: Array) -> Array:
        embedding, sites = self.embedding, self.embedding.sites
        places, steps = np.divmod(times, len(self.values))
        site, steps = self._sites[places], steps[:, None]
        heard, values = (each.signals[:, embedding.known :] for each in (self._heard, self.record))
        lagged = heard[(steps - embedding.lags)[:, :, None], sites.window[site, None]] * sites.inside[site, None]
        changes = values[steps + 1, sites.own[site]] - self._base[steps, sites.own[site]]
        return np.column_stack([embedding.features(lagged, self.drive[times]), changes])

    def folds(self, cv: Any) -> list[Fold]:
        return [(self._of_sites(train), held) for train, held in cut_folds(cv, self._times, len(self.values), 1)]

    def scored(self, times: Array) -> Array:
        """Origins spread evenly over the window, each with its whole forecast inside it."""
        inside = times[times <= times[-1] + 1 - self.horizon]
        if not len(room := inside[self._room[inside] >= self.horizon]) and not len(room := inside):
            raise ValueError(
                f"A validation window of {len(times)} rows cannot hold a forecast of {self.horizon} steps."
            )
        return room[np.unique(np.linspace(0, len(room) - 1, self.origins).astype(int))]

    def truth(self, times: Array) -> Array:
        return self._following(times).reshape(-1, self.values.shape[1])

    def _following(self, times: Array) -> Array:
        inside = np.arange(self.horizon) < self._room[times, None]
        return np.where(inside[..., None], ahead(self.values, times, self.horizon), np.nan)

    def judge(self, loss: Loss, held: Sequence[Array], solutions: Sequence[Solutions]) -> tuple[Array, Array]:
        network, origins = solutions[0].network, np.unique(np.concatenate(list(held)))
        states, readouts = states_at(self.embedding, network, self.record, origins), [s.readouts() for s in solutions]
        short = Loss("nrmse") if loss == Loss("climate") else loss

        def runs(fold: int, ridges: Array, times: Array, steps: int) -> Array:
            own = [readouts[fold][ridge] for ridge in ridges]
            return self._runs(network, own, states[np.searchsorted(origins, times)], times, steps)

        def scores(fold: int, ridges: Array, times: Array) -> list[tuple[float, float]]:
            return [short.score_runs(self._following(times), run) for run in runs(fold, ridges, times, self.horizon)]

        ridges = np.arange(len(readouts[0]))
        losses, r2 = np.full(len(ridges), np.inf), np.full(len(ridges), -np.inf)
        if len(ridges) > _KEPT and self.free_steps >= _FREE_STEPS // _KEPT // 2:
            rough = np.mean([scores(fold, ridges, times[::_ROUGH]) for fold, times in enumerate(held)], axis=0)
            ridges = _spaced(np.argsort(rough[:, 0], kind="stable"))
        losses[ridges], r2[ridges] = np.mean([scores(fold, ridges, times) for fold, times in enumerate(held)], axis=0).T

        def climate(ridge: int) -> Climate:
            count = max(1, _LONG_RUNS // len(self.embedding.sites.own))
            times = held[-1][np.linspace(0, len(held[-1]) - 1, count).astype(int)]
            return self._reference.compare(runs(-1, np.array([ridge]), times, self._long_steps)[0])

        if loss == Loss("climate"):
            for ridge in np.argsort(losses)[:_KEPT]:
                losses[ridge] = -climate_loss(climate(ridge)) if np.isfinite(losses[ridge]) else np.inf
            return np.where(losses <= 0, -losses, np.inf), r2
        if has_climate(self.embedding) and self._reference.settled:
            for ridge in ridges[np.argsort(losses[ridges], kind="stable")]:
                penalty = self._penalty(r2[ridge]) if np.isfinite(losses[ridge]) else 1.0
                if losses[ridge] > losses.min() or not penalty > 1 or not climate(ridge).is_wrong:
                    break
                losses[ridge] += abs(losses[ridge]) * (penalty - 1)
        return losses, r2

    def _penalty(self, r2: float) -> float:
        """For a wrong climate. A model without skill may face a random series, whose best forecast comes to rest."""
        return max(_FLOW_PENALTY if self.hides_state else 1.0, (_SKILFUL / max(1 - r2, 1e-16)) ** 0.25)

    @functools.cached_property
    def hides_state(self) -> bool:
        """Whether the series is as smooth as a flow, with too few channels to be the whole state of a chaotic one."""
        embedding = self.embedding
        if embedding.channels >= _FLOW_VARIABLES or self.denoiser or not embedding.is_routed:
            return False
        if not (has_climate(embedding) and self._reference.settled):
            return False
        longest = max(np.split(self.values, self.record.starts[1:]), key=len)
        frequencies, power = scipy.signal.periodogram(longest, window="hann", axis=0)
        return bool((power[frequencies > 3 / 8].sum(axis=0) < _SMOOTH * power.sum(axis=0)).all())

    def _runs(self, network: Network, readouts: list[Readout], states: Array, times: Array, steps: int) -> Array:
        signals = signals_from(self.embedding, self.record, times, steps)
        return self.embedding.scaling.undo(run_free(self.embedding, network, readouts, states, signals))

    @property
    def _long_steps(self) -> int:
        return int(np.clip(len(self.values) // 4, *_LONG_STEPS)) if self.embedding.is_routed else _SLOW_LONG_STEPS

    @functools.cached_property
    def _reference(self) -> Reference:
        pieces = np.split(self.values, self.record.starts[1:])
        return Reference(pieces, bool(self.embedding.space), self._long_steps // 2)


def _spaced(ranked: Array) -> Array:
    """The best few, but no two neighbours: the least ridges look alike until a run diverges, and then fail alike."""
    kept: list[int] = []
    for ridge in ranked:
        if len(kept) < _KEPT and all(abs(ridge - other) > 1 for other in kept):
            kept.append(ridge)
    return np.sort(kept)


def has_climate(embedding: Embedding) -> bool:
    """A trend has none, and that of a driven system depends on its inputs."""
    return not (embedding.differenced or embedding.known)


def _learnable(past: Past, washout: int) -> Array:
    """The steps whose next change is learned. A step to a new level is not, any more than a gap."""
    times = trainable(np.where(np.isnan(past.before), past.values, np.nan), washout if len(past.starts) == 1 else 0, 1)
    if not len(times := times[times - first_rows(past.starts, times) >= washout]):
        raise ValueError(f"No trajectory is longer than the {washout} steps of washout and lags. Lower them.")
    return times
