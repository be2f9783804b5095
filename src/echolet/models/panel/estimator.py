"""Forecasting many series with one model."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
import pandas as pd
from sklearn.base import clone

from echolet._support.arrays import Array, generator
from echolet._support.checks import check_flag, check_integer
from echolet._support.files import PathLike
from echolet._support.notices import DataWarning, warn, warn_of_data
from echolet._support.polars_frames import key_types
from echolet._support.progress import series_bar
from echolet._support.threads import checked_workers, one_blas_thread
from echolet.data.reading.long import ID, TARGET, TIME
from echolet.engine.plan import Plan, as_ridge
from echolet.forecasting.forecast import Wanted
from echolet.forecasting.series.covariates import event_dates
from echolet.forecasting.series.zeros import check_absent
from echolet.forecasting.settings import Settings
from echolet.forecasting.shared.batches import Batches
from echolet.forecasting.shared.model import SAMPLED_SERIES, Pass, Shared
from echolet.forecasting.shared.readouts import Sums
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.sample import Sample, origins_for
from echolet.forecasting.shared.schema import Columns, Schema, as_pandas, in_library, library_of
from echolet.forecasting.shared.survey import rules_for
from echolet.forecasting.shared.table import Panel, no_series, sampled
from echolet.forecasting.shared.zeros import check_absent_rows, with_absent_rows
from echolet.models.base import Model
from echolet.models.forecaster import CalibrationWarning
from echolet.models.panel import partitions
from echolet.models.panel.continuation import continued_panel
from echolet.models.panel.fitted import PanelFit
from echolet.models.panel.forecasts import estimates_means
from echolet.models.panel.outputs import left_out
from echolet.models.panel.plan import PanelPlan
from echolet.models.panel.single import as_arguments, as_forecaster
from echolet.models.protocols import SearchSpec
from echolet.reservoirs import Reservoir
from echolet.storage.registry import stored
from echolet.validation.folds import RollingFolds
from echolet.validation.losses import Loss, check_level
from echolet.validation.quantiles import DECILES, check_levels, edges, widest

_SEARCHED_SERIES = 300
_RANGES = {"spectral_radius": (0.1, 1.5), "leak_rate": (0.05, 1), "input_scaling": (0.05, 5), "bias_scaling": (0.05, 3)}
Names = str | Sequence[str] | None


def mase(truth: Array, predicted: Array) -> float:
    """A panel's test gives both in units of each series' mean seasonal change."""
    return float(np.abs(predicted - truth).mean())


def rmsse(truth: Array, predicted: Array) -> float:
    """For forecasts of means, which an absolute error would rank below a forecast of zero."""
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


@stored("ESNPanelForecaster")
@dataclass(eq=False, repr=False)
class ESNPanelForecaster(Model):
    """One reservoir and one set of readouts for all the series of a long table.

    Each series gets the base forecast of ``ESNForecaster`` from its own history. The shared readouts correct it, and
    give its quantiles. A table is a pandas, Polars or Dask DataFrame, and results come in the same kind.

    Parameters
    ----------
    reservoir : Reservoir, optional
        Unless given, 50 units.
    horizon : int
        How many steps to forecast after the end of each series.
    id, time, target : str
        The columns that say whose a row is, when it is, and its value. Times are dates or whole numbers. A list of
        columns may make up the id. They then count as static too.
    inputs, future : str or list of str, optional
        The covariates of which only the past is known, and those whose future is known too. That future stands in
        rows after a series' last value.
    static : str or list of str, optional
        The columns that describe a series, such as its store. Totals can be taken by them.
    ridge : float or "auto"
        The penalty on the reservoir's states, for each row. A table of one series gives it to ``ESNForecaster``.
    period, transform, bounds, holidays, robust, absent
        As in ``ESNForecaster``. A series that cannot take the transform has none. With ``absent="zero"``, every series
        runs on to the last value of the table.
    events : optional
        Dates on which all series may differ: a list, a dict of lists by name, or a table of names and dates.
    workers : int, optional
        The processes that share a large table, one a core unless given. No result depends on them.
    progress : bool
        Show a bar if standard error is a terminal.

    Attributes
    ----------
    errors_ : dict
        By id, why each series that was left out could not be used.
    reservoir_, periods_
        What was fitted or chosen.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"unique_id": ["a"] * 9 + ["b"] * 3, "ds": [*range(9), 1, 2, 3], "y": [5] * 9 + [2] * 3})
    >>> ESNPanelForecaster(horizon=1).fit(table).forecast().round(1).to_numpy().tolist()
    [['a', 9, 5.0], ['b', 4, 2.0]]
    """

    reservoir: Reservoir | None = None
    _: KW_ONLY
    horizon: int = 1
    id: str | Sequence[str] = ID
    time: str = TIME
    target: str = TARGET
    inputs: Names = None
    future: Names = None
    static: Names = None
    ridge: float | str = "auto"
    period: float | Sequence[float] | str | None = "auto"
    transform: str | None = "auto"
    bounds: Any = "auto"
    holidays: str | None = None
    robust: bool = True
    workers: int | None = None
    progress: bool = True
    absent: str = "auto"
    events: Any = None

    data_names = ("table",)

    def fit(self, table: Any) -> Self:
        """Fit on a table with a row for each series and time. A series that cannot be used is left out."""
        if not isinstance(table, Panel) and library_of(table) == "dask":
            columns = Columns.of(self.get_params(deep=False))
            frame = partitions.gathered_sample(table, columns, SAMPLED_SERIES)
            self._fit(with_absent_rows(Panel.of(frame, self._schema(frame, columns), "dask")), table)
        else:
            self.fit_dataset(self.dataset(table))
        if self.errors_:
            warn(left_out(self.errors_), DataWarning)
        return self

    def forecast(
        self, history: Any = None, *, X: Any = None, steps: int | None = None, by: Names = None, as_of: Any = None
    ) -> Any:
        """The id, the time and the target for the ``steps`` after each series, which are the horizon unless given.

        It never refits. ``history`` holds whole series, which need not be those of training. ``X`` holds other values
        of the columns in ``future``, with their ids and times. ``by`` gives the totals for each value of these static
        columns, and ``by=[]`` that of all series.

        ``as_of`` is a time, or "latest", from which all series are forecast. Those that ended long before it are left
        out. It is "latest" for totals, and once the model has been updated.
        """
        return self._answer(True, Wanted(), history, X, steps, by, as_of)

    def forecast_quantiles(
        self,
        levels: float | Sequence[float] = DECILES,
        history: Any = None,
        *,
        X: Any = None,
        steps: int | None = None,
        by: Names = None,
        as_of: Any = None,
    ) -> Any:
        """Likewise, with a column for each of the ``levels``. Those of totals come from ``sample_paths()``."""
        checked = check_levels(levels)
        if notice := self.fitted_.shortfall(widest(checked)):
            warn(notice, CalibrationWarning)
        return self._answer(False, Wanted(checked), history, X, steps, by, as_of)

    def forecast_interval(
        self,
        steps: int | None = None,
        level: float = 0.9,
        history: Any = None,
        *,
        X: Any = None,
        by: Names = None,
        as_of: Any = None,
    ) -> tuple[Any, Any]:
        """Two tables like the forecast, which hold each true value between them with the probability ``level``."""
        table = self.forecast_quantiles(
            edges(check_level(level)).tolist(), history, X=X, steps=steps, by=by, as_of=as_of
        )
        *_, lower, upper = (frame := nw.from_native(table)).columns
        sides = (frame.drop(other).rename({own: self.target}) for own, other in ((lower, upper), (upper, lower)))
        return tuple(side.to_native() for side in sides)  # type: ignore[return-value]

    def sample_paths(
        self,
        count: int = 1000,
        history: Any = None,
        *,
        X: Any = None,
        steps: int | None = None,
        by: Names = None,
        as_of: Any = None,
        random_state: int | None = 0,
    ) -> Any:
        """Likewise, with a column for each of ``count`` possible futures. Series move together as their errors did."""
        seed = int(generator(None).integers(2**32)) if random_state is None else random_state
        wanted = Wanted(paths=check_integer("count", count, 1), seed=check_integer("random_state", seed, 0))
        return self._answer(False, wanted, history, X, steps, by, as_of)

    def update(self, table: Any) -> Self:
        """Take in new or corrected rows, which are matched by id and time. The shared model is not fitted again.

        The table may also hold only the known future, or only the ids and the static columns of new series. All series
        are then forecast as of the latest value. A refused call changes nothing.
        """
        self.fitted_, notices = self.fitted_.with_table(table)
        warn_of_data(notices)
        return self

    def refit(self, table: Any = None) -> Self:
        """A copy with the same parameters, fitted on all the rows that this one has read, and on the ``table``."""
        fitted = self.fitted_ if table is None else copy.copy(self).update(table).fitted_
        model = clone(self).fit(fitted.as_history(None))
        if fitted.fitted_until is not None:
            model.fitted_ = dataclasses.replace(model.fitted_, fitted_until=fitted.data.latest_tick)
        return model

    def components(self, history: Any = None, *, X: Any = None, past: bool = False) -> Any:
        """The id, the time and the parts that add up to each forecast, as in ``ESNForecaster.components``."""
        panel = self._history(history, X)
        return self._long(panel if past else self.fitted_.from_origin(panel, self.fitted_.origin(panel)), past, None)

    def fitted_values(self) -> Any:
        """Each row's forecast from the row before. A series' own choices have seen all its rows."""
        return self._long(self._history(None, None), True, lambda own: own.fitted)

    def residuals(self) -> Any:
        """Each series less its ``fitted_values``."""
        return self._long(self._history(None, None), True, lambda own: own.actual - own.fitted)

    def plot(self, series: Any = None, *, components: bool = True) -> Any:
        """A chart of one series' forecast in a fan of intervals, or else of the total, with its components beneath."""
        from echolet.charts.plots import plot

        fitted = self.fitted_
        if series is None:
            return plot(fitted.total_curves()[: 2 if components else 1])
        return plot([fitted.series_curves(series), *([fitted.series_parts(series)] if components else [])])

    def summary(self) -> str:
        """What the model chose, and how much its shared parts added."""
        return " ".join(self.fitted_.remarks())

    def save(self, path: PathLike) -> None:
        """Write the fitted model and its table for ``echolet.load``. Of a Dask table it holds only a sample."""
        if self.fitted_.single:
            self.fitted_.single.calibrate()
        super().save(path)

    def saved_params(self) -> dict[str, Any]:
        dates = {name: list(map(str, own)) for name, own in event_dates(self.events).items()}
        return super().saved_params() | {"events": dates or None}

    def _history(self, history: Any, X: Any) -> Panel:
        panel = self.fitted_.as_history(history)
        if X is None:
            return panel
        columns = panel.schema.columns
        if not columns.future:
            raise ValueError("X was given, but the model has no columns in future.")
        frame = as_pandas(X, columns, [*columns.ids, columns.time])
        if not (given := [name for name in columns.future if name in frame]):
            columns.check(list(frame), columns.future)
        if len(unknown := frame[columns.id][~frame[columns.id].astype(str).isin(panel.ids.astype(str))]):
            raise ValueError(f"X names the series {unknown.iloc[0]!r}, which the history lacks.")
        supposed, faults = continued_panel(panel, frame[[columns.id, columns.time, *given]])
        if faults:
            raise ValueError(f"X cannot be used. {left_out(faults)}")
        return supposed

    def _answer(
        self, point: bool, wanted: Wanted, history: Any, X: Any, steps: int | None, by: Names, as_of: Any
    ) -> Any:
        fitted = self.fitted_
        history = getattr(self, "_source", None) if history is None else history
        if history is not None and library_of(history) == "dask":
            if X is not None:
                raise ValueError("A Dask table holds its known future in its own rows, so it takes no X.")
            if as_of == "latest" or (as_of is None and by is not None):
                as_of = partitions.latest_time(history, fitted.data.schema.columns)
            request = fitted.request(by, point, wanted, fitted.data, steps, as_of)
            if by is None:
                return partitions.lazy_forecasts(history, fitted, request)
            table, notices = partitions.totals(history, fitted, request)
        else:
            panel = self._history(history, X)
            request = fitted.request(by, point, wanted, panel, steps, as_of)
            with series_bar("Forecasting", len(panel.ids), 0, self.progress) as advance:
                part = fitted.part(panel, request, Batches(checked_workers(self.workers), advance))
            table, notices = request.whole([part])
            table = in_library(table, panel.library, panel.polars)
        warn_of_data(notices)
        return table

    def _long(self, panel: Panel, past: bool, column: Callable[[pd.DataFrame], pd.Series] | None) -> Any:
        """Every series' components, or else one ``column`` that is made of its actual and its fitted values."""
        table, faults = self.fitted_.tables(panel, past, split=column is None)
        if faults:
            warn(left_out(faults), DataWarning)
        table = table if column is None else column(table).to_frame(self.target)
        return in_library(table.reset_index(allow_duplicates=True), panel.library, panel.polars)

    def dataset(self, table: Any = None) -> Panel:
        if isinstance(table, Panel):
            return table
        if (library := library_of(table)) == "dask":
            raise ValueError("A search or a backtest takes a table in memory. Run it on some of the series.")
        columns = Columns.of(self.get_params(deep=False))
        if not len(frame := as_pandas(table, columns)):
            raise ValueError("The table has no rows.")
        ids = frame[columns.id].drop_duplicates().dropna()
        sample = frame[frame[columns.id].isin(ids.iloc[sampled(ids, SAMPLED_SERIES)])]
        panel = Panel.of(frame, self._schema(sample, columns), library, key_types(table, columns.keys))
        if not len(panel.ids):
            raise no_series(panel.faults)
        return with_absent_rows(panel)

    def _schema(self, frame: Any, columns: Columns) -> Schema:
        if check_absent(self.absent) == "zero":
            return Schema.of(frame, columns, "zero")
        if self.absent == "auto":
            check_absent_rows(frame, columns)
        return Schema.of(frame, columns, "missing")

    def with_test(self, data: Any, test: Any) -> Panel:
        raise ValueError("For a panel, test must be a share or a count of each series' last steps.")

    def search_spec(self, data: Any, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        if cv is not None or loss is not None:
            raise ValueError(
                "A panel takes no cv or loss: it is validated on each series' last horizon, by scaled errors."
            )
        sample = data.take(sampled(data.ids, _SEARCHED_SERIES))
        folds = "the last horizon of each series"
        loss = Loss.of(rmsse if estimates_means(sample) else mase)
        return SearchSpec(self._with_reservoir(), sample, folds, loss, _RANGES, cautious=True, fresh=0)

    def plan(self, data: Any, cv: Any, loss: Loss) -> Plan[Any]:
        if len(data.ids) == 1 and self.events is None:
            model = as_forecaster(self.get_params(deep=False), data)
            return model.plan(model.dataset(*as_arguments(data, 0)), RollingFolds(), loss)
        rules = self._rules(data)
        origins = max(1, origins_for(data, rules.horizon) // 4)
        if (sample := Sample.of(data, rules, origins, {})) is None:
            raise ValueError("The series are too short to validate a reservoir on. Call fit.")
        with one_blas_thread():
            return PanelPlan(sample, rules.horizon)

    def fit_dataset(self, data: Any) -> PanelFit:
        self._fit(data, None)
        return self.fitted_

    def _fit(self, panel: Panel, source: Any) -> None:
        """``source`` is the Dask table of which ``panel`` is the sample."""
        if not len(panel.ids):
            raise no_series(panel.faults)
        places = sampled([*panel.ids.tolist(), *panel.faults], SAMPLED_SERIES)
        chosen, others = places[places < len(panel.ids)], np.setdiff1d(np.arange(len(panel.ids)), places)
        sample, faults = panel.take(chosen), dict(panel.faults)
        rules, ridge, progress = self._rules(sample), as_ridge(self.ridge), check_flag("progress", self.progress)
        with one_blas_thread(), series_bar("Fitting", len(panel.ids), 0, progress) as advance:
            batches = Batches(checked_workers(self.workers), advance)

            def rest(work: Pass) -> Sums:
                sums, more = (
                    work.sums(panel, others, batches) if source is None else partitions.other_sums(source, panel, work)
                )
                faults.update(more)
                return sums

            shared = Shared.of(sample, rules, clone(self._reservoir()), ridge, rest, faults, batches)
        if all(id in faults for id in panel.ids.tolist()):
            raise no_series(faults)
        single = None
        if len(panel.ids) == 1 and not rules.events:
            with contextlib.suppress(ValueError):  # it is too short, and is left to the shared model
                single = as_forecaster(self.get_params(deep=False), panel).fit(*as_arguments(panel, 0)).fitted_
        self.fitted_ = PanelFit(panel, shared, faults, single, self.workers)
        self._source = source

    def _rules(self, sample: Panel) -> SeriesRules:
        dated, rows = sample.schema.calendar is not None, int(sample.lengths.max())
        settings = Settings.common(self.get_params(deep=False), [self.target], rows, dated)
        return rules_for(sample, settings, event_dates(self.events))

    @staticmethod
    def _usual_reservoir() -> Reservoir:
        return Reservoir(50, leak_rate=0.5)

    def _set_attributes(self) -> None:
        self.errors_ = self._fitted.faults
        self.reservoir_ = self._fitted.reservoir
        self.periods_ = self._fitted.periods
