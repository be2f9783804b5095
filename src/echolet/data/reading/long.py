"""Many series in one long table, with a column that says whose each row is."""

import dataclasses
import functools
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import as_pandas
from echolet._support.checks import suggestion
from echolet.data.calendars.labels import as_times, is_times
from echolet.data.reading.cells import Column, column_named
from echolet.data.reading.columns import ABSENT_ROWS, FAULTS, check_sound
from echolet.data.reading.date_forms import holds_dates
from echolet.data.reading.dates import shown_order
from echolet.data.reading.ids import joined_ids, joined_name, parts_of
from echolet.data.reading.options import Options
from echolet.data.reading.reader import Sheet
from echolet.data.reading.sources import opened

# The layout that needs no options.
ID = "unique_id"
TIME = "ds"
TARGET = "y"


@dataclass(frozen=True)
class LongTable:
    """The series in the order of their first rows. One that cannot be used is the reason why, as text."""

    id: Hashable
    columns: list[str]
    series: dict[Hashable, pd.DataFrame | str]
    notes: list[str]
    id_parts: Sequence[str] = ()  # if the id is made of several columns

    def using(self, names: Sequence[str]) -> "LongTable":
        """With the fault in place of each series that has one in these columns."""
        series = dict(self.series)
        for id, own in self.series.items():
            try:
                if not isinstance(own, str):
                    check_sound(own, names)
            except ValueError as error:
                series[id] = str(error)
        if all(isinstance(own, str) for own in series.values()):
            raise ValueError(next(iter(series.values())))
        return dataclasses.replace(self, series=series)

    @property
    def frames(self) -> dict[Hashable, pd.DataFrame]:
        return {id: own for id, own in self.series.items() if not isinstance(own, str)}

    @property
    def faults(self) -> dict[Hashable, str]:
        return {id: own for id, own in self.series.items() if isinstance(own, str)}

    def as_frame(self, time: str | None = None) -> tuple[pd.DataFrame, str]:
        """Its series in one frame, and the name of their time."""
        frames = self.frames
        time = time or next(iter(frames.values())).index.name or TIME
        for id, own in frames.items():  # a panel tells an absent row from a blank one
            frames[id] = own.dropna(how="all") if own.attrs.get(ABSENT_ROWS) else own.copy(deep=False)
            frames[id].attrs = {}  # or pandas compares every series' notes
        frame = pd.concat(frames, names=[self.id, time]).reset_index()
        if self.id_parts:
            parts = pd.DataFrame(map(parts_of, map(str, frames)), list(frames), list(self.id_parts))
            frame = frame.join(parts, on=self.id)
        return frame, time


def read_many(
    source: str | os.PathLike[str], *, id: str = ID, required: Sequence[str] = (), **options: Any
) -> LongTable:
    """Read a long table of many series, as the command does.

    Parameters
    ----------
    source : str or path
        A file, or "-" for standard input.
    id : str
        The column that tells the series apart, or several with commas between.
    required : list of str
        A series with a fault in one of these columns is left out. Any other faulty column is only dropped.
    **options
        Those of ``read_series``, except ``columns``.

    Returns
    -------
    LongTable
        ``frames`` has each series by its id, and ``faults`` says why any other was left out. ``as_frame()`` gives
        them in one frame, and the name of its column of times. ``id`` names its column of ids, and ``id_parts`` the
        columns that the ids were made of, if there are several.
    """
    with opened(source) as content:
        table = _interpret(Sheet.of(content, Options(**options)), id)
    if not isinstance(table, LongTable):
        raise ValueError("id must name the column that tells the series apart.")
    return table.using(required)


def read_table(source: str, id: str | None, options: Options) -> pd.DataFrame | LongTable:
    """A long table if ``id`` is given or the columns show the usual layout, and otherwise one series."""
    with opened(source) as content:
        return _interpret(Sheet.of(content, options), id)


