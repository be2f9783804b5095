"""Lining the rows of covariates up with those of a series: by date, by other labels, or by position."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.labels import as_times, go_by_label, matched_places, no_shared_label, row_order
from echolet.data.calendars.timeline import (
    calendar_of,
    counts_time,
    future_index,
    labelled_like,
    resampled,
    run_on,
)

_FURTHEST = 200_000  # rows past the series' end that are kept
Events = dict[int, tuple[pd.Index, Array]]  # by the place of a column: its dates, and their codes


@dataclass
class Timeline:
    """The series that covariates are lined up with."""

    targets: Table  # oldest first, with any absent rows put in
    calendar: Calendar | None
    given: pd.Index | None  # its labels as the user gave them, which unlabelled covariates share
    name: str

    def __post_init__(self) -> None:
        self.calendar = self.calendar or calendar_of(self.targets.index)  # which format 1 may lack


def has_own_labels(index: pd.Index, series: Timeline) -> bool:
    """Whether the rows of X are paired with the series by label."""
    if series.given is not None and is_dates(index) == is_dates(series.given) and index.equals(series.given):
        return is_dates(series.targets.index)
    if series.given is not None and go_by_label(index, series.given, ("X", series.name)):
        return True
    if not isinstance(row_order(index, "X"), slice):
        raise ValueError(
            f"The rows of X are not in the order of their labels, and {series.name} has no labels to pair them by. "
            "Label both, or put both oldest first."
        )
    return False


def by_position(table: Table, series: Timeline, coded: list[bool]) -> Table:
    """A row goes with the target that was given in its place, so it moves as that does."""
    given, labels = series.given, series.targets.index
    if given is None or labels is None or as_times(given).equals(labels) or len(table) < len(given):
        return Table(table.values, None, table.layout)
    order = row_order(given, series.name)
    if len(table) > len(given) and not isinstance(order, slice):
        raise ValueError(
            f"The rows of {series.name} are not oldest first, so it is unclear which of the further rows of X lie "
            "ahead. Label X too, or put both oldest first."
        )
    later = future_index(labels, len(table) - len(given), series.calendar)
    values = np.concatenate([table.values[: len(given)][order], table.values[len(given) :]])
    table = Table(values, as_times(given)[order].append(later) if len(later) else as_times(given)[order], table.layout)
    if series.calendar is not None:
        return by_date(table, series, series.calendar, coded or [False] * table.channels, {})
    if len(given) == len(labels):  # no row was put in
        return Table(values, None, table.layout)
    return by_number(table, series)


def by_number(table: Table, series: Timeline) -> Table:
    """By labels other than dates."""
    labels, names = pd.Index(series.targets.index), ("X", series.name)
    own = labelled_like(pd.Index(table.index), labels, None, names)
    comparable = counts_time(own) and counts_time(labels) and (own.dtype.kind == "m") == (labels.dtype.kind == "m")
    index = run_on(labels, len(labels) + int((own > labels[-1]).sum())) if comparable else labels
    places = matched_places(own, index, names)
    if (places < 0).all():
        raise no_shared_label(own, labels, names)
    values = np.where(places[:, None] >= 0, table.values[places], np.nan)
    if not comparable:  # such labels cannot go on, so the rows after the series' last are its future
        return Table(np.concatenate([values, table.values[places.max() + 1 :]]), None, table.layout)
    return Table(values, index, table.layout)


def by_date(table: Table, series: Timeline, calendar: Calendar, coded: list[bool], events: Events) -> Table:
    """``coded`` marks the columns of categories."""
    dates, name = pd.Index(series.targets.index), series.name
    if len(events) == table.channels:
        frame = pd.DataFrame(np.nan, dates[:0], range(table.channels))
    else:
        frame = pd.DataFrame(table.values, labelled_like(pd.Index(table.index), dates, calendar, ("X", name)))
    if not calendar.regular and len(frame):
        last = frame.groupby(calendar.ticks(frame.index)).transform("last")
        frame = resampled(frame.where(~np.tile(coded, (len(frame), 1)), last), calendar)
    spans = {place: calendar.spans(when, dates) for place, (when, _) in events.items()}
    last_tick = calendar.ticks(dates[-1:])[0]
    ends = [last_tick, *(stop.max() - 1 for _, stop in spans.values() if len(stop))]
    if len(frame):
        ends.append(calendar.ticks(frame.index[-1:])[0])
    index = run_on(dates, len(dates) + min(int(max(ends) - last_tick), _FURTHEST), calendar)
    if len(frame) and not frame.index.isin(index).any():
        raise no_shared_label(pd.Index(table.index), dates, ("X", name))
    values, ticks = frame.reindex(index).to_numpy(float, copy=True), calendar.ticks(index)
    for place, (_, codes) in events.items():
        for (first, stop), code in zip(np.searchsorted(ticks, spans[place]).T, codes, strict=True):
            values[first:stop, place] = code
    return Table(values, index, table.layout)
