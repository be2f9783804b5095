"""Pairing inputs that may have gaps with measurements that may have been taken at other times."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Table, as_tables
from echolet.data.calendars.labels import as_times, paired_places
from echolet.data.dataset import Dataset
from echolet.models.pairs import paired
from echolet.models.regressor.pace import times_of


def measured_pairs(X: Any, y: Any, sample_weight: Any = None) -> Dataset:
    inputs = None if X is None else as_tables(X, "X", missing=True)
    targets = as_tables(y, "y", missing=True)
    if inputs and len(inputs) == len(targets) and sample_weight is None:
        targets = list(map(_at_rows_of, inputs, targets))
    return paired(inputs, targets, sample_weight)


def _at_rows_of(inputs: Table, targets: Table) -> Table:
    """Each dated measurement goes to the row in whose step it falls, and those of one row are averaged.

    If the labels pair as many of them by themselves, the targets are returned as they are.
    """
    if inputs.index is None or targets.index is None or len(inputs) < 2:
        return targets
    dates, measured_dates = as_times(inputs.index), as_times(targets.index)
    if not all(isinstance(each, pd.DatetimeIndex) for each in (dates, measured_dates)):
        return targets
    rows, measured = times_of(dates, dated=True), times_of(measured_dates, dated=True)
    if rows is None or measured is None or (dates.tz is None) != (measured_dates.tz is None):
        return targets
    order = np.argsort(rows, kind="stable")
    before = order[(np.searchsorted(rows[order], measured, "right") - 1).clip(0)]
    shares = (measured - rows[before]) / np.median(np.diff(rows[order])).clip(1e-300)
    within = (shares >= 0) & (shares.round(3) < 1)
    if not (within & (shares > 0)).any() or within.sum() <= _paired_by_label(measured_dates, dates):
        return targets
    labels = dates[before].where(within, measured_dates.tz_convert(dates.tz) if dates.tz else measured_dates)
    means = pd.DataFrame(targets.values, labels).groupby(level=0).mean()
    return dataclasses.replace(targets, values=means.to_numpy(), index=means.index)


def _paired_by_label(labels: pd.Index, like: pd.Index) -> int:
    try:
        places = paired_places(labels, like, ("y", "X"))
    except ValueError:  # they share none, or repeat one
        return 0
    return len(labels) if places is None else int((places >= 0).sum())
