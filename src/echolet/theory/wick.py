"""Means of the inner products W^a u . W^b u, and of products of two, as integer polynomials in the size N.

W is Gaussian of unit variance, and u is all ones. The recursions for one inner product integrate by parts, and visit
millions of products of traces. So that each step is a few integer operations, a polynomial is held as its value at
N = 2^_WIDTH, whose digits are its coefficients, and a product of traces as an integer whose k-th byte counts the
factors tr W^k. Each recursion for two inner products is a class, so that its memory goes with the instance.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from flint import fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly

# A coefficient of degree 2k counts at most 3^k (2k - 1)!! signed pairings, which fits up to k = 34.
_WIDTH = 216
_TRACE = [1 << 8 * power for power in range(70)]
Pair = tuple[int, int]
Traces = tuple[int, ...]  # the powers in a product of traces, rising


@cache
def unpacked(value: int) -> fmpz_poly:
    """The polynomial whose value at N = 2^_WIDTH this is."""
    digits = []
    half = 1 << _WIDTH - 1
    while value:
        value, digit = divmod(value + half, 2 * half)
        digits.append(digit - half)
    return fmpz_poly(digits)


def _factors(traces: int) -> list[tuple[int, int]]:
    """Each power that occurs, rising, and how often it does."""
    return [pair for pair in enumerate(traces.to_bytes((traces.bit_length() + 7) // 8, "little")) if pair[1]]


@cache
def independent(a: int, b: int, traces: int) -> int:
    """E[tr(W'^a W^b) times the traces] for a <= b. Swapping a and b changes nothing."""
    if b == 0:
        power = (traces.bit_length() - 1) // 8
        return (independent(0, power, traces - _TRACE[power]) if traces else 1) << _WIDTH
    total = independent(a - 1, b - 1, traces) << _WIDTH if a else 0
    for k in range(b - 1):
        left, right = a + k, b - 2 - k
        total += independent(left, right, traces) if left < right else independent(right, left, traces)
    for k in range(a - 1):
        total += independent(k, b - 1, traces + _TRACE[a - 1 - k])
    for power, count in _factors(traces):
        left, right, rest = a + power - 1, b - 1, traces - _TRACE[power]
        total += power * count * (independent(left, right, rest) if left < right else independent(right, left, rest))
    return total


@cache
def _diagonal(traces: int) -> int:
    """The mean of a product of traces of a diagonal matrix whose entries have the formal variance -1."""
    if zeros := traces & 255:
        return _diagonal(traces - zeros) << zeros * _WIDTH
    if not traces:
        return 1
    first = ((traces & -traces).bit_length() - 1) // 8
    others = traces - _TRACE[first]
    total = (first - 1) * _diagonal(others + _TRACE[first - 2]) if first > 1 else 0
    for power, count in _factors(others):
        total += power * count * _diagonal(others - _TRACE[power] + _TRACE[first + power - 2])
    return -total


def _contracted(layer: dict[int, int]) -> dict[int, int]:
    """What pairing two factors of an orthogonal-ensemble matrix makes of a weighted sum of products of traces."""
    result: dict[int, int] = defaultdict(int)
    for traces, weight in layer.items():
        present = _factors(traces)
        for at, (k, count) in enumerate(present):
            rest, share = traces - _TRACE[k], weight * (count * k)
            if k > 1:
                result[rest + _TRACE[k - 2]] += share * (k - 1) >> 1
                for j in range((k - 1) // 2):
                    result[rest + _TRACE[j] + _TRACE[k - 2 - j]] += share
                if k % 2 == 0:
                    result[rest + 2 * _TRACE[k // 2 - 1]] += share >> 1
            if count > 1:
                result[rest - _TRACE[k] + _TRACE[2 * k - 2]] += share * ((count - 1) * k)
            for power, again in present[:at]:
                result[rest - _TRACE[power] + _TRACE[k + power - 2]] += share * (2 * again * power)
    return result


@cache
def symmetric(degree: int) -> int:
    """E tr W^degree for symmetric W.

    W is an orthogonal-ensemble matrix plus a diagonal that takes away half of the diagonal's variance.
    """
    layer = {_TRACE[degree]: 1}
    total = _diagonal(_TRACE[degree])
    for pairs in range(1, degree // 2 + 1):
        merged: dict[int, int] = defaultdict(int)
        for traces, weight in _contracted(layer).items():
            merged[traces & ~255] += weight << (traces & 255) * _WIDTH  # tr W^0 is N
        layer = {traces: weight // pairs for traces, weight in merged.items()}
        total += sum(weight * _diagonal(traces) for traces, weight in layer.items())
    return total


def _packed(traces: Traces) -> int:
    return sum(_TRACE[power] for power in traces)


def _times(traces: Traces, *powers: int) -> Traces:
    return tuple(sorted(traces + powers))


def _each_factor(traces: Traces) -> Iterator[tuple[int, int, Traces]]:
    """Each distinct power, how often it occurs, and the product without one copy of it."""
    for power in set(traces):
        at = traces.index(power)
        yield power, traces.count(power), traces[:at] + traces[at + 1 :]


@cache
def _contractions(traces: Traces) -> tuple[tuple[int, Traces], ...]:
    """What pairing two factors of an orthogonal-ensemble matrix makes of a product of traces, with its count."""
    return tuple(
        (count, tuple(power for power, times in _factors(product) for _ in range(times)))
        for product, count in _contracted({_packed(traces): 1}).items()
    )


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
            return unpacked(independent(d, c, _packed(traces))).left_shift(1)
        total = fmpz_poly()
        for k in range(b - 1):
            total += self._average(((a + k, b - 2 - k), (c, d)), traces)
        for k in range(a):
            total += self._average(((a - 1 - k, b - 1), (c, d)), _times(traces, k))
        for k, count, others in _each_factor(traces):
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
                terms = enumerate(unpacked(_diagonal(_packed(forms + traces))).coeffs())
                total = self._step * total + self._ring.from_dict({(n, 0): count for n, count in terms})
            self._known[forms, traces] = total
        return self._known[forms, traces]

    @staticmethod
    def _pairings(forms: Traces, traces: Traces) -> Counter[tuple[Traces, Traces]]:
        found: Counter[tuple[Traces, Traces]] = Counter()
        for k, count, rest in _each_factor(forms):
            for j in range(k - 1):
                found[_times(rest, k - 2 - j), _times(traces, j)] += count * (k - 1 - j)
                found[_times(rest, k - 2), traces] += count * (k - 1 - j)
            for m, again, others in _each_factor(traces):
                found[_times(rest, k + m - 2), others] += 2 * k * m * count * again
        if len(forms) == 2:
            for i, j in itertools.product(*map(range, forms)):
                found[_times((), i + j, sum(forms) - 2 - i - j), traces] += 2
        for count, product in _contractions(traces):
            found[forms, product] += count
        return found
