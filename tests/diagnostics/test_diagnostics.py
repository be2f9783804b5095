import json
from fractions import Fraction

import flint
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import echolet as el
from echolet._support.arrays import Layout
from echolet.diagnostics import diagnose, memory_curve, processing_capacity, recall, separation_spectrum, stability
from echolet.reservoirs.weights import Weights


def built(weights, feed, bias=None, **settings):
    """A reservoir with exactly these matrices."""
    units = len(weights)
    bias = np.zeros(units) if bias is None else np.array(bias, float)
    given = Weights(sparse.csr_array(np.array(weights, float)), np.array(feed, float).reshape(units, -1), bias)
    reservoir = el.Reservoir(units, entry_deviation=1, bias_scaling=1, **settings)
    reservoir.fitted_ = given, Layout(False, None)
    return reservoir


def delay_line(units, gain=1.0, **settings):
    return built(gain * np.eye(units, k=-1), np.eye(units)[0], **{"activation": "linear"} | settings)


def test_a_delay_line_separates_each_lag_by_its_gain():
    found = separation_spectrum(delay_line(6, 0.5), lags=8)
    assert found.eigenvalues == pytest.approx([0.25**lag for lag in range(6)] + [0] * 3)
    assert separation_spectrum(delay_line(6), lags=5).dominance == pytest.approx(1 / 6)


def test_tiny_eigenvalues_keep_their_digits():
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((8, 8)))[0]
    reservoir = built(turn @ (0.03 * np.eye(8, k=-1)) @ turn.T, turn[:, 0], activation="linear")
    assert separation_spectrum(reservoir, lags=7).eigenvalues == pytest.approx(0.03 ** (2 * np.arange(8)), 1e-4, 0)


@pytest.mark.parametrize("activation", ["tanh", "linear"])
def test_the_spectrum_is_that_of_finite_differences(activation):
    u = np.random.default_rng(0).uniform(-1, 1, (20, 2))
    reservoir = el.Reservoir(12, leak_rate=0.6, activation=activation).fit(u)

    def response(time, lag):
        nudge = np.zeros_like(u)
        nudge[time - lag, 1] = 1e-5
        return (reservoir.transform(u + nudge) - reservoir.transform(u - nudge))[time] / 2e-5

    responses = np.array([[response(time, lag) for lag in range(5)] for time in range(4, 20)])
    expected = np.linalg.eigvalsh(np.mean(responses @ responses.transpose(0, 2, 1), axis=0))[::-1]
    found = separation_spectrum(reservoir, u, lags=4, channel=1)
    assert found.eigenvalues == pytest.approx(expected, rel=1e-6)
    linear = separation_spectrum(el.Reservoir(12, leak_rate=0.6, activation="linear"), u, lags=4, channel=1)
    assert found.linear_eigenvalues == pytest.approx(linear.eigenvalues)


@pytest.mark.parametrize("simulate", [False, True])
def test_a_delay_line_recalls_its_length(simulate):
    found = memory_curve(delay_line(70), simulate=simulate)
    assert found.curve == pytest.approx([1] * 70 + [0], abs=1e-9)
    assert found.capacity == pytest.approx(69)
    assert found.method == ("simulation" if simulate else "subspace")
    assert "lag 69" in found.meaning


@pytest.mark.parametrize("activation", ["tanh", "linear"])
@pytest.mark.parametrize("units", [1, 60])
def test_no_recurrence_is_no_memory(units, activation):
    reservoir = el.Reservoir(units, spectral_radius=0, activation=activation)
    assert memory_curve(reservoir).capacity == pytest.approx(0, abs=1e-12)


