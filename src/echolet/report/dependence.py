"""The dependence plot of Hinaut and Trouvain (ICANN 2021): loss against each parameter, and each pair of them."""

import json
import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_flag
from echolet._support.text import counted
from echolet.report import trial_marks as marks
from echolet.report.axes import Axis, label, numeral, numerals
from echolet.report.dependence_data import Dependence, Parameter, chosen_rows, dependence_data
from echolet.report.trial_marks import GREY, INK, SHAPES, Spec
from echolet.runs.trial_sources import R2, read_trials

_BAR = "#f6b04e"
_TINT = "#f8f8f8"  # behind the diagonal
_COLUMN_GAP = 42  # pixels between panels
_ROW_GAP = 34
_WIDEST = 1060  # pixels of the whole matrix
_FAILED_AT = 1.14  # as a share of the loss axis
# Each ramp also runs from light to dark, and the two differ along blue-yellow, which red-green blindness spares.
_LOSSES = ("#c6dbef", "#8fb0d9", "#8280bd", "#54278f")
_BEST = ("#ffe14d", "#fdae32", "#f0641e", "#c4001a")
_KEPT = "#d3ebe6"
_KEPT_LINE = "#00796b"
_UPRIGHT = "M-.12,-1H.12V1H-.12Z"


def dependence_plot(
    source: Any,
    *,
    stage: str | None = None,
    parameters: Sequence[str] | None = None,
    loss: str = "loss",
    score: str | None = None,
    maximize: bool | None = None,
    log: Collection[str] | None = None,
    title: str | None = None,
) -> alt.VConcatChart:
    """How the loss depends on each parameter and on each pair, as an Altair chart.

    Hovering shows a trial, and dragging over a panel highlights the same trials in all.

    Parameters
    ----------
    source : SearchResult, DataFrame, Optuna study or path
        A path is a run folder, or the results folder of a ReservoirPy search.
    stage : str, optional
        Draw only this stage's trials. A stage of a guided search also shows the ranges that it kept.
    parameters : list of str, optional
        The columns to draw, at most 12. Unless given, the parameters that vary.
    loss, score : str
        Columns of the trials. The score, where higher is better, sets the sizes and picks the best 10%. Unless given
        it is ``r2``; without that column the loss picks them.
    maximize : bool, optional
        Whether a higher ``loss`` is better. Unless given, only for a study that maximises.
    log : list of str, optional
        The parameters with log axes. Unless given, those that were sampled so, or whose values look so.
    title : str, optional
    """
    trials = read_trials(source, stage=stage, loss=loss, score=score)
    if maximize is not None:
        trials = replace(trials, maximize=check_flag("maximize", maximize))
    data = dependence_data(trials, parameters, log)
    count = len(data.columns)
    side = min((_WIDEST + _COLUMN_GAP) // count - _COLUMN_GAP, 260 if count == 1 else 170) if count <= 8 else 90
    width = max(count * (side + _COLUMN_GAP) - _COLUMN_GAP, 320)
    panels = [_panel(data, down, across, side) for down in range(count) for across in range(count)]
    tallest = max((bar[2] for column in data.columns for bar in column.bars), default=0)
    if tallest:
        panels += [_distribution(column, side, tallest, first=not k) for k, column in enumerate(data.columns)]
    spacing = {"row": _ROW_GAP, "column": _COLUMN_GAP}
    matrix = {"concat": panels, "columns": count, "bounds": "flush", "spacing": spacing}
    if title is None:
        where = "" if stage is None else f"Stage {label(stage)}: "
        title = f"{where}{data.loss.title} over {counted(len(trials.loss), 'trial')}"
    scored = [] if trials.score is None else [label(trials.score_name)]
    titles = ["trial", data.loss.title, *scored, *(column.axis.title for column in data.columns), "status"]
    parts = [*_legends(data, width), matrix]
    return marks.stacked(parts, _rows(data), marks.heading(title, data.notes, width), titles, spacing=14)


def _rows(data: Dependence) -> list[Spec]:
    trials = data.trials
    colours, sizes = fills(data), _areas(data)
    heights = np.where(trials.status == "failed", data.loss.at(_FAILED_AT), data.loss.values)
    axes = [column.axis for column in data.columns]
    places = [axis.scattered(seed) for seed, axis in enumerate(axes)]
    best, chosen = set(data.best.tolist()), set(chosen_rows(trials).tolist())
    rows = []
    for k in data.drawn.tolist():
        status = str(trials.status[k])
        texts = [label(trials.table.index[k]), numeral(trials.loss[k], 4)]
        texts += [] if trials.score is None else [numeral(trials.score[k], 8)]
        texts += [*(axis.text(axis.values[k]) for axis in axes), f"{status}, in the best 10%" if k in best else status]
        look = {"fill": colours[k], "size": round(float(sizes[k]), 1), "status": status, "best": k in best}
        own = {f"p{column}": float(values[k]) for column, values in enumerate(places)}
        rows.append(marks.row(**own, loss=float(heights[k]), **look, chosen=k in chosen, texts=texts))
    return rows


def _style(side: int, labelled: bool) -> Spec:
    if not labelled:
        return {"labels": False, "ticks": False, "title": None, "domain": False, "aria": False}
    return marks.SMALL_AXIS | {"titleLimit": side + _COLUMN_GAP - 10}


def _across(axis: Axis, field: str, side: int, labelled: bool, **style: Any) -> Spec:
    if labelled and axis.levels:
        style["labelLimit"] = max(side // min(len(axis.levels), 4), 28)
    return marks.position(field, axis, axis.ticks(3 if side < 110 else 4), **_style(side, labelled) | style)


def _panel(data: Dependence, down: int, across: int, side: int) -> Spec:
    column = data.columns[across]
    diagonal = down == across
    above = {"titleAngle": 0, "titleAlign": "left", "titleBaseline": "bottom", "titleX": 0, "titleY": -3}
    named = down == len(data.columns) - 1 and not any(each.bars for each in data.columns)
    x = _across(column.axis, f"p{across}", side, diagonal or named, **({} if named else {"title": None}))
    if diagonal:
        axis, ticks = data.loss, data.loss.ticks() if np.isfinite(data.loss.values).any() else {}
        if (data.trials.status == "failed").any():
            axis = replace(axis, high=float(axis.at(_FAILED_AT)))
            ticks[axis.high] = "failed"
        words = {"title": f"{axis.title} by {column.axis.title}", "labelOverlap": False}
        y = marks.position("loss", axis, ticks, **_style(side, True) | above | words)
    else:
        # The diagonal interrupts a row with its own scale, so the row's scale is given again after it.
        axis, style = data.columns[down].axis, _style(side, across in (0, down + 1))
        if across == down + 1:
            style |= above | {"titleFontWeight": "normal", "labelLimit": _COLUMN_GAP - 7}
        elif not across:
            style |= {"labelLimit": 70, "titleLimit": side + _ROW_GAP - 6}
        y = marks.position(f"p{down}", axis, axis.ticks(), **style)
    points = {
        "params": [{"name": "brush", "select": {"type": "interval", "encodings": ["x", "y"], "mark": {"stroke": INK}}}],
        "mark": {
            "type": "point",
            "shape": {"expr": f"{json.dumps(SHAPES)}[datum.status]"},
            "stroke": {"expr": "datum.best ? '#6b3a00' : '#4a4a7a'"},
            "strokeWidth": {"expr": "datum.best ? 0.5 : 0.2"},
            **marks.HOVER,
        },
        "encoding": {
            "x": x,
            "y": y,
            "fill": marks.as_given("fill"),
            "size": marks.as_given("size", "quantitative"),
            "opacity": {"condition": {"param": "brush", "value": 0.9}, "value": 0.07},
        },
    }
    layers = [*(_kept(column) if diagonal else []), points]
    if data.trials.chosen is not None:
        layers.append(marks.ring(x["field"], y["field"]))
    view = {"stroke": "#999999", "fill": _TINT} if diagonal else {"stroke": "#dddddd"}
    return {"layer": layers, "width": side, "height": side, "view": view}


def _kept(column: Parameter) -> list[Spec]:
    spans = [{"start": start, "end": end} for start, end in column.kept if start < end]
    values = [{"start": start} for start, end in column.kept if start == end]
    band = {"type": "rect", "color": _KEPT, "opacity": 0.75, "aria": False}
    line = {"type": "rule", "color": _KEPT_LINE, "strokeWidth": 1.5, "strokeDash": [4, 3], "aria": False}
    layers: list[Spec] = [
        {"data": {"values": spans}, "mark": band, "encoding": {"x": marks.shared("start"), "x2": {"field": "end"}}},
        {"data": {"values": values}, "mark": line, "encoding": {"x": marks.shared("start")}},
    ]
    return [layer for layer in layers if layer["data"]["values"]]


def _distribution(column: Parameter, side: int, tallest: int, first: bool) -> Spec:
    axis = column.axis
    counts = Axis("best 10%", np.zeros(0), 0, tallest * 1.05, whole=True)
    bars = {
        "data": {"values": [{"start": start, "end": end, "count": count} for start, end, count in column.bars]},
        "mark": {"type": "rect", "color": _BAR, "stroke": "white", "strokeWidth": 0.5, "aria": False},
        "encoding": {
            "x": _across(axis, "start", side, True),
            "x2": {"field": "end"},
            "y": marks.position("count", counts, counts.ticks(3), 0, **_style(side, first)),
            "y2": {"datum": 0},
            "tooltip": {"field": "count", "type": "quantitative"},
        },
    }
    layers = [*_kept(column), bars]
    if column.median is not None:
        words = f"{'median' if axis.ordered else 'commonest'} {axis.text(column.median)}"
        own = {"values": [{"at": column.median, "text": words}]}
        text = {"type": "text", "x": side / 2, "y": -4, "baseline": "bottom", "fontSize": 10, "limit": side + 30}
        rule = {"type": "rule", "color": INK, "strokeWidth": 1.5}
        layers.append({"data": own, "mark": rule, "encoding": {"x": marks.shared("at")}})
        layers.append({"data": own, "mark": text | {"color": INK}, "encoding": {"text": {"field": "text"}}})
    return {"layer": layers, "width": side, "height": 56, "view": {"stroke": "#dddddd"}}


def _blend(ramp: Sequence[str], shares: Array) -> list[str]:
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in ramp])
    mixed = [np.interp(np.nan_to_num(shares), np.linspace(0, 1, len(ramp)), channel) for channel in stops.T]
    return [f"#{bytes(colour).hex()}" for colour in np.column_stack(mixed).round().astype(int).tolist()]


