"""A scikit-learn readout of every step."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.limits import OVERFLOW, check_memory
from echolet.engine.plan import Candidate, Ridge, Score
from echolet.engine.task import StepPlan, Task
from echolet.readouts.sklearn import SklearnReadout, check_estimator
from echolet.reservoirs.lanes import Lanes, Network, Wiring
from echolet.validation.folds import Fold
from echolet.validation.losses import Loss

_COPIES = 3  # of the rows: all of them, a fold's, and the estimator's own


class OpenTask(Task):
    """A task that can hand over all its rows, and predict with any function of them."""

    @abstractmethod
    def rows(self, lanes: Lanes) -> Iterator[tuple[Array, Array]]:
        """Drive one lane to the end, and yield usable steps with their [features, columns]."""

    @abstractmethod
    def outputs_in_use(self, network: Network, readout: Callable[[Array], Array], times: Array) -> Array: ...


class SklearnPlan(StepPlan[SklearnReadout]):
    task: OpenTask

    def __init__(self, task: OpenTask, folds: Sequence[Fold], loss: Loss, estimator: Any) -> None:
        check_estimator(estimator, classifier=False)
        super().__init__(task, folds, loss)
        self._estimator = estimator

    def score(self, wiring: Wiring, candidates: Sequence[Candidate]) -> list[Score]:
        return [self._score(Network(wiring, gains)) for gains, _ in candidates]

    def fit(self, network: Network, ridge: Ridge) -> SklearnReadout:
        return self._fit_at(self._rows(network), self.task.usable)

    def _score(self, network: Network) -> Score:
        rows = self._rows(network)
        outputs = (self.task.outputs_in_use(network, self._fit_at(rows, train), held) for train, held in self.folds)
        scores = list(map(self.loss.score, (self.task.truth(held) for _, held in self.folds), outputs))
        loss, r2 = np.mean(scores, axis=0)
        return Score(float(loss), float(r2), 0.0)

    def _rows(self, network: Network) -> Array:
        task = self.task
        size = _COPIES * 8 * len(task.usable) * (network.wiring.features + task.extras + task.outputs)
        check_memory(size, "A scikit-learn readout of every row", "Use the ridge readout, or fewer units.")
        rows = np.concatenate([values for _, values in task.rows(network.lanes())])
        if not np.isfinite(rows).all():
            raise ValueError(OVERFLOW)
        return rows

    def _fit_at(self, rows: Array, times: Array) -> SklearnReadout:
        task = self.task
        features, targets = np.hsplit(rows[np.searchsorted(task.usable, times)], [-task.outputs])
        weights = None if task.weights is None else task.weights[times]
        return SklearnReadout.fit(self._estimator, features, targets, weights)
