"""How large one channel's forecast errors are to be expected.

An error is the product of five parts: a power of the forecast's level, a scale that the drivers give, a growth with the
step ahead, the size of the latest errors, and a standardised error with a shape of its own.
"""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes, check_steps, known_values
from echolet._support.fading import fading_mean
from echolet.forecasting.errors.shape import ErrorShape
from echolet.forecasting.estimand import Estimand
from echolet.storage.registry import stored

_LOW_LEVEL = 0.1  # of the mean. A lower forecast's errors are sized as this one's.
LEAST_SCALE = 0.05  # of the usual error, that the drivers can bring it down to
_GROWTH, _GROWTH_BELIEF = 0.5, 6.0  # the prior power of the step, and the origins that it weighs as
_TRACKED = 4  # steps whose latest errors are followed
# They are averaged over a share of the series' rows, within limits, and over a row more for each step.
_SPAN_SHARE, _SPANS = 0.015, (4.0, 30.0)
_FLAT = 0.9  # the share of rows without a change from which a series' errors say too little of its next step
_HIGHEST = 2.0  # times the largest value. An error from a forecast near zero must not be scaled up without end.
_ENOUGH = 30  # errors of forecasts above the low level, for an intermittent series to rest on them alone


def scaled(errors: Array, scales: Array | float) -> Array:
    """Over what the drivers make of their size. Where they leave no doubt, an error says nothing of the others."""
    return np.where(scales > LEAST_SCALE, errors / np.maximum(scales, LEAST_SCALE), np.nan)


