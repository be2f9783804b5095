"""A driven ensemble in conditions that its training did not show."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import echolet as el

pytestmark = pytest.mark.filterwarnings("ignore::echolet.DataWarning", "ignore::echolet.CalibrationWarning")

DAYS = pd.date_range("2022-05-02", periods=700)
ROWS = np.arange(700)
X = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 10, 700)}, DAYS)
NOISE = np.random.default_rng(1).normal(size=700)
WAVY = 100 + 30 * np.sin(X.x)


def fitted(y, rows=400, X=X, horizon=7):
    return el.ESNForecaster(el.Reservoir(20), horizon=horizon, future=["x"], members=2).fit(y[:rows], X)


@pytest.fixture(scope="module")
def wavy():
    return fitted(WAVY + NOISE)


def weekly(model, y, ends):
    """The errors of forecasts from these ends on, and the share that the 90% intervals held."""
    forecasts = pd.concat([model.forecast(history=y[:end], X=X) for end in ends])
    lower, upper = np.hstack([model.forecast_interval(history=y[:end], X=X) for end in ends])
    return forecasts - y[forecasts.index], y[forecasts.index].between(lower, upper).mean()


def test_a_line_goes_on_past_its_largest_value():
    future = pd.DataFrame({"x": [11, 12, 13, 14, 5, 5, 5]}, DAYS[400:407])
    assert_allclose(fitted(20 + 5 * X.x + 0.3 * NOISE).forecast(X=future), 20 + 5 * future.x, atol=1.5)


@pytest.mark.parametrize("x", [-3, 11.5, 13, 14.5])
def test_past_its_range_a_curve_goes_on_as_a_line_with_a_wide_band(wavy, x):
    future = X[400:407].assign(x=x)
    lower, upper = wavy.forecast_interval(X=future)
    bent_line = np.column_stack([np.ones(400), X.x[:400], (X.x[:400] - 5).abs()])
    expected = np.linalg.lstsq(bent_line, WAVY[:400])[0] @ [1, x, abs(x - 5)]
    assert_allclose(wavy.forecast(X=future), expected, atol=15)
    assert (upper - lower > 35).all()


def test_a_lasting_step_keeps_the_drivers_effect(wavy):
    errors, covered = weekly(wavy, WAVY + NOISE + 40 * (ROWS >= 400), range(435, 630, 7))
    assert abs(errors.mean()) < 3
    assert errors.abs().mean() < 8
    assert covered > 0.8


def test_a_small_step_is_followed_without_drivers():
    y = pd.Series(50 + NOISE + 2 * (ROWS >= 400), DAYS)
    assert_allclose(el.ESNForecaster(horizon=7).fit(y[:400]).forecast(history=y[:500]), 52, atol=0.5)


def test_a_long_gap_in_a_trend_is_crossed():
    y = WAVY + ROWS + NOISE
    errors = fitted(y.mask((ROWS >= 340) & (ROWS < 399))).forecast() - y[400:407]
    assert abs(errors.mean()) < 15


def test_growth_that_compounds_keeps_the_drivers_effect():
    y = np.exp(ROWS / 200) * WAVY * (1 + 0.01 * NOISE)
    errors, _ = weekly(fitted(y, 560), y, range(560, 690, 7))
    assert (errors.abs() / y).mean() < 0.04


def test_a_peak_keeps_its_hour_when_the_clocks_change():
    hours = pd.date_range("2024-01-30", periods=1600, freq="h", tz="Europe/Berlin")
    random = np.random.default_rng(2)
    drivers = pd.DataFrame({"x": random.uniform(0, 10, 1600)}, hours)
    clean = 50 + 20 * (hours.hour == 8) + 10 * np.sin(drivers.x)
    y = clean + random.normal(size=1600)
    model = fitted(y[:"2024-03-30"], None, drivers, 24)
    for end in "2024-03-30", "2024-04-02":
        forecast = model.forecast(history=y[:end], X=drivers)
        assert_allclose(forecast, clean[forecast.index], atol=5)


def test_the_band_is_the_ensembles_with_barely_enough_rows():
    lower, upper = fitted(WAVY + NOISE, 270).forecast_interval()
    assert (upper - lower).mean() < 25


def test_a_history_without_dates_gets_a_notice_and_a_wide_band(wavy):
    y = (WAVY + NOISE).to_numpy()
    with pytest.warns(el.DataWarning, match="no dates"):
        lower, upper = np.hstack(
            [wavy.forecast_interval(history=y[:end], X=X.to_numpy()) for end in range(400, 540, 7)]
        )
    assert np.mean((lower < y[400:540]) & (y[400:540] < upper)) > 0.8
