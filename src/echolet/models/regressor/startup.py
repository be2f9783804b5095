"""What keeps a regressor sane where its readout was not trained: just after a start, and on unusual inputs.

The best ridge for clean data is tiny, and its huge weights turn any state off the training run into nonsense. So a
second readout with a larger ridge answers until the first can be trusted, and wherever the two lie far apart. With
feedback it runs a loop of its own.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet._support.checks import check_integer
from echolet.engine.closed_loop import ClosedLoop
from echolet.engine.scaling import Scaling
from echolet.engine.sums import RidgeFit
from echolet.engine.task import Readout, Solutions
from echolet.models.regressor.position import routing, run_loop
from echolet.models.regressor.task import FreeRun, Regression
from echolet.models.regressor.validation import FEEDBACK_HISTORY
from echolet.readouts.ridge import RIDGES
from echolet.reservoirs.lanes import Network, full_batches
from echolet.storage.registry import stored

_SETTLE = 200  # steps at the first input
_LONGEST_SETTLE = 100_000  # that a file may ask for
_PROBES = 8  # fresh starts within the training data
_PROBED_STEPS = 400
_FEWEST_STEPS = 4
_NEAR_BEST = 1.2  # the fallback has the largest ridge within so many times the least squared error
_GAP = 3.0  # times the widest gap between the two readouts in training
_MISS = 2.0  # or times the fallback's worst error there, if that is less
_NEGLIGIBLE = 1e-4  # of an output's variance
_TOLERANCE = 1e-3  # the share by which rounding may move a penalty
_BLOCK = 2048  # steps whose states are held at a time


@stored("startup")
@dataclass(frozen=True)
class Startup:
    settle: int  # steps for which the first input is held before it counts
    memory: int  # steps after which the start no longer matters
    fallback: Readout
    handover: int  # steps for which the fallback answers
    limit: Array  # the largest gap at which the main readout is believed

    def __post_init__(self) -> None:
        check_integer("settle", self.settle, 0, _LONGEST_SETTLE)
        check_shapes((self.fallback.intercept, self.limit.shape))

    def answers(self, main: Array, fallback: Array, age: int) -> Array:
        """From the two readouts' outputs for the steps from ``age`` on."""
        settled = age + np.arange(len(main))[:, None] >= self.handover
        return np.where(settled & (np.abs(main - fallback) <= self.limit), main, fallback)


def side_by_side(*readouts: Readout) -> Readout:
    return Readout.of(np.vstack([readout.matrix for readout in readouts]))


