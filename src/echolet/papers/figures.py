"""A numbered figure with its data, and the parts that the theory's charts share."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from echolet._support.files import PathLike, write_bytes
from echolet._support.table_files import write_table
from echolet.charts.chart import Chart, picture
from echolet.charts.parts import COLOURS, look
from echolet.charts.sheet import Sheet

_WIDTH = 780
_SYMBOLS = {"rho": "\N{GREEK SMALL LETTER RHO}", "alpha": "\N{GREEK SMALL LETTER ALPHA}"}
LAG = "Longest lag T"


def lines(axes: Any, data: pd.DataFrame, x: str, y: str, curve: str, **settings: Any) -> None:
    """A line for each value of the column ``curve``. The ``settings`` are those of Matplotlib's axes."""
    for place, (value, own) in enumerate(data.groupby(curve)):
        name = value if isinstance(value, str) else f"{value:g}"
        label = f"{_SYMBOLS.get(curve, curve)}: {name}"
        axes.plot(own[x], own[y], label=label, linewidth=1.5, **look(place, COLOURS))
    axes.set(**{"xlabel": LAG, "xmargin": 0} | settings)


def legend(sheet: Sheet) -> None:
    """Of the last panel, whose lines all the others share."""
    sheet.legend(*sheet.chart.axes[-1].get_legend_handles_labels(), left=60)


def panels(sheet: Sheet, data: pd.DataFrame, panel: str) -> list[tuple[Any, pd.DataFrame]]:
    """A titled panel, and its rows, for each value of the column ``panel``."""
    groups = data.groupby(panel)
    row = sheet.row(len(groups), height=230, above=22)
    for axes, (value, _) in zip(row, groups, strict=True):
        axes.set_title(f"{_SYMBOLS.get(panel, panel)} = {value:g}", size="medium")
    return [(axes, own) for axes, (_, own) in zip(row, groups, strict=True)]


@dataclass(frozen=True)
class Figure:
    """``choices`` says how the data were found, and what was chosen where the paper is silent."""

    number: int
    title: str
    choices: str
    compute: Callable[[], pd.DataFrame] = field(repr=False)
    draw: Callable[[Sheet, pd.DataFrame], None] = field(repr=False)
    kind: str = "Figure"

    @functools.cached_property
    def data(self) -> pd.DataFrame:
        return self.compute()

    def summary(self) -> str:
        return f"{self.kind} {self.number}. {self.title}\n{textwrap.indent(textwrap.fill(self.choices, 100), '  ')}"

    def chart(self) -> Chart:
        sheet = Sheet(f"{self.kind} {self.number}. {self.title}", self.choices, width=_WIDTH)
        self.draw(sheet, self.data)
        return sheet.finished()

    def png(self) -> bytes:
        return picture(self.chart(), "png")


def write_figures(figures: Sequence[Figure], path: PathLike, announce: Callable[[str], None]) -> None:
    """Write figure-01.png, figure-01.csv and so on into the folder ``path``. Each picture states its choices."""
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    for figure in figures:
        stem = f"{figure.kind.lower()}-{figure.number:02}"
        write_table(folder / f"{stem}.csv", figure.data.set_index(figure.data.columns[0]))
        write_bytes(folder / f"{stem}.png", figure.png())
        announce(figure.summary())
