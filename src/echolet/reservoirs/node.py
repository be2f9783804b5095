"""A user's node equation: ``node(state, recurrent, drive, **parameters)`` gives the next state.

Its numbers may differ between the lanes of a batch, like any gain. Its arrays are part of the weights.
"""

import copy
import hashlib
import inspect
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_names
from echolet.reservoirs.functions import Absent, name_of

PREFIX = "node__"  # of its parameters in a search space, and in ``set_params``
_GIVEN = 3  # the state, its recurrent input and its drive
_NUDGE = 6e-6  # the cube root of the rounding error, which is best for a central difference


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: type  # float, int, bool or np.ndarray. Anything else is an object, which only Python can pass.
    # None for a number. An array's may be a function that draws it.
    value: Any = field(default=None, compare=False)
    key: Any = None  # that tells such values apart

    @classmethod
    def of(cls, name: str, value: Any) -> "Parameter":
        if isinstance(value, bool | np.bool_):
            return cls(name, bool)
        if isinstance(value, numbers.Real):
            return cls(name, int if isinstance(value, numbers.Integral) else float)
        if callable(value):
            return cls(name, np.ndarray, value, id(value))
        if isinstance(value, np.ndarray | list | tuple) and (array := np.asarray(value)).dtype.kind in "biuf":
            return cls(name, np.ndarray, array, (array.shape, hashlib.sha256(array.tobytes()).hexdigest()))
        return cls(name, object, value, value if isinstance(value, str) else id(value))

    @property
    def is_number(self) -> bool:
        return self.kind in (float, int, bool)


@dataclass(frozen=True)
class Node:
    function: Callable[..., Any]
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, function: Any, given: Any) -> tuple["Node", tuple[float, ...]]:
        """With the values of those of its parameters that are numbers."""
        if isinstance(function, Absent):
            return cls(function, ()), ()
        if not isinstance(given, Mapping | None):
            raise ValueError(f"node_params={given!r} is not allowed: it must map the node's parameters to values.")
        values = defaults_of(function)
        check_names(given or {}, list(values), f"The node {name_of(function)}")
        values |= given or {}
        if lacking := [name for name, value in values.items() if value is inspect.Parameter.empty]:
            raise ValueError(f"The node's {lacking[0]} has no value. Give it a default, or one in node_params.")
        parameters = tuple(Parameter.of(*item) for item in values.items())
        return cls(function, parameters), tuple(float(values[each.name]) for each in parameters if each.is_number)

    @property
    def __name__(self) -> str:
        return name_of(self.function)

    def drawn(self, units: int, rng: np.random.Generator) -> dict[str, Array]:
        """Its arrays for one instance."""
        arrays = {}
        for each in (each for each in self.parameters if each.kind is np.ndarray):
            array = np.asarray(drawn_by(each.value, units, rng) if callable(each.value) else each.value)
            if array.dtype.kind not in "biuf" or not array.ndim or not np.isfinite(array).all():
                raise ValueError(f"The node's {each.name} must be an array of finite numbers, or draw one.")
            arrays[each.name] = np.array(array, {"b": bool, "f": float}.get(array.dtype.kind, np.int64), order="C")
        return arrays

    def bound(self, values: tuple[float, ...], arrays: Mapping[str, Array]) -> Callable[[Array, Array, Array], Array]:
        """The equation for one lane, in Python. It is handed copies, and its answer is checked."""
        own = iter(values)
        named = {each.name: each.kind(next(own)) if each.is_number else each.value for each in self.parameters}
        named |= {name: _read_only(array) for name, array in arrays.items()}

        def step(state: Array, recurrent: Array, drive: Array) -> Array:
            renewed = np.asarray(self.function(np.array(state), np.array(recurrent), np.array(drive), **named))
            if renewed.shape != state.shape or renewed.dtype.kind not in "biuf":
                raise ValueError(
                    f"The node {self.__name__} must return a real number for each of the {len(state)} units, "
                    f"not {renewed.dtype} of the shape {renewed.shape}."
                )
            return renewed.astype(float)

        return step


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def defaults_of(function: Any) -> dict[str, Any]:
    """The parameters after the first three."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
        inspect.signature(function).bind_partial(*[None] * _GIVEN)
    except (TypeError, ValueError):
        raise ValueError(
            f"node={name_of(function)} must be a function of the state, its recurrent input and its drive, "
            "and then of any named parameters."
        ) from None
    named = (each for each in parameters[_GIVEN:] if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL))
    return {each.name: each.default for each in named}


def drawn_by(generator: Callable[..., Any], units: int, rng: np.random.Generator) -> Any:
    """``generator(units, rng)``. It is drawn twice, since a search and the fit after it must get the same."""
    seed = int(rng.integers(2**63))
    try:
        first = copy.deepcopy(generator(units, np.random.default_rng(seed)))  # it may fill one array each time
    except TypeError as error:
        raise ValueError(f"{name_of(generator)} must take (units, rng) and draw an array: {error}") from error
    second = generator(units, np.random.default_rng(seed))
    dense = [each.tocsr() if hasattr(each, "tocsr") else np.asarray(each) for each in (first, second)]
    if dense[0].shape != dense[1].shape or ((dense[0] != dense[1]).sum() and np.isfinite(abs(dense[0]).sum())):
        raise ValueError(f"{name_of(generator)} gives other values for the same seed. Draw only from its rng.")
    return first


def directional_change(step: Callable[..., Array], point: Array, direction: Array) -> Array:
    """The slope of ``step(*point)`` along a direction. Both are (3, units)."""
    size = np.abs(direction).max()
    if not 0 < size < np.inf:
        return np.full(point.shape[1], size)
    nudge = _NUDGE * direction / size
    return (step(*(point + nudge)) - step(*(point - nudge))) * size / (2 * _NUDGE)
