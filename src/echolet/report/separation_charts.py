"""Drawing the separation paper's figures from their data."""

import textwrap
from typing import Any

import altair as alt
import pandas as pd

from echolet.report.pictures import picture

# Okabe and Ito's colours. Each curve has its own dashes too, for print.
_COLOURS = ["#0072B2", "#D55E00", "#000000", "#009E73", "#CC79A7"]
_DASHES = [[1, 0], [7, 3], [1, 0], [2, 2], [8, 3, 2, 3]]
_SYMBOLS = {"rho": "\N{GREEK SMALL LETTER RHO}", "alpha": "\N{GREEK SMALL LETTER ALPHA}"}
_LAG = alt.X("T:Q", title="Longest lag T", axis=alt.Axis(tickCount=5))
_SIZE = alt.X("N:Q", title="Units N", scale=alt.Scale(type="log"), axis=alt.Axis(values=[10**k for k in range(5)]))
_DOMINANCE = alt.Y("dominance:Q", title="Dominance ratio (lower is more even)", scale=alt.Scale(domain=[0, 1]))


def _lines(data: pd.DataFrame, x: alt.X, y: alt.Y, curve: str, width: int = 280) -> Any:
    count, title = data[curve].nunique(), _SYMBOLS.get(curve, curve.capitalize())
    legend = alt.Legend(title=title, symbolType="stroke", symbolSize=700, symbolStrokeWidth=2)
    colour = alt.Color(f"{curve}:N", scale=alt.Scale(range=_COLOURS[:count]), legend=legend)
    dashes = alt.StrokeDash(f"{curve}:N", scale=alt.Scale(range=_DASHES[:count]), legend=legend)
    return alt.Chart(data, width=width, height=260).mark_line(strokeWidth=1.8).encode(x, y, colour, dashes)


def _panels(data: pd.DataFrame, panel: str, draw: Any) -> Any:
    name = _SYMBOLS.get(panel, panel)
    return alt.hconcat(*(draw(own).properties(title=f"{name} = {value:g}") for value, own in data.groupby(panel)))


def _density(data: pd.DataFrame) -> Any:
    x, y = alt.X("squared_distance:Q", title="Squared distance").axis(tickCount=8), alt.Y("density:Q", title="Density")
    stroke = alt.Stroke("ensemble:N", scale=alt.Scale(range=_COLOURS), legend=None)
    means = alt.Chart(data.drop_duplicates("ensemble")).mark_rule(opacity=0.6).encode(x="exact_mean:Q", stroke=stroke)
    return _lines(data, x, y, "ensemble", 400) + means


def _tail(data: pd.DataFrame) -> Any:
    y = alt.Y("log_tail:Q", title="ln P(|squared distance - mean| ≥ t)")
    ends = data.assign(low=data.log_tail - 2 * data.standard_error, high=data.log_tail + 2 * data.standard_error)
    fill = alt.Fill("ensemble:N", scale=alt.Scale(range=_COLOURS), legend=None)
    band = alt.Chart(ends).mark_area(opacity=0.2).encode(x="t:Q", y="low:Q", y2="high:Q", fill=fill)
    return _lines(data, alt.X("t:Q", title="t"), y, "ensemble", 400) + band


def _example(data: pd.DataFrame) -> Any:
    axes = {
        "density": ("Squared distance f²", "Density"),
        "log tail": ("t", "ln P(|f² - 3| ≥ t)"),
        "minus eta": ("t", "-η(t)"),
    }
    return alt.hconcat(
        *(
            _lines(data[data.panel == panel], alt.X("x:Q", title=x), alt.Y("y:Q", title=y), "series")
            for panel, (x, y) in axes.items()
        )
    )


def _chart(number: int, data: pd.DataFrame) -> Any:
    if number == 1:
        y = alt.Y("log10:Q", title="log10 of the eigenvalue")
        return _panels(data, "rho", lambda own: _lines(own, _LAG, y, "eigenvalue"))
    if number in (2, 4, 7):
        return _lines(data, _LAG, _DOMINANCE, "rho", 560)
    if number in (3, 6):
        return _panels(data, "T", lambda own: _lines(own, _SIZE, _DOMINANCE, "alpha"))
    if number in (5, 8):
        return _panels(data, "N", lambda own: _lines(own, _LAG, _DOMINANCE, "alpha"))
    return _example(data) if number == 9 else _panels(data, "N", _density if number == 10 else _tail)


def png(number: int, title: str, choices: str, data: pd.DataFrame) -> bytes:
    heading = alt.Title(
        f"Figure {number}. {title}", subtitle=textwrap.wrap(choices, 120), anchor="start", fontSize=15, offset=14
    )
    chart = _chart(number, data).properties(title=heading, padding=14).configure_axis(gridColor="#ececec")
    return picture(chart, ".png")
