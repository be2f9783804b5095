"""Numbers that stand for a missing value."""

import numpy as np

from echolet._support.text import counted

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(5)]
_NEGATIVE = [-9.99, -9.999, -888.0, -8888.0, -32767.0, -32768.0, -1e20, -1e30, *(-each for each in _NINES)]
# A price may well be 99 or 999.99.
_POSITIVE = [32767.0, 65535.0, 1e20, 1e30, 9.96921e36, *(each for each in _NINES if each >= 999 and each % 1 < 0.95)]


def _evident(code: float, count: int, rest: np.ndarray) -> bool:
    """Whether the code lies far outside the other values, or among them but far too often for chance."""
    if not len(rest):
        return code <= -99
    low, high = rest.min(), rest.max()
    if code > 0:
        outside = len(rest) >= 5 and code - high > max(2 * (high - low), high)
    else:
        outside = (low >= 0 and code <= -99) or low - code > max((high - low) / (2 if code <= -99 else 0.5), -low / 2)
    return bool(outside or (abs(code) >= 99 and count >= 3 * np.unique(rest, return_counts=True)[1].max() + 2))


def without_codes(name: str, values: np.ndarray, notes: list[str]) -> np.ndarray:
    """The values with each evident code, such as -999, as NaN."""
    suspect = np.isin(values, _NEGATIVE + _POSITIVE)
    rest = values[~suspect & ~np.isnan(values)]
    for code, count in zip(*np.unique(values[suspect], return_counts=True), strict=True):
        if _evident(code, count, rest):
            values = np.where(values == code, np.nan, values)
            notes.append(
                f"Read {counted(count, 'value')} of {code:.12g} in {name!r} as missing; "
                "keep_codes (--keep-codes) keeps them."
            )
    return values
