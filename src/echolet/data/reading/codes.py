"""Numbers that stand for a missing value."""

import numpy as np

from echolet._support.text import counted

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
_NEGATIVE = [-9.99, -9.999, -888.0, -8888.0, -32767.0, -32768.0, -1e20, -1e30, *(-each for each in _NINES)]
# A price may well be 99 or 999.99.
_POSITIVE = [32767.0, 65535.0, 1e20, 1e30, 9.96921e36, *(code for code in _NINES if code >= 999 and code % 1 < 0.95)]
_USUAL = np.sort(_NEGATIVE + _POSITIVE)
_LEAST_SIZE = 9  # of a code that is not a usual one
_FEWEST_LEVELS = 4  # of the other values. With fewer the column may be a switch.

Values = dict[str, np.ndarray]


def _is_evident(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether a usual code lies far outside the other values, or among them but far too often for chance."""
    if not len(rest):
        return code <= -99
    low, high = rest.min(), rest.max()
    if code > 0:
        outside = len(rest) >= 5 and code - high > max(2 * (high - low), high)
    else:
        outside = (low >= 0 and code <= -99) or low - code > max((high - low) / (2 if code <= -99 else 0.5), -low / 2)
    return bool(outside or (abs(code) >= 99 and count >= 3 * np.unique(rest, return_counts=True)[1].max() + 2))


def _usual_codes(values: np.ndarray) -> list[float]:
    within = _USUAL[(np.fmin.reduce(values) <= _USUAL) & (np.fmax.reduce(values) >= _USUAL)]
    found, counts = np.unique(values[np.isin(values, within)], return_counts=True)
    rest = values[~np.isin(values, found) & ~np.isnan(values)] if len(found) else values
    return [code for code, count in zip(found, counts, strict=True) if _is_evident(code, count, rest)]


def _stands_apart(code: float, values: np.ndarray) -> bool:
    rest = values[(values != code) & ~np.isnan(values)]
    if len(np.unique(rest)) < _FEWEST_LEVELS:
        return False
    low, high = rest.min(), rest.max()
    return bool(code < 0 <= low or low - code > high - low or code - high > 2 * (high - low))


def _shared_codes(columns: Values) -> dict[float, list[str]]:
    """Any number that stands far apart in several columns of the same rows, and the columns that it lies outside."""
    ends: dict[float, list[str]] = {}
    for name, values in columns.items():
        for end in {np.fmin.reduce(values), np.fmax.reduce(values)}:
            if abs(end) >= _LEAST_SIZE:
                ends.setdefault(end, []).append(name)
    shared = {}
    for code, names in ends.items():
        apart = [columns[name] == code for name in names if names[1:] and _stands_apart(code, columns[name])]
        if (np.sum(apart, axis=0) > 1).sum() > 1:
            shared[code] = names
    return shared


def without_codes(columns: Values, notes: list[str]) -> Values:
    """The values with each evident code, such as -999, as NaN."""
    columns = dict(columns)

    def blank(name: str, code: float) -> None:
        coded = columns[name] == code
        columns[name] = np.where(coded, np.nan, columns[name])
        count = counted(int(coded.sum()), "value")
        notes.append(f"Read {count} of {code:.12g} in {name!r} as missing; keep_codes (--keep-codes) keeps them.")

    for code, names in _shared_codes(columns).items():
        for name in names:
            blank(name, code)
    for name in list(columns):
        for code in _usual_codes(columns[name]):
            blank(name, code)
    return columns
