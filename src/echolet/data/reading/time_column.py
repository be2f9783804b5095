"""Finding the time, in one column or spread over several."""

import datetime
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from echolet._support.checks import suggestion
from echolet.data.reading.cells import Column
from echolet.data.reading.date_forms import holds_dates, start_of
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
_RANGES = {"year": (1000, 2299), "month": (1, 12), "quarter": (1, 4), "week": (1, 53), "yearday": (1, 366)}
_RANGES |= {"day": (1, 31), "hour": (0, 24), "minute": (0, 59), "second": (0, 59)}
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)? ?(?:Z|[-+]\d\d:?\d\d)?|\d\d\.\d\d\.\d\d", re.I)
_DIGITS_OF_A_DAY = re.compile(r"(?:1[6-9]|2[01])\d\d[01]\d[0-3]\d")
_COUNT = re.compile(r"\d+(?:[.,]0*)?|\d[.,]\d+[eE]\+?\d+")
_WHOLE = re.compile(r"[QMW]?(\d{1,4})(?:[.,]0+)?", re.IGNORECASE)


def _number(cell: str, role: str) -> int | None:
    match = _WHOLE.fullmatch(cell)
    number = int(match[1]) if match else month_number(cell) if role == "month" else None
    return number if number is not None and _RANGES[role][0] <= number <= _RANGES[role][1] else None


def _clock(cell: str) -> str:
    """The start of a range such as 00:00-01:00, which is not a time with an offset if it has a column of its own."""
    return start_of(re.sub(r"^(\d\d?:\d\d)-(?=\d\d?:\d\d$)", r"\1 - ", cell))


def _fits(column: Column, role: str, share: float = 0.9) -> bool:
    if role == "clock":
        return column.holds(lambda cell: _CLOCK.fullmatch(_clock(cell)), share)
    return column.holds(lambda cell: _number(cell, role) is not None, share)


def _holds_days(column: Column) -> bool:
    """Dates with no time of day."""
    timeless = column.holds(lambda cell: ":" not in cell or cell.endswith(" 00:00:00"), share=1)
    return column.holds(_DIGITS_OF_A_DAY.fullmatch, share=1) or (timeless and holds_dates(column))


def _times_repeat(parts: dict[str, Column]) -> bool:
    rows = list(zip(*(each.cells for each in parts.values()), strict=True))
    return len(set(rows)) < len(rows)


def _by_name(columns: Sequence[Column]) -> dict[str, Column]:
    found: dict[str, Column] = {}
    for column in columns:
        name = re.sub(r"[ _]+", " ", column.name.casefold()).strip("# ")
        roles = [role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name)]
        if name.startswith("mm") and "hour" in found:
            roles.append("minute")
        if name == "day":
            roles.append("yearday")
        if name == "period" and column.cells[0].startswith("M"):
            roles.append("month")
        if role := next((each for each in roles if each not in found and _fits(column, each)), None):
            found[role] = column
        elif _holds_days(column) and not _fits(column, "clock"):
            found.setdefault("date", column)
        elif _fits(column, "clock"):
            found.setdefault("clock", column)
    return found


def _in_turn(columns: Sequence[Column], parts: dict[str, Column], chosen: bool) -> dict[str, Column]:
    """Unnamed columns as year, month, day and so on: all if ``chosen``, or else enough to tell the rows apart."""
    for role, column in zip(_IN_TURN[_IN_TURN.index("hour") :] if parts else _IN_TURN, columns, strict=False):
        if not chosen and (not _fits(column, role, 1) or (parts and not _times_repeat(parts))):
            break
        parts[role] = column
    return parts


