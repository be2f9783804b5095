"""Seasonal patterns, estimated again and again from the past alone.

No pattern is stored. Each is read from the history at hand, so it can drift, and a history may begin at any phase.
"""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet._support.compiling import compiled, inlined, internal
from echolet.storage.registry import stored

_BLOCK = 500_000  # values of cycles that are held at a time
_KEPT_HISTORIES = 4


@stored("season rules")
@dataclass(frozen=True)
class SeasonRules:
    cycles: int = 48  # the most that one estimate looks back over
    window: int = 3000  # adjusted steps that a stretch hands on
    refresh: int = 40  # an estimate serves until the history has grown by one part in so many, within these limits:
    shortest_stretch: int = 3
    longest_stretch: int = 256
    band: int = 4  # a harmonic's power is pooled with those whose order lies within one part in so many
    refills: int = 3  # times that missing values are filled in, each time with the pattern found before

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_integer(name, value, 1)


@stored("shift rules")
@dataclass(frozen=True)
class ShiftRules:
    """How a smoother tells a shift of level from an outlier. Sizes are multiples of the usual error."""

    surprise: float = 3.5
    streak: int = 3  # so many surprises of one sign in a row are a shift
    outlier: float = 8.0  # a lone surprise is cut to this
    warm_up: int = 20  # steps before the usual error is trusted
    span: int = 100  # of the moving mean that it is
    steepest: float = 1.5  # the slope learns from no larger error, so that a shift does not become a trend
    slope_warm_up: int = 3  # steps before that holds
    steady: float = 0.0  # in format 2, the trend of a series that changes steadily, over its mean change,
    steady_rows: int = 100  # and the rows at which that counts half

    @functools.cached_property
    def vector(self) -> Array:
        return np.array(dataclasses.astuple(self), float)


@inlined
def _between(values: Array, place: float) -> float:
    """The line through the values, level past either end."""
    below = min(max(int(np.floor(place)), 0), len(values) - 2)
    return values[below] + min(max(place - below, 0.0), 1.0) * (values[below + 1] - values[below])


@inlined
def _repeated(patterns: Array, start: int, period: float, offset: int) -> float:
    """The pattern that begins at ``start``, so many steps after its first phase."""
    length = round(period)
    if length == period:
        return patterns[start + offset % length]
    place = offset % period / period * length
    below = min(int(place), length - 1)
    return patterns[start + below] + (place - below) * (
        patterns[start + (below + 1) % length] - patterns[start + below]
    )


@inlined
def season_at(patterns: Array, periods: Array, count: int, offset: int) -> float:
    """The sum of the first so many ``patterns``, which lie end to end."""
    total, start = 0.0, np.int64(0)  # a literal would compile the callee once more
    for number in range(count):
        total += _repeated(patterns, start, periods[number], offset)
        start += round(periods[number])
    return total


@internal
def _fill(values: Array, pattern: Array, period: float, out: Array) -> None:
    """A missing value is the pattern, plus a line between its neighbours with their pattern taken out."""
    rows, first, before, level = len(values), np.int64(0), -1, 0.0
    for t in range(rows + 1):
        if t < rows and np.isnan(values[t]):
            continue
        reached = level if t == rows else values[t] - _repeated(pattern, first, period, t - rows)
        for missing in range(before + 1, t):
            share = 1.0 if before < 0 else (missing - before) / (t - before)
            out[missing] = level + share * (reached - level) + _repeated(pattern, first, period, missing - rows)
        if t < rows:
            out[t], before, level = values[t], t, reached


@internal
def _take_out_level(values: Array, period: float) -> None:
    """Subtract a moving mean that is centred and one period wide. Near the ends it goes on in a straight line."""
    rows, half, end = len(values), period / 2, values[-1]
    sums, mean = np.zeros(rows + 1), np.empty(rows)
    for t in range(rows):
        sums[t + 1] = sums[t] + values[t] - end
    for t in range(rows):
        mean[t] = (_between(sums, t + half + 0.5) - _between(sums, t - half + 0.5)) / period + end
    first = int(np.ceil(half - 0.5))
    last = rows - 1 - first
    run = min(round(period), last - first)
    for t in range(rows):
        if run and t < first:
            values[t] -= mean[first] + (t - first) * (mean[first + run] - mean[first]) / run
        elif run and t > last:
            values[t] -= mean[last] + (t - last) * (mean[last] - mean[last - run]) / run
        else:
            values[t] -= mean[t]


