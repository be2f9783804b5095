"""How a column of trials lies along an axis: its scale, its ends, its ticks and its histogram."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import printable
from echolet.runs.distributions import Choice, Distribution, Integer

_FEW = 12  # values that can each have a place, a tick and a bar
_BINS = 12
_LARGEST = 1e150  # leaves room for margins on a log axis


def label(value: Any, digits: int = 6) -> str:
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "None"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 1e6 else numeral(value, digits)
    return printable(str(value))


def numeral(value: float, digits: int = 3) -> str:
    """
    >>> [numeral(value) for value in (1e-9, 0.001, 0.0004, 1234.5, 1e5)]
    ['1e-9', '0.001', '4e-4', '1230', '1e5']
    """
    if not math.isfinite(value):
        return str(value)
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -3 <= int(exponent) < max(4, digits):
        return f"{float(f'{mantissa}e{exponent}') + 0.0:.15g}"
    return f"{float(mantissa):.15g}e{int(exponent)}"


def numerals(values: Sequence[float], digits: int = 3) -> list[str]:
    """With as many digits as it takes to tell the values apart."""
    while len({numeral(value, digits) for value in values}) < len(set(values)) and digits < 15:
        digits += 1
    return [numeral(value, digits) for value in values]


@dataclass(frozen=True)
class Axis:
    """``values`` has a number a trial, NaN where it has none. A choice's number is its place in ``levels``."""

    title: str
    values: Array
    low: float
    high: float
    log: bool = False
    whole: bool = False
    levels: list[str] = field(default_factory=list)
    ordered: bool = True

    @property
    def discrete(self) -> bool:
        return bool(self.levels) or (self.whole and not self.log and self.high - self.low <= _FEW)

    def share(self, values: Any) -> Array:
        """How far along the axis the values lie, from 0 to 1."""
        scale = np.log10 if self.log else np.asarray
        return np.asarray((scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low)), float)

    def at(self, share: Any) -> Any:
        if self.log:
            return 10 ** (math.log10(self.low) * (1 - share) + math.log10(self.high) * share)
        return self.low * (1 - share) + self.high * share

    def scattered(self, seed: int) -> Array:
        """The values, with those of a choice spread about their place so that they do not hide each other."""
        if not self.discrete:
            return self.values
        _, which, counts = np.unique(self.values, return_inverse=True, return_counts=True)
        reach = 0.22 * np.minimum((counts[which] - 1) / _FEW, 1)
        return self.values + reach * np.random.default_rng(seed).uniform(-1, 1, len(self.values))

    def place(self, value: Any) -> float:
        if not self.levels:
            return float(value)
        return float(self.levels.index(label(value))) if label(value) in self.levels else math.nan

    def text(self, value: float) -> str:
        if math.isnan(value):
            return "None"
        if self.levels:
            return self.levels[int(value)]
        return f"{value:.0f}" if self.whole else numeral(value)

    def ticks(self, most: int = 4) -> dict[float, str]:
        if self.levels:
            return {float(k): level for k, level in list(enumerate(self.levels))[:: math.ceil(len(self.levels) / _FEW)]}
        wide = self.log and self.high > 4 * self.low
        values = (_log_ticks if wide else _even_ticks)(self.low, self.high, most, self.whole)
        digits = next(n for n in range(3, 18) if n == 17 or all(float(numeral(at, n)) == at for at in values))
        return {at: numeral(at, digits) for at in values}

    def histogram(self, rows: Any) -> list[tuple[float, float, int]]:
        """The start, end and count of each bar."""
        values = self.values[rows][np.isfinite(self.values[rows])]
        if self.discrete:
            places, counts = np.unique(values, return_counts=True)
            return [(at - 0.35, at + 0.35, count) for at, count in zip(places.tolist(), counts.tolist(), strict=True)]
        counts, shares = np.histogram(np.clip(self.share(values), 0, 1), _BINS, (0, 1))
        edges = self.at(shares).tolist()
        return [(edges[k], edges[k + 1], count) for k, count in enumerate(counts.tolist()) if count]


def _even_ticks(low: float, high: float, most: int, whole: bool) -> list[float]:
    unit = 10.0 ** (math.floor(math.log10(high - low)) - 1)
    for step in (max(factor * unit, float(whole)) for factor in (1, 2, 5, 10, 20, 50, 100)):
        near = (float(f"{k * step:.15g}") for k in range(math.floor(low / step), math.ceil(high / step) + 1))
        if len(values := [value for value in near if low <= value <= high]) <= most:
            break
    return _even_ticks(low, high, most + 1, whole) if len(values) < 2 and not whole and most < 8 else values


