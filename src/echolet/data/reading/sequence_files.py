"""The formats that hold a sequence on each line: .ts, ARFF and the UCR archive's tables."""

import io
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import counted
from echolet.data.reading.cells import Column
from echolet.data.reading.date_forms import holds_dates
from echolet.data.reading.dates import parse_dates

_STAMPED = re.compile(r"\(([^()]*),([^(),]*)\)")  # (time,value)
_BETWEEN_CHANNELS = re.compile(r":(?![^()]*\))")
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


def _numbers(cells: list[str], line: int) -> Array:
    try:
        values = np.array([cell if cell.strip() not in ("", "?") else "nan" for cell in cells], float)
    except ValueError as error:
        value = str(error).partition(": ")[2][:40]
        raise ValueError(f"Line {line} has a value that is not a number: {value}.") from None
    if np.isinf(values).any():
        raise ValueError(f"Line {line} has an infinite value. Correct it, or mark it as missing with NaN.")
    return values


def _aligned(parts: list[str], line: int) -> list[Array]:
    """Channels of (time,value) pairs, with a step for each time that any of them has."""
    channels = []
    for part in parts:
        if not (pairs := _STAMPED.findall(part)):
            raise ValueError(f"Line {line} has a channel with no (time,value) pair.")
        stamps = Column("time", np.array([stamp.strip() for stamp, _ in pairs], object), np.full(len(pairs), line))
        times = parse_dates(stamps, None, []) if holds_dates(stamps) else _numbers(list(stamps.cells), line)
        channels.append(pd.Series(_numbers([value for _, value in pairs], line), times))
        if not channels[-1].index.is_unique or channels[-1].index.hasnans:
            raise ValueError(f"Line {line} has a time that is missing, or that occurs twice in a channel.")
    if len({each.index.dtype for each in channels}) > 1:
        raise ValueError(f"Line {line} has channels whose times are of different kinds.")
    return list(pd.concat(channels, axis=1, sort=False).sort_index().to_numpy().T)


def _from_arff(lines: list[tuple[int, str]]) -> Sequences:
    """The last attribute is the label. The others are the steps, or a relational one has a row for each channel."""
    from scipy.io import arff

    try:
        cases, header = arff.loadarff(io.StringIO("\n".join(line for _, line in lines)))
        *steps, label = header.names()
        values = [
            np.array(case[0].tolist(), float).T
            if header.types()[0] == "relational"
            else np.array(case.tolist()[:-1], float)[:, None]
            for case in cases
        ]
    except (ValueError, OSError, NotImplementedError, IndexError, StopIteration) as error:
        raise ValueError(f"It looks like ARFF, but not like one of numbers with a label last: {error}") from None
    if not values or not steps or any(np.isinf(each).any() for each in values):
        raise ValueError("It holds no sequences, or an infinite value.")
    labels = np.char.decode(cases[label]) if cases[label].dtype.kind == "S" else cases[label]
    return completed(Sequences(values, labels, []), [f"Line {number}" for number, _ in lines[-len(values) :]])


def from_ts(lines: list[tuple[int, str]]) -> Sequences:
    start = next((place for place, (_, line) in enumerate(lines) if line.lower() == "@data"), len(lines))
    header = {words[0].lower(): words[1:] for words in (line.split() for _, line in lines[:start])}
    if "@attribute" in header:
        return _from_arff(lines)
    if not (cases := lines[start + 1 :]):
        raise ValueError("There are no sequences after a line that says @data.")
    classes, targets, stamped = (
        "".join(header.get(key, [])[:1]).lower() == "true" for key in ("@classlabel", "@targetlabel", "@timestamps")
    )
    declared = {each.casefold() for each in header.get("@classlabel", [])[1:]}
    sequences: list[Array] = []
    labels: list[Any] = []
    for number, line in cases:
        parts = _BETWEEN_CHANNELS.split(line) if "(" in line else line.split(":")
        if classes or targets:
            *parts, label = (part.strip() for part in parts)
            if not parts or (classes and declared and label.casefold() not in declared):
                raise ValueError(f"Line {number} does not end with a colon and a declared label. Is it cut short?")
            labels.append(label if classes else _numbers([label], number)[0])
        channels = _aligned(parts, number) if stamped else [_numbers(part.split(","), number) for part in parts]
        if sequences and len(channels) != sequences[0].shape[1]:
            first = sequences[0].shape[1]
            raise ValueError(f"Line {number} has {counted(len(channels), 'channel')}, but the first case has {first}.")
        sequences.append(np.full((max(map(len, channels)), len(channels)), np.nan))
        for place, channel in enumerate(channels):
            sequences[-1][: len(channel), place] = channel
    found = Sequences(sequences, np.array(labels) if labels else None, [])
    return completed(found, [f"Line {number}" for number, _ in cases])


def _ucr_cells(line: str) -> list[str]:
    return line.split("\t") if "\t" in line else _UCR_SEPARATOR.split(line)


def is_ucr(first_line: str) -> bool:
    """Whether it is a label and then numbers, where a long table has its header."""
    try:
        return len(_numbers(_ucr_cells(first_line)[1:], 1)) > 0
    except ValueError:
        return False


def from_ucr(lines: list[tuple[int, str]]) -> Sequences:
    sequences, labels = [], []
    for number, line in lines:
        label, *cells = _ucr_cells(line)
        sequences.append(_numbers(cells, number)[:, None])
        written_out = re.fullmatch(r"[-+]?\d+\.\d*([eE][-+]?\d+)?", label) and float(label).is_integer()
        labels.append(str(int(float(label))) if written_out else label.strip())  # older files write 1 as 1.0000e+00
    return completed(Sequences(sequences, np.array(labels), []), [f"Line {number}" for number, _ in lines])


def completed(found: Sequences, places: list[str]) -> Sequences:
    """Without padding, and with each other blank filled by the value before it, or else the first after it."""
    sequences, filled = [], 0
    for values, place in zip(found.values, places, strict=True):
        known = ~np.isnan(values)
        if not known.any(axis=0).all():
            raise ValueError(f"{place} has no values in channel {known.any(axis=0).argmin()}.")
        end = len(values) if isinstance(found.labels, list) else np.flatnonzero(known.any(axis=1))[-1] + 1
        blanks = int(np.count_nonzero(~known[:end]))
        filled += blanks
        sequences.append(pd.DataFrame(values[:end]).ffill().bfill().to_numpy(copy=True) if blanks else values[:end])
    note = f"Filled {counted(filled, 'missing value')}, each with the one before it or else the next."
    return replace(found, values=sequences, notes=[*found.notes, note] if filled else found.notes)
