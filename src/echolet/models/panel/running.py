"""A shared model in daily use: taking in rows, issuing forecasts, and the errors since the fit."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.data.reading.columns import find_columns, has_any
from echolet.data.reading.long import LongTable
from echolet.forecasting.as_of import check_most_go_on, gap_notice, some_of
from echolet.forecasting.baselines import BASELINES
from echolet.forecasting.forecast import Wanted, column_names
from echolet.forecasting.shared.components import Explained
from echolet.forecasting.shared.schema import Columns, as_pandas, times_of
from echolet.forecasting.shared.table import Panel, sampled
from echolet.models.panel.continuation import continued_panel
from echolet.models.panel.forecasts import PanelForecasts
from echolet.models.running import REFERENCE_ROWS, UNSETTLED, DailyUse, Errors, Outlook, record_of, refused_rows
from echolet.validation.losses import LEVEL
from echolet.validation.quantiles import edges, widest

_SAMPLED_SERIES = 300  # by which the model is judged


class RunningPanel(PanelForecasts, DailyUse):  # type: ignore[override]
    pools_series = True

    @property
    def id_column(self) -> str:
        return self.data.schema.columns.id

    @property
    def time_column(self) -> str:
        return self.data.schema.columns.time

    @property
    def categories(self) -> list[str]:
        return [name for name in self.data.schema.levels if name not in self.data.schema.columns.id_parts]

    @property
    def groupings(self) -> list[list[str]]:
        return [[], *([name] for name in self.data.schema.columns.static)]

    @property
    def as_of(self) -> Any:
        return self.data.times[self.data.ticks <= self.data.latest_tick][-1]

    @property
    def rows_since_fit(self) -> int:
        return 0 if self.fitted_until is None else max(0, self.data.latest_tick - self.fitted_until)

    def with_table(self, table: Any, cut: bool = False) -> tuple[Self, list[str]]:
        old, columns = self.data, self.data.schema.columns
        refused, untimed = {}, []
        if isinstance(table, LongTable):
            table = table.using(columns.all)
            refused = table.faults
            untimed = [
                str(id) for id, own in table.frames.items() if not own.index.name and own.index.dtype.kind == "i"
            ]
            table = _named(table.as_frame(columns.time)[0], columns)
        if old.library == "dask" and not cut:
            raise ValueError("The model holds only a sample of its Dask table. Pass the whole of it as a history.")
        if old.library == "dask":
            return dataclasses.replace(self, data=self.as_history(table)), refused_rows(refused)
        newer = _rows_of(table, old, self.as_of)
        data, faults = continued_panel(old, newer, untimed=untimed, cut=cut)
        notices = refused_rows(refused | faults)
        if cut:
            return dataclasses.replace(self, data=data), notices + _absent(old, newer)
        until = old.latest_tick if self.fitted_until is None else self.fitted_until
        moved = dataclasses.replace(self, data=data, fitted_until=until)
        if self.data.schema.calendar and old.schema.absent != "zero":
            numbers = data.ids.astype(str).get_indexer(old.ids.astype(str))
            check_most_go_on(self._running(), moved._running()[numbers], moved.as_of)
        return moved, notices + gap_notice(_missed(old, newer, data), old.schema.absent)

    def _running(self) -> Array:
        return self.data.last_ticks >= self.data.latest_tick - self.silence

    def before(self, steps: int) -> Self:
        origin = self.origin(self.data)
        return dataclasses.replace(
            self, data=self.data.before(steps) if origin is None else self.data.until(origin - steps)
        )

    def reading_as(self, other: Self) -> Self:
        return dataclasses.replace(self, data=other.data)

    def sampled(self) -> Self:
        if len(self.data.ids) <= _SAMPLED_SERIES:
            return self
        running = np.flatnonzero(self._running()) if self.data.schema.calendar else np.arange(len(self.data.ids))
        return dataclasses.replace(self, data=self.data.take(running[sampled(self.data.ids[running], _SAMPLED_SERIES)]))

    def outlook(
        self,
        steps: int | None = None,
        level: float = LEVEL,
        quantiles: Sequence[float] = (),
        by: Sequence[str] | None = None,
        recorded: bool = False,
    ) -> Outlook:
        panel, levels = self.as_history(None), np.append(edges(level), quantiles)
        request = self.request(by, True, Wanted(levels, baselines=recorded), panel, steps)
        table, notices = request.whole([self.part(panel, request, self.batches())])
        names = column_names(request.columns.target, level, quantiles)
        values = table.set_index(request.keys)
        notices += filter(None, [self.shortfall(widest(levels))])
        own = values.iloc[:, : len(names)].set_axis(names, axis=1)
        if not recorded:
            return Outlook(own, notices)
        columns = dict(zip(("forecast", "lower", "upper"), own.to_numpy().T, strict=False))
        columns |= dict(zip(BASELINES, values.to_numpy().T[len(names) :], strict=True))
        ids = as_pandas(table, request.columns, request.keys)[request.columns.id]
        ahead = np.arange(len(table)) % request.steps + 1
        return Outlook(own, notices, record_of(ids.to_numpy(), own.index.get_level_values(-1), ahead, columns))

    def component_table(self) -> pd.DataFrame:
        panel = self.as_history(None)
        return self.tables(self.from_origin(panel, self.origin(panel)), past=False, split=True)[0]

    def observed(self) -> pd.DataFrame:
        data, counts = self.data, np.diff(self.data.edges)
        values = pd.Series(data.values, [np.repeat(np.arange(len(counts)), counts), data.ticks[data.places]])
        a_season_ago = values.index.set_levels(values.index.levels[1] - self.season(), level=1)
        earlier = values[~values.index.duplicated()].reindex(a_season_ago).to_numpy()
        columns = {
            "series": data.ids.astype(str).repeat(counts),
            "time": data.times[data.places],
            "actual": data.values,
        }
        return pd.DataFrame(columns | {"change": data.values - earlier})

    def errors(self) -> dict[str, Errors]:
        """On each series' transformed scale. Glitches are left out."""
        panel, found = self.sampled().data, {}
        until = panel.latest_tick if self.fitted_until is None else self.fitted_until
        for number in np.flatnonzero(panel.last_ticks > until).tolist():
            with contextlib.suppress(ValueError):  # it has a single value, or does not fit the calendar
                own = Explained(self.shared, panel, number, past=True)
                transform, predicted = own.profile.base.transform, own.forecasts()
                errors = transform.apply(own.profile.channel.values[1:]) - transform.apply(predicted)
                end = int(np.count_nonzero(own.series.ticks[1 : len(errors) + 1] <= until))
                usual = slice(max(end // UNSETTLED, end - REFERENCE_ROWS), end)
                raw = Errors(errors[usual], errors[end:])
                found[str(panel.ids[number])] = raw.steadied(predicted[usual], predicted[end:])
        return found


def _named(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """A file's columns under the model's names, whatever their case."""
    names = [name for name in columns.all if has_any(frame, [name])]
    return frame[find_columns(frame, names)].set_axis(names, axis=1)


def _rows_of(table: Any, old: Panel, latest: Any) -> pd.DataFrame:
    """A table holds values with their covariates, or only the known future, or only the attributes of new series."""
    columns = old.schema.columns
    frame = as_pandas(table, columns, columns.ids)
    if not len(frame):
        raise ValueError("The table has no rows.")
    if columns.target in frame:
        columns.check(list(frame), [columns.time])
        columns.check(list(frame), [name for name in columns.inputs if not _was_planned(name, frame, old)])
    elif any(name in frame for name in columns.future):
        columns.check(list(frame), [columns.time])
    elif columns.time in frame or not columns.static:
        columns.check(list(frame), [columns.target])
    else:
        columns.check(list(frame), columns.static)
        return frame.assign(**{columns.time: latest})
    return frame


def _was_planned(name: str, frame: pd.DataFrame, old: Panel) -> bool:
    """Whether the frame may lack this covariate, since its values for all those rows were given ahead of time."""
    columns = old.schema.columns
    if name in frame or name not in columns.future:
        return False

    def keys(table: pd.DataFrame) -> pd.MultiIndex:
        places, times = times_of(table[columns.time])
        return pd.MultiIndex.from_arrays([table[columns.id].astype(str), old.schema.ticks(times)[places]])

    return bool(keys(frame).isin(keys(old.as_table().dropna(subset=name))).all())


def _absent(old: Panel, newer: pd.DataFrame) -> list[str]:
    absent = old.ids[~old.ids.astype(str).isin(newer[old.schema.columns.id].astype(str))]
    return [f"No rows came for {some_of(absent)}. They keep their stored rows."] if len(absent) else []


def _missed(old: Panel, newer: pd.DataFrame, data: Panel) -> pd.Index:
    """The new times at which no series had a value."""
    columns, last = old.schema.columns, old.times[old.ticks <= old.latest_tick][-1:]
    if data.latest_tick <= old.latest_tick + 1:
        return last[:0]
    times = old.schema.times_after(last, 0, data.latest_tick - old.latest_tick)
    given = old.schema.ticks(times_of(newer[columns.time][newer[columns.target].notna()])[1])
    ticks = old.schema.ticks(times)
    return times[~np.isin(ticks, given) & (ticks < data.latest_tick)]
