"""Exponentially weighted means. SciPy's filters would do, but take a tenth of a second to import."""

import numpy as np
from scipy.linalg import lapack

from echolet._support.arrays import Array


def fading_mean(values: Array, span: float) -> Array:
    """mean[t] = mean[t - 1] + (values[t] - mean[t - 1]) / span, from 0 and down the first axis."""
    if not values.size:
        return np.zeros(values.shape)
    bands = np.full((2, len(values)), 1 / span - 1, order="F")  # the recursion is a bidiagonal system
    means, _ = lapack.dtbtrs(bands, values.reshape(len(values), -1) * (1 / span), uplo="L", diag="U")
    return np.ascontiguousarray(means).reshape(values.shape)
