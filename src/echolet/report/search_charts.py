"""Charts of a search as a whole: its progress, each parameter's influence, and loss against size and cost."""

import math

import altair as alt
import numpy as np
import pandas as pd

from echolet.charts.parts import BLUE, GREY, ORANGE
from echolet.report import trial_marks as marks
from echolet.report.axes import Axis, label, number_axis, numeral, parameter_axis
from echolet.report.dependence_data import chosen_rows, loss_axis, thinning_note, trials_to_draw
from echolet.report.trial_marks import SHAPES, Spec
from echolet.runs.record import RunRecord
from echolet.runs.space import own_name
from echolet.runs.trial_sources import Trials, read_trials

_PALE = "#8d9ba8"
_FILLS = {"complete": BLUE, "screened": _PALE}
_MOST_DRAWN = 1000  # trials
_WIDTH = 600
_HEIGHT = 240
_DASH = "M-1,-.15H1V.15H-1Z"
_AXIS = {"labelFontSize": 11, "titleFontSize": 11, "domain": False, "tickColor": "#bbbbbb"}


def _scored_trials(result: RunRecord) -> Trials:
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


def cost_axes(trials: Trials) -> list[Axis]:
    """The size if it varies, and the seconds of work for one instance, so that screened trials compare with others."""
    table = trials.table
    sizes = [name for name in trials.parameters if own_name(name) == "units" and table[name].nunique() > 1]
    seconds = (table.seconds / table.instances).to_numpy(float)
    seconds = np.where(trials.status == "failed", math.nan, seconds)
    cost = number_axis("seconds of work per instance", seconds, log=True)
    return [*(parameter_axis("units", table[name], trials.space.get(name)) for name in sizes), cost]


def progress_chart(result: RunRecord) -> alt.VConcatChart:
    """Each trial's loss at the time that it ended, and the best so far. A ValueError if no trial has a loss."""
    trials = _scored_trials(result)
    time = elapsed_axis(trials)
    # Racing comes last in the automatic method, so until then its progress is in the screened trials.
    lines = {"complete": ("best fully scored so far", ORANGE), "screened": ("best screened so far", GREY)}
    layers, entries = [], []
    for status, (text, colour) in lines.items():
        if line := _record_line(trials, time, status, colour):
            layers += line
            entries.append({"text": text, "shape": _DASH, "fill": colour, "size": 220})
    if result.setup.method == "guided":
        layers += _stage_marks(trials)
    return _scatter(trials, "Best loss over time", [(time, layers)], entries)


def cost_chart(result: RunRecord) -> alt.VConcatChart:
    """Loss against the size, if that varied, and against the work. A ValueError if no trial has a loss."""
    trials = _scored_trials(result)
    panels = [(axis, _record_line(trials, axis, "complete", ORANGE)) for axis in cost_axes(trials)]
    line = {"text": "best fully scored up to here", "shape": _DASH, "fill": ORANGE, "size": 220}
    title = "Loss against size and cost" if len(panels) > 1 else "Loss against cost"
    return _scatter(trials, title, panels, [line] if panels[0][1] else [])


def influence_chart(result: RunRecord) -> alt.VConcatChart:
    """Each parameter's share of the variation in the losses' ranks. A ValueError if the trials are too few."""
    measured = result.influence()
    where = f" of stage {measured.stage}" if measured.stage else ""
    notes = [
        f"The variation in the loss's rank that each parameter explains alone, over {measured.trials:,} trials{where}."
    ]
    if measured.adaptive:
        notes.append(
            "The samples were adaptive: they gather where the search went, so the shares describe that region only, "
            "and no test of significance holds."
        )
    rows = []
    for place, (name, effect) in enumerate(measured.table.iterrows()):
        fill = BLUE if effect.found or measured.adaptive else _PALE
        texts = [label(name), f"{effect.share:.1%}", numeral(effect.p_value, 2)]
        rows.append({"place": place, "share": float(effect.share), "fill": fill, "text": texts[1], "texts": texts})
    names = Axis("", np.zeros(0), len(rows) - 0.5, -0.5)
    shares = Axis("share of the variation", np.zeros(0), 0, max(1.15 * measured.table.share.max(), 0.05))
    ticks = {float(place): label(name) for place, name in enumerate(measured.table.index)}
    encoding = {
        "x": marks.position("share", shares, {at: f"{at:.0%}" for at in shares.ticks(6)}, 0, **_AXIS),
        "y": marks.position("place", names, ticks, 0, **_AXIS, title=None, grid=False, ticks=False, labelPadding=6),
    }
    bars = {"type": "bar", "orient": "horizontal", "size": 16, **marks.HOVER}
    layers = [
        {"mark": bars, "encoding": encoding | {"x2": {"datum": 0}, "fill": marks.as_given("fill")}},
        {"mark": {"type": "text", "align": "left", "dx": 4}, "encoding": encoding | {"text": {"field": "text"}}},
    ]
    parts = [{"layer": layers, "width": _WIDTH - 120, "height": 26 * len(rows), "view": {"stroke": None}}]
    if not measured.adaptive:
        kinds = {BLUE: "matters, alone or in a pair", _PALE: "no influence found"}
        entries = [{"text": text, "shape": "square", "fill": fill, "size": 130} for fill, text in kinds.items()]
        parts.append(marks.key(entries, _WIDTH - 120))
    title = "Parameter influence, from adaptive samples" if measured.adaptive else "Parameter influence"
    tips = ["parameter", "share"] if measured.adaptive else ["parameter", "share", "p"]
    return marks.stacked(parts, rows, marks.heading(title, notes, _WIDTH - 40), tips)


