"""Reading labelled sequences, from a format of their own or from a long table."""

import os
import warnings
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.data.reading.cells import Column, column_named
from echolet.data.reading.columns import find_columns
from echolet.data.reading.date_forms import holds_dates
from echolet.data.reading.long import groups
from echolet.data.reading.options import Options
from echolet.data.reading.reader import Sheet
from echolet.data.reading.rows import decode
from echolet.data.reading.sequence_files import Sequences, completed, from_ts, from_ucr, is_ucr
from echolet.data.reading.sources import is_text, opened
from echolet.data.reading.time_column import find_times

# The usual names of a long table's columns.
_IDS = ("id", "unique_id", "sequence", "sequence_id", "series", "series_id", "case", "case_id")
_LABELS = ("label", "class", "target")
_TIMES = ("time", "t", "step", "timestep", "timestamp", "ds")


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
                return from_ts(lines)
            if not (id or label or inputs or options.time) and is_ucr(lines[0][1]):
                return from_ucr(lines)
        return _from_long_table(Sheet.of(content, options), id, label, inputs)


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
    return completed(found, [f"The sequence {name!r}" for name in rows])
