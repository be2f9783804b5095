"""The data of the model's charts, apart from drawing, and saving them."""

import pickle
import warnings
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
import runs
from sklearn.metrics import confusion_matrix

import echolet as el
from echolet import diagnostics, report
from echolet.charts.curves import Curves
from echolet.charts.parts import places, thinned
from echolet.charts.plots import plot
from echolet.charts.predictions import confusion_data, draw_forecast


@pytest.fixture(scope="module")
def result():
    return runs.quick()


def heights(chart):
    return np.concatenate([line.get_ydata() for line in chart.axes[0].lines if not line.get_label().startswith("_")])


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
        (pd.DatetimeIndex(["1970-01-02"]), 1),
        (pd.DatetimeIndex(["1970-01-02"], tz="Asia/Tokyo"), 1),
        (pd.PeriodIndex(["1970-02"], freq="M"), 31),
        (pd.to_timedelta(["2min"]), 120),
        (pd.Index([7]), 7),
        (pd.Index(["first"]), 0),
    ],
)
def test_every_kind_of_index_has_a_place_on_the_axis(index, x):
    assert places(index, np.arange(1)).tolist() == [x]


def test_the_forecast_chart_holds_the_history_and_the_forecast(result):
    chart = report.forecast_chart(result, channel="sales")
    np.testing.assert_allclose(heights(chart), [*runs.wave().iloc[-50:], *result.best_model.forecast()])
    assert chart.layers[-1].tips[0].texts[-1] == "2000-01-11 05:00:00"


@pytest.mark.parametrize("steps", [1, 5])
def test_an_interval_is_drawn_with_its_level(steps):
    past, ahead = runs.wave().iloc[:-steps], runs.wave().iloc[-steps:]
    chart = draw_forecast(past, ahead, {0.9: np.column_stack([ahead - 1, ahead + 2])})
    outline = chart.axes[0].collections[0].get_paths()[0].vertices
    assert set(outline[:, 1]) == {*(ahead - 1), *(ahead + 2)}
    assert "90% interval" in chart.notes[0]


def test_predictions_residuals_and_errors_match_a_model_fitted_apart(result):
    series, origins = runs.wave(), range(191, 234)
    twin = el.ESNForecaster(**result.best_model.get_params(deep=False)).fit(series.iloc[:192])
    predicted = np.array([twin.forecast(history=series.iloc[: t + 1]) for t in origins])
    truth = np.array([series.iloc[t + 1 : t + 7] for t in origins])
    np.testing.assert_allclose(heights(report.prediction_chart(result, step=2)), [*truth[:, 1], *predicted[:, 1]])
    np.testing.assert_allclose(heights(report.residual_chart(result)), (truth - predicted)[:, -1], atol=1e-8)
    errors = {line.get_label(): line.get_ydata() for line in report.horizon_chart(result).axes[0].lines}
    np.testing.assert_allclose(errors["echo state network"], np.abs(truth - predicted).mean(axis=0))


def test_a_test_shorter_than_the_horizon_is_drawn_along_its_one_forecast():
    observed, _ = report.prediction_chart(runs.quick(test=4, trials=2)).axes[0].lines
    np.testing.assert_allclose(observed.get_ydata(), runs.wave().iloc[-4:])


def test_the_reservoir_charts_hold_the_diagnostics(result):
    np.testing.assert_allclose(heights(report.memory_chart(result)), diagnostics.memory_curve(result.best_model).curve)
    dominance = diagnostics.separation_spectrum(result.best_model).dominance
    assert heights(report.separation_chart(result))[0] == pytest.approx(dominance)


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
        (lambda: report.write_chart(report.horizon_chart(result), tmp_path / "a.jpg"), r"\.pdf or \.html"),
        (lambda: report.write_chart(result.trials, tmp_path / "a.png"), "DataFrame"),
        (lambda: result.report(tmp_path), "is a folder"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_a_chart_saves_in_four_formats_with_labels_as_text(tmp_path):
    labels = ["$x$ \\$y$", "売上", "<b>&\x1b\\"]
    chart = report.confusion_chart(labels, labels[::-1])
    with warnings.catch_warnings(action="error"):
        assert report.write_chart(chart, tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
        assert report.write_chart(chart, tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
        assert "<b>" not in report.write_chart(chart, tmp_path / "a.html").read_text("utf-8")
        texts = [text.strip() for text in ET.parse(report.write_chart(chart, tmp_path / "a.svg")).getroot().itertext()]
    assert [texts.count(label) for label in (*labels[:2], "<b>&\\x1b\\", "1")] == [2, 2, 2, 3]


@pytest.mark.parametrize("name", ["_hidden", "$a$ and $\\oops$", 'url(#a) id="b"'])
def test_a_name_stays_text_in_the_title_the_axis_and_the_legend(name):
    chart = plot([Curves(name, "", ("x", name), pd.RangeIndex(3), {name: np.arange(3.0)})])
    assert runs.texts(chart).count(name) == 3


def test_a_chart_follows_the_users_style_and_leaves_it_alone():
    def draw(_):
        return runs.texts(draw_forecast(runs.wave()[:-5], runs.wave()[-5:]))

    with matplotlib.rc_context({"font.family": "serif", "savefig.bbox": "tight", "figure.autolayout": True}):
        before = dict(matplotlib.rcParams.find_all("svg|pdf|savefig|figure|text"))
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(draw, range(3))) == [draw(None)] * 3
        assert before == dict(matplotlib.rcParams.find_all("svg|pdf|savefig|figure|text"))
        chart = report.confusion_chart([1, 2], [1, 1])
        assert "DejaVu Serif" in report.chart_html(chart)
    chart.axes[0].set_xlabel("Mine")
    assert "Mine" in runs.texts(pickle.loads(pickle.dumps(chart)))
    assert chart._repr_png_().startswith(b"\x89PNG")


def test_the_same_chart_twice_in_a_page_shares_no_id(result):
    chart = report.forecast_chart(result)
    first, second = (ET.fromstring(report.chart_html(chart, heading=each)) for each in (True, False))
    ids = [node.get("id") for root in (first, second) for node in root.iter() if node.get("id")]
    assert len(ids) == len(set(ids)) > 0
    assert [chart.title in root.itertext() for root in (first, second)] == [True, False]