def _record_line(trials: Trials, axis: Axis, status: str, colour: str) -> list[Spec]:
    """A layer of steps through the records and on to the end of the axis, if there are any."""
    if not (steps := records(trials, axis, status)):
        return []
    rows = [{"place": place, "loss": loss} for place, loss in [*steps, (float(np.nanmax(axis.values)), steps[-1][1])]]
    mark = {"type": "line", "interpolate": "step-after", "color": colour, "strokeWidth": 1.8, "aria": False}
    encoding = {"x": marks.shared("place"), "y": marks.shared("loss")}
    return [{"data": {"values": rows}, "mark": mark, "encoding": encoding}]


def _stage_marks(trials: Trials) -> list[Spec]:
    ends = trials.table.groupby("stage").elapsed.max()
    spans = zip(ends.index, ends.shift(fill_value=0.0).tolist(), ends.tolist(), strict=True)
    data = {"values": [{"stage": name, "middle": (start + end) / 2, "end": end} for name, start, end in spans]}
    rule = {"type": "rule", "color": "#999999", "strokeDash": [3, 3], "aria": False}
    text = {"type": "text", "y": -4, "baseline": "bottom", "fontWeight": "bold", "aria": False}
    return [
        {"data": data, "mark": rule, "encoding": {"x": marks.shared("end")}},
        {"data": data, "mark": text, "encoding": {"x": marks.shared("middle"), "text": {"field": "stage"}}},
    ]


def _scatter(
    trials: Trials, title: str, panels: list[tuple[Axis, list[Spec]]], entries: list[Spec]
) -> alt.VConcatChart:
    """Loss against each axis, with that axis's own layers on top."""
    loss, capped = loss_axis(trials)
    axes = [axis for axis, _ in panels]
    scored = trials.status != "failed"
    chosen = set(chosen_rows(trials).tolist())
    drawn = [k for k in trials_to_draw(trials, [*axes, loss], _MOST_DRAWN).tolist() if scored[k]]
    rows, places = [], [axis.scattered(seed) for seed, axis in enumerate(axes)]
    for k in sorted(drawn, key=lambda k: trials.status[k] == "complete"):
        status = str(trials.status[k])
        texts = [
            label(trials.table.index[k]),
            numeral(trials.loss[k], 4),
            *(axis.text(axis.values[k]) for axis in axes),
        ]
        texts += [trials.table.stage.iloc[k], status]
        own = {f"p{column}": float(values[k]) for column, values in enumerate(places)}
        look = {"fill": _FILLS[status], "shape": SHAPES[status], "chosen": k in chosen}
        rows.append(marks.row(**own, loss=float(loss.values[k]), **look, texts=texts))
    views, width = [], _WIDTH if len(panels) == 1 else (_WIDTH - 20) // 2
    for column, (axis, layers) in enumerate(panels):
        bare = {"labels": False, "ticks": False, "title": None} if column else {}
        x = marks.position(f"p{column}", axis, axis.ticks(width // 60), 10, **_AXIS)
        y = marks.position("loss", loss, loss.ticks(7), 10, **_AXIS | bare)
        points = {
            "mark": {"type": "point", "size": 28, "opacity": 0.6, "strokeWidth": 0, **marks.HOVER},
            "encoding": {"x": x, "y": y, "fill": marks.as_given("fill"), "shape": marks.as_given("shape")},
        }
        ring = [marks.ring(x["field"], "loss")] if chosen else []
        views.append({"layer": [points, *layers, *ring], "width": width, "height": _HEIGHT})
    states = [state for state in _FILLS if (trials.status == state).any()]
    kinds = [{"text": marks.STATES[state], "shape": SHAPES[state], "fill": _FILLS[state]} for state in states]
    notes = [thinning_note(len(drawn), len(scored))] if len(drawn) < scored.sum() else []
    if failed := int((~scored).sum()):
        notes.append(f"{failed:,} failed trial{'s have' if failed > 1 else ' has'} no loss to draw.")
    tips = ["trial", loss.title, *(axis.title for axis in axes), "stage", "status"]
    key = marks.key(kinds + entries + ([marks.CHOSEN] if chosen else []), _WIDTH)
    parts = [{"hconcat": views, "spacing": 20}, key]
    return marks.stacked(parts, rows, marks.heading(title, notes + capped, _WIDTH), tips)
