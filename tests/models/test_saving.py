import io
import json
import multiprocessing
import zipfile
from concurrent.futures import ProcessPoolExecutor
from operator import methodcaller

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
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


def entries(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def rewrite(path, changes):
    content = entries(path) | changes
    with zipfile.ZipFile(path, "w") as file:
        for name, data in content.items():
            file.writestr(name, data)


def npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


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


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_cut_file_is_refused_by_name(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match=r"kept\.echolet is damaged"):
        el.load(path)


def test_a_flipped_bit_in_the_readout_is_refused(model, path):
    data = bytearray(path.read_bytes())
    data[data.index(model.coef_.tobytes())] ^= 1
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"kept\.echolet is damaged"):
        el.load(path)


def test_any_array_of_the_wrong_shape_is_refused(path):
    original = entries(path)
    for name in (name for name in original if name.endswith(".npy")):
        array = np.load(io.BytesIO(original[name]))
        rewrite(path, original | {name: npy(array[:-1] if len(array) else np.zeros(1))})
        with pytest.raises(ValueError, match=r"kept\.echolet is damaged"):
            el.load(path)


def test_a_newer_file_is_refused_by_name(path):
    rewrite(path, {"format.json": json.dumps({"format": 99, "echolet": "9.0"}), "content.json": "unknown"})
    with pytest.raises(ValueError, match=r"kept\.echolet has format 99, from Echolet 9\.0.*Upgrade"):
        el.load(path)


def test_an_absent_file_is_refused_by_name(tmp_path):
    with pytest.raises(ValueError, match=r"no file .*model\.echolet"):
        el.load(tmp_path)


def test_the_file_holds_only_json_and_plain_arrays(path):
    content = entries(path)
    assert json.loads(content.pop("format.json")) == {"format": 1, "echolet": el.__version__}
    assert json.loads(content.pop("content.json"))["type"] == "ESNRegressor"
    assert {np.load(io.BytesIO(data), allow_pickle=False).dtype.kind for data in content.values()} == {"f", "i"}


def test_a_pickled_array_is_refused(path):
    rewrite(path, {"0.npy": npy(np.array([{}]))})
    with pytest.raises(ValueError, match=r"kept\.echolet is damaged.*allow_pickle"):
        el.load(path)
