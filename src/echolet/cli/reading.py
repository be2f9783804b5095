"""The options that say how a file is read, and saying what was found in it."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, cast

import typer

from echolet.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd

    from echolet.data.long import LongTable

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

        return _announced(read_series(source, time=self.time, day_first=self.day_first, decimal=self.decimal))

    def either(self, source: str, id: str | None) -> "pd.DataFrame | LongTable":
        """Many series if ``id`` is given or the file has the usual long layout, and otherwise one."""
        from echolet.data.long import LongTable, read_table
        from echolet.data.options import Options

        table = read_table(source, id, Options(self.time, self.day_first, self.decimal))
        if not isinstance(table, LongTable):
            return _announced(table)
        tell(" ".join([f"Read {len(table.series):,} series by {table.id}.", *table.notes]))
        for name, own in table.series.items():
            for sentence in [] if isinstance(own, str) else own.attrs["notes"]:
                if sentence.startswith(("Inserted", "The dates are uneven")) or sentence.endswith("uneven."):
                    tell(f"{name!r}: {sentence}")
        return table

    def long(self, source: str, id: str) -> "LongTable":
        return cast("LongTable", self.either(source, id))


def _announced(frame: "pd.DataFrame") -> "pd.DataFrame":
    from echolet.data.columns import describe

    frame.attrs["notes"].insert(0, f"Read {describe(frame)}.")
    tell(" ".join(frame.attrs["notes"]))
    return frame


def as_number(text: str) -> float | None:
    """A row count, a share, or a share in per cent. None for anything else."""
    if match := re.fullmatch(r"(-?\d*\.?\d+)(%?)", text.strip()):
        return float(match[1]) / 100 if match[2] else float(match[1]) if "." in text else int(match[1])
    return None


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
