"""How the kernel calls a node equation: compiled if numba can compile it, and else through Python.

The kernel leaves the recurrent input in ``total``, and the call replaces it by the equation's answer.
"""

import functools
import inspect
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic, is_jitted
from numba.np.unsafe.ndarray import to_fixed_tuple

from echolet._support.arrays import Array
from echolet.reservoirs.activations import Callback
from echolet.reservoirs.node import Node, Parameter
from echolet.reservoirs.vector_tanh import with_vector_tanh
from echolet.reservoirs.weights import Weights

# The words of a call's context, after the address of the function. The arrays' addresses and shapes follow them.
_TOTAL, _STATE, _HEARD, _FEED, _NUMBERS, _ROOM = range(1, 7)  # addresses
_LANES, _UNITS, _CHANNELS, _COUNT, _LANE, _FAILED, _ARRAYS = range(7, 14)
_KEPT = 64  # compiled equations
_compiling = threading.Lock()


def _typed_pointer(typing: Any, address: Any, kind: Any) -> Any:
    signature = types.CPointer(kind.dtype)(address, kind)
    return signature, lambda code, build, _, given: build.inttoptr(given[0], code.get_value_type(signature.return_type))


_pointer: Any = intrinsic(_typed_pointer)
_fixed_tuple: Any = to_fixed_tuple  # its annotations are not those of compiled code


def _with_argument(earlier: Any, kind: Any, place: int, axes: int) -> Any:
    """A function that gives the ``earlier`` arguments and one more, from a lane's numbers and the context."""
    if not axes:
        return numba.njit(lambda numbers, context: (*earlier(numbers, context), kind(numbers[place])))

    def arguments(numbers: Array, context: Array) -> tuple[Any, ...]:
        shape = _fixed_tuple(context[place + 1 :], axes)
        return (*earlier(numbers, context), numba.carray(_pointer(context[place], kind), shape))

    return numba.njit(arguments)


def _plain(function: Any) -> Any:
    """The Python function within a jitted one, or within a partial whose keywords are among the node's parameters."""
    if isinstance(function, functools.partial) and not function.args:
        function = function.func
    return function.py_func if is_jitted(function) else function


