import json
from pathlib import Path

import pytest

import echolet as el
from echolet.search import Choice, LogUniform, SearchResult

TUNE = "tune", "sunspots-yearly", "--horizon", 2, "--out", "run"


def test_a_toml_space_with_folds_and_a_time_limit(command):
    Path("space.toml").write_text("units = 12\nridge = { loguniform = [1e-6, 1] }")
    assert command(*TUNE, "--space", "space.toml", "--folds", 2, "--method", "random", "--seconds", 1e-6).status == 0
    result = el.load_run("run")
    assert result.setup.space == {"units": Choice([12]), "ridge": LogUniform(1e-6, 1)}
    assert "2" in result.setup.identity["folds"]
    assert len(result.trials) == 16


def test_flags_win_over_a_reservoirpy_file(command):
    space = {"N": ["choice", 500], "sr": ["loguniform", 0.1, 2], "seed": ["choice", 5]}
    config = {"exp": "a", "hp_max_evals": 200, "hp_method": "tpe", "instances_per_trial": 2, "hp_space": space}
    Path("config.json").write_text(json.dumps(config))
    ran = command(*TUNE, "--space", "config.json", "--trials", 4, "--units", 12, "--seed", 0)
    assert "Note: config.json: Echolet has no tpe" in ran.err
    result = el.load_run("run")
    assert (result.setup.method, result.setup.instances, result.setup.random_state) == ("auto", 2, 0)
    assert (len(result.trials), result.best_params["units"]) == (4, 12)


@pytest.mark.parametrize(("text", "message"), [(None, "is not a file"), ("leek_rate = 1", "Did you mean 'leak_rate'")])
def test_a_bad_space_makes_no_folder(command, text, message):
    if text:
        Path("space.toml").write_text(text)
    ran = command(*TUNE, "--space", "space.toml")
    assert ran.status == 1
    assert message in ran.err
    assert not Path("run").exists()


def test_a_guided_run_stops_and_goes_on(command):
    words = *TUNE, "--method", "guided", "--units", 12, "--trials-per-stage", 20, "--instances", 1
    assert command(*words, "--stop-after", "A").status == 0
    assert el.load_run("run").best_model is None
    assert command(*words).status == 0
    assert el.load_run("run").best_model is not None


def test_the_verdict_is_printed_though_the_report_fails(command, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr(SearchResult, "report", full)
    ran = command(*TUNE, "--units", 12, "--trials", 2)
    assert ran.status == 1
    assert el.load_run("run").verdict() in ran.out
