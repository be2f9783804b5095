"""What the dependence plot shows, computed apart from its drawing."""

import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_flag, check_number
from echolet._support.text import listed
from echolet.report.axes import Axis, label, looks_logarithmic, number_axis, numeral, parameter_axis
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.trial_sources import R2, Trials, check_column

MOST_PARAMETERS = 12
_DIVERGED = 1e6  # times the upper quartile of the losses


@dataclass(frozen=True)
class View:
    """The arguments of ``dependence_plot`` that say how to show the trials."""

    colour: str | None = None
    log_loss: bool | None = None
    best: float | None = None


_USUAL = View()


@dataclass(frozen=True)
class Parameter:
    """A parameter. ``bars`` and ``median`` are of the best trials; of choices, the median is the commonest.

    ``kept`` lists the spans that a guided stage kept, in which a single value has no width.
    """

    axis: Axis
    bars: list[tuple[float, float, int]]
    median: float | None
    kept: list[tuple[float, float]]


@dataclass(frozen=True)
class Dependence:
    """``best`` and ``drawn`` are positions among the trials: the best first, and in the order of drawing.

    ``shades`` spans the colours of the losses. ``sizes`` is each trial's normalised score, from 0 to 1.
    """

    trials: Trials
    columns: list[Parameter]
    loss: Axis
    shades: Axis
    sizes: Array | None
    best: np.ndarray
    drawn: np.ndarray
    notes: list[str]
    colour: Axis | None  # in place of the loss


def loss_axis(trials: Trials, view: View = _USUAL) -> tuple[Axis, list[str]]:
    """The axis, and a note if it stops short: a loss that has diverged would flatten all the others."""
    values, notes = np.where(trials.status == "failed", math.nan, trials.loss), []
    known = values[np.isfinite(values)]
    log = not trials.maximize if view.log_loss is None else check_flag("log_loss", view.log_loss)
    share = 1 if view.best is None else check_number("best", view.best, 0, 1, above=True)
    if len(known) and share < 1:
        sign = -1 if trials.maximize else 1
        worst = np.quantile(sign * known, share, method="inverted_cdf")
        values = np.where(sign * values <= worst, values, math.nan)
        known = values[np.isfinite(values)]
        notes.append(f"The {label(trials.loss_name)} axis is cut to the best {100 * share:g}% ({len(known):,}).")
    if view.log_loss and (known <= 0).any():
        raise ValueError(f"log_loss=True is not allowed: {trials.loss_name} goes down to {numeral(known.min())}.")
    if len(known) and not trials.maximize and known.min() > 0:
        top = _DIVERGED * float(np.quantile(known, 0.75, method="lower"))
        if beyond := int((known > top).sum()):
            values = np.minimum(values, top)
            notes.append(f"Losses above {numeral(top)} ({beyond:,}) are drawn at that value.")
    return number_axis(trials.loss_name, values, log), notes


def ranking(trials: Trials) -> np.ndarray:
    """The trials that can be compared, best first: by score, then by loss. A pruned trial stopped too early."""
    keys = [-trials.loss if trials.maximize else trials.loss]
    if trials.score is not None:
        keys.append(np.where(np.isnan(trials.score), math.inf, -trials.score))
    order = np.lexsort(keys)
    return order[np.isin(trials.status[order], ("complete", "screened"))]


def chosen_rows(trials: Trials) -> np.ndarray:
    return np.flatnonzero([trials.chosen is not None and name == trials.chosen for name in trials.table.index])


def _held(values: dict[Any, Any]) -> list[str]:
    pairs = [f"{label(name)}={label(value, 3)}" for name, value in values.items()]
    return [f"Held: {', '.join(pairs)}."] if pairs else []


def _varies(values: list[Any]) -> bool:
    return any(label(value) != label(values[0]) for value in values)


