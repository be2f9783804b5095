import io

import pandas as pd
import pytest
from panels import shops, split

import echolet as el
from echolet.cli import tune

QUICK = "--horizon", 3, "--trials", 2, "--units", 10, "--instances", 1, "--out", "run"


def test_one_model_for_a_long_table(command):
    table = shops(10).drop(columns="mean").rename(columns={"unique_id": "shop", "ds": "month", "y": "sales"})
    split(table.assign(ds=table.month))[0].drop(columns="ds").to_csv("past.csv", index=False)
    table.to_csv("all.csv", index=False)
    ran = command("tune", "past.csv", *QUICK, "--id", "shop", "--shared", "--static", "region", "--quantiles", "0.2")
    assert ran.status == 0, ran.err
    assert list(pd.read_csv("run/forecast.csv")) == [
        "shop",
        "month",
        "sales",
        "sales_lower_90",
        "sales_upper_90",
        "sales_q0.2",
    ]
    totals = pd.read_csv(
        io.StringIO(command("forecast", "run", "--data", "all.csv", "--by", "all", "--horizon", 2).out)
    )
    assert totals.sales.tolist() == pytest.approx(el.load("run").forecast(table, by=[]).sales[:2].tolist())
    assert "2 origins in each of 10 series" in command("backtest", "run", "--data", "all.csv", "--origins", 2).out
    assert command("report", "run", "--series", "shop 04").status == 0
    assert "static columns" in command("forecast", "run", "--by", "town").err


def test_a_large_table_gets_a_hint(command, monkeypatch):
    monkeypatch.setattr(tune, "tune_all", lambda *given: None)
    for count in 3, 50:
        shops(count).to_csv("long.csv", index=False)
        assert ("--shared" in command("tune", "long.csv", *QUICK).err) == (count == 50)
