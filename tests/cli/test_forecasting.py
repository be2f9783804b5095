import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import echolet as el


@pytest.fixture
def tune(command, monkeypatch):
    """Tunes a small model on a table, into run/, without drawing its report."""
    monkeypatch.setattr(el.search.SearchResult, "report", lambda self, path: path)

    def run(frame, *words, dated=True):
        frame.to_csv("data.csv", index=dated)
        quick = "--trials", 2, "--units", 10, "--instances", 1, "--test", 0
        ran = command("tune", "data.csv", "--horizon", 3, "--out", "run", *quick, *words)
        assert ran.status == 0, ran.err
        return ran

    return run


@pytest.fixture
def shop(sales):
    price, rain = np.random.default_rng(1).normal(size=(2, 123))
    return pd.DataFrame({"sales": sales[:123] - 20 * price, "price": price, "rain": rain})


def table(text):
    return pd.read_csv(io.StringIO(text), index_col=0)


def written():
    return table(Path("run/forecast.csv").read_text())


@pytest.mark.parametrize("dated", [True, False])
def test_the_known_future_may_be_in_the_file(tune, command, shop, dated):
    given = shop.copy()
    given.iloc[120:, [0, 2]] = np.nan
    assert "missing" not in tune(given, "--inputs", "rain", "--future", "price", dated=dated).err
    np.testing.assert_allclose(written().sales, shop.sales[120:], atol=8)
    assert "true values" in command("backtest", "run", "--origins", 2).out


@pytest.mark.parametrize("dated", [True, False])
def test_the_known_future_may_come_later(tune, command, shop, dated):
    assert "price" in tune(shop[:120], "--inputs", "rain", "--future", "price", dated=dated).out
    assert not Path("run/forecast.csv").exists()
    assert "future values of price are missing from step 1" in command("forecast", "run").err
    shop.price[120:122].to_csv("two.csv", index=dated)
    assert "missing from step 3" in command("forecast", "run", "--data", "two.csv").err
    for later in (shop[["price"]], shop[["price", "rain"]], shop[["price"]].assign(sales=np.nan, rain=np.nan)):
        later[120:].to_csv("later.csv", index=dated)
        ran = command("forecast", "run", "--data", "later.csv")
        assert ran.status == 0, ran.err
        np.testing.assert_allclose(table(ran.out).sales, shop.sales[120:], atol=8)


def test_past_inputs_newer_data_and_refit(tune, command, shop):
    tune(shop[:100], "--target", "sales", "--inputs", "price")
    shop[100:].to_csv("new.csv")
    model, y, X = el.load("run"), shop[["sales"]], shop[["price"]]
    saved = Path("run/model.echolet").read_bytes()
    kept, refitted = (table(command("forecast", "run", "--data", "new.csv", *more).out) for more in ([], ["--refit"]))
    np.testing.assert_allclose(kept.sales, model.forecast(history=y, X=X).sales)
    assert Path("run/model.echolet").read_bytes() == saved
    assert command("backtest", "run", "--data", "new.csv", "--start", 100, "--out", "back.csv").status == 0
    expected = el.backtest(model, y, X, start=100).forecasts
    np.testing.assert_allclose(pd.read_csv("back.csv").forecast, expected.forecast)
    np.testing.assert_allclose(refitted.sales, model.fit(y, X).forecast().sales)
    assert "--refit needs newer data" in command("forecast", "run", "--refit").err
    shop.sales.to_csv("bare.csv")
    assert "no numeric column 'price'" in command("forecast", "run", "--data", "bare.csv").err


def test_several_targets_have_bounds_at_any_level(tune, command, shop):
    tune(shop, "--target", "sales,rain")
    assert list(written()) == [f"{name}{end}" for name in ("sales", "rain") for end in ("", "_lower_90", "_upper_90")]
    lower, upper = el.load("run").forecast_interval(level=0.9)
    np.testing.assert_allclose(written()[["sales_lower_90", "rain_upper_90"]], np.c_[lower.sales, upper.rain])
    half = table(command("forecast", "run", "--level", 0.5).out)
    rising = [written().rain_lower_90, half.rain_lower_50, half.rain, half.rain_upper_50, written().rain_upper_90]
    assert (np.diff(rising, axis=0) > 0).all()
    assert "extrapolated" in command("forecast", "run", "--level", 0.999).err
    assert "level=90" in command("forecast", "run", "--level", 90).err


@pytest.mark.parametrize(
    ("end", "freq", "zone", "expected"),
    [
        ("2024-03-07", "B", None, ["2024-03-08", "2024-03-11", "2024-03-12"]),
        ("2023-12-31", "ME", None, ["2024-01-31", "2024-02-29", "2024-03-31"]),
        ("2023-09-30", "QE", None, ["2023-12-31", "2024-03-31", "2024-06-30"]),
        ("2024-04-10", "D", "Europe/Paris", ["2024-04-11", "2024-04-12", "2024-04-13"]),
        ("2024-03-31 04:00", "h", "Europe/Paris", [f"2024-03-31 0{hour}:00:00+00:00" for hour in (3, 4, 5)]),
    ],
)
def test_future_dates(tune, sales, end, freq, zone, expected):
    tune(sales[:40].set_axis(pd.date_range(end=end, periods=40, freq=freq, tz=zone, name="when")))
    assert list(written().index) == expected


def test_quantiles_bounds_holidays_and_a_column_of_text(tune, command):
    days = pd.date_range("2023-11-01", periods=186, name="day")
    offers = np.random.default_rng(0).choice(["", "mail", "radio"], 186)
    offers[180:] = "radio", "", "mail", "mail", "", "radio"
    frame = pd.DataFrame({"sales": 50.0 + 9 * (offers == "mail") + 30 * (offers == "radio"), "offer": offers}, days)
    frame.loc[
        days.isin(pd.to_datetime(["2023-12-25", "2023-12-26", "2024-01-01", "2024-03-29", "2024-04-01"])), "sales"
    ] -= 40
    frame["sales"] += np.random.default_rng(1).normal(0, 0.3, 186)
    options = "--future", "offer", "--holidays", "DE", "--bounds", "0,75", "--quantiles", "0.1,50%"
    tune(frame.assign(sales=frame.sales[:180])[:183], *options)
    assert list(written()) == ["sales", "sales_lower_90", "sales_upper_90", "sales_q0.1", "sales_q0.5"]
    assert written().sales[:2].tolist() == pytest.approx([75, 50], abs=2)
    assert written().sales.iloc[2] < 40  # May Day
    frame.assign(sales=frame.sales[:183])[180:].to_csv("new.csv")
    later = table(command("forecast", "run", "--data", "new.csv", "--quantiles", "0.5").out)
    assert later["sales_q0.5"][1:].tolist() == pytest.approx([50, 75], abs=5)
    assert "coverage" in command("backtest", "run", "--quantiles", "0.25", "--out", "all.csv").out
    assert "q0.25" in pd.read_csv("all.csv")
    assert "between 0 and 1" in command("forecast", "run", "--quantiles", "10,90").err
