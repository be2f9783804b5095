"""One reservoir with a readout from each fold. None is refitted on all rows, so each has passed a test."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, Layout, check_shapes
from echolet.engine.plan import Ridge, train
from echolet.engine.refinement import refinements
from echolet.models.simulator.orders import Orders
from echolet.models.simulator.stretches import Stretches
from echolet.models.simulator.task import Simulation, SimulationPlan
from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.reservoir import Reservoir
from echolet.storage.registry import stored

_MOST_STEPS = 6  # of refinement
_PATIENCE = 2  # it ends when so many steps have not cut the held-out squared error to this share:
_GAIN = 0.95
# In deviations of an output: the mean second difference that is chatter, and the size that is running away.
_CHATTER = 0.005
_RUNAWAY = 10.0


@stored("committee")
@dataclass(frozen=True)
class Committee:
    reservoir: Reservoir
    orders: Orders
    matrices: Array  # (readouts, outputs, 1 + features + lags)
    ridge: float

    def __post_init__(self) -> None:
        wiring, routing = self.reservoir.network_.wiring, self.orders.routing
        width = 1 + wiring.features + len(routing.seen)
        check_shapes((self.matrices, (len(self.matrices), self.orders.outputs, width)))
        if wiring.channels != len(routing.heard) or len(self.matrices) not in WIDTHS:
            raise ValueError("the reservoir does not fit the orders")

    def held_out(self, stretches: Stretches, trust: float | None = None) -> Array:
        """The outputs (scored steps, outputs), each by the readout that was not trained on it."""
        simulated = stretches.simulate(self.reservoir.network_, self.orders.routing, self.matrices, trust)
        return simulated[stretches.fold[stretches.scored], stretches.scored]

    def error(self, stretches: Stretches) -> float:
        """The mean square of those outputs' errors."""
        misses = np.nan_to_num(self.held_out(stretches), nan=np.inf) - stretches.truth[stretches.scored]
        return float(np.nanmean(misses**2))

    def restless(self, steps: Stretches) -> float:
        """The share of its readouts that chatter or run away while the inputs stand still.

        Smooth training inputs leave a loop's fast modes free, and the held-out error does not show them.
        """
        outputs = steps.simulate(self.reservoir.network_, self.orders.routing, self.matrices)
        bends = np.abs(np.diff(outputs, 2, axis=1, prepend=0, append=0))[
            :, steps.scored[np.isin(steps.scored + 1, steps.scored)]
        ]
        calm = (bends.mean(axis=(1, 2)) < _CHATTER) & (np.abs(outputs).max(axis=(1, 2)) < _RUNAWAY)
        return float(1 - calm.mean())

    def stabilised(self) -> "Committee":
        """For a linear model."""
        return dataclasses.replace(self, matrices=np.array([self.orders.stabilised(each) for each in self.matrices]))


def trained(reservoir: Reservoir, task: Simulation, ridge: Ridge) -> tuple[Committee, Array]:
    """The ridge readouts of the folds, and the matrix of the one on all rows."""
    own, fit = train(reservoir, SimulationPlan(task, final=True), ridge, Layout(False, None))
    return Committee(own, task.orders, task.whole(fit.by_fold), fit.ridge), task.whole([fit.readout])


def refined(committee: Committee, task: Simulation) -> Committee:
    """Each readout refined on its own training stretches, for as many steps as suits the held-out ones best."""
    stretches, network = task.stretches, committee.reservoir.network_
    rows, targets = task.taught_rows(network), stretches.taught[task.usable, -task.outputs :]
    features = network.wiring.features
    shrinkage = task.prior(features), task.penalty(features, committee.ridge)
    paths, tests = [], []
    for fold, start in enumerate(committee.matrices):
        own = stretches.fold[task.usable] != fold
        errors_of = functools.partial(stretches.take(stretches.fold != fold).errors, network, task.routing)
        paths.append(refinements(errors_of, start, *shrinkage, rows[own], targets[own]))
        tests.append(functools.partial(stretches.take(stretches.fold == fold).errors, network, task.routing))

    def error(matrices: Array) -> float:
        squares = sum(np.sum(test(matrix[None]) ** 2) for test, matrix in zip(tests, matrices, strict=True))
        return float(np.nan_to_num(squares, nan=np.inf))

    steps, errors = [committee.matrices], [error(committee.matrices)]
    while len(steps) <= _MOST_STEPS and min(errors[-_PATIENCE:]) < _GAIN * min(errors[:-_PATIENCE], default=np.inf):
        steps.append(np.array([next(path, last) for path, last in zip(paths, steps[-1], strict=True)]))
        errors.append(error(steps[-1]))
    return dataclasses.replace(committee, matrices=steps[int(np.argmin(errors))])
