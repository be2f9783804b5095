"""A simulator for export: the twin of ``Simulating`` and ``Blend.answer``."""

import itertools
from typing import Any

import numpy as np

from echolet.engine.task import Readout
from echolet.export.graph import Node, Program, concatenated, constant, if_at_most, median
from echolet.export.loop import Signals, closed_loop, scaled, unscaled
from echolet.models.simulator.fitted import SimulatorFit


def _least(a: Node, b: Any) -> Node:
    return if_at_most(a, b, a, b)


def _greatest(a: Node, b: Any) -> Node:
    return if_at_most(b, a, a, b)


def _signals(program: Program, fitted: SimulatorFit) -> Signals:
    ensemble, count = fitted.ensemble, program.inputs.size
    both = scaled(concatenated(program.inputs, program.measured), fitted.scaling)
    inputs, measured = both[:count], both[count:]
    steady = concatenated(constant(1), inputs).times(ensemble.rest)
    opening = measured.otherwise(_least(_greatest(steady, ensemble.blend.low), ensemble.blend.high))
    known = if_at_most(measured, measured, measured.like(1), 0).times(np.ones((1, measured.size)))
    rows = Node("state", 1)  # with a measurement, after the settling
    program.updates[rows] = rows + if_at_most(ensemble.settle, program.age, _least(known, 1), 0)
    trust = if_at_most(program.updates[rows], ensemble.warm, constant(1), ensemble.trust)
    return Signals(
        inputs, if_at_most(ensemble.settle, program.age, measured, opening), concatenated(inputs, opening), trust
    )


def simulator_program(fitted: SimulatorFit) -> Program:
    ensemble, blend = fitted.ensemble, fitted.ensemble.blend
    names = fitted.inputs.labels(len(fitted.seen.low)), fitted.outputs.labels(len(blend.low))
    program = Program(*names, ensemble.settle)
    signals = _signals(program, fitted)
    linears, *committees = (
        [closed_loop(program, signals, own.reservoir, own.orders.routing, Readout.of(each)) for each in own.matrices]
        for own in ensemble.committees
    )
    answer = linear = median(linears)
    if committees:
        lowest, highest = _least(linear, blend.low) - blend.margin, _greatest(linear, blend.high) + blend.margin
        tamed = [
            if_at_most(lowest, own, if_at_most(own, highest, own, linear), linear)
            for own in itertools.chain(*committees)
        ]
        answer += (median(tamed) - linear) * blend.share
    program.output = unscaled(answer, fitted.units)
    return program
