"""Bringing a series up to date."""

import numpy as np
import pandas as pd

from echolet.data.calendars.indexes import is_dates

_EVIDENCE = 8  # equal undated rows that show an overlap, where fewer could be chance


def continued(earlier: pd.DataFrame, newer: pd.DataFrame) -> pd.DataFrame:
    """The history up to the end of ``newer``, which may repeat some or all of ``earlier`` or hold only new rows.

    Dated rows are matched by date, and the newer value wins. Undated rows are new unless they begin with the end of
    ``earlier``, or all of it.
    """
    dated = [is_dates(each.index) for each in (earlier, newer)]
    if dated[0] != dated[1]:
        has = "no dates" if dated[0] else "dates"
        raise ValueError(f"The new data has {has}, unlike the data that the model was fitted on.")
    if not dated[0]:
        kept = len(earlier) - _overlap(earlier.to_numpy(), newer.to_numpy())
        return pd.concat([earlier.iloc[:kept], newer], ignore_index=True)
    zones = [getattr(each.index, "tz", None) for each in (earlier, newer)]
    if (zones[0] is None) != (zones[1] is None):
        raise ValueError("Only one of the new data and the fitted data has time zones, so they cannot be joined.")
    newer = newer if zones[0] is None else newer.tz_convert(zones[0])
    return newer.combine_first(earlier).loc[: newer.index.max(), list(earlier.columns)].rename_axis(earlier.index.name)


def _overlap(earlier: np.ndarray, newer: np.ndarray) -> int:
    """The longest end of ``earlier`` that ``newer`` begins with."""
    starts = np.isclose(earlier, newer[0], rtol=1e-9, atol=0, equal_nan=True).all(axis=1)
    for start in map(int, np.flatnonzero(starts)):
        shared = min(len(earlier) - start, len(newer))
        same = np.allclose(earlier[start : start + shared], newer[:shared], rtol=1e-9, atol=0, equal_nan=True)
        if same and shared >= min(_EVIDENCE, len(earlier)):
            return len(earlier) - start
    return 0
