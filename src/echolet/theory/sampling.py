"""Monte Carlo estimates, for lags past the exact limit and for entries that are not Gaussian."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from echolet._support.arrays import Array, generator
from echolet._support.checks import check_choice, check_integer
from echolet._support.threads import one_blas_thread
from echolet.theory.ensembles import (
    IID,
    AnyEnsemble,
    Generated,
    NonGaussian,
    Orthogonal,
    Ring,
    Scalar,
    Symmetric,
    check_any_ensemble,
)
from echolet.theory.feed import Feed
from echolet.theory.moments import channel_gaps

Generator = np.random.Generator

MAX_LAG = 500
MAX_DENSE_UNITS = 5_000
MAX_SAMPLES = 10_000_000
MAX_WORK = 2e11  # multiplications
_DRAW_COST = 50  # multiplications that a random number counts as
_FACTORING_COST = 10  # times the cube of the size, for the eigenvalues or the QR factors of a draw
_GROUPS = 50  # of the jackknife
_BATCH = 2_000_000  # numbers in one array
_HEAVY = 0.5  # a tail that falls like x**(-1 / index) has no variance from this index on

# Each law has mean 0 and variance 1, and is symmetric about 0.
ENTRY_LAWS: dict[str, Callable[[Generator, tuple[int, ...]], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "rademacher": lambda rng, shape: 2.0 * rng.integers(2, size=shape) - 1,
    "uniform": lambda rng, shape: rng.uniform(-math.sqrt(3), math.sqrt(3), shape),
    "semicircle": lambda rng, shape: 4 * rng.beta(1.5, 1.5, shape) - 2,
}


class HeavyTailWarning(UserWarning):
    """Rare draws carry the mean, so the estimate and its standard error are both likely to be too low."""


class Estimate(NamedTuple):
    value: float
    error: float  # one standard error


@dataclass(frozen=True, eq=False)
class SampledMatrix:
    """An estimated moment matrix, indexed by lag. Each `Estimate` is a ``value`` and its standard ``error``.

    An eigenvalue's error includes rounding, so one too small for double precision has an error above its value.
    Where eigenvalues nearly tie, noise pushes the extremes apart and the dominance up, by a few standard errors.
    """

    mean: Array = field(repr=False)
    error: Array = field(repr=False)
    min_eigenvalue: Estimate
    max_eigenvalue: Estimate
    dominance: Estimate
    samples: int
    heavy_tailed: bool


@dataclass(frozen=True, eq=False)
class SampledDistance:
    """The squared distance under each draw of the weights, with its mean and its standard deviation."""

    values: Array = field(repr=False)
    mean: Estimate
    deviation: Estimate
    heavy_tailed: bool


@dataclass(frozen=True)
class Source:
    """Random matrices W and input weights V, such that the vectors W^l V have the inner products of the ensemble's."""

    draw: Callable[[Generator, int], Array]
    size: int
    max_lag: int
    feed: Feed
    start: Array | float = 1.0  # what the input weights are multiplied by

    @property
    def links(self) -> int:
        """The numbers that are held of one W."""
        return self.size**2

    def carry(self, weights: Array, states: Array) -> Array:
        """W x for each of the states (draws, count, size)."""
        return states @ weights.mT

    def reservoirs(self, rng: Generator, count: int) -> Iterator[tuple[Array, Array]]:
        """Batches of W (draws, size, size) and V (draws, channels, size)."""
        rows = (self.max_lag + 1) * self.feed.channels
        batch = max(1, _BATCH // max(self.links, rows * max(rows, self.size)))
        for done in range(0, count, batch):
            weights = self.draw(rng, min(batch, count - done))
            yield weights, self.feed.draw(rng, len(weights), self.size) * self.start

    def responses(self, rng: Generator, count: int) -> Iterator[Array]:
        """Each linear reservoir's response to each past value, in batches of shape (draws, lags * channels, size)."""
        leak = float(self.feed.leak)
        for weights, heard in self.reservoirs(rng, count):
            vectors = np.empty((len(weights), self.max_lag + 1, *heard.shape[1:]))
            vectors[:, 0] = leak * heard
            for lag in range(self.max_lag):
                vectors[:, lag + 1] = leak * self.carry(weights, vectors[:, lag]) + (1 - leak) * vectors[:, lag]
            yield vectors.reshape(len(weights), -1, self.size)

    def matrices(self, rng: Generator, count: int) -> Iterator[Array]:
        """Each reservoir's own inner products of those responses, in batches."""
        return (vectors @ vectors.mT for vectors in self.responses(rng, count))


class _RingSource(Source):
    """W is held as its one weight, so a draw costs little at any size."""

    @property
    def links(self) -> int:
        return self.size

    def carry(self, weights: Array, states: Array) -> Array:
        return weights * np.roll(states, 1, axis=-1)


def _hessenberg(units: int, deviation: float, max_lag: int, feed: Feed) -> Source:
    """In the orthonormal basis that u, Wu, ... span in turn, an iid Gaussian W is upper Hessenberg.

    Its entries stay Gaussian on and above the diagonal. Below it stand the lengths of the parts that are new, which
    are chi variables of N - 1, N - 2, ... degrees of freedom. T steps reach only the first T + 1 directions.
    """
    size = min(units, max_lag + 1)
    below = np.arange(1, size)

    def draw(rng: Generator, count: int) -> Array:
        weights = np.triu(rng.standard_normal((count, size, size)))
        weights[:, below, below - 1] = np.sqrt(rng.chisquare(float(units) - below, (count, size - 1)))
        return deviation * weights

    return Source(draw, size, max_lag, feed, math.sqrt(units) * np.eye(size)[0])


def _orthogonal_hessenberg(units: int, scale: float, max_lag: int, feed: Feed) -> Source:
    """In the same basis, a uniform orthogonal W is a product of reflections of neighbouring directions.

    Their cosines are independent: the k-th is one coordinate of a random unit vector in N - k dimensions.
    """
    size = min(units, max_lag + 1)

    def draw(rng: Generator, count: int) -> Array:
        weights = np.tile(np.eye(size, size + 1), (count, 1, 1))
        for k in range(size):
            along, across = rng.standard_normal(count), np.sqrt(rng.gamma((units - k - 1) / 2, 2, count))
            cosine, sine = np.array([along, across]) / np.hypot(along, across)
            reflection = np.array([[cosine, sine], [sine, -cosine]]).transpose(2, 0, 1)
            weights[:, :, k : k + 2] = weights[:, :, k : k + 2] @ reflection
        return scale * weights[:, :, :size]

    return Source(draw, size, max_lag, feed, math.sqrt(units) * np.eye(size)[0])


def _check_dense(units: int) -> None:
    if units > MAX_DENSE_UNITS:
        raise ValueError(
            f"units={units} is past the limit of {MAX_DENSE_UNITS:,} for drawing whole matrices. "
            "Use fewer units, or IID with Gaussian entries, which is sampled at any size."
        )


def _factored(ensemble: Orthogonal | Generated) -> Callable[[Generator, int], Array]:
    _check_dense(units := ensemble.units)

    def draw(rng: Generator, count: int) -> Array:
        if isinstance(ensemble, Generated):
            return np.array([ensemble.draw(rng) for _ in range(count)])
        return float(ensemble.scale) * stats.ortho_group.rvs(units, count, rng).reshape(count, units, units)

    return draw


def _dense(units: int, deviation: float, law: str, symmetric: bool, connectivity: float = 1) -> Any:
    _check_dense(units)
    lower = np.tri(units, k=-1, dtype=bool)

    def draw(rng: Generator, count: int) -> Array:
        weights = deviation * ENTRY_LAWS[law](rng, (count, units, units))
        if connectivity < 1:
            weights *= (rng.random(weights.shape) < connectivity) / math.sqrt(connectivity)
        return np.where(lower, weights.mT, weights) if symmetric else weights

    return draw


def source_of(ensemble: AnyEnsemble, max_lag: int, entries: str, samples: int, feed: Feed, linear: bool) -> Source:
    check_any_ensemble(ensemble)
    check_choice("entries", entries, ENTRY_LAWS)
    check_integer("samples", samples, 2 * _GROUPS, MAX_SAMPLES)
    if (rows := (max_lag + 1) * feed.channels) > MAX_LAG + 1:
        raise ValueError(f"The lags and the inputs make {rows:,} values, and the limit is {MAX_LAG + 1}.")
    if not isinstance(ensemble, IID | Symmetric) and entries != "gaussian":
        raise ValueError(f"entries={entries!r} is for IID and Symmetric. For one unit or NonGaussian, give it as law.")
    source = _source(ensemble, max_lag, entries, feed, reducible=linear and feed.distribution == "ones")
    runs = feed.channels if linear else 2
    work = source.links * (max_lag * runs + _DRAW_COST) + source.size * (max_lag * feed.channels) ** 2
    if isinstance(ensemble, Orthogonal | Generated) and source.size > max_lag + 1:
        work += _FACTORING_COST * source.size**3
    if work * samples > MAX_WORK:
        raise ValueError(
            f"samples={samples} is past the limit for this size and {max_lag} lags. "
            f"Use fewer units or lags, or at most {int(MAX_WORK / work):,} samples ({2 * _GROUPS} is the least)."
        )
    return source


def _source(ensemble: Any, max_lag: int, entries: str, feed: Feed, reducible: bool) -> Source:
    """Linear units with fixed input weights are ``reducible``: only the directions that the input reaches count."""
    units, scale = ensemble.units, float(ensemble.scale)
    if isinstance(ensemble, Ring):
        return _RingSource(lambda rng, count: np.full((count, 1, 1), scale), units, max_lag, feed)
    if isinstance(ensemble, Orthogonal) and reducible:
        return _orthogonal_hessenberg(units, scale, max_lag, feed)
    if isinstance(ensemble, IID) and entries == "gaussian" and reducible:
        return _hessenberg(units, ensemble.deviation, max_lag, feed)
    if isinstance(ensemble, Orthogonal | Generated):
        draw = _factored(ensemble)
    elif isinstance(ensemble, Scalar):
        law = named_law(ensemble)
        draw = _dense(1, scale / (math.sqrt(3) if law == "uniform" else 1), law, False)
    elif isinstance(ensemble, NonGaussian):
        shape = named_law(ensemble), ensemble.symmetric, float(ensemble.connectivity)
        draw = _dense(units, ensemble.gaussian.deviation, *shape)
    else:
        draw = _dense(units, ensemble.deviation, entries, isinstance(ensemble, Symmetric))
    return Source(draw, units, max_lag, feed)


def named_law(ensemble: Scalar | NonGaussian) -> str:
    """The name of the weights' law, for the results that need more of it than its moments."""
    if not isinstance(ensemble.law, str):
        raise ValueError(
            f"{ensemble!r} gives moments, and this needs the whole law. Choose from: {', '.join(ENTRY_LAWS)}."
        )
    return ensemble.law


def _jackknife(statistic: Callable[[Array], Array], sums: Array, counts: Array) -> tuple[Array, Array]:
    """A function of a mean, and its standard error, from leaving out each group of draws in turn."""
    total, count = sums.sum(axis=0), counts.sum()
    without = np.array([statistic((total - part) / (count - n)) for part, n in zip(sums, counts, strict=True)])
    spread = np.hypot.reduce(without - without.mean(axis=0), axis=0)  # squares could overflow
    return statistic(total / count), spread * math.sqrt(1 - 1 / len(counts))


def _group_sizes(samples: int) -> Array:
    return samples // _GROUPS + (np.arange(_GROUPS) < samples % _GROUPS)


def check_range(values: Array, max_lag: int) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"The states overflow double precision within {max_lag} lags. Lower the scale or the lags.")


