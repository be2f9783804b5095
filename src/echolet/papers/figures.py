"""A numbered figure with its data, and the parts that the theory's charts share."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import altair as alt
import pandas as pd

from echolet._support.files import PathLike, write_bytes
from echolet._support.table_files import write_table
from echolet.charts.pictures import picture

# Okabe and Ito's colours. Each curve has its own dashes too, for print.
COLOURS = ["#0072B2", "#D55E00", "#000000", "#009E73", "#CC79A7"]
_DASHES = [[1, 0], [7, 3], [1, 0], [2, 2], [8, 3, 2, 3]]
_SYMBOLS = {"rho": "\N{GREEK SMALL LETTER RHO}", "alpha": "\N{GREEK SMALL LETTER ALPHA}"}
LAG = alt.X("T:Q", title="Longest lag T", axis=alt.Axis(tickCount=5))


def lines(data: pd.DataFrame, x: alt.X, y: alt.Y, curve: str, width: int = 280) -> Any:
    count, title = data[curve].nunique(), _SYMBOLS.get(curve, curve.capitalize())
    legend = alt.Legend(title=title, symbolType="stroke", symbolSize=700, symbolStrokeWidth=2)
    colour = alt.Color(f"{curve}:N", scale=alt.Scale(range=COLOURS[:count]), legend=legend)
    dashes = alt.StrokeDash(f"{curve}:N", scale=alt.Scale(range=_DASHES[:count]), legend=legend)
    return alt.Chart(data, width=width, height=260).mark_line(strokeWidth=1.8).encode(x, y, colour, dashes)


def panels(data: pd.DataFrame, panel: str, draw: Any) -> Any:
    name = _SYMBOLS.get(panel, panel)
    return alt.hconcat(*(draw(own).properties(title=f"{name} = {value:g}") for value, own in data.groupby(panel)))


@dataclass(frozen=True)
class Figure:
    """``choices`` says how the data were found, and what was chosen where the paper is silent."""

    number: int
    title: str
    choices: str
    compute: Callable[[], pd.DataFrame] = field(repr=False)
    draw: Callable[[pd.DataFrame], Any] = field(repr=False)
    kind: str = "Figure"

    @functools.cached_property
    def data(self) -> pd.DataFrame:
        return self.compute()

    def summary(self) -> str:
        return f"{self.kind} {self.number}. {self.title}\n{textwrap.indent(textwrap.fill(self.choices, 100), '  ')}"

    def png(self) -> bytes:
        title = f"{self.kind} {self.number}. {self.title}"
        heading = alt.Title(title, subtitle=textwrap.wrap(self.choices, 120), anchor="start", fontSize=15, offset=14)
        chart = self.draw(self.data).properties(title=heading, padding=14)
        return picture(chart.configure_axis(gridColor="#ececec"), ".png")


def write_figures(figures: Sequence[Figure], path: PathLike, announce: Callable[[str], None]) -> None:
    """Write figure-01.png, figure-01.csv and so on into the folder ``path``. Each picture states its choices."""
    folder = Path(path)
    folder.mkdir(parents=True, exist_ok=True)
    for figure in figures:
        stem = f"{figure.kind.lower()}-{figure.number:02}"
        write_table(folder / f"{stem}.csv", figure.data.set_index(figure.data.columns[0]))
        write_bytes(folder / f"{stem}.png", figure.png())
        announce(figure.summary())
