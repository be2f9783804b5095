"""A user's node equation and generator of weights. Compiling one takes a second, so the tests share a few."""

import dataclasses
import functools
import pickle
from concurrent.futures import ProcessPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from parts import KINDS, WAVE, U, Y, gains, signs, uneven

import echolet as el
from echolet import diagnostics
from echolet.report.rebuilding import rebuilding_lines
from echolet.reservoirs.bank import Bank
from echolet.search import Uniform

QUICK = {"method": "random", "trials": 4, "instances": 1, "workers": 1}
LIMIT = 5.0


def standard(state, recurrent, drive):
    return np.tanh(recurrent + drive)


def in_python(state, recurrent, drive, function="tanh"):
    return getattr(np, function)(recurrent + drive)


def delay_line(state, recurrent, drive, feedback=0.8, inertia=0.3):
    forcing, value = np.sin(feedback * state + drive), state[-1]
    for i in range(len(state)):
        state[i] = value = inertia * value + (1 - inertia) * forcing[i]  # in place, which must harm nothing
    return state


def rotation(units, rng):
    return np.linalg.qr(rng.normal(size=(units, units)))[0]


def edge(state, recurrent, drive, proximity=0.1, turn=rotation):
    return proximity * np.tanh(recurrent + drive) + (1 - proximity) * (turn @ state)


def faulty(state, recurrent, drive, fault=0, gain=gains):
    """It is sound until the drive is strong."""
    out = np.tanh(recurrent + drive)
    if drive.max() < LIMIT:
        return out
    if fault == 0:
        raise KeyError("too strong")
    if fault == 1:
        out[0] = state[len(state)]
    if fault == 2:
        gain[0] = 0.0
    return out[1:] if fault == 3 else out * np.nan if fault == 4 else out


@dataclasses.dataclass
class Device:
    """It has no hash."""

    gain: float

    def __call__(self, state, recurrent, drive):
        return np.tanh(self.gain * (recurrent + drive))


both = pytest.mark.parametrize("node", [standard, in_python])


@both
@pytest.mark.parametrize("more", [{}, {"topology": "iid"}, {"squares": True, "delays": 2, "leak_rate": [0.3, 1] * 10}])
def test_the_standard_equation_gives_the_standard_states(node, more):
    own, usual = (el.Reservoir(20, node=each, **more).fit(U) for each in (node, None))
    assert own.compiled_ == (node is standard)
    assert_allclose(own.transform(U), usual.transform(U), rtol=0, atol=1e-13)
    starts = np.random.default_rng(0).uniform(-1, 1, (19, own.network_.wiring.state_size))
    assert_allclose(*(Bank(each.network_, starts).step(U[:19]) for each in (own, usual)), rtol=0, atol=1e-13)


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_every_model_runs_the_equation_that_it_is_given(kind):
    sine = {"node": in_python, "node_params": {"function": "sin"}}
    own, named = (kind.build(units=6, **each).fit(*kind.data) for each in (sine, {"activation": "sine"}))
    assert_allclose(kind.answer(own), kind.answer(named), rtol=0, atol=1e-6)


@both
def test_the_standard_equation_gives_the_standard_search_closed_loop_and_diagnostics(node):
    space = {"spectral_radius": Uniform(0.1, 1), "leak_rate": Uniform(0.3, 1), "input_scaling": Uniform(0.1, 1)}

    def figures(node):
        model = el.ESNForecaster(el.Reservoir(8, node=node), horizon=10, strategy="recursive", ridge=1e-3)
        losses = el.tune(el.ESNRegressor(model.reservoir, ridge=1e-3), U, Y, space=space, **QUICK).trials.loss
        stability = diagnostics.stability(model.fit(WAVE))
        spectrum, _ = model.fitted_.lyapunov_spectrum(model.fitted_.data, 3, 100, 0)
        return [*losses, *model.forecast(), stability.lyapunov_exponent, stability.saturation, *spectrum]

    assert_allclose(figures(node), figures(None), rtol=1e-6)


def test_a_delay_line_device_follows_its_virtual_nodes_in_time():
    reservoir = el.Reservoir(7, node=delay_line, node_params={"inertia": 0.4}).fit(U)
    masked, signal = (U @ reservoir.input_weights_.T + reservoir.bias_).ravel(), [0.0] * 7
    for value in masked:
        signal.append(0.4 * signal[-1] + 0.6 * np.sin(0.8 * signal[-7] + value))
    assert reservoir.compiled_
    assert_allclose(reservoir.transform(U).ravel(), signal[7:], rtol=0, atol=1e-13)


def test_an_edge_of_stability_network_has_its_states_and_its_exponent():
    reservoir = el.Reservoir(12, node=edge).fit(U)
    assert reservoir.compiled_
    assert_allclose(reservoir.transform(U), twins.states(reservoir, U), rtol=0, atol=1e-13)
    still = el.Reservoir(12, node=edge, spectral_radius=0, node_params={"proximity": 0.2})
    assert diagnostics.stability(still, U).lyapunov_exponent == pytest.approx(np.log(0.8))