@compiled
def _cycles(values: Array, ends: Array, periods: Array, found: Array, look_back: int, refills: int, out: Array) -> None:
    """Write to ``out[i]`` the last cycles before ``ends[i]`` of the last of the periods, the latest last.

    The patterns ``found[i]`` of the other periods are taken out first, and then the level.
    """
    period, (_, most, length) = periods[-1], out.shape
    for i in range(len(ends)):
        count = min(int(min(ends[i], look_back) / period), most)
        if count < 2:
            continue
        rows = min(ends[i], look_back, int((count + 1) * period))
        rest, filled, pattern, gaps = np.empty(rows), np.empty(rows), np.zeros(length), False
        others = found[i]
        for t in range(rows):
            rest[t] = values[ends[i] - rows + t] - season_at(others, periods, len(periods) - 1, t - rows)
            filled[t] = rest[t]
            gaps |= np.isnan(rest[t])
        for again in range(refills + 1 if gaps else 1):
            if gaps:
                _fill(rest, pattern, period, filled)
            _take_out_level(filled, period)
            for phase in range(length):
                total, known = 0.0, 0
                for cycle in range(count):
                    place = rows + period * ((cycle * length + phase) / length - count)
                    out[i, most - count + cycle, phase] = value = _between(filled, place)
                    if gaps and again < refills and not np.isnan(rest[min(round(place), rows - 1)]):
                        total, known = total + value, known + 1
                pattern[phase] = total / max(known, 1)


def _pattern_of(cycles: Array, counts: Array, discount: float, band: int) -> Array:
    """For each set of cycles (sets, cycles, phases), the mean of its last ``counts``. Zero without two.

    Each cycle has ``discount`` times the weight of the next. Each harmonic is shrunk by the share of its power that
    the scatter between cycles explains, as in a Wiener filter.
    """
    ages = np.arange(cycles.shape[1])[::-1]
    weights = discount**ages * (ages < np.maximum(counts, 2)[:, None])
    # Running sums round alike however many empty cycles come first.
    weights = (weights / weights.cumsum(axis=1)[:, -1:])[..., None]
    harmonics = np.fft.rfft(cycles)
    mean, share = (weights * harmonics).sum(axis=1), (weights**2).cumsum(axis=1)[:, -1]
    noise = (weights * np.abs(harmonics - mean[:, None]) ** 2).sum(axis=1) * share / (1 - share)
    order = np.arange(mean.shape[1])
    low, high = order - order // band, np.minimum(order + order // band + 1, len(order))
    sums = np.zeros((2, len(mean), len(order) + 1))
    np.cumsum([noise, np.abs(mean) ** 2], axis=2, out=sums[..., 1:])
    noise, power = sums[..., high] - sums[..., low]
    power = np.maximum(power, 1e-300)
    return np.fft.irfft(mean * (np.maximum(power - noise, 0) / power) * (order > 0), cycles.shape[2])


def patterns_before(values: Array, ends: Array, periods: Array, discount: float, rules: SeasonRules) -> Array:
    """For each of the ``ends``, one cycle of each period from that step on, at ``round(period)`` even phases."""
    content = values.tobytes(), tuple(ends.tolist()), tuple(periods.tolist())
    return _kept_patterns(*content, discount, rules).copy()


@functools.lru_cache(_KEPT_HISTORIES)
def _kept_patterns(
    values: bytes, ends: tuple[int, ...], periods: tuple[float, ...], discount: float, rules: SeasonRules
) -> Array:
    """A forecast, its quantiles and its baselines all ask for the patterns of the same history."""
    return _patterns(np.frombuffer(values).copy(), np.array(ends, np.int64), np.array(periods, float), discount, rules)


