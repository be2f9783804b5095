import json
import math

import numpy as np
import pandas as pd
import pytest

from echolet.report.dependence_data import dependence_data
from echolet.runs.trial_sources import read_trials


@pytest.fixture
def optuna():
    return pytest.importorskip("optuna")


def objective(trial):
    rate = trial.suggest_float("rate", 0.5, 2, log=True)
    if trial.suggest_categorical("status", ["b", None, "a"]) == "a":
        trial.suggest_int("value", 1, 4)
    if trial.number == 3:
        raise ZeroDivisionError
    return rate


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_a_study_keeps_its_direction_and_distributions(optuna, direction):
    study = optuna.create_study(direction=direction, sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 30, catch=ZeroDivisionError)
    study.ask()
    data = dependence_data(read_trials(study))
    rate, kind, depth = (column.axis for column in data.columns)
    assert data.best[0] == study.best_trial.number
    assert (rate.log, kind.levels, depth.whole) == (True, ["b", "None", "a"], True)
    assert list(data.trials.status) == ["complete"] * 3 + ["failed"] + ["complete"] * 26
    assert np.isfinite(depth.values).tolist() == ["value" in trial.params for trial in study.trials[:30]]
    table = read_trials(study.trials_dataframe(), loss="value")
    assert table.parameters == ["params_rate", "params_status", "params_value"]
    np.testing.assert_array_equal(table.loss, data.trials.loss)


def test_a_pruned_trial_is_never_the_best(optuna):
    study, pruned = optuna.create_study(), optuna.trial.TrialState.PRUNED
    for x, value, state in [(0.1, 0.01, pruned), (0.2, None, pruned), (0.3, 2.0, optuna.trial.TrialState.COMPLETE)]:
        space = {"x": optuna.distributions.FloatDistribution(0, 1)}
        study.add_trial(optuna.trial.create_trial(params={"x": x}, distributions=space, value=value, state=state))
    data = dependence_data(read_trials(study))
    assert list(data.trials.status) == ["pruned", "complete"]
    assert data.trials.table.index[data.best].tolist() == [2]


def test_one_of_several_objectives_is_named(optuna):
    study = optuna.create_study(directions=["minimize", "maximize"], sampler=optuna.samplers.RandomSampler(0))
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1), 2.0), 3)
    assert [read_trials(study, loss=name).maximize for name in ("values_0", "values_1")] == [False, True]
    with pytest.raises(ValueError, match="values_0, values_1"):
        read_trials(study)


def test_a_reservoirpy_folder(tmp_path):
    (tmp_path / "results").mkdir()
    for k, sr in enumerate(np.geomspace(0.01, 10, 10)):
        returned = {"loss": 1 / (k + 1), "r2": k / 10, "status": "ok"} if k else {"status": "fail", "error": "no"}
        content = {"returned_dict": returned | {"start_time": k}, "current_params": {"N": 50, "sr": sr, "seed": 1}}
        (tmp_path / "results" / f"{9 - k}.json").write_text(json.dumps(content))
    for folder in (tmp_path, str(tmp_path / "results")):
        data = dependence_data(read_trials(folder))
        assert [(column.axis.title, column.axis.log, column.median) for column in data.columns] == [("sr", True, 10)]
        assert (data.trials.status[0], data.trials.score_name) == ("failed", "R²")
        assert data.notes == ["Held: N=50, seed=1."]
    (tmp_path / "results" / "cut.json").write_text('{"returned_dict": {')
    with pytest.raises(ValueError, match=r"cut\.json is not a ReservoirPy result"):
        read_trials(tmp_path)


TABLE = pd.DataFrame({"x": [1.0, 2.0], "kind": ["a", "b"], "loss": [1.0, math.inf]})


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        (TABLE, {"loss": "los"}, "Did you mean 'loss'"),
        (TABLE, {"score": "kind"}, "not a column of numbers"),
        (TABLE, {"stage": "A"}, "no column 'stage'"),
        (TABLE[:0], {}, "no trials"),
        (TABLE[["x", "x", "loss"]], {}, "two columns named 'x'"),
        ([1, 2], {}, "A list holds no trials"),
        ("no such folder", {}, "not a folder"),
    ],
)
def test_bad_sources(source, options, words):
    with pytest.raises(ValueError, match=words):
        read_trials(source, **options)
