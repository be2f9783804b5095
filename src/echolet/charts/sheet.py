"""Laying a chart out from the top down. Matplotlib's layout engines would take longer than the drawing.

Lengths are tenths of the font's size, so they are points by default, and a chart grows with a user's font.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text

from echolet._support.text import printable
from echolet.charts.chart import Chart

WIDTH = 480
LETTER = 6.0  # the mean width of one
GRID = "#88888826"  # greys that let the background through suit any style
FRAME = "#88888866"
_LINE = 14
_MARGIN = 12


def as_label(value: object, room: float = 400) -> str:
    """Users' text as Matplotlib must be given it, on one line, and cut short to fit the room."""
    text, most = printable(" ".join(str(value).splitlines())), max(int(room / LETTER), 2)
    return _not_math(text if len(text) <= most else f"{text[: most - 1]}…")


def _not_math(text: str) -> str:
    return text.replace("$", r"\$") if matplotlib.rcParams["text.parse_math"] else text


class Sheet:
    """``bottom`` is how far down it has been filled."""

    def __init__(self, title: str = "", *notes: str, width: float = WIDTH) -> None:
        self.chart, self.width, self.bottom = Chart(layout="none"), width, 0.0
        self._boxes: dict[Axes, list[float]] = {}
        self._anchors: list[tuple[Any, float, float]] = []  # what sets an artist's place, and that place
        self._stacked: list[Axes] = []
        self.chart.title, self.chart.notes = printable(title), [printable(note) for note in notes if note]
        self.chart.heading = self.heading(title, *notes) if title else []
        self._heading_height = self.bottom

    def heading(self, title: str, *notes: str) -> list[Text]:
        def paragraph(words: str, letter: float, line: float, **look: Any) -> Text:
            lines = textwrap.wrap(printable(words), int(self.width / letter), max_lines=12)
            text = self.chart.text(0, 0, _not_math("\n".join(lines)), va="top", **look)
            self._anchors.append((text.set_position, 2, self.bottom + 3))
            self.bottom += line * len(lines) + 3
            return text

        title_text = paragraph(title, 8.0, 17, size="large", weight="bold")
        return [title_text, paragraph(" ".join(filter(None, notes)), 5.6, 12.5, alpha=0.7)]

    def panel(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.chart.add_axes((0, 0, 1, 1))
        axes.spines[:].set(color=FRAME, linewidth=0.7)
        self._boxes[axes] = [left, top, width, height]
        return axes

    def row(self, count: int = 1, *, height: float = 200, left: float = 60, gap: float = 66, above: float = 8) -> Any:
        """A list of panels side by side, with a grid, and with room for their ticks and titles."""
        width = (self.width - left - _MARGIN - gap * (count - 1)) / count
        row = [self.panel(left + k * (width + gap), self.bottom + above, width, height) for k in range(count)]
        for axes in row:
            axes.tick_params(color=FRAME, length=3, labelsize="small")
            axes.grid(axis="y", color=GRID, linewidth=0.8)
            axes.set_axisbelow(True)
        self._stacked.append(row[0])
        self.bottom += above + height + 38
        return row

    def legend(self, handles: Sequence[Any], labels: Sequence[str], left: float = 4) -> None:
        """In as many columns as fit."""
        if not handles:
            return
        room = self.width - left
        labels = [as_label(label, room - 40) for label in labels]
        widths = [42 + 0.93 * LETTER * len(label) for label in labels]
        fitting = (n for n in range(len(labels), 1, -1) if sum(map(max, np.array_split(widths, n))) <= room)
        columns = next(fitting, 1)
        look: Any = {"frameon": False, "borderaxespad": 0, "borderpad": 0, "columnspacing": 1.2, "labelspacing": 0.35}
        legend = self.chart.legend(handles, labels, loc="upper left", ncols=columns, fontsize="medium", **look)
        self._anchors.append((legend.set_bbox_to_anchor, left, self.bottom + 2))
        self.bottom += _LINE * np.ceil(len(labels) / columns) + 8

    def finished(self) -> Chart:
        self._clear_tick_labels()
        inch = 720 / matplotlib.rcParams["font.size"]
        width, height = self.width, self.bottom
        self.chart.set_size_inches(width / inch, height / inch)
        self.chart.heading_share = self._heading_height / height
        for axes, (left, top, across, down) in self._boxes.items():
            axes.set_position((left / width, 1 - (top + down) / height, across / width, down / height))
            axes.set_in_layout(True)
        for place, left, top in self._anchors:
            place((left / width, 1 - top / height))
        return self.chart

    def _clear_tick_labels(self) -> None:
        """Narrow the first panel of each row until the longest numbers fit beside it."""
        ticks = (axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks())) for axes in self._stacked)
        letters = max((len(label) for labels in ticks for label in labels if "$" not in label), default=0)
        for axes in self._stacked:
            box = self._boxes[axes]
            lack = max(28 * bool(axes.get_ylabel()) + 0.9 * LETTER * letters - box[0], 0)
            box[0] += lack
            box[2] -= lack
