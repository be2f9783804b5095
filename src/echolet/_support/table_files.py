"""Writing a table, with its index first, in the format that the file's name promises."""

import datetime
import gzip
import io
import math
import numbers
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from echolet._support.files import PathLike, write_bytes
from echolet._support.outputs import check_format

if TYPE_CHECKING:
    import pandas as pd

_NUMBER = re.compile(r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_QUOTED_OR_LINE_END = re.compile(r'("[^"]*")|\r\n')
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767  # Excel's limits
_FIRST_SHEET_DATE = datetime.datetime(1900, 3, 1)  # Excel has no earlier years, and a 29 February 1900
_COLUMN_WIDTH = 20  # characters, enough to show a date with its time


def csv_text(table: "pd.DataFrame", separator: str = ",") -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        starts = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if starts and not _NUMBER.fullmatch(str(cell)) else cell

    flat = table.reset_index(allow_duplicates=True)
    for position, kind in enumerate(flat.dtypes):
        if kind.kind in "OU":
            flat.isetitem(position, flat.iloc[:, position].map(inert))
    # The csv module quotes a carriage return only if lines end in one.
    text = flat.rename(columns=inert).to_csv(index=False, sep=separator, lineterminator="\r\n")
    return _QUOTED_OR_LINE_END.sub(lambda match: match[1] or "\n", text)


def _parquet(table: "pd.DataFrame") -> bytes:
    return table.reset_index(allow_duplicates=True).rename(columns=str).to_parquet(index=False)


def _workbook(sheets: "dict[str, pd.DataFrame]") -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for name, table in sheets.items():
            _write_sheet(book, name, table.reset_index(allow_duplicates=True))
    return content.getvalue()


def _write_sheet(book: Any, name: str, flat: "pd.DataFrame") -> None:
    if len(flat) >= _SHEET_ROWS or flat.shape[1] > _SHEET_COLUMNS:
        raise ValueError(f"A sheet cannot hold {len(flat):,} rows of {flat.shape[1]:,} columns. Write CSV or Parquet.")
    sheet = book.add_worksheet(name)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for place, (label, column) in enumerate(flat.items()):
        sheet.set_column(place, place, _COLUMN_WIDTH)
        _write_cell(sheet, 0, place, label, None)
        shown = book.add_format({"num_format": _number_format(column)})
        for row, (value, given) in enumerate(zip(column.astype(object), column.notna(), strict=True), 1):
            if given:
                _write_cell(sheet, row, place, value, shown)


def _number_format(column: "pd.Series") -> str:
    """It changes how a value is shown, and not the value."""
    if column.dtype.kind == "M":
        return "yyyy-mm-dd" if (column.dt.normalize() == column).all() else "yyyy-mm-dd hh:mm:ss"
    return "#,##0.00" if column.dtype.kind == "f" and column.abs().median() >= 1 else "General"


def _write_cell(sheet: Any, row: int, column: int, value: object, shown: Any) -> None:
    """By its type, since ``sheet.write`` makes formulas and links of text. What a sheet has no type for is text."""
    if isinstance(value, numbers.Real) and math.isfinite(value):
        sheet.write_number(row, column, value, shown)
    elif isinstance(value, datetime.datetime) and value.tzinfo is None and value >= _FIRST_SHEET_DATE:
        sheet.write_datetime(row, column, value, shown)
    elif len(text := str(value)) > _CELL_LENGTH:
        raise ValueError(f"A sheet's cell cannot hold a text of {len(text):,} characters. Write CSV or Parquet.")
    elif text.startswith("<r>"):  # write_string would take it for XML that is ready to use
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text)


_WRITERS = {
    ".csv": lambda table: csv_text(table).encode(),
    ".tsv": lambda table: csv_text(table, "\t").encode(),
    ".xlsx": lambda table: _workbook({"Sheet1": table}),
    ".parquet": _parquet,
}


def table_format(path: PathLike) -> tuple[str, bool]:
    """The format's usual ending, and whether it is packed with gzip. A name that promises none gets CSV."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    check_format(path, suffix, _WRITERS)
    return suffix if suffix in _WRITERS else ".csv", name.endswith(".gz")


def write_sheets(path: PathLike, sheets: "dict[str, pd.DataFrame]") -> None:
    write_bytes(path, _workbook(sheets))


def write_table(path: PathLike, table: "pd.DataFrame") -> None:
    suffix, packed = table_format(path)
    content = _WRITERS[suffix](table)
    write_bytes(path, gzip.compress(content, mtime=0) if packed else content)
