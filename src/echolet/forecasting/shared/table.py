"""A long table, sorted into its series."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import LARGEST, Array, Layout, Table, check_shapes
from echolet._support.text import counted
from echolet.data.dataset import Dataset
from echolet.forecasting.shared.schema import Schema, times_of
from echolet.storage.registry import stored

NO_VALUES = "It has no values."
_TIMELINES = 16  # that are kept


@stored("panel")
@dataclass(frozen=True, kw_only=True)
class Panel(Dataset):
    """The one table of targets, and of any inputs, holds the series one after another, each oldest first.

    Its length is that of its median series, and cutting it takes as many steps from the end of each.
    """

    schema: Schema
    ids: pd.Index  # sorted
    edges: Array  # of each series' rows
    times: pd.Index  # the distinct ones
    places: Array  # of each row's time among them
    attributes: tuple[pd.Index, ...]  # each static column's value for each series
    faults: dict[Any, str]  # why each series that was left out cannot be read
    library: str  # that the table came from
    polars: str | None  # its key types, if that is Polars
    waiting: "Panel | None" = None  # the series that have rows, but no value yet

    def __post_init__(self) -> None:
        rows = len(self.places)
        check_shapes((self.targets[0].values, (rows, 1)))
        check_shapes(*((each.values, (rows, each.channels)) for each in self.inputs))
        whole = self.edges.dtype.kind == self.places.dtype.kind == "i" and self.places.ndim == 1
        if not whole or self.edges.shape != (len(self.ids) + 1,) or self.edges[-1] != rows:
            raise ValueError("the series do not fill the table")
        if not (self.times.is_monotonic_increasing and self.times.is_unique):
            raise ValueError("the times do not rise")
        lengths = {len(each) for each in self.attributes}
        if lengths - {len(self.ids)} or self.places.max(initial=-1) >= len(self.times):
            raise ValueError("the attributes or the times do not fit the series")

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        schema: Schema,
        library: str = "pandas",
        polars: str | None = None,
        keep_empty: bool = False,
    ) -> "Panel":
        """A series without values is a fault and is kept ``waiting``, unless it is to be kept among the others."""
        columns = schema.columns
        codes, ids = pd.factorize(frame[columns.id], sort=True)
        if (codes < 0).any():
            raise ValueError(f"Row {codes.argmin()} has nothing in column {columns.id!r}. Give it an id.")
        ids = pd.Index(np.asarray(ids), name=columns.id)
        places, times = times_of(frame[columns.time])
        ranks = np.append(np.argsort(times.argsort()), -1)[places].astype(np.int32)
        order = np.lexsort((ranks, codes))
        codes, ranks, times = codes[order].astype(np.int32), ranks[order], times.sort_values()
        values = schema.numbers(frame, [columns.target, *columns.inputs])[order]
        faults = _faults(codes, ranks, values, times, [columns.target, *schema.sources(columns.inputs)])
        empty = [code for code, fault in faults.items() if fault == NO_VALUES]
        waiting = None
        if keep_empty:
            faults = {code: fault for code, fault in faults.items() if fault != NO_VALUES}
        elif empty:
            waiting = Panel.of(frame[frame[columns.id].isin(ids[empty])], schema, keep_empty=True)
        kept = ~np.isin(np.arange(len(ids)), list(faults))
        if faults:
            rows = kept[codes]
            codes, ranks, values, order = codes[rows], ranks[rows], values[rows], order[rows]
        edges = np.append(np.searchsorted(codes, np.flatnonzero(kept)), len(codes))
        latest = frame[list(columns.static)].iloc[order].groupby(codes).last() if columns.static else pd.DataFrame()
        attributes = tuple(pd.Index(np.asarray(latest[name]), name=name) for name in columns.static)
        target = Table(np.ascontiguousarray(values[:, :1]), None, Layout(True, (columns.target,)))
        inputs = (Table(values[:, 1:].copy(), None, Layout(False, None)),) if columns.inputs else ()
        named = dict(zip(ids[list(faults)].tolist(), faults.values(), strict=True))
        own = {"times": times, "places": ranks, "attributes": attributes, "faults": named, "library": library}
        return cls((target,), inputs, schema=schema, ids=ids[kept], edges=edges, polars=polars, waiting=waiting, **own)

    @property
    def values(self) -> Array:
        return self.targets[0].values[:, 0]

    @functools.cached_property
    def ticks(self) -> Array:
        """Of the distinct times."""
        return self.schema.ticks(self.times) if len(self.times) else np.zeros(0, np.int64)

    @functools.cached_property
    def ends(self) -> Array:
        """The row after each series' end. With a known future, rows after its last value hold only that."""
        if not self.schema.columns.future or not len(self.ids):
            return self.edges[1:]
        known = np.flatnonzero(~np.isnan(self.values))
        return known[np.searchsorted(known, self.edges[1:]) - 1] + 1

    @functools.cached_property
    def last_ticks(self) -> Array:
        return self.ticks[self.places[self.ends - 1]]

    @functools.cached_property
    def latest_tick(self) -> int:
        """Of the last value in the table."""
        return int(self.ticks[self.places[~np.isnan(self.values)]].max())

    @functools.cached_property
    def lengths(self) -> Array:
        return self.last_ticks - self.ticks[self.places[self.edges[:-1]]] + 1

    @functools.cached_property
    def static(self) -> Array:
        """The attributes as numbers, (series, columns)."""
        frame = pd.DataFrame({each.name: each.to_numpy() for each in self.attributes}, range(len(self.ids)))
        return self.schema.numbers(frame, self.schema.columns.static)

    def __len__(self) -> int:
        return int(np.median(self.lengths)) if len(self.ids) else 0

    @property
    def index(self) -> pd.Index:
        return self.ids

    def rows(self, number: int) -> slice:
        return slice(self.edges[number], self.edges[number + 1])

    def column(self, name: str) -> pd.Index:
        """Each series' id, or one of its attributes."""
        return next(each for each in (self.ids, *self.attributes) if each.name == name)

    def number_of(self, id: Hashable) -> int | None:
        """An id may be given as its text."""
        found = np.flatnonzero(self.ids.astype(str) == str(id))
        return int(found[0]) if len(found) else None

    def following(self, number: int, steps: int) -> pd.Index:
        """The times after a series' end. A series keeps its own weekday or hour, where it differs from the rest's."""
        return self._times_after(int(self.places[self.ends[number] - 1]), steps)

    @functools.cached_property
    def _times_after(self) -> Callable[[int, int], pd.Index]:
        """Most series end alike, and share the answer."""
        return functools.cache(functools.partial(self.schema.times_after, self.times))

    @functools.cached_property
    def timeline(self) -> Callable[[int, int, int], tuple[Array, Array, Array]]:
        return functools.lru_cache(_TIMELINES)(functools.partial(self.schema.timeline, self.times))

    def take(self, numbers: Array) -> "Panel":
        """These series, by their rising numbers."""
        counts = self.edges[numbers + 1] - self.edges[numbers]
        shifts = self.edges[numbers] - (np.cumsum(counts) - counts)
        return self._part(numbers, counts, np.repeat(shifts, counts) + np.arange(counts.sum()))

    def last_rows(self) -> "Panel":
        """Each series at its end alone."""
        return self._part(np.arange(len(self.ids)), np.ones(len(self.ids), np.int64), self.ends - 1)

    def head(self, rows: int) -> "Panel":
        return self.before(len(self) - rows)

    def before(self, steps: int) -> "Panel":
        """Each series as it was so many steps before its end. Any known future stays."""
        return self.until(self.last_ticks - steps) if steps > 0 else self

    def until(self, ticks: Array | int) -> "Panel":
        """Likewise, as they were at one tick, or each at its own."""
        counts = np.diff(self.edges)
        later = self.ticks[self.places] > np.repeat(np.broadcast_to(ticks, counts.shape), counts)
        values = np.where(later, np.nan, self.values)
        alive = np.repeat(np.add.reduceat(~np.isnan(values), self.edges[:-1]) > 0, counts)
        blanked = dataclasses.replace(self, targets=(dataclasses.replace(self.targets[0], values=values[:, None]),))
        rows = alive if self.schema.columns.future else alive & ~later
        counts = np.add.reduceat(rows, self.edges[:-1], dtype=np.int64)
        return blanked._part(counts > 0, counts[counts > 0], rows)

    def _part(self, kept: Array, counts: Array, rows: Array) -> "Panel":
        """The ``kept`` series, with so many of these rows each."""
        targets, inputs = (
            tuple(dataclasses.replace(t, values=t.values[rows]) for t in own) for own in (self.targets, self.inputs)
        )
        attributes, edges = tuple(each[kept] for each in self.attributes), np.append(0, np.cumsum(counts))
        own = {"ids": self.ids[kept], "edges": edges, "places": self.places[rows], "attributes": attributes}
        return dataclasses.replace(self, targets=targets, inputs=inputs, waiting=None, **own)  # type: ignore[arg-type]

    def as_table(self, waiting: bool = True) -> pd.DataFrame:
        """A category too rare to have had a feature becomes a blank, which the model reads in the same way."""
        schema, columns, counts = self.schema, self.schema.columns, np.diff(self.edges)
        table = {
            columns.id: self.ids.repeat(counts),
            columns.time: self.times[self.places],
            columns.target: self.values,
        }
        sources = np.array(schema.sources(columns.inputs))
        for name in columns.inputs:
            values = self.inputs[0].values[:, sources == name]
            if name in schema.levels:
                levels = np.array(schema.levels[name], object)
                table[name] = np.where(values.any(axis=1), levels[values.argmax(axis=1)], None)
            else:
                table[name] = values[:, 0]
        own = pd.DataFrame(table | {each.name: each.repeat(counts) for each in self.attributes})
        if not waiting or self.waiting is None:
            return own
        return pd.concat([own, self.waiting.as_table()], ignore_index=True)

    def describe(self) -> str:
        size = f"{len(self.ids):,} series of {self.schema.columns.target} in {counted(len(self.places), 'row')}"
        layout = zlib.crc32(repr((self.ids.astype(str).tolist(), [each.tolist() for each in self.attributes])).encode())
        return f"{size}, checksum {self._checksum()}{zlib.crc32(self.ticks[self.places].tobytes(), layout):08x}"


