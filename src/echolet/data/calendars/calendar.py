"""What time it is at each row of a series, past and future."""

import contextlib
import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import counted
from echolet.data.calendars.closures import closed_by, learn_closures
from echolet.data.calendars.indexes import ZONES
from echolet.data.calendars.inference import Match, best_match, plain_step, round_step
from echolet.data.calendars.patterns import YEAR, Cycle, Months, Pattern, day_length

_JUDGED_DATES = 20_000  # the latest
_SAMPLE = (24, 1500)  # further dates that show what a frequency means, for steps of days and for shorter ones
_HIDDEN_ZONE = 2  # times fewer faults show that the times were written in UTC, but follow a zone's clock


@dataclass(frozen=True)
class Calendar:
    """A pattern of times on one clock, less the days on which the series rests. Its dates may be periods too."""

    pattern: Pattern
    zone: str | None = None  # whose clock the pattern follows. None is the clock that the dates show.
    regular: bool = True  # if not, the pattern is only a round step to resample on
    changes_clocks: bool = False  # the steps are even in UTC, but the dates' own zone has summer time
    closures: tuple[int, ...] = ()  # yearly rules
    closed: tuple[int, ...] = ()  # further days, from the epoch

    @classmethod
    def of(cls, index: pd.Index) -> "Calendar | None":
        """For rising dates. None if they are too few to have a step."""
        dates = _sample(index)[-_JUDGED_DATES:]
        if len(dates) < 2:
            return None
        match, zone = _best_clock(dates)
        if not match.regular:
            pattern = round_step(dates.asi8, dates.unit)
            short = isinstance(pattern, Cycle) and pattern.length < day_length(dates.unit)
            return cls(pattern, "UTC", False) if short else cls(round_step(_read(dates, None), dates.unit), None, False)
        holidays = np.array(getattr(getattr(index, "freq", None), "holidays", None) or (), "datetime64[D]")
        changes = zone == "UTC" and dates.tz is not None and _has_summer_time(dates)
        return cls(match.pattern, zone, changes_clocks=changes, closed=tuple(holidays.astype(np.int64).tolist()))

    def ticks(self, index: pd.Index) -> Array:
        return self.pattern.ticks(_read(_stamps(index).as_unit(self.pattern.unit), self.zone))

    def dates(self, ticks: Array, like: pd.Index) -> pd.Index:
        """With the kind, zone and name of ``like``."""
        shown = getattr(like, "tz", None)
        dates = pd.DatetimeIndex(self.pattern.times(ticks).astype(f"datetime64[{self.pattern.unit}]"), name=like.name)
        if (zone := self.zone or shown) is not None:
            dates = dates.tz_localize(zone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")
            dates = dates.tz_convert(shown)
        return dates.to_period(like.freq) if isinstance(like, pd.PeriodIndex) else dates.as_unit(like.unit)

    def suits(self, index: pd.Index) -> bool:
        """Whether other rising dates can be taken to follow this calendar."""
        times = _read(_stamps(index)[-_JUDGED_DATES:].as_unit(self.pattern.unit), self.zone)
        if not self.regular:
            return True
        moves = np.diff(self.pattern.ticks(times))
        return Match.of(self.pattern, times).regular and (len(moves) < 2 or bool((moves == 1).any()))

    def labels_alike(self, index: pd.Index) -> bool:
        """Whether other dates are written as this calendar writes them, and not by another day of the month, say."""
        latest = index[-_JUDGED_DATES:]
        return not self.regular or bool((self.dates(self.ticks(latest), latest) == latest).mean() > 0.5)

    def following(self, index: pd.Index, steps: int) -> pd.Index:
        """The dates of the rows after the last."""
        if _keeps_frequency(index) and self.zone in (None, "UTC") and not (self.closures or self.closed):
            with contextlib.suppress(Exception):  # pandas stops at a time that does not exist, or exists twice
                return pd.date_range(index[-1], periods=steps + 1, freq=index.freq, name=index.name, unit=index.unit)[
                    1:
                ]
        last, count = int(self.ticks(index[-1:])[0]), steps
        while True:
            ticks = last + np.arange(1, count + 1)
            dates = self.dates(ticks[~self._rests(self._days(ticks))], index).unique()
            if len(dates) >= steps:
                return dates[:steps]
            count = 2 * count + 1

    def clock(self, index: pd.Index) -> Array:
        """A count of steps that keeps time with the local clock: it skips a holiday, and repeats a repeated hour."""
        ticks, pattern = self.ticks(index), self.pattern
        if self.zone == "UTC" and isinstance(pattern, Cycle) and getattr(index, "tz", None) is not None:
            dates = index.as_unit(pattern.unit)
            ahead = _read(dates, None) - dates.asi8
            ticks = ticks + np.fix((ahead - ahead[0]) / pattern.length).astype(np.int64)
        return ticks - ticks[0]

    def spans(self, events: pd.Index, like: pd.Index) -> Array:
        """The first tick of each event and the one after its last, (2, events). A date with no time lasts all day."""
        if not len(events):
            return np.zeros((2, 0), np.int64)
        pattern, events = self.pattern, _stamps(events).as_unit(self.pattern.unit)
        day, shown = day_length(pattern.unit), getattr(like, "tz", None)
        whole_days = not (_read(events, None) % day).any()
        if events.tz is not None:
            events = events.tz_convert(shown) if shown is not None else events.tz_localize(None)
        elif shown is not None:
            events = events.tz_localize(shown, ambiguous=np.ones(len(events), bool), nonexistent="shift_forward")
        times = _read(events, None if whole_days and self.zone != "UTC" else self.zone)

        def first_from(times: Array) -> Array:
            ticks = pattern.ticks(times)
            return ticks + (pattern.times(ticks) < times)

        if isinstance(pattern, Cycle) and pattern.gaps.min() < day:
            first = first_from(times) if whole_days else first_from(times + 1) - 1
            return np.array([first, first_from(times + day) if whole_days else first + 1])
        # A row covers the days from its date on, but one at a month's end covers the month before.
        at_end = isinstance(pattern, Months) and pattern.days[-1] == 31
        first = first_from(times // day * day) if at_end else first_from(times // day * day + day) - 1
        return np.array([first, first + 1])

    def with_closures(self, present: pd.Index, holidays: Array | None = None) -> "Calendar":
        """With the days of rest that the dates which hold values show: yearly ones, and ``holidays`` if they are."""
        ticks = self.ticks(present)
        if not self.regular or not isinstance(self.pattern, Cycle) or ticks[-1] - ticks[0] < len(ticks):
            return self
        if self.pattern.gaps.min() > day_length(self.pattern.unit):
            return self
        days = np.unique(self._days(np.arange(ticks[0], ticks[-1] + 1)))
        absent = ~np.isin(days, self._days(ticks))
        if holidays is None:
            return dataclasses.replace(self, closures=learn_closures(days, absent) or self.closures)
        met = np.isin(days, holidays)
        rests = met.sum() > 1 and absent[met].all()
        return (
            dataclasses.replace(self, closed=tuple(np.union1d(self.closed, holidays).astype(int).tolist()))
            if rests
            else self
        )

    def local_times(self, index: pd.Index) -> Array:
        """What the local clock reads at each date, as ``datetime64``."""
        dates = _stamps(index)
        return _read(dates, None if self.zone == "UTC" else self.zone).astype(f"datetime64[{dates.unit}]")

    @property
    def uneven(self) -> bool:
        """Whether its clock may part from the count of rows."""
        return self.changes_clocks or bool(self.closures or self.closed)

    @property
    def rows_a_day(self) -> float:
        """On average."""
        return self.pattern.seasons()[-1] / YEAR if self.pattern.seasons() else 0.0

    def periods(self) -> list[float]:
        """The days, weeks and years in steps, as far as they are two steps or more. The shortest comes first."""
        return [each for each in dict.fromkeys(self.pattern.seasons()) if each >= 2]

    def natural_period(self) -> int | None:
        """The shortest of them, if it is whole. A year counts as 52 weeks."""
        count, unit = self.pattern.step()
        first = 52 / count if unit == "week" else min(self.periods(), default=0.0)
        return int(first) if first >= 2 and first == int(first) else None

    def step(self) -> str:
        """In words, such as "1 week" or "15 minutes"."""
        return counted(*self.pattern.step())

    def _days(self, ticks: Array) -> Array:
        return self.pattern.times(ticks) // day_length(self.pattern.unit)

    def _rests(self, days: Array) -> Array:
        return closed_by(self.closures, days) | np.isin(days, self.closed)


def _stamps(index: pd.Index) -> pd.DatetimeIndex:
    return index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index


def _read(dates: pd.DatetimeIndex, zone: str | None) -> Array:
    """The times on a zone's clock. Dates with no zone of their own are then taken to be in UTC."""
    if zone is not None:
        dates = (dates.tz_localize("UTC") if dates.tz is None else dates).tz_convert(zone)
    return dates.tz_localize(None).asi8


def _has_summer_time(dates: pd.DatetimeIndex) -> bool:
    return len({(dates[-1] - pd.Timedelta(days=days)).utcoffset() for days in range(0, 365, 60)}) > 1


def _keeps_frequency(index: pd.Index) -> bool:
    """Before version 3, pandas leaves a frequency on dates that it has moved to another zone."""
    if not isinstance(index, pd.DatetimeIndex) or index.freq is None or not len(index):
        return False
    return isinstance(index.freq, pd.offsets.Tick) or all(map(index.freq.is_on_offset, index[-7:]))


def _sample(index: pd.Index) -> pd.DatetimeIndex:
    """The dates, and more by any frequency. A few may not show it: Monday to Friday could be days or business days."""
    if isinstance(index, pd.PeriodIndex):
        return _stamps(
            pd.period_range(end=index[-1], periods=_SAMPLE[0], freq=index.freq) if len(index) == 1 else index
        )
    if not _keeps_frequency(index):
        return index
    more = _SAMPLE["h" in index.freq.rule_code.lower() and not isinstance(index.freq, pd.offsets.Tick)]
    if len(index) < more:
        with contextlib.suppress(Exception):  # they would leave the range of dates, or meet a time that does not exist
            return pd.date_range(index[0], periods=more, freq=index.freq, unit=index.unit)
    return index


def _best_clock(dates: pd.DatetimeIndex) -> tuple[Match, str | None]:
    """The best pattern on the dates' own clock, in UTC, or on the clock of a zone that they do not name."""
    unit, day = dates.unit, day_length(dates.unit)
    absolute = Match.of(step := plain_step(dates.asi8, unit), dates.asi8)
    times = _read(dates, None)
    if absolute.regular and not absolute.cost and step.length < day:
        # Steps of several hours from the local midnight, and not from UTC's, will follow the local clock.
        local = step.length > day // 24 and not day % step.length and step.slots[0] and not (times % step.length).any()
        if not local or dates.freq is not None:
            return absolute, "UTC"
    best: tuple[Match, str | None] = best_match(np.sort(times), unit), None
    if absolute.rank < best[0].rank or (absolute.rank == best[0].rank and absolute.cost and step.length % day):
        best = absolute, "UTC"
    if best[0].cost and np.array_equal(times, dates.asi8) and len(hours := np.unique(times % day)) > 1:
        readings = {zone: _read(dates, zone) for zone in ZONES}
        for zone in sorted(readings, key=lambda zone: bool((readings[zone] % day).any())):  # midnight is likeliest
            if len(np.unique(readings[zone] % day)) < len(hours):
                match = best_match(np.sort(readings[zone]), unit)
                if (not match.regular, (_HIDDEN_ZONE if best[1] not in ZONES else 1) * match.cost) < best[0].rank:
                    best = match, zone
    return best
