import json
import pickle

import numpy as np
import pandas as pd
import pytest

import echolet as el
from echolet.search import Choice, Integer, LogNormal, LogUniform, Normal, Uniform, load_run, read_space
from echolet.search.problem import Outcome, Problem
from echolet.search.space_files import space_text

SPACE = {
    "spectral_radius": LogUniform(0.05, 3),
    "leak_rate": LogUniform(0.05, 1),
    "input_scaling": LogUniform(0.01, 10),
    "ridge": LogUniform(1e-8, 1),
    "units": [20, 10],
}


@pytest.fixture
def guided(system):
    def run(space=SPACE, **options):
        usual = {"instances": 2, "workers": 1} | ({} if "trials" in options else {"trials_per_stage": 8})
        return el.tune(el.ESNRegressor(el.Reservoir(10)), *system, space=space, method="guided", **usual | options)

    return run


def decisions(stage, kind):
    return {tuple(decision.names): decision for decision in stage.decisions if decision.kind == kind}


def assert_same(one, other):
    clocks = ["seconds", "elapsed"]
    pd.testing.assert_frame_equal(one.trials.drop(columns=clocks), other.trials.drop(columns=clocks))
    assert (one.stages, one.best_params) == (other.stages, other.best_params)


def test_the_stages(guided, tmp_path):
    idle = {"bias_scaling": Uniform(0.5, 0.5001)}
    result = guided(SPACE | idle, trials_per_stage=60, instances=None, path=tmp_path)
    a, b, c, d, e = result.stages
    assert [stage.name for stage in result.stages] == list("ABCDE")
    assert [n for stage in result.stages for n in stage.trials] == list(result.trials.index)
    assert all((result.trials.stage[stage.trials] == stage.name).all() for stage in result.stages)
    assert a.fixed == {"input_scaling": 1, "units": 10}
    assert ("bias_scaling",) in decisions(a, "freeze")
    assert "bias_scaling" in b.fixed
    assert b.space["leak_rate"].low > 0.1
    assert set(c.space) == {"input_scaling", "ridge"}
    assert all("ridge" in stage.space for stage in (a, b, c, d))
    assert list(result.trials.units[d.trials]) == [10, 20]
    assert result.best_params == e.fixed
    assert result.best_loss == result.trials.loss[d.chosen]
    assert (set(result.trials.instances), result.comparison.rows, result.proposal) == ({5}, 150, None)
    assert decisions(e, "test")[()].facts["instances"] == len(set(result.comparison.fresh_losses)) == 30
    for name, each in (SPACE | idle).items():
        assert name == "units" or result.trials[name].between(each.low, each.high).all()

    sentences = [decision.sentence for stage in result.stages for decision in stage.decisions]
    stored = json.loads((tmp_path / "summary.json").read_text())["stages"]
    assert [decision["sentence"] for stage in stored for decision in stage["decisions"]] == sentences
    assert all(sentence in result.summary() for sentence in sentences)
    assert load_run(tmp_path).stages == pickle.loads(pickle.dumps(result)).stages == result.stages


def made_up(monkeypatch, loss):
    """Replace the scores by a function of the parameters."""

    def evaluate(self, batch, seed):
        ridges = [params["ridge"][0] if isinstance(params["ridge"], tuple) else params["ridge"] for params in batch]
        return [
            Outcome(float(loss(params | {"ridge": ridge})) + 0.01 * seed, 0.0, ridge, 0.0)
            for params, ridge in zip(batch, ridges, strict=True)
        ]

    monkeypatch.setattr(Problem, "evaluate", evaluate)


def test_default_bounds_widen_and_the_ridge_is_never_frozen(guided, monkeypatch):
    made_up(monkeypatch, lambda p: 10 + np.log10(p["bias_scaling"]) - np.log10(p["leak_rate"]) / 2)
    (stage,) = guided(None, trials_per_stage=100, stop_after="A").stages
    assert stage.kept["bias_scaling"].low < stage.space["bias_scaling"].low
    assert ("bias_scaling",) in decisions(stage, "reach")
    assert stage.kept["leak_rate"].high == 1
    assert isinstance(stage.kept["ridge"], LogUniform)


def test_a_relation_is_followed(guided, monkeypatch):
    def off(p):
        return abs(np.log10(p["ridge"]) + 3 - 2 * np.log10(p["spectral_radius"]))

    made_up(monkeypatch, off)
    result = guided(trials_per_stage=100, stop_after="B")
    line = decisions(result.stages[0], "relation")["spectral_radius", "ridge"]
    assert line.facts["slope"] == pytest.approx(2, abs=0.4)
    distances = off(result.trials.loc[result.stages[1].trials[:-2]])
    assert distances.iloc[1::2].mean() < 0.6 * distances.iloc[::2].mean()


def test_a_bad_pick_gives_way_to_the_best_trial(guided, monkeypatch):
    made_up(monkeypatch, lambda p: 1 + abs(np.log(p["leak_rate"] / 0.3)) * 100)
    result = guided(trials_per_stage=60, stop_after="B")
    stage = result.stages[1]
    (check,) = decisions(stage, "check").values()
    assert not check.facts["passed"]
    assert result.trials.loss[stage.chosen] == result.trials.loss[stage.trials].min()


def test_the_smallest_good_size_is_chosen(guided, monkeypatch):
    made_up(monkeypatch, lambda p: {5: 2, 10: 1.004, 20: 1}[p["units"]])
    assert guided(SPACE | {"units": [20, 5, 10]}).best_params["units"] == 10


