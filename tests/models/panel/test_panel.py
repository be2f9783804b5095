import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from panels import MONTHS, shops, split
from scipy import optimize

import echolet as el
from echolet.forecasting.shared.readouts import Sums
from echolet.forecasting.shared.sample import Sample
from echolet.models.panel import estimator

pytestmark = pytest.mark.filterwarnings("ignore::echolet.CalibrationWarning")
PAST, FUTURE = split(shops())


def small(**params):
    return el.ESNPanelForecaster(el.Reservoir(10), **{"horizon": 6, **params})


@pytest.fixture(scope="module")
def model():
    return small(static="region").fit(PAST)


def test_series_of_any_size_and_start_get_their_mean_and_honest_quantiles(model):
    forecast, quantiles = model.forecast(), model.forecast_quantiles([0.1, 0.9])
    pd.testing.assert_frame_equal(forecast[["unique_id", "ds"]], FUTURE[["unique_id", "ds"]])
    assert np.abs(forecast.y / FUTURE["mean"] - 1).mean() < 0.02
    assert list(quantiles) == ["unique_id", "ds", 0.1, 0.9]
    assert FUTURE.y.between(quantiles[0.1], quantiles[0.9]).mean() == pytest.approx(0.8, abs=0.1)
    assert ((quantiles[0.9] - quantiles[0.1]) / FUTURE["mean"]).mean() == pytest.approx(2 * 1.28 * 0.04, rel=0.3)


def test_neither_the_order_of_rows_nor_the_library_matters(model):
    shuffled = PAST.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(small(static="region").fit(shuffled).forecast(), model.forecast())
    polars = small(static="region").fit(pl.from_pandas(shuffled).with_columns(pl.col("ds").cast(pl.Date)))
    table = polars.forecast_quantiles([0.5])
    assert isinstance(table, pl.DataFrame)
    assert_allclose(table["0.5"], model.forecast_quantiles([0.5])[0.5])


def test_new_and_tiny_series_are_forecast_from_history(model):
    new, truth = split(shops(1, seed=5).assign(unique_id="new"))
    tiny = [
        pd.DataFrame({"unique_id": f"of {n}", "ds": MONTHS[:n], "y": [70.0, 74, 71][:n], "region": "east"})
        for n in (1, 3)
    ]
    history = pd.concat([new, *tiny])
    table = model.forecast_quantiles([0.1, 0.5, 0.9], history).set_index("unique_id")
    assert_allclose(table[0.5]["new"], truth["mean"], rtol=0.08)
    assert_allclose(table[0.5][["of 1", "of 3"]], 71, rtol=0.2)
    assert (table[0.9] - table[0.1] > 0.02 * table[0.5]).all()
    assert list(table.ds["of 3"]) == list(MONTHS[3:9])


def test_a_short_series_borrows_the_season_that_the_others_show():
    table = shops(60)
    past, future = split(table[(table.ds >= MONTHS[46]) | (table.unique_id > "shop 39")])
    errors = np.abs(small().fit(past).forecast().y / future["mean"] - 1)[future.unique_id <= "shop 39"]
    flat = np.abs(future.unique_id.map(past.groupby("unique_id").y.mean()) / future["mean"] - 1)
    assert errors.mean() < 0.7 * flat.mean()


def test_intermittent_series_keep_their_total_and_have_whole_quantiles():
    rng = np.random.default_rng(1)
    rates = np.repeat(rng.uniform(0.05, 0.6, 40), 66)
    table = pd.DataFrame({"unique_id": np.repeat(range(40), 66), "ds": np.tile(range(66), 40), "y": rng.poisson(rates)})
    fitted = small().fit(table)
    assert fitted.forecast().y.mean() == pytest.approx(rates.mean(), rel=0.15)
    assert fitted.sample_paths(200).iloc[:, 2:].mean(axis=None) == pytest.approx(rates.mean(), rel=0.15)
    quantiles = fitted.forecast_quantiles([0.3, 0.97])
    assert (quantiles[0.3] == 0).all()
    assert set(quantiles[0.97]) <= {1, 2, 3, 4}


def test_gaps_and_glitches_are_passed_over(model):
    table = PAST.drop(PAST.sample(frac=0.1, random_state=1).index.difference(PAST.groupby("unique_id").tail(1).index))
    table.loc[table.index[-1], "y"] = 1e12
    with pytest.warns(el.DataWarning, match="1 series, such as 'shop 23', were left out as glitches"):
        assert_allclose(model.forecast(table).y, FUTURE["mean"], rtol=0.15)


def test_a_bad_series_is_reported_and_stops_no_other():
    one = PAST[PAST.unique_id == "shop 00"]
    bad = {
        "blank": (one.assign(y=np.nan), "no values"),
        "daily": (one.assign(ds=pd.date_range("2018", periods=len(one))), "not 1 month apart"),
        "text": (one.assign(y=["n.k.", *one.y[1:]]), "no usable number"),
        "twice": (pd.concat([one, one[:1]]), "occurs more than once"),
        "undated": (one.assign(ds=[pd.NaT, *one.ds[1:]]), "no time"),
    }
    with pytest.warns(el.DataWarning, match="5 series were left out"):
        fitted = small().fit(pd.concat([PAST, *(own.assign(unique_id=id) for id, (own, _) in bad.items())]))
    assert all(words in fitted.errors_[id] for id, (_, words) in bad.items())
    with pytest.warns(el.DataWarning, match="5 series were left out"):
        assert_allclose(fitted.forecast().y, FUTURE["mean"], rtol=0.1)


