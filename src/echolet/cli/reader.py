"""The options that say how a file is read, and saying what was found in it."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from echolet.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd

    from echolet.data.reading.long import LongTable
    from echolet.models.running import DailyUse


def _option(kind: Any, help: str, metavar: str | None = None, *names: str) -> Any:
    return Annotated[kind, typer.Option(*names, metavar=metavar, help=help)]


_OPTIONS = {  # by their names in read_series
    "time": _option(list[str] | None, "The column that holds the time, or none. Repeat for several.", "COLUMN"),
    "day_first": _option(bool | None, "How to read 01/02/2024.", None, "--day-first/--month-first"),
    "year_first": _option(bool | None, "Read 24/01/02 as 2 January 2024.", None, "--year-first"),
    "decimal": _option(str | None, "The decimal mark, '.' or ','.", "MARK"),
    "separator": _option(str | None, "What stands between cells: a mark, tab or space.", "MARK"),
    "encoding": _option(str | None, "Of a text file, such as cp1250.", "NAME"),
    "sheet": _option(str | None, "A workbook's sheet: its name, or its number from 1.", "NAME"),
    "header": _option(int | None, "The line that holds the names, or 0 if none does.", "LINE"),
    "missing": _option(list[str] | None, "A word or number that means missing. Repeat for several.", "TEXT"),
    "keep_codes": _option(bool | None, "Keep codes such as -999 as numbers.", None, "--keep-codes"),
    "repeats": _option(str | None, "Merge rows of one time: mean, sum, first or last.", "RULE"),
}


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which reach it as its ``read`` argument."""

    @functools.wraps(command)
    def run(**given: Any) -> None:
        options = {name: value for name in _OPTIONS if (value := given.pop(name)) is not None}
        if len(options.get("time", ())) == 1:
            options["time"] = options["time"][0]
        command(read=Reader(options), **given)

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "read"]
    added = [Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in _OPTIONS.items()]
    run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in own + added}
    return run


@dataclass(frozen=True)
class Reader:
    options: dict[str, Any]

    def __call__(self, source: str) -> "pd.DataFrame":
        from echolet.data import read_series

        return _announced(read_series(source, **self.options))

    def with_categories(self, names: list[str]) -> "Reader":
        """One that keeps these columns if they hold text. An entry may list several, between commas."""
        names = [*names, *(part for name in names if "," in name for part in name.split(","))]
        return Reader(self.options | {"categories": names}) if names else self

    def either(self, source: str, id: str | None) -> "pd.DataFrame | LongTable":
        """Many series if ``id`` is given or the file has the usual long layout, and otherwise one."""
        from echolet.data.reading.long import LongTable, read_table
        from echolet.data.reading.options import Options

        table = read_table(source, id, Options(**self.options))
        if not isinstance(table, LongTable):
            return _announced(table)
        tell(" ".join([f"Read {len(table.series):,} series by {table.id}.", *table.notes]))
        for name, own in table.series.items():
            for sentence in [] if isinstance(own, str) else own.attrs["notes"]:
                if sentence.startswith(("Inserted", "The dates are uneven")) or sentence.endswith("uneven."):
                    tell(f"{name!r}: {sentence}")
        return table

    def for_model(self, source: str, fitted: "DailyUse") -> "pd.DataFrame | LongTable":
        """Newer rows of a forecaster's series."""
        from echolet.data.reading.options import Options
        from echolet.data.reading.reader import read_numbered

        read = self.with_categories(fitted.categories)
        if fitted.id_column is None:
            return _announced(read_numbered(source, Options(**read.options)))
        return read.long(source, fitted.id_column)

    def long(self, source: str, id: str) -> "LongTable":
        return cast("LongTable", self.either(source, id))


def _announced(frame: "pd.DataFrame") -> "pd.DataFrame":
    from echolet.data.reading.columns import describe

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
    from echolet.data.reading.columns import fill_inputs

    result, sentence = fill_inputs(frame, columns)
    if sentence:
        note(result, sentence)
    return result
