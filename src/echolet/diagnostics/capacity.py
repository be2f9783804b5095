"""Information processing capacity: which polynomials of past inputs a linear readout can compute."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import generator
from echolet._support.checks import check_integer
from echolet._support.threads import one_blas_thread
from echolet.diagnostics.measured import Measured, is_measured
from echolet.diagnostics.recall import UNSTABLE, WASHOUT, Recall, is_unstable, threshold
from echolet.diagnostics.system import as_system

MAX_DEGREE = 7
_STEPS = 12_000
_TARGETS = WASHOUT  # the most that are tried for one degree
_BLOCK = 100  # targets tried at a time
_QUIET_LAGS = 10  # a degree is given up after so many lags, and a block of targets, with nothing found


@dataclass(frozen=True)
class ProcessingCapacity:
    """R^2 summed over products of Legendre polynomials of past inputs. The sum cannot truly exceed the units.

    Attributes
    ----------
    by_degree : dict
        The sum for each total degree. Degree 1 is the memory capacity with lag 0 included.
    total : float
        NaN, with no degrees, for unstable linear units.
    threshold : float
        The standard errors by which a target had to beat chance to be counted.
    meaning : str
    """

    by_degree: dict[int, float]
    total: float
    threshold: float
    meaning: str


def processing_capacity(
    subject: Any, data: Any = None, *, degree: int = 3, channel: int = 0, random_state: int | None = 0
) -> ProcessingCapacity:
    """The capacity for each degree up to ``degree``, on held-out steps. See ``diagnose`` for the arguments.

    ``subject`` may also be measured states (steps, units), with the independent inputs that drove them as ``data``.

    Examples
    --------
    >>> from echolet import Reservoir
    >>> found = processing_capacity(Reservoir(3, activation="linear", spectral_radius=0.5))
    >>> round(found.by_degree[1], 1), found.by_degree[2]
    (3.0, 0.0)
    """
    degrees = range(1, check_integer("degree", degree, 1, MAX_DEGREE) + 1)
    bar = threshold(_TARGETS * len(degrees))
    with one_blas_thread():
        if is_measured(subject):
            recall = Recall.measured(Measured.of(subject, data, channel))
        else:
            system = as_system(subject, data, random_state)
            channel = system.channel(channel)
            if system.linear and is_unstable(system.radius()):
                return ProcessingCapacity({}, np.nan, bar, UNSTABLE)
            recall = Recall.simulated(system, channel, _STEPS, generator(random_state))
        by_degree = {each: _of_degree(recall, each, bar) for each in degrees}
    meaning = _meaning(by_degree, recall.features) + recall.caveat
    return ProcessingCapacity(by_degree, sum(by_degree.values()), bar, meaning)


def _of_degree(recall: Recall, degree: int, bar: float) -> float:
    """A target is a multiset of lags: one that occurs k times gives its input's polynomial of degree k."""
    delayed = {power: recall.delayed(power) for power in range(1, degree + 1)}
    by_oldest_lag = (
        (*newer, oldest)
        for oldest in range(recall.longest + 1)
        for newer in itertools.combinations_with_replacement(range(oldest + 1), degree - 1)
    )
    total, oldest_found = 0.0, 0
    for _ in range(_TARGETS // _BLOCK):
        if not (block := list(itertools.islice(by_oldest_lag, _BLOCK))):
            break
        targets = [math.prod(delayed[power][lag] for lag, power in Counter(lags).items()) for lags in block]
        found = recall.capacities(np.array(targets), bar)
        if found.any():
            total, oldest_found = total + float(found.sum()), block[np.flatnonzero(found)[-1]][-1]
        elif block[-1][-1] > oldest_found + _QUIET_LAGS:
            break
    return total


def _meaning(by_degree: dict[int, float], units: int) -> str:
    total = sum(by_degree.values())
    if not total:
        return "No polynomial of the inputs is recovered better than by chance."
    return (
        f"Polynomials up to degree {len(by_degree)} account for {total:,.1f} of the {units:,} functions that the units "
        f"could hold, and {1 - by_degree[1] / total:.0%} of that is nonlinear."
    )
