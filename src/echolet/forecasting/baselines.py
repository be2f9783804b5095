"""What a forecaster has to beat."""

import dataclasses

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet.engine.ensemble import train_members
from echolet.engine.plan import ANY_RIDGE
from echolet.forecasting.base.forecast import BaseChoice
from echolet.forecasting.direct.features import RECENT, View, fitted_view, readout_steps, recent_lags
from echolet.forecasting.direct.predictor import DirectPredictor
from echolet.forecasting.direct.task import Direct
from echolet.forecasting.past import Past
from echolet.forecasting.predictor import Predictor
from echolet.forecasting.settings import Settings
from echolet.reservoirs.reservoir import NoReservoir

BASELINES = LAST_VALUE, SEASONAL_LAST_VALUE, SMOOTHING = "last value", "seasonal last value", "exponential smoothing"
_SMOOTHED_ROWS = 10_000  # the latest
_SEASONAL_CYCLES = 3  # that a series must hold for the autoregression to get seasonal lags


def seasonal_last_value(values: Array, origins: Array, horizon: int, period: int) -> Array:
    """For each step after each origin, the latest value a whole number of periods before it.

    The result is (origins, horizon, channels). A period of 1 repeats the last value.
    """
    return values[np.maximum(origins[:, None] + np.arange(horizon) % period + 1 - period, 0)]


def last_values(values: Array, origins: Array, horizon: int, period: int) -> dict[str, Array]:
    """By name, the baselines that need no fit."""
    lags = {LAST_VALUE: 1, SEASONAL_LAST_VALUE: period} if period > 1 else {LAST_VALUE: 1}
    return {name: seasonal_last_value(carry_forward(values), origins, horizon, lag) for name, lag in lags.items()}


def plain_baselines(values: Array, horizon: int, period: int) -> dict[str, Array]:
    """Both of ``last_values`` from the end of a series, each (steps, channels)."""
    found = last_values(values, np.array([len(values) - 1]), horizon, period if len(values) > period else 1)
    return {name: found.get(name, found[LAST_VALUE])[0] for name in (LAST_VALUE, SEASONAL_LAST_VALUE)}


def naive_errors(values: Array, period: int) -> Array:
    """What MASE and RMSSE divide by, (2, channels): the mean size and the root mean square of a period's change.

    They are NaN for a channel that has no such change.
    """
    changes = np.abs(values[period:] - values[:-period])
    counts = np.maximum((~np.isnan(changes)).sum(axis=0), 1)
    sizes = np.array([np.nansum(changes, axis=0) / counts, np.sqrt(np.nansum(changes**2, axis=0) / counts)])
    return np.where(sizes > 0, sizes, np.nan)


def autoregression(past: Past, rows: int, origins: Array, settings: Settings, period: int) -> Array:
    """Forecasts by plain ridge regression of the coming changes on recent and seasonal lags, in the first ``rows``."""
    settings = dataclasses.replace(settings, scale=True)
    seen = past.part(max(0, rows - settings.longest_history), rows)
    channels = past.values.shape[1]
    steps = readout_steps(settings.horizon, 2 * len(seen), channels)
    lags = recent_lags(len(seen), channels)
    if _SEASONAL_CYCLES * period <= len(seen):  # also the values one period before the targets
        lags = np.union1d(lags, np.append(-steps[: 2 * RECENT // channels] % period, period))
    task = Direct(fitted_view(seen, [BaseChoice(smoothing=False)] * channels, settings, steps, lags), seen.values, 0)
    ((member, _),) = train_members(NoReservoir(0), task, ANY_RIDGE, 1)
    predictor = DirectPredictor(task.feature_map, member.readout, (), np.ones((3, channels)))
    return predictor.forecasts_after(past.with_values(carry_forward(past.values)), origins, settings.horizon, settings)


def exponential_smoothing(
    predictor: Predictor, past: Past, rows: int, origins: Array, settings: Settings, period: int
) -> Array:
    """The base forecast with no correction. If the predictor lacks one, it is fitted on the first ``rows``."""
    first = max(0, min(rows, origins[0] + 1) - settings.longest_history)
    if isinstance(predictor, DirectPredictor) and not predictor.bridged.any():
        feature_map, first = predictor.feature_map, int(predictor.first_rows(origins, settings)[0])
    else:
        seen = past.part(max(first, rows - _SMOOTHED_ROWS), rows)
        periods = (float(period),) if 1 < period <= len(seen) / 2 else ()
        choices = [BaseChoice(periods=periods, effects=True)] * past.values.shape[1]
        feature_map = fitted_view(seen, choices, settings).feature_map
    view = View(feature_map, past.part(first, origins[-1] + 1))
    return feature_map.restored(view.base_forecasts(origins - first, np.arange(1, settings.horizon + 1)))
