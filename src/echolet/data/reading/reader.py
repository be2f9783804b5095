"""Reading a time series from a file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet.data.reading.cells import Column, distinct
from echolet.data.reading.codes import without_codes
from echolet.data.reading.columns import ABSENT_ROWS, FAULTS, find_columns, has_name
from echolet.data.reading.date_forms import holds_dates
from echolet.data.reading.intervals import one_row_a_day
from echolet.data.reading.options import Options
from echolet.data.reading.ordering import put_in_order
from echolet.data.reading.sources import opened, read_columns
from echolet.data.reading.time_column import chosen_times, find_times, gathered, one_row_a_month
from echolet.data.reading.values import (
    as_flags,
    check_unambiguous,
    find_decimal_mark,
    holds_labels,
    holds_numbers,
    parse_numbers,
)

_LOOSE_COLUMNS = 50  # more are copied into one block, since pandas is slow with many


def read_series(
    source: str | os.PathLike[str],
    *,
    time: str | Sequence[str] | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | None = None,
    missing: str | float | Sequence[str | float] = (),
    keep_codes: bool = False,
    repeats: str | None = None,
    categories: str | Sequence[str] = (),
    year_first: bool = False,
    columns: str | Sequence[str] | None = None,
    keep_steps: bool = False,
) -> pd.DataFrame:
    """Read a time series from text, Excel, Parquet or ``.npy``, gzipped or not, or take a bundled one.

    Parameters
    ----------
    source : str or path
        A file, "-" for standard input, or "co2", "sunspots" or "sunspots-yearly". A file of such a name wins.
    time : str or list of str, optional
        The column or columns that hold the time, or "none". By default, the first that hold dates.
    day_first : bool, optional
        Whether 01/02/2024 is the first of February. Needed only if the file does not show the order.
    decimal : {".", ","}, optional
        The decimal mark. Needed only if no number in the file shows it.
    separator, encoding : str, optional
        Of a text file, such as ";", "tab" or "space", and "cp1250".
    sheet : str or int, optional
        A workbook's sheet, by name or counted from 1. By default, the visible one with the longest table.
    header : int, optional
        The line that holds the names, counted from 1, or 0 if there is none.
    missing : str, float or list, optional
        Further words or numbers that mean a missing value.
    keep_codes : bool
        Keep evident codes such as -999 as numbers.
    repeats : {"mean", "sum", "first", "last"}, optional
        How to merge rows that share a time. Otherwise they must be equal.
    categories : str or list of str
        Columns of text to keep, as a forecaster's categorical covariates. Other text is dropped.
    year_first : bool
        Whether 24/01/02 is 2 January 2024. Needed only if the file does not show it.
    columns : str or list of str, optional
        The columns to return. A fault in one of them is an error, while any other is only dropped with a note.
    keep_steps : bool
        Keep times that are whole numbers as the index, in place of a RangeIndex from 0.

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
    layout = time, day_first, decimal, separator, encoding, sheet, header
    options = Options(*layout, missing, keep_codes, repeats, categories, year_first)
    with opened(source) as content:
        table = Sheet.of(content, options)
        frame = table.frame(table.numeric(), keep_steps=keep_steps)
        if columns is None:
            return frame
        return frame[find_columns(frame, [columns] if isinstance(columns, str) else list(map(str, columns)))]


def read_numbered(source: str, options: Options) -> pd.DataFrame:
    """One series, whose times stay as its index even if they are whole numbers."""
    with opened(source) as content:
        table = Sheet.of(content, options)
        return table.frame(table.numeric(), keep_steps=True)


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are still text."""

    columns: list[Column]
    separator: str
    options: Options
    notes: list[str]
    in_all_series: Callable[[str], np.ndarray] | None = None  # a column's values, if this is part of a long table

    @classmethod
    def of(cls, content: bytes, options: Options) -> "Sheet":
        notes: list[str] = []
        return cls(*read_columns(content, options, notes), options, notes)

    def numeric(self) -> set[str]:
        wanted = (each for each in self.columns if has_name(each.name, self.options.categories))
        labels = {each.name for each in wanted if holds_labels(each)}
        return {each.name for each in self.columns if holds_numbers(each) and not holds_dates(each)} - labels

    def decimal_mark(self, numeric: set[str]) -> str | None:
        return self.options.decimal or find_decimal_mark([each for each in self.columns if each.name in numeric])

    def frame(self, numeric: set[str], keep_steps: bool = False) -> pd.DataFrame:
        """With ``keep_steps``, times that are whole numbers stay as the index."""
        notes, options, columns = self.notes, self.options, self.columns
        mark = self.decimal_mark(numeric)
        chosen = chosen_times(columns, options.time)
        timing = None
        if chosen is not None:
            time = chosen[0] if chosen else None
            stacked = one_row_a_month(columns, notes) if len(chosen) < 2 else None
            if not stacked and len(chosen) != 1 and (spread := gathered(columns, chosen, notes)):
                time, columns = spread
            if stacked := stacked or one_row_a_day(columns, time, notes, numbered=not chosen):
                time, value = stacked
                columns, numeric = [value], {value.name}
            timing = find_times(columns, time, options.order, mark or ".", notes)
        columns = [each for each in columns if timing is None or each is not timing[0]]
        values, faults = self.numbers([each for each in columns if each.name in numeric], mark)
        levels = {}
        for column in (each for each in columns if each.name not in numeric):
            if (flags := as_flags(column)) is not None:
                values[column.name] = flags
            elif has_name(column.name, options.categories):  # text goes through the ordering as numbers
                values[column.name] = np.full(len(column), np.nan)
                levels[column.name], values[column.name][column.present] = distinct(column.filled.text)
            else:
                reason = f"holds text such as {column.sample[0]!r}" if column.sample else "is empty"
                notes.append(f"Dropped column {column.name!r}, which {reason}.")
        if faults and values.keys() <= levels.keys():
            raise ValueError(next(iter(faults.values())))
        if not values:
            raise ValueError(f"There is no column of numbers to use. {' '.join(notes)}".strip())
        notes += [f"Dropped column {name!r}. {fault}" for name, fault in faults.items()]
        is_wide = len(values) > _LOOSE_COLUMNS
        frame = pd.DataFrame({each.name: values[each.name] for each in columns if each.name in values}, copy=is_wide)
        if timing is not None:
            given = len(frame)
            frame = put_in_order(frame, *timing, options.repeats, list(levels), notes, keep_steps)
        for name, own in levels.items():
            if options.repeats in ("mean", "sum"):
                raise ValueError(
                    f"Column {name!r} holds text, so rows of one time can only be merged by first or last."
                )
            frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), own)
        frame.attrs |= {"notes": notes} | ({FAULTS: faults} if faults else {})
        if timing is not None and len(frame) > given:
            frame.attrs[ABSENT_ROWS] = True
        return frame

    def numbers(self, columns: list[Column], mark: str | None) -> tuple[dict[str, np.ndarray], dict[str, str]]:
        """The values of the columns that can be read, and what is wrong with each of the others."""
        values, faults = {}, {}
        codes = pd.to_numeric([word.replace(mark or ".", ".") for word in self.options.missing], errors="coerce")
        for column in columns:
            try:
                if mark is None:
                    check_unambiguous(column, self.separator)
                own = parse_numbers(column, mark or ".", self.notes)
                values[column.name] = np.where(np.isin(own, codes), np.nan, own) if len(codes) else own
            except ValueError as error:
                faults[column.name] = str(error)
        if not self.options.keep_codes:
            values = without_codes(values, self.notes, self.in_all_series)
        return values, faults
