"""Drawing forecasts, predictions and their errors from plain data."""

import functools
from collections import Counter
from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import listed, printable
from echolet.charts import parts
from echolet.charts.curves import Curves
from echolet.charts.parts import BLUE, GREY, finished, hover_layer, line_data, tooltip, value_axis

_PAST_ROWS = 50  # of history that are drawn
_PAST_HORIZONS = 4  # or so many horizons, if that is more
_DOTTED = 30  # a line this short shows its points
_CLASSES = 20
_BAR_HEIGHT = 24
_WHEN = alt.Tooltip("when:N", title="time")


def _two_lines(table: pd.DataFrame, x: alt.X, y: alt.Y, names: list[str]) -> list[Any]:
    colour, dashes = parts.named_lines(names, [GREY, BLUE], [[1, 0], [5, 2]])
    base = alt.Chart(table).encode(x, y)
    sizes = table.series.map(table.series.value_counts())
    dense = sizes.max() > parts.MAX_POINTS * 0.75  # or the upper line would hide the lower
    line = base.mark_line(strokeWidth=1.1, opacity=0.8) if dense else base.mark_line(strokeWidth=1.6)
    layers = [line.encode(colour, dashes)]
    if (sizes <= _DOTTED).any():
        layers.append(alt.Chart(table[sizes <= _DOTTED]).mark_circle(size=24, opacity=1).encode(x, y, colour))
    return [*layers, hover_layer(base, "series:N", _WHEN, tooltip("value", "value"))]


def draw_forecast(history: pd.Series, forecast: pd.Series, bands: Mapping[float, Array] | None = None) -> Any:
    """The end of ``history``, whose name titles the axis, then the forecast and each level's bounds (steps, 2)."""
    past = history.iloc[-max(_PAST_ROWS, _PAST_HORIZONS * len(forecast)) :]
    table, note = line_data({"observed": past, "forecast": forecast})
    x, y = parts.time_axis(forecast.index), value_axis(history.name)
    layers, shading = _two_lines(table, x, y, ["observed", "forecast"]), ""
    rows = parts.thinned(forecast.to_numpy(float))
    for place, (level, bounds) in enumerate(sorted((bands or {}).items(), reverse=True)):
        low, high = (parts.finite(bound[rows]) for bound in np.asarray(bounds, float).T)
        band = alt.Chart(parts.points(forecast, rows).assign(value=low, upper=high)).encode(x, y, y2="upper:Q")
        # An area needs two points.
        shape = band.mark_area if len(rows) > 1 else functools.partial(band.mark_rule, strokeWidth=8)
        tips = [_WHEN, tooltip("value", f"lower {100 * level:g}%"), tooltip("upper", f"upper {100 * level:g}%")]
        layers.insert(place, shape(color=BLUE, opacity=0.16).encode(tooltip=tips))
    if bands:
        levels = listed([f"{100 * level:g}%" for level in sorted(bands)])
        shading = f"The bands are the {levels} intervals." if len(bands) > 1 else f"The band is the {levels} interval."
    steps = "step" if len(forecast) == 1 else f"{len(forecast):,} steps"
    return finished(alt.layer(*layers), f"Forecast of {history.name} for the next {steps}", shading, note)


def draw_predictions(truth: pd.Series, predicted: pd.Series, title: str, axis: str | None = None) -> Any:
    table, note = line_data({"observed": truth, "predicted": predicted})
    x, y = parts.time_axis(truth.index, axis), value_axis(truth.name)
    return finished(alt.layer(*_two_lines(table, x, y, ["observed", "predicted"])), title, note)


def draw_residuals(truth: pd.Series, predicted: pd.Series, title: str, axis: str | None = None) -> Any:
    residuals = pd.Series(parts.finite(truth.to_numpy(float) - predicted.to_numpy(float)), truth.index)
    if residuals.isna().all():
        raise ValueError("There are no finite residuals to draw.")
    table, note = line_data({"residual": residuals})
    x, y = parts.time_axis(truth.index, axis), value_axis("Observed minus predicted", zero=True)
    dots = alt.Chart(table).mark_circle(size=18, color=BLUE, opacity=0.7)
    zero = alt.Chart(pd.DataFrame({"value": [0]})).mark_rule(color=GREY).encode(y)
    spread = f"Mean {residuals.mean():.3g}, standard deviation {residuals.std(ddof=0):.3g}."
    return finished(dots.encode(x, y, tooltip=[_WHEN, tooltip("value", "residual")]) + zero, title, spread, note)


