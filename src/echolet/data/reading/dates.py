"""Reading a column of dates, in the order of day, month and year that it shows."""

import datetime
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from echolet.data.calendars.inference import best_match
from echolet.data.reading.cells import Column, distinct
from echolet.data.reading.date_forms import CLOCK, day_of, fields_of, split_date, start_of

TIME_OPTION = "time (--time)"
DAY_FIRST_OPTION = "day_first (--day-first or --month-first)"
YEAR_FIRST_OPTION = "year_first (--year-first)"

_ORDERS = {"dmy": "day", "mdy": "month", "ymd": "year"}  # of three numbers such as 01/02/03, and what comes first
_JUDGED_ROWS = 5000
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?")


class _Part(NamedTuple):
    """The distinct texts of one part of some cells, and which of them each row holds."""

    texts: list[str]
    codes: np.ndarray

    def row(self, place: int | np.integer) -> int:
        return int(np.argmax(self.codes == place))


def _parts(column: Column) -> tuple[_Part, _Part, _Part]:
    """The days, the times of day and the offsets. Where one mark sets the day apart, few cells need a closer look."""
    for mark in " T":
        halves = pc.split_pattern(column.text, mark, max_splits=1)
        if len(halves.values) == 2 * len(column):
            days, rest = (_Part(*distinct(pc.list_element(halves, half))) for half in (0, 1))
            if all(map(fields_of, days.texts)) and all(found := [CLOCK.fullmatch(f" {text}") for text in rest.texts]):
                clocks, zones = ([match[name] or "" for match in found if match] for name in ("clock", "zone"))
                return days, _Part(clocks, rest.codes), _Part(zones, rest.codes)
    cells, codes = distinct(column.text)
    found_parts = (distinct(pa.array(part, pa.string())) for part in zip(*map(split_date, cells), strict=True))
    days, times, offsets = (_Part(texts, own[codes]) for texts, own in found_parts)
    return days, times, offsets


def _readings(fields: list[dict[str, str]]) -> dict[str, np.ndarray]:
    """The days in each order that makes dates of them all, without repeats."""
    found: dict[str, np.ndarray] = {}
    for order in _ORDERS:
        with suppress(KeyError, ValueError):
            days = np.array([day_of(each, order) for each in fields], "datetime64[D]")
            if not any(np.array_equal(days, other) for other in found.values()):
                found[order] = days
    return found


def _find_order(column: Column, days: _Part, clocks: np.ndarray) -> str | None:
    """The only order that is possible, or else the one that gives the most regular series, or the only rising one."""
    fields = list(map(fields_of, days.texts))
    if not any("first" in each for each in fields):
        return None
    if len(readings := _readings(fields)) < 2:  # with none, the first date that shows an order will name the fault
        telling = (each for each in fields if max(int(each.get("first", 0)), int(each.get("second", 0))) > 12)
        return next(iter(readings), None) or next(("dmy" if int(e["first"]) > 12 else "mdy" for e in telling), None)

    def rank(order: str) -> tuple[bool, float]:
        times = (readings[order][days.codes[:_JUDGED_ROWS]] + clocks[:_JUDGED_ROWS]).astype("datetime64[us]")
        gaps, rising = np.diff(times.view(np.int64)), np.unique(times).view(np.int64)
        if len(rising) > 2 and (match := best_match(rising, "us")).regular:
            return False, match.cost + (np.median(np.diff(rising)) > 370 * 86_400e6)
        return True, not ((gaps >= 0).all() or (gaps <= 0).all())

    ranks = {order: rank(order) for order in readings}
    best = [order for order in readings if ranks[order] == min(ranks.values())]
    if best[1:]:
        differing = np.argmax(readings[best[0]] != readings[best[1]])
        options = DAY_FIRST_OPTION + f" or {YEAR_FIRST_OPTION}" * ("ymd" in best)
        raise ValueError(
            f"{column.quote(days.row(differing))}, and the file does not show whether the "
            f"{' or the '.join(_ORDERS[order] for order in best)} comes first. Say which with {options}."
        )
    return best[0]


def shown_order(column: Column) -> str | None:
    """The order of day, month and year, if the column settles it."""
    with suppress(ValueError):
        days, clocks, _ = _parts(column.filled)
        return _find_order(column.filled, days, _clocks(column.filled, clocks))
    return None


def _days(column: Column, part: _Part, order: str | None, notes: list[str]) -> np.ndarray:
    fields, days = list(map(fields_of, part.texts)), []
    for place, each in enumerate(fields):
        try:
            days.append(day_of(each, order))
        except (KeyError, ValueError):
            if "first" in each:
                raise ValueError(
                    f"{column.quote(part.row(place))}, which is not a date if the {_ORDERS[order or 'dmy']} comes "
                    f"first. Correct it, or set {DAY_FIRST_OPTION}."
                ) from None
            raise ValueError(
                f"{column.quote(part.row(place))}, which is not a date in a known form. Write it like 2024-01-31, "
                f"or name another column with {TIME_OPTION}."
            ) from None
    if short := [place for place, each in enumerate(fields) if len(each.get("year") or each["third"]) == 2]:
        if np.diff(sorted(day.year for day in days)).max(initial=0) > 20 or max(days).year - min(days).year > 90:
            quoted = column.quote(part.row(short[0]))
            raise ValueError(f"{quoted}, and the centuries are unclear. Write years with four digits.")
        first = ", which stand first," * (order == "ymd")
        notes.append(f"Read the two-digit years{first} as {min(days).year} to {max(days).year}.")
    return np.array(days, "datetime64[D]")[part.codes]


