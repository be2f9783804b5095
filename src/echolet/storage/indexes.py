"""A pandas index as plain values, and back."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.data.calendars.indexes import with_rule, zone_name


def plain_label(label: Hashable) -> Hashable:
    """Labels that JSON cannot hold become their text."""
    if isinstance(label, tuple):
        return tuple(map(plain_label, label))
    return label if label is None or isinstance(label, str | int | float | np.number) else str(label)


def _rule(index: pd.DatetimeIndex) -> str | None:
    """The index's frequency, if its name is enough to rebuild it. A custom calendar's is not."""
    try:
        return index.freqstr if pd.tseries.frequencies.to_offset(index.freqstr) == index.freq else None
    except ValueError:
        return None


def take_apart(index: pd.Index) -> dict[str, Any]:
    parts: dict[str, Any] = {"name": plain_label(index.name)}
    if isinstance(index, pd.PeriodIndex):
        return {**parts, "values": index.asi8, "period": index.freqstr}
    if isinstance(index, pd.DatetimeIndex):
        instants = index if index.tz is None else index.tz_convert(None)
        return {**parts, "values": instants.to_numpy(), "zone": zone_name(index), "rule": _rule(index)}
    values = index.to_numpy()
    return {**parts, "values": values if values.dtype.kind in "iufm" else np.array(list(map(str, values)))}


def put_together(
    name: Hashable, values: Array, period: str | None = None, zone: str | None = None, rule: str | None = None
) -> pd.Index:
    if period:
        return pd.PeriodIndex.from_ordinals(values, freq=period, name=name)
    index = pd.Index(values, name=name)
    if zone:
        index = index.tz_localize("UTC").tz_convert(zone if zone[0] not in "+-" else f"{zone[:3]}:{zone[3:5]}")
    return with_rule(index, rule) if rule else index
