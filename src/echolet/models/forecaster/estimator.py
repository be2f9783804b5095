"""Forecasting a series from its own past."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from echolet._support.arrays import Array, Table
from echolet._support.checks import check_integer, is_auto
from echolet._support.files import PathLike
from echolet._support.notices import DataWarning, warn, warn_of_data
from echolet._support.polars_frames import to_polars
from echolet._support.text import counted
from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset
from echolet.engine.plan import as_ridge
from echolet.engine.sums import SumsPlan
from echolet.export.exportable import Exportable
from echolet.export.graph import Program
from echolet.forecasting.errors.calibration import CalibrationWarning
from echolet.forecasting.fit import prepared
from echolet.forecasting.forecast import Forecast, Wanted
from echolet.forecasting.recursive.physics import MISSING
from echolet.forecasting.series.history import after_launch, with_holidays
from echolet.forecasting.series.trajectories import as_series, one_after_another
from echolet.forecasting.series.updating import followed_by, updated
from echolet.forecasting.series.zeros import check_absent
from echolet.forecasting.settings import Settings
from echolet.forecasting.strategy import STRATEGIES, choose_strategy
from echolet.models.base import Model
from echolet.models.forecaster import drivers, plots
from echolet.models.forecaster.fitted import ForecasterFit
from echolet.models.forecaster.recursive_search import closed_loop_spec
from echolet.models.forecaster.stream import ForecasterStream
from echolet.models.protocols import SearchSpec
from echolet.reservoirs import Reservoir
from echolet.storage.registry import stored
from echolet.validation.losses import Loss, check_level
from echolet.validation.quantiles import DECILES, check_levels, edges

_SEARCHED_ROWS = 20_000  # the latest
_TRIED_ROWS = 1000  # the latest, after which an export's forecast is measured


@stored("ESNForecaster")
@dataclass(eq=False, repr=False)
class ESNForecaster(Exportable, Model):
    """Echo state networks that continue a series of one or many channels.

    A direct forecast is a statistical one with seasons, corrected by a linear readout and by the reservoirs. Where
    drivers are known ahead, an ensemble of further reservoirs runs on through the horizon and hears them. Each part
    counts as far as validation trusts it. A recursive forecast is the reservoirs' own free run. The model estimates
    a missing value or an absent date.

    Parameters
    ----------
    reservoir : Reservoir, optional
        Unless given, ``Reservoir()``, whose size ``tune`` is then free to choose.
    horizon : int
        How many steps ahead to forecast.
    strategy : {"auto", "direct", "recursive"}
        One readout for each step ahead, which suits noisy series, or one for the next step that feeds on its own
        predictions, which suits clean dynamics and can run past the horizon. "auto" validates both.
    future : list, optional
        The columns of ``X``, by name or position, whose future is known. Of the others only the past is used. A
        recursive model takes all of them as known.
    ridge : float or "auto"
        The penalty on the reservoirs' readout. "auto" validates in time order.
    washout : int or "auto"
        The first rows, which only warm the reservoir. "auto" is a tenth of the series, and at most 300.
    lags : int or "auto"
        How many of the latest values the readout sees. "auto" gives a direct readout up to 24, and a recursive one the
        latest alone, or a delay embedding if a flow's climate is wrong without one.
    period : float, list of floats, "auto" or None
        The lengths of the seasonal cycles in steps. "auto" finds them from the dates and the values.
    transform : {"auto", "log", "sqrt", None}
        Applied before a direct forecast, and undone after it.
    members : int or "auto"
        How many reservoirs are combined. "auto" is 5, or 1 with ``strategy="recursive"``. A driven ensemble has four
        reservoirs for every two of these, rounded up.
    calibration : float
        The share of the latest rows whose errors set the intervals. ``tune`` does not search on them. 0 gives none.
    scale : bool
        Standardise the series with the training data's statistics.
    bounds : "auto", None, (low, high), or a dict of these by column
        The limits of forecasts and quantiles. "auto" is zero below, if the series was never negative. None is no
        limit, alone or in a pair.
    holidays : str, optional
        A country such as "DE", a region such as "DE-BY" or an exchange such as "NYSE", whose holidays become known
        covariates.
    robust : bool
        Leave out glitches and dropouts, and follow a step without carrying it on as a trend.
    neighbours : int, optional
        The channels are the sites of a field. Each runs a copy of the reservoir, which hears so many on either side.
        Like ``physics`` and a list of trajectories, it makes the strategy recursive.
    periodic : bool
        The sites lie on a ring, and not on a line.
    physics : function, optional
        An imperfect model that the reservoir corrects. It takes states, with the channels on their last axis, to the
        next ones. If it needs a second argument, that is ``X`` at the same step.
    noise : float
        The deviation, as a share of the series', of noise that a recursive model hears in training and learns to undo.
    denoise : bool
        Let a recursive model filter out measurement noise, where validation shows that this helps.
    absent : {"auto", "zero", "missing"}
        What an absent row or a blank between two values stands for. "auto" takes it as missing, but stops and asks
        where zeros may have been left out, as in a table of sales.

    Attributes
    ----------
    reservoir_, ridge_, washout_, strategy_
        What was fitted or chosen. ``reservoir_`` is the first member.
    periods_, transforms_ : list
        For each channel, the periods that are taken out and the transform.

    Examples
    --------
    >>> import numpy as np
    >>> wave = np.sin(np.arange(603) / 4)
    >>> forecast = ESNForecaster(horizon=3).fit(wave[:600]).forecast()
    >>> bool(np.allclose(forecast, wave[600:], atol=1e-6))
    True
    """

    reservoir: Reservoir | None = None
    _: KW_ONLY
    horizon: int = 1
    strategy: str = "auto"
    future: Sequence[str | int] | None = None
    ridge: float | str = "auto"
    washout: int | str = "auto"
    lags: int | str = "auto"
    period: float | Sequence[float] | str | None = "auto"
    transform: str | None = "auto"
    members: int | str = "auto"
    calibration: float = 0.2
    scale: bool = True
    bounds: Any = "auto"
    holidays: str | None = None
    robust: bool = True
    neighbours: int | None = None
    periodic: bool = True
    physics: Callable[..., Any] | None = None
    noise: float = 0.0
    denoise: bool = True
    absent: str = "auto"

    data_names = ("y", "X")

    def fit(self, y: Any, X: Any = None) -> Self:
        """Fit on a series (steps,) or (steps, channels). The model keeps it, to forecast from its end.

        The covariates ``X`` are matched to ``y`` by label, or else by position. They may run on past its end, and may
        hold numbers, categories and dates of events. ``y`` may be a list of trajectories of one system, and ``X`` is
        then a list too.
        """
        self.fit_dataset(self.dataset(y, X))
        return self

    def forecast(self, steps: int | None = None, history: Any = None, X: Any = None) -> Any:
        """The ``steps`` rows, or ``horizon``, after all it has read or after ``history``. It never refits.

        ``X`` holds the covariates of ``history``, and after them the known future. Without ``history`` it may hold
        the future rows alone. For pandas data the result is indexed by the future dates.
        """
        table, forecast = self._issue(steps, history, X, Wanted())
        return forecast.like(table, forecast.points)

    def forecast_quantiles(
        self, levels: float | Sequence[float] = DECILES, steps: int | None = None, history: Any = None, X: Any = None
    ) -> pd.DataFrame:
        """A table with a row for each step and a column for each of the ``levels``, which lie between 0 and 1.

        For several channels the columns are pairs of a channel and a level. A ``CalibrationWarning`` says when the
        held-out errors are too few for the outermost level.
        """
        checked = check_levels(levels)
        table, forecast = self._issue(steps, history, X, Wanted(checked))
        return forecast.by_step(table, forecast.quantiles, pd.Index(checked))

    def forecast_interval(
        self, steps: int | None = None, level: float = 0.9, history: Any = None, X: Any = None
    ) -> tuple[Any, Any]:
        """The two quantiles that hold each step's true value between them with the probability ``level``."""
        table, forecast = self._issue(steps, history, X, Wanted(edges(check_level(level))))
        return forecast.like(table, forecast.quantiles[..., 0]), forecast.like(table, forecast.quantiles[..., 1])

    def sample_paths(
        self,
        count: int = 1000,
        steps: int | None = None,
        history: Any = None,
        X: Any = None,
        *,
        random_state: int | None = 0,
    ) -> pd.DataFrame:
        """A table with a row for each step and a column for each of ``count`` possible futures.

        Each step has the distribution of ``forecast_quantiles``, and the steps move together as past errors did. So
        ``sample_paths().sum()`` is the distribution of the total. For several channels the columns are pairs of a
        channel and a path.
        """
        wanted = Wanted(paths=check_integer("count", count, 1), seed=random_state)
        table, forecast = self._issue(steps, history, X, wanted)
        return forecast.by_step(table, forecast.paths, pd.RangeIndex(count))

    def _issue(self, steps: int | None, history: Any, X: Any, wanted: Wanted) -> tuple[Table, Forecast]:
        """Also the series that was forecast."""
        data = self.fitted_.as_history(history, X)
        forecast = self.fitted_.issue(data, steps, wanted)
        for notice in forecast.notices:
            warn(notice, DataWarning)
        self.fitted_.check_start(data, len(forecast.points))
        if wanted.level and (notice := self.fitted_.shortfall(wanted.level)):
            warn(notice, CalibrationWarning)
        return data.targets[0], forecast

    def stream(self, history: Any = None, X: Any = None) -> ForecasterStream:
        """A recursive model's state after the training data or after ``history``, for use step by step."""
        data = self.fitted_.as_history(history, X)
        self.fitted_.check_start(data, 0)
        return ForecasterStream(self.fitted_, data)

    def update(self, y: Any = None, X: Any = None) -> Self:
        """Take in new or corrected rows, so that it forecasts from their end. Nothing is fitted.

        Labelled rows are matched by time, and their values win. ``X`` goes with ``y`` and may run on past it, or it may
        come alone. A refused call changes nothing.
        """
        self.fitted_, notices = self.fitted_.with_rows(y, X)
        warn_of_data(notices)
        return self

    def refit(self, y: Any = None, X: Any = None) -> Self:
        """A copy with the same parameters, fitted on all the rows that this one has read, and on ``y`` and ``X``.

        After a fit on a list of trajectories, ``y`` holds further ones.
        """
        model, data = clone(self), self.fitted_.latest
        further = len(data.starts) > 1 and y is not None
        model.fit_dataset(self.with_test(data, self.dataset(y, X)) if further else updated(data, y, X))
        return model

    def components(self, steps: int | None = None, history: Any = None, X: Any = None, *, past: bool = False) -> Any:
        """The forecast as a table of parts that add up to it, or with ``past`` the ``fitted_values`` likewise.

        The columns are the level, each season, each covariate, the holidays, the linear autoregression and the
        reservoir. A covariate's part is measured from its median, or from its commonest category. For several channels
        the columns are pairs of a channel and a part.
        """
        data = self.fitted_.as_history(history, X)
        return to_polars(self.fitted_.components(data, steps, past), data.targets[0].layout.polars)

    def fitted_values(self) -> Any:
        """Each row's forecast from the row before, or NaN at the start. The fit has seen its training rows."""
        data = self.fitted_.latest
        return _like_series(data, self.fitted_.fitted_values(data))

    def residuals(self) -> Any:
        """The series less its ``fitted_values``."""
        data = self.fitted_.latest
        return _like_series(data, data.targets[0].values - self.fitted_.fitted_values(data))

    def plot(self, history: Any = None, X: Any = None, *, components: bool = True) -> Any:
        """A chart of the forecast in a fan of intervals, with its components beneath, for a notebook."""
        from echolet.charts.plots import plot

        data = self.fitted_.as_history(history, X)
        return plot(plots.fans(self.fitted_, data) + (plots.parts(self.fitted_, data) if components else []))

    def importance(self) -> pd.DataFrame:
        """How much each covariate matters: a row for each, the most important first, and a column for each channel.

        An entry is the share by which the error on the held-out rows rises when the covariate is taken from another
        time. So 0.5 is half as much again, and about 0 is no use. Those that stand in for each other all score low.
        """
        return drivers.importance(self.fitted_)

    def response(self, covariate: str | int) -> pd.DataFrame:
        """The mean of each channel, had a covariate in ``future`` been held at one value: a row for each value.

        The values span those of training, or are its categories. All else runs as it did, so this shows what the model
        has learned, and not what would happen if the others moved too.
        """
        return drivers.response(self.fitted_, covariate)

    def summary(self) -> str:
        """What the model chose, and how much the reservoirs added over the same model without them."""
        return " ".join(self.fitted_.remarks())

    def _program(self) -> Program:
        fitted, data = self.fitted_, self.fitted_.data
        predictor = fitted.closed_loop("An export")
        if data.coding.levels:
            raise ValueError("A model whose covariates are categories or events cannot be exported.")
        (low,), (high,) = fitted.limits(fitted.own_past, np.array([-1]))
        return predictor.program(data.inputs[0].labels if data.inputs else [], data.targets[0].labels, low, high)

    def _trial(self, sample: Any) -> tuple[Array, Array]:
        data = self.fitted_.as_history(*self.fitted_.targets_and_inputs(sample))
        past = self.fitted_.past(data)
        history = past.values[-_TRIED_ROWS:]  # without glitches, which would swell the deviation
        measured = np.pad(history, ((0, self.fitted_.horizon), (0, 0)), constant_values=np.nan)
        return past.inputs[-len(measured) :], measured

    def dataset(self, y: Any = None, X: Any = None) -> Dataset:
        data = as_series(y, X, check_absent(self.absent))
        return data if self.strategy == "recursive" or self.physics else after_launch(data)

    def with_test(self, data: Dataset, test: Dataset) -> Dataset:
        if len(data.starts) > 1 or len(test.starts) > 1:
            return one_after_another([data, test.matched_to(data, "test")])
        return followed_by(data, test)

    def search_spec(self, data: Dataset, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        """The search is for one strategy, which the chosen model keeps, and leaves the calibration rows alone."""
        spec = super().search_spec(data, names, cv, loss)
        settings = self._settings(data)
        head = data.head(len(data) - settings.held_out(len(data)))
        seen = head if isinstance(spec.cv, list) else head.tail(_SEARCHED_ROWS)  # listed rows keep their numbers
        spec, strategy = dataclasses.replace(spec, data=seen), settings.strategy
        if "strategy" in names:
            return spec
        if strategy == "auto":
            if spec.loss.judges_runs:
                strategy, settings = "recursive", dataclasses.replace(settings, members=1)
            elif {"period", "transform"} & set(names):
                strategy = "direct"
            else:
                strategy = _settled(seen, settings).strategy
            members = settings.members if is_auto(self.members) else self.members
            spec = dataclasses.replace(spec, model=self._with_reservoir(strategy=strategy, members=members))
        return closed_loop_spec(spec, settings) if strategy == "recursive" else spec

    def plan(self, data: Dataset, cv: Any, loss: Loss) -> SumsPlan:
        settings = _settled(data, Settings.of(self.get_params(deep=False), data))
        strategy, past = STRATEGIES[settings.strategy], prepared(data, settings)[1]
        with one_blas_thread():
            task = strategy.task(past, settings, strategy.choose(past, settings), searched=True)
        return SumsPlan(task, task.folds(cv), loss)

    def fit_dataset(self, data: Dataset) -> ForecasterFit:
        settings = self._settings(data)
        data = with_holidays(data, settings.holidays)
        self.fitted_ = ForecasterFit.of(data, settings, clone(self._reservoir()), as_ridge(self.ridge))
        return self.fitted_

    def fit_instance(self, data: Dataset, like: ForecasterFit) -> ForecasterFit:
        return like.with_reservoir(self._reservoir(), as_ridge(self.ridge))

    def _set_attributes(self) -> None:
        fitted, predictor = self._fitted, self._fitted.predictor
        self.reservoir_ = fitted.reservoir
        self.ridge_ = predictor.members[0].ridge
        self.washout_ = fitted.washout
        self.strategy_ = fitted.settings.strategy
        channels, bases = fitted.data.targets[0].channels, predictor.bases
        self.periods_ = [base.periods for base in bases] or [()] * channels
        self.transforms_ = [base.transform.name for base in bases] or [None] * channels

    def _settings(self, data: Dataset) -> Settings:
        settings = Settings.of(self.get_params(deep=False), data)
        if settings.horizon >= len(data) + data.padding and not STRATEGIES[settings.strategy].runs_free:
            raise ValueError(
                f"The series has {counted(len(data), 'step')} to fit on, too few for horizon={settings.horizon}. "
                "Lower it or pass a longer series."
            )
        return settings

    def saved_params(self) -> dict[str, Any]:
        return super().saved_params() | {"physics": None}

    def _give_physics(self, physics: Callable[..., Any] | None, required: bool = True) -> None:
        """To a model that was read from a file."""
        fitted = self.fitted_
        if physics is not None and not fitted.settings.physics:
            raise ValueError("physics was given, but this model was fitted without.")
        if fitted.settings.physics and physics is None and required:
            raise ValueError(MISSING)
        if physics is not None:
            for each in fitted.settings.physics, fitted.predictor.embedding.physics:
                each.bind(physics)
            self.physics = physics

    def save(self, path: PathLike) -> None:
        """Write the fitted model and its series for ``echolet.load``. A failure leaves an earlier file intact."""
        self.fitted_.calibrate()
        super().save(path)


def _like_series(data: Dataset, values: Array) -> Any:
    return Forecast(data.index, values).like(data.targets[0], values)


def _settled(data: Dataset, settings: Settings) -> Settings:
    if settings.strategy != "auto":
        return settings
    with one_blas_thread():
        return dataclasses.replace(settings, strategy=choose_strategy(prepared(data, settings)[1], settings))
