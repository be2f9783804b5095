"""What kind of thing each cell of a row is, and whether a row suits the columns of a table."""

import functools
from collections import Counter

from echolet.data.reading.cells import MISSING, shape_of
from echolet.data.reading.date_forms import is_date
from echolet.data.reading.rows import Row
from echolet.data.reading.values import is_number

VALUES = "date", "number"
Kinds = dict[int, str]  # of the places that hold values


@functools.lru_cache(10_000)
def _kind_of_shape(shape: str) -> str:
    return "missing" if shape in MISSING else "date" if is_date(shape) else "number" if is_number(shape) else "text"


def kind(cell: str) -> str:
    return _kind_of_shape(shape_of(cell))


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def value_columns(rows: list[Row]) -> Kinds:
    """The places that mostly hold dates or numbers, and which of the two."""
    kinds = [list(map(kind, row)) for row in rows[:: len(rows) // 200 + 1] + rows[-3:]]
    kinds = [row for row in kinds if "date" in row or "number" in row]
    counts = Counter((place, own) for row in kinds for place, own in enumerate(row) if own in VALUES)
    return {place: own for (place, own), count in sorted(counts.items()) if 2 * count >= len(kinds)}


def tally(row: Row, columns: Kinds) -> tuple[int, int]:
    """How many cells suit their column, and how many clash with it."""
    kinds = [(kind(cell_at(row, place)), own) for place, own in columns.items()]
    return sum(found == own for found, own in kinds), sum(found not in (own, "missing") for found, own in kinds)


def is_header(row: Row, columns: Kinds) -> bool:
    """Whether a row names the columns of values. That of the dates or row labels may go without."""
    named = [kind(cell_at(row, place)) == "text" for place in columns]
    return not tally(row, columns)[0] and all(named[1:] or named)
