"""A panel's stored rows, continued by newer ones."""

import dataclasses
from collections.abc import Collection

import numpy as np
import pandas as pd

from echolet.data.calendars.continuation import continued_by_position
from echolet.data.calendars.patterns import Cycle, Months
from echolet.forecasting.series.covariates import labelled_places
from echolet.forecasting.shared.batches import Faults
from echolet.forecasting.shared.schema import Schema, times_of
from echolet.forecasting.shared.table import Panel, no_series
from echolet.forecasting.shared.zeros import with_absent_rows

_EPOCH = 1970  # from which a pattern counts its months
_MID_MONTH = 15
_CROWDED = 0.4  # the share of new rows that may fall in the step of another


def continued_panel(
    panel: Panel, newer: pd.DataFrame, *, untimed: Collection[str] = (), cut: bool = False
) -> tuple[Panel, Faults]:
    """The panel's series and any new ones. Also why the newer rows of some series could not be used.

    Rows are matched by id and time, and a value of ``newer`` wins. If ``cut``, a series ends where its newer rows do.
    The newer times of the ``untimed`` series only number their rows.
    """
    columns, stored = panel.schema.columns, panel.as_table()
    newer = newer.reindex(columns=columns.all)
    for known in panel.ids, *panel.attributes:
        newer[known.name] = _as_stored(newer[known.name], known)
    if stored[columns.id].dtype.kind not in "iuf" or newer[columns.id].dtype.kind not in "iuf":
        stored[columns.id], newer[columns.id] = (each[columns.id].map(str, "ignore") for each in (stored, newer))
    if untimed and panel.schema.calendar is None:
        newer[columns.time] = _following_numbers(panel, stored, newer, untimed)
    refused = _faults(panel, newer)
    newer = _keyed(panel, newer[~newer[columns.id].isin(list(refused))])
    if not len(newer):
        raise no_series(refused)
    places, times = times_of(stored[columns.time])
    touched = _ticks(panel.schema, times)[places] >= newer.index.get_level_values("tick").min()
    merged = _merged(_keyed(panel, stored[touched]) if touched.any() else newer[:0], newer, columns.time, cut)
    whole = pd.concat([stored[~touched], merged], ignore_index=True).astype({columns.time: stored[columns.time].dtype})
    for attribute in panel.attributes:  # a row may leave them out
        whole[attribute.name] = whole.groupby(columns.id)[attribute.name].transform("last")
        if attribute.dtype.kind in "iub":
            whole[attribute.name] = _as_kind(whole[attribute.name], attribute.dtype)
    continued = with_absent_rows(Panel.of(whole, panel.schema, panel.library, panel.polars))
    lost = {id: fault for id, fault in panel.faults.items() if continued.number_of(id) is None}
    return dataclasses.replace(continued, faults=lost | continued.faults), refused


def _as_kind(column: pd.Series, kind: np.dtype) -> pd.Series:
    """Whole numbers stay so, if all the newer ones are."""
    return column.astype(kind) if (pd.to_numeric(column, errors="coerce") % 1 == 0).all() else column


def _faults(panel: Panel, newer: pd.DataFrame) -> Faults:
    """Rows that would spoil a series for good."""
    own = Panel.of(newer, panel.schema, keep_empty=True)
    faults, calendar = dict(own.faults), panel.schema.calendar
    if len(own.ids) and (calendar is None or calendar.regular):
        series = np.repeat(np.arange(len(own.ids)), np.diff(own.edges))
        crowded = pd.DataFrame({"series": series, "tick": _ticks(panel.schema, own.times)[own.places]}).duplicated()
        step = calendar.step() if calendar else panel.schema.step
        for id in own.ids[crowded.groupby(series).mean() > _CROWDED]:
            faults[id] = f"Its rows are not {step} apart, as those of the other series are. Resample it."
    return faults


def _merged(stored: pd.DataFrame, newer: pd.DataFrame, time: str, cut: bool) -> pd.DataFrame:
    whole = newer.combine_first(stored)
    whole[time] = stored[time].combine_first(newer[time])
    if not cut:
        return whole
    last_ticks = newer.index.to_frame(index=False).groupby("id").tick.max()
    return whole[
        ~(whole.index.get_level_values("tick") > last_ticks.reindex(whole.index.get_level_values("id")).values)
    ]


def _as_stored(column: pd.Series, attribute: pd.Index) -> pd.Series:
    """A file's 7.0 or "7" is the stored 7, so that it is no other series or group."""
    known = attribute.dropna().unique()
    by_label = dict(zip(labelled_places(pd.Series(known))[1], known, strict=True))
    given = column.dropna().unique()
    labels = labelled_places(pd.Series(given))[1]
    return column.map({own: by_label.get(label, own) for own, label in zip(given, labels, strict=True)})


def _following_numbers(panel: Panel, stored: pd.DataFrame, newer: pd.DataFrame, untimed: Collection[str]) -> np.ndarray:
    """Rows without times are new, unless they begin by repeating the stored end of their series."""
    columns, step = panel.schema.columns, panel.schema.step
    times = newer[columns.time].to_numpy(copy=True)
    stored_rows = stored.groupby(columns.id).indices
    newer_rows = newer.groupby(columns.id).indices
    for id in untimed:
        rows, first = newer_rows[id], 0
        if id in stored_rows:
            earlier = stored.iloc[stored_rows[id]]
            values = [each[[columns.target]].reset_index(drop=True) for each in (earlier, newer.iloc[rows])]
            repeated = len(earlier) + len(rows) - len(continued_by_position(values[0], values[1], cut=True))
            first = earlier[columns.time].iloc[-1] + step * (1 - repeated)
        times[rows] = first + step * np.arange(len(rows))
    return times


def _keyed(panel: Panel, table: pd.DataFrame) -> pd.DataFrame:
    """Indexed by id, by step on the calendar and by place within the step, with times of the panel's kind."""
    columns, calendar = panel.schema.columns, panel.schema.calendar
    places, times = times_of(table[columns.time])
    ticks = _ticks(panel.schema, times)
    same_kind = type(times) is type(panel.times) and getattr(times, "tz", None) == getattr(panel.times, "tz", None)
    if calendar and not (same_kind and isinstance(calendar.pattern, Cycle)):  # a month has several labels
        times = calendar.dates(ticks, panel.times)
    keys = pd.DataFrame({"id": table[columns.id].to_numpy(), "tick": ticks[places]})
    keys["place"] = keys.groupby(["id", "tick"]).cumcount()
    return table.assign(**{columns.time: times[places]}).set_axis(pd.MultiIndex.from_frame(keys))


def _ticks(schema: Schema, times: pd.Index) -> np.ndarray:
    """The last day of a month or a quarter is in the step of its first day, though it is nearer to the next."""
    nearest = schema.ticks(times)
    pattern = schema.calendar and schema.calendar.pattern
    if not isinstance(pattern, Months) or len(pattern.days) > 1 or pattern.roll or isinstance(times, pd.PeriodIndex):
        return nearest
    steps = np.asarray((times.year - _EPOCH) * 12 + times.month - 1 - pattern.first) / pattern.size
    labels_the_start = pattern.days[0] <= _MID_MONTH
    return (np.floor(steps) if labels_the_start else np.ceil(steps)).astype(np.int64)
