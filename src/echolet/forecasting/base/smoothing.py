"""Exponential smoothing of a seasonally adjusted series."""

import enum
from collections.abc import Sequence

import numpy as np

from echolet._support.arrays import Array
from echolet._support.compiling import compiled, inlined, internal
from echolet.forecasting.base.seasons import Adjusted, season_at


class Gain(enum.IntEnum):
    """A smoother is a row of these."""

    LEVEL, SLOPE, DAMPING, DRIFT, AR_ERROR, DECAY, SHORT, LONG = range(8)


LEVEL, SLOPE, DAMPING, DRIFT, AR_ERROR, DECAY, SHORT, LONG = map(int, Gain)  # for the kernels


def level_smoothers(gains: Sequence[float]) -> Array:
    """Simple exponential smoothing with each of these gains. A gain of 1 repeats the last value."""
    return np.array(gains, float)[:, None] * np.eye(1, len(Gain))


@internal
def smooth(
    series: tuple[Array, ...], gains: Array, shifts: Array, trend: float, origins: Array, steps: Array, out: Array
) -> None:
    """Write to ``out[i, j]`` the forecast of ``steps[j]`` steps after ``origins[i]``, which rise.

    ``series`` holds the values, the marks of their restarts, their clock, and two whole periods. The state is a level,
    a damped slope, an autoregressive error, and what is left of the two seasons. A share of ``trend`` is a steady
    drift. The level is a plain mean of the values since the last shift while that reacts more quickly. The error
    follows what the other parts leave, and does not feed back into them, as in Taylor's (2003) method. Over a missing
    value the state only moves on.
    """
    values, restarts, clock, periods = series
    surprising, shifting, outlier, warm_up, span, steepest, slope_warm_up, _, _ = shifts
    damping, decay, drift = gains[DAMPING], gains[DECAY], gains[DRIFT] * trend
    seasonal = gains[SHORT] > 0 or gains[LONG] > 0
    slopes, ar_decays = np.empty(len(steps)), np.empty(len(steps))
    for j in range(len(steps)):
        slopes[j] = damping * (1 - damping ** float(steps[j])) / (1 - damping)
        ar_decays[j] = decay ** float(steps[j])
    short, long = np.zeros(periods[0]), np.zeros(periods[1])
    level = np.nan
    slope = last_slope = ar_error = usual = 0.0
    streak = seen = done = last = 0
    age = 1  # rows since the last shift
    for t in range(origins[-1] + 1):
        slope *= damping
        level = level + drift + slope
        ar_error *= decay
        if np.isnan(level):
            level = values[t]
        elif not np.isnan(values[t]):
            seen += 1
            a, b = (clock[t] % periods[0], clock[t] % periods[1]) if seasonal else (0, 0)
            innovation = values[t] - level - ar_error - short[a] - long[b]
            is_large = seen > warm_up and abs(innovation) > surprising * usual
            sign = (1 if innovation > 0 else -1) if is_large else 0
            streak = streak + sign if streak * sign > 0 else sign
            if is_large and t - last > shifting:  # it moved during a gap, so it goes on from here as it did before
                level += innovation
                slope = last_slope
                innovation, streak, age = 0.0, 0, 0
            if abs(streak) == 1 and usual > 0 and not restarts[t]:
                innovation = min(max(innovation, -outlier * usual), outlier * usual)
            usual += (abs(innovation) - usual) / min(seen, span)
            age = 1 if abs(streak) == shifting or restarts[t] else age + 1
            gain = max(gains[LEVEL], 1 / age)
            error = innovation + ar_error
            level += gain * error
            most = steepest * usual if seen > slope_warm_up and steepest < np.inf else np.inf
            slope += gains[LEVEL] * gains[SLOPE] * min(max(error, -most), most)
            short[a] += gains[SHORT] * error
            long[b] += gains[LONG] * error
            ar_error += gains[AR_ERROR] * (max(0.0, 1 - gain - gains[SHORT] - gains[LONG]) * error - ar_error)
            last, last_slope = t, slope
        if t == origins[done]:
            for j in range(len(steps)):
                out[done, j] = level + drift * steps[j] + slope * slopes[j] + ar_error * ar_decays[j]
                if seasonal:
                    tick = tick_at(clock, t + steps[j])
                    out[done, j] += short[tick % periods[0]] + long[tick % periods[1]]
            done += 1


