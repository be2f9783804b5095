"""Separation by tanh units: the limit of many units, and samples at a given size.

A nonlinear reservoir's distance depends on both series and not only on their difference, so both are run from rest.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from echolet._support.arrays import Array, as_table, generator
from echolet._support.checks import check_number
from echolet._support.threads import one_blas_thread
from echolet.theory.ensembles import AnyEnsemble
from echolet.theory.feed import Feed
from echolet.theory.sampling import MAX_LAG, SampledDistance, mean_and_deviation, source_of, warn_if_heavy

MAX_MEAN_FIELD_LAG = 100
MAX_SCALE = 3.0  # of the weights and of the bias. A steeper tanh would need more Hermite polynomials and nodes.
MAX_DRIVE = 10.0  # of an input times its scaling
_DEGREES = 300
_GRID = np.linspace(-11, 11, 441)


def _both(x: Any, y: Any, longest: int) -> Array:
    """(2, steps, channels). The shorter series begins with zeros."""
    first, second = as_table(x, "x").values, as_table(y, "y").values
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"x has {first.shape[1]} channels and y has {second.shape[1]}. They must agree.")
    if (steps := max(len(first), len(second))) > longest + 1:
        raise ValueError(f"The series have {steps:,} values, and the limit is {longest + 1}. Pass their last ones.")
    return np.array([np.pad(each, ((steps - len(each), 0), (0, 0))) for each in (first, second)])


@cache
def _hermite() -> Array:
    """(grid, degrees): the weights that take a function on the grid to its orthonormal Hermite coefficients."""
    density = np.exp(-(_GRID**2) / 2) * (_GRID[1] - _GRID[0]) / math.sqrt(2 * math.pi)
    rows = [density, _GRID * density]
    for degree in range(1, _DEGREES - 1):
        rows.append((_GRID * rows[-1] - math.sqrt(degree) * rows[-2]) / math.sqrt(degree + 1))
    return np.array(rows).T


def _uniform_nodes(size: float) -> tuple[Array, Array]:
    """Gauss and Legendre's rule for the mean over [-1, 1] of a tanh whose argument is so many times that."""
    nodes, weights = np.polynomial.legendre.leggauss(math.ceil(6 + 3 * size) if size else 1)
    return nodes, weights / 2


def mean_field_distance(
    x: Any,
    y: Any,
    *,
    scale: float = 1,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float = 1,
    bias_scaling: float = 0,
) -> float:
    """The squared distance for each unit between the final states of two series, in the limit of many tanh units.

    The weights are independent with the deviation ``scale / sqrt(units)``. The other arguments are as for a
    ``Reservoir``. Series run oldest value first, with one channel and up to 101 values.

    In the limit, what a unit hears from the others is a Gaussian process, whose covariance is ``scale**2`` times that
    of the states a step before. Mehler's formula then gives the mean product of two tanh values as a power series in
    their correlation. A distance under about 1e-14 is lost to rounding.

    Examples
    --------
    >>> round(mean_field_distance([1.0], [0.0]), 6), round(math.tanh(1) ** 2, 6)
    (0.580026, 0.580026)
    """
    series = _both(x, y, MAX_MEAN_FIELD_LAG)
    if series.shape[2] > 1:
        raise ValueError(f"x has {series.shape[2]} channels, but the mean field covers one. Use sample_tanh_distance.")
    feed, steps = Feed.of(leak_rate, input_distribution, input_scaling, 1), series.shape[1]
    scale, bias = check_number("scale", scale, 0, MAX_SCALE), check_number("bias_scaling", bias_scaling, 0, MAX_SCALE)
    drive, leak = series[..., 0] * float(feed.scalings[0]), float(feed.leak)
    if (strongest := np.abs(drive).max()) > MAX_DRIVE:
        raise ValueError(f"An input times input_scaling reaches {strongest:.3g}, and the limit is {MAX_DRIVE:g}.")
    # tanh is odd and the bias is symmetric, so a weight of -1 gives the products that 1 does.
    heard, chances = _uniform_nodes(strongest) if feed.distribution == "uniform" else np.ones((2, 1))
    offsets, more = _uniform_nodes(bias)
    heard, offsets = (each.ravel() for each in np.meshgrid(heard, bias * offsets))
    roots = np.sqrt(np.outer(more, chances).ravel())[:, None]

    ages = np.subtract.outer(np.arange(steps), np.arange(steps))
    memory = np.tril(leak * (1 - leak) ** np.abs(ages))  # the states are this times the activations
    coefficients = np.zeros((_DEGREES, steps, 2, len(roots)))
    # By series, series, step and step. The recurrent input's covariance is a step later than the states' it comes from.
    products, recurrent = np.zeros((2, 2, steps, steps)), np.zeros((2, 2, steps + 1, steps + 1))
    with one_blas_thread():
        for t in range(steps):
            deviations = np.sqrt(np.maximum(np.einsum("aatt->at", recurrent)[:, : t + 1], 1e-300))
            net = deviations[:, t, None, None] * _GRID + (drive[:, t, None] * heard + offsets)[..., None]
            coefficients[:, t] = np.moveaxis(np.tanh(net) @ _hermite() * roots, -1, 0)
            shared = coefficients[:, t] @ coefficients[:, : t + 1].reshape(_DEGREES, -1, len(roots)).mT
            terms = shared.reshape(_DEGREES, 2, t + 1, 2).swapaxes(2, 3)
            correlation = recurrent[:, :, t, : t + 1] / deviations[:, None, t, None] / deviations
            row = np.polynomial.polynomial.polyval(np.clip(correlation, -1, 1), terms, tensor=False)
            products[:, :, t, : t + 1], products[:, :, : t + 1, t] = row, row.swapaxes(0, 1)
            states = memory[t] @ products @ memory[: t + 1].T
            recurrent[:, :, t + 1, 1 : t + 2] = scale**2 * states
            recurrent[:, :, 1 : t + 2, t + 1] = scale**2 * states.swapaxes(0, 1)
    return max(0.0, float(states[0, 0, -1] + states[1, 1, -1] - 2 * states[0, 1, -1]))


def sample_tanh_distance(
    ensemble: AnyEnsemble,
    x: Any,
    y: Any,
    *,
    samples: int = 1000,
    random_state: int | None = 0,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
    bias_scaling: float = 0,
) -> SampledDistance:
    """Draw the squared distance between the final states of two series, over all tanh units together.

    The arguments are as for `sample_squared_distance`. The bias is uniform within plus or minus ``bias_scaling``.
    """
    series, bias = _both(x, y, MAX_LAG), check_number("bias_scaling", bias_scaling, 0)
    feed = Feed.of(leak_rate, input_distribution, input_scaling, series.shape[2])
    source = source_of(ensemble, series.shape[1] - 1, "gaussian", samples, feed, linear=False)
    rng, leak, parts = generator(random_state), float(feed.leak), []
    with one_blas_thread():
        for weights, heard in source.reservoirs(rng, samples):
            offsets = bias * rng.uniform(-1, 1, (len(weights), 1, source.size))
            states = np.zeros((len(weights), 2, source.size))
            for inputs in series.swapaxes(0, 1):
                states += leak * (np.tanh(source.carry(weights, states) + inputs @ heard + offsets) - states)
            parts.append(np.square(states[:, 0] - states[:, 1]).sum(axis=1))
    values = np.concatenate(parts)
    return SampledDistance(values, *mean_and_deviation(values), warn_if_heavy(values))
