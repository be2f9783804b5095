"""Means of the inner products W^a u . W^b u, and of products of two, as integer polynomials in the size N.

W is Gaussian of unit variance, and u is all ones. The recursions for one inner product integrate by parts, and visit
millions of products of traces. So that each step is a few integer operations, a polynomial is held as its value at
N = 2^_WIDTH, whose digits are its coefficients, and a product of traces as an integer whose k-th byte counts the
factors tr W^k. Each recursion for two inner products is a class, so that its memory goes with the instance.
"""

import itertools
import math
from collections import Counter, defaultdict
from functools import cache

from flint import fmpz_mpoly, fmpz_mpoly_ctx, fmpz_poly

# A coefficient of degree 2k counts at most 3^k (2k - 1)!! signed pairings, which fits up to k = 34.
_WIDTH = 216
_TRACE = [1 << 8 * power for power in range(70)]

Pair = tuple[int, int]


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


@cache
def _contractions(traces: int) -> dict[int, int]:
    """The same few products recur under many forms."""
    return _contracted({traces: 1})


class IndependentProducts:
    """Averages of products of the inner products g(a, b) = W^a u . W^b u and the traces p(k) = tr W^k.

    Write g(a, b) as (W^a u)' W (W^(b-1) u) and integrate by parts over that one W. Its partner is another W in the
    same inner product, in the other inner product or in a trace, and each case is again such a product.
    """

    def __init__(self) -> None:
        self._known: dict[tuple[tuple[Pair, ...], int], fmpz_poly] = {}

    def __call__(self, one: Pair, other: Pair) -> fmpz_poly:
        return self._average((one, other), 0)

    def _average(self, pairs: tuple[Pair, ...], traces: int) -> fmpz_poly:
        key = tuple(sorted([(a, b) if a >= b else (b, a) for a, b in pairs])), traces
        if key not in self._known:
            self._known[key] = self._reduced(*key)
        return self._known[key]

    def _reduced(self, pairs: tuple[Pair, ...], traces: int) -> fmpz_poly:
        if traces & 255:  # tr W^0 is N
            return self._average(pairs, traces - _TRACE[0]).left_shift(1)
        (b, a), (c, d) = pairs
        if not b:
            return unpacked(independent(d, c, traces)).left_shift(1)
        total = fmpz_poly()
        for k in range(b - 1):
            total += self._average(((a + k, b - 2 - k), (c, d)), traces)
        for k in range(a):
            total += self._average(((a - 1 - k, b - 1), (c, d)), traces + _TRACE[k])
        for k, count in _factors(traces):
            total += k * count * self._average(((a + k - 1, b - 1), (c, d)), traces - _TRACE[k])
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
        self._known: dict[tuple[int, int], fmpz_mpoly] = {}

    def __call__(self, one: Pair, other: Pair) -> fmpz_poly:
        terms = self._series(_TRACE[sum(one)] + _TRACE[sum(other)], 0).to_dict()
        shares = (fmpz_poly([count // math.factorial(j)]).left_shift(n) for (n, j), count in terms.items())
        return sum(shares, fmpz_poly())

    def _series(self, forms: int, traces: int) -> fmpz_mpoly:
        """The sum over j of t^j times the diagonal average of D^j of the product. Forms are held like traces."""
        if (forms, traces) not in self._known:
            if forms & 255:
                total = self._size * self._series(forms - _TRACE[0], traces)
            elif traces & 255:
                total = self._size * self._series(forms, traces - _TRACE[0])
            else:
                total = self._ring.constant(0)
                for product, count in self._pairings(forms, traces).items():
                    total += count * self._series(*product)
                terms = enumerate(unpacked(_diagonal(forms + traces)).coeffs())
                total = self._step * total + self._ring.from_dict({(n, 0): count for n, count in terms})
            self._known[forms, traces] = total
        return self._known[forms, traces]

    @staticmethod
    def _pairings(forms: int, traces: int) -> Counter[tuple[int, int]]:
        found: Counter[tuple[int, int]] = Counter()
        powers = [k for k, count in _factors(forms) for _ in range(count)]
        for k in powers:
            rest = forms - _TRACE[k]
            for j in range(k - 1):
                found[rest + _TRACE[k - 2 - j], traces + _TRACE[j]] += k - 1 - j
                found[rest + _TRACE[k - 2], traces] += k - 1 - j
            for m, count in _factors(traces):
                found[rest + _TRACE[k + m - 2], traces - _TRACE[m]] += 2 * k * m * count
        if len(powers) == 2:
            for i, j in itertools.product(*map(range, powers)):
                found[_TRACE[i + j] + _TRACE[sum(powers) - 2 - i - j], traces] += 2
        for product, count in _contractions(traces).items():
            found[forms, product] += count
        return found
