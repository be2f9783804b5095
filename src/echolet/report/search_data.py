"""What the charts of a search's progress, influences and costs show, computed apart from their drawing."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet.report.axes import Axis, number_axis, parameter_axis
from echolet.report.dependence_data import loss_axis
from echolet.report.trial_sources import Trials, read_trials
from echolet.search.guided.rules import FEWEST_TRIALS, Cloud
from echolet.search.result import SearchResult
from echolet.search.space import own_name


def scored_trials(result: SearchResult) -> Trials:
    trials = read_trials(result)
    if (trials.status == "failed").all():
        raise ValueError("Every trial failed, so there is no loss to draw.")
    return trials


def records(trials: Trials, axis: Axis, status: str = "complete") -> list[tuple[float, float]]:
    """The place and loss of each trial of this status that beats all before it on the axis: earlier, or cheaper."""
    own = pd.DataFrame({"place": axis.values, "loss": loss_axis(trials)[0].values})[trials.status == status].dropna()
    own = own.sort_values(["place", "loss"])
    own = own[own.loss < own.loss.cummin().shift(fill_value=math.inf)]
    return list(zip(own.place.tolist(), own.loss.tolist(), strict=True))


def elapsed_axis(trials: Trials) -> Axis:
    return number_axis("seconds of search", trials.table.elapsed.to_numpy(float), log=False, also=[0])


@dataclass(frozen=True)
class Influence:
    """``table`` has a row a parameter, greatest first, with the ``share``, ``p_value`` and ``found`` of its effect."""

    table: pd.DataFrame
    trials: int
    stage: str | None
    adaptive: bool


def influence(result: SearchResult) -> Influence:
    """The guided method's measure. A guided run is judged on stage A, its only stage of independent wide draws."""
    stage = "A" if result.setup.method == "guided" else None
    trials = read_trials(result, stage=stage)
    axes = {name: parameter_axis(name, trials.table[name], trials.space.get(name)) for name in trials.parameters}
    # The rules use only the order of a parameter's values. A failed trial may lack the ridge that it was to find.
    values = {name: axis.values for name, axis in axes.items() if len(np.unique(axis.values)) > 1}
    known = np.isfinite(np.array([np.zeros(len(trials.loss)), *values.values()])).all(axis=0)
    losses = np.where(trials.status == "failed", math.inf, trials.loss)[known]
    if not values or len(np.unique(losses)) < 2:
        raise ValueError("Influence cannot be measured unless both a parameter and the loss vary.")
    unordered = frozenset(name for name in values if axes[name].levels)
    cloud = Cloud({name: own[known] for name, own in values.items()}, losses, unordered)
    if not cloud.can_judge:
        raise ValueError(
            f"{np.isfinite(losses).sum():,} scored trials are too few to measure influence: it takes at least "
            f"{FEWEST_TRIALS}, and more with many parameters."
        )
    table = pd.DataFrame([vars(cloud.influence(name)) for name in values], list(values))
    return Influence(table.sort_values("share", ascending=False), cloud.count, stage, result.setup.method == "auto")


def cost_axes(trials: Trials) -> list[Axis]:
    """The size if it varies, and the seconds of work for one instance, so that screened trials compare with others."""
    table = trials.table
    sizes = [name for name in trials.parameters if own_name(name) == "units" and table[name].nunique() > 1]
    seconds = (table.seconds / table.instances).to_numpy(float)
    seconds = np.where(trials.status == "failed", math.nan, seconds)
    cost = number_axis("seconds of work per instance", seconds, log=True)
    return [*(parameter_axis("units", table[name], trials.space.get(name)) for name in sizes), cost]
