"""The simulator: a measured system's outputs from its inputs and its own past outputs."""

from echolet.models.simulator.estimator import ESNSimulator
from echolet.models.simulator.stream import SimulatorStream

__all__ = ["ESNSimulator", "SimulatorStream"]
