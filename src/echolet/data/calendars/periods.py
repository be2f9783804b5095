"""Finding the seasonal periods of a series."""

import numpy as np
import scipy  # which imports scipy.signal at its first use
from scipy import fft, ndimage

from echolet._support.arrays import Array
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.patterns import YEAR

_LEAST_CORRELATION = 0.3  # of a series with itself a period later
_USUAL = (4, 5, 7, 12, 24, 48, YEAR / 7, 96, 144, 168, 288, 336, YEAR, 672, 1008, 1440)  # what calendars give
_LINES = 4  # of the periodogram, that are followed up
_HARMONICS = 7  # of each usual period, that a line is compared with
_PADDING = 8  # the periodogram's grid is so many times finer than the series' own
_FEWEST_CYCLES = 2.5  # of a likely period, within the series


def find_period(values: Array, calendar: Calendar | None) -> int | None:
    """The calendar's cycle if the dates have one, or else the autocorrelation's highest peak after its first dip."""
    longest = len(values) // 3
    if calendar and (period := calendar.natural_period()) and period <= longest:
        return period
    time = np.linspace(-1, 1, len(values))
    rest = values - np.vander(time, 3) @ np.linalg.lstsq(np.vander(time, 3), values)[0]
    power = (rest**2).sum(axis=0)
    varying = power > 1e-20 * (values**2).sum(axis=0)
    if longest < 3 or not varying.any():
        return None
    rest, power = rest[:, varying], power[varying]
    size = fft.next_fast_len(2 * len(values))
    covariance = fft.irfft(np.abs(fft.rfft(rest, size, axis=0)) ** 2, size, axis=0)
    correlation = (covariance[: longest + 1] / power).mean(axis=1)
    dip = int(np.argmax(np.diff(correlation) > 0))
    peak = dip + int(np.argmax(correlation[dip:]))
    return peak if dip and peak < longest and correlation[peak] > _LEAST_CORRELATION else None


def likely_periods(series: Array) -> list[float]:
    """Candidates for one channel, some of them false: the periodogram's lines, their multiples and echoes."""
    rows = len(series)
    if rows < 12 or not np.ptp(changes := np.diff(series)) > 1e-9 * np.ptp(series):
        return []
    found: list[float] = [each for own in (series, changes) if (each := find_period(own[:, None], None))]
    changes = changes - changes.mean()
    found += [m for m in (4, 7, 12) if 3 * m <= rows and changes[m:] @ changes[:-m] > 2 * changes @ changes / rows**0.5]
    for frequency in _lines(series):
        harmonics = np.arange(1, _HARMONICS + 1)[:, None] / _USUAL
        matches = np.argwhere(np.abs(harmonics - frequency) < 0.5 / rows)
        found += [_USUAL[which] for _, which in matches[:3]]
        if not (len(matches) and matches[0, 0] == 0):
            whole = round(1 / frequency)
            found.append(whole if abs(1 / whole - frequency) < 0.25 / rows else round(1 / frequency, 4))
    found += [7 * period for period in found if period in (24, 48, 96, 144, 288)]
    return [float(period) for period in dict.fromkeys(found) if 2 <= period <= rows / _FEWEST_CYCLES]


def _lines(series: Array) -> Array:
    """The frequencies that stand furthest above the periodogram's running median, if that is more than chance."""
    rows = len(series)
    tapered = scipy.signal.detrend(series) * scipy.signal.windows.tukey(rows, 0.3)
    power = np.abs(fft.rfft(tapered, _PADDING * rows)) ** 2
    coarse = ndimage.median_filter(power[::_PADDING], int(np.clip(rows // 12, 7, 41)) | 1, mode="mirror")
    height = power / (np.repeat(coarse, _PADDING)[: len(power)] / np.log(2) + 1e-12 * power.max())
    peaks = scipy.signal.find_peaks(np.append(power, 0))[0]
    peaks = peaks[(height[peaks] > np.log(rows) + 1) & (peaks >= _FEWEST_CYCLES * _PADDING)]
    highest, strongest = (peaks[np.argsort(-size[peaks])[:_LINES]] for size in (height, power))
    return np.union1d(highest, strongest[:2]) / (_PADDING * rows)
