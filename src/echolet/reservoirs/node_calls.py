"""How the kernel calls a node equation: compiled if numba can compile it, and else through Python.

The kernel leaves the recurrent input in ``total``, and the call replaces it by the equation's answer.
"""

import functools
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, is_jitted
from numba.np.unsafe.ndarray import to_fixed_tuple

from echolet._support.arrays import Array
from echolet.reservoirs.activations import Callback
from echolet.reservoirs.node import Node
from echolet.reservoirs.vector_tanh import with_vector_tanh
from echolet.reservoirs.weights import Weights

# The words of a call's context, after the address of the function. The arrays' addresses and shapes follow them.
_TOTAL, _STATE, _HEARD, _FEED, _NUMBERS, _LANES, _UNITS, _CHANNELS, _COUNT, _FAILED, _ARRAYS = range(1, 12)
_KEPT = 64  # compiled equations
_compiling = threading.Lock()


def _typed_pointer(typing: Any, address: Any, kind: Any) -> Any:
    signature = types.CPointer(kind.dtype)(address, kind)
    return signature, lambda code, build, _, given: build.inttoptr(given[0], code.get_value_type(signature.return_type))


_pointer: Any = intrinsic(_typed_pointer)


def _with_argument(earlier: Any, kind: Any, place: int, axes: int) -> Any:
    """A function that gives the ``earlier`` arguments and one more, from a lane's numbers and the context."""
    if not axes:
        return numba.njit(lambda numbers, context: (*earlier(numbers, context), kind(numbers[place])))

    def arguments(numbers: Array, context: Array) -> tuple[Any, ...]:
        shape = to_fixed_tuple(context[place + 1 :], axes)
        return (*earlier(numbers, context), numba.carray(_pointer(context[place], kind), shape))

    return numba.njit(arguments)


@functools.lru_cache(_KEPT)
def _compiled(function: Any, kinds: tuple[tuple[Any, int], ...]) -> Any:
    """None if numba cannot."""
    arguments, numbers, words = numba.njit(lambda numbers, context: ()), 0, _ARRAYS
    for kind, axes in kinds:
        arguments = _with_argument(arguments, numba.from_dtype(np.dtype(kind)), words if axes else numbers, axes)
        numbers, words = (numbers, words + 1 + axes) if axes else (numbers + 1, words)

    def advance(context: Array) -> None:
        lanes, units, channels = context[_LANES], context[_UNITS], context[_CHANNELS]
        total = numba.carray(_pointer(context[_TOTAL], types.float64), (units, lanes))
        states = numba.carray(_pointer(context[_STATE], types.float64), (units, lanes))
        heard = numba.carray(_pointer(context[_HEARD], types.float64), (channels, lanes))
        feed = numba.carray(_pointer(context[_FEED], types.float64), (channels, units))
        values = numba.carray(_pointer(context[_NUMBERS], types.float64), (lanes, context[_COUNT]))
        room = np.empty((3, units))
        state, recurrent, drive = room[0], room[1], room[2]
        for lane in range(lanes):
            for unit in range(units):
                state[unit], recurrent[unit], drive[unit] = states[unit, lane], total[unit, lane], 0.0
            for channel in range(channels):
                weights, value = feed[channel], heard[channel, lane]
                for unit in range(units):
                    drive[unit] += weights[unit] * value
            renewed = equation(state, recurrent, drive, *arguments(values[lane], context))
            if len(renewed) != units:
                raise ValueError
            for unit in range(units):
                total[unit, lane] = renewed[unit]

    def call(address: Any, start: int, stop: int) -> None:
        context = numba.carray(address, words)
        try:
            inner(context)
        except Exception:  # nothing can be raised through the kernel
            context[_FAILED] = 1

    try:
        with warnings.catch_warnings(action="ignore"):
            plain = with_vector_tanh(function.py_func if is_jitted(function) else function)
            equation = numba.njit(plain, boundscheck=True, error_model="numpy")
            inner = numba.njit(advance, error_model="numpy")
            return numba.cfunc(types.void(types.CPointer(types.int64), types.int64, types.int64))(call)
    except Exception:  # it raises errors of many kinds on code that it does not support
        return None