def test_each_lane_of_a_search_has_its_own_parameters():
    model = el.ESNRegressor(el.Reservoir(7, node=delay_line), ridge=1e-3)
    options = QUICK | {"trials": 16, "workers": 2}
    trials = el.tune(model, U, Y, space={"node__inertia": Uniform(0, 0.9)}, **options).trials
    for inertia, loss in trials[["node__inertia", "loss"]].to_numpy()[::5]:
        alone = el.ESNRegressor(el.Reservoir(7, node=delay_line, node_params={"inertia": inertia}), ridge=1e-3)
        assert el.tune(alone, U, Y, space={"leak_rate": [1.0]}, **QUICK).best_loss == pytest.approx(loss)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (0, KeyError, "too strong"),
        (1, IndexError, "out of bounds"),
        (2, ValueError, "read-only"),
        (3, ValueError, "each of the 5 units"),
        (4, ValueError, "overflow"),
    ],
)
def test_a_fault_reaches_the_caller_and_leaves_the_stream_as_it_was(compiled, fault, error, words):
    node = faulty if compiled else functools.wraps(faulty)(lambda *given, **named: faulty(*given, **named))
    reservoir = el.Reservoir(5, node=node, node_params={"fault": fault}).fit(U)
    assert reservoir.compiled_ == compiled
    stream = reservoir.stream()
    stream.run(U[:10])
    with pytest.raises(error, match=words):
        stream.run(100 * U)
    assert_array_equal(stream.run(U[10:]), reservoir.transform(U)[10:])


def test_a_candidate_that_raises_fails_alone_and_its_model_is_saved(tmp_path):
    model = el.ESNRegressor(el.Reservoir(5, node=faulty))
    result = el.tune(model, U, Y, space={"input_scaling": [0.5, 0.8, 30, 50]}, path=tmp_path, **QUICK)
    assert result.trials.sort_values("input_scaling").error.notna().tolist() == [False, False, True, True]
    assert_array_equal(el.load(tmp_path, node=faulty).predict(U), result.best_model.predict(U))


def test_a_changed_global_is_compiled_afresh_although_it_matters_only_to_strong_inputs(monkeypatch):
    assert el.Reservoir(5, node=faulty).fit(U).compiled_
    monkeypatch.setitem(globals(), "LIMIT", 1e9)
    assert_allclose(el.Reservoir(5, node=faulty).fit_transform(100 * U), el.Reservoir(5).fit_transform(100 * U))


def test_a_fitted_model_refuses_an_equation_that_has_changed():
    gain = [1.0]
    model = el.ESNRegressor(el.Reservoir(5, node=lambda state, recurrent, drive: np.tanh(gain[0] * drive))).fit(U, Y)
    gain[0] = 2.0
    with pytest.raises(ValueError, match="fit again"):
        model.predict(U)


def test_a_jitted_function_a_partial_and_an_object_are_nodes():
    assert el.Reservoir(5, node=numba.njit(standard)).fit(U).compiled_
    partial = el.Reservoir(7, node=functools.partial(delay_line, inertia=0.4)).fit(U)
    assert partial.compiled_
    given = el.Reservoir(7, node=delay_line).set_params(node__inertia=0.4)
    assert_array_equal(partial.transform(U), given.fit_transform(U))
    own, usual = (el.tune(el.ESNRegressor(el.Reservoir(5, node=f)), U, Y, **QUICK) for f in (Device(1.0), None))
    assert own.best_loss == pytest.approx(usual.best_loss)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"node": lambda state, recurrent, drive: drive + np.random.default_rng().random()}, "two answers"),
        ({"node": lambda state, recurrent, drive: drive.sum()}, "each of the 5 units"),
        ({"node": lambda state, recurrent, drive: 1j * drive}, "real number"),
        ({"node": lambda state, drive: drive}, "must be a function of"),
        ({"node": lambda state, recurrent, drive, gain: drive}, "gain has no value"),
        ({"node": edge, "node_params": {"proximty": 1}}, "proximity"),
        ({"node": edge, "node_params": {"turn": np.sin}}, r"must take \(units, rng\)"),
        ({"node": edge, "layers": 2}, "layers"),
        ({"topology": lambda units, rng: np.random.default_rng().normal(size=(units, units))}, "only from its rng"),
        ({"topology": lambda units, rng: np.eye(3)}, "shape"),
    ],
)
def test_what_is_no_node_or_generator_is_refused(params, words):
    with pytest.raises(ValueError, match=words):
        el.Reservoir(5, **params).fit(U)


