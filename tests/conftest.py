import dataclasses
import os
import shutil

import numpy as np
import pandas as pd
import pytest

from echolet.cli import main

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@dataclasses.dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the echolet command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        return Ran(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium. With ECHOLET_REQUIRE_BROWSER set, a missing one fails instead of skipping."""
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        missing = pytest.fail if os.environ.get("ECHOLET_REQUIRE_BROWSER") else pytest.skip
        missing("No browser for these tests: install Chromium (apt-get install chromium).")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def system():
    """The input and output of a small nonlinear system with memory."""
    u = np.random.default_rng(0).uniform(-1, 1, 600)
    return u, np.roll(u, 1) * u + np.roll(u, 2)


@pytest.fixture
def sales():
    """Twenty years of monthly values with a trend, a season and noise."""
    t = np.arange(240)
    values = 100 + 0.3 * t + 10 * np.sin(2 * np.pi * t / 12) + np.random.default_rng(0).normal(0, 1, 240)
    return pd.Series(values, pd.date_range("2000-01-01", periods=240, freq="MS", name="month"), name="sales")
