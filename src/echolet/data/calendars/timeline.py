"""Putting the rows of a series on its calendar, and labelling the rows that follow."""

from typing import TypeVar

import numpy as np
import pandas as pd

from echolet._support.checks import check_integer
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.indexes import as_dates, is_dates

Data = TypeVar("Data", pd.DataFrame, pd.Series)

_SPARSEST = 10  # rows on the calendar for each given one. Beyond that, most of a series would be made up.
_SPARSEST_RESAMPLED = 3


def calendar_of(index: pd.Index | None) -> Calendar | None:
    """None for labels that are not dates."""
    if index is None or not is_dates(index):
        return None
    return Calendar.of(
        index if index.is_monotonic_increasing and index.is_unique else index.dropna().unique().sort_values()
    )


def in_order(data: Data) -> Data:
    """Dated rows oldest first, under an index of dates. Data with any other index is returned as it is.

    Raises
    ------
    ValueError
        If a date is missing or occurs twice.
    """
    if not is_dates(index := as_dates(data.index)):
        return data
    if index.hasnans:
        raise ValueError(f"Row {index.isna().argmax()} has no date. Give it one or drop the row.")
    if not index.is_unique:
        raise ValueError(
            f"The date {index[index.duplicated()][0]} occurs more than once. Keep one row for each date, "
            "for instance with data.groupby(level=0).mean()."
        )
    data = data if index is data.index else data.set_axis(index)
    return data if index.is_monotonic_increasing else data.sort_index()


def _with_absent(index: pd.Index, calendar: Calendar, sparsest: int) -> pd.Index | None:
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
    return _with_absent(index, calendar, 2) if calendar.regular else None


def resampled(data: Data, calendar: Calendar) -> Data:
    """Each row moved to the calendar's nearest time, with the mean of those that meet there."""
    means = data.groupby(calendar.ticks(data.index)).mean()
    return means.set_axis(calendar.dates(means.index.to_numpy(), data.index)).groupby(level=0).mean()


def on_calendar(data: Data, calendar: Calendar, name: str) -> Data:
    """Rising dated rows, resampled if the calendar is not their own, with a row of NaN for each date that they lack."""
    rows = data if calendar.regular else resampled(data, calendar)
    grid = _with_absent(rows.index, calendar, _SPARSEST if calendar.regular else _SPARSEST_RESAMPLED)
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