def warn_if_heavy(values: Array, stacklevel: int = 3) -> bool:
    """Hill's estimate of the tail index: the mean log excess of the largest values over the next one."""
    count = int(min(len(values) / 5, 3 * math.sqrt(len(values))))
    threshold, *tail = np.sort(values)[-count - 1 :]
    if not tail[-1]:
        return False
    index = float(np.mean(np.log(tail)) - math.log(threshold)) if threshold > 0 else math.inf
    if index >= _HEAVY:
        warnings.warn(
            f"The draws are heavy-tailed (tail index {index:.2f}; the limit is {_HEAVY}), so the estimate and its "
            "standard error are likely to be too low. Use the exact result, more units or fewer lags.",
            HeavyTailWarning,
            stacklevel=stacklevel,
        )
    return index >= _HEAVY


def _spectrum(matrix: Array) -> Array:
    eigenvalues = np.linalg.eigvalsh(matrix)
    return np.array([max(eigenvalues[0], 0), eigenvalues[-1], eigenvalues[-1] / np.trace(matrix)])


def sample_moment_matrix(
    ensemble: AnyEnsemble,
    max_lag: int,
    *,
    samples: int = 1000,
    entries: str = "gaussian",
    random_state: int | None = 0,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
) -> SampledMatrix:
    """Estimate B(l1, l2) = E[(W^l1 u).(W^l2 u)], its extreme eigenvalues and its dominance ratio.

    ``entries`` is the law of the weights of an `IID` or `Symmetric` ensemble, at the ensemble's standard deviation:
    "gaussian", "rademacher", "uniform" or "semicircle". A draw of iid Gaussian weights costs the same at any size.
    Where W and -W are equally likely and there is no leak, entries with odd l1 + l2 are set to their true value, 0.
    The last three arguments are those of `moment_matrix`.
    Warns with `HeavyTailWarning` if the draws of the last diagonal entry are too heavy-tailed to trust.
    """
    max_lag = check_integer("max_lag", max_lag, 0, MAX_LAG)
    feed = Feed.of(leak_rate, input_distribution, input_scaling)
    source, rng = source_of(ensemble, max_lag, entries, samples, feed, linear=True), generator(random_state)
    counts, lags = _group_sizes(samples), np.arange(max_lag + 1).repeat(feed.channels)
    sums, oldest = np.zeros((_GROUPS, len(lags), len(lags))), []
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for group, count in zip(sums, counts, strict=True):
            for vectors in source.responses(rng, count):
                group += np.tensordot(vectors, vectors, axes=([0, 2], [0, 2]))
                oldest.append(np.square(vectors[:, -1]).sum(axis=1))
                check_range(group * _GROUPS * len(lags), max_lag)  # with room for the total and its trace
        if feed.leak == 1 and not isinstance(ensemble, Ring | Generated):
            sums[:, (lags[:, None] + lags) % 2 == 1] = 0
        return _summary(sums, counts, np.concatenate(oldest))


