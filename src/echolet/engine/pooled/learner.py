"""Fitting a readout to pooled rows, and predicting rows that it has not seen."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.fallback import solve_sums
from echolet.engine.plan import Ridge, ridges_within
from echolet.engine.pooled.emphasis import learn_emphasis
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.readouts.dual import DualRidge, solve_dual
from echolet.readouts.ridge import RIDGES, Sums
from echolet.readouts.sklearn import SklearnReadout
from echolet.validation.folds import Fold

_RIDGES = RIDGES[(RIDGES > 9e-6) & (RIDGES < 50)]  # rows have a mean squared length of 1
_LEAST_SPREAD = 1e-7  # a feature that varies less holds only rounding
_BLOCK = 2048  # rows that are added to the sums at a time


@dataclass(frozen=True)
class HeldOut:
    """Predictions of some rows, each by a readout that was not trained on it."""

    rows: Array
    scores: Array
    ridge: float


class Learner:
    """It standardises ``rows`` in place, to variances in proportion to ``emphasis``, which ``kinds`` lets it improve.

    Without an ``estimator``, the readout is ridge regression.
    """

    def __init__(
        self, rows: Array, emphasis: Array, truth: Array, weights: Array, estimator: Any, kinds: Array | None
    ) -> None:
        self._rows, self._truth, self._weights, self._estimator = rows, truth, weights, estimator
        self._centre = rows.mean(axis=0)
        rows -= self._centre
        spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
        emphasis = np.where(spread > _LEAST_SPREAD, emphasis, 0)
        self._factor = np.sqrt(emphasis / (emphasis.sum() or 1)) / np.maximum(spread, _LEAST_SPREAD)
        rows *= self._factor
        self._units = np.ones(truth.shape[1])  # that make the targets' errors comparable
        if not np.isin(truth, (0, 1)).all():
            self._units = Scaling.of(truth).size
        change: Array | float = 1.0 if kinds is None else learn_emphasis(rows, kinds, truth / self._units, weights)
        change = np.sqrt(change * (1 if estimator is None else rows.shape[1]))  # scikit-learn expects variances near 1
        rows *= change
        self._factor *= change
        self.shape, self.is_dual = rows.shape, estimator is None and len(rows) <= rows.shape[1]

    @functools.cached_property
    def _kernel(self) -> Array:
        return self._rows @ self._rows.T

    def _primal(self, train: Array, ridges: Array) -> Array:
        """(ridges, outputs, 1 + features)"""
        outputs = self._truth.shape[1]
        width = 1 + self._rows.shape[1] + outputs

        def sums_of(kind: type[Sums]) -> list[Sums]:
            sums = kind(np.zeros((width, width), order="F"), outputs)
            for part in np.array_split(train, len(train) // _BLOCK + 1):
                block = np.column_stack([np.ones(len(part)), self._rows[part], self._truth[part]])
                sums.add(block * np.sqrt(self._weights[part, None]))
            return [sums]

        return solve_sums(sums_of, ridges)[0][0]

    def _sklearn(self, train: Array) -> SklearnReadout:
        weights = self._weights[train] if np.ptp(self._weights[train]) else None
        return SklearnReadout.fit(self._estimator, self._rows[train], self._truth[train], weights)

    def _predicted(self, train: Array, held: Array, ridges: Array) -> Array:
        if self._estimator is not None:
            if not np.ptp(self._truth[train], axis=0).any():  # scikit-learn refuses a lone class
                return self._truth[None, train[:1].repeat(len(held))]
            return self._sklearn(train)(self._rows[held])[None]
        if len(train) <= self.shape[1]:
            both = np.concatenate([train, held])
            kernel = self._kernel[np.ix_(both, train)] if self.is_dual else self._rows[both] @ self._rows[train].T
            dual = DualRidge(kernel[: len(train)], self._truth[train], self._weights[train])
            multipliers, intercepts = dual.solve(ridges)
            return kernel[len(train) :] @ multipliers + intercepts[:, None]
        solutions = self._primal(train, ridges).swapaxes(1, 2)
        return self._rows[held] @ solutions[:, 1:] + solutions[:, :1]

    def held_out(self, ridge: Ridge, folds: Sequence[Fold] | None) -> HeldOut:
        """At the ridge with the least squared error. Without folds, each row is left out in turn."""
        ridges = ridges_within(_RIDGES, ridge)
        if folds is None:
            rows = np.arange(len(self._rows))
            scores = DualRidge(self._kernel, self._truth, self._weights).left_out(ridges)
        else:
            rows = np.concatenate([held for _, held in folds])
            scores = np.concatenate([self._predicted(train, held, ridges) for train, held in folds], axis=1)
        squares = ((scores - self._truth[rows]) / self._units) ** 2
        best = int(np.nanargmin(squares.sum(axis=2) @ self._weights[rows]))
        return HeldOut(rows, scores[best], float(ridges[best]))

    def readout(self, ridge: float) -> Readout | SklearnReadout:
        """On all rows, for rows as they were before standardising."""
        everything, ridges = np.arange(len(self._rows)), np.array([ridge])
        if self._estimator is not None:
            return dataclasses.replace(self._sklearn(everything), centre=self._centre, factor=self._factor)
        if self.is_dual:
            multipliers, intercept = solve_dual(self._kernel, self._truth, self._weights, ridge)
            coef = multipliers.T @ self._rows
        else:
            (solution,) = self._primal(everything, ridges)
            coef, intercept = solution[:, 1:], solution[:, 0]
        coef = coef * self._factor
        return Readout(coef, intercept - coef @ self._centre)
