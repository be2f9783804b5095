"""What charts share: colours, lines along a time axis, thinning and bars."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from echolet._support.arrays import Array
from echolet._support.text import printable
from echolet.charts.embedding import Column, Layer
from echolet.charts.sheet import GRID, LETTER, Sheet, as_label

# Okabe and Ito's colours. Lines differ in their dashes too, for print.
BLUE = "#0072b2"
ORANGE = "#d55e00"
GREY = "#555555"
COLOURS = [BLUE, ORANGE, "#009e73", "#cc79a7", "#000000", "#e69f00"]
DASHES = ["-", (0, (4.5, 2)), (0, (1.3, 1.3)), (0, (5, 2, 1.3, 2)), (0, (2.7, 2.7)), (0, (0.7, 2))]
DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 3.8, "markeredgewidth": 0}
MAX_POINTS = 800  # of a line
_DOTTED = 30  # a line this short shows its points
_NUMBERS = "{x:,.9g}"
_BAR_HEIGHT = 21
_NAME_ROOM = 170  # beside a bar


def look(place: int, colours: Sequence[str] = COLOURS) -> dict[str, Any]:
    """The colour and the dashes of the line at this place among several."""
    return {"color": colours[place % len(colours)], "linestyle": DASHES[place % len(DASHES)]}


def thinned(values: Array, limit: int = MAX_POINTS) -> Array:
    """At most ``limit`` positions: both ends, and the lowest and the highest value of each stretch between.

    >>> thinned(np.array([0, 1, 9, 2, 3, 4, -9, 5, 6]), 4).tolist()
    [0, 2, 6, 8]
    """
    if len(values) <= limit:
        return np.arange(len(values))
    kept, known = [0, len(values) - 1], np.isfinite(values)
    for rows in np.array_split(np.arange(len(values)), limit // 2 - 1):
        if len(own := rows[known[rows]]):
            kept += [own[values[own].argmin()], own[values[own].argmax()]]
        else:
            kept.append(rows[0])  # a gap stays a gap
    return np.unique(kept)


def thinning_note(*lines: pd.Series) -> str:
    drawn, total = sum(len(thinned(line.to_numpy(float))) for line in lines), sum(map(len, lines))
    return f"{drawn:,} of {total:,} points are drawn: the lowest and highest of each stretch." if drawn < total else ""


def finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def _is_dated(index: pd.Index) -> bool:
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)


def places(index: pd.Index, rows: Array) -> Array:
    """Where these rows lie along the axis. A date lies at its clock time, read as UTC."""
    index = index[rows]
    if _is_dated(index):
        clock = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index.tz_localize(None)
        return dates.date2num(clock.to_numpy())
    if isinstance(index, pd.TimedeltaIndex):
        return index.total_seconds().to_numpy()
    return np.asarray(index if index.dtype.kind in "iuf" else rows, float)


def number_ticks(axis: Any, whole: bool = False) -> None:
    axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(ticker.StrMethodFormatter(_NUMBERS))


def log_ticks(axes: Axes) -> None:
    """A logarithmic y axis, labelled without the typesetting of powers, which is slow to start."""
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.yaxis.set_minor_locator(ticker.NullLocator())


class Lines:
    """A panel of lines and bands, along an axis that suits ``index``. A dated axis needs no ``x_title``."""

    def __init__(
        self, sheet: Sheet, index: pd.Index, x_title: str | None, y_title: object, height: float = 200
    ) -> None:
        self._sheet, self._named = sheet, dict[str, Any]()
        (self.axes,) = sheet.row(height=height)
        if _is_dated(index):
            locator = dates.AutoDateLocator("UTC", minticks=3, maxticks=8)
            self.axes.xaxis.set_major_locator(locator)
            self.axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, "UTC"))
        else:
            x_title = x_title or ("Seconds" if isinstance(index, pd.TimedeltaIndex) else "Step")
            number_ticks(self.axes.xaxis, whole=index.dtype.kind in "iu")
        self._x_title = x_title or "time"
        number_ticks(self.axes.yaxis)
        self.axes.set(xlabel=as_label(x_title or ""), ylabel=as_label(y_title, 220), xmargin=0.01)

    def line(self, name: str, line: pd.Series, **look: Any) -> None:
        rows = thinned(line.to_numpy(float))
        x, y = places(line.index, rows), finite(line.to_numpy(float)[rows])
        usual: dict[str, Any] = {"linewidth": 0.9 if len(rows) > 0.75 * MAX_POINTS else 1.3}  # or it hides the others
        if len(rows) <= _DOTTED:
            usual |= DOTS | {"linestyle": "-"}
        (self._named[name],) = self.axes.plot(x, y, label=as_label(name), **usual | look)
        self._answer(line.index, rows, Column(printable(name), y))

    def band(self, index: pd.Index, lower: Array, upper: Array, name: str = "") -> None:
        rows = thinned(lower)
        x, low, high = places(index, rows), finite(lower[rows]), finite(upper[rows])
        if len(rows) > 1:
            self.axes.fill_between(x, low, high, color=BLUE, alpha=0.16, linewidth=0)
        else:
            self.axes.vlines(x, low, high, color=BLUE, alpha=0.16, linewidth=7)
        self._answer(index, rows, Column(f"lower {name}", low), Column(f"upper {name}", high))

    def legend(self) -> None:
        self._sheet.legend(list(self._named.values()), list(self._named), left=60)

    def _answer(self, index: pd.Index, rows: Array, *columns: Column) -> None:
        x = when = Column(printable(self._x_title), places(index, rows), whole=index.dtype.kind in "iu")
        if index.dtype.kind not in "iuf":
            texts = [printable(str(label).replace(" 00:00:00", "")) for label in index[rows]]
            when = Column(x.title, np.arange(len(rows), dtype=float), texts)
        self._sheet.chart.layers += [Layer(self.axes, x, column, [when, *columns]) for column in columns]


def bars(sheet: Sheet, names: Sequence[object], values: Array, title: str, colours: Any = BLUE) -> Axes:
    """A bar for each name, from the top down."""
    texts, rows = [printable(str(name)) or "blank" for name in names], np.arange(len(names), dtype=float)
    labels = [as_label(text, _NAME_ROOM) for text in texts]
    (axes,) = sheet.row(height=_BAR_HEIGHT * len(names), left=14 + LETTER * max(map(len, labels)))
    axes.barh(rows, finite(values), 0.7, color=colours)
    axes.set_yticks(rows, labels, size="medium")
    axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=as_label(title))
    axes.grid(False, axis="y")
    axes.grid(axis="x", color=GRID, linewidth=0.8)
    number_ticks(axes.xaxis)
    name, value = Column("name", rows, texts), Column(printable(title), finite(values))
    sheet.chart.layers.append(Layer(axes, value, name, [name, value]))
    return axes
