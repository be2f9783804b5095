"""Dates as people write them. Nothing here guesses the order of day and month."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from echolet.data.reading.cells import Column

TIME_OPTION = "time (--time)"
DAY_FIRST_OPTION = "day_first (--day-first or --month-first)"

_MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}

_CLOCK = re.compile(
    r"(?:T|,? +)(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) ?"
    r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)?$",
    re.IGNORECASE,
)
_COMPACT_CLOCK = re.compile(r"(\d{8}[T:_ ]?|\d{4}-\d\d-\d\d[T ])(\d\d)(\d\d)?(\d\d)?(Z?)")
_MONTH = rf"(?P<month>{'|'.join(MONTHS)})\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4})"
_ANY_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark){_ANY_YEAR}",
        rf"{_YEAR}(?:[-/]|[- ]?M)(?P<month>\d\d?)",
        rf"(?P<month>\d\d?)[-/]{_YEAR}",
        rf"{_YEAR}[- ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}-?W(?P<week>\d\d)",
        rf"{_WEEKDAY}{_DAY}[-/ ]?{_MONTH},?[-/ ]?{_ANY_YEAR}",
        rf"{_WEEKDAY}{_MONTH}[-/ ]{_DAY}(?:, ?|[-/ ]){_ANY_YEAR}",
        rf"{_MONTH},?[-/ ]?{_ANY_YEAR}",
        rf"{_YEAR}[-/ ]{_MONTH}(?:[-/ ]{_DAY})?",
    )
]
_DIGITS_ONLY = re.compile(rf"{_YEAR}(?:(?P<month>\d\d)(?P<day>\d\d)?)?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")


def _split(cell: str) -> tuple[str, str, str]:
    """The calendar date, the time of day and the offset from UTC."""
    if match := _COMPACT_CLOCK.fullmatch(cell):
        day, hour, minute, second, zone = match.groups("00")
        return day.rstrip("T:_ "), f"{hour}:{minute}:{second}", zone
    match = _CLOCK.search(cell)
    return (cell[: match.start()], match["clock"], match["zone"] or "") if match else (cell, "", "")


def _fields(text: str) -> dict[str, str]:
    match = next(filter(None, (form.fullmatch(text) for form in (*_FORMS, _DIGITS_ONLY))), None)
    return {name: value for name, value in match.groupdict().items() if value} if match else {}


def is_date(cell: str) -> bool:
    """Whether a cell has the form of a date and could not be a plain number."""
    return not cell.isdigit() and bool(_fields(_split(cell)[0]))


def holds_dates(column: Column) -> bool:
    return column.holds(is_date)


def _day(fields: dict[str, str], day_first: bool | None) -> datetime.date:
    year, month, day = int(fields["year"]), fields.get("month", "1"), fields.get("day", "1")
    if len(fields["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as strptime reads %y
    if "week" in fields:
        return datetime.date.fromisocalendar(year, int(fields["week"]), 1)
    if "quarter" in fields:
        return datetime.date(year, 3 * int(fields["quarter"]) - 2, 1)
    if "first" in fields:
        day, month = (fields["first"], fields["second"]) if day_first else (fields["second"], fields["first"])
    return datetime.date(year, MONTHS.get(month.lower()) or int(month), int(day))


def _shown_order(fields: Iterable[dict[str, str]]) -> bool | None:
    telling = (each for each in fields if "first" in each and max(int(each["first"]), int(each["second"])) > 12)
    return next((int(each["first"]) > 12 for each in telling), None)


def shown_day_first(column: Column) -> bool | None:
    """Whether the day comes before the month, if some date shows it."""
    return _shown_order(_fields(_split(cell)[0]) for cell in dict.fromkeys(column.cells) if not _ISO.fullmatch(cell))


def _find_day_first(column: Column, fields: list[dict[str, str]], rows: np.ndarray) -> bool | None:
    if (shown := _shown_order(fields)) is not None:
        return shown
    unordered = [(row, each) for row, each in zip(rows, fields, strict=True) if "first" in each]
    for row, each in unordered:
        if int(each["first"]) != int(each["second"]):
            raise ValueError(
                f"{column.quote(row)}, and no date in the file shows whether the day or the month comes first. "
                f"Say which with {DAY_FIRST_OPTION}."
            )
    return None


def _distinct(texts: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct texts, the first row of each, and which of them each row holds."""
    codes, distinct = pd.factorize(np.array(texts, object))
    return distinct, np.unique(codes, return_index=True)[1], codes


