"""Layers, parallel reservoirs, plasticity, squares and polynomials: against NumPy, and in every model."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import echolet as el
from echolet import Reservoir
from echolet._support.arrays import Layout
from echolet.reservoirs import kernel
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.parameters import resolve, searchable
from echolet.reservoirs.plasticity import adapted
from echolet.reservoirs.reservoir import drawn
from echolet.search import RollingFolds

RNG = np.random.default_rng(0)
U = RNG.uniform(-1, 1, (60, 2))
SERIES = el.data.henon(260).reshape(260, -1)[:, 0]
PARTS = {
    "deep": {"units": 33, "layers": 3, "leak_rate": [1.0, 0.5, 0.2], "layer_scaling": 0.7},
    "parallel": {"units": 9, "parallel": 2, "leak_rate": [0.9, 0.3]},
    "leak by unit": {"units": 5, "leak_rate": np.linspace(0.2, 1, 5)},
    "squares": {"units": 13, "squares": True},
    "plastic": {"units": 20, "plasticity": 0.3},
    "polynomials": {"units": 0, "delays": 3, "stride": 2, "degree": 3},
    "given": {"topology": sparse.coo_matrix(RNG.normal(size=(6, 6))), "bias": RNG.normal(size=6)},
    "all": {"units": 8, "topology": "ring", "layers": 2, "parallel": 2, "leak_rate": [1, 0.7, 0.5, 0.3]}
    | {"plasticity": 0.3, "squares": True, "delays": 2, "stride": 3},
}
each_part = pytest.mark.parametrize("params", PARTS.values(), ids=PARTS)


@each_part
@pytest.mark.parametrize("width", kernel.WIDTHS)
def test_every_lane_matches_the_twin_and_is_independent_of_its_batch(params, width):
    draws = np.random.default_rng(1).uniform(0.2, 0.9, (width, 3))
    own = [Reservoir(**params, spectral_radius=r, input_scaling=[a, b]) for r, a, b in draws]
    wiring = own[0].fit(U).network_.wiring
    together = Lanes(wiring, adapted(wiring, [resolve(each, 2)[1] for each in own], U)).run(U)
    for lane in {0, width // 2, width - 1}:
        assert_array_equal(together[lane], own[lane].fit_transform(U))
        assert_allclose(together[lane], twins.features(own[lane], U), rtol=0, atol=1e-12)


@pytest.mark.parametrize(("units", "layers", "parallel"), [(170, 2, 1), (64, 1, 1), (15, 2, 2)])
def test_dense_weights_give_one_lane_in_tiles_the_bits_of_many_in_groups(units, layers, parallel):
    reservoir = Reservoir(units, topology="orthogonal", layers=layers, parallel=parallel).fit(U)
    assert_allclose(reservoir.transform(U), twins.states(reservoir, U), rtol=0, atol=1e-12)
    assert_array_equal(
        Lanes(reservoir.network_.wiring, [reservoir.network_.gains] * 2).run(U)[1], reservoir.transform(U)
    )


@each_part
def test_single_steps_resumed_states_and_restarts_agree_with_one_run(params):
    reservoir = Reservoir(**params).fit(U)
    whole, lanes = reservoir.transform(U), reservoir.network_.lanes()
    lanes.skip(U[::-1])
    lanes.skip(U[:30], restart=np.arange(30) == 0)
    assert_array_equal(reservoir.network_.states_at(whole[29:30], U, np.array([29])), lanes.states)
    resumed = reservoir.network_.lanes(lanes.states)
    for t in range(30, 35):
        resumed.skip(U[t : t + 1])
        assert_array_equal(resumed.features[0], whole[t])


@pytest.mark.parametrize("layers", [1, 2])
def test_noise_and_fed_channels_match_the_twin(layers):
    reservoir = drawn(Reservoir(9, layers=layers, feedback_scaling=0.3), U, None, Layout(False, None), fed=1)
    noise, out = np.random.default_rng(2).normal(0, 0.1, (60, 9 * layers)), np.empty((2, 60, 9 * layers))
    Lanes(reservoir.network_.wiring, [reservoir.network_.gains] * 2).record(U, np.arange(60), out, noise=noise)
    assert_allclose(out[1], twins.states(reservoir, U, noise), rtol=0, atol=1e-12)
    assert_array_equal(reservoir.input_weights_, Reservoir(9, layers=layers).fit(U[:, :1]).input_weights_)
    assert 0.2 < np.abs(reservoir.feedback_weights_).max() <= 0.3


def test_each_stack_hears_only_itself_and_begins_with_the_plain_reservoir():
    reservoir = Reservoir(12, layers=2, parallel=2).fit(U)
    weights, upward = (
        np.abs(m.toarray()).reshape(4, 12, 4, 12) for m in (reservoir.weights_, reservoir.layer_weights_)
    )
    assert_array_equal(weights.any(axis=(1, 3)), np.eye(4))
    assert_array_equal(upward.any(axis=(1, 3)), np.eye(4, k=-2))
    assert_array_equal(reservoir.input_weights_.any(axis=1), np.arange(48) < 24)
    assert_array_equal(reservoir.transform(U)[:, :12], Reservoir(12).fit_transform(U))


@pytest.mark.parametrize(("layers", "scaling", "rate"), [(1, 1.0, 1e-3), (2, 1.0, 1e-3), (1, 30.0, 1e-2)])
def test_plasticity_matches_the_twin(layers, scaling, rate):
    plain, sequences = Reservoir(10, layers=layers, leak_rate=0.6, input_scaling=scaling).fit(U), [U[:8], U[8:20]]
    plastic = clone(plain).set_params(plasticity=0.2, plasticity_rate=rate, plasticity_epochs=2).fit(sequences)
    slope, offset = twins.plasticity(plain, sequences, 0.2, rate, 2)
    assert_allclose(plastic.input_weights_, slope[:, None] * plain.input_weights_, rtol=1e-7)
    assert_allclose(plastic.bias_, slope * plain.bias_ + offset, rtol=1e-7)


@pytest.mark.parametrize("deviation", [0.1, 0.3])
def test_plasticity_brings_each_unit_to_the_deviation(deviation):
    u = np.random.default_rng(3).normal(size=(4000, 3))
    states = Reservoir(40, plasticity=deviation).fit_transform(u)
    assert_allclose(states.std(axis=0), deviation, rtol=0.25)
    assert np.abs(states.mean(axis=0)).max() < deviation / 3


@each_part
def test_a_regressor_solves_the_twins_problem_streams_and_survives_saving(params, tmp_path):
    u, y = SERIES[:-1], SERIES[1:]
    model = el.ESNRegressor(Reservoir(**params), ridge=1e-3, washout=10, scale=False, include_input=False).fit(u, y)
    rows = twins.features(Reservoir(**params).fit(u), u)
    coef, intercept = twins.ridge(rows[10:], y[10:], 1e-3)
    assert_allclose(model.predict(u), rows @ coef + intercept, rtol=0, atol=1e-7)
    model.save(tmp_path / "model")
    stream = el.load(tmp_path / "model").stream()
    assert_array_equal(np.concatenate([stream.run(u[:99]), stream.run(u[99:])]), model.predict(u))


@each_part
@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_a_forecaster_resumes_where_a_fresh_run_ends_and_survives_saving(params, strategy, tmp_path):
    options = {"horizon": 4, "strategy": strategy, "members": 1, "calibration": 0, "period": None, "ridge": 1e-3}
    model = el.ESNForecaster(Reservoir(**params), **options).fit(SERIES)
    model.save(tmp_path / "model")
    assert_allclose(el.load(tmp_path / "model").forecast(history=SERIES.copy()), model.forecast(), rtol=0, atol=1e-10)
    if strategy == "recursive":  # a free run is a chain of single steps
        history = SERIES
        for _ in range(4):
            history = np.append(history, model.forecast(1, history=history))
        assert_allclose(model.forecast(), history[-4:], rtol=0, atol=1e-9)


@each_part
def test_a_search_scores_what_the_twin_scores(params):
    u, y, cv = SERIES[:-1], SERIES[1:], [(np.arange(150), np.arange(150, 259))]
    model = el.ESNRegressor(Reservoir(**params), ridge=1e-3, washout=0, scale=False, include_input=False)
    options = {"method": "random", "trials": 3, "instances": 1, "cv": cv, "progress": False, "random_state": 0}
    trials = el.tune(model, u, y, space={"input_scaling": el.search.Uniform(0.2, 1)}, **options).trials
    for scaling, loss in zip(trials["input_scaling"], trials["loss"], strict=True):
        rows = twins.features(Reservoir(**params, input_scaling=scaling).fit(u), u)
        coef, intercept = twins.ridge(rows[:150], y[:150], 1e-3)
        error = np.sqrt(np.mean((rows[150:] @ coef + intercept - y[150:]) ** 2)) / np.ptp(y[150:])
        assert loss == pytest.approx(error, rel=1e-4)


def test_a_search_in_free_run_finds_the_degree_of_the_henon_map():
    model = el.ESNForecaster(Reservoir(0, delays=2), horizon=5, strategy="recursive")
    result = el.tune(model, SERIES, space={"degree": [1, 2]}, trials=6, cv=RollingFolds(2), progress=False)
    assert result.best_params["degree"] == 2
    assert result.trials["loss"].min() < 1e-8


def test_topology_can_be_searched():
    u = np.random.default_rng(4).uniform(-1, 1, 600)
    model, space = el.ESNRegressor(Reservoir(20, activation="linear")), {"topology": ["symmetric", "delay_line"]}
    result = el.tune(model, u, np.roll(u, 19), space=space, method="random", trials=6, progress=False)
    assert result.best_params["topology"] == "delay_line"


@pytest.mark.parametrize("seed", range(3))
def test_polynomials_forecast_lorenz_for_five_lyapunov_times_from_400_points(seed):
    series = el.data.lorenz(680, random_state=seed)
    model = el.ESNForecaster(Reservoir(0, delays=2, degree=3), horizon=280, strategy="recursive").fit(series[:400])
    assert np.abs((model.forecast() - series[400:]) / series.std(axis=0)).max() < 0.4


@pytest.mark.parametrize(
    ("params", "fixed"),
    [
        ({"feedback_scaling": 1.0}, ""),
        ({"layers": 2, "leak_rate": [1, 0.5]}, "leak_rate feedback_scaling"),
        (PARTS["leak by unit"], "leak_rate units feedback_scaling"),
        (PARTS["polynomials"], "spectral_radius leak_rate bias_scaling units feedback_scaling"),
    ],
)
def test_a_default_search_leaves_alone_what_is_set_by_unit_or_has_no_effect(params, fixed):
    names = {"spectral_radius", "leak_rate", "input_scaling", "bias_scaling", "units", "feedback_scaling"}
    assert names - set(searchable(Reservoir(**params))) == set(fixed.split())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"delays": 1000, "degree": 9}, "delays=1000 and degree=9 on 2 channels.*limit is 5,000"),
        ({"delays": 2, "stride": 10**9}, "stride=1000000000.*past values"),
        ({"units": 8000, "layers": 3}, "24,000 features"),
        ({"units": 11_000, "squares": True}, "22,000 features"),
        ({"units": 0}, "units=0"),
        ({"layers": 3, "leak_rate": [1, 0.5]}, "leak_rate has 2 values"),
        ({"layers": 2, "leak_rate": [1, 0]}, "leak_rate=0"),
        ({"plasticity": 0.2, "activation": "linear"}, "needs activation='tanh'"),
        ({"plasticity": True}, "plasticity=True"),
        ({"squares": "yes"}, "squares='yes'"),
    ],
)
def test_impossible_settings_are_refused_by_name(params, message):
    with pytest.raises(ValueError, match=message):
        Reservoir(**params).fit(U)
