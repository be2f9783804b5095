"""The days on which a series rests every year, such as an exchange's holidays, learned from the days that it lacks.

A rule is a whole number: a thousand times its family, plus a key within the family.
"""

import numpy as np
import pandas as pd
from dateutil.easter import easter

from echolet._support.arrays import Array

# A date as it falls, or moved: to the nearest weekday, from a weekend to Monday, or from a Sunday alone. Then a month's
# first to fourth or its last Monday, say, and the days around Easter.
_FIXED, _NEAREST, _MONDAY, _SUNDAY, _NTH, _LAST, _EASTER = range(7)
_FAMILY = 1000
_AROUND_EASTER = 70  # days, from the carnival to Corpus Christi
_YEARS = 2  # in which a rule must have held, and never failed
# With more absent days, or fewer of them explained, the rules may be chance.
_MOST_ABSENT = 0.1
_LEAST_EXPLAINED = 0.5
_CHANCE = 8  # times the share of absent days is more than chance explains
_SEVERAL = 3  # fewer rules have to explain every absent day


def _rules(days: Array) -> Array:
    """The rules that would close each day: (days, rules), with -1 for none."""
    dates, before, earlier, after = (pd.DatetimeIndex((days + move).astype("datetime64[D]")) for move in (0, -1, -2, 1))
    month, weekday = dates.month.to_numpy(np.int64), dates.day_of_week.to_numpy(np.int64)
    week = (dates.day.to_numpy(np.int64) - 1) // 7
    years, which = np.unique(dates.year, return_inverse=True)
    from_easter = days - np.array([easter(int(year)) for year in years], "datetime64[D]").astype(np.int64)[which]

    def date(of: pd.DatetimeIndex) -> Array:
        return 32 * of.month.to_numpy(np.int64) + of.day.to_numpy(np.int64)

    parts = [
        (_FIXED, date(dates), True),
        (_NEAREST, date(dates), True),
        (_NEAREST, date(before), weekday == 0),
        (_NEAREST, date(after), weekday == 4),
        (_MONDAY, date(dates), True),
        (_MONDAY, date(before), weekday == 0),
        (_MONDAY, date(earlier), weekday == 0),
        (_SUNDAY, date(dates), True),
        (_SUNDAY, date(before), weekday == 0),
        (_NTH, (month * 4 + week) * 7 + weekday, week < 4),
        (_LAST, month * 7 + weekday, dates.day + 7 > dates.days_in_month),
        (_EASTER, from_easter + _AROUND_EASTER, np.abs(from_easter) <= _AROUND_EASTER),
    ]
    return np.column_stack([np.where(holds, family * _FAMILY + key, -1) for family, key, holds in parts])


def closed_by(rules: tuple[int, ...], days: Array) -> Array:
    """Marks those of the days, counted from the epoch, that one of the rules closes."""
    if not (rules and len(days)):
        return np.zeros(len(days), bool)
    return np.isin(_rules(days), rules).sum(axis=1) > 0


def learn_closures(days: Array, absent: Array) -> tuple[int, ...]:
    """From all the days that a pattern has in the series' span, and marks on those that the series lacks."""
    if absent.sum() < _YEARS or absent.mean() > _MOST_ABSENT or days[-1] - days[0] < 365:
        return ()
    rules = _rules(days)
    held, counts = np.unique(rules[absent], return_counts=True)
    valid = (held >= 0) & (counts >= _YEARS) & ~np.isin(held, rules[~absent])
    held, counts = held[valid], counts[valid]
    # Of rules that did equally well, the one from the family that explains most is taken.
    merit = np.bincount(held // _FAMILY, counts)[held // _FAMILY] if len(held) else counts
    left, chosen = rules[absent], []
    for rule in held[np.lexsort((held, -merit, -counts))]:
        if (hits := (left == rule).any(axis=1)).sum() >= _YEARS:
            left = left[~hits]
            chosen.append(int(rule))
    explained = 1 - len(left) / absent.sum()
    needed = max(_LEAST_EXPLAINED, _CHANCE * absent.mean()) if len(chosen) >= _SEVERAL else 1
    return tuple(sorted(chosen)) if explained >= needed else ()
