import io
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import echolet as el


@pytest.fixture
def study(command):
    Path("space.toml").write_text('x = { uniform = [-1, 1] }\nword = "two words; $HOME"')
    return lambda verb, *words: command("study", verb, "run", *words)


@pytest.mark.skipif(sys.platform == "win32", reason="It needs bash.")
def test_a_loop_in_the_shell(study):
    assert study("create", "--space", "space.toml", "--trials", 1).status == 0
    script = f"""echolet() {{ {shlex.quote(sys.executable)} -m echolet "$@"; }}
    while IFS=$'\\t' read -r number seed x word < <(echolet study ask run --row); do
        echo "$word"
        echolet study tell run "$number" "$x"
    done"""
    ran = subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=200)
    assert ran.stdout == "two words; $HOME\n", ran.stderr
    result = el.load_run("run")
    assert result.best_loss == result.best_params["x"]
    assert study("ask").status == 3


def test_results_of_every_kind(study, command):
    study("create", "--space", "space.toml", "--front", "speed=max", "--limit", "speed=0,9")
    asked = [json.loads(study("ask").out) for _ in range(6)]
    assert (asked[1]["number"], asked[1]["seed"], list(asked[1]["params"])) == (1, 0, ["x", "word"])
    told = [("-1e-3", "--measure", "speed=1"), ("--measure", "speed=2", "-0"), ("-7", "--measure", "speed=10")]
    for number, words in enumerate([*told, ["NaN"], ["--error", "-1 is out of range"]]):
        assert study("tell", number, *words).status == 0
    for words in [0, 5], [5], [5, ""], [5, 1, "--mesure", "speed=1"], [5, 1, "--measure", "speed"], [5, 1], [6, 1]:
        assert study("tell", *words).status == 1
    trials = pd.read_csv(io.StringIO(study("status", "--trials").out), index_col="trial")
    assert list(trials.status) == ["complete"] * 3 + ["failed", "failed", "waiting"]
    assert list(pd.read_csv(io.StringIO(study("status", "--front").out)).trial) == [0, 1]
    assert "was -0.001" in study("status").out
    assert command("report", "run").status == 0
    assert Path("run/report.html").exists()


def test_importing_deciding_and_steering(study):
    study("create", "--space", "space.toml", "--method", "guided")
    Path("old.csv").write_text("x,score\n" + "".join(f"{k / 10},{k}\n" for k in range(-10, 11)))
    assert [study("add", "old.csv", "--loss", "score", "--maximize").out for _ in range(2)] == [
        "New trials: 21\n",
        "New trials: 0\n",
    ]
    assert "x matters" in study("decide").out
    assert study("ask", "--stop-after", "A").status == 3
    Path("more.toml").write_text("y = 4")
    assert study("steer", "--proposal", "more.toml").status == 0
    params = json.loads(study("ask").out)["params"]
    assert (params["x"] > 0.5, params["y"]) == (True, 4)
