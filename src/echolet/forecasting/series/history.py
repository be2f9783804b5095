"""A forecaster's data: one series on its calendar, and covariates lined up with it."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_table
from echolet._support.checks import suggestion
from echolet._support.notices import DataWarning, warn
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.holidays import Holidays
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.timeline import (
    calendar_of,
    future_index,
    in_order,
    on_calendar,
    with_absent_numbers,
)
from echolet.data.dataset import Dataset
from echolet.data.reading.columns import ABSENT_ROWS
from echolet.forecasting.past import since_known
from echolet.forecasting.series.alignment import Timeline
from echolet.forecasting.series.covariates import covariate_table, one_sequence
from echolet.forecasting.series.zeros import check_unambiguous, finest_grid, padding, runs_of

_STEP_SHOWN = 4  # rows that show their own step
_SAME_ROWS = 64  # that show where a history repeats the training data
_CANDIDATES = 10_000  # places that are tried for them

_BRIEF_GAP = 3  # rows
FEW_VALUES = 10  # that a switch or a category takes
_SMOOTH = 0.4  # a covariate's mean change over its deviation. That of noise is 1.1.


class MissingFutureError(ValueError):
    """A covariate whose future is known was not given for every step of a forecast."""


def _calendar(index: pd.Index, name: str, known: Calendar | None) -> Calendar | None:
    """The fitted model's calendar if the dates follow it, and otherwise their own."""
    if known and known.suits(index) and known.labels_alike(index):
        return known
    own = calendar_of(index)
    if known and own and own.step() != known.step():
        if known.suits(index):
            return known
        if len(index) >= _STEP_SHOWN:
            raise ValueError(
                f"The rows of {name} are {own.step()} apart, but the model was fitted on rows {known.step()} apart."
            )
    return own


def on_grid(table: Table, name: str, like: Dataset | None, absent: str = "missing") -> tuple[Table, Calendar | None]:
    """The rows oldest first and one step apart, with their calendar. This is the one place that finds it."""
    if table.index is None:
        return table, None
    frame = in_order(pd.DataFrame(table.values, table.index), name)
    if absent != "missing" and len(frame) > 1:
        frame = _with_zeros(frame, name, like.calendar if like else None, absent)
    # An irregular series of format 1 has no calendar, and each of its rows is a step.
    by_rows = not is_dates(frame.index) or (like is not None and like.calendar is None and is_dates(like.index))
    calendar = None if by_rows else _calendar(frame.index, name, like.calendar if like else None)
    if calendar is None:
        grid = with_absent_numbers(frame.index)
        frame = frame.reindex(grid) if len(grid) > len(frame) else frame
    else:
        given, frame = frame.index, on_calendar(frame, calendar, name)
        if not calendar.regular and not given.isin(frame.index).all():
            warn(f"The times of {name} are irregular. {resampling_rule(calendar)}", DataWarning)
        if frame.index.freq is None and len(present := frame.index[frame.notna().any(axis=1)]):
            calendar = calendar.with_closures(present)
    return Table(np.ascontiguousarray(frame), frame.index, table.layout), calendar


def _with_zeros(frame: pd.DataFrame, name: str, known: Calendar | None, absent: str) -> pd.DataFrame:
    """With ``absent="zero"``, absent rows and blanks between values become zeros. "auto" only checks."""
    index = frame.index
    grid = finest_grid(index, known)
    whole = frame.reindex(grid) if len(grid) > len(frame) else frame
    if absent == "zero":
        return whole.mask(whole.isna() & whole.ffill().notna() & whole.bfill().notna(), 0.0)
    gaps = runs_of(~grid.isin(index)) if len(grid) > len(frame) else 0
    for values in frame.to_numpy().T:
        check_unambiguous(values, gaps, runs_of(np.isnan(values)), name)
    return frame


def after_launch(data: Dataset, fewest: int = 0) -> Dataset:
    """Without the zeros that pad a series of one channel before its first sale, as far as ``fewest`` rows stay."""
    if data.targets[0].channels > 1 or len(data.starts) > 1:
        return data
    rows = min(padding(data.targets[0].values[:, 0]), len(data) - fewest)
    return dataclasses.replace(data.tail(len(data) - rows), padding=data.padding + rows) if rows > 0 else data


def resampling_rule(calendar: Calendar) -> str:
    return (
        f"Each value was moved to the nearest of times {calendar.step()} apart, and values that met were averaged. "
        "For totals or another step, resample the series yourself."
    )


def as_data(y: Any, X: Any, name: str = "y", like: Dataset | None = None, absent: str = "missing") -> Dataset:
    """The rows from the first by which every column has been seen, to the last with a target.

    Without covariates, blank rows at the end stay. The covariates' table may run on past the targets'. ``like`` is
    the data of a fitted model, whose calendar and categories hold for these too.
    """
    return y if isinstance(y, Dataset) else trimmed(untrimmed(y, X, name, like, like.absent if like else absent), name)


def untrimmed(y: Any, X: Any, name: str, like: Dataset | None, absent: str) -> Dataset:
    given = as_table(one_sequence(y, name), name, missing=True)
    if absent == "auto" and getattr(y, "attrs", {}).get(ABSENT_ROWS):  # the reader has put them in as blanks
        for values in given.values.T:
            check_unambiguous(values, runs_of(np.isnan(values)), 0, name)
    targets, calendar = on_grid(given, name, like, absent)
    absent = "zero" if absent == "zero" else "missing"
    if X is None and like is not None and like.inputs and event_columns(like).all():
        X = _events_of(like)
    if X is None:
        return Dataset((targets,), calendar=calendar, absent=absent)
    known = like.coding if like and like.inputs else None
    series = Timeline(targets, calendar, given.index, name)
    inputs, coding = covariate_table(X, series, known)
    if len(inputs) < len(targets):
        raise ValueError(f"X has {len(inputs)} steps and {name} has {len(targets)}. X must cover all of {name}.")
    return Dataset((targets,), (inputs,), None, calendar, coding, absent=absent)


