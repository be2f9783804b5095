"""A well whose response to rain is known, for the tests of the default regressor."""

import functools

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import echolet as el

SPAN = 30  # steps in which the response to rain fades by a factor of e
NOISE = 0.1
TRAINED = 1200
DAYS = pd.date_range("2000-01-01", periods=1500)


def well(index, seed=0, span=SPAN):
    """The level is a moving mean of the rain with a deviation of 1, and noise. The wind does nothing."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(len(index), 2)), index, ["rain", "wind"])
    level = lfilter([np.sqrt(2 / span)], [1, 1 / span - 1], X.rain) + random.normal(0, NOISE, len(X))
    return X, pd.Series(level, X.index, name="level")


X, CALM = well(DAYS)
Y = CALM + np.sin(2 * np.pi * DAYS.day_of_year.to_numpy() / 365.25)
GAPPY = X.mask(np.random.default_rng(1).random(X.shape) < 0.03)


def small(**parameters):
    return el.ESNRegressor(**({"max_units": 200} | parameters))


@functools.cache
def dated():
    """Shared between tests, so copy it to change it."""
    return small(max_units=1000).fit(X[:TRAINED], Y[:TRAINED])


@functools.cache
def undated():
    return small().fit(X.to_numpy()[:TRAINED], CALM.to_numpy()[:TRAINED])


def error(estimates, truth):
    return float(np.sqrt(np.nanmean((np.asarray(estimates) - np.asarray(truth)) ** 2)))
