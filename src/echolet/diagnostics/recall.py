"""How much of a function of past inputs a linear readout recovers, judged on steps that it was not fitted on."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special, stats

from echolet._support.arrays import Array
from echolet._support.limits import OVERFLOW
from echolet.diagnostics.measured import LONGEST_LAG, Measured
from echolet.diagnostics.system import System
from echolet.engine.scaling import Scaling

MAX_READ = 1000  # units that the readout sees
WASHOUT = LONGEST_LAG
FALSE_ALARMS = 0.01  # the chance that any target passes by luck
UNSTABLE = "Linear units with a spectral radius of 1 or more never forget, so this is not defined."
_ROWS_PER_UNIT = 3  # the fewest that a readout of measured states trains on
_RIDGE_ROOT = 1e-10  # of the states' size: below it the whitened states would lose their digits
_STRETCHES = 30  # of the test steps and of the training steps, whose scatter gives the standard error
_REFILLS = 12  # each shrinks what a target's gaps take from its readout by their share of the steps


def is_unstable(radius: float) -> bool:
    return radius > 1 - 1e-9


def threshold(targets: int) -> float:
    """The standard errors by which each of so many targets must beat chance (Bonferroni)."""
    return float(-special.ndtri(FALSE_ALARMS / targets))


def evenly(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


@dataclass(frozen=True)
class Scores:
    """The R^2 of some targets, and what the error of their sum is made of."""

    values: Array
    shifts: Array  # (targets, stretches): how far each stretch of steps moved the score
    doubts: Array  # the rest of the variance that comes of passing or failing the threshold by luck

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        return cls(
            np.concatenate([part.values for part in parts]),
            np.concatenate([part.shifts for part in parts]),
            np.concatenate([part.doubts for part in parts]),
        )

    def error(self, first: int = 0) -> float:
        """The standard error of the sum from this target on. Adding within stretches keeps the targets' covariance."""
        shifts = self.shifts[first:].sum(axis=0)
        return math.sqrt(len(shifts) * shifts.var(ddof=1) + self.doubts[first:].sum())


