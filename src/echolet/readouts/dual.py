"""Ridge regression through the rows' inner products, for features that outnumber the rows.

It minimises the sum of weight |y - intercept - features @ coef|^2 over the rows, plus ridge |coef|^2.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from echolet._support.arrays import Array

_EPS = np.finfo(float).eps


def _centred(kernel: Array, weights: Array) -> tuple[Array, Array]:
    """The kernel of the centred and weighted rows, and each row's inner product with the mean row."""
    share, root = weights / weights.sum(), np.sqrt(weights)
    middle = kernel @ share
    centred = kernel - middle
    centred -= (middle - share @ middle)[:, None]
    centred *= root
    centred *= root[:, None]
    return centred, middle


def solve_dual(kernel: Array, targets: Array, weights: Array, ridge: float) -> tuple[Array, Array]:
    """``DualRidge.solve`` for one ridge, by a Cholesky factor, which costs a small part of the decomposition."""
    (centred, middle), root = _centred(kernel, weights), np.sqrt(weights)[:, None]
    level = np.average(targets, axis=0, weights=weights)
    centred.flat[:: len(centred) + 1] += max(ridge, _EPS * len(centred) * (2 * np.trace(centred) + 1))
    multipliers = root * cho_solve(cho_factor(centred.T, overwrite_a=True), root * (targets - level))
    multipliers -= np.outer(weights / weights.sum(), multipliers.sum(axis=0))  # they sum to zero but for rounding
    return multipliers, level - middle @ multipliers


class DualRidge:
    """One decomposition of ``kernel``, which is features @ features.T, serves every ridge. Weights are positive."""

    def __init__(self, kernel: Array, targets: Array, weights: Array) -> None:
        self._targets, self._share, self._root = targets, weights / weights.sum(), np.sqrt(weights)[:, None]
        centred, self._middle = _centred(kernel, weights)
        # The intercept's direction is moved past every other eigenvalue, where it can be told apart and dropped.
        centred += (2 * np.trace(centred) + 1) * np.sqrt(np.outer(self._share, self._share))
        values, vectors = np.linalg.eigh(centred)
        self._floor = _EPS * len(values) * values[-1]  # so that a ridge of 0 is well posed
        self._values, self._vectors = np.maximum(values[:-1], 0), vectors[:, :-1]
        self._rotated = self._vectors.T @ (self._root * targets)

    def _inverses(self, ridges: Array) -> Array:
        return 1 / (self._values + np.maximum(ridges, self._floor)[:, None])

    def solve(self, ridges: Array) -> tuple[Array, Array]:
        """Multipliers (ridges, rows, outputs), with coef = features.T @ multipliers, and the intercepts."""
        multipliers = self._root * (self._vectors @ (self._inverses(ridges)[:, :, None] * self._rotated))
        return multipliers, self._share @ self._targets - self._middle @ multipliers

    def left_out(self, ridges: Array) -> Array:
        """Each row as predicted by the solution for all the others: (ridges, rows, outputs)."""
        diagonals = self._inverses(ridges) @ (self._vectors**2).T
        return self._targets - self.solve(ridges)[0] / self._root**2 / diagonals[:, :, None]
