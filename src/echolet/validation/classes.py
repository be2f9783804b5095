"""Losses of class probabilities. The truth has a 1 in the column of each row's class, and 0 in the others."""

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_choice
from echolet.validation.losses import Loss, LossFunction

_LEAST = 1e-15


def log_loss(truth: Array, predicted: Array, weights: Array | None = None) -> float:
    return float(np.average(-np.log(np.maximum(np.sum(truth * predicted, axis=1), _LEAST)), weights=weights))


def brier(truth: Array, predicted: Array, weights: Array | None = None) -> float:
    return float(np.average(np.sum((truth - predicted) ** 2, axis=1), weights=weights))


def error_rate(truth: Array, predicted: Array, weights: Array | None = None) -> float:
    return float(np.average(truth.argmax(axis=1) != predicted.argmax(axis=1), weights=weights))


def balanced_error(truth: Array, predicted: Array, weights: Array | None = None) -> float:
    """The mean error rate of the classes that occur."""
    weights = np.ones(len(truth)) if weights is None else weights
    return error_rate(truth, predicted, weights / (truth @ (weights @ truth)))


CLASS_LOSSES = {loss.__name__: loss for loss in (log_loss, brier, error_rate, balanced_error)}


def class_loss(loss: str | LossFunction) -> Loss:
    if callable(loss):
        return Loss.of(loss)
    return Loss.of(CLASS_LOSSES[check_choice("loss", loss.lower() if isinstance(loss, str) else loss, CLASS_LOSSES)])
