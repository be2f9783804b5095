"""Turning a readout's scores into probabilities, by a fit to the scores of rows that it was not trained on."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from echolet._support.arrays import Array

_OFFSET_DEVIATION = 0.3  # of the prior on each class's offset
_SLOPES = (0.05, 200.0)  # never zero or less, so the classes keep the order that the readout gave them


@dataclass(frozen=True)
class ClassCalibration:
    """probabilities = softmax(slope * scores + offsets)"""

    slope: float
    offsets: Array

    def __call__(self, scores: Array) -> Array:
        return softmax(self.slope * scores + self.offsets, axis=1)


def calibrate(scores: Array, truth: Array, weights: Array, class_weights: Array) -> ClassCalibration:
    """The likeliest slope and offsets. The class weights then multiply the odds."""
    rows, classes = truth.shape
    weights = weights[:, None] / weights.mean()
    # One imagined row of doubt keeps the slope finite when every row is right.
    targets = weights * (rows * truth + 1 / classes) / (rows + 1)
    size = max(float(np.abs(scores - scores.mean(axis=1, keepdims=True)).mean()) * classes / 2, 1.0)
    scores = scores / size

    def cost(point: Array) -> tuple[float, Array]:
        logs = log_softmax(point[0] * scores + point[1:], axis=1)
        excess, pull = weights * np.exp(logs) - targets, point[1:] / _OFFSET_DEVIATION**2
        value = pull @ point[1:] / 2 - np.sum(targets * logs)
        return value / rows, np.append(np.sum(excess * scores), excess.sum(axis=0) + pull) / rows

    bounds = [_SLOPES] + [(None, None)] * classes
    best = minimize(cost, np.append(4.0, np.zeros(classes)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    return ClassCalibration(float(best[0]) / size, best[1:] + np.log(class_weights))
