"""What the columns of a long table mean, and the calendar that its series share."""

import collections
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa

from echolet._support.arrays import Array
from echolet._support.checks import suggestion
from echolet._support.polars_frames import to_polars
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.inference import commonest
from echolet.data.calendars.labels import as_times
from echolet.data.calendars.patterns import Cycle
from echolet.data.calendars.timeline import calendar_of
from echolet.data.reading.ids import joined_ids, joined_name
from echolet.forecasting.series.covariates import holds_categories, labelled_places
from echolet.forecasting.series.zeros import finest_grid
from echolet.storage.registry import stored

_JUDGED_SERIES = 5  # the longest, whose times give the step
_MOST_LEVELS = 20  # of a column, the commonest, that get a feature


@stored("panel columns")
@dataclass(frozen=True)
class Columns:
    id: str
    time: str
    target: str
    inputs: tuple[str, ...]  # the covariates, those with a known future among them
    future: tuple[str, ...]
    static: tuple[str, ...]
    id_parts: tuple[str, ...] = ()  # if the id is made of several columns. They are static too.

    @classmethod
    def of(cls, params: dict[str, Any]) -> "Columns":
        inputs, future, static = (names_of(params[name]) for name in ("inputs", "future", "static"))
        ids = tuple(params["id"]) if isinstance(params["id"], list | tuple) else (params["id"],)
        if not ids:
            raise ValueError("id names no column.")
        id, parts = (ids[0], ()) if len(ids) == 1 else (joined_name(ids), ids)
        inputs, static = tuple(dict.fromkeys(inputs + future)), tuple(dict.fromkeys(parts + static))
        columns = cls(id, params["time"], params["target"], inputs, future, static, parts)
        if repeated := [name for name, count in collections.Counter(columns.all).items() if count > 1]:
            raise ValueError(f"The column {repeated[0]!r} is named for two roles. Give each column one.")
        return columns

    @property
    def keys(self) -> list[str]:
        """What results are labelled by."""
        return list(dict.fromkeys([*self.ids, self.time, *self.static]))

    @property
    def ids(self) -> list[str]:
        """The user's columns that tell the series apart."""
        return list(self.id_parts or [self.id])

    @property
    def all(self) -> list[str]:
        return [self.id, self.time, self.target, *self.inputs, *self.static]

    @property
    def given(self) -> list[str]:
        """All that a user's table has."""
        return self.all[1:] if self.id_parts else self.all

    def check(self, present: Sequence[Any], needed: Sequence[str] | None = None) -> None:
        for name in self.given if needed is None else needed:
            if name not in present:
                raise ValueError(f"The table has no column {name!r}. {suggestion(name, present)}")


def names_of(given: Any) -> tuple[str, ...]:
    return () if given is None else (given,) if isinstance(given, str) else tuple(given)


def library_of(table: Any) -> str:
    """The name of the library that a table comes from, such as "polars"."""
    if type(table).__module__.startswith("dask"):
        return "dask"
    try:
        return str(nw.from_native(table).implementation.value)
    except TypeError:
        raise ValueError(
            f"The table must be a pandas, Polars or Dask DataFrame with a row for each series and time, not "
            f"{type(table).__name__}."
        ) from None


def as_pandas(table: Any, columns: Columns, needed: Sequence[str] | None = None) -> pd.DataFrame:
    """The named columns, with the id as one. Given those that are ``needed``, it may lack others."""
    if isinstance(table, pd.DataFrame):
        keys = [name for name in table.index.names if name in columns.all and name not in table.columns]
        frame = table.reset_index(keys) if keys else table
        columns.check(list(frame.columns), needed)
    else:
        library_of(table)
        lazy = nw.from_native(table).lazy()
        columns.check(present := lazy.collect_schema().names(), needed)
        frame = lazy.select([name for name in columns.given if name in present]).collect().to_pandas()
    if columns.id_parts:
        return frame.assign(**{columns.id: joined_ids([_as_text(frame[name]) for name in columns.id_parts])})
    return frame


def _as_text(column: pd.Series) -> pd.Series:
    places, labels = labelled_places(column)
    if (places < 0).any():
        raise ValueError(f"Row {places.argmin()} has nothing in column {column.name!r}. Give it an id.")
    return pd.Series(np.array(labels, object)[places], column.index)


def in_library(frame: pd.DataFrame, library: str, polars: str | None) -> Any:
    """Other libraries than pandas take only text for the names of columns. ``polars`` holds the key types."""
    if library == "polars":
        return to_polars(frame, polars)
    if library in ("pandas", "dask"):
        return frame
    table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False)
    return nw.from_arrow(table, backend=library).to_native()  # type: ignore[arg-type]


def times_of(column: pd.Series) -> tuple[Array, pd.Index]:
    """Each row's place among the column's distinct times, or -1 for a blank, and those times."""
    places, distinct = pd.factorize(column)
    times = as_times(pd.Index(distinct, name=column.name))
    if not is_dates(times) and len(times) and (times.dtype.kind not in "iuf" or (times.to_numpy() % 1).any()):
        raise ValueError(f"Column {column.name!r} must hold whole numbers, dates, or text like 2024-01-31.")
    return places, times if is_dates(times) else times.astype(np.int64)


