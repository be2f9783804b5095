import functools

import numpy as np
import pandas as pd
import pytest
from panels import shops
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import echolet as el
from echolet.evaluation.scorecard import Scorecard

NETWORK = "echo state network"


def small(**params):
    return el.ESNForecaster(el.Reservoir(15, random_state=0), **{"horizon": 6, "members": 1} | params)


@pytest.mark.parametrize("refit", [False, True])
def test_the_scores_are_those_of_a_plain_loop(sales, refit):
    test = el.backtest(small(period=12), sales, origins=3, step=5, refit=refit, level=0.8)
    ends, forecasts, bounds = [224, 229, 234], [], []
    for end in ends:
        model = small(period=12).fit(sales[: end if refit else ends[0]])
        forecasts.append(model.forecast(history=sales[:end]))
        bounds.append(model.forecast_interval(level=0.8, history=sales[:end]))
    predicted, (lower, upper) = pd.concat(forecasts), np.concatenate(bounds, axis=1)
    truth = sales[predicted.index].to_numpy()
    errors = np.abs(predicted.to_numpy() - truth)
    expected = {
        "mae": errors.mean(),
        "rmse": np.sqrt(np.mean(errors**2)),
        "mase": errors.mean() / sales[:224].diff(12).abs().mean(),
        "rmsse": np.sqrt(np.mean(errors**2) / (sales[:224].diff(12) ** 2).mean()),
        "wape": errors.sum() / truth.sum(),
        "bias": predicted.sum() / truth.sum() - 1,
        "smape": np.mean(200 * errors / (truth + predicted.to_numpy())),
        "coverage": np.mean((lower <= truth) & (truth <= upper)),
    }
    assert test.scores.loc[NETWORK].to_dict() == pytest.approx(expected, rel=1e-6)
    assert test.scores.mae["seasonal last value"] == pytest.approx(sales.diff(12)[predicted.index].abs().mean())
    assert list(test.forecasts.index.unique("origin")) == [sales.index[end - 1] for end in ends]
    assert test.forecasts.index.get_level_values("time").equals(predicted.index)


@pytest.mark.parametrize("options", [{}, {"strategy": "recursive"}, {"X": True}, {"refit": True}])
def test_changing_the_future_moves_no_earlier_forecast(sales, options):
    def forecasts(y):
        X = y.rename("echo") ** 2 if "X" in options else None
        model = small(strategy=options.get("strategy", "auto"))
        table = el.backtest(model, y, X, start=180, step=20, refit="refit" in options).forecasts
        return table[["forecast", "lower", "upper"]].to_numpy()

    before, after = forecasts(sales), forecasts(sales * np.where(np.arange(240) < 200, 1, 3))
    np.testing.assert_allclose(after[:12], before[:12], rtol=1e-10)
    assert not np.allclose(after[12:], before[12:])


def test_it_says_when_the_origins_lie_in_tuned_rows(sales):
    result = el.tune(small(), sales, trials=2, test=48)
    clean = el.backtest(result)
    assert "optimistic" not in clean.summary()
    assert clean.forecasts.index[0] == (sales.index[191], sales.index[192])
    assert "At 2 of the 10 origins" in el.backtest(result, start="2015-01-01").summary()
    assert "At 2 of the 10 origins" in el.backtest(result, sales[60:], start="2015-01-01").summary()
    assert "If they also chose its parameters" in el.backtest(result.best_model, origins=1).summary()


def test_gaps_several_targets_and_no_intervals(sales):
    y = np.column_stack([sales, sales[::-1]])
    y[-2, 0] = np.nan
    test = el.backtest(small(calibration=0), y, origins=2)
    errors = (test.forecasts.actual - test.forecasts.forecast).abs()
    assert test.scores.mae[NETWORK] == pytest.approx(errors.groupby(test.forecasts.target.to_numpy()).mean().mean())
    assert test.scores.coverage.isna().all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"origins": 99}, "room for 39 origins"),
        ({"start": 238}, "room for 0 origins"),
        ({"start": 3}, "Cannot fit on the 3 rows"),
        ({"start": "soon"}, "neither a count"),
        ({"step": 0}, "step=0"),
        ({"level": 90}, "level=90"),
        ({"y": None}, "needs the series"),
    ],
)
def test_bad_options(sales, options, message):
    with pytest.raises(ValueError, match=message):
        el.backtest(small(), **{"y": sales} | options)


