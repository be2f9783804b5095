import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from echolet import ESNForecaster, Reservoir

TIME = np.arange(640)
WAVES = np.column_stack([np.sin(TIME / 4) + 0.5 * np.sin(TIME / 9), 50 * np.cos(TIME / 6) + 200])
NOISY = WAVES + np.random.default_rng(0).normal(size=WAVES.shape) * [0.05, 2]
TRENDING = NOISY + TIME[:, None] * [0.02, 1]
STRATEGIES = pytest.mark.parametrize("strategy", ["direct", "recursive"])


def small(strategy="direct", **params):
    return ESNForecaster(Reservoir(40), **{"horizon": 8, "strategy": strategy, **params})


@STRATEGIES
@pytest.mark.parametrize("channels", [0, slice(1), slice(2)], ids=["flat", "one", "two"])
def test_waves_are_continued(strategy, channels):
    y = WAVES[:, channels]
    forecast = small(strategy, lags=6).fit(y[:600]).forecast()
    assert forecast.shape == y[600:608].shape
    assert np.abs((forecast - y[600:608]) / y.std(axis=0)).max() < 1e-3


@STRATEGIES
def test_a_trend_is_followed_past_the_training_range(strategy):
    y = 0.05 * TIME + np.sin(TIME / 4)
    assert_allclose(small(strategy).fit(y[:400]).forecast(history=y[:600]), y[600:608], atol=0.01)


@STRATEGIES
def test_an_autoregression_is_forecast_near_its_conditional_mean(strategy):
    y = np.random.default_rng(1).normal(size=4000)
    for t in range(1, len(y)):
        y[t] += 0.8 * y[t - 1]
    model = small(strategy, horizon=3).fit(y[:3000])
    misses = [model.forecast(history=y[:end]) - y[end - 1] * 0.8 ** np.arange(1, 4) for end in range(3000, 4000, 25)]
    assert np.sqrt(np.mean(np.square(misses))) < 0.25


@pytest.mark.parametrize("y", [NOISY[:, 0], NOISY, TRENDING], ids=["one", "two", "trending"])
@pytest.mark.parametrize("lags", ["auto", 4])
def test_a_recursive_forecast_equals_one_step_forecasts_fed_back(y, lags):
    model, history = small("recursive", lags=lags).fit(y), y
    for _ in range(20):
        history = np.concatenate([history, model.forecast(1, history=history)])
    assert_allclose(model.forecast(20), history[-20:], rtol=1e-9, atol=1e-9)


@STRATEGIES
def test_history_moves_the_origin_and_leaves_the_model_alone(strategy):
    model = small(strategy, lags=6).fit(WAVES[:500])
    first = model.forecast()
    assert_allclose(model.forecast(history=WAVES[:620]), WAVES[620:628], atol=0.01)
    assert_array_equal(model.forecast(), first)
    assert_array_equal(model.forecast(history=WAVES[:500]), first)
    assert_array_equal(model.forecast(3), first[:3])


def test_the_model_keeps_its_own_copy_of_the_series():
    y = NOISY.copy()
    model = small().fit(y)
    before = model.forecast()
    y[:] = 0
    assert_array_equal(model.forecast(), before)


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("1970-01", periods=648, freq="MS"),
        pd.date_range("1970-01", periods=648, freq="ME"),
        pd.date_range("2020-01-01", periods=648, freq="B"),
        pd.date_range("2021-03-01 08:00", periods=648, freq="h", tz="Europe/Paris"),
        pd.period_range("1900Q1", periods=648, freq="Q"),
    ],
    ids=["month starts", "month ends", "weekdays", "hours over a clock change", "quarters"],
)
def test_forecasts_carry_the_future_dates(dates):
    y = pd.Series(NOISY[:, 0], pd.Index(list(dates[:640])), name="level")
    model = small().fit(y[:600])
    assert list(model.forecast().index) == list(dates[600:608])
    assert list(model.forecast(history=y).index) == list(dates[640:])
    assert model.forecast().name == "level"


