"""From the name of a source to its columns of cells, whatever kind of file holds them."""

import datetime
import gzip
import io
import itertools
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.checks import suggestion
from echolet._support.limits import MAX_COLUMNS, MAX_FILE_BYTES, check_file_size, check_memory
from echolet.data.reading.cells import Column
from echolet.data.reading.clean import clean_columns
from echolet.data.reading.kinds import kind
from echolet.data.reading.options import Options
from echolet.data.reading.rows import Page, Rows, read_page
from echolet.data.reading.table import NoTableError, column_names, find_table

BUNDLED = ("co2", "sunspots", "sunspots-yearly")  # data/series/CREDITS.md says who measured them
_BYTES_A_CELL = 150  # of memory, while a table is read
_BYTES_A_CHARACTER = 12  # likewise, for text
_MILLISECOND = datetime.timedelta(milliseconds=1)
_SMALLER = "Split the file, or leave out columns."
_FILLED_CELL = re.compile(rb'\br="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>\s*<(?!/)')
# How each kind of file starts.
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = b"PAR1"
_ARRAY = b"\x93NUMPY"


@contextmanager
def _damaged(what: str) -> Iterator[None]:
    """Libraries report damage with errors of many kinds, and calamine's are not all Exceptions."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise ValueError(f"It looks like {what}, but it is damaged or of another kind: {error}") from None


@contextmanager
def opened(source: str | os.PathLike[str]) -> Iterator[bytes]:
    """The source's bytes. Errors within the block name it."""
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"source must be a path or a bundled name, not a {type(source).__name__}.")
    name = os.fspath(source)
    try:
        yield _content(name)
    except ValueError as error:
        raise ValueError(f"Cannot read {'standard input' if name == '-' else name}. {error}") from None


