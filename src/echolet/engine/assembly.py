"""Building one sparse network out of filters and trained members, so that all that runs a reservoir can run it.

A *signal* is what a unit may hear at a step: a weighted sum of the present inputs and of the units' last states.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy  # which imports scipy.signal at its first use
from scipy import sparse

from echolet._support.arrays import Array
from echolet.engine.driven import Members
from echolet.engine.scaling import Scaling

_GAIN = 0.05  # of a filter's input. Its tanh is then nearly linear, and only levels off a wild value.


@dataclass(frozen=True)
class Signals:
    values: Array  # (rows, signals) in training
    links: sparse.csr_array  # (signals, inputs and units)
    offsets: Array
    favour: Array  # how likely each is to matter, before any evidence

    @classmethod
    def joined(cls, parts: Sequence["Signals"]) -> "Signals":
        return cls(
            np.hstack([part.values for part in parts]),
            sparse.csr_array(sparse.vstack([part.links for part in parts])),
            np.concatenate([part.offsets for part in parts]),
            np.concatenate([part.favour for part in parts]),
        )

    def __getitem__(self, chosen: Array) -> "Signals":
        return Signals(self.values[:, chosen], self.links[chosen], self.offsets[chosen], self.favour[chosen])

    def __len__(self) -> int:
        return len(self.offsets)


class Assembled(NamedTuple):
    recurrent: sparse.csr_array
    input: Array
    bias: Array
    leaks: Array
    rest: Array  # the state that it starts from
    kept: Array  # the numbers that these units had in the assembly


class Assembly:
    def __init__(self, inputs: Array, starts: Array, room: int) -> None:
        """``inputs`` are standardised, and a record begins at each of the ``starts``. There is ``room`` for units."""
        self.channels, self._starts, self.units = inputs.shape[1], starts, 0
        self._columns = self.channels + room  # of links: the inputs first, and then the units
        self.inputs = Signals(
            inputs, self._picking(np.arange(self.channels)), np.zeros(self.channels), np.ones(self.channels)
        )
        self._parts: list[tuple[sparse.csr_array, Array, Array, Array]] = []

    def filtered(self, heard: Signals, span: float, favour: float) -> Signals:
        """Each signal's moving mean up to the step before, standardised. With a span of 1, that is its last value."""
        count = len(heard)
        units = self._add(_GAIN * heard.links, _GAIN * heard.offsets, np.full(count, 1 / span), np.zeros(count))
        records = np.split(np.tanh(_GAIN * heard.values), self._starts[1:])
        means = np.vstack([scipy.signal.lfilter([0, 1 / span], [1, 1 / span - 1], own, axis=0) for own in records])
        scaling = Scaling.of(means)
        links = sparse.csr_array(sparse.diags_array(1 / scaling.size) @ self._picking(self.channels + units))
        return Signals(scaling.apply(means), links, -scaling.centre / scaling.size, np.full(count, favour))

    def add_members(self, members: Members, heard: Signals, rest: Array) -> Array:
        """The numbers of their units, (members, units)."""
        numbers = []
        for member in range(len(members)):
            slots = heard[members.heard[member]]
            weights = sparse.csr_array(members.weights.input * members.scales[member])
            own = self._picking(self.channels + self.units + np.arange(members.units))
            links = weights @ slots.links + members.recurrent * members.weights.recurrent @ own
            bias = weights @ slots.offsets + members.bias * members.weights.bias
            numbers.append(self._add(links, bias, members.leaks[member], rest[member]))
        return np.array(numbers)

    def read_out(self, units: Array, coef: Array, intercept: float, estimates: Array) -> Signals:
        """The readout of these units at the step before, whose values in training are to be the ``estimates``."""
        earlier = np.append(0, estimates[:-1])
        earlier[self._starts] = 0
        links = sparse.csr_array(sparse.csr_array(coef.reshape(1, -1)) @ self._picking(self.channels + units.ravel()))
        return Signals(earlier[:, None], links, np.array([intercept]), np.ones(1))

    def assembled(self, read: Array) -> Assembled:
        """Without the units that those which are ``read`` do not depend on."""
        links = sparse.csr_array(sparse.vstack([part[0] for part in self._parts]))
        recurrent = links[:, self.channels : self.channels + self.units]
        kept = np.unique(read)
        while len(needed := np.union1d(kept, recurrent[kept].indices)) > len(kept):
            kept = needed
        bias, leaks, rest = (np.concatenate([part[place] for part in self._parts])[kept] for place in (1, 2, 3))
        return Assembled(recurrent[kept][:, kept], links[kept][:, : self.channels].toarray(), bias, leaks, rest, kept)

    def _add(self, links: sparse.csr_array, bias: Array, leaks: Array, rest: Array) -> Array:
        self._parts.append((links, bias, leaks, rest))
        self.units += len(bias)
        return np.arange(self.units - len(bias), self.units)

    def _picking(self, columns: Array) -> sparse.csr_array:
        count = len(columns)
        return sparse.csr_array((np.ones(count), columns, np.arange(count + 1)), shape=(count, self._columns))
