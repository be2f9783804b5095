"""A drawn chart as part of a web page: its SVG, and the data with which ``chart.js`` answers the pointer."""

import base64
import html
import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any
from xml.etree import ElementTree

import numpy as np
from matplotlib.axes import Axes

from echolet._support.arrays import Array

_SMALLEST, _LARGEST = 0.7, 1.2  # pixels to a point: the sizes between which a chart follows the page's width
_PLACE_ERROR = 1e-5  # of a column's span: far less than a pixel


@dataclass(frozen=True, eq=False)
class Column:
    """A number for each point. Once rounded, it is a place in ``texts`` if there are any."""

    title: str
    values: Array
    texts: Sequence[str] = ()
    whole: bool = False
    parameter: bool = False


@dataclass(frozen=True, eq=False)
class Layer:
    """Points in one panel, and the columns that their tooltip lists.

    Trials have ``colours``, as bytes (points, 4), and can be selected. Their first tip is the trial's number.
    """

    axes: Axes
    x: Column
    y: Column
    tips: Sequence[Column]
    colours: np.ndarray | None = None


def page_script() -> str:
    """The JavaScript that makes every ``chart_html`` in a page answer the pointer, even those added later."""
    return resources.files("echolet.charts").joinpath("chart.js").read_text("utf-8")


def _encoded(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _column_data(column: Column) -> dict[str, Any]:
    """Four bytes a value where that changes no place and no digit that is shown."""
    values = np.asarray(column.values, "<f8")
    known = values[np.isfinite(values)]
    with np.errstate(over="ignore"):
        short = values.astype("<f4")
    allowed = np.minimum(_PLACE_ERROR * np.minimum(np.abs(known), np.ptp(known) if len(known) else 0), 0.01)
    packed = short if (np.abs(short[np.isfinite(values)] - known) <= allowed).all() else values
    return vars(column) | {"values": _encoded(packed), "bytes": packed.itemsize, "texts": list(column.texts)}


def _pointer_data(layers: Sequence[Layer], width: float, height: float) -> dict[str, Any]:
    """Each column is given once, however many panels show it. A box is left, top, width and height in the SVG."""
    columns = list(dict.fromkeys(column for layer in layers for column in (layer.x, layer.y, *layer.tips)))

    def scale(column: Column, limits: tuple[float, float], kind: str) -> dict[str, Any]:
        return {"column": columns.index(column), "start": limits[0], "end": limits[1], "log": kind == "log"}

    def panel(layer: Layer) -> dict[str, Any]:
        axes, box = layer.axes, layer.axes.get_position()
        return {
            "box": [box.x0 * width, (1 - box.y1) * height, box.width * width, box.height * height],
            "x": scale(layer.x, axes.get_xlim(), axes.get_xscale()),
            "y": scale(layer.y, axes.get_ylim(), axes.get_yscale()),
            "tips": [columns.index(column) for column in layer.tips],
        }

    colours = next((_encoded(layer.colours) for layer in layers if layer.colours is not None), None)
    return {"columns": list(map(_column_data, columns)), "panels": list(map(panel, layers)), "colours": colours}


def _inline(svg: bytes) -> ElementTree.Element:
    """Without namespaces, and without the ids and the style sheet that would clash with the rest of a page."""
    root, prefix = ElementTree.fromstring(svg), f"c{uuid.uuid4().hex[:8]}"
    for element in root.iter():
        element.tag, element.tail = element.tag.rpartition("}")[2], None
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        given, element.attrib = element.attrib, {}
        for name, value in given.items():
            if name == "id" and element.tag != "g":
                element.set(name, prefix + value)
            elif name.endswith("href"):
                element.set("href", value.replace("#", f"#{prefix}"))
            elif name != "id":
                element.set(name, value.replace("url(#", f"url(#{prefix}"))
    return root


def fragment(svg: bytes, title: str, layers: Sequence[Layer], cut: float) -> str:
    """``cut`` is the share of the height that is left out at the top."""
    root = _inline(svg)
    width, height = map(float, root.attrib["viewBox"].split()[2:])
    root.attrib = {
        "viewBox": f"0 {cut * height:.2f} {width} {(1 - cut) * height:.2f}",
        "style": "display:block;width:100%;height:auto;stroke-linejoin:round;user-select:none",
        "role": "img",
        "aria-label": title,
    }
    shown = [layer for layer in layers if layer.axes.get_visible() and layer.axes.figure is not None]
    data = json.dumps(_pointer_data(shown, width, height), separators=(",", ":")).replace("<", "\\u003c")
    size = f"min-width:{_SMALLEST * width:.0f}px;max-width:{_LARGEST * width:.0f}px"
    style = f"position:relative;{size};filter:var(--echolet-chart-filter,none)"
    return (
        f'<div class="echolet-chart tex2jax_ignore mathjax_ignore" style="{style}">'
        f'{ElementTree.tostring(root, "unicode")}<script type="application/json">{data}</script></div>'
    )


def whole_page(title: str, body: str) -> str:
    return (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>{html.escape(title or "Chart")}</title>'
        f'<link rel="icon" href="data:,">\n{body}\n<script>{page_script()}</script></html>\n'
    )
