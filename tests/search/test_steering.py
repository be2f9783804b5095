"""The same steering, for a model and for any objective."""

import math

import pandas as pd
import pytest

import echolet as el
from echolet.search import LogUniform, Uniform
from echolet.search.store import Store

SPACE = {"spectral_radius": LogUniform(0.05, 3), "leak_rate": LogUniform(0.05, 1), "ridge": LogUniform(1e-8, 1)}


def objective(params, seed):
    return math.log(params["spectral_radius"]) ** 2 + params["leak_rate"] + params.get("bias_scaling", 0)


@pytest.fixture(params=["tune", "minimize"])
def search(request, system, tmp_path):
    def run(folder="run", **options):
        options |= {"method": "guided", "trials_per_stage": 8, "instances": 1, "workers": 1, "path": tmp_path / folder}
        if request.param == "tune":
            return el.tune(el.ESNRegressor(el.Reservoir(10)), *system, space=SPACE, **options)
        return el.minimize(objective, SPACE, hold="spectral_radius", regulariser="ridge", **options)

    return run


def scores(result):
    return result.trials.drop(columns=["seconds", "elapsed"])


def test_adding_trials(search):
    first = search(stop_after="A")
    search(stop_after="A", more_trials=5)
    third = search(stop_after="A", more_trials=5)
    assert third.stages[0].trials == list(range(18))
    assert third.trials.leak_rate.nunique() == 18
    pd.testing.assert_frame_equal(scores(third)[:8], scores(first))
    count = len(search().trials)
    again = search(back_to="B", more_trials=3)
    assert {18, count, count + 2} <= set(again.stages[1].trials)
    assert len(again.stages) == 5


@pytest.mark.parametrize("stage", "ABCDE")
def test_a_finished_run_branches(search, stage, tmp_path):
    first, place = search(), "ABCDE".index(stage)
    second = search(back_to=stage, proposal={"leak_rate": 0.8, "bias_scaling": 0.25})
    assert (second.best_params["leak_rate"], second.best_params["bias_scaling"]) == (0.8, 0.25)
    assert second.stages[:place] == first.stages[:place]
    assert all(number >= len(first.trials) for each in second.stages[place:] for number in each.trials)
    pd.testing.assert_series_equal(second.trials.loss[: len(first.trials)], first.trials.loss)
    for same in search(), el.load_run(tmp_path / "run"):
        assert (same.stages, same.best_params) == (second.stages, second.best_params)
        pd.testing.assert_frame_equal(scores(same), scores(second))


def test_a_repeated_stage_has_new_draws(search):
    search(stop_after="A")
    result = search(back_to="A", stop_after="A")
    assert (result.stages[0].trials, result.trials.leak_rate.nunique()) == (list(range(8, 16)), 16)


@pytest.mark.parametrize("steering", [{"more_trials": 6}, {"back_to": "A"}, {"proposal": {"leak_rate": 0.8}}])
def test_an_interrupted_call_steers_once(search, steering, monkeypatch):
    search(stop_after="A")
    search("unbroken", stop_after="A")
    add_trial = Store.add_trial

    def interrupted(store, trial, elapsed):
        if trial.number == 12:
            raise KeyboardInterrupt
        add_trial(store, trial, elapsed)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add_trial", interrupted)
        with pytest.raises(KeyboardInterrupt):
            search(**steering)
    pd.testing.assert_frame_equal(scores(search(**steering)), scores(search("unbroken", **steering)))


def test_the_proposal_file_adds_a_parameter(search, tmp_path):
    search(stop_after="A")
    (tmp_path / "run" / "proposal.toml").write_text("bias_scaling = { uniform = [0.1, 0.2] }")
    result = search()
    assert result.stages[1].space["bias_scaling"] == Uniform(0.1, 0.2)
    assert 0.1 <= result.best_params["bias_scaling"] <= 0.2
    assert not (tmp_path / "run" / "proposal.toml").exists()


def test_a_proposal_that_would_not_run_is_refused(search):
    with pytest.raises(ValueError, match="no stage yet"):
        search(stop_after="A", proposal={"leak_rate": 0.8})
    search(stop_after="A")
    with pytest.raises(ValueError, match="stop_after='A' does not reach"):
        search(stop_after="A", proposal={"leak_rate": 0.8})
    with pytest.raises(ValueError, match="has not reached stage D"):
        search(back_to="D")
    assert "You changed" not in search().summary()


def test_a_stage_that_needs_no_trial_can_still_be_steered(tmp_path):
    options = {"method": "guided", "trials_per_stage": 8, "path": tmp_path}
    el.minimize(objective, SPACE, stop_after="B", **options)
    result = el.minimize(objective, SPACE, proposal={"bias_scaling": Uniform(0, 1)}, **options)
    assert list(result.stages[2].space) == ["bias_scaling"]