def _events_of(data: Dataset) -> pd.DataFrame:
    """The events that it holds, as their names by date."""
    table = data.inputs[0]
    levels = (np.array([None, *data.coding.levels[key][1:]], object) for key in input_keys(data))
    columns = [own[codes] for own, codes in zip(levels, np.nan_to_num(table.values).astype(int).T, strict=True)]
    return pd.DataFrame(np.column_stack(columns), table.index, table.layout.names and list(table.layout.names))


def trimmed(data: Dataset, name: str) -> Dataset:
    (targets,), first = data.targets, 0
    for label, table in zip((name, "X"), data.targets + data.inputs, strict=False):
        known = ~np.isnan(table.values[: len(targets)]) | (table is not targets and event_columns(data))
        if not known.any(axis=0).all():
            raise ValueError(f"{label} has no values in {table.labels[np.argmin(known.any(axis=0))]}.")
        first = max(first, int(known.argmax(axis=0).max()))
    if not data.inputs:
        return data.with_tables((targets[first:],), ())
    stop = len(targets) - int(np.argmax(~np.isnan(targets.values[::-1]).all(axis=1)))
    if first >= stop:
        raise ValueError(f"X begins only after {name} has ended.")
    return data.with_tables((targets[first:stop],), (data.inputs[0][first:],))


def input_keys(data: Dataset) -> list[str]:
    """The covariates' names in ``data.coding``."""
    if not data.inputs:
        return []
    if data.inputs[0].channels == 1 and data.coding.levels:
        return list(data.coding.levels)
    return [str(name) for name in data.inputs[0].layout.names or [None] * data.inputs[0].channels]


def event_columns(data: Dataset) -> Array:
    return np.isin(input_keys(data), data.coding.events)


def future_columns(future: Any, data: Dataset) -> Array:
    """A mask of the covariates that ``future`` names, and of the events."""
    names = [] if future is None else [future] if isinstance(future, str | int) else list(future)
    if not data.inputs:
        if names:
            raise ValueError(f"future={future!r} names columns of X, but no X was given.")
        return np.zeros(0, bool)
    table = data.inputs[0]
    own, mask = list(table.layout.names or ()), np.zeros(table.channels, bool)
    for name in names:
        if name not in own and (isinstance(name, bool) or name not in range(table.channels)):
            raise ValueError(f"future names {name!r}, which X lacks. {suggestion(name, own or range(table.channels))}")
        mask[own.index(name) if name in own else name] = True
    return mask | event_columns(data)


def check_future(data: Dataset, future: tuple[bool, ...], steps: int) -> None:
    """Refuse a forecast whose known covariates are not given for each of its steps."""
    if not any(future):
        return
    inputs, rows = data.inputs[0], len(data)
    given = np.zeros((steps, inputs.channels), bool)
    given[: len(inputs) - rows] = ~np.isnan(inputs.values[rows : rows + steps])
    if not given.all():
        given[: len(inputs) - rows] |= _bridgeable(inputs.values[: rows + steps], rows)
    if len(lacking := np.argwhere(~given & np.array(future) & ~event_columns(data))):
        step, column = lacking[0]
        when = f" ({future_index(data.index, step + 1, data.calendar)[-1]})" if is_dates(data.index) else ""
        raise MissingFutureError(
            f"The future values of {inputs.labels[column]} are missing from step {step + 1}{when} of {steps}. "
            "Give them in rows that follow the last target value."
        )


def _bridgeable(covariates: Array, rows: int) -> Array:
    """Marks the values after the first ``rows`` that the last known one can stand for: brief gaps in smooth ones."""
    table = pd.DataFrame(covariates)
    is_smooth = (table.diff().abs().mean() < _SMOOTH * table.std()) & (table.nunique() > FEW_VALUES)
    partly_given = ~np.isnan(covariates[rows:]).all(axis=0)
    return (since_known(covariates)[rows:] <= _BRIEF_GAP) & is_smooth.to_numpy() & partly_given


def row_of_end(trained: Dataset, data: Dataset) -> int | None:
    """The row at which ``data`` repeats the end of ``trained``, if it does."""
    old, new = trained.targets[0].values, data.targets[0].values
    rows = np.flatnonzero(np.isclose(new, old[-1], rtol=1e-9, atol=0, equal_nan=True).all(axis=1))
    for row in rows[np.argsort(np.abs(rows - len(old) + 1), kind="stable")][:_CANDIDATES].tolist():
        shared = min(row + 1, len(old), _SAME_ROWS)
        if np.allclose(new[row + 1 - shared : row + 1], old[-shared:], rtol=1e-9, atol=0, equal_nan=True):
            return row
    return None


def with_holidays(data: Dataset, code: str | None) -> Dataset:
    """If the series had no value on any of these holidays, its calendar will skip the coming ones."""
    if code is None or data.calendar is None or getattr(data.index, "freq", None) is not None:
        return data
    days = Holidays.of(code, data.calendar.local_times(data.index)).days
    calendar = data.calendar.with_closures(data.index[~np.isnan(data.targets[0].values).all(axis=1)], days)
    return data if calendar is data.calendar else dataclasses.replace(data, calendar=calendar)
