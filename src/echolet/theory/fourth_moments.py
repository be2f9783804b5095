"""E[(W^a u . W^b u)(W^c u . W^d u)] for standard normal entries and u = (1, ..., 1), as a polynomial in the size N.

These extend the recursions of `wick` to two inner products. Each is a class, so that its memory goes with the instance.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from functools import cache

from flint import fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly

from echolet.theory import wick

Pair = tuple[int, int]
Traces = tuple[int, ...]  # the powers in a product of traces, rising


def _packed(traces: Traces) -> int:
    return sum(wick.TRACE[power] for power in traces)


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
        (count, tuple(power for power, times in wick.factors(product) for _ in range(times)))
        for product, count in wick.contracted({_packed(traces): 1}).items()
    )


@cache
def _diagonal(traces: Traces) -> fmpz_poly:
    """The mean of a product of traces of a diagonal matrix whose entries have the formal variance -1."""
    return wick.unpacked(wick.diagonal(_packed(traces)))


@cache
def _independent(a: int, b: int, traces: Traces) -> fmpz_poly:
    """E[tr(W'^a W^b) times the traces], for independent entries."""
    return wick.unpacked(wick.independent(min(a, b), max(a, b), _packed(traces)))


class IndependentProducts:
    """Averages of products of the inner products g(a, b) = W^a u . W^b u and the traces p(k) = tr W^k.

    Write g(a, b) as (W^a u)' W (W^(b-1) u) and integrate by parts over that one W. Its partner is another W in the
    same inner product, in the other inner product or in a trace, and each case is again such a product.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[tuple[Pair, ...], Traces], fmpz_poly] = {}

    def __call__(self, *pairs: Pair) -> fmpz_poly:
        return fmpz_poly() if sum(map(sum, pairs)) % 2 else self._average(pairs, ())

    def _average(self, pairs: tuple[Pair, ...], traces: Traces) -> fmpz_poly:
        key = tuple(sorted([(a, b) if a >= b else (b, a) for a, b in pairs])), traces
        if key not in self._known:
            self._known[key] = self._reduced(*key)
        return self._known[key]

    def _reduced(self, pairs: tuple[Pair, ...], traces: Traces) -> fmpz_poly:
        if traces and not traces[0]:
            return self._average(pairs, traces[1:]).left_shift(1)
        (b, a), (c, d) = pairs
        if not b:
            return _independent(c, d, traces).left_shift(1)
        total = fmpz_poly()
        for k in range(b - 1):
            total += self._average(((a + k, b - 2 - k), (c, d)), traces)
        for k in range(a):
            total += self._average(((a - 1 - k, b - 1), (c, d)), _times(traces, k))
        for k, count, others in _factors(traces):
            total += k * count * self._average(((a + k - 1, b - 1), (c, d)), others)
        for hit, other in ((c, d), (d, c)):
            for k in range(hit):
                total += self._average(((a + k, other), (b - 1, hit - 1 - k)), traces)
        return total


class SymmetricProducts:
    """Averages of products of the forms q(k) = u' W^k u and the traces p(k) = tr W^k.

    W is a GOE matrix plus an independent diagonal of formal variance -1. The GOE average is exp(D), where D pairs two
    factors W in every way and maps such products to sums of such products. On a diagonal matrix q(k) equals p(k).
    """

    def __init__(self) -> None:
        self._ring = fmpz_mpoly_ctx.get(("N", "t"), "lex")
        self._size, self._step = self._ring.gens()
        self._known: dict[tuple[Traces, Traces], fmpz_mpoly] = {}

    def __call__(self, *pairs: Pair) -> fmpz_poly:
        forms = _times((), *map(sum, pairs))
        terms = {} if sum(forms) % 2 else self._series(forms, ()).to_dict()
        shares = (fmpz_poly([count // math.factorial(j)]).left_shift(n) for (n, j), count in terms.items())
        return sum(shares, fmpz_poly())

    def _series(self, forms: Traces, traces: Traces) -> fmpz_mpoly:
        """The sum over j of t^j times the diagonal average of D^j of the product."""
        if (forms, traces) not in self._known:
            if forms and not forms[0]:
                total = self._size * self._series(forms[1:], traces)
            elif traces and not traces[0]:
                total = self._size * self._series(forms, traces[1:])
            else:
                total = self._ring.constant(0)
                for product, count in self._pairings(forms, traces).items():
                    total += count * self._series(*product)
                diagonal = enumerate(_diagonal(_times(forms, *traces)).coeffs())
                total = self._step * total + self._ring.from_dict({(n, 0): count for n, count in diagonal})
            self._known[forms, traces] = total
        return self._known[forms, traces]

    @staticmethod
    def _pairings(forms: Traces, traces: Traces) -> Counter[tuple[Traces, Traces]]:
        found: Counter[tuple[Traces, Traces]] = Counter()
        for k, count, rest in _factors(forms):
            for j in range(k - 1):
                found[_times(rest, k - 2 - j), _times(traces, j)] += count * (k - 1 - j)
                found[_times(rest, k - 2), traces] += count * (k - 1 - j)
            for m, again, others in _factors(traces):
                found[_times(rest, k + m - 2), others] += 2 * k * m * count * again
        if len(forms) == 2:
            for i, j in itertools.product(*map(range, forms)):
                found[_times((), i + j, sum(forms) - 2 - i - j), traces] += 2
        for count, product in _contractions(traces):
            found[forms, product] += count
        return found
