"""Slow, obvious NumPy versions of the compiled and blocked algorithms."""

import numpy as np
from scipy import sparse


def states(reservoir, u):
    """The states (steps, units) of a fitted reservoir, from rest, by its documented equation."""
    weights, feed, bias = reservoir.weights_, reservoir.input_weights_, reservoir.bias_
    weights = weights.toarray() if sparse.issparse(weights) else weights
    activate = np.tanh if reservoir.activation == "tanh" else np.positive
    leak = reservoir.leak_rate
    x, out = np.zeros(len(bias)), np.empty((len(u), len(bias)))
    for t, row in enumerate(np.asarray(u, float).reshape(len(u), -1)):
        out[t] = x = (1 - leak) * x + leak * activate(weights @ x + feed @ row + bias)
    return out


def ridge(features, y, penalty):
    """Minimise |y - intercept - features @ coef.T|^2 + penalty |coef|^2 by an SVD of the centred features.

    The shapes are scikit-learn's: ``coef`` is (targets, features), or (features,) for a 1-D ``y``.
    """
    features, y = np.asarray(features, float), np.asarray(y, float)
    centre, level = features.mean(axis=0), y.mean(axis=0)
    left, sizes, right = np.linalg.svd(features - centre, full_matrices=False)
    shrunk = np.divide(sizes, sizes**2 + penalty, out=np.zeros_like(sizes), where=sizes > 0)
    coef = ((y - level).T @ left * shrunk) @ right
    return coef, level - coef @ centre
