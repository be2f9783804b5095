"""Series that follow drivers which are known ahead."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import echolet as el
from echolet.engine.generations import Recipe, Rows, train_driven
from echolet.forecasting.driven.analogues import Analogues

pytestmark = pytest.mark.filterwarnings("ignore::echolet.DataWarning", "ignore::echolet.CalibrationWarning")

HOURS = pd.date_range("2024-03-04", periods=2400, freq="h", name="hour")
CUT = 1920


def weather(seed, columns=1):
    return lfilter([0.44], [1, -0.9], np.random.default_rng(seed).normal(size=(len(HOURS), columns)), axis=0).squeeze()


def panels():
    """The output of solar panels behind an inverter that is limited to 80. Also that without its noise."""
    X = pd.DataFrame({"cloud": 1 / (1 + np.exp(-2 * weather(1))), "pressure": weather(2)}, HOURS)
    sun = np.maximum(-np.cos(HOURS.hour * np.pi / 12), 0).round(9) * 130 * (1 - 0.9 * X.cloud)
    noisy = sun * (1 + 0.08 * np.random.default_rng(3).normal(size=len(HOURS)))
    return noisy.clip(0, 80).rename("power"), X, sun.clip(0, 80)


POWER, WEATHER, CLEAN = panels()


def model(X, horizon=24, **params):
    return el.ESNForecaster(el.Reservoir(20), **{"horizon": horizon, "future": list(X), "members": 2} | params)


@pytest.fixture(scope="module")
def solar():
    return model(WEATHER).fit(POWER[:CUT], WEATHER[:CUT])


def days_ahead(fitted, y, X, method="forecast"):
    origins = range(CUT, len(y), 24)
    return pd.concat([getattr(fitted, method)(history=y[:end], X=X[: end + 24]) for end in origins])


def test_the_ensemble_is_its_equations():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(300, 3))
    recipe = Recipe(units=20, generations=2, scouts=1, scout_units=10, size=3)
    ensemble = train_driven(
        Rows(inputs, inputs[:, 0] * inputs[:, 1]), np.ones_like, recipe, random, np.ones(3)
    ).ensemble
    members, expected = ensemble.members, ensemble.intercept + inputs @ ensemble.linear
    weights = members.weights
    for heard, scales, leaks, coef in zip(members.heard, members.scales, members.leaks, ensemble.coef, strict=True):
        state = np.zeros(20)
        for row, values in enumerate(inputs):
            total = members.recurrent * weights.recurrent @ state + weights.input @ (scales * values[heard])
            state += leaks * (np.tanh(total + members.bias * weights.bias) - state)
            expected[row] += coef @ state
    assert_allclose(ensemble(inputs), expected, atol=1e-8)
    assert ensemble.relevance.argmin() == 2


def test_a_held_out_estimate_has_not_seen_its_own_target():
    random = np.random.default_rng(0)
    inputs, noise = random.normal(size=(400, 5)), random.normal(size=400)
    held_out = train_driven(Rows(inputs, noise), np.ones_like, Recipe(100, 1, 0), random, np.ones(5)).held_out
    assert np.corrcoef(held_out, noise)[0, 1] < 0.1


def test_each_unit_hears_so_many_inputs_and_each_input_is_heard():
    heard = el.Reservoir(12, inputs_per_unit=2).fit(np.zeros((1, 12))).input_weights_ != 0
    assert_array_equal(heard.sum(axis=1), 2)
    assert heard.any(axis=0).all()
    with pytest.raises(ValueError, match="only one"):
        el.Reservoir(inputs_per_unit=2, input_connectivity=0.5).fit(np.zeros((1, 3)))


def test_nights_and_the_capacity_are_learned(solar):
    forecast, clean = days_ahead(solar, POWER, WEATHER), CLEAN[CUT:]
    assert np.abs(forecast - clean).mean() < 0.7
    assert forecast[clean == 0].max() < 0.3
    assert days_ahead(solar, POWER, WEATHER, "forecast_quantiles").to_numpy().max() <= 80


def test_quantiles_are_narrow_at_night_and_hold_by_day(solar):
    table, day = days_ahead(solar, POWER, WEATHER, "forecast_quantiles"), CLEAN[CUT:] > 0
    widths = table[0.9] - table[0.1]
    assert widths[~day].mean() < 0.1 * widths[day].mean()
    assert POWER[CUT:].between(table[0.1], table[0.9])[day].mean() == pytest.approx(0.8, abs=0.1)


def test_the_band_follows_a_driver_of_the_noise_alone():
    X = pd.DataFrame({"storm": (weather(4) > 0.7) * 1.0, "load": weather(5)}, HOURS)
    y = 10 * np.tanh(2 * X.load) + np.where(X.storm, 4, 0.5) * np.random.default_rng(6).normal(size=len(X))
    table = days_ahead(model(X).fit(y[:CUT], X[:CUT]), y, X, "forecast_quantiles")
    widths = (table[0.9] - table[0.1]).groupby(X.storm[CUT:]).mean()
    assert widths[1] > 3 * widths[0]


def test_boosting_is_a_baseline_and_the_reservoirs_share_is_given(solar):
    scores = el.backtest(model(WEATHER, calibration=0), POWER, WEATHER, start=CUT, step=24).scores.mae
    noise = (POWER - CLEAN)[CUT:].abs().mean()
    assert_allclose(scores[["echo state network", "gradient boosting"]], noise, rtol=0.4)
    assert solar.fitted_.calibration.gain > 0.5
    assert "from an ensemble of 4 reservoirs" in solar.summary()


def test_importance_and_response_are_those_of_the_truth(solar):
    importance = solar.importance().power
    assert importance["cloud"] > 2
    assert abs(importance["pressure"]) < 0.1
    response = solar.response("cloud").power
    sun = np.maximum(-np.cos(np.arange(24) * np.pi / 12), 0) * 130
    assert_allclose(response, [np.minimum(sun * (1 - 0.9 * cloud), 80).mean() for cloud in response.index], atol=1.5)
    with pytest.raises(ValueError, match="cloud and pressure"):
        solar.response("rain")


def test_untidy_drivers_do_not_throw_it():
    random = np.random.default_rng(7)
    X = pd.DataFrame(weather(8, 30), HOURS).add_prefix("useless ").assign(heat=weather(9), gauge=weather(10))
    X["tariff"] = np.repeat(random.choice(["low", "high", "flat"], 400), 6)
    clean = 50 + 8 * X.heat.abs() * (1 + (X.tariff == "low"))
    y = clean + random.normal(size=len(X))
    X.loc[random.random(len(X)) < 0.02, "heat"] = np.nan
    X.iloc[CUT + 30, 0] = 1e6
    y[random.random(len(y)) < 0.03] = np.nan
    fitted = model(X.drop(columns="gauge")).fit(y[:CUT], X[:CUT])
    assert np.abs(days_ahead(fitted, y, X) - clean[CUT:]).mean() < 1.2
    assert fitted.response("tariff").iloc[:, 0].idxmax() == "low"


@pytest.mark.parametrize("seed", range(2))
def test_two_drivers_that_act_only_together_are_found_among_many(seed):
    X = pd.DataFrame(weather(20 + seed, 60), HOURS).add_prefix("x")
    clean = np.tanh(X.x7 * X.x40)
    y = clean + 0.1 * np.random.default_rng(seed).normal(size=len(X))
    assert np.abs(days_ahead(model(X, calibration=0).fit(y[:CUT], X[:CUT]), y, X) - clean[CUT:]).mean() < 0.1


def test_a_long_gap_in_the_known_future_is_refused(solar):
    with pytest.raises(ValueError, match="cloud are missing from step 9"):
        solar.forecast(X=WEATHER[CUT:].assign(cloud=WEATHER.cloud.drop(HOURS[CUT + 5 : CUT + 15])))


def test_a_step_in_a_later_history_is_followed():
    X = pd.DataFrame({"heat": weather(9)}, HOURS)
    clean = 50 + 8 * np.cos(X.heat) + 100 * (np.arange(len(X)) >= CUT + 12)
    y = clean + 0.3 * np.random.default_rng(1).normal(size=len(X))
    errors = days_ahead(model(X).fit(y[:CUT], X[:CUT]), y, X) - clean[CUT:]
    assert np.abs(errors[24:]).mean() < 5


def test_rare_demand_keeps_its_total():
    X = pd.DataFrame({"offer": weather(11)}, HOURS)
    rates = 0.1 + 0.5 * (X.offer.abs() > 1)
    y = pd.Series(np.random.default_rng(2).poisson(rates), HOURS)
    forecast = days_ahead(model(X).fit(y[:CUT], X[:CUT]), y, X)
    assert forecast.sum() == pytest.approx(rates[CUT:].sum(), rel=0.2)
    assert np.corrcoef(forecast, rates[CUT:])[0, 1] > 0.6


def test_a_forecast_reads_no_later_value_and_no_future_that_is_unknown():
    fitted = model(["cloud"]).fit(POWER[:CUT], WEATHER[:CUT])
    test = el.backtest(fitted, POWER, WEATHER, start=CUT, step=100, refit=False).forecasts
    for origin, rows in test.groupby("origin"):
        X = WEATHER.assign(pressure=WEATHER.pressure[:origin])[: origin + pd.Timedelta(hours=24)]
        assert_allclose(fitted.forecast(history=POWER[:origin], X=X), rows.forecast, atol=1e-7)


def test_it_is_saved_whole(solar, tmp_path):
    solar.save(tmp_path / "solar.echolet")
    loaded, later = el.load(tmp_path / "solar.echolet"), {"history": POWER[:2000], "X": WEATHER}
    assert_array_equal(loaded.forecast_quantiles(**later), solar.forecast_quantiles(**later))
    assert_array_equal(loaded.importance(), solar.importance())


def test_the_command_reports_on_the_drivers(command):
    WEATHER.assign(power=POWER[:700])[:724].to_csv("roof.csv")
    words = "--target", "power", "--future", "cloud,pressure", "--horizon", 24, "--trials", 2, "--out", "run"
    assert "gradient boosting" in command("tune", "roof.csv", *words).out
    with open("run/report.html", encoding="utf-8") as page:
        text = page.read()
    assert "What each covariate is worth" in text
    assert "Response to cloud" in text


def test_analogues_are_a_kernel_regression_on_errors_that_are_known_by_then():
    random = np.random.default_rng(0)
    inputs, errors = random.normal(size=(300, 2)), random.normal(size=295)
    errors[40:60] = np.nan
    expected = []
    for row, own in enumerate(inputs):
        earlier = np.array([each for each in range(max(0, row - 54), row - 4) if not 40 <= each < 60], int)
        weights = np.exp(-((inputs[earlier] - own) ** 2 @ [0.9, 0.1]) / 0.5 - (row - earlier) / 30)
        expected.append(weights @ errors[earlier] / (weights.sum() + 1))
    analogues = Analogues(np.array([0.9, 0.1]), bandwidth=0.5, memory=30, rows=50)
    assert_allclose(analogues.errors(inputs, errors, horizon=5), expected, atol=1e-12)
