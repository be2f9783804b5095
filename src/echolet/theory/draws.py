"""The dominance ratio of single draws, which is what a reservoir in hand has."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from echolet._support.arrays import Array, generator
from echolet._support.checks import check_integer
from echolet._support.threads import one_blas_thread
from echolet.theory.ensembles import AnyEnsemble
from echolet.theory.feed import Feed
from echolet.theory.sampling import MAX_LAG, check_range, source_of

QUANTILES = (0.05, 0.5, 0.95)


@dataclass(frozen=True, eq=False)
class SampledDominance:
    """The dominance ratio of each draw. Nine in ten lie between ``low`` and ``high``.

    The draws' strongest patterns differ and so average out. The mean matrix is thus more even than a typical draw.
    """

    values: Array = field(repr=False)
    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: Array) -> "SampledDominance":
        return cls(values, *np.quantile(values, QUANTILES).tolist())


def dominances(matrices: Array) -> Array:
    """Of one matrix or a stack. Floats suffice for the largest eigenvalue."""
    return np.linalg.eigvalsh(matrices)[..., -1] / np.trace(matrices, axis1=-2, axis2=-1)


def sample_dominance(
    ensemble: AnyEnsemble,
    max_lag: int,
    *,
    samples: int = 200,
    random_state: int | None = 0,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
) -> SampledDominance:
    """The spread of the dominance ratio over single reservoirs. The arguments are those of `sample_moment_matrix`.

    Examples
    --------
    >>> from echolet.theory import Orthogonal
    >>> round(sample_dominance(Orthogonal(200), 19).median, 2)
    0.08
    """
    max_lag = check_integer("max_lag", max_lag, 0, MAX_LAG)
    feed = Feed.of(leak_rate, input_distribution, input_scaling)
    source, values = source_of(ensemble, max_lag, "gaussian", samples, feed, linear=True), []
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for matrices in source.matrices(generator(random_state), samples):
            check_range(matrices, max_lag)
            values.append(dominances(matrices))
    return SampledDominance.of(np.concatenate(values))
