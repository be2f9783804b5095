"""A panel whose series all end at one time."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.forecasting.as_of import as_of_notices, longest_silence
from echolet.forecasting.shared.schema import times_of
from echolet.forecasting.shared.table import Panel


@dataclass(frozen=True, kw_only=True)
class AsOf(Panel):
    """Every series has a row at the ``origin``, which may be blank. A *newcomer* has no value at all."""

    origin: int  # a tick
    notices: tuple[str, ...]

    @classmethod
    def at(cls, panel: Panel, origin: int, horizon: int, newcomers: bool) -> "AsOf":
        """Later values are left out, and so are the series that ended long before."""
        columns, table = panel.schema.columns, panel.as_table(waiting=newcomers)
        places, times = times_of(table[columns.time])
        ticks = pd.Series(panel.schema.ticks(times)[places], table.index)
        ids = table[columns.id]
        begun = ids.isin(ids[table[columns.target].notna()])
        table[columns.target] = table[columns.target].where(ticks <= origin)
        # A newcomer counts from its last row, and any other series from its last value.
        last = ticks[table[columns.target].notna() | ~begun].groupby(ids).max()
        ended = last < origin - longest_silence(horizon, panel.schema.calendar)
        running = last.index[~ended]
        rows = ids.isin(running) & ((ticks <= origin) | bool(columns.future) | ~begun)
        at_origin = table[columns.time][ticks == origin]
        time = at_origin.iloc[0] if len(at_origin) else panel.schema.times_at(np.array([origin]), panel.times)[0]
        blanks = pd.DataFrame({columns.id: running.difference(ids[ticks == origin]), columns.time: time})
        kinds = table.dtypes[[columns.id, columns.time]].to_dict()
        whole = pd.concat([table[rows], blanks.astype(kinds)]).astype(table.dtypes[[columns.target]].to_dict())
        own = Panel.of(whole, panel.schema, panel.library, panel.polars, keep_empty=True)
        fields = {each.name: getattr(own, each.name) for each in dataclasses.fields(own)}
        fields["attributes"] = _attributes(panel, own.ids)
        fields["faults"] = {id: fault for id, fault in panel.faults.items() if id not in running}
        behind = running[last[running] < origin].intersection(panel.ids)
        return cls(**fields, origin=origin, notices=tuple(as_of_notices(time, behind, last.index[ended])))

    @functools.cached_property
    def ends(self) -> Array:
        reached = np.append(0, np.cumsum(self.ticks[self.places] <= self.origin))
        return self.edges[:-1] + np.diff(reached[self.edges])

    @functools.cached_property
    def newcomers(self) -> Array:
        """Their numbers."""
        known = np.append(0, np.cumsum(~np.isnan(self.values)))
        return np.flatnonzero(np.diff(known[self.edges]) == 0)


def _attributes(panel: Panel, ids: pd.Index) -> tuple[pd.Index, ...]:
    """With the types that they had, which a blank row would change."""
    parts = [panel, *([] if panel.waiting is None else [panel.waiting])]
    places = pd.Index(np.concatenate([part.ids for part in parts])).get_indexer(ids)
    return tuple(own[0].append(list(own[1:]))[places] for own in zip(*(part.attributes for part in parts), strict=True))


def tick_of(panel: Panel, time: Any) -> int:
    """For "latest", that of the last value in the table."""
    if isinstance(time, str) and time == "latest":
        return panel.latest_tick
    try:
        times = times_of(pd.Series([time], name=panel.schema.columns.time))[1]
        if isinstance(times, pd.DatetimeIndex) and times.tz is None:
            times = times.tz_localize(getattr(panel.times, "tz", None))
        return int(panel.schema.ticks(times)[0])
    except (ValueError, IndexError, TypeError):
        raise ValueError(f"{time!r} is no time of this table, such as {panel.times[-1]}.") from None
