"""A regressor's quantiles, from its errors on whole stretches that it was not trained on."""

import dataclasses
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
# An output that was never negative ends at 0 if this share of its values lies within so many deviations of 0.
_LOWEST_SHARE, _NEAR_ZERO = 0.05, 0.5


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
    nonnegative: tuple[int, ...] = ()  # the outputs that end at 0, as a river's flow does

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

    def floored_for(self, targets: Array) -> "Uncertainty":
        """With a floor of 0 for the outputs whose values, these being all of them, come close to it and never pass."""
        relative = targets / (np.nanmax(np.abs(targets), axis=0) + _TINY)
        is_near = np.nanquantile(relative, _LOWEST_SHARE, axis=0) <= _NEAR_ZERO * np.nanstd(relative, axis=0)
        return dataclasses.replace(self, nonnegative=tuple(np.flatnonzero(is_near).tolist())).after(targets)

    def after(self, targets: Array) -> "Uncertainty":
        """Without the floor of any output that is negative in these rows."""
        kept = tuple(output for output in self.nonnegative if not (targets[:, output] < 0).any())
        return dataclasses.replace(self, nonnegative=kept)

    @property
    def floor(self) -> Array:
        """The least value that each output can have."""
        return np.where(np.isin(np.arange(len(self.lowest)), self.nonnegative), 0, -np.inf)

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
        return np.maximum(middle[..., None] + sizes[..., None] * np.array(standard), self.floor[:, None])


def _terms(middle: Array, deviations: Array, lowest: Array) -> Array:
    return np.stack([np.ones(middle.shape), deviations, np.maximum(middle - lowest, 0)], axis=-1)
