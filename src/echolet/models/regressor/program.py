"""A regressor for export: the twin of its stream."""

import numpy as np

from echolet.engine.task import Readout
from echolet.export.graph import Node, Program, concatenated, if_at_most
from echolet.export.loop import Signals, closed_loop, scaled
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.inlet import Inlet
from echolet.models.regressor.startup import side_by_side


def regressor_program(fitted: RegressorFit) -> Program:
    if not isinstance(fitted.readout, Readout):
        raise ValueError(f"The readout {type(fitted.readout.estimator).__name__} cannot be exported, only ridge.")
    (layout, channels), startup = fitted.input_layout(), fitted.startup
    names = fitted.inlet.labels if fitted.inlet else layout.labels(channels)
    program = Program(names, fitted.outputs.labels(fitted.count), startup.settle if startup else 0)
    measured = scaled(program.measured, fitted.feedback) if len(fitted.feedback.size) else program.measured
    inputs = _heard(program, fitted.inlet) if fitted.inlet else program.inputs
    signals = Signals(scaled(inputs, fitted.scaling), measured, rest=fitted.outset.rest if fitted.outset else None)

    def outputs(readout: Readout) -> Node:
        return closed_loop(program, signals, fitted.reservoir, fitted.routing, readout)

    if startup is None:
        output, floor = outputs(fitted.readout), fitted.floor
        program.output = if_at_most(floor, output, output, floor) if np.isfinite(floor).any() else output
        return program
    if fitted.shadow:
        main, fallback = outputs(fitted.readout), outputs(startup.fallback)
    else:
        both = outputs(side_by_side(fitted.readout, startup.fallback))
        main, fallback = both[: fitted.count], both[fitted.count :]
    believed = if_at_most(main - fallback, startup.limit, main, fallback)
    believed = if_at_most(fallback - main, startup.limit, believed, fallback)
    program.output = if_at_most(startup.settle + startup.handover, program.age, believed, fallback)
    return program


def _heard(program: Program, inlet: Inlet) -> Node:
    """The inputs with their gaps filled, and then the cosines and the sines of the phases."""
    count = inlet.channels
    excess = Node("state", count)  # of the last inputs over their means
    inputs = program.inputs[:count].otherwise(excess * inlet.persistence + inlet.mean)
    program.updates[excess] = inputs - inlet.mean
    if not inlet.pace.cycles:
        return inputs
    last = Node("state", len(inlet.pace.cycles))
    turned = last + inlet.pace.turns
    program.updates[last] = program.inputs[count:].otherwise(if_at_most(1, turned, turned - 1, turned))
    angles = program.updates[last] * (2 * np.pi)
    return concatenated(inputs, (angles + np.pi / 2).with_("sin"), angles.with_("sin"))
