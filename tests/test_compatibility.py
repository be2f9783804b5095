"""Files saved in every format open whole."""

import json
import shutil
from pathlib import Path

import pytest

import echolet as el

FORMATS = sorted(Path(__file__).with_name("fixtures").glob("format*"))


@pytest.fixture(params=FORMATS, ids=lambda folder: folder.name)
def saved(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "saved"), json.loads((request.param / "expected.json").read_text())


def test_a_saved_model_predicts_as_it_did(saved):
    folder, expected = saved
    assert el.load(folder / "regressor.echolet").predict(expected["input"]) == pytest.approx(expected["predictions"])


def test_a_run_folder_opens_whole(saved):
    folder, expected = saved
    result = el.load_run(folder / "run")
    assert result.best_params == expected["best_params"]
    assert result.trials.loss.tolist() == expected["losses"]
    assert result.comparison.table().mae.to_dict() == expected["scores"]
    assert result.best_model.forecast().iloc[:, 0].tolist() == pytest.approx(expected["forecast"])
    assert "spectral_radius" in result.report(folder / "report.html").read_text()
