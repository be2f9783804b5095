"""How small changes pass through a reservoir: the exact Jacobian of its step and of its features."""

from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.reservoirs.activations import slope
from echolet.reservoirs.reservoir import Reservoir


class Tangent:
    """States and changes have the units on their first axis. A slope must broadcast against the changes."""

    def __init__(self, reservoir: Reservoir) -> None:
        self._wiring, self._gains = wiring, gains = reservoir.network_
        self.weights, self.upward, self.bias = reservoir.weights_, reservoir.layer_weights_, reservoir.bias_
        self.incoming = np.hstack([reservoir.input_weights_, reservoir.feedback_weights_])
        self.leak = gains.leaks(wiring.units)
        self._copies, self._products = wiring.architecture.feature_tables(wiring.units, wiring.channels)

    def slopes(self, before: Array, heard: Array, after: Array) -> Array:
        """Of each unit's activation (units, steps), in steps that took it from ``before`` to ``after``."""
        net = self.weights @ before + self.incoming @ heard + self.bias[:, None]
        return slope(self._wiring.activation, net + self.upward @ after if self.upward.nnz else net)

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
