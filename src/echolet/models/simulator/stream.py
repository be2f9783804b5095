"""A simulator in step-by-step use."""

import copy
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table
from echolet._support.notices import warn
from echolet._support.text import counted
from echolet.data.calendars.labels import as_times, row_order
from echolet.data.rows import answer
from echolet.models.notices import ExtrapolationWarning, ShortHistoryWarning
from echolet.models.simulator.ensemble import Simulating
from echolet.models.simulator.fitted import SimulatorFit
from echolet.models.simulator.gaps import Grid, held, joined_times, warn_of_holding
from echolet.reservoirs.stream import one_row

_BLOCK = 4096  # steps whose members' outputs are held in memory at a time
_TIME_CONSTANTS = 3  # after which 5% of a wrong start is left
_ENDLESS = 1000  # steps of memory. A record can seldom tell more from an integrator.
_RECENT = 500  # labels that are kept, to tell the step between rows from a gap


class SimulatorStream:
    """Holds a simulation's state between calls. Get one from ``stream()``.

    Feeding a record in pieces gives the same numbers as feeding it whole. A refused call changes nothing.
    A missing input holds its last value, also through the rows that the labels skip.
    """

    _last: Array | None = None  # the inputs that would be held
    _times: pd.Index | None = None  # of the latest rows

    def __init__(self, fitted: SimulatorFit) -> None:
        self._fitted = fitted
        self._simulating = Simulating(fitted.ensemble)
        self._said: set[str] = set()  # each warning is given once

    def step(self, u: Any, measured: Any = None) -> Any:
        """Feed one time step and return its output. A ``measured`` output of that step corrects the later ones."""
        measured = None if measured is None else one_row(measured, "measured", missing=True)
        inputs = self._fitted.as_input(one_row(u, "u", missing=True))
        outputs = None if measured is None else self._fitted.as_output(measured, "measured", inputs)
        return self._fitted.outputs.wrap(self._advance(inputs, outputs)[0], None)[0]

    def run(self, u: Any, measured: Any = None) -> Any:
        """``step`` for many time steps. ``measured`` may hold NaN."""
        table = self._fitted.as_input(u)
        outputs = None if measured is None else self._fitted.as_output(measured, "measured", table)
        return answer(self._advance(table, outputs)[0], self._fitted.outputs, table)

    def preview(self, u: Any) -> Any:
        """The outputs that these inputs would give from here. The stream stays where it is."""
        trial = copy.copy(self)
        trial._simulating = copy.copy(self._simulating)
        trial._simulating.running = list(map(copy.copy, self._simulating.running))
        return trial.run(u)

    def _advance(self, table: Table, measured: Table | None, level: float | None = None) -> Array:
        """The outputs, oldest first, and given a level, half the width of their band."""
        fitted = self._fitted
        blend = fitted.ensemble.blend
        order = row_order(table.index, "X")
        ordered = table[order]
        grid = Grid.of(ordered, self._times)
        given = grid.spread(ordered).values
        inputs = held(given, fitted.usual_inputs if self._last is None else self._last)
        if "gaps" not in self._said and warn_of_holding(given):
            self._said.add("gaps")
        if "range" not in self._said and fitted.seen.check(Table(inputs, None, table.layout)):
            self._said.add("range")
        signals = fitted.signals(inputs, None if measured is None else grid.spread(measured[order]).values)
        self._last = inputs[-1]
        self._remember(ordered.index)
        outputs, widths, lost = [], [], 0
        with np.errstate(all="ignore"):
            for first in range(0, len(signals), _BLOCK):
                linear, networks = self._simulating.run(signals[first : first + _BLOCK])
                outputs.append(fitted.units.undo(blend.answer(linear, networks)))
                if level:
                    ages = first + 1 + np.arange(len(linear))
                    widths.append(blend.width(linear, networks, ages, level) * fitted.units.size)
                most_ran_away = blend.runaways(linear, networks).sum(axis=0) > len(networks) / 2
                lost += int(most_ran_away.any(axis=1).sum())
        if lost and "lost" not in self._said:
            self._said.add("lost")
            message = (
                f"At {counted(lost, 'step')} most of the networks ran away, so the linear model took their place. "
                "The system is in a state that the training records did not cover."
            )
            warn(message, ExtrapolationWarning)
        answers = [np.vstack(outputs)]
        if level:
            answers.append(np.hypot(np.vstack(widths), fitted.gap_width(given, level)))
        return np.array(answers)[:, grid.places]

    def _remember(self, labels: pd.Index | None) -> None:
        times = None if labels is None else as_times(labels)
        self._times = None if times is None else joined_times(self._times, times)[-_RECENT:]

    def _check_start(self) -> None:
        """Warn if a free simulation from here lacks something that it depends on."""
        needed = max(member.orders.reach for member in self._fitted.ensemble.members)
        given = self._simulating.measured
        if not given:
            memory = self._fitted.memory
            steps = counted(round(_TIME_CONSTANTS * memory), "output")
            lasts = f"about {steps} after it" if memory < _ENDLESS else "all outputs"
            message = f"No measured output was given, so the start is a guess, and {lasts} can be off."
        elif given < needed:
            message = f"The history has {counted(given, 'measured row')}, so the first outputs can be off."
        else:
            return
        warn(f"{message} Start from {needed} or more rows of inputs and measured outputs.", ShortHistoryWarning)
