"""What a search of an objective is after, beside a low loss."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, check_number, suggestion
from echolet.storage.registry import stored

Limits = dict[str, tuple[float, float]]  # the least and the most that a measure or a parameter may be
Directions = dict[str, int]  # 1 where less is better, and -1 where more is


@stored("roles")
@dataclass(frozen=True)
class Roles:
    """The parameters that the guided method treats apart."""

    size: str | None = None
    regulariser: str | None = None
    held: str | None = None
    held_value: Any = None  # None is the middle of its range
    finds_regulariser: bool = False  # one trial finds its best value within a pair of bounds


@stored("aims")
@dataclass(frozen=True)
class Aims:
    roles: Roles = field(default_factory=Roles)
    limits: Limits = field(default_factory=dict)
    front: Directions = field(default_factory=dict)  # what the loss is traded against
    per_stage: int | None = None


def checked_limits(limits: Any) -> Limits:
    if not isinstance(limits, Mapping | None):
        raise ValueError(f"limits={limits!r} is not allowed: map each name to its most, or to a pair (least, most).")
    checked = {}
    for name, given in (limits or {}).items():
        pair = given if isinstance(given, tuple | list) and len(given) == 2 else (None, given)
        least = -math.inf if pair[0] is None else check_number(f"The limit of {name}", pair[0])
        most = math.inf if pair[1] is None else check_number(f"The limit of {name}", pair[1], least)
        checked[str(name)] = least, most
    return checked


def checked_directions(against: Any) -> Directions:
    names = [against] if isinstance(against, str) else against or ()
    if not isinstance(names, Mapping | Sequence) or "loss" in names:
        raise ValueError(
            f"{against!r} is not allowed: name what the loss is traded against, or map each to min or max."
        )
    words = names if isinstance(names, Mapping) else dict.fromkeys(names, "min")
    return {str(name): 1 if check_choice(name, word, ("min", "max")) == "min" else -1 for name, word in words.items()}


def limits_in_words(limits: Limits) -> str:
    ends = (("at least", least, name) for name, (least, _) in limits.items())
    both = [*ends, *(("at most", most, name) for name, (_, most) in limits.items())]
    return " and ".join(f"{name} {side} {value:.4g}" for side, value, name in both if math.isfinite(value))


def _numbers(trials: pd.DataFrame, name: str) -> Array:
    if name not in trials:
        raise ValueError(f"The trials have no column {name!r}. {suggestion(name, trials.columns)}")
    return pd.to_numeric(trials[name], errors="coerce").to_numpy(float)


def within(trials: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    for name, (least, most) in limits.items():
        values = _numbers(trials, name)
        trials = trials[(least <= values) & (values <= most)]
    return trials


def pareto_front(trials: pd.DataFrame, against: Directions) -> pd.DataFrame:
    """The trials that no other beats in one column without losing in another, by rising loss. Of equals, the first."""
    costs = np.column_stack([sign * _numbers(trials, name) for name, sign in ({"loss": 1} | against).items()])
    order = np.lexsort(costs.T[::-1])
    left, kept = order[np.isfinite(costs[order]).all(axis=1)], []
    while len(left):
        kept.append(left[0])
        left = left[(costs[left] < costs[left[0]]).any(axis=1)]
    return trials.iloc[kept]
