"""A forecaster's data, continued by newer rows."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Table, as_table
from echolet._support.text import listed
from echolet.data.calendars.continuation import EVIDENCE, continued, continued_by_position
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.labels import is_default, is_times
from echolet.data.calendars.timeline import labelled_like, run_on
from echolet.data.dataset import Coding, Dataset
from echolet.data.reading.columns import ORDERED_BY
from echolet.forecasting.series.alignment import Timeline
from echolet.forecasting.series.covariates import covariate_table, one_sequence
from echolet.forecasting.series.history import input_keys, on_grid, trimmed, untrimmed

_MERGED_ROWS = 2000  # the latest, which show the calendar as well as all would


def with_inputs(data: Dataset, X: Any) -> Dataset:
    """``data`` with more covariates: rows matched by label, or unlabelled rows that cover it all or follow its end."""
    if not data.inputs:
        raise ValueError("X was given, but the model was fitted without covariates.")
    (targets,), (old,) = data.targets, data.inputs
    new, coding = covariate_table(X, Timeline(targets, data.calendar, targets.index, "the history"), data.coding)
    if old.layout.names and new.layout.names and not (old.layout.flat and new.layout.flat):
        frame = pd.DataFrame(new.values, new.index, list(new.layout.names)).reindex(columns=list(old.layout.names))
        new = Table(frame.to_numpy(), new.index, old.layout)  # the future of some columns is not needed
    new = new.matched_to(old.layout, old.channels, "X", "the model")
    if new.index is not None:
        earlier = pd.DataFrame(old.values, run_on(data.index, len(old), data.calendar))
        both = pd.DataFrame(new.values, new.index).combine_first(earlier)
        table = Table(both.to_numpy(), both.index, old.layout)
    else:
        later = new.values[len(data) :] if len(new) > len(data) else new.values
        table = Table(np.concatenate([old.values[: len(data)], later]), None, old.layout)
    return dataclasses.replace(data, inputs=(table,), coding=coding)


def updated(data: Dataset, y: Any, X: Any, cut: bool = False, strict: bool = False) -> Dataset:
    """``data`` with new or corrected rows, or with the whole history again. If ``cut``, it ends where ``y`` does.

    If ``strict``, rows whose times cannot be matched are refused, unless their values show where they belong.
    """
    dropped_times = getattr(X if y is None else y, "attrs", {}).get(ORDERED_BY)
    if y is None:
        if strict and dropped_times:
            raise _unplaced(f"column {dropped_times!r}")
        return data if X is None else with_inputs(data, X)
    newer = untrimmed(y, X, "the new data", data, data.absent)
    if data.inputs and not newer.inputs:
        newer = _with_stored_inputs(newer, data)
    newer = newer.matched_to(data, "y")
    if _has_times(newer) and (_has_times(data) or _goes_on_counting(data, newer)):
        return _merged(data, _without_absent_zeros(newer, y, data), cut)
    if is_dates(data.index) or is_dates(newer.index):
        has = "no dates" if is_dates(data.index) else "dates"
        raise ValueError(f"The new data has {has}, unlike the data that the model was fitted on.")
    whole = continued_by_position(_as_frame(data).iloc[: len(data)], _as_frame(newer), cut)
    if strict and len(whole) == len(data) + len(_as_frame(newer)):  # they repeat nothing
        if dropped_times:
            raise _unplaced(f"column {dropped_times!r}")
        if _has_times(newer) and (newer.index.name is not None or newer.index[0] != len(data) + data.padding):
            raise _unplaced("labels")
    return _from_frame(whole.set_axis(run_on(data.index, len(whole))), data, newer.coding)


def _without_absent_zeros(newer: Dataset, y: Any, data: Dataset) -> Dataset:
    """They are put in after the merge, or they would replace the known values between a correction and a new row."""
    if data.absent != "zero":
        return newer
    given, (targets,) = as_table(one_sequence(y, "y"), "y", missing=True), newer.targets
    ones = dataclasses.replace(given, values=np.where(np.isnan(given.values), np.nan, 1.0))
    marks = on_grid(ones, "y", data, "zero")[0].matched_to(targets.layout, targets.channels, "y", "the model")
    values = np.where(marks.values == 1, targets.values, np.nan)
    return dataclasses.replace(newer, targets=(dataclasses.replace(targets, values=values),))


def _unplaced(source: str) -> ValueError:
    return ValueError(
        f"The times in the {source} of the new rows cannot be matched with the model's, so a correction could be "
        f"taken for a new row. Begin with {EVIDENCE} known rows or more, unchanged, or leave the times out to add the "
        "rows at the end. A model that is fitted with dates or evenly spaced whole numbers matches rows by those."
    )


def _goes_on_counting(data: Dataset, newer: Dataset) -> bool:
    """Whether the labels of ``newer`` are numbers of the rows that pandas numbered in ``data``, or of later ones."""
    if data.targets[0].index is None or not is_default(data.index):
        return False
    if newer.index.name is not None or newer.index.dtype.kind not in "iu":
        return False
    first, last = newer.index[0], newer.index[-1]
    may_count_afresh = first < len(newer) and last < len(data) - 1  # as in a new table, after dropna
    return not may_count_afresh and bool(first <= 2 * len(data))


def _merged(data: Dataset, newer: Dataset, cut: bool) -> Dataset:
    """By time. Unless earlier rows are corrected, only the latest are lined up afresh."""
    recent = data.tail(_MERGED_ROWS)
    earlier, later = _labelled_alike(recent, newer, "the new data")
    if recent is not data and later.index[0] <= earlier.index[0]:
        recent = data
        earlier, later = _labelled_alike(data, newer, "the new data")
    end, kept = _on_grid(continued(earlier, later, cut), data, newer.coding), len(data) - len(recent)
    if kept:
        targets, inputs = (
            tuple(old[:kept].followed_by(new) for old, new in zip(olds, news, strict=True))
            for olds, news in ((data.targets, end.targets), (_labelled_inputs(data), end.inputs))
        )
        end = end.with_tables(targets, inputs)
    return trimmed(end, "y")


def _with_stored_inputs(newer: Dataset, data: Dataset) -> Dataset:
    """Rows that come alone keep the covariates that were given for them, ahead of time or in the past."""
    (inputs,), (targets,) = data.inputs, newer.targets
    given = run_on(data.index, len(inputs), data.calendar)
    if not (_has_times(data) and _has_times(newer)) or not _labelled_alike(data, newer, "y")[1].index.isin(given).all():
        raise ValueError(f"The new rows come without X, but the model needs their {listed(inputs.labels)}.")
    blank = Table(np.full((len(targets), inputs.channels), np.nan), targets.index, inputs.layout)
    return dataclasses.replace(newer, inputs=(blank,), coding=data.coding)


def _labelled_inputs(data: Dataset) -> tuple[Table, ...]:
    return tuple(Table(own.values[: len(data)], data.index, own.layout) for own in data.inputs)


def with_blank_rows(data: Dataset, count: int) -> Dataset:
    """So many more rows, whose values are missing. Covariates that were given for them stay."""
    rows = len(data) + count

    def padded(table: Table) -> Table:
        values = np.pad(table.values, ((0, max(0, rows - len(table))), (0, 0)), constant_values=np.nan)
        return Table(
            values, None if table.index is None else run_on(table.index, len(values), data.calendar), table.layout
        )

    return data.with_tables(tuple(map(padded, data.targets)), tuple(map(padded, data.inputs))) if count else data


def with_absent_rows(data: Dataset, count: int) -> Dataset:
    """So many more rows, for which nothing came. Their values are zero if the data takes absent rows so."""
    longer = with_blank_rows(data, count)
    if count and data.absent == "zero":
        longer.targets[0].values[len(data) :] = 0.0
    return longer


def gaps_since(earlier: Dataset, data: Dataset) -> pd.Index:
    """The times at which ``data`` has no value, after the end of the ``earlier`` data that it continues."""
    return data.index[len(earlier) :][np.isnan(data.targets[0].values[len(earlier) :]).all(axis=1)]


def followed_by(data: Dataset, test: Dataset) -> Dataset:
    """``data`` and then separate test data."""
    test = _recoded(test.matched_to(data, "test"), data)
    if _has_times(data) and _has_times(test):
        earlier, later = _labelled_alike(data, test, "the test data")
        if later.index[0] <= data.index[-1]:
            raise ValueError(f"The test data begins at {test.index[0]}, but the series runs to {data.index[-1]}.")
        return _from_frame(continued(earlier, later), data, test.coding)
    whole = pd.concat([_as_frame(data).iloc[: len(data)], _as_frame(test)])
    return _from_frame(whole.set_axis(run_on(data.index, len(whole), data.calendar)), data, test.coding)


def _has_times(data: Dataset) -> bool:
    return is_times(data.index) and not is_default(data.index) and data.index.is_unique


def _as_frame(data: Dataset) -> pd.DataFrame:
    """The targets and then the covariates."""
    return pd.concat([pd.DataFrame(table.values) for table in data.targets + data.inputs], axis=1, ignore_index=True)


def _labelled_alike(data: Dataset, newer: Dataset, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    earlier, later = _as_frame(data), _as_frame(newer)
    own = run_on(newer.index, len(later), newer.calendar or data.calendar)
    labels = labelled_like(own, data.index, data.calendar, (name, "the fitted data"))
    return earlier.set_axis(run_on(data.index, len(earlier), data.calendar)), later.set_axis(labels)


def _from_frame(frame: pd.DataFrame, like: Dataset, coding: Coding) -> Dataset:
    return trimmed(_on_grid(frame, like, coding), "y")


def _on_grid(frame: pd.DataFrame, like: Dataset, coding: Coding) -> Dataset:
    """With any times between its parts put in."""
    (old,) = like.targets
    index = None if old.index is None else frame.index
    values = frame.to_numpy()
    targets, calendar = on_grid(Table(values[:, : old.channels], index, old.layout), "y", like, like.absent)
    values = frame.reindex(targets.index).to_numpy() if len(targets) > len(frame) else values
    inputs = tuple(Table(values[:, old.channels :].copy(), targets.index, own.layout) for own in like.inputs)
    return Dataset((targets,), inputs, None, calendar, coding, padding=like.padding, absent=like.absent)


def _recoded(test: Dataset, data: Dataset) -> Dataset:
    """Test data numbers its categories by itself."""
    if not data.inputs:
        return test
    values, levels = test.inputs[0].values.copy(), dict(data.coding.levels)
    for column, key in zip(values.T, input_keys(data), strict=True):
        if key in levels:
            own = test.coding.levels.get(key, ("", "event"))
            levels[key] = tuple(dict.fromkeys(levels[key] + own))
            codes, given = np.array([levels[key].index(each) for each in own]), ~np.isnan(column)
            column[given] = codes.take(column[given].astype(int), mode="clip")
    inputs = (dataclasses.replace(test.inputs[0], values=values),)
    return dataclasses.replace(test, inputs=inputs, coding=dataclasses.replace(data.coding, levels=levels))
