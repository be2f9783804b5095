"""Whether a driven reservoir forgets where it started, and how hard its units are driven."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from echolet._support.arrays import Array, generator
from echolet._support.threads import one_blas_thread
from echolet.diagnostics.system import STEPS, System, as_system

_MERGED = 1e-6  # of the distance at the start
_FLAT_SLOPE = 1 - 0.95**2  # of the steepest. It is that of tanh where its value is 0.95.
_STRETCHES = 12  # of the run, whose scatter gives the exponent's standard error


@dataclass(frozen=True)
class Stability:
    """What small and large changes of the state come to along a driven run.

    Attributes
    ----------
    lyapunov_exponent : float
        The largest one, given the drive: the mean growth a step of the logarithm of a small change of the state.
    echo_state : bool or None
        Whether runs from four starts came a million times closer. None if they were still closing at the end.
    forgetting_steps : int or None
        The steps that took, which is a safe washout.
    saturation : float
        The share of activations where their function is nearly flat: for tanh, beyond 0.95 in size.
    meaning : str
        A sentence each on the exponent, the starts and the saturation.
    lyapunov_error : float
        The exponent's standard error over drives of the same kind. It is 0 for linear units, whose exponent is exact.
    """

    lyapunov_exponent: float
    echo_state: bool | None
    forgetting_steps: int | None
    saturation: float
    meaning: str
    lyapunov_error: float = np.nan


def stability(subject: Any, data: Any = None, *, random_state: int | None = 0) -> Stability:
    """The conditional Lyapunov exponent, an echo-state test and the saturation. See ``diagnose`` for the arguments.

    Examples
    --------
    >>> from echolet import Reservoir
    >>> stability(Reservoir(50)).echo_state, stability(Reservoir(50, spectral_radius=5)).echo_state
    (True, False)
    """
    system, rng = as_system(subject, data, random_state), generator(random_state)
    system.needs_units("Stability")
    with one_blas_thread(), np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        if system.linear:
            exponent, error, saturation = float(np.log(system.radius())), 0.0, 0.0
        else:
            exponent, error, saturation = _along_run(system, rng)
        gaps = _gaps(system, rng)
    steps = int(np.argmax(gaps < _MERGED)) + 1 if (gaps < _MERGED).any() else None
    quarters = np.array_split(gaps, 4)
    closing = steps is None and exponent < 0 and quarters[3].max() < (1 - _MERGED) * quarters[1].min()
    echo_state = None if closing else steps is not None
    sentences = _on_exponent(exponent), _on_starts(echo_state, steps or len(gaps)), _on_saturation(system, saturation)
    return Stability(exponent, echo_state, steps, saturation, " ".join(sentences), error)


def _along_run(system: System, rng: np.random.Generator) -> tuple[float, float, float]:
    """The exponent, its error and the saturation. The first tenth of the run lets the change find its course."""
    change, growth, flat = rng.standard_normal((system.units, 1)), [], []
    for slope in system.slopes():
        change = system.carry(change, slope)
        size = linalg.norm(change[:, 0], check_finite=False)
        change /= size or 1.0
        growth.append(size)
        flat.append(np.count_nonzero(system.steepness(slope) < _FLAT_SLOPE))
    settled = slice(max(1, len(growth) // 10), None)
    rates = np.log(growth[settled])
    means = [stretch.mean() for stretch in np.array_split(rates, min(_STRETCHES, len(rates)))]
    error = float(np.std(means, ddof=1) / np.sqrt(len(means))) if np.isfinite(means).all() else 0.0
    return float(rates.mean()), error, float(np.mean(flat[settled]) / system.units)


def _gaps(system: System, rng: np.random.Generator) -> Array:
    """The widest gap at any unit between the runs, step by step until they merge, as a share of the first."""
    corner = rng.choice([-1.0, 1.0], system.units)
    starts = np.array([np.zeros(system.units), corner, -corner, rng.uniform(-1, 1, system.units)])
    # Between linear runs the input cancels, and a large one would only drown the gap in rounding.
    drive, parts = np.zeros((STEPS, system.drive.shape[1])) if system.linear else system.drive, []
    for states in system.run(drive, starts):
        parts.append(np.ptp(states[:, :, : system.units], axis=0).max(axis=1) / 2)
        if (parts[-1] < _MERGED).any():
            break
    return np.concatenate(parts)


def _on_exponent(exponent: float) -> str:
    if exponent == -np.inf:
        return "A small change of the state vanishes altogether."
    if abs(exponent) < 1e-9:
        return "A small change of the state neither grows nor fades."
    verb = "halves" if exponent < 0 else "doubles"
    return f"A small change of the state {verb} every {np.log(2) / abs(exponent):,.1f} steps."


def _on_starts(echo_state: bool | None, steps: int) -> str:
    if echo_state is None:
        return (
            f"Runs from different starts are still closing after {steps:,} steps, so some units remember for longer. "
            "That matters only as far as the readout relies on them."
        )
    if echo_state:
        return f"Runs from different starts agree by step {steps:,}, so the state then depends on the input alone."
    return f"Runs from different starts still differ after {steps:,} steps: lower spectral_radius."


def _on_saturation(system: System, saturation: float) -> str:
    if system.linear:
        return "Linear units do not saturate."
    if system.activation not in ("tanh", "sigmoid", "softsign"):
        return f"{saturation:.0%} of activations lie where {system.activation} is flat."
    advice = ": lower input_scaling or spectral_radius unless the task needs switches" if saturation > 0.5 else ""
    return f"{saturation:.0%} of activations lie on the flat ends of {system.activation}{advice}."
