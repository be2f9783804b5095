"""Pairing inputs that may have gaps with measurements that may have been taken at other times."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_tables
from echolet.data.calendars.labels import as_times, paired_places
from echolet.data.calendars.timeline import regular_grid
from echolet.data.dataset import Dataset
from echolet.data.rows import beside
from echolet.models.pairs import paired
from echolet.models.regressor.pace import times_of

_FEWEST_ROWS = 3  # that show a step


def measured_pairs(X: Any, y: Any, sample_weight: Any = None) -> Dataset:
    inputs = None if X is None else as_tables(X, "X", missing=True)
    targets = as_tables(y, "y", missing=True)
    if not inputs or len(inputs) != len(targets):
        return paired(inputs, targets, sample_weight)
    inputs, targets = map(list, zip(*map(_without_extra_rows, inputs, targets), strict=True))
    if all(own is None for own in map(_row_dates, inputs, targets)):
        return paired(inputs, targets, sample_weight)
    measured = paired(None, targets, sample_weight)
    weights = np.split(measured.row_weights, measured.starts[1:])
    targets, weights = map(list, zip(*map(_at_rows_of, inputs, measured.targets, weights), strict=True))
    return paired(inputs, targets, None if sample_weight is None else weights)


def extra_rows(inputs: Table) -> Array:
    """Marks the blank rows that only hold a measurement's time. A blank row on a step of the others is a gap."""
    blank, none = np.isnan(inputs.values).all(axis=1), np.zeros(len(inputs), bool)
    if inputs.index is None or not _FEWEST_ROWS <= (~blank).sum() < len(inputs):
        return none
    dates = as_times(inputs.index)
    if not isinstance(dates, pd.DatetimeIndex) or dates.hasnans:
        return none
    given = dates[~blank].unique().sort_values()
    steps = regular_grid(given)
    between = ~dates.isin(given if steps is None else steps)
    if not (between & (given[0] < dates) & (dates < given[-1])).any():
        return none
    return np.asarray(blank & (between | dates.isin(given)))


def step_numbers(extra: Array) -> Array:
    """For each row, oldest first, the number of the step in which it falls: its place among the rows not ``extra``."""
    return (np.cumsum(~extra) - 1).clip(0)


def _without_extra_rows(inputs: Table, targets: Table) -> tuple[Table, Table]:
    """The targets keep those rows' dates."""
    if not (extra := extra_rows(inputs)).any():
        return inputs, targets
    if targets.index is None:
        targets = dataclasses.replace(beside(targets, inputs, ("y", "X")), index=inputs.index)
    return inputs[np.flatnonzero(~extra)], targets


def _at_rows_of(inputs: Table, targets: Table, weights: Array) -> tuple[Table, Array]:
    """The measurements of one row are averaged, and so are their weights."""
    if (labels := _row_dates(inputs, targets)) is None:
        return targets, weights
    shares = pd.DataFrame(weights[:, None] * ~np.isnan(targets.values), labels)
    means = (shares * targets.values).groupby(level=0).sum() / shares.groupby(level=0).sum()
    averaged = dataclasses.replace(targets, values=means.to_numpy(), index=means.index)
    return averaged, pd.Series(weights, labels).groupby(level=0).mean().to_numpy()


def _row_dates(inputs: Table, targets: Table) -> pd.Index | None:
    """For each measurement, the date of the row in whose step it falls. None if the labels pair as many themselves."""
    if inputs.index is None or targets.index is None or len(inputs) < 2:
        return None
    dates, measured_dates = as_times(inputs.index), as_times(targets.index)
    if not all(isinstance(each, pd.DatetimeIndex) for each in (dates, measured_dates)):
        return None
    rows, measured = times_of(dates, dated=True), times_of(measured_dates, dated=True)
    if rows is None or measured is None or (dates.tz is None) != (measured_dates.tz is None):
        return None
    order = np.argsort(rows, kind="stable")
    before = order[(np.searchsorted(rows[order], measured, "right") - 1).clip(0)]
    shares = (measured - rows[before]) / np.median(np.diff(rows[order])).clip(1e-300)
    within = (shares >= 0) & (shares.round(3) < 1)
    is_on_rows = measured_dates.is_unique and not (within & (shares > 0)).any()
    if is_on_rows or within.sum() <= _paired_by_label(measured_dates, dates):
        return None
    return dates[before].where(within, measured_dates.tz_convert(dates.tz) if dates.tz else measured_dates)


def _paired_by_label(labels: pd.Index, like: pd.Index) -> int:
    try:
        places = paired_places(labels, like, ("y", "X"))
    except ValueError:  # they share none, or repeat one
        return 0
    return len(labels) if places is None else int((places >= 0).sum())
