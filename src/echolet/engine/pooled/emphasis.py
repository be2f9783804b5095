"""Learning which scales, differences and statistics matter.

Each of them gets a multiplier, and a feature's variance is the product of its three. They maximise the marginal
likelihood of the ridge model under a prior that holds them near 1, so few rows move them little.
"""

import itertools

import numpy as np
from scipy.optimize import minimize

from echolet._support.arrays import Array

_DEVIATION = 0.6  # of the prior on each multiplier's logarithm
_ROWS = 256  # a sample, since each iteration inverts their covariance
_ITERATIONS = 15
_INTERCEPT = 100.0  # its prior variance
_LOG_RIDGE = (-8, 3)  # bounds, which keep the covariance invertible
_LOG_MULTIPLIER = (-5, 5)


def learn_emphasis(rows: Array, kinds: Array, truth: Array, weights: Array) -> Array:
    """A multiplier for each feature's variance, which leaves their sum as it was.

    ``rows`` are centred, with a mean squared length of 1. ``kinds`` (features, 3) numbers each feature's scale, order
    and statistic.
    """
    chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:_ROWS])
    rows, truth, noise = rows[chosen], truth[chosen] - truth[chosen].mean(axis=0), weights.mean() / weights[chosen]
    if not truth.any() or not rows.any():
        return np.ones(len(kinds))
    truth, count = truth / np.abs(truth).max(), len(rows)
    group = np.ravel_multi_index(tuple(kinds.T), sizes := kinds.max(axis=0) + 1)
    members = np.array([np.concatenate(each) for each in itertools.product(*map(np.eye, sizes))])
    kernels = np.empty((len(members), count * count))
    for number, kernel in enumerate(kernels):
        own = rows[:, group == number]
        kernel[:] = (own @ own.T).ravel()

    def cost(point: Array) -> tuple[float, Array]:
        ridge, logs = np.exp(point[0]) * noise, point[1:]
        shares = np.exp(members @ logs)
        covariance = (shares @ kernels).reshape(count, count) + np.diag(ridge) + _INTERCEPT
        inverse = np.linalg.inv(covariance)
        solved = inverse @ truth
        misfit = np.sum(solved * truth)
        value = (count - 1) * np.log(misfit) + np.linalg.slogdet(covariance)[1] + logs @ logs / _DEVIATION**2
        slope = (inverse - (count - 1) / misfit * solved @ solved.T) / 2
        by_log = members.T @ (shares * (kernels @ slope.ravel())) + logs / _DEVIATION**2
        return value / 2, np.append(slope.diagonal() @ ridge, by_log)

    start, bounds = np.append(-3.0, np.zeros(sizes.sum())), [_LOG_RIDGE] + [_LOG_MULTIPLIER] * sizes.sum()
    best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": _ITERATIONS}).x
    shares, traces = np.exp(members @ best[1:]), kernels[:, :: count + 1].sum(axis=1)
    return (shares * traces.sum() / (shares @ traces))[group]
