"""Gradient boosting with the usual features, which a forecaster with covariates has to beat."""

import numpy as np
from threadpoolctl import threadpool_limits

from echolet._support.arrays import Array, carry_forward, trailing_mean
from echolet.forecasting.driven.hearing import calendar_columns, cycles_of
from echolet.forecasting.past import Past

_PAIRS = 40_000  # of an origin and a step, that are trained on
_STEPS_PER_ROW = 3
_TREES, _FEWEST_TREES, _PAIRS_PER_TREE = 300, 30, 10
_SEASONS = 7  # of the longer lag and mean
_JITTER = 1e-6  # if over half of the values equal the least, the absolute error has no slope to start from
_SPAN = 6  # of the drivers' mean


def gradient_boosting(past: Past, rows: int, origins: Array, horizon: int, period: int, means: bool) -> Array:
    """(origins, horizon, channels), by trees that were fitted on the first ``rows``, for the median or the mean."""
    from sklearn.ensemble import HistGradientBoostingRegressor  # which is slow to import

    random, steps, forecasts = np.random.default_rng(0), np.arange(1, horizon + 1), []
    for values in past.values.T:
        targets = np.repeat(np.flatnonzero(~np.isnan(values[1:rows])) + 1, _STEPS_PER_ROW)[-_PAIRS:]
        ahead = random.integers(1, np.minimum(horizon, targets) + 1)
        trees = HistGradientBoostingRegressor(
            loss="squared_error" if means else "absolute_error",
            max_iter=int(np.clip(len(targets) // _PAIRS_PER_TREE, _FEWEST_TREES, _TREES)),
            early_stopping=False,
            random_state=0,
        )
        size = np.nanmax(np.abs(values[:rows])) or 1.0  # the trees work in single precision
        wanted = values[targets] / size + _JITTER * random.standard_normal(len(targets))
        pairs = np.repeat(origins, horizon), np.tile(steps, len(origins))
        with threadpool_limits(1, "openmp"):  # threads that wait for each other stall on a busy machine
            trees.fit(_features(past, values / size, period, targets - ahead, ahead), wanted)
            predicted = trees.predict(_features(past, values / size, period, *pairs))
        forecasts.append(size * predicted.reshape(-1, horizon))
    return np.stack(forecasts, axis=-1)


def _features(past: Past, values: Array, period: int, origins: Array, steps: Array) -> Array:
    """The step, the covariates with their latest values and mean, the calendar, and the series' lags and means."""
    targets, filled = origins + steps, carry_forward(values[:, None])[:, 0]
    seen = np.where(past.future, targets[:, None], origins[:, None])
    means = np.column_stack([trailing_mean(column, _SPAN) for column in past.inputs.T])
    parts = [steps, np.take_along_axis(means, seen, axis=0), np.nan_to_num(past.events[targets])]
    parts += [np.take_along_axis(past.inputs, np.maximum(seen - lag, 0), axis=0) for lag in range(3)]
    if past.times is not None:
        parts.append(calendar_columns(past.times[targets], [each for each in cycles_of(past) if each != "year"]))
    parts += [filled[origins], filled[np.maximum(origins - 1, 0)]]
    for span in period, _SEASONS * period:
        whole_spans_back = targets - np.ceil(steps / span).astype(np.int64) * span
        parts += [trailing_mean(filled, span)[origins], filled[np.maximum(whole_spans_back, 0)]]
    return np.column_stack(parts)