def test_a_ring_follows_its_closed_form():
    found = memory_curve(built(0.9 * np.roll(np.eye(7), 1, axis=0), np.eye(7)[0], activation="linear"))
    fade = 0.9**14
    assert found.curve[:50] == pytest.approx((1 - fade) * fade ** (np.arange(50) // 7))
    assert found.capacity == pytest.approx(6 + fade)


def test_units_that_move_as_one_count_as_one():
    found = memory_curve(built(0.8 * np.roll(np.eye(9), 1, axis=0), np.ones(9), activation="linear", leak_rate=0.5))
    assert found.capacity == pytest.approx(0.9**2)


def test_the_subspace_curve_is_exact_where_doubles_cannot_invert_the_covariance():
    poles = [Fraction(k, 32) for k in range(-10, 30)]
    exact = [flint.fmpq(pole.numerator, pole.denominator) for pole in poles]
    inverse = flint.fmpq_mat([[1 / (1 - a * b) for a in exact] for b in exact]).inv()
    columns = [flint.fmpq_mat([[a**lag] for a in exact]) for lag in range(60)]
    expected = [float((column.transpose() * inverse * column)[0, 0]) for column in columns]
    found = memory_curve(built(np.diag(np.array(poles, float)), np.ones(40), activation="linear"))
    assert found.curve[:60] == pytest.approx(expected, abs=1e-9)


def test_simulation_is_unbiased_where_the_readout_has_many_weights():
    """Each lag is recalled by a third. Uncorrected, 200 weights would move that by 0.05 either way."""
    ring = built(0.999 * np.roll(np.eye(200), 1, axis=0), np.eye(200)[0], activation="linear")
    exact = memory_curve(ring).curve[:200].mean()
    simulated = np.mean([memory_curve(ring, simulate=True, random_state=seed).curve[:200].mean() for seed in range(6)])
    assert simulated == pytest.approx(exact, abs=0.025)


def test_a_readout_of_some_units_says_that_it_is_a_lower_bound(monkeypatch):
    monkeypatch.setattr(recall, "MAX_READ", 5)
    found = memory_curve(delay_line(9), simulate=True)
    assert found.curve == pytest.approx([1, 0] * 5, abs=1e-9)
    assert "lower bound" in found.meaning


def test_a_delay_line_has_only_linear_capacity():
    assert processing_capacity(delay_line(10)).by_degree == pytest.approx({1: 10, 2: 0, 3: 0})


def test_one_unit_shares_its_capacity_as_quadrature_says():
    nodes, weights = np.polynomial.legendre.leggauss(60)
    state = np.tanh(3 * nodes + 1)
    state -= weights @ state / 2
    polynomials = np.polynomial.legendre.legvander(nodes, 4).T
    shares = {d: (weights * polynomials[d] @ state) ** 2 * (d + 0.5) / (weights @ state**2) for d in range(1, 5)}
    assert processing_capacity(built([[0]], [3], [1]), degree=4).by_degree == pytest.approx(shares, abs=0.02)


def test_products_of_different_lags_complete_the_capacity():
    """With fading memory the total is the number of units."""
    found = processing_capacity(el.Reservoir(12, spectral_radius=0.3, input_scaling=0.1))
    assert found.total == pytest.approx(12, abs=0.4)
    assert found.by_degree[2] > 3


@pytest.mark.parametrize("activation", ["tanh", "linear"])
def test_at_rest_the_exponent_is_the_logarithm_of_the_radius(activation):
    reservoir = el.Reservoir(30, leak_rate=0.5, bias_scaling=0, activation=activation).fit(np.zeros(2000))
    radius = np.abs(np.linalg.eigvals((np.eye(30) + reservoir.weights_.toarray()) / 2)).max()
    assert stability(reservoir, np.zeros(2000)).lyapunov_exponent == pytest.approx(np.log(radius), abs=2e-3)


def test_one_driven_unit_has_the_exponent_and_saturation_of_its_slopes():
    u, unit = np.random.default_rng(0).uniform(-1, 1, 1000), built([[1.5]], [4])
    states, found = unit.transform(u)[100:, 0], stability(unit, u)
    assert found.lyapunov_exponent == pytest.approx(np.log(1.5 * (1 - states**2)).mean())
    assert found.saturation == pytest.approx(np.mean(np.abs(states) > 0.95))
    assert found.echo_state


def test_the_echo_state_test_tells_its_cases_apart():
    line = stability(delay_line(9))
    assert (line.echo_state, line.forgetting_steps, line.lyapunov_exponent) == (True, 9, -np.inf)
    assert stability(built([[0.5]], [1], activation="linear")).forgetting_steps == 20
    switch = stability(built([[3]], [0.1]))  # two stable states, so the exponent alone would mislead
    assert switch.lyapunov_exponent < 0
    assert switch.echo_state is False
    assert stability(built([[0]], [1], leak_rate=0.001)).echo_state is None
    chaos = stability(el.Reservoir(100, spectral_radius=4))
    assert chaos.lyapunov_exponent > 0
    assert chaos.echo_state is False


def test_a_model_is_driven_as_it_was_in_training(sales, system):
    u, y = system
    regressor = el.ESNRegressor(el.Reservoir(20)).fit(1e6 * u + 7, y)
    expected = stability(regressor.reservoir_, (u - u.mean()) / u.std()).lyapunov_exponent
    assert stability(regressor, 1e6 * u + 7).lyapunov_exponent == pytest.approx(expected)
    forecaster, changes = el.ESNForecaster(el.Reservoir(20), strategy="recursive").fit(sales), np.diff(sales)
    drive = np.append(0, changes) / np.sqrt(np.mean(changes**2))  # a trending series is heard as its changes
    expected = stability(forecaster.reservoir_, drive).lyapunov_exponent
    assert stability(forecaster).lyapunov_exponent == pytest.approx(expected)
    assert stability(forecaster, sales) == stability(forecaster)


@pytest.mark.parametrize(
    ("settings", "data", "words"),
    [
        ({"activation": "linear", "spectral_radius": 3}, None, "never forget"),
        ({"input_scaling": 0, "bias_scaling": 0}, None, "does not respond"),
        ({"input_scaling": 0, "activation": "linear"}, None, "No earlier input"),
        ({}, np.full(50, 2.0), "the given data"),
        ({}, 1e9 * np.sin(np.arange(1, 99)), "lower input_scaling"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_cases_are_explained(settings, data, words):
    reservoir = el.Reservoir(5, **settings)
    found = diagnose(reservoir, data, degree=2)
    assert words in " ".join(str(found).split())
    assert json.loads(found.to_json())["units"] == 5
    assert not hasattr(reservoir, "n_features_in_")


@pytest.mark.parametrize(
    ("subject", "arguments", "words"),
    [
        (np.eye(3), {}, "Pass a Reservoir"),
        (el.ESNRegressor(), {}, "not fitted"),
        (el.Reservoir(5), {"lags": 201}, "lags=201"),
        (el.Reservoir(5), {"degree": 0}, "degree=0"),
        (el.Reservoir(5), {"channel": 1}, "channel=1"),
        (el.Reservoir(5), {"random_state": -1}, "random_state=-1"),
        (el.Reservoir(5), {"data": [1, 2]}, "2 steps"),
        (el.Reservoir(5), {"data": np.arange(10)}, "lags=10"),
        (el.Reservoir(5), {"data": [1, np.nan] * 9}, "row 1"),
        (el.Reservoir(5, spectral_radius=100, activation="linear"), {"lags": 200}, "overflows"),
    ],
)
def test_bad_input_is_refused(subject, arguments, words):
    with pytest.raises(ValueError, match=words):
        diagnose(subject, **arguments)


def test_the_command_matches_python(command, system, tmp_path):
    frame = pd.DataFrame({"y": system[1], "u": system[0]})
    frame.to_csv("data.csv", index=False)
    model = el.ESNRegressor(el.Reservoir(10)).fit(frame[["u"]], frame["y"])
    model.save(tmp_path / "model.echolet")
    assert command("diagnose", tmp_path, "--degree", 1).out == f"{diagnose(tmp_path, degree=1)}\n"
    found = json.loads(command("diagnose", tmp_path, "--data", "data.csv", "--json", "--lags", 3, "--degree", 1).out)
    assert found["separation"]["eigenvalues"] == pytest.approx(separation_spectrum(model, frame, lags=3).eigenvalues)
    refused = command("diagnose", tmp_path, "--channel", 4)
    assert refused.status == 1
    assert "channel=4" in refused.err
