"""The pieces of Vega-Lite that the charts of a search share.

They are plain dicts, since Altair's classes validate themselves as they are built, which takes seconds for a matrix.
Fields have neutral names: users' text appears only in titles, in values and in quoted strings.
"""

import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any, ClassVar

import altair as alt

from echolet.charts.parts import as_label
from echolet.report.axes import Axis

Spec = dict[str, Any]

INK = "#222222"
GREY = "#6b6b6b"
_GRID = "#ececec"
_LETTER_WIDTH = 5.6  # pixels, at the size of subtitles and legends
_CROSS = "M-1,-.7L-.7,-1L0,-.3L.7,-1L1,-.7L.3,0L1,.7L.7,1L0,.3L-.7,1L-1,.7L-.3,0Z"
SHAPES = {"complete": "circle", "screened": "triangle-up", "pruned": "triangle-up", "failed": _CROSS}
SMALL_AXIS: Spec = {"labelFontSize": 10, "titleFontSize": 11, "tickSize": 3, "tickColor": "#bbbbbb", "domain": False}
STATES = {"complete": "fully scored", "screened": "only screened", "pruned": "pruned", "failed": "failed or infinite"}


def position(field: str, axis: Axis, ticks: dict[float, str], padding: int = 8, /, **style: Any) -> Spec:
    """An x or y channel. The padding keeps whole points inside the panel."""
    scale: Spec = {"type": "log" if axis.log else "linear", "domain": [axis.low, axis.high], "nice": False}
    scale |= {"padding": padding} | ({} if axis.log else {"zero": False})
    guide = {"values": list(ticks), "title": as_label(axis.title), "gridColor": _GRID, "labelColor": "#444444"} | style
    if style.get("labels", True):
        labels = json.dumps(list(map(as_label, ticks.values())))
        guide["labelExpr"] = f"{labels}[indexof({json.dumps(list(ticks))}, datum.value)]"
        guide |= {"labelOverlap": style.get("labelOverlap", "greedy"), "labelSeparation": 3, "labelFlush": False}
    if axis.log:
        guide["tickCount"] = 1000  # or Vega blanks the labels between decades
    return {"field": field, "type": "quantitative", "scale": scale, "axis": guide}


def shared(field: str) -> Spec:
    """A position on the scale that another layer sets."""
    return {"field": field, "type": "quantitative"}


def as_given(field: str, kind: str = "nominal") -> Spec:
    """A channel whose field holds the colour, shape or size itself."""
    return {"field": field, "type": kind, "scale": None, "legend": None}


def _hover(titles: Sequence[str]) -> Spec:
    """A transform that pairs the titles with each row's texts, for the mark property ``HOVER``.

    Vega-Lite's own tooltips paste titles into code unescaped. The first title is Echolet's. A space after each other
    keeps equal ones apart, and keeps the tooltip from taking "image" as an address to load.
    """
    keys = [titles[0]]
    for title in titles[1:]:
        key = title + " "
        while key in keys:
            key += " "
        keys.append(key)
    pairs = ", ".join(f"{json.dumps(key)}: datum.texts[{k}]" for k, key in enumerate(keys))
    return {"calculate": f"{{{pairs}}}", "as": "tip"}


HOVER = {"tooltip": {"expr": "datum.tip"}, "aria": False}


def row(**fields: Any) -> Spec:
    """JSON has no NaN, and a mark without its position is left out of that panel only."""
    return {name: value for name, value in fields.items() if not isinstance(value, float) or math.isfinite(value)}


def heading(text: str, notes: Sequence[str], width: float) -> Spec:
    lines = textwrap.wrap(" ".join(notes), int(width / _LETTER_WIDTH), max_lines=12)
    style = {"anchor": "start", "fontSize": 14, "subtitleFontSize": 11, "subtitleColor": "#555555", "offset": 12}
    subtitle = {"subtitle": lines, "subtitlePadding": 5} if lines else {}
    return {"text": as_label(text), "limit": width + 60, **style, **subtitle}


class _View(alt.SchemaBase):
    """A dict that Altair takes as a part of a chart. It is validated with the whole, when that is asked for."""

    _schema: ClassVar[Spec] = {}
    _class_is_valid_at_instantiation = False


def stacked(parts: list[Spec], rows: list[Spec], title: Spec, tips: list[str], spacing: int = 10) -> alt.VConcatChart:
    """An Altair chart of these parts, one under another, which holds the rows once. ``tips`` titles their texts."""
    described = " ".join([f"{title['text']}.", *title.get("subtitle", [])])
    views: Any = [_View(**{"data": alt.Undefined} | part) for part in parts]
    data: Any = {"values": rows}
    return alt.VConcatChart(data, views, title=title, description=described, transform=[_hover(tips)], spacing=spacing)


def key(entries: Sequence[Spec], width: float) -> Spec:
    """A legend that wraps at ``width``. Each entry has a ``text``, and may have a shape, fill, stroke and size."""
    rows, x, y = [], 6.0, 7
    for entry in entries:
        length = 30 + _LETTER_WIDTH * len(entry["text"])
        if x > 6 and x + length > width + 20:
            x, y = 6, y + 18
        rows.append({"shape": "circle", "fill": GREY, "stroke": "transparent", "size": 60, **entry, "x": x, "y": y})
        x += length
    at = {name: {"field": name, "type": "quantitative", "scale": None, "axis": None} for name in "xy"}
    look = {name: as_given(name) for name in ("shape", "fill", "stroke")} | {"size": as_given("size", "quantitative")}
    words = {"type": "text", "align": "left", "dx": 11, "fontSize": 11, "color": "#444444", "aria": False}
    layers = [
        {"mark": {"type": "point", "opacity": 1, "strokeWidth": 1.5, "aria": False}, "encoding": at | look},
        {"mark": words, "encoding": at | {"text": {"field": "text"}}},
    ]
    return {"data": {"values": rows}, "layer": layers, "width": width, "height": y + 7, "view": {"stroke": None}}


CHOSEN = {"text": "chosen", "fill": "transparent", "stroke": INK, "size": 130}


def ring(x: str, y: str) -> Spec:
    """A layer that circles the chosen trial."""
    mark = {"type": "point", "size": 170, "fill": None, "stroke": INK, "strokeWidth": 1.3, "opacity": 1, "aria": False}
    return {"transform": [{"filter": "datum.chosen"}], "mark": mark, "encoding": {"x": shared(x), "y": shared(y)}}
