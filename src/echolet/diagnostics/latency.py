"""By how many rows measured states trail the inputs that drove them."""

import numpy as np
from scipy import signal, stats

from echolet._support.arrays import Array
from echolet.diagnostics.glitches import beyond_fence, unit_groups
from echolet.engine.scaling import Scaling

_FALSE_ALARM = 1e-6  # the chance that any shift passes by luck. It is small because a wrong latency spoils every lag.
_FAINT = 0.01  # of the strongest response: less does not count as its start
_OWN_ROWS = 500  # a shorter run shows the start of its response too faintly, and takes the latency of all together
_ROUNDING = 1e-10  # of the largest eigenvalue of a covariance


def find_latencies(states: list[Array], inputs: list[Array], memory: int, tail: float) -> list[int]:
    """For each run, the shift at which the states first respond. It is 0 if they respond at none.

    The response may start up to ``memory`` lags before its peak.
    """
    ends = np.cumsum([len(run) for run in inputs])[:-1]
    whitened = np.split(_whitened(np.concatenate(states), tail), ends)
    probes = np.split(_probes(np.concatenate(inputs)), ends)
    longest = max(map(len, inputs))
    pooled, total, own = np.zeros((2 * longest - 1, whitened[0].shape[1], 2)), 0, []
    for units, probe in zip(whitened, probes, strict=True):
        products = signal.fftconvolve(units[:, :, None], probe[::-1, None, :], axes=0)
        rows = int(np.count_nonzero(units.any(axis=1)))
        own.append(_onset(products, rows, memory) if rows >= _OWN_ROWS else None)
        pooled[longest - len(units) : longest + len(units) - 1] += products
        total += rows
    shared = _onset(pooled, total, memory) or 0
    return [shared if latency is None else latency for latency in own]


def _whitened(states: Array, tail: float) -> Array:
    """Uncorrelated mixtures of the units, of variance 1. Rows with a gap or a wild value are 0."""
    states = states[:, unit_groups(states)[0]]
    usable = ~(np.isnan(states) | beyond_fence(states, tail)).any(axis=1)
    standard = Scaling.of(states[usable]).apply(states[usable])
    variances, directions = np.linalg.eigh(standard.T @ standard / len(standard))
    whitened = np.zeros(states.shape)
    whitened[usable] = standard @ directions / np.sqrt(variances + _ROUNDING * max(variances[-1], 1))
    return whitened


def _probes(inputs: Array) -> Array:
    """The inputs' ranks, which have no heavy tail, and their squares, for a device that ignores the sign."""
    known = ~np.isnan(inputs)
    ranks = stats.rankdata(inputs[known])
    powers = np.column_stack([ranks, (ranks - ranks.mean()) ** 2])
    probes = np.zeros((len(inputs), 2))
    probes[known] = Scaling.of(powers).apply(powers)
    return probes


def _onset(products: Array, rows: int, memory: int) -> int | None:
    """``products`` is (shifts, units, probes), with shift 0 in the middle. By luck, a strength is chi-squared."""
    shifts, units, probes = products.shape
    strengths = np.sum(products**2, axis=1).max(axis=1) / rows
    luck = stats.chi2.isf(_FALSE_ALARM / (shifts * probes), units)
    peak = int(strengths.argmax())
    if strengths[peak] <= luck:
        return None
    first = max(0, peak - memory)
    responds = strengths[first : peak + 1] > luck + _FAINT * (strengths[peak] - luck)
    return first + int(responds.argmax()) - shifts // 2
