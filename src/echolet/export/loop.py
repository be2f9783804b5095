"""A reservoir and its readout as part of a program: the twin of ``engine.closed_loop`` for one lane."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.closed_loop import Routing
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.export.graph import Node, Program, concatenated, constant, if_at_most
from echolet.reservoirs.lanes import Wiring
from echolet.reservoirs.reservoir import Reservoir

_ACTIVATIONS: dict[str, Callable[[Node], Node]] = {
    "linear": lambda net: net,
    "tanh": lambda net: net.with_("tanh"),
    "relu": lambda net: if_at_most(net, 0, net.like(0), net),
    "sigmoid": lambda net: (net * 0.5).with_("tanh") * 0.5 + 0.5,
    "sine": lambda net: net.with_("sin"),
    "softsign": lambda net: net.with_("divide", net.with_("abs") + 1),
}


def scaled(values: Node, scaling: Scaling) -> Node:
    return (values - scaling.centre) * (1 / scaling.size) if values.size else values


def unscaled(values: Node, scaling: Scaling) -> Node:
    return values * scaling.size + scaling.centre


def _renewed(reservoir: Reservoir, state: Node, heard: Node) -> Node:
    """The units after a step, and then the inputs that the polynomials remember."""
    wiring, gains = reservoir.network_
    if not isinstance(wiring.activation, str):
        raise ValueError("A model with a node or an activation of your own cannot be exported. Use a named one.")
    parts = []
    if wiring.units:
        units, leak = state[: wiring.units], gains.leaks(wiring.units)
        incoming = np.hstack([reservoir.input_weights_, reservoir.feedback_weights_])
        total = units.times(reservoir.weights_) + heard.times(incoming) + reservoir.bias_
        kept = renewed = units * (1 - leak)
        for layer in range(wiring.architecture.layers):  # each round settles one more layer
            net = total + renewed.times(reservoir.layer_weights_) if layer else total
            renewed = kept + _ACTIVATIONS[wiring.activation](net) * leak
        parts.append(renewed)
    if wiring.architecture.span:
        parts += [heard * gains.input, state[wiring.units : state.size - heard.size]]
    return concatenated(*parts)


def _features(wiring: Wiring, state: Node) -> Node:
    """Each is a product of places in the state. The place after its end stands for a factor of 1."""
    copies, products = wiring.architecture.feature_tables(wiring.units, wiring.channels)
    factors = {feature: [place] for feature, place in copies}
    for feature, left, right in products:
        factors[feature] = factors[left] + factors[right]
    columns = itertools.zip_longest(*(factors[feature] for feature in range(wiring.features)), fillvalue=state.size)
    padded = concatenated(state, constant(1))
    return functools.reduce(Node.__mul__, (padded[list(column)] for column in columns))


@dataclass(frozen=True)
class Signals:
    """What the loops of a program are given at each step, scaled."""

    inputs: Node
    measured: Node
    opening: Node | None = None  # the row that is taken to have held before the first. Zeros unless given.
    trust: Node | None = None
    heard_from: int = 0  # the age from which the reservoir is driven
    rest: Array | None = None  # the reservoir's first state. Zeros unless given.


def closed_loop(program: Program, signals: Signals, reservoir: Reservoir, routing: Routing, readout: Readout) -> Node:
    """The outputs. The loop's states join the program."""
    wiring, inputs = reservoir.network_.wiring, signals.inputs
    columns = inputs.size + len(routing.feedback.size)
    reach = int(np.vstack([routing.heard, routing.seen])[:, 0].max()) + routing.differenced
    recent = earlier = Node("state", reach * columns)  # newest first
    if signals.opening:
        earlier = if_at_most(program.age, 0, signals.opening[np.tile(np.arange(columns), reach)], recent)
    window = concatenated(inputs, earlier)

    def tapped(taps: Array) -> Node:
        return window[np.where(taps[:, 0] > 0, inputs.size + (taps[:, 0] - 1) * columns, 0) + taps[:, 1]]

    row = tapped(routing.seen)
    if wiring.state_size:
        heard = tapped(routing.heard)
        if routing.differenced:
            heard -= tapped(routing.heard + np.array([1, 0]))
        state = Node("state", wiring.state_size)
        before = state if signals.rest is None else if_at_most(program.age, 0, state.like(signals.rest), state)
        program.updates[state] = _renewed(reservoir, before, heard)
        if signals.heard_from:
            program.updates[state] = if_at_most(signals.heard_from, program.age, program.updates[state], 0)
        row = concatenated(_features(wiring, program.updates[state]), row)
    outputs = row.times(readout.coef) + readout.intercept
    if recent.size:
        own, measured = scaled(outputs, routing.feedback), signals.measured
        if signals.trust:
            measured = own + (measured - own) * signals.trust
        program.updates[recent] = concatenated(inputs, measured.otherwise(own), earlier[:-columns])
    return outputs
