"""Fitted forecasters of separate series, in daily use as one."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.labels import is_default
from echolet.data.calendars.timeline import future_index
from echolet.data.dataset import Dataset
from echolet.data.reading.long import LongTable, split_frame
from echolet.forecasting.as_of import as_of_notices, check_most_go_on, end_together, gathered, longest_silence, some_of
from echolet.forecasting.series.history import as_data
from echolet.forecasting.series.updating import updated, with_absent_rows
from echolet.models.forecaster import ESNForecaster
from echolet.models.forecaster.fitted import ForecasterFit
from echolet.models.running import DailyUse, Errors, Outlook, refused_rows, stacked
from echolet.models.separate.totals import total
from echolet.models.tables import arguments_in
from echolet.storage.registry import stored
from echolet.validation.losses import LEVEL

_Answer = TypeVar("_Answer")
_LONGEST_LULL = 100_000  # rows of zeros, beyond which a date must be wrong


@stored("separate forecasts")
@dataclass
class SeparateFit(DailyUse):
    id: str
    time: str | None
    models: dict[Any, ESNForecaster]  # by id
    untuned: ESNForecaster  # of which a copy is fitted to each newcomer at every forecast
    newcomers: dict[Any, Dataset]  # the series that came after the fit
    in_daily_use: bool = False
    polars: str | None = None  # the key types, if the table came from Polars

    def __post_init__(self) -> None:
        if not self.models or not all(isinstance(each, ESNForecaster) for each in self.models.values()):
            raise ValueError("there are no forecasters")

    @property
    def _first(self) -> ForecasterFit:
        return next(iter(self.models.values())).fitted_

    @functools.cached_property
    def horizon(self) -> int:  # type: ignore[override]
        return self._first.horizon

    @property
    def id_column(self) -> str:
        return self.id

    @property
    def time_column(self) -> str | None:
        return self.time

    @property
    def categories(self) -> list[str]:
        return self._first.categories

    @property
    def groupings(self) -> list[list[str]]:
        times = {tuple(future_index(fit.latest.index, 2, fit.latest.calendar)) for fit in self.each(True)[0].values()}
        return [[]] if len(times) == 1 and self._first.settings.calibration else []

    @property
    def as_of(self) -> Any:
        return max(data.index[-1] for data in self.histories.values())

    @property
    def rows_since_fit(self) -> int:
        return max(model.fitted_.rows_since_fit for model in self.models.values())

    @property
    def histories(self) -> dict[Any, Dataset]:
        return {id: model.fitted_.latest for id, model in self.models.items()} | self.newcomers

    def estimates_mean(self) -> bool:
        return any(model.fitted_.estimates_mean() for model in self.models.values())

    def as_they_end(self) -> tuple[dict[Any, ForecasterFit], list[str]]:
        """The fit of each series, and notices on the newcomers that have none yet."""
        fits, said = {id: model.fitted_ for id, model in self.models.items()}, []
        for id, data in self.newcomers.items():
            try:
                fits[id] = clone(self.untuned).fit_dataset(data)
            except ValueError as error:
                said.append(f"The new series {id!r} has no forecast yet. Its rows are kept. {error}")
        return fits, said

    def each(self, totals: bool = False) -> tuple[dict[Any, ForecasterFit], list[str]]:
        """The fits to forecast with, and notices. In daily use and for totals they have all read up to one time."""
        fits, said = self.as_they_end()
        if not (totals or self.in_daily_use) or (behind := self._behind()) is None:
            return fits, said
        ended = [id for id in fits if behind[id] is None]
        running = {id: fit for id, fit in fits.items() if id not in ended}
        aligned = {id: fit.reading(with_absent_rows(fit.latest, behind[id] or 0)) for id, fit in running.items()}
        late = [id for id, fit in running.items() if behind[id] and fit.latest.absent != "zero"]
        return aligned, said + as_of_notices(self.as_of, late, ended)

    def _behind(self) -> dict[Any, int | None] | None:
        """The rows that each series lacks, or None for one that has ended. None if they share no time."""
        histories, latest = self.histories, self.as_of
        behind: dict[Any, int | None] = {}
        for id, data in histories.items():
            silence = longest_silence(self.horizon, data.calendar)
            if data.absent == "zero":  # a time without rows is no sign that it has ended
                silence = _LONGEST_LULL
            behind[id] = _rows_up_to(latest, data, silence)
        index = self._first.latest.index
        counted_alike = not is_default(index) and end_together(np.array([rows != 0 for rows in behind.values()]))
        return behind if is_dates(index) or counted_alike else None

    def answers(
        self, work: Callable[[ForecasterFit], _Answer], past: bool = False
    ) -> tuple[dict[Any, _Answer], list[str]]:
        """Of each series that has one, and notices. A series that has ended still has a ``past``."""
        fits, said = self.as_they_end() if past else self.each()
        answers = {}
        for id, fit in fits.items():
            try:
                answers[id] = work(fit)
            except ValueError as error:
                said.append(f"Left out {id!r}: {error}")
        if not answers:
            raise ValueError(f"Every series was left out. {said[-1]}")
        return answers, said

    def with_table(self, table: Any, cut: bool = False) -> tuple[Self, list[str]]:
        if not isinstance(table, LongTable):
            table = split_frame(table, self.id, self.time, None)
        known = {str(id): id for id in self.histories}
        moved = dataclasses.replace(self, models=dict(self.models), newcomers=dict(self.newcomers))
        refused, notices = dict(table.faults), {}
        for name, rows in table.frames.items():
            id = known.get(str(name), name)
            try:
                notices[id] = moved._take(id, rows, cut)
            except ValueError as error:
                refused[id] = str(error)
        if len(refused) == len(table.series):
            raise ValueError(f"No series' rows could be used. {refused_rows(refused)[0]}")
        said = refused_rows(refused) + gathered(notices)
        if cut:
            given = set(map(str, table.series))
            absent = [id for id in self.models if str(id) not in given]
            if absent:
                said.append(f"No rows came for {some_of(absent)}. They end where they did.")
            return moved, said
        if (before := self._behind()) and (after := moved._behind()):
            ran, runs = (np.array([own[id] is not None for id in before]) for own in (before, after))
            check_most_go_on(ran, runs, moved.as_of)
        return dataclasses.replace(moved, in_daily_use=True), said

    def _take(self, id: Any, rows: pd.DataFrame, cut: bool) -> list[str]:
        if id in self.models:
            self.models[id] = copy.copy(self.models[id])
            self.models[id].fitted_, notices = self.models[id].fitted_.with_table(rows, cut)
            return notices
        y, X = arguments_in(self._first, rows)
        if id in self.newcomers:
            self.newcomers[id] = updated(self.newcomers[id], y, X, cut)
        elif cut or y is None:
            raise ValueError("It has not been tuned." if cut else "A new series must begin with a value.")
        else:
            self.newcomers[id] = as_data(y, X, "y", self._first.data)
        return []

    def _with_fits(self, fits: dict[Any, ForecasterFit]) -> Self:
        models = {id: copy.copy(self.models[id]) for id in fits}
        for id, model in models.items():
            model.fitted_ = fits[id]
        return dataclasses.replace(self, models=models, newcomers={})

    def before(self, steps: int) -> Self:
        """Of the series that have rows enough."""
        fits = {id: fit for id, fit in self.each()[0].items() if id in self.models and fit.rows_since_fit >= steps}
        return self._with_fits({id: fit.before(steps) for id, fit in fits.items()})

    def reading_as(self, other: Self) -> Self:
        both = [id for id in self.models if id in other.models]
        return self._with_fits({id: self.models[id].fitted_.reading_as(other.models[id].fitted_) for id in both})

    def outlook(
        self,
        steps: int | None = None,
        level: float = LEVEL,
        quantiles: Sequence[float] = (),
        by: Sequence[str] | None = None,
        recorded: bool = False,
    ) -> Outlook:
        if by:
            raise ValueError("Separate series have only their grand total. Totals by a column need a shared model.")
        if by is not None:
            fits, said = self.each(totals=True)
            return Outlook(total(fits, steps, level, quantiles), said)
        outlooks, said = self.answers(lambda fit: fit.outlook(steps, level, quantiles, None, recorded))
        said += gathered({id: own.notices for id, own in outlooks.items()})
        records = {id: own.record for id, own in outlooks.items() if own.record is not None}
        table = stacked({id: own.table for id, own in outlooks.items()}, self.id)
        return Outlook(table, said, self._joined(records) if records else None)

    def component_table(self) -> pd.DataFrame:
        return stacked(self.answers(ForecasterFit.component_table)[0], self.id).fillna(0.0)

    def observed(self) -> pd.DataFrame:
        return self._joined({id: fit.observed() for id, fit in self._all_fits().items()})

    def _all_fits(self) -> dict[Any, ForecasterFit]:
        """A newcomer is read by another series' fit, which is enough to list its values."""
        own = {id: model.fitted_ for id, model in self.models.items()}
        return own | {id: self._first.reading(data) for id, data in self.newcomers.items()}

    def errors(self) -> dict[str, Errors]:
        fits = {id: model.fitted_ for id, model in self.models.items() if model.fitted_.rows_since_fit}
        return {self.name_of(id, target): own for id, fit in fits.items() for target, own in fit.errors().items()}

    def name_of(self, id: Any, target: Any) -> str:
        return str(id) if self._first.data.targets[0].channels == 1 else f"{id}: {target}"

    def _joined(self, tables: dict[Any, pd.DataFrame]) -> pd.DataFrame:
        """Their column ``series`` holds the targets."""
        named = (own.assign(series=own.series.map(functools.partial(self.name_of, id))) for id, own in tables.items())
        return pd.concat(named, ignore_index=True)


def _rows_up_to(time: Any, data: Dataset, most: int) -> int | None:
    """Those that would follow ``data``, or None if they are more than ``most``."""
    tried = 1
    while (rows := int(np.count_nonzero(future_index(data.index, tried, data.calendar) <= time))) == tried <= most:
        tried *= 2
    return rows if rows <= most else None
