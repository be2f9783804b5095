"""What a given reservoir or closed loop can do, and advice on choosing one."""

from echolet.diagnostics.capacity import ProcessingCapacity, processing_capacity
from echolet.diagnostics.design import Design, DesignOption, design
from echolet.diagnostics.diagnosis import Diagnosis, diagnose
from echolet.diagnostics.dynamics import Stability, stability
from echolet.diagnostics.free_run import climate, kaplan_yorke_dimension, lyapunov_spectrum, valid_time
from echolet.diagnostics.measured import Record
from echolet.diagnostics.memory import MemoryCurve, memory_curve
from echolet.diagnostics.separation import SeparationSpectrum, separation_spectrum
from echolet.diagnostics.series_design import SeriesDesign, design_for, predict_error
from echolet.diagnostics.sweep import Bifurcation, bifurcation
from echolet.diagnostics.time_scales import TimeScales, time_scales
from echolet.validation.climate import Climate

__all__ = [
    "Bifurcation",
    "Climate",
    "Design",
    "DesignOption",
    "Diagnosis",
    "MemoryCurve",
    "ProcessingCapacity",
    "Record",
    "SeparationSpectrum",
    "SeriesDesign",
    "Stability",
    "TimeScales",
    "bifurcation",
    "climate",
    "design",
    "design_for",
    "diagnose",
    "kaplan_yorke_dimension",
    "lyapunov_spectrum",
    "memory_curve",
    "predict_error",
    "processing_capacity",
    "separation_spectrum",
    "stability",
    "time_scales",
    "valid_time",
]
