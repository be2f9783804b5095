"""A regressor's estimate, with the measurements as points: they may lie too far apart for a line."""

import dataclasses
from typing import Any

import altair as alt
import pandas as pd

from echolet.charts import parts
from echolet.charts.curves import Curves
from echolet.charts.predictions import draw_curves

_MEASURED, _ESTIMATE = "measured", "estimate"  # the lines that a regressor gives of its test


def draw_test(curves: Curves) -> Any:
    """Whatever a model shows of its test."""
    return _draw_estimate(curves) if list(curves.lines) == [_MEASURED, _ESTIMATE] else draw_curves(curves)


def _draw_estimate(curves: Curves) -> Any:
    measured = pd.Series(curves.lines[_MEASURED], curves.x).dropna()
    table, note = parts.line_data({_MEASURED: measured})
    x, y = parts.time_axis(curves.x, curves.axes[0] or None), parts.value_axis(curves.axes[1])
    tips = [alt.Tooltip("when:N", title="time"), parts.tooltip("value", _MEASURED)]
    points = alt.Chart(table).mark_circle(size=14, color=parts.ORANGE, opacity=0.9).encode(x, y, tooltip=tips)
    estimate = draw_curves(dataclasses.replace(curves, lines={_ESTIMATE: curves.lines[_ESTIMATE]}))
    return parts.finished(alt.layer(*estimate.layer, points), curves.title, curves.note, note)
