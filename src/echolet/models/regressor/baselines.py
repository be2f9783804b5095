"""What a regressor has to beat."""

import dataclasses

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from echolet._support.arrays import Array, as_table
from echolet.data.dataset import Dataset, joined
from echolet.engine.plan import ANY_RIDGE, train
from echolet.engine.scaling import Scaling
from echolet.engine.sums import SumsPlan
from echolet.models.regressor.position import NO_FEEDBACK
from echolet.models.regressor.task import Preprocessing, Regression
from echolet.reservoirs.reservoir import NoReservoir

_FEATURES = 64  # recent inputs that the linear baseline sees, over all channels
_ROWS_PER_LAG = 10


def baselines(seen: Dataset, data: Dataset, times: Array, washout: int) -> dict[str, Array]:
    targets = joined(seen.targets)
    weights = seen.row_weights[:, None] * ~np.isnan(targets)
    answers = {"mean": np.tile(np.average(np.nan_to_num(targets), 0, weights), (len(times), 1, 1))}
    if channels := seen.inputs[0].channels:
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


def _with_recent_inputs(data: Dataset, lags: int) -> Dataset:
    padded = (np.pad(table.values, ((lags - 1, 0), (0, 0)), mode="edge") for table in data.inputs)
    windows = (sliding_window_view(values, lags, axis=0) for values in padded)
    return dataclasses.replace(data, inputs=tuple(as_table(w.reshape(len(w), -1), "X") for w in windows))