def mean_matrix(matrices: Array) -> SampledMatrix:
    """What `sample_moment_matrix` gives, from the matrices of single draws."""
    counts = _group_sizes(len(matrices))
    return _summary(np.add.reduceat(matrices, counts.cumsum() - counts), counts, matrices[:, -1, -1])


def _summary(sums: Array, counts: Array, oldest: Array) -> SampledMatrix:
    mean, error = _jackknife(lambda matrix: matrix, sums, counts)
    values, errors = _jackknife(_spectrum, sums, counts)
    errors[:2] += len(mean) * np.finfo(float).eps * values[1]
    least, most, dominance = map(Estimate, values.tolist(), errors.tolist())
    return SampledMatrix(mean, error, least, most, dominance, len(oldest), warn_if_heavy(oldest, stacklevel=4))


def sample_squared_distance(
    ensemble: AnyEnsemble,
    x: Any,
    y: Any = None,
    *,
    samples: int = 1000,
    entries: str = "gaussian",
    random_state: int | None = 0,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
) -> SampledDistance:
    """Draw the squared distance between the final states of two series, each given oldest first.

    Without ``y``, ``x`` is their difference. The other arguments are those of `sample_moment_matrix`.
    """
    difference = np.array(channel_gaps(x, y), dtype=float)
    max_lag, feed = len(difference) - 1, Feed.of(leak_rate, input_distribution, input_scaling, difference.shape[1])
    if max_lag > MAX_LAG:
        raise ValueError(f"The series differ back to lag {max_lag:,}. Pass at most their last {MAX_LAG + 1} values.")
    source, rng = source_of(ensemble, max_lag, entries, samples, feed, linear=True), generator(random_state)
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        values = np.concatenate([np.square(difference.ravel() @ v).sum(axis=1) for v in source.responses(rng, samples)])
    check_range(values, max_lag)
    return SampledDistance(values, *mean_and_deviation(values), warn_if_heavy(values))


def mean_and_deviation(values: Array) -> tuple[Estimate, Estimate]:
    samples = len(values)
    unit = values.max() or 1.0
    scaled, counts = values / unit, _group_sizes(samples)
    centred = scaled - scaled.mean()
    sums = np.add.reduceat(np.column_stack([centred, centred**2]), counts.cumsum() - counts)
    spread, error = _jackknife(lambda moments: np.sqrt(max(moments[1] - moments[0] ** 2, 0)), sums, counts)
    mean = Estimate(float(unit * scaled.mean()), float(unit * spread / math.sqrt(samples - 1)))
    return mean, Estimate(float(unit * spread), float(unit * error))