def _patterns(values: Array, ends: Array, periods: Array, discount: float, rules: SeasonRules) -> Array:
    found = np.zeros((len(ends), sum(map(round, periods.tolist()))))
    look_back, start = int((rules.cycles + 1) * periods.max(initial=1)), 0
    for number, period in enumerate(periods.tolist()):
        counts = np.minimum(np.minimum(ends, look_back) / period, rules.cycles).astype(int)
        length, most = round(period), max(2, counts.max())
        size = max(1, _BLOCK // (most * length))
        for part in (slice(first, first + size) for first in range(0, len(ends), size)):
            cycles = np.zeros((len(ends[part]), most, length))
            _cycles(values, ends[part], periods[: number + 1], found[part], look_back, rules.refills, cycles)
            found[part, start : start + length] = _pattern_of(cycles, counts[part], discount, rules.band)
        start += length
    return found


@functools.lru_cache(maxsize=1024)
def knots(rows: int, fresh: int, rules: SeasonRules) -> tuple[int, ...]:
    """The origins at which estimates are renewed. Apart from ``fresh``, they do not depend on the series' length."""
    found = [0]
    while found[-1] < rows:
        found.append(found[-1] + min(max(found[-1] // rules.refresh, rules.shortest_stretch), rules.longest_stretch))
    return tuple(sorted({origin for origin in (*found, fresh) if origin < rows}))


@compiled
def _seasons(patterns: Array, periods: Array, which: Array, offsets: Array, out: Array) -> None:
    for t in range(len(out)):
        out[t] = season_at(patterns[which[t]], periods, len(periods), offsets[t])


class Adjusted:
    """A series and its seasons. The origins from one of the ``firsts`` to the next share a row of ``patterns``.

    Missing values are NaN. The ``clock`` gives the phase of each row, past the end too. It is the count of rows unless
    given. ``restarts`` marks the rows at which the series stepped to a new level.
    """

    def __init__(
        self,
        values: Array,
        periods: Sequence[float],
        discount: float,
        renewals: Sequence[int],
        rules: SeasonRules,
        shifts: ShiftRules,
        clock: Array | None = None,
        restarts: Array | None = None,
    ) -> None:
        self.values = np.ascontiguousarray(values)
        self.periods = np.array(periods, float)
        self.whole_periods = [int(period) for period in periods if period == int(period)]
        self.window, self.shifts = rules.window, shifts
        self.firsts = np.array(renewals, np.int64)
        self.clock = np.arange(len(values)) if clock is None else clock - clock[0]
        self.restarts = np.zeros(len(values), bool) if restarts is None else restarts
        # Where the clock repeats a time, the first value stays, so that no pattern depends on a later row.
        ticks = np.maximum.accumulate(self.clock[: len(values)])
        by_tick = np.full(ticks[-1] + 1, np.nan)
        by_tick[ticks[::-1]] = values[::-1]
        self.patterns = patterns_before(by_tick, ticks[self.firsts] + 1, self.periods, discount, rules)
        self.starts = ticks[self.firsts] + 1  # on the clock, of each stretch's patterns

    def stretch_of(self, rows: Array) -> Array:
        return np.searchsorted(self.firsts, rows, "right") - 1

    def seasons(self, stretches: Array) -> Array:
        """At each row, by the patterns of the stretch that is given for it."""
        out = np.empty(len(self.values))
        _seasons(self.patterns, self.periods, stretches, self.clock[: len(out)] - self.starts[stretches], out)
        return out

    def seasons_ahead(self, origins: Array, steps: Array, count: int | None = None) -> Array:
        """(origins, steps), by the patterns that were known at each origin. ``count`` keeps the shortest alone."""
        rows, last = origins[:, None] + steps, len(self.clock) - 1
        ticks = self.clock[np.minimum(rows, last)] + np.maximum(rows - last, 0)
        stretches = np.repeat(self.stretch_of(origins), len(steps))
        out = np.empty(rows.size)
        _seasons(self.patterns, self.periods[:count], stretches, ticks.ravel() - self.starts[stretches], out)
        return out.reshape(rows.shape)

    @functools.cached_property
    def causal_seasons(self) -> Array:
        return self.seasons(self.stretch_of(np.arange(len(self.values))))

    @property
    def causal(self) -> Array:
        """Each value as it was adjusted at its own time."""
        return self.values - self.causal_seasons

    @property
    def latest(self) -> Array:
        """All values as they were adjusted at the end."""
        return self.values - self.seasons(np.full(len(self.values), len(self.firsts) - 1))
