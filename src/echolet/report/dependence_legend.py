"""The colours and sizes of the dependence plot, and the legends that explain them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.report import trial_marks as marks
from echolet.report.axes import Axis, label, numeral, numerals
from echolet.report.dependence_data import Dependence, chosen_rows
from echolet.report.trial_marks import GREY, INK, SHAPES, Spec
from echolet.report.trial_sources import R2

# Each ramp also runs from light to dark, and the two differ along blue-yellow, which red-green blindness spares.
_LOSSES = ("#c6dbef", "#8fb0d9", "#8280bd", "#54278f")
_BEST = ("#ffe14d", "#fdae32", "#f0641e", "#c4001a")
KEPT = "#d3ebe6"
KEPT_LINE = "#00796b"
_UPRIGHT = "M-.12,-1H.12V1H-.12Z"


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


def areas(data: Dependence) -> Array:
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


def legends(data: Dependence, width: int) -> list[Spec]:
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
        entries.append({"text": "range kept", "shape": "square", "fill": KEPT, "size": 170})
    if any(start == end for start, end in spans):
        entries.append({"text": "value kept", "shape": _UPRIGHT, "fill": KEPT_LINE, "size": 170})
    parts = [{"concat": bars, "columns": 2 if width > 480 else 1, "spacing": {"row": 8, "column": 40}}] if bars else []
    return parts + ([marks.key(entries, width)] if entries else [])