@inlined
def tick_at(clock: Array, row: int) -> int:
    """Past its end the clock goes on by one a row."""
    last = len(clock) - 1
    return clock[min(row, last)] + max(row - last, 0)


@compiled
def trend_of(values: Array, shifts: Array) -> float:
    """The slope of the least-squares line through the known values, or a multiple of their mean change.

    The second counts as far as it stands above its standard error, and the series is short.
    """
    steady, steady_rows = shifts[-2], shifts[-1]
    count, middle, first, last, jitter = 0, 0.0, 0, 0, 0.0
    for t in range(len(values)):
        if not np.isnan(values[t]):
            first = first if count else t
            jitter += (values[t] - values[last]) ** 2 / (t - last) if count else 0.0
            count, middle, last = count + 1, middle + t, t
    if count <= 3:
        return 0.0
    product, square = 0.0, 0.0
    for t in range(len(values)):
        if not np.isnan(values[t]):
            product += (t - middle / count) * values[t]
            square += (t - middle / count) ** 2
    slope = product / square
    if not steady or values[last] == values[first]:
        return slope
    change = (values[last] - values[first]) / (last - first)
    variance = max(jitter - change**2 * (last - first), 0.0) / (count - 2) / (last - first)
    share = change**2 / (change**2 + variance) / (1 + (count / steady_rows) ** 2)
    return slope + share * (steady * change - slope)


@compiled
def _each_forecast(
    series: tuple[Array, ...],
    seasons: tuple[Array, ...],
    window: int,
    smoothers: Array,
    shifts: Array,
    origins: Array,
    steps: Array,
    out: Array,
) -> None:
    """Each stretch that holds origins adjusts its own past, over which the smoothers run afresh."""
    values, restarts, clock, whole = series
    periods, patterns, firsts, starts, stretches = seasons
    low = 0
    while low < len(origins):
        stretch, high = stretches[low], low + 1
        while high < len(origins) and stretches[high] == stretch:
            high += 1
        start = max(0, firsts[stretch] - window)
        while start and np.isnan(values[start]):
            start -= 1
        past, own = np.empty(origins[high - 1] + 1 - start), np.empty(high - low, np.int64)
        pattern, begun = patterns[stretch], starts[stretch]
        for t in range(len(past)):
            past[t] = values[start + t] - season_at(pattern, periods, len(periods), clock[start + t] - begun)
        for i in range(high - low):
            own[i] = origins[low + i] - start
        trend = trend_of(past[: firsts[stretch] + 1 - start], shifts)
        own_series = past, restarts[start:], clock[start:], whole
        for k in range(len(smoothers)):
            smooth(own_series, smoothers[k], shifts, trend, own, steps, out[k][low:high])
        low = high


def as_series(adjusted: Adjusted, values: Array) -> tuple[Array, ...]:
    """What ``smooth`` takes, for ``values`` that stand for the last of the adjusted ones."""
    whole = adjusted.whole_periods or [1]
    first = len(adjusted.values) - len(values)
    return values, adjusted.restarts[first:], adjusted.clock[first:], np.array([whole[0], whole[-1]])


def each_forecast(adjusted: Adjusted, smoothers: Array, origins: Array, steps: Array) -> Array:
    """(smoothers, origins, steps) from rising, distinct origins, seasons included."""
    out = np.empty((len(smoothers), len(origins), len(steps)))
    seasons = adjusted.periods, adjusted.patterns, adjusted.firsts, adjusted.starts, adjusted.stretch_of(origins)
    series, origins = as_series(adjusted, adjusted.values), np.ascontiguousarray(origins)
    _each_forecast(series, seasons, adjusted.window, smoothers, adjusted.shifts.vector, origins, steps, out)
    return out + adjusted.seasons_ahead(origins, steps)
