"""Sequences as the engine sees them: their scales, the rows to train on, and the folds."""

from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.pooled.plan import PooledPlan, PooledTask
from echolet.engine.pooled.scales import MAX_SCALES, Scales
from echolet.models.sequences.samples import Samples
from echolet.validation.folds import Fold, StratifiedFolds, cut_folds
from echolet.validation.losses import Loss

# The steps that a readout is trained on. Neighbouring ones say much the same.
FITTED_STEPS = 20_000
SEARCHED_STEPS = 1200
_SHORTEST_RUN = 6  # steps of the reservoir, in a typical sequence at the coarsest scale
_STEP_SCALES = 7  # the most with a label a step, where each scale adds features to every step
_STEP_FOLDS = 3
_STRETCHES = 4  # of each class in each of those folds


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


def pooled_task(data: Samples, scales: Scales, class_weights: Array | None, estimator: Any, steps: int) -> PooledTask:
    usable, weights = _thinned(data, steps)
    if len(usable) < 2:
        raise ValueError(f"There is {len(usable)} sample with any weight, and at least 2 are needed.")
    return PooledTask(data.sequences, scales, usable, data.truth(usable), weights, class_weights, estimator)


def pooled_plan(data: Samples, task: PooledTask, cv: Any = None, loss: Loss | None = None) -> PooledPlan:
    """Without ``cv``, the folds are those of a fit."""
    if cv is None and data.per_step:
        folds = _stretches(data.keys[task.usable])
    else:
        cuts = cut_folds(StratifiedFolds() if cv is None else cv, task.usable, len(data), 1, data.keys)
        folds = [(np.searchsorted(task.usable, train), np.searchsorted(task.usable, held)) for train, held in cuts]
    return PooledPlan(task, folds, loss or Loss("mse"))


def _stretches(keys: Array) -> list[Fold]:
    """Neighbouring steps give each other away, so a fold takes a few long stretches of every class."""
    fold = np.zeros(len(keys), int)
    for key in np.unique(keys):
        count = int(np.count_nonzero(keys == key))
        fold[keys == key] = (np.arange(count) * min(_STEP_FOLDS * _STRETCHES, count) // count + key) % _STEP_FOLDS
    return [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)]
