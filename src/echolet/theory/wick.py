"""E[(W^a u).(W^b u)] for Gaussian W of unit variance and u all ones, as integer polynomials in the size N.

Both recursions integrate by parts, and visit millions of products of traces. So that each step is a few integer
operations, a polynomial is held as its value at N = 2^_WIDTH, whose digits are its coefficients, and a product of
traces as an integer whose k-th byte counts the factors tr W^k.
"""

from collections import defaultdict
from functools import cache

from flint import fmpz_poly

# A coefficient of degree 2k counts at most 3^k (2k - 1)!! signed pairings, which fits up to k = 34.
_WIDTH = 216
TRACE = [1 << 8 * power for power in range(70)]


@cache
def unpacked(value: int) -> fmpz_poly:
    """The polynomial whose value at N = 2^_WIDTH this is."""
    digits = []
    half = 1 << _WIDTH - 1
    while value:
        value, digit = divmod(value + half, 2 * half)
        digits.append(digit - half)
    return fmpz_poly(digits)


def factors(traces: int) -> list[tuple[int, int]]:
    """Each power that occurs, rising, and how often it does."""
    return [pair for pair in enumerate(traces.to_bytes((traces.bit_length() + 7) // 8, "little")) if pair[1]]


@cache
def independent(a: int, b: int, traces: int) -> int:
    """E[tr(W'^a W^b) times the traces] for a <= b. Swapping a and b changes nothing."""
    if b == 0:
        power = (traces.bit_length() - 1) // 8
        return (independent(0, power, traces - TRACE[power]) if traces else 1) << _WIDTH
    total = independent(a - 1, b - 1, traces) << _WIDTH if a else 0
    for k in range(b - 1):
        left, right = a + k, b - 2 - k
        total += independent(left, right, traces) if left < right else independent(right, left, traces)
    for k in range(a - 1):
        total += independent(k, b - 1, traces + TRACE[a - 1 - k])
    for power, count in factors(traces):
        left, right, rest = a + power - 1, b - 1, traces - TRACE[power]
        total += power * count * (independent(left, right, rest) if left < right else independent(right, left, rest))
    return total


@cache
def diagonal(traces: int) -> int:
    """The mean of a product of traces of a diagonal matrix whose entries have the formal variance -1."""
    if zeros := traces & 255:
        return diagonal(traces - zeros) << zeros * _WIDTH
    if not traces:
        return 1
    first = ((traces & -traces).bit_length() - 1) // 8
    others = traces - TRACE[first]
    total = (first - 1) * diagonal(others + TRACE[first - 2]) if first > 1 else 0
    for power, count in factors(others):
        total += power * count * diagonal(others - TRACE[power] + TRACE[first + power - 2])
    return -total


def contracted(layer: dict[int, int]) -> dict[int, int]:
    """What pairing two factors of an orthogonal-ensemble matrix makes of a weighted sum of products of traces."""
    result: dict[int, int] = defaultdict(int)
    for traces, weight in layer.items():
        present = factors(traces)
        for at, (k, count) in enumerate(present):
            rest, share = traces - TRACE[k], weight * (count * k)
            if k > 1:
                result[rest + TRACE[k - 2]] += share * (k - 1) >> 1
                for j in range((k - 1) // 2):
                    result[rest + TRACE[j] + TRACE[k - 2 - j]] += share
                if k % 2 == 0:
                    result[rest + 2 * TRACE[k // 2 - 1]] += share >> 1
            if count > 1:
                result[rest - TRACE[k] + TRACE[2 * k - 2]] += share * ((count - 1) * k)
            for power, again in present[:at]:
                result[rest - TRACE[power] + TRACE[k + power - 2]] += share * (2 * again * power)
    return result


@cache
def symmetric(degree: int) -> int:
    """E tr W^degree for symmetric W.

    W is an orthogonal-ensemble matrix plus a diagonal that takes away half of the diagonal's variance.
    """
    layer = {TRACE[degree]: 1}
    total = diagonal(TRACE[degree])
    for pairs in range(1, degree // 2 + 1):
        merged: dict[int, int] = defaultdict(int)
        for traces, weight in contracted(layer).items():
            merged[traces & ~255] += weight << (traces & 255) * _WIDTH  # tr W^0 is N
        layer = {traces: weight // pairs for traces, weight in merged.items()}
        total += sum(weight * diagonal(traces) for traces, weight in layer.items())
    return total
