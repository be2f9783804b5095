"""Partition norms of tensors (Definitions 30 to 33)."""

import itertools
import math
import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from echolet._support.arrays import Array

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
        largest_singular_value(np.moveaxis(grouped, way, range(len(way))), math.prod(grouped.shape[i] for i in way))
        for way in ways
    )
    return enclosed(grouped, upper)


def largest_singular_value(tensor: Array, rows: int) -> float:
    """Of the tensor flattened to ``rows`` rows."""
    top = float(np.abs(tensor).max())
    if not top:
        return 0.0
    matrix = tensor.reshape(rows, -1) / top
    gram = matrix @ matrix.T if rows <= matrix.shape[1] else matrix.T @ matrix
    return top * math.sqrt(np.linalg.eigvalsh(gram)[-1])


def enclosed(tensor: Array, upper: float) -> Enclosure:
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