def test_channels_are_matched_by_name():
    y = pd.DataFrame(NOISY, pd.date_range("2020", periods=640), ["a", "b"])
    model = small().fit(y)
    assert list(model.forecast()) == ["a", "b"]
    pd.testing.assert_frame_equal(model.forecast(history=y[["b", "a"]]), model.forecast())


@STRATEGIES
def test_a_gap_in_the_history_is_estimated_by_the_model(strategy):
    y = pd.Series(WAVES[:620, 0], pd.date_range("2020", periods=620))
    model = small(strategy, lags=6).fit(y[:500])
    blank = y.mask(np.isin(TIME[:620], [590, *range(600, 612), 617, 618]))
    assert_allclose(model.forecast(history=blank), WAVES[620:628, 0], atol=0.02)
    assert_array_equal(model.forecast(history=blank.dropna()), model.forecast(history=blank))


@STRATEGIES
def test_a_series_with_gaps_is_fitted(strategy):
    y = WAVES[:600, 0].copy()
    y[[0, 1, 200, 201, 350]] = np.nan
    assert_allclose(small(strategy).fit(y).forecast(), WAVES[600:608, 0], atol=0.3)


@STRATEGIES
@pytest.mark.parametrize("y", [NOISY, TRENDING], ids=["level", "trending"])
@pytest.mark.parametrize(("times", "plus"), [(1e6, 0), (1, 1e6)])
def test_new_units_give_the_same_forecast(strategy, y, times, plus):
    model = small(strategy, transform=None if plus else "auto")
    assert_allclose((model.fit(y * times + plus).forecast() - plus) / times, model.fit(y).forecast(), atol=1e-5)


@STRATEGIES
def test_a_constant_is_forecast_as_itself(strategy):
    assert_allclose(small(strategy).fit(np.full(200, 0.1)).forecast(), 0.1, rtol=1e-12)
    y = np.column_stack([NOISY[:, 0], np.full(640, -3.7)])
    assert_allclose(small(strategy).fit(y).forecast()[:, 1], -3.7, rtol=1e-12)


@STRATEGIES
def test_a_clone_is_unfitted_and_fits_to_the_same_numbers(strategy):
    model = small(strategy, lags=3).fit(NOISY)
    copy = clone(model)
    with pytest.raises(NotFittedError):
        copy.forecast()
    assert copy.get_params().items() >= {"horizon": 8, "strategy": strategy, "reservoir__units": 40}.items()
    assert_array_equal(copy.fit(NOISY.tolist()).forecast(), model.forecast())


def test_a_changed_parameter_takes_effect_at_the_next_fit():
    model = small().fit(NOISY)
    before = model.forecast()
    model.set_params(horizon=3, strategy="recursive", reservoir__leak_rate=0.4)
    assert_array_equal(model.forecast(), before)
    fresh = ESNForecaster(Reservoir(40, leak_rate=0.4), horizon=3, strategy="recursive")
    assert_array_equal(model.fit(NOISY).forecast(), fresh.fit(NOISY).forecast())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ESNForecaster(horizn=3), "'horizn'.*Did you mean 'horizon'"),
        (lambda: small("recursve").fit(NOISY), "Did you mean 'recursive'"),
        (lambda: small(horizon=0).fit(NOISY), "horizon=0.*from 1"),
        (lambda: small(horizon=700).fit(NOISY), "640 steps.*horizon=700"),
        (lambda: small(washout=700).fit(NOISY), "washout=700.*640 steps"),
        (lambda: small().fit([NOISY, NOISY[:50]]), "list of trajectories needs"),
        (lambda: small().fit(NOISY * [1, np.nan]), "no values in column 1"),
        (lambda: small().fit(np.where(TIME == 9, np.inf, TIME)), "inf at row 9, column 0"),
        (lambda: small().fit(NOISY).forecast(9), "steps=9.*horizon of 8"),
        (lambda: small(lags=10).fit(NOISY).forecast(history=NOISY[:4]), "history has 4 steps"),
        (lambda: small().fit(NOISY).forecast(history=NOISY[:, 0]), "history has 1 features.*expecting 2"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
