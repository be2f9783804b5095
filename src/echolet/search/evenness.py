"""Random draws that go through a small list of choices before they repeat one."""

import functools
import math

import numpy as np

from echolet._support.arrays import Array
from echolet.runs.distributions import Choice, Distribution, Integer
from echolet.runs.space import Space

_SMALL = 256  # choices, or combinations of them. Ordering them takes the square of this.
_KEPT_TOURS = 64


def evened(space: Space, points: Array, seed: int, first: int = 0) -> Array:
    """These points of the unit cube, with their choices taken from shuffled tours of all the choices.

    ``first`` is the number of the first point, so that a run's draws do not depend on how they are batched.
    """
    counts = {axis: count for axis, each in enumerate(space.values()) if 1 < (count := _choices(each)) <= _SMALL}
    groups = [list(counts)] if 1 < math.prod(counts.values()) <= _SMALL else [[axis] for axis in counts]
    points = points.copy()
    for axes in groups:
        sizes = tuple(counts[axis] for axis in axes)
        for number, point in enumerate(points, first):
            lap, place = divmod(number, math.prod(sizes))
            point[axes] = (_tour(sizes, (seed, axes[0], lap, 1))[place] + 0.5) / sizes
    return points


def _choices(each: Distribution) -> int:
    """How many equally likely values it has, or 0."""
    if isinstance(each, Integer) and not each.log:
        return each.high - each.low + 1
    return len(each.values) if isinstance(each, Choice) else 0


@functools.lru_cache(_KEPT_TOURS)
def _tour(sizes: tuple[int, ...], seed: tuple[int, ...]) -> Array:
    """Every combination once. The next is always one whose values have been used least."""
    combinations = np.random.default_rng(seed).permutation(list(np.ndindex(sizes)))
    uses, order = np.zeros(len(combinations)), []
    for _ in combinations:
        order.append(chosen := uses.argmin())
        uses += (combinations == combinations[chosen]).sum(axis=1)
        uses[chosen] = np.inf
    return combinations[order]
