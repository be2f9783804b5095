"""What the charts of a model share: colours, time axes and thinning.

Users' text goes only into data, chart titles and axis titles. Vega-Lite pastes a field's name or title into code.
"""

from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import printable

# Okabe and Ito's colours. Lines differ in their dashes too, for print.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#555555"
COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#000000", "#e69f00"]
DASHES = [[1, 0], [7, 3], [2, 2], [8, 3, 2, 3], [4, 4], [1, 3]]
MAX_POINTS = 800  # of a line
_RESERVED = {"if", "constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString"}
_RESERVED |= {"toString", "valueOf", "__proto__"}
_RESERVED |= {f"__{verb}{noun}__" for verb in ("define", "lookup") for noun in ("Getter", "Setter")}


def as_label(value: object) -> str:
    """Vega's parser mistakes a string that is exactly a reserved word for code. A space after it does not show."""
    text = printable(str(value))
    return f"{text} " if text in _RESERVED else text


def thinned(values: Array, limit: int = MAX_POINTS) -> Array:
    """At most ``limit`` positions: both ends, and the lowest and the highest value of each stretch between.

    >>> thinned(np.array([0, 1, 9, 2, 3, 4, -9, 5, 6]), 4).tolist()
    [0, 2, 6, 8]
    """
    if len(values) <= limit:
        return np.arange(len(values))
    kept, known = [0, len(values) - 1], np.isfinite(values)
    for rows in np.array_split(np.arange(len(values)), limit // 2 - 1):
        if len(own := rows[known[rows]]):
            kept += [own[values[own].argmin()], own[values[own].argmax()]]
        else:
            kept.append(rows[0])  # a gap stays a gap
    return np.unique(kept)


def _is_dated(index: pd.Index) -> bool:
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def points(line: pd.Series, rows: Array) -> pd.DataFrame:
    """These rows as ``x``, ``when`` and ``value``. A date's x is its clock time in milliseconds, read as UTC."""
    index = line.index[rows]
    if _is_dated(index):
        clock = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index.tz_localize(None)
        x = clock.as_unit("us").asi8 / 1000
    elif isinstance(index, pd.TimedeltaIndex):
        x = index.total_seconds()
    else:
        x = index if index.dtype.kind in "iuf" else rows
    when = [printable(str(label).replace(" 00:00:00", "")) for label in index]
    return pd.DataFrame({"x": np.asarray(x), "when": when, "value": finite(line.to_numpy(float)[rows])})


def line_data(lines: Mapping[str, pd.Series]) -> tuple[pd.DataFrame, str]:
    """The points of each line, thinned, and a sentence if any were left out."""
    parts = [points(line, thinned(line.to_numpy(float))).assign(series=name) for name, line in lines.items()]
    table = pd.concat(parts, ignore_index=True)
    total = sum(map(len, lines.values()))
    note = f"{len(table):,} of {total:,} points are drawn: the lowest and highest of each stretch."
    return table, note if len(table) < total else ""


def finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def time_axis(index: pd.Index, title: str | None = None) -> alt.X:
    axis: dict[str, Any] = {"grid": False, "tickCount": 6, "labelOverlap": True, "labelSeparation": 6}
    if _is_dated(index):
        return alt.X("x:T", scale=alt.Scale(type="utc"), axis=alt.Axis(title=title, **axis))
    unit = "Seconds" if isinstance(index, pd.TimedeltaIndex) else "Step"
    return alt.X("x:Q", scale=alt.Scale(zero=False, nice=False), axis=alt.Axis(title=title or unit, **axis))


def value_axis(title: object, **scale: Any) -> alt.Y:
    axis = alt.Axis(title=as_label(title), titleLimit=240, tickCount=5, format=",.6~g")
    return alt.Y("value:Q", scale=alt.Scale(**(scale or {"zero": False})), axis=axis)


def named_lines(names: list[str], colours: list[str], dashes: list[list[int]]) -> list[Any]:
    """The encodings that tell the column ``series`` apart, with one legend."""
    legend = alt.Legend(
        title=None, orient="bottom", symbolType="stroke", symbolSize=400, columns=2, labelFontSize=11, offset=10
    )
    return [
        alt.Color("series:N", scale=alt.Scale(domain=names, range=colours), legend=legend),
        alt.StrokeDash("series:N", scale=alt.Scale(domain=names, range=dashes), legend=legend),
    ]


def hover_layer(base: Any, *tooltips: Any) -> Any:
    """A layer of unseen dots that carry the tooltips."""
    return base.mark_circle(size=160, opacity=0, aria=False).encode(tooltip=list(tooltips))


def tooltip(field: str, title: str) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:Q", title=title, format=",.5~g")


def finished(chart: Any, title: str, *notes: str, width: int = 640, height: int = 240) -> Any:
    heading = alt.Title(as_label(title), subtitle=[note for note in notes if note], anchor="start")
    return chart.properties(title=heading, width=width, height=height)
