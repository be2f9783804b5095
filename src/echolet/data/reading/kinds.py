"""What kind of thing each cell of a row is, and whether a row suits the columns of a table."""

import functools
from collections import Counter

import numpy as np
import pyarrow as pa

from echolet.data.reading.cells import MISSING, distinct, shape_of, shapes_of
from echolet.data.reading.date_forms import is_date
from echolet.data.reading.rows import Row, Rows
from echolet.data.reading.values import is_number

VALUES = "date", "number"
Kinds = dict[int, str]  # of the places that hold values
SAMPLED_ROWS = 200
_MISSING_SHAPES = frozenset(map(shape_of, MISSING))
_SIFTING_COLUMNS = 3  # after so many, few rows of a table have still shown no value


@functools.lru_cache(10_000)
def _kind_of_shape(shape: str) -> str:
    if shape in _MISSING_SHAPES:
        return "missing"
    if is_date(shape):
        return "date"
    return "number" if is_number(shape) else "text"


def kind(cell: str) -> str:
    return _kind_of_shape(shape_of(cell))


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def value_columns(rows: Rows) -> Kinds:
    """The places that mostly hold dates or numbers, and which of the two."""
    kinds = [list(map(kind, row)) for row in [*rows.sample(SAMPLED_ROWS), *rows[-3:]]]
    kinds = [row for row in kinds if "date" in row or "number" in row]
    counts = Counter((place, own) for row in kinds for place, own in enumerate(row) if own in VALUES)
    return {place: own for (place, own), count in sorted(counts.items()) if 2 * count >= len(kinds)}


def are_values(cells: pa.Array) -> np.ndarray:
    """Marks the dates and the numbers."""
    shapes, codes = distinct(shapes_of(cells))
    return np.array([_kind_of_shape(shape) in VALUES for shape in shapes], bool)[codes]


def without_values(rows: Rows) -> list[int]:
    """The places of the rows that hold neither a date nor a number. The table's own columns rule out most at once."""
    places = np.arange(len(rows))
    for column in list(value_columns(rows))[:_SIFTING_COLUMNS]:
        places = places[~are_values(rows[places].column(column))]
    return [place for place in places.tolist() if not any(kind(cell) in VALUES for cell in rows[place])]


def tally(row: Row, columns: Kinds) -> tuple[int, int]:
    """How many cells suit their column, and how many clash with it."""
    kinds = [(kind(cell_at(row, place)), own) for place, own in columns.items()]
    return sum(found == own for found, own in kinds), sum(found not in (own, "missing") for found, own in kinds)


def is_header(row: Row, columns: Kinds) -> bool:
    """Whether a row names the columns of values. That of the dates or row labels may go without."""
    named = [kind(cell_at(row, place)) == "text" for place in columns]
    return not tally(row, columns)[0] and all(named[1:] or named)
