"""Covariates as users give them: numbers, categories and the dates of events, lined up with the series.

A category or an event is held as a number, its place among the column's levels. Level 0 is a blank.
"""

import contextlib
import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_pandas, as_table
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.indexes import as_dates, is_dates
from echolet.data.calendars.timeline import calendar_of, in_order, resampled, run_on
from echolet.models.dataset import Coding

MAX_LEVELS = 100
_EVENT = "event"  # the column's name and its level, where the user gave none
_SPARSE = 0.5  # a column that is given for less than this share of the rows may list events
_FURTHEST = 200_000  # rows past the series' end that are kept


def covariate_table(
    X: Any, targets: Table, calendar: Calendar | None, name: str, known: Coding | None
) -> tuple[Table, Coding]:
    """``X`` by date if both have dates, and otherwise by position. ``known`` is how a fitted model took its columns."""
    X = _framed(as_pandas(X), known)
    if not isinstance(X, pd.Series | pd.DataFrame):
        return as_table(X, "X", missing=True), known or Coding()
    frame = in_order(X.to_frame(X.name) if isinstance(X, pd.Series) else X)
    keys = [str(each) for each in frame.columns]
    if known and isinstance(X, pd.Series) and len(known.levels) == 1 == known.columns:
        keys = list(known.levels)
    coding, numbers, events = known or Coding(columns=len(keys)), frame.copy(), {}
    for place, key in enumerate(keys):
        column = frame.iloc[:, place]
        if key in coding.events or (known is None and _lists_events(column, targets)):
            if not is_dates(targets.index):
                raise ValueError(f"Column {key!r} of X holds times, but {name} has no dates to match them with.")
            dates, labels = _events(column, key)
            codes, coding = _encoded(labels, key, coding, event=True)
            events[place] = dates, codes
            numbers.isetitem(place, np.full(len(frame), np.nan))
        elif key in coding.levels or (known is None and holds_categories(column)):
            codes, coding = _encoded(column, key, coding, event=False)
            numbers.isetitem(place, codes)
    if not len(numbers):
        numbers = numbers.reindex([0] if targets.index is None else targets.index[:1])
    table = as_table(numbers.iloc[:, 0].rename(X.name) if isinstance(X, pd.Series) else numbers, "X", missing=True)
    if calendar is None or not (is_dates(table.index) or len(events) == len(keys)):
        if events:
            raise ValueError(f"Column {keys[min(events)]!r} of X holds times. Make it the index, or leave it out.")
        return Table(table.values, None, table.layout), coding
    coded = [key in coding.levels for key in keys]
    return _by_date(table, events, coded, pd.Index(targets.index), calendar, name), coding


def _framed(X: Any, known: Coding | None) -> Any:
    """Lists of dates become columns of dates, and an array of text a table."""
    if isinstance(X, Mapping):
        return pd.DataFrame({name: pd.Series(list(dates), dtype=object) for name, dates in X.items()})
    if isinstance(X, pd.DataFrame) and X.shape[1] == 2 and not is_dates(as_dates(X.index)):
        dated = [_holds_dates(X.iloc[:, place]) for place in range(2)]
        if sum(dated) == 1 and holds_categories(names := X.iloc[:, dated.index(False)]):
            return _framed(dict(iter(X.iloc[:, dated.index(True)].groupby(names, observed=True))), known)
    if isinstance(X, pd.Index | list | tuple | set | np.ndarray) and len(X):
        with contextlib.suppress(ValueError):  # ragged
            values = X if isinstance(X, pd.Index) else np.asarray(list(X) if isinstance(X, set) else X)
            if values.ndim == 1 and values.dtype.kind in "OUM":
                column = pd.Series(values).reset_index(drop=True)
                return column.rename(_EVENT if _holds_dates(column) else None)
            if values.ndim == 2 and values.dtype.kind in "OU":
                return pd.DataFrame(values)
    return X


def _holds_dates(column: pd.Series) -> bool:
    return column.dtype.kind == "M" or (
        column.dtype.kind in "OU" and is_dates(as_dates(pd.Index(column.dropna(), column.dtype)))
    )