def _log_ticks(low: float, high: float, most: int, whole: bool) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        values = [value for power in powers for d in digits if low <= (value := float(f"{d}e{power}")) <= high]
        values = [value for value in values if value >= 1 or not whole]
        if len(values) <= most:
            return values
    step = math.ceil(len(values) / most)
    return [value for value in values if round(math.log10(value)) % step == 0]


def number_axis(title: str, values: Array, log: bool, whole: bool = False, also: Sequence[float] = ()) -> Axis:
    """An axis that holds the values and those in ``also``. It is linear if any of them has no logarithm."""
    values = np.where(np.isfinite(values), np.clip(values, -_LARGEST, _LARGEST), math.nan)
    values = np.where(values > 0, np.maximum(values, 1 / _LARGEST), values)
    known = np.append(values[np.isfinite(values)], also)
    low, high = (float(known.min()), float(known.max())) if len(known) else (1.0, 1.0)
    log = log and low > 0
    if high - low <= 1e-12 * abs(high):
        margin = 1 if whole else abs(low) / 2 or 1
        low, high = (low / 2, high * 2) if log else (low - margin, high + margin)
    elif log and not whole:  # random draws stop just short of a round bound, which would lose its tick
        slack = 0.04 * math.log10(high) - 0.04 * math.log10(low)
        start, end = math.floor(math.log10(low)), math.ceil(math.log10(high))
        low = min(low, 10.0**start) if math.log10(low) - start < slack else low
        high = max(high, 10.0**end) if end - math.log10(high) < slack else high
    elif whole and not log and high - low < _FEW:
        low, high = low - 0.5, high + 0.5
    return Axis(printable(title), values, low, high, log, whole)


def looks_logarithmic(values: Array) -> bool:
    """Whether the values span a decade, and their logarithms are spread more evenly than they are."""
    own = np.unique(values[np.isfinite(values)])
    if len(own) < 3 or own[0] <= 0 or own[-1] < 10 * own[0]:
        return False
    plain, logs = (np.abs((v - v[0]) / np.ptp(v) - np.linspace(0, 1, len(v))).mean() for v in (own, np.log(own)))
    return bool(logs < plain)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def parameter_axis(
    name: Any,
    column: pd.Series,
    sampled: Distribution | None,
    kept: Distribution | None = None,
    log: bool | None = None,
) -> Axis:
    """The axis follows the sampling where that is known, and otherwise the values. ``log`` overrules both."""
    given, blank = column.tolist(), column.isna().tolist()
    are_numbers = (absent or _is_number(value) for value, absent in zip(given, blank, strict=True))
    numeric = not all(blank) and (column.dtype.kind in "iuf" or all(are_numbers))
    listed = isinstance(sampled, Choice) or isinstance(column.dtype, pd.CategoricalDtype)
    if numeric:
        values = column.astype(object).where(column.notna(), math.nan).to_numpy(float)
        finite = values[np.isfinite(values)]
        distinct = len(np.unique(finite))
        whole = bool((finite == finite.round()).all() and (np.abs(finite) < 2**53).all())
        whole = whole and (sampled is None or listed or isinstance(sampled, Integer) or distinct > 2)
        listed = (listed or (sampled is None and 2 * distinct <= len(finite))) and distinct <= _FEW
        if log or not listed:
            if log and (finite <= 0).any():
                raise ValueError(f"{name!r} cannot have a log axis: it holds {numeral(finite.min())}.")
            if log is None:
                log = looks_logarithmic(values) if isinstance(sampled, Choice | None) else sampled.logarithmic
            return number_axis(str(name), values, log, whole, kept.examples() if kept else ())
    offered = list(sampled.values) if isinstance(sampled, Choice) else []
    offered = [list(each) if isinstance(each, tuple) else each for each in offered if len(offered) <= _FEW]
    present = [None if absent else value for value, absent in zip(given, blank, strict=True)]
    if not offered and isinstance(column.dtype, pd.CategoricalDtype):
        offered = list(column.cat.remove_unused_categories().cat.categories)
    every = offered + (present if offered else sorted(present, key=label))
    order = sorted(every, key=lambda each: each if _is_number(each) else math.inf)
    places = {level: k for k, level in enumerate(dict.fromkeys(map(label, order)))}
    values = np.array([places[label(value)] for value in present], float)
    ordered = numeric and not any(blank)
    return Axis(printable(str(name)), values, -0.5, len(places) - 0.5, levels=list(places), ordered=ordered)