def draw_horizon(errors: Mapping[str, Array]) -> Any:
    """Each contender's mean absolute error at 1, 2, ... steps ahead."""
    steps = int(np.flatnonzero(np.isfinite(list(errors.values())).any(axis=0)).max(initial=0)) + 1  # that were tested
    if steps < 2:
        raise ValueError("Only one step ahead was scored, so there is no error by horizon.")
    lines = {name: pd.Series(values[:steps], pd.RangeIndex(1, steps + 1)) for name, values in errors.items()}
    table, note = line_data(lines)
    positive = table.value[table.value > 0]
    log = len(positive) == table.value.count() > 0 and positive.max() > 100 * positive.min()
    x = alt.X("x:Q", title="Steps ahead", scale=alt.Scale(zero=False, nice=False))
    x["axis"] = alt.Axis(tickCount=min(steps - 1, 6), format=",d", grid=False)
    base = alt.Chart(table).encode(x, value_axis("Mean absolute error", **({"type": "log"} if log else {"zero": True})))
    styles = parts.named_lines(list(lines), parts.COLOURS, parts.DASHES)
    tips = hover_layer(base, "series:N", alt.Tooltip("x:Q", title="steps ahead"), tooltip("value", "error"))
    return finished(base.mark_line(strokeWidth=1.8).encode(*styles) + tips, "Error by horizon", note)


def _bars(curves: Curves) -> Any:
    values = parts.finite(next(iter(curves.lines.values())))
    table = pd.DataFrame({"name": [printable(str(name)) or "blank" for name in curves.x], "value": values})
    x = alt.X("value:Q", axis=alt.Axis(title=parts.as_label(curves.axes[1]), tickCount=5, format=",.6~g"))
    bars = alt.Chart(table).mark_bar(color=BLUE)
    bars = bars.encode(x, alt.Y("name:N", sort=None, title=None), tooltip=["name:N", tooltip("value", "value")])
    return finished(bars, curves.title, curves.note, height=_BAR_HEIGHT * len(table))


def draw_curves(curves: Curves) -> Any:
    if curves.x.inferred_type == "string":
        return _bars(curves)
    lines = {parts.as_label(name): pd.Series(values, curves.x) for name, values in curves.lines.items()}
    table, note = line_data(lines)
    dated = isinstance(curves.x, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex)
    x, y = parts.time_axis(curves.x, None if dated else curves.axes[0]), value_axis(curves.axes[1])
    base = alt.Chart(table).encode(x, y)
    styles = parts.named_lines(list(lines), [GREY, *parts.COLOURS], parts.DASHES)
    layers = [
        base.mark_line(strokeWidth=1.4).encode(*styles),
        hover_layer(base, "series:N", _WHEN, tooltip("value", "value")),
    ]
    for lower, upper in () if curves.band is None else curves.band.reshape(-1, 2, len(curves.x)):
        rows = parts.thinned(lower)
        band = parts.points(pd.Series(lower, curves.x), rows).assign(upper=parts.finite(upper[rows]))
        layers.insert(0, alt.Chart(band).mark_area(color=BLUE, opacity=0.2).encode(x, y, y2="upper:Q"))
    return finished(alt.layer(*layers), curves.title, curves.note, note)


def confusion_data(truth: Any, predicted: Any) -> tuple[pd.DataFrame, str]:
    """A row a cell: ``truth``, ``predicted``, ``count`` and its ``share`` of the true class."""
    if np.ndim(truth) != 1 or np.shape(truth) != np.shape(predicted) or not len(truth):
        raise ValueError(
            f"truth has shape {np.shape(truth)} and predicted {np.shape(predicted)}. "
            "Pass two lists of labels of the same length."
        )
    codes, labels = pd.factorize(pd.Series([*truth, *predicted], dtype=object), sort=True, use_na_sentinel=False)
    names, note = [parts.as_label(label) for label in labels], ""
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


def confusion_chart(truth: Any, predicted: Any) -> Any:
    """The confusion matrix of two lists of labels: counts, shaded by their share of the true class.

    Past 20 classes, the rarest are pooled.
    """
    table, note = confusion_data(truth, predicted)
    # A label such as "constructor" would clash with a JavaScript name inside Vega. A leading space ends that.
    table = table.assign(truth=" " + table.truth, predicted=" " + table.predicted)
    classes, longest = table.truth.nunique(), table.truth.str.len().max()
    plain: dict[str, Any] = {"ticks": False, "domain": False, "labelLimit": 110, "labelPadding": 6}
    angle = -45 if longest > 5 else 0
    base = alt.Chart(table).encode(
        alt.X("predicted:N", title="Predicted", sort=None, axis=alt.Axis(labelAngle=angle, **plain)),
        alt.Y("truth:N", title="True", sort=None, axis=alt.Axis(**plain)),
        tooltip=["truth:N", "predicted:N", "count:Q", alt.Tooltip("share:Q", title="of its class", format=".1%")],
    )
    shade = alt.Color("share:Q", scale=alt.Scale(domain=[0, 1], range=["#f4f8fb", "#004a75"]), legend=None)
    ink = alt.condition("datum.share > 0.55", alt.value("white"), alt.value("black"))
    counts = base.transform_filter("datum.count > 0").mark_text().encode(text="count:Q", color=ink)
    side = int(np.clip(44 * classes, 180, 560))
    chart = base.mark_rect(stroke="white").encode(shade) + counts
    return finished(
        chart, "Confusion matrix", "The shade is the share of the true class.", note, width=side, height=side
    )