def holds_categories(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind not in "OU":
        return isinstance(column.dtype, pd.CategoricalDtype)
    given = column.dropna()
    numeric = pd.to_numeric(given, errors="coerce").notna()
    # Mostly numbers with a stray word are a fault to report, and no categories.
    return bool(len(given) and numeric.mean() < 0.5 and not any(isinstance(each, datetime.date) for each in given))


def _lists_events(column: pd.Series, targets: Table) -> bool:
    """Dates themselves, or one and the same mark at a few dates, or names at a few irregular dates."""
    if _holds_dates(column):
        return True
    given = column.dropna()
    if not (is_dates(column.index) and is_dates(targets.index) and 0 < len(given) < _SPARSE * len(targets)):
        return False
    calendar, own = calendar_of(given.index), calendar_of(targets.index)
    if calendar and own and calendar.regular and len(given) == len(column) > 7 and calendar.step() == own.step():
        return False  # an ordinary table that covers only a part of the series
    if given.nunique() == 1:
        return bool(given.iloc[0])
    return (
        holds_categories(column)
        and len(given) == len(column)
        and not (calendar and calendar.regular and len(given) > 3)
    )


def _events(column: pd.Series, key: str) -> tuple[pd.Index, pd.Series]:
    """Their dates and their labels."""
    given = column.dropna()
    if not len(given) or _holds_dates(column):
        dates = as_dates(pd.Index(given, given.dtype)) if len(given) else pd.DatetimeIndex([])
        if len(given) == len(column) > 1 and dates.equals(column.index):
            raise ValueError(f"Column {key!r} of X holds times, the same as its index. Leave it out.")
        return dates, pd.Series(_EVENT, range(len(dates)))
    if not is_dates(column.index):
        raise ValueError(f"Column {key!r} of X marks events, so X needs dates as its index.")
    if holds_categories(column):
        return given.index, given
    return given.index[given != 0], pd.Series(_EVENT, range((given != 0).sum()))


def labelled_places(column: pd.Series) -> tuple[Array, list[str]]:
    """Each row's place among the column's categories, or -1 for a blank, and their labels."""
    places, found = pd.factorize(column)
    return places, [
        str(int(each)) if isinstance(each, float) and each.is_integer() else str(each).strip() for each in found
    ]


def _encoded(column: pd.Series, key: str, coding: Coding, event: bool) -> tuple[Array, Coding]:
    """New levels are added after the known ones."""
    places, labels = labelled_places(column)
    levels = tuple(dict.fromkeys([*coding.levels.get(key, ("",)), *labels]))
    if len(levels) > MAX_LEVELS + 1:
        raise ValueError(
            f"Column {key!r} of X has {len(levels) - 1:,} categories, such as {levels[1]!r}, and the limit is "
            f"{MAX_LEVELS}. Group the rare ones, or leave it out."
        )
    codes = np.array([*map(levels.index, labels), 0], float)[places]
    events = tuple(dict.fromkeys([*coding.events, *[key] * event]))
    return codes, Coding(coding.levels | {key: levels}, events, coding.columns)


def _by_date(
    table: Table,
    events: dict[int, tuple[pd.Index, Array]],
    coded: list[bool],
    dates: pd.Index,
    calendar: Calendar,
    name: str,
) -> Table:
    own = pd.Index(table.index) if is_dates(table.index) else dates[:0]
    frame = pd.DataFrame(table.values[: len(own)], own)
    try:
        later = own[own > dates[-1]] if len(events) < table.channels else dates[:0]
    except TypeError:
        raise ValueError(
            f"The dates of X ({own.dtype}) and of {name} ({dates.dtype}) are of different kinds."
        ) from None
    if len(events) == table.channels:
        frame = pd.DataFrame(np.nan, dates[:0], frame.columns)
    elif getattr(dates, "tz", None) is not None:
        frame, later = frame.tz_convert(dates.tz), later.tz_convert(dates.tz)
    if not calendar.regular and len(frame):
        last = frame.groupby(calendar.ticks(frame.index)).transform("last")
        frame = resampled(frame.where(~np.tile(coded, (len(frame), 1)), last), calendar)
    spans = {place: calendar.spans(when, dates) for place, (when, _) in events.items()}
    ends = [
        *(calendar.ticks(later[-1:]) if len(later) else ()),
        *(stop.max() - 1 for _, stop in spans.values() if len(stop)),
    ]
    more = int(np.clip(max(ends, default=0) - calendar.ticks(dates[-1:])[0], 0, _FURTHEST)) if ends else 0
    index = run_on(dates, len(dates) + more, calendar)
    values, ticks = frame.reindex(index).to_numpy(float, copy=True), calendar.ticks(index)
    for place, (_, codes) in events.items():
        for (first, stop), code in zip(np.searchsorted(ticks, spans[place]).T, codes, strict=True):
            values[first:stop, place] = code
    return Table(values, index, table.layout)