class NodeCalls:
    """For one draw of the weights. The equation is tried on a fixed state first, in Python and compiled."""

    def __init__(self, node: Node, weights: Weights) -> None:
        self._node, self._arrays = node, weights.drawn
        self._feed = np.column_stack([weights.input, weights.bias]).T.copy()
        self._code: Any = None
        self._is_tried = False

    def is_compiled(self, values: tuple[float, ...]) -> bool:
        with _compiling:
            if not self._is_tried:
                self._code, self._is_tried = self._tried(values), True
        return self._code is not None

    def callback(self, values: Sequence[tuple[float, ...]], total: Array, states: Array, heard: Array) -> Callback:
        """``values`` holds each lane's numbers. The arrays are the kernel's, with the lane as their last axis."""
        if self.is_compiled(values[0]):
            return self._in_code(self._code, values, total, states, heard)
        steps, units = [self._node.bound(own, self._arrays) for own in values], self._feed.shape[1]

        def advance(start: int, stop: int) -> None:
            for lane, step in enumerate(steps):
                drive = np.einsum("cu,c->u", self._feed, heard[:, lane].copy())
                with np.errstate(all="ignore"):
                    total[:units, lane] = step(states[:units, lane], total[:units, lane], drive)

        return Callback.to_python(advance)

    def _in_code(self, code: Any, values: Sequence[tuple[float, ...]], *arrays: Array) -> Callback:
        numbers, own = np.array(values, float), [array.copy() for array in self._own_arrays()]
        words = [code.address, *(each.ctypes.data for each in (*arrays, self._feed, numbers))]
        words += [len(values), *self._feed.shape[::-1], numbers.shape[1], 0]
        context = np.array(words + [word for each in own for word in (each.ctypes.data, *each.shape)], np.int64)

        def errors() -> list[BaseException]:
            failed, context[_FAILED] = context[_FAILED], 0
            return [ValueError(f"The node {self._node.__name__} raised an error on one of the states.")] * bool(failed)

        return Callback(context, errors, (code, numbers, own, arrays, self._feed))

    def _own_arrays(self) -> list[Array]:
        return [self._arrays[each.name] for each in self._node.parameters if each.kind is np.ndarray]

    def _tried(self, values: tuple[float, ...]) -> Any:
        node, (channels, units) = self._node, self._feed.shape
        random = np.random.default_rng(0)
        state, recurrent = random.uniform(0.1, 0.5, (2, units, 1))
        heard = random.uniform(0.1, 0.5, (channels, 1))
        step, point = node.bound(values, self._arrays), (state[:, 0], recurrent[:, 0], self._feed.T @ heard[:, 0])
        with np.errstate(all="ignore"):
            answer, again = step(*point), step(*point)
        if not np.array_equal(answer, again, equal_nan=True):
            raise ValueError(
                f"The node {node.__name__} gives two answers for the same arguments. It may keep nothing but its "
                "state, and draw nothing itself: use a model's noise, or a parameter that is drawn."
            )
        if any(each.kind is object for each in node.parameters):
            return None
        arrays = iter(self._own_arrays())
        kinds = tuple((each.kind, 0) if each.is_number else _kind_of(next(arrays)) for each in node.parameters)
        for _ in range(2):
            if (code := _compiled(node.function, kinds)) is None:
                return None
            callback = self._in_code(code, [values], total := recurrent.copy(), state, heard)
            code.ctypes(callback.context.ctypes.data_as(code.ctypes.argtypes[0]), 0, 0)
            if np.allclose(total[:, 0], answer, rtol=1e-11, atol=1e-13, equal_nan=True):
                return code
            _compiled.cache_clear()  # numba froze the function's globals, and they may have changed since
        return None


def _kind_of(array: Array) -> tuple[Callable[..., Any], int]:
    return array.dtype.type, array.ndim
