"""What the spectrum tends to as the units or the lags grow. The two limits do not commute."""

from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb
from scipy import linalg, optimize, special

from echolet._support.checks import check_integer
from echolet._support.threads import one_blas_thread
from echolet.theory.bounds import MAX_LAG, Statement, check_many_units, geometric_sum, stated
from echolet.theory.ensembles import LAWS, Ensemble, Gaussian, Scalar, Symmetric, check_ensemble, rational
from echolet.theory.moments import moment_matrix
from echolet.theory.spectra import BITS, ball, precision

MAX_SEARCH_LAG = 500


def large_size_limits(ensemble: Gaussian, max_lag: int) -> dict[str, Statement]:
    """Theorems 14 and 21: "max_eigenvalue", "dominance" and, at exponent 1/2, "min_eigenvalue" for many units.

    The eigenvalues grow with the size, so their formulas are evaluated at the ensemble's own units.
    """
    check_many_units(ensemble)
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
                least, most, trace = oldest.min(1), oldest.max(1), geometric_sum(gain, lags)
            found = {"min_eigenvalue": units * least, "max_eigenvalue": units * most, "dominance": most / trace}
    source = "Theorem 14" if symmetric else "Theorem 21"
    return {name: stated("limit in units", value, source) for name, value in found.items()}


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
    return {name: stated("limit in lags", value, source) for name, value in {**found, "dominance": 1}.items()}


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
