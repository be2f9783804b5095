"""When many series are forecast from one time: which of them have ended, and what is said of that."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.text import listed
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.patterns import YEAR

_FEWEST_ROWS = 4
_NAMED = 3  # series or times in a notice


def longest_silence(horizon: int, calendar: Calendar | None) -> int:
    """The rows that a series may lack before it counts as ended: two horizons or cycles, but a year at most."""
    rows = max(2 * horizon, 2 * ((calendar and calendar.natural_period()) or 1), _FEWEST_ROWS)
    return min(rows, max(1, round(calendar.rows_a_day * YEAR))) if calendar and calendar.rows_a_day else rows


def end_together(behind: Array) -> bool:
    """Whether most series run up to the latest. Numbers that do not are each series' own count, and no shared time."""
    return bool(np.median(behind) == 0)


def check_most_go_on(ran: Array, runs: Array, latest: Any) -> None:
    """Refuse new rows after which most of the series that ``ran`` would count as ended."""
    if 2 * np.count_nonzero(ran & ~runs) > np.count_nonzero(ran) > 1:
        raise ValueError(
            f"A value at {time_name(latest)} lies so far ahead that most series would count as ended. Nothing was "
            "changed. Mend its time, or give the other series' rows too."
        )


def time_name(time: Any) -> str:
    return str(time).removesuffix(" 00:00:00")


def some_of(names: Sequence[Any]) -> str:
    """Such as "5 series ('a', 'b', 'c' and 2 more)"."""
    return f"{len(names):,} series ({_first([repr(str(name)) for name in names])})"


def _first(words: list[str]) -> str:
    return listed(words if len(words) <= _NAMED else [*words[:_NAMED], f"{len(words) - _NAMED:,} more"])


def gathered(notices: Mapping[Any, Sequence[str]]) -> list[str]:
    """The notices of each series by its id, with each said once for all the series that have it."""
    ids: dict[str, list[Any]] = {}
    for id, own in notices.items():
        for notice in own:
            ids.setdefault(notice, []).append(id)
    return [f"In {some_of(own)}: {notice}" for notice, own in ids.items()]


def gap_notice(times: Sequence[Any], absent: str = "missing") -> list[str]:
    taken = "zero, as absent='zero' says" if absent == "zero" else "a gap until it arrives"
    return [f"No value came for {_first(list(map(time_name, times)))}. It counts as {taken}."] if len(times) else []


def as_of_notices(time: Any, behind: Sequence[Any], ended: Sequence[Any]) -> list[str]:
    said = []
    if len(behind):
        said.append(f"No value came for {time_name(time)} from {some_of(behind)}. The forecast crosses that gap.")
    if len(ended):
        said.append(f"Left out {some_of(ended)} that ended long before {time_name(time)}.")
    return said
