"""The moment matrix of an ensemble, and what it says about the distances between states."""

import sys
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from flint import arb

from echolet._support.arrays import Array, as_table
from echolet._support.checks import check_integer
from echolet.theory.ensembles import Ensemble, check_ensemble, check_reach, rational
from echolet.theory.spectra import BITS, Spectrum, as_fmpq, ball, precision


def checked_float(name: str, value: arb | Fraction) -> float:
    """Refuses what a float would turn into infinity, or into a zero that it is not."""
    number = ball(value) if isinstance(value, Fraction) else value
    if not number.is_zero() and not sys.float_info.min <= abs(float(number)) <= sys.float_info.max:
        raise ValueError(
            f"{name} is {number.str(3, radius=False)}, which no float can hold. Use a scale nearer 1 or fewer lags, "
            "or read the moment matrix's entries and eigenvalue_balls."
        )
    return float(value)


class MomentMatrix:
    """B[i, j] = E[(W^i u).(W^j u)] for the lags 0 to ``max_lag``, where u is all ones. Made by ``moment_matrix``.

    Two series that differ by d, newest value first, end in states whose expected squared distance is d'Bd.
    ``entries`` holds B as exact fractions. Every float that is returned is correct to its last digit or so.
    """

    def __init__(self, ensemble: Ensemble, max_lag: int) -> None:
        self.ensemble = check_ensemble(ensemble)
        self.max_lag = check_reach(ensemble, max_lag)
        lags = range(self.max_lag + 1)
        self.entries = tuple(tuple(ensemble.entry(lag, other) for other in lags) for lag in lags)
        if not isinstance(getattr(ensemble, "law", ""), str) and self._spectrum.values[0] < 0:
            raise ValueError(
                f"law does not hold the moments of any distribution: at max_lag={max_lag} their matrix has a "
                "negative eigenvalue. If they are rounded, give them as exact fractions."
            )

    def __repr__(self) -> str:
        return f"MomentMatrix({self.ensemble!r}, max_lag={self.max_lag})"

    def to_numpy(self) -> Array:
        """The entries, rounded. A float eigensolver may get the small eigenvalues of this array wholly wrong."""
        return np.array([[checked_float("An entry", each) for each in row] for row in self.entries])

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self.entries)

    @property
    def trace(self) -> Fraction:
        """The exact sum of the eigenvalues."""
        return sum((row[lag] for lag, row in enumerate(self.entries)), Fraction())

    @property
    def eigenvalue_balls(self) -> tuple[arb, ...]:
        """The eigenvalues in rising order, as python-flint intervals that are sure to hold them, at any magnitude."""
        return tuple(self._spectrum.values)

    @property
    def eigenvalues(self) -> Array:
        """In rising order. A zero is an exact zero."""
        return np.array([checked_float("An eigenvalue", each) for each in self._spectrum.values])

    @property
    def multiplicities(self) -> tuple[int, ...]:
        """How often each distinct eigenvalue occurs, the smallest first. This is exact."""
        return self._spectrum.multiplicities()

    @property
    def min_eigenvalue(self) -> float:
        """The least expected squared distance that a difference of length 1 can give."""
        return checked_float("The smallest eigenvalue", self._spectrum.values[0])

    @property
    def max_eigenvalue(self) -> float:
        """The greatest expected squared distance that a difference of length 1 can give."""
        return checked_float("The largest eigenvalue", self._spectrum.values[-1])

    @property
    def dominance(self) -> float:
        """The largest eigenvalue's share of the trace: 1 / (max_lag + 1) at best, and 1 at worst."""
        with precision(BITS):
            return float(self._spectrum.values[-1] / as_fmpq(self.trace))

    @cached_property
    def _vectors(self) -> Array:
        vectors = self._spectrum.vectors()
        return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(vectors))]) + 0.0

    @property
    def eigenvectors(self) -> Array:
        """Orthonormal columns in the order of ``eigenvalues``. Row i is lag i, and the largest element is positive."""
        return self._vectors.copy()

    @property
    def best_separated(self) -> Array:
        """A difference of length 1, oldest value first, that moves the state furthest."""
        return self.eigenvectors[::-1, -1]

    @property
    def worst_separated(self) -> Array:
        """A difference of length 1, oldest value first, that moves the state least."""
        return self.eigenvectors[::-1, 0]

    @property
    def never_separated(self) -> Array:
        """Rows, oldest value first, that span the differences which no draw of the weights can see. Often none."""
        zeros = sum(value.is_zero() for value in self._spectrum.values)
        return self.eigenvectors[::-1, :zeros].T if zeros else np.empty((0, self.max_lag + 1))


def moment_matrix(ensemble: Ensemble, max_lag: int) -> MomentMatrix:
    """The exact moment matrix for series of ``max_lag + 1`` values, up to ``ensemble.exact_limit``.

    Examples
    --------
    >>> from echolet.theory import Scalar
    >>> moment_matrix(Scalar("rademacher"), max_lag=4).eigenvalues
    array([0., 0., 0., 2., 3.])
    """
    return MomentMatrix(ensemble, max_lag)


def _by_lag(series: Any, name: str, time: Any) -> list[Fraction]:
    """The values up to ``time``, newest first."""
    values = as_table(series, name).values
    if values.shape[1] != 1:
        raise ValueError(f"{name} has {values.shape[1]} channels, but the theory covers one. Pass one column.")
    last = len(values) - 1 if time is None else check_integer("times", time, 0, len(values) - 1)
    return [rational(name, each) for each in values[last::-1, 0].tolist()]


def lag_gaps(x: Any, y: Any, x_time: int | None = None, y_time: int | None = None) -> list[Fraction]:
    """The difference of two series up to these times, newest first, without the old values on which they agree."""
    first = _by_lag(x, "x", x_time)
    second = [] if y is None else _by_lag(y, "y", y_time)
    gaps = [a - b for a, b in zip_longest(first, second, fillvalue=Fraction())]
    return gaps[: 1 + max((lag for lag, gap in enumerate(gaps) if gap), default=0)]


def expected_squared_distance(
    ensemble: Ensemble, x: Any, y: Any = None, *, times: tuple[int, int] | None = None
) -> float:
    """The mean over the ensemble of the squared distance between two states. Series run oldest value first.

    The states are those at the ends of ``x`` and ``y``, or at the two positions ``times``. Without ``y``, both
    positions lie in ``x``. With neither, ``x`` is itself the difference between two series.

    Examples
    --------
    >>> from echolet.theory import Scalar
    >>> expected_squared_distance(Scalar("gaussian"), [1, 2, 3], [0, 2, 3])
    3.0
    """
    check_ensemble(ensemble)
    if times is not None and np.shape(times) != (2,):
        raise ValueError(f"times={times!r} is not allowed: give two positions, such as (3, 5).")
    gaps = lag_gaps(x, y) if times is None else lag_gaps(x, x if y is None else y, *times)
    entries = MomentMatrix(ensemble, len(gaps) - 1).entries
    lags = [lag for lag, gap in enumerate(gaps) if gap]
    terms = (gaps[i] * gaps[j] * entries[i][j] for i in lags for j in lags)
    return checked_float("The distance", sum(terms, Fraction()))