@stored("volatility")
@dataclass(frozen=True)
class Volatility:
    """The size of the latest errors beside the usual one, from origins that lie ``stride`` rows apart."""

    steps: Array  # those that are followed, from 1
    usual: Array  # the mean size at each
    spans: Array  # of the moving means, in rows
    stride: int
    chance: float = 0.6  # they overrule slower means as far as their squared log ratio stands above this over the span
    slower: float = 4.0
    quick_share: float = 0.35  # of the first step's errors in every step's size. They are known soonest.
    prior: float = 0.02  # the usual size weighs as this share of a span
    largest: float = 12.0  # one error counts for at most so many usual ones

    def __post_init__(self) -> None:
        check_steps(self.steps, 1)
        check_shapes((self.usual, self.steps.shape), (self.spans, self.steps.shape))

    @property
    def memory(self) -> int:
        """The rows after which an error no longer counts."""
        return int(self.steps[-1] + 8 * self.slower * self.spans.max())

    def factors(self, errors: Array, first: int, origins: Array, steps: int) -> Array:
        """(origins, steps), from those ``errors`` at the followed steps that were known by each origin.

        The errors' own origins begin at the row ``first``.
        """
        sizes, found = np.minimum(np.abs(errors) / self.usual, self.largest), []
        for own, step, span in zip(sizes.T, self.steps, self.spans / self.stride + 1, strict=True):
            known = ((origins - step - first) // self.stride + 1).clip(0, len(own))
            slow, quick = (self._moving_mean(own, each)[known] for each in (self.slower * span, span))
            departure = np.log(quick / slow) ** 2
            found.append(slow * (quick / slow) ** (departure / (departure + self.chance / span)))
        blends = (1 - self.quick_share) * np.array(found) + self.quick_share * found[0]
        shares = [np.interp(np.log(np.arange(1, steps + 1)), np.log(self.steps), each) for each in np.eye(len(found))]
        return blends.T @ np.array(shares)

    def _moving_mean(self, sizes: Array, span: float) -> Array:
        """After none of them, after the first, and so on."""
        terms = np.pad([np.nan_to_num(sizes), ~np.isnan(sizes)], ((0, 0), (1, 0)))
        total, weight = fading_mean(terms.T, span).T
        return (total + self.prior) / (weight + self.prior)


@stored("wander")
@dataclass(frozen=True)
class Variogram:
    """How far the series strays in so many rows from its season and half its trend: the root of its variogram."""

    lags: Array
    sizes: Array

    def __post_init__(self) -> None:
        check_steps(self.lags - self.lags[:1], 0)
        check_shapes((self.sizes, self.lags.shape))

    @classmethod
    def of(cls, values: Array, period: int) -> "Variogram":
        period = period if 8 * period <= len(values) else 1
        lags = period * np.unique(np.geomspace(1, max(2, len(values) // 4 // period), 16).round().astype(np.int64))
        changes = (known_values(values[lag:] - values[:-lag]) for lag in lags)
        sizes = [np.abs(each - np.median(each) / 2).mean() if len(each) else 0.0 for each in changes]
        return cls(lags, np.maximum.accumulate(sizes))

    def added(self, start: int, rows: Array) -> Array:
        """The further error of so many rows past ``start``. Beyond the longest lag it goes on at its mean rate."""
        largest, start = self.sizes[-1] or 1.0, max(start, self.lags[0])
        variances = (self.sizes / largest) ** 2
        rate = (variances[-1] - variances[0]) / (self.lags[-1] - self.lags[0])

        def at(lags: Array) -> Array:
            return np.interp(lags, self.lags, variances) + rate * np.maximum(lags - self.lags[-1], 0)

        return largest * np.sqrt(np.maximum(at(start + rows) - at(np.array(start)), 0))


@stored("error model")
@dataclass(frozen=True)
class ErrorModel:
    exponent: float
    low_level: float
    growth: Array  # the mean size at each step, of a forecast at the low level
    volatility: Volatility | None  # an intermittent series has none: its level says more than its last errors
    latest: Array  # (origins, followed steps): the last errors of training, over their level's part
    wander: Variogram
    shape: ErrorShape
    whole: bool  # the quantiles are counts
    ceiling: float  # of an intermittent series' quantiles, unless its forecast comes near:
    overshoot: float = 2.0  # they may always be so many times the forecast

    def __post_init__(self) -> None:
        check_shapes((self.growth, self.shape.walk.shape))
        check_shapes((self.latest, (len(self.latest), len(self.volatility.steps) if self.volatility else 0)))

    @classmethod
    def of(
        cls,
        predicted: Array,
        truth: Array,
        scales: Array,
        stride: int,
        values: Array,
        period: int,
        exponent: float,
        estimand: Estimand,
    ) -> "ErrorModel":
        """From forecasts (origins, steps) that end at the end of ``values``. ``exponent`` is that of the level."""
        known, errors = known_values(values), truth - predicted
        lumpy = estimand == Estimand.INTERMITTENT and bool(known.any())
        low_level = _LOW_LEVEL * np.abs(known).mean() or 1.0
        levels = np.maximum(predicted / low_level, 1)
        if lumpy:
            exponent = 1.0
        elif known.min() < 0:
            exponent = 0.0
        errors = scaled(errors / levels**exponent, 1.0 if lumpy else scales)
        counts = (~np.isnan(errors)).sum(axis=0)
        least = 0.0 if lumpy else _least_size(known) / np.mean(levels**exponent)
        growth = _growth(errors, counts, lumpy, least)
        walk = walk_of(growth)
        shared = 1 + np.arange(len(growth)) * walk  # rows over which the errors of one step are alike
        evidence = np.maximum(np.minimum(counts[0] * stride / shared, counts[0]), 2)
        volatility, latest, standard = None, errors[:, :0], errors / growth
        if lumpy:
            standard = _centred(standard, levels > 1, low_level / growth[0])
        else:
            volatility = _volatility(errors, growth, stride, len(values))
            latest = errors[:, volatility.steps - 1]
            standard /= volatility.factors(latest, 0, stride * np.arange(len(errors)), len(growth))
        shape = ErrorShape.of(standard, evidence, walk, float(least > 0), lumpy)
        whole = estimand != Estimand.MEDIAN and not (known % 1).any()
        ceiling = _HIGHEST * known.max() if lumpy else np.inf
        return cls(exponent, low_level, growth, volatility, latest, Variogram.of(values, period), shape, whole, ceiling)

    def level_part(self, predicted: Array) -> Array:
        return np.maximum(predicted / self.low_level, 1) ** self.exponent

    def sizes(self, predicted: Array, factors: Array | float, gaps: Array) -> Array:
        """Of forecasts (origins, steps), whose last known values lie ``gaps`` rows before their origins."""
        steps, horizon = np.arange(predicted.shape[1]) + gaps[:, None], len(self.growth)
        sizes = self.level_part(predicted) * self.growth[np.minimum(steps, horizon - 1)] * factors
        if self.volatility is None or not gaps.any():
            return sizes
        return np.hypot(sizes, self.wander.added(horizon, np.maximum(steps + 1 - horizon, 0)))

    def outcomes(self, predicted: Array, sizes: Array, standard: Array) -> Array:
        """The values that standardised errors (steps, any) come to."""
        values = predicted[..., None] + sizes[..., None] * standard
        values = np.minimum(values, np.maximum(self.ceiling, self.overshoot * predicted)[..., None])
        return np.round(values) + 0.0 if self.whole else values


def _least_size(known: Array) -> float:
    """For a series that hardly ever changes: its mean change, or else that of one which is about to."""
    changes = np.abs(np.diff(known))
    if len(changes) and np.mean(changes == 0) < _FLAT:
        return 0.0
    return float(changes.mean() if changes.any() else (abs(known[-1]) or 1.0) / len(known) / 10)


def _growth(errors: Array, counts: Array, lumpy: bool, least: float) -> Array:
    """A smooth and rising mean size for each step: a power of the step, as far as the errors show one."""
    steps = np.arange(1, errors.shape[1] + 1)
    means = np.nansum(np.abs(errors), axis=0) / np.maximum(counts, 1)
    seen, power = means > 0, 0.0 if lumpy else _GROWTH
    if not seen.any():
        return np.maximum(least * np.sqrt(steps), 1e-300)
    if seen.sum() > 1 and not lumpy:
        slope = np.polyfit(np.log(steps[seen]), np.log(means[seen]), 1, w=np.sqrt(counts[seen] / steps[seen]))[0]
        power = np.clip((counts[0] * slope + _GROWTH_BELIEF * _GROWTH) / (counts[0] + _GROWTH_BELIEF), 0, 1)
    first = np.average(means / steps**power, weights=counts)
    return np.maximum(first * steps**power, least * np.sqrt(steps))


def walk_of(growth: Array) -> Array:
    """The share of each step's variance that is a random walk's, for errors that grow so."""
    variances = (growth / growth[0]) ** 2
    noise = np.clip(1 - (variances[-1] - 1) / max(len(growth) - 1, 1), 0, 1)
    return np.clip(1 - noise / variances, 0, 1)


def _volatility(errors: Array, growth: Array, stride: int, rows: int) -> Volatility:
    steps = np.unique(np.geomspace(1, errors.shape[1], _TRACKED).round().astype(np.int64))
    own = np.abs(errors[:, steps - 1])
    usual = (np.nansum(own, axis=0) + growth[steps - 1]) / ((~np.isnan(own)).sum(axis=0) + 1)
    return Volatility(steps, usual, np.clip(_SPAN_SHARE * rows, *_SPANS) + steps, stride)


def _centred(standard: Array, raised: Array, zero: float) -> Array:
    """An intermittent series' errors, scaled about zero demand so that its paths have the forecast for their mean."""
    if np.count_nonzero(raised & ~np.isnan(standard)) < _ENOUGH:
        return standard
    above = np.where(raised, standard + zero, np.nan)
    return above * zero / total - zero if (total := np.nanmean(above)) > 0 else standard
