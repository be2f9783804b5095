"""Valid time, climate and Lyapunov spectrum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import echolet as el
from echolet.diagnostics import climate, kaplan_yorke_dimension, lyapunov_spectrum, valid_time
from echolet.validation.climate import Reference

HENON = el.data.henon(3000)
LORENZ = el.data.lorenz(20_000, step=0.02)


def recursive(reservoir, y, **params):
    return el.ESNForecaster(reservoir, strategy="recursive", calibration=0, **params).fit(y)


@pytest.fixture(scope="module")
def lorenz():
    return recursive(el.Reservoir(100, spectral_radius=0.3, input_scaling=0.1), LORENZ[:3000], horizon=50)


def test_the_spectrum_of_a_learned_map_is_the_published_one():
    found = lyapunov_spectrum(recursive(el.Reservoir(0, delays=1), HENON), steps=20_000)
    assert_allclose(found, [0.419, -1.623], atol=0.01)
    assert kaplan_yorke_dimension(found) == pytest.approx(1.258, abs=0.01)


def test_the_spectrum_of_a_learned_flow_is_the_published_one(lorenz):
    assert_allclose(lyapunov_spectrum(lorenz, count=2, steps=15_000) / 0.02, [0.906, 0], atol=0.07)


@pytest.mark.parametrize(
    ("reservoir", "params"),
    [
        ({"units": 20}, {"lags": 3}),
        ({"units": 8, "layers": 2, "squares": True, "delays": 2, "leak_rate": 0.7, "activation": "softsign"}, {}),
        ({"units": 10}, {"physics": lambda v: v + 0.1 * np.sin(v[..., ::-1])}),
        ({"units": 10}, {"neighbours": 1, "periodic": False, "lags": 2}),
    ],
)
def test_the_largest_exponent_is_the_rate_at_which_two_forecasts_meet(reservoir, params):
    """Each loop is trained on a fading swing, so its free runs come to rest."""
    rng = np.random.default_rng(0)
    runs = [0.97 ** np.arange(200)[:, None] * rng.normal(size=3) + rng.normal(0, 1e-3, (200, 3)) for _ in range(6)]
    model = recursive(el.Reservoir(**reservoir, spectral_radius=0.5), runs, ridge=1e-2, bounds=None, **params)
    one, other = (model.forecast(400, history=runs[-1] + nudge) for nudge in (0, 1e-3))
    gaps = np.linalg.norm(one - other, axis=1)
    rate = np.log(gaps[-1] / gaps[200]) / 199
    assert lyapunov_spectrum(model, count=1, steps=3000)[0] == pytest.approx(rate, rel=0.05)


def test_the_valid_time_counts_the_steps_of_a_forecast(lorenz):
    data = LORENZ[5000:6801]
    found = valid_time(lorenz, data, origins=2, steps=1500, threshold=0.2)
    error = (lorenz.forecast(1500, history=data[:301]) - data[301:]) / LORENZ[:3000].std(axis=0)
    assert found[-1] == np.argmax(np.sqrt(np.mean(error**2, axis=1)) >= 0.2) > 300
    with pytest.warns(el.DataWarning, match="longer than that"):
        valid_time(lorenz, data, steps=20)


def test_a_good_model_has_the_right_climate(lorenz):
    assert climate(lorenz).verdict == climate(lorenz, LORENZ[10_000:]).verdict == "right"
    assert "keep the distribution" in lorenz.summary()


def test_the_summary_warns_of_a_model_that_comes_to_rest():
    model = recursive(el.Reservoir(3, activation="linear"), LORENZ[:3000, 0])
    assert climate(model).verdict == "collapsed"
    assert "climate is wrong" in model.summary()


LATER = LORENZ[4000:].reshape(4, -1, 3)


@pytest.mark.parametrize(
    ("runs", "verdict"),
    [
        (LATER, "right"),
        (LATER * [0.5, 0.5, 1], "wrong"),
        (LATER[:, ::3], "wrong"),  # the same attractor at another speed
        (np.abs(LATER), "wrong"),  # one wing
        (LATER[:, np.minimum(np.arange(4000), 3000)], "collapsed"),
        (LATER * 1.001 ** np.arange(4000)[:, None], "diverged"),
        (np.where(np.arange(4000)[:, None] < 3999, LATER, np.nan), "diverged"),
    ],
)
def test_runs_are_judged_beside_the_data(runs, verdict):
    assert Reference([LORENZ[:4000]]).compare(runs).verdict == verdict


def test_what_has_no_closed_loop_is_refused(system):
    with pytest.raises(ValueError, match="recursive"):
        lyapunov_spectrum(el.ESNForecaster(el.Reservoir(5), strategy="direct").fit(HENON[:200]))
    with pytest.raises(ValueError, match="recursive"):
        climate(el.ESNRegressor(el.Reservoir(5)).fit(*system))
    with pytest.raises(ValueError, match="valid_time"):
        el.tune(el.ESNRegressor(el.Reservoir(5)), *system, loss="valid_time")
    with pytest.raises(ValueError, match="negative sum"):
        kaplan_yorke_dimension([0.9, 0])


@pytest.mark.parametrize("loss", ["valid_time", "climate"])
def test_a_search_can_go_by_whole_runs(loss):
    result = el.tune(el.ESNForecaster(el.Reservoir(40), horizon=30), HENON[:1500], loss=loss, trials=16, test=0.2)
    assert result.best_model.strategy_ == "recursive"
    assert climate(result.best_model).verdict == "right"
    losses = result.comparison.table().iloc[:, 0]
    assert losses.argmin() == 0


def test_the_errors_of_exponents_are_their_spread_over_runs():
    model = recursive(el.Reservoir(0, delays=1), HENON)
    found = [lyapunov_spectrum(model, HENON[:end], count=1, steps=400, errors=True) for end in range(100, 3000, 100)]
    exponents, errors = np.array(found)[..., 0].T
    assert 0.6 < exponents.std() / errors.mean() < 1.4
