"""Finding the seasonal period of a series."""

import numpy as np
import pandas as pd
from scipy import fft

from echolet._arrays import Array
from echolet.data.timeline import calendar_period

_LEAST_CORRELATION = 0.3


def find_period(values: Array, index: pd.Index | None) -> int | None:
    """The calendar's cycle if the dates have one, or else the autocorrelation's highest peak after its first dip."""
    longest = len(values) // 3
    if index is not None and (period := calendar_period(index)) and period <= longest:
        return period
    time = np.linspace(-1, 1, len(values))
    rest = values - np.vander(time, 3) @ np.linalg.lstsq(np.vander(time, 3), values)[0]
    power = (rest**2).sum(axis=0)
    varying = power > 1e-20 * (values**2).sum(axis=0)
    if longest < 3 or not varying.any():
        return None
    rest, power = rest[:, varying], power[varying]
    size = fft.next_fast_len(2 * len(values))
    correlation = (fft.irfft(np.abs(fft.rfft(rest, size, axis=0)) ** 2, size, axis=0)[: longest + 1] / power).mean(
        axis=1
    )
    dip = int(np.argmax(np.diff(correlation) > 0))
    peak = dip + int(np.argmax(correlation[dip:]))
    return peak if dip and peak < longest and correlation[peak] > _LEAST_CORRELATION else None
