"""The units' activation functions: their numbers in the kernel, their slopes, and calling a user's own."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_choice

Activation = str | Callable[[Array], Array]
NAMES = "linear", "tanh", "relu", "sigmoid", "sine", "softsign"  # the kernel knows each by its place

_NUDGE = 6e-6  # the cube root of the rounding error, which is best for a central difference
_PROBE = np.linspace(-2, 2, 6)


def checked_activation(given: Any) -> Activation:
    if not callable(given):
        return check_choice("activation", given, NAMES)
    try:
        whole, halves = given(_PROBE.copy()), np.concatenate([given(half.copy()) for half in np.split(_PROBE, 2)])
        if np.shape(whole) == _PROBE.shape and np.isrealobj(whole) and np.allclose(whole, halves):
            return given
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"activation={name_of(given)} must take a NumPy array and return a finite number for each value on its own."
    )


def name_of(activation: Activation) -> str:
    return activation if isinstance(activation, str) else getattr(activation, "__name__", type(activation).__name__)


def _tanh_slope(net: Array) -> Array:
    """Unlike 1 - tanh^2, this keeps its digits deep in saturation."""
    decay = np.exp(-2 * np.abs(net))
    return 4 * decay / (1 + decay) ** 2


_SLOPES: dict[str, Callable[[Array], Array]] = {
    "linear": np.ones_like,
    "tanh": _tanh_slope,
    "relu": lambda net: np.heaviside(net, 0),
    "sigmoid": lambda net: _tanh_slope(net / 2) / 4,
    "sine": np.cos,
    "softsign": lambda net: (1 + np.abs(net)) ** -2,
}


def slope(activation: Activation, net: Array) -> Array:
    """The derivative: exact for a named function, and a central difference for a user's."""
    if isinstance(activation, str):
        return _SLOPES[activation](net)
    above, below = (np.asarray(activation(net.ravel() + step)) for step in (_NUDGE, -_NUDGE))
    return ((above - below) / (2 * _NUDGE)).reshape(net.shape)


class KernelActivation:
    """``number`` tells the kernel what to apply. For a user's function it is the address of a way back to Python."""

    def __init__(self, activation: Activation, total: Array) -> None:
        errors = self._errors = list[BaseException]()
        if isinstance(activation, str):
            self.number = NAMES.index(activation)
            return
        flat = total.reshape(-1)

        def apply(start: int, stop: int) -> None:
            try:
                flat[start:stop] = np.nan if errors else activation(flat[start:stop])
            except BaseException as error:  # nothing can be raised through compiled code
                errors.append(error)

        self._callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(apply)
        self.number = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def reraise(self) -> None:
        """Raise what the user's function raised while the kernel ran."""
        if self._errors:
            raise self._errors.pop()
