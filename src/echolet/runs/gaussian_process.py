"""A model of the loss: a Gaussian process on the unit cube, with a Matérn 5/2 kernel and a length for each axis."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, special
from scipy.spatial.distance import cdist

from echolet._support.arrays import Array

# The logarithms of the lengths, the signal's variance and the noise's have normal priors, with these means and
# deviations. The lengths' mean grows with the axes, as Hvarfner, Hellsten and Nardi (2024) advise.
_LENGTH, _SIGNAL, _NOISE = (-1.0, 1.3), (0.0, 1.5), (-6.0, 3.0)
_BOUNDS = (-4.5, 4.5), (-4.0, 5.0), (-12.0, 1.0)
_ITERATIONS = 25
_MODELLED = 150  # trials: the best half of so many, and others from across the run
_CAP = 0.8  # the quantile of the losses from which on all count alike
_FLOOR = 1.5  # of the gap from the best loss to the median: how far below the best the logarithm's zero lies, at most
_FAR = -6.0  # deviations short of an improvement, past which its expectation is taken from the asymptote


def _matern(distances: Array) -> Array:
    scaled = 5**0.5 * distances
    return (1 + scaled + scaled**2 / 3) * np.exp(-scaled)


@dataclass(frozen=True)
class Kernel:
    lengths: Array
    signal: float
    noise: float

    @classmethod
    def of(cls, logarithms: Array) -> "Kernel":
        *lengths, signal, noise = np.exp(logarithms)
        return cls(np.array(lengths), signal, noise)

    @classmethod
    def fitted(cls, points: Array, values: Array) -> "Kernel":
        """The most probable one."""
        count, axes = points.shape
        values, identity = _standardised(values)[0], np.eye(count)
        means, deviations = np.array([(_LENGTH[0] + np.log(axes) / 2, _LENGTH[1])] * axes + [_SIGNAL, _NOISE]).T

        def improbability(logarithms: Array) -> tuple[float, Array]:
            kernel = cls.of(logarithms)
            scaled = points / kernel.lengths
            distances = cdist(scaled, scaled)
            covariance = kernel.signal * _matern(distances)
            factor = linalg.cho_factor(covariance + kernel.noise * identity, check_finite=False)
            inverse = linalg.cho_solve(factor, identity, check_finite=False)
            weights = inverse @ values
            slopes = (inverse - np.outer(weights, weights)) / 2  # by each entry of the covariance
            by_square = slopes * kernel.signal * 5 / 3 * (1 + 5**0.5 * distances) * np.exp(-(5**0.5) * distances)
            by_length = 2 * (by_square.sum(axis=0) @ scaled**2 - np.sum(scaled * (by_square @ scaled), axis=0))
            gradient = np.append(by_length, [np.sum(slopes * covariance), kernel.noise * np.trace(slopes)])
            surprise = (logarithms - means) / deviations
            value = values @ weights / 2 + np.log(np.diag(factor[0])).sum() + surprise @ surprise / 2
            return value, gradient + surprise / deviations

        bounds, options = [_BOUNDS[0]] * axes + list(_BOUNDS[1:]), {"maxiter": _ITERATIONS, "ftol": 1e-4}
        return cls.of(optimize.minimize(improbability, means, jac=True, bounds=bounds, options=options).x)

    def __call__(self, first: Array, second: Array) -> Array:
        return self.signal * _matern(cdist(first / self.lengths, second / self.lengths))


def _standardised(values: Array) -> tuple[Array, float, float]:
    centre, size = float(values.mean()), float(values.std()) or 1.0
    return (values - centre) / size, centre, size


class Posterior:
    """Each ``pending`` point is believed to have its expected value, so that it narrows the deviations alone."""

    def __init__(self, kernel: Kernel, points: Array, values: Array, pending: Array) -> None:
        standard, self._centre, self._size = _standardised(values)
        self._kernel, self._points, count = kernel, np.vstack([points, pending]), len(points)
        covariance = kernel(self._points, self._points)
        factor = linalg.cholesky(covariance + kernel.noise * np.eye(len(covariance)), lower=True, check_finite=False)
        self._whitening = linalg.lapack.dtrtri(factor, lower=True)[0]
        known = self._whitening[:count, :count]
        self._weights = np.append(known.T @ (known @ standard), np.zeros(len(pending)))
        self.expected = self._centre + self._size * covariance @ self._weights  # at the points, and then the pending

    def __call__(self, candidates: Array) -> tuple[Array, Array]:
        """The mean and the deviation at each."""
        covariance = self._kernel(candidates, self._points)
        variances = self._kernel.signal - np.sum((covariance @ self._whitening.T) ** 2, axis=1)
        return self._centre + self._size * covariance @ self._weights, self._size * np.sqrt(variances.clip(1e-12))


def log_expected_improvement(means: Array, deviations: Array, best: float) -> Array:
    gaps = (best - means) / deviations
    near = gaps.clip(_FAR)
    density = np.exp(-(near**2) / 2) / (2 * np.pi) ** 0.5
    return np.log(deviations * (near * special.ndtr(near) + density)) - (gaps**2 - near**2) / 2


def warped(costs: Array, capped: bool = True) -> Array:
    """Logarithms with the worst capped, so that a few trials which diverged or failed do not shape the model."""
    known = np.unique(costs[np.isfinite(costs)])
    if len(known) < 2:
        return (~np.isfinite(costs)).astype(float)
    floor = _FLOOR * (np.median(known) - known[0])
    floor = min(floor, known[0]) if known[0] > 0 else floor
    return np.log(np.fmin(costs, np.quantile(known, _CAP if capped else 1)) - known[0] + floor)


def modelled(ranks: Array) -> Array:
    """The trials that a model is fitted on, given each one's rank."""
    best, others = np.flatnonzero(ranks < _MODELLED // 2), np.flatnonzero(ranks >= _MODELLED // 2)
    if len(ranks) > _MODELLED:  # most from the start of the run, when it still looked everywhere
        others = others[np.unique((np.linspace(0, 1, _MODELLED // 2) ** 2 * (len(others) - 1)).astype(int))]
    return np.sort(np.append(best, others))
