"""From a forecaster's parameters and data to its predictor and its calibration."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._arrays import Array, carry_forward
from echolet._blas import one_blas_thread
from echolet.models import archive
from echolet.models.base import Exam, washout_for
from echolet.models.dataset import Dataset
from echolet.models.engine import ANY_RIDGE, Ridge, check_room
from echolet.models.forecasting import choosing, strategy
from echolet.models.forecasting.anchor import Options
from echolet.models.forecasting.blending import DirectPredictor
from echolet.models.forecasting.direct import Direct, View, readout_lags, readout_steps
from echolet.models.forecasting.intervals import Calibration, check_level, growth_of
from echolet.models.forecasting.recursive import Recipe, Recursive, RecursivePredictor
from echolet.models.forecasting.series import Past, ahead
from echolet.models.forecasting.settings import MAX_HORIZON, Settings
from echolet.models.member import train_members
from echolet.reservoirs.reservoir import NoReservoir, Reservoir

Predictor = DirectPredictor | RecursivePredictor

_DIRECT_ROWS = 50_000  # the latest rows that a direct forecaster trains on, and reads before an origin
_PROBED_ROWS = 6000
# The recursive strategy has no anchor to fall back on when the series moves, so it has to win clearly.
_RECURSIVE_EDGE = 0.6
_ORIGINS, _EXAM_VALUES = (64, 2000), {"direct": 2_000_000, "recursive": 50_000}


def _latest(data: Dataset, settings: Settings) -> Dataset:
    return data.tail(_DIRECT_ROWS) if settings.strategy == "direct" else data


def make_task(data: Dataset, settings: Settings) -> Direct | Recursive:
    values, washout = data.targets[0].values, washout_for(settings.washout, len(data))
    if settings.strategy == "recursive":
        recipe = Recipe.of(carry_forward(values), np.arange(settings.lags or 1), settings.scale)
        return Recursive(values, recipe, washout, settings.horizon)
    check_room(values.shape[1] * len(readout_steps(settings.horizon, *values.shape)), 4)  # before the slow choices
    key = dataclasses.replace(settings, washout=None, members=1, calibration=0)
    with one_blas_thread():
        design = data.remembered(key, lambda: choosing.choose(data, settings))
    return Direct(View(design, Past.of(data, settings.horizon)), values, washout)


def _predictor(task: Direct | Recursive, reservoir: Reservoir, ridge: Ridge, members: int) -> Predictor:
    with one_blas_thread():
        if isinstance(task, Direct):
            return DirectPredictor.fit(task, reservoir, ridge, members)
        return RecursivePredictor(task.recipe, tuple(own for own, _ in train_members(reservoir, task, ridge, members)))


def choose_strategy(data: Dataset, settings: Settings) -> str:
    """Each strategy gets the best of a few small reservoirs on the first three quarters, and is judged on the rest."""
    if len(data) < max(strategy.FEWEST_ROWS, 8 * settings.horizon) or settings.needs_direct:
        return "direct"

    def judge() -> str:
        recent = data.tail(_PROBED_ROWS)
        head, answers = recent.head(len(recent) * 3 // 4), []
        probes = [dataclasses.replace(settings, strategy=name, washout=None) for name in ("recursive", "direct")]
        test = exam(recent, len(head), probes[0])
        for own in probes:
            try:
                task = make_task(head, own)
                predictor = _predictor(task, *strategy.best_probe(task), 3)
            except ValueError:  # too much of this part is missing
                return "direct"
            answers.append(predictor.forecasts(Past.of(recent, settings.horizon), test.times, settings.horizon))
        return "recursive" if strategy.error_ratio(answers[0], answers[1], test.truth) < _RECURSIVE_EDGE else "direct"

    return data.remembered(settings, judge)


def settled(data: Dataset, settings: Settings) -> Settings:
    if settings.strategy != "auto":
        return settings
    return dataclasses.replace(settings, strategy=choose_strategy(data, settings))


def exam(data: Dataset, start: int, settings: Settings, whole: bool = True) -> Exam:
    """Origins from the row before ``start`` on. With ``whole``, those that a horizon fits after, or else the first."""
    values, horizon = data.targets[0].values, settings.horizon
    last = max(start - 1, len(values) - 1 - (horizon if whole else 1))
    count = np.clip(_EXAM_VALUES[settings.strategy] // (horizon * values.shape[1]), *_ORIGINS)
    times = np.unique(np.linspace(start - 1, last, count).astype(np.int64))
    return Exam(times, ahead(np.pad(values, ((0, horizon), (0, 0)), constant_values=np.nan), times, horizon))


def _window(data: Dataset, origins: Array, settings: Settings) -> tuple[Past, Array]:
    """The part of the data that forecasts from these origins read, and the origins within it."""
    past = Past.of(data, settings.horizon)
    first = max(0, origins[0] + 1 - _DIRECT_ROWS) if settings.strategy == "direct" else 0
    return Past(past.values[first : origins[-1] + 1], past.inputs[first:]), origins - first


def autoregression(seen: Dataset, data: Dataset, times: Array, settings: Settings, period: int) -> Array:
    """Forecasts by plain ridge regression of the coming changes on recent and seasonal lags."""
    settings = dataclasses.replace(settings, strategy="direct")
    seen = _latest(seen, settings)
    values = seen.targets[0].values
    steps = readout_steps(settings.horizon, 2 * len(seen), values.shape[1])
    lags = readout_lags([period], steps, len(seen), values.shape[1], cycles=3)
    options = [Options(smoothing=False)] * values.shape[1]
    task = Direct(choosing.build(Past.of(seen, settings.horizon), options, settings, steps, lags), values, 0)
    ((member, _),) = train_members(NoReservoir(0), task, ANY_RIDGE, 1)
    alone = DirectPredictor(task.design, member.readout, (member,), np.eye(3, 1) * np.ones(values.shape[1]))
    return alone.forecasts(*_window(data, times, settings), settings.horizon)


@archive.stored("forecast")
@dataclass
class Fitted:
    """``reservoir`` and ``ridge`` are as they were asked for, so that the fit can be repeated for the calibration."""

    data: Dataset
    settings: Settings
    reservoir: Reservoir
    ridge: Ridge
    predictor: Predictor
    washout: int
    calibration: Calibration | None = None  # made when first needed, since it costs a second fit

    def __post_init__(self) -> None:
        predictor, settings, (series,) = self.predictor, self.settings, self.data.targets
        for table in series, *self.data.inputs:
            archive.check_shapes((table.values, (len(table if table.index is None else table.index), table.channels)))
        inputs, direct = sum(table.channels for table in self.data.inputs), isinstance(predictor, DirectPredictor)
        if predictor.lags[-1] >= len(series) or not predictor.members:
            raise ValueError("the lags reach past the history, or there is no reservoir")
        if not all(0 < member.end.steps < len(series) for member in predictor.members):
            raise ValueError("a state lies outside the series")
        if predictor.members[0].reservoir.n_features_in_ != series.channels + inputs or len(settings.future) != inputs:
            raise ValueError("the series does not have the channels of the reservoir")
        reach = predictor.design.steps[-1] if isinstance(predictor, DirectPredictor) else 1
        if settings.strategy != ("direct" if direct else "recursive") or not reach <= settings.horizon <= MAX_HORIZON:
            raise ValueError("the settings are not those of the predictor")
        if self.calibration:
            archive.check_shapes((self.calibration.growth, (settings.horizon, series.channels)))

    def forecasts(self, data: Dataset, origins: Array, steps: int) -> Array:
        """The rows after each of the rising ``origins``, from the values up to it: (origins, steps, channels)."""
        resume = data is self.data and origins[0] == len(data) - 1
        return self.predictor.forecasts(*_window(data, origins, self.settings), steps, resume)

    def calibrated(self) -> Calibration | None:
        """None if it is switched off, or if the rows are too few."""
        if self.calibration is None and (rows := self.settings.held_out(len(self.data))):
            try:
                self.calibration = self._calibrate(rows)
            except ValueError:  # the earlier rows cannot be fitted, or the later ones are all missing
                return None
        return self.calibration

    def _calibrate(self, rows: int) -> Calibration:
        data, settings, horizon = self.data, self.settings, self.settings.horizon
        head = data.head(len(data) - rows)
        earlier, test = fit(head, settings, self.reservoir, self.ridge), exam(data, len(head), settings, whole=False)
        if np.isnan(test.truth).all(axis=(0, 1)).any():
            raise ValueError("no value is known")
        if isinstance(earlier.predictor, DirectPredictor):
            predicted, linear = earlier.predictor.with_and_without(*_window(data, test.times, settings), horizon)
        else:
            predicted = earlier.forecasts(data, test.times, horizon)
            without = fit(head, dataclasses.replace(settings, members=1), NoReservoir(0), ANY_RIDGE)
            linear = without.forecasts(data, test.times, horizon)
        with np.errstate(over="ignore", invalid="ignore"):
            errors = np.abs(self.predictor.transformed(predicted) - self.predictor.transformed(test.truth))
        errors = np.where(np.isnan(test.truth), np.nan, np.nan_to_num(errors, nan=1e150).clip(0, 1e150))
        return Calibration(errors, growth_of(errors), rows, 1 - strategy.error_ratio(predicted, linear, test.truth))

    def bounds(self, predicted: Array, level: float, quiet: bool = False) -> tuple[Array, Array]:
        """The interval around forecasts (..., steps, channels)."""
        steps, horizon, level = predicted.shape[-2], self.settings.horizon, check_level(level)
        if (calibration := self.calibrated()) is None:
            cause = "calibration=0" if not self.settings.calibration else "too few known values to hold any out"
            raise ValueError(f"This model has no intervals, because it was fitted with {cause}.")
        if steps > horizon:
            raise ValueError(f"steps={steps} is past the horizon of {horizon} that the intervals were calibrated for.")
        if not quiet:
            calibration.warn(level)
        middle, widths = self.predictor.transformed(predicted), calibration.widths(level, steps)
        lower, upper = self.predictor.restored(middle - widths), self.predictor.restored(middle + widths)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)


def fit(data: Dataset, settings: Settings, reservoir: Reservoir, ridge: Ridge) -> Fitted:
    if settings.strategy == "auto":  # on the rows before the calibration's, whose errors must not have chosen anything
        settings = settled(data.head(len(data) - settings.held_out(len(data))), settings)
    task = make_task(_latest(data, settings), settings)
    return Fitted(data, settings, reservoir, ridge, _predictor(task, reservoir, ridge, settings.members), task.washout)
