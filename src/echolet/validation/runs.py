"""Measures of whole free runs. The truth is (origins, steps, channels), and NaN in it is skipped."""

from collections.abc import Callable

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet.validation.climate import Climate, Reference

THRESHOLD = 0.4  # of the error, as in Pathak et al. (2018)
_WORST_CLIMATE = 10.0  # the loss of a run that diverged


def _errors(truth: Array, predicted: Array, size: Array) -> Array:
    """The root mean square over the channels of the errors, in units of ``size``."""
    known = ~np.isnan(truth)
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.where(known, (predicted - truth) / np.where(size > 0, size, 1.0), 0) ** 2
        return np.sqrt(squares.sum(axis=-1) / np.maximum(known.sum(axis=-1), 1))


def valid_steps(truth: Array, predicted: Array, size: Array, threshold: float = THRESHOLD) -> Array:
    """For each origin, the steps before the error first reaches the threshold."""
    return np.cumprod(_errors(truth, predicted, size) < threshold, axis=-1).sum(axis=-1)


def lost_share(truth: Array, predicted: Array) -> float:
    """The mean share of the steps that are not valid.

    A run that is valid to the end loses a part of one step, by its last error, so that such runs can be ranked.
    """
    size, steps = np.nanstd(truth, axis=(0, 1)), truth.shape[1]
    last = np.fmin(_errors(truth[:, -1], predicted[:, -1], size) / THRESHOLD, 1)
    return float(np.mean(np.maximum(steps - valid_steps(truth, predicted, size), last)) / steps)


def climate_loss(climate: Climate) -> float:
    return min(climate.distribution + climate.spectrum, _WORST_CLIMATE)


def climate_distance(truth: Array, predicted: Array) -> float:
    """Between the forecasts and what followed."""
    whole = [filled for filled in map(carry_forward, truth) if not np.isnan(filled).any()]
    return climate_loss(Reference(whole).compare(predicted)) if whole else np.inf


RUN_LOSSES: dict[str, Callable[[Array, Array], float]] = {"valid_time": lost_share, "climate": climate_distance}