def test_covariates_and_holidays_are_used_even_by_a_new_series():
    rng, days = np.random.default_rng(2), pd.date_range("2022-06-01", "2023-10-05")
    parts = []
    for number in range(13):
        offer, rain = rng.choice(["none", "mail"], len(days), p=[0.8, 0.2]), rng.normal(size=len(days))
        closed = days.strftime("%m-%d").isin(["10-03", "12-25", "12-26", "01-01", "05-01"]) | days.isin(
            pd.to_datetime(["2022-06-06", "2023-04-07", "2023-04-10", "2023-05-18", "2023-05-29"])
        )
        mean = 50 * (number + 1) * (1 + 0.3 * (offer == "mail") - 0.5 * closed + 0.1 * np.roll(rain, 1))
        own = {"unique_id": number, "ds": days, "offer": offer, "rain": rain, "mean": mean}
        parts.append(
            pd.DataFrame(own).assign(y=np.where(days < "2023-10-03", mean * rng.normal(1, 0.01, len(days)), np.nan))
        )
    fitted = small(horizon=3, future="offer", inputs="rain", holidays="DE").fit(pd.concat(parts[:12]))
    errors = np.abs(fitted.forecast().y.to_numpy().reshape(12, 3) / [own["mean"][-3:] for own in parts[:12]] - 1)
    assert errors[:, 0].mean() < 0.15  # a holiday, after known rain
    assert errors.mean() < 0.13
    young = parts[12][-9:].assign(
        offer=["none"] * 7 + ["mail", "none"], y=[100.0, 101, 99, 100, 102, 100, *[np.nan] * 3], rain=0
    )
    forecast = fitted.forecast(young).y
    assert forecast[1] > forecast[2] > forecast[0]
    with pytest.raises(ValueError, match="future values of offer are missing from step 3"):
        fitted.forecast(parts[12][:-1])


@pytest.mark.parametrize("common", [0.0, 0.8])
def test_totals_add_up_and_have_the_spread_of_their_correlation(common):
    table = shops(30, common=common)
    fitted = small(static="region").fit(
        table.assign(y=1000 * table.y / table.groupby("unique_id")["mean"].transform("max"))
    )
    each, paths = fitted.forecast(), fitted.sample_paths()
    regions = each.unique_id.map(table.groupby("unique_id").region.first()).rename("region")
    pd.testing.assert_frame_equal(fitted.forecast(by="region"), each.groupby([regions, "ds"]).y.sum().reset_index())
    totals = paths.drop(columns="unique_id").groupby("ds").sum()
    assert_allclose(fitted.forecast_quantiles([0.2], by=[])[0.2], totals.quantile(0.2, axis=1))
    relative = (totals.std(axis=1) / totals.mean(axis=1)).mean()
    assert relative == pytest.approx(0.04 * np.sqrt(common + (1 - common) / 30), rel=0.45)


def test_totals_of_series_that_end_apart_get_a_notice(model):
    with pytest.warns(el.DataWarning, match="from 1 series .'shop 23'.. The forecast crosses that gap"):
        assert list(model.forecast(PAST[:-2], by=[]).ds) == list(model.forecast(by=[]).ds)
    with pytest.warns(el.DataWarning, match="must hold the earlier rows too"):
        model.forecast(FUTURE)


def test_each_series_keeps_its_own_weekday():
    weeks = {day: pd.date_range("2024", periods=22, freq=f"W-{day}") for day in ("MON", "SAT", "THU")}
    table = pd.concat(
        pd.DataFrame({"unique_id": day, "ds": own[:20], "y": np.arange(20.0)}) for day, own in weeks.items()
    )
    assert list(small(horizon=2).fit(table).forecast().ds) == [date for own in weeks.values() for date in own[20:]]


def test_a_table_of_one_series_is_forecast_as_by_the_single_forecaster():
    one = PAST[PAST.unique_id == "shop 03"]
    fitted, alone = small().fit(one), el.ESNForecaster(el.Reservoir(10), horizon=6).fit(one.set_index("ds").y)
    assert_allclose(fitted.forecast().y, alone.forecast())
    assert_allclose(
        fitted.forecast_quantiles([0.2], PAST).set_index("unique_id")[0.2]["shop 03"],
        alone.forecast_quantiles([0.2])[0.2],
    )


def test_series_beyond_the_sample_are_learned_from(monkeypatch):
    monkeypatch.setattr(estimator, "SAMPLED_SERIES", 5)
    sampled = small().fit(PAST).fitted_
    alone = small().fit(PAST[PAST.unique_id.isin(sampled.data.ids[estimator.sampled(sampled.data.ids, 5)])])
    assert not np.allclose(sampled.shared.readouts.weights, alone.fitted_.shared.readouts.weights)
    assert np.abs(sampled.outlook().table.y.to_numpy() / FUTURE["mean"] - 1).mean() < 0.025


