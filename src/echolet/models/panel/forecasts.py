"""The forecasts of a fitted panel: of each series, and as tables."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, check_shapes
from echolet._support.checks import check_integer, suggestion
from echolet._support.polars_frames import key_types
from echolet._support.threads import checked_workers, one_blas_thread
from echolet.data.dataset import Dataset
from echolet.forecasting.as_of import end_together, longest_silence, some_of
from echolet.forecasting.errors.calibration import shortfall
from echolet.forecasting.estimand import Estimand, EstimandRules
from echolet.forecasting.forecast import Forecast, Wanted
from echolet.forecasting.series.updating import with_blank_rows
from echolet.forecasting.shared.as_of import AsOf, tick_of
from echolet.forecasting.shared.batches import ALONE, Batches, Faults
from echolet.forecasting.shared.components import Explained
from echolet.forecasting.shared.model import Shared
from echolet.forecasting.shared.newcomers import newcomer_forecasts
from echolet.forecasting.shared.schema import as_pandas, library_of
from echolet.forecasting.shared.table import Panel, no_series, sampled
from echolet.forecasting.shared.zeros import with_absent_rows
from echolet.models.forecaster.fitted import ForecasterFit
from echolet.models.panel.outputs import Part, Request
from echolet.models.panel.single import as_arguments

_JUDGED_SERIES = 1000
_MEANS = 0.25  # the share of series that are forecast by their means, from which squared errors judge all


@dataclass
class PanelForecasts:
    data: Panel  # all that it has read. Of a Dask table, only the series that were sampled.
    shared: Shared
    faults: dict[Any, str]  # why each series that was left out could not be used
    single: ForecasterFit | None  # of the table's only series
    workers: int | None  # as it was asked for, since the next machine may have other cores
    fitted_until: int | None = None  # the last tick of training, once it is in daily use

    def __post_init__(self) -> None:
        check_shapes((self.shared.spread.shared, (1 + len(self.data.attributes),)))

    @functools.cached_property
    def horizon(self) -> int:
        return self.shared.rules.horizon

    @property
    def silence(self) -> int:
        return longest_silence(self.horizon, self.data.schema.calendar)

    def season(self) -> int:
        return self.shared.rules.season

    def shortfall(self, level: float) -> str | None:
        return self.single.shortfall(level) if self.single else shortfall(self.shared.spread.held, level)

    def estimates_mean(self) -> bool:
        return estimates_means(self.data)

    def as_history(self, table: Any) -> Panel:
        if table is None and self.data.library == "dask":
            raise ValueError("A saved model does not hold the Dask table that it was fitted on. Pass it as history.")
        if table is None or isinstance(table, Panel):
            return self.data if table is None else table
        columns = self.data.schema.columns
        frame = as_pandas(table, columns)
        schema = self.data.schema.for_table(frame)
        return with_absent_rows(Panel.of(frame, schema, library_of(table), key_types(table, columns.keys)))

    def origin(self, panel: Panel, as_of: Any = None, totals: bool = False) -> int | None:
        """The tick that all series are forecast from, or None for the end of each."""
        if as_of is not None:
            return tick_of(panel, as_of)
        if not len(panel.ids):
            return None
        shares_time = panel.schema.calendar or end_together(np.maximum(panel.latest_tick - panel.last_ticks, 0))
        in_daily_use = self.fitted_until is not None and shares_time
        return max(panel.latest_tick, int(panel.last_ticks.min())) if totals or in_daily_use else None

    def from_origin(self, panel: Panel, origin: int | None) -> Panel:
        if origin is None or not len(panel.ids):
            return panel
        return AsOf.at(panel, origin, self.horizon, newcomers=self.fitted_until is not None)

    def forecasts(
        self, panel: Panel, numbers: Array, wanted: Wanted, faults: Faults, batches: Batches = ALONE
    ) -> Iterator[tuple[int, Forecast]]:
        if isinstance(panel, AsOf) and len(new := np.intersect1d(numbers, panel.newcomers)):
            peers = functools.partial(self.forecasts, panel, faults={})
            found = newcomer_forecasts(panel, self.shared.rules, peers, wanted, self.estimates_mean())
            yield from ((number, forecast) for number, forecast in found if number in new)
            numbers = np.setdiff1d(numbers, new)
        if self.single and (own := panel.number_of(self.data.ids[0])) is not None and own in numbers:
            with contextlib.suppress(ValueError):  # a history that is too short for it still has the shared model
                forecast = self.single.issue(self._single_history(panel, own), None, wanted)
                numbers = numbers[numbers != own]
                yield own, dataclasses.replace(forecast, times=panel.following(own, self.horizon))
        yield from self.shared.forecasts(panel, numbers, wanted, faults, batches)

    def _single_history(self, panel: Panel, number: int) -> Dataset:
        assert self.single
        history, rows = self.single.as_history(*as_arguments(panel, number)), panel.rows(number)
        if not history.inputs or not isinstance(panel, AsOf):
            return history
        last_value = panel.ticks[panel.places[rows][~np.isnan(panel.values[rows])][-1]]
        return with_blank_rows(history, int(panel.origin - last_value))

    def request(
        self,
        by: str | Sequence[str] | None,
        point: bool,
        wanted: Wanted,
        panel: Panel,
        steps: int | None = None,
        as_of: Any = None,
    ) -> Request:
        columns = self.data.schema.columns
        names = None if by is None else (by,) if isinstance(by, str) else tuple(by)
        if unknown := [name for name in names or () if name not in columns.static]:
            hint = suggestion(unknown[0], columns.static) if columns.static else "The model was fitted with none."
            raise ValueError(f"by names {unknown[0]!r}, which is not among the static columns. {hint}")
        steps = self.horizon if steps is None else check_integer("steps", steps, 1, self.horizon)
        return Request(columns, names, point, wanted, steps, self.origin(panel, as_of, totals=by is not None))

    def part(self, panel: Panel, request: Request, batches: Batches = ALONE) -> Part:
        cut_off, panel, said = self._cut_off(panel), self.from_origin(panel, request.origin), []
        if isinstance(panel, AsOf):
            said = list(panel.notices)
            if len(new := panel.ids[panel.newcomers]):
                said.append(f"With no history yet, {some_of(new)} took the forecasts of the most similar ones.")
        faults = dict(panel.faults)
        forecasts = self.forecasts(panel, np.arange(len(panel.ids)), request.of_each, faults, batches)
        with one_blas_thread():
            return request.part(panel, forecasts, faults, cut_off, said)

    def _cut_off(self, panel: Panel) -> int:
        """How many series of a history seem to hold only the rows that are new."""
        places = self.data.ids.get_indexer(panel.ids)
        starts = (panel.last_ticks - panel.lengths + 1)[places >= 0]
        return int(np.count_nonzero(starts == self.data.last_ticks[places[places >= 0]] + 1))

    def explained(self, panel: Panel, number: int, past: bool, split: bool) -> pd.DataFrame:
        """One series by time: its components if ``split``, and otherwise its ``actual`` and its ``fitted`` values."""
        if isinstance(panel, AsOf) and number in panel.newcomers:
            if past:
                raise ValueError("It has no values.")
            ((_, forecast),) = self.forecasts(panel, np.array([number]), Wanted(), {})
            return pd.DataFrame({"level": forecast.points[:, 0]}, forecast.times)
        if self.single and panel.number_of(self.data.ids[0]) == number:
            with contextlib.suppress(ValueError):
                return self._of_single(panel, number, past, split)
        own = Explained(self.shared, panel, number, past)
        times = panel.following(number, self.horizon)
        if past:
            times = panel.schema.times_at(own.series.ticks[1 : len(own.series.values)], panel.times)
        if split:
            return pd.DataFrame(own.components(self._usual_inputs), times)
        return pd.DataFrame({"actual": own.series.values[1:], "fitted": own.forecasts()}, times)

    def _of_single(self, panel: Panel, number: int, past: bool, split: bool) -> pd.DataFrame:
        assert self.single
        history, schema = self._single_history(panel, number), panel.schema
        if split:
            table = self.single.components(history, None, past)
            sources = schema.sources(schema.columns.inputs)
            names = dict(zip(history.inputs[0].labels, sources, strict=True)) if history.inputs else {}
            table = table.T.groupby(lambda name: names.get(name, name), sort=False).sum().T
        else:
            values = {"actual": history.targets[0].values, "fitted": self.single.fitted_values(history)}
            table = pd.DataFrame({name: own[:, 0] for name, own in values.items()}, history.index)
        if not past:
            return table.set_axis(panel.following(number, self.horizon))
        return table if schema.calendar else table.set_axis(schema.times_at(table.index.to_numpy(), panel.times))

    @functools.cached_property
    def _usual_inputs(self) -> Array:
        if not self.data.inputs:
            return np.zeros(0)
        medians = pd.DataFrame(self.data.inputs[0].values).median().to_numpy()
        return np.nan_to_num(self.shared.rules.inputs.apply(medians))

    def tables(self, panel: Panel, past: bool, split: bool) -> tuple[pd.DataFrame, Faults]:
        """``explained`` for every series, by its id and time. A part that a series lacks is zero."""
        tables, faults = {}, dict(panel.faults)
        with one_blas_thread():
            for number, id in enumerate(panel.ids.tolist()):
                try:
                    tables[number] = self.explained(panel, number, past, split)
                except ValueError as error:
                    faults[id] = str(error)
        if not tables:
            raise no_series(faults)
        columns = max((own.columns for own in tables.values()), key=len)
        whole = pd.concat(tables.values())
        whole = whole[columns.append(whole.columns.difference(columns))]
        numbers = np.repeat(list(tables), list(map(len, tables.values())))
        keys = [panel.column(name)[numbers] for name in panel.schema.columns.ids]
        index = pd.MultiIndex.from_arrays([*keys, whole.index.rename(panel.schema.columns.time)])
        return (whole.fillna(0.0) if split else whole).set_axis(index), faults

    def batches(self) -> Batches:
        return Batches(checked_workers(self.workers))


def estimates_means(panel: Panel) -> bool:
    numbers = sampled(panel.ids, _JUDGED_SERIES).tolist()
    kinds = [EstimandRules().of(panel.values[panel.rows(number)], None) for number in numbers]
    return bool(np.mean(np.array(kinds) != Estimand.MEDIAN) >= _MEANS)
