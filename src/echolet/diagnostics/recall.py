"""How much of a function of past inputs a linear readout recovers, judged on steps that it was not fitted on."""

import numpy as np
from scipy import linalg, special

from echolet._support.arrays import Array
from echolet.diagnostics.system import System

MAX_READ = 1000  # units that the readout sees
WASHOUT = 2 * MAX_READ  # also the longest lag
FALSE_ALARMS = 0.01  # the chance that any target passes by luck
UNSTABLE = "Linear units with a spectral radius of 1 or more never forget, so this is not defined."
_RIDGE_ROOT = 1e-10  # of the states' size: below it the whitened states would lose their digits


def is_unstable(radius: float) -> bool:
    return radius > 1 - 1e-9


def threshold(targets: int) -> float:
    """The standard errors by which each of so many targets must beat chance (Bonferroni)."""
    return float(-special.ndtri(FALSE_ALARMS / targets))


class Recall:
    """A run on ``noise``, uniform on [-1, 1] and given the mean and deviation of one channel of the drive.

    The other channels stay at their means. Independent inputs matter: a correlated series reveals its own past.
    """

    def __init__(self, system: System, channel: int, fewest_steps: int, rng: np.random.Generator) -> None:
        read = np.linspace(0, system.features - 1, min(system.features, MAX_READ)).astype(int)
        train = max(fewest_steps, 6 * len(read))
        self._noise = rng.uniform(-1, 1, WASHOUT + train + train // 2)
        inputs, heard = np.tile(system.drive.mean(axis=0), (len(self._noise), 1)), system.drive[:, channel]
        inputs[:, channel] += self._noise * np.sqrt(3) * (heard.std() if np.ptp(heard) else 1.0)
        states = np.concatenate([block[0][:, read] for block in system.run(inputs)])[WASHOUT:]
        floor = _RIDGE_ROOT * np.abs(states).max() * np.sqrt(train) or 1.0
        states -= states[:train].mean(axis=0)
        factor = linalg.lapack.dtpqrt(0, min(32, len(read)), floor * np.eye(len(read)), states[:train])[0]
        whitened = linalg.solve_triangular(factor, states.T, trans="T", overwrite_b=True, check_finite=False).T
        self._train, self._test = whitened[:train], whitened[train:]
        # Fitting p weights on n steps inflates the error on new steps by p / (n - p), which is taken out again.
        self._inflation = train / (train - 2 - np.linalg.norm(self._train) ** 2)
        partial = f" The readout saw {len(read):,} of the {system.features:,} units, so this is a lower bound."
        self.caveat = partial if len(read) < system.features else ""

    def delayed(self, degree: int) -> Array:
        """A view (lags, steps) of the Legendre polynomial of the input at each lag."""
        values = special.eval_legendre(degree, self._noise)
        return np.lib.stride_tricks.sliding_window_view(values, len(values) - WASHOUT)[::-1]

    def capacities(self, targets: Array, threshold: float) -> Array:
        """R^2 for each row of ``targets``, whose true mean is 0. It is 0 where chance could explain the predictions."""
        train, test = targets[:, : len(self._train)], targets[:, len(self._train) :]
        intercept = train.mean(axis=1, keepdims=True)
        predictions = (train - intercept) @ self._train @ self._test.T + intercept
        agreement = predictions * test
        real = agreement.sum(axis=1) > threshold * np.linalg.norm(agreement, axis=1)
        unexplained = np.sum((predictions - test) ** 2, axis=1) / np.sum(test**2, axis=1) / self._inflation
        return np.where(real, np.maximum(1 - unexplained, 0), 0.0)
