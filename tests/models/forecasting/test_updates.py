"""Taking in new rows, and the parts of a forecast."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import echolet as el

pytestmark = pytest.mark.filterwarnings("ignore::echolet.CalibrationWarning")

DAYS = pd.date_range("2023-01-02", periods=520, name="day")
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"heat": RANDOM.uniform(0, 10, 520), "offer": RANDOM.choice(["none", "none", "sale"], 520)}, DAYS)
WEEK = 8.0 * (DAYS.day_of_week - 3).to_numpy()
HEAT, OFFER = (X.heat - 5) ** 2, 20.0 * (X.offer == "sale")
PLAIN = pd.Series(200 + WEEK + RANDOM.normal(size=520), DAYS, name="sales")
DRIVEN = (PLAIN + HEAT + OFFER).rename("sales")


def small(**params):
    return el.ESNForecaster(el.Reservoir(15), **{"horizon": 7, "members": 1} | params)


@pytest.fixture(scope="module")
def driven():
    return small(future=list(X)).fit(DRIVEN[:450], X[:457])


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_rows_one_by_one_give_the_forecast_of_the_whole_history(strategy, tmp_path):
    model = small(strategy=strategy).fit(PLAIN[:300])
    expected = model.forecast_quantiles(history=PLAIN[:305])
    for day in 300, 301, 303, 302, 304, 301:  # one is late, and one comes twice
        with pytest.warns(el.DataWarning, match="2023-10-31") if day == 303 else np.errstate():
            model.update(PLAIN[day : day + 1])
    model.save(tmp_path / "model.echolet")
    assert_frame_equal(el.load(tmp_path / "model.echolet").forecast_quantiles(), expected, check_freq=False)
    assert_series_equal(
        model.refit().forecast(), small(strategy=strategy).fit(PLAIN[:305]).forecast(), check_freq=False
    )


@pytest.mark.parametrize("row", [10, 5990])
def test_a_correction_of_a_long_series_keeps_the_later_rows(row):
    y = pd.Series(np.random.default_rng(1).normal(size=6002), pd.date_range("2020", periods=6002, freq="D"))
    model, corrected = small(period=None, calibration=0).fit(y[:200]).update(y[200:6000]), y.copy()
    corrected.iloc[row] = 0.5
    model.update(corrected[row : row + 1]).update(y[6000:])
    assert_series_equal(model.fitted_.latest.targets[0].unwrapped(), corrected, check_freq=False)


def test_a_long_history_is_read_in_the_same_windows_alone_and_in_a_backtest():
    y = np.random.default_rng(1).normal(size=6100).cumsum()
    fitted = small(period=None, strategy="direct", calibration=0).fit(y[:300]).fitted_
    origins = np.array([3000, 6000, 6040, 6090])
    assert fitted.predictor.first_rows(origins, fitted.settings)[-1] > 2000
    alone = [fitted.forecast(fitted.as_history(y[: end + 1])) for end in origins]
    assert_allclose(fitted.predictions(fitted.as_history(y), origins), alone, atol=1e-9)


def test_drivers_may_come_ahead_of_their_values(driven):
    model = el.ESNForecaster(**driven.get_params(deep=False))
    model.fitted_ = driven.fitted_
    model.update(DRIVEN[450:453]).update(X=X[457:460])
    assert_allclose(model.forecast(), driven.forecast(history=DRIVEN[:453], X=X[:460]))
    with pytest.raises(ValueError, match="needs their heat and offer"):
        model.update(DRIVEN[453:470])
    with pytest.raises(ValueError, match="same units"):
        model.update(1000 * DRIVEN[:453], X[:460])
    assert model.forecast().index[0] == DAYS[453]


def test_the_components_are_the_true_ones_and_add_up(driven):
    parts = driven.components()
    assert list(parts) == ["level", "season 7", "heat", "offer", "autoregression", "reservoir"]
    assert_allclose(parts.sum(axis=1), driven.forecast())
    past = driven.components(past=True)[100:]
    assert_allclose(past.sum(axis=1), driven.fitted_values()[past.index])
    for name, truth in {"heat": HEAT, "offer": OFFER, "season 7": pd.Series(WEEK, DAYS)}.items():
        assert (past[name] - truth[past.index]).std() < 0.25 * truth.std()
    assert_allclose(past.offer[X.offer[past.index] == "none"], 0, atol=1.5)


def test_fitted_values_are_forecasts_from_the_row_before(driven):
    assert driven.fitted_values().iloc[400] == pytest.approx(driven.forecast(1, DRIVEN[:400], X).iloc[0])
    assert_allclose(driven.residuals()[50:], (DRIVEN[:450] - driven.fitted_values())[50:])


@pytest.mark.parametrize("params", [{"strategy": "recursive"}, {"holidays": "DE", "transform": "log"}])
def test_the_components_of_several_channels_add_up(params):
    y = pd.DataFrame({"a": PLAIN[:200], "b": DRIVEN[:200]})
    model = small(future=["level"], **params).fit(y, X.heat.rename("level").to_frame())
    parts = model.components(steps=3)
    assert_allclose(parts.T.groupby(level=0).sum().T, model.forecast(3))
    assert {"level", "level (of the model)"} <= set(parts["b"])
    assert ("holidays" in parts["a"]) == ("holidays" in params)


def test_a_plot_draws_the_forecast(driven):
    fan, _ = driven.plot().axes
    assert set(driven.forecast()) <= {value for line in fan.lines for value in line.get_ydata()}


def test_it_has_the_methods_that_statsforecast_calls():
    y, known = DRIVEN.to_numpy()[:200], X[["heat"]].to_numpy()[:207]
    expected = el.ESNForecaster(horizon=7, period=7, future=[0], members=1).fit(y, known)
    model = el.StatsForecastESN(7, members=1)
    answer = model.forecast(y, 7, known[:200], known[200:], level=[80], fitted=True)
    assert list(answer) == ["mean", "lo-80", "hi-80", "fitted", "fitted-lo-80", "fitted-hi-80"]
    assert_allclose(answer["mean"], expected.forecast())
    assert_allclose(model.new().fit(y, known[:200]).predict(7, known[200:], [80])["hi-80"], answer["hi-80"])
    assert_allclose(answer["fitted"], expected.fitted_values())


def test_it_runs_inside_statsforecast():
    """StatsForecast needs an older pandas than the tests have, so it is not among their libraries."""
    statsforecast = pytest.importorskip("statsforecast")
    table = pd.DataFrame({"unique_id": "a", "ds": DAYS, "y": PLAIN.to_numpy()})[:200]
    driver = statsforecast.StatsForecast([el.StatsForecastESN(7, members=1)], freq="D")
    expected = el.ESNForecaster(horizon=7, period=7, members=1).fit(table.y.to_numpy()).forecast()
    assert_allclose(driver.forecast(df=table, h=7, level=[90], fitted=True).ESN, expected)
    assert_allclose(driver.fit(table).predict(7, level=[90]).ESN, expected)
    assert len(driver.cross_validation(df=table, h=7, n_windows=2, step_size=7, refit=False)) == 14


def test_rows_that_pandas_numbered_are_matched_by_their_numbers():
    y = PLAIN.reset_index(drop=True)
    model = small().fit(y[:300]).update(y[300:301]).update(y[300:301])
    with pytest.warns(el.DataWarning, match="301"):
        model.update(y[302:303])
    assert_allclose(model.update(y[301:303]).forecast(), model.forecast(history=y[:303]))


def test_rows_that_pandas_numbered_are_corrected_by_their_numbers():
    y = PLAIN[:200].reset_index(drop=True)
    model, corrected = small(strategy="direct").fit(y), y.copy()
    corrected[[190, 191]] += 3
    expected = model.forecast(history=corrected)
    assert_series_equal(model.update(corrected[190:192]).forecast(), expected, check_index_type=False)


@pytest.mark.parametrize(
    "labels", [pd.Index([1, 2, 3]), pd.Index([200, 201, 202], name="t"), pd.Index([900, 901, 902])]
)
def test_labels_that_may_be_of_another_count_are_refused(labels):
    model = small(strategy="direct").fit(PLAIN[:200].reset_index(drop=True))
    with pytest.raises(ValueError, match="cannot be matched"):
        model.update(PLAIN[200:203].set_axis(labels))


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("rows", [[190, 203], [3, 200], [202, 204, 206, 208, 240]])
def test_absent_zeros_replace_no_known_value(rows, dated):
    y = PLAIN if dated else PLAIN.set_axis(pd.RangeIndex(1, 521, name="t"))
    model = small(strategy="direct", absent="zero").fit(y[:200]).update(y.iloc[rows] + 1)
    expected = np.append(y[:200], np.zeros(rows[-1] - 199))
    expected[rows] = y.iloc[rows] + 1
    assert_allclose((model.fitted_values() + model.residuals())[50:], expected[50:])