def _probes(task: Regression) -> Array:
    """The rows (probes, steps) of some whole sequences if there are many, or else of cuts in the longest."""
    starts = np.flatnonzero(task.restart)
    lengths = np.diff(starts, append=len(task.drive))
    if len(starts) >= _PROBES:
        steps = min(_PROBED_STEPS, int(np.median(lengths)))
        starts = starts[lengths >= steps]
        return starts[np.linspace(0, len(starts) - 1, _PROBES).astype(int), None] + np.arange(steps)
    first, length = starts[lengths.argmax()], lengths.max()
    steps = min(_PROBED_STEPS, length // 2)
    cuts = np.linspace(min(task.preprocessing.washout, length - steps), length - steps, _PROBES).astype(int)
    return first + cuts[:, None] + np.arange(steps)


def _from_start(network: Network, task: Regression, inputs: Array, settle: int, readouts: list[Readout]) -> Array:
    """With no history at all: (readouts, steps, outputs)."""
    if task.fed:
        inputs, rest = inputs[:, : -task.fed], np.zeros((len(readouts), network.wiring.state_size))
        links = routing(inputs.shape[1], task.extras, task.preprocessing.feedback)
        loops = (ClosedLoop(network.lanes(rest[part]), links, readouts[part]) for part in full_batches(len(rest)))
        return np.concatenate([run_loop(loop, inputs, np.zeros((task.fed, loop.lanes.count))) for loop in loops])
    lanes = network.lanes()
    lanes.skip(np.repeat(inputs[:1], settle, axis=0))
    rows = np.column_stack([np.ones(len(inputs)), lanes.run(inputs)[0], inputs[:, : task.extras]])
    return rows @ np.array([readout.matrix.T for readout in readouts])


def _along_training(network: Network, task: Regression, readouts: list[Readout]) -> Array:
    """(readouts, steps, outputs). With feedback, each sequence runs free from its first usable row."""
    outputs = np.zeros((len(readouts), len(task.drive), task.outputs))
    if task.fed:
        outputs[:, task.usable] = FreeRun(task, network, readouts).outputs(task.usable)
        return outputs
    lanes = network.lanes()
    for span in (slice(first, first + _BLOCK) for first in range(0, len(task.drive), _BLOCK)):
        inputs = task.drive[span]
        states = np.empty((1, len(inputs), network.wiring.features))
        lanes.record(inputs, np.arange(len(inputs)), states, 0, task.restart[span])
        rows = np.column_stack([states[0], inputs[:, : task.extras]])
        outputs[:, span] = [rows @ readout.coef.T + readout.intercept for readout in readouts]
    return outputs


def measure_startup(network: Network, task: Regression, fit: RidgeFit) -> Startup | None:
    """From fresh starts within the training data. None if its sequences are too short for any."""
    targets, probes, washout = task.truth(task.usable), _probes(task), task.preprocessing.washout
    if probes.shape[1] < _FEWEST_STEPS:
        return None
    size, readouts = Scaling.of(targets).size, [fit.readout]
    if len(ridges := RIDGES[::2][RIDGES[::2] > fit.ridge]):
        solved = fit.sums.solve(ridges, _TOLERANCE)
        readouts += Solutions(network, solved[np.isfinite(solved).all(axis=(1, 2))], fit.origin).readouts()

    def by_age(outputs: Array, truth: Array) -> Array:
        """The mean squared gap over the probes and the outputs, to which a missing target adds nothing."""
        gaps = np.where(np.isnan(truth), 0, np.nan_to_num(outputs - truth, nan=np.inf))
        return np.mean((gaps / size) ** 2, axis=(0, -1))

    # With no washout the readout was trained on starts from rest, so those are the ones that it knows.
    settles = (_SETTLE, 0) if washout and not task.fed else (0,)
    runs = {
        n: np.array([_from_start(network, task, each, n, readouts) for each in task.drive[probes]]) for n in settles
    }
    errors = {n: by_age(own, task.truth(probes)[:, None]) for n, own in runs.items()}
    settle = min(settles, key=lambda n: errors[n].sum(axis=1).min())
    totals = errors[settle].sum(axis=1)
    chosen = int(np.flatnonzero(totals <= _NEAR_BEST * totals.min())[-1])

    main, fallback = _along_training(network, task, [fit.readout, readouts[chosen]])
    widest, worst = (np.abs(fallback[task.usable] - each).max(axis=0) for each in (main[task.usable], targets))
    limit = np.fmin(_GAP * widest, _MISS * worst)
    if task.fed:  # true outputs may have warmed it, so its age does not tell whether to trust it
        return Startup(0, min(washout // 2, FEEDBACK_HISTORY), readouts[chosen], 0, limit)
    handover = int(np.argmin(np.append(0, np.cumsum(errors[settle][chosen] - errors[settle][0]))))
    startup = Startup(settle, 0, readouts[chosen], handover, limit)
    answers = np.array([startup.answers(own[0], own[chosen], 0) for own in runs[settle]])
    usual = np.mean(((main[task.usable] - targets) / size) ** 2)
    felt = by_age(answers, main[probes]) > max(usual, _NEGLIGIBLE)
    return dataclasses.replace(startup, memory=int(np.flatnonzero(felt).max(initial=-1)) + 1)
