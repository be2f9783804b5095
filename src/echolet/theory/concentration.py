"""Partition norms (Definitions 30 to 33), and the tail shape that they give (Theorem 34 and Corollary 35).

Under Gaussian weights the squared distance is a polynomial P in standard normal variables: the free weights over their
deviation, row by row. Its tensors are kept flat, since one unit can need more axes than NumPy allows.
"""

import functools
import itertools
import math
import numbers
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from echolet._support.arrays import Array
from echolet._support.checks import check_integer, check_number
from echolet.theory.ensembles import Ensemble, Scalar, Symmetric, check_ensemble
from echolet.theory.moments import checked_float, lag_gaps
from echolet.theory.spectra import ball, precision

_BITS = 256
MAX_ENTRIES = 2**20
_RANDOM_STARTS = 3  # of alternating maximisation, which may stop at a local maximum
_MAX_SWEEPS = 50


class Enclosure(NamedTuple):
    """A value lies between ``lower`` and ``upper``, up to rounding. They are equal when it is known."""

    lower: float
    upper: float


def partition_norm(tensor: ArrayLike, blocks: Sequence[Sequence[int]]) -> Enclosure:
    """The most that ``tensor`` gives when contracted with one tensor of unit length for each block of its axes.

    One block gives the Hilbert-Schmidt norm, and two the largest singular value. For more, the lower bound is what
    alternating maximisation attains, and the upper bound is the least norm among the ways to merge them into two.

    Examples
    --------
    >>> partition_norm([[3, 0], [0, 4]], [[0, 1]]), partition_norm([[3, 0], [0, 4]], [[0], [1]])
    (Enclosure(lower=5.0, upper=5.0), Enclosure(lower=4.0, upper=4.0))
    """
    values = np.asarray(tensor, dtype=float)
    if not 0 < values.size <= MAX_ENTRIES or not np.isfinite(values).all():
        raise ValueError(f"tensor of shape {values.shape} is not allowed: give 1 to {MAX_ENTRIES:,} finite numbers.")
    nested = all(np.ndim(block) == 1 and len(block) for block in blocks)
    axes = [axis for block in blocks for axis in block] if nested else []
    if not axes or not all(isinstance(a, numbers.Integral) for a in axes) or sorted(axes) != list(range(values.ndim)):
        raise ValueError(
            f"blocks={blocks!r} is not allowed: give lists that hold each of the {values.ndim} axes once between them, "
            "such as [[0, 2], [1]] for three."
        )
    sides = [math.prod(values.shape[axis] for axis in block) for block in blocks]
    grouped = values.transpose(axes).reshape([side for side in sides if side > 1] or [1])
    every = range(grouped.ndim)
    # Past ten blocks the ways are too many, and merging all blocks but one has to do.
    counts = range(1, grouped.ndim // 2 + 1) if grouped.ndim <= 10 else [1]
    ways = [way for count in counts for way in itertools.combinations(every, count)] or [()]
    upper = min(
        _largest_singular_value(np.moveaxis(grouped, way, range(len(way))), math.prod(grouped.shape[i] for i in way))
        for way in ways
    )
    return _enclosed(grouped, upper)


def _largest_singular_value(tensor: Array, rows: int) -> float:
    """Of the tensor flattened to ``rows`` rows."""
    top = float(np.abs(tensor).max())
    if not top:
        return 0.0
    matrix = tensor.reshape(rows, -1) / top
    gram = matrix @ matrix.T if rows <= matrix.shape[1] else matrix.T @ matrix
    return top * math.sqrt(np.linalg.eigvalsh(gram)[-1])


def _enclosed(tensor: Array, upper: float) -> Enclosure:
    """The norm with a block for each axis, given the least norm of its flattenings."""
    if tensor.ndim < 3 or not upper:
        return Enclosure(upper, upper)
    unit, random = tensor / upper, np.random.default_rng(0)
    peak = np.unravel_index(np.abs(unit).argmax(), unit.shape)
    starts = [[1.0 * (np.arange(side) == i) for side, i in zip(unit.shape, peak, strict=True)]]
    starts += [[random.random(side) for side in unit.shape]]
    starts += [[random.standard_normal(side) for side in unit.shape] for _ in range(_RANDOM_STARTS)]
    return Enclosure(upper * min(1.0, max(_climbed(unit, start) for start in starts)), upper)


def _climbed(tensor: Array, vectors: list[Array]) -> float:
    """Replace each vector in turn with the best one for the others. After a sweep all have unit length."""
    best = value = 0.0
    for _ in range(_MAX_SWEEPS):
        later: list[Array] = [np.ones(1)]
        for vector in vectors[:0:-1]:
            later.append(np.outer(vector, later[-1]).ravel())
        left = tensor
        for axis, side in enumerate(tensor.shape):
            left = left.reshape(side, -1)
            slope = left @ later.pop()
            value = float(np.linalg.norm(slope))
            if not value:
                return best
            vectors[axis] = slope / value
            left = vectors[axis] @ left
        if value <= best * (1 + 1e-9):
            break
        best = value
    return value


def _variable_of_each_weight(units: int, symmetric: bool) -> Array:
    if not symmetric:
        return np.arange(units**2).reshape(units, units)
    numbers = np.zeros((units, units), dtype=int)
    numbers[np.triu_indices(units)] = np.arange(units * (units + 1) // 2)
    return np.maximum(numbers, numbers.T)


def _summed_over_orders(tensor: Array, side: int, order: int) -> Array:
    """The sum over all orders of the axes. With the first j symmetric, one swap with each brings in the next."""
    if side == 1:
        return tensor * math.factorial(order)
    total = tensor.reshape((side,) * order)
    for axis in range(1, order):
        total = sum((total.swapaxes(earlier, axis) for earlier in range(axis)), total)
    return total.ravel()


def _expected_derivatives(weights: Array, coefficients: Sequence[Any]) -> list[Array]:
    """Of |sum of coefficients[l] W^l u|^2, for the orders from 0. ``weights[i, j]`` numbers the variable W[i, j]."""
    units, side, degree = len(weights), int(weights.max()) + 1, 2 * len(coefficients) - 2
    powers = [np.ones((units, 1))]  # the coefficients of W^l u: a row for each unit, and l axes of variables
    for _ in coefficients[1:]:
        powers.append(np.einsum("ijv,jr->ivr", np.eye(side)[weights], powers[-1]).reshape(units, -1))
    parts = [np.asarray(coefficient) * power for coefficient, power in zip(coefficients, powers, strict=True)]
    means: list[Any] = [0] * (degree + 1)
    for order in range(degree + 1):
        lags = range(max(0, order - degree // 2), min(order, degree // 2) + 1)
        term = _summed_over_orders(np.sum([(parts[k].T @ parts[order - k]).ravel() for k in lags], axis=0), side, order)
        # That is the derivative at 0. A Gaussian mean is exp(Laplacian / 2) at 0, so its traces feed the lower orders.
        for done, lower in enumerate(range(order, -1, -2)):
            term = np.trace(term.reshape(side, side, -1)) / (2 * done) if done else term
            means[lower] = means[lower] + term
    return means


def _block_sizes(total: int, largest: int) -> Iterator[tuple[int, ...]]:
    if not total:
        yield ()
    for first in range(1, min(total, largest) + 1):
        yield from ((first, *rest) for rest in _block_sizes(total - first, first))


class Concentration:
    """The expected derivatives of the squared distance between two final states, and the tail shape that they give.

    Series run oldest value first. Without ``y``, ``x`` is their difference. If they differ back to lag T, the squared
    distance has ``degree`` 2T in its ``variables`` free weights, and ``variables ** degree`` may be 2^20 at most.

    Examples
    --------
    >>> tails = Concentration(Scalar("gaussian"), [1, 0, 0])
    >>> [float(tails.derivative(order)) for order in range(5)], tails.eta(12).upper
    ([3.0, 0.0, 12.0, 0.0, 24.0], 0.25)
    """

    def __init__(self, ensemble: Ensemble, x: Any, y: Any = None) -> None:
        self.ensemble = check_ensemble(ensemble)
        if isinstance(ensemble, Scalar) and ensemble.law != "gaussian":
            raise ValueError(
                f"ensemble={ensemble!r} is not allowed: the theorem needs Gaussian weights. "
                "squared_distance_variance takes any law."
            )
        gaps = lag_gaps(x, y)
        units = ensemble.units
        symmetric = isinstance(ensemble, Symmetric)
        self.degree = 2 * len(gaps) - 2
        self.variables = units * (units + 1) // 2 if symmetric else units**2
        if self.degree * math.log2(self.variables) > math.log2(MAX_ENTRIES):
            raise ValueError(
                f"{units:,} units and a difference back to lag {len(gaps) - 1} need a tensor of {self.variables}^"
                f"{self.degree} entries, and the limit is {MAX_ENTRIES:,}. Use fewer units or lags, "
                "squared_distance_variance, or sample_squared_distance."
            )
        deviation = Fraction(ensemble.scale if isinstance(ensemble, Scalar) else ensemble.deviation)
        exact = [gap * deviation**lag for lag, gap in enumerate(gaps)]
        # The tensors are those of a state whose largest coefficient is 1, which keeps them within a float's range.
        top = max(map(abs, exact)) or Fraction(1)
        with precision(_BITS):
            self._factor = ball(top) ** 2 * (1 if self.degree else units)
            # For one unit they grow like (2T)!, and only arb has the exponents for that.
            scaled = [ball(c / top) if units == 1 else float(c / top) for c in exact]
            weights = _variable_of_each_weight(units if self.degree else 1, symmetric)
            self._tensors = _expected_derivatives(weights, scaled)
        self._flattened = functools.cache(
            lambda k, axes: _largest_singular_value(self._tensors[k], self.variables**axes)
        )
        self._norm = functools.cache(self._find_norm)

    def __repr__(self) -> str:
        return f"<Concentration of degree {self.degree} for {self.ensemble!r}>"

    def derivative(self, order: int) -> Array:
        """The mean of the derivative tensor, with ``order`` axes, or none for one unit. Order 0 is the mean itself."""
        tensor = self._tensors[check_integer("order", order, 0, self.degree)]
        if self.variables == 1:
            return np.array(checked_float("The derivative", (self._factor * tensor[0]).mid()))
        peak = float(np.abs(tensor).max())
        factor = checked_float("The derivative", self._factor * peak)
        return (tensor / (peak or 1) * factor).reshape((self.variables,) * order)

    def norm(self, blocks: Sequence[int]) -> Enclosure:
        """The partition norm of the derivative of order ``sum(blocks)``, for blocks of that many axes each.

        The tensor is symmetric, so only the sizes matter: ``[2]`` is the Hessian's Hilbert-Schmidt norm and ``[1, 1]``
        its operator norm. From three blocks on, the two ends can differ.
        """
        sizes = [check_integer("blocks", size, 1) for size in blocks] if np.ndim(blocks) == 1 else []
        if not 0 < sum(sizes) <= self.degree:
            raise ValueError(
                f"blocks={blocks!r} is not allowed: give sizes whose sum is 1 to {self.degree}, as in [1]."
            )
        return Enclosure(*(checked_float("The norm", end) for end in self._norm(tuple(sorted(sizes, reverse=True)))))

    def _find_norm(self, sizes: tuple[int, ...]) -> tuple[arb, arb]:
        order = sum(sizes)
        if self.variables == 1:
            return (abs(self._factor * self._tensors[order][0]).mid(),) * 2
        merged = {sum(some) for n in range(len(sizes)) for some in itertools.combinations(sizes, n)}
        upper = min(self._flattened(order, min(axes, order - axes)) for axes in merged)
        lower, upper = _enclosed(self._tensors[order].reshape([self.variables**size for size in sizes]), upper)
        return (self._factor * lower).mid(), (self._factor * upper).mid()

    def eta(self, t: float) -> Enclosure:
        """The least of (t / norm)^(2 / blocks) over all orders and partitions. This is not a probability.

        The chance of straying ``t`` or more from the mean lies between exp(-C eta) / C and C exp(-eta / C), for a
        constant C that depends on the degree and is not known. So eta compares tails, and gives no size for them.
        """
        t = check_number("t", t, 0, above=True)
        lower = upper = math.inf
        for order in range(1, self.degree + 1):
            # One unit has the same norm for every partition, so the fewest or the most blocks give the least.
            for sizes in [(order,), (1,) * order] if self.variables == 1 else _block_sizes(order, order):
                small, large = (
                    float((t / end) ** (arb(2) / len(sizes))) if end > 0 else math.inf for end in self._norm(sizes)
                )
                lower, upper = min(lower, large), min(upper, small)
        return Enclosure(lower, upper)
