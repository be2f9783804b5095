"""From sequences to the readout's rows: running the reservoir on each drive, and pooling its states."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.compiling import compiled
from echolet._support.limits import OVERFLOW
from echolet.engine.pooled.scales import ORDERS, Drive, Scales
from echolet.reservoirs.lanes import Lanes, Network

# These two lay out a row, so they are part of the saved format.
LEVELS = 4
_POWERS = 4
# The running totals of a unit: counts above each level, sums of state * age^k, and then these.
_SQUARES, _TRAVEL, _RISES, _HIGHEST, _LOWEST = range(LEVELS + _POWERS, LEVELS + _POWERS + 5)
STATISTICS = _LOWEST + 1
_KINDS = np.array([0] * LEVELS + [1] * _POWERS + [2, 3, 4, 5, 5])
_EMPHASIS = np.array([2, 1, 1, 1, 1, 1]) / np.bincount(_KINDS)  # each kind's variance, shared among its statistics
# From the powers of the relative time t to (1 - t)^3, t (1 - t)^2, t^2 (1 - t) and t^3: four soft segments.
_SEGMENTS = np.array([[1, -3, 3, -1], [0, 1, -2, 1], [0, 0, 1, -1], [0, 0, 0, 1]], float)
_BLOCK = 512  # steps whose states are held at a time
_SAMPLED_SEQUENCES = 24  # enough to place rough quantiles
_SAMPLED_STEPS = 512
_GOLDEN = (5**0.5 - 1) / 2


@compiled
def _add(states: Array, places: Any, last: Array, levels: Array, tie: float, totals: Array) -> None:
    owner, age, restart = places
    for step in range(len(states)):
        state, own, time = states[step], totals[owner[step]], float(age[step])
        units = len(state)
        if restart[step]:
            for unit in range(units):
                last[unit] = state[unit]
        for level in range(LEVELS):
            for unit in range(units):
                own[level, unit] += 1.0 if state[unit] > levels[level, unit] + tie else 0.0
        power = 1.0
        for row in range(LEVELS, _SQUARES):
            for unit in range(units):
                own[row, unit] += power * state[unit]
            power *= time
        for unit in range(units):
            own[_SQUARES, unit] += state[unit] * state[unit]
        for unit in range(units):
            own[_TRAVEL, unit] += abs(state[unit] - last[unit])
        for unit in range(units):
            own[_RISES, unit] += 1.0 if state[unit] > last[unit] + tie else 0.0
        for unit in range(units):
            own[_HIGHEST, unit] = max(own[_HIGHEST, unit], state[unit])
        for unit in range(units):
            own[_LOWEST, unit] = min(own[_LOWEST, unit], state[unit])
        for unit in range(units):
            last[unit] = state[unit]


class Totals:
    """What is kept of one drive's states, for each sequence. It does not grow with their length."""

    def __init__(self, sequences: int, levels: Array, tie: float) -> None:
        self._tie = tie
        self._levels, self._counts = np.ascontiguousarray(levels), np.zeros(sequences)
        self._totals = np.zeros((sequences, STATISTICS, levels.shape[1]))
        self._totals[:, _HIGHEST], self._totals[:, _LOWEST] = -np.inf, np.inf

    def add(self, states: Array, drive: Drive, steps: slice, last: Array) -> None:
        """``last`` is the state before these, and is brought up to date."""
        places = drive.owner[steps], drive.age[steps], drive.restart[steps]
        _add(states, places, last, self._levels, self._tie, self._totals)
        np.add.at(self._counts, drive.owner[steps], 1.0)

    def pooled(self, lengths: Array) -> Array:
        """(sequences, STATISTICS * units)"""
        pooled = self._totals.copy()
        pooled[:, :_HIGHEST] /= self._counts[:, None, None]
        with np.errstate(all="ignore"):
            pooled[:, _SQUARES] = np.sqrt(np.maximum(pooled[:, _SQUARES] - pooled[:, LEVELS] ** 2, 0))
            to_shape = _SEGMENTS / lengths[:, None, None] ** np.arange(float(_POWERS))
            pooled[:, LEVELS:_SQUARES] = to_shape @ pooled[:, LEVELS:_SQUARES]
        return finite(pooled.reshape(len(pooled), -1))


def finite(values: Array) -> Array:
    if not (np.abs(values) < 1e140).all():
        raise ValueError(OVERFLOW)
    return values


