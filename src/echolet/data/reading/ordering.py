"""Putting the rows in the order of their times."""

import calendar

import numpy as np
import pandas as pd

from echolet._support.text import counted
from echolet.data.calendars.timeline import regular_grid, with_absent_numbers
from echolet.data.reading.cells import Column
from echolet.data.reading.columns import unnumbered
from echolet.data.reading.dates import TIME_OPTION

ONLY_ORDERED = "Used column {!r} only to order the rows."
# Between them, these have the usual rules of summer time.
_ZONES = "Europe/London Europe/Berlin Europe/Helsinki America/New_York America/Mexico_City America/Santiago"
_ZONES += " America/Sao_Paulo Australia/Sydney Pacific/Auckland Asia/Jerusalem Africa/Cairo"
_SAMPLED_TIMES = 100
_HOUR = pd.Timedelta(hours=1)
_DAY = pd.Timedelta(days=1)
_OVER_A_MONTH = 45  # days
_SLACK = 7  # days by which a quarter or a year may differ from the next, when it ends on a given weekday


def _as_typical_year(times: pd.Index, notes: list[str]) -> pd.Index:
    """Rows that run once through the months, but take them from different years, are put in one year.

    That is the first row's, or the latest before it whose February is as long as theirs.
    """
    if not isinstance(times, pd.DatetimeIndex) or times.max().year == times.min().year:
        return times
    ends_at_24 = times[-1] == times[-1].normalize() and times[0] != times[0].normalize()
    within_days = times - pd.Timedelta(1, times.unit) if ends_at_24 else times
    if not within_days[:: len(times) // _SAMPLED_TIMES + 1].month.is_monotonic_increasing:  # as in most long series
        return times
    days = within_days.normalize()
    if not np.isin(np.diff(days.month), [0, 1]).all() or days.year.nunique() == 1:
        return times
    months = days.month.nunique()
    is_mixed = not (times.is_monotonic_increasing or times.is_monotonic_decreasing)
    signs = [months == 12, months > 2 and len(times) >= 2 * months, is_mixed]
    if sum(signs) < 2:  # events may show one of these by chance
        return times
    has_leap_day = ((days.month == 2) & (days.day == 29)).any()
    year = next(each for each in range(days[0].year, 0, -1) if calendar.isleap(each) == has_leap_day)
    dates = pd.DatetimeIndex(pd.to_datetime({"year": year, "month": days.month, "day": days.day}))
    moved = dates.as_unit(times.unit).tz_localize(times.tz) + (times - days)
    if not (moved.is_monotonic_increasing and moved.is_unique):
        return times
    notes.append(f"The months come from different years, as in a typical weather year, so all were put in {year}.")
    return moved


def _are_events(dates: pd.DatetimeIndex) -> bool:
    """Whether they lie months apart and on no fixed day, as each year's flood does. No date is then absent."""
    gaps = np.asarray((dates[1:] - dates[:-1]) / _DAY)
    usual = np.quantile(gaps, 0.5, method="lower")
    if usual < _OVER_A_MONTH:
        return False
    off_step = np.abs(gaps - usual * np.round(gaps / usual)) > _SLACK
    return bool(off_step.mean() > 1 / 4)


def _clocks_went_back(index: pd.Index) -> bool:
    """Whether each time that occurs again does so once, in an hour that one zone has twice."""
    again = index[index.duplicated()]
    if not isinstance(again, pd.DatetimeIndex) or again.tz is not None or not again.is_unique:
        return False
    if len(times := index.unique().sort_values()) < 3 or (times[1:] - times[:-1]).median() > _HOUR:
        return False
    twice = (
        (again - earlier).tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
        for zone in _ZONES.split()
        for earlier in (pd.Timedelta(0), pd.Timedelta(minutes=1))  # a row may be named for the end of its interval
    )
    return any(each.all() for each in twice)


def _drop_repeats(
    frame: pd.DataFrame, column: Column, how: str | None, coded: list[str], notes: list[str]
) -> pd.DataFrame:
    if frame.index.is_unique:
        return frame
    repeated = frame.index.duplicated()
    if how:
        fewer = counted(repeated.sum(), "row")
        notes.append(f"Took the {how} of the rows that share a time, which leaves {fewer} fewer.")
        groups = frame.groupby(level=0, sort=False)
        return groups.sum(min_count=1) if how == "sum" else groups.agg(how)
    kept = frame[~repeated]
    given, first = frame.to_numpy(), kept.loc[frame.index].to_numpy()
    differs = ((given != first) & ~(np.isnan(given) & np.isnan(first))).any(axis=1)
    if differs.any() and _clocks_went_back(frame.index):
        notes.append(f"Took the mean of the hour that repeats when the clocks go back, at {frame.index[repeated][0]}.")
        return frame.groupby(level=0, sort=False).agg({name: "first" if name in coded else "mean" for name in frame})
    if differs.any():
        row = differs.argmax()
        earlier = column.lines[(frame.index == frame.index[row]).argmax()]
        raise ValueError(
            f"{column.quote(row)}, the same time as line {earlier} but with other values. Merge such rows with "
            f"repeats (--repeats mean, sum, first or last), name all columns of the time with {TIME_OPTION}, or name "
            "the column that tells several series apart with --id."
        )
    notes.append(f"Dropped {counted(repeated.sum(), 'repeated row')}.")
    return kept


def _with_absent_steps(frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Whole numbers count steps, so one that is left out is a gap."""
    if (frame.index.to_numpy() % 1).any():
        return frame
    grid = with_absent_numbers(frame.index.astype(np.int64))
    if len(absent := grid.difference(frame.index)):
        notes.append(f"Inserted {counted(len(absent), 'empty row')} for absent steps, the first at {absent[0]:.0f}.")
    return frame.reindex(grid)


def put_in_order(
    frame: pd.DataFrame,
    column: Column,
    times: pd.Index,
    repeats: str | None,
    coded: list[str],
    notes: list[str],
    keep_steps: bool,
) -> pd.DataFrame:
    """The rows oldest first, once each, and with none absent from a regular series of dates.

    The ``coded`` columns hold the numbers of categories. With ``keep_steps``, whole numbers stay as the index.
    """
    if not column.present.all():
        if (undated := ~column.present & frame.notna().any(axis=1).to_numpy()).any():
            raise ValueError(
                f"Line {column.lines[undated.argmax()]} has values but nothing in column {column.name!r}. "
                "Give it a time or delete it."
            )
        notes.append(f"Dropped {counted((~column.present).sum(), 'row')} with neither a time nor values.")
        frame = frame[column.present]
    frame.index = _as_typical_year(times, notes).rename(column.name)
    frame = _drop_repeats(frame, column.filled, repeats, coded, notes)
    if not frame.index.is_monotonic_increasing:
        reverse = frame.index.is_monotonic_decreasing
        notes.append("Reversed the rows, which ran newest first." if reverse else "Sorted the rows, oldest first.")
        frame = frame.sort_index()
    if not isinstance(frame.index, pd.DatetimeIndex):
        frame = _with_absent_steps(frame, notes) if frame.index.dtype.kind in "iuf" else frame
        gaps = np.diff(frame.index)
        uneven = "" if np.allclose(gaps, gaps[:1], rtol=0.01, atol=0) else " Its steps are uneven."
        if keep_steps and frame.index.dtype.kind in "iu":
            notes.append(f"Ordered the rows by the numbers in column {column.name!r}.{uneven}")
            return frame
        notes.append(ONLY_ORDERED.format(column.name) + uneven)
        return unnumbered(frame)
    gaps = np.diff(frame.index.asi8)
    if (gaps == gaps[:1]).all():
        return frame
    grid = None if _are_events(frame.index) else regular_grid(frame.index)
    if grid is None:
        notes.append("The dates are unevenly spaced; each row counts as one step.")
    elif len(grid) > len(frame):
        absent = grid.difference(frame.index).astype(str)
        notes.append(f"Inserted {counted(len(absent), 'empty row')} for absent dates, the first at {absent[0]}.")
        frame = frame.reindex(grid)
    return frame