def test_the_sums_solve_the_weighted_ridge_problem(model):
    shared, panel = model.fitted_.shared, model.fitted_.data
    sample = Sample.of(panel.take(np.arange(8)), shared.rules, 20, {})
    states, bands, plain = sample.states(shared.reservoir), np.array([1, 2]), sample.features.shape[2]
    found = Sums.of(sample, states, bands, 0.0).solved(bands, plain, np.tile([0.1, 0.01], (3, 1))).weights[0, 0]
    rows, errors = np.column_stack([sample.features[:, 0], states]), sample.errors[:, 0]
    weights = sample.weights[:, 0] * 0.3 / np.maximum(np.abs(errors), 0.3)
    penalty = np.repeat([0.1, 0.01], [plain, 10]) * weights.sum() + 30
    system = np.vstack([rows * weights[:, None] ** 0.5, np.diag(penalty**0.5)])
    assert_allclose(found, optimize.lsq_linear(system, np.append(errors * weights**0.5, 0 * penalty)).x, atol=1e-9)


@pytest.mark.parametrize("rows", [slice(None), slice(40)], ids=["many", "one"])
def test_a_saved_model_gives_the_same_tables(rows, tmp_path):
    fitted = small(static="region", holidays="US").fit(PAST[rows])
    fitted.save(tmp_path / "model")
    for ask in (
        lambda m: m.forecast(),
        lambda m: m.sample_paths(5, by="region"),
        lambda m: m.forecast_quantiles(history=PAST),
    ):
        pd.testing.assert_frame_equal(ask(el.load(tmp_path / "model")), ask(fitted), check_dtype=False)


def test_a_backtest_scores_as_a_plain_loop_would(model):
    test = el.backtest(small(), shops(), origins=1, quantiles=[0.5])
    alone = small().fit(PAST)
    errors = (alone.forecast().y - FUTURE.y).abs()
    scales = PAST.groupby("unique_id").y.apply(lambda y: y.diff(12).abs().mean())
    ours = test.scores.loc["echo state network"]
    assert [ours.mae, ours.mase] == pytest.approx([errors.mean(), (errors / FUTURE.unique_id.map(scales)).mean()])
    assert_allclose(test.forecasts["q0.5"], alone.forecast_quantiles([0.5])[0.5])
    assert test.scores.index[-1] == "last value"


def test_it_is_tuned_tested_and_reported(tmp_path):
    result = el.tune(small(), shops(), trials=3, instances=1, test=6, path=tmp_path)
    tested = el.backtest(result, origins=1)
    assert result.comparison.table().mase.to_dict() == pytest.approx(tested.scores.mase.to_dict())
    assert "optimistic" not in tested.summary()
    assert "optimistic" in el.backtest(result, origins=2).summary()
    assert len(pd.read_csv(tmp_path / "forecast.csv")) == 24 * 6
    page = el.load_run(tmp_path).report(tmp_path / "report.html", series=["shop 07"]).read_text("utf-8")
    for words in (
        "Skill across the series",
        "Series shop 07",
        "One of the worst",
        "exponential smoothing",
        "Memory curve",
    ):
        assert words in page
    with pytest.raises(ValueError, match="no series 'shop 7'"):
        result.report(tmp_path / "report.html", series="shop 7")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: small(target="sales").fit(PAST), "no column 'sales'"),
        (lambda: small(static="y").fit(PAST), "named for two roles"),
        (lambda: small().fit(PAST.to_numpy()), "pandas, Polars or Dask"),
        (lambda: small().fit(PAST[:0]), "no rows"),
        (lambda: small().fit(PAST.assign(y=np.nan)), "no series that can be used.*no values"),
        (lambda: small().fit(PAST.assign(ds=PAST.ds.dt.strftime("month %m of %Y"))), "text like 2024-01-31"),
        (lambda: small().fit(PAST.assign(unique_id=PAST.unique_id.shift())), "Row 0 has nothing"),
        (lambda: small().fit(PAST[:99]).forecast(by="region"), "not among the static columns"),
        (lambda: small().fit(PAST[:99]).forecast(PAST.assign(ds=range(len(PAST)))), "must hold dates"),
        (lambda: el.tune_many(small(), PAST), "Pass it to tune"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_processes_give_the_numbers_and_the_faults_of_one(monkeypatch):
    monkeypatch.setattr("echolet.forecasting.shared.batches._FEWEST_SERIES", 1)
    table = shops(110)
    stray = pd.DataFrame({"unique_id": "shop 99b", "ds": pd.date_range("2018-01-01", periods=30), "y": 1.0})
    table = pd.concat([table, stray])
    answers = []
    for workers in 1, 2:
        with pytest.warns(el.DataWarning, match="shop 99b"):
            model = el.ESNPanelForecaster(horizon=3, workers=workers).fit(table)
        with pytest.warns(el.DataWarning, match="shop 99b"):
            answers.append(model.forecast_quantiles([0.1, 0.5]))
    pd.testing.assert_frame_equal(*answers, check_exact=True)
