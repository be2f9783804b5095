"""Finding the time, in one column or spread over several."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from echolet._support.checks import suggestion
from echolet.data.reading.cells import MISSING, Column, distinct
from echolet.data.reading.date_forms import day_of, holds_dates, start_of
from echolet.data.reading.dates import TIME_OPTION, dates_from_numbers, parse_dates
from echolet.data.reading.months import month_number
from echolet.data.reading.values import holds_numbers, parse_numbers

_CALENDAR_NAME = re.compile(
    r"(?:.*[ _])?(?:date|datum)(?:[ _].*)?|fecha|year|yr|jahr|(?:year)?[ _]?month|yyyy(?:mm)?(?:dd)?(?:hh)?(?:mm)?"
)
_CLOCK_NAME = re.compile(r"(?:date|unix)?[ _]?time[ _]?(?:stamp)?(?:[ _]?\(?[mun]?s\)?)?|epoch|ts|ds|t|day|period")
_ROLES = {
    "year": r"years?|yr|yy(?:yy)?|jahr|ann[eé]e|a[nñ]o",
    "month": r"months?|mon|mo|mnth|mm|monat|mois|mes",
    "quarter": r"quarter|qtr|q|quartal",
    "week": r"(?:iso)?week|wk",
    "yearday": r"doy|day ?of ?year|jday|yday",
    "day": r"day|dd|dy|da|tag|jour|d[ií]a",
    "hour": r"hour(?: ?ending)?|hr|hh|he|stunde|heure|hora",
    "minute": r"minute|min|mi|mn",
    "second": r"second|sec|ss",
}
_IN_TURN = ("year", "month", "day", "hour", "minute", "second")
_WAYS = (("month", "day"), ("yearday",), ("week",), ("month",), ("quarter",))  # to divide a year
_DAY_ROLES = {"date", "day", "yearday"}
_RANGES = {"year": (1000, 2299), "month": (1, 12), "quarter": (1, 4), "week": (1, 53), "yearday": (1, 366)}
_RANGES |= {"day": (1, 31), "hour": (0, 24), "minute": (0, 60), "second": (0, 59)}
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)? ?(?:Z|[-+]\d\d:?\d\d)?|\d\d\.\d\d\.\d\d", re.I)
_DIGITS_OF_A_DAY = re.compile(r"(?:1[6-9]|2[01])\d\d[01]\d[0-3]\d")
# A spreadsheet holds 24:00 as the number 1, which is also its first day.
_FIRST_DAY = re.compile(r"(?:1900-01-01|1899-12-31|0?1[/.]0?1[/.]1900)(?: (?:0?0:00(?::00)?|12:00(?::00)? AM))?")
_MILITARY_NAME = re.compile(r"hhmm|hrmn|(?:time|hour)(?: ?\(?[a-z]{3}\)?)?")
_MILITARY = re.compile(r"\d|[0-5]\d|(?:[01]?\d|2[0-4])[0-5]\d")  # 930 for 9:30
_COUNT = re.compile(r"\d+(?:[.,]0*)?|\d[.,]\d+[eE]\+?\d+")
_WHOLE = re.compile(r"[QMW]?(\d{1,4})(?:[.,]0+)?", re.IGNORECASE)


def is_clock_name(name: object) -> bool:
    """Such as "t", "time" or "day"."""
    return bool(_CLOCK_NAME.fullmatch(str(name).lower()))


def _number(cell: str, role: str) -> int | None:
    match = _WHOLE.fullmatch(cell)
    number = int(match[1]) if match else month_number(cell) if role == "month" else None
    return number if number is not None and _RANGES[role][0] <= number <= _RANGES[role][1] else None


def clock_of(cell: str) -> str:
    """A time of day. A range such as 00:00-01:00 stands for its start, and is no time with an offset."""
    if _FIRST_DAY.fullmatch(cell):
        return "24:00"
    return start_of(re.sub(r"^(\d\d?:\d\d)-(?=\d\d?:\d\d$)", r"\1 - ", cell))


def _fits(column: Column, role: str, share: float = 0.9) -> bool:
    if role == "clock":
        return column.holds(lambda cell: _CLOCK.fullmatch(clock_of(cell)), share)
    return column.holds(lambda cell: _number(cell, role) is not None, share)


def holds_days(column: Column) -> bool:
    """Dates with no time of day."""
    timeless = column.holds(lambda cell: ":" not in cell or cell.endswith(" 00:00:00"), share=1)
    return column.holds(_DIGITS_OF_A_DAY.fullmatch, share=1) or (timeless and holds_dates(column))


def _times_repeat(parts: dict[str, Column]) -> bool:
    rows = list(zip(*(each.cells for each in parts.values()), strict=True))
    return len(set(rows)) < len(rows)


def _is_constant(column: Column) -> bool:
    return len(column) > 1 and len(distinct(column.filled.text)[0]) == 1


def _adds_to_time(column: Column, parts: dict[str, Column]) -> bool:
    """Whether a column that could be the next part of the time is one: it never changes, or the times need it."""
    return _is_constant(column) or _times_repeat(parts)


def _holds_military_times(column: Column) -> bool:
    return column.holds(_MILITARY.fullmatch, share=1) and any(int(cell) >= 100 for cell in column.sample)


def _with_century(cell: str) -> str:
    return str(day_of({"year": cell}, None).year) if len(cell) == 2 and cell.isdecimal() else cell


def _with_colon(cell: str) -> str:
    return f"{int(cell) // 100}:{int(cell) % 100:02}" if cell.isdecimal() else cell


def _by_name(columns: Sequence[Column]) -> dict[str, Column]:
    found: dict[str, Column] = {}
    other_dates = False
    for column in columns:
        name = re.sub(r"[ _]+", " ", column.name.casefold()).strip("# ")
        roles = [role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)]
        if name.startswith("mm") and "hour" in found:
            roles.append("minute")
        if name == "day":
            roles.append("yearday")
        if name == "period" and column.cells[0].startswith("M"):
            roles.append("month")
        if name == "yy":
            column = column.mapped(_with_century)
        if role := next((each for each in roles if each not in found and _fits(column, each)), None):
            found[role] = column
        elif _fits(column, "clock"):
            belongs_to_another_date = other_dates and not column.present.all()
            if not belongs_to_another_date:
                found.setdefault("clock", column)
        elif holds_days(column):
            other_dates = "date" in found
            found.setdefault("date", column)
        elif _MILITARY_NAME.fullmatch(name) and _holds_military_times(column) and _lacks_clock(found):
            found["clock"] = column.mapped(_with_colon)
    return found


def _lacks_clock(found: dict[str, Column]) -> bool:
    """Whether these parts give days, and those repeat."""
    return "clock" not in found and bool(_DAY_ROLES & set(found)) and _times_repeat(found)


def _in_turn(columns: Sequence[Column], parts: dict[str, Column], chosen: bool) -> dict[str, Column]:
    """Unnamed columns as year, month, day and so on: all if ``chosen``, or else those that add to the time."""
    roles = _IN_TURN[_IN_TURN.index("hour") :] if parts else _IN_TURN
    for role, column in zip(roles, columns, strict=False):
        if role == "second" and not (chosen or _times_repeat(parts)):  # a constant there is rather a flag
            break
        is_part = _fits(column, role, share=1) and (not parts or _adds_to_time(column, parts))
        if not (chosen or is_part):
            break
        parts[role] = column
    return parts


def _day_parts(named: dict[str, Column], columns: list[Column]) -> dict[str, Column]:
    """The year and what divides it. With one row a year, a lone month or day that varies is rather a measurement."""
    way = next((roles for roles in _WAYS if set(roles) <= set(named)), None)
    if way is None:
        return {}
    year = {"year": named["year"]}
    is_whole_date = way == ("month", "day") and len(columns) > len(way) + 1
    if not (is_whole_date or _adds_to_time(named[way[0]], year)):
        return {}
    return year | {role: named[role] for role in way}


def _clock_parts(named: dict[str, Column], day: dict[str, Column]) -> dict[str, Column]:
    if "clock" in named:
        return {"clock": named["clock"]}
    parts: dict[str, Column] = {}
    for role in ("hour", "minute", "second"):
        if role not in named:
            break
        is_plain_minute = role == "minute" and named[role].name.casefold() != "min"  # which may be a minimum
        if not (is_plain_minute or _adds_to_time(named[role], day | parts)):
            break
        parts[role] = named[role]
    return parts


def _find_parts(columns: list[Column]) -> dict[str, Column]:
    """The columns that between them tell the time, coarsest first."""
    named = _by_name(columns)
    if "date" in named:
        parts = {"date": named["date"]}
    elif any(map(holds_dates, columns)):
        return {}
    elif "year" in named:
        parts = _day_parts(named, columns)
    elif all(column.name.startswith("column_") for column in columns[:2]):
        parts = _in_turn(columns[:-1], {}, chosen=False)
        return {} if len(parts) < 2 or _times_repeat(parts) else parts
    else:
        return {}
    if _DAY_ROLES & set(parts):
        parts |= _clock_parts(named, parts)
    return parts if len(parts) > 1 else {}


def _plain_clock(cell: str) -> str:
    if cell in MISSING:
        return ""
    clock = clock_of(cell)
    return clock if ":" in clock else clock.replace(".", ":")


def _date_text(own: dict[str, int]) -> str:
    year = own["year"]
    if "yearday" in own:
        return str(datetime.date(year, 1, 1) + datetime.timedelta(own["yearday"] - 1))
    if "week" in own:
        return f"{year}-W{own['week']:02}"
    if "quarter" in own:
        return f"{year}Q{own['quarter']}"
    return f"{year}-{own.get('month', 1):02}-{own.get('day', 1):02}"


def _clock_texts(numbers: dict[str, np.ndarray]) -> list[str]:
    hours = numbers["hour"]
    minutes, seconds = (numbers.get(role, np.zeros_like(hours)) for role in ("minute", "second"))
    if minutes.max() == 60 and hours.min() > 0:  # as in EPW, where hour 1 has the minutes that end by 1:00
        hours = hours - 1
    hours, minutes = np.divmod(60 * hours + minutes, 60)
    return [f"{hour:02}:{minute:02}:{second:02}" for hour, minute, second in zip(hours, minutes, seconds, strict=True)]


def _part_numbers(column: Column, role: str, given: np.ndarray) -> np.ndarray:
    """In the rows that have no time at all, 1 stands in."""
    cells, codes = distinct(column.text)
    numbers = np.array([_number(cell, role) for cell in cells], float)[codes]
    if (bad := np.isnan(numbers) & given).any():
        raise ValueError(f"{column.quote(bad.argmax())}, which is not a valid {role}. Correct it.")
    return np.nan_to_num(numbers, nan=1).astype(int)


def _joined(parts: dict[str, Column]) -> Column:
    given = np.any([column.present for column in parts.values()], axis=0)
    numbers = {role: _part_numbers(column, role, given) for role, column in parts.items() if role in _RANGES}
    if "date" in parts:
        cells = pc.replace_substring(parts["date"].text, " 00:00:00", "")
    else:
        rows = zip(*(own.tolist() for own in numbers.values()), strict=True)
        cells = pa.array([_date_text(dict(zip(numbers, row, strict=True))) for row in rows])
    if "hour" in parts or "clock" in parts:
        clocks = pa.array(_clock_texts(numbers)) if "hour" in parts else parts["clock"].mapped(_plain_clock).text
        cells = pc.utf8_trim_whitespace(pc.binary_join_element_wise(cells, clocks, " "))
    name = parts["date"].name if "date" in parts else "date"
    return Column(name, pc.if_else(given, cells, ""), next(iter(parts.values())).lines)


def gathered(columns: list[Column], chosen: list[Column], notes: list[str]) -> tuple[Column, list[Column]] | None:
    """The one column of times that several make up, and the other columns. None if the time is not spread."""
    parts = _by_name(chosen) if chosen else _find_parts(columns)
    if len(parts) < len(chosen) or (chosen and not {"date", "year"} & set(parts)):
        dated = holds_days(chosen[0])
        parts = _in_turn(chosen[1:] if dated else chosen, {"date": chosen[0]} if dated else {}, chosen=True)
    if not parts:
        return None
    notes.append(f"Made the time from the columns {', '.join(repr(each.name) for each in parts.values())}.")
    used = {each.name for each in parts.values()}
    return _joined(parts), [column for column in columns if column.name not in used]


def one_row_a_month(columns: list[Column], notes: list[str]) -> list[Column] | None:
    """A table with a row for each year and a column for each month, as one series. None for any other."""
    months = {month_number(column.name): column for column in columns if len(columns) >= 12}
    if len(months.keys() - {None}) < 12:
        return None
    years = [column for column in columns if _fits(column, "year") and not month_number(column.name)]
    if not years:
        raise ValueError("The table has a column for each month, but none for the year. Add one.")
    year = years[0]
    lines = np.repeat(year.lines, 12)
    dates = np.array([f"{cell}-{month:02}" for cell in year.cells for month in range(1, 13)], object)
    values = Column("value", np.column_stack([months[month].cells for month in range(1, 13)]).ravel(), lines)
    known = dates[values.present]
    kept = (dates >= min(known, default="")) & (dates <= max(known, default=""))
    others = len(columns) - 12 - 1  # beside the months and the year
    dropped = f", and dropped {others} more" if others > 0 else ""
    notes.append(f"Read the twelve month columns as one series, 'value'{dropped}.")
    return [Column("date", dates[kept], lines[kept]), Column("value", values.cells[kept], lines[kept])]


def _numeric_times(column: Column, mark: str, notes: list[str], *, chosen: bool, first: bool) -> pd.Index | None:
    """The times that a column of numbers stands for, or None if it looks like measurements."""
    name = column.name.lower()
    calendar, clock = bool(_CALENDAR_NAME.fullmatch(name)), is_clock_name(name)
    counts = first and column.holds(_COUNT.fullmatch, share=1)
    if not (chosen or calendar or clock or counts):
        return None
    named = chosen or calendar or clock
    try:
        numbers = parse_numbers(column.filled, mark, [])
        if np.isnan(numbers).any():
            raise ValueError(f"{column.filled.quote(np.isnan(numbers).argmax())}, which is not a time. Correct it.")
    except ValueError:
        if named:
            raise
        return None
    try:
        dates = dates_from_numbers(column.filled, numbers, notes, years=chosen or calendar, counts=named)
    except ValueError:
        if calendar:
            raise
        dates = None
    if dates is not None:
        return dates
    gaps = np.diff(numbers)
    ordered = column.present.all() and len(gaps) > 1 and ((gaps > 0).all() or (gaps < 0).all())
    counts_rows = name == "column_1" and numbers[0] in (0, 1) and (gaps == 1).all()
    return pd.Index(numbers) if chosen or (ordered and (named or counts_rows)) else None


def chosen_times(columns: list[Column], time: str | Sequence[str] | None) -> list[Column] | None:
    """The columns that ``time`` names, which may list several between commas. None if it says that there is no time."""
    names = [time] if isinstance(time, str) else time
    found = []
    for name in names or []:
        named = [column for column in columns if column.name == name]
        named = named or [column for column in columns if column.name.casefold() == name.strip().casefold()]
        if not named and name.casefold() == "none":
            return None
        if not named and "," not in name:
            hint = suggestion(name, (column.name for column in columns))
            raise ValueError(f"There is no column {name!r} for {TIME_OPTION}. {hint}")
        found += named[:1] or chosen_times(columns, name.split(",")) or []
    return found


def find_times(
    columns: list[Column], time: Column | None, order: str | None, mark: str, notes: list[str]
) -> tuple[Column, pd.Index] | None:
    """The time column, unless given, and the time in each of its filled cells. None if there is no such column."""
    if time is not None and not time.present.any():
        raise ValueError(f"Column {time.name!r}, which {TIME_OPTION} names, is empty.")
    columns = columns if time is None else [time]
    for column in columns:
        if holds_dates(column):
            return column, parse_dates(column.filled, order, notes)
    for column in columns if time is not None or len(columns) > 1 else ():
        if holds_numbers(column):
            times = _numeric_times(column, mark, notes, chosen=time is not None, first=column is columns[0])
            if times is not None:
                return column, times
    for column in columns:
        # Dropping unreadable dates as text would leave the rows in whatever order the file has.
        name = column.name.lower()
        meant = _CALENDAR_NAME.fullmatch(name) or _CLOCK_NAME.fullmatch(name) or column is columns[0]
        has_year = any(re.search(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d[-/]\d", cell) for cell in column.sample[:1])
        if time is not None or (meant and has_year and not holds_numbers(column)):
            return column, parse_dates(column.filled, order, notes)
    return None
