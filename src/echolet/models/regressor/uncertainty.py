"""A regressor's quantiles, from its errors on whole stretches that it was not trained on."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from echolet._support.arrays import Array, check_shapes
from echolet.engine.task import Readout
from echolet.storage.registry import stored

_SCORES = np.linspace(-2.5, 2.5, 21)  # normal ones, at which the errors' quantiles are kept
_TAIL = 4  # of those at either end, whose slope goes on beyond them
_EVEN = 0.25  # of the mean error, which is expected at any row
_TINY = 1e-300


@stored("uncertainty")
@dataclass(frozen=True)
class Uncertainty:
    """size of the error = weights @ (1, the members' deviation, the estimate's height above the lowest)"""

    weights: Array  # (outputs, 3)
    lowest: Array
    scores: Array
    quantiles: Array  # (outputs, scores): of the errors over their sizes
    r2: Array  # on the held-out rows
    members: Readout | None  # their readouts side by side, if there are several
    tail: int = _TAIL

    def __post_init__(self) -> None:
        outputs = len(self.lowest)
        check_shapes((self.lowest, (outputs,)), (self.scores, (len(self.scores),)))
        check_shapes((self.weights, (outputs, 3)), (self.quantiles, (outputs, len(self.scores))), (self.r2, (outputs,)))

    @classmethod
    def of(cls, estimates: Array, targets: Array, members: Readout | None, optimism: float) -> "Uncertainty":
        """From each member's held-out estimates, (members, rows, outputs). ``optimism`` widens their errors."""
        lowest, middle = np.nanmin(targets, axis=0), estimates.mean(axis=0)
        terms, weights, quantiles = _terms(middle, estimates.std(axis=0), lowest), [], []
        for output, errors in enumerate((targets - middle).T):
            own, errors = terms[~np.isnan(errors), output], errors[~np.isnan(errors)]
            usual, means = np.abs(errors).mean() + _TINY, own.mean(axis=0) + _TINY
            shares = optimize.nnls(own / means, np.abs(errors) / usual)[0]
            weights.append(usual * ((1 - _EVEN) * shares / means + [_EVEN, 0, 0]))
            standard = errors / (own @ weights[-1])
            quantiles.append(optimism * np.quantile(standard, special.ndtr(_SCORES), method="weibull"))
        size = np.nanmax(np.abs(targets), axis=0) + _TINY  # keeps the squares of very small data in range
        unexplained = np.nanmean(((targets - middle) / size) ** 2, axis=0)
        r2 = 1 - unexplained / np.maximum(np.nanvar(targets / size, axis=0), _TINY)
        return cls(np.array(weights), lowest, _SCORES, np.array(quantiles), r2, members)

    def around(self, middle: Array, deviations: Array, levels: Array) -> Array:
        """(rows, outputs, levels)"""
        sizes = np.sum(_terms(middle, deviations, self.lowest) * self.weights, axis=-1)
        wanted = special.ndtri(levels)
        beyond = wanted - wanted.clip(self.scores[0], self.scores[-1])
        ends, standard = (np.s_[: self.tail], np.s_[-self.tail :]), []
        for own in self.quantiles:
            usual = np.ptp(own) / np.ptp(self.scores)
            low, high = (max(np.ptp(own[end]) / np.ptp(self.scores[end]), usual) for end in ends)
            standard.append(np.interp(wanted, self.scores, own) + beyond * np.where(beyond < 0, low, high))
        return middle[..., None] + sizes[..., None] * np.array(standard)


def _terms(middle: Array, deviations: Array, lowest: Array) -> Array:
    return np.stack([np.ones(middle.shape), deviations, np.maximum(middle - lowest, 0)], axis=-1)
