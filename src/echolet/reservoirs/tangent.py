"""How small changes pass through a reservoir: the Jacobian of its step and of its features."""

import functools
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.reservoirs.activations import slope
from echolet.reservoirs.node import Node, directional_change
from echolet.reservoirs.reservoir import Reservoir

_NETS = np.linspace(-5, 5, 101)  # over which the steepest slope is sought


class Tangent:
    """States and changes have the units on their first axis. A slope must broadcast against the changes."""

    @staticmethod
    def of(reservoir: Reservoir) -> "Tangent":
        return (NodeTangent if reservoir.network_.wiring.node_calls else Tangent)(reservoir)

    def __init__(self, reservoir: Reservoir) -> None:
        self._wiring, self._gains = wiring, gains = reservoir.network_
        self.weights, self.upward, self.bias = reservoir.weights_, reservoir.layer_weights_, reservoir.bias_
        self.incoming = np.hstack([reservoir.input_weights_, reservoir.feedback_weights_])
        self.leak = gains.leaks(wiring.units)
        self._copies, self._products = wiring.architecture.feature_tables(wiring.units, wiring.channels)

    def slopes(self, before: Array, heard: Array, after: Array) -> Array:
        """Of each unit's activation (units, steps), in steps that took it from ``before`` to ``after``."""
        net = self.weights @ before + self.incoming @ heard + self.bias[:, None]
        return slope(self._wiring.activation, net + self.upward @ after if self.upward.nnz else net)  # type: ignore[arg-type]

    def steepness(self, slopes: Array) -> Array:
        """Each unit's response to its drive at one step, as a share of the most that it can have."""
        return np.abs(slopes) / self._steepest

    @functools.cached_property
    def _steepest(self) -> float:
        return float(np.abs(slope(self._wiring.activation, _NETS)).max()) or 1.0  # type: ignore[arg-type]

    def carry(self, changes: Array, heard: Array, slopes: Any = 1.0) -> Array:
        """The changes of the units (units, count) one step later, given those of the input (channels, count)."""
        gain = self.leak[:, None] * slopes
        whole = own = (1 - self.leak)[:, None] * changes + gain * (self.weights @ changes + self.incoming @ heard)
        for _ in range(self._wiring.architecture.layers - 1):  # each round settles one more layer
            whole = own + gain * (self.upward @ whole)
        return whole

    def step(self, changes: Array, heard: Array, slopes: Array) -> Array:
        """``carry`` for whole states, which end with the past inputs that the polynomials remember."""
        units, channels = self._wiring.units, self._wiring.channels
        renewed = self.carry(changes[:units], heard, slopes)
        if len(changes) == units:
            return renewed
        return np.vstack([renewed, np.reshape(self._gains.input, (-1, 1)) * heard, changes[units:-channels]])

    def features(self, changes: Array, features: Array) -> Array:
        """The changes of these ``features`` that those of the whole state bring."""
        if self._wiring.plain:
            return changes
        out = np.empty((len(features), changes.shape[1]))
        out[self._copies[:, 0]] = changes[self._copies[:, 1]]
        product, left, right = self._products.T
        out[product] = 0.0
        for _ in range(max(1, self._wiring.architecture.degree - 1)):  # each round settles one more degree
            out[product] = out[left] * features[right] + features[left] * out[right]
        return out


class NodeTangent(Tangent):
    """By central differences. Its "slopes" are the equation's three arguments, one under another.

    A slope of 1 stands for all of them at zero, which is where tanh has that slope.
    """

    def __init__(self, reservoir: Reservoir) -> None:
        super().__init__(reservoir)
        assert isinstance(self._wiring.activation, Node)
        self._step = self._wiring.activation.bound(self._gains.node, reservoir.fitted_.weights.drawn)

    def slopes(self, before: Array, heard: Array, after: Array) -> Array:
        return np.vstack([before, self.weights @ before, self.incoming @ heard + self.bias[:, None]])

    def carry(self, changes: Array, heard: Array, slopes: Any = 1.0) -> Array:
        parts = np.broadcast_arrays(changes, self.weights @ changes, self.incoming @ heard)
        directions = np.stack(parts).transpose(2, 0, 1)
        points = np.zeros(directions.shape[1:]) if np.size(slopes) == 1 else slopes.T.reshape(-1, *directions.shape[1:])
        pairs = zip(np.broadcast_to(points, directions.shape), directions, strict=True)
        moved = np.reshape([directional_change(self._step, *pair) for pair in pairs], (-1, len(self.leak))).T
        return (1 - self.leak)[:, None] * changes + self.leak[:, None] * moved

    def steepness(self, slopes: Array) -> Array:
        return self._by_drive(slopes.reshape(3, -1)) / self._steepest

    def _by_drive(self, point: Array) -> Array:
        return np.abs(directional_change(self._step, point, np.ones(point.shape) * [[0], [0], [1]]))

    @functools.cached_property
    def _steepest(self) -> float:
        points = (np.ones((3, len(self.bias))) * [[0], [0], [net]] for net in _NETS)
        return float(np.nanmax([self._by_drive(point) for point in points])) or 1.0
