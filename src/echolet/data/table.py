"""Finding the table among the rows of a file: its header, and the titles and notes around it."""

import re
from collections import Counter

import numpy as np

from echolet.data.cells import MISSING, Column, counted
from echolet.data.dates import is_date
from echolet.data.rows import SPACES, Row, Rows
from echolet.data.values import is_number

_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|mean|average)\b", re.IGNORECASE)
_STARTS_LIKE_VALUE = re.compile(r"[-+<>~]?[.,]?\d")
_DAMAGED_VALUE = re.compile(r"^[-+<>~]?[.,]?\d|\d[.,]\d+$|^#[A-Z/0]+[!?]$|^-?inf(?:inity)?$", re.IGNORECASE)
_RULER = re.compile(r"[-=_*+: ]*[-=_*]{3}[-=_*+: ]*")
_UNIT = re.compile(r"[\[(].*[\])]|.*[°%].?|\w{1,3}/\w{1,3}|units?|yyyy.*|[kmc]?[gm]|[km]?wh?|pp[mb]|[hk]?pa|deg.?[cf]")


def _kind(cell: str) -> str:
    return "missing" if cell in MISSING else "date" if is_date(cell) else "number" if is_number(cell) else "text"


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _value_columns(rows: list[Row]) -> dict[int, str]:
    """The places that mostly hold dates or numbers, and which of the two."""
    kinds = [list(map(_kind, row)) for row in rows[:: len(rows) // 200 + 1] + rows[-3:]]
    kinds = [row for row in kinds if "date" in row or "number" in row]
    counts = Counter((place, kind) for row in kinds for place, kind in enumerate(row) if kind in ("date", "number"))
    return {place: kind for (place, kind), count in sorted(counts.items()) if 2 * count >= len(kinds)}


def _tally(row: Row, columns: dict[int, str]) -> tuple[int, int]:
    """How many cells suit their column, and how many clash with it."""
    kinds = [(_kind(_cell(row, place)), kind) for place, kind in columns.items()]
    return sum(found == kind for found, kind in kinds), sum(found not in (kind, "missing") for found, kind in kinds)


def _is_header(row: Row, columns: dict[int, str]) -> bool:
    """Whether a row names the columns of values. That of the dates or row labels may go without."""
    named = [_kind(_cell(row, place)) == "text" for place in columns]
    return not _tally(row, columns)[0] and all(named[1:] or named)


def _first_data_row(rows: list[Row], columns: dict[int, str]) -> int:
    tallies = (_tally(row, columns) for row in rows)
    first = next((place for place, (suit, clash) in enumerate(tallies) if suit and not clash), len(rows))
    # Damaged or empty first rows belong to the data, where they are reported, and not to the titles.
    start = first
    while start and _may_be_data(rows[start - 1], columns):
        start -= 1
    if start == first == len(rows):
        raise ValueError("No table of numbers was found.")
    if start and _is_header(rows[start - 1], columns):
        return start
    dated = [place for place, kind in columns.items() if kind == "date"]
    while first and any(is_date(_cell(rows[first - 1], place)) for place in dated):
        first -= 1
    return first


def _may_be_data(row: Row, columns: dict[int, str]) -> bool:
    cells = [_cell(row, place) for place in columns]
    return bool(_tally(row, columns)[0]) or all(cell in MISSING or _DAMAGED_VALUE.search(cell) for cell in cells)


def _is_dash_for_units(rows: list[Row]) -> bool:
    """Whether the first row is dashes that say "no unit", in a table that marks no missing value that way."""
    return set(rows[0]) - {""} == {"-"} and not any("-" in row for row in rows[1:])


def _is_footnote(row: Row, columns: dict[int, str]) -> bool:
    label = next(filter(None, row), "")
    if label in MISSING or _STARTS_LIKE_VALUE.match(label):
        return False
    if _TOTAL.match(label) and 0 in columns:
        return True
    if columns.get(0) == "date" and row[0]:
        return not is_date(label) and not (re.search(r"\d", label) and _tally(row, columns)[0])
    return not _tally(row, columns)[0] and (0 in columns or not any(row[1:]))


def _find_header(above: list[Row], columns: dict[int, str]) -> int | None:
    """Which of the rows above the data holds the names."""
    if not above:
        return None
    last = len(above) - 1
    if last and _is_header(above[-2], columns):
        cells = [cell.lower() for cell in above[-1] if cell not in MISSING]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        unlabelled = _cell(above[-1], min(columns)) in MISSING and _cell(above[-2], min(columns))
        if 2 * units > len(cells) or (units and len(columns) > 1 and 2 * units == len(cells)) or unlabelled:
            return last - 1
    is_title = len(columns) > 1 and not any(above[-1][1:])
    return None if is_title else last


def _numbers_its_columns(rows: list[Row]) -> bool:
    """Whether the first row is the 0, 1, 2 that pandas writes above unnamed columns."""
    first = rows[0]
    names = first if first[0] else first[1:]
    if len(first) < 2 or names != tuple(map(str, range(len(names)))):
        return False
    return len(rows) > 1 and (not first[0] or not any(cell.isdigit() for row in rows[1:10] for cell in row))


def _grid(rows: list[Row], lines: np.ndarray, header: Row, separator: str, notes: list[str]) -> np.ndarray:
    """The rows as a rectangle of cells."""
    lengths = np.fromiter(map(len, rows), int, len(rows))
    width = len(header) or int(np.bincount(lengths).argmax())
    needed = max((place + 1 for place, name in enumerate(header) if name), default=width)
    for place in np.flatnonzero(lengths != needed):
        row = rows[place]
        if any(row[needed:]) or (separator == SPACES and len(row) < width):
            raise ValueError(
                f"Line {lines[place]} has {counted(len(row), 'cell')}, {' | '.join(row)[:80]!r}, but the table has "
                f"{counted(needed, 'column')}. Give each row one cell for each name in the header, and put quotes "
                "around a cell that holds the separator."
            )
        rows[place] = (row + ("",) * needed)[:needed]
    if (short := lines[lengths < needed]).size:
        notes.append(f"Padded {counted(short.size, 'short row')} with missing values, the first on line {short[0]}.")
    return np.array(rows, object)


def _names(header: Row, width: int, notes: list[str]) -> list[str]:
    names: list[str] = []
    for place in range(width):
        name = given = " ".join(_cell(header, place).split()) or f"column_{place + 1}"
        while name in names:
            name += f"_{place + 1}"
        if name != given:
            notes.append(f"Renamed another column called {given!r} to {name!r}.")
        names.append(name)
    return names


def find_table(source: Rows, notes: list[str]) -> list[Column]:
    """The columns of the table. What is left out is added to ``notes``."""
    kept = [place for place, row in enumerate(source.cells) if not all(map(_RULER.fullmatch, filter(None, row)))]
    rows, lines = [source.cells[place] for place in kept], np.array(source.lines)[kept]
    if not (columns := _value_columns(rows)):
        raise ValueError("No table of numbers was found." if rows else "The file is empty.")
    start = max(_first_data_row(rows, columns), int(_numbers_its_columns(rows)))
    stop = len(rows)
    while stop > start and _is_footnote(rows[stop - 1], columns):
        stop -= 1
    if stop == start:
        raise ValueError("No table of numbers was found.")

    place = _find_header(rows[:start], columns)
    header = () if place is None else rows[place]
    comment = source.comments.get(lines[start] - 1, ())
    if not header and len(comment) == len(rows[start]) and _is_header(comment, columns):
        header = comment
    elif source.comments:
        notes.append(f"Skipped {counted(len(source.comments), 'comment line')}.")
    if header and stop > start + 1 and _is_dash_for_units(rows[start:stop]):
        start += 1
    if skipped := start - (place is not None):
        notes.append(f"Skipped {counted(skipped, 'line')} of titles or units above the data.")
    if stop < len(rows):
        notes.append(f"Skipped {counted(len(rows) - stop, 'line')} of notes or totals, from line {lines[stop]} on.")
    if blank := kept[stop - 1] - kept[start] + 1 - (stop - start):
        notes.append(f"Skipped {counted(blank, 'row')} with no values inside the table.")

    grid = _grid(rows[start:stop], lines[start:stop], header, source.separator, notes)
    names = _names(header, grid.shape[1], notes)
    return [Column(name, cells, lines[start:stop]) for name, cells in zip(names, grid.T, strict=True)]
