"""How likely one unit with a random weight w is to keep two series apart.

Their final states differ by the polynomial f(w) = a_0 w^T + ... + a_T, where a is the difference of the series,
oldest first. Every function takes both series, or their difference alone.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq_poly
from scipy import stats

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, check_number
from echolet.theory.ensembles import Scalar, rational
from echolet.theory.moments import lag_gaps
from echolet.theory.sampling import ENTRY_LAWS, named_law
from echolet.theory.spectra import BITS, as_fmpq, precision

MAX_DEGREE = 200

# The laws that have a density, at scale 1.
_CONTINUOUS = {"gaussian": stats.norm(), "uniform": stats.uniform(-1, 2), "semicircle": stats.semicircular(scale=2)}


@dataclass(frozen=True)
class SeparationProbability:
    exact: float  # from the real roots of f - margin and f + margin
    lower_bound: float  # Lemma 27 and Corollary 29


def _sizes(x: Any, y: Any) -> Array:
    """|a_0|, ..., |a_T|. Old values on which the series agree only lower the degree, so they are left out."""
    return np.abs(np.array(lag_gaps(x, y)[::-1], dtype=float))


def _largest_root_of_ratio(sizes: Array) -> float:
    """The maximum of (sizes[t] / sizes[0]) ** (1 / t). The roots come first, since a ratio could overflow."""
    powers = 1 / np.arange(1, len(sizes))
    return float(np.max(sizes[1:] ** powers / sizes[0] ** powers, initial=0))


def root_bound(x: Any, y: Any = None) -> float:
    """Lemma 26: no weight, real or complex, of a modulus above this gives both series the same final state."""
    sizes = _sizes(x, y)
    if not sizes.any():
        raise ValueError("x and y do not differ, so every weight is a root. Pass two different series.")
    return 2 * _largest_root_of_ratio(sizes)


def admissible_constant(x: Any, y: Any = None, *, margin: float) -> float:
    """Lemma 27: the least admissible K. Any weight with |w| >= 2 K keeps the states at least ``margin`` apart.

    If only the last values differ, the weight plays no part, and K is 0 or infinite.
    """
    margin = check_number("margin", margin, 0, above=True)
    sizes = _sizes(x, y)
    if len(sizes) == 1:
        return 0.0 if sizes[0] >= margin else math.inf
    sizes[-1] += margin
    return _largest_root_of_ratio(sizes)


def guaranteed_scale(x: Any, y: Any = None, *, margin: float, confidence: float = 0.95, law: str = "gaussian") -> float:
    """Examples 3 and 4: a scale from which ``Scalar(law, scale)`` separates with probability ``confidence`` or more.

    It is sufficient, and usually far larger than needed. A Rademacher weight of this scale separates surely.
    """
    check_choice("law", law, ENTRY_LAWS)
    confidence = check_number("confidence", confidence, 0, 1, above=True)
    if confidence == 1 and law != "rademacher":
        raise ValueError(f"confidence=1 is out of reach for a {law} weight. Lower it, or pass law='rademacher'.")
    constant = admissible_constant(x, y, margin=margin)
    if math.isinf(constant):
        raise ValueError(f"No scale keeps these series margin={margin!r} apart: their past is the same. Lower margin.")
    return 2 * constant / (1.0 if law == "rademacher" else float(_CONTINUOUS[law].isf(confidence / 2)))


def _chance_not_negative(polynomial: fmpq_poly, law: str) -> float:
    """P(polynomial(z) >= 0) for z of this law at scale 1."""
    if law == "rademacher":
        return sum(polynomial(z) >= 0 for z in (-1, 1)) / 2
    # The roots are isolated exactly, and a real one has an imaginary part of exactly 0. Only odd orders flip the sign.
    with precision(BITS):
        roots: list[Any] = polynomial.complex_roots()
    flips = sorted(float(root.real) for root, order in roots if root.imag == 0 and order % 2)
    ends = np.array([math.inf, *reversed(flips), -math.inf])
    high, low = ends[:-1], ends[1:]
    tail = _CONTINUOUS[law].sf  # each interval is measured from the nearer end, to keep the digits of a small chance
    masses = np.where(low >= 0, tail(low) - tail(high), tail(-high) - tail(-low))
    return float(masses[int(polynomial.leading_coefficient() < 0) :: 2].sum())


def separation_probability(ensemble: Scalar, x: Any, y: Any = None, *, margin: float) -> SeparationProbability:
    """The probability that the final states lie at least ``margin`` apart, beside the paper's bound P(|w| >= 2 K)."""
    if not isinstance(ensemble, Scalar):
        raise ValueError(
            f"ensemble={ensemble!r} is not allowed: it must be a Scalar. For more units, use sample_squared_distance."
        )
    law, scale = named_law(ensemble), float(ensemble.scale)
    threshold = 2 * admissible_constant(x, y, margin=margin)
    gaps = lag_gaps(x, y)
    if len(gaps) > MAX_DEGREE + 1:
        raise ValueError(
            f"The series differ over {len(gaps):,} values, and the limit is {MAX_DEGREE + 1}. "
            "Shorten them, or use sample_squared_distance."
        )
    gap = as_fmpq(rational("margin", margin))
    factor = as_fmpq(rational("scale", scale))
    state = fmpq_poly([as_fmpq(term) * factor**lag for lag, term in enumerate(gaps)])
    exact = _chance_not_negative(state - gap, law) + _chance_not_negative(-state - gap, law)
    bound = scale >= threshold if law == "rademacher" else 2 * _CONTINUOUS[law].sf(threshold / scale)
    return SeparationProbability(min(exact, 1.0), float(bound))
