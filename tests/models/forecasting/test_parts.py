import numba
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from echolet.data.calendars.periods import likely_periods
from echolet.data.calendars.timeline import calendar_of
from echolet.forecasting.base import smoothing
from echolet.forecasting.base.forecast import BaseRules
from echolet.forecasting.base.methods.smoothers import Smoothers
from echolet.forecasting.base.seasons import Adjusted, SeasonRules, ShiftRules, knots, patterns_before
from echolet.forecasting.errors.format1 import IntervalCalibration
from echolet.forecasting.estimand import Estimand

NOISE = np.random.default_rng(0).normal(size=1200)
RULES = SeasonRules()
TIME = np.arange(1200)


def cycle(values, period, discount, rules):
    return patterns_before(values, np.array([len(values)]), np.array([period], float), discount, rules)[0]


@pytest.mark.parametrize("period", [4, 7, 12, 52.18])
def test_a_pattern_is_recovered_under_a_trend(period):
    def pattern(t):
        return np.sin(2 * np.pi * t / period + 1) + 0.3 * np.cos(4 * np.pi * t / period)

    found = cycle(pattern(TIME) + 0.01 * TIME, period, 0.9, RULES)
    assert_allclose(found, pattern(1200 + np.arange(len(found)) * period / len(found)), atol=0.01)


def test_a_kept_pattern_follows_neither_its_callers_nor_their_values():
    values = np.sin(2 * np.pi * TIME / 12)
    cycle(values, 12, 0.9, RULES)[:] = 0
    assert_allclose(cycle(values, 12, 0.9, RULES), values[:12], atol=1e-6)
    values *= -2
    assert_allclose(cycle(values, 12, 0.9, RULES), values[:12], atol=1e-6)


def test_a_pattern_that_is_noise_is_shrunk():
    assert cycle(NOISE, 100, 1.0, RULES).std() < 0.4 * NOISE.reshape(12, 100).mean(axis=0).std()


def test_adjusted_values_do_not_depend_on_later_ones():
    whole, part = (
        Adjusted(NOISE[:rows] + TIME[:rows] % 7, (7, 30.5), 0.9, knots(rows, 500, RULES), RULES, ShiftRules())
        for rows in (1200, 733)
    )
    assert_array_equal(whole.causal[:733], part.causal)


def test_the_smoother_matches_a_plain_twin():
    gains = alpha, beta, phi, drift, kappa, rho, short, long = np.array([0.3, 0.2, 0.9, 0.5, 0.4, 0.7, 0.1, 0.05])
    values, steps = NOISE[:100], np.array([1, 2, 9])
    level, slope, swing, weekly, daily = values[0], 0, 0, np.zeros(7), np.zeros(3)
    for t in range(1, 100):
        error = values[t] - (level + drift * 0.1 + phi * slope + daily[t % 3] + weekly[t % 7])
        gain = max(alpha, 1 / (t + 1))
        level, slope = level + drift * 0.1 + phi * slope + gain * error, phi * slope + alpha * beta * error
        swing = (1 - kappa) * rho * swing + kappa * (1 - gain - short - long) * error
        daily[t % 3] += short * error
        weekly[t % 7] += long * error
    expected = level + drift * 0.1 * steps + slope * np.cumsum(phi ** np.arange(1, 10))[steps - 1] + swing * rho**steps
    expected += daily[(99 + steps) % 3] + weekly[(99 + steps) % 7]
    series, found = (values, np.zeros(100, bool), TIME[:100], np.array([3, 7])), np.empty((1, 3))
    smooth = numba.njit(smoothing.smooth.py_func)  # only kernels can call it as it is
    smooth(series, gains, ShiftRules(steepest=np.inf).vector, 0.1, np.array([99]), steps, found)
    assert_allclose(found[0], expected)


def test_the_fitted_gain_of_a_noisy_random_walk_is_kalmans():
    values = np.cumsum(np.random.default_rng(1).normal(size=1200)) + NOISE
    fitted = Smoothers().fit(Adjusted(values, (), 0.9, [0], RULES, ShiftRules()), 1, Estimand.MEDIAN)
    assert fitted.gains[0, smoothing.Gain.LEVEL] == pytest.approx((5**0.5 - 1) / 2, abs=0.06)


@pytest.mark.parametrize("name", [None, "log", "sqrt"])
def test_a_transform_is_undone(name):
    values = np.exp(NOISE)
    transform = BaseRules().transform(name, values, True)
    assert_allclose(transform.undo(transform.apply(values)), values)
    assert np.isfinite(transform.apply(np.array([-5.0, 0.0]))).all()


@pytest.mark.parametrize(
    ("step", "periods"), [("h", [24, 168, 8766]), ("D", [7, 365.25]), ("W", [365.25 / 7]), ("MS", [12]), ("YS", [])]
)
def test_the_calendars_periods(step, periods):
    assert calendar_of(pd.date_range("2000", periods=20, freq=step)).periods() == periods


def test_a_period_between_whole_numbers_is_a_candidate():
    assert min(abs(period - 17.3) for period in likely_periods(np.sin(2 * np.pi * TIME / 17.3) + NOISE)) < 0.03


def test_the_first_steps_width_is_the_conformal_quantile():
    errors = np.arange(1.0, 100).reshape(99, 1, 1)
    assert IntervalCalibration(errors, np.ones((1, 1)), 99, 0.0).widths(0.9, 1).item() == pytest.approx(90, abs=0.1)


def test_the_logarithm_is_straight_above_its_ceiling():
    transform, values = BaseRules().transform("log", np.array([1.0, 2.0]), scale=False), np.array([2.0, 3.0, 6.0, 30.0])
    assert transform.apply(values) == pytest.approx([np.log(2), np.log(3), np.log(3) + 1, np.log(3) + 9])
    assert transform.undo(transform.apply(values)) == pytest.approx(values)
