"""A flow that is learned from one of its variables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import odeint

import echolet as el


def halvorsen(state, _):
    following = np.roll(state, -1)
    return -1.4 * state - 4 * following - 4 * np.roll(state, 1) - following**2


X = odeint(halvorsen, [-5, 0, 0.1], 0.05 * np.arange(14_000), rtol=1e-10, atol=1e-10)[2000:, 0]


def recursive(units=200, seed=0, **params):
    return el.ESNForecaster(el.Reservoir(units, random_state=seed), horizon=50, strategy="recursive", **params)


def assert_climate(model):
    """Its spread, and how often it crosses the mean, beside rows that it has not seen."""
    run, later = model.forecast(20_000)[2000:], X[4000:]
    found, true = ([each.std(), np.mean(np.diff(each > X.mean()))] for each in (run, later))
    assert_allclose(found, true, rtol=0.25)


@pytest.fixture(scope="module")
def model():
    return recursive().fit(X[:4000])


def test_a_fit_finds_an_embedding_with_the_right_climate(model):
    assert_climate(model)
    assert "steps earlier" in model.summary()


def test_a_search_finds_the_right_climate():
    assert_climate(el.tune(recursive(calibration=0), X[:4000], trials=32, random_state=2).best_model)


def test_given_lags_are_kept_although_their_climate_is_wrong():
    plain = recursive(lags=1, calibration=0).fit(X[:4000])
    assert el.diagnostics.climate(plain).is_wrong
    assert "steps earlier" not in plain.summary()


def test_delays_are_the_same_in_a_file_and_a_stream(model, tmp_path):
    model.save(tmp_path / "model.echolet")
    assert_array_equal(el.load(tmp_path / "model.echolet").forecast(), model.forecast())
    assert_allclose(np.ravel(model.stream().run(20)), model.forecast(20), atol=1e-5)


def test_with_delays_the_largest_exponent_is_the_rate_at_which_two_forecasts_part(model):
    rates = []
    for history in X[4000:].reshape(20, -1):
        one, other = (model.forecast(240, history=history + nudge) for nudge in (0, 1e-8))
        early, late = np.linalg.norm((one - other).reshape(6, 40)[[0, -1]], axis=1)
        rates.append(np.log(late / early) / 200)
    assert el.diagnostics.lyapunov_spectrum(model, steps=4000)[0] == pytest.approx(np.mean(rates), rel=0.25)


def test_a_history_must_cover_the_delays(model):
    with pytest.raises(ValueError, match="looks back over"):
        model.forecast(history=X[:3])


def test_a_random_series_may_come_to_rest():
    shocks = np.random.default_rng(0).normal(size=1500)
    noisy = np.convolve(shocks, 0.9 ** np.arange(60), "valid")
    assert "trained with noise" not in recursive(30, calibration=0).fit(noisy).summary()
