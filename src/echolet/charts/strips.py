"""A table's columns, one under another."""

import pandas as pd

from echolet.charts.chart import Chart
from echolet.charts.parts import BLUE, GREY, Lines, thinning_note
from echolet.charts.sheet import Sheet

_WIDTH, _FIRST_HEIGHT, _HEIGHT = 720, 150, 70


def draw_strips(table: pd.DataFrame, title: str) -> Chart:
    """The first column stands out."""
    sheet = Sheet(title, thinning_note(*(column for _, column in table.items())), width=_WIDTH)
    time = None if isinstance(table.index, pd.DatetimeIndex) else str(table.index.name or "Row")
    for place, (name, column) in enumerate(table.items()):
        lines = Lines(sheet, table.index, time, name, _HEIGHT if place else _FIRST_HEIGHT)
        lines.line(str(name), column, color=GREY if place else BLUE)
    return sheet.finished()
