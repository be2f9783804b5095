"""Reading labelled sequences: the .ts and ARFF formats, the UCR archive's tables, and long tables."""

import io
import os
import re
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import counted
from echolet.data.reading.cells import Column, column_named
from echolet.data.reading.columns import find_columns
from echolet.data.reading.dates import holds_dates, parse_dates
from echolet.data.reading.long import groups
from echolet.data.reading.options import Options
from echolet.data.reading.reader import Sheet
from echolet.data.reading.rows import decode
from echolet.data.reading.sources import is_text, opened
from echolet.data.reading.time_column import find_times

_STAMPED = re.compile(r"\(([^()]*),([^(),]*)\)")  # (time,value)
_BETWEEN_CHANNELS = re.compile(r":(?![^()]*\))")
_UCR_SEPARATOR = re.compile(r" *[\t,] *| +")
# The usual names of a long table's columns.
_IDS = ("id", "unique_id", "sequence", "sequence_id", "series", "series_id", "case", "case_id")
_LABELS = ("label", "class", "target")
_TIMES = ("time", "t", "step", "timestep", "timestamp", "ds")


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
    """Read sequences and their labels from a ``.ts`` or ARFF file, a UCR table or a long table.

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
                return _from_ts(lines)
            if not (id or label or inputs or options.time) and _is_ucr(lines[0][1]):
                return _from_ucr(lines)
        return _from_long_table(Sheet.of(content, options), id, label, inputs)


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
    return _completed(Sequences(values, labels, []), [f"Line {number}" for number, _ in lines[-len(values) :]])


def _from_ts(lines: list[tuple[int, str]]) -> Sequences:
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
    return _completed(found, [f"Line {number}" for number, _ in cases])


def _ucr_cells(line: str) -> list[str]:
    return line.split("\t") if "\t" in line else _UCR_SEPARATOR.split(line)


def _is_ucr(first_line: str) -> bool:
    """Whether it is a label and then numbers, where a long table has its header."""
    try:
        return len(_numbers(_ucr_cells(first_line)[1:], 1)) > 0
    except ValueError:
        return False


def _from_ucr(lines: list[tuple[int, str]]) -> Sequences:
    sequences, labels = [], []
    for number, line in lines:
        label, *cells = _ucr_cells(line)
        sequences.append(_numbers(cells, number)[:, None])
        written_out = re.fullmatch(r"[-+]?\d+\.\d*([eE][-+]?\d+)?", label) and float(label).is_integer()
        labels.append(str(int(float(label))) if written_out else label.strip())  # older files write 1 as 1.0000e+00
    return _completed(Sequences(sequences, np.array(labels), []), [f"Line {number}" for number, _ in lines])


def _column(sheet: Sheet, given: str | None, usual: tuple[str, ...], role: str) -> Column | None:
    if given is not None:
        return column_named(sheet.columns, given, role)
    folded = {column.name.casefold(): column for column in sheet.columns}
    return next((folded[name] for name in usual if name in folded), None)


def _from_long_table(sheet: Sheet, id: str | None, label: str | None, inputs: list[str] | None) -> Sequences:
    """A row for each step, with columns that say whose it is and what its label is."""
    ids = _column(sheet, id, _IDS, "the ids")
    labels = _column(sheet, label, _LABELS, "the labels")
    time, times = sheet.options.time, None
    if time != "none":
        dated = (each for each in sheet.columns if each is not ids and each is not labels and holds_dates(each))
        times = _column(sheet, str(time) if time else None, _TIMES, "the time") or next(dated, None)
    roles = [column for column in (ids, labels, times) if column is not None]
    for column in roles:
        if (blank := column.cells == "" if column is not times else ~column.present).any():
            raise ValueError(f"Line {column.lines[blank.argmax()]} has nothing in column {column.name!r}.")
    numeric = sheet.numeric() - {column.name for column in roles}
    free = {column.name: column for column in sheet.columns if column.name in numeric}
    if not (channels := find_columns(pd.DataFrame(columns=list(free)), inputs) if inputs else list(free)):
        raise ValueError("There is no column of numbers beside the ids, the times and the labels.")
    mark = sheet.decimal_mark(numeric)
    numbers, faults = sheet.numbers([free[name] for name in channels], mark)
    if faults:  # all channels are asked for
        raise ValueError(next(iter(faults.values())))
    values = np.column_stack(list(numbers.values()))
    rows = groups(pd.Series([0] * len(values) if ids is None else ids.cells, dtype=object))
    if times is not None and (timing := find_times([times], times, sheet.options.order, mark or ".", [])):
        order = pd.factorize(timing[1], sort=True)[0]
        for name, own in rows.items():
            rows[name] = own = own[np.argsort(order[own], kind="stable")]
            if (again := np.diff(order[own]) == 0).any():
                hint = " Name the column that tells the sequences apart with id (--id)." if ids is None else ""
                raise ValueError(f"{times.quote(own[again.argmax() + 1])}, a time that its sequence already has.{hint}")
    targets: Any = None if labels is None else [labels.cells[own].astype(str) for own in rows.values()]
    if targets is not None and all((own == own[0]).all() for own in targets):
        targets = np.array([own[0] for own in targets])
    index = pd.Index(list(rows), name="sequence" if ids is None else ids.name)
    sequences = [values[own] for own in rows.values()]
    found = Sequences(sequences, targets, sheet.notes, index, channels, labels.name if labels else "label")
    return _completed(found, [f"The sequence {name!r}" for name in rows])


def _completed(found: Sequences, places: list[str]) -> Sequences:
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
