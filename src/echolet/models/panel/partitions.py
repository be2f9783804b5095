"""Fitting and forecasting a Dask table, a partition at a time. Only sums and a sample of series reach the caller."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.checks import import_extra
from echolet.models.notices import DataWarning, warn
from echolet.models.panel.batches import Faults
from echolet.models.panel.fitted import PanelFit, left_out
from echolet.models.panel.outputs import Request
from echolet.models.panel.readouts import Sums
from echolet.models.panel.schema import Columns, Schema
from echolet.models.panel.shared import Pass
from echolet.models.panel.table import Panel, sampled

_MERGED = 8  # partitions' results that one task adds up


def _dask() -> Any:
    return import_extra("dask", "dask", "A Dask table")


def _named(table: Any, columns: Columns) -> Any:
    if table.index.name in columns.all and table.index.name not in table.columns:
        table = table.reset_index()
    columns.check(list(table.columns))
    return table[columns.all]


def _by_series(table: Any, columns: Columns) -> Any:
    """With each series in one partition. A shuffle by tasks is simply done again if a worker is lost."""
    return _named(table, columns).shuffle(columns.id, shuffle_method="tasks")


def gathered_sample(table: Any, columns: Columns, count: int) -> pd.DataFrame:
    table = _named(table, columns)
    ids = table[columns.id].drop_duplicates().compute()
    if ids.isna().any():
        raise ValueError(f"A row has nothing in column {columns.id!r}. Give it an id.")
    return table[table[columns.id].isin(ids.iloc[sampled(ids, count)].tolist())].compute()


def _sums(frame: pd.DataFrame, work: Pass, schema: Schema, done: pd.Index) -> tuple[Sums | None, Faults]:
    frame = frame[~frame[schema.columns.id].isin(done)]
    return work.sums(Panel.of(frame, schema)) if len(frame) else (None, {})


def _added(*parts: tuple[Sums | None, Faults]) -> tuple[Sums | None, Faults]:
    sums = [each for each, _ in parts if each]
    return functools.reduce(Sums.__add__, sums) if sums else None, {k: v for _, own in parts for k, v in own.items()}


def other_sums(table: Any, sample: Panel, work: Pass) -> tuple[Sums | None, Faults]:
    """Of the series that are not in the sample."""
    delayed = _dask().delayed
    shared = delayed(work, traverse=False), delayed(sample.schema, traverse=False), delayed(sample.ids, traverse=False)
    parts = [delayed(_sums)(each, *shared) for each in _by_series(table, sample.schema.columns).to_delayed()]
    while len(parts) > 1:
        parts = [delayed(_added)(*parts[first : first + _MERGED]) for first in range(0, len(parts), _MERGED)]
    return parts[0].compute()


class _Forecasts:
    """A callable that Dask sends whole, with the fit but without its sample."""

    def __init__(self, fitted: PanelFit, request: Request) -> None:
        self._fitted = PanelFit(fitted.data.take(np.arange(1)), fitted.shared, {}, fitted.single, 1)
        self._request = request

    def part(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, Faults, list[Any]]:
        panel = self._fitted.as_history(frame) if len(frame) else self._fitted.data.take(np.arange(0))
        return self._fitted.part(panel, self._request)

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        part, faults, _ = self.part(frame)
        if faults:
            warn(left_out(faults), DataWarning)
        return self._request.whole([part])[0]


def lazy_forecasts(table: Any, fitted: PanelFit, request: Request) -> Any:
    forecasts, table = _Forecasts(fitted, request), _by_series(table, request.columns)
    empty = forecasts.part(pd.DataFrame())[0].astype({request.columns.id: table.dtypes[request.columns.id]})
    return table.map_partitions(forecasts, meta=request.whole([empty])[0])


def partial_totals(table: Any, fitted: PanelFit, request: Request) -> tuple[list[pd.DataFrame], Faults, list[Any]]:
    dask, forecasts = _dask(), _Forecasts(fitted, request)
    parts = dask.compute(*map(dask.delayed(forecasts.part), _by_series(table, request.columns).to_delayed()))
    faults = {id: fault for _, own, _ in parts for id, fault in own.items()}
    return [part for part, _, _ in parts], faults, [id for *_, own in parts for id in own]