def _nanoseconds(clock: str) -> int:
    """The time since midnight. The end of a day may be written 24:00."""
    half = clock[-2:].upper()
    hours, minutes, seconds = map(float, [*clock.upper().rstrip("APM ").replace(",", ".").split(":"), "0"][:3])
    if half in ("AM", "PM") and hours <= 12:
        hours = hours % 12 + 12 * (half == "PM")
    total = 3600 * hours + 60 * minutes + seconds
    return round(total * 1e9) if minutes < 60 and seconds < 60 and total <= 86_400 else -1


def _finest(nanoseconds: np.ndarray) -> np.ndarray:
    """As microseconds, which reach further from 1970, unless that would lose digits."""
    spans = nanoseconds.astype("timedelta64[ns]")
    return spans if (nanoseconds % 1000).any() else spans.astype("timedelta64[us]")


def _clocks(column: Column, part: _Part) -> np.ndarray:
    times = np.array([_nanoseconds(text or "0:00") for text in part.texts])
    if times.min() < 0:
        raise ValueError(f"{column.quote(part.row(times.argmin()))}, which has an impossible time of day. Correct it.")
    return _finest(times)[part.codes]


def _offset_minutes(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-1 if "-" in zone else 1) * (60 * int(digits[:2]) + int(digits[2:]))


def _with_offsets(column: Column, wall: pd.DatetimeIndex, zones: _Part, notes: list[str]) -> pd.DatetimeIndex:
    if not all(zones.texts):
        quoted = column.quote(zones.row(zones.texts.index("")))
        raise ValueError(f"{quoted}, with no offset from UTC, but other dates have one. Add it.")
    offsets = np.array([_offset_minutes(text) for text in zones.texts], "timedelta64[m]")[zones.codes]
    if (offsets == offsets[0]).all():
        return wall.tz_localize(datetime.timezone(offsets[0].item()))
    if wall.is_unique and (wall - wall.normalize()).nunique() == 1:
        # In UTC, daylight saving would move these dates off their daily grid.
        notes.append("Dropped the changing offsets from UTC, since every row has the same local time.")
        return wall
    notes.append("Converted the times to UTC, since their offsets differ.")
    return (wall - offsets).tz_localize("UTC")


def parse_dates(column: Column, order: str | None, notes: list[str]) -> pd.DatetimeIndex:
    """The dates of a column that has no missing cell. ``order`` is "dmy", "mdy" or "ymd"."""
    if column.holds(_ISO.fullmatch, share=1):
        with suppress(pa.ArrowInvalid):  # the general way below finds the line at fault
            return pd.DatetimeIndex(column.text.cast(pa.timestamp("us")).to_numpy())
    if any(start_of(cell) != cell for cell in column.sample):
        notes.append(f"Took the start of each range in column {column.name!r}.")
    days, times, zones = _parts(column)
    clocks = _clocks(column, times)
    wall = pd.DatetimeIndex(_days(column, days, order or _find_order(column, days, clocks), notes) + clocks)
    return _with_offsets(column, wall, zones, notes) if any(zones.texts) else wall


def _from_digits(column: Column, numbers: np.ndarray, notes: list[str]) -> pd.DatetimeIndex:
    digits = pa.array(numbers.astype(np.int64)).cast(pa.string())
    return parse_dates(Column(column.name, digits, column.lines), None, notes)


def dates_from_numbers(
    column: Column, numbers: np.ndarray, notes: list[str], *, years: bool, counts: bool
) -> pd.DatetimeIndex | None:
    """Dates as YYYYMMDD with any time of day and, where they are expected, as years or as counts since an epoch."""
    low, high = numbers.min(), numbers.max()
    if (numbers % 1 == 0).all():
        monthly = 1e5 <= low <= high < 3e5 and set(np.abs(np.diff(numbers))) == {1, 89}  # 89 from December to January
        for scale, expected in ((10_000, True), (100, years or monthly), (1, years)):
            if expected and 1000 * scale <= low <= high < 2300 * scale:
                return _from_digits(column, numbers, notes)
        if any(1800 * scale <= low <= high < 2100 * scale for scale in (1e6, 1e8, 1e10)):
            with suppress(ValueError):  # counts since 1970 have as many digits, but are not all valid times
                return _from_digits(column, numbers, notes)
    if not counts:
        return None
    for unit, scale in (("seconds", 1), ("milliseconds", 10**3), ("microseconds", 10**6), ("nanoseconds", 10**9)):
        if 1e8 * scale <= low <= high < 5e9 * scale:
            notes.append(f"Read column {column.name!r} as {unit} since 1970, in UTC.")
            if unit == "nanoseconds":  # a float has too few digits
                with suppress(pa.ArrowInvalid):
                    return pd.DatetimeIndex(np.datetime64(0, "us") + _finest(column.text.cast(pa.int64()).to_numpy()))
            return pd.DatetimeIndex(np.round(numbers / scale * 1e6).astype(np.int64).astype("datetime64[us]"))
    # Seconds on a stopwatch lie in the same range, but do not advance by a twenty-fourth or the like.
    step = float(np.median(np.abs(np.diff(numbers)))) if len(numbers) > 1 else 1.0
    by_the_clock = 0 < step < 1 and abs(step * 1440 - round(step * 1440)) < 0.02 and round(step * 1440) % 9 != 0
    if (re.search("dat[eu]|month|week", column.name.lower()) or by_the_clock) and 10_000 <= low <= high < 80_000:
        notes.append(f"Read column {column.name!r} as a spreadsheet's day numbers, which count from 1900.")
        seconds = np.round(numbers * 86_400).astype(np.int64).astype("timedelta64[s]")
        return pd.DatetimeIndex(np.datetime64("1899-12-30", "us") + seconds)
    return None
