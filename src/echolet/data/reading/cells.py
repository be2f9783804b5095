"""A column of text cells that remembers where each came from, so that errors can point into the file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from echolet._support.checks import suggestion

_MARKS = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "..", "...", ":", "*", "***", "****", "*****")
_WORDS = ("NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "NaT", "null", "none", "missing")
MISSING = frozenset(_MARKS).union(*((word, word.lower(), word.upper(), word.capitalize()) for word in _WORDS))
_SAMPLED_CELLS = 200


@dataclass(frozen=True)
class Column:
    name: str
    cells: np.ndarray  # of str objects, without padding
    lines: np.ndarray  # the line of the file that holds each cell, from 1

    @cached_property
    def present(self) -> np.ndarray:
        return ~np.fromiter(map(MISSING.__contains__, self.cells), bool, len(self.cells))

    @cached_property
    def filled(self) -> "Column":
        """The cells that are not missing."""
        return Column(self.name, self.cells[self.present], self.lines[self.present])

    def sample(self) -> list[str]:
        """Some filled cells, spread over the whole column."""
        cells = self.filled.cells
        return cells[:: len(cells) // _SAMPLED_CELLS + 1].tolist()

    def holds(self, test: Callable[[str], object], share: float = 0.5) -> bool:
        """Whether at least this share of the sampled cells passes the test."""
        sample = self.sample()
        return bool(sample) and sum(bool(test(cell)) for cell in sample) >= share * len(sample)

    def quote(self, row: int | np.integer) -> str:
        """The start of a message about one cell."""
        return f"Line {self.lines[row]} has {self.cells[row]!r} in column {self.name!r}"


def column_named(columns: Sequence[Column], name: str, role: str) -> Column:
    """The column of exactly this name, or else of this name in another case. ``role`` says what it was wanted for."""
    exact = {column.name: column for column in columns}
    folded = {column.name.casefold(): column for column in columns}
    if (found := exact.get(name, folded.get(name.strip().casefold()))) is None:
        raise ValueError(f"There is no column {name!r} for {role}. {suggestion(name, exact)}")
    return found
