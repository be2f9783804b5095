"""Three exponential smoothers: the theta method, a damped trend, and one with every part."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet._support.compiling import compiled, internal
from echolet.forecasting.base.judging import Judging
from echolet.forecasting.base.method import method
from echolet.forecasting.base.seasons import Adjusted
from echolet.forecasting.base.smoothing import Gain, as_series, each_forecast, level_smoothers, smooth, trend_of
from echolet.forecasting.estimand import Estimand

Range = tuple[float, float, float]  # a gain's least, first and greatest value


@method("smoothers")
@dataclass(frozen=True)
class Smoothers:
    """The ranges were set on M1, M3 and tourism."""

    gains: Array = field(default_factory=lambda: level_smoothers([1.0]))  # a row for each smoother
    theta_level: Range = (0.1, 0.4, 1)
    trend_level: Range = (0.02, 0.4, 1)
    slow_level: Range = (0.005, 0.1, 1)  # in place of those two, for the mean of noisy counts
    trend_slope: Range = (0.05, 0.15, 0.5)
    trend_damping: Range = (0.75, 0.85, 0.98)
    level: Range = (0, 0.15, 1)  # this and the next are those of the smoother with every part
    slope: Range = (0, 0.02, 0.3)
    ar_error: Range = (0, 0.4, 1)
    decay: Range = (0, 0.6, 0.99)
    season: Range = (0, 0.03, 0.4)
    damping: float = 0.9
    drifts: tuple[float, float, float] = (0.5, 0.3, 0.5)  # the three smoothers' shares of the fitted line's slope
    rows: int = 3000  # the latest, that are fitted on. More would not change the gains.
    short: int = 0  # in format 2, the rows up to which a series is adjusted by its last patterns throughout
    # Of the simplex: its first size, the size and the range of log errors that end it, and its evaluations a gain.
    simplex: tuple[float, float, float, float] = (0.35, 0.02, 3e-4, 45.0)
    judging: Judging = field(default_factory=Judging)

    def __post_init__(self) -> None:
        check_shapes((self.gains, (len(self.gains), len(Gain))))

    @property
    def members(self) -> int:
        return len(self.gains)

    def forecasts(self, series: Adjusted, origins: Array, steps: Array) -> Array:
        return each_forecast(series, self.gains, origins, steps)

    def fit(self, series: Adjusted, horizon: int, estimand: Estimand) -> Self:
        """The first two are fitted on the squared error of one step, and the third on the whole horizon."""
        values = (series.causal if len(series.values) > self.short else series.latest)[-self.rows :]
        trend = trend_of(values, series.shifts.vector)
        one, several = np.ones(1, np.int64), self.judging.steps(horizon, len(values))

        def fitted(fixed: Mapping[Gain, float], free: Mapping[Gain, Range], steps: Array, squared: bool) -> Array:
            gains, names = np.zeros(len(Gain)), np.array(list(free))
            low, first, high = ranges = np.array(list(free.values()), float).T.copy()
            gains[list(fixed)] = list(fixed.values())
            gains[names] = first
            origins = np.arange(min(2, len(values) // 4), len(values) - steps[-1])
            if len(origins) >= 3:
                angles = np.arcsin(np.sqrt((first - low) / (high - low)))
                simplex = angles + self.simplex[0] * np.eye(len(free) + 1, len(free), -1)
                forecasts = np.empty((len(origins), len(steps)))
                data = as_series(series, values), series.shifts.vector, trend
                problem = *data, origins, steps, squared, names, ranges, forecasts
                _minimise(problem, simplex, np.array(self.simplex[1:]), gains)
            return gains

        seasons = dict.fromkeys([Gain.SHORT, Gain.LONG][: len(series.whole_periods)], self.season)
        errors = {Gain.AR_ERROR: self.ar_error, Gain.DECAY: self.decay, **seasons}
        if estimand == Estimand.INTERMITTENT:  # too noisy to show a trend
            slow = {Gain.LEVEL: self.slow_level}
            slowest = level_smoothers(self.slow_level[:1])[0]
            found = [slowest, fitted({}, slow, several, True), fitted({}, slow | errors, several, True)]
        else:
            mean = estimand == Estimand.MEAN
            theta = {Gain.LEVEL: self.slow_level if mean else self.theta_level}
            damped = {Gain.LEVEL: self.slow_level if mean else self.trend_level}
            damped |= {Gain.SLOPE: self.trend_slope, Gain.DAMPING: self.trend_damping}
            every = {Gain.LEVEL: self.level, Gain.SLOPE: self.slope, **errors}
            found = [
                fitted({Gain.DRIFT: self.drifts[0]}, theta, one, True),
                fitted({Gain.DRIFT: self.drifts[1]}, damped, one, True),
                fitted({Gain.DRIFT: self.drifts[2], Gain.DAMPING: self.damping}, every, several, mean),
            ]
        return dataclasses.replace(self, gains=np.array(found))


@internal
def _error(problem: tuple, angles: Array, gains: Array) -> float:
    """The logarithm of the mean error. Each free gain moves within its range as the squared sine of an angle."""
    series, shifts, trend, origins, steps, squared, names, ranges, forecasts = problem
    for i in range(len(names)):
        gains[names[i]] = ranges[0, i] + (ranges[2, i] - ranges[0, i]) * np.sin(angles[i]) ** 2
    smooth(series, gains, shifts, trend, origins, steps, forecasts)
    total = 0.0
    for i in range(len(origins)):
        for j in range(len(steps)):
            miss = forecasts[i, j] - series[0][origins[i] + steps[j]]
            if not np.isnan(miss):
                total += miss * miss if squared else abs(miss)
    return np.log(total / forecasts.size + 1e-24)


@compiled
def _minimise(problem: tuple, simplex: Array, limits: Array, gains: Array) -> None:
    """Nelder and Mead's method, which leaves the best gains in ``gains``."""
    last_size, flat, evaluations = limits
    size = simplex.shape[1]
    errors, centre, trials = np.empty(size + 1), np.empty(size), np.empty((2, size))
    for k in range(size + 1):
        errors[k] = _error(problem, simplex[k], gains)
    used, best = size + 1, 0
    while True:
        worst, second, reach = 0, -np.inf, 0.0
        for k in range(size + 1):
            best = k if errors[k] < errors[best] else best
            worst = k if errors[k] >= errors[worst] else worst
        for i in range(size):
            centre[i] = -simplex[worst, i] / size
            for k in range(size + 1):
                centre[i] += simplex[k, i] / size
                reach = max(reach, abs(simplex[k, i] - simplex[best, i]))
                second = second if k == worst else max(second, errors[k])
        if used >= evaluations * size or (reach <= last_size and errors[worst] - errors[best] <= flat):
            break
        # The worst point is reflected, and then perhaps moved further out or pulled back in.
        stride, reflected, kept, error = 1.0, np.inf, 0, np.inf
        for attempt in range(2):
            for i in range(size):
                trials[attempt, i] = centre[i] + stride * (centre[i] - simplex[worst, i])
            own, used = _error(problem, trials[attempt], gains), used + 1
            if own <= error:
                kept, error = attempt, own
            if not attempt:
                reflected = own
                if errors[best] <= own < second:
                    break
                stride = 2.0 if own < errors[best] else 0.5 if own < errors[worst] else -0.5
        if reflected < second or (kept and error < errors[worst]):
            errors[worst] = error
            for i in range(size):
                simplex[worst, i] = trials[kept, i]
            continue
        for k in range(size + 1):
            if k != best:
                for i in range(size):
                    simplex[k, i] = (simplex[k, i] + simplex[best, i]) / 2
                errors[k], used = _error(problem, simplex[k], gains), used + 1
    _error(problem, simplex[best], gains)
