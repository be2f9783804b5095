"""Fitting and forecasting a Dask table, a partition at a time. Only sums and a sample of series reach the caller."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.checks import import_extra
from echolet._support.notices import DataWarning, warn
from echolet.forecasting.shared.batches import Faults
from echolet.forecasting.shared.model import Pass
from echolet.forecasting.shared.readouts import Sums
from echolet.forecasting.shared.schema import Columns, Schema
from echolet.forecasting.shared.table import Panel, sampled
from echolet.forecasting.shared.zeros import with_absent_rows
from echolet.models.panel.fitted import PanelFit
from echolet.models.panel.outputs import Part, Request

_MERGED = 8  # partitions' results that one task adds up


def _dask() -> Any:
    return import_extra("dask", "dask", "A Dask table")


def _named(table: Any, columns: Columns) -> Any:
    """The columns that are used, with plain ids in place of the categories that a hive partitioning gives."""
    if columns.id_parts:
        raise ValueError("A Dask table needs its id in one column. Join those columns first.")
    if table.index.name in columns.all and table.index.name not in table.columns:
        # Dask's optimiser takes a shuffle on a former index for one that is done, so it must not see the reset.
        table = table.map_partitions(pd.DataFrame.reset_index).clear_divisions()
    columns.check(list(table.columns))
    table = table[columns.all]
    kind = table.dtypes[columns.id]
    return table.astype({columns.id: kind.categories.dtype}) if kind == "category" else table


def _by_series(table: Any, columns: Columns) -> Any:
    """With each series in one partition. A shuffle by tasks is simply done again if a worker is lost."""
    return _named(table, columns).shuffle(columns.id, shuffle_method="tasks")


def gathered_sample(table: Any, columns: Columns, count: int) -> pd.DataFrame:
    table = _named(table, columns)
    ids = table[columns.id].drop_duplicates().compute()
    if ids.isna().any():
        raise ValueError(f"A row has nothing in column {columns.id!r}. Give it an id.")
    return table[table[columns.id].isin(ids.iloc[sampled(ids, count)].tolist())].compute()


def _sums(frame: pd.DataFrame, work: Pass, schema: Schema, done: pd.Index) -> tuple[Sums, Faults]:
    if not len(frame := frame[~frame[schema.columns.id].isin(done)]):
        return Sums(), {}
    panel = with_absent_rows(Panel.of(frame, schema))
    return work.sums(panel, np.arange(len(panel.ids)))


def _added(*parts: tuple[Sums, Faults]) -> tuple[Sums, Faults]:
    return sum((sums for sums, _ in parts), Sums()), {id: fault for _, own in parts for id, fault in own.items()}


def other_sums(table: Any, sample: Panel, work: Pass) -> tuple[Sums, Faults]:
    """Of the series that are not in the sample."""
    delayed = _dask().delayed
    shared = delayed(work, traverse=False), delayed(sample.schema, traverse=False), delayed(sample.ids, traverse=False)
    parts = [delayed(_sums)(each, *shared) for each in _by_series(table, sample.schema.columns).to_delayed()]
    while len(parts) > 1:
        parts = [delayed(_added)(*parts[first : first + _MERGED]) for first in range(0, len(parts), _MERGED)]
    return parts[0].compute()


class _Forecasts:
    """A callable that Dask sends whole, with the fit but with only the last rows of its sample."""

    def __init__(self, fitted: PanelFit, request: Request) -> None:
        self._fitted = PanelFit(fitted.data.last_rows(), fitted.shared, {}, fitted.single, 1)
        self._request = request

    def part(self, frame: pd.DataFrame) -> Part:
        panel = self._fitted.as_history(frame) if len(frame) else self._fitted.data.take(np.arange(0))
        return self._fitted.part(panel, self._request)

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Parquet takes only text for the names of columns, and every partition must have the types of the first."""
        part, columns = self.part(frame), self._request.columns
        for notice in self._request.notices([part]):
            _warn_caller(notice)
        table = part.table.rename(columns=str)
        keys = {columns.id: frame[columns.id].dtype}
        if frame[columns.time].dtype.kind in "iuM":  # text and plain dates come back as timestamps
            keys[columns.time] = frame[columns.time].dtype
        return table.astype(keys)


def _warn_caller(notice: str) -> None:
    """A cluster's worker sends the warning on to its client."""
    if distributed := sys.modules.get("distributed"):
        distributed.warn(notice, DataWarning)
    else:
        warn(notice, DataWarning)


def latest_time(table: Any, columns: Columns) -> Any:
    """Of any value."""
    table = _named(table, columns)
    return table[columns.time][table[columns.target].notnull()].max().compute()


def lazy_forecasts(table: Any, fitted: PanelFit, request: Request) -> Any:
    forecasts, table = _Forecasts(fitted, request), _by_series(table, request.columns)
    no_rows = pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in table.dtypes.items()})
    return table.map_partitions(forecasts, meta=forecasts(no_rows)).clear_divisions()


def totals(table: Any, fitted: PanelFit, request: Request) -> tuple[pd.DataFrame, list[str]]:
    dask, forecasts = _dask(), _Forecasts(fitted, request)
    parts = dask.compute(*map(dask.delayed(forecasts.part), _by_series(table, request.columns).to_delayed()))
    return request.whole(parts)
