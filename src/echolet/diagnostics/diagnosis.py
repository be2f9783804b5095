"""All the diagnostics of one reservoir, as text or as JSON."""

import dataclasses
import json
import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.checks import check_integer
from echolet._support.text import counted
from echolet.diagnostics.capacity import MAX_DEGREE, ProcessingCapacity, processing_capacity
from echolet.diagnostics.dynamics import Stability, stability
from echolet.diagnostics.memory import MemoryCurve, memory_curve
from echolet.diagnostics.separation import SeparationSpectrum, separation_spectrum
from echolet.diagnostics.system import as_system


@dataclass(frozen=True)
class Diagnosis:
    """What ``diagnose`` found. Print it for the figures and what they mean."""

    units: int
    activation: str
    drive: str
    channel: int
    separation: SeparationSpectrum
    memory: MemoryCurve
    processing: ProcessingCapacity
    stability: Stability

    def to_json(self) -> str:
        """Every field. A number that is not finite becomes null."""
        return json.dumps(_plain(dataclasses.asdict(self)), indent=2, allow_nan=False)

    def __str__(self) -> str:
        degrees = ", ".join(f"{value:.1f} at degree {degree}" for degree, value in self.processing.by_degree.items())
        verdict = {True: "passed", False: "failed", None: "undecided"}[self.stability.echo_state]
        exponent = f"{self.stability.lyapunov_exponent:.3g}"
        if self.stability.lyapunov_error:
            exponent += f" +- {self.stability.lyapunov_error:.2g}"
        sections = {
            f"Separation: dominance ratio {_figure(self.separation.dominance, '.3f')}": self.separation.meaning,
            f"Memory: capacity {_figure(self.memory.capacity, '.1f')}, by {self.memory.method}": self.memory.meaning,
            f"Processing capacity: {degrees or 'undefined'}": self.processing.meaning,
            f"Stability: Lyapunov exponent {exponent}, echo-state test {verdict}, "
            f"saturation {self.stability.saturation:.0%}": self.stability.meaning,
        }
        units = counted(self.units, f"{self.activation} unit")
        parts = (f"{title}\n{textwrap.indent(textwrap.fill(text, 98), '  ')}" for title, text in sections.items())
        return "\n\n".join([f"{units} driven by {self.drive}, probed on channel {self.channel}.", *parts])


def diagnose(
    subject: Any, data: Any = None, *, lags: int = 10, degree: int = 3, channel: int = 0, random_state: int | None = 0
) -> Diagnosis:
    """Measure the separation, memory, processing capacity and stability of one reservoir.

    Parameters
    ----------
    subject : Reservoir, fitted model, or the path of a run folder or a saved model
        It is left unchanged. A reservoir need not be fitted.
    data : series, optional
        The input, which a model scales as it did in training. The last 2,000 steps of the longest sequence are used.
        Unless given, a forecaster is driven by its own series, and anything else by noise.
    lags : int
        The separation spectrum covers the present input and so many before it.
    degree : int
        The highest degree of the processing capacity.
    channel : int
        The input channel whose separation, memory and processing capacity are measured.
    random_state : int or None
        Seeds the noise and the starting states, not the weights.
    """
    check_integer("degree", degree, 1, MAX_DEGREE)
    system = as_system(subject, data, random_state)
    return Diagnosis(
        system.units,
        system.activation,
        system.source,
        system.channel(channel),
        separation_spectrum(system, lags=lags, channel=channel),
        memory_curve(system, channel=channel, random_state=random_state),
        processing_capacity(system, degree=degree, channel=channel, random_state=random_state),
        stability(system, random_state=random_state),
    )


def _figure(value: float, style: str) -> str:
    return "undefined" if math.isnan(value) else format(value, style)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return None if isinstance(value, float) and not math.isfinite(value) else value
