"""Gaps in the inputs: blank values, and rows that the labels skip. The plant ran on, on inputs that nobody knows."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
from scipy import ndimage

from echolet._support.arrays import Array, Table, carry_forward, spread_out
from echolet._support.notices import DataWarning, warn
from echolet._support.text import counted
from echolet.data.calendars.labels import as_times
from echolet.data.calendars.timeline import calendar_of, with_absent_numbers
from echolet.data.dataset import Dataset, joined
from echolet.models.simulator.stretches import interpolated

BRIEF = 5  # rows that a fit bridges. Starting afresh costs it 20, but a longer straight line would be a mere guess.
_ROUGH = 0.5  # of an input's standard deviation. Where it moves by more in a row, a bridge may be far off.
_USUAL = 0.75  # the quantile of an input's moves that any blank row may hide
_AFTERMATH = 10  # rows after such a bridge whose outputs are not learned from
_MOST_SPARED = 0.5  # of a record's rows. If more would be left out, poor guesses are better than too few outputs.
_LONGEST = 10_000  # rows of one gap in the dates that are simulated. Most plants have long settled by then.
_SPARSEST = 100  # rows for each given one. Numbers that leap further do not count time.


def with_absent(times: pd.Index) -> pd.Index:
    """Rising times with those that they skip. If most steps would skip some, the times are only uneven, and stay."""
    calendar = calendar_of(times) if len(times) > 2 else None
    if calendar is None:
        grid = with_absent_numbers(times, _SPARSEST)
    elif calendar.regular:
        ticks = calendar.ticks(times)
        leaps = np.flatnonzero(np.diff(ticks) > 1)
        absent = [np.arange(ticks[row] + 1, min(ticks[row + 1], ticks[row] + _LONGEST)) for row in leaps]
        grid = times.append(calendar.dates(np.concatenate(absent), times)).unique().sort_values() if absent else times
    else:
        return times
    if len(grid) == len(times):
        return times
    skips = np.diff(grid.get_indexer(times)) > 1
    return grid if skips.mean() <= 0.5 else times


@dataclasses.dataclass(frozen=True)
class Grid:
    """The evenly spaced rows of a record, and the places of the given ones among them."""

    places: Array
    index: pd.Index | None

    @classmethod
    def of(cls, table: Table, earlier: pd.Index | None = None) -> "Grid":
        """For rows that are oldest first. If they go on from ``earlier`` times, those between are absent too."""
        whole = cls(np.arange(len(table)), table.index)
        if table.index is None:
            return whole
        times = as_times(table.index)
        if not _rises(times):
            return whole
        known = joined_times(earlier, times)
        grid = with_absent(known)
        if len(known) > len(times):
            grid = grid[grid.get_loc(known[-len(times) - 1]) + 1 :]
        return whole if len(grid) == len(times) else cls(grid.get_indexer(times), grid)

    def spread(self, table: Table) -> Table:
        """With NaN in the absent rows."""
        values = spread_out(table.values, self.places)
        return table if len(values) == len(table) else Table(values, self.index, table.layout)


def _rises(times: pd.Index) -> bool:
    return times.is_monotonic_increasing and times.is_unique


def joined_times(earlier: pd.Index | None, times: pd.Index) -> pd.Index:
    """The times, after the earlier ones if they go on from those."""
    both = times if earlier is None or earlier.dtype != times.dtype else earlier.append(times)
    return both if _rises(both) else times


def on_grids(data: Dataset) -> Dataset:
    """With a row of NaN for each that the labels skip."""
    grids = [Grid.of(table) for table in data.inputs]
    return Dataset(tuple(map(Grid.spread, grids, data.targets)), tuple(map(Grid.spread, grids, data.inputs)))


def held(inputs: Array, before: Array) -> Array:
    """Each missing value is the last known one. ``before`` is the row that precedes them."""
    return carry_forward(np.vstack([before, inputs]))[1:]


def warn_of_gaps(inputs: Array, rule: str) -> bool:
    """Says whether there are any."""
    rows = int(np.isnan(inputs).any(axis=1).sum())
    if rows:
        warn(f"Inputs are blank or absent in {counted(rows, 'row')}. {rule}", DataWarning)
    return bool(rows)


def warn_of_holding(inputs: Array) -> bool:
    rule = "Each holds its last value, or at first its mean in training, so outputs there and soon after can be off."
    return warn_of_gaps(inputs, rule)


def cut_at_gaps(data: Dataset) -> Dataset:
    """The same rows, to train on. Brief gaps are bridged, and a long one becomes a record in which nothing is known."""
    if not np.isnan(joined(data.inputs)).any():
        return data
    inputs, targets = [], []
    for u, y in zip(data.inputs, data.targets, strict=True):
        blank = np.isnan(u.values)
        in_long_gap = ndimage.binary_opening(blank, np.ones((BRIEF + 1, 1))) | blank.all(axis=0)
        lost = in_long_gap.any(axis=1)
        unusable = lost | _after_poor_guesses(u.values, blank & ~lost[:, None])
        u = dataclasses.replace(u, values=np.where(lost[:, None], np.nan, interpolated(u.values)))
        y = dataclasses.replace(y, values=np.where(unusable[:, None], np.nan, y.values))
        edges = [0, *(1 + np.flatnonzero(np.diff(lost))), len(lost)]
        for first, end in itertools.pairwise(edges):
            inputs.append(u[first:end])
            targets.append(y[first:end])
    return Dataset(tuple(targets), tuple(inputs))


def _after_poor_guesses(inputs: Array, bridged: Array) -> Array:
    """Marks the rows soon after a ``bridged`` value of an input that often jumps from row to row."""
    frame = pd.DataFrame(inputs)
    rough = frame.diff().abs().quantile(_USUAL) > _ROUGH * frame.std()
    poor = bridged & rough.to_numpy()
    soon_after = np.convolve(poor.any(axis=1), np.ones(_AFTERMATH))[: len(inputs)] > 0
    return soon_after if soon_after.mean() <= _MOST_SPARED else np.zeros_like(soon_after)


def without_long_gaps(data: Dataset) -> Dataset:
    """Of the records that ``cut_at_gaps`` gives, those with inputs."""
    known = [not np.isnan(table.values).any() for table in data.inputs]
    return Dataset(tuple(itertools.compress(data.targets, known)), tuple(itertools.compress(data.inputs, known)))
