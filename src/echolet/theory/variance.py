"""The exact variance, over the draw of the weights, of the squared distance between two states."""

import itertools
from collections import defaultdict
from fractions import Fraction
from functools import cache
from typing import Any

from flint import fmpq, fmpq_poly, fmpz_poly

from echolet._support.checks import check_choice
from echolet.theory.ensembles import GAUSSIANS, Ensemble, Scalar, check_ensemble
from echolet.theory.moments import checked_float, lag_gaps
from echolet.theory.spectra import as_fmpq
from echolet.theory.wick import IndependentProducts, Pair, SymmetricProducts

MAX_VARIANCE_LAG = 8  # for more than one unit


@cache
def _covariances(topology: str, max_lag: int) -> dict[tuple[Pair, Pair], fmpz_poly]:
    """Between each two inner products W^a u . W^b u, at unit variance. Those of odd degree vanish."""
    average = SymmetricProducts() if topology == "symmetric" else IndependentProducts()
    pairs = itertools.combinations_with_replacement(range(max_lag + 1), 2)
    means = {pair: fmpz_poly(list(GAUSSIANS[topology].polynomial(*pair))) for pair in pairs}
    return {
        (one, other): average(one, other) - means[one] * means[other]
        for one, other in itertools.combinations_with_replacement(means, 2)
        if sum(one + other) % 2 == 0
    }


def variance_polynomial(topology: str, x: Any, y: Any = None) -> dict[tuple[int, int], Fraction]:
    """The variance of the squared distance for "iid" or "symmetric" Gaussian weights, at every size and scale.

    An item ``(n, k): c`` is the term c N^n v^k, for N units and weights of variance v. Series run oldest value first,
    and may differ back to lag 8. Without ``y``, ``x`` is their difference.

    Examples
    --------
    >>> variance_polynomial("iid", [3, -2])
    {(2, 1): Fraction(144, 1), (3, 2): Fraction(162, 1)}
    """
    check_choice("topology", topology, GAUSSIANS)
    gaps = lag_gaps(x, y)
    if len(gaps) > MAX_VARIANCE_LAG + 1:
        raise ValueError(
            f"The series differ back to lag {len(gaps) - 1}, and the exact variance for more than one unit reaches lag "
            f"{MAX_VARIANCE_LAG}. Shorten them, or use sample_squared_distance."
        )
    exact = [as_fmpq(gap) for gap in gaps]
    sums: dict[int, fmpq_poly] = defaultdict(fmpq_poly)
    for ((a, b), (c, d)), covariance in _covariances(topology, len(gaps) - 1).items():
        orders = 2 ** ((a != b) + (c != d) + ((a, b) != (c, d)))
        sums[(a + b + c + d) // 2] += orders * exact[a] * exact[b] * exact[c] * exact[d] * fmpq_poly(covariance)
    return {
        (n, k): Fraction(int(term.p), int(term.q))
        for k in sorted(sums)
        for n, term in enumerate(sums[k].coeffs())
        if term
    }


def _one_unit(ensemble: Scalar, gaps: list[Fraction]) -> Fraction:
    moments = [as_fmpq(ensemble.moment(order)) for order in range(4 * len(gaps) - 3)]
    square = fmpq_poly([as_fmpq(gap) for gap in gaps]) ** 2
    first, second = (sum(map(fmpq.__mul__, power.coeffs(), moments), fmpq()) for power in (square, square**2))
    variance = second - first**2
    if variance < 0:
        raise ValueError("law does not hold the moments of any distribution. If they are rounded, give fractions.")
    return Fraction(int(variance.p), int(variance.q))


def squared_distance_variance(ensemble: Ensemble, x: Any, y: Any = None) -> float:
    """The variance over the ensemble of the squared distance between the final states of two series.

    Series run oldest value first. Without ``y``, ``x`` is their difference. They may differ back to any lag for one
    unit, and to lag 8 for more. The value is exact until it is rounded to a float.

    Examples
    --------
    >>> squared_distance_variance(Scalar("gaussian"), [1, 0, 0])
    96.0
    """
    check_ensemble(ensemble)
    gaps = lag_gaps(x, y)
    if isinstance(ensemble, Scalar):
        variance = _one_unit(ensemble, gaps)
    elif ensemble.units == 1:
        moments = [ensemble.variance ** (k // 2) * Scalar().moment(k) for k in range(4 * len(gaps) - 3)]
        variance = _one_unit(Scalar(moments), gaps)
    else:
        terms = variance_polynomial(ensemble.topology, x, y)
        spread = ensemble.variance
        variance = sum((term * ensemble.units**n * spread**k for (n, k), term in terms.items()), Fraction())
    return checked_float("The variance", variance)
