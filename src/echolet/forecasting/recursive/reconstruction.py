"""Choosing a delay embedding for a flow whose state is partly hidden.

A readout that saw only clean data rebuilds the state from tiny differences between the latest rows. That predicts one
step well, but nothing brings a free run back once it has left the attractor. Rows that lie further apart hold the state
more firmly (Takens' theorem), and training noise makes the readout use them.
"""

import itertools

import numpy as np
import scipy  # which imports scipy.signal at its first use
from sklearn.base import clone

from echolet._support.arrays import Array
from echolet.engine.plan import ANY_RIDGE, Ridge, score_batch
from echolet.engine.sums import SumsPlan
from echolet.forecasting.past import Past
from echolet.forecasting.recursive.long_runs import climate
from echolet.forecasting.recursive.predictor import Choices, RecursivePredictor
from echolet.forecasting.recursive.task import Recursive
from echolet.forecasting.settings import Settings
from echolet.reservoirs import Reservoir
from echolet.reservoirs.parameters import resolve
from echolet.validation.losses import Loss

_COUNTS = (0, 2, 3, 5, 7)  # of delays. Seven embed an attractor of under four dimensions.
_NOISES = (0.003, 0.015, 0.03, 0.05)
_DECORRELATED = 0.85  # the autocorrelation at one delay
_ROWS_PER_DELAY = 10  # of the shortest trajectory, for each row that the longest delay reaches back


def reconstructed(
    plain: RecursivePredictor, task: Recursive, past: Past, settings: Settings, reservoir: Reservoir, ridge: Ridge
) -> RecursivePredictor:
    """``plain``, unless its climate is wrong and an embedding that validates better has the right one."""
    left_to_choose = settings.lags is None and not settings.noise and ridge == ANY_RIDGE
    if not (left_to_choose and task.hides_state and task.own_folds() and climate(plain, past).is_wrong):
        return plain

    def task_of(choices: Choices) -> Recursive:
        return RecursivePredictor.task(past, settings, choices)

    losses = {choices: _loss(task_of(choices), reservoir) for choices in _candidates(task)}
    to_beat = _loss(task, reservoir)
    for choices in sorted(losses, key=losses.__getitem__):
        if not losses[choices] < to_beat:
            break
        other = RecursivePredictor.train(task_of(choices), reservoir, ridge, settings.members)
        if not climate(other, past).is_wrong:
            return other
    return plain


def _candidates(task: Recursive) -> list[Choices]:
    pieces = np.split(task.values, task.record.starts[1:])
    spacing, reach = _spacing(max(pieces, key=len)), min(map(len, pieces)) // _ROWS_PER_DELAY
    delays = [tuple(range(spacing, spacing * count + 1, spacing)) for count in _COUNTS if spacing * count <= reach]
    return [Choices(None, own, noise) for own, noise in itertools.product(delays, _NOISES)]


def _spacing(values: Array) -> int:
    """The rows after which the quickest channel has begun to differ from itself."""
    centred = values - values.mean(axis=0)
    covariances = scipy.signal.fftconvolve(centred, centred[::-1], axes=0)[len(values) - 1 :]
    return max(1, int(np.argmax((covariances < _DECORRELATED * covariances[0]).any(axis=1))))


def _loss(task: Recursive, reservoir: Reservoir) -> float:
    channels = task.drive.shape[1]
    wiring = clone(reservoir).fit(task.drive).network_.wiring
    plan = SumsPlan(task, task.own_folds(), Loss("nrmse"))
    return score_batch(plan, wiring, [(resolve(reservoir, channels)[1], ANY_RIDGE)])[0].loss
