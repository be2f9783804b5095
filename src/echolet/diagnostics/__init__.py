"""What a given reservoir or closed loop can do, and advice on choosing one."""

from echolet.diagnostics.capacity import ProcessingCapacity, processing_capacity
from echolet.diagnostics.design import Design, DesignOption, design
from echolet.diagnostics.diagnosis import Diagnosis, diagnose
from echolet.diagnostics.dynamics import Stability, stability
from echolet.diagnostics.free_run import climate, kaplan_yorke_dimension, lyapunov_spectrum, valid_time
from echolet.diagnostics.memory import MemoryCurve, memory_curve
from echolet.diagnostics.separation import SeparationSpectrum, separation_spectrum
from echolet.validation.climate import Climate

__all__ = [
    "Climate",
    "Design",
    "DesignOption",
    "Diagnosis",
    "MemoryCurve",
    "ProcessingCapacity",
    "SeparationSpectrum",
    "Stability",
    "climate",
    "design",
    "diagnose",
    "kaplan_yorke_dimension",
    "lyapunov_spectrum",
    "memory_curve",
    "processing_capacity",
    "separation_spectrum",
    "stability",
    "valid_time",
]