def test_each_quantile_is_scored_as_a_plain_loop_would(sales):
    test = el.backtest(small(), sales, origins=4, quantiles=[0.2, 0.7])
    model = small().fit(sales[:216])
    table = pd.concat(model.forecast_quantiles([0.2, 0.7], history=sales[:end]) for end in range(216, 240, 6))
    np.testing.assert_allclose(test.forecasts[["q0.2", "q0.7"]], table, rtol=1e-6)
    for level in table:
        truth, own = sales[216:], table[level]
        loss = np.where(truth > own, level * (truth - own), (1 - level) * (own - truth)).mean()
        assert test.quantiles.loc[level].tolist() == pytest.approx([loss, (truth <= own).mean()], rel=1e-5)


def drift(history, horizon):
    return history[-1] + (history[-1] - history[0]) / (len(history) - 1) * np.arange(1, horizon + 1)


class Mean:
    """As StatsForecast's models are."""

    alias = "mean"

    def forecast(self, y, h):
        return {"mean": np.full(h, y.mean())}


@pytest.mark.parametrize("shared", [True, False])
def test_utilsforecast_gives_the_same_scores(shared):
    table = shops(5)[["unique_id", "ds", "y"]]
    model = el.ESNPanelForecaster(el.Reservoir(5), horizon=6) if shared else el.SeparateForecasters(small(period=12))
    test = el.backtest(model, table, origins=1, rivals=[drift, Mean()])
    scaled = [functools.partial(each, seasonality=12) for each in (losses.mase, losses.rmsse)]
    theirs = evaluate(test.all_forecasts, [losses.mae, losses.rmse, *scaled], train_df=table[table.ds < "2020-01"])
    theirs = theirs.drop(columns="cutoff", errors="ignore").set_index(["unique_id", "metric"]).stack().unstack("metric")
    ours = test.scores_by("series")
    np.testing.assert_allclose(ours[theirs.columns].loc[theirs.index], theirs)
    assert evaluate(test.all_forecasts, [losses.coverage], models=[NETWORK], level=[90])[
        NETWORK
    ].mean() == pytest.approx(test.scores.coverage[NETWORK])
    first = table[table.unique_id == "shop 00"].y.to_numpy()
    np.testing.assert_allclose(test.all_forecasts.drift[:6], drift(first[:-6], 6))
    total = test.all_forecasts.groupby("ds")[["y", "mean"]].sum()
    assert test.scores_by("total").mae["mean"] == pytest.approx((total.y - total["mean"]).abs().mean())


def test_another_forecaster_is_a_rival_and_the_verdict_follows(sales):
    test = el.backtest(small(), sales, origins=8, rivals={"twin": small(), "mean": Mean()})
    assert test.differences.verdict[["twin", "mean"]].tolist() == ["within noise", "better"]
    errors = (test.all_forecasts["mean"] - test.all_forecasts.y).to_numpy().reshape(8, 6)
    np.testing.assert_allclose(test.scores_by("step").mae.xs("mean", level="model"), np.abs(errors).mean(axis=0))
    np.testing.assert_allclose(test.scores_by("origin").mae.xs("mean", level="model"), np.abs(errors).mean(axis=1))
    assert len(test.plot().axes) == 2


def test_equal_contenders_seldom_differ_by_more_than_the_noise():
    """All series share a part of each day's errors, which must not count as many pieces of evidence."""
    random, verdicts = np.random.default_rng(0), []
    rows = pd.DataFrame({"series": np.repeat(range(10), 24), "time": np.tile(range(24), 10), "step": 1, "actual": 0.0})
    for _ in range(100):
        errors = np.tile(random.normal(size=(24, 2)), (10, 1)) + 0.5 * random.normal(size=(240, 2))
        verdicts.append(Scorecard(rows.assign(scale=1.0), pd.DataFrame(errors)).differences().verdict[1])
    assert 82 <= verdicts.count("within noise") <= 97
