"""Information processing capacity: which polynomials of past inputs a linear readout can compute."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from echolet._support.arrays import generator
from echolet._support.checks import check_integer
from echolet._support.threads import one_blas_thread
from echolet.diagnostics.measured import Measured, Record, check_no_latency, is_measured
from echolet.diagnostics.recall import UNSTABLE, WASHOUT, Recall, Scores, is_unstable, threshold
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
    error : float
        The standard error of the total over draws of the input.
    error_by_degree : dict
    by_lag : dict
        The sum for each lag, from 0 to the last that has any. A product counts at the lag of its oldest input.
    by_degree_and_lag : dict
        ``by_lag`` for each degree.
    record : Record or None
        The latency, glitches and gaps of measured states.
    """

    by_degree: dict[int, float]
    total: float
    threshold: float
    meaning: str
    error: float = np.nan
    error_by_degree: dict[int, float] = field(default_factory=dict)
    by_lag: dict[int, float] = field(default_factory=dict)
    by_degree_and_lag: dict[int, dict[int, float]] = field(default_factory=dict)
    record: Record | None = None


def processing_capacity(
    subject: Any,
    data: Any = None,
    *,
    degree: int = 3,
    channel: int = 0,
    latency: int | None = None,
    random_state: int | None = 0,
) -> ProcessingCapacity:
    """The capacity for each degree up to ``degree``, on held-out steps. See ``diagnose`` for the arguments.

    ``subject`` may also be measured states (steps, units), as for ``memory_curve``.

    Examples
    --------
    >>> from echolet import Reservoir
    >>> found = processing_capacity(Reservoir(3, activation="linear", spectral_radius=0.5))
    >>> round(found.by_degree[1], 1), found.by_degree[2]
    (3.0, 0.0)
    """
    degrees = range(1, check_integer("degree", degree, 1, MAX_DEGREE) + 1)
    bar = threshold(_TARGETS * len(degrees))
    record = None
    with one_blas_thread():
        if is_measured(subject):
            measured = Measured.of(subject, data, channel, latency)
            recall, record = Recall.measured(measured), measured.record
        else:
            check_no_latency(latency)
            system = as_system(subject, data, random_state)
            channel = system.channel(channel)
            if system.linear and is_unstable(system.radius()):
                return ProcessingCapacity({}, np.nan, bar, UNSTABLE)
            recall = Recall.simulated(system, channel, _STEPS, generator(random_state))
        scores, lags = {}, {}
        for each in degrees:
            scores[each], lags[each] = _of_degree(recall, each, bar)
    by_degree = {each: float(scores[each].values.sum()) for each in degrees}
    together = Scores.joined(list(scores.values()))
    remarks = recall.caveat + (record.remarks() if record else "")
    return ProcessingCapacity(
        by_degree=by_degree,
        total=sum(by_degree.values()),
        threshold=bar,
        meaning=_meaning(by_degree, together.error(), recall.features) + remarks,
        error=together.error(),
        error_by_degree={each: scores[each].error() for each in degrees},
        by_lag=_by_lag(together, [lag for each in degrees for lag in lags[each]]),
        by_degree_and_lag={each: _by_lag(scores[each], lags[each]) for each in degrees},
        record=record,
    )


def _by_lag(scores: Scores, oldest_lags: list[int]) -> dict[int, float]:
    return dict(enumerate(np.trim_zeros(np.bincount(oldest_lags, scores.values), "b").tolist()))


def _of_degree(recall: Recall, degree: int, bar: float) -> tuple[Scores, list[int]]:
    """The scores of the products that were tried, and the oldest lag in each."""
    by_oldest_lag = (
        (*newer, oldest)
        for oldest in range(recall.longest + 1)
        for newer in itertools.combinations_with_replacement(range(oldest + 1), degree - 1)
    )
    parts, tried, oldest_found = [], [], 0
    for _ in range(_TARGETS // _BLOCK):
        if not (block := list(itertools.islice(by_oldest_lag, _BLOCK))):
            break
        parts.append(recall.scores(block, bar))
        tried += [lags[-1] for lags in block]
        if (found := np.flatnonzero(parts[-1].values)).size:
            oldest_found = block[found[-1]][-1]
        elif tried[-1] > oldest_found + _QUIET_LAGS:
            break
    return Scores.joined(parts), tried


def _meaning(by_degree: dict[int, float], error: float, units: int) -> str:
    total = sum(by_degree.values())
    if not total:
        return "No polynomial of the inputs is recovered better than by chance."
    return (
        f"Polynomials up to degree {len(by_degree)} account for {total:,.2f} +- {error:.2f} of the {units:,} functions "
        f"that the units could hold, and {1 - by_degree[1] / total:.0%} of that is nonlinear."
    )
