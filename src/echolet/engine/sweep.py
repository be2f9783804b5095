"""One pass of a batch of reservoirs over a task, handing the readout's rows over in blocks."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.task import Task
from echolet.reservoirs.lanes import Gains, Lanes, Wiring
from echolet.validation.folds import Fold

BLOCK = 384  # steps. It does not depend on the batch, so neither does the rounding of the sums.

Block = tuple[int, Array, Array, slice]


class Cells:
    """The rows of some folds, partitioned so that each fold's training and validation rows are unions of cells.

    Each row then enters one sum only, however many folds use it.
    """

    def __init__(self, folds: Sequence[Fold], steps: int) -> None:
        label = np.zeros(steps, np.int64)
        for times in (times for fold in folds for times in fold):
            label[times] += label.max() + 1
            label = (np.cumsum(np.bincount(label) > 0) - int((label == 0).any()))[label]
        self.label = label  # 0 for the steps that no fold uses
        self.train = [np.flatnonzero(np.bincount(label[train])).tolist() for train, _ in folds]
        self.held = [np.flatnonzero(np.bincount(label[held])).tolist() for _, held in folds]
        self.count = int(label.max())


class Sweep:
    """Iterating yields ``(cell, times, buffer, part)``. The rows ``buffer[:, part]`` are valid until the next block.

    A row is ``[1, state, extras, targets]`` less the lane's ``origin``.
    """

    def __init__(self, task: Task, wiring: Wiring, gains: Sequence[Gains], label: Array) -> None:
        self._task, self._label = task, label
        self._lanes = Lanes(wiring, gains)
        self._first = first = int(task.usable[0])
        self._lanes.skip(task.drive[:first], task.restart[:first])
        self._lanes.measure_from_here()
        count, self.end = len(gains), len(label) - int(np.argmax(label[::-1] > 0))
        self.origin = np.column_stack([np.zeros(count), self._lanes.features, np.tile(task.typical, (count, 1))])

    def __iter__(self) -> Iterator[Block]:
        task, edge = self._task, 1 + self._lanes.wiring.features
        buffer = np.empty((self._lanes.count, BLOCK, self.origin.shape[1]))
        buffer[:, :, 0] = 1.0
        for start in range(self._first, self.end, BLOCK):
            span = slice(start, min(start + BLOCK, self.end))
            label = self._label[span]
            order = np.argsort(label, kind="stable")[np.count_nonzero(label == 0) :]
            slots = np.full(len(label), -1)
            slots[order] = np.arange(len(order))
            noise = task.noise(span, self._lanes.wiring.state_size)
            self._lanes.record(task.drive[span], slots, buffer, 1, task.restart[span], noise)
            if not len(order):
                continue
            times, cells = start + order, label[order]
            buffer[:, : len(times), edge:] = task.columns(times) - task.typical
            bounds = [0, *(np.flatnonzero(np.diff(cells)) + 1), len(times)]
            for a, b in itertools.pairwise(bounds):
                yield int(cells[a]), times[a:b], buffer, slice(int(a), int(b))

    @property
    def states(self) -> Array:
        return self._lanes.states
