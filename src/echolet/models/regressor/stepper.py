"""Learning from one plain row at a time, without the tables and copies that a call of any length needs."""

import dataclasses
import math
from typing import Any

import numpy as np

from echolet._support.arrays import LARGEST, Array
from echolet.engine.closed_loop import ClosedLoop
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.inlet import Trail
from echolet.models.regressor.position import Position
from echolet.models.regressor.rules import Rule
from echolet.readouts.online import Moments

_PLAIN = frozenset([float, int, list, tuple, np.float64, np.ndarray])  # kinds that carry no names, dates or masks


def plain_row(values: Any, size: int, *, missing: bool = False) -> list[float] | None:
    """The numbers of one step. None if they would have to be matched by name, filled in or refused."""
    if not size:
        return [] if values is None else None
    if type(values) not in _PLAIN or (array := np.asarray(values)).size != size or array.dtype.kind not in "fiu":
        return None
    row = array.ravel().tolist()
    for value in row:
        if abs(value) > LARGEST or (math.isnan(value) and not missing):
            return None
    return row


class Stepper:
    """Goes on from a position, in copies of its own. It keeps the rows, so that a failure can be undone by a replay."""

    def __init__(self, fitted: RegressorFit, position: Position, moments: Moments, rule: Rule) -> None:
        self._fitted, self._start, self.moments = fitted, position, moments.copy()
        self.channels = fitted.reservoir.n_features_in_
        self.inputs: list[list[float]] = []
        self.targets: list[list[float]] = []
        lanes = fitted.reservoir.network_.lanes(position.state[None])
        self._loop = ClosedLoop(lanes, fitted.routing, [fitted.readout])
        self._coef, self._intercept, _ = self._loop.kernel_readout
        width = lanes.wiring.features + fitted.extras
        self._lesson = rule.lesson(self.moments, width, np.empty((1, fitted.count)), np.empty(1))
        self._signals = np.full((2, self.channels + len(position.last), 1), np.nan)  # the last step's, and this one's
        self._heard = self._signals[1, : self.channels, 0]
        self._last, self._fed = self._signals[:, self.channels :, 0]
        self._last[:] = position.last

    @staticmethod
    def suits(fitted: RegressorFit, position: Position) -> bool:
        """A sequence's first step may have a history put before it, and a calendar has to be added to each."""
        return position.steps > 0 and not (fitted.inlet and fitted.inlet.pace.cycles)

    def learn(self, inputs: list[float], targets: list[float]) -> Array | None:
        """The prediction (1, outputs). After None, which means an overflow, or an error, only the rows are of use."""
        lesson, scaling = self._lesson, self._fitted.scaling
        self._heard[:] = inputs
        self._heard -= scaling.centre
        self._heard /= scaling.size
        lesson.targets[0] = targets
        lesson.weights[0] = self._start.steps + len(self.inputs) >= self._fitted.washout
        predicted = self._loop.run(self._signals, 1, lesson=lesson)[0]
        if len(self._fed):
            self._last[:], self._fed[:] = self._fed, np.nan
        for part in predicted, self._coef, self._intercept:
            if not math.isfinite(np.vdot(part, part)):  # a third of the time of isfinite and all
                return None
        self.inputs.append(inputs)
        self.targets.append(targets)
        return predicted

    @property
    def fitted(self) -> RegressorFit:
        return dataclasses.replace(self._fitted, readout=self._loop.readout)

    @property
    def position(self) -> Position:
        start, inlet, trail = self._start, self._fitted.inlet, None
        if inlet:
            before = start.trail.time if start.trail else None
            time = None if before is None else before + len(self.inputs) * inlet.pace.step
            trail = Trail(np.array(self.inputs[-1:], float), time)
        state = self._loop.lanes.states[0]
        return Position(state, self._last.copy(), start.steps + len(self.inputs), start.shadow, trail)
