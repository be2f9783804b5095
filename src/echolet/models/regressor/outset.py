"""Where an ensemble begins a sequence. Its memory can be years long, so that matters."""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, Table
from echolet._support.checks import check_integer
from echolet.engine.task import Readout
from echolet.models.regressor.inlet import Inlet, Trail
from echolet.models.regressor.pace import LONGEST_MEMORY
from echolet.models.regressor.position import open_loop
from echolet.reservoirs.lanes import Network
from echolet.storage.registry import stored

_STARTS = 4  # within the training data, from which the memory is measured
_STEPS = 100  # that are run at a time, until a start is felt in none of them
_FELT = 0.25  # of the held-out squared error: the most that a start may add once it no longer matters
_LONGEST_BREAK = 0.1  # of the memory, between the training data and rows that go on from it


@stored("outset")
@dataclass(frozen=True)
class Outset:
    rest: Array  # the state that a sequence starts from: each unit's mean
    memory: int = 0  # steps after which the start no longer matters
    trail: Trail | None = None  # the last rows of training, if they are one dated record

    def __post_init__(self) -> None:
        check_integer("memory", self.memory, 0)

    def history_of(self, table: Table, inlet: Inlet) -> Trail | None:
        """The rows of training that came just before this table, if its dates go on from them."""
        trail, step = self.trail, inlet.pace.step
        if trail is None or trail.time is None or (times := inlet.pace.times(table.index)) is None:
            return None
        overlap = round((trail.time - times[0]) / step) + 1
        if not -_LONGEST_BREAK * self.memory <= overlap < len(trail.rows):
            return None
        overlap = max(overlap, 0)
        return Trail(trail.rows[: len(trail.rows) - overlap], trail.time - overlap * step)


def measured_memory(network: Network, rest: Array, readout: Readout, inputs: Array, errors: Array) -> int:
    """From fresh starts within scaled ``inputs``. ``errors`` holds each output's held-out mean square."""
    inputs = inputs[-LONGEST_MEMORY * 3 // 2 :]
    longest = min(LONGEST_MEMORY // 2, len(inputs) // 2)
    firsts = np.linspace(len(inputs) // 4, len(inputs) - longest, _STARTS).astype(int)
    warm, pairs = network.lanes(rest[None]), []
    for earlier in np.split(inputs, firsts)[:-1]:
        warm.skip(earlier)
        pairs.append((network.lanes(warm.states), network.lanes(rest[None])))
    memory = 0
    for age in range(0, longest, _STEPS):
        spans = (inputs[first + age : first + min(age + _STEPS, longest)] for first in firsts)
        outputs = np.array(
            [[open_loop(own, readout, span) for own in pair] for pair, span in zip(pairs, spans, strict=True)]
        )
        felt = (np.mean((outputs[:, 0] - outputs[:, 1]) ** 2, axis=0) > _FELT * errors).any(axis=1)
        if not felt.any():
            break
        memory = age + int(np.flatnonzero(felt)[-1]) + 1
    return memory
