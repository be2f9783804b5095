"""A column of text cells that remembers where each came from, so that errors can point into the file."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from echolet._support.checks import suggestion

_RUNS = [mark * count for mark in "-.*/" for count in range(1, 8)]
_MARKS = ("", "?", ":", "\N{EN DASH}", "\N{EM DASH}", "\N{HORIZONTAL ELLIPSIS}", *_RUNS)
_WORDS = ("NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "null", "none", "missing")
# What a spreadsheet shows for a formula that failed, in English and in some other languages.
_FAILED = "DIV/0! VALUE! REF! NAME? NUM! NULL! SPILL! CALC! ERROR! FIELD! BUSY! BLOCKED! CONNECT! UNKNOWN! GETTING_DATA"
_FAILED += " NV WERT! BEZUG! ZAHL! VALEUR! NOM? NOMBRE! N/D VALOR! VALORE! RIF! N/B WAARDE! DEEL/0! VERW! GETAL!"
_FAILED += " ¡DIV/0! ¡VALOR! ¡REF! ¡NUM! ¿NOMBRE?"
_INFINITE = ("inf", "Inf", "INF", "infinity", "Infinity", "INFINITY", "∞", "1.#INF", "1.#IND", "1.#QNAN")
ERRORS = frozenset(
    [f"#{name}" for name in _FAILED.split()]
    + [f"Err:{number}" for number in range(501, 541)]  # LibreOffice's
    + [sign + word for word in _INFINITE for sign in ("", "+", "-")]
    + ["#NA", "-nan", "-nan(ind)"]
)
MISSING = ERRORS.union(_MARKS, *((word, word.lower(), word.upper(), word.capitalize()) for word in _WORDS))
_MISSING = pa.array(sorted(MISSING))
_LONGEST_MISSING = max(len(cell.encode()) for cell in MISSING)  # bytes. A date with a time of day has more.
_SAMPLED_CELLS = 200
_ONES = str.maketrans("0123456789", "1" * 10)


def shape_of(text: str) -> str:
    """With every digit alike. A file has few shapes, and a cell's shape tells whether it is a number or a date."""
    return text.translate(_ONES)


def shapes_of(text: pa.Array) -> pa.Array:
    """The ``shape_of`` each cell."""
    nulls, offsets, characters = text.buffers()
    ones = bytes(characters or b"").translate(bytes.maketrans(b"0123456789", b"1" * 10))
    return pa.Array.from_buffers(text.type, len(text), [nulls, offsets, pa.py_buffer(ones)], offset=text.offset)


class Column:
    """Its cells have no padding. ``lines`` holds the line of the file on which each stands, from 1.

    ``numbers`` holds the cells' values, if each is already known to be a finite number with no mark but a point.
    """

    def __init__(self, name: str, cells: Any, lines: np.ndarray, numbers: np.ndarray | None = None) -> None:
        self.name, self.lines, self.numbers = name, lines, numbers
        vars(self)["text" if isinstance(cells, pa.Array) else "cells"] = cells

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def cells(self) -> np.ndarray:
        """As str objects, which a large clean file never needs."""
        return self.text.to_numpy(zero_copy_only=False)

    @cached_property
    def text(self) -> pa.Array:
        return pa.array(self.cells, pa.string())

    @cached_property
    def present(self) -> np.ndarray:
        if self.numbers is not None or (pc.min(pc.binary_length(self.text)).as_py() or 0) > _LONGEST_MISSING:
            return np.ones(len(self), bool)
        return ~pc.is_in(self.text, _MISSING).to_numpy(zero_copy_only=False)

    @cached_property
    def filled(self) -> "Column":
        """The cells that are not missing."""
        if self.present.all():
            return Column(self.name, self.text, self.lines, self.numbers)
        return Column(self.name, self.text.filter(self.present), self.lines[self.present])

    @cached_property
    def sample(self) -> list[str]:
        """Some filled cells, spread over the whole column."""
        text = self.filled.text
        return text.take(np.arange(0, len(text), len(text) // _SAMPLED_CELLS + 1)).to_pylist()

    def holds(self, test: Callable[[str], object], share: float = 0.5) -> bool:
        """Whether at least this share of the sampled cells passes the test."""
        return bool(self.sample) and sum(bool(test(cell)) for cell in self.sample) >= share * len(self.sample)

    def mapped(self, change: Callable[[str], str]) -> "Column":
        """With each cell changed. Equal cells are changed once."""
        cells, codes = distinct(self.text)
        return Column(self.name, pa.array(map(change, cells), pa.string()).take(codes), self.lines)

    def quote(self, row: int | np.integer) -> str:
        """The start of a message about one cell."""
        return f"Line {self.lines[row]} has {self.text[int(row)].as_py()!r} in column {self.name!r}"


def distinct(text: pa.Array) -> tuple[list[str], np.ndarray]:
    """The distinct cells in the order of their first rows, and which of them each row holds."""
    coded = text.dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def column_named(columns: Sequence[Column], name: str, role: str) -> Column:
    """The column of exactly this name, or else of this name in another case. ``role`` says what it was wanted for."""
    exact = {column.name: column for column in columns}
    folded = {column.name.casefold(): column for column in columns}
    if (found := exact.get(name, folded.get(name.strip().casefold()))) is None:
        raise ValueError(f"There is no column {name!r} for {role}. {suggestion(name, exact)}")
    return found