def _interpret(sheet: Sheet, id: str | None) -> pd.DataFrame | LongTable:
    names = {column.name.casefold() for column in sheet.columns}
    if id is None and not {ID, TIME} <= names:
        return sheet.frame(sheet.numeric(), keep_steps=True)
    typed = [ID] if id is None else [id] if id.strip().casefold() in names else id.split(",")
    parts = [column_named(sheet.columns, name, "--id") for name in typed]
    for part in parts:
        if (blank := part.cells == "").any():
            raise ValueError(f"Line {part.lines[blank.argmax()]} has nothing in column {part.name!r}. Give it an id.")
    cells = [pd.Series(part.cells, dtype=object) for part in parts]
    ids, id_names = cells[0] if len(parts) == 1 else joined_ids(cells), [part.name for part in parts]
    rest = Sheet([each for each in sheet.columns if each not in parts], sheet.separator, sheet.options, [])
    time = sheet.options.time or (TIME if TIME in names else None)
    numeric = rest.numeric()
    options = dataclasses.replace(sheet.options, time=time, decimal=rest.decimal_mark(numeric))
    shown = (shown_order(each) for each in rest.columns if holds_dates(each))  # one series may show the order for all
    if not options.order and (order := next(filter(None, shown), None)):
        options = dataclasses.replace(
            options, year_first=order == "ymd", day_first={"dmy": True, "mdy": False}.get(order)
        )
    as_written = dataclasses.replace(rest, options=dataclasses.replace(options, keep_codes=True), notes=[])

    @functools.cache
    def in_all_series(name: str) -> np.ndarray:
        values, _ = as_written.numbers([each for each in rest.columns if each.name == name], options.decimal)
        return values.get(name, np.empty(0))

    series: dict[Hashable, pd.DataFrame | str] = {}
    for name, rows in groups(ids).items():
        columns = [Column(each.name, each.text.take(rows), each.lines[rows]) for each in rest.columns]
        try:
            series[name] = Sheet(columns, sheet.separator, options, [], in_all_series).frame(numeric, keep_steps=True)
        except ValueError as error:
            series[name] = str(error)
    frames = [each for each in series.values() if not isinstance(each, str)]
    if not frames:
        raise ValueError(next(iter(series.values())))
    found = {name for frame in frames for name in (*frame.columns, *frame.attrs.get(FAULTS, ()))}
    names_in_order = dict.fromkeys([*(each.name for each in rest.columns if each.name in found), *frames[0].columns])
    return LongTable(joined_name(id_names), list(names_in_order), series, sheet.notes, id_names * (len(parts) > 1))


def groups(ids: pd.Series) -> dict[Hashable, np.ndarray]:
    codes, names = pd.factorize(ids)
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(names.tolist(), rows, strict=True))


def split_frame(table: pd.DataFrame, id: Hashable, time: Hashable | None, columns: list[str] | None) -> LongTable:
    """The ``columns`` of each series, or all the others, indexed by ``time``, or in the table's order without it."""
    if not isinstance(table := as_pandas(table), pd.DataFrame) or table.empty:
        raise ValueError("The table must be a DataFrame with a row for each series and time.")
    table = table.reset_index([name for name in table.index.names if name is not None and name not in table.columns])
    if columns is None:
        columns = [name for name in table.columns if name not in (id, time)]
    for name in [id, *([] if time is None else [time]), *columns]:
        if name not in table.columns:
            raise ValueError(f"The table has no column {name!r}. {suggestion(name, map(str, table.columns))}")
    if (blank := table[id].isna().to_numpy()).any():
        raise ValueError(f"Row {blank.argmax()} has nothing in column {id!r}. Give it an id.")
    values = table[columns].reset_index(drop=True)
    if time is not None:
        values.index = _times(table[time])

    def own(rows: np.ndarray) -> pd.DataFrame | str:
        frame = values.iloc[rows]
        if frame.index.hasnans:
            return f"Row {rows[frame.index.isna().argmax()]} has nothing in column {time!r}."
        if not frame.index.is_unique:
            return f"The time {frame.index[frame.index.duplicated()][0]} occurs more than once."
        return frame.reset_index(drop=True) if time is None else frame.sort_index()

    return LongTable(id, columns, {name: own(rows) for name, rows in groups(table[id]).items()}, [])


def _times(column: pd.Series) -> pd.Index:
    if not is_times(times := as_times(pd.Index(column))):
        raise ValueError(f"Column {column.name!r} must hold numbers, dates, or text like 2024-01-31.")
    return times
