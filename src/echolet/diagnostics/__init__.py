"""What a given reservoir can do, and advice on choosing one."""

from echolet.diagnostics.capacity import ProcessingCapacity, processing_capacity
from echolet.diagnostics.design import Design, DesignOption, design
from echolet.diagnostics.diagnosis import Diagnosis, diagnose
from echolet.diagnostics.dynamics import Stability, stability
from echolet.diagnostics.memory import MemoryCurve, memory_curve
from echolet.diagnostics.separation import SeparationSpectrum, separation_spectrum

__all__ = [
    "Design",
    "DesignOption",
    "Diagnosis",
    "MemoryCurve",
    "ProcessingCapacity",
    "SeparationSpectrum",
    "Stability",
    "design",
    "diagnose",
    "memory_curve",
    "processing_capacity",
    "separation_spectrum",
    "stability",
]
