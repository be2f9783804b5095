"""The way into the engine. Every model is scored by ``score_batch`` and fitted by ``train``."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from echolet._support.arrays import Array, Layout
from echolet._support.checks import check_number, is_auto
from echolet._support.threads import one_blas_thread
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import Gains, Network, Wiring
from echolet.reservoirs.parameters import resolve
from echolet.reservoirs.plasticity import adapted
from echolet.reservoirs.reservoir import drawn

Ridge = float | tuple[float, float]  # a value, or the bounds within which to find the best one
Candidate = tuple[Gains, Ridge]
ANY_RIDGE = (0.0, np.inf)
_Learned = TypeVar("_Learned")


def as_ridge(given: Any) -> Ridge:
    return ANY_RIDGE if is_auto(given) else check_number("ridge", given, 0)


def ridges_within(grid: Array, ridge: Ridge) -> Array:
    return np.unique(np.clip(grid, *ridge)) if isinstance(ridge, tuple) else np.array([ridge])


@dataclass(frozen=True)
class Score:
    """A candidate's result on the folds, at its best ridge. The loss is infinite if it overflowed."""

    loss: float
    r2: float
    ridge: float


class Plan(ABC, Generic[_Learned]):
    """A task, its folds and a loss: all that is the same for every candidate. A subclass is one kind of readout."""

    drive: Array  # (steps, channels): what the reservoir hears, and plasticity learns from
    restart: Array
    fed: int = 0  # the last channels of the drive, which hold targets that are fed back

    @property
    def channels(self) -> int:
        return self.drive.shape[1] - self.fed

    @abstractmethod
    def score(self, wiring: Wiring, candidates: Sequence[Candidate]) -> list[Score]: ...

    @abstractmethod
    def fit(self, network: Network, ridge: Ridge) -> _Learned: ...

    @abstractmethod
    def affordable(self, features: int) -> int:
        """How many trials with so many features a default search may run. It counts work, since a clock would vary."""

    def check_room(self, features: int, at_once: int = 1) -> None:
        """Refuse, before any weight is drawn, a readout that cannot fit in memory."""


def score_batch(plan: Plan[Any], wiring: Wiring, candidates: Sequence[Candidate]) -> list[Score]:
    """Score candidates that share one draw of the weights."""
    gains, ridges = zip(*candidates, strict=True)
    with one_blas_thread(), np.errstate(all="ignore"):
        return plan.score(wiring, list(zip(adapted(wiring, gains, plan.drive, plan.restart), ridges, strict=True)))


def train(reservoir: Reservoir, plan: Plan[_Learned], ridge: Ridge, layout: Layout) -> tuple[Reservoir, _Learned]:
    """A fitted copy of the reservoir for input of this layout, and its readout on all rows."""
    plan.check_room(resolve(reservoir, plan.channels, plan.fed)[0].features(plan.channels))
    own = drawn(reservoir, plan.drive, plan.restart, layout, plan.fed)
    with one_blas_thread(), np.errstate(all="ignore"):
        return own, plan.fit(own.network_, ridge)
