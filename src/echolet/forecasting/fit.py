"""Fitting one series, and forecasting after any history of it."""

import copy
import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from echolet._support.arrays import Array, carry_forward, check_shapes, generator
from echolet._support.checks import check_integer
from echolet._support.limits import check_memory
from echolet._support.threads import one_blas_thread
from echolet.data.calendars.periods import find_period
from echolet.data.calendars.timeline import future_index
from echolet.data.dataset import Dataset
from echolet.engine.plan import Ridge
from echolet.forecasting.baselines import SMOOTHING, exponential_smoothing, plain_baselines
from echolet.forecasting.bounds import limits
from echolet.forecasting.errors.calibration import Calibration
from echolet.forecasting.errors.format1 import IntervalCalibration
from echolet.forecasting.errors.holdout import calibrate
from echolet.forecasting.forecast import Forecast, Wanted
from echolet.forecasting.past import Past
from echolet.forecasting.predictor import Predictor
from echolet.forecasting.preparation import Preparation
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.forecasting.recursive.reconstruction import reconstructed
from echolet.forecasting.recursive.task import Recursive
from echolet.forecasting.series.history import check_future, row_of_end
from echolet.forecasting.settings import MAX_HORIZON, Settings
from echolet.forecasting.strategy import STRATEGIES, choose_strategy
from echolet.forecasting.support import check_units
from echolet.reservoirs import Reservoir

_PATH_COPIES = 8  # of all paths, while they are drawn


def prepared(data: Dataset, settings: Settings) -> tuple[Preparation, Past]:
    """Of the rows that the strategy trains on."""
    seen = data.tail(STRATEGIES[settings.strategy].rows_read(settings))
    preparation = Preparation.of(seen, settings)
    return preparation, preparation.past(seen, settings)


