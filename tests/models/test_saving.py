import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from parts import PARTS, functions
from sklearn.exceptions import NotFittedError

import echolet as el
from echolet.reservoirs import reservoir

rng = np.random.default_rng(0)
U = pd.DataFrame(rng.normal(size=(300, 2)), pd.date_range("2020", periods=300), ["a", "b"])
Y = (np.sin(np.arange(300) / 3) + 0.1 * U["a"]).rename("y")


@pytest.fixture
def model():
    return el.ESNRegressor(el.Reservoir(20, input_scaling=[0.5, 2], random_state=None)).fit(U, Y)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "kept.echolet")
    return tmp_path / "kept.echolet"


def test_a_loaded_regressor_uses_the_saved_weights(model, path, monkeypatch):
    monkeypatch.delattr(reservoir, "draw_weights")
    loaded = el.load(path)
    pd.testing.assert_series_equal(loaded.predict(U[["b", "a"]]), model.predict(U), check_exact=True)
    assert (loaded.ridge_, loaded.washout_, loaded.ridge) == (model.ridge_, 30, "auto")
    assert loaded.reservoir.get_params() == model.reservoir.get_params()


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(300),
        pd.date_range("2000", periods=300, freq="MS", name="month"),
        pd.date_range("2021-03-15 14:00", periods=300, freq="h", tz="Europe/Paris"),
        pd.period_range("1900Q1", periods=300, freq="Q"),
    ],
    ids=["steps", "months", "zoned", "quarters"],
)
def test_a_loaded_forecaster_gives_the_same_dated_forecast(strategy, index, tmp_path):
    model = el.ESNForecaster(el.Reservoir(20), horizon=5, strategy=strategy).fit(U.set_axis(index))
    model.save(tmp_path / "m")
    pd.testing.assert_frame_equal(el.load(tmp_path / "m").forecast(), model.forecast(), check_exact=True)


def test_another_process_gives_identical_numbers(model, path, tmp_path):
    forecaster = el.ESNForecaster(el.Reservoir(20), horizon=5, strategy="recursive").fit(Y)
    forecaster.save(tmp_path / "forecaster")
    cases = [(model, path, "predict", U), (forecaster, tmp_path / "forecaster", "forecast", 5)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for fitted, file, method, argument in cases:
            expected = getattr(fitted, method)(argument)
            assert_array_equal(pool.submit(methodcaller(method, argument), fitted).result(), expected)
            # The worker cannot import this module, so it gets its work as text.
            work = f"__import__('echolet').load(file).{method}(argument)"
            assert_array_equal(pool.submit(eval, work, {"file": file, "argument": argument}).result(), expected)


def test_equal_models_give_equal_files(path, tmp_path):
    el.load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def test_a_failed_save_leaves_the_earlier_file(model, path, monkeypatch):
    def full_disk(file, *args, **options):
        file.write(b"half")
        raise OSError("No space left")

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space left"):
        model.fit(U, -Y).save(path)
    with pytest.raises(NotFittedError):
        el.ESNRegressor().save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    names=st.lists(st.text(max_size=5) | st.integers(-5, 5), min_size=1, max_size=3, unique=True),
    rows=st.integers(5, 60),
    size=st.sampled_from([1e-100, 1.0, 1e100]),
    part=st.sampled_from(list(PARTS.values())),
    forecasts=st.booleans(),
)
def test_any_model_loads_as_it_was_saved(tmp_path_factory, names, rows, size, part, forecasts):
    table = pd.DataFrame(size * np.random.default_rng(rows).normal(size=(rows, len(names))), columns=names)
    if forecasts:
        model, answer = el.ESNForecaster(el.Reservoir(**part), members=1).fit(table), methodcaller("forecast")
    else:
        model, answer = el.ESNRegressor(el.Reservoir(**part)).fit(table, -table), methodcaller("predict", table)
    model.save(path := tmp_path_factory.mktemp("saved") / "model")
    pd.testing.assert_frame_equal(answer(el.load(path, **functions(part))), answer(model), check_exact=True)
