"""What sets the cells of a line apart: a mark such as the comma, or their places under each other."""

import re
from collections import Counter

import numpy as np

from echolet.data.reading.date_forms import is_date
from echolet.data.reading.values import DECIMAL_OPTION, is_number

SPACES = " "
# ASCII's own marks for the end of a cell and of a row, which text does not hold.
CELL_END = "\x1f"
ROW_END = "\x1e"
ONE_COLUMN = CELL_END

_DECIMAL_COMMA = re.compile(r"[-+]?\d+(?:\.\d{3})*(?:,\d+(?:[eE][-+]?\d+)?)?")
# A word is a quotation, a date with its time of day, the heading of such a column, or a run of anything but spaces.
_WORD = re.compile(r'"[^"]*"|\S*\d[-/.]\d+[-/.]\d+ +\d\d?:\d\d\S*(?: [AP]M\b)?|\b(?i:date +time)\b|\S+')
_MAX_ALIGNED_WIDTH = 2000  # characters; a longer line is not used to place the columns
_SAMPLED_LINES = 300


def mark_ends(text: str, separator: str) -> str:
    """With ``CELL_END`` for each separator and ``ROW_END`` for each line break, unless they stand between quotes."""
    opens_cell = rf'(?<![^{re.escape(separator)}\n]")[^"]*(?:""[^"]*)*"?'
    after_padding = r'(?<= ")[^"\n]*"'
    pieces = re.split(f'("(?:{opens_cell}|{after_padding}))', text)
    unquoted = "\0".join(pieces[::2])
    pieces[::2] = unquoted.replace(separator, CELL_END).replace("\n", ROW_END).split("\0")
    return "".join(pieces)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip().strip('"').strip() for cell in mark_ends(line, separator).split(CELL_END)]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _sampled(lines: list[str]) -> list[str]:
    return lines[:: len(lines) // _SAMPLED_LINES + 1]


def column_spans(lines: list[str]) -> list[tuple[int, int]]:
    """The places of columns that spaces set apart. There are none unless the values stand under each other."""
    sample = (list(_WORD.finditer(line)) for line in _sampled(lines) if len(line) < _MAX_ALIGNED_WIDTH)
    rows = [row for row in sample if row and 2 * sum(_is_value(word[0]) for word in row) > len(row)]
    width = max((count, length) for length, count in Counter(map(len, rows)).items())[1] if rows else 0
    places = np.array([[word.span() for word in row] for row in rows if len(row) == width])
    if width < 2 or not (places[:, 1:, 0] - places[:, :-1, 1] > 1).any():
        return []
    starts, stops = places[:, :, 0].min(axis=0), places[:, :, 1].max(axis=0)
    return list(zip(starts, stops, strict=True)) if (starts[1:] >= stops[:-1]).all() else []


def split_aligned(line: str, spans: list[tuple[int, int]]) -> tuple[str, ...]:
    """If the words are more or fewer than the columns, their places show the blanks and the longer names."""
    words = list(_WORD.finditer(line))
    if not spans or not words or len(words) == len(spans):
        return tuple(word[0].strip('"').strip() for word in words)
    cells: list[list[str]] = [[] for _ in spans]
    beyond = [word[0] for word in words if word.start() > spans[-1][1] and _is_value(words[0][0])]
    for word in words[: len(words) - len(beyond)]:
        overlaps = [min(word.end(), stop) - max(word.start(), start) for start, stop in spans]
        cells[int(np.argmax(overlaps))].append(word[0].strip('"'))
    if any(len(cell) > 1 and all(map(is_number, cell)) for cell in cells):  # these are not where they belong
        return tuple(word[0] for word in words)
    return *(" ".join(cell) for cell in cells), *beyond


def _comma_is_decimal(lines: list[str], decimal: str | None) -> bool:
    """Whether lines such as 12,5 hold one number each."""
    filled = [(line, text.strip()) for line, text in enumerate(lines[:1000], 1) if text.strip()]
    numeric = [(line, text) for line, text in filled if _DECIMAL_COMMA.fullmatch(text)]
    with_comma = [(line, text) for line, text in numeric if "," in text]
    others = sum(bool(re.match(r"[-+]?[\d.]+,", text)) for _, text in filled) - len(with_comma)
    if not with_comma or others:
        return False
    if above := [text for line, text in filled if line < numeric[0][0]]:
        return decimal == "," or len(_cells(above[-1], ",")) == 1
    if decimal is None:
        raise ValueError(
            f"Line {with_comma[0][0]} has {with_comma[0][1]!r}, which may be one number or two. "
            f"Set {DECIMAL_OPTION} to ',' for one or to '.' for two."
        )
    return decimal == ","


def find_separator(lines: list[str], decimal: str | None) -> str:
    sample = [line.strip(" \r\n") for line in _sampled(lines) if re.search(r"\d", line)]
    if len(sample) == 2 and not any(map(_is_value, re.split(r"[;\t|,]", sample[0].replace('"', "")))):
        del sample[0]  # a header such as date,co2 must not outvote a lone row
    for separator in ";\t|,":
        rows = [_cells(line, separator) for line in sample]
        split = [row for row in rows if len(row) > 1 and any(map(_is_value, row))]
        if 2 * len(split) > len(rows) and not (separator == "," and _comma_is_decimal(lines, decimal)):
            return separator
    return ONE_COLUMN if 2 * sum(_is_value(line.strip('"')) for line in sample) > len(sample) else SPACES
