"""Covariates as users give them: numbers, categories and the dates of events, lined up with the series.

A category or an event is held as a number, its place among the column's levels. Level 0 is a blank.
"""

import contextlib
import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_pandas, as_table, holds_sequences
from echolet._support.polars_frames import time_column
from echolet.data.calendars.indexes import as_dates, is_dates
from echolet.data.calendars.labels import as_times
from echolet.data.calendars.timeline import (
    calendar_of,
    in_order,
)
from echolet.data.dataset import Coding
from echolet.forecasting.series.alignment import Timeline, by_date, by_number, by_position, has_own_labels

MAX_LEVELS = 100
_EVENT = "event"  # the column's name and its level, where the user gave none
_TABLE_ROWS = 7  # more dates in a row than these are no list of events
_EVEN_BY_CHANCE = 3  # events
_SPARSE = 0.5  # a column that is given for less than this share of the rows may list events


def one_sequence(data: Any, name: str) -> Any:
    if holds_sequences(data):
        raise ValueError(f"{name} holds {len(data)} sequences, but a forecaster takes one, of shape (steps, channels).")
    return data


def covariate_table(X: Any, series: Timeline, known: Coding | None) -> tuple[Table, Coding]:
    """``X`` by label if both have labels, and otherwise by position. ``known`` is how a fitted model took its columns.

    The result has no index if its rows went by position.
    """
    targets, calendar, name = series.targets, series.calendar, series.name
    X = _framed(_as_frame(one_sequence(X, "X"), targets), known)
    if not isinstance(X, pd.Series | pd.DataFrame):
        return by_position(as_table(X, "X", missing=True), series, []), known or Coding()
    frame = X.to_frame(X.name) if isinstance(X, pd.Series) else X
    by_label = has_own_labels(frame.index, series)
    if by_label:
        frame = in_order(frame, "X")
    keys = [str(each) for each in frame.columns]
    if known and isinstance(X, pd.Series) and len(known.levels) == 1 == known.columns:
        keys = list(known.levels)
    coding, numbers, events = known or Coding(columns=len(keys)), frame.copy(), {}
    for place, key in enumerate(keys):
        column = frame.iloc[:, place]
        if key in coding.events or (known is None and _lists_events(column, series)):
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
    coded = [key in coding.levels for key in keys]
    if calendar is not None and (by_label or len(events) == len(keys)):
        return by_date(table, series, calendar, coded, events), coding
    if events:
        raise ValueError(f"Column {keys[min(events)]!r} of X holds times. Make it the index, or leave it out.")
    return by_number(table, series) if by_label else by_position(table, series, coded), coding


def _as_frame(X: Any, targets: Table) -> Any:
    """A Polars table is labelled by its times, unless they are the dates of named events."""
    if isinstance(X, pd.Series | pd.DataFrame) or not isinstance(frame := as_pandas(X), pd.DataFrame):
        return as_pandas(X)
    time = getattr(targets.index, "name", None)
    if time in frame.columns:
        return frame.set_index(time)
    time = time_column(frame)
    lists_events = frame.shape[1] == 2 and any(holds_categories(frame[name]) for name in frame if name != time)
    return frame if time is None or lists_events else frame.set_index(time)


def _framed(X: Any, known: Coding | None) -> Any:
    """Lists of dates become columns of dates, and an array of text a table."""
    if isinstance(X, Mapping):
        return pd.DataFrame({name: pd.Series(list(dates), dtype=object) for name, dates in X.items()})
    if isinstance(X, pd.DataFrame) and X.shape[1] == 2 and not is_dates(as_times(X.index)):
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


def event_dates(events: Any) -> dict[str, pd.Index]:
    """From a list of dates, a dict of such lists, or a table of names and dates."""
    framed = _framed(as_pandas(events), None) if events is not None else pd.DataFrame()
    if isinstance(framed, pd.Series | pd.DataFrame):
        columns = {str(name): column.dropna() for name, column in pd.DataFrame(framed).items()}
        if all(not len(column) or _holds_dates(column) for column in columns.values()):
            return {name: _events(column, name)[0] for name, column in columns.items()}
    raise ValueError("events must be a list of dates, a dict of such lists, or a table of names and dates.")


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


def _lists_events(column: pd.Series, series: Timeline) -> bool:
    """Dates themselves, or one and the same mark at a few dates, or names at a few irregular dates."""
    if _holds_dates(column):
        return True
    given = column.dropna()
    if not (is_dates(column.index) and series.calendar and 0 < len(given) < _SPARSE * len(series.targets)):
        return False
    own, filled = calendar_of(given.index), len(given) == len(column)
    if own and own.regular and filled and len(given) > _TABLE_ROWS and own.step() == series.calendar.step():
        return False  # an ordinary table that covers only a part of the series
    if given.nunique() == 1:
        return bool(given.iloc[0])
    evenly_spaced = own and own.regular and len(given) > _EVEN_BY_CHANCE
    return holds_categories(column) and filled and not evenly_spaced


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
