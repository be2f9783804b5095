"""From the bytes of a file to rows of cells."""

import csv
import functools
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import charset_normalizer
import numpy as np

from echolet.data.reading.date_forms import is_date
from echolet.data.reading.options import Options
from echolet.data.reading.values import DECIMAL_OPTION, is_number

Row = tuple[str, ...]

SPACES = " "
ONE_COLUMN = "\x1f"  # a separator that text does not hold

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]

_SEPARATOR_LINE = re.compile(r'"?sep=([;,|\t])"?')
_COMMENT = re.compile(r'\s*"?(?:#(?![A-Z/0]+[!?]|N/A|NA\b|##+$|"?[,;\t]"?\w)|//(?!/*\s*$))')
_DECIMAL_COMMA = re.compile(r"[-+]?\d+(?:\.\d{3})*(?:,\d+(?:[eE][-+]?\d+)?)?")
# A word is a quotation, a date with its time of day, the heading of such a column, or a run of anything but spaces.
_WORD = re.compile(r'"[^"]*"|\S*\d[-/.]\d+[-/.]\d+ +\d\d?:\d\d\S*(?: [AP]M\b)?|\b(?i:date +time)\b|\S+')
_MAX_ALIGNED_WIDTH = 2000  # characters; a longer line is not used to place the columns
_SAMPLED_LINES = 300


@dataclass(frozen=True)
class Rows:
    cells: list[Row]
    lines: list[int]
    separator: str
    comments: dict[int, Row]  # by line, split like the rows and without the comment sign


def decode(content: bytes, encoding: str | None = None) -> str:
    if encoding:
        return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
    # Scoring how much the text looks like prose misleads on a table of digits: a UTF-8 minus sign passes for three
    # Windows letters. So the scored sample is minimal, and the choice rests on which encodings fit every byte.
    match = charset_normalizer.from_bytes(content, steps=1, chunk_size=4, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in (text := str(match)):
        raise ValueError(
            "This is not a text file, or not in a usual encoding. Save it as CSV, or set encoding (--encoding)."
        )
    return text


def _split(lines: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """The rows, and the line on which each starts: a quoted cell may span several."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, starts = [], [1]
    try:
        for row in reader:
            rows.append(tuple(map(str.strip, row)))
            starts.append(reader.line_num + 1)
    except csv.Error as error:
        raise ValueError(f"Line {starts[-1]} cannot be split into cells: {error}. Is a quote left open?") from None
    if len(rows) < len(lines):
        for start, following in pairwise(starts):
            if following > start + 1 and "".join(lines[start - 1 : following - 1]).count('"') % 2:
                raise ValueError(f"Line {start} opens a quote that is never closed. Close or remove it.")
    return rows, starts[:-1]


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _sampled(lines: list[str]) -> list[str]:
    return lines[:: len(lines) // _SAMPLED_LINES + 1]


def _column_spans(lines: list[str]) -> list[tuple[int, int]]:
    """The places of columns that spaces set apart. There are none unless the values stand under each other."""
    sample = (list(_WORD.finditer(line)) for line in _sampled(lines) if len(line) < _MAX_ALIGNED_WIDTH)
    rows = [row for row in sample if row and 2 * sum(_is_value(word[0]) for word in row) > len(row)]
    width = max((count, length) for length, count in Counter(map(len, rows)).items())[1] if rows else 0
    places = np.array([[word.span() for word in row] for row in rows if len(row) == width])
    if width < 2 or not (places[:, 1:, 0] - places[:, :-1, 1] > 1).any():
        return []
    starts, stops = places[:, :, 0].min(axis=0), places[:, :, 1].max(axis=0)
    return list(zip(starts, stops, strict=True)) if (starts[1:] >= stops[:-1]).all() else []


def _split_aligned(line: str, spans: list[tuple[int, int]]) -> Row:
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
        return decimal == "," or len(next(csv.reader(above[-1:]))) == 1
    if decimal is None:
        raise ValueError(
            f"Line {with_comma[0][0]} has {with_comma[0][1]!r}, which may be one number or two. "
            f"Set {DECIMAL_OPTION} to ',' for one or to '.' for two."
        )
    return decimal == ","


def _find_separator(lines: list[str], decimal: str | None) -> str:
    sample = [line.strip(" \r\n") for line in _sampled(lines) if re.search(r"\d", line)]
    for separator in ";\t|,":
        rows = [_split([line], separator)[0][0] for line in sample]
        split = [row for row in rows if len(row) > 1 and any(map(_is_value, row))]
        if 2 * len(split) > len(rows) and not (separator == "," and _comma_is_decimal(lines, decimal)):
            return separator
    return ONE_COLUMN if 2 * sum(_is_value(line.strip('"')) for line in sample) > len(sample) else SPACES


def read_rows(content: bytes, options: Options) -> Rows:
    """The rows of a file. A comment leaves an empty one."""
    lines = io.StringIO(decode(content, options.encoding), newline=None).readlines()
    declared = _SEPARATOR_LINE.match(lines[0]) if lines else None
    if declared:
        lines[0] = ""
    comments = {}
    for place, line in enumerate(lines):
        if _COMMENT.match(line):
            comments[place + 1] = re.sub(r"^\s*[#/]+", lambda sign: " " * len(sign[0]), line)
            lines[place] = ""
        elif line == '""\n':  # how a table of one column tells a missing value from a blank line
            lines[place] = "NA"
    separator = options.separator or (declared[1] if declared else _find_separator(lines, options.decimal))
    if separator == SPACES:
        split = functools.partial(_split_aligned, spans=_column_spans(lines))
        cells, numbers = list(map(split, lines)), list(range(1, len(lines) + 1))
        return Rows(cells, numbers, separator, {line: split(text) for line, text in comments.items()})
    split_comments = {line: _split([text], separator)[0][0] for line, text in comments.items()}
    return Rows(*_split(lines, separator), separator, split_comments)
