"""Splitting text whose columns are set apart by spaces."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from echolet.data.reading.dates import is_date
from echolet.data.reading.values import is_number

# A word is a quotation, a date with its time of day, the heading of such a column, or a run of anything but spaces.
_WORD = re.compile(r'"[^"]*"|\S*\d[-/.]\d+[-/.]\d+ +\d\d?:\d\d\S*(?: [AP]M\b)?|\b(?i:date +time)\b|\S+')
_PLACED_WIDTH = 2000


@dataclass(frozen=True)
class Aligned:
    """``spans`` are the places of the columns in a line, and are empty unless the values stand under each other."""

    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, lines: list[str]) -> "Aligned":
        sample = (list(_WORD.finditer(line)) for line in lines[:: len(lines) // 300 + 1] if len(line) < _PLACED_WIDTH)
        rows = [row for row in sample if row and 2 * sum(is_number(w[0]) or is_date(w[0]) for w in row) > len(row)]
        width = max((count, length) for length, count in Counter(map(len, rows)).items())[1] if rows else 0
        places = np.array([[word.span() for word in row] for row in rows if len(row) == width])
        if width < 2 or not (places[:, 1:, 0] - places[:, :-1, 1] > 1).any():
            return cls([])
        starts, stops = places[:, :, 0].min(axis=0), places[:, :, 1].max(axis=0)
        return cls(list(zip(starts, stops, strict=True)) if (starts[1:] >= stops[:-1]).all() else [])

    def split(self, line: str) -> tuple[str, ...]:
        """If the words are more or fewer than the columns, their places show the blanks and the longer names."""
        words = list(_WORD.finditer(line))
        if not self.spans or not words or len(words) == len(self.spans):
            return tuple(word[0].strip('"').strip() for word in words)
        cells: list[list[str]] = [[] for _ in self.spans]
        for word in words:
            overlaps = [min(word.end(), stop) - max(word.start(), start) for start, stop in self.spans]
            cells[int(np.argmax(overlaps))].append(word[0].strip('"'))
        if any(len(cell) > 1 and all(map(is_number, cell)) for cell in cells):  # these are not where they belong
            return tuple(word[0] for word in words)
        return tuple(" ".join(cell) for cell in cells)
