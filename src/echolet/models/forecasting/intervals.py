"""Forecast intervals from the errors on the latest rows, made by a model that was chosen and fitted before them."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats

from echolet._arrays import Array
from echolet._checks import check_number
from echolet.models import archive

LEVEL = 0.9  # of the intervals that are tested and written
_POOLED = 60  # independent errors that a step's quantile should rest on
_OVERLAP = 0.25  # errors count for step ** -_OVERLAP each. This gives M1, M3 and tourism their nominal coverage.


def check_level(level: float) -> float:
    return check_number("level", level, 0, 0.9999, above=True)


class CalibrationWarning(UserWarning):
    """The held-out errors are too few for the level of an interval."""


@archive.stored("calibration")
@dataclass(frozen=True)
class Calibration:
    errors: Array  # (origins, horizon, channels): their sizes on the transformed scale, and NaN where unknown
    growth: Array  # (horizon, channels): how errors grow with the step, up to a factor
    rows: int  # held out
    gain: float  # the share of the mean absolute error there that the reservoirs took away

    def __post_init__(self) -> None:
        archive.check_shapes((self.errors, (max(len(self.errors), 1), *self.growth.shape)))

    def shortfall(self, level: float) -> str | None:
        """A notice if the errors are too few for this level."""
        count, needed = int((~np.isnan(self.errors[:, 0])).sum(axis=0).min()), int(np.ceil(level / (1 - level) - 1e-9))
        if count >= needed:
            return None
        return (
            f"A {100 * level:g}% interval needs the errors of {needed:,} held-out forecasts, and there are {count:,}. "
            "Its width is extrapolated, so it may cover less."
        )

    def warn(self, level: float) -> None:
        if notice := self.shortfall(level):
            warnings.warn(notice, CalibrationWarning, stacklevel=4)

    def widths(self, level: float, steps: int) -> Array:
        """Half the width of each step's interval on the transformed scale, (steps, channels)."""
        horizon, channels = self.growth.shape
        marks = np.unique(np.geomspace(1, horizon, 48).round().astype(int))
        found = np.empty((steps, channels))
        for channel in range(channels):
            scores = self.errors[:, :, channel] / self.growth[:, channel]
            quantiles = [self._quantile(scores, mark, level) for mark in marks]
            found[:, channel] = np.interp(np.arange(1, steps + 1), marks, quantiles)
        return found * self.growth[:steps]

    def _quantile(self, scores: Array, step: int, level: float) -> float:
        """The conformal quantile. Forecasts of ``step`` steps overlap, so they count for less and are pooled."""
        count = max(2.0, min(self.rows / step**_OVERLAP, len(scores)))
        ratio = max(1.0, _POOLED / count)
        pool = scores[:, int(np.ceil(step / ratio)) - 1 : int(step * ratio)]
        if not len(known := pool[~np.isnan(pool)]):
            known = scores[~np.isnan(scores)]
        most = count / (count + 1)
        if level <= most:
            return float(np.quantile(known, level / most))
        return float(known.max() * stats.norm.ppf((1 + level) / 2) / stats.norm.ppf((1 + max(most, 0.8)) / 2))


def growth_of(errors: Array) -> Array:
    """A smooth and rising size for each step of errors (origins, horizon, channels): a power of the step."""
    steps, counts = np.log(np.arange(1, errors.shape[1] + 1)), (~np.isnan(errors)).sum(axis=0)
    means, powers = np.nansum(errors, axis=0) / np.maximum(counts, 1), []
    for mean, count in zip(means.T, counts.T, strict=True):
        seen = mean > 0
        power = np.polyfit(steps[seen], np.log(mean[seen]), 1, w=np.sqrt(count[seen]))[0] if seen.sum() > 2 else 0.5
        powers.append(np.clip(power, 0, 1))
    return np.exp(np.outer(steps, powers))
