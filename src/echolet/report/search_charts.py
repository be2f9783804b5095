"""Charts of a search as a whole: its progress, each parameter's influence, and what the loss trades against."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from echolet._support.text import counted, listed
from echolet.charts.chart import Chart
from echolet.charts.embedding import Column, Layer
from echolet.charts.parts import BLUE, DOTS, GREY, ORANGE, bars
from echolet.charts.sheet import WIDTH, Sheet, as_label
from echolet.report import trial_marks as marks
from echolet.report.axes import Axis, number_axis, parameter_axis
from echolet.report.dependence_data import chosen_rows, loss_axis, measure_axis
from echolet.runs.aims import Aims, checked_directions, limits_in_words
from echolet.runs.record import RunRecord
from echolet.runs.space import own_name
from echolet.runs.stages import NAMES
from echolet.runs.trial_sources import Trials, read_trials

_PALE = "#9aa7b3"
_FILLS = {"complete": "#3d93c4", "screened": _PALE}
_HEIGHT = 200
_ACROSS = 3  # the most panels in a row
_RADIUS = 2.5


def _scored_trials(result: RunRecord) -> Trials:
    if not isinstance(result, RunRecord):
        raise ValueError(f"result is a {type(result).__name__}. Pass what tune, minimize or load_run returned.")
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


def _sizes(trials: Trials, size: str | None) -> list[str]:
    table = trials.table
    return [name for name in trials.parameters if own_name(name) == (size or "units") and table[name].nunique() > 1]


def cost_axes(trials: Trials, size: str | None = None) -> list[Axis]:
    """The size if it varies, and the seconds of work for one instance, so that screened trials compare with others."""
    table = trials.table
    axes = [parameter_axis(own_name(name), table[name], trials.space.get(name)) for name in _sizes(trials, size)]
    if "seconds" in table and (table.seconds > 0).any():  # results that were told need not say
        seconds = (table.seconds / table.instances).where((trials.status != "failed") & (table.seconds > 0))
        axes.append(number_axis("seconds of work per instance", seconds.to_numpy(float), log=True))
    return axes


def progress_chart(result: RunRecord) -> Chart:
    """Each trial's loss at the time that it ended, and the best so far. A ValueError if no trial has a loss.

    The trials of an objective, which may run over days, are placed by their numbers.
    """
    trials, aims = _scored_trials(result), result.setup.aims
    numbers = trials.table.index.to_numpy(float)
    time = number_axis("trial", numbers, log=False, whole=True) if aims else elapsed_axis(trials)
    scatter = _Scatter(result, trials, "Best loss over time", [time], above=20 if result.stages else 8)
    scatter.record_line("best so far" if aims else "best fully scored so far", "complete", ORANGE)
    # Racing comes last in the automatic method, so until then its progress is in the screened trials.
    scatter.record_line("best screened so far", "screened", GREY)
    stages = {stage.name: trials.table.index.isin(stage.trials) for stage in result.stages}
    left = (name for name in trials.table.stage.unique() if ", left" in name)
    for name, rows in (stages | {name: trials.table.stage == name for name in left}).items():
        if len(own := time.values[rows]):
            _mark_stage(scatter.panels[0], name.partition(" at ")[0], own.min(), own.max())
    return scatter.finished()


def _mark_stage(axes: Axes, name: str, start: float, end: float) -> None:
    axes.axvline(end, color="#999999", linestyle=":", linewidth=1)
    axes.text((start + end) / 2, 1.02, name, transform=axes.get_xaxis_transform(), ha="center", weight="bold")


def cost_chart(result: RunRecord) -> Chart:
    """Loss against the size, if that varied, and against the work. A ValueError if no trial has a loss."""
    trials, aims = _scored_trials(result), result.setup.aims
    if not (axes := cost_axes(trials, aims.roles.size if aims else None)):
        raise ValueError("The trials have neither sizes nor seconds of work.")
    scatter = _Scatter(result, trials, "Loss against size and cost" if len(axes) > 1 else "Loss against cost", axes)
    scatter.record_line("best up to here" if aims else "best fully scored up to here", "complete", ORANGE)
    return scatter.finished()


def _usual_trade(trials: Trials, aims: Aims) -> dict[str, int]:
    """A limit from below alone says that more is better."""
    limited = {name: -1 if math.isinf(most) else 1 for name, (_, most) in aims.limits.items() if name != "loss"}
    return aims.front or limited or dict.fromkeys(_sizes(trials, aims.roles.size)[:1] or ["seconds"], 1)


def front_chart(result: RunRecord, against: Any = None) -> Chart:
    """The loss against what it is traded for, with the trials of ``result.front(against)`` marked, and any limits.

    ``against`` is a column, a list of them, or a dict that maps each to "min" or "max". Unless given, it is the
    search's own ``front``, or else what it has limits on, or else its size, or else "seconds".
    """
    trials, aims = _scored_trials(result), result.setup.aims or Aims()
    directions = checked_directions(against) or _usual_trade(trials, aims)
    if result.setup.aims is None:  # as in the front
        trials = replace(trials, table=trials.table.assign(seconds=trials.table.seconds / trials.table.instances))
    axes = [measure_axis(trials, "against", name) for name in directions]
    front = result.front({name: "min" if sign > 0 else "max" for name, sign in directions.items()})
    better = listed([f"{'less' if sign > 0 else 'more'} {name}" for name, sign in directions.items()])
    notes = [f"The front holds {counted(len(front), 'trial')}, with {better} taken as better."]
    notes += [f"It keeps {limits_in_words(aims.limits)}."] if aims.limits else []
    scatter = _Scatter(result, trials, f"Loss against {listed(list(directions))}", axes, notes)
    rows = trials.table.index.get_indexer(front.index)
    look: Any = DOTS | {"color": ORANGE, "markersize": 6, "zorder": 3}
    if len(axes) == 1:  # with more, the front is no line in any one panel
        look |= {"linestyle": "-", "drawstyle": "steps-pre"}
    for name, axis, panel in zip(directions, axes, scatter.panels, strict=True):
        (scatter.entries["the front"],) = panel.plot(axis.values[rows], scatter.loss.values[rows], **look)
        for limit in aims.limits.get(name, ()):
            if axis.low <= limit <= axis.high:
                scatter.entries["limit"] = panel.axvline(limit, color=GREY, linestyle="--", linewidth=1)
    return scatter.finished()


def influence_chart(result: RunRecord) -> Chart:
    """Each parameter's share of the variation in the loss. A ValueError if the trials are too few."""
    measured, title = result.influence(), "Parameter influence"
    over = f"{measured.trials:,} trials" + (f" of stage {measured.stage}" if measured.stage else "")
    note = f"The variation in the loss's rank that each parameter explains alone, over {over}."
    if measured.modelled:
        title += ", from a model of the loss"
        note = (
            f"A Gaussian process was fitted to {over}. Each share is of how far it moves, over the whole space, when "
            "that parameter alone is drawn anew. It is least sure where few trials went."
        )
    elif measured.adaptive:
        title += ", from adaptive samples"
        note += (
            " The samples were adaptive: they gather where the search went, so the shares describe that region only, "
            "and no test of significance holds."
        )
    sheet, table = Sheet(title, note), measured.table
    colours = [BLUE if found or measured.adaptive else _PALE for found in table.found]
    axes = bars(sheet, list(table.index), table.share.to_numpy(), "share of the variation", colours)
    for place, share in enumerate(table.share):
        axes.annotate(f"{share:.1%}", (share, place), (3, 0), textcoords="offset points", va="center")
    axes.set_xlim(0, max(1.15 * table.share.max(), 0.05))
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1, 0))
    if not measured.adaptive:
        layer = sheet.chart.layers.pop()
        sheet.chart.layers.append(replace(layer, tips=[*layer.tips, Column("p", table.p_value.to_numpy())]))
        sheet.legend([Patch(color=BLUE), Patch(color=_PALE)], ["matters, alone or in a pair", "no influence found"])
    return sheet.finished()