def _area(share: Any, count: int) -> Any:
    largest = 64 if count <= 4 else 44 if count <= 6 else 30
    return largest * (0.18 + 0.82 * share)


def fills(data: Dependence) -> list[str]:
    """Each trial's colour."""
    shares = data.shades.share(data.loss.values)
    colours = np.array(_blend(_LOSSES, shares if data.trials.maximize else 1 - shares))
    colours[data.best] = _blend(_BEST, np.linspace(1, 0, len(data.best)))
    colours[data.trials.status == "failed"] = INK
    return list(map(str, colours))


def _areas(data: Dependence) -> Array:
    """Each trial's size, in square pixels."""
    shares = np.where(data.trials.status == "failed", 0.45, 0.6 if data.sizes is None else data.sizes)
    return np.asarray(_area(shares, len(data.columns)))


def _colour_bar(ramp: Sequence[str], axis: Axis, ticks: dict[float, str]) -> Spec:
    stops = [{"offset": k / (len(ramp) - 1), "color": colour} for k, colour in enumerate(ramp)]
    fill = {"gradient": "linear", "x1": 0, "x2": 1, "y1": 0, "y2": 0, "stops": stops}
    title = {"titleLimit": 230, "titleAnchor": "start", "titleY": -26, "titleFontWeight": "normal"}
    style = marks.SMALL_AXIS | title | {"grid": False}
    return {
        "data": {"values": [{"start": axis.low, "end": axis.high}]},
        "mark": {"type": "rect", "fill": fill, "aria": False},
        "encoding": {"x": marks.position("start", axis, ticks, 0, **style), "x2": {"field": "end"}},
        "width": 200,
        "height": 10,
        "view": {"stroke": None},
    }


