"""The exported C is compiled and the ONNX file is run, and both answer as Python does."""

import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import sensors
from numpy.testing import assert_allclose
from parts import PARTS, WAVE, U, Y
from scipy import sparse
from scipy.signal import lfilter
from sklearn.linear_model import Ridge

import echolet as el
from echolet.data.calendars.patterns import YEAR

MAIN = """
#include <stdio.h>
#define PLANT_DECLARATIONS_ONLY
#include "plant.c"

int main(void) {
    static plant_state state;
    plant_real row[PLANT_INPUTS + PLANT_OUTPUTS], outputs[PLANT_OUTPUTS];
    plant_reset(&state);
    while (fread(row, sizeof row, 1, stdin)) {
        int k, known = 0;
        for (k = 0; k < PLANT_OUTPUTS; k++) known |= row[PLANT_INPUTS + k] == row[PLANT_INPUTS + k];
        plant_step(&state, row, known ? row + PLANT_INPUTS : NULL, outputs);
        fwrite(outputs, sizeof outputs, 1, stdout);
    }
    return 0;
}
"""
SOME_PARTS = ["sparse", "deep", "polynomials", "all"]


def plant(u):
    first = lfilter([0, 0, 0.3], [1, -0.7], np.tanh(2 * u[:, 0]) + u[:, 1] ** 2)
    return np.column_stack([first, 40 + first * u[:, 1]])


PLANT = plant(U)
DRIVE, NARMA = (each[:, None] for each in el.data.narma(1800))
TRAINED = 900
LATER = slice(TRAINED, None)


def compiler():
    if not (path := shutil.which("cc")):
        pytest.skip("There is no C compiler.")
    return path


def run_c(model, folder, inputs, measured, dtype):
    model.export(folder / "plant.c", dtype=dtype)
    (folder / "main.c").write_text(MAIN)
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]
    subprocess.run([compiler(), *flags, "main.c", "plant.c", "-lm", "-o", "run"], cwd=folder, check=True)
    rows = np.hstack([inputs, measured]).astype(dtype).tobytes()
    done = subprocess.run([folder / "run"], input=rows, capture_output=True, check=True)
    return np.frombuffer(done.stdout, dtype).reshape(measured.shape)


