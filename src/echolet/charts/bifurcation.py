"""Drawing a bifurcation diagram."""

import pandas as pd

from echolet.charts.chart import Chart
from echolet.charts.parts import BLUE, ORANGE
from echolet.charts.sheet import Sheet, as_label

_MOST_CHANNELS = 6


def draw_bifurcation(table: pd.DataFrame, driver: str, note: str) -> Chart:
    """A panel for each of the first channels of a sweep's table."""
    channels = table.channel.unique()
    left_out = f"The first {_MOST_CHANNELS} channels are drawn." if len(channels) > _MOST_CHANNELS else ""
    marked = "A dotted line marks a run that diverged." if table.diverged.any() else ""
    sheet = Sheet("Bifurcation diagram", note, marked, left_out)
    for channel in channels[:_MOST_CHANNELS]:
        own, (axes,) = table[table.channel == channel], sheet.row()
        axes.plot(own.value, own.point, ".", color=BLUE, markersize=2.5, markeredgewidth=0, rasterized=True)
        for value in own.value[own.diverged]:
            axes.axvline(value, color=ORANGE, linestyle=":", linewidth=0.9)
        axes.set(xlabel=as_label(driver), ylabel=as_label(channel, 220))
    return sheet.finished()
