"""Putting the rows of a series on its calendar, and labelling the rows that follow."""

from typing import TypeVar

import numpy as np
import pandas as pd

from echolet._support.checks import check_integer
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.labels import as_times, is_times, matched_places, row_order, wall_clock

Data = TypeVar("Data", pd.DataFrame, pd.Series)

_SPARSEST = 10  # rows on the calendar for each given one. Beyond that, most of a series would be made up.
_SPARSEST_RESAMPLED = 3
_SPARSEST_NUMBERS = 2
_EVEN = 1e-3  # of a step: the rounding that labels with decimals may show


def calendar_of(index: pd.Index | None) -> Calendar | None:
    """None for labels that are not dates."""
    if index is None or not is_dates(index):
        return None
    return Calendar.of(
        index if index.is_monotonic_increasing and index.is_unique else index.dropna().unique().sort_values()
    )


def in_order(data: Data, name: str = "the data") -> Data:
    """The rows oldest first, under dates or numbers if that is what their labels spell.

    Raises
    ------
    ValueError
        If a date is missing or occurs twice.
    """
    times = as_times(data.index)
    if is_dates(times) and times.hasnans:
        raise ValueError(f"Row {times.isna().argmax()} has no date. Give it one or drop the row.")
    if is_dates(times) and not times.is_unique:
        raise ValueError(
            f"The date {times[times.duplicated()][0]} occurs more than once. Keep one row for each date, "
            "for instance with data.groupby(level=0).mean()."
        )
    return data.set_axis(times).iloc[row_order(data.index, name)]


def counts_time(index: pd.Index | None) -> bool:
    """Whether the labels are rising numbers or durations."""
    if index is None or is_dates(index) or not is_times(index):
        return False
    return index.is_unique and index.is_monotonic_increasing


def with_absent_numbers(index: pd.Index, sparsest: int = _SPARSEST_NUMBERS) -> pd.Index:
    """Labels that count time in even steps, with the absent ones put in. Any others are returned as they are."""
    if not counts_time(index) or len(index) < 3 or _spells_dates(index):
        return index
    step = np.diff(index).min()
    ticks = ((index - index[0]) / step).to_numpy()
    whole = np.round(ticks).astype(np.int64)
    if whole[-1] < len(index) or whole[-1] >= sparsest * len(index) or np.abs(ticks - whole).max() > _EVEN:
        return index
    absent = np.setdiff1d(np.arange(whole[-1]), whole)
    return index.append(pd.Index(index[0] + step * absent, name=index.name)).sort_values()


def _spells_dates(index: pd.Index) -> bool:
    """As 202452 and 20241231 do, whose leaps are no gaps."""
    if index.dtype.kind not in "iu":
        return False
    return any(1800 * scale <= index[0] and index[-1] < 2200 * scale for scale in (100, 10_000))


def labelled_like(times: pd.Index, like: pd.Index, calendar: Calendar | None, names: tuple[str, str]) -> pd.Index:
    """Rising times as a series with the labels ``like`` would write them: a month's end as its start, for instance."""
    if not is_dates(like) or calendar is None:
        return _numbered_like(times, like, names)
    if not len(times):
        return like[:0]
    matched_places(times, like, names)  # refuses kinds that cannot be compared
    zone = getattr(like, "tz", None)
    if zone is not None and getattr(times, "tz", None) is not None:
        stamps = times.tz_convert(zone)
    else:
        stamps = wall_clock(times).tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
    if isinstance(like, pd.PeriodIndex):
        return stamps.to_period(like.freq).rename(like.name)
    ticks = calendar.ticks(stamps)
    nearby = np.setdiff1d(ticks[:, None] + np.arange(-1, 2), calendar.ticks(like))
    grid = like.append(calendar.dates(nearby, like)).unique().sort_values() if len(nearby) else like
    places = matched_places(grid, times, names[::-1])
    return grid[places].where(places >= 0, stamps).rename(like.name)


