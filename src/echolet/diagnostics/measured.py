"""The measured states of any reservoir, optical, electronic or mechanical, and the inputs that drove it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_tables, known_values, spread_out
from echolet._support.checks import check_integer
from echolet._support.text import counted
from echolet.data.rows import beside, oldest_first
from echolet.diagnostics.glitches import TAIL, beyond_fence, glitched_rows
from echolet.diagnostics.latency import find_latencies

LONGEST_LAG = 2000
_FEWEST_STEPS = 200
_FEWEST_USABLE = 100
_TESTED_LAGS = 50
_CORRELATED = 5.0  # standard errors
_WASHOUT_PARTS = 10  # the first of so many parts of a run is washout
_SETTLING = 10  # odd rows among so many at a run's start come from its starting state, and are no glitches
_TRAINING = 2 / 3  # of each run, so that runs which repeat the same inputs are not tested on their own training rows
_JITTER = 0.25  # of a step, by which a row's time may be off


def is_measured(subject: Any) -> bool:
    return hasattr(subject, "shape") or isinstance(subject, list | tuple)


def check_no_latency(latency: int | None) -> None:
    if latency is not None:
        raise ValueError(f"latency={latency!r} is for measured states. A simulated reservoir has none: leave it out.")


@dataclass(frozen=True)
class Record:
    """What was found in measured states, and allowed for. Steps count from 0, and on through the runs.

    Attributes
    ----------
    latencies : tuple of int
        For each run, the steps by which the states trail the inputs. Negative if they lead.
    glitches, input_glitches : tuple of int
        The steps whose states, or whose input, were left out as faulty readings.
    gaps : int
        The steps that lack a state or the input.
    absent_units : tuple of int
        The columns that were left out because most of their values are missing.
    """

    latencies: tuple[int, ...]
    glitches: tuple[int, ...]
    input_glitches: tuple[int, ...]
    gaps: int
    absent_units: tuple[int, ...]

    @property
    def latency(self) -> int:
        """That of the first run."""
        return self.latencies[0]

    def remarks(self) -> str:
        """A sentence on each finding, with a space before it."""
        said = ""
        if len(set(self.latencies)) > 1:
            said += f" The runs have latencies of {min(self.latencies):,} to {max(self.latencies):,} steps."
        elif self.latency:
            side = "trail" if self.latency > 0 else "lead"
            said += f" The states {side} the inputs by a latency of {counted(abs(self.latency), 'step')}."
        if any(self.latencies):
            said += " Lags count from the first response."
        for name, steps in ("states", self.glitches), ("input", self.input_glitches):
            if steps:
                said += f" Left out {counted(len(steps), 'step')} with a glitch in the {name}, from step {steps[0]:,}."
        if self.gaps:
            said += f" There are gaps in {counted(self.gaps, 'step')}."
        if self.absent_units:
            said += f" Left out {counted(len(self.absent_units), 'unit')} with more gaps than values."
        return said


@dataclass(frozen=True)
class Measured:
    """The sound rows of all runs, each tied to the input that it first responds to."""

    states: Array  # (rows, features), those that train first
    inputs: Array  # the probed channel, run after run. It is NaN where unknown, as for ``longest`` steps before a run.
    places: Array  # in ``inputs``, of each row of ``states``
    train: int
    longest: int  # the oldest lag that can be asked for
    record: Record

    @classmethod
    def of(cls, states: Any, inputs: Any, channel: int, latency: int | None) -> "Measured":
        runs, drives = _runs(states, inputs, channel)
        lengths = np.array([len(run) for run in runs])
        starts = np.cumsum(lengths) - lengths
        longest = int(min(LONGEST_LAG, lengths.sum() // _WASHOUT_PARTS, lengths.max() // 2))

        states, inputs = np.concatenate(runs), np.concatenate(drives)
        absent = np.isnan(states).mean(axis=0) > 0.5
        states = states if absent.all() else states[:, ~absent]
        whole = ~np.isnan(states).any(axis=1)
        sound = whole & ~np.isnan(inputs)
        _check_enough(sound)

        tail = _tail(inputs)
        wild = beyond_fence(inputs, tail)
        inputs[wild] = np.nan
        _check_independent(inputs)
        drives = np.split(inputs, starts[1:])
        if latency is None:
            latencies = find_latencies(np.split(states, starts[1:]), drives, longest, tail)
        else:
            latencies = [check_integer("latency", latency, -int(lengths.max()), int(lengths.max()))] * len(runs)

        run = np.arange(len(runs)).repeat(lengths)
        step = np.arange(len(states)) - (starts + latencies)[run]  # of the input within its run
        paired = whole & (step >= 0) & (step < lengths[run])
        _check_enough(paired)
        glitched = np.zeros(len(states), bool)
        glitched[paired] = glitched_rows(states[paired], tail)
        usable = paired & ~glitched & (step >= np.minimum(lengths // _WASHOUT_PARTS, LONGEST_LAG)[run])
        _check_enough(usable)

        rows, train = _training_first(np.flatnonzero(usable), starts)
        padded = np.concatenate([np.pad(drive, (longest, 0), constant_values=np.nan) for drive in drives])
        places = starts[run] + longest * (run + 1) + step
        record = Record(
            latencies=tuple(latencies),
            glitches=_marked(glitched & (step >= _SETTLING)),
            input_glitches=_marked(wild),
            gaps=int(np.count_nonzero(~sound)),
            absent_units=_marked(absent),
        )
        return cls(states[rows], padded, places[rows], train, longest, record)

    def polynomial(self, degree: int) -> Array:
        """The one of this degree that is orthogonal on these inputs. It is zero if they take too few values."""
        values, known = 0 * self.inputs, known_values(self.inputs)
        if degree < len(np.unique(known)):
            powers = np.polynomial.hermite_e.hermevander((known - known.mean()) / known.std(), degree)
            values[~np.isnan(values)] = np.linalg.qr(powers)[0][:, -1] * np.sqrt(len(known))
        return values


def _runs(states: Any, inputs: Any, channel: int) -> tuple[list[Array], list[Array]]:
    """The states and the probed input of each run, a row for each step."""
    if inputs is None:
        raise ValueError("Measured states need the inputs that drove them. Pass those second, a row for each state.")
    states, inputs = as_tables(states, "states", missing=True), as_tables(inputs, "inputs", missing=True)
    if len(states) != len(inputs):
        raise ValueError(
            f"There are {counted(len(states), 'run')} of states and {len(inputs):,} of inputs. "
            "Pass one table of each, or two lists with an entry for each run."
        )
    channel = check_integer("channel", channel, 0, inputs[0].channels - 1)
    pairs = [_paired(*run) for run in zip(states, inputs, strict=True)]
    if (steps := sum(len(run) for run, _ in pairs)) < _FEWEST_STEPS:
        raise ValueError(f"There are {steps} measured steps, and at least {_FEWEST_STEPS} are needed.")
    return [run for run, _ in pairs], [drive[:, channel] for _, drive in pairs]


def _paired(states: Table, inputs: Table) -> tuple[Array, Array]:
    if len(states) != len(inputs) and (states.index is None or inputs.index is None):
        turned = " The states need a row for each step, so transpose them." * (states.channels == len(inputs))
        raise ValueError(f"There are {len(states):,} rows of states and {len(inputs):,} of inputs.{turned}")
    if len(inputs) > len(states) or states.index is None:
        timeline, states = inputs, beside(states, inputs, ("states", "inputs"))
    else:
        timeline, inputs = states, beside(inputs, states, ("inputs", "states"))
    both = oldest_first(Table(np.hstack([states.values, inputs.values]), timeline.index, timeline.layout), "states")
    values = spread_out(both.values, _steps(both))
    return values[:, : states.channels], values[:, states.channels :]


def _steps(table: Table) -> Array:
    """The step of each row. Row numbers or clock times that skip whole steps show where rows were dropped."""
    index, in_turn = table.index, np.arange(len(table))
    if index is None or len(table) < 2 or index.dtype.kind not in "iufmM" or not index.is_monotonic_increasing:
        return in_turn
    jumps = pd.Series(index).diff().iloc[1:]
    usual = jumps.median()
    if not usual or (isinstance(usual, pd.Timedelta) and usual.days):  # calendars skip days on which nothing happens
        return in_turn
    multiples = (jumps / usual).to_numpy(float)
    whole = np.maximum(multiples.round(), 1)
    if np.abs(multiples - whole).max() > _JITTER:
        return in_turn
    return np.concatenate([[0], np.minimum(whole, LONGEST_LAG).astype(int).cumsum()])


def _check_enough(rows: Array) -> None:
    if (count := np.count_nonzero(rows)) < _FEWEST_USABLE:
        raise ValueError(
            f"Gaps, glitches, latency and washout leave {count} of the {len(rows):,} measured steps, and at least "
            f"{_FEWEST_USABLE} are needed. Pass a longer record, or leave out the units with many gaps."
        )


def _tail(inputs: Array) -> float:
    """The share of readings that may be glitches. It stays below that of the pulses in an input that mostly rests."""
    known = known_values(inputs)
    return min(TAIL, float(np.mean(known != np.median(known))) / 2)


def _check_independent(inputs: Array) -> None:
    """A correlated input gives its own past away, and would be taken for memory."""
    known = known_values(inputs)
    if not np.ptp(known):
        raise ValueError("The input is constant, so nothing can be measured with it.")
    centred = np.nan_to_num((inputs - known.mean()) / known.std())
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in range(1, _TESTED_LAGS + 1)]) / len(known)
    if abs(correlations[lag := np.abs(correlations).argmax()]) > _CORRELATED / np.sqrt(len(known)):
        raise ValueError(
            f"The inputs are not independent: at lag {lag + 1} their correlation is {correlations[lag]:.2f}, which "
            "would be taken for memory. Drive the reservoir with random values, and give one row for each. "
            "The states come first, and the inputs second."
        )


def _training_first(rows: Array, starts: Array) -> tuple[Array, int]:
    """The earlier rows of every run, then the later ones, and the count of the former."""
    runs = np.split(rows, np.searchsorted(rows, starts[1:]))
    early = np.concatenate([run[: int(_TRAINING * len(run))] for run in runs])
    return np.concatenate([early, np.setdiff1d(rows, early)]), len(early)


def _marked(marks: Array) -> tuple[int, ...]:
    return tuple(np.flatnonzero(marks).tolist())
