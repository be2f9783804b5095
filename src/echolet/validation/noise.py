"""How far a difference of two losses could be off by chance."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from echolet._support.arrays import Array

BLOCKS = 12  # that a test is cut into
CONFIDENCE = 0.9  # of the interval around a difference


def jackknife_noise(differences: Sequence[float] | Array) -> float:
    """Half that interval, from the difference without each block in turn. It is infinite for fewer than two."""
    if (blocks := len(differences)) < 2:
        return np.inf
    if not np.isfinite(differences).all():  # one of them diverged, which is no matter of noise
        return 0.0
    largest = np.abs(differences).max() or 1.0
    error = largest * np.std(np.divide(differences, largest)) * np.sqrt(blocks - 1)
    return float(special.stdtrit(blocks - 1, (1 + CONFIDENCE) / 2) * error)
