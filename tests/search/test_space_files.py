import json

import numpy as np
import pytest
from interruptions import search

from echolet.search import Choice, Integer, LogNormal, LogUniform, Normal, Uniform
from echolet.search.reservoirpy_files import read_reservoirpy
from echolet.search.space_files import read_space, space_text


@pytest.fixture
def toml(tmp_path):
    def read(text):
        (tmp_path / "space.toml").write_text(text, encoding="utf-8")
        return read_space(tmp_path / "space.toml")

    return read


@pytest.fixture
def config(tmp_path):
    def read(hp_space, **rest):
        content = {"exp": "test", "hp_max_evals": 6, "hp_method": "random", "hp_space": hp_space, **rest}
        (tmp_path / "config.json").write_text(json.dumps(content))
        return read_reservoirpy(tmp_path / "config.json")

    return read


def test_every_distribution_survives_a_round_trip(toml):
    space = {
        "a": Uniform(0, 1 / 3),
        "b": Uniform(50, 400, 50),
        "c": LogUniform(1e-28, 1e22, 0.5),
        "d": Integer(1, 9),
        "e": Integer(1, 9, log=True),
        "f": Normal(-1.0, 2, 0.1),
        "g": LogNormal(1e-3, 10),
        "h": Choice([None, "None", "none", True, 1, 1.0, 'a "b"\n\\ é 🌊\x7f']),
        "i": Choice([None]),
        "j": Choice(["None"]),
        "k": Choice([[0.1, 2]]),
        "an odd.name": Choice([False]),
    }
    assert repr(toml(space_text(space))) == repr(space)
    assert space_text({"a": Uniform(np.float64(0.5), np.int64(2))}) == "a = { uniform = [0.5, 2] }\n"


def test_a_plain_value_and_a_table_are_read(toml):
    text = "units = 50\n[ridge]\nloguniform = [1e-8, 1]"
    assert toml(text) == {"units": Choice([50]), "ridge": LogUniform(1e-8, 1)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no parameter"),
        ("ridge = loguniform", "not valid TOML"),
        ("ridge = { log_uniform = [1, 2] }", "ridge in .* Did you mean 'loguniform'"),
        ("ridge = { normal = 1 }", r"takes \[mean, deviation\]"),
        ("ridge = { uniform = [1, 2], log = true }", "no option 'log'"),
        ("ridge = { loguniform = [0, 1] }", "low=0"),
        ("ridge = []", "at least one"),
        ("ridge = 2024-01-01", "a choice must be"),
    ],
)
def test_a_bad_space_file_is_explained(toml, text, message):
    with pytest.raises(ValueError, match=message):
        toml(text)


@pytest.mark.parametrize(
    ("theirs", "entry", "ours", "expected"),
    [
        ("N", ["choice", 100.0, 200], "units", Choice([100, 200])),
        ("N", ["quniform", 50.0, 500.0, 50.0], "units", Uniform(50, 500, 50)),
        ("N", ["loguniform", 50, 500], "units", LogUniform(50, 500, 1)),
        ("N", ["randint", 10, 20], "units", Integer(10, 19)),
        ("warmup", ["randint", 20], "washout", Integer(0, 19)),
        ("sr", ["qloguniform", 0.1, 10, 0.1], "spectral_radius", LogUniform(0.1, 10, 0.1)),
        ("lr", ["uniform", 0, 1], "leak_rate", Uniform(1e-6, 1)),
        ("iss", ["qnormal", 1, 0.2, 0.1], "input_scaling", Normal(1, 0.2, 0.1)),
        ("ridge", ["lognormal", 1e-6, 10], "ridge", LogNormal(1e-6, 10)),
        ("activation", ["choice", "identity"], "activation", Choice(["linear"])),
    ],
)
def test_reservoirpy_entries_are_translated(config, theirs, entry, ours, expected):
    assert repr(config({theirs: entry})["space"]) == repr({ours: expected})


def test_a_reservoirpy_configuration_runs(config):
    space = {"N": ["choice", 15], "sr": ["loguniform", 1e-2, 10], "lr": ["uniform", 0, 1], "seed": ["choice", 1234]}
    result = search(**config(space, seed=42, instances_per_trial=3))
    assert (len(result.trials), result.setup.instances, result.setup.random_state) == (6, 3, 1234)
    assert result.best_model.reservoir.units == 15


def test_what_is_changed_gets_a_notice(config):
    with pytest.warns(UserWarning, match="no tpe method"):
        assert config({"sr": ["choice", 1]}, hp_method="tpe")["method"] == "auto"
    with pytest.warns(UserWarning, match="n_folds=3 is left out"):
        assert list(config({"sr": ["choice", 1], "n_folds": ["choice", 3]})["space"]) == ["spectral_radius"]
    with pytest.warns(UserWarning, match="seed is not searched"):
        assert config({"sr": ["choice", 1], "seed": ["choice", 7, 8]})["random_state"] == 7


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (None, "no hp_space"),
        ({"jitter": ["uniform", 0, 1]}, "your own objective"),
        ({"ridg": ["choice", 1]}, "Did you mean 'ridge'"),
        ({"iss": ["choice", 1], "input_scaling": ["choice", 1]}, "twice"),
        ({"sr": ["logunifrom", 1, 2]}, "Did you mean 'loguniform'"),
        ({"sr": ["quniform", 1, 2]}, "takes 3 numbers"),
        ({"sr": 1}, "must be a list"),
        ({"seed": ["choice", 1]}, "names no parameter"),
    ],
)
def test_a_bad_configuration_is_explained(config, space, message):
    with pytest.raises(ValueError, match=message):
        config(space)


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_space, "units = " + "[" * 5000, "not valid TOML"),
        (read_reservoirpy, "[" * 100_000, "not valid JSON"),
        (read_space, f"ridge = {{ uniform = [0, {'9' * 400}] }}", "high=9+ is not allowed"),
        (read_space, "ridge = { uniform = [-1e308, 1], step = 0.1 }", "step=0.1 is too small"),
    ],
    ids=["deep TOML", "deep JSON", "a long number", "too many steps"],
)
def test_extreme_files_are_refused(tmp_path, read, text, message):
    (tmp_path / "space").write_text(text)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "space")
