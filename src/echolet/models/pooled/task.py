"""A pooled model's data, prepared: what fitting and the search share."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._arrays import Array
from echolet._blas import one_blas_thread
from echolet._limits import check_memory
from echolet.models.engine import Ridge, Score
from echolet.models.pooled.calibration import Calibration, calibrate
from echolet.models.pooled.fitting import Foreign, HeldOut, Learner
from echolet.models.pooled.pooling import Encoder
from echolet.models.pooled.samples import Samples
from echolet.models.pooled.scales import MAX_SCALES, Scales
from echolet.models.task import Readout
from echolet.validation.classes import CLASS_LOSSES
from echolet.validation.folds import Fold, StratifiedFolds, cut_folds
from echolet.validation.losses import Loss

_WORKING_COPIES = 3  # of the kernel or the Gram matrix
_MOST_STEPS, _SEARCHED_STEPS = 20_000, 1200  # that a readout is trained on. Neighbouring steps say much the same.
_LARGE, _SAMPLE = 2500, 2000  # past so many sequences and features, a sample finds the ridge and the calibration
_SHORTEST_RUN = 6  # steps of the reservoir, in a typical sequence at the coarsest scale
_STEP_SCALES, _STEP_FOLDS, _STRETCHES = 7, 3, 4


def usual_scales(data: Samples) -> int:
    """Strides double up to a sixth of the median length, and with a label a step, up to half the time one lasts."""
    longest = np.median([len(table) for table in data.inputs]) / _SHORTEST_RUN
    if data.per_step:
        lasting = len(data) / (1 + np.count_nonzero(np.diff(data.keys)))
        longest = min(longest, lasting / 2, 2 ** (_STEP_SCALES - 1))
    return min(max(int(longest), 1).bit_length(), MAX_SCALES)


def _thinned(data: Samples, most: int) -> tuple[Array, Array]:
    """The rows to train on, and their weights. Only the commonest classes lose steps, and the rest stand for them."""
    rows = np.flatnonzero(data.weights > 0)
    if not data.per_step or len(rows) <= most:
        return rows, data.weights[rows]
    keys, rng = data.keys[rows], np.random.default_rng(0)
    counts = np.bincount(keys)
    caps = np.arange(1, most + 1)
    cap = caps[np.minimum(counts, caps[:, None]).sum(axis=1) <= most].max(initial=1)
    kept = np.sort(np.concatenate([rng.permutation(rows[keys == key])[:cap] for key in range(len(counts))]))
    return kept, data.weights[kept] * np.maximum(counts / cap, 1)[data.keys[kept]]


class PooledTask:
    def __init__(
        self, data: Samples, scales: Scales, class_weights: Array | None, estimator: Any, search: bool = False
    ) -> None:
        self.data, self.scales, self._class_weights, self._estimator = data, scales, class_weights, estimator
        self.usable, self._given = _thinned(data, _SEARCHED_STEPS if search else _MOST_STEPS)
        if len(self.usable) < 2:
            raise ValueError(f"There is {len(self.usable)} sample with any weight, and at least 2 are needed.")
        keys = data.keys[self.usable]
        self.truth = data.targets[0].values[self.usable] if class_weights is None else np.eye(len(class_weights))[keys]
        self.weights = self._given if class_weights is None else self._given * class_weights[keys]

    @functools.cached_property
    def finest(self) -> tuple[Array, Array]:
        """The values at a stride of 1, and where each sequence begins: what plasticity learns from."""
        drive = next(self.scales.drives(self.data.sequences))
        return drive.values, drive.restart

    def folds(self, cv: Any) -> list[Fold]:
        """As places among the usable rows."""
        folds = cut_folds(cv, self.usable, len(self.data), 1, self.data.keys)
        return [(np.searchsorted(self.usable, train), np.searchsorted(self.usable, held)) for train, held in folds]

    def own_folds(self) -> list[Fold]:
        if not self.data.per_step:
            return self.folds(StratifiedFolds())
        # Neighbouring steps give each other away, so a fold takes a few long stretches of every class.
        keys, fold = self.data.keys[self.usable], np.zeros(len(self.usable), int)
        for key in np.unique(keys):
            count = int(np.count_nonzero(keys == key))
            fold[keys == key] = (np.arange(count) * min(_STEP_FOLDS * _STRETCHES, count) // count + key) % _STEP_FOLDS
        return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)]

    def learner(self, encoder: Encoder, final: bool) -> tuple[Array, Learner]:
        """The levels, and the rows. Only a ``final`` fit learns the emphasis: in a search it would see every fold."""
        rows, width = len(self.usable), encoder.width
        size = 8 * (rows * width + _WORKING_COPIES * min(rows, width) ** 2)
        check_memory(size, f"A readout of {rows:,} rows of {width:,} features", "Use fewer units or scales.")
        sequences = self.data.sequences
        if not self.data.per_step:
            sequences = [sequences[row] for row in self.usable]
        levels = encoder.levels(sequences)
        kinds = encoder.kinds if final and not self.data.per_step else None
        return levels, self.learner_of(encoder.rows(sequences, levels, self.usable), encoder.emphasis, kinds)

    def learner_of(self, rows: Array, emphasis: Array, kinds: Array | None = None) -> Learner:
        return Learner(rows, emphasis, self.truth, self.weights, self._estimator, kinds)

    def calibration(self, held: HeldOut) -> Calibration | None:
        if self._class_weights is None:
            return None
        return calibrate(held.scores, self.truth[held.rows], self._given[held.rows], self._class_weights)

    def finish(self, learner: Learner, ridge: Ridge) -> tuple[Readout | Foreign, float, Calibration | None]:
        """The readout on all rows, with the ridge and the calibration that held-out rows give."""
        folds = None if learner.is_dual and not self.data.per_step else self.own_folds()
        if min(learner.shape) > _LARGE and not self.data.per_step:
            rows = np.random.default_rng(0).permutation(len(self.usable))
            folds = [(rows[:_SAMPLE], rows[_SAMPLE : 2 * _SAMPLE])]
        held = learner.held_out(ridge, folds)
        return learner.readout(held.ridge), held.ridge, self.calibration(held)


@dataclass(frozen=True)
class PooledPlan:
    """All that is the same for every candidate of a search."""

    task: PooledTask
    folds: Sequence[Fold]
    loss: Loss

    def score(self, encoder: Encoder, ridge: Ridge) -> Score:
        """The loss of all the folds' predictions together, since a small fold may lack a class."""
        task = self.task
        with one_blas_thread():
            held = task.learner(encoder, final=False)[1].held_out(ridge, self.folds)
            calibration = task.calibration(held)
        truth, predicted = task.truth[held.rows], calibration(held.scores) if calibration else held.scores
        loss, r2 = self.loss.score(truth, predicted)
        if self.loss.function is (named := CLASS_LOSSES.get(self.loss.name)) and named:
            loss = named(truth, predicted, task.weights[held.rows])
        return Score(loss, r2, held.ridge)
