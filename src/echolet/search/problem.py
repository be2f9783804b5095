"""Scoring a batch of candidates as a pure function of data, parameters and seed, so that it can run anywhere."""

import copy
import functools
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from echolet._support.estimator import parameter_names
from echolet.data.dataset import Dataset
from echolet.engine.plan import Plan, Ridge, as_ridge, score_batch
from echolet.models.protocols import Tunable
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import Gains, Wiring
from echolet.reservoirs.node import PREFIX
from echolet.reservoirs.parameters import resolve
from echolet.reservoirs.weights import Blueprint, draw_weights
from echolet.runs.space import Params, Space, own_name
from echolet.search.space import by_content, checked_space
from echolet.validation.losses import Loss

_CACHED_PLANS = 4  # each holds its prepared data
_CACHED_WIRINGS = 16
_CACHED_CANDIDATES = 32  # two batches, whose instances follow one another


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


class _ParamsKey:
    """Parameters as a cache key, whatever their types."""

    def __init__(self, params: Params) -> None:
        self.params, self._text = params, repr(sorted(by_content(params).items()))

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ParamsKey) and self._text == other._text


def _wire(blueprint: Blueprint, channels: int, seed: int) -> Wiring:
    return Wiring(draw_weights(blueprint, channels, seed), blueprint.activation)


def configured(model: Tunable, params: Params) -> Tunable:
    """A shallow copy with these parameters. scikit-learn's clone and set_params would cost a tenth of a small trial."""
    model = copy.copy(model)
    model.reservoir = copy.copy(model.reservoir)
    for name, value in params.items():
        if own_name(name).startswith(PREFIX):
            model.reservoir.set_params(**{own_name(name): value})
        else:
            owner = model.reservoir if own_name(name) in parameter_names(Reservoir) else model
            setattr(owner, own_name(name), value)
    if own := {name.removeprefix("readout__"): v for name, v in params.items() if name.startswith("readout__")}:
        vars(model)["readout"] = clone(vars(model)["readout"]).set_params(**own)
    return model


class Problem:
    """In a candidate's parameters, ``ridge`` may be a pair of bounds within which its best value is to be found."""

    def __init__(self, model: Tunable, data: Dataset, cv: Any, loss: Loss) -> None:
        self.model, self.data, self.cv, self.loss = model, data, cv, loss
        self._plan = functools.lru_cache(_CACHED_PLANS)(self._make_plan)
        self._wiring = functools.lru_cache(_CACHED_WIRINGS)(_wire)
        self._resolved = functools.lru_cache(_CACHED_CANDIDATES)(self._resolve_key)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.data, self.cv, self.loss)

    def build(self, params: Params, seed: int) -> Tunable:
        """An unfitted model with these parameters, whose reservoir is the instance ``seed``."""
        return clone(configured(self.model, {**params, "random_state": seed}))

    def plan(self, params: Params) -> Plan[Any]:
        return self._plan(self._preparation(params))

    def _preparation(self, params: Params) -> _ParamsKey:
        own = {k for k in params if k.startswith("readout__") or k in parameter_names(type(self.model))}
        return _ParamsKey({k: v for k, v in params.items() if k != "ridge" and k in own})

    def _make_plan(self, key: _ParamsKey) -> Plan[Any]:
        return configured(self.model, key.params).plan(self.data, self.cv, self.loss)

    def ridge(self, params: Params) -> Ridge:
        given = params.get("ridge")
        return given if isinstance(given, tuple) else as_ridge(params.get("ridge", self.model.ridge))

    def _resolve(self, params: Params) -> tuple[Blueprint, Gains]:
        return self._resolved(_ParamsKey({name: value for name, value in params.items() if name != "ridge"}))

    def _resolve_key(self, key: _ParamsKey) -> tuple[Blueprint, Gains]:
        plan = self.plan(key.params)
        return resolve(configured(self.model, key.params).reservoir, plan.channels, plan.fed)

    def _features(self, params: Params) -> int:
        return self._resolve(params)[0].features(self.plan(params).channels)

    def group(self, params: Params) -> Hashable:
        """Candidates in one group can share a batch. Raises if the model refuses the parameters."""
        self.ridge(params)
        return self._preparation(params), self._resolve(params)[0]

    def affordable(self, params: Params) -> int:
        """How many trials like this one a default search may run."""
        return self.plan(params).affordable(self._features(params))

    def checked_space(self, space: Any) -> Space:
        return checked_space(self.model, space, bare=True)

    def check(self, space: Space, workers: int = 1) -> None:
        """Raise now what would otherwise fail many trials. ``workers`` share this machine's memory."""
        middle = {name: each.quantile(0.5) for name, each in space.items()}
        for params in [middle, *({**middle, name: v} for name, each in space.items() for v in each.examples())]:
            self.group(params)
            self.plan(params).check_room(self._features(params), workers)

    def evaluate(self, batch: Sequence[Params], seed: int) -> list[Outcome]:
        """Score candidates of one group on the instance ``seed``."""
        start = time.perf_counter()
        try:
            plan = self.plan(batch[0])
            blueprints, gains = zip(*map(self._resolve, batch), strict=True)
            candidates = list(zip(gains, map(self.ridge, batch), strict=True))
            scores = score_batch(plan, self._wiring(blueprints[0], plan.channels, seed), candidates)
        except MemoryError:
            raise  # it says nothing about the candidate, so it must not be stored as its result
        except Exception as error:  # a user's loss can raise anything
            if len(batch) > 1:
                return [self.evaluate([params], seed)[0] for params in batch]
            return [Outcome.failure(f"{type(error).__name__}: {error}", time.perf_counter() - start)]
        seconds = (time.perf_counter() - start) / len(batch)
        overflowed = Outcome.failure("The states, the predictions or the loss were not finite.", seconds)
        return [Outcome(s.loss, s.r2, s.ridge, seconds) if np.isfinite(s.loss) else overflowed for s in scores]
