"""Sequences in a long table: a row for each step, with columns that say whose it is and what its label is."""

from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import suggestion
from echolet.data.reading.cells import Column
from echolet.data.reading.columns import find_columns
from echolet.data.reading.dates import holds_dates
from echolet.data.reading.long import groups
from echolet.data.reading.reader import Sheet
from echolet.data.reading.time_column import find_times

_IDS = ("id", "unique_id", "sequence", "sequence_id", "series", "series_id", "case", "case_id")
_LABELS = ("label", "class", "target")
_TIMES = ("time", "t", "step", "timestep", "timestamp", "ds")


def _find(sheet: Sheet, given: str | None, usual: tuple[str, ...], role: str) -> Column | None:
    exact = {column.name: column for column in sheet.columns}
    folded = {column.name.casefold(): column for column in sheet.columns}
    if given is None:
        return next((folded[name] for name in usual if name in folded), None)
    if (found := exact.get(given, folded.get(given.strip().casefold()))) is None:
        raise ValueError(f"There is no column {given!r} for the {role}. {suggestion(given, exact)}")
    return found


def from_long_table(
    sheet: Sheet, id: str | None, label: str | None, inputs: list[str] | None
) -> tuple[list[Array], Any, list[str], list[str], pd.Index, list[str], str]:
    """The sequences, their labels, words for each, notes, the ids, and the names of the channels and of the labels."""
    time, day_first = sheet.options.time, sheet.options.day_first
    ids, labels = _find(sheet, id, _IDS, "ids"), _find(sheet, label, _LABELS, "labels")
    dated = (column for column in sheet.columns if column is not ids and column is not labels and holds_dates(column))
    times = None if time == "none" else _find(sheet, str(time) if time else None, _TIMES, "time") or next(dated, None)
    roles = [column for column in (ids, labels, times) if column is not None]
    for column in roles:
        if (blank := column.cells == "" if column is not times else ~column.present).any():
            raise ValueError(f"Line {column.lines[blank.argmax()]} has nothing in column {column.name!r}.")
    numeric = sheet.numeric() - {column.name for column in roles}
    free = {column.name: column for column in sheet.columns if column.name in numeric}
    if not (channels := find_columns(pd.DataFrame(columns=list(free)), inputs) if inputs else list(free)):
        raise ValueError("There is no column of numbers beside the ids, the times and the labels.")
    mark = sheet.mark(numeric)
    values = np.column_stack([sheet.numbers(free[name], mark) for name in channels])
    rows = groups(pd.Series([0] * len(values) if ids is None else ids.cells, dtype=object))
    if times is not None and (timing := find_times([times], times, day_first, mark, [])):
        order = pd.factorize(timing[1], sort=True)[0]
        for name, own in rows.items():
            rows[name] = own = own[np.argsort(order[own], kind="stable")]
            if (again := np.diff(order[own]) == 0).any():
                hint = " Name the column that tells the sequences apart with id (--id)." * (ids is None)
                raise ValueError(f"{times.quote(own[again.argmax() + 1])}, a time that its sequence already has.{hint}")
    found: Any = None if labels is None else [labels.cells[own].astype(str) for own in rows.values()]
    if found is not None and all((own == own[0]).all() for own in found):
        found = np.array([own[0] for own in found])
    index = pd.Index(list(rows), name="sequence" if ids is None else ids.name)
    places = [f"The sequence {name!r}" for name in rows]
    sequences = [values[own] for own in rows.values()]
    return sequences, found, places, sheet.notes, index, channels, labels.name if labels else "label"
