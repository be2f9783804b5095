"""Files saved in every format open whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import echolet as el

FORMATS = sorted(Path(__file__).with_name("fixtures").glob("format*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def saved(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "saved"), json.loads((request.param / "expected.json").read_text())


def test_a_saved_model_predicts_as_it_did(saved):
    folder, expected = saved
    assert el.load(folder / "regressor.echolet").predict(expected["input"]) == pytest.approx(expected["predictions"])
    assert el.load(folder / "recursive.echolet").forecast() == pytest.approx(expected["recursive"])
    (probabilities,) = el.load(folder / "classifier.echolet").predict_proba([np.array(expected["input"])])
    assert probabilities == pytest.approx(expected["probabilities"])


def test_a_saved_stream_goes_on_learning(saved):
    folder, expected = saved
    learned = el.load(folder / "stream.echolet").learn(expected["input"], expected["input"])
    assert learned == pytest.approx(expected["learned"])


def test_a_run_folder_opens_whole(saved):
    folder, expected = saved
    result = el.load_run(folder / "run")
    assert result.best_params == expected["best_params"]
    assert result.trials.loss.tolist() == expected["losses"]
    assert result.comparison.table().mae.to_dict() == expected["scores"]
    assert result.best_model.forecast().iloc[:, 0].tolist() == pytest.approx(expected["forecast"])
    assert result.best_model.forecast_interval()[0].iloc[:, 0].tolist() == pytest.approx(expected["lower"])
    assert "spectral_radius" in result.report(folder / "report.html").read_text()
