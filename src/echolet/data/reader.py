"""Reading a time series from a file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from echolet._checks import check_flag
from echolet.data.bundled import BUNDLED, bundled_bytes
from echolet.data.cells import Column
from echolet.data.dates import MONTHS, holds_dates
from echolet.data.ordering import find_times, put_in_order
from echolet.data.rows import read_rows
from echolet.data.table import find_table
from echolet.data.values import DECIMAL_OPTION, find_decimal_mark, holds_numbers, parse_numbers

_Read = TypeVar("_Read")


def read_series(
    source: str | os.PathLike[str],
    *,
    time: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a time series from a CSV file or similar text, or take a bundled one.

    Parameters
    ----------
    source : str or path
        A file, or one of the names "co2", "sunspots" and "sunspots-yearly". A file of the same name wins.
    time : str, optional
        The column that holds the time. By default, the first that holds dates.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February. Needed only if no date in the file shows the order.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if no number in the file shows it.

    Returns
    -------
    DataFrame
        The numeric columns as float64, oldest first, with a DatetimeIndex if the file has dates and a RangeIndex if
        not. Missing values, and dates absent from a regular series, are NaN. ``attrs["notes"]`` is a list of
        sentences about whatever was dropped, reordered or inserted.

    Raises
    ------
    ValueError
        If the file is missing, damaged or ambiguous. The message names the line and the way out.

    Examples
    --------
    >>> read_series("co2").shape
    (2284, 1)
    """
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"source must be a path or a bundled name, not a {type(source).__name__}.")
    if time is not None and not isinstance(time, str):
        raise ValueError(f"time={time!r} is not allowed: it must be the name of a column.")
    day_first = None if day_first is None else check_flag("day_first", day_first)
    return read_sheet(os.fspath(source), decimal, lambda sheet: sheet.frame(sheet.numeric(), time, day_first))


def read_sheet(name: str, decimal: str | None, interpret: Callable[["Sheet"], _Read]) -> _Read:
    """What ``interpret`` makes of the file's table. Its errors name the file."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal={decimal!r} is not allowed: {DECIMAL_OPTION} must be '.' or ','.")
    content, notes = file_content(name), list[str]()
    try:
        rows = read_rows(content, decimal)
        columns = find_table(rows, notes)
        if len({MONTHS.get(column.name.lower()) for column in columns} - {None}) == 12:
            raise ValueError("The table has a column for each month. Rearrange it to have one row for each date.")
        return interpret(Sheet(columns, rows.separator, decimal, notes))
    except ValueError as error:
        raise ValueError(f"Cannot read {name}. {error}") from None


def file_content(name: str) -> bytes:
    path = Path(os.path.expanduser(name))
    if name in BUNDLED and not path.is_file():
        return bundled_bytes(name)
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise ValueError(f"{name!r} is neither a file nor a bundled series ({', '.join(BUNDLED)}).") from None
    except OSError as error:
        raise ValueError(f"Cannot read {name}. {error.strerror}.") from None


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are still text."""

    columns: list[Column]
    separator: str
    decimal: str | None
    notes: list[str]

    def numeric(self) -> set[str]:
        return {column.name for column in self.columns if holds_numbers(column) and not holds_dates(column)}

    def mark(self, numeric: set[str]) -> str:
        return self.decimal or find_decimal_mark([c for c in self.columns if c.name in numeric], self.separator)

    def frame(
        self, numeric: set[str], time: str | None, day_first: bool | None, keep_steps: bool = False
    ) -> pd.DataFrame:
        """With ``keep_steps``, times that are evenly spaced whole numbers stay as the index."""
        mark, notes = self.mark(numeric), self.notes
        timing = find_times(self.columns, time, day_first, mark, notes)
        values = {}
        for column in self.columns:
            if timing is not None and column is timing[0]:
                continue
            if column.name in numeric:
                values[column.name] = parse_numbers(column, mark, notes)
            else:
                notes.append(_why_dropped(column))
        if not values:
            raise ValueError(f"There is no column of numbers to use. {' '.join(notes)}".strip())
        frame = pd.DataFrame(values)
        if timing is not None:
            frame = put_in_order(frame, *timing, notes)
            if keep_steps and timing[1].dtype.kind == "f":
                steps = np.unique(timing[1])
                if not (steps % 1).any() and not np.diff(steps, 2).any():
                    frame.index = pd.Index(steps.astype(np.int64), name=timing[0].name)
        frame.attrs["notes"] = notes
        return frame


def _why_dropped(column: Column) -> str:
    reason = f"holds text such as {column.filled.cells[0]!r}" if column.present.any() else "is empty"
    return f"Dropped column {column.name!r}, which {reason}."