class _Scatter:
    """The loss of every trial against each axis. What is drawn on the ``panels`` is named in ``entries``."""

    def __init__(
        self,
        result: RunRecord,
        trials: Trials,
        title: str,
        axes: list[Axis],
        notes: Sequence[str] = (),
        above: float = 8,
    ) -> None:
        self._trials, self._axes = trials, axes
        self.loss, capped = loss_axis(trials)
        if failed := int((trials.status == "failed").sum()):
            capped.append(f"{failed:,} failed trial{'s have' if failed > 1 else ' has'} no loss to draw.")
        self._allowed = np.ones(len(trials.loss), bool)
        if result.setup.aims:
            self._allowed = trials.table.index.isin(result.contenders().index)
        across = min(len(axes), _ACROSS)
        self._sheet = Sheet(title, *notes, *capped, width=WIDTH * (1 + across) / 2)
        self.panels: list[Axes] = []
        while len(self.panels) < len(axes):
            self.panels += self._sheet.row(min(across, len(axes) - len(self.panels)), height=_HEIGHT, above=above)
        self.entries: dict[str, Any] = {}
        self._draw_trials(self._sheet.width / across - 70)

    def _draw_trials(self, width: float) -> None:
        trials, fills = self._trials, np.full(len(self._allowed), _PALE)
        for state, fill in _FILLS.items():
            if (own := (trials.status == state) & self._allowed).any():
                fills[own] = fill
                self.entries[marks.STATES[state]] = marks.key(state, fill)
        barred = ~self._allowed & (trials.status != "failed")
        testing = trials.table.stage.str.startswith(NAMES[-1]).to_numpy(bool)
        for words, own in {"beyond a limit": ~testing, "a test on fresh seeds": testing}.items():
            if (barred & own).any():
                self.entries[words] = marks.key(colour=_PALE)
        rows = np.argsort(fills != _PALE, kind="stable")
        rows = rows[trials.status[rows] != "failed"]
        distinct, which = np.unique(fills[rows], return_inverse=True)
        colours = (255 * to_rgba_array(distinct.tolist())).round().astype(np.uint8)[which]
        chosen = np.flatnonzero(np.isin(rows, chosen_rows(trials)))
        dots = marks.Dots(trials.status[rows], colours, np.full(len(rows), _RADIUS), chosen, len(self._axes))
        if len(chosen):
            self.entries["chosen"] = Line2D([], [], **marks.RING)
        heights = marks.column(self.loss, self.loss.values[rows])
        places = [marks.column(axis, axis.scattered(seed)[rows]) for seed, axis in enumerate(self._axes)]
        tips = [marks.trial_numbers(trials, rows), Column(self.loss.title, trials.loss[rows])]
        tips += [place for place in places if place.title != "trial"]
        tips += [marks.words("stage", trials.table.stage.iloc[rows]), marks.words("status", trials.status[rows])]
        for axes, axis, place in zip(self.panels, self._axes, places, strict=True):
            marks.lay(axes, "x", axis, width, axis.ticks(int(width // 50)))
            marks.lay(axes, "y", self.loss, _HEIGHT, self.loss.ticks(7))
            axes.set(xlabel=as_label(axis.title, width), ylabel=as_label(self.loss.title, _HEIGHT))
            dots.draw(axes, place.values, heights.values, (width, _HEIGHT))
            self._sheet.chart.layers.append(Layer(axes, place, heights, tips, colours))

    def record_line(self, name: str, status: str, colour: str) -> None:
        """Steps through the records and on to the end of each axis, if there are any."""
        trials = replace(self._trials, status=np.where(self._allowed, self._trials.status, "barred"))
        for axes, axis in zip(self.panels, self._axes, strict=True):
            if steps := records(trials, axis, status):
                points = np.array([*steps, (np.nanmax(axis.values), steps[-1][1])])
                (self.entries[name],) = axes.plot(*points.T, drawstyle="steps-post", color=colour, zorder=3)

    def finished(self) -> Chart:
        self._sheet.legend(list(self.entries.values()), list(self.entries))
        return self._sheet.finished()
