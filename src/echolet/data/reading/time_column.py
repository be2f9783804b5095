"""Finding the column that tells the time, and putting the rows in its order."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from echolet._support.checks import suggestion
from echolet._support.text import counted
from echolet.data.calendars.timeline import regular_grid
from echolet.data.reading.cells import Column
from echolet.data.reading.dates import TIME_OPTION, dates_from_numbers, holds_dates, parse_dates
from echolet.data.reading.values import holds_numbers, parse_numbers

_CALENDAR_NAME = re.compile(
    r"(?:.*[ _])?(?:date|datum)(?:[ _].*)?|fecha|year|yr|jahr|(?:year)?[ _]?month|yyyy(?:mm)?(?:dd)?(?:hh)?(?:mm)?"
)
_CLOCK_NAME = re.compile(r"(?:date|unix)?[ _]?time[ _]?(?:stamp)?(?:[ _]?\(?[mun]?s\)?)?|epoch|ts|ds|t|day|period")


def _numeric_times(column: Column, mark: str, notes: list[str], *, chosen: bool, first: bool) -> pd.Index | None:
    """The times that a column of numbers stands for, or None if it looks like measurements."""
    name = column.name.lower()
    calendar, clock = bool(_CALENDAR_NAME.fullmatch(name)), bool(_CLOCK_NAME.fullmatch(name))
    if not (chosen or calendar or clock or first):
        return None
    numbers = parse_numbers(column.filled, mark, [])
    named = chosen or calendar or clock
    try:
        dates = dates_from_numbers(column.filled, numbers, notes, years=chosen or calendar, counts=named)
    except ValueError:
        if calendar:
            raise
        dates = None
    if dates is not None:
        return dates
    gaps = np.diff(numbers)
    ordered = column.present.all() and len(gaps) > 1 and ((gaps > 0).all() or (gaps < 0).all())
    counts_rows = name == "column_1" and numbers[0] in (0, 1) and (gaps == 1).all()
    return pd.Index(numbers) if chosen or (ordered and (named or counts_rows)) else None


def chosen_times(columns: list[Column], time: str | Sequence[str] | None) -> list[Column] | None:
    """The columns that ``time`` names, which may list several between commas. None if it says that there is no time."""
    names = [time] if isinstance(time, str) else time
    found = []
    for name in names or []:
        named = [column for column in columns if column.name == name]
        named = named or [column for column in columns if column.name.casefold() == name.strip().casefold()]
        if not named and name.casefold() == "none":
            return None
        if not named and "," not in name:
            hint = suggestion(name, (column.name for column in columns))
            raise ValueError(f"There is no column {name!r} for {TIME_OPTION}. {hint}")
        found += named[:1] or chosen_times(columns, name.split(",")) or []
    return found


def find_times(
    columns: list[Column], time: Column | None, day_first: bool | None, mark: str, notes: list[str]
) -> tuple[Column, pd.Index] | None:
    """The time column, unless given, and the time in each of its filled cells. None if there is no such column."""
    if time is not None and not time.present.any():
        raise ValueError(f"Column {time.name!r}, which {TIME_OPTION} names, is empty.")
    columns = columns if time is None else [time]
    for column in columns:
        if holds_dates(column):
            return column, parse_dates(column.filled, day_first, notes)
    for column in columns if time is not None or len(columns) > 1 else ():
        if holds_numbers(column):
            times = _numeric_times(column, mark, notes, chosen=time is not None, first=column is columns[0])
            if times is not None:
                return column, times
    for column in columns:
        # Dropping unreadable dates as text would leave the rows in whatever order the file has.
        name = column.name.lower()
        meant = _CALENDAR_NAME.fullmatch(name) or _CLOCK_NAME.fullmatch(name) or column is columns[0]
        has_year = any(re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[-/]\d", cell) for cell in column.sample()[:1])
        if time is not None or (meant and has_year and not holds_numbers(column)):
            return column, parse_dates(column.filled, day_first, notes)
    return None


def _drop_repeats(frame: pd.DataFrame, column: Column, how: str | None, notes: list[str]) -> pd.DataFrame:
    repeated = frame.index.duplicated()
    if not repeated.any():
        return frame
    if how:
        fewer = counted(repeated.sum(), "row")
        notes.append(f"Took the {how} of the rows that share a time, which leaves {fewer} fewer.")
        groups = frame.groupby(level=0, sort=False)
        return groups.sum(min_count=1) if how == "sum" else groups.agg(how)
    kept = frame[~repeated]
    given, first = frame.to_numpy(), kept.loc[frame.index].to_numpy()
    differs = ((given != first) & ~(np.isnan(given) & np.isnan(first))).any(axis=1)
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
    frame: pd.DataFrame, column: Column, times: pd.Index, repeats: str | None, notes: list[str]
) -> pd.DataFrame:
    """The rows oldest first, once each, and with none absent from a regular series of dates."""
    if (undated := ~column.present & frame.notna().any(axis=1).to_numpy()).any():
        raise ValueError(
            f"Line {column.lines[undated.argmax()]} has values but nothing in column {column.name!r}. "
            "Give it a time or delete it."
        )
    if not column.present.all():
        notes.append(f"Dropped {counted((~column.present).sum(), 'row')} with neither a time nor values.")
    frame = _drop_repeats(frame[column.present].set_axis(times.rename(column.name)), column.filled, repeats, notes)
    if not frame.index.is_monotonic_increasing:
        reverse = frame.index.is_monotonic_decreasing
        notes.append("Reversed the rows, which ran newest first." if reverse else "Sorted the rows, oldest first.")
        frame = frame.sort_index()
    if not isinstance(frame.index, pd.DatetimeIndex):
        gaps = np.diff(frame.index)
        uneven = "" if np.allclose(gaps, gaps[:1], rtol=0.01, atol=0) else " Its steps are uneven."
        notes.append(f"Used column {column.name!r} only to order the rows.{uneven}")
        return frame.reset_index(drop=True)
    grid = regular_grid(frame.index)
    if grid is None:
        notes.append("The dates are unevenly spaced; each row counts as one step.")
    elif len(grid) > len(frame):
        absent = grid.difference(frame.index).astype(str)
        notes.append(f"Inserted {counted(len(absent), 'empty row')} for absent dates, the first at {absent[0]}.")
        frame = frame.reindex(grid)
    return frame