@pytest.mark.parametrize(
    "space",
    [
        {"ridge": LogUniform(1e-6, 1)},
        {"leak_rate": Uniform(0.1, 1, step=0.1)},
        {"units": Integer(5, 20, log=True)},
        {"leak_rate": [0.5, 1], "activation": ["tanh", "linear"], "ridge": [1e-6, 1e-2]},
        {"washout": Integer(5, 30), "reservoir__leak_rate": Normal(0.8, 0.2), "ridge": LogNormal(1e-4, 10)},
        {"input_scaling": [0.1, 0.3], "spectral_radius": LogNormal(0.5, 2, step=0.25), "scale": [True, False]},
    ],
    ids=lambda space: "-".join(space),
)
def test_any_space_within_the_budget(guided, space):
    result = guided(space, trials=90, instances=1)
    assert list(result.best_params) == list(space)
    assert len(result.trials) <= 90
    assert all(stage.decisions for stage in result.stages[2:])
    assert all(result.best_params[name] in each for name, each in space.items() if isinstance(each, list))


@pytest.mark.parametrize("strategy", ["direct", "recursive"])
def test_a_forecaster(sales, strategy):
    model = el.ESNForecaster(horizon=3, strategy=strategy)
    result = el.tune(model, sales, method="guided", trials=30, instances=2, test=24, workers=1)
    assert len(result.trials) <= 30
    assert (result.comparison.rows, len(result.best_model.forecast())) == (24, 3)


def test_stops_and_interruptions_change_nothing(guided, tmp_path, monkeypatch):
    stopped = guided(path=tmp_path, stop_after="A")
    assert (stopped.best_model, len(stopped.trials)) == (None, 8)
    assert stopped.proposal == load_run(tmp_path).proposal == read_space(tmp_path / "proposal.toml")
    real = Problem.evaluate

    def evaluate(self, batch, seed):
        if batch[0]["input_scaling"] != 1 and seed == 1:
            raise KeyboardInterrupt
        return real(self, batch, seed)

    with monkeypatch.context() as patch:
        patch.setattr(Problem, "evaluate", evaluate)
        with pytest.raises(KeyboardInterrupt):
            guided(path=tmp_path)
    assert [stage.name for stage in load_run(tmp_path).stages] == ["A", "B"]
    assert_same(guided(path=tmp_path), guided(workers=2))
    assert_same(guided(path=tmp_path, stop_after="A"), stopped)
    assert not (tmp_path / "proposal.toml").exists()
    assert len(load_run(tmp_path).stages) == 5


def test_a_change_is_followed_and_kept(guided, tmp_path):
    change = {"spectral_radius": Uniform(4, 5), "leak_rate": Choice([0.7])}
    proposal = guided(path=tmp_path / "a", stop_after="A").proposal | change
    halfway = guided(path=tmp_path / "a", proposal=proposal, stop_after="B")
    assert set(decisions(halfway.stages[1], "change")) == {("spectral_radius",), ("leak_rate",)}
    result = guided(path=tmp_path / "a")
    assert 4 <= result.best_params["spectral_radius"] <= 5
    assert result.best_params["leak_rate"] == 0.7
    assert_same(guided(path=tmp_path / "a", proposal=proposal), result)

    guided(path=tmp_path / "b", stop_after="A")
    (tmp_path / "b" / "proposal.toml").write_text(space_text(change))
    assert guided(path=tmp_path / "b", stop_after="A").proposal == proposal
    assert_same(guided(path=tmp_path / "b"), result)


def test_late_changes(guided, tmp_path):
    guided(path=tmp_path, stop_after="C")
    with pytest.raises(ValueError, match="Stage D varies only"):
        guided(path=tmp_path, proposal={"leak_rate": [0.1, 0.2]})
    with pytest.raises(ValueError, match="bias_scalling"):
        guided(path=tmp_path, proposal={"bias_scalling": [0.1]})
    with pytest.raises(ValueError, match="leak_rate"):
        guided(path=tmp_path, proposal={"leak_rate": [7]})
    assert guided(path=tmp_path, proposal={"units": [10]}, stop_after="D").proposal["units"] == Choice([10])
    result = guided(path=tmp_path, proposal={"units": [15]})
    assert result.best_params["units"] == result.trials.units[result.stages[-1].chosen] == 15
    with pytest.raises(ValueError, match="past its last proposal"):
        guided(path=tmp_path, proposal={"units": [16]})
    with pytest.raises(ValueError, match="trials per stage"):
        guided(path=tmp_path, trials_per_stage=9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seconds": 5}, "no time limit"),
        ({"trials": 19}, "at least 20"),
        ({"trials": 50, "trials_per_stage": 10}, "not both"),
        ({"trials_per_stage": 2}, "trials_per_stage"),
        ({"stop_after": "F"}, "stop_after"),
        ({"proposal": {"leak_rate": [1]}}, "no stage yet"),
        ({"loss": lambda truth, predicted: np.nan}, "All 8 trials failed"),
    ],
)
def test_refusals(guided, options, message):
    with pytest.raises(ValueError, match=message):
        guided(**options)


def test_other_methods_take_no_stages(system):
    with pytest.raises(ValueError, match="stop_after is for method='guided'"):
        el.tune(el.ESNRegressor(), *system, stop_after="A")