class Recall:
    """States, and the polynomials of the independent inputs that drove them.

    ``places`` holds each state's place among the inputs. At least ``longest`` come before it, and may be NaN.
    """

    def __init__(
        self, states: Array, polynomial: Callable[[int], Array], places: Array, longest: int, train: int, features: int
    ) -> None:
        self._polynomial, self._places = functools.cache(polynomial), places
        self.longest, self.features = longest, features
        if not np.isfinite(states).all():
            raise ValueError(OVERFLOW)
        read = states.shape[1]
        floor = _RIDGE_ROOT * np.abs(states).max() * np.sqrt(train) or 1.0
        states -= states[:train].mean(axis=0)
        factor = linalg.lapack.dtpqrt(0, min(32, read), floor * np.eye(read), states[:train])[0]
        whitened = linalg.solve_triangular(factor, states.T, trans="T", overwrite_b=True, check_finite=False).T
        self._train, self._test = whitened[:train], whitened[train:]
        self._weights = 2 + np.linalg.norm(self._train) ** 2  # that a fit costs, with its intercept
        partial = f" The readout saw {read:,} of the {features:,} units, so this is a lower bound."
        self.caveat = partial if read < features else ""

    @classmethod
    def simulated(cls, system: System, channel: int, fewest_steps: int, rng: np.random.Generator) -> "Recall":
        """A run on uniform noise with the mean and deviation of one channel of the drive.

        The other inputs stay at their means. Independent inputs matter: a correlated series reveals its own past.
        """
        read = evenly(system.features, MAX_READ)
        train = max(fewest_steps, 6 * len(read))
        noise = rng.uniform(-1, 1, WASHOUT + train + train // 2)
        inputs, heard = np.tile(system.drive.mean(axis=0), (len(noise), 1)), system.drive[:, channel]
        inputs[:, channel] += noise * np.sqrt(3) * (heard.std() if np.ptp(heard) else 1.0)
        if system.fed_back and channel < system.inputs:
            inputs = system.fed_back(inputs[:, : system.inputs])
        states = np.concatenate([block[0][:, read] for block in system.run(inputs)])[WASHOUT:]
        places = np.arange(WASHOUT, len(noise))
        return cls(states, lambda degree: special.eval_legendre(degree, noise), places, WASHOUT, train, system.features)

    @classmethod
    def measured(cls, measured: Measured) -> "Recall":
        features = measured.states.shape[1]
        states = measured.states[:, evenly(features, min(MAX_READ, measured.train // _ROWS_PER_UNIT))]
        standard = Scaling.of(states).apply(states)
        return cls(standard, measured.polynomial, measured.places, measured.longest, measured.train, features)

    def scores(self, products: Sequence[Sequence[int]], threshold: float) -> Scores:
        """R^2 for each product of polynomials. It is 0 where chance could explain the predictions.

        A product is a multiset of lags: one that occurs k times gives its input's polynomial of degree k.
        """
        train, test = np.hsplit(np.array([self._target(lags) for lags in products]), [len(self._train)])
        tested = ~np.isnan(test)
        filled, test = self._filled(train), np.nan_to_num(test)
        predictions = self._read_out(filled, self._test) * tested
        agreement = predictions * test
        steps = np.maximum(tested.sum(axis=1), 1)
        # Rare pulses may never meet by luck, so the scatter counts as at least that of two unrelated series.
        unrelated = np.linalg.norm(predictions, axis=1) * np.linalg.norm(test, axis=1) / np.sqrt(steps)
        agreement /= np.maximum(np.linalg.norm(agreement, axis=1), unrelated)[:, None] + 1e-300
        evidence = agreement.sum(axis=1)

        # Fitting p weights on n steps inflates the error on new steps by n / (n - p), which is taken out again.
        fitted = np.count_nonzero(~np.isnan(train), axis=1, keepdims=True)
        deflation = 1 - self._weights / np.maximum(fitted, 1)
        size = np.sum(test**2, axis=1, keepdims=True) + 1e-300
        errors = (predictions - test) ** 2 / size * deflation
        unexplained = errors.sum(axis=1)
        real = (evidence > threshold) & (unexplained < 1) & (deflation[:, 0] > 0)

        # The delta method: each step moves the ratio, and moves the evidence for or against a jump to 0.
        jump = np.minimum(threshold**2 / steps, 1)  # the score that just passes
        passes, density = special.ndtr(evidence - threshold), stats.norm.pdf(evidence - threshold)
        moves = (unexplained[:, None] * test**2 / size - errors) * real[:, None]
        moves += (jump * density)[:, None] * (agreement - (evidence / steps)[:, None] * tested)
        # A training step moves the readout. Its effect is of second order, so the delta method doubles its variance.
        slopes = ((test - predictions) / size * deflation * real[:, None]) @ self._test
        pulls = np.sqrt(2) * (slopes @ self._train.T) * (filled - self._read_out(filled, self._train))
        stretches = np.array_split(moves, _STRETCHES, axis=1) + np.array_split(pulls, _STRETCHES, axis=1)
        shifts = np.column_stack([stretch.sum(axis=1) for stretch in stretches])
        doubts = jump**2 * np.maximum(passes * (1 - passes) - density**2, 0)
        return Scores(np.where(real, 1 - unexplained, 0.0), shifts, doubts)

    def _target(self, lags: Sequence[int]) -> Array:
        factors = [self._polynomial(degree)[self._places - lag] for lag, degree in Counter(lags).items()]
        return np.prod(factors, axis=0)

    def _filled(self, train: Array) -> Array:
        """Each target's gaps take its fit's own values until they have no pull, as if only the known steps counted."""
        gaps, filled = np.isnan(train), np.nan_to_num(train)
        for _ in range(_REFILLS if gaps.any() else 0):
            filled = np.where(gaps, self._read_out(filled, self._train), train)
        return filled

    def _read_out(self, targets: Array, states: Array) -> Array:
        intercept = targets.mean(axis=1, keepdims=True)
        return (targets - intercept) @ self._train @ states.T + intercept
