"""Exponential smoothing of a seasonally adjusted series, and fitting its gains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from echolet._support.arrays import Array
from echolet._support.compiling import compiled
from echolet.storage.registry import stored

# A smoother is a row of these.
LEVEL, SLOPE, DAMPING, DRIFT, AR_ERROR, DECAY, SHORT, LONG = range(8)
GAINS = 8
LAST_VALUE = np.eye(1, GAINS)

_FITTED_STEPS = 3000  # the latest. More would not change the gains.


@stored("shift rules")
@dataclass(frozen=True)
class ShiftRules:
    """How a smoother tells a shift of level from an outlier. Sizes are multiples of the usual error."""

    surprise: float = 3.5
    streak: int = 3  # so many surprises of one sign in a row are a shift
    outlier: float = 8.0  # a lone surprise is cut to this
    warm_up: int = 20  # steps before the usual error is trusted
    span: int = 100  # of the moving mean that it is


@compiled
def _smooth(
    values: Array, gains: Array, shifts: Array, trend: float, periods: Array, origins: Array, steps: Array, out: Array
) -> None:
    """Write to ``out[i, j]`` the forecast of ``steps[j]`` steps after ``origins[i]``.

    The state is a level, a damped slope, an autoregressive error, and what is left of two seasons. A share of ``trend``
    is a steady drift. The level is a plain mean of the values since the last shift while that reacts more quickly.
    That error follows what the other parts leave, and does not feed back into them, as in Taylor's (2003) method.
    """
    surprising, shifting, outlier, warm_up, span = shifts
    damping, decay, drift = gains[DAMPING], gains[DECAY], gains[DRIFT] * trend
    slopes, ar_decays = np.empty(len(steps)), np.empty(len(steps))
    for j in range(len(steps)):
        slopes[j] = damping * (1 - damping ** float(steps[j])) / (1 - damping)
        ar_decays[j] = decay ** float(steps[j])
    short, long = np.zeros(periods[0]), np.zeros(periods[1])
    level, slope, ar_error, usual = values[0], 0.0, 0.0, 0.0
    age, streak, done = 1, 0, 0
    for t in range(origins[-1] + 1):
        if t:
            level, slope, ar_error = level + drift + damping * slope, damping * slope, decay * ar_error
            a, b = t % periods[0], t % periods[1]
            unexpected = values[t] - level - ar_error - short[a] - long[b]
            surprise = (1 if unexpected > 0 else -1) if t > warm_up and abs(unexpected) > surprising * usual else 0
            streak = streak + surprise if streak * surprise > 0 else surprise
            if abs(streak) == 1 and usual > 0:
                unexpected = min(max(unexpected, -outlier * usual), outlier * usual)
            usual += (abs(unexpected) - usual) / min(t, span)
            age = 1 if abs(streak) == shifting else age + 1
            gain, error = max(gains[LEVEL], 1 / age), unexpected + ar_error
            level += gain * error
            slope += gains[LEVEL] * gains[SLOPE] * error
            short[a] += gains[SHORT] * error
            long[b] += gains[LONG] * error
            ar_error += gains[AR_ERROR] * (max(0.0, 1 - gain - gains[SHORT] - gains[LONG]) * error - ar_error)
        if t == origins[done]:
            for j in range(len(steps)):
                seasons = short[(t + steps[j]) % periods[0]] + long[(t + steps[j]) % periods[1]]
                out[done, j] = level + drift * steps[j] + slope * slopes[j] + ar_error * ar_decays[j] + seasons
            done += 1


def trend_of(values: Array) -> float:
    """The slope of the least-squares line."""
    time = np.arange(len(values)) - (len(values) - 1) / 2
    return float(time @ values / (time @ time)) if len(values) > 3 else 0.0


def _whole(periods: Sequence[float]) -> list[int]:
    return [int(period) for period in periods if period == int(period)]


def smoothed(
    values: Array,
    gains: Array,
    shifts: ShiftRules,
    trend: float,
    periods: Sequence[float],
    origins: Array,
    steps: Array,
) -> Array:
    """Forecasts (origins, steps) from rising, distinct origins."""
    whole, out = _whole(periods) or [1], np.empty((len(origins), len(steps)))
    rules = np.array([shifts.surprise, shifts.streak, shifts.outlier, shifts.warm_up, shifts.span], float)
    _smooth(values, gains, rules, trend, np.array([whole[0], whole[-1]]), origins, steps, out)
    return out


def some_steps(horizon: int) -> Array:
    """A few steps that stand for the whole horizon."""
    return np.unique(np.ceil((np.arange(5) + 0.3) / 5 * horizon).astype(np.int64))


def judged_horizon(horizon: int, rows: int) -> int:
    """At most a sixth of the series, so that its second half holds three forecasts that do not overlap."""
    return max(1, min(horizon, rows // 6))


def fit_smoothers(values: Array, shifts: ShiftRules, periods: Sequence[float], horizon: int) -> Array:
    """Three smoothers: the theta method, a damped trend, and one with every part that is fitted on many steps ahead."""
    values = values[-_FITTED_STEPS:]
    trend = trend_of(values)

    def fitted(
        fixed: dict[int, float],
        free: Mapping[int, tuple[float, float, float]],
        steps: Array,
        size: Callable[..., Array],
    ) -> Array:
        """``free`` holds each gain's least, first and greatest value."""
        gains, names = np.zeros(GAINS), list(free)
        low, first, high = np.array(list(free.values())).T
        gains[list(fixed)], gains[names] = list(fixed.values()), first
        origins = np.arange(min(2, len(values) // 4), len(values) - steps[-1])
        if len(origins) < 3:
            return gains
        truth = values[origins[:, None] + steps]

        def error(angles: Array) -> float:
            gains[names] = low + (high - low) * np.sin(angles) ** 2
            forecasts = smoothed(values, gains, shifts, trend, periods, origins, steps)
            return float(np.log(size(forecasts - truth).mean() + 1e-24))

        start = np.arcsin(np.sqrt((first - low) / (high - low)))
        simplex = np.vstack([start, start + 0.35 * np.eye(len(start))])
        options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 3e-4, "maxfev": 45 * len(start)}
        error(optimize.minimize(error, start, method="Nelder-Mead", options=options).x)
        return gains

    one, several = some_steps(1), some_steps(judged_horizon(horizon, len(values)))
    seasonal = dict.fromkeys([SHORT, LONG][: len(_whole(periods))], (0, 0.03, 0.4))
    every = {LEVEL: (0, 0.15, 1), SLOPE: (0, 0.02, 0.3), AR_ERROR: (0, 0.4, 1), DECAY: (0, 0.6, 0.99), **seasonal}
    return np.array(
        [
            fitted({DRIFT: 0.5}, {LEVEL: (0.1, 0.4, 1)}, one, np.square),
            fitted({}, {LEVEL: (0.02, 0.4, 1), SLOPE: (0, 0.1, 1), DAMPING: (0.8, 0.9, 0.98)}, one, np.square),
            fitted({DRIFT: 0.5, DAMPING: 0.9}, every, several, np.abs),
        ]
    )
