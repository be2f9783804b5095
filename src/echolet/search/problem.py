"""Scoring a batch of candidates as a pure function of data, parameters and seed, so that it can run anywhere."""

import copy
import functools
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from echolet.models.base import Model
from echolet.models.dataset import Dataset
from echolet.models.engine import Plan, Ridge
from echolet.reservoirs.lanes import Wiring
from echolet.reservoirs.reservoir import Reservoir
from echolet.reservoirs.weights import Blueprint, draw_weights
from echolet.search.space import Params, Space, own_name
from echolet.validation.folds import cut_folds
from echolet.validation.losses import Loss

_CACHED_PLANS, _CACHED_WIRINGS = 4, 16
_DEFAULT_WORK, _DEFAULT_TRIALS = 2e12, (48, 320)
_FREE_STEP_WORK = 4000  # for each unit, over all the ridges
_ROWS_PER_TRIAL = 2  # a short series cannot tell many candidates apart


@dataclass(frozen=True)
class Outcome:
    """One candidate on one instance, averaged over the folds."""

    loss: float
    r2: float
    ridge: float
    seconds: float
    error: str | None = None

    @classmethod
    def failure(cls, error: str, seconds: float = 0.0) -> "Outcome":
        return cls(np.inf, -np.inf, np.nan, seconds, error)


class _Settings:
    """Parameters as a cache key, whatever their types."""

    def __init__(self, params: Params) -> None:
        self.params, self._text = params, repr(sorted(params.items()))

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Settings) and self._text == other._text


def _wire(blueprint: Blueprint, channels: int, seed: int) -> Wiring:
    return Wiring(draw_weights(blueprint, channels, seed), blueprint.squash)


class Problem:
    """In a candidate's parameters, ``ridge`` may be a pair of bounds within which its best value is to be found."""

    def __init__(self, model: Model, data: Dataset, cv: Any, loss: Loss) -> None:
        self.model, self.data, self.cv, self.loss = model, data, cv, loss
        self._plan = functools.lru_cache(_CACHED_PLANS)(self._make_plan)
        self._wiring = functools.lru_cache(_CACHED_WIRINGS)(_wire)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.data, self.cv, self.loss)

    def build(self, params: Params, seed: int) -> Model:
        """An unfitted model with these parameters, whose reservoir is the instance ``seed``."""
        return clone(self._configure({**params, "random_state": seed}))

    def _configure(self, params: Params) -> Model:
        model = copy.copy(self.model)  # scikit-learn's clone and set_params would cost a tenth of a small trial
        model.reservoir = copy.copy(model._reservoir())
        for name, value in params.items():
            setattr(model.reservoir if own_name(name) in Reservoir._parameter_names() else model, own_name(name), value)
        if own := {name.removeprefix("readout__"): v for name, v in params.items() if name.startswith("readout__")}:
            model.set_params(readout=clone(model.get_params(deep=False)["readout"]).set_params(**own))
        return model

    def plan(self, params: Params) -> Plan:
        return self._plan(self._preparation(params))

    def _preparation(self, params: Params) -> _Settings:
        own = {k for k in params if k.startswith("readout__") or k in self.model._parameter_names()}
        return _Settings({k: v for k, v in params.items() if k != "ridge" and k in own})

    def _make_plan(self, settings: _Settings) -> Plan:
        task = self._configure(settings.params)._task(self.data)
        return Plan(task, cut_folds(self.cv, task.usable, len(task.drive), task.reach), self.loss)

    def ridge(self, params: Params) -> Ridge:
        given = params.get("ridge")
        return given if isinstance(given, tuple) else self._configure(params)._ridge()

    def _channels(self, params: Params) -> tuple[int, int]:
        """How many inputs the reservoir hears, and how many outputs that are fed back."""
        task = self.plan(params).task
        return task.drive.shape[1] - task.fed, task.fed

    def group(self, params: Params) -> Hashable:
        """Candidates in one group can share a batch. Raises if the model refuses the parameters."""
        self.ridge(params)
        self.plan(params)
        blueprint, _ = self._configure(params)._reservoir()._resolve(*self._channels(params))
        return self._preparation(params), blueprint

    def affordable(self, params: Params) -> int:
        """How many trials like this one a default search may run. It counts operations, since a clock would vary."""
        plan = self.plan(params)
        channels = plan.task.drive.shape[1] - plan.task.fed
        blueprint, _ = self._configure(params)._reservoir()._resolve(channels, plan.task.fed)
        width = blueprint.features(channels) + plan.task.extras + plan.task.outputs
        work = width**2 * (len(plan.task.drive) + 5 * len(plan.folds) * width)
        work += _FREE_STEP_WORK * width * plan.task.free_steps * len(plan.folds)
        return int(np.clip(min(_DEFAULT_WORK / work, len(plan.task.drive) / _ROWS_PER_TRIAL), *_DEFAULT_TRIALS))

    def check(self, space: Space, workers: int = 1) -> None:
        """Raise now what would otherwise fail many trials. ``workers`` share this machine's memory."""
        middle = {name: each.quantile(0.5) for name, each in space.items()}
        for params in [middle, *({**middle, name: v} for name, each in space.items() for v in each.examples())]:
            self.group(params)
            if isinstance(plan := self.plan(params), Plan):
                channels, fed = self._channels(params)
                blueprint, _ = self._configure(params)._reservoir()._resolve(channels, fed)
                plan.check_room(blueprint.features(channels), workers)

    def evaluate(self, batch: Sequence[Params], seed: int) -> list[Outcome]:
        """Score candidates of one group on the instance ``seed``."""
        start = time.perf_counter()
        try:
            plan = self.plan(batch[0])
            channels, fed = self._channels(batch[0])
            resolved = [self._configure(params)._reservoir()._resolve(channels, fed) for params in batch]
            settings = [(gains, self.ridge(params)) for (_, gains), params in zip(resolved, batch, strict=True)]
            scores = self._configure(batch[0])._scores(plan, self._wiring(resolved[0][0], channels, seed), settings)
        except MemoryError:
            raise  # it says nothing about the candidate, so it must not be stored as its result
        except Exception as error:  # a user's loss can raise anything
            if len(batch) > 1:
                return [self.evaluate([params], seed)[0] for params in batch]
            return [Outcome.failure(f"{type(error).__name__}: {error}", time.perf_counter() - start)]
        seconds = (time.perf_counter() - start) / len(batch)
        return [
            Outcome(score.loss, score.r2, score.ridge, seconds)
            if np.isfinite(score.loss)
            else Outcome.failure("The states, the predictions or the loss were not finite.", seconds)
            for score in scores
        ]
