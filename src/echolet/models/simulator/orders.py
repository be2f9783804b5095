"""Which past inputs and outputs a model uses. A record is one array, of standardised inputs and then outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet.engine.closed_loop import Routing, tapped, taps
from echolet.engine.scaling import Scaling
from echolet.storage.registry import stored

MAX_LAGS = 100
MAX_DEAD_TIME = 10_000
_LONGEST_SOUGHT = 200  # dead time, and at most a fifth of the longest record
_SCANNED_ROWS = 4000
_FEWEST_SCANNED = 20
_OUTPUT_LAGS = 6  # of the models that the scan fits: enough to whiten most noise
_WINDOW = 3  # lags of the input that slide along
_LOOK_BACK = 12  # from the lag of the strongest effect, for the first lag with any
_EVIDENT = 3.0  # times the BIC's price of the window


@stored("orders")
@dataclass(frozen=True)
class Orders:
    """The readout sees ``lags`` past outputs, and each input from its dead time to ``lags`` steps before that.

    The reservoir hears the same down to ``depth``. If ``prompt`` it hears the inputs with no delay, since the dead
    times come from a linear model, which can miss an earlier effect.
    """

    lags: int
    depth: int
    dead_times: tuple[int, ...]
    outputs: int
    prompt: bool = False

    def __post_init__(self) -> None:
        check_integer("depth", self.depth, 1, check_integer("lags", self.lags, 1, MAX_LAGS))
        for each in self.dead_times:
            check_integer("dead_time", each, 0, MAX_DEAD_TIME)

    @property
    def reach(self) -> int:
        return self.lags + max(self.dead_times)

    @property
    def routing(self) -> Routing:
        unscaled = Scaling(np.zeros(self.outputs), np.ones(self.outputs))
        return Routing(self._taps(self.depth, not self.prompt), self._taps(self.lags, True), unscaled)

    def _taps(self, count: int, delayed: bool) -> Array:
        inputs = len(self.dead_times)
        of_inputs = taps(range(count + 1), range(inputs))
        of_inputs[:, 0] += np.tile(self.dead_times, count + 1) * delayed
        return np.vstack([of_inputs, taps(range(1, count + 1), range(inputs, inputs + self.outputs))])

    def slowest_pole(self, matrix: Array) -> float:
        """The largest modulus among the poles of a linear model, given as a readout's matrix."""
        companion = np.eye(self.lags * self.outputs, k=-self.outputs)
        companion[: self.outputs] = matrix[:, -len(companion) :]
        return float(np.abs(np.linalg.eigvals(companion)).max())

    def stabilised(self, matrix: Array) -> Array:
        """That model with all its poles drawn in alike, until none lies outside the unit circle."""
        shrinking = np.repeat(max(self.slowest_pole(matrix), 1.0) ** -np.arange(1.0, self.lags + 1), self.outputs)
        return matrix * np.append(np.ones(matrix.shape[1] - len(shrinking)), shrinking)

    def steady_gains(self, matrix: Array) -> Array:
        """The matrix that takes [1, constant inputs] to the outputs at which that model comes to rest."""
        constant, of_inputs, of_outputs = np.hsplit(matrix, [1, matrix.shape[1] - self.lags * self.outputs])
        forcing = np.hstack([constant, of_inputs.reshape(self.outputs, self.lags + 1, -1).sum(axis=1)])
        return (
            np.linalg.pinv(np.eye(self.outputs) - of_outputs.reshape(self.outputs, self.lags, -1).sum(axis=1)) @ forcing
        )


def find_dead_times(records: Sequence[Array], inputs: int) -> tuple[int, ...]:
    """For each input, the first lag at which it has an evident effect on any output. The records have no gaps."""
    longest = min(_LONGEST_SOUGHT, max(map(len, records)) // 5)
    signals = np.concatenate(records)
    age = np.concatenate([np.arange(len(record)) for record in records])
    times = np.flatnonzero(age >= longest + _WINDOW)[:_SCANNED_ROWS]
    if len(times) < _FEWEST_SCANNED:
        return (0,) * inputs
    own_past = taps(range(1, 1 + min(_OUTPUT_LAGS, max(1, len(times) // 30))), range(inputs, signals.shape[1]))
    strongest, found = [0] * inputs, [0] * inputs

    def criterion(column: int, lags: range) -> Array:
        """The BIC of each output's ARX model with these lags of one input."""
        others = [taps(range(lag, lag + _WINDOW), [other]) for other, lag in enumerate(strongest) if other != column]
        rows = tapped(signals, times, np.vstack([own_past, *others, taps(lags, [column])]))
        rows, targets = rows - rows.mean(axis=0), signals[times, inputs:] - signals[times, inputs:].mean(axis=0)
        errors = targets - rows @ np.linalg.lstsq(rows.T @ rows, rows.T @ targets)[0]
        return len(times) * np.log(np.mean(errors**2, axis=0) + 1e-12) + np.log(len(times)) * len(lags)

    for column in [*range(inputs)] * min(inputs, 2):  # the second round knows the other inputs' lags
        scan = np.array([criterion(column, range(lag, lag + _WINDOW)) for lag in range(longest + 1)])
        gains = criterion(column, range(0)) - scan.min(axis=0)
        if len(affected := np.flatnonzero(gains > _EVIDENT * _WINDOW * np.log(len(times)))):
            output = min(affected, key=lambda each: scan[:, each].argmin())
            strongest[column] = int(scan[:, output].argmin())
            stop = strongest[column] + _WINDOW
            firsts = range(max(0, stop - _LOOK_BACK), stop)
            found[column] = min(firsts, key=lambda first: criterion(column, range(first, stop))[output])
    return tuple(found)
