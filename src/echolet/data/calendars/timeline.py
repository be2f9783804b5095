"""The step between the rows of a series: absent dates and future dates."""

from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from echolet._support.checks import check_integer

Data = TypeVar("Data", pd.DataFrame, pd.Series)

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_CLOCK_UNITS = {
    "day": _DAY,
    "hour": 3600 * _SECOND,
    "minute": 60 * _SECOND,
    "second": _SECOND,
    "millisecond": 10**6,
    "microsecond": 10**3,
    "nanosecond": 1,
}


@dataclass(frozen=True)
class _Step:
    """A numbering of dates by whole ticks, and the commonest number of ticks from one row to the next.

    Months and days are counted on the wall clock, so that a daily series keeps its hour when daylight saving starts.
    An "instant" is the resolution of the index, counted in UTC.
    """

    tick: Literal["month", "business day", "day", "instant"]
    size: int
    day: int = 1  # of the month; a shorter month gives its last
    roll: Literal["forward", "backward"] | None = None  # where that day goes when it falls on a weekend

    def count(self, dates: pd.DatetimeIndex) -> np.ndarray:
        if self.tick == "instant":
            return dates.asi8
        days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
        if self.tick == "business day":
            return np.busday_count(np.datetime64(0, "D"), days)
        return days.astype("datetime64[M]" if self.tick == "month" else "datetime64[D]").astype(np.int64)

    def dates(self, ticks: np.ndarray, like: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """The inverse of ``count``, with the time of day, zone, resolution and name of ``like``."""
        if self.tick == "instant":
            instants = pd.DatetimeIndex(ticks.astype(f"datetime64[{like.unit}]"), name=like.name)
            return instants if like.tz is None else instants.tz_localize("UTC").tz_convert(like.tz)
        if self.tick == "month":
            first, following = ((ticks + ahead).astype("datetime64[M]").astype("datetime64[D]") for ahead in (0, 1))
            days = np.minimum(first + np.timedelta64(self.day, "D"), following) - np.timedelta64(1, "D")
            days = np.busday_offset(days, 0, roll=self.roll) if self.roll else days
        elif self.tick == "business day":
            days = np.busday_offset(np.datetime64(0, "D"), ticks)
        else:
            days = ticks.astype("datetime64[D]")
        last = like[-1:].tz_localize(None)
        wall = (pd.DatetimeIndex(days, name=like.name) + (last[0] - last.normalize()[0])).as_unit(like.unit)
        return wall.tz_localize(like.tz, ambiguous=np.ones(len(wall), bool), nonexistent="shift_forward")

    def reproduces(self, dates: pd.DatetimeIndex) -> bool:
        return np.array_equal(self.dates(self.count(dates), dates).asi8, dates.asi8)


def _commonest(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _commonest_gap(ticks: np.ndarray) -> int:
    return _commonest(np.diff(ticks))


def _infer_step(dates: pd.DatetimeIndex) -> _Step:
    """The step of two or more increasing dates."""
    instant = _Step("instant", _commonest_gap(dates.asi8))
    if pd.Timedelta(instant.size, dates.unit) < pd.Timedelta(hours=23):
        return instant
    wall = dates.tz_localize(None)
    if (wall - wall.normalize()).nunique() > 1:
        return instant
    days = _Step("day", 1).count(dates)
    gap = _commonest_gap(days)
    months = _Step("month", 1).count(dates)
    if gap >= 28 and np.diff(months).all():
        size, usual_day = _commonest_gap(months), _commonest(wall.day.to_numpy())
        for step in (
            _Step("month", size, 31),
            _Step("month", size, int(wall.day.max())),
            _Step("month", size, 31, "backward"),
            _Step("month", size, 1, "forward"),
        ):
            if step.reproduces(dates):
                return step
        if (np.diff(days) % gap).any():
            return _Step("month", size, usual_day)
    if (wall.day_of_week < 5).all():
        business_days = _Step("business day", 1).count(dates)
        skips_weekends = business_days[-1] - business_days[0] < days[-1] - days[0]
        if skips_weekends and _commonest_gap(business_days) == 1:
            return _Step("business day", 1)
    return _Step("day", gap)


def _increasing(index: pd.Index) -> pd.Index:
    if index.is_monotonic_increasing and index.is_unique:
        return index
    return index.dropna().unique().sort_values()


def _full_range(ticks: np.ndarray, size: int) -> np.ndarray | None:
    """Every tick from the first to the last, or None if the given ones do not look like such a range with holes."""
    gaps = np.diff(ticks)
    rows = (ticks[-1] - ticks[0]) // size + 1
    # Scattered events and opening hours lie on a grid too, but filling it would make up most of the series.
    if (gaps % size).any() or 2 * np.count_nonzero(gaps == size) < len(gaps) or rows > 2 * len(ticks):
        return None
    return ticks[0] + size * np.arange(rows)


def regular_grid(index: pd.DatetimeIndex | pd.PeriodIndex) -> pd.Index | None:
    """Increasing dates with the absent ones put in, or None if they are irregular."""
    if len(index) < 3 or (isinstance(index, pd.DatetimeIndex) and index.freq is not None):
        return index
    if isinstance(index, pd.PeriodIndex):
        ticks = _full_range(index.asi8, _commonest_gap(index.asi8))
        return None if ticks is None else pd.PeriodIndex.from_ordinals(ticks, freq=index.freq, name=index.name)
    step = _infer_step(index)
    ticks = _full_range(step.count(index), step.size) if step.reproduces(index) else None
    return None if ticks is None else step.dates(ticks, index)


def on_grid(data: Data) -> Data:
    """Dated rows oldest first, with a row of NaN for each date that a regular series lacks.

    A series is regular when all its dates lie on one grid, at least half of its gaps are one step long, and at least
    half of the grid is present. Irregular dates are only sorted. Data with any other index is returned as it is.

    Raises
    ------
    ValueError
        If a date is missing or occurs twice.
    """
    index = data.index
    if not isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
        return data
    if index.hasnans:
        raise ValueError(f"Row {index.isna().argmax()} has no date. Give it one or drop the row.")
    if not index.is_unique:
        raise ValueError(
            f"The date {index[index.duplicated()][0]} occurs more than once. Keep one row for each date, "
            "for instance with data.groupby(level=0).mean()."
        )
    if not index.is_monotonic_increasing:
        data = data.sort_index()
    grid = regular_grid(data.index)
    return data if grid is None or len(grid) == len(data) else data.reindex(grid)


def future_index(index: pd.Index, steps: int) -> pd.Index:
    """The labels of the ``steps`` rows that follow ``index``.

    Dates and periods go on from the latest at their own step, or at the commonest one if they are irregular. Evenly
    spaced numbers and durations go on at their spacing. Any other index is followed by row positions.

    Examples
    --------
    >>> future_index(pd.to_datetime(["2023-11-30", "2023-12-31"]), 2).strftime("%Y-%m-%d").tolist()
    ['2024-01-31', '2024-02-29']
    """
    ahead = np.arange(1, check_integer("steps", steps, 0) + 1)
    if isinstance(index, pd.PeriodIndex) and len(periods := _increasing(index)):
        size = _commonest_gap(periods.asi8) if len(periods) > 1 else index.freq.n
        return pd.PeriodIndex.from_ordinals(periods.asi8[-1] + size * ahead, freq=index.freq, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and len(dates := _increasing(index)):
        if dates.freq is not None:
            return pd.date_range(dates[-1], periods=steps + 1, freq=dates.freq, name=index.name, unit=dates.unit)[1:]
        if len(dates) > 1:
            step = _infer_step(dates)
            return step.dates(step.count(dates[-1:]) + step.size * ahead, dates)
    if index.dtype.kind in "iufm" and len(index) and not index.hasnans:
        values = index.to_numpy(np.int64) if index.dtype.kind in "iu" else index.to_numpy()
        gaps = np.diff(values)
        if values.dtype.kind == "f" and len(gaps):
            spacing = (values[-1] - values[0]) / len(gaps)
            if spacing and np.allclose(gaps, spacing, rtol=1e-3, atol=0):
                return pd.Index(values[-1] + spacing * ahead, name=index.name)
        elif len(gaps) and gaps[0] and (gaps == gaps[0]).all():
            return pd.Index(values[-1] + gaps[0] * ahead, name=index.name)
        elif not len(gaps) and values.dtype.kind == "i":
            return pd.Index(values[-1] + ahead, name=index.name)
    return pd.RangeIndex(len(index), len(index) + steps, name=index.name)


def step_length(index: pd.Index) -> tuple[int, str] | None:
    """The step as a count of the largest unit that divides it, or None without dates."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    if not isinstance(index, pd.DatetimeIndex):
        return None
    dates = _increasing(index)
    if dates.freq is not None and len(dates):
        # A few dates may not show their own rule: Monday to Friday could be days or business days.
        dates = pd.date_range(end=dates[-1], periods=max(8, min(len(dates), 64)), freq=dates.freq, unit=dates.unit)
    if len(dates) < 2:
        return None
    step = _infer_step(dates)
    if step.tick == "instant":
        size, units = step.size * pd.Timedelta(1, dates.unit).value, _CLOCK_UNITS
    else:
        larger = {"month": {"year": 12, "quarter": 3}, "day": {"week": 7}}.get(step.tick, {})
        size, units = step.size, {**larger, step.tick: 1}
    return next((size // length, unit) for unit, length in units.items() if size % length == 0)


def describe_step(index: pd.Index) -> str | None:
    """The step in words, such as "1 week" or "15 minutes", or None without dates."""
    if (length := step_length(index)) is None:
        return None
    count, unit = length
    return f"{count} {unit}{'' if count == 1 else 's'}"
