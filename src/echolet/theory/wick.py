"""The Gaussian averages of `recursions`, unpacked: polynomials in N, and products of traces as sorted powers."""

from collections.abc import Iterator
from functools import cache

from flint import fmpz_poly

from echolet.theory import recursions

Traces = tuple[int, ...]


def _packed(traces: Traces) -> int:
    return sum(recursions.TRACE[power] for power in traces)


def _polynomial(value: int) -> fmpz_poly:
    return fmpz_poly(recursions.coefficients(value))


def _times(traces: Traces, *powers: int) -> Traces:
    return tuple(sorted(traces + powers))


def _factors(traces: Traces) -> Iterator[tuple[int, int, Traces]]:
    """Each distinct power, how often it occurs, and the product without one copy of it."""
    for power in set(traces):
        at = traces.index(power)
        yield power, traces.count(power), traces[:at] + traces[at + 1 :]


@cache
def _contractions(traces: Traces) -> tuple[tuple[int, Traces], ...]:
    """What pairing two factors of an orthogonal-ensemble matrix makes of a product of traces, with its count."""
    return tuple(
        (count, tuple(power for power, times in recursions.factors(product) for _ in range(times)))
        for product, count in recursions.contracted({_packed(traces): 1}).items()
    )


@cache
def _diagonal(traces: Traces) -> fmpz_poly:
    """The mean of a product of traces of a diagonal matrix whose entries have the formal variance -1."""
    return _polynomial(recursions.diagonal(_packed(traces)))


@cache
def iid(a: int, b: int, traces: Traces = ()) -> fmpz_poly:
    """E[tr(W'^a W^b) times the traces], for independent entries."""
    return _polynomial(recursions.independent(min(a, b), max(a, b), _packed(traces)))


@cache
def symmetric(degree: int) -> fmpz_poly:
    """E tr W^degree, for symmetric W."""
    return _polynomial(recursions.symmetric(degree))
