"""Reading labelled sequences: the .ts format, the UCR archive's tables, and long tables."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import counted
from echolet.data.reading.options import Options
from echolet.data.reading.reader import Sheet
from echolet.data.reading.rows import decode
from echolet.data.reading.sequence_table import from_long_table
from echolet.data.reading.sources import is_text, opened

_STAMPED = re.compile(r"\([^()]*,([^(),]*)\)")  # (time,value)
_UCR_SEPARATOR = re.compile(r" *[\t,] *| +")


@dataclass(frozen=True)
class Sequences:
    """``labels`` is an array, a list of arrays if they change within a sequence, or None."""

    values: list[Array]
    labels: Any
    notes: list[str]
    ids: pd.Index | None = None  # these three come from long tables only
    channels: list[str] | None = None
    label: str = "label"


def read_sequences(
    source: str | os.PathLike[str],
    *,
    id: str | None = None,
    label: str | None = None,
    inputs: list[str] | None = None,
    **options: Any,
) -> tuple[list[Array], Any]:
    """Read sequences and their labels from a ``.ts`` file, a UCR table or a long table.

    Parameters
    ----------
    source : str or path
    id, label : str, optional
        A long table's columns that tell the sequences apart and that label them. Columns named like ``id`` or
        ``sequence``, and like ``label`` or ``class``, need not be given.
    inputs : list of str, optional
        A long table's channels. All its other numeric columns unless given.
    **options
        Those of ``read_series``, but for ``repeats``. Without a time column, a sequence's rows keep their order.

    Returns
    -------
    sequences : list of arrays (steps, channels)
        Missing values at the end of a sequence are padding, and are cut. Others are filled, with a warning.
    labels : array, list of arrays, or None
        Text, or numbers from a ``.ts`` file of targets. A list holds a label for each step.
    """
    found = read_all(source, id, label, inputs, Options(**options))
    for sentence in found.notes:
        warnings.warn(sentence, stacklevel=2)
    return found.values, found.labels


def read_all(
    source: str | os.PathLike[str], id: str | None, label: str | None, inputs: list[str] | None, options: Options
) -> Sequences:
    for option, value in {"id": id, "label": label, "time": options.time}.items():
        if value is not None and not isinstance(value, str):
            raise ValueError(f"{option}={value!r} is not allowed: it must be the name of one column.")
    if options.repeats:
        raise ValueError("repeats (--repeats) is for a series. The times within a sequence must differ.")
    inputs = [inputs] if isinstance(inputs, str) else inputs
    with opened(source) as content:
        if is_text(content):
            text = enumerate(decode(content, options.encoding).splitlines(), 1)
            lines = [(number, line.strip()) for number, line in text if line.strip()[:1] not in ("", "#", "%")]
            if not lines:
                raise ValueError("The file is empty.")
            if lines[0][1].startswith("@"):
                return _completed(*_from_ts(lines))
            if not (id or label or inputs or options.time) and _is_ucr(lines[0][1]):
                return _completed(*_from_ucr(lines))
        return _completed(*from_long_table(Sheet.of(content, options), id, label, inputs))


def _numbers(cells: list[str], line: int) -> Array:
    try:
        values = np.array([cell if cell.strip() not in ("", "?") else "nan" for cell in cells], float)
    except ValueError as error:
        raise ValueError(
            f"Line {line} has a value that is not a number: {str(error).partition(': ')[2][:40]}."
        ) from None
    if np.isinf(values).any():
        raise ValueError(f"Line {line} has an infinite value. Correct it, or mark it as missing with NaN.")
    return values


def _from_ts(lines: list[tuple[int, str]]) -> tuple[list[Array], Any, list[str]]:
    start = next((place for place, (_, line) in enumerate(lines) if line.lower() == "@data"), len(lines))
    header = {words[0].lower(): words[1:] for words in (line.split() for _, line in lines[:start])}
    if not (cases := lines[start + 1 :]):
        raise ValueError("There are no sequences after a line that says @data.")
    classes, targets, stamped = (
        "".join(header.get(key, [])[:1]).lower() == "true" for key in ("@classlabel", "@targetlabel", "@timestamps")
    )
    declared = {each.casefold() for each in header.get("@classlabel", [])[1:]}
    sequences: list[Array] = []
    labels: list[Any] = []
    for number, line in cases:
        parts = (_STAMPED.sub(r"\1", line) if stamped else line).split(":")
        if classes or targets:
            *parts, label = (part.strip() for part in parts)
            if not parts or (classes and declared and label.casefold() not in declared):
                raise ValueError(f"Line {number} does not end with a colon and a declared label. Is it cut short?")
            labels.append(label if classes else _numbers([label], number)[0])
        channels = [_numbers(part.split(","), number) for part in parts]
        if sequences and len(channels) != sequences[0].shape[1]:
            first = sequences[0].shape[1]
            raise ValueError(f"Line {number} has {counted(len(channels), 'channel')}, but the first case has {first}.")
        sequences.append(np.full((max(map(len, channels)), len(channels)), np.nan))
        for place, channel in enumerate(channels):
            sequences[-1][: len(channel), place] = channel
    return sequences, np.array(labels) if labels else None, [f"Line {number}" for number, _ in cases]


def _ucr_cells(line: str) -> list[str]:
    return line.split("\t") if "\t" in line else _UCR_SEPARATOR.split(line)


def _is_ucr(first_line: str) -> bool:
    """Whether it is a label and then numbers, where a long table has its header."""
    try:
        return len(_numbers(_ucr_cells(first_line)[1:], 1)) > 0
    except ValueError:
        return False


def _from_ucr(lines: list[tuple[int, str]]) -> tuple[list[Array], Any, list[str]]:
    sequences, labels = [], []
    for number, line in lines:
        label, *cells = _ucr_cells(line)
        sequences.append(_numbers(cells, number)[:, None])
        written_out = re.fullmatch(r"[-+]?\d+\.\d*([eE][-+]?\d+)?", label) and float(label).is_integer()
        labels.append(str(int(float(label))) if written_out else label.strip())  # older files write 1 as 1.0000e+00
    return sequences, np.array(labels), [f"Line {number}" for number, _ in lines]


def _completed(
    sequences: list[Array], labels: Any, places: list[str], said: Sequence[str] = (), *names: Any
) -> Sequences:
    """Without padding, and with each other blank filled by the value before it, or else the first after it."""
    blanks = 0
    for number, values in enumerate(sequences):
        known = ~np.isnan(values)
        if not known.any(axis=0).all():
            raise ValueError(f"{places[number]} has no values in channel {known.any(axis=0).argmin()}.")
        end = len(values) if isinstance(labels, list) else np.flatnonzero(known.any(axis=1))[-1] + 1
        blanks += (own := int(np.count_nonzero(~known[:end])))
        sequences[number] = pd.DataFrame(values[:end]).ffill().bfill().to_numpy(copy=True) if own else values[:end]
    notes = [f"Filled {counted(blanks, 'missing value')}, each with the one before it or else the next."]
    return Sequences(sequences, labels, [*said, *notes * bool(blanks)], *names)
