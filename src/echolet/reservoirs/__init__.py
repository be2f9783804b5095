"""Random weights and the compiled state update."""

from echolet.reservoirs.reservoir import Reservoir
from echolet.reservoirs.stream import ReservoirStream

__all__ = ["Reservoir", "ReservoirStream"]
