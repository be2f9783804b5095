"""Repeating patterns of times. A pattern numbers its times by whole ticks, and reads them as integers of one unit."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array

YEAR = 365.25  # days
_WEEKDAYS = "1111100"
_USUAL = 0.7  # the part of a pause that the usual weekend is spared
_MONDAY = 4  # days after the epoch
_CLOCK_UNITS = {"day": "D", "hour": "h", "minute": "min", "second": "s"}
_CLOCK_UNITS |= {"millisecond": "ms", "microsecond": "us", "nanosecond": "ns"}


@functools.cache
def day_length(unit: str) -> int:
    return int(np.timedelta64(1, "D") / np.timedelta64(1, unit))  # type: ignore[call-overload]


def _in_largest(size: int, units: dict[str, int]) -> tuple[int, str]:
    return next((size // length, name) for name, length in units.items() if size % length == 0)


@dataclass(frozen=True)
class Cycle:
    """The same ``slots`` in every stretch of one ``length``: a steady step, opening hours or a working week."""

    unit: str
    length: int
    slots: Array  # rising, from the start of a stretch. The first stretch starts at the epoch.

    def __post_init__(self) -> None:
        if self.slots.dtype != np.int64 or not (np.diff([-1, *self.slots, self.length]) > 0).all():
            raise ValueError("the slots do not rise within their cycle")

    def ticks(self, times: Array) -> Array:
        """The nearest to each time."""
        whole, rest = np.divmod(times, self.length)
        around = np.concatenate([self.slots[-1:] - self.length, self.slots, self.slots[:1] + self.length])
        return whole * len(self.slots) + _nearest(around, rest) - 1

    def times(self, ticks: Array) -> Array:
        whole, slot = np.divmod(ticks, len(self.slots))
        return whole * self.length + self.slots[slot]

    @property
    def gaps(self) -> Array:
        return np.diff(self.slots, append=self.slots[0] + self.length)

    @property
    def breaks(self) -> float:
        """How many kinds of pause it has, such as the night and the weekend. The usual weekend counts for little."""
        if len(self.slots) == 1:
            return 0.0
        pauses = np.column_stack([self.slots % day_length(self.unit), self.gaps])[self.gaps > self.gaps.min()]
        return max(0.0, len(np.unique(pauses, axis=0)) - _USUAL * self._weekdays)

    @property
    def _weekdays(self) -> bool:
        day = day_length(self.unit)
        return self.length == 7 * day and np.array_equal(np.unique((self.slots // day - _MONDAY) % 7), np.arange(5))

    def step(self) -> tuple[int, str]:
        if len(self.slots) == 5 and self._weekdays:
            return 1, "business day"
        units = {name: pd.Timedelta(1, short).value for name, short in _CLOCK_UNITS.items()}
        size = int(self.gaps.min()) * pd.Timedelta(1, self.unit).value
        return _in_largest(size, {"week": 7 * units["day"], **units})

    def seasons(self) -> list[float]:
        """The ticks in a day, if the open days are alike, in a week and in a year."""
        day = day_length(self.unit)
        if self.gaps.min() < day / 86_400:  # under a second
            return []
        daily = len(self.slots) * day / self.length
        longer = [len(self.slots) * 7 * day / self.length, YEAR * len(self.slots) / (self.length / day)]
        if self.length == 7 * day and len(self.slots) > 1:
            counts = np.unique(self.slots // day, return_counts=True)[1]
            return [float(counts[0])] * (not np.ptp(counts)) + longer
        return [daily, *longer]


@dataclass(frozen=True)
class Months:
    """The same ``days`` of every ``size``-th month. A shorter month gives its last."""

    unit: str
    size: int
    first: int  # the month of tick 0, from the epoch
    days: tuple[int, ...]
    time: int  # of day
    roll: str | None = None  # where a day goes that ``weekmask`` excludes: "forward" or "backward"
    weekmask: str = _WEEKDAYS

    def __post_init__(self) -> None:
        if self.size < 1 or not (np.diff([0, *self.days, 32]) > 0).all():
            raise ValueError("the days do not rise within a month")

    def ticks(self, times: Array) -> Array:
        """The nearest to each time."""
        months = months_of(np.array([times.min(), times.max()]), self.unit)
        low, high = (months - self.first) // self.size * len(self.days)
        first = low - len(self.days)
        return first + _nearest(self.times(np.arange(first, high + 2 * len(self.days))), times)

    def times(self, ticks: Array) -> Array:
        whole, slot = np.divmod(ticks, len(self.days))
        months = (self.first + whole * self.size).astype("datetime64[M]")
        first, following = (each.astype("datetime64[D]") for each in (months, months + 1))
        days = np.minimum(first + np.array(self.days)[slot], following) - 1
        if self.roll:
            days = np.busday_offset(days, 0, self.roll, self.weekmask)  # type: ignore[call-overload]
        day = day_length(self.unit)
        return np.minimum(days.astype(np.int64), np.iinfo(np.int64).max // day - 1) * day + self.time

    @property
    def breaks(self) -> float:
        return 0.2 * (len(self.days) - 1 + bool(self.roll))

    def step(self) -> tuple[int, str]:
        if len(self.days) > 1:
            return 1, "half month" if len(self.days) == 2 else "third of a month"
        return _in_largest(self.size, {"year": 12, "quarter": 3, "month": 1})

    def seasons(self) -> list[float]:
        """The ticks in a month and in a year."""
        return [len(self.days) / self.size, 12 * len(self.days) / self.size]


Pattern = Cycle | Months


def steady(unit: str, size: int, through: int) -> Cycle:
    return Cycle(unit, int(size), np.array([through % size], np.int64))


def months_of(times: Array, unit: str) -> Array:
    return times.astype(f"datetime64[{unit}]").astype("datetime64[M]").astype(np.int64)


def _nearest(rising: Array, times: Array) -> Array:
    return np.searchsorted(rising[:-1] + np.diff(rising) // 2, times)