def _find_parts(columns: list[Column]) -> dict[str, Column]:
    """The coarsest columns that between them tell the time. Finer ones are taken only while times repeat."""
    named = _by_name(columns)
    parts: dict[str, Column]
    if "date" in named:
        parts = {role: named[role] for role in ("date", "clock") if role in named}
    elif any(map(holds_dates, columns)):
        return {}
    elif "year" in named:
        ways = (["month", "day"], ["yearday"], ["week"], ["month"], ["quarter"])
        way = next((roles for roles in ways if set(roles) <= set(named)), [])
        parts = {role: named[role] for role in ["year", *way]}
        if not way or not _times_repeat({"year": named["year"]}):
            return {}
        if "clock" in named and way in ways[:2]:
            parts["clock"] = named["clock"]
    elif all(column.name.startswith("column_") for column in columns[:2]):
        parts = _in_turn(columns[:-1], {}, chosen=False)
        return {} if len(parts) < 2 or _times_repeat(parts) else parts
    else:
        return {}
    if "clock" not in parts and {"date", "day", "yearday"} & set(parts):
        for role in ("hour", "minute", "second"):
            if role not in named or not _times_repeat(parts):
                break
            parts[role] = named[role]
    return parts if len(parts) > 1 else {}


def _joined(parts: dict[str, Column]) -> Column:
    def texts(role: str) -> list[str]:
        column = parts[role]
        if role in ("date", "clock"):
            own = {
                cell: cell.removesuffix(" 00:00:00") if role == "date" else _clock(cell) for cell in set(column.cells)
            }
            return [own[cell] for cell in column.cells]
        numbers = {cell: _number(cell, role) for cell in set(column.cells)}
        if (bad := np.array([numbers[cell] is None for cell in column.cells]) & given).any():
            raise ValueError(f"{column.quote(bad.argmax())}, which is not a valid {role}. Correct it.")
        return [f"{numbers[cell] or 0:02}" for cell in column.cells]

    def cell(own: dict[str, str]) -> str:
        if "yearday" in own:
            own["date"] = str(datetime.date(int(own["year"]), 1, 1) + datetime.timedelta(int(own["yearday"]) - 1))
        elif "week" in own or "quarter" in own:
            own["date"] = own["year"] + (f"-W{own['week']}" if "week" in own else f"Q{int(own['quarter'])}")
        day = own["date"] if "date" in own else f"{own['year']}-{own.get('month', '01')}-{own.get('day', '01')}"
        if "hour" in own:
            return f"{day} {own['hour']}:{own.get('minute', '00')}:{own.get('second', '00')}"
        clock = own.get("clock", "")
        return f"{day} {clock if ':' in clock else clock.replace('.', ':')}".strip()

    given = np.any([column.present for column in parts.values()], axis=0)
    if set(parts) == {"date", "clock"} and parts["clock"].holds(lambda text: ":" in text and _clock(text) == text, 1):
        days = pc.replace_substring(parts["date"].text, " 00:00:00", "")
        cells = pc.utf8_trim_whitespace(pc.binary_join_element_wise(days, parts["clock"].text, " "))
        return Column(parts["date"].name, pc.if_else(given, cells, ""), parts["date"].lines)
    rows = zip(*map(texts, parts), strict=True)
    cells = [cell(dict(zip(parts, row, strict=True))) if there else "" for row, there in zip(rows, given, strict=True)]
    first = next(iter(parts.values()))
    return Column(first.name if "date" in parts else "date", np.array(cells, object), first.lines)


def gathered(columns: list[Column], chosen: list[Column], notes: list[str]) -> tuple[Column, list[Column]] | None:
    """The one column of times that several make up, and the other columns. None if the time is not spread."""
    parts = _by_name(chosen) if chosen else _find_parts(columns)
    if len(parts) < len(chosen) or (chosen and not {"date", "year"} & set(parts)):
        dated = _holds_days(chosen[0])
        parts = _in_turn(chosen[1:] if dated else chosen, {"date": chosen[0]} if dated else {}, chosen=True)
    if not parts:
        return None
    notes.append(f"Made the time from the columns {', '.join(repr(each.name) for each in parts.values())}.")
    return _joined(parts), [column for column in columns if all(column is not each for each in parts.values())]


def one_row_a_month(columns: list[Column], notes: list[str]) -> list[Column]:
    """A table with a row for each year and a column for each month, as one series. Any other stays as it is."""
    months = {month_number(column.name): column for column in columns if len(columns) >= 12}
    if len(months.keys() - {None}) < 12:
        return columns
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
    calendar, clock = bool(_CALENDAR_NAME.fullmatch(name)), bool(_CLOCK_NAME.fullmatch(name))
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
