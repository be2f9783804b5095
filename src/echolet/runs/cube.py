"""A space as the unit cube, with an axis for each parameter that varies."""

import functools
import numbers
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.space import Params, Space, varied

_HALVINGS = 30


def placed(space: Space, params: Params, number: int) -> Params | None:
    """A trial's parameters as a point of the space, or None if they lie outside it.

    An imported trial lacks a parameter that its objective never asked for. Any value would have given the same loss,
    so one is drawn, with the trial's ``number`` as the seed.
    """
    own = {name: params.get(name) for name in space}
    unused = [name for name, each in space.items() if own[name] is None and not _allows(each, None)]
    if unused:
        shares = np.random.default_rng(number).random(len(unused)).tolist()
        own |= {name: space[name].quantile(share) for name, share in zip(unused, shares, strict=True)}
    return own if all(_allows(each, own[name]) for name, each in space.items()) else None


def _allows(each: Distribution, value: Any) -> bool:
    if isinstance(each, Choice):
        return value in each.values
    return isinstance(value, numbers.Real) and each.quantile(0.0) <= value <= each.quantile(1.0)


class Cube:
    def __init__(self, space: Space) -> None:
        self._space, self._axes = space, {name: _in_order(each) for name, each in varied(space).items()}
        self.dimensions = len(self._axes)

    def params(self, point: Array) -> Params:
        shares = dict(zip(self._axes, point.tolist(), strict=True))
        return {name: self._axes.get(name, each).quantile(shares.get(name, 0.5)) for name, each in self._space.items()}

    def point(self, params: Params) -> Array:
        return np.array([_share(each, params[name]) for name, each in self._axes.items()])

    def features(self, points: Array) -> Array:
        """What a model of the loss sees. A choice of numbers is in their order, and any other has indicators."""
        columns = [np.empty((len(points), 0))]
        for shares, each in zip(points.T, self._axes.values(), strict=True):
            if not isinstance(each, Choice):
                columns.append(shares[:, None])
                continue
            count = len(each.values)
            places = (shares * count).astype(int).clip(0, count - 1)
            is_ordered = count == 2 or _are_numbers(each)
            columns.append((places[:, None] + 0.5) / count if is_ordered else np.eye(count)[places])
        return np.hstack(columns)


def _are_numbers(each: Choice) -> bool:
    return all(isinstance(value, numbers.Real) for value in each.values)


def _in_order(each: Distribution) -> Distribution:
    return Choice(sorted(each.values)) if isinstance(each, Choice) and _are_numbers(each) else each


def _share(each: Distribution, value: Any) -> float:
    """The middle of the shares whose quantile is this value."""
    if isinstance(each, Choice):
        return (each.values.index(value) + 0.5) / len(each.values)
    edge = functools.partial(_edge, each, value)
    return (edge(inclusive=False) + edge(inclusive=True)) / 2


def _edge(each: Distribution, value: float, inclusive: bool) -> float:
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        found = each.quantile(middle := (low + high) / 2)
        low, high = (middle, high) if found < value or (inclusive and found == value) else (low, middle)
    return (low + high) / 2
