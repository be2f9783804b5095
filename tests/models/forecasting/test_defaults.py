"""Inputs on which a default model could be confidently wrong. Each test states the right value."""

import holidays
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import echolet as el

pytestmark = pytest.mark.filterwarnings("ignore::echolet.DataWarning", "ignore::echolet.CalibrationWarning")


def draws(count, seed=3):
    return np.random.default_rng(seed).standard_normal(count)


def daily(values):
    return pd.Series(values, pd.date_range("2021-02-01", periods=len(values)), float)


def model(horizon, **params):
    return el.ESNForecaster(el.Reservoir(20), horizon=horizon, members=2, **params)


def long_table(series, **columns):
    parts = (pd.DataFrame({"unique_id": number, "ds": y.index, "y": y.to_numpy()}) for number, y in enumerate(series))
    return pd.concat(parts, ignore_index=True).assign(**columns)


@pytest.mark.parametrize("seed", range(3))
def test_a_driver_that_barely_moved_has_no_effect(seed):
    y = daily(60 + 2 * draws(160, seed))
    X = pd.DataFrame({"fee": np.append(2.5 + 1e-5 * draws(150, seed + 7), [2.75] * 10)}, y.index)
    assert_allclose(model(10, future=["fee"]).fit(y[:150], X).forecast(), 60, atol=5)


def test_a_driver_in_other_units_is_named_and_widens_the_band():
    celsius = daily(15 + 5 * draws(307))
    y = 200 + 4 * celsius[:300] + draws(300, 4)
    fitted = model(7, future=["t"]).fit(y, celsius.to_frame("t"))
    usual = np.subtract(*fitted.forecast_interval()[::-1])
    fahrenheit = (32 + 1.8 * celsius[300:]).to_frame("t")
    with pytest.warns(el.DataWarning, match="far outside"):
        lower, upper = fitted.forecast_interval(X=fahrenheit)
    far = (fahrenheit.t > 55).to_numpy()
    assert ((upper - lower)[far] > 10 * usual[far]).all()


@pytest.mark.parametrize("factor", [1e3, 1e-3])
def test_a_history_in_other_units_is_refused(factor):
    y = daily(80 + 4 * draws(200))
    with pytest.raises(ValueError, match="same units"):
        model(5).fit(y).forecast(history=y * factor)


def test_a_first_promotion_gets_the_lift_of_the_other_series():
    offers = np.random.default_rng(1).random((12, 105)) < 0.2
    offers[0], offers[:, 100:] = False, [False, True, False, False, False]
    sales = 40 + 25 * offers + draws(offers.size).reshape(offers.shape)
    sales[:, 100:] = np.nan
    table = long_table(map(daily, sales), offer=offers.ravel() * 1.0)
    forecast = el.ESNPanelForecaster(el.Reservoir(10), horizon=5, future=["offer"]).fit(table).forecast()
    assert_allclose(forecast.y[:5], [40, 65, 40, 40, 40], atol=3)


DAYS = pd.date_range("2021-02-01", "2023-10-20")
PEAKS = {
    "the 25th": DAYS.day == 25,
    "the last day": DAYS.is_month_end,
    "the last working day": DAYS.isin(pd.date_range(DAYS[0], DAYS[-1], freq="BME")),
}


@pytest.mark.parametrize("name", PEAKS)
def test_a_day_of_the_month_is_a_season(name):
    truth = 50 + 40 * PEAKS[name]
    y = pd.Series(truth + draws(len(DAYS)), DAYS)
    assert_allclose(model(30).fit(y[:-30]).forecast(), truth[-30:], atol=6)


def test_a_holiday_keeps_its_effect_while_its_date_is_an_estimate():
    names = holidays.country_holidays("PK", years=range(2022, 2036), language="en_US")
    feast = min(day for day, name in names.items() if "Adha" in name and "estimated" in name)
    days = pd.date_range(end=feast + pd.Timedelta(days=2), periods=1500)
    truth = np.array([90 if "Adha" in names.get(day, "") else 20 if day in names else 40 for day in days])
    forecast = model(5, holidays="PK").fit(pd.Series(truth + draws(1500), days)[:-5]).forecast()
    assert forecast[pd.Timestamp(feast)] == pytest.approx(90, abs=10)


def test_years_that_a_calendar_lacks_are_not_taken_as_free_of_holidays():
    y = pd.Series(10 + draws(300), pd.date_range(end=f"{holidays.LK.end_year}-12-29", periods=300))
    with pytest.raises(ValueError, match="LK"):
        model(7, holidays="LK").fit(y).forecast()


def test_a_market_has_no_made_up_region():
    with pytest.raises(ValueError, match="FOO"):
        model(2, holidays="NYSE-FOO").fit(daily(draws(50)))


