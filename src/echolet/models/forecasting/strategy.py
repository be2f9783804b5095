"""Choosing between the direct and the recursive strategy, by a quick trial of both."""

import numpy as np

from echolet._arrays import Array
from echolet.models.engine import ANY_RIDGE, Plan, score_batch
from echolet.models.forecasting.direct import Direct
from echolet.models.forecasting.recursive import Recursive
from echolet.models.member import own_folds
from echolet.reservoirs.reservoir import Reservoir
from echolet.validation.losses import Loss

FEWEST_ROWS = 300  # a shorter series cannot show that feeding back is safe
_PROBES = [(0.3, 1.0, 0.1), (0.3, 1.0, 0.6), (0.9, 1.0, 0.1), (0.9, 1.0, 0.6), (0.6, 1.0, 1.5), (0.9, 0.3, 0.1),
           (0.9, 0.3, 0.6), (1.2, 0.6, 0.3)]  # fmt: skip


def best_probe(task: Direct | Recursive) -> tuple[Reservoir, float]:
    """The best of a few small reservoirs for this task, and its ridge."""
    probes = [Reservoir(100, spectral_radius=r, leak_rate=leak, input_scaling=gain) for r, leak, gain in _PROBES]
    channels = task.drive.shape[1]
    wiring = Reservoir(100).fit(np.zeros((1, channels)))._wiring
    settings = [(probe._resolve(channels)[1], ANY_RIDGE) for probe in probes]
    scores = score_batch(Plan(task, own_folds(task), Loss("nrmse")), wiring, settings)
    best = int(np.argmin([score.loss for score in scores]))
    return probes[best], scores[best].ridge


def error_ratio(ours: Array, theirs: Array, truth: Array) -> float:
    """The mean over the channels of one forecast's mean absolute error over another's."""
    known = ~np.isnan(truth)
    with np.errstate(over="ignore", invalid="ignore"):
        mine, other = (np.where(known, np.abs(each - truth), 0).sum(axis=(0, 1)) for each in (ours, theirs))
        floor = 1e-13 * np.abs(np.where(known, truth, 0)).sum(axis=(0, 1)) + 1e-300
        return float(np.nan_to_num(np.mean((mine + floor) / (other + floor)), nan=np.inf))
