import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import echolet as el

QUICK = ("--trials", 4, "--units", 20)


def table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


def test_help_loads_nothing_heavy():
    code = "import sys\nfrom echolet.cli import main\ntry: main(['tune', '--help'])\nfinally: print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "--horizon" in words
    assert not {"numba", "sklearn", "pandas"} & set(words)


def test_the_main_job(command):
    ran = command("tune", "co2", "--horizon", 52, "--trials", 16)
    folder = Path("co2-52")
    assert ran.status == 0
    assert all(name in ran.out for name in ("last value", "seasonal last value", "ridge autoregression"))
    assert json.loads((folder / "summary.json").read_text())["scored_on"] == "test"
    forecast = table((folder / "forecast.csv").read_text())
    assert (forecast.index[0], forecast.index[-1]) == ("2002-01-05", "2002-12-28")
    assert forecast.co2.mean() == pytest.approx(373.3, abs=1.5)  # NOAA's mean for 2002
    assert "Best parameters" in (folder / "report.html").read_text()
    pd.testing.assert_frame_equal(table(command("forecast", folder).out), forecast)


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("first", [0, 180, 200])
def test_newer_data_may_be_the_whole_history_or_the_new_rows(command, sales, dated, first):
    sales.iloc[:200].to_csv("old.csv", index=dated)
    sales.iloc[first:].to_csv("new.csv", index=dated)
    command("tune", "old.csv", "--horizon", 6, "--out", "run", *QUICK)
    forecast = table(command("forecast", "run", "--data", "new.csv").out)
    expected = el.load("run").forecast(history=sales if dated else sales.to_numpy())
    np.testing.assert_allclose(forecast.sales, np.ravel(expected), rtol=1e-9)
    assert forecast.index[0] == ("2020-01-01" if dated else 240)


def test_regress_and_predict(command, system):
    frame = pd.DataFrame({"Flow": system[0], "=level": system[1], "other": 1.0})
    frame.loc[50, "Flow"] = np.nan
    frame.to_csv("plant.csv", index=False)
    ran = command("tune", "plant.csv", "--task", "regress", "--target", "=level", "--inputs", "flow", "--out", "run")
    assert "1 input values are missing" in ran.err
    assert "beat every baseline" in ran.out
    assert "its history has 0" in command("predict", "run", "plant.csv", "--out", "p.csv").err
    predicted = table(Path("p.csv").read_text())["'=level"]
    assert np.median(np.abs(predicted - system[1])) < 0.05
    assert "echolet predict" in command("forecast", "run").err


def test_the_test_may_be_a_file(command, sales):
    sales.iloc[:200].to_csv("old.csv")
    sales.iloc[200:].to_csv("new.csv")
    assert "the 40 test rows" in command("tune", "old.csv", "--horizon", 3, "--test", "new.csv", *QUICK).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["tune", "absent.csv", "--horizon", 3], "neither a file nor a bundled series"),
        (["tune", "two.csv", "--horizon", 3], "The numeric columns are: sales, costs"),
        (["tune", "two.csv", "--horizon", 3, "--target", "sale"], "Did you mean 'sales'"),
        (["tune", "co2"], "--horizon"),
        (["tune", "co2", "--horizn", 3], "--horizon"),
        (["tune", "co2", "--horizon", 0], "horizon=0"),
        (["tune", "co2", "--horizon", 9000], "too few for horizon=9000"),
        (["tune", "co2", "--horizon", 3, "--out", "two.csv"], "is a file"),
        (["tune", "two.csv", "--task", "regress", "--target", "sales"], "--inputs"),
        (["forecast", "nowhere"], "There is no file nowhere"),
        (["predict", "two.csv", "two.csv"], "two.csv is damaged"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(command, sales, words, message):
    sales.to_frame().assign(costs=sales / 2).to_csv("two.csv")
    ran = command(*words)
    assert ran.status in (1, 2)
    assert message in ran.err
    assert [file.name for file in Path().iterdir()] == ["two.csv"]
