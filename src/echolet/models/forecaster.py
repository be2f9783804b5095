"""Forecasting a series from its own past."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Layout, Table, as_table, carry_forward, holds_sequences
from echolet._checks import check_choice, check_flag, check_integer, is_auto
from echolet.data.periods import find_period
from echolet.data.timeline import future_index, on_grid
from echolet.models import archive
from echolet.models.base import Exam, Model
from echolet.models.dataset import Dataset
from echolet.models.forecasting import Direct, Recipe, Recursive, ahead
from echolet.models.task import Checkpoint, Readout
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.reservoir import NoReservoir, Reservoir
from echolet.reservoirs.stream import OVERFLOW
from echolet.validation.baselines import seasonal_last_value

MAX_HORIZON = 100_000
_STRATEGIES = {"direct": Direct, "recursive": Recursive}
_RECENT = 24  # lagged values that lags="auto" gives a direct readout, over all channels
_EXAM_ORIGINS = {"direct": 2000, "recursive": 256}


def _as_series(data: Any, name: str) -> Table:
    """One sequence with its absent dates put in, from the first row in which every channel has been seen."""
    if holds_sequences(data):
        raise ValueError(f"{name} holds {len(data)} sequences, but a forecaster takes one, of shape (steps, channels).")
    table = as_table(on_grid(data) if isinstance(data, pd.Series | pd.DataFrame) else data, name, missing=True)
    known = ~np.isnan(table.values)
    if not known.any(axis=0).all():
        raise ValueError(f"{name} has no values in {table.labels[np.argmin(known.any(axis=0))]}.")
    return table[int(known.argmax(axis=0).max()) :]


@archive.stored("forecast")
@dataclass(frozen=True)
class _Fitted:
    reservoir: Reservoir
    recipe: Recipe
    readout: Readout
    history: Table
    strategy: str
    horizon: int
    ridge: float
    washout: int
    period: int | None
    end: Checkpoint

    def __post_init__(self) -> None:
        (units, channels), recipe = self.reservoir._weights.input.shape, self.recipe
        outputs = channels * (self.horizon if self.strategy == "direct" else 1)
        archive.check_shapes(
            (self.history.values, (len(self.history), channels)),
            (recipe.scaling.centre, (channels,)),
            (recipe.scaling.size, (channels,)),
            (self.readout.coef, (outputs, units + recipe.extras)),
            (self.readout.intercept, (outputs,)),
        )
        if recipe.lags[0] != 0 or (np.diff(recipe.lags) <= 0).any() or recipe.lags[-1] >= len(self.history):
            raise ValueError("the lags do not rise from 0 within the history")

    def forecasts(self, values: Array, origins: Array, steps: int, start: Checkpoint | None = None) -> Array:
        """The rows after each of the rising ``origins``, from the values up to it: (origins, steps, channels)."""
        recipe, wiring, gains = self.recipe, self.reservoir._wiring, self.reservoir._gains
        values = carry_forward(values[: origins[-1] + 1])
        series = recipe.scaling.apply(values)
        slots, states = np.full(len(series), -1), np.empty((1, len(origins), wiring.units))
        slots[origins] = np.arange(len(origins))
        seen, state = (0, None) if start is None else (start.steps, start.state[None])
        Lanes(wiring, [gains], state).record(recipe.drive(series)[seen:], slots[seen:], states)
        if not np.isfinite(states).all():
            raise ValueError(OVERFLOW)
        if self.strategy == "recursive":
            with np.errstate(over="ignore"):
                return recipe.run_free(wiring, gains, [self.readout], series, origins, states[0], steps)[0]
        changes = self.readout(np.column_stack([states[0], recipe.features(series, origins)]))
        return values[origins, None] + changes.reshape(len(origins), self.horizon, -1)[:, :steps] * recipe.scaling.size


@archive.stored("ESNForecaster")
class ESNForecaster(Model):
    """An echo state network that continues a series of one or many channels.

    The readout sees the reservoir's states and some lagged values, and predicts the change from the last value. A
    missing value, or an absent date, takes the last value before it.

    Parameters
    ----------
    reservoir : Reservoir, optional
        Unless given, ``Reservoir()``, whose size ``tune`` is then free to choose.
    horizon : int
        How many steps ahead to forecast.
    strategy : {"direct", "recursive"}
        One readout for each step ahead, which suits noisy series, or one for the next step that feeds on its own
        predictions, which suits clean dynamics and can run past the horizon.
    ridge : float or "auto"
        The penalty on the readout. "auto" validates in time order, by closed-loop error if the strategy is recursive.
    washout : int or "auto"
        The first rows, which only warm the reservoir. "auto" is a tenth of the series, and at most 300.
    lags : int or "auto"
        How many of the latest values the readout sees. "auto" gives a direct readout up to 24 and the values one
        period before its targets, and a recursive one the latest alone.
    period : int, "auto" or None
        The length of the seasonal cycle in steps. "auto" takes it from the dates, or else from the autocorrelation.
    scale : bool
        Standardise the series with the training data's statistics.

    Attributes
    ----------
    reservoir_, ridge_, washout_, period_
        What was fitted or chosen.

    Examples
    --------
    >>> wave = np.sin(np.arange(603) / 4)
    >>> forecast = ESNForecaster(horizon=3).fit(wave[:600]).forecast()
    >>> bool(np.allclose(forecast, wave[600:], atol=1e-6))
    True
    """

    _data_names = ("y",)

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        horizon: int = 1,
        strategy: str = "direct",
        ridge: float | str = "auto",
        washout: int | str = "auto",
        lags: int | str = "auto",
        period: int | str | None = "auto",
        scale: bool = True,
    ) -> None:
        self.reservoir = reservoir
        self.horizon = horizon
        self.strategy = strategy
        self.ridge = ridge
        self.washout = washout
        self.lags = lags
        self.period = period
        self.scale = scale

    def fit(self, y: Any) -> Self:
        """Fit on a series (steps,) or (steps, channels). The model keeps it, to forecast from its end."""
        return self._fit(self._dataset(y))

    def forecast(self, steps: int | None = None, history: Any = None) -> Any:
        """The ``steps`` rows, ``horizon`` unless given, after the training data or after ``history``. It never refits.

        For pandas data the result is indexed by the future dates.
        """
        check_is_fitted(self)
        fitted = self._fitted
        steps = fitted.horizon if steps is None else check_integer("steps", steps, 1, MAX_HORIZON)
        if fitted.strategy == "direct" and steps > fitted.horizon:
            raise ValueError(
                f"steps={steps} is past the horizon of {fitted.horizon} that this direct forecaster was fitted for. "
                "Fit it with a longer horizon, or with strategy='recursive'."
            )
        table = fitted.history if history is None else self._as_history(history)
        if len(table) <= (longest := int(fitted.recipe.lags[-1])):
            raise ValueError(f"history has {len(table)} steps, but this model looks back over {longest + 1}.")
        values = fitted.forecasts(
            table.values, np.array([len(table) - 1]), steps, fitted.end if history is None else None
        )[0]
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise ValueError(
                f"The forecast diverged at step {finite.argmin() + 1}. Raise ridge, or use strategy='direct'."
            )
        return table.layout.wrap(values, None if table.index is None else future_index(table.index, steps))

    def _as_history(self, history: Any) -> Table:
        trained = self._fitted.history
        return _as_series(history, "history").matched_to(trained.layout, trained.channels, "history", "the model")

    def _dataset(self, y: Any = None) -> Dataset:  # type: ignore[override]
        return Dataset((_as_series(y, "y"),))

    def _extended(self, data: Dataset, more: Dataset) -> Dataset:
        first = data.targets[0]
        later = more.targets[0].matched_to(first.layout, first.channels, "test", "the model")
        if _dated(first) and _dated(later) and later.index[0] <= first.index[-1]:  # type: ignore[index]
            raise ValueError(f"The test data begins at {later.index[0]}, but the series runs to {first.index[-1]}.")  # type: ignore[index]
        return self._dataset(first.followed_by(later).unwrapped())

    def _period(self, table: Table) -> int | None:
        if is_auto(self.period):
            return find_period(carry_forward(table.values), table.index)
        return None if self.period is None else check_integer("period", self.period, 1, len(table))

    def _lags(self, table: Table, horizon: int) -> Array:
        if not is_auto(self.lags):
            return np.arange(check_integer("lags", self.lags, 1, len(table)))
        if self.strategy == "recursive":
            return np.arange(1)
        lags = np.arange(max(1, min(_RECENT // table.channels, len(table) // 10)))
        if period := self._period(table):
            seasonal = np.append(-np.arange(1, horizon + 1) % period, period)[-2 * _RECENT :]
            lags = np.union1d(lags, seasonal)
        return lags

    def _task(self, data: Dataset) -> Direct:
        table, horizon = data.targets[0], check_integer("horizon", self.horizon, 1, MAX_HORIZON)
        kind = _STRATEGIES[check_choice("strategy", self.strategy, _STRATEGIES)]
        washout, lags = self._washout(len(table)), self._lags(table, horizon)
        start, reach = max(washout, int(lags[-1])), horizon if kind is Direct else 1
        if start + reach >= len(table):
            raise ValueError(
                f"The series has {len(table)} steps, too few for horizon={horizon} after {start} steps of washout and "
                "lags. Lower them or pass a longer series."
            )
        recipe = Recipe.of(carry_forward(table.values), lags, check_flag("scale", self.scale))
        task = kind(table.values, recipe, washout, horizon)
        if not len(task.usable):
            raise ValueError(f"Too much of y is missing: no stretch of {reach} steps has more than half its values.")
        return task

    def _fit(self, data: Dataset) -> Self:
        table, task = data.targets[0], self._task(data)
        reservoir, readout, ridge, end = self._train(task, Layout(table.layout.flat, None))
        settings = self.strategy, int(self.horizon), ridge, task.washout, self._period(table), end
        return self._adopt(_Fitted(reservoir, task.recipe, readout, table, *settings))

    def _adopt(self, fitted: _Fitted) -> Self:
        self._fitted, self.reservoir_ = fitted, fitted.reservoir
        self.ridge_, self.washout_, self.period_ = fitted.ridge, fitted.washout, fitted.period
        return self

    def _exam(self, data: Dataset, start: int) -> Exam:
        """Origins from the last training row on. If no whole horizon fits, the first alone, with the truth there is."""
        values, horizon = data.targets[0].values, self._fitted.horizon
        last = max(start - 1, len(values) - 1 - horizon)
        times = np.unique(np.linspace(start - 1, last, _EXAM_ORIGINS[self._fitted.strategy]).astype(int))
        return Exam(times, ahead(np.pad(values, ((0, horizon), (0, 0)), constant_values=np.nan), times, horizon))

    def _predictions(self, data: Dataset, times: Array) -> Array:
        return self._fitted.forecasts(data.targets[0].values, times, self._fitted.horizon)

    def _baselines(self, train: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        values, horizon = carry_forward(data.targets[0].values), self._fitted.horizon
        answers = {"last value": seasonal_last_value(values, times, horizon, 1)}
        if self.period_ and self.period_ > 1:
            answers["seasonal last value"] = seasonal_last_value(values, times, horizon, self.period_)
        strategy = "direct" if 4 * horizon < len(train) else self._fitted.strategy
        linear = ESNForecaster(NoReservoir(0), horizon=horizon, strategy=strategy, washout=0, period=self.period_)
        answers["ridge autoregression"] = linear._fit(train)._predictions(data, times)
        return answers


def _dated(table: Table) -> bool:
    return isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex)
