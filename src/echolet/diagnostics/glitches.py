"""Readings that no device would give. One such row can outweigh all the others in a least-squares fit."""

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.scaling import Scaling

TAIL = 0.05  # the share of a unit's readings that may be glitches
_FENCE_POWER = 1.25  # puts the fence of normal noise at 7.4 deviations
_HEAVIEST = 10.0  # the most that a tail's edge counts over the median, which can be 0
_HARMLESS = 0.05  # of a unit's deviation. Noiseless nonlinear units stray from each other by less.
_APART = 2.0  # times the largest residual of the unsuspected rows, which for normal noise is about the fence
_TRUSTED = 0.85  # the share of the rows, nearest the centre, that says how the units move together
_ROUNDS = 3  # of choosing those rows
_RIDGE = 1e-10  # on a correlation matrix
_MOST_UNITS = 200  # that are judged together
_ROWS_PER_UNIT = 10


def beyond_fence(values: Array, tail: float = TAIL) -> Array:
    """Marks the values far outside their column's range. The heavier its tail, the further out the fence lies."""
    distances = np.abs(values - np.nanmedian(values, axis=0))
    middle, edge = np.nanquantile(distances, [0.5, 1 - tail], axis=0)
    edge = np.where(edge > 0, edge, np.inf)  # a column that hardly ever moves has no range to judge by
    with np.errstate(divide="ignore"):
        heaviness = np.minimum(edge / middle, _HEAVIEST)
    return distances > edge * heaviness**_FENCE_POWER


def unit_groups(states: Array) -> list[Array]:
    """The columns, dealt into groups that are small enough for their covariance to be estimated."""
    rows, units = states.shape
    count = -(-units // max(1, min(_MOST_UNITS, rows // _ROWS_PER_UNIT)))
    return [np.arange(first, units, count) for first in range(count)]


def glitched_rows(states: Array, tail: float) -> Array:
    """Marks the rows in which a unit is far from its range, or from what the other units say that it should be."""
    glitched = np.asarray(beyond_fence(states, tail).any(axis=1))
    rest = np.flatnonzero(~glitched)
    for group in unit_groups(states):
        part = states[np.ix_(rest, group)]
        standard = Scaling.of(part).apply(part)
        residuals = _residuals(standard, _central(standard))
        suspects = np.any(beyond_fence(residuals, tail) & (np.abs(residuals) > _HARMLESS), axis=1)
        # A nonlinear device's rare excursions trail off from its usual ones, whereas a glitch stands apart.
        sizes = np.abs(_residuals(standard, ~suspects))
        usual = np.maximum(_APART * sizes[~suspects].max(axis=0), _HARMLESS)
        glitched[rest] |= suspects & np.any(sizes > usual, axis=1)
    return glitched


def _central(states: Array) -> Array:
    """Marks the rows of least Mahalanobis distance. Glitches would bend a fit on all rows towards themselves."""
    trusted = np.ones(len(states), bool)
    for _ in range(_ROUNDS):
        centred, precision = _fitted(states, trusted)
        distances = np.sum(centred @ precision * centred, axis=1)
        trusted = distances <= np.quantile(distances, _TRUSTED)
    return trusted


def _residuals(states: Array, trusted: Array) -> Array:
    """Of each unit's regression on the others, fitted on the trusted rows."""
    centred, precision = _fitted(states, trusted)
    return centred @ precision / precision.diagonal()


def _fitted(states: Array, trusted: Array) -> tuple[Array, Array]:
    """The states less the trusted rows' mean, and the inverse of those rows' covariance."""
    centred = states - states[trusted].mean(axis=0)
    covariance = centred[trusted].T @ centred[trusted] / np.count_nonzero(trusted)
    return centred, np.linalg.inv(covariance + _RIDGE * np.eye(len(covariance)))
