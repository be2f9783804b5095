"""Forecasting many series, each with a model of its own."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import clone

from echolet._support.checks import suggestion
from echolet._support.estimator import Estimator
from echolet._support.files import PathLike
from echolet._support.notices import warn_of_data
from echolet._support.polars_frames import key_types, to_polars
from echolet.data.reading.long import ID, TARGET, TIME, split_frame
from echolet.forecasting.shared.schema import names_of
from echolet.models.forecaster import ESNForecaster
from echolet.models.running import refused_rows, stacked
from echolet.models.separate.fitted import SeparateFit
from echolet.models.tables import as_frame
from echolet.storage import archive
from echolet.storage.registry import stored
from echolet.validation.losses import check_level
from echolet.validation.quantiles import DECILES


@stored("SeparateForecasters")
@dataclass(eq=False, repr=False)
class SeparateForecasters(Estimator):
    """A copy of one ``ESNForecaster`` for each series of a long table. The result of ``tune_many`` has a tuned one.

    It takes and gives long tables, as ``ESNPanelForecaster`` does. It forecasts only from the rows that it has read,
    and has no ``history``, ``X``, ``by``, ``as_of`` or ``sample_paths``.

    Parameters
    ----------
    model : ESNForecaster
    id, time, target, inputs
        As in ``tune_many``.

    Attributes
    ----------
    models_ : dict
        Each series' forecaster, by its id.
    """

    model: ESNForecaster
    _: KW_ONLY
    id: str = ID
    time: str | None = TIME
    target: str | Sequence[str] = TARGET
    inputs: str | Sequence[str] = ()

    @classmethod
    def of(cls, models: dict[Any, ESNForecaster], id: str, polars: str | None = None) -> Self:
        """From forecasters that were tuned alike. A new series gets their settings, and the usual reservoir."""
        first = next(iter(models.values()))
        data = first.fitted_.data
        untuned = clone(first).set_params(reservoir=None, ridge="auto", strategy="auto", members="auto")
        columns = {"target": data.targets[0].labels, "inputs": data.inputs[0].labels if data.inputs else ()}
        separate = cls(untuned, id=id, time=data.index.name, **columns)  # type: ignore[arg-type]
        separate.fitted_ = SeparateFit(id, separate.time, models, untuned, {}, polars=polars)
        return separate

    def fit(self, table: Any) -> Self:
        """A series that cannot be fitted is left out, with a warning."""
        targets, inputs = list(names_of(self.target)), list(names_of(self.inputs))
        series = split_frame(table, self.id, self.time, targets + inputs)
        models, faults = {}, series.faults
        for id, rows in series.frames.items():
            try:
                models[id] = clone(self.model).fit(rows[targets], rows[inputs] if inputs else None)
            except ValueError as error:
                faults[id] = str(error)
        if not models:
            raise ValueError(f"No series could be fitted. {refused_rows(faults)[0]}")
        polars = key_types(table, list(filter(None, [self.id, self.time])))
        self.fitted_ = SeparateFit(self.id, self.time, models, clone(self.model), {}, polars=polars)
        warn_of_data(refused_rows(faults))
        return self

    def update(self, table: Any) -> Self:
        """Take in new or corrected rows. All series are then forecast as of the latest.

        A new series gets an untuned model once it has rows enough.
        """
        self.fitted_, notices = self.fitted_.with_table(table)
        warn_of_data(notices)
        return self

    def refit(self, table: Any = None) -> Self:
        """A copy in which each series' model is fitted again, with its own parameters, on all the rows that it has."""
        fitted = self.fitted_ if table is None else copy.copy(self).update(table).fitted_
        models = {id: model.refit() if model.fitted_.history else model for id, model in fitted.models.items()}
        newcomers = dict(fitted.newcomers)
        for id in fitted.newcomers.keys() & fitted.as_they_end()[0].keys():
            models[id] = clone(fitted.untuned)
            models[id].fit_dataset(newcomers.pop(id))
        refitted = clone(self)
        refitted.fitted_ = dataclasses.replace(fitted, models=models, newcomers=newcomers)
        return refitted

    def forecast(self, *, steps: int | None = None) -> Any:
        """The id, the time and the targets for the steps after each series."""
        return self._long(lambda model: model.forecast(steps))

    def forecast_quantiles(self, levels: float | Sequence[float] = DECILES, *, steps: int | None = None) -> Any:
        """Likewise, with a column for each of the ``levels``."""
        return self._long(lambda model: model.forecast_quantiles(levels, steps))

    def forecast_interval(self, steps: int | None = None, level: float = 0.9) -> tuple[Any, Any]:
        """Two tables like the forecast, which hold each true value between them with the probability ``level``."""
        check_level(level)
        lower = self._long(lambda model: model.forecast_interval(steps, level)[0])
        return lower, self._long(lambda model: model.forecast_interval(steps, level)[1])

    def components(self, *, past: bool = False) -> Any:
        """The parts that add up to each forecast. One that a series lacks is zero."""
        return self._long(lambda model: model.components(past=past), past, absent=0.0)

    def fitted_values(self) -> Any:
        """Each row's forecast from the row before."""
        return self._long(ESNForecaster.fitted_values, past=True)

    def residuals(self) -> Any:
        """Each series less its ``fitted_values``."""
        return self._long(ESNForecaster.residuals, past=True)

    def plot(self, series: Any, *, components: bool = True) -> Any:
        """A chart of one series' forecast."""
        fits = {str(id): fit for id, fit in self.fitted_.each()[0].items()}
        if str(series) not in fits:
            raise ValueError(f"There is no series {series!r}. {suggestion(str(series), list(fits)[:1000])}")
        return self._as_model(fits[str(series)]).plot(components=components)

    def save(self, path: PathLike) -> None:
        """Write all the models, with their series, for ``echolet.load``."""
        for model in self.fitted_.models.values():
            model.fitted_.calibrate()
        archive.write(path, self)

    def as_separate(self, table: Any, X: Any) -> Self:
        """For a backtest: itself, or else a copy that has read or is fitted on the table."""
        if X is not None or (table is None and not self.__sklearn_is_fitted__()):
            raise ValueError("A backtest of separate series takes their long table as y, and no X.")
        if table is None or not self.__sklearn_is_fitted__():
            return self if table is None else clone(self).fit(table)
        read = copy.copy(self)
        read.fitted_ = self.fitted_.with_table(table, cut=True)[0]
        return read

    def _as_model(self, fit: Any) -> ESNForecaster:
        model = copy.copy(self.fitted_.untuned)
        model.fitted_ = fit
        return model

    def _long(self, work: Callable[[ESNForecaster], Any], past: bool = False, absent: float | None = None) -> Any:
        tables, notices = self.fitted_.answers(lambda fit: as_frame(work(self._as_model(fit)), 0, "forecast"), past)
        warn_of_data(notices)
        table = stacked(tables, self.id)
        table = table if absent is None else table.fillna(absent)
        return table.reset_index() if self.fitted_.polars is None else to_polars(table, self.fitted_.polars)

    def _set_attributes(self) -> None:
        self.models_ = self._fitted.models
