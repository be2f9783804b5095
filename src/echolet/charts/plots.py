"""Drawing ``Curves``, for ``plot`` and for the report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from echolet.charts import parts
from echolet.charts.chart import Chart
from echolet.charts.curves import Curves
from echolet.charts.parts import COLOURS, GREY, ORANGE, Lines
from echolet.charts.sheet import Sheet

_MEASURED, _ESTIMATE = "measured", "estimate"  # the lines that a regressor gives of its test


def plot(panels: Sequence[Curves]) -> Chart:
    """One under another."""
    sheet = Sheet(panels[0].title, *_notes(panels[0]))
    for place, curves in enumerate(panels):
        if place:
            sheet.heading(curves.title, *_notes(curves))
        if _has_words(curves):
            parts.bars(sheet, list(curves.x), next(iter(curves.lines.values())), curves.axes[1])
        else:
            _draw_lines(sheet, curves)
    return sheet.finished()


def draw_curves(curves: Curves) -> Chart:
    return plot([curves])


def _has_words(curves: Curves) -> bool:
    return curves.x.inferred_type == "string"


def _series(curves: Curves) -> dict[str, pd.Series]:
    lines = {name: pd.Series(values, curves.x) for name, values in curves.lines.items()}
    return lines | {_MEASURED: lines[_MEASURED].dropna()} if _is_estimate(curves) else lines


def _is_estimate(curves: Curves) -> bool:
    return list(curves.lines) == [_MEASURED, _ESTIMATE]


def _notes(curves: Curves) -> list[str]:
    return [curves.note] if _has_words(curves) else [curves.note, parts.thinning_note(*_series(curves).values())]


def _draw_lines(sheet: Sheet, curves: Curves) -> None:
    timed = isinstance(curves.x, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
    lines, series = Lines(sheet, curves.x, None if timed else curves.axes[0], curves.axes[1]), _series(curves)
    for lower, upper in () if curves.band is None else np.reshape(curves.band, (-1, 2, len(curves.x))):
        lines.band(curves.x, lower, upper)
    if _is_estimate(curves):  # measurements may lie too far apart for a line
        lines.line(_ESTIMATE, series[_ESTIMATE], color=GREY)
        lines.line(_MEASURED, series[_MEASURED], color=ORANGE, **parts.DOTS)
    else:
        for place, (name, values) in enumerate(series.items()):
            lines.line(name, values, **parts.look(place, [GREY, *COLOURS]))
    lines.legend()
