"""Refining a readout on the errors of its own closed loop, by Levenberg and Marquardt's method.

A ridge readout is best for one step from measured outputs. Its errors add up once it feeds on itself, and noise on
those outputs biases it. The slopes are finite differences, with a lane for each direction, so any reservoir has them.
"""

from collections.abc import Callable, Iterator

import numpy as np

from echolet._support.arrays import Array

_NUDGE = 1e-7  # of an output of deviation 1
_MOST_DIRECTIONS = 192  # over all outputs. Those in which the features vary least are left out.
_DAMPINGS = np.geomspace(1e-9, 1, 8)  # times the largest curvature. With the two lengths they fill one batch.
_LENGTHS = (1.0, 0.3)
_WORTHWHILE = 0.98  # a step must cut the cost to this share for another to follow


def _directions(rows: Array, penalty: Array, outputs: int) -> Array:
    """Changes (directions, outputs, width) that are uncorrelated on these rows, and each move an output by about 1."""
    variances, axes = np.linalg.eigh((rows.T @ rows + np.diag(penalty)) / len(rows))
    axes = (axes / np.sqrt(np.maximum(variances, 1e-15 * variances[-1]))).T[-max(1, _MOST_DIRECTIONS // outputs) :]
    return np.einsum("ij,dw->idjw", np.eye(outputs), axes).reshape(-1, outputs, len(penalty))


def refinements(
    errors_of: Callable[[Array], Array], start: Array, prior: Array, penalty: Array, rows: Array, targets: Array
) -> Iterator[Array]:
    """Ever better matrices (outputs, width) for ``rows``, which hold [1, features] under teacher forcing.

    ``errors_of`` takes matrices to their errors in closed loop, (matrices, errors). ``penalty`` weighs the squared
    distance from ``prior`` against one-step errors. It is raised by as much as the loop's errors exceed those.
    """
    directions = _directions(rows, penalty, len(start))
    flat = directions.reshape(len(directions), -1)
    one_step = max(np.sum((targets - rows @ start.T) ** 2), 1e-300)
    matrix = start
    while True:
        errors = errors_of(np.concatenate([matrix[None], matrix + _NUDGE * directions]))
        own, slopes = errors[0], (errors[1:] - errors[0]) / _NUDGE
        weights = np.tile(penalty, len(start)) * (own @ own) / one_step
        curvature = slopes @ slopes.T + (flat * weights) @ flat.T
        if not np.isfinite(curvature).all():
            return
        offset = (matrix - prior).ravel()
        values, vectors = np.linalg.eigh(curvature)
        downhill = -vectors.T @ (slopes @ own + (flat * weights) @ offset)
        steps = (vectors @ (downhill[:, None] / (values[:, None] + _DAMPINGS * values[-1]))).T
        trials = matrix + np.tensordot(np.concatenate([length * steps for length in _LENGTHS]), directions, 1)
        costs = np.sum(errors_of(trials) ** 2, axis=1) + (trials - prior).reshape(len(trials), -1) ** 2 @ weights
        best = int(np.argmin(np.nan_to_num(costs, nan=np.inf)))
        share = costs[best] / (own @ own + offset**2 @ weights)
        if share < 1:
            yield (matrix := trials[best])
        if not share < _WORTHWHILE:
            return
