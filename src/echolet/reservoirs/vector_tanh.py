"""The kernel's tanh for a compiled node. numba's own takes one value at a time, and most of such a node's step."""

import types as python_types
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from echolet._support.arrays import Array
from echolet.reservoirs.kernel import STRIP, tanh_of_strips


def _tanh(values: Any) -> Any:
    return np.tanh(values)


@overload(_tanh)
def _compiled_tanh(values: Any) -> Any:
    def by_strips(values: Any) -> Array:
        out = np.empty_like(values)
        tanh_of_strips(len(values) // STRIP, values, out)
        for place in range(len(values) - len(values) % STRIP, len(values)):
            out[place] = np.tanh(values[place])
        return out

    return by_strips if values == types.float64[::1] else _tanh


_NUMPY = python_types.ModuleType("numpy")
vars(_NUMPY).update(vars(np), tanh=_tanh)


def with_vector_tanh(function: Any) -> Any:
    """A copy of the function, in which the name for NumPy finds this tanh."""
    names = {name: _NUMPY if value is np else value for name, value in function.__globals__.items()}
    return python_types.FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)
