"""The seasonal period, from the calendar or from the values."""

import numpy as np
import pandas as pd
import pytest

from echolet.data import read_series
from echolet.data.calendars import periods
from echolet.data.calendars.timeline import calendar_of


def find_period(values, index):
    return periods.find_period(values, calendar_of(index))


def noise(steps, seed=0):
    return np.random.default_rng(seed).normal(size=(steps, 1))


def wave(steps, period):
    return np.sin(2 * np.pi * np.arange(steps) / period)[:, None]


@pytest.mark.parametrize(
    ("step", "period"), [("15min", 96), ("h", 24), ("D", 7), ("B", 5), ("W", 52), ("MS", 12), ("QS", 4)]
)
def test_the_calendar_decides_where_it_has_a_cycle(step, period):
    assert find_period(wave(300, 17), pd.date_range("2000", periods=300, freq=step)) == period


@pytest.mark.parametrize("index", [None, pd.RangeIndex(60), pd.date_range("2000", periods=60, freq="h")])
def test_the_values_decide_without_three_calendar_cycles(index):
    assert find_period(wave(60, 10), index) == 10


@pytest.mark.parametrize("period", [2, 3, 7, 12, 50])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1, 1e6)])
def test_a_period_is_found_under_trend_and_noise_in_any_units(period, scale, shift):
    time = np.arange(600)[:, None]
    values = np.cos(2 * np.pi * time / period) + (time / 100) ** 2 + 0.1 * noise(600)
    assert find_period(values * scale + shift, None) == period


def test_a_harmonic_does_not_halve_the_period():
    assert find_period(wave(480, 24) + 1.5 * wave(480, 12), None) == 24


def test_a_large_noisy_channel_does_not_hide_a_small_seasonal_one():
    assert find_period(np.hstack([wave(2000, 8), wave(2000, 8), 1e6 * noise(2000)]), None) == 8


def test_a_constant_channel_does_not_hide_a_seasonal_one():
    assert find_period(np.hstack([wave(200, 8), np.full((200, 1), 3.0)]), None) == 8


@pytest.mark.parametrize(
    "values",
    [noise(500), np.zeros((100, 1)), np.full((100, 1), 3.0), np.arange(100.0)[:, None], wave(8, 4), wave(100, 60)],
    ids=["noise", "zeros", "constant", "line", "short", "under three cycles"],
)
def test_no_period_is_invented(values):
    assert find_period(values, None) is None


def test_the_sunspot_cycle_is_about_eleven_years():
    series = read_series("sunspots-yearly")
    assert find_period(series.to_numpy(), series.index) in (10, 11)