def _numbered_like(times: pd.Index, like: pd.Index, names: tuple[str, str]) -> pd.Index:
    if not counts_time(like):
        return times
    matched_places(times, like, names)  # refuses kinds that cannot be compared
    if is_dates(times):
        return pd.Index(times.year.astype(np.int64), name=like.name)
    if times.dtype.kind != "f":
        return times
    grid = run_on(like, len(like) + len(times))
    places = matched_places(grid, times, names[::-1])
    return grid[places].where(places >= 0, times)


def with_absent_dates(index: pd.Index, calendar: Calendar, sparsest: int) -> pd.Index | None:
    """The dates, and the calendar's that they lack. None if those are too many."""
    if getattr(index, "freq", None) is not None and isinstance(index, pd.DatetimeIndex):
        return index
    ticks = calendar.ticks(index)
    if (rows := ticks.max() - ticks.min() + 1) > sparsest * len(index):
        return None
    absent = np.setdiff1d(ticks.min() + np.arange(rows), ticks)
    return index.append(calendar.dates(absent, index)).unique().sort_values() if len(absent) else index


def regular_grid(index: pd.Index) -> pd.Index | None:
    """Rising dates with the absent ones put in. None if they are irregular, or if over half would be absent."""
    if len(index) < 3 or (calendar := calendar_of(index)) is None:
        return index
    return with_absent_dates(index, calendar, 2) if calendar.regular else None


def resampled(data: Data, calendar: Calendar) -> Data:
    """Each row moved to the calendar's nearest time, with the mean of those that meet there."""
    means = data.groupby(calendar.ticks(data.index)).mean()
    return means.set_axis(calendar.dates(means.index.to_numpy(), data.index)).groupby(level=0).mean()


def on_calendar(data: Data, calendar: Calendar, name: str) -> Data:
    """Rising dated rows, resampled if the calendar is not their own, with a row of NaN for each date that they lack."""
    rows = data if calendar.regular else resampled(data, calendar)
    grid = with_absent_dates(rows.index, calendar, _SPARSEST if calendar.regular else _SPARSEST_RESAMPLED)
    if grid is None:
        widest = int(np.diff(calendar.ticks(data.index)).argmax())
        raise ValueError(
            f"The times of {name} are too uneven for one step: at {calendar.step()} a row, most rows would be empty. "
            f"The longest gap is from {data.index[widest]} to {data.index[widest + 1]}. Cut off what comes before it, "
            f"or resample to a longer step, for instance with {name}.resample('D').mean(), or .sum() for counts."
        )
    return rows if len(grid) == len(rows) else rows.reindex(grid)


def future_index(index: pd.Index, steps: int, calendar: Calendar | None = None) -> pd.Index:
    """The labels of the ``steps`` rows that follow ``index``.

    Dates and periods go on by the ``calendar``, or by their own. Evenly spaced numbers and durations go on at their
    spacing. Any other index is followed by row positions.

    Examples
    --------
    >>> future_index(pd.to_datetime(["2023-11-30", "2023-12-31"]), 2).strftime("%Y-%m-%d").tolist()
    ['2024-01-31', '2024-02-29']
    """
    ahead = np.arange(1, check_integer("steps", steps, 0) + 1)
    if is_dates(index) and (calendar := calendar or calendar_of(index)):
        return (
            calendar.following(index if index.is_monotonic_increasing else index.dropna().sort_values(), steps)
            if steps
            else index[:0]
        )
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


def run_on(index: pd.Index, rows: int, calendar: Calendar | None = None) -> pd.Index:
    """``index``, cut or continued to so many rows."""
    return index.append(future_index(index, rows - len(index), calendar)) if rows > len(index) else index[:rows]


def describe_step(index: pd.Index) -> str | None:
    """The step in words, such as "1 week" or "15 minutes", or None without dates."""
    return calendar.step() if (calendar := calendar_of(index)) else None
