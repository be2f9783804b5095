"""Running a reservoir together with its readout, whose outputs it may be fed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from echolet._arrays import Array, carry_forward
from echolet.models import archive
from echolet.models.scaling import Scaling
from echolet.models.task import Readout
from echolet.readouts.online import padded
from echolet.reservoirs import loops
from echolet.reservoirs.lanes import Lanes

NO_FEEDBACK = Scaling(np.empty(0), np.empty(0))
_BLOCK = 2048  # steps whose states are held at a time on their way to a readout

Reader = Callable[[Array], Array]  # from features (steps, features) to outputs (steps, outputs)


@archive.stored("position")
@dataclass(frozen=True)
class Position:
    """Where a sequence has got to."""

    state: Array
    last: Array  # the scaled output that the next step is fed. It is empty without feedback, and 0 at rest.
    steps: int  # since rest


def teaching(feedback: Scaling, targets: Array, last: Array) -> Array:
    """What teacher forcing feeds each step, and then the step after. A missing target takes the one before it."""
    return carry_forward(np.vstack([last, feedback.apply(targets[:, : len(last)])]))


def respond(
    lanes: Lanes, inputs: Array, readers: Sequence[Reader], extras: int, feedback: Scaling, last: Array
) -> Array:
    """The outputs (lanes, steps, outputs), with a reader for each lane. ``last`` (fed, lanes) is kept up to date."""
    linear = [reader for reader in readers if isinstance(reader, Readout)]
    if linear and (len(last) or len(linear) > 1):
        coef = np.stack([padded(readout.coef) for readout in linear], axis=-1)
        arrays = coef.reshape(len(coef), -1), np.column_stack([readout.intercept for readout in linear]).ravel()
        out = np.empty((lanes.count, len(inputs), len(coef)))
        scaling, width = (feedback.centre, feedback.size), lanes.wiring.features
        loops.closed_loop(lanes.machine, np.ascontiguousarray(inputs), width, extras, arrays, scaling, last, out)
        return out
    parts, block = [], 1 if len(last) else _BLOCK
    for start in range(0, len(inputs), block):
        piece = inputs[start : start + block]
        states = lanes.run(np.column_stack([piece, last.T]) if len(last) else piece)[0]
        parts.append(readers[0](np.column_stack([states, piece]) if extras else states))
        last[:, 0] = feedback.apply(parts[-1][-1, : len(last)])
    return np.concatenate(parts)[None]
