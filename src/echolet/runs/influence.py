"""How much of the variation in the loss each parameter accounts for."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import listed
from echolet._support.threads import one_blas_thread
from echolet.runs.cube import Cube, placed
from echolet.runs.distributions import Choice
from echolet.runs.gaussian_process import Kernel, Posterior, modelled
from echolet.runs.rules import FEWEST_TRIALS, Cloud
from echolet.runs.space import Space, restored, varied

_DRAWS = 1000  # from the space, over which a model of the loss is averaged
_LEAST_SHARE = 0.01
_CAP = 0.95  # the quantile of the losses from which on all count alike, and as which a failure counts


def _logarithms(losses: Array) -> Array:
    """Gentler than a search's scale, on which the best trials form a spike that any parameter may seem to explain."""
    known = np.unique(losses[np.isfinite(losses)])
    gap = np.median(known) - known[0]
    if not gap:  # the trials differ only in whether they failed
        return np.isinf(losses).astype(float)
    return np.log(np.fmin(losses, np.quantile(known, _CAP)) - known[0] + gap)


@dataclass(frozen=True)
class Influence:
    """``table`` has a row a parameter, greatest first, with the ``share``, ``p_value`` and ``found`` of its effect."""

    table: pd.DataFrame
    trials: int
    stage: str | None
    adaptive: bool
    modelled: bool = False  # the shares are those of a model of the loss, and there are no p-values

    @classmethod
    def of(cls, trials: pd.DataFrame, space: Space, stage: str | None, adaptive: bool) -> "Influence":
        """By the guided rules, which use only the order of a parameter's values."""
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

    @classmethod
    def by_model(cls, trials: pd.DataFrame, space: Space) -> "Influence":
        """For trials that gather where the loss is low, and so hide the very parameters that led there.

        A Gaussian process is fitted to them. A share is of how far it moves when that parameter alone is drawn anew.
        """
        ended, axes = trials[trials.status != "waiting"], varied(space)
        table = ended.reindex(columns=list(axes))
        params = [placed(axes, restored(row, axes), number) for number, row in table.to_dict("index").items()]
        inside = [place for place, own in enumerate(params) if own]
        losses = ended.loss.to_numpy(float)[inside]
        if np.isfinite(losses).sum() < max(FEWEST_TRIALS, 3 * len(axes)) or len(np.unique(losses)) < 2:
            raise ValueError(f"Influence takes {FEWEST_TRIALS} trials whose losses vary, and three for each parameter.")
        cube, rows = Cube(axes), modelled(np.argsort(np.argsort(losses, kind="stable")))
        features = cube.features(np.array([cube.point(params[inside[row]] or {}) for row in rows]))
        first, second = np.random.default_rng(0).random((2, _DRAWS, cube.dimensions))
        with one_blas_thread():
            values = _logarithms(losses[rows])
            model = Posterior(Kernel.fitted(features, values), features, values, features[:0])
            moved = [model(cube.features(np.where(axis, second, first)))[0] for axis in np.eye(len(axes), dtype=bool)]
            effects = np.mean((moved - model(cube.features(first))[0]) ** 2, axis=1) + 1e-300
        shares = effects / effects.sum()
        table = pd.DataFrame({"found": shares >= _LEAST_SHARE, "p_value": math.nan, "share": shares}, list(axes))
        return cls(table.sort_values("share", ascending=False), len(inside), None, adaptive=True, modelled=True)

    def sentence(self) -> str:
        shares = listed([f"{name} {share:.0%}" for name, share in self.table.share.items()])
        text = f"Of the variation in the losses' ranks, each parameter alone explains: {shares}."
        if self.modelled:
            return (
                f"In a model of the loss over the whole space, the parameters' shares of its variation are: {shares}."
            )
        idle = list(self.table.index[~self.table.found])
        return f"{text} No influence was found of {listed(idle)}." if idle else text