def _faults(codes: Array, ranks: Array, values: Array, times: pd.Index, sources: list[str]) -> dict[int, str]:
    """By the number of each series that cannot be read."""
    faults = {}

    def firsts(rows: Array) -> Iterable[int]:
        found = np.flatnonzero(rows)
        return found[np.unique(codes[found], return_index=True)[1]].tolist()

    for code in np.flatnonzero(np.bincount(codes, ~np.isnan(values[:, 0])) == 0).tolist():
        faults[code] = NO_VALUES
    wild = np.abs(values) > LARGEST
    for row in firsts(wild.any(axis=1) & (ranks >= 0)):
        faults[int(codes[row])] = (
            f"Column {sources[wild[row].argmax()]!r} holds no usable number at {times[ranks[row]]}."
        )
    for row in firsts(np.append((np.diff(codes) == 0) & (np.diff(ranks) == 0) & (ranks[1:] >= 0), False)[: len(codes)]):
        faults[int(codes[row])] = f"The time {times[ranks[row]]} occurs more than once."
    for row in firsts(ranks < 0):
        faults[int(codes[row])] = "One of its rows has no time."
    return faults


def no_series(faults: dict[Any, str]) -> ValueError:
    first = next((f" The first, {id!r}: {fault}" for id, fault in faults.items()), "")
    return ValueError(f"The table holds no series that can be used.{first}")


def seed_of(id: Hashable) -> int:
    """A number that depends on nothing but the id, so that no result depends on how the table is split."""
    return zlib.crc32(str(id).encode()) * 2654435761 % 2**32


def sampled(ids: Iterable[Hashable], count: int) -> Array:
    """The rising places of at most so many ids, which are the same in any order."""
    ranked = sorted((seed_of(id), str(id), place) for place, id in enumerate(ids))
    return np.sort(np.array([place for *_, place in ranked[:count]], np.int64))
