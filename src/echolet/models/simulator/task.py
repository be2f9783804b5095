"""The simulator's data as the engine sees it. It is trained on measured outputs, and scored on its own."""

import weakref
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.closed_loop import tapped
from echolet.engine.scaling import Scaling
from echolet.engine.sums import SumsPlan
from echolet.engine.task import Readout, Solutions, Task
from echolet.models.simulator.orders import Orders
from echolet.models.simulator.stretches import FOLDS, Stretches
from echolet.reservoirs.lanes import Network
from echolet.validation.folds import Fold, cut_folds
from echolet.validation.losses import Loss

# Larger ridges would give back the linear model, which the simulator has anyway. These fill one batch of lanes.
_RIDGES = np.geomspace(1e-9, 1, 8)
_LAG_WEIGHT = 3.0  # the lags are scaled up so much, and so penalised less than the states
OWN_FOLDS = f"{FOLDS} folds of stretches, each simulated from a fresh start"
_GUESS_WEIGHT = 1e-6  # of a row in a long gap of one output. It counts only where there is nothing better.
_TRIALS = 33  # the model as given, and two rounds. The fit that follows tries more.


class Simulation(Task):
    """The readout learns what a linear model ``base`` leaves. Errors are measured after undoing ``units``."""

    def __init__(self, stretches: Stretches, orders: Orders, base: Array, units: Scaling | None = None) -> None:
        self.stretches = stretches
        self.orders = orders
        self.routing = orders.routing
        self.drive = tapped(stretches.taught, np.arange(len(stretches.taught)), self.routing.heard)
        self.restart = stretches.restart
        self.usable = stretches.scored
        self.extras = len(self.routing.seen)
        self.outputs = orders.outputs
        self.fed = orders.depth * orders.outputs
        guessed = np.asarray(stretches.invented.any(axis=1))
        self.weights = np.where(guessed, _GUESS_WEIGHT, 1.0) if guessed[self.usable].any() else None
        self._base = base
        self._units = units or self.routing.feedback
        self._runs: dict[int, tuple[int, Array]] = {}

    def columns(self, times: Array) -> Array:
        lagged = tapped(self.stretches.taught, times, self.routing.seen)
        left = self.stretches.taught[times, -self.outputs :] - lagged @ self._base[:, 1:].T - self._base[:, 0]
        return np.column_stack([_LAG_WEIGHT * lagged, left])

    def truth(self, times: Array) -> Array:
        return self._units.undo(self.stretches.truth[times])

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        owners = self.stretches.owner[times]
        parts = [
            self._simulated(solutions, owner)[:, times[owners == owner] - first]
            for owner, first in self._firsts(owners)
        ]
        return self._units.undo(np.hstack(parts))

    def _firsts(self, owners: Array) -> Iterator[tuple[int, int]]:
        distinct = np.unique(owners)
        return zip(distinct, np.searchsorted(self.stretches.owner, distinct), strict=True)

    def _simulated(self, solutions: Solutions, owner: int) -> Array:
        """A stretch's rows may arrive in several blocks, so its run is kept until the next one's."""
        if (key := id(solutions)) not in self._runs:
            weakref.finalize(solutions, self._runs.pop, key, None)
        if self._runs.get(key, [None])[0] != owner:
            stretch = self.stretches.take(self.stretches.owner == owner)
            self._runs[key] = owner, stretch.simulate(solutions.network, self.routing, self.whole(solutions.readouts()))
        return self._runs[key][1]

    def folds(self, cv: Any) -> list[Fold]:
        """Whichever rows are held, their whole stretches are simulated."""
        if cv == OWN_FOLDS:
            fold = self.stretches.fold[self.usable]
            return [(self.usable[fold != each], self.usable[fold == each]) for each in range(FOLDS)]
        rows = self.stretches.rows[self.usable]
        cuts = cut_folds(cv, rows, self.stretches.length, 1)
        return [
            (self.usable[np.searchsorted(rows, train)], self.usable[np.searchsorted(rows, held)])
            for train, held in cuts
        ]

    def whole(self, readouts: Sequence[Readout]) -> Array:
        """The matrices that give the outputs themselves from [1, features, lags]."""
        matrices = np.array([readout.matrix for readout in readouts])
        matrices[:, :, -self.extras :] *= _LAG_WEIGHT
        return matrices + self.prior(matrices.shape[2] - 1 - self.extras)

    def prior(self, features: int) -> Array:
        """The base as such a matrix."""
        return np.insert(self._base, [1] * features, 0.0, axis=1)

    def penalty(self, features: int, ridge: float) -> Array:
        """On each column of such a matrix."""
        return ridge * np.concatenate([[0], np.ones(features), np.full(self.extras, _LAG_WEIGHT**-2)])

    def taught_rows(self, network: Network) -> Array:
        """[1, features, lags] at the usable steps."""
        slots = np.full(len(self.drive), -1)
        slots[self.usable] = np.arange(len(self.usable))
        rows = np.ones((1, len(self.usable), 1 + network.wiring.features + self.extras))
        network.lanes().record(self.drive, slots, rows, 1, self.restart)
        rows[0, :, -self.extras :] = tapped(self.stretches.taught, self.usable, self.routing.seen)
        return rows[0]


class SimulationPlan(SumsPlan):
    def __init__(self, task: Simulation, cv: Any = OWN_FOLDS, loss: Loss | None = None, *, final: bool = False) -> None:
        super().__init__(task, task.folds(cv), loss or Loss("mse"), final=final)
        self.ridges = _RIDGES
        self.keeps_folds = final

    def affordable(self, features: int) -> int:
        return _TRIALS