def run_onnx(model, folder, inputs, measured, dtype):
    model.export(folder / "plant.onnx", dtype=dtype)
    onnx.checker.check_model(folder / "plant.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "plant.onnx")
    given = {"inputs": inputs, "measured": measured}
    return session.run(["outputs"], {each.name: given[each.name].astype(dtype) for each in session.get_inputs()})[0]


@pytest.fixture(params=[run_c, run_onnx])
def run(request, tmp_path):
    def outputs(model, inputs, first, dtype="float64"):
        """``first`` holds the measured outputs of the first rows."""
        measured = np.pad(first, ((0, len(inputs) - len(first)), (0, 0)), constant_values=np.nan)
        return request.param(model, tmp_path, inputs, measured, dtype)

    return outputs


@pytest.fixture(scope="module")
def simulator():
    u = np.random.default_rng(1).uniform(-1, 1, (600, 2))
    model = el.ESNSimulator(candidates=8, members=2).fit(u, plant(u))
    assert model.gain_[0] > 0
    return model


@pytest.mark.filterwarnings("ignore::echolet.ExtrapolationWarning")
@pytest.mark.parametrize(("given", "gain"), [(0, 1), (60, 1), (20, 6)])
def test_a_simulator(simulator, run, given, gain):
    first = np.where(np.random.default_rng(0).random((given, 2)) < 0.2, np.nan, PLANT[:given])
    measured = np.pad(first, ((0, len(U) - given), (0, 0)), constant_values=np.nan)
    assert_allclose(run(simulator, gain * U, first), simulator.stream().run(gain * U, measured), rtol=0, atol=1e-7)


@pytest.mark.parametrize("part", SOME_PARTS)
@pytest.mark.parametrize("ridge", ["auto", 0.1])
def test_a_regressor(run, part, ridge):
    model = el.ESNRegressor(el.Reservoir(**PARTS[part]), ridge=ridge).fit(U, PLANT)
    assert_allclose(run(model, U[::-1], PLANT[:0]), model.stream().run(U[::-1]), rtol=0, atol=1e-8)


@pytest.mark.filterwarnings("ignore::echolet.ShortHistoryWarning", "ignore:The model has learned little")
def test_a_flow_stops_at_zero_and_other_outputs_do_not(run):
    inputs, level = sensors.X.to_numpy(), sensors.CALM.to_numpy()
    model = sensors.small().fit(inputs, np.column_stack([(level - 0.3).clip(0), level]))
    expected = model.predict(inputs)
    assert expected[:, 0].min() == 0
    assert expected[:, 1].min() < -1
    assert (model.predict_interval(inputs)[0] <= expected).all()
    assert_allclose(run(model, inputs, expected[:0]), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("inputs", [U, None])
def test_a_regressor_with_feedback(run, inputs):
    model = el.ESNRegressor(el.Reservoir(15, feedback_scaling=0.3), noise=0.01).fit(inputs, PLANT)
    expected = model.predict(
        130 if inputs is None else U[30:], None if inputs is None else U[:30], target_history=PLANT[:30]
    )
    assert_allclose(run(model, U[:, :0] if inputs is None else U, PLANT[:30])[30:], expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("part", SOME_PARTS)
@pytest.mark.parametrize("slope", [0, 0.1])
def test_a_recursive_forecaster(run, part, slope):
    series = np.column_stack([WAVE + slope * np.arange(len(WAVE)), np.roll(WAVE, 3)])
    model = el.ESNForecaster(el.Reservoir(**PARTS[part]), strategy="recursive", lags=3, members=3, ridge=0.01).fit(
        series
    )
    assert_allclose(run(model, np.empty((len(series) + 9, 0)), series)[-9:], model.forecast(9), rtol=0, atol=1e-8)


@pytest.mark.parametrize("activation", ["relu", "sigmoid", "sine", "softsign"])
def test_a_driven_forecaster_with_another_activation(run, activation):
    model = el.ESNForecaster(el.Reservoir(9, activation=activation), strategy="recursive", lags=2, ridge=0.01)
    model.fit(PLANT[:150], U[:150])
    assert_allclose(run(model, U, PLANT[:150])[150:], model.forecast(10, X=U[150:]), rtol=0, atol=1e-8)


def real_error(run, model, inputs, first, rows):
    """Of the exported file in float32, in its worst output."""
    exact, rounded = (run(model, inputs, first, dtype)[rows] for dtype in ("float64", "float32"))
    return (np.sqrt(np.mean((rounded - exact) ** 2, axis=0)) / exact.std(axis=0)).max()


def nearly_linear(ridge, washout="auto", **reservoir):
    """Its weights are huge, and so are its outputs within the washout."""
    reservoir = el.Reservoir(100, input_scaling=0.02, bias_scaling=1, **reservoir)
    return el.ESNRegressor(reservoir, ridge=ridge, washout=washout)


@pytest.mark.parametrize(
    ("model", "inputs", "targets", "sample"),
    [
        pytest.param(nearly_linear(1e-8), DRIVE, NARMA, None, id="a wild start"),
        pytest.param(nearly_linear(1e-8, washout=0), DRIVE, NARMA, DRIVE[LATER], id="a wild start of a sample"),
        pytest.param(nearly_linear(1e-7, leak_rate=0.05), DRIVE, NARMA, None, id="a slow start"),
        pytest.param(nearly_linear(1e-8), DRIVE, np.hstack([1e6 * DRIVE, 1e-4 * NARMA]), None, id="two sizes"),
        pytest.param(nearly_linear(1e-4), DRIVE, NARMA + 1e4, None, id="an offset in the output"),
        pytest.param(el.ESNRegressor(), DRIVE + 1e4, NARMA, None, id="an offset in the input"),
        pytest.param(el.ESNSimulator(members=0), DRIVE + 300, np.hstack([NARMA / 1e3 + 1, 1e5 * NARMA]), None),
    ],
)
def test_float32_has_the_stated_error_on_later_data(run, tmp_path, model, inputs, targets, sample):
    model.fit(inputs[:TRAINED], targets[:TRAINED])
    stated = model.export(tmp_path / "plant.c", dtype=np.float32, sample=sample)
    assert stated / 2 < real_error(run, model, inputs, targets[:0], LATER) < 2 * stated


def error_of_later_forecasts(file, model, series):
    """Of an ONNX file in float32, over twenty origins."""
    session, gaps = onnxruntime.InferenceSession(file), []
    for origin in range(TRAINED, len(series), 25):
        measured = np.pad(series[:origin], ((0, model.horizon), (0, 0)), constant_values=np.nan)
        (outputs,) = session.run(["outputs"], {"measured": measured.astype("float32")})
        gaps.append(outputs[origin:] - model.forecast(history=series[:origin]))
    return np.sqrt(np.mean(np.square(gaps))) / series.std()


@pytest.mark.parametrize(("ridge", "horizon", "offset"), [(1e-11, 1, 0), (1e-6, 20, 0), (1e-3, 5, 1e3)])
def test_float32_has_the_stated_error_in_later_forecasts(tmp_path, ridge, horizon, offset):
    series = el.data.mackey_glass(1400).reshape(-1, 1) + offset
    reservoir = el.Reservoir(60, input_scaling=0.1)
    model = el.ESNForecaster(reservoir, strategy="recursive", horizon=horizon, ridge=ridge, members=1, denoise=False)
    stated = model.fit(series[:TRAINED]).export(tmp_path / "plant.onnx", dtype="float32")
    assert stated / 3 < error_of_later_forecasts(tmp_path / "plant.onnx", model, series) < 3 * stated


def test_a_glitch_does_not_hide_the_error_of_float32(tmp_path):
    series = 1e4 + np.sin(np.arange(1400) / 4)[:, None] + np.random.default_rng(0).normal(0, 0.01, (1400, 1))
    recorded = series[:TRAINED].copy()
    recorded[300] = 0
    model = el.ESNForecaster(el.Reservoir(30), strategy="recursive", horizon=10, members=1, denoise=False)
    stated = model.fit(recorded).export(tmp_path / "plant.onnx", dtype="float32")
    assert stated / 3 < error_of_later_forecasts(tmp_path / "plant.onnx", model, series) < 3 * stated


@pytest.mark.parametrize("driven", [True, False])
def test_float32_with_feedback_has_the_stated_error_after_a_history(run, tmp_path, driven):
    if driven:
        model, inputs, targets = nearly_linear(1e-7, feedback_scaling=0.02), DRIVE, NARMA
    else:
        model = el.ESNRegressor(el.Reservoir(60, feedback_scaling=0.1, bias_scaling=0.5), ridge=1e-5)
        inputs, targets = DRIVE[:, :0], np.sin(np.arange(1800)[:, None] / [4, 2.3]) @ [[1], [0.5]]
    model.fit(inputs[:TRAINED] if driven else None, targets[:TRAINED])
    stated = model.export(tmp_path / "plant.c", dtype="float32")
    assert stated / 4 < real_error(run, model, inputs, targets[:TRAINED], LATER) < 4 * stated


def test_a_wild_start_does_not_hide_a_useless_float32_export(tmp_path):
    model = nearly_linear(1e-11).fit(*el.data.narma(900))
    with pytest.raises(ValueError, match="needs float64"):
        model.export(tmp_path / "plant.c", dtype="float32")


def test_a_sample_that_ends_within_the_washout_is_refused(tmp_path):
    model = el.ESNRegressor(el.Reservoir(10), washout=40).fit(U, Y)
    with pytest.raises(ValueError, match=r"30 rows are too few.*at least 50"):
        model.export(tmp_path / "plant.c", dtype="float32", sample=U[:30])


def test_a_simulator_bears_float32(simulator, run):
    assert_allclose(run(simulator, U, PLANT[:20], "float32"), run(simulator, U, PLANT[:20]), rtol=0, atol=5e-3)


def test_a_useless_float32_export_is_refused_and_writes_nothing(tmp_path):
    model = el.ESNRegressor(el.Reservoir(60, input_scaling=1e-4), ridge=1e-22, washout=0).fit(U, Y)
    with pytest.raises(ValueError, match=r"needs float64.*off by"):
        model.export(tmp_path / "plant.c", dtype="float32")
    assert not list(tmp_path.iterdir())


def test_an_offset_that_float32_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match="large offset"):
        el.ESNSimulator(members=0).fit(U, 0.1 * PLANT[:, 0] + 1e5).export(tmp_path / "plant.c", dtype="float32")


def test_names_stay_text_in_the_c_file(tmp_path):
    model = el.ESNRegressor(el.Reservoir(3)).fit(pd.DataFrame(U, columns=["*/ oops /*", "??/\n#error $x @"]), Y)
    model.export(tmp_path / "2 odd-name.c")
    subprocess.run([compiler(), "-std=c99", "-Wall", "-Werror", "-c", "2 odd-name.c"], cwd=tmp_path, check=True)
    assert "void model_2_odd_name_step(" in (tmp_path / "2 odd-name.c").read_text()


@pytest.mark.parametrize(
    ("model", "name", "dtype", "message"),
    [
        (lambda: el.ESNRegressor().fit(U, Y), "plant.h", "float64", r"must end in \.c or \.onnx"),
        (lambda: el.ESNRegressor().fit(U, Y), "plant.c", "float16", "dtype='float16'"),
        (lambda: el.ESNRegressor(readout=Ridge()).fit(U, Y), "plant.c", "float64", "Ridge cannot be exported"),
        (lambda: el.ESNForecaster(strategy="direct").fit(WAVE), "plant.c", "float64", "needs a recursive"),
        (el.ESNSimulator, "plant.c", "float64", "not fitted"),
    ],
)
def test_a_mistake_is_named(model, name, dtype, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        model().export(tmp_path / name, dtype=dtype)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-8), ("float32", 1e-2)])
def test_a_large_sparse_network_makes_a_small_onnx_file(tmp_path, dtype, tolerance):
    rng = np.random.default_rng(0)
    links = np.full((2000, 1), 3)
    links[::100] = 200
    links[1::100] = 0
    weights = rng.normal(size=(2000, 2000)) * (rng.random((2000, 2000)) < links / 2000) / np.sqrt(4 * links + 1)
    model = el.ESNRegressor(el.Reservoir(2000, weights=sparse.csr_array(weights)), ridge=1.0).fit(U, PLANT)
    assert_allclose(run_onnx(model, tmp_path, U, PLANT, dtype), model.stream().run(U), rtol=0, atol=tolerance)
    assert (tmp_path / "plant.onnx").stat().st_size < 2e6


@pytest.mark.filterwarnings("ignore:X has gaps")
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-8), ("float32", 5e-3)])
@pytest.mark.parametrize("has_dates", [False, True])
def test_the_default_regressor_with_gaps(run, has_dates, dtype, tolerance):
    model, inputs = (sensors.dated(), sensors.GAPPY) if has_dates else (sensors.undated(), sensors.GAPPY.to_numpy())
    expected = model.stream().run(inputs)
    if has_dates:
        phases = (inputs.index - pd.Timestamp("2001")).days / YEAR % 1
        inputs = np.column_stack([inputs, np.where(np.arange(len(inputs)) % 400, np.nan, phases)])
    assert_allclose(run(model, inputs, np.empty((0, 1)), dtype)[:, 0], expected, rtol=0, atol=tolerance)
