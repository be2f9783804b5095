"""A regressor for export: the twin of its stream."""

from echolet.engine.task import Readout
from echolet.export.graph import Node, Program, if_at_most
from echolet.export.loop import Signals, closed_loop, scaled
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.startup import side_by_side


def regressor_program(fitted: RegressorFit) -> Program:
    if not isinstance(fitted.readout, Readout):
        raise ValueError(f"The readout {type(fitted.readout.estimator).__name__} cannot be exported, only ridge.")
    (layout, channels), startup = fitted.input_layout(), fitted.startup
    program = Program(layout.labels(channels), fitted.outputs.labels(fitted.count), startup.settle if startup else 0)
    measured = scaled(program.measured, fitted.feedback) if len(fitted.feedback.size) else program.measured
    signals = Signals(scaled(program.inputs, fitted.scaling), measured)

    def outputs(readout: Readout) -> Node:
        return closed_loop(program, signals, fitted.reservoir, fitted.routing, readout)

    if startup is None:
        program.output = outputs(fitted.readout)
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
