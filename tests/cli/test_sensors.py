import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import echolet as el
from echolet._support.arrays import as_table
from echolet.models.regressor.sampling import extra_rows
from echolet.report.rebuilding import rebuilding_lines

TUNE = [
    "--target",
    "level",
    "--inputs",
    "rain,evap",
    "--members",
    "2",
    "--max-units",
    "300",
    "--trials",
    "1",
    "--out",
    "run",
]
INPUTS = ["rain", "evap"]


def well(days=1200, seed=0):
    random, dates = np.random.default_rng(seed), pd.date_range("2015", periods=days, name="date")
    rain, evap = random.exponential(2, days), random.uniform(0, 4, days)
    level = 10 + lfilter([0.05], [1, -0.95], rain - evap) + random.normal(0, 0.02, days)
    return pd.DataFrame({"rain": rain, "evap": evap, "level": level}, dates).round(4)


def printed(ran, index=0):
    assert ran.status == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), index_col=index)


def test_inputs_without_a_horizon_make_a_soft_sensor(command):
    table = well()
    table.iloc[100:110, 0] = np.nan
    table[:1000].to_csv("old.csv")
    table[1000:][INPUTS].to_csv("new.csv")
    ran = command("tune", "old.csv", *TUNE)
    assert "(--task regress)" in ran.err
    assert "gradient boosting" in ran.out
    model = el.load("run")
    assert model.members == 2
    assert len(model.reservoir_.bias_) <= 300

    ran = command("predict", "run", "new.csv", "--level", 0.8, "--quantiles", "0.1,0.5")
    found = printed(ran)
    assert "history" not in ran.err
    assert "from rest" not in ran.err
    assert list(found) == ["level", "level_lower_80", "level_upper_80", "level_q0.1", "level_q0.5"]
    assert np.std(found.level.to_numpy() - table.level[1000:]) < table.level.std() / 3
    assert_allclose(found.iloc[:, 1:3], np.hstack(model.predict_interval(table[1000:][INPUTS], level=0.8)), rtol=1e-5)
    assert_allclose(found.level_lower_80, found["level_q0.1"])

    page = Path("run/report.html").read_text()
    assert "A pulse of rain" in page
    assert "Memory curve" not in page
    assert "--members 0" in command("diagnose", "run").err


def test_the_test_is_a_share_of_the_measurements(command):
    table = well(2000)
    table["level"] = table.level[600:1400:4]
    table.to_csv("well.csv")
    assert command("tune", "well.csv", *TUNE).status == 0
    assert list(el.load_run("run").comparison.times) == list(table.level.dropna().index[-40:])


@pytest.mark.parametrize("every", [1, 5])
def test_measurements_may_have_rows_of_their_own(command, every):
    table = well()
    readings = table.level[::every]
    minutes = np.random.default_rng(1).integers(400, 900, len(readings))
    readings.index += pd.to_timedelta(minutes, "min")
    pd.concat([table[INPUTS], readings]).sort_index().rename_axis("date").to_csv("well.csv")
    assert command("tune", "well.csv", *TUNE).status == 0
    found = printed(command("predict", "run", "well.csv"))
    assert list(pd.to_datetime(found.index)) == list(table.index)
    assert np.std(found.level.to_numpy()[200:] - table.level[200:]) < table.level.std() / 3

    run, names = el.load_run("run"), {}
    exec(rebuilding_lines(run, ["level"]), names)
    pd.testing.assert_frame_equal(names["model"].importance(), run.best_model.importance())


def test_a_blank_row_on_a_step_is_a_gap_and_no_extra_row():
    inputs = well(30)[INPUTS]
    inputs.iloc[[0, 10, 11, 29]] = np.nan
    assert not extra_rows(as_table(inputs, "X", missing=True)).any()
    longer = inputs.reindex(inputs.index.union([pd.Timestamp("2015-01-05 09:00")]))
    assert np.flatnonzero(extra_rows(as_table(longer, "X", missing=True))).tolist() == [0, 5, 30]


def test_many_records_come_in_a_long_table(command):
    records = {name: well(days, days).reset_index(drop=True) for name, days in {"a": 500, "b": 400, "c": 450}.items()}
    pd.concat(records, names=["site", None]).reset_index("site").to_csv("wells.csv", index=False)
    assert command("tune", "wells.csv", *TUNE, "--id", "site").status == 0
    found = printed(command("predict", "run", "wells.csv", "--id", "site"), [0, 1])
    expected = el.load("run").predict(records["b"][INPUTS])
    assert_allclose(found.level["b"], np.ravel(expected), rtol=1e-5)


def test_a_released_model_still_has_its_blanks_filled(command):
    model = Path(__file__).parents[1] / "fixtures/format2/regress-run/model.echolet"
    inputs = pd.DataFrame({"u": [np.nan, 0.1, 0.5, np.nan, -0.3], "other": 1.0})
    inputs.to_csv("new.csv", index=False)
    ran = command("predict", model, "new.csv")
    assert "Filled 1 blank inputs" in ran.err
    assert printed(ran).shape == (4, 1)
    assert "no intervals" in command("predict", model, "new.csv", "--quantiles", "0.5").err


def test_a_regressors_options_are_refused_in_a_forecast(command):
    assert "are for --task regress" in command("tune", "co2", "--horizon", 3, "--members", 2).err


def test_the_report_draws_the_band_that_was_scored(command):
    table = well()
    table.assign(level=table.level[::5]).to_csv("well.csv")
    assert command("tune", "well.csv", *TUNE).status == 0
    comparison = el.load_run("run").comparison
    (curves,) = comparison.curves
    known = ~np.isnan(curves.lines["measured"])
    assert list(curves.x) == list(table[comparison.times[0] : comparison.times[-1]].index)
    assert_allclose(curves.lines["estimate"][known], comparison.predicted.ravel())
    (lower, upper), measured = curves.band[:, known], curves.lines["measured"][known]
    assert np.mean((lower <= measured) & (measured <= upper)) == pytest.approx(comparison.coverage)
    assert "Estimate of level" in Path("run/report.html").read_text()
