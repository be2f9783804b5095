"""Turning what users pass as a series into (steps, channels) floats, and results back into their kind."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from echolet._support.checks import check_integer
from echolet._support.polars_frames import is_polars, key_types, time_column

Array = NDArray[Any]

LARGEST = 1e140  # sums of squares of larger values would overflow


@dataclass(frozen=True)
class Layout:
    """How a series was given: whether it was 1-D, and its column names if it came from a table that has any."""

    flat: bool
    names: tuple[Hashable, ...] | None
    polars: str | None = None  # the key types, if it came from Polars

    def labels(self, channels: int) -> list[str]:
        """A printable name for each channel."""
        names = self.names or (None,) * channels
        return [f"column {i}" if name is None else str(name) for i, name in enumerate(names)]

    def wrap(self, values: Array, index: pd.Index | None) -> Any:
        """``values`` (steps, channels) in this layout; a pandas object if there is an index."""
        if index is None:
            return values[:, 0] if self.flat else values
        if self.flat:
            return pd.Series(values[:, 0], index, name=self.names[0] if self.names else None)
        return pd.DataFrame(values, index, self.names and list(self.names))


@dataclass(frozen=True)
class Table:
    """One sequence."""

    values: Array
    index: pd.Index | None
    layout: Layout

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | Array) -> "Table":
        return Table(self.values[rows], None if self.index is None else self.index[rows], self.layout)

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    @property
    def labels(self) -> list[str]:
        return self.layout.labels(self.channels)

    def unwrapped(self) -> Any:
        """The kind of object that the user gave."""
        return self.layout.wrap(self.values, self.index)

    def followed_by(self, later: "Table") -> "Table":
        index = None if self.index is None or later.index is None else self.index.append(later.index)
        return Table(np.concatenate([self.values, later.values]), index, self.layout)

    def matched_to(self, layout: Layout, channels: int, name: str, owner: str) -> "Table":
        """This table with its channels as they were in training: by name if both have names, else by position."""
        mine, trained = self.layout.names, layout.names
        if mine and trained and mine != trained and not (self.layout.flat and channels == 1):
            if missing := [column for column in trained if column not in mine]:
                raise ValueError(f"{name} lacks the columns {missing} that were fitted on. It has {list(mine)}.")
            values = self.values[:, [mine.index(column) for column in trained]]
            return Table(values, self.index, Layout(layout.flat, trained, self.layout.polars))
        if self.channels != channels:
            raise ValueError(
                f"{name} has {self.channels} features, but {owner} is expecting {channels} features as input."
            )
        return self


def as_pandas(data: Any) -> Any:
    """A table or a column of any library that Narwhals knows. Anything else is returned as it is."""
    if isinstance(data, np.ndarray | pd.Series | pd.DataFrame | list):
        return data
    own = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(own, nw.LazyFrame):
        own = own.collect()
    return own.to_pandas() if isinstance(own, nw.DataFrame | nw.Series) else data


def with_time_index(data: Any) -> tuple[Any, bool]:
    """``as_pandas``, and whether the rows have labels. A table that can have no index is labelled by its times."""
    if isinstance(data, pd.Series | pd.DataFrame):
        return data, True
    data = as_pandas(data)
    time = time_column(data) if isinstance(data, pd.DataFrame) else None
    return (data, False) if time is None else (data.set_index(time), True)


def _floats(data: Any, name: str) -> Array:
    if hasattr(data, "toarray"):
        raise ValueError(f"{name} is a sparse matrix, which is not supported. Pass {name}.toarray().")
    if isinstance(data, pd.Series | pd.DataFrame):
        frame = data.to_frame() if isinstance(data, pd.Series) else data
        for column, kind in frame.dtypes.items():
            if kind.kind in "mM":
                raise ValueError(f"Column {column!r} of {name} holds times. Make it the index, or leave it out.")
        data = data.to_numpy() if all(isinstance(k, np.dtype) for k in frame.dtypes) else data.to_numpy(na_value=np.nan)
    try:
        raw = np.asarray(data)
        if raw.dtype.kind in "cmM":
            raise ValueError("Complex data not supported, nor are times")
        values = raw.astype(np.float64, order="C")
    except ValueError as error:
        raise ValueError(f"{name} must be a series of real numbers: {error}.") from None
    return np.where(np.ma.getmaskarray(data), np.nan, values) if np.ma.isMaskedArray(data) else values


def as_table(data: Any, name: str, *, missing: bool = False) -> Table:
    """A private copy of one sequence. NaN is refused unless ``missing`` allows it; infinity always is."""
    if isinstance(data, Table):
        return data
    if data is None:
        raise ValueError(f"This call requires {name} to be passed, but the target {name} is None.")
    given = data
    data, labelled = with_time_index(given)
    values = _floats(data, name)
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have the shape (steps,) or (steps, channels), not {values.shape}.")
    if values.size == 0:
        what = "feature(s)" if len(values) else "sample(s)"
        raise ValueError(f"{name} has 0 {what} (shape={values.shape}) while a minimum of 1 is required.")
    index, names = data.index if labelled else None, None
    if isinstance(data, pd.Series | pd.DataFrame):
        names = (data.name,) if values.ndim == 1 else tuple(data.columns)
    polars = key_types(given, [] if index is None else [index.name])
    table = Table(values.reshape(len(values), -1), index, Layout(values.ndim == 1, names, polars))
    size = np.abs(table.values)
    bad = size > LARGEST if missing else ~(size <= LARGEST)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        value = table.values[row, column]
        label = column if not names or names[column] is None else names[column]
        where = f"row {row}" if index is None else f"row {row} ({index[row]})"
        raise ValueError(
            f"{name} holds {'NaN' if np.isnan(value) else value} at {where}, column {label}. "
            f"Values must be numbers below {LARGEST:g} in size: fill it in, for instance with the one before."
        )
    return table


def holds_sequences(data: Any) -> bool:
    """A list of arrays is many sequences, and so is anything 3-D or ragged. Even nested lists are one table."""
    if isinstance(data, np.ndarray):
        return data.ndim == 3
    if not isinstance(data, list | tuple) or not data:
        return False
    if all(isinstance(item, list | tuple) for item in data):
        return len({len(item) for item in data}) > 1 or np.ndim(data[0]) > 1
    return all(isinstance(item, Table) or is_polars(item) or np.ndim(item) > 0 for item in data)


def as_tables(data: Any, name: str, *, missing: bool = False) -> list[Table]:
    """One or many sequences, all with the channels of the first."""
    if not holds_sequences(data):
        return [as_table(data, name, missing=missing)]
    tables = [as_table(item, f"{name}[{i}]", missing=missing) for i, item in enumerate(data)]
    first = tables[0]
    return [t.matched_to(first.layout, first.channels, f"{name}[{i}]", f"{name}[0]") for i, t in enumerate(tables)]


def known_values(values: Array) -> Array:
    return values[~np.isnan(values)]


def carry_forward(values: Array) -> Array:
    """Replace each NaN by the last value before it in its column. Leading ones stay."""
    return pd.DataFrame(values).ffill().to_numpy(copy=True) if np.isnan(values).any() else values


def rows_held(values: Array) -> Array:
    """For each value, the rows since its column was last known. The row before the first counts as known."""
    rows = np.arange(1, len(values) + 1)[:, None]
    return rows - np.maximum.accumulate(np.where(np.isnan(values), 0, rows))


def spread_out(values: Array, places: Array, blank: float = np.nan) -> Array:
    """The rows at these rising places, with blank ones between."""
    if places[-1] + 1 == len(values):
        return values
    whole = np.full((places[-1] + 1, *values.shape[1:]), blank)
    whole[places] = values
    return whole


def trailing_mean(values: Array, span: int) -> Array:
    """Of the known values among the last ``span`` at each row, or 0."""
    sums = np.cumsum([np.nan_to_num(values), ~np.isnan(values)], axis=1)
    sums[:, span:] = sums[:, span:] - sums[:, :-span]
    return sums[0] / np.maximum(sums[1], 1)


def check_shapes(*pairs: tuple[Any, tuple[int, ...]]) -> None:
    for array, shape in pairs:
        if array.shape != shape or array.dtype != np.float64:
            raise ValueError(f"an array of {array.dtype} has the shape {array.shape} where floats {shape} belong")


def check_steps(steps: Array, first: int) -> None:
    if steps.dtype != np.int64 or steps.ndim != 1 or steps[0] != first or (steps[1:] <= steps[:-1]).any():
        raise ValueError(f"the lags or steps do not rise from {first}")


def generator(random_state: int | None) -> np.random.Generator:
    return np.random.default_rng(None if random_state is None else check_integer("random_state", random_state, 0))
