"""Running a reservoir together with its readout, whose outputs it may be fed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet.engine.closed_loop import ClosedLoop, Lesson, Routing, taps
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.models.regressor.inlet import Trail
from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.lanes import Lanes, Network
from echolet.storage.registry import stored

NO_FEEDBACK = Scaling(np.empty(0), np.empty(0))
_BLOCK, _BLOCK_VALUES = 2048, 2**20  # steps whose states are held at a time on their way to a readout, and states

AnyReadout = Callable[[Array], Array]  # from features (steps, features) to outputs (steps, outputs)


@stored("position")
@dataclass(frozen=True)
class Position:
    """Where a sequence has got to."""

    state: Array
    last: Array  # the scaled output that the next step is fed. It is empty without feedback, and 0 at rest.
    steps: int  # since rest
    shadow: Any = None  # the position of the fallback's own loop, if there is one
    trail: Trail | None = None


def teaching(feedback: Scaling, targets: Array, last: Array) -> Array:
    """What teacher forcing feeds each step, and then the step after. A missing target takes the one before it."""
    return carry_forward(np.vstack([last, feedback.apply(targets[:, : len(last)])]))


def routing(channels: int, extras: int, feedback: Scaling) -> Routing:
    """The reservoir hears the present inputs and the last outputs. The readout sees the first ``extras`` inputs."""
    fed = range(channels, channels + len(feedback.size))
    return Routing(np.vstack([taps([0], range(channels)), taps([1], fed)]), taps([0], range(extras)), feedback)


def run_loop(loop: ClosedLoop, inputs: Array, last: Array, lesson: Lesson | None = None) -> Array:
    """The outputs (lanes, steps, outputs). ``last`` (fed, lanes) is kept up to date."""
    steps, channels = inputs.shape
    signals = np.full((1 + steps, channels + len(last), loop.lanes.count), np.nan)
    signals[0, channels:] = last
    signals[1:, :channels] = inputs[:, :, None]
    outputs = loop.run(signals, steps, lesson=lesson)
    last[:] = signals[-1, channels:]
    return outputs


def respond(lanes: Lanes, routing: Routing, readouts: Sequence[AnyReadout], inputs: Array, last: Array) -> Array:
    """As ``run_loop``, with a readout for each lane. A lone one that feeds nothing back reads whole blocks."""
    if len(last) or len(readouts) > 1:
        return run_loop(ClosedLoop(lanes, routing, readouts), inputs, last)
    return open_loop(lanes, readouts[0], inputs, len(routing.seen))[None]


def feature_blocks(lanes: Lanes, inputs: Array, extras: int) -> Iterator[tuple[slice, Array]]:
    """What a readout sees at some steps at a time, with the first ``extras`` inputs."""
    size = min(_BLOCK, _BLOCK_VALUES // max(lanes.wiring.features, 1) + 1)
    for span in (slice(first, first + size) for first in range(0, len(inputs), size)):
        yield span, np.column_stack([lanes.run(inputs[span])[0], inputs[span, :extras]])


def open_loop(lanes: Lanes, readout: Any, inputs: Array, extras: int | None = None) -> Array:
    """The outputs of one lane that is fed none of them. ``extras`` may be left to a linear readout."""
    extras = readout.coef.shape[1] - lanes.wiring.features if extras is None else extras
    return np.concatenate([readout(features) for _, features in feature_blocks(lanes, inputs, extras)])


def open_loops(network: Network, readout: Readout, states: Array, inputs: Array) -> Array:
    """The outputs (runs, steps, outputs) from ``states`` (runs, units), for ``inputs`` (steps, channels, runs).

    The runs share one pass, so they must fit the widest kernel. Spare lanes repeat them.
    """
    steps, channels, runs = inputs.shape
    by_lane = np.arange(min(width for width in WIDTHS if width >= runs)) % runs
    extras = readout.coef.shape[1] - network.wiring.features
    loop = ClosedLoop(network.lanes(states[by_lane]), routing(channels, extras, NO_FEEDBACK), [readout] * len(by_lane))
    signals = np.zeros((1 + steps, channels, len(by_lane)))
    signals[1:] = inputs[..., by_lane]
    return loop.run(signals, steps)[:runs]
