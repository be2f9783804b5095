"""The command where things go wrong: interruptions, limits, odd files and odd terminals."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import echolet as el
from echolet._support.files import write_text
from echolet.search.run import Search

QUICK = "--horizon", 2, "--units", 3, "--trials", 2, "--instances", 1
WAVE = (5 + np.sin(np.arange(60))).round(3)


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.fixture
def tuned(command):
    pd.DataFrame({"売上": WAVE}).to_csv("data.csv", index=False)
    assert command("tune", "data.csv", *QUICK, "--out", "run").status == 0
    return Path("run")


def process(*words, before="", **variables):
    script = f'{before} exec "$0" -m echolet "$@"'
    return subprocess.run(["sh", "-c", script, sys.executable, *words], capture_output=True, env=os.environ | variables)


def test_an_interrupted_overwrite_keeps_the_model_and_says_how_to_go_on(command, tuned, monkeypatch):
    before = command("forecast", tuned).out
    with monkeypatch.context() as patch:
        patch.setattr(Search, "_result", interrupt)
        for folder in tuned, "new":
            assert command("tune", "data.csv", *QUICK, "--seed", 5, "--overwrite", "--out", folder).status == 130
    kept, absent = command("forecast", tuned), command("forecast", "new")
    assert (kept.out, "earlier run's model" in kept.err) == (before, True)
    assert absent.status == 1
    assert command(*absent.err.partition("To resume it, run echolet ")[2].split()).status == 0
    assert command("forecast", "new").status == 0


def test_many_series_keep_their_models_and_their_names(command, monkeypatch):
    pd.DataFrame({"unique_id": np.repeat(["-5", "north"], 30), "ds": [*range(30)] * 2, "y": WAVE}).to_csv(
        "l.csv", index=False
    )
    assert command("tune", "l.csv", *QUICK, "--out", "run").status == 0
    assert Path("run/forecast.csv").read_text().splitlines()[1].startswith("-5,")
    assert command("report", "run", "--series", "north", "--out", "north.html").status == 0
    assert "<title>Echolet report: north, y</title>" in Path("north.html").read_text("utf-8")
    monkeypatch.setattr(Search, "_result", interrupt)
    assert command("tune", "l.csv", *QUICK, "--out", "run", "--overwrite").status == 130
    assert [len(el.load(folder).forecast()) for folder in Path("run/series").iterdir()] == [2, 2]


def test_a_faulty_column_is_never_replaced_by_another(command):
    pd.DataFrame({"load": [*WAVE[:-1], "4,5x7"], "heat": WAVE}).to_csv("data.csv", index=False)
    assert "Name the target" in command("tune", "data.csv", *QUICK).err
    assert "Error: Line 61 has '4,5x7' in column 'load'" in command("tune", "data.csv", *QUICK, "--target", "load").err
    assert command("tune", "data.csv", *QUICK, "--target", "heat").status == 0


def test_the_default_folder_repeats_no_word(command):
    pd.DataFrame({"heat": WAVE}).to_csv("heat.csv", index=False)
    assert command("tune", "heat.csv", *QUICK).out.endswith("in heat-2\n")


@pytest.mark.skipif(sys.platform != "linux", reason="It needs ulimit -v.")
@pytest.mark.parametrize("kind", ["png", "svg", "pdf", "html", "report"])
def test_pictures_under_a_limit_on_addresses(tuned, kind):
    words = ("report", "run", "--out") if kind == "report" else ("separation", "--units", "5", "--chart")
    path = Path("page.html" if kind == "report" else f"chart.{kind}")
    ran = process(*words, str(path), before="ulimit -v 3000000;", OPENBLAS_NUM_THREADS="1")
    assert ran.returncode == 0, ran.stderr
    assert {"png": b"\x89PNG", "pdf": b"%PDF"}.get(kind, b"<svg") in path.read_bytes()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a shell.")
def test_redirected_output_holds_any_script(tuned):
    assert "売上" in process("forecast", "run", PYTHONIOENCODING="cp1252").stdout.decode()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs links and modes.")
def test_a_write_follows_a_link_keeps_the_mode_and_names_its_file(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)
    for path in tmp_path, tmp_path / ("x" * 300):
        with pytest.raises(OSError, match=f"'{path}'$"):
            write_text(path, "new")
    assert sorted(tmp_path.iterdir()) == [link, real]
