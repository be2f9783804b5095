"""The paper's inequalities and limits. Each comes back as a `Statement` that says how far it can be relied on.

The limits are what the spectrum tends to as the units or the lags grow. The two do not commute.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from flint import arb
from scipy import linalg, optimize, special

from echolet._support.checks import check_integer
from echolet._support.threads import one_blas_thread
from echolet.theory.ensembles import IID, LAWS, Ensemble, Gaussian, Scalar, Symmetric, check_ensemble, rational
from echolet.theory.moments import MomentMatrix, moment_matrix
from echolet.theory.spectra import BITS, ball, precision

MAX_LAG = 10_000
MAX_SEARCH_LAG = 500

Kind = Literal["lower bound", "upper bound", "lower bound past an unknown lag", "limit in units", "limit in lags"]


@dataclass(frozen=True)
class Statement:
    """What one result of the paper says about one quantity.

    A bound always holds. A limit promises only that the true value divided by ``value`` tends to 1, as the units or
    the lags grow. A "lower bound past an unknown lag" is no guarantee at any given lag.
    ``value`` is infinite or 0 beyond the range of floats, where ``log10`` still holds its size.
    """

    kind: Kind
    value: float
    source: str
    log10: float = field(repr=False)

    def __float__(self) -> float:
        return self.value


def _stated(kind: Kind, value: arb | Fraction | int, source: str) -> Statement:
    with precision(BITS):
        number = value if isinstance(value, arb) else ball(value)
        return Statement(kind, float(number), source, -math.inf if number.is_zero() else float(number.log_base(10)))


def _check_many_units(ensemble: Gaussian) -> None:
    if not isinstance(ensemble, IID | Symmetric):
        raise ValueError(f"ensemble={ensemble!r} is not allowed: give an IID(...) or a Symmetric(...).")


def spectrum_bounds(matrix: MomentMatrix) -> dict[str, tuple[Statement, ...]]:
    """Propositions 4 and 8: bounds on the spectrum from the entries alone, the lower one first.

    With R the greatest length of a row, R <= max_eigenvalue <= trace and R / trace <= dominance. No diagonal entry
    lies below min_eigenvalue.
    """
    if not isinstance(matrix, MomentMatrix):
        raise ValueError(f"matrix={matrix!r} is not allowed: give the result of moment_matrix(ensemble, max_lag).")
    source = "Proposition 8" if isinstance(matrix.ensemble, Gaussian) else "Proposition 4"
    least = min(row[lag] for lag, row in enumerate(matrix.entries))
    with precision(BITS):
        longest = ball(max(sum(each**2 for each in row) for row in matrix.entries)).sqrt()
        return {
            "min_eigenvalue": (_stated("upper bound", least, "Proposition 4"),),
            "max_eigenvalue": (_stated("lower bound", longest, source), _stated("upper bound", matrix.trace, source)),
            "dominance": (_stated("lower bound", longest / ball(matrix.trace), source),),
        }


def entry_bounds(ensemble: Gaussian, lag: int, other: int) -> tuple[Statement, Statement]:
    """Lemmas 12 and 20: a lower and an upper bound on the entry B(lag, other), past the exact limit too.

    They need more units than (lag + other) / 2. The upper bound is loose by many orders at long lags.
    """
    _check_many_units(ensemble)
    degree = check_integer("lag", lag, 0, MAX_LAG) + check_integer("other", other, 0, MAX_LAG)
    units = ensemble.units
    half = degree // 2
    symmetric = isinstance(ensemble, Symmetric)
    source = "Lemma 12" if symmetric else "Lemma 20"
    if degree % 2:
        return _stated("lower bound", 0, source), _stated("upper bound", 0, source)
    if units <= half:
        raise ValueError(f"{source} needs at least {half + 1} units for these lags, and the ensemble has {units}.")
    trees = LAWS["semicircle"](half) if symmetric else int(lag == other)
    lower = trees * math.perm(units, half + 1)
    upper = (trees * units + LAWS["gaussian"](half) * half**degree) * units**half
    with precision(BITS):
        factor = ball(ensemble.variance) ** half
        return _stated("lower bound", ball(lower) * factor, source), _stated(
            "upper bound", ball(upper) * factor, source
        )


def growth_bounds(ensemble: Gaussian, lag: int, other: int) -> dict[int, Statement]:
    """Lemmas 17 and 23: for each step s that they cover, a factor c with B(lag + s, other + s) >= c B(lag, other)."""
    _check_many_units(ensemble)
    degree = check_integer("lag", lag, 0) + check_integer("other", other, 0)
    units, variance = ensemble.units, ensemble.variance
    if isinstance(ensemble, Symmetric):
        return {1: _stated("lower bound", variance * (1 + Fraction(2 * degree, units * (units + 1))), "Lemma 17")}
    return {
        1: _stated("lower bound", variance * units, "Lemma 23"),
        2: _stated("lower bound", variance**2 * (1 + Fraction(degree, units**2)), "Lemma 23"),
    }


def _geometric_sum(ratio: Fraction, max_lag: int) -> arb:
    """1 + ratio + ... + ratio**max_lag, at the working precision."""
    return arb(max_lag + 1) if ratio == 1 else (ball(ratio) ** (max_lag + 1) - 1) / ball(ratio - 1)


def dominance_bounds(ensemble: IID, max_lag: int) -> tuple[Statement, ...]:
    """Theorem 24: the lower bound 1 / P on the dominance ratio of iid weights, and from lag 6 on also 1 / Q.

    1 / Q is proved only past a lag that the paper does not give.
    """
    if not isinstance(ensemble, IID):
        raise ValueError(f"ensemble={ensemble!r} is not allowed: give an IID(...), or use spectrum_bounds.")
    lags = check_integer("max_lag", max_lag, 0)
    x, c = 1 / (ensemble.variance * ensemble.units), ensemble.variance / ensemble.units
    with precision(BITS):
        always = _stated("lower bound", 1 / _geometric_sum(min(x, Fraction(1)), lags), "Theorem 24")
    if lags < 6:
        return (always,)
    q = (1 + min(x, Fraction(1))) * (1 + 1 / (2 * c**2 * (lags - 3)) + lags / (8 * c**4 * (lags - 5) ** 2))
    return always, _stated("lower bound past an unknown lag", 1 / q, "Theorem 24")


def large_size_limits(ensemble: Gaussian, max_lag: int) -> dict[str, Statement]:
    """Theorems 14 and 21: "max_eigenvalue", "dominance" and, at exponent 1/2, "min_eigenvalue" for many units.

    The eigenvalues grow with the size, so their formulas are evaluated at the ensemble's own units.
    """
    _check_many_units(ensemble)
    lags = check_integer("max_lag", max_lag, 0, MAX_LAG)
    symmetric = isinstance(ensemble, Symmetric)
    units, gain = ensemble.units, ensemble.variance * ensemble.units
    exponent = rational("exponent", ensemble.exponent)
    found: dict[str, Any]
    with precision(BITS):
        oldest = ball(gain) ** lags
        if exponent != Fraction(1, 2):
            trees = ball(LAWS["semicircle"](lags) if symmetric else 1)
            found = {"max_eigenvalue": units * trees * oldest if exponent < 0.5 else units, "dominance": 1}
        else:
            if symmetric:
                matrix = moment_matrix(Scalar("semicircle", ensemble.scale), lags)
                least, most, trace = matrix.eigenvalue_balls[0], matrix.eigenvalue_balls[-1], ball(matrix.trace)
            else:
                least, most, trace = oldest.min(1), oldest.max(1), _geometric_sum(gain, lags)
            found = {"min_eigenvalue": units * least, "max_eigenvalue": units * most, "dominance": most / trace}
    source = "Theorem 14" if symmetric else "Theorem 21"
    return {name: _stated("limit in units", value, source) for name, value in found.items()}


def long_lag_limits(ensemble: Ensemble, max_lag: int) -> dict[str, Statement]:
    """Theorems 5 and 18: "max_eigenvalue", "dominance" and, for one Gaussian unit, "min_eigenvalue" at long lags.

    The formulas are evaluated at ``max_lag``, and may be far from the truth there. For symmetric weights the formula
    is the last diagonal entry, which keeps ``max_lag`` within the exact limit.
    """
    check_ensemble(ensemble)
    lags = check_integer("max_lag", max_lag, 1)
    found: dict[str, Any]
    if isinstance(ensemble, Symmetric):
        source, found = "Theorem 18", {"max_eigenvalue": ensemble.entry(lags, lags)}
    elif isinstance(ensemble, Scalar) and ensemble.law == "gaussian":
        with precision(BITS):
            rho, root = ball(rational("scale", ensemble.scale)), arb(lags).sqrt()
            decay = (1 / (2 * rho**2) - 2 * root / rho).exp()
            least = arb.pi() * (32 * root / rho**3).sqrt() * decay
            most = arb(2).sqrt() * (2 * rho**2 * lags / arb.const_e()) ** lags
        source, found = "Theorem 5", {"min_eigenvalue": least, "max_eigenvalue": most}
    else:
        raise ValueError(
            f"No limit in the lags is known for ensemble={ensemble!r}. Give a Scalar('gaussian') or a Symmetric(...). "
            "For IID there is dominance_bounds."
        )
    return {name: _stated("limit in lags", value, source) for name, value in {**found, "dominance": 1}.items()}


def best_symmetric_scale(max_lag: int) -> float:
    """The scale that gives the least dominance ratio to symmetric weights of exponent 1/2, in the limit of many units.

    Examples
    --------
    >>> round(best_symmetric_scale(6), 6)
    0.647636
    """
    lags = np.arange(check_integer("max_lag", max_lag, 1, MAX_SEARCH_LAG) + 1)
    log_catalan = special.gammaln(2 * lags + 1) - special.gammaln(lags + 1) - special.gammaln(lags + 2)
    degree = np.add.outer(lags, lags)

    def slope(scale: float) -> float:
        """Of log dominance in log scale, halved: the top eigenvector's mean lag less the diagonal's mean lag."""
        logs = log_catalan + 2 * lags * np.log(scale)
        moments = np.exp(logs - logs.max())
        matrix = np.where(degree % 2, 0, moments[degree // 2])
        top = linalg.eigh(matrix, subset_by_index=[max_lag, max_lag])[1][:, 0]
        return float(lags @ top**2 - np.average(lags, weights=moments))

    # The minimum can be a corner where two eigenvalues cross. The slope changes sign there too.
    with one_blas_thread():
        return float(optimize.brentq(slope, 0.45, 1.1, xtol=1e-14))
