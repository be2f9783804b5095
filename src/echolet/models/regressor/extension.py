"""Adding rows to a fit, whose network stays as it is."""

import dataclasses

import numpy as np

from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset, joined
from echolet.models.regressor.ensemble import Ensemble
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.inlet import Trail
from echolet.models.regressor.lineages import trainable
from echolet.models.regressor.position import Position, feature_blocks
from echolet.models.regressor.task import Regression


def extended(fitted: RegressorFit, data: Dataset, continues: bool) -> RegressorFit:
    """The fit on the earlier rows and these, which go on from the last of them or else start from rest."""
    data, kept = fitted.matched(data), fitted.statistics or fitted.ensemble
    if kept is None:
        raise ValueError(
            "This model keeps no sums of its training rows, so partial_fit cannot add to them. That is so after a "
            "stream, a conversion, a scikit-learn readout or an older file. Call fit, or learn on a stream."
        )
    start, trail = kept.end if continues else fitted.rest(), None
    missing = fitted.missing_targets + int(np.isnan(joined(data.targets)).any(axis=1).sum())
    if fitted.inlet:
        data, trail = fitted.inlet.complete(data, start.trail)
    else:
        data = fitted.without_gaps(data)
    fitted = dataclasses.replace(fitted, missing_targets=missing, seen=fitted.seen and fitted.seen.widened(data))
    if fitted.uncertainty:
        fitted = dataclasses.replace(fitted, uncertainty=fitted.uncertainty.after(joined(data.targets)))
    if fitted.ensemble:
        return _with_ensemble(fitted, taken_in(fitted, fitted.ensemble, data, start), data, trail, continues)
    assert fitted.statistics
    task = Regression(data, fitted.preprocessing(), start if continues else None, fitted.statistics.rows)
    statistics, readout = fitted.statistics.extended(task, fitted.reservoir, fitted.ridge)
    # The fallback has not seen these rows, so a gap between the readouts no longer shows a fault.
    startup = fitted.startup and dataclasses.replace(fitted.startup, limit=np.full(fitted.count, np.inf))
    return dataclasses.replace(fitted, readout=readout, statistics=statistics.ending_on(trail), startup=startup)


def taken_in(fitted: RegressorFit, ensemble: Ensemble, complete: Dataset, start: Position) -> Ensemble:
    """With these rows in its sums. The first sequence goes on from ``start``, and any others begin at rest."""
    targets, weights, sums = trainable(complete, fitted.washout, start.steps), complete.row_weights, ensemble.sums
    with one_blas_thread():
        for table, first in zip(complete.inputs, complete.starts, strict=True):
            position = fitted.rest() if first else start
            lanes = fitted.reservoir.network_.lanes(position.state[None])
            own_targets, own_weights = targets[first : first + len(table)], weights[first : first + len(table)]
            for span, features in feature_blocks(lanes, fitted.scaled(table.values), fitted.extras):
                sums = tuple(own.extended(features, own_targets[span], own_weights[span]) for own in sums)
    end = Position(lanes.states[0], np.empty(0), position.steps + len(table))
    return dataclasses.replace(ensemble, sums=sums, end=end)


def _with_ensemble(
    fitted: RegressorFit, ensemble: Ensemble, complete: Dataset, trail: Trail | None, continues: bool
) -> RegressorFit:
    assert fitted.outset
    assert fitted.uncertainty
    assert trail
    with one_blas_thread():
        readout, members = ensemble.readouts(fitted.reservoir.network_.wiring.features + fitted.extras)
    earlier, history = fitted.outset.trail, None
    if continues and earlier and earlier.time is not None and trail.time is not None and trail.time > earlier.time:
        history = Trail.of(np.vstack([earlier.rows, joined(complete.inputs)]), trail.time)
    return dataclasses.replace(
        fitted,
        readout=readout,
        outset=dataclasses.replace(fitted.outset, trail=history),
        ensemble=dataclasses.replace(ensemble, end=dataclasses.replace(ensemble.end, trail=trail)),
        uncertainty=dataclasses.replace(fitted.uncertainty, members=members),
    )
