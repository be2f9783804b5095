"""Forecasting a series from its own past."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, carry_forward
from echolet._checks import check_integer
from echolet._files import PathLike
from echolet.data.cells import counted
from echolet.data.periods import find_period
from echolet.data.timeline import future_index
from echolet.models import archive
from echolet.models.base import Exam, Model
from echolet.models.dataset import Dataset
from echolet.models.forecasting import fitting
from echolet.models.forecasting.blending import DirectPredictor
from echolet.models.forecasting.direct import Direct
from echolet.models.forecasting.fitting import Fitted
from echolet.models.forecasting.recursive import Recursive
from echolet.models.forecasting.remarks import remarks
from echolet.models.forecasting.series import as_data, check_future, is_dated, updated, with_inputs
from echolet.models.forecasting.settings import MAX_HORIZON, Settings
from echolet.reservoirs.reservoir import Reservoir
from echolet.validation.baselines import seasonal_last_value

_SEARCHED_ROWS = 20_000  # the latest


@archive.stored("ESNForecaster")
class ESNForecaster(Model):
    """Echo state networks that continue a series of one or many channels.

    A direct forecast is exponential smoothing with seasons, corrected by a linear readout and by the reservoirs as
    far as validation trusts them. A recursive one is the reservoirs' own free run. A missing value, or an absent date,
    takes the last value before it.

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
        The columns of ``X``, by name or position, whose future is known. Of the others only the past is used.
    ridge : float or "auto"
        The penalty on the reservoirs' readout. "auto" validates in time order.
    washout : int or "auto"
        The first rows, which only warm the reservoir. "auto" is a tenth of the series, and at most 300.
    lags : int or "auto"
        How many of the latest values the readout sees. "auto" gives a direct readout up to 24 and the values one
        period before its targets, and a recursive one the latest alone.
    period : float, list of floats, "auto" or None
        The lengths of the seasonal cycles in steps. "auto" finds them from the dates and the values.
    transform : {"auto", "log", "sqrt", None}
        Applied before a direct forecast, and undone after it.
    members : int or "auto"
        How many reservoirs are combined. "auto" is 5, or 1 with ``strategy="recursive"``.
    calibration : float
        The share of the latest rows whose errors set the intervals. ``tune`` does not search on them. 0 gives none.
    scale : bool
        Standardise the series with the training data's statistics.

    Attributes
    ----------
    reservoir_, ridge_, washout_, strategy_
        What was fitted or chosen. ``reservoir_`` is the first member.
    periods_, transforms_ : list
        For each channel, the periods that are taken out and the transform.

    Examples
    --------
    >>> wave = np.sin(np.arange(603) / 4)
    >>> forecast = ESNForecaster(horizon=3).fit(wave[:600]).forecast()
    >>> bool(np.allclose(forecast, wave[600:], atol=1e-6))
    True
    """

    _data_names = ("y", "X")

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        horizon: int = 1,
        strategy: str = "auto",
        future: Sequence[str | int] | None = None,
        ridge: float | str = "auto",
        washout: int | str = "auto",
        lags: int | str = "auto",
        period: float | Sequence[float] | str | None = "auto",
        transform: str | None = "auto",
        members: int | str = "auto",
        calibration: float = 0.2,
        scale: bool = True,
    ) -> None:
        self.reservoir = reservoir
        self.horizon = horizon
        self.strategy = strategy
        self.future = future
        self.ridge = ridge
        self.washout = washout
        self.lags = lags
        self.period = period
        self.transform = transform
        self.members = members
        self.calibration = calibration
        self.scale = scale

    def fit(self, y: Any, X: Any = None) -> Self:
        """Fit on a series (steps,) or (steps, channels). The model keeps it, to forecast from its end.

        The covariates ``X`` are matched to ``y`` by date, or else by position. They may run on past its end.
        """
        return self._fit(self._dataset(y, X))

    def forecast(self, steps: int | None = None, history: Any = None, X: Any = None) -> Any:
        """The ``steps`` rows, ``horizon`` unless given, after the training data or after ``history``. It never refits.

        ``X`` holds the covariates of ``history``, and after them the known future. Without ``history`` it may hold
        the future rows alone. For pandas data the result is indexed by the future dates.
        """
        data = self._as_history(history, X)
        return self._labelled(data, self._ahead(data, steps))

    def forecast_interval(
        self, steps: int | None = None, level: float = 0.9, history: Any = None, X: Any = None
    ) -> tuple[Any, Any]:
        """The lower and upper bounds that hold each step's true value with the probability ``level``.

        A ``CalibrationWarning`` says when the held-out errors are too few for the level.
        """
        data = self._as_history(history, X)
        lower, upper = self._fitted.bounds(self._ahead(data, steps), level)
        return self._labelled(data, lower), self._labelled(data, upper)

    def refit(self, y: Any, X: Any = None) -> Self:
        """A copy with the same parameters, fitted on the training data brought up to date by ``y`` and ``X``."""
        check_is_fitted(self)
        return clone(self)._fit(updated(self._fitted.data, y, X))

    def summary(self) -> str:
        """What the model chose, and how much the reservoirs added over the same model without them."""
        check_is_fitted(self)
        return " ".join(self._remarks())

    def _remarks(self) -> list[str]:
        return remarks(self._fitted)

    def _ahead(self, data: Dataset, steps: int | None) -> Array:
        fitted, horizon = self._fitted, self._fitted.settings.horizon
        steps = horizon if steps is None else check_integer("steps", steps, 1, MAX_HORIZON)
        if self.strategy_ == "direct" and steps > horizon:
            raise ValueError(
                f"steps={steps} is past the horizon of {horizon} that this direct forecaster was fitted for. "
                "Fit it with a longer horizon, or with strategy='recursive'."
            )
        if len(data) <= (longest := int(fitted.predictor.lags[-1])):
            raise ValueError(f"history has {len(data)} steps, but this model looks back over {longest + 1}.")
        check_future(data, fitted.settings.future, steps)
        values = fitted.forecasts(data, np.array([len(data) - 1]), steps)[0]
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise ValueError(
                f"The forecast diverged at step {finite.argmin() + 1}. Raise ridge, or use strategy='direct'."
            )
        return values

    def _labelled(self, data: Dataset, values: Array) -> Any:
        table = data.targets[0]
        return table.layout.wrap(values, None if table.index is None else future_index(table.index, len(values)))

    def _as_history(self, history: Any, X: Any = None) -> Dataset:
        check_is_fitted(self)
        trained = self._fitted.data
        if history is None:
            return trained if X is None else with_inputs(trained, X)
        return as_data(history, X, "history").matched_to(trained, "history")

    def _dataset(self, y: Any = None, X: Any = None) -> Dataset:  # type: ignore[override]
        return as_data(y, X)

    def _extended(self, data: Dataset, more: Dataset) -> Dataset:
        more = more.matched_to(data, "test")
        first, later = data.targets[0], more.targets[0]
        if is_dated(first) and is_dated(later) and more.index[0] <= data.index[-1]:
            raise ValueError(f"The test data begins at {more.index[0]}, but the series runs to {data.index[-1]}.")
        inputs = data.inputs[0][: len(data)].followed_by(more.inputs[0]) if data.inputs else None
        return self._dataset(first.followed_by(later).unwrapped(), inputs)

    def _settings(self, data: Dataset) -> Settings:
        return Settings.of(self.get_params(deep=False), data)

    def _searched(self, data: Dataset, names: Collection[str], whole: bool) -> tuple[Self, Dataset]:
        """The search is for one strategy, which the chosen model keeps, and leaves the calibration rows alone."""
        settings = self._settings(data)
        _check_length(data, settings)
        head = data.head(len(data) - settings.held_out(len(data)))
        seen = head if whole else head.tail(_SEARCHED_ROWS)
        if settings.strategy != "auto" or "strategy" in names:
            return self, seen
        strategy = "direct" if {"period", "transform"} & set(names) else fitting.choose_strategy(seen, settings)
        return clone(self).set_params(strategy=strategy, members=settings.members), seen

    def _task(self, data: Dataset) -> Direct | Recursive:
        return fitting.make_task(data, fitting.settled(data, self._settings(data)))

    def _fit(self, data: Dataset) -> Self:
        settings = self._settings(data)
        _check_length(data, settings)
        return self._adopt(fitting.fit(data, settings, clone(self._reservoir()), self._ridge()))

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted, first = fitted, fitted.predictor.members[0]
        self.reservoir_, self.ridge_, self.washout_ = first.reservoir, first.ridge, fitted.washout
        self.strategy_, channels = fitted.settings.strategy, fitted.data.targets[0].channels
        anchors = fitted.predictor.design.anchors if isinstance(fitted.predictor, DirectPredictor) else ()
        self.periods_ = [anchor.periods for anchor in anchors] or [()] * channels
        self.transforms_ = [anchor.transform.name for anchor in anchors] or [None] * channels
        return self

    def save(self, path: PathLike) -> None:
        """Write the fitted model and its series for ``echolet.load``. A failure leaves an earlier file intact."""
        check_is_fitted(self)
        self._fitted.calibrated()
        super().save(path)

    def _exam(self, data: Dataset, start: int) -> Exam:
        return fitting.exam(data, start, self._fitted.settings)

    def _predictions(self, data: Dataset, times: Array) -> Array:
        return self._fitted.forecasts(data, times, self._fitted.settings.horizon)

    def _bounds(self, predicted: Array, level: float) -> tuple[Array, Array] | None:
        return self._fitted.bounds(predicted, level, quiet=True) if self._fitted.calibrated() else None

    def _season(self, seen: Dataset) -> int:
        """The period of the seasonal baseline, and of MASE."""
        values = carry_forward(seen.targets[0].values)
        given = self._fitted.settings.periods
        return round(given[0]) if given else find_period(values, seen.targets[0].index) or 1

    def _baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        values, settings = carry_forward(data.targets[0].values), self._fitted.settings
        answers = {"last value": seasonal_last_value(values, times, settings.horizon, 1)}
        if (period := self._season(seen)) > 1:
            answers["seasonal last value"] = seasonal_last_value(values, times, settings.horizon, period)
        own = dataclasses.replace(settings, lags=None, washout=0, scale=True)
        return answers | {"ridge autoregression": fitting.autoregression(seen, data, times, own, period)}


def _check_length(data: Dataset, settings: Settings) -> None:
    if settings.horizon >= len(data) and settings.strategy != "recursive":
        raise ValueError(
            f"The series has {counted(len(data), 'step')} to fit on, too few for horizon={settings.horizon}. "
            "Lower it or pass a longer series."
        )