def test_what_would_pass_over_a_node_refuses_it(tmp_path):
    reservoir = el.Reservoir(5, node=standard)
    with pytest.raises(ValueError, match="take no node"):
        el.ESNRegressor(reservoir, members=2).fit(U, Y)
    with pytest.raises(ValueError, match="node"):
        el.ESNRegressor(reservoir).fit(U, Y).export(tmp_path / "model.c")
    with pytest.raises(ValueError, match="compare"):
        el.tune(el.ESNRegressor(reservoir), U, Y, space={"node": [standard, edge]})


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_subclass_whose_transform_would_be_ignored_is_refused(kind):
    class Squared(el.Reservoir):
        def transform(self, X):
            return super().transform(X) ** 2

    model = kind.build().set_params(reservoir=Squared(5))
    for work in model.fit, functools.partial(el.tune, model), lambda *data: diagnostics.stability(Squared(5)):
        with pytest.raises(ValueError, match="its own transform"):
            work(*kind.data)


def test_generators_draw_anew_for_each_seed():
    drawn = [el.Reservoir(6, topology=signs, node=uneven, random_state=seed).fit(U) for seed in (0, 0, 1)]
    for first, again, other in zip(
        *((r.weights_.toarray(), r.fitted_.weights.drawn["gain"]) for r in drawn), strict=True
    ):
        assert_array_equal(first, again)
        assert not np.allclose(first, other)
    weights = drawn[0].weights_.toarray()
    assert np.ptp(np.abs(weights)) == 0
    assert np.abs(np.linalg.eigvals(weights)).max() == pytest.approx(0.9)


def test_a_saved_model_takes_back_only_its_own_function(tmp_path):
    model = el.ESNRegressor(el.Reservoir(6, node=uneven, topology=signs)).fit(U, Y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(U), model.predict(U))
    model.save(file := tmp_path / "model")
    loaded = el.load(file, node=uneven)
    assert_array_equal(loaded.predict(U), model.predict(U))
    with pytest.raises(ValueError, match="topology=signs"):
        loaded.fit(U, Y)
    assert_array_equal(el.load(file, node=uneven, topology=signs).fit(U, Y).predict(U), model.predict(U))
    with pytest.raises(ValueError, match="node=uneven"):
        el.load(file)
    for wrong in standard, edge, functools.partial(uneven, mixing=0.21):
        with pytest.raises(ValueError, match="not the function"):
            el.load(file, node=wrong)
    with pytest.raises(ValueError, match="no activation of your own"):
        el.load(file, node=uneven, activation=np.sin)


def test_a_search_resumes_only_with_the_same_equation_also_in_processes(tmp_path):
    def tune(node, **options):
        return el.tune(el.ESNRegressor(el.Reservoir(5, node=node)), U, Y, **QUICK | options).trials.loss.tolist()

    tune(Device(1.0), path=tmp_path, trials=2)
    with ProcessPoolExecutor(1) as pool:
        assert tune(Device(1.0), path=tmp_path, executor=pool) == tune(Device(1.0))
    with pytest.raises(ValueError, match="computed something else"):
        tune(Device(1.1), path=tmp_path)


def test_such_a_run_has_a_report_and_the_command_says_what_it_lacks(command, tmp_path):
    model = el.ESNForecaster(el.Reservoir(6, node=uneven), horizon=3, strategy="recursive")
    result = el.tune(model, WAVE, path=tmp_path / "run", **QUICK)
    assert "uneven" in el.load_run(tmp_path / "run", node=uneven).report(tmp_path / "page.html").read_text("utf-8")
    assert command("forecast", str(tmp_path / "run")).status == 0
    assert "node=uneven" in command("report", str(tmp_path / "run")).err
    pd.DataFrame({"y": WAVE}).to_csv(tmp_path / "new.csv", index=False)
    ran = command("forecast", str(tmp_path / "run"), "--data", str(tmp_path / "new.csv"))
    assert ran.status != 0
    assert "node=uneven" in ran.err
    lines, names = rebuilding_lines(el.load_run(tmp_path / "run"), ["y"]), {"uneven": uneven, "y": WAVE}
    assert "define your own uneven" in lines
    exec(lines, names)
    assert_array_equal(names["model"].forecast(), result.best_model.forecast())


def test_many_series_resume_and_open_with_the_function(tmp_path):
    table = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 80), "ds": np.tile(np.arange(80), 2), "y": WAVE})
    model = el.ESNForecaster(el.Reservoir(6, node=uneven), horizon=3, strategy="recursive")
    first, again = (el.tune_many(model, table, path=tmp_path, **QUICK) for _ in range(2))
    pd.testing.assert_frame_equal(first.forecasts, again.forecasts)
    assert_allclose(el.open_run(tmp_path, node=uneven).model.forecast().y, first.forecasts.y)
    with pytest.raises(ValueError, match="node=uneven"):
        el.open_run(tmp_path)
