"""Scoring and fitting a readout of pooled rows, which are few enough to hold in memory."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from echolet._support.arrays import Array
from echolet._support.limits import check_memory
from echolet._support.threads import one_blas_thread
from echolet.engine.plan import Candidate, Plan, Ridge, Score
from echolet.engine.pooled.calibration import ClassCalibration, calibrate
from echolet.engine.pooled.encoder import Encoder
from echolet.engine.pooled.learner import HeldOut, Learner
from echolet.engine.pooled.scales import Scales
from echolet.engine.task import Readout
from echolet.readouts.sklearn import SklearnReadout
from echolet.reservoirs.lanes import Network, Wiring
from echolet.validation.classes import CLASS_LOSSES
from echolet.validation.folds import Fold
from echolet.validation.losses import Loss

_WORKING_COPIES = 3  # of the kernel or the Gram matrix
_LARGE = 2500  # past so many sequences and features, a sample finds the ridge and the calibration
_SAMPLE = 2000
_SEARCH_WORK = 2e7  # steps times features, over all the trials of a default search
_SEARCH_TRIALS = (5, 33)  # its fewest, and its most: the model as given and two rounds
_STEP_READOUT = 30_000  # what the readout of labelled steps costs, in steps


@dataclass(frozen=True)
class PooledTask:
    """A row is a sequence or, if the scales are ``per_step``, a step. The arrays have an entry for each usable row."""

    sequences: Sequence[Array]
    scales: Scales
    usable: Array
    truth: Array  # with a column for each class
    sample_weights: Array
    class_weights: Array | None
    estimator: Any

    @functools.cached_property
    def weights(self) -> Array:
        return self.sample_weights * (1.0 if self.class_weights is None else self.truth @ self.class_weights)


class PooledFit(NamedTuple):
    readout: Readout | SklearnReadout
    ridge: float
    calibration: ClassCalibration | None


class PooledPlan(Plan[tuple[Array, PooledFit]]):
    """The folds hold places among the usable rows."""

    def __init__(self, task: PooledTask, folds: Sequence[Fold], loss: Loss) -> None:
        self.task = task
        self.folds = folds
        self.loss = loss
        finest = next(task.scales.drives(task.sequences))
        self.drive, self.restart = finest.values, finest.restart

    def score(self, wiring: Wiring, candidates: Sequence[Candidate]) -> list[Score]:
        return [self._score(Network(wiring, gains), ridge) for gains, ridge in candidates]

    def fit(self, network: Network, ridge: Ridge) -> tuple[Array, PooledFit]:
        """The encoder's levels, and the readout."""
        levels, learner = self._learner(network, final=True)
        return levels, self._finish(learner, ridge)

    def fit_rows(self, rows: Array, ridge: Ridge) -> PooledFit:
        """A ridge readout of these features, in place of a reservoir's."""
        with one_blas_thread():
            emphasis = np.ones(rows.shape[1])
            return self._finish(Learner(rows, emphasis, self.task.truth, self.task.weights, None, None), ridge)

    def affordable(self, features: int) -> int:
        steps = len(self.drive) + (_STEP_READOUT if self.task.scales.per_step else 0)
        return int(np.clip(_SEARCH_WORK / (features * steps), *_SEARCH_TRIALS))

    def _score(self, network: Network, ridge: Ridge) -> Score:
        """The loss of all the folds' predictions together, since a small fold may lack a class."""
        held = self._learner(network, final=False)[1].held_out(ridge, self.folds)
        calibration = self._calibration(held)
        truth = self.task.truth[held.rows]
        predicted = calibration(held.scores) if calibration else held.scores
        loss, r2 = self.loss.score(truth, predicted)
        if self.loss.function is (named := CLASS_LOSSES.get(self.loss.name)) and named:
            loss = named(truth, predicted, self.task.weights[held.rows])
        return Score(loss, r2, held.ridge)

    def _learner(self, network: Network, final: bool) -> tuple[Array, Learner]:
        """The levels, and the rows. Only a ``final`` fit learns the emphasis: in a search it would see every fold."""
        task = self.task
        encoder = Encoder(task.scales, network)
        count, width = len(task.usable), encoder.width
        size = 8 * (count * width + _WORKING_COPIES * min(count, width) ** 2)
        check_memory(size, f"A readout of {count:,} rows of {width:,} features", "Use fewer units or scales.")
        sequences = task.sequences if task.scales.per_step else [task.sequences[row] for row in task.usable]
        levels = encoder.levels(sequences)
        rows = encoder.rows(sequences, levels, task.usable)
        kinds = encoder.kinds if final and not task.scales.per_step else None
        return levels, Learner(rows, encoder.emphasis, task.truth, task.weights, task.estimator, kinds)

    def _calibration(self, held: HeldOut) -> ClassCalibration | None:
        task = self.task
        if task.class_weights is None:
            return None
        return calibrate(held.scores, task.truth[held.rows], task.sample_weights[held.rows], task.class_weights)

    def _finish(self, learner: Learner, ridge: Ridge) -> PooledFit:
        """The readout on all rows, with the ridge and the calibration that held-out rows give."""
        per_step = self.task.scales.per_step
        folds = None if learner.is_dual and not per_step else self.folds
        if min(learner.shape) > _LARGE and not per_step:
            rows = np.random.default_rng(0).permutation(len(self.task.usable))
            folds = [(rows[:_SAMPLE], rows[_SAMPLE : 2 * _SAMPLE])]
        held = learner.held_out(ridge, folds)
        return PooledFit(learner.readout(held.ridge), held.ridge, self._calibration(held))
