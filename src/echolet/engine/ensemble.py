"""Several reservoirs with a readout each, which differ in their seed alone."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, Layout, check_shapes
from echolet._support.limits import OVERFLOW
from echolet.engine.plan import Ridge, train
from echolet.engine.sums import SumsPlan
from echolet.engine.task import Checkpoint, Readout, Task
from echolet.reservoirs import Reservoir
from echolet.validation.folds import Fold

_SEED_STRIDE = 2**32  # further than any search's instances reach


@dataclass(frozen=True)
class Member:
    reservoir: Reservoir
    readout: Readout
    ridge: float
    end: Checkpoint

    def check(self, channels: int, extras: int, outputs: int) -> None:
        wiring = self.reservoir.network_.wiring
        check_shapes((self.reservoir.fitted_.weights.input, (wiring.units, channels)))
        check_shapes((self.readout.coef, (outputs, wiring.features + extras)), (self.readout.intercept, (outputs,)))
        check_shapes((self.end.state, (wiring.state_size,)))

    def states(self, drive: Array, times: Array) -> Array:
        """The features at these rising steps."""
        states = self.reservoir.network_.features_at(drive, times)
        if not np.isfinite(states).all():
            raise ValueError(OVERFLOW)
        return states


def train_members(
    reservoir: Reservoir, task: Task, ridge: Ridge, count: int, folds: Sequence[Fold] | None = None
) -> list[tuple[Member, list[Readout]]]:
    """Each member, with a readout for each of the ``folds``. The first finds the ridge."""
    members = []
    seed, plan = reservoir.random_state, SumsPlan.for_fit(task, ridge, folds)
    for number in range(count):
        if number and seed is not None:
            reservoir = copy.copy(reservoir).set_params(random_state=int(seed) + number * _SEED_STRIDE)
        if number == 1 and folds is None:  # the ridge is known now, so the task's own folds can go
            plan = SumsPlan.for_fit(task, ridge)
        own, fit = train(reservoir, plan, ridge, Layout(False, None))
        ridge = fit.ridge
        members.append((Member(own, fit.readout, ridge, fit.end), fit.by_fold))
        if not own.network_.wiring.units:  # polynomials alone do not depend on the seed
            break
    return members
