"""The recursive strategy: a readout of the next step, fed its own predictions."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from echolet._support.arrays import Array, carry_forward, check_shapes, check_steps
from echolet.engine.closed_loop import Routing, free_runs, taps
from echolet.engine.ensemble import Member
from echolet.engine.scaling import Scaling, is_trending
from echolet.engine.task import Readout, Solutions, Task
from echolet.export.graph import Program, if_at_most, median
from echolet.export.loop import Signals, closed_loop, scaled, unscaled
from echolet.models.forecaster.past import Past, ahead, trainable
from echolet.reservoirs.lanes import Network
from echolet.storage.registry import stored

_FREE_STEPS = 1000  # that score a forecaster on one fold
_ORIGINS = (16, 128)  # the fewest and the most runs that share them


@stored("recipe")
@dataclass(frozen=True)
class Embedding:
    """How a series becomes a drive and extra features.

    The features at step t are ``series[t - lag] - series[t]`` for each lag above 0, after the level ``series[t]``. A
    trending series will leave the range seen in training, so it is ``differenced``: the reservoir hears its changes,
    and the level is left out.
    """

    scaling: Scaling
    differenced: bool
    lags: Array  # rising, from 0

    @classmethod
    def of(cls, values: Array, lags: Array, scale: bool) -> "Embedding":
        scaling = Scaling.of(values, scale)
        series, trending = Scaling.of(values).apply(values), bool(is_trending(values).any())
        if trending and scale:
            scaling = Scaling(scaling.centre, np.sqrt(np.mean(np.diff(series, axis=0) ** 2, axis=0)) * scaling.size)
            scaling.size[scaling.size == 0] = 1.0
        return cls(scaling, trending, lags)

    @property
    def extras(self) -> int:
        return (len(self.lags) - self.differenced) * len(self.scaling.size)

    @property
    def routing(self) -> Routing:
        """For readouts of the next value."""
        count = len(self.scaling.size)
        unscaled = Scaling(np.zeros(count), np.ones(count))
        return Routing(taps([1], range(count)), taps(self.lags + 1, range(count)), unscaled, self.differenced)

    def drive(self, series: Array) -> Array:
        return np.diff(series, axis=0, prepend=series[:1]) if self.differenced else series

    def features(self, series: Array, times: Array) -> Array:
        lagged = series[np.maximum(times[:, None] - self.lags, 0)]
        lagged[:, 1:] -= lagged[:, :1]
        return lagged[:, int(self.differenced) :].reshape(len(times), self.extras)

    def of_values(self, readout: Readout) -> Readout:
        """A readout of the next change, rewritten as one of the next value from the lagged values themselves."""
        channels, width = readout.coef.shape
        of_states, of_extras = np.hsplit(readout.coef, [width - self.extras])
        of_lags = np.zeros((channels, len(self.lags), channels))
        of_lags[:, int(self.differenced) :] = of_extras.reshape(channels, self.extras // channels, channels)
        of_lags[:, 0] += np.eye(channels) - of_lags[:, 1:].sum(axis=1)
        return Readout(np.hstack([of_states, of_lags.reshape(channels, -1)]), readout.intercept)

    def run_free(
        self, network: Network, readouts: list[Readout], series: Array, times: Array, features: Array, steps: int
    ) -> Array:
        """Closed-loop forecasts with each readout from each of ``times``: (readouts, times, steps, channels)."""
        recent = series[np.maximum(times[:, None] + np.arange(-self.lags[-1], 1), 0)]
        signals = np.pad(recent, ((0, 0), (0, steps), (0, 0)), constant_values=np.nan)
        # The drive of a long series is made only if past inputs are part of the state.
        states = network.states_at(features, self.drive(series) if network.wiring.architecture.span else series, times)
        readouts = [self.of_values(readout) for readout in readouts]
        return self.scaling.undo(free_runs(network, self.routing, readouts, states, signals, steps))


class Recursive(Task):
    """A readout of the next change, scored by the error of whole forecasts that feed on their own predictions."""

    def __init__(self, past: Past, lags: Array, scale: bool, washout: int, horizon: int) -> None:
        values = past.values
        self.values = past.interpolated(np.arange(values.shape[1])).values
        self.embedding = embedding = Embedding.of(self.values, lags, scale)
        self.washout = washout
        self.series = embedding.scaling.apply(self.values)
        self.drive, self.restart = embedding.drive(self.series), np.zeros(len(values), bool)
        self.extras, self.outputs = embedding.extras, values.shape[1]
        # A step is not learned, any more than a gap.
        self.usable = trainable(np.where(np.isnan(past.before), values, np.nan), max(washout, int(lags[-1])), 1)
        # Free runs have to end inside the data, so a short series is scored on a part of the horizon.
        self.horizon = max(1, min(horizon, len(self.usable) // 8))
        self.origins = int(np.clip(_FREE_STEPS // self.horizon, *_ORIGINS))
        self.free_steps = self.origins * self.horizon

    def columns(self, times: Array) -> Array:
        changes = self.series[times + 1] - self.series[times]
        return np.column_stack([self.embedding.features(self.series, times), changes])

    def scored(self, times: Array) -> Array:
        """Origins spread evenly over the window, each with its whole forecast inside it."""
        room = times[times <= times[-1] + 1 - self.horizon]
        if not len(room):
            raise ValueError(
                f"A validation window of {len(times)} rows cannot hold a forecast of {self.horizon} steps."
            )
        return room[np.unique(np.linspace(0, len(room) - 1, self.origins).astype(int))]

    def truth(self, times: Array) -> Array:
        return ahead(self.values, times, self.horizon).reshape(-1, self.values.shape[1])

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        network = solutions.network
        features = (rows + solutions.origin)[:, 1 : 1 + network.wiring.features]
        runs = self.embedding.run_free(network, solutions.readouts(), self.series, times, features, self.horizon)
        return runs.reshape(len(runs), -1, self.values.shape[1])


@stored("recursive forecast")
@dataclass(frozen=True)
class RecursivePredictor:
    """The median of the members' free runs, which one run that diverges cannot spoil."""

    embedding: Embedding
    members: tuple[Member, ...]
    reach: ClassVar[int] = 256  # steps of a gap that one free run fills

    def __post_init__(self) -> None:
        embedding, channels = self.embedding, len(self.embedding.scaling.size)
        check_shapes((embedding.scaling.centre, (channels,)))
        for member in self.members:
            member.check(channels, embedding.extras, channels)
        check_steps(embedding.lags, 0)

    @property
    def lags(self) -> Array:
        return self.embedding.lags

    @property
    def bridged(self) -> Array:
        return np.ones(len(self.embedding.scaling.size), bool)

    @property
    def look_back(self) -> int:
        return int(self.lags[-1])

    def transformed(self, values: Array) -> Array:
        return values

    restored = transformed

    def drive(self, past: Past) -> Array:
        return self.embedding.drive(self.embedding.scaling.apply(carry_forward(past.values)))

    def forecasts(self, past: Past, origins: Array, steps: int, resume: bool = False) -> Array:
        """(origins, steps, channels). With ``resume``, ``past`` is the training data and the origin its end."""
        series, drive = self.embedding.scaling.apply(carry_forward(past.values)), self.drive(past)
        runs: list[Array] = []
        with np.errstate(over="ignore", invalid="ignore"):
            for member in self.members:
                network = member.reservoir.network_
                states = member.states(drive, origins, resume)
                runs.extend(self.embedding.run_free(network, [member.readout], series, origins, states, steps))
            return np.median(np.where(np.isnan(runs), np.inf, runs), axis=0)

    def program(self, names: list[str], low: Array, high: Array) -> Program:
        """For export. A row's output is its forecast from the rows before it, so the first is of no use."""
        program, embedding = Program([], names), self.embedding
        measured = scaled(program.measured, embedding.scaling)
        signals = Signals(program.inputs, measured, opening=measured.otherwise(0), heard_from=1)
        runs = (
            closed_loop(program, signals, member.reservoir, embedding.routing, embedding.of_values(member.readout))
            for member in self.members
        )
        output = unscaled(median([run.otherwise(np.inf) for run in runs]), embedding.scaling)
        if np.isfinite([low, high]).any():
            output = if_at_most(low, output, if_at_most(output, high, output, high), low)
        program.output = output
        return program
