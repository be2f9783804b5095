"""Forecasts that need no fitting."""

import numpy as np

from echolet._arrays import Array


def seasonal_last_value(values: Array, origins: Array, horizon: int, period: int) -> Array:
    """For each step after each origin, the latest value a whole number of periods before it.

    The result is (origins, horizon, channels). A period of 1 repeats the last value.
    """
    return values[np.maximum(origins[:, None] + np.arange(horizon) % period + 1 - period, 0)]
