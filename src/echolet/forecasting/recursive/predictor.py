"""A fitted recursive forecaster."""

import sys
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet._support.limits import OVERFLOW
from echolet.engine.ensemble import Member, train_members
from echolet.engine.plan import ANY_RIDGE, Ridge
from echolet.export.graph import Program, concatenated, if_at_most, median
from echolet.export.loop import Signals, closed_loop, scaled, unscaled
from echolet.forecasting.past import Past, first_rows
from echolet.forecasting.predictor import Predictor
from echolet.forecasting.recursive.denoiser import Denoiser
from echolet.forecasting.recursive.denoising import learned_denoiser
from echolet.forecasting.recursive.embedding import Embedding, Field
from echolet.forecasting.recursive.loop import Loop, Record, run_free, signals_from, states_at
from echolet.forecasting.recursive.task import Recursive
from echolet.forecasting.settings import Settings
from echolet.reservoirs.reservoir import NoReservoir, Reservoir
from echolet.storage.registry import stored


class Choices(NamedTuple):
    denoiser: Denoiser | None = None
    delays: tuple[int, ...] = ()
    noise: float = 0.0  # in training, unless the settings give one


@stored("recursive forecast")
@dataclass(frozen=True)
class RecursivePredictor(Predictor):
    """The median of the members' free runs, which one run that diverges cannot spoil."""

    embedding: Embedding
    members: tuple[Member, ...]
    denoiser: Denoiser | None = None
    gap_steps: int = 256  # that one free run fills
    noise: float = 0.0  # that it was trained with

    strategy = "recursive"
    tested_values = 50_000  # a free run costs far more than a readout
    runs_free = True

    def __post_init__(self) -> None:
        embedding = self.embedding
        for member in self.members:
            member.check(embedding.heard, embedding.extras, embedding.outputs)
        if self.denoiser and (self.denoiser.embedding.heard != embedding.heard or not embedding.is_routed):
            raise ValueError("the denoiser is not that of this model")

    @staticmethod
    def rows_read(settings: Settings) -> int:
        return sys.maxsize

    @staticmethod
    def choose(past: Past, settings: Settings) -> Choices:
        with np.errstate(all="ignore"):
            return Choices(learned_denoiser(past, _embedding(past, settings)) if settings.denoise else None)

    @staticmethod
    def task(past: Past, settings: Settings, choices: Choices | None, searched: bool = False) -> Recursive:
        denoiser, delays, noise = choices or Choices()
        embedding, washout = replace(_embedding(past, settings), delays=delays), past.washout(settings.washout)
        if denoiser:
            past = past.with_values(denoiser.smoothed(past).values)
        return Recursive(past, embedding, washout, settings.horizon, settings.noise or noise, denoiser, searched)

    @classmethod
    def train(cls, task: Recursive, reservoir: Reservoir, ridge: Ridge, count: int) -> "RecursivePredictor":
        members = tuple(member for member, _ in train_members(reservoir, task, ridge, count))
        return cls(task.embedding, members, task.denoiser, noise=task.training_noise)

    def without_reservoirs(self, task: Recursive) -> "RecursivePredictor":
        return self.train(task, NoReservoir(0), ANY_RIDGE, 1)

    @property
    def choices(self) -> Choices:
        return Choices(self.denoiser, self.embedding.delays, self.noise)

    @property
    def lags(self) -> Array:
        return np.union1d(self.embedding.lags, self.embedding.delays).astype(np.int64)

    @property
    def bridged(self) -> Array:
        """A denoiser crosses gaps by itself."""
        return np.full(self.embedding.channels, not self.denoiser)

    @property
    def reach(self) -> int:
        return self.gap_steps

    @property
    def width(self) -> int:
        return self.embedding.channels + self.embedding.known

    def record(self, past: Past, ahead: int = 1) -> Record:
        return Record(self.embedding.signals(carry_forward(past.values), past.inputs, ahead), past.starts)

    def drive(self, past: Past) -> Array:
        """Of a field, the first site's."""
        return self.record(past).drive(self.embedding, np.arange(len(past)), slice(1))[0][:, 0]

    def forecasts(self, past: Past, origins: Array, steps: int) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return middle(self.runs(past, origins, steps, self.members))

    def runs(self, past: Past, origins: Array, steps: int, members: tuple[Member, ...]) -> Array:
        """Each member's forecasts."""
        embedding = self.embedding
        record, starts, signals = self._starts(past, origins, steps)
        heard, places = np.unique(starts, return_inverse=True)
        found = []
        for member in members:
            network = member.reservoir.network_
            states = states_at(embedding, network, record, heard)
            if not np.isfinite(states).all():
                raise ValueError(OVERFLOW)
            found.append(run_free(embedding, network, [member.readout], states[places], signals)[0])
        rows = (origins - starts)[:, None] + np.arange(steps)
        return embedding.scaling.undo(np.array(found)[:, np.arange(len(origins))[:, None], rows])

    def _starts(self, past: Past, origins: Array, steps: int) -> tuple[Record, Array, Array]:
        """The history, the rows of it that the runs start from, and their signals.

        A denoiser revises its latest rows at each measurement. So its runs start before them, and are fed them as they
        stood at the origin.
        """
        embedding, denoiser = self.embedding, self.denoiser
        if not denoiser:
            record = self.record(past, steps if embedding.known else 1)
            return record, origins, signals_from(embedding, record, origins, steps)
        first = max(0, int(origins[0]) + 1 - denoiser.history)
        smoothed = denoiser.smoothed(past.part(first), origins - first)
        record = self.record(past.with_values(np.vstack([past.values[:first], smoothed.values])), steps + denoiser.lag)
        starts = np.maximum(origins - denoiser.lag, first_rows(past.starts, origins))
        signals = signals_from(embedding, record, starts, denoiser.lag + steps)
        windows = embedding.scaling.apply(smoothed.windows)
        for own, window, count in zip(signals, windows, origins - starts, strict=True):
            own[embedding.depth : embedding.depth + count, embedding.known :] = window[denoiser.lag - count :]
        return record, starts, signals

    def loops(self, past: Past) -> list[Loop]:
        """One for each member, about to hear the last row of ``past``."""
        embedding, end = self.embedding, np.array([len(past) - 1])
        if self.denoiser:
            first = max(0, len(past) - self.denoiser.history)
            past = past.with_values(np.vstack([past.values[:first], self.denoiser.smoothed(past.part(first)).values]))
        record, loops = self.record(past), []
        for member in self.members:
            network = member.reservoir.network_
            states = np.zeros((1, len(embedding.sites.own), network.wiring.state_size))
            if end[0] > past.starts[-1]:
                states = states_at(embedding, network, record, end - 1)
            recent = record.rows(end, np.arange(1 - embedding.depth, 1))
            loops.append(Loop(embedding, network, [member.readout], states, recent))
        return loops

    def unforgotten(self, past: Past) -> float:
        """How far the first forecast depends on the state before ``past``, in deviations of the series."""
        embedding, member = self.embedding, self.members[0]
        if embedding.space:
            return 0.0
        network, drive, end = member.reservoir.network_, self.drive(past), np.array([len(past) - 1])
        gap = network.features_at(drive, end) - network.features_at(drive, end, state=member.end.state)
        return float(np.abs(gap @ member.readout.coef[:, : gap.shape[1]].T).max())

    def program(self, inputs: list[str], names: list[str], low: Array, high: Array) -> Program:
        """For export. A row's output is its forecast from the rows before it, so the first is of no use."""
        program, embedding = Program(inputs, names), self.embedding
        if self.denoiser:
            raise ValueError(
                "This model filters the noise of its series, which no export does. Fit with denoise=False."
            )
        if not embedding.is_routed:
            raise ValueError("A model with neighbours or physics cannot be exported.")
        known, measured = scaled(program.inputs, embedding.inputs), scaled(program.measured, embedding.scaling)
        signals = Signals(known, measured, opening=concatenated(known, measured.otherwise(0)), heard_from=1)
        runs = (
            closed_loop(program, signals, member.reservoir, embedding.routing, embedding.of_values(member.readout))
            for member in self.members
        )
        output = unscaled(median([run.otherwise(np.inf) for run in runs]), embedding.scaling)
        if np.isfinite([low, high]).any():
            output = if_at_most(low, output, if_at_most(output, high, output, high), low)
        program.output = output
        return program


def _embedding(past: Past, settings: Settings) -> Embedding:
    values = past.interpolated(np.arange(past.values.shape[1])).values
    space = None
    if settings.neighbours is not None:
        space = Field(settings.neighbours, settings.periodic, max(past.washout(settings.washout), 1))
    lags, alone = np.arange(settings.lags or 1), len(past.starts) == 1
    return Embedding.of(values, past.inputs[: len(past)], lags, settings.scale, alone, space, settings.physics)


def middle(runs: Array) -> Array:
    """The median over the first axis. A run that has diverged counts as the highest."""
    return np.median(np.where(np.isnan(runs), np.inf, runs), axis=0)
