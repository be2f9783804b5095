"""The laws of a random linear reservoir's weights, and their exact moments."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, ClassVar

from flint import fmpz

from echolet._support.checks import check_choice, check_integer, check_number
from echolet.theory import wick

_MAX_UNITS = 10**15

# E w^(2k) at scale 1. Odd moments vanish.
LAWS: dict[str, Callable[[int], int | Fraction]] = {
    "gaussian": lambda k: math.prod(range(1, 2 * k, 2)),
    "rademacher": lambda k: 1,
    "uniform": lambda k: Fraction(1, 2 * k + 1),
    "semicircle": lambda k: math.comb(2 * k, k) // (k + 1),
}


def rational(name: str, value: Any) -> Fraction:
    """A number as a fraction. A float is read as the decimal that it prints as, so 0.9 is 9/10."""
    if isinstance(value, numbers.Rational) and not isinstance(value, bool):
        return Fraction(int(value.numerator), int(value.denominator))
    return Fraction(repr(check_number(name, value)))


@dataclass(frozen=True)
class Scalar:
    """One unit, whose weight is ``scale`` times a draw from ``law``.

    The law is "gaussian" or "semicircle" (deviation 1), "rademacher" (-1 or 1), "uniform" (on [-1, 1]), or the
    moments 1, E w, E w^2, ... of your own. Give those as fractions: rounding ruins the small eigenvalues.
    """

    law: str | Sequence[float | Fraction] = "gaussian"
    scale: float = 1

    units: ClassVar[int] = 1
    exact_limit: ClassVar[int] = 120

    def __post_init__(self) -> None:
        check_number("scale", self.scale, 0, above=True)
        if isinstance(self.law, str) or not hasattr(self.law, "__iter__"):
            check_choice("law", self.law, LAWS)
            return
        moments = tuple(rational(f"law[{order}]", each) for order, each in enumerate(self.law))
        if moments[:1] != (1,):
            raise ValueError(f"law={self.law!r} is not allowed: the moments must start with E w^0, which is 1.")
        object.__setattr__(self, "law", moments)

    def moment(self, order: int) -> Fraction:
        """E w^order, exactly."""
        order = check_integer("order", order, 0)
        if isinstance(self.law, str):
            plain = 0 if order % 2 else LAWS[self.law](order // 2)
        elif order < len(self.law):
            plain = Fraction(self.law[order])
        else:
            raise ValueError(f"law holds moments up to order {len(self.law) - 1}, but order {order} is needed.")
        return plain * rational("scale", self.scale) ** order

    def entry(self, lag: int, other: int) -> Fraction:
        """The moment matrix's exact entry for two lags."""
        return self.moment(check_integer("lag", lag, 0) + check_integer("other", other, 0))


@dataclass(frozen=True)
class Gaussian:
    """What the two ensembles of many units share."""

    units: int
    scale: float = 1
    exponent: float = 0.5

    topology: ClassVar[str]
    exact_limit: ClassVar[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", check_integer("units", self.units, 1, _MAX_UNITS))
        check_number("scale", self.scale, 0, above=True)
        check_number("exponent", self.exponent, -4, 4)

    @property
    def deviation(self) -> float:
        """The standard deviation of a weight: ``scale / units**exponent``."""
        return float(self.scale) / self.units ** float(self.exponent)

    @property
    def variance(self) -> Fraction:
        """The variance of a weight. It is exact unless ``units**(2 * exponent)`` is irrational, which is rounded."""
        power = 2 * rational("exponent", self.exponent)
        root = int(fmpz(self.units).root(power.denominator)) if power.denominator < 64 else 0
        exact = root > 0 and root**power.denominator == self.units
        divisor = Fraction(root) ** power.numerator if exact else Fraction(self.units ** float(power))
        return rational("scale", self.scale) ** 2 / divisor

    @classmethod
    def polynomial(cls, lag: int, other: int) -> tuple[int, ...]:
        """The entry at variance 1 as a polynomial in the number of units: its coefficients, the constant first."""
        lag, other = check_integer("lag", lag, 0), check_integer("other", other, 0)
        if (lag + other) % 2:
            return (0,)
        check_reach(cls, (lag + other) // 2)
        a, b = sorted((lag, other))
        packed = wick.symmetric(a + b) if cls.topology == "symmetric" else wick.independent(a, b, 0)
        return tuple(int(each) for each in wick.unpacked(packed).coeffs())

    def entry(self, lag: int, other: int) -> Fraction:
        """The moment matrix's exact entry for two lags."""
        count = sum(each * self.units**power for power, each in enumerate(self.polynomial(lag, other)))
        return count * self.variance ** ((lag + other) // 2)


class IID(Gaussian):
    """``units`` squared independent normal weights, of deviation ``scale / units**exponent``.

    Examples
    --------
    >>> IID.polynomial(2, 2)  # N^3 + 2N
    (0, 2, 0, 1)
    """

    topology = "iid"
    exact_limit = 30


class Symmetric(Gaussian):
    """Normal weights of deviation ``scale / units**exponent``, independent on and above the diagonal, and mirrored."""

    topology = "symmetric"
    exact_limit = 32


Ensemble = Scalar | Gaussian
GAUSSIANS: dict[str, type[Gaussian]] = {"iid": IID, "symmetric": Symmetric}


def check_ensemble(ensemble: Any) -> Ensemble:
    if not isinstance(ensemble, Scalar | IID | Symmetric):
        raise ValueError(f"ensemble={ensemble!r} is not allowed: give a Scalar(...), IID(...) or Symmetric(...).")
    return ensemble


def check_reach(ensemble: Ensemble | type[Gaussian], max_lag: Any) -> int:
    lag = check_integer("max_lag", max_lag, 0)
    if lag > ensemble.exact_limit:
        raise ValueError(
            f"max_lag={lag} is past the exact limit of {ensemble.exact_limit} for this ensemble. "
            "Use fewer lags, or sample: sample_moment_matrix in Python, or --samples on the command line."
        )
    return lag
