"""What a forecaster has to beat."""

import dataclasses

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.ensemble import train_members
from echolet.engine.plan import ANY_RIDGE
from echolet.models.dataset import Dataset
from echolet.models.forecaster.base_forecast import BaseChoice
from echolet.models.forecaster.blend import DirectPredictor
from echolet.models.forecaster.direct import Direct, readout_lags, readout_steps
from echolet.models.forecaster.history import Past
from echolet.models.forecaster.predictor import latest, window
from echolet.models.forecaster.selection import build
from echolet.models.forecaster.settings import Settings
from echolet.reservoirs.reservoir import NoReservoir

_SEASONAL_CYCLES = 3  # that a series must hold for the autoregression to get seasonal lags


def seasonal_last_value(values: Array, origins: Array, horizon: int, period: int) -> Array:
    """For each step after each origin, the latest value a whole number of periods before it.

    The result is (origins, horizon, channels). A period of 1 repeats the last value.
    """
    return values[np.maximum(origins[:, None] + np.arange(horizon) % period + 1 - period, 0)]


def autoregression(seen: Dataset, data: Dataset, times: Array, settings: Settings, period: int) -> Array:
    """Forecasts by plain ridge regression of the coming changes on recent and seasonal lags."""
    settings = dataclasses.replace(settings, strategy="direct", lags=None, washout=0, scale=True)
    seen = latest(seen, settings)
    values = seen.targets[0].values
    steps = readout_steps(settings.horizon, 2 * len(seen), values.shape[1])
    lags = readout_lags([period], steps, len(seen), values.shape[1], cycles=_SEASONAL_CYCLES)
    choices = [BaseChoice(smoothing=False)] * values.shape[1]
    task = Direct(build(Past.of(seen, settings.horizon), choices, settings, steps, lags), values, 0)
    ((member, _),) = train_members(NoReservoir(0), task, ANY_RIDGE, 1)
    alone = DirectPredictor(task.feature_map, member.readout, (member,), np.eye(3, 1) * np.ones(values.shape[1]))
    return alone.forecasts(*window(data, times, settings), settings.horizon)
