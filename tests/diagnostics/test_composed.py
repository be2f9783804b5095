"""Diagnostics of layered, plastic and polynomial reservoirs."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from echolet import ESNRegressor, Reservoir
from echolet.diagnostics import diagnose, memory_curve, processing_capacity, separation_spectrum, stability
from echolet.diagnostics.system import as_system

U = np.random.default_rng(0).uniform(-1, 1, (40, 1))


def test_responses_pass_through_the_layers_as_finite_differences_do():
    reservoir = Reservoir(6, layers=3, leak_rate=[1, 0.6, 0.3], plasticity=0.3, squares=True, delays=2).fit(U)
    system, nudge = as_system(reservoir, U, 0), 1e-6 * (np.arange(40) == 30)[:, None]
    expected = (twins.states(reservoir, U + nudge) - twins.states(reservoir, U - nudge)) / 2e-6
    slopes = list(system.slopes())
    change = system.response(0, slopes[30])
    for t in range(30, 39):
        assert_allclose(change[:, 0], expected[t], atol=1e-8)
        change = system.carry(change, slopes[t + 1])
    assert diagnose(reservoir, degree=1).stability.echo_state


@pytest.mark.parametrize("simulate", [False, True])
def test_the_linear_memory_of_a_ring_follows_the_closed_form(simulate):
    ring = Reservoir(20, topology="ring", activation="linear", spectral_radius=0.9)
    assert_allclose(memory_curve(ring, simulate=simulate).curve[:20], 1 - 0.9**40, atol=5e-3 if simulate else 1e-9)


def test_exact_and_simulated_memory_agree_on_linear_layers():
    deep = Reservoir(3, layers=2, activation="linear", leak_rate=[1, 0.6])
    assert memory_curve(deep).capacity == pytest.approx(memory_curve(deep, simulate=True).capacity, abs=0.2)


@pytest.mark.parametrize("activation", ["tanh", "linear"])
def test_polynomials_hold_exactly_their_monomials(activation):
    reservoir = Reservoir(0, delays=3, stride=2, activation=activation)
    assert_allclose(memory_curve(reservoir).curve, [1, 0, 1, 0, 1, 0], atol=1e-6)
    assert processing_capacity(reservoir).by_degree == pytest.approx({1: 3, 2: 6, 3: 0}, abs=1e-6)


def test_given_input_weights_set_the_channels():
    assert diagnose(Reservoir(4, input_weights=np.eye(4, 3)), degree=1, channel=2).units == 4


def test_figures_without_meaning_are_refused_by_name():
    for figure in (diagnose, stability, separation_spectrum):
        with pytest.raises(ValueError, match="units=0"):
            figure(Reservoir(0, delays=2))
    with pytest.raises(ValueError, match="plasticity"):
        stability(Reservoir(plasticity=0.2))
    with pytest.raises(ValueError, match="Pass the model itself"):
        stability(ESNRegressor(Reservoir(5, feedback_scaling=0.1), ridge=1.0).fit(U, U).reservoir_)


def test_a_feedback_model_is_measured_with_its_loop_closed():
    """Its units have no links, so all that it remembers has passed through its output, a running mean."""
    u = np.random.default_rng(0).uniform(-1, 1, 2000)
    mean = lfilter([0.2], [1, -0.8], u)
    units = Reservoir(6, activation="linear", spectral_radius=0, feedback_scaling=1)
    model = ESNRegressor(units, ridge=1e-10).fit(u, mean)
    lags = np.arange(1, 6)
    assert_allclose(memory_curve(model).curve[lags], (1 - 0.8**2) * 0.8 ** (2 * (lags - 1)), atol=0.04)
    assert "its own outputs" in str(diagnose(model, degree=1))
