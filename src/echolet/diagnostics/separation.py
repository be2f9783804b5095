"""How evenly one reservoir keeps its recent inputs apart."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet._support.threads import one_blas_thread
from echolet.diagnostics.measured import Measured, Record, check_no_latency, is_measured
from echolet.diagnostics.system import System, as_system

MAX_LAGS = 200
_MOMENTS = 16  # steps of a driven run that are averaged over
_ROWS_PER_LAG = 16  # of a measured record
_FURTHER_LAGS = 100  # join the regression, so that their effects do not count as noise
VISIBLE = 1e-6  # of the largest eigenvalue: a thousandth of the distance


@dataclass(frozen=True)
class SeparationSpectrum:
    """The eigenvalues of K'K, where column l of K is the state's response to the input l steps earlier.

    Attributes
    ----------
    eigenvalues : array (lags + 1,)
        Largest first. For nonlinear units, those of the mean of K'K along the driven run. For measured states, K is
        the mean response, and what noise could explain is 0.
    dominance : float
        The largest eigenvalue's share of their sum, from 1 / (lags + 1) to 1. NaN if no unit hears the input.
    linear_eigenvalues, linear_dominance
        The same with the activation replaced by the identity, which is what the theory of separation describes.
    meaning : str
    record : Record or None
        The latency, glitches and gaps of measured states.
    """

    eigenvalues: Array
    dominance: float
    linear_eigenvalues: Array
    linear_dominance: float
    meaning: str
    record: Record | None = None


def separation_spectrum(
    subject: Any,
    data: Any = None,
    *,
    lags: int = 10,
    channel: int = 0,
    latency: int | None = None,
    random_state: int | None = 0,
) -> SeparationSpectrum:
    """How far apart the state moves for differences in the present value of a channel and the ``lags`` before it.

    See ``diagnose`` for the arguments. ``subject`` may also be measured states (steps, units), as for ``memory_curve``.

    Examples
    --------
    >>> from echolet import Reservoir
    >>> separation_spectrum(Reservoir(20, spectral_radius=0)).dominance
    1.0
    """
    lags = check_integer("lags", lags, 1, MAX_LAGS)
    if is_measured(subject):
        with one_blas_thread():
            measured = Measured.of(subject, data, channel, latency)
            own = _measured_spectrum(measured, lags)
        meaning = _meaning(own, None) + measured.record.remarks()
        return SeparationSpectrum(own, _dominance(own), own, _dominance(own), meaning, measured.record)
    check_no_latency(latency)
    system = as_system(subject, data, random_state)
    system.needs_units("The separation spectrum")
    channel = system.channel(channel)
    if not system.linear and lags >= len(system.drive):
        raise ValueError(f"lags={lags} is too many for {len(system.drive)} steps. Lower it or pass longer data.")
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        linear = _spectrum([_linear_responses(system, channel, lags)], lags)
        own = linear if system.linear else _spectrum(_driven_responses(system, channel, lags), lags)
    return SeparationSpectrum(
        own, _dominance(own), linear, _dominance(linear), _meaning(own, None if system.linear else linear)
    )


def _measured_spectrum(measured: Measured, lags: int) -> Array:
    """K by regression on each half of the record. Their errors are independent, so their product has no bias."""
    steps = len(measured.states)
    if (room := min(steps // _ROWS_PER_LAG, measured.longest)) <= lags:
        raise ValueError(f"lags={lags} is too many for {steps} usable steps. Lower it or pass a longer record.")
    reach = min(room, lags + _FURTHER_LAGS)
    filled = np.nan_to_num(measured.inputs, nan=float(np.nanmean(measured.inputs)))  # adds noise, and no bias
    rows = filled[measured.places[:, None] - np.arange(reach + 1)]
    first, second = (
        np.linalg.lstsq(inputs - inputs.mean(axis=0), states - states.mean(axis=0))[0][: lags + 1]
        for inputs, states in zip(np.array_split(rows, 2), np.array_split(measured.states, 2), strict=True)
    )
    eigenvalues = np.linalg.eigvalsh(first @ second.T + second @ first.T)[::-1] / 2
    chance = linalg.svdvals(first - second)[0] ** 2
    return np.where(eigenvalues > chance, eigenvalues, 0.0)


def _linear_responses(system: System, channel: int, lags: int) -> Array:
    columns = [system.response(channel)]
    for _ in range(lags):
        columns.append(system.carry(columns[-1]))
    return np.hstack(columns)


def _driven_responses(system: System, channel: int, lags: int) -> Iterator[Array]:
    """K at moments spread over the run, past its first tenth."""
    steps = len(system.drive)
    moments = set(np.linspace(max(lags, steps // 10), steps - 1, _MOMENTS).astype(int).tolist())
    recent: deque[Array] = deque(maxlen=lags + 1)
    for step, latest in enumerate(system.slopes()):
        recent.append(latest)
        if step in moments:
            responses = np.empty((system.units, 0))
            for slope in recent:
                responses = np.column_stack([system.response(channel, slope), system.carry(responses, slope)])
            yield responses


def _spectrum(responses: Iterable[Array], lags: int) -> Array:
    """The eigenvalues of the mean K'K, from triangular factors: forming K'K would lose half the digits."""
    factors = np.stack([np.linalg.qr(np.vstack([each, np.zeros((lags + 1,) * 2)]), mode="r") for each in responses])
    if not np.isfinite(np.sum(factors**2)):
        raise ValueError(f"The response to an input overflows within lags={lags}. Lower lags or spectral_radius.")
    return linalg.svdvals(np.vstack(list(factors))) ** 2 / len(factors)


def _dominance(eigenvalues: Array) -> float:
    return float(eigenvalues[0] / eigenvalues.sum()) if eigenvalues[0] else np.nan


def _meaning(own: Array, linear: Array | None) -> str:
    if not own[0]:
        return "The state does not respond to this channel, so no two of its series are kept apart."
    count, visible = len(own), np.count_nonzero(own > VISIBLE * own[0])
    aside = "" if linear is None else f", and linear units would give {_dominance(linear):.0%}"
    return (
        f"One pattern in the last {count} inputs takes {_dominance(own):.0%} of the separation "
        f"(an even share is {1 / count:.1%}{aside}). "
        f"{visible} of the {count} patterns move the state at least a thousandth as far as that one."
    )
