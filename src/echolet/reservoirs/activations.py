"""The units' activation functions: their numbers in the kernel, their slopes, and calling a user's own."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_choice
from echolet.reservoirs.functions import Absent, name_of

Activation = str | Callable[[Array], Array]
NAMES = "linear", "tanh", "relu", "sigmoid", "sine", "softsign"  # the kernel knows each by its place

_NUDGE = 6e-6  # the cube root of the rounding error, which is best for a central difference
_MOST_LANES = 16
_PROBE = np.linspace(-2, 2, 6)


def checked_activation(given: Any, units: int) -> Activation:
    """The kernel hands a function the units of one reservoir, or of many at once. It must not tell them apart."""
    if not callable(given):
        return check_choice("activation", given, NAMES)
    if isinstance(given, Absent):
        return given
    try:
        alone = np.concatenate([given(np.array([value])) for value in _PROBE])
        tries = (np.random.default_rng(size).integers(len(_PROBE), size=size) for size in (units, _MOST_LANES * units))
        if np.isrealobj(alone) and alone.shape == _PROBE.shape and np.isfinite(alone).all():
            answers = ((given(_PROBE[places]), alone[places]) for places in (np.arange(len(_PROBE)), *tries))
            if all(np.shape(own) == usual.shape and np.allclose(own, usual) for own, usual in answers):
                return given
    except (TypeError, ValueError, IndexError):
        pass
    raise ValueError(
        f"activation={name_of(given)} must take a NumPy array and return a finite number for each value on its own. "
        "For units that differ or interact, write a node=."
    )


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


@dataclass(frozen=True)
class Callback:
    """A function of a user's for the kernel, which calls ``function(context, start, stop)`` on a range of its sums."""

    context: Array  # words, of which the first is the function's address
    errors: Callable[[], list[BaseException]]  # since it was last asked
    kept: Any  # what the words point to

    @classmethod
    def to_python(cls, apply: Callable[[int, int], None]) -> "Callback":
        errors: list[BaseException] = []

        def call(context: int, start: int, stop: int) -> None:
            try:
                if not errors:
                    apply(start, stop)
            except BaseException as error:  # nothing can be raised through compiled code
                errors.append(error)

        function = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(call)
        address = ctypes.cast(function, ctypes.c_void_p).value
        return cls(np.array([address], np.int64), lambda: [errors.pop()] if errors else [], function)

    @classmethod
    def of_activation(cls, activation: Callable[[Array], Array], total: Array) -> "Callback":
        flat = total.reshape(-1)

        def apply(start: int, stop: int) -> None:
            flat[start:stop] = activation(flat[start:stop])

        return cls.to_python(apply)


class KernelActivation:
    """``number`` tells the kernel what to apply: a name's place, or the address of a callback's context."""

    def __init__(self, activation: str | Callback) -> None:
        self._callback = None if isinstance(activation, str) else activation
        self.number = NAMES.index(activation) if isinstance(activation, str) else activation.context.ctypes.data

    def reraise(self) -> None:
        """Raise what the user's function raised while the kernel ran."""
        for error in self._callback.errors() if self._callback else ():
            raise error
