"""Numbers as people write them: either decimal mark, grouped thousands, signs, units and marks of quality."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from echolet._support.text import counted, listed
from echolet.data.reading.cells import ERRORS, Column, distinct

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

_MARK = re.compile(r"^[?*] ?| ?(?:[*#†‡!?]{1,3}|[(\[][A-Za-z]{1,2}[)\]])$")  # of an estimate, or a doubt
_MARK_LETTERS = re.compile(r"[cdefprsuzAEPRS]{1,2}|b")  # likewise, where other cells have none
_FACTORS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9}
_KELVIN = re.compile(r"temp|kelvin|^t(?:\b|[_\d])", re.IGNORECASE)
_WORD = re.compile(r"\D+")
_MEANS_MISSING = re.compile(
    r"\W*\w\W*\w?\W*|#+|#\w+[!?]|[A-Z _]+|(?i:no ?data|unknown|error|invalid|bad|void|offline|nil)"
)
_MOST_WORDS = 3
_MOST_LABELS = 12
_VOTING_CELLS = 1000


def _parts(cell: str) -> tuple[int, str, str] | None:
    """The sign, the digits with their marks, and the unit."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_PLAIN_PUNCTUATION)
    if not (match := _WRITTEN.fullmatch(cell) or _WRITTEN.fullmatch(_MARK.sub("", cell))):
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
    """Mostly, or wherever it does not hold a code for missing."""
    numbers = [cell for cell in column.sample if is_number(cell)]
    if 2 * len(numbers) >= len(column.sample) > 0:
        return True
    words = set(column.sample) - set(numbers)
    if len(words) > _MOST_WORDS or not all(map(_MEANS_MISSING.fullmatch, words)):
        return False
    # The sample may miss every value of a sensor that reports in each sixth row.
    others = set(distinct(column.filled.text)[0]) - words
    count = sum(map(is_number, others))
    return count > 1 and 2 * count >= len(others)


def holds_labels(column: Column) -> bool:
    """A few distinct cells of which some are words, as in 0, a and b."""
    cells = distinct(column.filled.text)[0]
    return len(cells) <= _MOST_LABELS and any(map(_WORD.fullmatch, cells))


def as_flags(column: Column) -> np.ndarray | None:
    """A column of true and false, or of yes and no, as 1 and 0."""
    if not column.sample or not all(cell.lower() in _FLAGS for cell in distinct(column.filled.text)[0]):
        return None
    return np.array([_FLAGS.get(cell.lower(), np.nan) for cell in column.cells])


def _shown_marks(cells: Iterable[str]) -> Iterator[str]:
    """The decimal mark of each cell that can be read with only one of the two."""
    for parts in filter(None, map(_parts, cells)):
        marks = [mark for mark, pattern in _VALID.items() if pattern.fullmatch(parts[1])]
        if len(marks) == 1:
            yield marks[0]


def find_decimal_mark(columns: list[Column]) -> str | None:
    """The one that most cells show, since a list of codes such as 2,7 is no guide. Mostly a sample will do."""
    marked = [column for column in columns if not _is_whole(column)]
    sampled = (cell for column in marked for cell in column.sample)
    every = (cell for column in marked for cell in distinct(column.text)[0])
    for cells in sampled, every:
        if votes := Counter(itertools.islice(_shown_marks(cells), _VOTING_CELLS)):
            return votes.most_common(1)[0][0]
    return None


