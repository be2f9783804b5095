"""What a regressor has to beat."""

import dataclasses

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from echolet._support.arrays import Array, as_table
from echolet._support.fading import fading_mean
from echolet.data.dataset import Dataset, joined
from echolet.engine.plan import ANY_RIDGE, train
from echolet.engine.scaling import Scaling
from echolet.engine.sums import SumsPlan
from echolet.models.regressor.position import NO_FEEDBACK
from echolet.models.regressor.task import Preprocessing, Regression
from echolet.reservoirs.reservoir import NoReservoir

_FEATURES = 64  # recent inputs that the linear baseline sees, over all channels
_ROWS_PER_LAG = 10
_SPANS = (3, 10, 30, 100, 300, 1000)  # of the moving means that the trees see
_FEWEST_ROWS = 200  # that trees can learn from
_MOST_ROWS, _MOST_INPUTS, _MOST_OUTPUTS = 10_000, 30, 3  # so that the trees take a second or two


def baselines(seen: Dataset, data: Dataset, times: Array, washout: int) -> dict[str, Array]:
    targets = joined(seen.targets)
    weights = seen.row_weights[:, None] * ~np.isnan(targets)
    answers = {"mean": np.tile(np.average(np.nan_to_num(targets), 0, weights), (len(times), 1, 1))}
    channels = seen.inputs[0].channels
    if 0 < channels <= _MOST_INPUTS and targets.shape[1] <= _MOST_OUTPUTS and _has_enough(weights):
        answers["gradient boosting"] = _boosted(targets, weights, _with_means(seen), _with_means(data)[times])[:, None]
    if channels:
        lags = max(1, min(_FEATURES // channels, len(seen) // _ROWS_PER_LAG))
        seen, data = _with_recent_inputs(seen, lags), _with_recent_inputs(data, lags)
        known, inputs = ~np.isnan(targets), joined(data.inputs)[times]
        parts = [seen] if (known == known[:, :1]).all() else [_with_output(seen, own) for own in range(known.shape[1])]
        answers["ridge on recent inputs"] = np.hstack([_by_ridge(part, washout, inputs) for part in parts])[:, None]
    return answers


def _by_ridge(seen: Dataset, washout: int, inputs: Array) -> Array:
    scaling = Scaling.of(joined(seen.inputs))
    task = Regression(seen, Preprocessing(scaling, NO_FEEDBACK, washout, inputs.shape[1], 0.0))
    _, fit = train(NoReservoir(0), SumsPlan.for_fit(task, ANY_RIDGE), ANY_RIDGE, seen.inputs[0].layout)
    return fit.readout(scaling.apply(inputs))


def _with_output(data: Dataset, output: int) -> Dataset:
    alone = (as_table(table.values[:, output], "y", missing=True) for table in data.targets)
    return dataclasses.replace(data, targets=tuple(alone))


def _has_enough(weights: Array) -> bool:
    return bool(np.count_nonzero(weights, axis=0).min() >= _FEWEST_ROWS)


def _boosted(targets: Array, weights: Array, features: Array, later_features: Array) -> Array:
    """(later rows, outputs), by scikit-learn's default trees."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # which is slow to import

    scaling, estimates = Scaling.of(features), []
    for values, own in zip(targets.T, weights.T, strict=True):
        rows = np.flatnonzero(own)
        rows = rows[:: -(-len(rows) // _MOST_ROWS)]
        centre, size = values[rows].mean(), values[rows].std() or 1.0  # the trees work in single precision
        shares = own[rows] / own[rows].mean() if np.ptp(own[rows]) else None
        trees = HistGradientBoostingRegressor(early_stopping=False, random_state=0)
        with threadpool_limits(1, "openmp"):  # threads that wait for each other stall on a busy machine
            trees.fit(scaling.apply(features[rows]), (values[rows] - centre) / size, shares)
            estimates.append(centre + size * trees.predict(scaling.apply(later_features)))
    return np.column_stack(estimates)


def _with_means(data: Dataset) -> Array:
    """Each row's inputs, and then their moving means within its record."""

    def means(values: Array, span: int) -> Array:
        return fading_mean(values, span) / fading_mean(np.ones((len(values), 1)), span)

    return np.vstack([np.hstack([own.values, *(means(own.values, span) for span in _SPANS)]) for own in data.inputs])


def _with_recent_inputs(data: Dataset, lags: int) -> Dataset:
    padded = (np.pad(table.values, ((lags - 1, 0), (0, 0)), mode="edge") for table in data.inputs)
    windows = (sliding_window_view(values, lags, axis=0) for values in padded)
    return dataclasses.replace(data, inputs=tuple(as_table(w.reshape(len(w), -1), "X") for w in windows))
