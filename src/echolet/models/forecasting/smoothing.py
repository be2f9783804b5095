"""Exponential smoothing of a seasonally adjusted series, and fitting its gains."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import optimize

from echolet._arrays import Array
from echolet._compiling import compiled

# A smoother is a row of these.
LEVEL, SLOPE, DAMPING, DRIFT, SWING, DECAY, SHORT, LONG = range(8)
GAINS = 8
LAST_VALUE = np.eye(1, GAINS)

_FITTED_STEPS = 3000
_SURPRISE, _SURPRISES = 3.5, 3  # this many errors in a row, each so many times the usual one, are a shift of level
_OUTLIER = 8.0  # a lone error is cut to this many times the usual one


@compiled
def _smooth(
    values: Array, gains: Array, trend: float, periods: Array, origins: Array, steps: Array, out: Array
) -> None:
    """Write to ``out[i, j]`` the forecast of ``steps[j]`` steps after ``origins[i]``.

    The state is a level, a damped slope, a swing that decays, and what is left of two seasons. A share of ``trend``
    is a steady drift. The level is a plain mean of the values since the last shift while that reacts more quickly.
    The swing follows what the other parts leave, and does not feed back into them, as in Taylor's (2003) method.
    """
    damping, decay, drift = gains[DAMPING], gains[DECAY], gains[DRIFT] * trend
    slopes, swings = np.empty(len(steps)), np.empty(len(steps))
    for j in range(len(steps)):
        slopes[j] = damping * (1 - damping ** float(steps[j])) / (1 - damping)
        swings[j] = decay ** float(steps[j])
    short, long = np.zeros(periods[0]), np.zeros(periods[1])
    level, slope, swing, usual = values[0], 0.0, 0.0, 0.0
    age, streak, done = 1, 0, 0
    for t in range(origins[-1] + 1):
        if t:
            level, slope, swing = level + drift + damping * slope, damping * slope, decay * swing
            a, b = t % periods[0], t % periods[1]
            unexpected = values[t] - level - swing - short[a] - long[b]
            surprise = (1 if unexpected > 0 else -1) if t > 20 and abs(unexpected) > _SURPRISE * usual else 0
            streak = streak + surprise if streak * surprise > 0 else surprise
            if abs(streak) == 1 and usual > 0:
                unexpected = min(max(unexpected, -_OUTLIER * usual), _OUTLIER * usual)
            usual += (abs(unexpected) - usual) / min(t, 100)
            age = 1 if abs(streak) == _SURPRISES else age + 1
            gain, error = max(gains[LEVEL], 1 / age), unexpected + swing
            level += gain * error
            slope += gains[LEVEL] * gains[SLOPE] * error
            short[a] += gains[SHORT] * error
            long[b] += gains[LONG] * error
            swing += gains[SWING] * (max(0.0, 1 - gain - gains[SHORT] - gains[LONG]) * error - swing)
        if t == origins[done]:
            for j in range(len(steps)):
                seasons = short[(t + steps[j]) % periods[0]] + long[(t + steps[j]) % periods[1]]
                out[done, j] = level + drift * steps[j] + slope * slopes[j] + swing * swings[j] + seasons
            done += 1


def trend_of(values: Array) -> float:
    """The slope of the least-squares line."""
    time = np.arange(len(values)) - (len(values) - 1) / 2
    return float(time @ values / (time @ time)) if len(values) > 3 else 0.0


def _whole(periods: Sequence[float]) -> list[int]:
    return [int(period) for period in periods if period == int(period)]


def smoothed(
    values: Array, gains: Array, trend: float, periods: Sequence[float], origins: Array, steps: Array
) -> Array:
    """Forecasts (origins, steps) from rising, distinct origins."""
    whole, out = _whole(periods) or [1], np.empty((len(origins), len(steps)))
    _smooth(values, gains, trend, np.array([whole[0], whole[-1]]), origins, steps, out)
    return out


def some_steps(horizon: int) -> Array:
    """A few steps that stand for the whole horizon."""
    return np.unique(np.ceil((np.arange(5) + 0.3) / 5 * horizon).astype(np.int64))


def fit_smoothers(values: Array, periods: Sequence[float], horizon: int) -> Array:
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
            return float(np.log(size(smoothed(values, gains, trend, periods, origins, steps) - truth).mean() + 1e-24))

        start = np.arcsin(np.sqrt((first - low) / (high - low)))
        simplex = np.vstack([start, start + 0.35 * np.eye(len(start))])
        options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 3e-4, "maxfev": 45 * len(start)}
        error(optimize.minimize(error, start, method="Nelder-Mead", options=options).x)
        return gains

    one, several = some_steps(1), some_steps(max(1, min(horizon, len(values) // 6)))
    seasonal = dict.fromkeys([SHORT, LONG][: len(_whole(periods))], (0, 0.03, 0.4))
    every = {LEVEL: (0, 0.15, 1), SLOPE: (0, 0.02, 0.3), SWING: (0, 0.4, 1), DECAY: (0, 0.6, 0.99), **seasonal}
    return np.array(
        [
            fitted({DRIFT: 0.5}, {LEVEL: (0.1, 0.4, 1)}, one, np.square),
            fitted({}, {LEVEL: (0.02, 0.4, 1), SLOPE: (0, 0.1, 1), DAMPING: (0.8, 0.9, 0.98)}, one, np.square),
            fitted({DRIFT: 0.5, DAMPING: 0.9}, every, several, np.abs),
        ]
    )
