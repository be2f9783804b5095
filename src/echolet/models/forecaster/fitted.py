"""All that a forecaster has learned, as it is saved."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array, as_table, carry_forward, check_shapes
from echolet._support.checks import check_integer
from echolet.data.calendars.periods import find_period
from echolet.engine.plan import ANY_RIDGE, Ridge
from echolet.models.dataset import Dataset
from echolet.models.forecaster.baselines import autoregression, seasonal_last_value
from echolet.models.forecaster.blend import DirectPredictor
from echolet.models.forecaster.history import Past, as_data, check_future, with_inputs
from echolet.models.forecaster.intervals import IntervalCalibration, growth_of
from echolet.models.forecaster.predictor import Predictor, latest, make_task, origins_from, train_predictor, window
from echolet.models.forecaster.remarks import remarks
from echolet.models.forecaster.settings import MAX_HORIZON, Settings
from echolet.models.forecaster.strategy import error_ratio, settled
from echolet.models.protocols import Forecaster, TestSet
from echolet.reservoirs import Reservoir
from echolet.reservoirs.reservoir import NoReservoir
from echolet.storage.registry import stored

_HUGE = 1e150  # stands for the error of a run that diverged, and can still be squared
_DRIVEN_ROWS = 20_000  # the latest, for the diagnostics


@stored("forecast")
@dataclass
class ForecasterFit(Forecaster):
    """``requested`` and ``ridge`` are as they were asked for, so that the fit can be repeated for the calibration."""

    data: Dataset
    settings: Settings
    requested: Reservoir
    ridge: Ridge
    predictor: Predictor
    washout: int
    calibration: IntervalCalibration | None = None  # made when first needed, since it costs a second fit

    def __post_init__(self) -> None:
        predictor, settings, (series,) = self.predictor, self.settings, self.data.targets
        for table in series, *self.data.inputs:
            check_shapes((table.values, (len(table if table.index is None else table.index), table.channels)))
        inputs, direct = sum(table.channels for table in self.data.inputs), isinstance(predictor, DirectPredictor)
        if predictor.lags[-1] >= len(series) or not predictor.members:
            raise ValueError("the lags reach past the history, or there is no reservoir")
        if not all(0 < member.end.steps < len(series) for member in predictor.members):
            raise ValueError("a state lies outside the series")
        if predictor.members[0].reservoir.n_features_in_ != series.channels + inputs or len(settings.future) != inputs:
            raise ValueError("the series does not have the channels of the reservoir")
        reach = predictor.feature_map.steps[-1] if isinstance(predictor, DirectPredictor) else 1
        if settings.strategy != ("direct" if direct else "recursive") or not reach <= settings.horizon <= MAX_HORIZON:
            raise ValueError("the settings are not those of the predictor")
        if self.calibration:
            check_shapes((self.calibration.growth, (settings.horizon, series.channels)))

    @classmethod
    def of(cls, data: Dataset, settings: Settings, reservoir: Reservoir, ridge: Ridge) -> "ForecasterFit":
        if settings.strategy == "auto":  # on the rows before the calibration's, whose errors must choose nothing
            settings = settled(data.head(len(data) - settings.held_out(len(data))), settings)
        task = make_task(latest(data, settings), settings)
        predictor = train_predictor(task, reservoir, ridge, settings.members)
        return cls(data, settings, reservoir, ridge, predictor, task.washout)

    @functools.cached_property
    def reservoir(self) -> Reservoir:  # type: ignore[override]
        return self.predictor.members[0].reservoir

    @functools.cached_property
    def horizon(self) -> int:  # type: ignore[override]
        return self.settings.horizon

    @functools.cached_property
    def future(self) -> tuple[bool, ...]:  # type: ignore[override]
        return self.settings.future

    def forecast(self, data: Dataset, steps: int | None = None) -> Array:
        horizon = self.horizon
        steps = horizon if steps is None else check_integer("steps", steps, 1, MAX_HORIZON)
        if self.settings.strategy == "direct" and steps > horizon:
            raise ValueError(
                f"steps={steps} is past the horizon of {horizon} that this direct forecaster was fitted for. "
                "Fit it with a longer horizon, or with strategy='recursive'."
            )
        if len(data) <= (longest := int(self.predictor.lags[-1])):
            raise ValueError(f"history has {len(data)} steps, but this model looks back over {longest + 1}.")
        check_future(data, self.settings.future, steps)
        values = self.forecasts(data, np.array([len(data) - 1]), steps)[0]
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise ValueError(
                f"The forecast diverged at step {finite.argmin() + 1}. Raise ridge, or use strategy='direct'."
            )
        return values

    def as_history(self, history: Any, X: Any = None) -> Dataset:
        if history is None:
            return self.data if X is None else with_inputs(self.data, X)
        return as_data(history, X, "history").matched_to(self.data, "history")

    def drive(self, data: Any) -> Array:
        parts = [data]
        if data is not None and self.data.inputs:  # one table holds the targets, and then the covariates
            table = as_table(data, "data", missing=True).matched_to(*self.input_layout(), "data", "the model")
            parts = np.hsplit(table.values, [self.data.targets[0].channels])
        return self.predictor.drive(Past.of(self.as_history(*parts).tail(_DRIVEN_ROWS), 0))

    def test_set(self, data: Dataset, start: int) -> TestSet:
        return origins_from(data, start, self.settings)

    def predictions(self, data: Dataset, times: Array) -> Array:
        return self.forecasts(data, times, self.horizon)

    def season(self) -> int:
        given, series = self.settings.periods, self.data.targets[0]
        return round(given[0]) if given else find_period(carry_forward(series.values), series.index) or 1

    def baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        values = carry_forward(data.targets[0].values)
        answers = {"last value": seasonal_last_value(values, times, self.horizon, 1)}
        if (period := self.season()) > 1:
            answers["seasonal last value"] = seasonal_last_value(values, times, self.horizon, period)
        return answers | {"ridge autoregression": autoregression(seen, data, times, self.settings, period)}

    def remarks(self) -> list[str]:
        return remarks(self.predictor, self.data, self.settings, self.calibrated())

    def shortfall(self, level: float) -> str | None:
        return calibration.shortfall(level) if (calibration := self.calibrated()) else None

    def forecasts(self, data: Dataset, origins: Array, steps: int) -> Array:
        """The rows after each of the rising ``origins``, from the values up to it: (origins, steps, channels)."""
        resume = data is self.data and origins[0] == len(data) - 1
        return self.predictor.forecasts(*window(data, origins, self.settings), steps, resume)

    def calibrated(self) -> IntervalCalibration | None:
        """None if it is switched off, or if the rows are too few."""
        if self.calibration is None and (rows := self.settings.held_out(len(self.data))):
            try:
                self.calibration = self._calibrate(rows)
            except ValueError:  # the earlier rows cannot be fitted, or the later ones are all missing
                return None
        return self.calibration

    def _calibrate(self, rows: int) -> IntervalCalibration:
        data, settings, horizon = self.data, self.settings, self.settings.horizon
        head = data.head(len(data) - rows)
        earlier = self.of(head, settings, self.requested, self.ridge)
        test = origins_from(data, len(head), settings, whole=False)
        if np.isnan(test.truth).all(axis=(0, 1)).any():
            raise ValueError("no value is known")
        if isinstance(earlier.predictor, DirectPredictor):
            predicted, linear = earlier.predictor.with_and_without(*window(data, test.times, settings), horizon)
        else:
            predicted = earlier.forecasts(data, test.times, horizon)
            without = self.of(head, dataclasses.replace(settings, members=1), NoReservoir(0), ANY_RIDGE)
            linear = without.forecasts(data, test.times, horizon)
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.abs(self.predictor.transformed(predicted) - self.predictor.transformed(test.truth))
        errors = np.where(np.isnan(test.truth), np.nan, np.nan_to_num(errors, nan=_HUGE).clip(0, _HUGE))
        return IntervalCalibration(errors, growth_of(errors), rows, 1 - error_ratio(predicted, linear, test.truth))

    def interval(self, predicted: Array, level: float) -> tuple[Array, Array] | None:
        steps, horizon = predicted.shape[-2], self.horizon
        if (calibration := self.calibrated()) is None:
            return None
        if steps > horizon:
            raise ValueError(f"steps={steps} is past the horizon of {horizon} that the intervals were calibrated for.")
        middle, widths = self.predictor.transformed(predicted), calibration.widths(level, steps)
        lower, upper = self.predictor.restored(middle - widths), self.predictor.restored(middle + widths)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)
