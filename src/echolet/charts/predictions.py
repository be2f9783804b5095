"""Drawing forecasts, predictions and their errors from plain data."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap

from echolet._support.arrays import Array
from echolet._support.text import listed, printable
from echolet.charts import parts
from echolet.charts.chart import Chart
from echolet.charts.embedding import Column, Layer
from echolet.charts.parts import BLUE, DASHES, GREY, Lines, thinning_note
from echolet.charts.sheet import LETTER, Sheet, as_label

_PAST_ROWS = 50  # of history that are drawn
_PAST_HORIZONS = 4  # or so many horizons, if that is more
_CLASSES = 20
_SHADES = LinearSegmentedColormap.from_list("shares", ["#f4f8fb", "#004a75"])
_DARK = 0.55  # the shade from which a count is written in white


def draw_forecast(history: pd.Series, forecast: pd.Series, bands: Mapping[float, Array] | None = None) -> Chart:
    """The end of ``history``, whose name titles the axis, then the forecast and each level's bounds (steps, 2)."""
    past, shading = history.iloc[-max(_PAST_ROWS, _PAST_HORIZONS * len(forecast)) :], ""
    if bands:
        levels = listed([f"{100 * level:g}%" for level in sorted(bands)])
        shading = f"The bands are the {levels} intervals." if len(bands) > 1 else f"The band is the {levels} interval."
    steps = "step" if len(forecast) == 1 else f"{len(forecast):,} steps"
    sheet = Sheet(f"Forecast of {history.name} for the next {steps}", shading, thinning_note(past, forecast))
    lines = Lines(sheet, forecast.index, None, history.name)
    for level, bounds in sorted((bands or {}).items(), reverse=True):
        lower, upper = np.asarray(bounds, float).T
        lines.band(forecast.index, lower, upper, f"{100 * level:g}%")
    lines.line("observed", past, color=GREY)
    lines.line("forecast", forecast, color=BLUE, linestyle=DASHES[1])
    lines.legend()
    return sheet.finished()


def draw_predictions(truth: pd.Series, predicted: pd.Series, title: str, axis: str | None = None) -> Chart:
    sheet = Sheet(title, thinning_note(truth, predicted))
    lines = Lines(sheet, truth.index, axis, truth.name)
    lines.line("observed", truth, color=GREY)
    lines.line("predicted", predicted, color=BLUE, linestyle=DASHES[1])
    lines.legend()
    return sheet.finished()


def draw_residuals(truth: pd.Series, predicted: pd.Series, title: str, axis: str | None = None) -> Chart:
    residuals = pd.Series(parts.finite(truth.to_numpy(float) - predicted.to_numpy(float)), truth.index)
    if residuals.isna().all():
        raise ValueError("There are no finite residuals to draw.")
    spread = f"Mean {residuals.mean():.3g}, standard deviation {residuals.std(ddof=0):.3g}."
    sheet = Sheet(title, spread, thinning_note(residuals))
    lines = Lines(sheet, truth.index, axis, "Observed minus predicted")
    lines.line("residual", residuals, color=BLUE, alpha=0.7, **parts.DOTS)
    lines.axes.axhline(0, color=GREY, linewidth=0.8)
    return sheet.finished()


def draw_horizon(errors: Mapping[str, Array]) -> Chart:
    """Each contender's mean absolute error at 1, 2, ... steps ahead."""
    steps = int(np.flatnonzero(np.isfinite(list(errors.values())).any(axis=0)).max(initial=0)) + 1  # that were tested
    if steps < 2:
        raise ValueError("Only one step ahead was scored, so there is no error by horizon.")
    table = pd.DataFrame({name: parts.finite(own[:steps]) for name, own in errors.items()}, range(1, steps + 1))
    sheet = Sheet("Error by horizon", thinning_note(*(table[name] for name in table)))
    lines = Lines(sheet, table.index, "Steps ahead", "Mean absolute error")
    for place, name in enumerate(table):
        lines.line(name, table[name], marker="none", **parts.look(place))
    if 0 < 100 * table.min(axis=None) < table.max(axis=None):
        parts.log_ticks(lines.axes)
    else:
        lines.axes.set_ylim(bottom=0)
    lines.legend()
    return sheet.finished()


def confusion_data(truth: Any, predicted: Any) -> tuple[pd.DataFrame, str]:
    """A row a cell: ``truth``, ``predicted``, ``count`` and its ``share`` of the true class."""
    if np.ndim(truth) != 1 or np.shape(truth) != np.shape(predicted) or not len(truth):
        raise ValueError(
            f"truth has shape {np.shape(truth)} and predicted {np.shape(predicted)}. "
            "Pass two lists of labels of the same length."
        )
    codes, labels = pd.factorize(pd.Series([*truth, *predicted], dtype=object), sort=True, use_na_sentinel=False)
    names, note = [printable(str(label)) for label in labels], ""
    if len(set(names)) < len(names):
        names = [printable(repr(label)) for label in labels]
    if len(names) > _CLASSES:
        common = np.sort(np.argsort(-np.bincount(codes), kind="stable")[: _CLASSES - 1])
        codes = np.where(np.isin(codes, common), np.searchsorted(common, codes), len(common))
        note = f"The {len(names) - len(common):,} rarest classes are pooled, errors among them included."
        names = [*(names[code] for code in common), f"({len(names) - len(common):,} others)"]
    counts = Counter(zip(*np.split(codes, 2), strict=True))
    cells = [(row, column, counts[i, j]) for i, row in enumerate(names) for j, column in enumerate(names)]
    table = pd.DataFrame(cells, columns=["truth", "predicted", "count"])
    return table.assign(share=(table["count"] / table.groupby("truth")["count"].transform("sum")).fillna(0)), note


def confusion_chart(truth: Any, predicted: Any) -> Chart:
    """The confusion matrix of two lists of labels: counts, shaded by their share of the true class.

    Past 20 classes, the rarest are pooled.
    """
    table, note = confusion_data(truth, predicted)
    names = list(table.truth.unique())
    count, labels = len(names), [as_label(name, 110) for name in names]
    longest, side = LETTER * max(map(len, labels)), float(np.clip(40 * count, 170, 480))
    slanted = longest > side / count
    width = max(longest + side + 50, 320)
    sheet = Sheet("Confusion matrix", "The shade is the share of the true class.", note, width=width)
    axes = sheet.panel(longest + 30, sheet.bottom + 6, side, side)
    sheet.bottom += side + 44 + 0.7 * longest * slanted
    edges, shares = np.arange(count + 1) - 0.5, table.share.to_numpy().reshape(count, count)
    axes.pcolormesh(edges, edges, shares, cmap=_SHADES, vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    slant: Any = {"rotation": 45, "rotation_mode": "anchor", "ha": "right"} if slanted else {}
    axes.set_xticks(range(count), labels, **slant)
    axes.set_yticks(range(count), labels)
    axes.set(xlabel="Predicted", ylabel="True", ylim=(count - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
    rows, columns = np.indices(shares.shape, float).reshape(2, -1)
    for row, column, cases, share in zip(rows, columns, table["count"], table.share, strict=True):
        if cases:
            axes.text(column, row, cases, ha="center", va="center", color="white" if share > _DARK else "black")
    x, y = Column("predicted", columns, names), Column("true", rows, names)
    tips = [y, x, Column("count", table["count"].to_numpy(), whole=True), Column("share of its class", shares.ravel())]
    sheet.chart.layers.append(Layer(axes, x, y, tips))
    return sheet.finished()
