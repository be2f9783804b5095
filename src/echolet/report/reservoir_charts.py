"""Drawing the diagnostics of one reservoir."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from echolet.charts.parts import BLUE, GREY, finished, hover_layer, line_data, named_lines, tooltip, value_axis
from echolet.diagnostics import MemoryCurve, SeparationSpectrum, TimeScales


def draw_separation(spectrum: SeparationSpectrum) -> Any:
    """Each eigenvalue's share of the sum, by rank. Zeros are left out, having no place on a log axis."""
    curves = {"this reservoir": spectrum.eigenvalues, "with linear units": spectrum.linear_eigenvalues}
    if not spectrum.eigenvalues.any():
        raise ValueError(spectrum.meaning)
    if np.array_equal(spectrum.eigenvalues, spectrum.linear_eigenvalues):
        del curves["with linear units"]
    rows = [(name, rank, v / own.sum()) for name, own in curves.items() for rank, v in enumerate(own, 1) if v > 0]
    table = pd.DataFrame(rows, columns=["series", "rank", "value"])
    x = alt.X("rank:Q", title="Pattern of inputs, strongest first", axis=alt.Axis(tickMinStep=1, grid=False))
    x["scale"] = alt.Scale(domain=[1, len(spectrum.eigenvalues)], nice=False)
    y = value_axis("Share of the separation", type="log")
    y["axis"]["format"] = "~e"
    base = alt.Chart(table).encode(x, y)
    lines = base.mark_line().encode(*named_lines(list(table.series.unique()), [BLUE, GREY], [[1, 0], [5, 2]]))
    return finished(lines + hover_layer(base, "series:N", "rank:Q", tooltip("value", "share")), "Separation spectrum")


def draw_memory(memory: MemoryCurve) -> Any:
    if not len(memory.curve):
        raise ValueError(memory.meaning)
    table, note = line_data({"memory": pd.Series(memory.curve)})
    x = alt.X("x:Q", title="Steps back", scale=alt.Scale(nice=False))
    x["axis"] = alt.Axis(tickCount=min(len(table) - 1, 6), format=",d", grid=False)
    base = alt.Chart(table).encode(x, value_axis("Share of the input recalled", domain=[0, 1]))
    area = base.mark_area(color=BLUE, opacity=0.15, line={"color": BLUE})
    tips = hover_layer(base, alt.Tooltip("x:Q", title="lag"), tooltip("value", "share"))
    return finished(area + tips, "Memory curve", note)


def draw_time_scales(scales: TimeScales) -> Any:
    curves = {"of the change, kept": scales.kept, "of the series' variance": scales.shares}
    rows = [(name, span, v) for name, own in curves.items() for span, v in zip(scales.spans.tolist(), own, strict=True)]
    table = pd.DataFrame(rows, columns=["series", "span", "value"]).dropna()
    x = alt.X("span:Q", title="Changes over so many steps", scale=alt.Scale(type="log", base=2, nice=False, padding=12))
    x["axis"] = alt.Axis(values=scales.spans.tolist(), grid=False)
    base = alt.Chart(table).encode(x, value_axis("Share", domain=[0, 1], clamp=True))
    lines = base.mark_line().encode(*named_lines(list(curves), [BLUE, GREY], [[1, 0], [5, 2]]))
    return finished(lines + hover_layer(base, "series:N", "span:Q", tooltip("value", "share")), "Time scales")
