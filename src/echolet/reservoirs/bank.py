"""Any number of copies of one reservoir, each with its own input, that advance a step at a time."""

import copy
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.compiling import compiled
from echolet.reservoirs.kernel import WIDTHS, step, write_features
from echolet.reservoirs.lanes import Network


@compiled
def _advance(machine: Any, states: Array, inputs: Array, shift: Array, out: Array) -> None:
    """Pass each batch of ``states`` through the one machine. With no ``inputs``, only the features are written."""
    _, width, _, _, _, gain, input_gain, _, x, z, seen, parts = machine
    padded, lanes = x.shape
    flat_x, flat_z, recurrent = x.reshape(-1), z.reshape(-1), gain[0]
    for batch in range(len(states)):
        own = states[batch].reshape(-1)
        for place in range(len(own)):
            flat_x[place] = own[place]
            flat_z[place] = recurrent * own[place]
        if len(inputs):
            for channel in range(inputs.shape[2]):
                for lane in range(lanes):
                    z[padded + channel, lane] = input_gain[channel, lane] * inputs[lane, batch, channel]
            step(machine, parts)
            for place in range(len(own)):
                own[place] = flat_x[place]
        write_features(x, seen, width, parts, shift, out, batch, 0)


class Bank:
    """The copies fill the lanes. Copy i runs in the lane ``i // batches`` of the batch ``i % batches``."""

    def __init__(self, network: Network, states: Array) -> None:
        wiring, self._count = network.wiring, len(states)
        lanes = min(width for width in WIDTHS if width >= min(len(states), WIDTHS[0]))
        batches = -(-len(states) // lanes)
        self._lanes = network.lanes(np.zeros((lanes, wiring.state_size)))
        whole = np.zeros((lanes * batches, wiring.padded))
        whole[: len(states), wiring.places] = states
        self._states = whole.reshape(lanes, batches, -1).transpose(1, 2, 0).copy()
        self._inputs, self._out = (np.zeros((lanes, batches, width)) for width in (wiring.channels, wiring.features))
        self._shift = np.zeros((wiring.features, lanes))

    def __copy__(self) -> "Bank":
        twin = object.__new__(Bank)
        vars(twin).update(vars(self), _states=copy.copy(self._states))
        return twin

    @property
    def states(self) -> Array:
        """(copies, state)"""
        lanes, batches, _ = self._out.shape
        return self._states.transpose(2, 0, 1).reshape(lanes * batches, -1)[: self._count, self._lanes.wiring.places]

    def step(self, inputs: Array | None) -> Array:
        """Feed ``inputs`` (copies, channels), if any. The features (copies, features) hold until the next step."""
        lanes, batches, features = self._out.shape
        if inputs is not None:
            self._inputs.reshape(lanes * batches, -1)[: self._count] = inputs
        heard = self._inputs[: 0 if inputs is None else None]
        _advance(self._lanes.machine, self._states, heard, self._shift, self._out)
        self._lanes.activation.reraise()
        return self._out.reshape(lanes * batches, features)[: self._count]
