import pickle

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose
from parts import WAVE, U, Y

import echolet as el
from echolet.diagnostics import stability
from echolet.reservoirs.activations import NAMES, slope


def saturating(net):
    return net / np.sqrt(1 + net**2)


@pytest.mark.parametrize("activation", [*NAMES, saturating])
@pytest.mark.parametrize("shape", [{"units": 21}, {"units": 7, "layers": 2, "leak_rate": [1.0, 0.4]}])
def test_the_states_follow_the_equation(activation, shape):
    reservoir = el.Reservoir(**shape, activation=activation, spectral_radius=0.5, input_scaling=3).fit(U)
    assert_allclose(reservoir.transform(U), twins.states(reservoir, U), atol=1e-12)


@pytest.mark.parametrize("activation", NAMES[1:])
def test_a_function_holds_from_tiny_to_huge_values(activation):
    sizes = np.geomspace(1e-12, 1e9, 400)
    net = np.concatenate([-sizes, [0], sizes])
    unit = el.Reservoir(weights=[[0.0]], input_weights=[[1.0]], bias=[0.0], activation=activation).fit(net)
    assert_allclose(unit.transform(net)[:, 0], twins.ACTIVATIONS[activation](net), atol=1e-15, rtol=1e-14)


@pytest.mark.parametrize("activation", [*NAMES, saturating])
def test_slopes_are_the_derivatives(activation):
    net, function = np.linspace(-3, 3, 20), twins.ACTIVATIONS.get(activation, activation)
    assert_allclose(slope(activation, net), (function(net + 1e-6) - function(net - 1e-6)) / 2e-6, atol=1e-8)


def test_a_users_tanh_gives_the_search_and_the_diagnosis_of_the_compiled_one():
    own, named = (
        el.tune(el.ESNForecaster(el.Reservoir(8, activation=f), horizon=3, strategy="recursive"), WAVE, trials=4)
        for f in (np.tanh, "tanh")
    )
    assert_allclose(own.trials.loss, named.trials.loss, rtol=1e-4)
    assert stability(own.best_model).lyapunov_exponent == pytest.approx(
        stability(named.best_model).lyapunov_exponent, rel=1e-4
    )


def test_a_users_function_is_pickled_and_saved_but_not_exported(tmp_path):
    model = el.ESNRegressor(el.Reservoir(8, activation=saturating)).fit(U, Y)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(U), model.predict(U))
    with pytest.raises(ValueError, match="activation"):
        model.export(tmp_path / "model.c")
    assert not list(tmp_path.iterdir())
    model.save(tmp_path / "model")
    assert_allclose(el.load(tmp_path / "model", activation=saturating).predict(U), model.predict(U))
    for given in {}, {"activation": np.tanh}:
        with pytest.raises(ValueError, match="activation"):
            el.load(tmp_path / "model", **given)


@pytest.mark.parametrize(
    "uneven",
    [
        lambda net: np.tanh(net * np.linspace(0.1, 2, len(net))),
        lambda net: np.tanh(net * np.geomspace(0.1, 2, 20)) if len(net) == 20 else np.tanh(net),
        lambda net: np.where(np.arange(len(net)) % 3, np.tanh(net), np.sin(net)),
        lambda net: np.where(np.arange(len(net)) < 10, np.tanh(net), net),
    ],
)
def test_an_activation_that_differs_by_unit_is_refused_by_fit_and_by_tune(uneven):
    model = el.ESNRegressor(el.Reservoir(20, activation=uneven))
    with pytest.raises(ValueError, match="write a node"):
        model.fit(U, Y)
    with pytest.raises(ValueError, match="write a node"):
        el.tune(model, U, Y, trials=2)


def test_an_error_in_a_users_function_reaches_the_caller():
    def fussy(net):
        if np.abs(net).max() > 50:
            raise KeyError("too large")
        return np.tanh(net)

    with pytest.raises(KeyError, match="too large"):
        el.Reservoir(5, activation=fussy).fit(U).transform(1e4 * U)


@pytest.mark.parametrize("function", [np.sum, np.cumsum, float, "gelu"])
def test_what_is_no_activation_is_refused(function):
    with pytest.raises(ValueError, match="activation"):
        el.Reservoir(5, activation=function).fit(U)
