"""The laws of a random linear reservoir's weights, and their exact moments."""

import math
import numbers
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from flint import fmpz
from scipy import sparse

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, check_flag, check_integer, check_number
from echolet.theory import walks, wick

_MAX_UNITS = 10**15
_ROOT_BITS = 256  # after the point, of a square root that is rounded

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


@dataclass(frozen=True)
class NonGaussian:
    """Independent weights of any ``law``, each of which is present with the chance ``connectivity``.

    The law is as for ``Scalar``, and may be skewed or have a mean. Its size does not count: a weight, present or not,
    has the root mean square ``scale / units**exponent``. If ``symmetric``, those below the diagonal are mirrored.

    Examples
    --------
    >>> NonGaussian(100, connectivity=0.1).entry(2, 2), IID(100).entry(2, 2)
    (Fraction(10029, 100), Fraction(5001, 50))
    """

    units: int
    scale: float = 1
    exponent: float = 0.5
    _: KW_ONLY
    law: str | Sequence[float | Fraction] = "gaussian"
    connectivity: float = 1
    symmetric: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", self.gaussian.units)
        object.__setattr__(self, "law", Scalar(self.law).law)
        check_number("connectivity", self.connectivity, 0, 1, above=True)
        check_flag("symmetric", self.symmetric)
        if self._moment(2) <= 0:
            raise ValueError(f"law={self.law!r} is not allowed: its second moment must be positive.")

    @property
    def gaussian(self) -> Gaussian:
        """The ensemble of normal weights with the same mean square."""
        return (Symmetric if self.symmetric else IID)(self.units, self.scale, self.exponent)

    def _moment(self, order: int) -> Fraction:
        return rational("connectivity", self.connectivity) * Scalar(self.law).moment(order)

    @cached_property
    def _vanishing(self) -> int:
        if isinstance(self.law, str) or not any(self.law[1::2]):
            return walks.ODD
        return walks.NONE if self.law[1] else walks.LONE

    @property
    def exact_limit(self) -> int:
        """The longest lag whose patterns are counted within about a minute."""
        return {walks.ODD: (10, 8), walks.LONE: (9, 8), walks.NONE: (7, 7)}[self._vanishing][self.symmetric]

    def entry(self, lag: int, other: int, *, trace: bool = False) -> Fraction:
        """The moment matrix's entry for two lags, or with ``trace`` the mean of tr(W'^lag W^other).

        Odd moments bring in the square root of the variance, which is rounded.
        """
        low, high = sorted((check_integer("lag", lag, 0), check_integer("other", other, 0)))
        steps = low + high
        check_reach(self, -(-steps // 2))
        along = steps if self.symmetric else high
        moments = [self._moment(order) for order in range(steps + 1)]
        total = sum(
            (closed if trace else every) * math.perm(self.units, units) * math.prod(moments[k] for k in uses)
            for units, uses, every, closed in walks.patterns(along, steps - along, self.symmetric, self._vanishing)
        )
        square = self.gaussian.variance / self._moment(2)
        if self._vanishing == walks.ODD:
            return total * square ** (steps // 2)
        return total * Fraction(math.isqrt(math.floor(square * 4**_ROOT_BITS)), 2**_ROOT_BITS) ** steps


@dataclass(frozen=True)
class Isometry:
    """``scale`` times a matrix Q that keeps lengths, so that only the gap between two lags counts."""

    units: int
    scale: float = 1

    topology: ClassVar[str]
    exact_limit: ClassVar[int] = 100

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", check_integer("units", self.units, 1, _MAX_UNITS))
        check_number("scale", self.scale, 0, above=True)

    def _overlap(self, gap: int, trace: bool) -> int:
        """The mean of u'Q^gap u, or of the trace of Q^gap."""
        raise NotImplementedError

    def entry(self, lag: int, other: int, *, trace: bool = False) -> Fraction:
        """The moment matrix's exact entry for two lags, or with ``trace`` the mean of tr(W'^lag W^other)."""
        lag, other = check_integer("lag", lag, 0), check_integer("other", other, 0)
        return self._overlap(abs(lag - other), trace) * rational("scale", self.scale) ** (lag + other)


class Orthogonal(Isometry):
    """``scale`` times a matrix drawn uniformly from the orthogonal group. The spectral radius is ``scale``.

    Examples
    --------
    >>> [int(Orthogonal(50).entry(0, lag)) for lag in range(5)]
    [50, 0, 1, 0, 1]
    """

    topology = "orthogonal"

    def _overlap(self, gap: int, trace: bool) -> int:
        """No direction is special, so the two agree. An even power's trace has mean 1 at any size, an odd one's 0."""
        return self.units if gap == 0 else 1 - gap % 2


class Ring(Isometry):
    """Each unit hears the one before it, with the weight ``scale``.

    Only the input weights are random. If they are all 1, every unit holds the same value, so use "sign" or "uniform".
    """

    topology = "ring"

    def _overlap(self, gap: int, trace: bool) -> int:
        return 0 if trace and gap % self.units else self.units


@dataclass(frozen=True)
class Generated:
    """The matrices of your own ``generator(units, rng)``, which can only be sampled.

    Each is scaled to the spectral radius ``scale``, as in ``Reservoir(topology=generator)``.
    """

    generator: Callable[[int, np.random.Generator], Any]
    units: int
    scale: float = 1

    topology: ClassVar[str] = "generated"

    def __post_init__(self) -> None:
        if not callable(self.generator):
            raise ValueError(f"generator={self.generator!r} is not allowed: give a function (units, rng) -> matrix.")
        object.__setattr__(self, "units", check_integer("units", self.units, 1, _MAX_UNITS))
        check_number("scale", self.scale, 0, above=True)

    def draw(self, rng: np.random.Generator) -> Array:
        """One matrix. If it has no cycle, and so a radius of 0, its strongest link stands in for the radius."""
        drawn = self.generator(self.units, rng)
        matrix = drawn.toarray() if sparse.issparse(drawn) else np.asarray(drawn)
        if matrix.shape != (self.units, self.units):
            raise ValueError(f"The generator returned the shape {matrix.shape}, where {(self.units,) * 2} is needed.")
        if matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
            raise ValueError("The generator must return finite real numbers.")
        matrix = matrix.astype(float)
        radius = np.abs(np.linalg.eigvals(matrix)).max() or np.abs(matrix).max() or 1.0
        return matrix * (float(self.scale) / radius)


Ensemble = Scalar | Gaussian
ExactEnsemble = Ensemble | NonGaussian | Isometry
AnyEnsemble = ExactEnsemble | Generated
ISOMETRIES: dict[str, type[Isometry]] = {"orthogonal": Orthogonal, "ring": Ring}
GAUSSIANS: dict[str, type[Gaussian]] = {"iid": IID, "symmetric": Symmetric}


def check_ensemble(ensemble: Any) -> Ensemble:
    """For the results that need one unit or Gaussian weights."""
    if not isinstance(ensemble, Scalar | IID | Symmetric):
        raise ValueError(f"ensemble={ensemble!r} is not allowed: give a Scalar(...), IID(...) or Symmetric(...).")
    return ensemble


def check_any_ensemble(ensemble: Any) -> AnyEnsemble:
    if not isinstance(ensemble, Scalar | IID | Symmetric | NonGaussian | Orthogonal | Ring | Generated):
        raise ValueError(
            f"ensemble={ensemble!r} is not allowed: give a Scalar(...), IID(...), Symmetric(...), NonGaussian(...), "
            "Orthogonal(...), Ring(...) or Generated(...)."
        )
    return ensemble


def check_exact_ensemble(ensemble: Any) -> ExactEnsemble:
    known = check_any_ensemble(ensemble)
    if isinstance(known, Generated):
        raise ValueError(
            "A generator has no exact moments. Sample it: sample_moment_matrix or sample_dominance in Python, "
            "or --samples on the command line."
        )
    return known


def check_reach(ensemble: ExactEnsemble | type[Gaussian], max_lag: Any) -> int:
    lag = check_integer("max_lag", max_lag, 0)
    if lag > ensemble.exact_limit:
        raise ValueError(
            f"max_lag={lag} is past the exact limit of {ensemble.exact_limit} for this ensemble. "
            "Use fewer lags, or sample: sample_moment_matrix in Python, or --samples on the command line."
        )
    return lag
