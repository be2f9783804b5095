"""A regressor whose ridge Echolet chose survives a new record, with a short history or none."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import echolet as el


def tank(steps, seed):
    """Slow and smooth, which tempts a search to tiny ridges. It begins in mid-motion."""
    rng = np.random.default_rng(seed)
    u = 3 + lfilter([0.02], np.poly([0.9, 0.9]), rng.normal(size=steps + 300)) * 2
    y = np.minimum(lfilter([0.003], np.poly([0.97, 0.9]), u) ** 1.5, 8)
    return u[300:], y[300:] + 0.005 * rng.normal(size=steps)


(U, Y), (V, Z) = tank(1000, 0), tank(600, 1)
GLASS = el.data.mackey_glass(3000)


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.filterwarnings("ignore::echolet.ShortHistoryWarning")
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("feedback", [0, 0.5])
def test_a_tuned_model_survives_a_short_history_and_none(seed, feedback):
    model = el.ESNRegressor(el.Reservoir(40, feedback_scaling=feedback))
    model = el.tune(model, U, Y, trials=32, random_state=seed).best_model
    warmed = model.predict(V[30:], V[:30], target_history=Z[:30] if feedback else None)
    assert rmse(warmed - Z[30:]) < 0.6 * Z.std()
    assert np.abs(model.predict(V) - Z).max() < np.ptp(Y)


@pytest.fixture(scope="module")
def pair():
    """The same weights and readout, guarded and plain."""
    guarded = el.ESNRegressor(el.Reservoir(leak_rate=0.4, input_scaling=0.3)).fit(GLASS[:2000], GLASS[10:2010])
    return guarded, el.ESNRegressor(guarded.reservoir, ridge=guarded.ridge_).fit(GLASS[:2000], GLASS[10:2010])


def test_the_guard_tames_the_start_and_costs_nothing_later(pair):
    with pytest.warns(el.ShortHistoryWarning, match="its history has 0"):
        guarded, plain = (model.predict(GLASS[2100:-10]) for model in pair)
    assert np.abs(plain - GLASS[2110:]).max() > 5 * np.ptp(GLASS)
    assert np.abs(guarded - GLASS[2110:]).max() < np.ptp(GLASS)
    assert_allclose(guarded[400:], plain[400:], rtol=0, atol=1e-7)


def test_a_long_enough_history_gets_no_warning(pair):
    memory = pair[0].fitted_.startup.memory
    with warnings.catch_warnings(action="error"):
        later = pair[0].predict(GLASS[2500:-10], GLASS[2500 - memory : 2500])
    assert rmse(later - GLASS[2510:]) < 0.02 * GLASS.std()


def test_an_input_far_outside_the_training_range_is_named_once(pair):
    stream = pair[1].stream()
    with pytest.warns(el.ExtrapolationWarning, match="reaches 7, far outside") as caught:
        [stream.step(7.0) for _ in range(3)]
    assert len(caught) == 1


def test_a_conversion_says_that_it_leaves_the_guard_behind(pair):
    with pytest.warns(el.ShortHistoryWarning, match="no guard"):
        converted = el.to_reservoirpy(pair[0])
    assert_allclose(converted.run(GLASS[:, None])[400:, 0], pair[1].predict(GLASS)[400:], atol=1e-6)


@pytest.mark.parametrize("feedback", [0, 0.3])
def test_a_guarded_stream_resumes_from_a_file(feedback, tmp_path):
    model = el.ESNRegressor(el.Reservoir(30, feedback_scaling=feedback)).fit(U, Y)
    stream = model.stream()
    first = stream.run(V[:3])
    stream.save(tmp_path / "stream")
    assert_array_equal(np.append(first, el.load(tmp_path / "stream").run(V[3:])), model.stream().run(V))
