"""What a regressor does to its inputs before it scales them: it adds absent rows and the calendar, and fills gaps."""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, Layout, Table, carry_forward, check_shapes, rows_held, spread_out
from echolet.data.dataset import Dataset, joined
from echolet.engine.scaling import Scaling
from echolet.models.regressor.pace import LONGEST_MEMORY, Pace
from echolet.models.regressor.sampling import extra_rows, step_numbers
from echolet.storage.registry import stored

_TRAIL_VALUES = 100_000


@stored("trail")
@dataclass(frozen=True)
class Trail:
    """The latest filled rows of a sequence, and the time of the last."""

    rows: Array
    time: float | None

    @classmethod
    def of(cls, rows: Array, time: float | None) -> "Trail":
        """With as many of the rows as a network can remember."""
        return cls(rows[-min(LONGEST_MEMORY, _TRAIL_VALUES // rows.shape[1]) :].copy(), time)


@stored("inlet")
@dataclass(frozen=True)
class Inlet:
    """A missing input is expected to return to its mean at the rate of its autocorrelation.

    A *filled* row holds the inputs and then the phase of each cycle. Where a row has no date, the phases turn on from
    the row before. The network hears a cosine and a sine in the place of each phase.
    """

    layout: Layout
    mean: Array
    persistence: Array  # the autocorrelation of each input at one step
    pace: Pace

    def __post_init__(self) -> None:
        check_shapes((self.mean, (len(self.mean),)), (self.persistence, self.mean.shape))

    @classmethod
    def of(cls, data: Dataset, pace: Pace) -> "Inlet":
        inputs = joined(data.inputs)
        known = ~np.isnan(inputs)
        if not (counts := known.sum(axis=0)).all():
            raise ValueError(f"X has no values in {data.inputs[0].labels[counts.argmin()]}.")
        mean = np.nanmean(inputs, axis=0)
        centred = np.where(known, inputs - mean, 0)
        centred /= Scaling.of(centred).size
        products = (centred[1:] * centred[:-1]).sum(axis=0) / (known[1:] & known[:-1]).sum(axis=0).clip(1)
        variances = (centred**2).sum(axis=0) / counts
        return cls(data.inputs[0].layout, mean, (products / variances.clip(1e-300)).clip(0, 1), pace)

    @property
    def channels(self) -> int:
        return len(self.mean)

    @property
    def labels(self) -> list[str]:
        """Of a filled row."""
        return [*self.layout.labels(self.channels), *(f"time of {cycle}" for cycle in self.pace.cycles)]

    def filled(self, table: Table, earlier: Trail | None = None) -> tuple[Array, Array, Trail]:
        """The rows from the ``earlier`` ones to the table's last, the places of its own among them, and their trail."""
        if (extra := extra_rows(table)).any():
            rows, places, trail = self.filled(table[np.flatnonzero(~extra)], earlier)
            return rows, places[step_numbers(extra)], trail
        pace, before = self.pace, earlier.time if earlier else None
        times = pace.times(table.index)
        places = pace.places(times, len(table), before)
        rows = spread_out(np.hstack([table.values, pace.phases(table.index, len(table))]), places)
        if np.isnan(rows).any():
            rows = self._without_gaps(rows, earlier.rows[-1] if earlier else None)
        time = None if before is None else before + len(rows) * pace.step
        return rows, places, Trail(rows[-1:].copy(), time if times is None else float(times[-1]))

    def _without_gaps(self, rows: Array, last: Array | None) -> Array:
        count = self.channels
        if last is None and np.isnan(rows[0, count:]).any():
            raise ValueError(
                f"This model was fitted on dated rows, and hears the {self.labels[count]}. "
                "Give X its dates, or pass a history that has them."
            )
        rows = np.vstack([np.append(self.mean, rows[0, count:]) if last is None else last, rows])
        known, ages = carry_forward(rows), rows_held(rows)
        inputs = self.mean + (known[:, :count] - self.mean) * self.persistence ** ages[:, :count]
        phases = (known[:, count:] + self.pace.turns * ages[:, count:]) % 1
        return np.where(ages > 0, np.hstack([inputs, phases]), rows)[1:]

    def heard(self, filled: Array) -> Array:
        inputs, angles = filled[:, : self.channels], 2 * np.pi * filled[:, self.channels :]
        return np.hstack([inputs, np.cos(angles), np.sin(angles)]) if self.pace.cycles else inputs

    def complete(self, data: Dataset, earlier: Trail | None = None) -> tuple[Dataset, Trail]:
        """With filled rows as its inputs, and the trail of the last. ``earlier`` comes before the first sequence."""
        inputs, targets, weights = list[Table](), list[Table](), []
        given_weights = np.split(data.row_weights, data.starts[1:])
        for table, target, own in zip(data.inputs, data.targets, given_weights, strict=True):
            rows, places, trail = self.filled(table, None if inputs else earlier)
            inputs.append(Table(rows, None, Layout(False, tuple(self.labels)) if self.pace.cycles else table.layout))
            targets.append(Table(spread_out(target.values, places), None, target.layout))
            weights.append(spread_out(own, places, 0.0))
        return Dataset(tuple(targets), tuple(inputs), None if data.weights is None else np.concatenate(weights)), trail