def _content(name: str) -> bytes:
    """The bytes of a file, a bundled series or, for "-", standard input. Gzip is unpacked."""
    path = Path(os.path.expanduser(name))
    if name in BUNDLED and not path.is_file():
        return (files("echolet.data") / "series" / f"{name}.csv").read_bytes()
    try:
        if name == "-":
            content = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            check_file_size(path.stat().st_size)
            with path.open("rb") as file:  # a pipe states no size
                content = file.read(-1 if path.is_file() else MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        raise ValueError(f"{name!r} is neither a file nor a bundled series ({', '.join(BUNDLED)}).") from None
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from None
    if content.startswith(b"\x1f\x8b"):
        with _damaged("gzip"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_FILE_BYTES + 1)
    check_file_size(len(content))
    return content


def is_text(content: bytes) -> bool:
    return not content.startswith((*_WORKBOOK, _PARQUET, _ARRAY))


def read_columns(content: bytes, options: Options, notes: list[str]) -> tuple[list[Column], str]:
    """The table's columns, and the separator, which hints at the decimal mark."""
    if content.startswith(_WORKBOOK):
        return _of_workbook(content, options, notes), ","
    if options.sheet is not None:
        raise ValueError("sheet (--sheet) was given, but this is not a workbook.")
    if content.startswith(_PARQUET):
        return _of_frame(_parquet(content), options, notes), ","
    if content.startswith(_ARRAY):
        return _of_frame(_array(content), options, notes), ","
    check_memory(_BYTES_A_CHARACTER * len(content), "Reading it", _SMALLER)
    if clean := clean_columns(content, options, notes):
        return clean
    page = read_page(content, options)
    return find_table(page, options, notes), page.separator


def _check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Time must run down the rows.")
    check_memory(_BYTES_A_CELL * rows * columns, f"Reading {rows:,} rows of {columns:,} columns", _SMALLER)


def _text(cell: Any, decimal: str | None) -> str:
    """A typed cell as a text file would have it."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(cell, datetime.datetime) and cell.tzinfo is None and cell is not pd.NaT:
        # Spreadsheets hold times as fractions of a day, which often fall a millisecond short.
        nearest = (cell + _MILLISECOND).replace(microsecond=0)
        return str(nearest if abs(cell - nearest) <= _MILLISECOND else cell)
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min
    if isinstance(cell, datetime.timedelta):  # a time of day that may reach 24:00
        return _clock_text(cell)
    return str(cell).strip()


def _clock_text(span: datetime.timedelta) -> str:
    milliseconds = round(span / _MILLISECOND)
    if milliseconds % 1000 == 999:
        milliseconds += 1
    seconds, milliseconds = divmod(milliseconds, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{seconds:02}.{milliseconds:03}".removesuffix(".000")


def _sheet_rows(grid: list[list[Any]], decimal: str | None) -> Rows:
    """In a sheet of one column, an empty cell between numbers is a missing value and not a blank line."""
    from python_calamine import CellError

    rows = [tuple(cell.value if isinstance(cell, CellError) else _text(cell, decimal) for cell in row) for row in grid]
    filled = {place for row in rows for place, cell in enumerate(row) if cell}
    if len(filled) == 1:
        (column,) = filled
        written = [line for line, row in enumerate(rows) if row[column]]
        for above, below in itertools.pairwise(written):
            if "text" not in (kind(rows[above][column]), kind(rows[below][column])):
                rows[above + 1 : below] = [("",) * column + ("NA",)] * (below - above - 1)
    return Rows.of(rows)


def _check_workbook(content: bytes) -> None:
    """A small archive can unpack to far more, or hold a value so distant that its grid fills the memory.

    The size that a sheet declares is no guide, since it counts cells that are only formatted.
    """
    with _damaged("a workbook"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    check_file_size(sum(entry.file_size for entry in archive.infolist()), "It unpacks to")
    for name in (name for name in archive.namelist() if "worksheets/" in name):
        with _damaged("a workbook"):
            cells = _FILLED_CELL.findall(archive.read(name))
        if cells:
            letters = max({letters for letters, _ in cells}, key=lambda each: (len(each), each))
            width = sum(26**place * (letter - 64) for place, letter in enumerate(letters[::-1]))
            _check_shape(max(int(row) for _, row in cells) // 4, width)


def _of_workbook(content: bytes, options: Options, notes: list[str]) -> list[Column]:
    """The sheet that was asked for, or else the visible one with the most rows of numbers."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if content.startswith(b"PK"):
        _check_workbook(content)
    with _damaged("a workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names, tables, errors = book.sheet_names, {}, []
    if (asked := options.sheet) is not None:
        same = [name for name in names if name.strip().casefold() == str(asked).strip().casefold()]
        if not (same := same or [name for number, name in enumerate(names, 1) if str(number) == str(asked)]):
            raise ValueError(f"There is no sheet {asked!r}. {suggestion(asked, names)}")
        names = same[:1]
    else:
        names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    for name in names:
        with _damaged("a workbook"):
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            grid = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows = _sheet_rows(grid, options.decimal)
        own: list[str] = []
        try:
            tables[name] = find_table(Page(rows, ",", {}), options, own), own
        except NoTableError:
            continue
        except ValueError as error:
            errors.append((len(rows), f"In sheet {name!r}: {error}"))
    chosen = max(tables, key=lambda name: len(tables[name][0][0]), default=None)
    if errors and (chosen is None or max(errors)[0] > len(tables[chosen][0][0])):
        raise ValueError(max(errors)[1])
    if chosen is None:
        raise ValueError("No visible sheet holds a table of numbers. A hidden one is read if sheet (--sheet) names it.")
    if len(book.sheet_names) > 1:
        choice = f", the longest of {len(tables)} with numbers; choose with sheet (--sheet)" if len(tables) > 1 else ""
        notes.append(f"Read sheet {chosen!r}{choice}.")
    notes += tables[chosen][1]
    return tables[chosen][0]


def _parquet(content: bytes) -> pd.DataFrame:
    from pyarrow import parquet

    with _damaged("Parquet"):
        file = parquet.ParquetFile(io.BytesIO(content))
    _check_shape(file.metadata.num_rows, file.metadata.num_columns)
    with _damaged("Parquet"):
        frame = file.read().to_pandas()
        counts_rows = frame.index.names == [None] and frame.index.dtype.kind in "iu"
        return frame if counts_rows else frame.reset_index(allow_duplicates=True)


def _array(content: bytes) -> pd.DataFrame:
    with _damaged("a NumPy array"):
        array = np.load(io.BytesIO(content), allow_pickle=False)
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise ValueError(f"It holds {array.dtype} of shape {array.shape}, not real (steps,) or (steps, channels).")
    _check_shape(len(array), array.size // max(len(array), 1))
    with _damaged("a NumPy array"):
        frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
    return frame if array.dtype.names else frame.set_axis([""] * frame.shape[1], axis=1)


def _of_frame(frame: pd.DataFrame, options: Options, notes: list[str]) -> list[Column]:
    if frame.empty:
        raise ValueError("The file is empty.")
    lines, columns = np.arange(1, len(frame) + 1), []
    for place, name in enumerate(column_names(tuple(map(str, frame.columns)), frame.shape[1], notes)):
        own = frame.iloc[:, place]
        own = own.dt.start_time if isinstance(own.dtype, pd.PeriodDtype) else own
        if own.dtype == np.float32:  # its shortest decimal, and not the digits that widening makes up
            own = own.to_numpy().astype(str).astype(float)
        values = own.tolist()
        cells = [_text(cell, options.decimal) if isinstance(cell, float) else str(cell).strip() for cell in values]
        columns.append(Column(name, np.array(cells, object), lines))
    return columns