SALES = daily(np.append(np.random.default_rng(2).poisson(0.7, 499), 1))


def test_days_without_sales_are_asked_about():
    with pytest.raises(ValueError, match="absent='zero'"):
        model(20).fit(SALES[SALES > 0])
    with pytest.raises(ValueError, match="absent='zero'"):
        el.ESNPanelForecaster(horizon=20).fit(long_table([SALES[SALES > 0]] * 2))


def test_days_without_sales_count_as_zeros_once_that_is_said():
    assert model(20, absent="zero").fit(SALES[SALES > 0]).forecast().sum() == pytest.approx(14, abs=4)
    panel = el.ESNPanelForecaster(el.Reservoir(10), horizon=20, absent="zero")
    assert panel.fit(long_table([SALES[SALES > 0]] * 2)).forecast().y.sum() == pytest.approx(28, abs=8)


def test_the_command_asks_about_days_without_sales(command):
    SALES[SALES > 0].rename_axis("day").rename("sold").to_csv("sales.csv")
    words = "tune", "sales.csv", "--horizon", 20, "--trials", 2, "--out", "run"
    assert "--absent zero" in command(*words).err
    command(*words, "--absent", "zero")
    assert el.load("run").forecast().to_numpy().sum() == pytest.approx(14, abs=4)


def test_zeros_before_a_launch_change_nothing():
    y = daily(np.append(np.zeros(300), 90 + 3 * draws(70)))
    padded, clean = model(7).fit(y), model(7).fit(y[300:])
    assert_allclose(padded.forecast_quantiles(), clean.forecast_quantiles())


def roessler_bursts(every):
    x, y, z, heights = 1.0, 1.0, 0.0, []
    for _ in range(60_000):
        x, y, z = x - 0.01 * (y + z), y + 0.01 * (x + 0.1 * y), z + 0.01 * (0.1 + z * (x - 14))
        heights.append(z)
    return np.array(heights[6000::every])


@pytest.mark.parametrize("every", [25, 50, 100])
def test_the_bursts_of_a_chaotic_series_are_believed(every):
    y = roessler_bursts(every)
    assert_allclose(model(1, strategy="direct").fit(y).fitted_.own_past.values[:, 0], y)


def test_a_glitch_between_bursts_is_not():
    y = roessler_bursts(25)
    calm = 1000 + np.abs(np.diff(y))[998:1300].argmin()
    y[calm] = 5000
    assert np.isnan(model(1, strategy="direct").fit(y).fitted_.own_past.values[calm, 0])


@pytest.mark.parametrize("factor", [1e-100, 1e100])
def test_quantiles_follow_the_units(factor):
    y = daily(0.5 + 0.02 * draws(150))
    assert_allclose(model(5).fit(y * factor).forecast_quantiles() / factor, model(5).fit(y).forecast_quantiles(), 1e-3)


def test_the_reservoir_gets_no_credit_for_the_statistical_forecast():
    weekly = daily(100 + 20 * (np.arange(500) % 7 == 5) + 3 * draws(500))
    result = el.tune(model(6), weekly, trials=8, instances=1)
    assert result.comparison.winner != "echo state network"
    assert "added nothing measurable" in result.comparison.verdict()
    assert "the test's noise" in result.comparison.verdict()


def test_a_panel_is_scored_on_every_test_step():
    values = 30 + draws(240).reshape(4, 60)

    def error(values):
        panel = el.ESNPanelForecaster(el.Reservoir(10), horizon=3)
        result = el.tune(panel, long_table(map(daily, values)), trials=4, instances=1, test=9)
        return result.comparison.scores["echo state network"].mae

    assert error(values) < 2
    assert error(values + 100 * (np.arange(60) >= 57)) == pytest.approx(100 / 3, rel=0.15)


def test_a_mean_is_ranked_by_squared_errors():
    rare = daily(np.random.default_rng(0).poisson(0.15, 400))
    assert el.backtest(model(7), rare).scores.rmse.is_monotonic_increasing
    scores = el.backtest(el.ESNPanelForecaster(el.Reservoir(10), horizon=7), long_table([rare, rare[50:]])).scores
    assert scores.rmsse.is_monotonic_increasing


def test_sunspots_are_not_lost_to_an_autoregression():
    scores = el.backtest(el.ESNForecaster(horizon=11), el.read_series("sunspots-yearly")).scores.mae
    assert scores["echo state network"] < 1.15 * scores["ridge autoregression"]


@pytest.mark.parametrize("seed", range(4))
def test_the_band_is_not_that_of_reservoirs_which_the_model_distrusts(seed):
    fitted = model(3).fit(np.cumsum(draws(300, seed)), draws(300, seed + 10)).fitted_
    assert fitted.calibration.judged.shares[1] <= fitted.predictor.shares[1]
