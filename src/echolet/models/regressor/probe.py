"""The held-out rows that a regressor keeps, on which its inputs' worth and effects are measured."""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes, check_steps
from echolet.data.dataset import Dataset, joined
from echolet.engine.task import Readout
from echolet.storage.registry import stored

_ROWS = 4000
_VALUES = 200_000
_WARMING = 0.25  # of the rows


@stored("probe")
@dataclass(frozen=True)
class Probe:
    rows: Array  # filled ones
    targets: Array  # NaN in the rows that were trained on, or that only warm the network
    starts: Array  # of records
    judged: Readout  # a readout that has seen none of these targets

    def __post_init__(self) -> None:
        check_steps(self.starts, 0)
        check_shapes((self.targets, (len(self.rows), len(self.judged.intercept))))

    @classmethod
    def of(cls, complete: Dataset, held_targets: Array, judged: Readout) -> "Probe":
        """The last of the rows in which ``held_targets`` is not NaN."""
        inputs, starts = joined(complete.inputs), complete.starts
        stop = int(np.flatnonzero(~np.isnan(held_targets).all(axis=1))[-1]) + 1
        first = max(0, stop - min(_ROWS, _VALUES // inputs.shape[1] + 1))
        targets = held_targets[first:stop].copy()
        own_starts = np.append(0, starts[(first < starts) & (starts < stop)] - first).astype(np.int64)
        if first not in starts:
            targets[: min([int(_WARMING * len(targets)), *own_starts[1:]])] = np.nan
        return cls(inputs[first:stop].copy(), targets, own_starts, judged)
