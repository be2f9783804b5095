"""Several models on the same seeds and the same test rows, and the intervals of their differences."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from echolet._support.arrays import Array
from echolet.evaluation.comparison import jackknife_rows
from echolet.validation.held_out import TestSet
from echolet.validation.losses import Loss

_ROUNDING = 1e-6  # of a loss. Two ways to write one equation differ by less.


@dataclass(frozen=True)
class SharedTest:
    """The part of the models' tests that all have. One may begin later, or take fewer origins."""

    test: TestSet
    places: dict[str, Array]  # of its rows in each model's own test

    @classmethod
    def of(cls, tests: Mapping[str, TestSet]) -> "SharedTest":
        (leader, first), *others = tests.items()
        if all(np.array_equal(first.times, own.times) for _, own in others):
            places = dict.fromkeys(tests, np.arange(len(first.times)))
        else:
            times = functools.reduce(np.intersect1d, (own.times for own in tests.values()))
            places = {name: np.flatnonzero(np.isin(own.times, times)) for name, own in tests.items()}
        truth = first.truth[places[leader]]
        for name, own in others:
            if not (len(truth) and np.array_equal(own.truth[places[name]], truth, equal_nan=True)):
                raise ValueError(f"{leader!r} and {name!r} are not tested on the same values, so they do not compare.")
        return cls(dataclasses.replace(first, times=first.times[places[leader]], truth=truth), places)

    @functools.cached_property
    def samples(self) -> list[Array]:
        """All its rows, and then those without each block in turn."""
        return [np.arange(len(self.test.times)), *jackknife_rows(self.test)]

    def losses(self, loss: Loss, name: str, predicted: Array) -> list[float]:
        """On each of the samples, of this model's answers to its own test."""
        predicted = predicted[self.places[name]]
        with np.errstate(all="ignore"):
            return [loss.score_runs(self.test.truth[rows], predicted[rows])[0] for rows in self.samples]


def paired_differences(losses: Mapping[str, Array], level: float) -> pd.DataFrame:
    """A row for each pair. A model's ``losses`` are (seeds, samples), on the samples of a ``SharedTest``.

    The intervals hold together at the ``level``, by Bonferroni's correction.
    """
    pairs = list(itertools.combinations(losses, 2))
    tail = (1 - level) / len(pairs) / 2
    rows = []
    for rival, model in pairs:
        with np.errstate(invalid="ignore"):
            differences = losses[model] - losses[rival]
            mean = differences[:, 0].mean()
        noise = _half_interval(differences, tail)
        is_clear = abs(mean) > max(noise, _ROUNDING * abs(losses[rival][:, 0].mean()))
        better = (model if mean < 0 else rival) if is_clear else None
        wins = int((differences[:, 0] < 0).sum())
        rows.append((model, rival, mean, mean - noise, mean + noise, wins, better))
    columns = ["model", "rival", "difference", "lower", "upper", "wins", "better"]
    return pd.DataFrame(rows, columns=columns).set_index(["model", "rival"])


def _half_interval(differences: Array, tail: float) -> float:
    """The variance over the seeds plus the jackknife's over the blocks, with Satterthwaite's degrees of freedom."""
    if not np.isfinite(differences).all():
        return np.nan
    by_seed, by_block = differences[:, 0], differences[:, 1:].mean(axis=0)
    if not len(by_block):
        return np.inf
    size = np.abs(differences).max() or 1.0  # whose fourth power may overflow
    freedoms = np.array([len(by_seed), len(by_block)]) - 1
    variances = np.array([np.var(by_seed / size) / freedoms[0], np.var(by_block / size) * freedoms[1]])
    if not variances.any():
        return 0.0
    freedom = variances.sum() ** 2 / np.sum(variances**2 / freedoms)
    return float(special.stdtrit(freedom, 1 - tail) * np.sqrt(variances.sum()) * size)
