"""The data of the model's charts, apart from drawing, and saving them."""

import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
import runs
from sklearn.metrics import confusion_matrix

import echolet as el
from echolet import diagnostics, report
from echolet.charts.parts import points, thinned
from echolet.charts.predictions import confusion_data, draw_forecast


@pytest.fixture(scope="module")
def result():
    return runs.quick()


def rows(chart, column):
    """The largest of the chart's tables that has this column. Making the spec validates it."""
    return max((t for t in map(pd.DataFrame, chart.to_dict()["datasets"].values()) if column in t), key=len)


def test_thinning_keeps_the_ends_the_extremes_and_gaps():
    values = np.random.default_rng(0).normal(size=1_000_000)
    values[[123_456, 654_321]], values[200_000:300_000] = (50, -50), np.nan
    kept = thinned(values)
    assert len(kept) <= 800
    assert {0, 123_456, 654_321, 999_999} <= set(kept)
    assert np.isnan(values[kept]).any()


@pytest.mark.parametrize(
    ("index", "x"),
    [
        (pd.DatetimeIndex(["1970-01-02"]), 86_400_000),
        (pd.DatetimeIndex(["1970-01-02"], tz="Asia/Tokyo"), 86_400_000),
        (pd.PeriodIndex(["1970-02"], freq="M"), 31 * 86_400_000),
        (pd.to_timedelta(["2min"]), 120),
        (pd.Index([7]), 7),
        (pd.Index(["first"]), 0),
    ],
)
def test_every_kind_of_index_has_a_place_on_the_axis(index, x):
    assert points(pd.Series([1.0], index), np.arange(1)).x.tolist() == [x]


def test_the_forecast_chart_holds_the_history_and_the_forecast(result):
    table = rows(report.forecast_chart(result, channel="sales"), "series")
    np.testing.assert_allclose(table.value, [*runs.wave().iloc[-50:], *result.best_model.forecast()])
    assert table.when.iloc[-1] == "2000-01-11 05:00:00"


@pytest.mark.parametrize("steps", [1, 5])
def test_an_interval_is_drawn_with_its_level(steps):
    past, ahead = runs.wave().iloc[:-steps], runs.wave().iloc[-steps:]
    chart = draw_forecast(past, ahead, {0.9: np.column_stack([ahead - 1, ahead + 2])})
    np.testing.assert_allclose(rows(chart, "upper")[["value", "upper"]].T, [ahead - 1, ahead + 2])
    assert "90% interval" in chart.title.subtitle[0]


def test_predictions_residuals_and_errors_match_a_model_fitted_apart(result):
    series, origins = runs.wave(), range(191, 234)
    twin = el.ESNForecaster(**result.best_model.get_params(deep=False)).fit(series.iloc[:192])
    predicted = np.array([twin.forecast(history=series.iloc[: t + 1]) for t in origins])
    truth = np.array([series.iloc[t + 1 : t + 7] for t in origins])
    drawn = rows(report.prediction_chart(result, step=2), "series")
    np.testing.assert_allclose(drawn.value, [*truth[:, 1], *predicted[:, 1]])
    np.testing.assert_allclose(
        rows(report.residual_chart(result), "series").value, (truth - predicted)[:, -1], atol=1e-8
    )
    errors = rows(report.horizon_chart(result), "series").query("series == 'echo state network'")
    np.testing.assert_allclose(errors.value, np.abs(truth - predicted).mean(axis=0))


def test_a_test_shorter_than_the_horizon_is_drawn_along_its_one_forecast():
    table = rows(report.prediction_chart(runs.quick(test=4, trials=2)), "series")
    np.testing.assert_allclose(table.query("series == 'observed'").value, runs.wave().iloc[-4:])


def test_the_reservoir_charts_hold_the_diagnostics(result):
    curve = diagnostics.memory_curve(result.best_model).curve
    np.testing.assert_allclose(rows(report.memory_chart(result), "value").value, curve)
    dominance = diagnostics.separation_spectrum(result.best_model).dominance
    assert rows(report.separation_chart(result), "rank").value[0] == pytest.approx(dominance)


def test_the_confusion_matrix_matches_scikit_learn():
    truth, predicted = np.random.default_rng(0).choice([2, 10, 33], (2, 200))
    predicted[0] = 5  # a class that is never true
    table, _ = confusion_data(truth, predicted)
    assert table.truth.unique().tolist() == ["2", "5", "10", "33"]
    assert table["count"].tolist() == confusion_matrix(truth, predicted).ravel().tolist()
    np.testing.assert_allclose(table.share, confusion_matrix(truth, predicted, normalize="true").ravel())


def test_rare_classes_are_pooled():
    labels = np.repeat(np.arange(30), np.arange(1, 31))
    table, note = confusion_data(labels, labels)
    assert table.truth.unique().tolist() == [*map(str, range(11, 30)), "(11 others)"]
    assert (table["count"].iloc[-1], table["count"].sum()) == (66, len(labels))
    assert "11 rarest" in note


def test_mistakes_are_named(result, tmp_path):
    unfinished = runs.unusual(result)["unfinished"]
    for call, message in [
        (lambda: report.forecast_chart(result, channel="sale"), "Did you mean 'sales'"),
        (lambda: report.residual_chart(result, step=7), "step"),
        (lambda: report.forecast_chart("run"), "load_run"),
        (lambda: report.prediction_chart(unfinished), "not finished"),
        (lambda: report.memory_chart(unfinished), "not chosen"),
        (lambda: report.confusion_chart([1, 2], [1]), "same length"),
        (lambda: report.write_chart(report.horizon_chart(result), tmp_path / "a.jpg"), r"\.png, \.svg or \.pdf"),
        (lambda: report.write_chart(result.trials, tmp_path / "a.png"), "DataFrame"),
        (lambda: result.report(tmp_path), "is a folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_a_chart_saves_in_three_formats_with_labels_as_text(tmp_path):
    labels = ["constructor", "__proto__", "<b>&\x1b\\"]
    chart = report.confusion_chart(labels, labels[::-1])
    assert report.write_chart(chart, tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    assert report.write_chart(chart, tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    texts = [text.strip() for text in ET.parse(report.write_chart(chart, tmp_path / "a.svg")).getroot().itertext()]
    assert [texts.count(label) for label in ("constructor", "__proto__", "<b>&\\x1b\\", "1")] == [2, 2, 2, 3]


@pytest.mark.parametrize("name", ["if", "constructor", "toString"])
def test_a_column_named_like_code_is_an_axis_title(name, tmp_path):
    series = pd.Series([1.0, 2.0, 3.0], name=name)
    path = report.write_chart(draw_forecast(series, series.set_axis([3, 4, 5])), tmp_path / "a.svg")
    assert name in [text.strip() for text in ET.parse(path).getroot().itertext()]