def _names(code: Any) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _constants(function: Any) -> tuple[Any, ...]:
    """A key for what it reads from outside itself, also through a module. numba freezes those into its code."""
    names = sorted(set(_names(function.__code__)))
    values = [function.__globals__.get(name) for name in names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += [vars(module).get(name) for module in values if inspect.ismodule(module) for name in names]

    def key(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(key, value))
        return Parameter.of("", value).key if isinstance(value, np.ndarray) else repr(value)

    return key(tuple(values))


@functools.lru_cache(_KEPT)
def _compiled(function: Any, kinds: tuple[tuple[Any, int], ...], constants: tuple[Any, ...]) -> Any:
    """None if numba cannot. ``constants`` only tell the cache when to compile again."""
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
        room = numba.carray(_pointer(context[_ROOM], types.float64), (3, units))
        state, recurrent, drive = room[0], room[1], room[2]
        for lane in range(lanes):
            context[_LANE] = lane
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
        if context[_FAILED]:  # the room keeps the arguments that it failed on
            return
        try:
            inner(context)
        except Exception:  # nothing can be raised through the kernel
            context[_FAILED] = 1

    try:
        with warnings.catch_warnings(action="ignore"):
            equation = numba.njit(with_vector_tanh(function), boundscheck=True, error_model="numpy")
            inner = numba.njit(advance, error_model="numpy")
            return numba.cfunc(types.void(types.CPointer(types.int64), types.int64, types.int64))(call)
    except Exception:  # it raises errors of many kinds on code that it does not support
        return None


class NodeCalls:
    """For one draw of the weights. The equation is tried on a fixed state first, in Python and compiled."""

    def __init__(self, node: Node, weights: Weights) -> None:
        self._node, self._arrays = node, weights.drawn
        self._feed = np.column_stack([weights.input, weights.bias]).T.copy()
        channels, units = self._feed.shape
        random = np.random.default_rng(0)
        self._probe = [random.uniform(0.1, 0.5, (rows, 1)) for rows in (units, units, channels)]  # total, state, heard
        self._code: Any = None
        self._first: tuple[tuple[float, ...], Array] | None = None  # the numbers that it was tried with, and its answer

    def is_compiled(self, values: tuple[float, ...]) -> bool:
        with _compiling:
            if self._first is None:
                answer = self._answer(values)
                self._check_repeats(values, answer)
                self._code, self._first = self._agreeing_code(values, answer), (values, answer)
        return self._code is not None

    def callback(self, values: Sequence[tuple[float, ...]], total: Array, states: Array, heard: Array) -> Callback:
        """``values`` holds each lane's numbers. The arrays are the kernel's, with the lane as their last axis."""
        if self._first:
            self._check_repeats(*self._first)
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
        numbers, room = np.array(values, float), np.empty((3, self._feed.shape[1]))
        copies = [array.copy() for array in self._own_arrays()]
        words = [code.address, *(each.ctypes.data for each in (*arrays, self._feed, numbers, room))]
        words += [len(values), *self._feed.shape[::-1], numbers.shape[1], 0, 0]
        context = np.array(words + [word for each in copies for word in (each.ctypes.data, *each.shape)], np.int64)

        def errors() -> list[BaseException]:
            if context[_FAILED]:
                context[_FAILED] = 0
                return [self._error_at(values[context[_LANE]], room)]
            if not all(map(np.array_equal, copies, self._own_arrays())):
                return [ValueError(f"The node {self._node.__name__} wrote to a parameter. Those are read-only.")]
            return []

        return Callback(context, errors, (code, numbers, copies, arrays, self._feed))

    def _error_at(self, values: tuple[float, ...], arguments: Array) -> Exception:
        """Compiled code loses the error, so Python takes the same step."""
        try:
            self._node.bound(values, self._arrays)(*arguments)
        except Exception as error:
            return error
        return ValueError(f"The node {self._node.__name__} raised an error on one of the states.")

    def _own_arrays(self) -> list[Array]:
        return [self._arrays[each.name] for each in self._node.parameters if each.kind is np.ndarray]

    def _answer(self, values: tuple[float, ...]) -> Array:
        recurrent, state, heard = (each[:, 0] for each in self._probe)
        with np.errstate(all="ignore"):
            return self._node.bound(values, self._arrays)(state, recurrent, np.einsum("cu,c->u", self._feed, heard))

    def _check_repeats(self, values: tuple[float, ...], earlier: Array) -> None:
        if not _agree(self._answer(values), earlier):
            raise ValueError(
                f"The node {self._node.__name__} gives two answers for the same arguments. It may keep nothing but its "
                "state, and draw nothing itself: use a model's noise, or a parameter that is drawn. "
                "If a variable that it reads has changed since the fit, fit again."
            )

    def _agreeing_code(self, values: tuple[float, ...], answer: Array) -> Any:
        """None unless it compiles, and then gives Python's answer."""
        node, function = self._node, _plain(self._node.function)
        if not inspect.isfunction(function) or any(each.kind is object for each in node.parameters):
            return None
        arrays = iter(self._own_arrays())
        kinds = tuple((each.kind, 0) if each.is_number else _kind_of(next(arrays)) for each in node.parameters)
        if (code := _compiled(function, kinds, _constants(function))) is None:
            return None
        total, state, heard = (each.copy() for each in self._probe)
        callback = self._in_code(code, [values], total, state, heard)
        code.ctypes(callback.context.ctypes.data_as(code.ctypes.argtypes[0]), 0, 0)
        return code if _agree(total[:, 0], answer) else None


def _agree(one: Array, other: Array) -> bool:
    """Up to rounding, which differs between NumPy and compiled code, and with the threads of BLAS."""
    return np.allclose(one, other, rtol=1e-11, atol=1e-13, equal_nan=True)


def _kind_of(array: Array) -> tuple[Callable[..., Any], int]:
    return array.dtype.type, array.ndim
