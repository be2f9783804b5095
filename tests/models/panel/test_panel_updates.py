"""Many series that are kept up to date, with a shared model or with separate ones."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import echolet as el

pytestmark = pytest.mark.filterwarnings("ignore::echolet.CalibrationWarning", "ignore::echolet.DataWarning")

DAYS = pd.date_range("2024-01-01", periods=140)
STORES, ITEMS = {1: 1.0, 2: 3.0, 3: 9.0}, {"tea": 20.0, "a/b": 50.0, "jam": 100.0, "oil": 400.0}
FAIRS = DAYS[[20, 45, 71, 93, 122]]


def sales():
    random, parts = np.random.default_rng(0), []
    for store, size in STORES.items():
        for item, rate in ITEMS.items():
            offer = 1.0 * (random.random(140) < 0.2)
            mean = (
                size * rate * (1 + 0.2 * np.sin(np.arange(140) * 2 * np.pi / 7)) * (1 + 0.5 * offer + DAYS.isin(FAIRS))
            )
            own = {"unique_id": f"{store} {item}", "store": store, "item": item, "ds": DAYS, "offer": offer}
            parts.append(pd.DataFrame(own | {"y": mean * random.normal(1, 0.03, 140)}))
    return pd.concat(parts, ignore_index=True)


TABLE = sales()
PLANS = TABLE.drop(columns="y")


def until(day, ahead=0, table=TABLE):
    rows = table[table.ds < DAYS[day + ahead]]
    return rows.assign(y=rows.y.where(rows.ds < DAYS[day]))


def on(day):
    return TABLE[TABLE.ds == DAYS[day]]


def shared(**params):
    return el.ESNPanelForecaster(el.Reservoir(10), **{"horizon": 7, "static": ["store", "item"]} | params)


def separate():
    return el.SeparateForecasters(el.ESNForecaster(el.Reservoir(10), horizon=7, members=1, strategy="direct"))


@pytest.fixture(scope="module", params=["shared", "separate"])
def fitted(request):
    return shared().fit(until(100)) if request.param == "shared" else separate().fit(until(100))


@pytest.fixture(scope="module")
def planned():
    return shared(future="offer", events={"fair": FAIRS}).fit(until(120, 7))


def test_the_order_of_arrival_does_not_matter(fitted, tmp_path):
    model = copy.copy(fitted)
    for rows in on(100).assign(y=1.0), on(102), on(101), on(100), on(101):
        model.update(rows)
    model.save(tmp_path / "model.echolet")
    expected = copy.copy(fitted).update(until(103))
    assert_frame_equal(el.load(tmp_path / "model.echolet").forecast_quantiles(), expected.forecast_quantiles())
    assert_frame_equal(model.refit().forecast(), type(model)(**model.get_params(deep=False)).fit(until(103)).forecast())


def test_all_are_forecast_from_one_day(fitted):
    model = copy.copy(fitted)
    rows = until(130)
    model.update(rows[(rows.unique_id != "1 tea") & ((rows.unique_id != "2 tea") | (rows.ds < DAYS[128]))])
    with pytest.warns(el.DataWarning) as said:
        forecast = model.forecast()
    assert set(forecast.ds) == set(DAYS[130:137])
    assert set(TABLE.unique_id) - set(forecast.unique_id) == {"1 tea"}
    assert any("'1 tea') that ended" in str(each.message) for each in said)
    assert any("from 1 series ('2 tea')" in str(each.message) for each in said)


def test_bad_rows_lose_nothing(fitted):
    model = copy.copy(fitted)
    with pytest.raises(ValueError, match="so far ahead"):
        model.update(on(100)[:1].assign(ds=pd.Timestamp("2025-01-01")))
    with pytest.warns(el.DataWarning, match="'1 tea': The time .* occurs more than once"):
        model.update(pd.concat([on(100), on(100)[:1]]))
    assert_frame_equal(model.update(on(100)).forecast(), copy.copy(fitted).update(on(100)).forecast())


def test_the_components_add_up(fitted):
    parts = fitted.components().set_index(["unique_id", "ds"])
    assert_allclose(parts.sum(axis=1), fitted.forecast().y)
    past = fitted.components(past=True).set_index(["unique_id", "ds"]).sum(axis=1)
    values, residuals = (each.set_index(["unique_id", "ds"]).y for each in (fitted.fitted_values(), fitted.residuals()))
    assert_allclose(past, values[past.index])
    assert_allclose((values + residuals)[past.index], TABLE.set_index(["unique_id", "ds"]).y[past.index])
    lower, upper = fitted.forecast_interval(steps=2)
    assert (lower.y < fitted.forecast(steps=2).y).all()
    assert (upper.y > lower.y).all()
    assert len(fitted.plot("1 tea").axes) == 2


def test_a_series_that_ended_is_in_no_total():
    table = until(100)
    table = table[(table.unique_id != "3 oil") | (table.ds < DAYS[40])]
    model = shared().fit(table[(table.unique_id != "1 tea") | (table.ds < DAYS[99])])
    assert_allclose(model.forecast(by=[]).y, model.forecast(as_of="latest").groupby("ds").y.sum())
    assert model.forecast(by=[]).ds.tolist() == DAYS[100:107].tolist()
    assert model.forecast(as_of=DAYS[39]).groupby("ds").size().to_dict() == dict.fromkeys(DAYS[40:47], 12)


def test_a_new_series_is_forecast_from_its_attributes(tmp_path):
    table = TABLE[TABLE.unique_id != "3 oil"]
    model = shared(id=["store", "item"], static=None).fit(until(100, table=table))
    model.update(pd.DataFrame({"store": [3], "item": ["oil"]})).save(tmp_path / "model.echolet")
    model = el.load(tmp_path / "model.echolet")
    forecast = model.forecast().set_index(["store", "item"])
    assert list(forecast) == ["ds", "y"]
    truth = 3600 * (1 + 0.2 * np.sin(np.arange(100, 107) * 2 * np.pi / 7))
    assert_allclose(forecast.y[3, "oil"], truth, rtol=0.3)
    assert model.forecast(by="store").y.sum() == pytest.approx(forecast.y.sum())
    assert model.update(on(100)).forecast().set_index(["store", "item"]).y[3, "oil"].mean() > 3000


def test_a_new_separate_series_keeps_its_rows_until_they_are_enough():
    model = separate().fit(until(100, table=TABLE[TABLE.unique_id == "1 tea"]))
    both = TABLE[TABLE.unique_id.isin(["1 tea", "1 jam"])]
    assert set(model.update(both[both.ds == DAYS[100]]).forecast().unique_id) == {"1 tea"}
    forecast = model.update(both[both.ds.isin(DAYS[101:130])]).forecast()
    expected = separate().model.fit(both[both.item == "jam"].set_index("ds").y[100:130]).forecast()
    assert_allclose(forecast.y[forecast.unique_id == "1 jam"], expected)
    assert set(model.refit().models_) == {"1 tea", "1 jam"}


def test_what_if_and_events(planned, tmp_path):
    coming = PLANS[PLANS.ds.isin(DAYS[120:127])]
    none, every = (planned.forecast(X=coming.assign(offer=offer)) for offer in (0.0, 1.0))
    assert_allclose((every.y / none.y)[none.ds != FAIRS[-1]], 1.5, rtol=0.15)
    assert_frame_equal(planned.forecast(X=coming), planned.forecast())
    parts = planned.components().assign(
        planned=until(120, 7).query("y.isna()").sort_values(["unique_id", "ds"]).offer.to_numpy()
    )
    assert_allclose((parts.fair / (parts.level + parts["season 7"]))[parts.ds == FAIRS[-1]].median(), 1, atol=0.3)
    assert_allclose((parts.offer / parts.level)[parts.planned == 0], 0, atol=0.05)
    planned.save(tmp_path / "model.echolet")
    assert_frame_equal(el.load(tmp_path / "model.echolet").refit().forecast(), planned.forecast())


def test_a_backtest_starts_at_a_date():
    table = until(130)
    test = el.backtest(shared(), table[(table.unique_id != "1 tea") | (table.ds < DAYS[50])], start=DAYS[110])
    assert list(test.forecasts.index.unique("origin")) == [DAYS[109], DAYS[116]]
    assert test.scores_by("series").index.unique("series").size == 11


THREE = TABLE[TABLE.item == "tea"]


@pytest.mark.parametrize("kind", ["shared", "separate"])
def test_values_may_come_without_the_plans_that_were_given_for_them(kind):
    own = separate().set_params(inputs="offer", model__future=["offer"])
    model = (shared(inputs="offer", future="offer") if kind == "shared" else own).fit(until(100, 8, THREE))
    day, unplanned = THREE[THREE.ds == DAYS[100]], THREE[THREE.ds == DAYS[108]]
    assert_frame_equal(copy.copy(model).update(day.drop(columns="offer")).forecast(), model.update(day).forecast())
    with pytest.raises(ValueError, match="offer"):
        model.update(unplanned.drop(columns="offer"))


def test_a_separate_series_whose_absent_rows_are_zero_goes_on_through_a_lull():
    rows = THREE[(THREE.store != 1) | (THREE.ds < DAYS[100])]
    model = separate().set_params(model__absent="zero").fit(until(100, table=rows))
    zeros = THREE.assign(y=rows.y).fillna(0.0)
    assert_frame_equal(copy.copy(model).update(rows).forecast(), model.update(zeros).forecast())


@pytest.mark.parametrize("make", [shared, separate])
def test_a_series_that_ended_keeps_its_past_and_is_no_total(make):
    running = THREE[THREE.store != 1]
    model = make().fit(pd.concat([until(60, table=THREE[THREE.store == 1]), until(139, table=running)])).update(running)
    assert set(model.residuals().unique_id) == set(THREE.unique_id)
    totals = el.backtest(model, origins=2).scores_by(["total", "origin"])
    assert list(totals.index.unique("origin")) == list(DAYS[[125, 132]])


@pytest.mark.parametrize("times", [DAYS, np.arange(140)])
def test_the_period_of_one_series_is_not_the_season_of_two(times):
    random, steps = np.random.default_rng(0), np.arange(140)
    week, five = 10 * np.sin(steps * 2 * np.pi / 7), 6 * np.sin(steps * 2 * np.pi / 5)
    values = 100 + np.concatenate([week, week + five]) + random.normal(size=280)
    table = pd.DataFrame({"unique_id": np.repeat(["a", "b"], 140), "ds": np.tile(times, 2), "y": values})
    assert el.ESNPanelForecaster(el.Reservoir(5), horizon=7).fit(table).fitted_.season() == 7
