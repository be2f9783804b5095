"""E[(W^a u).(W^b u)] for Gaussian W of unit variance and u all ones, as integer polynomials in the size N.

Both recursions integrate by parts. A product of traces is the sorted tuple of their powers.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from flint import fmpz_poly

Traces = tuple[int, ...]
_N = fmpz_poly([0, 1])


def _times(traces: Traces, *powers: int) -> Traces:
    return tuple(sorted(traces + powers))


def _factors(traces: Traces) -> Iterator[tuple[int, int, Traces]]:
    """Each distinct power, how often it occurs, and the product without one copy of it."""
    for power in set(traces):
        at = traces.index(power)
        yield power, traces.count(power), traces[:at] + traces[at + 1 :]


@cache
def iid(a: int, b: int, traces: Traces = ()) -> fmpz_poly:
    """E[tr(W'^a W^b) times the traces], for independent entries."""
    if a > b:
        return iid(b, a, traces)
    if b == 0:
        return _N * iid(0, traces[-1], traces[:-1]) if traces else _N
    total = fmpz_poly()
    for k in range(b - 1):
        total += iid(a + k, b - 2 - k, traces)
    for k in range(a - 1):
        total += iid(k, b - 1, _times(traces, a - 1 - k))
    if a:
        total += _N * iid(a - 1, b - 1, traces)
    for power, count, rest in _factors(traces):
        total += power * count * iid(a + power - 1, b - 1, rest)
    return total


@cache
def _diagonal(traces: Traces) -> fmpz_poly:
    """The mean of a product of traces of a diagonal matrix whose entries have the formal variance -1."""
    if not traces:
        return fmpz_poly([1])
    first, others = traces[0], traces[1:]
    if first == 0:
        return _N * _diagonal(others)
    total = (first - 1) * _diagonal((first - 2, *others)) if first > 1 else fmpz_poly()
    for power, count, rest in _factors(others):
        total += power * count * _diagonal(_times(rest, first + power - 2))
    return -total


def _contractions(traces: Traces) -> Iterator[tuple[int, Traces]]:
    """What pairing two factors of an orthogonal-ensemble matrix makes of a product of traces, with its count."""
    for k, count, rest in _factors(traces):
        if k > 1:
            yield count * k * (k - 1) // 2, _times(rest, k - 2)
            for j in range(k // 2):
                yield count * (k // 2 if 2 * j == k - 2 else k), _times(rest, j, k - 2 - j)
        for power, again, others in _factors(rest):
            if power <= k:
                yield count * again * k * power * (1 if power == k else 2), _times(others, k + power - 2)


@cache
def symmetric(degree: int) -> fmpz_poly:
    """E tr W^degree. W is an orthogonal-ensemble matrix plus a diagonal that takes away half the diagonal's variance."""
    total, layer = fmpz_poly(), {(degree,): fmpz_poly([1])} if degree else {(): _N}
    for pairs in range(1, degree // 2 + 2):
        following: dict[Traces, fmpz_poly] = defaultdict(fmpz_poly)
        for traces, weight in layer.items():
            total += weight * _diagonal(traces)
            for count, product in _contractions(traces):
                following[product] += count * weight
        layer = defaultdict(fmpz_poly)
        for product, weight in following.items():
            zeros = product.count(0)
            layer[product[zeros:]] += weight.left_shift(zeros)
        layer = {product: weight // pairs for product, weight in layer.items()}
    return total
