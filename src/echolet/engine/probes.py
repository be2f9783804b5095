"""A quick trial of a few small reservoirs."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import clone

from echolet.engine.plan import ANY_RIDGE, Score, score_batch
from echolet.engine.sums import SumsPlan
from echolet.engine.task import Task
from echolet.reservoirs import Reservoir
from echolet.reservoirs.parameters import resolve
from echolet.validation.folds import Fold
from echolet.validation.losses import Loss

PROBE_UNITS = 100
# The spectral radius, the leak rate and the input scaling of each.
_PROBES = [(0.3, 1.0, 0.1), (0.3, 1.0, 0.6), (0.9, 1.0, 0.1), (0.9, 1.0, 0.6), (0.6, 1.0, 1.5), (0.9, 0.3, 0.1),
           (0.9, 0.3, 0.6), (1.2, 0.6, 0.3)]  # fmt: skip


def best_probe(task: Task, units: int = PROBE_UNITS, folds: Sequence[Fold] = ()) -> tuple[Reservoir, Score]:
    """The best for this task, on its own folds unless others are given."""
    probes = [Reservoir(units, spectral_radius=r, leak_rate=leak, input_scaling=gain) for r, leak, gain in _PROBES]
    channels = task.drive.shape[1]
    wiring = clone(probes[0]).fit(np.zeros((1, channels))).network_.wiring
    candidates = [(resolve(probe, channels)[1], ANY_RIDGE) for probe in probes]
    scores = score_batch(SumsPlan(task, folds or task.own_folds(), Loss("nrmse")), wiring, candidates)
    best = int(np.argmin([score.loss for score in scores]))
    return probes[best], scores[best]
