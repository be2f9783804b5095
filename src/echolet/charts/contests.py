"""Several models' losses on the same seeds, and the intervals of their differences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from echolet._support.text import printable
from echolet.charts.chart import Chart
from echolet.charts.embedding import Column, Layer
from echolet.charts.parts import BLUE, DOTS, GREY, ORANGE, finite, number_ticks
from echolet.charts.sheet import GRID, LETTER, Sheet, as_label

_ROW_HEIGHT = 28
_NAME_ROOM = 220
_JITTER = 0.25  # of a row, over which the seeds are spread so that none hides another


def draw_contest(losses: pd.DataFrame, differences: pd.DataFrame, loss_name: str, verdict: str, coverage: str) -> Chart:
    """The tables are those of a ``Contest``."""
    pairs = [f"{model} - {rival}" for model, rival in differences.index]
    left = 14 + LETTER * max(len(as_label(name, _NAME_ROOM)) for name in [*losses, *pairs])
    sheet = Sheet("Each model on the same fresh seeds", verdict)
    _draw_losses(sheet, _named_rows(sheet, list(losses), left, f"Test {loss_name}: each seed, and the mean"), losses)
    sheet.heading("Paired differences", coverage)
    axes = _named_rows(sheet, pairs, left, f"Difference in {loss_name}: below 0 favours the first")
    _draw_differences(sheet, axes, pairs, differences)
    return sheet.finished()


def _named_rows(sheet: Sheet, names: Sequence[str], left: float, title: str) -> Axes:
    (axes,) = sheet.row(height=_ROW_HEIGHT * len(names), left=left)
    axes.set_yticks(range(len(names)), [as_label(name, _NAME_ROOM) for name in names], size="medium")
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=as_label(title))
    axes.grid(False, axis="y")
    axes.grid(axis="x", color=GRID, linewidth=0.8)
    number_ticks(axes.xaxis)
    return axes


def _draw_losses(sheet: Sheet, axes: Axes, losses: pd.DataFrame) -> None:
    rows, values = np.arange(losses.shape[1]), finite(losses.to_numpy())
    heights = rows + np.linspace(-_JITTER, _JITTER, len(losses))[:, None]
    axes.plot(values.ravel(), heights.ravel(), color=BLUE, alpha=0.6, **DOTS)
    axes.plot(values.mean(axis=0), rows, color=ORANGE, linestyle="none", marker="|", markersize=20, markeredgewidth=2)
    loss, name = Column("loss", values.ravel()), Column("model", heights.ravel(), list(map(printable, losses)))
    sheet.chart.layers.append(Layer(axes, loss, name, [name, loss]))


def _draw_differences(sheet: Sheet, axes: Axes, pairs: Sequence[str], differences: pd.DataFrame) -> None:
    rows, colours = np.arange(len(pairs), dtype=float), np.where(differences.better.isna(), GREY, BLUE).tolist()
    mean, lower, upper = (
        Column(name, finite(differences[name].to_numpy())) for name in ("difference", "lower", "upper")
    )
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, lower.values, upper.values, colors=colours, linewidth=2)
    axes.scatter(mean.values, rows, color=colours, zorder=3)
    name = Column("pair", rows, list(map(printable, pairs)))
    sheet.chart.layers.append(Layer(axes, mean, name, [name, mean, lower, upper]))