def _days(column: Column, texts: list[str], day_first: bool | None, notes: list[str]) -> np.ndarray:
    distinct, rows, codes = _distinct(texts)
    fields = [_fields(text) for text in distinct]
    if day_first is None:
        day_first = _find_day_first(column, fields, rows)
    days = []
    for row, each in zip(rows, fields, strict=True):
        try:
            days.append(_day(each, day_first))
        except (KeyError, ValueError):
            if "first" in each:
                raise ValueError(
                    f"{column.quote(row)}, which is not a date if the {'day' if day_first else 'month'} comes first. "
                    f"Correct it, or set {DAY_FIRST_OPTION}."
                ) from None
            raise ValueError(
                f"{column.quote(row)}, which is not a date in a known form. Write it like 2024-01-31, "
                f"or name another column with {TIME_OPTION}."
            ) from None
    if short := [row for row, each in zip(rows, fields, strict=True) if len(each["year"]) == 2]:
        if np.diff(sorted(day.year for day in days)).max(initial=0) > 20 or max(days).year - min(days).year > 90:
            raise ValueError(f"{column.quote(short[0])}, and the centuries are unclear. Write years with four digits.")
        notes.append(f"Read the two-digit years as {min(days).year} to {max(days).year}.")
    return np.array(days, "datetime64[D]")[codes]


def _microseconds(clock: str) -> int:
    """The time since midnight. The end of a day may be written 24:00."""
    half = clock[-2:].upper()
    hours, minutes, seconds = map(float, [*clock.upper().rstrip("APM ").replace(",", ".").split(":"), "0"][:3])
    if half in ("AM", "PM") and hours <= 12:
        hours = hours % 12 + 12 * (half == "PM")
    total = 3600 * hours + 60 * minutes + seconds
    return round(total * 1e6) if minutes < 60 and seconds < 60 and total <= 86_400 else -1


def _clocks(column: Column, texts: list[str]) -> np.ndarray:
    distinct, _, codes = _distinct(texts)
    times = np.array([_microseconds(text or "0:00") for text in distinct])[codes]
    if times.min() < 0:
        raise ValueError(f"{column.quote(times.argmin())}, which has an impossible time of day. Correct it.")
    return times.astype("timedelta64[us]")


def _offset_minutes(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (-1 if "-" in zone else 1) * (60 * int(digits[:2]) + int(digits[2:]))


def _with_offsets(column: Column, wall: pd.DatetimeIndex, texts: list[str], notes: list[str]) -> pd.DatetimeIndex:
    if not all(texts):
        raise ValueError(f"{column.quote(texts.index(''))}, with no offset from UTC, but other dates have one. Add it.")
    distinct, _, codes = _distinct(texts)
    offsets = np.array([_offset_minutes(text) for text in distinct], "timedelta64[m]")[codes]
    if (offsets == offsets[0]).all():
        return wall.tz_localize(datetime.timezone(offsets[0].item()))
    if wall.is_unique and (wall - wall.normalize()).nunique() == 1:
        # In UTC, daylight saving would move these dates off their daily grid.
        notes.append("Dropped the changing offsets from UTC, since every row has the same local time.")
        return wall
    notes.append("Converted the times to UTC, since their offsets differ.")
    return (wall - offsets).tz_localize("UTC")


def parse_dates(column: Column, day_first: bool | None, notes: list[str]) -> pd.DatetimeIndex:
    """The dates of a column that has no missing cell."""
    if all(map(_ISO.fullmatch, column.cells)):
        with suppress(ValueError):  # the general way below finds the line at fault
            return pd.DatetimeIndex(column.cells.astype("datetime64[us]"))
    days, clocks, zones = map(list, zip(*map(_split, column.cells), strict=True))
    wall = pd.DatetimeIndex(_days(column, days, day_first, notes) + _clocks(column, clocks))
    return _with_offsets(column, wall, zones, notes) if any(zones) else wall


def _from_digits(column: Column, numbers: np.ndarray, notes: list[str]) -> pd.DatetimeIndex:
    digits = numbers.astype(np.int64).astype(str).astype(object)
    return parse_dates(Column(column.name, digits, column.lines), None, notes)


def dates_from_numbers(
    column: Column, numbers: np.ndarray, notes: list[str], *, years: bool, counts: bool
) -> pd.DatetimeIndex | None:
    """Dates as YYYYMMDD with any time of day and, where they are expected, as years or as counts since an epoch."""
    low, high = numbers.min(), numbers.max()
    if (numbers % 1 == 0).all():
        for scale, expected in ((10_000, True), (100, years), (1, years)):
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
            return pd.DatetimeIndex(np.round(numbers / scale * 1e6).astype(np.int64).astype("datetime64[us]"))
    # Seconds on a stopwatch lie in the same range, but do not advance by a twenty-fourth or the like.
    step = float(np.median(np.abs(np.diff(numbers)))) if len(numbers) > 1 else 1.0
    by_the_clock = 0 < step < 1 and abs(step * 1440 - round(step * 1440)) < 0.02 and round(step * 1440) % 9 != 0
    if ("date" in column.name.lower() or by_the_clock) and 10_000 <= low <= high < 80_000:
        notes.append(f"Read column {column.name!r} as a spreadsheet's day numbers, which count from 1900.")
        seconds = np.round(numbers * 86_400).astype(np.int64).astype("timedelta64[s]")
        return pd.DatetimeIndex(np.datetime64("1899-12-30", "us") + seconds)
    return None
