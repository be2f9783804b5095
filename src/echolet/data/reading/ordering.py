"""Putting the rows in the order of their times."""

import numpy as np
import pandas as pd

from echolet._support.text import counted
from echolet.data.calendars.timeline import regular_grid
from echolet.data.reading.cells import Column
from echolet.data.reading.dates import TIME_OPTION

# Between them, these have the usual rules of summer time.
_ZONES = "Europe/London Europe/Berlin Europe/Helsinki America/New_York America/Mexico_City America/Santiago"
_ZONES += " America/Sao_Paulo Australia/Sydney Pacific/Auckland Asia/Jerusalem Africa/Cairo"
_HOUR = pd.Timedelta(hours=1)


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


def put_in_order(
    frame: pd.DataFrame, column: Column, times: pd.Index, repeats: str | None, coded: list[str], notes: list[str]
) -> pd.DataFrame:
    """The rows oldest first, once each, and with none absent from a regular series of dates.

    The ``coded`` columns hold the numbers of categories.
    """
    if not column.present.all():
        if (undated := ~column.present & frame.notna().any(axis=1).to_numpy()).any():
            raise ValueError(
                f"Line {column.lines[undated.argmax()]} has values but nothing in column {column.name!r}. "
                "Give it a time or delete it."
            )
        notes.append(f"Dropped {counted((~column.present).sum(), 'row')} with neither a time nor values.")
        frame = frame[column.present]
    frame.index = times.rename(column.name)
    frame = _drop_repeats(frame, column.filled, repeats, coded, notes)
    if not frame.index.is_monotonic_increasing:
        reverse = frame.index.is_monotonic_decreasing
        notes.append("Reversed the rows, which ran newest first." if reverse else "Sorted the rows, oldest first.")
        frame = frame.sort_index()
    if not isinstance(frame.index, pd.DatetimeIndex):
        gaps = np.diff(frame.index)
        uneven = "" if np.allclose(gaps, gaps[:1], rtol=0.01, atol=0) else " Its steps are uneven."
        notes.append(f"Used column {column.name!r} only to order the rows.{uneven}")
        return frame.reset_index(drop=True)
    gaps = np.diff(frame.index.asi8)
    grid = regular_grid(frame.index) if (gaps != gaps[:1]).any() else frame.index
    if grid is None:
        notes.append("The dates are unevenly spaced; each row counts as one step.")
    elif len(grid) > len(frame):
        absent = grid.difference(frame.index).astype(str)
        notes.append(f"Inserted {counted(len(absent), 'empty row')} for absent dates, the first at {absent[0]}.")
        frame = frame.reindex(grid)
    return frame