@dataclass
class SeriesFit:
    data: Dataset
    settings: Settings
    requested: Reservoir  # this and the ridge are as they were asked for
    ridge: Ridge
    preparation: Preparation
    predictor: Predictor
    washout: int
    calibration: Calibration | IntervalCalibration | None = None
    history: Dataset | None = None  # the data as it stands after updates

    def __post_init__(self) -> None:
        predictor, settings, (series,) = self.predictor, self.settings, self.data.targets
        for table in series, *self.data.inputs, *self.latest.targets, *self.latest.inputs:
            check_shapes((table.values, (len(table if table.index is None else table.index), table.channels)))
        if predictor.lags[-1] >= len(series) or not predictor.members:
            raise ValueError("the lags reach past the history, or there is no reservoir")
        inputs = sum(table.channels for table in self.data.inputs)
        if predictor.width != series.channels + self.preparation.width(inputs) or len(settings.future) != inputs:
            raise ValueError("the series does not have the channels of the reservoir")
        if {len(settings.bounds), len(self.preparation.screens), len(predictor.bridged)} - {0, series.channels}:
            raise ValueError("the bounds or the screens are not those of the channels")
        reach = 1 if predictor.runs_free else predictor.reach
        if settings.strategy != predictor.strategy or not reach <= settings.horizon <= MAX_HORIZON:
            raise ValueError("the settings are not those of the predictor")
        if self.calibration and self.calibration.shape != (settings.horizon, series.channels):
            raise ValueError("the calibration is not that of this horizon")

    @classmethod
    def of(cls, data: Dataset, settings: Settings, reservoir: Reservoir, ridge: Ridge) -> Self:
        preparation, past = prepared(data, settings)
        with one_blas_thread():
            strategy = STRATEGIES[settings.strategy]
            choices = strategy.choose(past, settings)
            if settings.strategy == "auto":  # judged before the calibration's rows
                name = choose_strategy(past.part(0, len(past) - settings.held_out(len(past))), settings, choices)
                settings = dataclasses.replace(settings, strategy=name)
                if name != strategy.strategy:
                    return cls.of(data, settings, reservoir, ridge)
            task = strategy.task(past, settings, choices)
            predictor = strategy.train(task, reservoir, ridge, settings.members)
            if isinstance(predictor, RecursivePredictor) and isinstance(task, Recursive):
                predictor = reconstructed(predictor, task, past, settings, reservoir, ridge)
        fit = cls(data, settings, reservoir, ridge, preparation, predictor, past.washout(settings.washout))
        fit.calibrate()
        return fit

    def with_reservoir(self, reservoir: Reservoir, ridge: Ridge) -> Self:
        """Another instance with the same choices, and without quantiles."""
        settings, predictor = dataclasses.replace(self.settings, calibration=0), self.predictor
        with one_blas_thread():
            other = predictor.train(self._own_task, reservoir, ridge, settings.members)
        return dataclasses.replace(self, settings=settings, predictor=other, calibration=None)

    @functools.cached_property
    def _own_task(self) -> Any:
        """No reservoir has a part in it, so the other instances share it."""
        settings, predictor = dataclasses.replace(self.settings, calibration=0), self.predictor
        past = self.preparation.past(self.data.tail(predictor.rows_read(settings)), settings)
        return predictor.task(past, settings, predictor.choices)

    def calibrate(self) -> None:
        """Every fit ends with this. Only a pickle of format 1 or 2 can lack the quantiles that it should have."""
        if self.calibration is None and self.settings.calibration:
            self.calibration = self._measured_errors()

    def _measured_errors(self) -> Calibration:
        with one_blas_thread():
            return calibrate(self.predictor, self.own_past, self.settings, self.season(), self.requested, self.ridge)

    @property
    def latest(self) -> Dataset:
        """What it forecasts from, unless it is given a history."""
        return self.data if self.history is None else self.history

    def reading(self, history: Dataset) -> Self:
        """A copy that forecasts from the end of this history."""
        moved = copy.copy(self)
        vars(moved).update(vars(self), history=history)  # with what it has cached
        return moved

    @functools.cached_property
    def own_past(self) -> Past:
        return self.preparation.past(self.data, self.settings)

    def past(self, data: Dataset, steps: int = 0) -> Past:
        """With covariates for the horizon, or for more ``steps``."""
        if data is self.data and steps <= self.settings.horizon:
            return self.own_past
        return self.preparation.past(data, self.settings, max(steps, self.settings.horizon))

    def season(self) -> int:
        """The period of the seasonal baseline, and of MASE."""
        return round(self.settings.periods[0]) if self.settings.periods else self._found_period

    @functools.cached_property
    def _found_period(self) -> int:
        return find_period(carry_forward(self.own_past.values), self.data.calendar) or 1

    def issue(self, data: Dataset, steps: int | None, wanted: Wanted) -> Forecast:
        """The forecast after the end of ``data``."""
        steps = self.checked_steps(data, steps)
        past, end = self.past(data, steps), np.array([len(data) - 1])
        points = self.predictor.forecasts_after(past, end, steps, self.settings)
        if not (finite := np.isfinite(points[0]).all(axis=1)).all():
            raise ValueError(
                f"The forecast diverged at step {finite.argmin() + 1}. Raise ridge, or use strategy='direct'."
            )
        points = self.bounded(points, past, end)
        parts: dict[str, Any] = {}
        if len(wanted.levels):
            parts["quantiles"] = self.quantiles_after(data, past, end, points, wanted.levels)[0]
        if wanted.paths:
            parts["paths"] = self._paths(data, past, points, wanted)[0]
        if wanted.baselines:
            smoothed = exponential_smoothing(self.predictor, past, len(data), end, self.settings, self.season())
            plain = plain_baselines(data.targets[0].values, steps, self.season())
            parts["baselines"] = plain | {SMOOTHING: self.bounded(smoothed, past, end)[0, :steps]}
        notices = self.preparation.notices(data, past, steps)
        if self.data.calendar and not data.calendar and self.predictor.driven_share(0):
            notices.append("The history has no dates, so the ensemble that hears the calendar is left out. Give them.")
        return Forecast(future_index(data.index, steps, data.calendar), points[0], notices=notices, **parts)

    def checked_steps(self, data: Dataset, steps: int | None) -> int:
        horizon = self.settings.horizon
        steps = horizon if steps is None else check_integer("steps", steps, 1, MAX_HORIZON)
        if steps > horizon and not self.predictor.runs_free:
            raise ValueError(
                f"steps={steps} is past the horizon of {horizon} that this direct forecaster was fitted for. "
                "Fit it with a longer horizon, or with strategy='recursive'."
            )
        if len(data) <= (longest := int(self.predictor.lags[-1])):
            raise ValueError(f"history has {len(data)} steps, but this model looks back over {longest + 1}.")
        check_future(data, self.settings.future, steps)
        if self.preparation.holidays and data.calendar:
            self.preparation.holidays.check_covers(
                data.calendar.local_times(future_index(data.index, steps, data.calendar))
            )
        for channel, label in enumerate(data.targets[0].labels if data.targets[0] is not self.data.targets[0] else ()):
            check_units(self.data.targets[0].values[:, channel], data.targets[0].values[:, channel], label)
        return steps

    def points_after(self, past: Past, origins: Array, steps: int) -> Array:
        """The rows after each of the rising ``origins``, from the values up to it: (origins, steps, channels)."""
        return self.bounded(self.predictor.forecasts_after(past, origins, steps, self.settings), past, origins)

    def limits(self, past: Past, origins: Array) -> tuple[Array, Array]:
        """Each is (origins, channels)."""
        negative = (self.own_past.values < 0).any(axis=0) | np.logical_or.accumulate(past.values < 0)[origins]
        low, high = limits(self.settings.bounds or ((-np.inf, np.inf),), negative)
        reached = np.fmax.accumulate(past.values)[origins]
        return low, np.minimum(high, np.where(reached > self.predictor.capacities, np.inf, self.predictor.capacities))

    def bounded(self, values: Array, past: Past, origins: Array) -> Array:
        """For values (origins, steps, channels), or with one more axis."""
        low, high = (np.expand_dims(each, (1, *range(3, values.ndim))) for each in self.limits(past, origins))
        return values.clip(low, high)

    def quantiles_after(self, data: Dataset, past: Past, origins: Array, points: Array, levels: Array) -> Array:
        """(origins, steps, channels, levels). They never cross."""
        calibration = self._calibration_for(points)
        if isinstance(calibration, Calibration):
            values = calibration.quantiles(points, self._sizes(calibration, data, past, origins, points), levels)
        else:
            values = calibration.quantiles(points, levels, [base.transform for base in self.predictor.bases])
        order = np.argsort(levels)
        values[..., order] = np.maximum.accumulate(values[..., order], axis=-1)
        return self.bounded(values, past, origins)

    def _paths(self, data: Dataset, past: Past, points: Array, wanted: Wanted) -> Array:
        size = 8 * _PATH_COPIES * points.size * wanted.paths
        check_memory(size, f"Drawing {wanted.paths:,} paths", "Draw them in parts.")
        calibration = self._calibration_for(points)
        if not isinstance(calibration, Calibration):  # format 1 kept no signs, so the errors are measured again
            calibration = self._measured_errors()
        end = np.array([len(data) - 1])
        sizes = self._sizes(calibration, data, past, end, points)
        return self.bounded(calibration.paths(points, sizes, wanted.paths, generator(wanted.seed)), past, end)

    def _sizes(self, calibration: Calibration, data: Dataset, past: Past, origins: Array, points: Array) -> Array:
        forecasts = functools.partial(self.points_after, past, steps=self.settings.horizon)
        scales = functools.partial(self.predictor.error_scales, past, steps=self.settings.horizon)
        sizes = calibration.sizes(points, past, origins, row_of_end(self.data, data), forecasts, scales)
        if past.excess is None or not past.excess.any() or self.preparation.inputs is None:
            return sizes
        rows = origins[:, None] + np.arange(1, points.shape[1] + 1)
        for number, base in enumerate(self.predictor.bases):
            own, unknown = points[..., number], base.extrapolation(past.channel(number, self.preparation.inputs))[rows]
            moved = base.transform.undo(base.transform.apply(own) + unknown)
            sizes[..., number] = np.hypot(sizes[..., number], np.where(unknown > 0, moved - own, 0))
        return sizes

    def _calibration_for(self, points: Array) -> Calibration | IntervalCalibration:
        self.calibrate()
        if self.calibration is None:
            raise ValueError("This model has no intervals or quantiles, because it was fitted with calibration=0.")
        if (steps := points.shape[1]) > (horizon := self.settings.horizon):
            raise ValueError(f"steps={steps} is past the horizon of {horizon} that the intervals were calibrated for.")
        return self.calibration
