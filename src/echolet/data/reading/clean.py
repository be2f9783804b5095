"""A short way through a large text file whose rows are all data. An excerpt shows the layout, and Arrow reads the rest.

It gives what the general way would, or else leaves the file to that.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from echolet.data.reading.cells import Column
from echolet.data.reading.kinds import are_values
from echolet.data.reading.options import Options
from echolet.data.reading.rows import read_page
from echolet.data.reading.separators import CELL_END, ROW_END, SPACES
from echolet.data.reading.table import find_table

_LEAST_BYTES = 2**20  # a smaller file gains little
_END_BYTES = 2**14  # that the excerpt takes from each end
_SPREAD_LINES = 100  # and from between
_TRIED_CELLS = 100  # a cast is slow to fail on a whole column
_PADDING = "".join(filter(str.isspace, map(chr, range(128))))
_NEEDING_CARE = [mark.encode() for mark in ('"', "#", "\0", CELL_END, ROW_END)]


def clean_columns(content: bytes, options: Options, notes: list[str]) -> tuple[list[Column], str] | None:
    """The columns and the separator, or None."""
    if len(content) < _LEAST_BYTES or options.missing:
        return None
    head, excerpt = _excerpt(content)
    own: list[str] = []
    try:
        page = read_page(excerpt, options)
        shown = find_table(page, options, own)
    except ValueError:  # which would name the excerpt's lines
        return None
    first, last = int(shown[0].lines[0]), excerpt.removesuffix(b"\n").count(b"\n") + 1
    runs_to_the_end = np.array_equal(shown[0].lines, np.arange(first, last + 1))
    if page.separator == SPACES or not runs_to_the_end or first > head.count(b"\n"):
        return None
    start = len(head) - len(head.split(b"\n", first - 1)[-1])
    if not _is_plain(content, start):
        return None
    if (grid := _cells(pa.py_buffer(content)[start:], page.separator, len(shown))) is None:
        return None
    lines = np.arange(first, first + len(grid[0]))
    columns = [_column(each.name, cells, lines) for each, cells in zip(shown, grid, strict=True)]
    # A row without a value may be a ruler, a note or another header.
    if all(each.numbers is None for each in columns) and not are_values(columns[0].text).all():
        return None
    notes += own
    return columns, page.separator


def _excerpt(content: bytes) -> tuple[bytes, bytes]:
    """The first lines, and those followed by some from throughout and by the last."""

    def line_after(place: int) -> int:
        return content.find(b"\n", place) + 1 or len(content)

    starts = sorted(set(map(line_after, np.linspace(_END_BYTES, len(content) - _END_BYTES, _SPREAD_LINES, dtype=int))))
    head, spread = content[: starts[0]], (content[start : line_after(start)] for start in starts[:-1])
    return head, b"".join([head, *spread, content[starts[-1] :]])


def _is_plain(content: bytes, start: int) -> bool:
    """Whether it has, from ``start`` on, no quotes, no comments and nothing that depends on the encoding."""

    def holds(mark: bytes) -> bool:
        return content.find(mark, start) >= 0

    is_ascii = np.frombuffer(content, np.int8, offset=start).min() >= 0
    has_slashes = holds(b"/") and holds(b"//")  # one byte is found far sooner
    return is_ascii and not has_slashes and not any(map(holds, _NEEDING_CARE))


def _cells(body: pa.Buffer, separator: str, width: int) -> list[pa.Array] | None:
    """By column. None if any row has another width."""
    from pyarrow import csv

    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names),
            csv.ParseOptions(delimiter=separator, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except ValueError:
        return None
    return [column.combine_chunks() for column in table.columns]


def _column(name: str, cells: pa.Array, lines: np.ndarray) -> Column:
    try:
        cells[:_TRIED_CELLS].cast(pa.float64())
        numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return Column(name, pc.ascii_trim(cells, _PADDING), lines)
    return Column(name, cells, lines, numbers if np.isfinite(numbers).all() else None)
