"""Numbers as people write them: either decimal mark, grouped thousands, signs, units, and codes for a gap."""

import re
import unicodedata
from contextlib import suppress

import numpy as np

from echolet._support.text import counted
from echolet.data.reading.cells import Column

DECIMAL_OPTION = "decimal (--decimal)"

_CURRENCY = "[$€£¥₹]"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+(]?)(?P<before>{_CURRENCY}?) ?(?P<inner>-?)"
    r"(?P<digits>(?:[.,]?\d[\d.,]*(?:[ ']\d{3}[\d.,]*)*)(?:[eE][-+]?\d+)?)"
    rf" ?(?P<after>(?:[%°]|{_CURRENCY}|[^\W\d])(?:[^\W\d]|/){{0,7}}|)(?P<close>[-)]?)"
)
_VALID = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{group} ']\d{{3}})+|(?:,\d\d)+,\d{{3}}))(?:[{mark}]\d*)?(?:[eE].+)?"
    )
    for mark, group in (".,", ",.")
}
_FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_EITHER_MARK = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_PLAIN_PUNCTUATION = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})

# Numbers that may stand for a missing value.
_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
_NEGATIVE = [-9.99, -9.999, -888.0, -8888.0, -32767.0, -32768.0, -1e20, -1e30, *(-each for each in _NINES)]
# A price may well be 99 or 999.99.
_POSITIVE = [32767.0, 65535.0, 1e20, 1e30, 9.96921e36, *(code for code in _NINES if code >= 999 and code % 1 < 0.95)]


def _parts(cell: str) -> tuple[int, str, str] | None:
    """The sign, the digits with their marks, and the unit."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN_PUNCTUATION)
    if not (match := _WRITTEN.fullmatch(cell)):
        return None
    sign, before, inner, digits, after, close = match.groups()
    signs = sign + inner + close
    if signs not in ("", "+", "-", "()"):
        return None
    return (1 if signs in ("", "+") else -1), digits, before + after


def is_number(cell: str) -> bool:
    parts = _parts(cell)
    return parts is not None and any(pattern.fullmatch(parts[1]) for pattern in _VALID.values())


def holds_numbers(column: Column) -> bool:
    return column.holds(is_number)


def as_flags(column: Column) -> np.ndarray | None:
    """A column of true and false, or of yes and no, as 1 and 0."""
    if not column.present.any() or not all(cell.lower() in _FLAGS for cell in set(column.filled.cells)):
        return None
    return np.array([_FLAGS.get(cell.lower(), np.nan) for cell in column.cells])


def _shown_mark(column: Column) -> str | None:
    """The decimal mark, if some cell can be read with only one of the two."""
    text = "".join(column.filled.cells)
    if "." in text or "," in text:
        for parts in filter(None, map(_parts, column.filled.cells)):
            marks = [mark for mark, pattern in _VALID.items() if pattern.fullmatch(parts[1])]
            if len(marks) == 1:
                return marks[0]
    return None


def find_decimal_mark(columns: list[Column], separator: str) -> str:
    """The decimal mark of a file. One that shows only cells such as 1,234 is refused."""
    if shown := next(filter(None, map(_shown_mark, columns)), None):
        return shown
    for column in columns:
        cells = column.filled
        row = next((row for row, cell in enumerate(cells.cells) if _EITHER_MARK.search(cell)), None)
        if row is None:
            continue
        # Three decimals after a point are everyday data, unless semicolons or bare whole numbers hint at thousands.
        hinted = separator == ";" or (separator != "," and any(cell.isdigit() and cell != "0" for cell in cells.cells))
        if hinted or "," in cells.cells[row]:
            raise ValueError(
                f"{cells.quote(row)}, which may have three decimals or be in the thousands. "
                f"Set {DECIMAL_OPTION} to the file's decimal mark, '.' or ','."
            )
    return "."


def _written_numbers(column: Column, mark: str, notes: list[str]) -> np.ndarray:
    plain = str.maketrans({" ": None, "'": None, ".": None, ",": None} | {mark: "."})
    known: dict[str, float] = {}
    unit = ""
    for row, cell in enumerate(column.cells):
        if cell in known:
            continue
        parts = _parts(cell)
        if parts is None or not is_number(cell):
            raise ValueError(f"{column.quote(row)}, which is not a number. Correct it, or leave it blank if unknown.")
        if not _VALID[mark].fullmatch(parts[1]):
            raise ValueError(
                f"{column.quote(row)}, which is not a number if the decimal mark is {mark!r}. "
                f"Use one mark throughout the file, or set {DECIMAL_OPTION}."
            )
        unit = unit if known else parts[2]
        if parts[2] != unit:
            raise ValueError(f"{column.quote(row)}, but the column starts with {column.cells[0]!r}. Use one unit.")
        known[cell] = parts[0] * float(parts[1].translate(plain))
    if unit:
        notes.append(f"Dropped the unit {unit!r} from the cells of column {column.name!r}.")
    return np.array([known[cell] for cell in column.cells])


def parse_numbers(column: Column, mark: str, notes: list[str]) -> np.ndarray:
    """The column as floats, with NaN for missing cells."""
    filled, numbers = column.filled, None
    text = "".join(filled.cells)
    # float() would take the other mark for a decimal point, and skip underscores.
    if "_" not in text and (mark == "." or "." not in text):
        with suppress(ValueError):
            numbers = np.array([float(cell.replace(mark, ".")) for cell in filled.cells])
    if numbers is None:
        numbers = _written_numbers(filled, mark, notes)
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(f"{filled.quote(infinite.argmax())}, which is infinite. Correct it or leave it blank.")
    values = np.full(len(column.cells), np.nan)
    values[column.present] = numbers
    return values


def _is_evident_code(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether the code lies far outside the other values, or among them but far too often for chance."""
    if not len(rest):
        return code <= -99
    low, high = rest.min(), rest.max()
    if code > 0:
        outside = len(rest) >= 5 and code - high > max(2 * (high - low), high)
    else:
        outside = (low >= 0 and code <= -99) or low - code > max((high - low) / (2 if code <= -99 else 0.5), -low / 2)
    return bool(outside or (abs(code) >= 99 and count >= 3 * np.unique(rest, return_counts=True)[1].max() + 2))


def without_codes(name: str, values: np.ndarray, notes: list[str]) -> np.ndarray:
    """The values with each evident code, such as -999, as NaN."""
    suspect = np.isin(values, _NEGATIVE + _POSITIVE)
    rest = values[~suspect & ~np.isnan(values)]
    for code, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        if _is_evident_code(code, count, rest):
            values = np.where(values == code, np.nan, values)
            notes.append(
                f"Read {counted(count, 'value')} of {code:.12g} in {name!r} as missing; "
                "keep_codes (--keep-codes) keeps them."
            )
    return values
