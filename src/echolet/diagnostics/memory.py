"""How well each past input can be read back from the state."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, signal

from echolet._support.arrays import Array, generator
from echolet._support.checks import check_flag
from echolet._support.threads import one_blas_thread
from echolet.diagnostics.measured import Measured, Record, check_no_latency, is_measured
from echolet.diagnostics.recall import UNSTABLE, Recall, Scores, is_unstable, threshold
from echolet.diagnostics.system import System, as_system

MAX_SUBSPACE_UNITS = 2000
_STEPS = 3000
_BLOCK = 50  # lags tried at a time
_LONGEST = 4000  # lags of an exact curve
_NEGLIGIBLE = 1e-6
_SLOW = 0.1  # a leak rate
_NO_NEW_DIRECTION = 1e-10


@dataclass(frozen=True)
class MemoryCurve:
    """The share of an independent input's variance that a linear readout recovers, lag by lag.

    Attributes
    ----------
    curve : array
        From lag 0, the present input, to where nothing more is recalled.
    capacity : float
        The sum over all lags from 1 on. NaN, with an empty curve, for unstable linear units.
    method : {"subspace", "simulation", "measurement"}
    meaning : str
    error : float
        The standard error of the capacity over draws of the input. It is 0 for the exact curve.
    record : Record or None
        The latency, glitches and gaps of measured states.
    """

    curve: Array
    capacity: float
    method: str
    meaning: str
    error: float = np.nan
    record: Record | None = None


def memory_curve(
    subject: Any,
    data: Any = None,
    *,
    channel: int = 0,
    simulate: bool = False,
    latency: int | None = None,
    random_state: int | None = 0,
) -> MemoryCurve:
    """The memory curve and capacity of one channel, without the bias of summed sample correlations.

    Up to 2,000 linear units get the curve that exact arithmetic would give, unless ``simulate`` asks what a fitted
    readout reaches. Others are simulated and scored on held-out steps. See ``diagnose`` for the other arguments.
    ``subject`` may also be measured states (steps, units), with the independent inputs that drove them as ``data``.
    Those may be lists of runs, and may hold NaN. Glitches are left out, and the ``latency`` is found unless given.

    Examples
    --------
    >>> from echolet import Reservoir
    >>> memory_curve(Reservoir(1, spectral_radius=0)).capacity
    0.0
    >>> round(memory_curve(Reservoir(30, activation="linear")).capacity, 6)
    29.0
    """
    simulate = check_flag("simulate", simulate)
    if is_measured(subject):
        with one_blas_thread():
            return _measured_curve(Measured.of(subject, data, channel, latency))
    check_no_latency(latency)
    system = as_system(subject, data, random_state)
    channel, rng = system.channel(channel), generator(random_state)
    exact = (
        system.linear and not (simulate or system.polynomial or system.fed_back) and system.units <= MAX_SUBSPACE_UNITS
    )
    method = "subspace" if exact else "simulation"
    with one_blas_thread():
        if system.linear and is_unstable(system.radius()):
            return MemoryCurve(np.empty(0), np.nan, method, UNSTABLE)
        if exact:
            curve, capacity = _subspace_curve(system, channel)
            error = 0.0
            caveat = " That takes exact arithmetic: a fitted readout may reach far less."
        else:
            recall = Recall.simulated(system, channel, _STEPS, rng)
            scores = _scores_by_lag(recall, to_the_end=False)
            curve, error = _trimmed(scores.values), scores.error(first=1)
            capacity = float(curve[1:].sum())
            caveat = recall.caveat
    meaning = _meaning(curve, capacity, error, system.features)
    if capacity:
        meaning += caveat
    elif (system.leak < _SLOW).any():
        meaning += " Units that leak this slowly can still follow the average of many."
    return MemoryCurve(curve, capacity, method, meaning, error)


def _measured_curve(measured: Measured) -> MemoryCurve:
    recall = Recall.measured(measured)
    scores = _scores_by_lag(recall, to_the_end=True)  # a device may echo an input long after it seemed forgotten
    curve, error = _trimmed(scores.values), scores.error(first=1)
    capacity = float(curve[1:].sum())
    meaning = _meaning(curve, capacity, error, recall.features) + recall.caveat + measured.record.remarks()
    if curve[-1]:
        meaning += f" The record is too short to look past lag {recall.longest}."
    return MemoryCurve(curve, capacity, "measurement", meaning, error, measured.record)


def _subspace_curve(system: System, channel: int) -> tuple[Array, float]:
    """The diagonal of the projector onto the row space of K = [w, A w, A^2 w, ...], and its sum past lag 0.

    That this is the memory curve is the subspace method of Ballarin, Grigoryeva and Ortega (arXiv:2305.01457). K is
    too ill-conditioned to factor, but its rows span the sequences lambda^k for the eigenvalues that the input reaches.
    The complement of that space is spanned by the shifts of h, the impulse response of the all-pass filter with those
    poles, and the shifts are orthonormal. So the diagonal is 1 - cumsum(h^2), and its sum is the number of poles.
    """
    poles = _reached_eigenvalues(system, channel)
    response = signal.unit_impulse(_LONGEST, dtype=complex)
    response[1:] = 1e-100  # keeps the tail clear of subnormal numbers, which are slow
    for pole in poles:
        response = signal.lfilter([-np.conj(pole), 1], [1, -pole], response)
    curve = np.maximum(1 - np.cumsum(np.abs(response) ** 2), 0)
    return _trimmed(curve), float(len(poles) - curve[0])


def _reached_eigenvalues(system: System, channel: int) -> Array:
    """Arnoldi's iteration from the input weights, until it finds no new direction."""
    basis, hessenberg = np.empty((system.units,) * 2), np.zeros((system.units + 1, system.units))
    vector, rank, scale = system.response(channel)[:, 0], 0, 0.0
    while rank < system.units and linalg.norm(vector) > _NO_NEW_DIRECTION * scale:
        basis[rank] = vector / linalg.norm(vector)
        vector, known = system.carry(basis[rank, :, None])[:, 0], basis[: rank + 1]
        scale = max(scale, linalg.norm(vector))
        for _ in range(2):  # the second pass removes what rounding left of the first
            parts = known @ vector
            vector -= parts @ known
            hessenberg[: rank + 1, rank] += parts
        hessenberg[rank + 1, rank] = linalg.norm(vector)
        rank += 1
    return np.linalg.eigvals(hessenberg[:rank, :rank])


def _scores_by_lag(recall: Recall, *, to_the_end: bool) -> Scores:
    lags, parts = [(lag,) for lag in range(recall.longest + 1)], []
    for first in range(0, len(lags), _BLOCK):
        parts.append(recall.scores(lags[first : first + _BLOCK], threshold(recall.longest)))
        if not (to_the_end or parts[-1].values.any()):
            break
    return Scores.joined(parts)


def _trimmed(curve: Array) -> Array:
    """Up to the first lag past the last one that is recalled."""
    return curve[: np.flatnonzero(curve > _NEGLIGIBLE).max(initial=0) + 2]


def _meaning(curve: Array, capacity: float, error: float, units: int) -> str:
    if not capacity:
        return "No earlier input can be read back from the state."
    half = np.flatnonzero(curve >= 0.5).max(initial=0)
    reach = f"back to lag {half:,}" if half else "at no earlier lag"
    held = f"{capacity:,.2f} +- {error:.2f}" if error else f"{capacity:,.1f}"
    return (
        f"The state holds {held} earlier inputs' worth, of at most {units:,}. "
        f"A linear readout recovers half an input's variance or more {reach}."
    )
