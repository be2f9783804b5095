"""The moment matrix of an ensemble, and what it says about the distances between states."""

import sys
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from flint import arb, fmpq_mat

from echolet._support.arrays import Array, as_table
from echolet._support.checks import check_integer
from echolet.theory.ensembles import (
    ExactEnsemble,
    NonGaussian,
    Ring,
    Scalar,
    check_exact_ensemble,
    check_reach,
    rational,
)
from echolet.theory.feed import INPUT_MOMENTS, Feed
from echolet.theory.spectra import BITS, Spectrum, as_fmpq, ball, precision

MAX_ROWS, MAX_LEAKY_LAG = 64, 32  # with a leak or several inputs, which make the spectrum dear
Entries = tuple[tuple[Fraction, ...], ...]


def checked_float(name: str, value: arb | Fraction) -> float:
    """Refuses what a float would turn into infinity, or into a zero that it is not."""
    number = ball(value) if isinstance(value, Fraction) else value
    if not number.is_zero() and not sys.float_info.min <= abs(float(number)) <= sys.float_info.max:
        raise ValueError(
            f"{name} is {number.str(3, radius=False)}, which no float can hold. Use a scale nearer 1 or fewer lags, "
            "or read the moment matrix's entries and eigenvalue_balls."
        )
    return float(value)


def _mixed(plain: list[list[Fraction]], feed: Feed) -> list[list[Fraction]]:
    if feed.leak == 1:
        return plain
    mixing, middle = (
        fmpq_mat([list(map(as_fmpq, row)) for row in own]) for own in (feed.mixing(len(plain) - 1), plain)
    )
    return [[Fraction(int(v.p), int(v.q)) for v in row] for row in (mixing * middle * mixing.transpose()).tolist()]


def _entries(ensemble: ExactEnsemble, max_lag: int, feed: Feed) -> Entries:
    """The input weights' mean meets u'W'^i W^j u. Their variance meets the trace, within one channel.

    The two have one mean wherever the law of the weights is symmetric about zero.
    """
    lags, (mean, variance) = range(max_lag + 1), INPUT_MOMENTS[feed.distribution]
    shared = own = _mixed([[ensemble.entry(lag, other) for other in lags] for lag in lags], feed)
    if isinstance(ensemble, NonGaussian | Ring) and variance:
        own = _mixed([[ensemble.entry(lag, other, trace=True) for other in lags] for lag in lags], feed)
    rows = [(lag, channel, scaling) for lag in lags for channel, scaling in enumerate(feed.scalings)]
    return tuple(
        tuple(a * b * (mean * shared[i][j] + (c == d) * variance * own[i][j]) for j, d, b in rows) for i, c, a in rows
    )


class MomentMatrix:
    """B[i, j] = E[(W^i u).(W^j u)] for the lags 0 to ``max_lag``, where u is all ones. Made by ``moment_matrix``.

    Two series that differ by d, newest value first, end in states whose expected squared distance is d'Bd.
    ``entries`` holds B as exact fractions. Every float that is returned is correct to its last digit or so.
    With several inputs, row ``lag * channels + channel`` belongs to that value, and a pattern has a column for each.
    """

    def __init__(
        self,
        ensemble: ExactEnsemble,
        max_lag: int,
        *,
        leak_rate: float = 1,
        input_distribution: str = "ones",
        input_scaling: float | Sequence[float] = 1,
    ) -> None:
        self.ensemble = check_exact_ensemble(ensemble)
        self.max_lag = check_reach(ensemble, max_lag)
        self._feed = feed = Feed.of(leak_rate, input_distribution, input_scaling)
        rows = (self.max_lag + 1) * feed.channels
        if (feed.leak < 1 or feed.channels > 1) and (rows > MAX_ROWS or self.max_lag > MAX_LEAKY_LAG):
            raise ValueError(
                f"With a leak or several inputs, the limits are lag {MAX_LEAKY_LAG} and {MAX_ROWS} rows, and "
                f"max_lag={max_lag} needs {rows}. Use fewer lags or inputs, or sample_moment_matrix."
            )
        if isinstance(ensemble, NonGaussian) and not isinstance(ensemble.law, str):
            MomentMatrix(Scalar(ensemble.law), max(self.max_lag, 1))  # refuses too few moments, or impossible ones
        self.entries = _entries(ensemble, self.max_lag, feed)
        if not isinstance(getattr(ensemble, "law", ""), str) and self._spectrum.values[0] < 0:
            raise ValueError(
                f"law does not hold the moments of any distribution: at max_lag={max_lag} their matrix has a "
                "negative eigenvalue. If they are rounded, give them as exact fractions."
            )

    def __repr__(self) -> str:
        return f"MomentMatrix({self.ensemble!r}, max_lag={self.max_lag}{self._feed.arguments()})"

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
        """The largest eigenvalue's share of the trace: 1 over the number of rows at best, and 1 at worst."""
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
    def _shape(self) -> tuple[int, ...]:
        return (self.max_lag + 1, self._feed.channels)[: 1 + (self._feed.channels > 1)]

    @property
    def _patterns(self) -> Array:
        return self.eigenvectors.T.reshape(-1, *self._shape)[:, ::-1]

    @property
    def best_separated(self) -> Array:
        """A difference of length 1, oldest value first, that moves the state furthest."""
        return self._patterns[-1]

    @property
    def worst_separated(self) -> Array:
        """A difference of length 1, oldest value first, that moves the state least."""
        return self._patterns[0]

    @property
    def never_separated(self) -> Array:
        """Rows, oldest value first, that span the differences which no draw of the weights can see. Often none."""
        zeros = sum(value.is_zero() for value in self._spectrum.values)
        return self._patterns[:zeros] if zeros else np.empty((0, *self._shape))


