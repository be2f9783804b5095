"""Seasonal patterns, estimated again and again from the past alone.

No pattern is stored. Each is read from the history at hand, so it can drift, and a history may begin at any phase.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet.storage.registry import stored


@stored("season rules")
@dataclass(frozen=True)
class SeasonRules:
    cycles: int = 48  # the most that one estimate looks back over
    window: int = 3000  # adjusted steps that a stretch hands on
    refresh: int = 40  # an estimate serves until the history has grown by one part in so many, within these limits:
    shortest_stretch: int = 3
    longest_stretch: int = 256
    band: int = 4  # a harmonic's power is pooled with those whose order lies within one part in so many

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_integer(name, value, 1)


def _moving_mean(values: Array, period: float) -> Array:
    """Centred on each step and one period wide. Near the ends it goes on in a straight line."""
    time, edges = np.arange(len(values)), np.arange(len(values) + 1) - 0.5
    sums, half = np.concatenate([[0], np.cumsum(values - values[-1])]), period / 2
    mean = (np.interp(time + half, edges, sums) - np.interp(time - half, edges, sums)) / period + values[-1]
    first = int(np.ceil(half - 0.5))
    last = len(values) - 1 - first
    if run := min(round(period), last - first):
        mean[:first] = mean[first] + (time[:first] - first) * (mean[first + run] - mean[first]) / run
        mean[last:] = mean[last] + (time[last:] - last) * (mean[last] - mean[last - run]) / run
    return mean


def cycle(values: Array, period: float, discount: float, rules: SeasonRules) -> Array:
    """One cycle of the pattern at ``round(period)`` even phases, from the step after the last value. Zero without two.

    It is a mean of past cycles, each ``discount`` times the weight of the next. Each harmonic is shrunk by the share of
    its power that the scatter between cycles explains, as in a Wiener filter.
    """
    length, count = round(period), min(int(len(values) / period), rules.cycles)
    if count < 2:
        return np.zeros(length)
    values = values[-int((count + 1) * period) :]
    places = len(values) + period * (np.arange(count * length) / length - count)
    cycles = np.interp(places, np.arange(len(values)), values - _moving_mean(values, period))
    harmonics, weights = np.fft.rfft(cycles.reshape(count, length)), discount ** np.arange(count)[::-1]
    weights /= weights.sum()
    mean, share = weights @ harmonics, weights @ weights
    noise = weights @ np.abs(harmonics - mean) ** 2 * share / (1 - share)
    order = np.arange(len(mean))
    low, high = order - order // rules.band, np.minimum(order + order // rules.band + 1, len(mean))
    noise_sums, power_sums = (np.concatenate([[0], np.cumsum(each)]) for each in (noise, np.abs(mean) ** 2))
    power = np.maximum(power_sums[high] - power_sums[low], 1e-300)
    kept = np.maximum(power - (noise_sums[high] - noise_sums[low]), 0) / power
    return np.fft.irfft(mean * kept * (order > 0), length)


def _repeated(pattern: Array, period: float, offsets: Array) -> Array:
    if period == len(pattern):
        return pattern[offsets % len(pattern)]
    return np.interp(offsets % period / period * len(pattern), np.arange(len(pattern) + 1), [*pattern, pattern[0]])


@dataclass(frozen=True)
class Stretch:
    """The origins ``first`` to ``stop - 1``, which share patterns estimated from the values up to ``first``."""

    first: int
    stop: int
    patterns: list[tuple[Array, float]]

    def season(self, times: Array) -> Array:
        parts = (_repeated(pattern, period, times - self.first - 1) for pattern, period in self.patterns)
        return sum(parts, np.zeros(times.shape))


def knots(rows: int, fresh: int, rules: SeasonRules) -> list[int]:
    """The origins at which estimates are renewed. Apart from ``fresh``, they do not depend on the series' length."""
    found = [0]
    while found[-1] < rows:
        found.append(found[-1] + min(max(found[-1] // rules.refresh, rules.shortest_stretch), rules.longest_stretch))
    return sorted({origin for origin in (*found, fresh) if origin < rows})


class Adjusted:
    """A series with its seasons taken out. ``causal`` holds each value as it was adjusted at its own time."""

    def __init__(
        self, values: Array, periods: Sequence[float], discount: float, renewals: Sequence[int], rules: SeasonRules
    ) -> None:
        self.values, self.periods, self._rules = values, periods, rules
        self.stretches: list[Stretch] = []
        self.causal = values.copy()
        look_back = int((rules.cycles + 1) * max(periods, default=1))
        for first, stop in itertools.pairwise([*renewals, len(values)]):
            rest, patterns = values[max(0, first + 1 - look_back) : first + 1], []
            for period in periods:
                patterns.append((cycle(rest, period, discount, rules), period))
                if period != periods[-1]:
                    rest = rest - _repeated(*patterns[-1], np.arange(-len(rest), 0))
            self.stretches.append(Stretch(first, stop, patterns))
            self.causal[first:stop] -= self.stretches[-1].season(np.arange(first, stop))

    def windows(self, origins: Array) -> Iterator[tuple[slice, Stretch, int, Array]]:
        """For each stretch among the rising ``origins``: which they are, it, and the start and values of its past."""
        for stretch in self.stretches:
            low, high = np.searchsorted(origins, [stretch.first, stretch.stop])
            if high > low:
                times = np.arange(max(0, stretch.first - self._rules.window), origins[high - 1] + 1)
                yield slice(low, high), stretch, int(times[0]), self.values[times] - stretch.season(times)
