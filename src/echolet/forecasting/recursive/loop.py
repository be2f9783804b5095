"""Free runs of a reservoir and its readouts, and the states that they start from."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.closed_loop import free_runs
from echolet.engine.task import Readout
from echolet.forecasting.past import first_rows
from echolet.forecasting.recursive.embedding import ALL, Embedding
from echolet.reservoirs.bank import Bank
from echolet.reservoirs.lanes import Network

_BANK_VALUES = 2**21  # of the states that advance together


class Record(NamedTuple):
    """A history as signals, with at least one row past its last value."""

    signals: Array
    starts: Array  # the first row of each trajectory

    def rows(self, times: Array, offsets: Array) -> Array:
        """The signals (times, offsets, columns). A trajectory's first row stands for those before it."""
        return self.signals[np.maximum(times[:, None] + offsets, first_rows(self.starts, times)[:, None])]

    def drive(self, embedding: Embedding, times: Array, sites: Array | slice = ALL) -> tuple[Array, Array]:
        """What the sites hear at these steps, and the base of the next values."""
        now, coming = self.rows(times, np.arange(2)).swapaxes(0, 1)
        base = embedding.base(now)
        return embedding.drive(self.rows(times, -embedding.earlier), now, coming, base, sites), base

    def restart(self, rows: int) -> Array:
        return np.isin(np.arange(rows), self.starts)


def states_at(embedding: Embedding, network: Network, record: Record, origins: Array) -> Array:
    """The states (origins, sites, state) that have heard these rising rows."""
    if not embedding.space:
        drive = record.drive(embedding, np.arange(origins[-1] + 1))[0][:, 0]
        features = network.features_at(drive, origins, record.restart(len(drive)))
        return network.states_at(features, drive, origins)[:, None]
    found = []
    for part in _parts(len(origins), embedding.channels * network.wiring.padded):
        times, firsts = origins[part], first_rows(record.starts, origins[part])
        bank = Bank(network, np.zeros((len(times) * embedding.channels, network.wiring.state_size)))
        for back in reversed(range(embedding.space.warm)):
            bank.step(record.drive(embedding, np.maximum(times - back, firsts))[0].reshape(-1, embedding.heard))
        found.append(bank.states)
    return np.concatenate(found).reshape(len(origins), embedding.channels, network.wiring.state_size)


def _parts(count: int, size: int) -> list[Array]:
    """Of so many origins, whose states take ``size`` values each."""
    return np.array_split(np.arange(count), min(count, -(-count * size // _BANK_VALUES)))


class Loop:
    """Runs that advance together, a step at a time: one for each readout and each start."""

    def __init__(
        self, embedding: Embedding, network: Network, readouts: Sequence[Readout], states: Array, recent: Array
    ) -> None:
        """``recent`` (starts, depth, columns) holds the latest signals."""
        self.embedding, count = embedding, len(readouts)
        self.bank = Bank(network, np.tile(states.reshape(len(states) * states.shape[1], -1), (count, 1)))
        self.recent = np.tile(recent, (count, 1, 1))
        coef = np.array([readout.coef.T for readout in readouts])
        self._of_states, self._of_extras = np.split(coef, [network.wiring.features], axis=1)
        self._intercept = np.array([readout.intercept for readout in readouts])[:, None]

    def __copy__(self) -> "Loop":
        twin = object.__new__(Loop)
        vars(twin).update(vars(self), bank=copy.copy(self.bank))
        return twin

    def predict(self, inputs: Array, heard: bool = False) -> Array:
        """The next values (runs, channels), given the next inputs. If ``heard``, the states know the latest row."""
        embedding, recent = self.embedding, self.recent
        base = embedding.base(recent[:, -1])
        drive = embedding.drive(recent[:, -1 - embedding.earlier], recent[:, -1], inputs, base)
        self.drive = drive.reshape(-1, embedding.heard)
        self.features = self.bank.step(None if heard else self.drive)
        return base + self.corrections(self.features, recent, self.drive) + self._offsets(len(recent))

    def corrections(self, features: Array, recent: Array, drive: Array) -> Array:
        """The readouts without their intercepts, (runs, channels). They are linear in the arguments."""
        embedding, sites, count = self.embedding, self.embedding.sites, len(self._intercept)
        lagged = recent[:, -1 - embedding.lags, embedding.known :][:, :, sites.window] * sites.inside
        extras = embedding.features(lagged.swapaxes(1, 2).reshape(len(drive), len(embedding.lags), -1), drive)
        rows = len(drive) // count
        outputs = (
            features.reshape(count, rows, -1) @ self._of_states + extras.reshape(count, rows, -1) @ self._of_extras
        )
        return outputs.reshape(len(recent), -1)

    def _offsets(self, runs: int) -> Array:
        return np.repeat(self._intercept[:, 0], runs // len(self._intercept), axis=0)

    def push(self, inputs: Array, values: Array) -> None:
        self.recent = np.concatenate([self.recent[:, 1:], np.hstack([inputs, values])[:, None]], axis=1)


def run_free(
    embedding: Embedding, network: Network, readouts: Sequence[Readout], states: Array, signals: Array
) -> Array:
    """Scaled forecasts (readouts, starts, steps, channels).

    ``signals`` (starts, depth + steps, columns) holds the rows that the states have heard, and then the inputs with
    NaN for the values. A value that is given there is fed in place of its forecast.
    """
    depth, known = embedding.depth, embedding.known
    steps = signals.shape[1] - depth
    if embedding.is_routed:
        routed = [embedding.of_values(readout) for readout in readouts]
        return free_runs(network, embedding.routing, routed, states[:, 0], signals, steps)
    runs = np.empty((len(readouts), len(states), steps, embedding.channels))
    for part in _parts(len(states), len(readouts) * states.shape[1] * network.wiring.padded):
        loop = Loop(embedding, network, readouts, states[part], signals[part, :depth])
        inputs = np.tile(signals[part, depth:, :known], (len(readouts), 1, 1))
        for step in range(steps):
            loop.push(inputs[:, step], values := loop.predict(inputs[:, step], heard=not step))
            runs[:, part, step] = values.reshape(len(readouts), len(part), -1)
    return runs


def signals_from(embedding: Embedding, record: Record, origins: Array, steps: int) -> Array:
    """For ``run_free``. Inputs past the end of the record hold their last values."""
    recent = record.rows(origins, np.arange(1 - embedding.depth, 1))
    coming = np.full((len(origins), steps, recent.shape[2]), np.nan)
    if embedding.known:
        rows = np.minimum(origins[:, None] + np.arange(1, steps + 1), len(record.signals) - 1)
        coming[:, :, : embedding.known] = record.signals[rows, : embedding.known]
    return np.concatenate([recent, coming], axis=1)
