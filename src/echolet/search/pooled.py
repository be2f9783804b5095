"""How a search differs for the classifier and the sequence regressor."""

from typing import Any

import numpy as np

from echolet._checks import check_choice
from echolet.models.pooled.task import PooledPlan
from echolet.search.auto import ROUND, auto_search
from echolet.search.problem import Problem, _Settings
from echolet.search.runner import Runner
from echolet.search.space import Params, Space
from echolet.search.trial import Trial
from echolet.validation.classes import CLASS_LOSSES
from echolet.validation.losses import Loss, LossFunction

_DEFAULT_WORK, _DEFAULT_TRIALS = 2e7, (5, 1 + 2 * ROUND)  # work is steps times features, over all the trials
_STEP_READOUT = 30_000  # what the readout of labelled steps costs, in steps
_FINALISTS = 2
_LUCK = 2.0  # a trial must cut the loss by this share over the root of the rows


def class_loss(loss: str | LossFunction) -> Loss:
    if callable(loss):
        return Loss.of(loss)
    return Loss.of(CLASS_LOSSES[check_choice("loss", loss.lower() if isinstance(loss, str) else loss, CLASS_LOSSES)])


class PooledProblem(Problem):
    """Without ``cv``, it takes the task's own folds."""

    def _make_plan(self, settings: _Settings) -> Any:
        model: Any = self._configure(settings.params)
        task = model._task(self.data, search=True)
        return PooledPlan(task, task.own_folds() if self.cv is None else task.folds(self.cv), self.loss)

    def _channels(self, params: Params) -> tuple[int, int]:
        return self.data.inputs[0].channels, 0

    def affordable(self, params: Params) -> int:
        steps, reservoir = sum(map(len, self.data.inputs)), self._configure(params)._reservoir()
        channels, _ = self._channels(params)
        features = self._wiring(reservoir._resolve(channels)[0], channels, 0).features
        work = features * (steps + _STEP_READOUT * getattr(self.data, "per_step", False))
        return int(np.clip(_DEFAULT_WORK / work, *_DEFAULT_TRIALS))


def cautious_search(runner: Runner, space: Space, trials: int | None) -> Trial | None:
    """The automatic method, after a trial of the model as it is. That one stands unless another clearly beats it.

    Among many candidates scored on few sequences, the best is mostly the luckiest.
    """
    reservoir = runner.problem.model._reservoir()
    (start,) = runner.run([{name: np.asarray(getattr(reservoir, name)).tolist() for name in space}], "start")
    if trials is None and runner.seconds is None:
        trials = runner.problem.affordable(start.params)
    auto_search(runner, space, trials, finalists=_FINALISTS)
    best, rows = runner.best, len(runner.problem.data)
    if start.error or best is None:
        return best
    return best if best.loss < start.loss - abs(start.loss) * min(_LUCK / rows**0.5, 0.5) else start