def _is_whole(column: Column) -> bool:
    content = (column.text.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
    return b"." not in content and b"," not in content


def check_unambiguous(column: Column, separator: str) -> None:
    """Refuse cells such as 1,234 in a file that shows no decimal mark."""
    cells = np.empty(0, object) if _is_whole(column) else column.cells
    if (row := next((row for row, cell in enumerate(cells) if _EITHER_MARK.search(cell)), None)) is None:
        return
    # Three decimals after a point are everyday data, unless semicolons or bare whole numbers hint at thousands.
    hinted = separator == ";" or (separator != "," and any(cell.isdigit() and cell != "0" for cell in cells))
    if hinted or "," in cells[row]:
        raise ValueError(
            f"{column.quote(row)}, which may have three decimals or be in the thousands. "
            f"Set {DECIMAL_OPTION} to the file's decimal mark, '.' or ','."
        )


def _missing_words(cells: list[str], counts: np.ndarray) -> list[str]:
    """A word among numbers stands for none of them. One that is neither a usual code nor repeated may be a slip."""
    words = [(cell, count) for cell, count in zip(cells, counts, strict=True) if _WORD.fullmatch(cell)]
    words = [(cell, count) for cell, count in words if count > 1 or _MEANS_MISSING.fullmatch(cell)]
    return [cell for cell, _ in words] if len(words) <= _MOST_WORDS else []


def _factors(name: str, units: dict[str, str]) -> tuple[dict[str, float], set[str]]:
    """What the cells' suffixes multiply by, and those that are marks of quality."""
    found = set(units.values())
    spaced = {unit for cell, unit in units.items() if cell.endswith(f" {unit}")}
    marks = {unit for unit in found if _MARK_LETTERS.fullmatch(unit) and (unit != "b" or unit in spaced)}
    sized = {unit: _FACTORS[unit[-1]] for unit in found if re.fullmatch(rf"{_CURRENCY}?[kKMB]", unit)}
    is_kelvin = found == {"K"} and bool(spaced or _KELVIN.search(name))
    return {} if is_kelvin else sized, marks if "" in found else set()


def _written_numbers(column: Column, mark: str, notes: list[str]) -> np.ndarray:
    plain = str.maketrans({" ": None, "'": None, ".": None, ",": None} | {mark: "."})
    cells, codes = distinct(column.text)
    words, numbers, units = _missing_words(cells, np.bincount(codes)), np.full(len(cells), np.nan), {}

    def fault(place: int, reason: str) -> ValueError:
        return ValueError(f"{column.quote(np.argmax(codes == place))}, {reason}")

    for place, cell in enumerate(cells):
        if cell in words or cell.startswith(": "):  # missing, with a mark that says why
            continue
        if (parts := _parts(cell)) is None or not is_number(cell):
            raise fault(place, "which is not a number. Correct it, or name it with missing (--missing).")
        if not _VALID[mark].fullmatch(parts[1]):
            advice = f"Use one mark throughout the file, or set {DECIMAL_OPTION}."
            raise fault(place, f"which is not a number if the decimal mark is {mark!r}. {advice}")
        numbers[place], units[cell] = parts[0] * float(parts[1].translate(plain)), parts[2]
    factors, marks = _factors(column.name, units)
    kept: set[str] = set()
    for place, cell in enumerate(cells):
        if (unit := units.get(cell)) is not None:
            numbers[place] *= factors.get(unit, 1)
            kept.add("" if unit in marks else unit[:-1] if unit in factors else unit)
            if len(kept) > 1:
                raise fault(place, f"but the column starts with {next(iter(units))!r}. Use one unit.")
    marked = marks or any(_MARK.search(cell) and not cell.startswith("(") for cell in units)
    said = {
        f"Read {listed([repr(word) for word in words])} as missing": words,
        f"Dropped the unit {min(kept, default='')!r} from the cells": any(kept),
        "Read K, M and B as thousands, millions and billions": factors,
        "Dropped the marks of quality": marked,
    }
    notes += [f"{sentence} in column {column.name!r}." for sentence, applies in said.items() if applies]
    return numbers[codes]


def parse_numbers(column: Column, mark: str, notes: list[str]) -> np.ndarray:
    """The column as floats, with NaN for missing cells."""
    if mark == "." and column.numbers is not None:
        return column.numbers
    filled, numbers = column.filled, None
    with suppress(pa.ArrowInvalid):
        if mark == "." or not pc.any(pc.match_substring(filled.text, ".")).as_py():
            text = filled.text if mark == "." else pc.replace_substring(filled.text, mark, ".")
            numbers = text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    if numbers is None:
        numbers = _written_numbers(filled, mark, notes)
    if (infinite := np.isinf(numbers)).any():
        advice = "Correct it, or name it with missing (--missing)."
        raise ValueError(f"{filled.quote(infinite.argmax())}, which is infinite. {advice}")
    if len(filled) == len(column):
        return numbers
    failed = column.text.filter(pc.is_in(column.text, pa.array(ERRORS)))
    if len(failed):
        cells = counted(len(failed), "cell")
        notes.append(f"Read {cells} such as {failed[0].as_py()!r} as missing in column {column.name!r}.")
    values = np.full(len(column), np.nan)
    values[column.present] = numbers
    return values
