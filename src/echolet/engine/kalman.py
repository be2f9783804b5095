"""An ensemble Kalman smoother whose model is a closed loop, with a member in each lane.

Each measured value corrects the members in turn, by the serial square-root rule of Whitaker and Hamill (2002). The
correction reaches the reservoir's state and the last ``lag`` rows of the outputs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from echolet._support.arrays import Array
from echolet._support.compiling import compiled
from echolet._support.vectors import INT64, Code, emitted
from echolet.engine.closed_loop import ClosedLoop, Routing, read
from echolet.engine.task import Readout
from echolet.reservoirs.kernel import WIDTHS, derive, hear, step
from echolet.reservoirs.lanes import Network

MEMBERS = WIDTHS[0]


class Rules(NamedTuple):
    deviations: Array  # of each output's measurement noise
    jitter: float  # the model's own error in a step, as a share of those
    draws: Array  # (rows, outputs, MEMBERS) of deviation 1, used in a cycle
    lag: int
    warm: int  # rows after a start in which the members only follow the measurements
    lost: float  # a surprise of so many deviations spreads the members out again


class Smoothed(NamedTuple):
    values: Array  # (steps, outputs), each row corrected by the ``lag`` after it
    expected: Array  # each row, from those before it alone
    windows: Array  # (origins, lag, outputs): the rows up to each origin, as they stood there


@emitted
def _correct(code: Code, first: Any, last: Any, rows: Any, weights: Any, moves: Any) -> None:
    """Move the members of each of these variables by its regression on the measured one."""
    build = code.ir
    with code.loop(first, last) as row:
        place = code.index(row.index, MEMBERS)
        members = code.load(rows, place, MEMBERS)
        spread = build.fsub(members, code.pick(members, [0] * MEMBERS))
        gain = build.fmul(spread, code.load(weights, INT64(0), MEMBERS))
        for width in WIDTHS[1:]:  # leaves the sum in every lane
            gain = build.fadd(gain, code.pick(gain, [lane ^ width for lane in range(MEMBERS)]))
        code.store(code.fma(gain, code.load(moves, INT64(0), MEMBERS), members), rows, place)


@compiled
def _smooth(machine: Any, loop: Any, rules: Rules, given: Array, restart: Array, slots: Array, out: Smoothed) -> None:
    _, width, _, _, _, gain, input_gain, _, x, z, features, parts = machine
    heard, seen, readout, signals = loop
    outputs, columns = len(rules.deviations), given.shape[1]
    first = columns - outputs
    values, weights, moves = np.empty((outputs, MEMBERS)), np.empty(MEMBERS), np.empty(MEMBERS)
    flat_x, flat_z, recurrent, age = x.reshape(-1), z.reshape(-1), gain[0], 0
    for t in range(len(given)):
        for column in range(first):
            for lane in range(MEMBERS):
                signals[t, column, lane] = given[t, column]
        age = 0 if restart[t] or not t else age + 1
        if age:
            hear(MEMBERS, signals, False, input_gain, z, len(x), len(heard), heard, t, columns)
            step(machine, parts)
            derive(x, features, parts)
            read(readout, features, width, seen, signals, t, values)
            if not abs(values.sum()) < 1e6:  # a member has diverged
                age = 0
        for k in range(outputs):
            measured, deviation = given[t, first + k], rules.deviations[k]
            draws, own = rules.draws[t % len(rules.draws), k], signals[t, first + k]
            out.expected[t, k] = values[k].mean() if age else np.nan
            for lane in range(MEMBERS):
                if age >= rules.warm or (age and math.isnan(measured)):
                    own[lane] = values[k, lane] + rules.jitter * deviation * draws[lane]
                else:
                    own[lane] = (0.0 if math.isnan(measured) else measured) + deviation * draws[lane]
        for k in range(outputs if age >= rules.warm else 0):
            own, noise = signals[t, first + k], rules.deviations[k] ** 2
            surprise = given[t, first + k] - own.mean()
            if math.isnan(surprise):
                continue
            if surprise**2 > rules.lost**2 * (own.var() + noise):
                for lane in range(MEMBERS):
                    own[lane] += surprise * rules.draws[(t + 1) % len(rules.draws), k, lane]
            mean, total = own.mean(), own.var() * MEMBERS / (MEMBERS - 1) + noise
            shrink = 1 / (1 + math.sqrt(noise / total))
            for lane in range(MEMBERS):
                weights[lane] = (own[lane] - mean) / (MEMBERS - 1) / total
                moves[lane] = surprise - shrink * (own[lane] - mean)
            _correct(0, len(x), x, weights, moves)
            _correct((t - min(age, rules.lag)) * columns, (t + 1) * columns, signals, weights, moves)
        for place in range(len(flat_x)):
            flat_x[place] = flat_x[place] if age else 0.0
            flat_z[place] = recurrent * flat_x[place]
        for back in range(rules.lag if slots[t] >= 0 else 0):
            for k in range(outputs):
                out.windows[slots[t], rules.lag - 1 - back, k] = signals[max(t - back, 0), first + k].mean()


def smooth(
    network: Network, routing: Routing, readout: Readout, rules: Rules, given: Array, restart: Array, origins: Array
) -> Smoothed:
    """``given`` (steps, columns) holds the inputs and the measured outputs, which may be NaN. No tap may pass lag 1."""
    lanes = network.lanes(np.zeros((MEMBERS, network.wiring.state_size)))
    signals, outputs = np.zeros((*given.shape, MEMBERS)), len(rules.deviations)
    loop = routing.heard, routing.seen, ClosedLoop(lanes, routing, [readout] * MEMBERS).kernel_readout, signals
    slots = np.full(len(given), -1)
    slots[origins] = np.arange(len(origins))
    values, expected = np.empty((2, len(given), outputs))
    out = Smoothed(values, expected, np.empty((len(origins), rules.lag, outputs)))
    _smooth(lanes.machine, loop, rules, np.ascontiguousarray(given), restart, slots, out)
    lanes.activation.reraise()
    out.values[:] = signals[:, -outputs:].mean(axis=2)
    return out
