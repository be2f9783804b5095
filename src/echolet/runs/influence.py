"""How much of the variation in the loss each parameter explains, by the guided method's measure."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.text import listed
from echolet.runs.distributions import Choice
from echolet.runs.rules import FEWEST_TRIALS, Cloud
from echolet.runs.space import Space


@dataclass(frozen=True)
class Influence:
    """``table`` has a row a parameter, greatest first, with the ``share``, ``p_value`` and ``found`` of its effect."""

    table: pd.DataFrame
    trials: int
    stage: str | None
    adaptive: bool

    @classmethod
    def of(cls, trials: pd.DataFrame, space: Space, stage: str | None, adaptive: bool) -> "Influence":
        """The rules use only the order of a parameter's values. A failed trial may lack a ridge that it sought."""
        trials = trials[trials.status != "waiting"]
        values, unordered = {}, set()
        for name in (name for name in space if name in trials and trials[name].map(repr).nunique() > 1):
            if isinstance(space[name], Choice) or not pd.api.types.is_numeric_dtype(trials[name]):
                values[name] = pd.factorize(trials[name].map(repr))[0].astype(float)
                unordered.add(name)
            else:
                values[name] = trials[name].to_numpy(float)
        known = np.isfinite(np.array([np.zeros(len(trials)), *values.values()])).all(axis=0)
        losses = np.where(trials.status == "failed", math.inf, trials.loss)[known]
        if not values or len(np.unique(losses)) < 2:
            raise ValueError("Influence cannot be measured unless both a parameter and the loss vary.")
        cloud = Cloud({name: own[known] for name, own in values.items()}, losses, frozenset(unordered))
        if not cloud.can_judge:
            raise ValueError(
                f"{np.isfinite(losses).sum():,} scored trials are too few to measure influence: it takes at least "
                f"{FEWEST_TRIALS}, and more with many parameters."
            )
        table = pd.DataFrame([vars(cloud.influence(name)) for name in values], list(values))
        return cls(table.sort_values("share", ascending=False), cloud.count, stage, adaptive)

    def sentence(self) -> str:
        shares = listed([f"{name} {share:.0%}" for name, share in self.table.share.items()])
        text = f"Of the variation in the losses' ranks, each parameter alone explains: {shares}."
        if self.adaptive:
            return f"{text} That describes the region where the search went. The guided method tests the whole space."
        idle = list(self.table.index[~self.table.found])
        return f"{text} No influence was found of {listed(idle)}." if idle else text
