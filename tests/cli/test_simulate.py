import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import echolet as el

TUNE = [
    "--task",
    "simulate",
    "--inputs",
    "valve",
    "--target",
    "level",
    "--trials",
    "2",
    "--units",
    "12",
    "--out",
    "run",
]


def record(steps, seed):
    u = np.repeat(np.random.default_rng(seed).uniform(-2, 2, steps), 7)[: steps + 50]
    times = pd.date_range("2025-01-01", periods=steps + 50, freq="s", name="time")
    return pd.DataFrame({"Valve": u, "Level": lfilter([0, 0.15], [1, -1.6, 0.75], np.tanh(u))}, times)[50:]


def table(ran):
    assert ran.status == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), index_col=0)


def test_from_files_to_a_simulation_and_a_c_file(command):
    record(300, 0).to_csv("train.csv")
    (test := record(120, 1)).to_csv("test.csv")
    ran = command("tune", "train.csv", "--test", "test.csv", *TUNE)
    assert "beat every baseline" in ran.out
    assert "Step responses of Level to Valve" in Path("run/report.html").read_text()
    model, u, y = el.load("run"), test[["Valve"]], test[["Level"]]

    ran = command("predict", "run", "test.csv", "--given", "25")
    expected = model.predict(u[25:], u[:25], target_history=y[:25]).Level
    assert table(ran).columns.tolist() == ["Level", "Level_lower_90", "Level_upper_90"]
    assert_allclose(table(ran).Level, expected, atol=1e-9)
    assert f"is {np.sqrt(np.mean((expected - y.Level[25:]) ** 2)):.4g}" in ran.err

    test.assign(Level=y.Level[:25]).to_csv("planned.csv")
    assert_allclose(table(command("predict", "run", "planned.csv")).Level, expected, atol=1e-9)
    test.assign(Level=y.Level[30:]).to_csv("late.csv")
    assert len(table(command("predict", "run", "late.csv"))) == len(test) - 30 - 20 - model.dead_time_[0]
    u.to_csv("inputs.csv")
    ran = command("predict", "run", "inputs.csv")
    assert len(table(ran)) == len(u)
    assert ran.err.count("No measured output was given") == 1
    ahead = table(command("predict", "run", "test.csv", "--ahead", "3"))
    assert_allclose(ahead, model.predict_ahead(u, y, 3), atol=1e-9)
    assert "need the measured Level" in command("predict", "run", "inputs.csv", "--ahead", "3").err

    assert command("export", "run", "plant.c").status == 0
    assert "inputs: Valve" in Path("plant.c").read_text()


def test_a_long_table_holds_several_records(command):
    pd.concat({"a": record(200, 0), "b": record(90, 1)}, names=["test"]).to_csv("all.csv")
    assert command("tune", "all.csv", "--id", "test", *TUNE).status == 0
    assert el.load_run("run").setup.command.startswith("echolet tune all.csv")
    simulated = table(command("predict", "run", "all.csv", "--id", "test", "--given", "20"))
    assert simulated.index.value_counts().to_dict() == {"a": 180, "b": 70}
    assert_allclose(simulated.Level["b"], record(90, 1).Level[20:], atol=0.1)


@pytest.mark.parametrize(
    ("flags", "message"), [([], "Name the inputs"), (["--horizon", "3"], "not for --task simulate")]
)
def test_a_mistake_is_named(command, flags, message):
    record(50, 0).to_csv("train.csv")
    assert message in command("tune", "train.csv", "--task", "simulate", *flags).err


def test_gaps_in_a_file_reach_the_simulator_unfilled(command):
    train, test = record(500, 0), record(150, 1)
    train.iloc[150:230, 0] = np.nan
    train.to_csv("train.csv")
    test.assign(Valve=test.Valve.mask(test.index.isin(test.index[60:100]))).to_csv("test.csv")
    assert "starts afresh" in command("tune", "train.csv", *TUNE).err
    ran = command("predict", "run", "test.csv", "--given", "20")
    assert ran.err.count("holds its last value") == 1
    simulated = table(ran)
    assert_allclose(simulated.Level[:40], test.Level[20:60], atol=0.1)
    width = simulated.Level_upper_90 - simulated.Level_lower_90
    assert width.iloc[70] > 5 * width.iloc[30]