def moment_matrix(
    ensemble: ExactEnsemble,
    max_lag: int,
    *,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
) -> MomentMatrix:
    """The exact moment matrix for series of ``max_lag + 1`` values, up to ``ensemble.exact_limit``.

    The other arguments are as for a linear ``Reservoir``, and their defaults are the paper's. Several scalings mean
    several inputs.

    Examples
    --------
    >>> from echolet.theory import Scalar
    >>> moment_matrix(Scalar("rademacher"), max_lag=4).eigenvalues
    array([0., 0., 0., 2., 3.])
    """
    return MomentMatrix(
        ensemble, max_lag, leak_rate=leak_rate, input_distribution=input_distribution, input_scaling=input_scaling
    )


def _by_lag(series: Any, name: str, time: Any) -> list[list[Fraction]]:
    """The rows up to ``time``, newest first."""
    values = as_table(series, name).values
    last = len(values) - 1 if time is None else check_integer("times", time, 0, len(values) - 1)
    return [[rational(name, each) for each in row] for row in values[last::-1].tolist()]


def channel_gaps(x: Any, y: Any, x_time: int | None = None, y_time: int | None = None) -> list[list[Fraction]]:
    """The difference of two series up to these times, newest row first, without the old rows on which they agree."""
    first = _by_lag(x, "x", x_time)
    second = [] if y is None else _by_lag(y, "y", y_time)
    if second and len(second[0]) != len(first[0]):
        raise ValueError(f"x has {len(first[0])} channels and y has {len(second[0])}. They must agree.")
    pairs = zip_longest(first, second, fillvalue=[Fraction()] * len(first[0]))
    gaps = [[a - b for a, b in zip(*pair, strict=True)] for pair in pairs]
    return gaps[: 1 + max((lag for lag, gap in enumerate(gaps) if any(gap)), default=0)]


def lag_gaps(x: Any, y: Any) -> list[Fraction]:
    """``channel_gaps`` for the results that cover one input."""
    if (channels := len((gaps := channel_gaps(x, y))[0])) != 1:
        raise ValueError(f"x has {channels} channels, but this result covers one. Pass one column.")
    return [gap for (gap,) in gaps]


def expected_squared_distance(
    ensemble: ExactEnsemble,
    x: Any,
    y: Any = None,
    *,
    times: tuple[int, int] | None = None,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
) -> float:
    """The mean over the ensemble of the squared distance between two states. Series run oldest value first.

    The states are those at the ends of ``x`` and ``y``, or at the two positions ``times``. Without ``y``, both
    positions lie in ``x``. With neither, ``x`` is itself the difference between two series. A column is an input, and
    the last arguments are as in ``moment_matrix``.

    Examples
    --------
    >>> from echolet.theory import Scalar
    >>> expected_squared_distance(Scalar("gaussian"), [1, 2, 3], [0, 2, 3])
    3.0
    """
    check_exact_ensemble(ensemble)
    if times is not None and np.shape(times) != (2,):
        raise ValueError(f"times={times!r} is not allowed: give two positions, such as (3, 5).")
    rows = channel_gaps(x, y) if times is None else channel_gaps(x, x if y is None else y, *times)
    scalings: Any = Feed.of(leak_rate, input_distribution, input_scaling, len(rows[0])).scalings
    entries = MomentMatrix(
        ensemble, len(rows) - 1, leak_rate=leak_rate, input_distribution=input_distribution, input_scaling=scalings
    ).entries
    gaps = [(place, gap) for place, gap in enumerate(gap for row in rows for gap in row) if gap]
    return checked_float("The distance", sum((a * b * entries[i][j] for i, a in gaps for j, b in gaps), Fraction()))
