"""The short cuts of a command give what the long way does."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import echolet as el

QUICK = "--horizon", 3, "--trials", 2, "--units", 10, "--instances", 1, "--test", 0, "--out", "run"


@pytest.fixture
def run(command, sales, monkeypatch):
    monkeypatch.setattr(el.search.SearchResult, "report", lambda self, path: path)
    series = sales[:40].rename("=sales")
    series.iloc[-1] = np.nan
    series.to_csv("data.csv")
    assert command("tune", "data.csv", *QUICK).status == 0
    return Path("run")


def test_the_stored_forecast_is_the_computed_one_with_its_notices(command, run):
    stored, computed = command("forecast", run), command("forecast", run, "--horizon", 3)
    assert stored == computed
    assert stored.err
    assert command("forecast", run, "--out", "a.csv") == command("forecast", run, "--horizon", 3, "--out", "a.csv")
    assert Path("a.csv").read_text() == stored.out


def test_it_needs_none_of_the_slow_libraries(run):
    code = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from echolet.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "forecast", run], capture_output=True, text=True, check=True)
    assert done.stdout.startswith((run / "forecast.csv").read_text())
    assert not {"numba", "numpy", "pandas", "sklearn"} & set(done.stdout.split())


@pytest.mark.parametrize("name", ["forecast.csv", "summary.json", "run.sqlite"])
@pytest.mark.parametrize("content", [None, "[1]"])
def test_a_changed_file_is_not_believed(command, run, name, content):
    (run / name).unlink()
    if content:
        (run / name).write_text(content)
    assert command("forecast", run) == command("forecast", run, "--horizon", 3)


def test_nor_is_the_forecast_of_another_model_or_version(command, run, sales, monkeypatch):
    before = command("forecast", run).out
    with monkeypatch.context() as later:
        later.setattr(el, "__version__", "9.9")
        later.setattr("echolet.models.forecaster.running.forecast_table", lambda *given: sales[:1].to_frame())
        assert command("forecast", run).out != before
    el.ESNForecaster(el.Reservoir(5), horizon=3).fit(2 * sales).save(run / "model.echolet")
    assert command("forecast", run).out == command("forecast", run, "--horizon", 3).out != before


def test_another_process_compiles_the_kernels_that_a_fit_needs(tmp_path):
    def python(code):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout

    assert "done" in python("""
import numpy as np
from echolet._support import compiling
from echolet.forecasting.base import seasons, smoothing
from echolet.models.forecaster.warming import compile_reservoirs
compiling._PATIENCE = None
compiling.compile_beside(compile_reservoirs)
smoothing.trend_of(np.arange(9.0), seasons.ShiftRules().vector)
compiling.wait_for_beside()
print("done")""")
    misses = python("""
import numpy as np
import echolet as el
from echolet.engine import closed_loop
from echolet.reservoirs import kernel
el.ESNForecaster(el.Reservoir(100), horizon=5, strategy="recursive").fit(np.cos(np.arange(500) / 3)).forecast()
print([len(each.stats.cache_misses) for each in (kernel.drive, closed_loop._run)])""")
    assert misses.strip() == "[0, 0]"
