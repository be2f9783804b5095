"""A forecast as a workbook for someone who has no Echolet."""

import re
from collections.abc import Sequence

import pandas as pd

from echolet._support.files import PathLike
from echolet._support.table_files import write_sheets
from echolet.data.calendars.indexes import is_dates
from echolet.data.calendars.labels import wall_clock
from echolet.forecasting.as_of import time_name
from echolet.models.running import DailyUse

_LONGEST_NAME = 28  # of a sheet, with room for a number within Excel's 31


def write_workbook(fitted: DailyUse, path: PathLike, level: float, quantiles: Sequence[float]) -> None:
    """The grand total comes first, then each grouping, the series and the notes."""
    notes = [
        f"The forecasts are made as of {time_name(fitted.as_of)}.",
        f"The true value should lie between the lower and the upper bound {level:.0%} of the time.",
        "A column that ends in q0.1 should lie above the true value 10% of the time, and likewise for the others.",
    ]
    if fitted.groupings:
        notes.append("A total's forecast is the sum of its series. Its bounds are not, since errors partly cancel.")
    sheets: dict[str, pd.DataFrame] = {}
    for by in [*fitted.groupings, None]:
        outlook = fitted.outlook(None, level, quantiles, by)
        sheets[_name(by, sheets)] = _with_plain_dates(outlook.table, notes)
        notes += outlook.notices
    write_sheets(path, sheets | {"Notes": pd.DataFrame(index=pd.Index(list(dict.fromkeys(notes)), name="Notes"))})


def _name(by: list[str] | None, taken: dict[str, pd.DataFrame]) -> str:
    if not by:
        return "Series" if by is None else "Total"
    name = re.sub(r"[^\w ]", " ", f"By {by[0]}")[:_LONGEST_NAME].strip()
    return f"{name} {len(taken)}" if name.casefold() in map(str.casefold, taken) else name


def _with_plain_dates(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A sheet has neither time zones nor periods."""
    keys = table.index.to_frame(index=False)
    if is_dates(times := table.index.get_level_values(-1)):
        keys[keys.columns[-1]] = wall_clock(times)
        notes += [f"The times are those of {times.tz}."] if getattr(times, "tz", None) else []
    return table.set_axis(pd.MultiIndex.from_frame(keys))