def _legends(data: Dependence, width: int) -> list[Spec]:
    trials, shades, bars = data.trials, data.shades, []
    scored = trials.loss[trials.status != "failed"]
    if len(scored) > len(data.best) and np.ptp(scored):
        beyond = np.nanmin(data.loss.values) < shades.low or np.nanmax(data.loss.values) > shades.high
        capped = "; worst capped" if beyond else ""
        words = f"{shades.title}, {'higher' if trials.maximize else 'lower'} is better{capped}"
        ramp = _LOSSES if trials.maximize else _LOSSES[::-1]
        bars.append(_colour_bar(ramp, replace(shades, title=words), shades.ticks(5)))
    entries: list[Spec] = []
    if len(data.best) > 1:
        by = (trials.score, label(trials.score_name)) if data.sizes is not None else (trials.loss, shades.title)
        ends = [float(by[0][k]) for k in data.best[[-1, 0]]] if by[0] is not None else []
        ranks = Axis(f"best 10% by {by[1]}, in order", np.zeros(0), 0, 1)
        texts = numerals([*ends, 1.0] if by[1] == R2 else ends) if all(map(math.isfinite, ends)) else map(numeral, ends)
        bars.append(_colour_bar(_BEST, ranks, dict(zip((0.0, 1.0), texts, strict=False))))
    elif len(data.best):
        entries.append({"text": "best", "fill": _BEST[-1]})
    states = [state for state in SHAPES if (trials.status == state).any()]
    for state in states if states != ["complete"] else []:
        words = f"{marks.STATES[state]} ({(trials.status == state).sum():,})"
        entries.append({"text": words, "shape": SHAPES[state], "fill": INK if state == "failed" else GREY})
    if data.sizes is not None and np.ptp(data.sizes):
        name = label(trials.score_name)
        texts = [f"{R2} of 0 or less" if name == R2 else f"lowest {name}", f"highest {name}"]
        entries += [{"text": text, "size": _area(share, len(data.columns))} for share, text in enumerate(texts)]
    if len(chosen_rows(trials)):
        entries.append(marks.CHOSEN)
    spans = [span for column in data.columns for span in column.kept]
    if any(start < end for start, end in spans):
        entries.append({"text": "range kept", "shape": "square", "fill": _KEPT, "size": 170})
    if any(start == end for start, end in spans):
        entries.append({"text": "value kept", "shape": _UPRIGHT, "fill": _KEPT_LINE, "size": 170})
    parts = [{"concat": bars, "columns": 2 if width > 480 else 1, "spacing": {"row": 8, "column": 40}}] if bars else []
    return parts + ([marks.key(entries, width)] if entries else [])
