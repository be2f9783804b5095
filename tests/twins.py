"""Slow, obvious NumPy versions of the compiled and blocked algorithms."""

import itertools

import numpy as np
from scipy import sparse, special

ACTIVATIONS = {
    "linear": np.positive,
    "tanh": np.tanh,
    "relu": lambda net: np.maximum(net, 0),
    "sigmoid": special.expit,
    "sine": np.sin,
    "softsign": lambda net: net / (1 + np.abs(net)),
}


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _layers(reservoir):
    """The leak rate of each unit, and the units of each layer."""
    units = len(reservoir.bias_)
    leak = np.repeat(reservoir.leak_rate, units // np.size(reservoir.leak_rate))
    return leak, np.split(np.arange(units), reservoir.layers)


def states(reservoir, u, noise=None):
    """The states (steps, units) of a fitted reservoir, from rest, by its documented equation.

    ``u`` ends with any channels that are fed back.
    """
    weights, upward, bias = dense(reservoir.weights_), dense(reservoir.layer_weights_), reservoir.bias_
    feed = np.hstack([reservoir.input_weights_, reservoir.feedback_weights_])
    activate = ACTIVATIONS.get(reservoir.activation, reservoir.activation)
    leak, layers = _layers(reservoir)
    x, out = np.zeros(len(bias)), np.empty((len(u), len(bias)))
    for t, row in enumerate(np.asarray(u, float).reshape(len(u), -1)):
        net = weights @ x + feed @ row + bias
        if reservoir.node:
            named = (reservoir.node_params or {}) | reservoir.fitted_.weights.drawn
            x = (1 - leak) * x + leak * reservoir.node(x.copy(), weights @ x, feed @ row + bias, **named)
        for layer in [] if reservoir.node else layers:
            x[layer] = ((1 - leak) * x + leak * activate(net + upward @ x))[layer]
        out[t] = x = x if noise is None else x + noise[t]
    return out


def features(reservoir, u):
    """The states, their squares and the monomials of the delayed inputs."""
    u, x = np.asarray(u, float).reshape(len(u), -1), states(reservoir, u)
    scaled = np.pad(u * reservoir.input_scaling, ((reservoir.delays * reservoir.stride, 0), (0, 0)))
    taps = [tap for k in range(reservoir.delays) for tap in np.roll(scaled, k * reservoir.stride, axis=0)[-len(u) :].T]
    terms = (itertools.combinations_with_replacement(taps, degree + 1) for degree in range(reservoir.degree))
    return np.column_stack(
        [x, *[x**2] * reservoir.squares, *(np.prod(term, axis=0) for term in itertools.chain(*terms))]
    )


def plasticity(reservoir, sequences, deviation, rate, epochs):
    """The slopes and offsets that the units of a reservoir fitted without plasticity would learn."""
    weights, upward, feed = dense(reservoir.weights_), dense(reservoir.layer_weights_), reservoir.input_weights_
    (leak, layers), bias = _layers(reservoir), reservoir.bias_
    a, b = np.ones(len(bias)), np.zeros(len(bias))
    for u in list(sequences) * epochs:
        x = np.zeros(len(bias))
        for row in u:
            own = weights @ x + feed @ row + bias
            for i in layers:
                net = (own + upward @ x)[i]
                y = np.tanh(a[i] * net + b[i])
                x[i] = (1 - leak[i]) * x[i] + leak[i] * y
                change = -rate * y / deviation**2 * (2 * deviation**2 + 1 - y**2)
                a[i], b[i] = np.clip(a[i] + rate / a[i] + change * net, a[i] / 2, 2 * a[i]), b[i] + change
    return a, b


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