def _names(trials: Trials, parameters: Sequence[Any] | None) -> tuple[list[Any], list[str]]:
    if parameters is not None:
        names = [parameters] if isinstance(parameters, str) else list(dict.fromkeys(parameters))
        if not 1 <= len(names) <= MOST_PARAMETERS:
            raise ValueError(f"parameters names {len(names)} columns. It must name from 1 to {MOST_PARAMETERS}.")
        for name in names:
            check_column(trials.table, "parameters", name)
        return names, _held({name: value for name, value in trials.fixed.items() if name not in names})
    if not trials.parameters:
        raise ValueError("No parameter varies in these trials, so there is nothing to draw.")
    varied = (name for name in trials.parameters if _varies(trials.table[name].tolist()))
    names = list(varied if not trials.kept else trials.parameters) or trials.parameters
    notes = _held(trials.fixed | {name: trials.table[name].iloc[0] for name in trials.parameters if name not in names})
    if rest := names[MOST_PARAMETERS:]:
        notes.append(f"Not drawn, for lack of room: {listed([label(name) for name in rest])}.")
    return names[:MOST_PARAMETERS], notes


def _column(axis: Axis, best: np.ndarray, kept: Distribution | None) -> Parameter:
    values = axis.values[best][np.isfinite(axis.values[best])]
    typical = statistics.median_low if axis.ordered else statistics.mode  # one of the values, as in the guided method
    median = typical(values.tolist()) if len(values) else None
    spans = []
    if isinstance(kept, Choice):
        margin = 0.5 if axis.discrete and len(kept.values) > 1 else 0
        spans = [(at - margin, at + margin) for at in map(axis.place, kept.values) if math.isfinite(at)]
    elif kept is not None and not axis.levels:
        spans = [(kept.quantile(0), kept.quantile(1))]
    return Parameter(axis, axis.histogram(best), median, spans)


def _sizes(trials: Trials) -> Array | None:
    if trials.score is None or not (known := np.isfinite(trials.score) & (trials.status != "failed")).any():
        return None
    low, high = 0.0 if trials.score_name == R2 else trials.score[known].min(), trials.score[known].max()
    if high <= low:
        return np.where(known & (trials.score_name != R2), 1.0, 0.0)
    return np.where(known, np.clip((trials.score - low) / (high - low), 0, 1), 0.0)


def _shades(trials: Trials, loss: Axis) -> Axis:
    """The colours stop at Tukey's far fence, so that a few diverged trials do not take the whole scale."""
    known = loss.values[np.isfinite(loss.values)]
    if len(known):
        first, third = np.quantile(loss.share(known), [0.25, 0.75])
        if third > first:
            shares, reach = loss.share(known), 3 * (third - first)
            known = known[shares >= first - reach if trials.maximize else shares <= third + reach]
    return number_axis(loss.title, known, loss.log)


def measure_axis(trials: Trials, argument: str, name: Any) -> Axis:
    check_column(trials.table, argument, name)
    values = pd.to_numeric(trials.table[name], errors="coerce").to_numpy(float, na_value=math.nan)
    if not np.isfinite(values).any():
        raise ValueError(f"{argument}={name!r} is not a column of numbers.")
    sampled = trials.space.get(name)
    return number_axis(str(name), values, sampled.logarithmic if sampled else looks_logarithmic(values))


def dependence_data(
    trials: Trials, parameters: Sequence[Any] | None = None, log: Collection[Any] | None = None, view: View = _USUAL
) -> Dependence:
    names, notes = _names(trials, parameters)
    logs = [log] if isinstance(log, str) else list(() if log is None else log)
    for name in logs:
        check_column(trials.table, "log", name)
    axes = []
    for name in names:
        in_decades = None if log is None else name in logs
        axes.append(parameter_axis(name, trials.table[name], trials.space.get(name), trials.kept.get(name), in_decades))
    count = len(trials.loss)
    order = ranking(trials)
    loss, capped = loss_axis(trials, view)
    notes += capped
    best = order[: math.ceil(count / 10)]
    rank = np.full(count, count)
    rank[order] = np.arange(len(order))
    failed = int((trials.status == "failed").sum())
    if failed == count:
        notes.insert(0, "The only trial failed." if count == 1 else f"All {count:,} trials failed.")
    elif count > 1 and not failed and not np.ptp(trials.loss):
        notes.insert(0, f"Every trial has the same {loss.title}.")
        if trials.score is None or len(np.unique(trials.score)) == 1:
            best = best[:0]
    columns = [_column(axis, best, trials.kept.get(name)) for name, axis in zip(names, axes, strict=True)]
    drawn = np.argsort(-rank, kind="stable")
    colour = None if view.colour is None else measure_axis(trials, "colour", view.colour)
    return Dependence(trials, columns, loss, _shades(trials, loss), _sizes(trials), best, drawn, notes, colour)