def blocks(lanes: Lanes, drive: Drive, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Array]]:
    """Steps of the drive and their states, which are valid until the next block."""
    stop = len(drive.values) if stop is None else stop
    size = min(_BLOCK, stop - start)
    out, slots = np.empty((1, size, lanes.wiring.features)), np.arange(size)
    for first in range(start, stop, _BLOCK):
        steps = slice(first, min(first + _BLOCK, stop))
        count = steps.stop - first
        lanes.record(drive.values[steps], slots[:count], out, restart=drive.restart[steps])
        yield steps, out[0, :count]


@dataclass(frozen=True)
class Encoder:
    """One reservoir at all the scales."""

    scales: Scales
    network: Network

    @property
    def width(self) -> int:
        """Of a row."""
        each = self.network.wiring.features
        return self.scales.runs * (each + self.network.wiring.channels if self.scales.per_step else each * STATISTICS)

    @property
    def emphasis(self) -> Array:
        return np.ones(self.width) if self.scales.per_step else _EMPHASIS[self.kinds[:, 2]]

    @property
    def kinds(self) -> Array:
        """The scale, the order and the kind of statistic of each pooled feature."""
        shape = 1 + self.scales.bidirectional, self.scales.count, ORDERS, STATISTICS, self.network.wiring.features
        _, scale, order, statistic, _ = np.unravel_index(np.arange(self.width), shape)
        return np.column_stack([scale, order, _KINDS[statistic]])

    def _states(self, drive: Drive, slots: Array) -> Array:
        out = np.empty((1, slots.max() + 1, self.network.wiring.features))
        self.network.lanes().record(drive.values, slots, out, restart=drive.restart)
        return finite(out[0])

    def levels(self, sequences: Sequence[Array]) -> Array:
        """(runs, LEVELS, units): a quantile from each quarter of a unit's states, at other places for each unit."""
        units, rng = self.network.wiring.features, np.random.default_rng(0)
        levels = np.zeros((self.scales.runs, 0 if self.scales.per_step else LEVELS, units))
        if self.scales.per_step:
            return levels
        offsets = (np.arange(1, 1 + levels.size) * _GOLDEN % 1).reshape(units, -1, LEVELS).transpose(1, 2, 0)
        sample = [sequences[each] for each in rng.permutation(len(sequences))[:_SAMPLED_SEQUENCES]]
        for run, drive in enumerate(self.scales.drives(sample)):
            slots = np.full(len(drive.values), -1)
            count = min(len(slots), _SAMPLED_STEPS)
            slots[rng.choice(len(slots), count, replace=False)] = np.arange(count)
            ranks = ((np.arange(LEVELS)[:, None] + offsets[run]) / LEVELS * count).astype(int)
            levels[run] = np.take_along_axis(np.sort(self._states(drive, slots), axis=0), ranks, axis=0)
        return levels

    def rows(self, sequences: Sequence[Array], levels: Array, chosen: Array | None = None) -> Array:
        """A row for each sequence, or for each step: all of them, or the ``chosen`` ones."""
        lengths = np.array([len(each) for each in sequences])
        if self.scales.per_step:
            return self._of_steps(sequences, np.arange(lengths.sum()) if chosen is None else chosen)
        out = np.empty((len(sequences), self.scales.runs, self.width // self.scales.runs))
        for run, drive in enumerate(self.scales.drives(sequences)):
            totals, last = Totals(len(sequences), levels[run], self.scales.tie), np.zeros(self.network.wiring.features)
            for steps, states in blocks(self.network.lanes(), drive):
                totals.add(states, drive, steps, last)
            out[:, run] = totals.pooled(lengths)
        return out.reshape(len(out), -1)

    def _of_steps(self, sequences: Sequence[Array], chosen: Array) -> Array:
        out = np.empty((len(chosen), self.scales.runs, self.width // self.scales.runs))
        units = self.network.wiring.features
        slot_of = np.full(sum(map(len, sequences)), -1)
        slot_of[chosen] = np.arange(len(chosen))
        for run, drive in enumerate(self.scales.drives(sequences)):
            slots = slot_of[drive.rows]
            out[:, run, :units] = self._states(drive, slots)
            out[slots[slots >= 0], run, units:] = drive.values[slots >= 0]
        return out.reshape(len(out), -1)

    def outputs(self, sequences: Sequence[Array], coef: Array) -> Array:
        """``rows @ coef.T`` for every step, without holding the rows."""
        out, units = np.zeros((sum(map(len, sequences)), len(coef))), self.network.wiring.features
        for drive, own in zip(self.scales.drives(sequences), np.split(coef.T, self.scales.runs), strict=True):
            for steps, states in blocks(self.network.lanes(), drive):
                out[drive.rows[steps]] += finite(states) @ own[:units] + drive.values[steps] @ own[units:]
        return out
