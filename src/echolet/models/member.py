"""One reservoir with its readout: training it, and reading its states at chosen steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from echolet._arrays import Array, Layout
from echolet.models import archive
from echolet.models.engine import Fit, Ridge, check_room, fit_readout
from echolet.models.task import Checkpoint, Readout, Task
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.reservoir import Reservoir
from echolet.reservoirs.stream import OVERFLOW
from echolet.validation.folds import Fold, RollingFolds, cut_folds
from echolet.validation.losses import Loss

_UNVALIDATED_RIDGE = 1.0
_SEED_STRIDE = 2**32  # further than any search's instances reach


def own_folds(task: Task) -> list[Fold]:
    """Three rolling folds, or none if the rows are too few."""
    try:
        return cut_folds(RollingFolds(), task.usable, len(task.drive), task.reach)
    except ValueError:
        return []


def train(
    reservoir: Reservoir, task: Task, ridge: Ridge, inputs: Layout, folds: Sequence[Fold] | None = None
) -> tuple[Reservoir, Fit]:
    """A fitted copy of the reservoir, and its readout. Given ``folds``, also a readout for each."""
    cut = folds if folds is not None else own_folds(task) if isinstance(ridge, tuple) else []
    channels = task.drive.shape[1] - task.fed
    features = reservoir._resolve(channels, task.fed)[0].features(channels)
    check_room(features + task.extras + task.outputs, 1 + len(cut))
    drawn = clone(reservoir)._draw(channels, inputs, task.fed)._adapt(task.drive, task.restart)
    ridge = ridge if cut or not isinstance(ridge, tuple) else _UNVALIDATED_RIDGE
    return drawn, fit_readout(task, drawn._wiring, drawn._gains, ridge, cut, Loss("nrmse"), folds is not None)


@archive.stored("member")
@dataclass(frozen=True)
class Member:
    reservoir: Reservoir
    readout: Readout
    ridge: float
    end: Checkpoint

    def check(self, channels: int, extras: int, outputs: int) -> None:
        wiring = self.reservoir._wiring
        archive.check_shapes(
            (self.reservoir._weights.input, (wiring.neurons, channels)),
            (self.readout.coef, (outputs, wiring.features + extras)),
            (self.readout.intercept, (outputs,)),
            (self.end.state, (wiring.units,)),
        )

    def states(self, drive: Array, times: Array, resume: bool = False) -> Array:
        """The features at these rising steps. With ``resume``, the drive is the training one and they lie past it."""
        wiring, first = self.reservoir._wiring, self.end.steps * resume
        slots, states = np.full(times[-1] + 1, -1), np.empty((1, len(times), wiring.features))
        slots[times] = np.arange(len(times))
        lanes = Lanes(wiring, [self.reservoir._gains], self.end.state[None] if resume else None)
        lanes.record(drive[first : len(slots)], slots[first:], states)
        if not np.isfinite(states).all():
            raise ValueError(OVERFLOW)
        return states[0]


def train_members(
    reservoir: Reservoir, task: Task, ridge: Ridge, count: int, folds: Sequence[Fold] | None = None
) -> list[tuple[Member, list[Readout]]]:
    """Reservoirs that differ in their seed alone, each with its readouts by fold. The first finds the ridge."""
    members, seed = [], reservoir.random_state
    for number in range(count):
        if number and seed is not None:
            reservoir = clone(reservoir).set_params(random_state=int(seed) + number * _SEED_STRIDE)
        drawn, fit = train(reservoir, task, ridge, Layout(False, None), folds)
        members.append((Member(drawn, fit.readout, ridge := fit.ridge, fit.end), fit.by_fold))
        if not drawn._wiring.neurons:  # polynomials alone do not depend on the seed
            break
    return members
