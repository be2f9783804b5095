"""The paper's inequalities. Each comes back as a `Statement` that says how far it can be relied on."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

from flint import arb

from echolet._support.checks import check_integer
from echolet.theory.ensembles import IID, LAWS, Gaussian, Symmetric
from echolet.theory.moments import MomentMatrix
from echolet.theory.spectra import BITS, ball, precision

MAX_LAG = 10_000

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


def stated(kind: Kind, value: arb | Fraction | int, source: str) -> Statement:
    with precision(BITS):
        number = value if isinstance(value, arb) else ball(value)
        return Statement(kind, float(number), source, -math.inf if number.is_zero() else float(number.log_base(10)))


def check_many_units(ensemble: Gaussian) -> None:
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
            "min_eigenvalue": (stated("upper bound", least, "Proposition 4"),),
            "max_eigenvalue": (stated("lower bound", longest, source), stated("upper bound", matrix.trace, source)),
            "dominance": (stated("lower bound", longest / ball(matrix.trace), source),),
        }


def entry_bounds(ensemble: Gaussian, lag: int, other: int) -> tuple[Statement, Statement]:
    """Lemmas 12 and 20: a lower and an upper bound on the entry B(lag, other), past the exact limit too.

    They need more units than (lag + other) / 2. The upper bound is loose by many orders at long lags.
    """
    check_many_units(ensemble)
    degree = check_integer("lag", lag, 0, MAX_LAG) + check_integer("other", other, 0, MAX_LAG)
    units = ensemble.units
    half = degree // 2
    symmetric = isinstance(ensemble, Symmetric)
    source = "Lemma 12" if symmetric else "Lemma 20"
    if degree % 2:
        return stated("lower bound", 0, source), stated("upper bound", 0, source)
    if units <= half:
        raise ValueError(f"{source} needs at least {half + 1} units for these lags, and the ensemble has {units}.")
    trees = LAWS["semicircle"](half) if symmetric else int(lag == other)
    lower = trees * math.perm(units, half + 1)
    upper = (trees * units + LAWS["gaussian"](half) * half**degree) * units**half
    with precision(BITS):
        factor = ball(ensemble.variance) ** half
        return stated("lower bound", ball(lower) * factor, source), stated("upper bound", ball(upper) * factor, source)


def growth_bounds(ensemble: Gaussian, lag: int, other: int) -> dict[int, Statement]:
    """Lemmas 17 and 23: for each step s that they cover, a factor c with B(lag + s, other + s) >= c B(lag, other)."""
    check_many_units(ensemble)
    degree = check_integer("lag", lag, 0) + check_integer("other", other, 0)
    units, variance = ensemble.units, ensemble.variance
    if isinstance(ensemble, Symmetric):
        return {1: stated("lower bound", variance * (1 + Fraction(2 * degree, units * (units + 1))), "Lemma 17")}
    return {
        1: stated("lower bound", variance * units, "Lemma 23"),
        2: stated("lower bound", variance**2 * (1 + Fraction(degree, units**2)), "Lemma 23"),
    }


def geometric_sum(ratio: Fraction, max_lag: int) -> arb:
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
        always = stated("lower bound", 1 / geometric_sum(min(x, Fraction(1)), lags), "Theorem 24")
    if lags < 6:
        return (always,)
    q = (1 + min(x, Fraction(1))) * (1 + 1 / (2 * c**2 * (lags - 3)) + lags / (8 * c**4 * (lags - 5) ** 2))
    return always, stated("lower bound past an unknown lag", 1 / q, "Theorem 24")
