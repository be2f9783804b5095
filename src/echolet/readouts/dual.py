"""Ridge regression through the rows' inner products, for features that outnumber the rows.

It minimises the sum of weight |y - intercept - features @ coef|^2 over the rows, plus ridge |coef|^2.
"""

import numpy as np

from echolet._arrays import Array


class DualRidge:
    """One decomposition of ``kernel``, which is features @ features.T, serves every ridge. Weights are positive."""

    def __init__(self, kernel: Array, targets: Array, weights: Array) -> None:
        self._targets, self._share, self._root = targets, weights / weights.sum(), np.sqrt(weights)[:, None]
        self._middle = kernel @ self._share  # each row's inner product with the mean row
        centred = kernel - self._middle - self._middle[:, None] + self._share @ self._middle
        centred *= self._root * self._root.T
        # The intercept's direction is moved past every other eigenvalue, where it can be told apart and dropped.
        centred += (2 * np.trace(centred) + 1) * np.sqrt(np.outer(self._share, self._share))
        values, vectors = np.linalg.eigh(centred)
        self._floor = np.finfo(float).eps * len(values) * values[-1]  # so that a ridge of 0 is well posed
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
