"""Checking sequences that pair up step by step: inputs, which may be absent, targets, and a weight for each row."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from echolet._support.arrays import Array, Layout, Table, as_table, as_tables, holds_sequences
from echolet.data.calendars.labels import row_order
from echolet.data.dataset import Dataset, joined
from echolet.data.rows import beside, fully_beside
from echolet.validation.losses import Spread


def has_target(data: Dataset) -> Array:
    """Marks the rows that have all their targets, and some weight."""
    return ~np.isnan(joined(data.targets)).any(axis=1) & (data.row_weights > 0)


def weighted_r2(truth: Array, predicted: Array, weights: Array) -> float:
    """The mean over the columns, each on the rows in which it is known and has weight."""
    known = ~np.isnan(truth) & (weights[:, None] > 0)
    if not known.any():
        raise ValueError("y is NaN in every row that has weight, so there is nothing to score.")
    scores = []
    for column in np.flatnonzero(known.any(axis=0)):
        true, guessed, share = (a[known[:, column]] for a in (truth[:, column], predicted[:, column], weights))
        variance = np.average((true - true[0] - np.average(true - true[0], weights=share)) ** 2, weights=share)
        spread = Spread(np.array([len(true)]), np.ptp(true, keepdims=True), np.array([variance]))
        scores.append(spread.r2(np.array([np.average((guessed - true) ** 2, weights=share)])))
    return float(np.mean(scores))


def no_input(steps: int, like: Table | None = None) -> Table:
    if like is None:
        return Table(np.empty((steps, 0)), None, Layout(False, None))
    return Table(np.empty((steps, 0)), like.index, Layout(False, None, like.layout.polars))


def paired(X: Any, y: Any, sample_weight: Any = None, names: tuple[str, str] = ("X", "y")) -> Dataset:
    """The rows of ``X``, oldest first, with their targets and weights. Without ``X``, the inputs have no channels."""
    inputs = None if X is None else as_tables(X, names[0])
    targets = as_tables(y, names[1], missing=True)
    inputs = inputs or [no_input(len(table), table) for table in targets]
    if len(inputs) != len(targets):
        raise ValueError(f"{names[0]} holds {len(inputs)} sequences and {names[1]} {len(targets)}. They must pair up.")
    weights = None if sample_weight is None else _weights(sample_weight, targets)
    for number, own in enumerate(inputs):
        which = f"[{number}]" if len(inputs) > 1 else ""
        both = names[1] + which, names[0] + which
        order = row_order(own.index, both[1])
        if weights:
            weights[number] = beside(weights[number], own, both)[order]
        targets[number] = beside(targets[number], own, both)[order]
        inputs[number] = own[order]
    row_weights = np.nan_to_num(joined(tuple(weights))[:, 0]) if weights else None
    return Dataset(tuple(targets), tuple(inputs), row_weights)


def _weights(given: Any, targets: list[Table]) -> list[Table]:
    """With the labels of the targets."""
    parts = [as_table(part, "sample_weight") for part in (given if holds_sequences(given) else [given])]
    if len(parts) != len(targets) or any(map(_misshapen, parts, targets)):
        shapes = ", ".join(str(part.values.shape[: 1 + (part.channels > 1)]) for part in parts)
        raise ValueError(
            f"sample_weight has the shape {shapes}. It needs one number a step, in an array for each sequence: "
            f"{', '.join(str((len(table),)) for table in targets)}."
        )
    weights = joined(tuple(parts))[:, 0]
    if (weights < 0).any():
        raise ValueError(f"sample_weight holds {weights.min():g} at row {weights.argmin()}. It must not be negative.")
    return [
        dataclasses.replace(fully_beside(part, table, ("sample_weight", "y")), index=table.index)
        for part, table in zip(parts, targets, strict=True)
    ]


def _misshapen(weights: Table, targets: Table) -> bool:
    return weights.channels > 1 or (weights.index is None and len(weights) != len(targets))


def warm(data: Dataset, washout: int) -> Array:
    """Marks the rows past the washout, of which a short sequence loses only half its length."""
    return np.concatenate([np.arange(len(table)) >= min(washout, len(table) // 2) for table in data.targets])


def with_histories(tables: list[Table], history: Any, target_history: Any) -> Iterator[tuple[Table, Any, Any]]:
    """Each sequence with its earlier inputs and outputs, or None for those. A number of steps counts as inputs."""
    inputs = (
        [history] if np.isscalar(history) else None if history is None else as_tables(history, "history", missing=True)
    )
    targets = None if target_history is None else as_tables(target_history, "target_history", missing=True)
    for name, given in (("history", inputs), ("target_history", targets)):
        if given and len(given) != len(tables):
            raise ValueError(f"X holds {len(tables)} sequences and {name} {len(given)}. Give one history for each.")
    nothing = [None] * len(tables)
    return zip(tables, inputs or nothing, targets or nothing, strict=True)
