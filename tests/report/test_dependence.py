import math
import statistics

import numpy as np
import pandas as pd
import pytest
from runs import texts

import echolet as el
from echolet.data import mackey_glass
from echolet.report import chart_html, search_charts
from echolet.report.axes import number_axis, parameter_axis
from echolet.report.dependence import dependence_plot, fills
from echolet.report.dependence_data import dependence_data
from echolet.report.search_charts import cost_chart, front_chart, influence_chart, progress_chart
from echolet.runs.trial_sources import read_trials
from echolet.search import Choice, Integer, LogUniform, SearchResult, Uniform


def cloud(count=200, extra=0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rate": 10 ** rng.uniform(-4, 0, count), "kind": rng.choice(["a", "b", "c"], count)})
    table = table.assign(**{f"x{k}": rng.random(count) for k in range(extra)})
    loss = 0.01 + (np.log10(table.rate) + 2) ** 2 + (table.kind != "b")
    return table.assign(loss=loss, r2=1 - loss / 2 + rng.normal(0, 0.05, count))


def data_of(source, **options):
    return dependence_data(read_trials(source, **options))


def points(chart):
    """Each panel of trials, and its dots' places as shares of it."""
    for axes in (layer.axes for layer in chart.layers):
        places = np.vstack([each.get_offsets() for each in axes.collections])
        yield axes, (axes.transData + axes.transAxes.inverted()).transform(places)


@pytest.fixture(scope="module")
def guided(tmp_path_factory):
    space = {"leak_rate": LogUniform(0.01, 1), "connectivity": Uniform(0.3, 1), "ridge": LogUniform(1e-9, 1)}
    options = {"method": "guided", "trials_per_stage": 30, "instances": 1, "workers": 1}
    folder = tmp_path_factory.mktemp("guided")
    el.tune(el.ESNForecaster(horizon=3), mackey_glass(300), space=space | {"units": [8, 16]}, path=folder, **options)
    return folder


@pytest.fixture(scope="module")
def auto():
    return el.tune(el.ESNForecaster(el.Reservoir(10), horizon=3), mackey_glass(300), trials=48, workers=1)


def test_the_best_tenth_by_score_and_its_distributions():
    table = cloud()
    data, best = data_of(table), table.nlargest(20, "r2")
    rate, kind = data.columns
    assert data.best.tolist() == best.index.tolist() != table.nsmallest(20, "loss").index.tolist()
    assert rate.median == statistics.median_low(best.rate)
    assert kind.axis.text(kind.median) == "b"
    assert [count for *_, count in rate.bars] == [best.rate.between(low, high).sum() for low, high, _ in rate.bars]
    assert sum(count for *_, count in rate.bars) == 20
    np.testing.assert_allclose(data.sizes, table.r2.clip(lower=0) / table.r2.max())
    assert data.drawn[-1] == best.index[0]  # so it lies on top


def test_colours_darken_towards_the_best_and_the_two_ramps_differ_in_blue():
    table = cloud()
    data = data_of(table)
    rgb = fills(data)[:, :3].astype(int)
    rest, light = table.drop(data.best).sort_values("loss").index, rgb @ [0.21, 0.72, 0.07]
    assert (np.diff(light[data.best]) > 0).all()
    assert (np.diff(light[rest]) >= 0).all()
    assert rgb[data.best, 2].max() + 50 < rgb[rest, 2].min()


@pytest.mark.parametrize(
    ("values", "sampled", "log", "whole", "levels"),
    [
        (np.geomspace(1e-3, 1, 30), None, True, False, []),
        (np.linspace(0.01, 1, 30), None, False, False, []),
        (np.geomspace(1e-3, 1, 30), Uniform(0, 1), False, False, []),
        ([0.5, 0.7], LogUniform(0.1, 1), True, False, []),
        ([1, 2, 3], Integer(1, 3), False, True, []),
        ([400, 25.0], Choice([400, 100, 25]), False, False, ["25", "100", "400"]),
        ([True, False], None, False, False, ["False", "True"]),
        ([[1, 2], None], Choice([(1, 2), None]), False, False, ["[1, 2]", "None"]),
    ],
)
def test_an_axis_follows_the_sampling(values, sampled, log, whole, levels):
    axis = parameter_axis("x", pd.Series(values), sampled)
    assert (axis.log, axis.whole, axis.levels) == (log, whole, levels)
    assert not whole or list(axis.ticks().values()) == ["1", "2", "3"]


@pytest.mark.parametrize("log", [False, True])
def test_ticks_are_true_distinct_and_on_the_axis(log):
    rng = np.random.default_rng(0)
    for low, growth in zip(10 ** rng.uniform(-30, 5, 300), 10 ** (10 ** rng.uniform(-7, 1.5, 300)), strict=True):
        axis = number_axis("x", np.array([low, low * growth]), log)
        ticks = axis.ticks()
        assert len(set(ticks.values())) == len(ticks) >= 2
        assert all(axis.low <= at <= axis.high for at in ticks)
        assert [float(text) for text in ticks.values()] == pytest.approx(list(ticks), rel=1e-9, abs=0)


def test_each_of_many_trials_is_a_dot_with_the_best_on_top():
    table = cloud(50_000, extra=1)
    table = table[(table.x0 < 0.5) | (table.index % 1000 == 0)]  # so a few lie apart from the crowd
    chart = dependence_plot(table, parameters=["rate", "x0"])
    axes = chart.layers[2].axes  # x0 against the rate
    image = np.asarray(axes.images[0].get_array())
    shares = (axes.transData + axes.transAxes.inverted()).transform(table[["rate", "x0"]])
    across, up = (shares * image.shape[1::-1]).astype(int).T
    assert image[up, across, 3].all()
    assert image[up.max() // 5 * 3 :, :, 3].mean() < 25
    assert image[up, across][table.r2.argmax()].tolist() == [0xC4, 0x00, 0x1A, 255]
    assert len(chart_html(chart)) < 1.5e6
    axes.set_ylim(0, 2 * axes.get_ylim()[1])
    assert axes.images[0].get_transform().transform((0, 1))[1] == pytest.approx(axes.transAxes.transform((0, 0.5))[1])


def test_the_loss_axis_is_cut_and_another_measure_gives_the_colours():
    table = cloud(extra=1)
    chart = dependence_plot(table, parameters=["rate", "kind"], best=0.2, log_loss=False, colour="x0")
    (axes, diagonal), (_, pair), *_ = points(chart)
    assert (len(diagonal), len(pair), axes.get_yscale()) == (40, 200, "linear")
    assert table.loss.nsmallest(40).max() < axes.get_ylim()[1] < table.loss.nsmallest(50).max()
    layer = chart.layers[0]
    by_measure = np.argsort(table.x0[layer.tips[0].values.astype(int)].to_numpy())
    assert (np.diff(layer.colours[by_measure, :3] @ [0.21, 0.72, 0.07]) <= 0).all()


EDGES = {
    "one trial": (cloud(1), "loss over 1 trial"),
    "all failed": (cloud(12).assign(loss=math.nan, r2=math.nan), "All 12 trials failed."),
    "equal": (cloud(12).assign(loss=0.0, r2=1.0), "Every trial has the same loss."),
    "infinite": (cloud(4).assign(loss=[1, math.inf, 2, -math.inf]), "failed or infinite (2)"),
    "diverged": (cloud(5).assign(loss=[1, 2, 3, 4, 1e308]), "Losses above 4e6 (1) are drawn at that value."),
    "negative": (cloud(12).assign(loss=np.linspace(-5, 5, 12), r2=-1.0), "loss over 12 trials"),
}


@pytest.mark.parametrize("name", EDGES)
def test_every_trial_lies_whole_in_every_panel(name):
    table, words = EDGES[name]
    chart = dependence_plot(table)
    assert words in " ".join(texts(chart))
    panels = [dots for _, dots in points(chart)]
    assert [len(dots) for dots in panels] == [len(table)] * 4
    assert 0.04 < np.min(panels) <= np.max(panels) < 0.96


def test_names_and_choices_stay_text():
    names = ['a.b "q" <b>\\', "$x$", "_y"]
    table = pd.DataFrame(dict(zip(names, [[0.1, 0.7], ["'\\", "valueOf"], [1.5, 2.5]], strict=True)))
    chart = dependence_plot(table.assign(**{"l\\.[": [1, 2]}), loss="l\\.[")
    assert {*names, "'\\", "valueOf"} <= set(texts(chart))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"parameters": []}, "from 1 to 12"),
        ({"parameters": ["rat"]}, "Did you mean 'rate'"),
        ({"parameters": ["r2"], "log": ["r2"]}, "cannot have a log axis"),
        ({"maximize": "yes"}, "True or False"),
        ({"colour": "kind"}, "not a column of numbers"),
        ({"loss": "r2", "log_loss": True}, "goes down to"),
        ({"best": 0}, "above 0"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(ValueError, match=words):
        dependence_plot(cloud(), **options)


def test_a_stage_shows_its_trials_and_what_it_kept(guided):
    stage, data = el.load_run(guided).stages[0], data_of(guided, stage="A")
    assert data.trials.table.index.tolist() == stage.trials
    assert {column.axis.title: column.kept for column in data.columns} == {
        name: [(each.quantile(0), each.quantile(1))] for name, each in stage.kept.items()
    }
    assert [column.axis.log for column in data.columns] == [False, True]  # the leak rate is held
    assert {"range kept", "Held: leak_rate=1, units=8."} <= set(texts(dependence_plot(guided, stage="A")))
    with pytest.raises(ValueError, match="Stage E ran no trials"):
        dependence_plot(guided, stage="E")


def test_the_charts_of_a_guided_run_draw(guided):
    result = el.load_run(guided)
    charts = [draw(result) for draw in (progress_chart, influence_chart, cost_chart, front_chart)]
    for chart in [*charts, dependence_plot(result, stage="D", parameters=["units"])]:
        assert chart.title in texts(chart)


def test_influence_is_the_guided_measure(guided):
    result = el.load_run(guided)
    recorded = {each.names[0]: each.facts["share"] for each in result.stages[0].decisions if "share" in each.facts}
    measured = result.influence()
    assert len(recorded) == 2
    assert measured.table.share.to_dict() == pytest.approx(recorded)
    assert not measured.adaptive


def test_an_adaptive_search_is_labelled(auto):
    screened = (auto.trials.status == "screened").sum()
    assert "Parameter influence, from adaptive samples" in texts(influence_chart(auto))
    assert f"only screened ({screened})" in texts(dependence_plot(auto, parameters=["ridge"]))
    assert auto.trials.ridge[read_trials(auto).chosen] == auto.best_params["ridge"]


def test_records_against_a_plain_loop(auto):
    trials = read_trials(auto)
    time, (cost,) = search_charts.elapsed_axis(trials), search_charts.cost_axes(trials)
    table = auto.trials[auto.trials.status == "screened"]
    for axis, places in ((time, table.elapsed), (cost, table.seconds / table.instances)):
        expected = []
        for place, loss in sorted(zip(places, table.loss, strict=True)):
            if not expected or loss < expected[-1][1]:
                expected.append((place, loss))
        assert search_charts.records(trials, axis, "screened") == expected


def test_nothing_to_draw(auto):
    def having(trials):
        return SearchResult(auto.setup, trials, {}, math.nan, None, lambda: None)

    for draw in (progress_chart, influence_chart, cost_chart):
        for trials in (auto.trials[:0], auto.trials.assign(loss=math.inf, status="failed")):
            with pytest.raises(ValueError, match=r"no trials|failed|vary"):
                draw(having(trials))
    with pytest.raises(ValueError, match="5 scored trials are too few"):
        influence_chart(having(auto.trials[:5]))
    assert [len(dots) for _, dots in points(progress_chart(having(auto.trials[:1])))] == [1]
