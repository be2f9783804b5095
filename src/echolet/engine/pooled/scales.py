"""The drives of a reservoir at several time scales.

At a stride of s, the reservoir hears every s-th value of the mean over the last s steps, and in runs of their own, the
first and the second difference of those values. Before a sequence's start, its first value stands.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet._support.checks import check_integer
from echolet.engine.scaling import Scaling

ORDERS = 3  # the values, and two differences. It is part of the saved format.
MAX_SCALES = 16
_LEAST_SIZE = 1e-6  # anything smaller is rounding, and must not be blown up


@dataclass(frozen=True)
class Drive:
    """The runs of one direction, scale and order, end to end."""

    values: Array  # (steps, channels)
    restart: Array  # set where a run begins
    rows: Array  # each step's place in the joined sequences
    owner: Array  # its sequence
    age: Array  # and its place in that, in the direction of the run
    stride: int


def _signals(values: Array, age: Array, scales: int) -> Iterator[tuple[int, Array]]:
    """Means are built by halves, so a value does not depend on how much of the far past comes with it."""
    for stride in (2**scale for scale in range(scales)):
        earlier = np.arange(len(values)) - np.minimum(age, stride)
        signal = values
        yield stride, signal
        for _ in range(ORDERS - 1):
            signal = signal - signal[earlier]
            yield stride, signal
        values = (values + values[earlier]) / 2


def _places(sequences: Sequence[Array]) -> tuple[Array, Array]:
    lengths = np.array([len(each) for each in sequences])
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


@dataclass(frozen=True)
class Scales:
    scaling: Scaling
    sizes: Array  # (scales * ORDERS, channels): what each signal is divided by
    bidirectional: bool
    per_step: bool
    phases: int = 4  # a pooled scale is run from this many of its first steps
    tie: float = 1e-9  # a state must pass a level or its last value by this much, so that rounding does not decide

    def __post_init__(self) -> None:
        shape = self.scaling.centre.shape
        check_shapes((self.scaling.size, shape), (self.sizes, (self.count * ORDERS, *shape)))
        check_integer("phases", self.phases, 1)

    @classmethod
    def of(cls, sequences: Sequence[Array], count: int, bidirectional: bool, per_step: bool) -> "Scales":
        """Each signal gets a mean square of 1, summed over the channels."""
        scaling = Scaling.of(values := np.concatenate(sequences))
        signals = _signals(scaling.apply(values), _places(sequences)[1], count)
        sizes = np.sqrt([np.mean(signal**2, axis=0) for _, signal in signals])
        return cls(scaling, np.where(sizes > _LEAST_SIZE, sizes, 1) * values.shape[1] ** 0.5, bidirectional, per_step)

    @property
    def count(self) -> int:
        return len(self.sizes) // ORDERS

    @property
    def runs(self) -> int:
        """How many drives there are."""
        return len(self.sizes) * (1 + self.bidirectional)

    @property
    def reach(self) -> int:
        """How many earlier steps a drive's value depends on, at most."""
        return ORDERS * 2 ** (self.count - 1)

    def drives(self, sequences: Sequence[Array], first: int = 0, skip: int = 0) -> Iterator[Drive]:
        """A stream passes a sequence from its step ``first`` on, and has already been through ``skip`` of those."""
        values, (owner, place) = self.scaling.apply(np.concatenate(sequences)), _places(sequences)
        rows, age = np.arange(len(values)), first + place
        mirrored = rows + np.bincount(owner)[owner] - 1 - 2 * place
        for way in (rows, mirrored)[: 1 + self.bidirectional]:
            for number, (stride, signal) in enumerate(_signals(values[way], place, self.count)):
                if number % ORDERS == 0:
                    gap = 1 if self.per_step else max(1, stride // self.phases)
                    heard = np.flatnonzero((age % gap == 0) & (place >= skip))
                    heard = heard[np.argsort(owner[heard] * stride + age[heard] % stride, kind="stable")]
                    places = age[heard] < stride, way[heard], owner[heard], age[heard]
                yield Drive(signal[heard] / self.sizes[number], *places, stride)
