"""How far apart in time a regressor's rows are, and where in the year and the day they lie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.notices import DataWarning, warn
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.labels import as_times, wall_clock
from echolet.data.calendars.patterns import YEAR
from echolet.data.dataset import Dataset, joined
from echolet.storage.registry import stored

LONGEST_MEMORY = 3000  # steps. A longer gap is cut to this.
_DAYS = {"year": YEAR, "day": 1.0}
_EPOCH = np.datetime64("2001-01-01")
_CYCLES = 2  # that the measured rows must span, for the phase to be told from a trend
_MOST_ABSENT = 2  # for each given row. Beyond that, the rows are taken for events that follow one another.
_STEP_SHOWN = 8  # rows that show their own step
_OTHER_STEP = 1.6  # times the fitted one, or as many times less
_CLOCK_CHANGE = 1 / 24  # days by which dates without a zone go back in autumn


def times_of(index: pd.Index | None, dated: bool) -> Array | None:
    """Days since the epoch if the labels should be dates, and else their numbers. None if they are not of that kind."""
    labels = None if index is None else as_times(index)
    if labels is None or is_dates(labels) != dated or labels.hasnans:
        return None
    if isinstance(labels, pd.DatetimeIndex) and labels.tz is not None:
        labels = labels.tz_convert(None)
    if dated:
        return _days(labels)
    if isinstance(labels, pd.TimedeltaIndex):
        return labels.total_seconds().to_numpy()
    return labels.to_numpy(float) if labels.dtype.kind in "iuf" else None


def _days(dates: pd.Index) -> Array:
    return (wall_clock(dates).to_numpy() - _EPOCH) / np.timedelta64(1, "D")


@stored("pace")
@dataclass(frozen=True)
class Pace:
    step: float = 0.0  # the usual time from one row to the next. With 0, each row is one step whatever its label.
    dated: bool = False
    cycles: tuple[str, ...] = ()
    counts_absent: bool = False  # a row that the labels skip is a gap

    def __post_init__(self) -> None:
        if not set(self.cycles) <= set(_DAYS) or not self.step >= 0 or (self.counts_absent and not self.step):
            raise ValueError("the pace is not that of a calendar")

    @classmethod
    def of(cls, data: Dataset) -> "Pace":
        first = data.inputs[0].index
        dated = first is not None and is_dates(as_times(first))
        times = [own for table in data.inputs if (own := times_of(table.index, dated)) is not None]
        if len(times) < len(data.inputs) or not len(moves := np.concatenate([np.diff(own) for own in times])):
            return cls()
        if not (step := float(np.median(moves))) > 0:
            return cls()
        step = float(moves[_steps(moves, step) == 1].mean())  # the median month is longer than the mean one
        measured = np.concatenate(times)[~np.isnan(joined(data.targets)).all(axis=1)]
        spanned = np.ptp(measured) if dated and len(measured) else 0
        cycles = tuple(name for name, days in _DAYS.items() if 2 * step < days <= spanned / _CYCLES)
        return cls(step, dated, cycles, bool((_steps(moves, step) - 1).mean() <= _MOST_ABSENT))

    @property
    def turns(self) -> Array:
        """The share of each cycle that passes in one step."""
        return np.array([self.step / _DAYS[cycle] for cycle in self.cycles])

    def times(self, index: pd.Index | None) -> Array | None:
        """None if the labels do not tell. Numbers at another step count something else, and dates are refused."""
        if not self.step or (isinstance(index, pd.RangeIndex) and index.step != self.step):
            return None
        times = times_of(index, self.dated)
        if times is None or not self.counts_absent or len(times) < _STEP_SHOWN:
            return times
        moves = np.diff(times)
        if moves.min() <= _OTHER_STEP * self.step and np.median(moves) >= self.step / _OTHER_STEP:
            return times
        if self.dated:
            given, fitted = _duration(np.median(moves)), _duration(self.step)
            raise ValueError(f"The rows of X are {given} apart, but the model was fitted on steps of {fitted}.")
        return None

    def places(self, times: Array | None, count: int, before: float | None) -> Array:
        """Of so many rows, among all steps after the time ``before``."""
        if times is None or not self.counts_absent:
            return np.arange(count)
        moves = np.diff(times, prepend=times[0] if before is None else before)
        if self.dated and moves[0] < -_CLOCK_CHANGE:
            message = f"X begins {_duration(-moves[0])} before the end of the rows that came before it"
            warn(f"{message}, and is taken to follow them all the same. Leave out those that overlap.", DataWarning)
        return np.cumsum(_steps(moves, self.step)) - 1

    def phases(self, index: pd.Index | None, count: int) -> Array:
        """The share of each cycle that has passed on the local clock, (rows, cycles). NaN if there are no dates."""
        if not self.cycles or index is None or not is_dates(dates := as_times(index)):
            return np.full((count, len(self.cycles)), np.nan)
        return _days(dates)[:, None] / [_DAYS[cycle] for cycle in self.cycles] % 1


def _duration(days: float) -> pd.Timedelta:
    return pd.Timedelta(days=days).round("ms")


def _steps(moves: Array, step: float) -> Array:
    return np.round(moves / step).clip(1, LONGEST_MEMORY).astype(int)