@stored("panel schema")
@dataclass(frozen=True)
class Schema:
    columns: Columns
    calendar: Calendar | None
    step: int  # between times that are numbers
    levels: dict[str, tuple[str, ...]]  # of the categorical columns: those that have a feature
    absent: str = "missing"  # what an absent row stands for

    @classmethod
    def of(cls, frame: pd.DataFrame, columns: Columns, absent: str) -> "Schema":
        places, times = times_of(frame[columns.time])
        codes = pd.factorize(frame[columns.id], sort=True)[0]
        longest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:_JUDGED_SERIES]
        indexes = [times[np.unique(places[(codes == code) & (places >= 0)])].sort_values() for code in longest]
        indexes = [index for index in indexes if len(index) > 1] or [times.sort_values()]
        if absent == "zero":  # no one series need show the step
            indexes = [finest_grid(times.sort_values(), None)]
        levels = {
            name: _levels(frame[name])
            for name in columns.inputs + columns.static
            if name in columns.id_parts or holds_categories(frame[name])
        }
        if not is_dates(times):
            gaps = np.concatenate([np.diff(index) for index in indexes])
            return cls(columns, None, commonest(gaps) if len(gaps) else 1, levels, absent)
        calendars = [(own.with_closures(index), own.step()) for index in indexes if (own := calendar_of(index))]
        if not calendars:
            raise ValueError("The table holds one date only, so it has no step.")
        usual = collections.Counter(step for _, step in calendars).most_common(1)[0][0]
        return cls(columns, next(own for own, step in calendars if step == usual), 1, levels, absent)

    def for_table(self, frame: pd.DataFrame) -> "Schema":
        """For another table, which may write the same times in another way: a month by its end, for instance."""
        times = times_of(frame[self.columns.time])[1].sort_values()
        if not self.calendar or not is_dates(times) or self.calendar.labels_alike(times):
            return self
        own = calendar_of(times)
        return dataclasses.replace(self, calendar=own) if own and own.step() == self.calendar.step() else self

    def ticks(self, times: pd.Index) -> Array:
        if is_dates(times) != (self.calendar is not None):
            kind = "dates" if self.calendar else "numbers"
            raise ValueError(f"Column {self.columns.time!r} must hold {kind}, as it did when the model was fitted.")
        return self.calendar.ticks(times) if self.calendar else times.to_numpy() // self.step

    def times_at(self, ticks: Array, like: pd.Index) -> pd.Index:
        if self.calendar:
            return self.calendar.dates(ticks, like)
        return pd.Index(ticks * self.step + like[0] % self.step, name=like.name)

    def times_after(self, times: pd.Index, place: int, steps: int) -> pd.Index:
        last, calendar = times[place : place + 1], self.calendar
        if calendar is None:
            return pd.Index(last[0] + self.step * np.arange(1, steps + 1), name=last.name)
        on_grid = calendar.dates(calendar.ticks(last), last)
        dates = calendar.following(on_grid, steps)
        steady = calendar.regular and isinstance(calendar.pattern, Cycle) and len(calendar.pattern.slots) == 1
        return dates + (last[0] - on_grid[0]) if steady and isinstance(last, pd.DatetimeIndex) else dates

    def timeline(self, like: pd.Index, first: int, last: int, steps: int) -> tuple[Array, Array, Array]:
        """The ticks, the clock and the local times from one tick to so many steps past another."""
        assert self.calendar
        dates = self.calendar.dates(np.arange(first, last + 1), like)
        dates = dates.append(self.calendar.following(dates[-1:], steps))
        return self.calendar.ticks(dates), self.calendar.clock(dates), self.calendar.local_times(dates)

    def numbers(self, frame: pd.DataFrame, names: Sequence[str]) -> Array:
        """These columns, with one for each level of a categorical one. What is no number is infinite."""
        parts = [np.empty((len(frame), 0))]
        for name in names:
            if name in self.levels:
                places, labels = labelled_places(frame[name])
                parts.append((np.array([*labels, ""])[:, None] == np.array(self.levels[name], str))[places] * 1.0)
            else:
                values = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
                parts.append(np.where(np.isnan(values) & frame[name].notna().to_numpy(), np.inf, values)[:, None])
        return np.concatenate(parts, axis=1)

    def sources(self, names: Sequence[str]) -> list[str]:
        """The column that each of their ``numbers`` comes from."""
        return [name for name in names for _ in self.levels.get(name, [0])]


def _levels(column: pd.Series) -> tuple[str, ...]:
    places, labels = labelled_places(column)
    counts = np.bincount(places[places >= 0], minlength=len(labels))
    return tuple(label for _, label in sorted(zip(-counts, labels, strict=True))[:_MOST_LEVELS])
