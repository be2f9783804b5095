"""A forecaster's data: one series on a regular grid, and covariates lined up with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_table, carry_forward, holds_sequences
from echolet._support.checks import suggestion
from echolet.data.calendars.continuation import continued
from echolet.data.calendars.timeline import future_index, on_grid
from echolet.models.dataset import Dataset


class MissingFutureError(ValueError):
    """A covariate whose future is known was not given for every step of a forecast."""


def _one_sequence(data: Any, name: str) -> Table:
    if holds_sequences(data):
        raise ValueError(f"{name} holds {len(data)} sequences, but a forecaster takes one, of shape (steps, channels).")
    return as_table(on_grid(data) if isinstance(data, pd.Series | pd.DataFrame) else data, name, missing=True)


def is_dated(table: Table) -> bool:
    return isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex)


def as_data(y: Any, X: Any, name: str = "y", trim: bool = True) -> Dataset:
    """The rows from the first by which every column has been seen, to the last with a target.

    Without covariates, blank rows at the end stay. The covariates' table may run on past the targets'.
    """
    targets = _one_sequence(y, name)
    tables = {name: targets}
    if X is not None:
        tables["X"] = _lined_up(_one_sequence(X, "X"), targets, name)
    if not trim:
        return Dataset((targets,), (tables["X"],) if X is not None else ())
    first = 0
    for label, table in tables.items():
        known = ~np.isnan(table.values[: len(targets)])
        if not known.any(axis=0).all():
            raise ValueError(f"{label} has no values in {table.labels[np.argmin(known.any(axis=0))]}.")
        first = max(first, int(known.argmax(axis=0).max()))
    if X is None:
        return Dataset((targets[first:],))
    stop = len(targets) - int(np.argmax(~np.isnan(targets.values[::-1]).all(axis=1)))
    if first >= stop:
        raise ValueError(f"X begins only after {name} has ended.")
    return Dataset((targets[first:stop],), (tables["X"][first:],))


def _lined_up(inputs: Table, targets: Table, name: str) -> Table:
    """By date if both have dates, and otherwise by position."""
    if not (is_dated(inputs) and is_dated(targets)):
        if len(inputs) < len(targets):
            raise ValueError(f"X has {len(inputs)} steps and {name} has {len(targets)}. X must cover all of {name}.")
        return Table(inputs.values, None, inputs.layout)
    own, theirs = pd.Index(inputs.index), pd.Index(targets.index)
    try:
        later = int((own > theirs[-1]).sum())
    except TypeError:
        raise ValueError(
            f"The dates of X ({own.dtype}) and of {name} ({theirs.dtype}) are of different kinds."
        ) from None
    index = _run_on(theirs, len(theirs) + later)
    return Table(pd.DataFrame(inputs.values, own).reindex(index).to_numpy(), index, inputs.layout)


def future_columns(future: Any, data: Dataset) -> Array:
    """A mask of the covariates that ``future`` names."""
    names = [] if future is None else [future] if isinstance(future, str | int) else list(future)
    if not data.inputs:
        if names:
            raise ValueError(f"future={future!r} names columns of X, but no X was given.")
        return np.zeros(0, bool)
    table = data.inputs[0]
    own, mask = list(table.layout.names or ()), np.zeros(table.channels, bool)
    for name in names:
        if name not in own and (isinstance(name, bool) or name not in range(table.channels)):
            raise ValueError(f"future names {name!r}, which X lacks. {suggestion(name, own or range(table.channels))}")
        mask[own.index(name) if name in own else name] = True
    return mask


def check_future(data: Dataset, future: tuple[bool, ...], steps: int) -> None:
    """Refuse a forecast whose known covariates are not given for each of its steps."""
    if not any(future):
        return
    inputs, rows = data.inputs[0], len(data)
    given = np.zeros((steps, inputs.channels), bool)
    given[: len(inputs) - rows] = ~np.isnan(inputs.values[rows : rows + steps])
    if len(lacking := np.argwhere(~given & np.array(future))):
        step, column = lacking[0]
        when = f" ({future_index(data.index, step + 1)[-1]})" if is_dated(data.targets[0]) else ""
        raise MissingFutureError(
            f"The future values of {inputs.labels[column]} are missing from step {step + 1}{when} of {steps}. "
            "Give them in rows that follow the last target value."
        )


@dataclass(frozen=True)
class Past:
    """Filled values (steps, channels), and filled covariates, whose last row is repeated to cover a horizon more."""

    values: Array
    inputs: Array

    @classmethod
    def of(cls, data: Dataset, horizon: int) -> "Past":
        rows = len(data) + horizon
        inputs = carry_forward(data.inputs[0].values[:rows]) if data.inputs else np.empty((rows, 0))
        return cls(carry_forward(data.targets[0].values), inputs[np.minimum(np.arange(rows), len(inputs) - 1)])

    def __len__(self) -> int:
        return len(self.values)


def ahead(values: Array, times: Array, steps: int | Array) -> Array:
    """The rows that lie these steps, or 1 to this many, after each of ``times``: (times, steps, channels)."""
    return values[times[:, None] + (np.arange(1, steps + 1) if isinstance(steps, int) else steps)]


def trainable(values: Array, start: int, reach: int) -> Array:
    """The origins from ``start`` on whose next ``reach`` values are mostly known.

    Targets that are mostly filled in would teach the readout that the series stands still.
    """
    filled, times = np.cumsum(np.isnan(values).mean(axis=1)), np.arange(start, len(values) - reach)
    if not len(times):
        raise ValueError(
            f"The series has {len(values)} steps, too few to train on after {start} steps of washout and lags. "
            "Lower them or pass a longer series."
        )
    if not len(times := times[filled[times + reach] - filled[times] < reach / 2]):
        raise ValueError(f"Too much of y is missing: no stretch of {reach} steps has more than half its values.")
    return times


def with_inputs(data: Dataset, X: Any) -> Dataset:
    """``data`` with more covariates: rows matched by date, or undated rows that cover it all or follow its end."""
    if not data.inputs:
        raise ValueError("X was given, but the model was fitted without covariates.")
    old, new, rows = data.inputs[0], _one_sequence(X, "X"), len(data)
    if old.layout.names and new.layout.names and not (old.layout.flat and new.layout.flat):
        frame = pd.DataFrame(new.values, new.index, list(new.layout.names)).reindex(columns=list(old.layout.names))
        new = Table(frame.to_numpy(), new.index, old.layout)  # the future of some columns is not needed
    new = new.matched_to(old.layout, old.channels, "X", "the model")
    if is_dated(old) and is_dated(new):
        given = _lined_up(new, data.targets[0], "the history")
        both = pd.DataFrame(given.values, given.index).combine_first(pd.DataFrame(old.values, old.index))
        return Dataset(data.targets, (Table(both.to_numpy(), both.index, old.layout),))
    later = new.values[rows if len(new) > rows else 0 :]
    return Dataset(data.targets, (Table(np.concatenate([old.values[:rows], later]), None, old.layout),))


def updated(data: Dataset, y: Any, X: Any) -> Dataset:
    """``data`` up to the end of ``y``, which holds the whole history or only new rows. ``X`` goes with ``y``."""
    newer = as_data(y, X, trim=False).matched_to(data, "y")
    channels = data.targets[0].channels

    def side_by_side(part: Dataset) -> pd.DataFrame:
        frames = [pd.DataFrame(table.values) for table in part.targets + part.inputs]
        frame = pd.concat(frames, axis=1, ignore_index=True)
        return frame.set_axis(_run_on(part.index, len(frame))) if is_dated(part.targets[0]) else frame

    earlier = side_by_side(data)
    whole = continued(earlier if is_dated(data.targets[0]) else earlier[: len(data)], side_by_side(newer))
    labels = data.targets[0].index
    index = whole.index if is_dated(data.targets[0]) else None if labels is None else _run_on(labels, len(whole))
    values = whole.to_numpy()
    inputs = Table(values[:, channels:], index, data.inputs[0].layout) if data.inputs else None
    return as_data(Table(values[:, :channels], index, data.targets[0].layout), inputs)


def _run_on(index: pd.Index, rows: int) -> pd.Index:
    return index.append(future_index(index, rows - len(index))) if rows > len(index) else index[:rows]


def labelled(data: Dataset, values: Array) -> Any:
    """Rows that follow ``data``, in the kind of object that its targets were."""
    table = data.targets[0]
    return table.layout.wrap(values, None if table.index is None else future_index(table.index, len(values)))
