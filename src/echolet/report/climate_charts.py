"""Drawing the data and a long free run alike: as attractors, or as fields."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.charts.parts import BLUE, GREY, as_label, finished
from echolet.validation.climate import Climate

FIELD_CHANNELS = 8  # from so many on, the channels are drawn as a field
_POINTS = 3000  # of an attractor
_CELLS = (100, 48)  # the most steps and sites of a field
_SMOOTH = 0.9  # the correlation of one step with the next from which the points are joined
_LONGEST_DELAY = 100


def _title(kind: str, of_run: bool) -> str:
    return f"{kind} of {'a free run' if of_run else 'the data'}"


def _correlation(values: Array, lag: int) -> float:
    centred = values - values.mean()
    return float(centred[lag:] @ centred[:-lag] / (centred @ centred + 1e-300))


def draw_attractor(climate: Climate, names: list[str], of_run: bool) -> Any:
    """The first channel against the last, or a lone one against its own past. Both charts have the same axes."""
    first, lag = climate.data[-_POINTS:, 0], 0
    if climate.data.shape[1] == 1:
        lags = range(1, max(2, min(_LONGEST_DELAY, len(first) // 4)))
        lag = next((each for each in lags if _correlation(first, each) < 0.5), 1)
    data, run = (each[-_POINTS - lag :] for each in (climate.data, climate.run))
    data, run = (np.column_stack([each[: max(len(each) - lag, 0), 0], each[lag:, -1]]) for each in (data, run))
    both, names = np.vstack([data, run]), names or ["first", "last"]
    titles = f"{names[0]}, {lag} earlier" if lag else names[0], names[-1]
    x, y = (
        kind(
            f"{key}:Q", scale=alt.Scale(domain=[own.min(), own.max()]), axis=alt.Axis(title=as_label(title), grid=False)
        )
        for kind, key, own, title in zip((alt.X, alt.Y), "xy", both.T, titles, strict=True)
    )
    points = run if of_run else data
    chart, colour = (
        alt.Chart(pd.DataFrame(_rounded(points), columns=["x", "y"]).reset_index()),
        BLUE if of_run else GREY,
    )
    if _correlation(first, 1) > _SMOOTH and climate.verdict != "collapsed":
        marks = chart.mark_line(strokeWidth=0.5, color=colour).encode(x, y, order="index:Q")
    else:
        marks = chart.mark_circle(size=6, color=colour).encode(x, y)
    return finished(marks, _title("Attractor", of_run), f"Its last {len(points):,} steps.", height=300)


def draw_field(climate: Climate, names: list[str], of_run: bool) -> Any:
    """The last steps of the first sites, on the data's scale of colours."""
    steps, sites = _CELLS
    values = (climate.run if of_run else climate.data)[-steps:, :sites]
    step, site = np.indices(values.shape).reshape(2, -1)
    table = pd.DataFrame({"t": step, "s": site, "v": _rounded(values.ravel())})
    colours = alt.Scale(scheme="blueorange", domain=np.quantile(climate.data, [0.005, 0.995]).tolist(), clamp=True)
    x, y = (
        kind(f"{key}:Q", scale=alt.Scale(domain=[0, size], nice=False), axis=alt.Axis(title=title, grid=False))
        for kind, key, size, title in zip((alt.X, alt.Y), "ts", values.shape, ("Step", "Site"), strict=True)
    )
    cells = alt.Chart(table).transform_calculate(t2="datum.t + 1.1", s2="datum.s + 1.1").mark_rect(clip=True)
    chart = cells.encode(x, y, alt.Color("v:Q", scale=colours, title=None), x2="t2:Q", y2="s2:Q")
    note = f"Its last {len(values)} steps" + f", at the first {sites} sites" * (climate.data.shape[1] > sites)
    return finished(chart, _title("Field", of_run), f"{note}.", height=300)


def _rounded(values: Array) -> Array:
    """To the digits that a chart can show, which keeps the page small."""
    size = np.ptp(values) if values.size else 0
    return values.round(4 - int(np.log10(size))) if size else values
