"""Conversion, against the real ReservoirPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reservoirpy import ESN, Model, mat_gen, nodes
from sklearn.linear_model import Ridge

import echolet as el

rng = np.random.default_rng(0)
U = rng.uniform(-1, 1, (400, 2)) * [1, 2] + [0, 3]
Y = np.column_stack([U[:, 0] * np.roll(U[:, 1], 1), 2 + np.roll(U[:, 0], 2)])


def reservoir(**params):
    return nodes.Reservoir(40, **{"sr": 0.8, "lr": 0.6, "input_scaling": 0.3, "seed": 1, **params})


def states_first():
    source, own, ridge = nodes.Input(), reservoir(), nodes.Ridge(0.1)
    return Model([source, own, ridge], [(own, 0, ridge), (source, 0, own), (source, 0, ridge)])


THEIRS = {
    "plain": lambda: reservoir() >> nodes.Ridge(1e-4),
    "ends": lambda: nodes.Input() >> reservoir(bias=mat_gen.uniform) >> nodes.Ridge(0.1) >> nodes.Output(),
    "linear": lambda: reservoir(activation="identity", bias=0.2) >> nodes.Ridge(0.1, fit_bias=False),
    "dense": lambda: reservoir(rc_connectivity=1.0, lr=np.linspace(0.1, 1, 40)) >> nodes.Ridge(0.1),
    "input first": lambda: ESN(reservoir(), nodes.Ridge(0.1), input_to_readout=True),
    "states first": states_first,
    "feedback": lambda: ESN(reservoir(), nodes.Ridge(1.0), feedback=True, input_to_readout=True),
}


@pytest.mark.parametrize("name", THEIRS)
def test_a_model_from_reservoirpy_predicts_alike_and_can_be_saved(name, tmp_path):
    theirs = THEIRS[name]().fit(U, Y, warmup=20)
    ours = el.from_reservoirpy(theirs)
    theirs.reset()
    assert_allclose(ours.predict(U), theirs.run(U), atol=1e-10, rtol=0)
    ours.save(tmp_path / "m")
    assert_array_equal(el.load(tmp_path / "m").predict(U), ours.predict(U))


@pytest.mark.parametrize("include_input", [True, False])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"activation": "linear", "topology": "iid"},
        {"feedback_scaling": 0.1},
        {"parallel": 2, "leak_rate": [0.3, 1.0], "plasticity": 0.3},
    ],
)
def test_a_model_to_reservoirpy_and_back_predicts_alike(params, include_input):
    ours = el.ESNRegressor(el.Reservoir(30, **params), ridge=1e-2, include_input=include_input).fit(U, Y)
    theirs = el.to_reservoirpy(ours)
    assert_allclose(theirs.run(U), ours.predict(U), atol=1e-10, rtol=0)
    settled = slice(300 * ("feedback_scaling" in params), None)  # on the way back, rest is an output of 0
    assert_allclose(el.from_reservoirpy(theirs).predict(U)[settled], ours.predict(U)[settled], atol=1e-10, rtol=0)


def test_a_generator_converts_both_ways():
    ours = el.ESNRegressor(el.Reservoir(30, feedback_scaling=0.5), ridge=1e-2, scale=False)
    theirs = el.to_reservoirpy(ours.fit(None, np.sin(np.arange(400) / 4)[:, None]))
    assert_allclose(theirs.run(iters=50), ours.predict(50), atol=1e-10, rtol=0)
    assert_allclose(el.from_reservoirpy(theirs).predict(50), ours.predict(50), atol=1e-10, rtol=0)


def test_a_converted_model_refits_as_reservoirpy_does():
    theirs = (reservoir() >> nodes.Ridge(0.1)).fit(U, Y, warmup=20)
    ours = el.from_reservoirpy(theirs).set_params(washout=20).fit(U, Y)
    assert_allclose(ours.coef_.T, theirs.nodes[1].Wout, atol=1e-8)


def delayed():
    own, ridge = reservoir(), nodes.Ridge()
    return Model([own, ridge], [(own, 0, ridge), (ridge, 3, own)])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (reservoir, "not a Reservoir"),
        (lambda: reservoir() >> nodes.Ridge(), "not fitted"),
        (lambda: reservoir() >> nodes.RLS(), "node RLS"),
        (lambda: nodes.IPReservoir(10) >> nodes.Ridge(), "node IPReservoir"),
        (lambda: reservoir() >> reservoir() >> nodes.Ridge(), "2 Reservoir nodes"),
        (lambda: reservoir(activation="softplus") >> nodes.Ridge(), "activation softplus"),
        (delayed, "from Ridge to Reservoir with a delay of 3"),
    ],
)
def test_an_unsupported_graph_is_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        el.from_reservoirpy(model())


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (el.ESNRegressor(el.Reservoir(9, layers=2)), "layers=2"),
        (el.ESNRegressor(el.Reservoir(9, squares=True)), "squares=True"),
        (el.ESNRegressor(el.Reservoir(9, delays=2)), "delays=2"),
        (el.ESNRegressor(readout=Ridge()), "readout Ridge"),
        (el.Reservoir(9), "not a Reservoir"),
    ],
)
def test_an_unsupported_part_is_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        el.to_reservoirpy(model.fit(U, Y))
