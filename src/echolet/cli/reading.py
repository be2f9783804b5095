"""The options that say how a file is read, and saying what was found in it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from echolet.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd

Time = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that holds the time.")]
DayFirst = Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="The decimal mark, '.' or ','.")]


@dataclass(frozen=True)
class Reader:
    time: str | None
    day_first: bool | None
    decimal: str | None

    def __call__(self, source: str) -> "pd.DataFrame":
        from echolet.data import read_series
        from echolet.data.columns import describe

        frame = read_series(source, time=self.time, day_first=self.day_first, decimal=self.decimal)
        frame.attrs["notes"].insert(0, f"Read {describe(frame)}.")
        tell(" ".join(frame.attrs["notes"]))
        return frame


def note(frame: "pd.DataFrame", sentence: str) -> None:
    """Say it now, and keep it for the report."""
    frame.attrs["notes"].append(sentence)
    tell(sentence)


def filled(frame: "pd.DataFrame", columns: list[str]) -> "pd.DataFrame":
    """The frame with the gaps in these input columns filled, and that said."""
    from echolet.data.columns import fill_inputs

    result, sentence = fill_inputs(frame, columns)
    if sentence:
        note(result, sentence)
    return result
