"""Many small reservoirs of mixed time scales that hear the same inputs, with the mean of their readouts.

All members share one wiring, so that they fill the kernel's lanes. They differ in the input that each of its *slots*
carries, in that input's scale and sign, and in the leak rate of every unit.
"""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.reservoirs.lanes import Gains, Lanes, Wiring, full_batches
from echolet.reservoirs.weights import Weights

_BLOCK = 256  # rows at a time


@dataclass(frozen=True)
class Members:
    weights: Weights  # with a channel for each slot
    recurrent: float  # the multipliers of those
    bias: float
    heard: Array  # (members, slots): the input in each slot
    scales: Array  # (members, slots)
    leaks: Array  # (members, units)

    def __post_init__(self) -> None:
        units, slots = self.weights.input.shape
        check_shapes((self.scales, (len(self), slots)), (self.leaks, (len(self), units)))
        if self.heard.shape != self.scales.shape or self.heard.dtype.kind != "i" or self.heard.min() < 0:
            raise ValueError("the slots do not name inputs")

    @classmethod
    def joined(cls, parts: Sequence["Members"]) -> "Members":
        """They share their wiring."""
        return dataclasses.replace(
            parts[0],
            heard=np.vstack([part.heard for part in parts]),
            scales=np.vstack([part.scales for part in parts]),
            leaks=np.vstack([part.leaks for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.heard)

    @property
    def units(self) -> int:
        return self.leaks.shape[1]

    @functools.cached_property
    def _wiring(self) -> Wiring:
        return Wiring(self.weights, "tanh")

    def lanes(self, batch: slice, states: Array | None = None) -> Lanes:
        pairs = zip(self.leaks[batch].tolist(), self.scales[batch].tolist(), strict=True)
        gains = [Gains(self.recurrent, tuple(leak), tuple(scale), self.bias) for leak, scale in pairs]
        return Lanes(self._wiring, gains, states)

    def slots(self, inputs: Array, batch: slice) -> Array:
        """What these members hear, (rows, slots, members)."""
        return inputs[:, self.heard[batch].T]


@dataclass(frozen=True)
class DrivenEnsemble:
    """estimate = intercept + inputs @ linear + the sum over the members of states @ coef"""

    members: Members
    coef: Array  # (members, units)
    linear: Array  # (inputs,)
    intercept: float
    relevance: Array  # (inputs,): their shares of the slots, as the last generation found them

    def __post_init__(self) -> None:
        check_shapes((self.coef, self.members.leaks.shape), (self.linear, (len(self.relevance),)))
        check_shapes((self.relevance, self.linear.shape))
        if self.members.heard.max() >= len(self.linear):
            raise ValueError("a slot names an input that there is not")

    def __call__(self, inputs: Array) -> Array:
        """The estimate at each row, from rest."""
        estimates = np.einsum("tk,k->t", inputs, self.linear) + self.intercept
        for batch in full_batches(len(self.members)):
            lanes = self.members.lanes(batch)
            for first in range(0, len(inputs), _BLOCK):
                rows = slice(first, first + _BLOCK)
                states = lanes.run(self.members.slots(inputs[rows], batch))
                estimates[rows] += np.einsum("mtu,mu->mt", states, self.coef[batch]).sum(axis=0)
        return estimates
