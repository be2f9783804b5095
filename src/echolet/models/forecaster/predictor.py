"""From a forecaster's settings and data to the predictor of one strategy, and the origins that test it."""

import dataclasses

import numpy as np

from echolet._support.arrays import Array, carry_forward
from echolet._support.threads import one_blas_thread
from echolet.engine.ensemble import train_members
from echolet.engine.plan import Ridge
from echolet.engine.sums import check_room
from echolet.models.base import washout_for
from echolet.models.dataset import Dataset
from echolet.models.forecaster.blend import DirectPredictor
from echolet.models.forecaster.direct import Direct, View, readout_steps
from echolet.models.forecaster.history import Past, ahead
from echolet.models.forecaster.recursive import Embedding, Recursive, RecursivePredictor
from echolet.models.forecaster.selection import choose
from echolet.models.forecaster.settings import Settings
from echolet.models.protocols import TestSet
from echolet.reservoirs import Reservoir

Predictor = DirectPredictor | RecursivePredictor

_ORIGINS = (64, 2000)  # the fewest and the most of a test
_TESTED_VALUES = {"direct": 2_000_000, "recursive": 50_000}  # a free run costs far more than a readout
_FOLD_CELLS = 4  # the sums of three rolling folds


def latest(data: Dataset, settings: Settings) -> Dataset:
    return data.tail(settings.longest_history) if settings.strategy == "direct" else data


def make_task(data: Dataset, settings: Settings) -> Direct | Recursive:
    values, washout = data.targets[0].values, washout_for(settings.washout, len(data))
    if settings.strategy == "recursive":
        embedding = Embedding.of(carry_forward(values), np.arange(settings.lags or 1), settings.scale)
        return Recursive(values, embedding, washout, settings.horizon)
    outputs = values.shape[1] * len(readout_steps(settings.horizon, *values.shape))
    check_room(outputs, _FOLD_CELLS)  # before the slow choices
    key = dataclasses.replace(settings, washout=None, members=1, calibration=0)
    with one_blas_thread():
        feature_map = data.cached(key, lambda: choose(data, settings))
    return Direct(View(feature_map, Past.of(data, settings.horizon)), values, washout)


def train_predictor(task: Direct | Recursive, reservoir: Reservoir, ridge: Ridge, members: int) -> Predictor:
    with one_blas_thread():
        if isinstance(task, Direct):
            return DirectPredictor.fit(task, reservoir, ridge, members)
        trained = train_members(reservoir, task, ridge, members)
        return RecursivePredictor(task.embedding, tuple(member for member, _ in trained))


def origins_from(data: Dataset, start: int, settings: Settings, whole: bool = True) -> TestSet:
    """Origins from the row before ``start`` on. With ``whole``, those that a horizon fits after, or else the first."""
    values, horizon = data.targets[0].values, settings.horizon
    last = max(start - 1, len(values) - 1 - (horizon if whole else 1))
    count = np.clip(_TESTED_VALUES[settings.strategy] // (horizon * values.shape[1]), *_ORIGINS)
    times = np.unique(np.linspace(start - 1, last, count).astype(np.int64))
    return TestSet(times, ahead(np.pad(values, ((0, horizon), (0, 0)), constant_values=np.nan), times, horizon))


def window(data: Dataset, origins: Array, settings: Settings) -> tuple[Past, Array]:
    """The part of the data that forecasts from these origins read, and the origins within it."""
    past = Past.of(data, settings.horizon)
    first = max(0, origins[0] + 1 - settings.longest_history) if settings.strategy == "direct" else 0
    return Past(past.values[first : origins[-1] + 1], past.inputs[first:]), origins - first
