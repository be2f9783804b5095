"""Large plain files. The table is found from their two ends, and Arrow splits all that lies between."""

import dataclasses

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from echolet.data.reading.cells import Column
from echolet.data.reading.options import Options
from echolet.data.reading.rows import read_rows
from echolet.data.reading.table import find_table

_END = 16_384  # bytes
_LEAST_SIZE = 8 * _END
_NEWLINE = ord("\n")


def read_bulk(content: bytes, options: Options, notes: list[str]) -> tuple[list[Column], str] | None:
    """The columns and the separator. None unless every line between the ends is a plain row of the table."""
    start, stop = content.find(b"\n", _END) + 1, content.rfind(b"\n", 0, -_END // 4) + 1
    if len(content) < _LEAST_SIZE or not 0 < start < stop or options.encoding or b"\0" in content[:_END]:
        return None
    above = content.count(b"\n", 0, start)
    count = int(np.count_nonzero(np.frombuffer(content, np.uint8)[start:stop] == _NEWLINE))
    own: list[str] = []
    try:
        ends = read_rows(content[:start] + content[stop:], options)
        lines = [line + count * (line > above) for line in ends.lines]
        columns = find_table(dataclasses.replace(ends, lines=lines), options, own)
        cut = int(np.searchsorted(columns[0].lines, above, "right"))
        if columns[0].lines[max(cut - 2, 0) : cut + 1].tolist() != [above - 1, above, above + count + 1]:
            return None
        last = ends.cells[lines.index(above)]
        middle = _split(content, slice(start, stop), ends.separator, len(last), options)
    except ValueError:  # the slow way says what is wrong
        return None
    if len(middle[0]) != count or len(middle) < len(columns) or not _is_plain(middle, len(columns)):
        return None
    lines_of_all = np.insert(columns[0].lines, cut, np.arange(above + 1, above + count + 1))
    notes += own
    texts = (
        pa.concat_arrays([end.text[:cut], *part.chunks, end.text[cut:]])
        for end, part in zip(columns, middle, strict=False)
    )
    return [Column(end.name, text, lines_of_all) for end, text in zip(columns, texts, strict=True)], ends.separator


def _split(content: bytes, part: slice, separator: str, width: int, options: Options) -> list[pa.ChunkedArray]:
    if (b"#" in content and content.find(b"\n#", part.start - 1, part.stop) >= 0) or (
        b'"' in content and b' "' in content[part]
    ):
        raise ValueError("comments, or padded quotes")
    names = list(map(str, range(width)))
    columns = csv.read_csv(
        pa.BufferReader(pa.py_buffer(content)[part]),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).columns
    if content.find(b" ", part.start, part.stop) >= 0 or content.find(b"\t", part.start, part.stop) >= 0:
        columns = list(map(pc.ascii_trim_whitespace, columns))
    if words := options.missing:
        columns = [pc.if_else(pc.is_in(column, pa.array(words)), "NA", column) for column in columns]
    return columns


def _is_plain(columns: list[pa.ChunkedArray], width: int) -> bool:
    """Whether each row has a cell that starts like a value, and nothing past the table's width."""
    if any(pc.max(pc.binary_length(column)).as_py() for column in columns[width:]):
        return False
    doubtful = np.ones(len(columns[0]), bool)
    for column in columns[:width]:
        for first, beyond in ("0", ":"), ("-0", "-:"):  # the colon follows the digits
            doubtful &= ~pc.and_(pc.greater_equal(column, first), pc.less(column, beyond)).to_numpy()
            if not doubtful.any():
                return True
    return False
