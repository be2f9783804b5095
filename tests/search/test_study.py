import json
import math
import multiprocessing
import os
import pickle
import signal
import sys

import numpy as np
import pandas as pd
import pytest

import echolet as el
from echolet.search import Choice, LogUniform, Study, Uniform

SPACE = {"x": Uniform(-1, 1), "idle": Uniform(0, 1)}


def loss_of(params, seed=0):
    return (params["x"] - 0.3) ** 2


def answer(study, count=math.inf):
    while count > 0 and (trial := study.ask()):
        study.tell(trial, loss_of(trial.params))
        count -= 1


def assert_each_has_its_own_loss(trials):
    np.testing.assert_array_equal(trials.loss, (trials.x - 0.3) ** 2)


def test_results_in_any_order_twice_or_never(tmp_path):
    study = Study(SPACE, path=tmp_path, trials=4)
    assert "0 trials" in study.result().summary()
    first, second, third, fourth = iter(study.ask, None)
    for _ in range(2):
        pickle.loads(pickle.dumps(study)).tell(third.number, {"loss": -1, "cost": math.nan})
        study.tell(first, error=OSError("The laser tripped."))
        study.tell(fourth, math.nan)
    for other in 2.0, {"loss": -1, "cost": 5}:
        with pytest.raises(ValueError, match="told already"):
            study.tell(third, other)
    with pytest.raises(ValueError, match="not handed out"):
        study.tell(4, 1.0)
    result = el.load_run(tmp_path)
    assert list(result.trials.status) == ["failed", "waiting", "complete", "failed"]
    assert (result.best_params, study.waiting(), len(result.to_optuna().trials)) == (third.params, [second], 3)
    assert Study(path=tmp_path, trials=5).ask().number == 4


def test_a_result_must_have_what_the_limits_name():
    study = Study(SPACE, limits={"cost": 1})
    with pytest.raises(ValueError, match="'cost', which the result lacks"):
        study.tell(trial := study.ask(), 1.0)
    study.tell(trial, {"loss": 1.0, "cost": 0.5})
    assert study.result().best_loss == 1


@pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["auto", "guided"])
def test_processes_share_a_study_and_are_killed(method, tmp_path):
    def work(study):
        answer(study or Study(SPACE, method, path=tmp_path / "run"), 5)
        os.kill(os.getpid(), signal.SIGKILL)

    def together(study):
        processes = [multiprocessing.get_context("fork").Process(target=work, args=[study]) for _ in range(3)]
        for process in processes:
            process.start()
        for process in processes:
            process.join(60)
        assert {process.exitcode for process in processes} == {-signal.SIGKILL}

    together(None)
    together(study := Study(path=tmp_path / "run"))
    trials = study.result().trials
    assert (list(trials.index), trials.x.nunique()) == (list(range(30)), 30)
    assert_each_has_its_own_loss(trials)


def test_a_guided_study_ends_although_results_never_come(tmp_path):
    space = SPACE | {"n": [1, 2], "gain": LogUniform(0.1, 10), "ridge": LogUniform(1e-4, 1)}
    study = Study(space, "guided", path=tmp_path, trials_per_stage=8, size="n", hold="gain", regulariser="ridge")
    assert len(list(iter(lambda: study.ask(spare=False), None))) == 8
    for trial in iter(study.ask, None):
        if trial.number % 3:
            study.tell(trial, loss_of(trial.params))
    ended = study.result()
    for trial in study.waiting():
        Study(path=tmp_path).tell(trial, -5.0)
    late = study.result()
    assert (len(ended.stages), late.stages, late.best_params) == (5, ended.stages, ended.best_params)
    assert set(late.trials.status) == {"complete"}


def test_steering_a_study(tmp_path):
    study = Study(SPACE, "guided", path=tmp_path, trials_per_stage=10, stop_after="A")
    answer(study)
    study.steer(more_trials=4)
    study.steer(more_trials=4)
    answer(study)
    assert study.result().stages[0].trials == list(range(18))

    study.steer({"shape": [(1, 2), (3,)]})
    while (trial := Study(path=tmp_path, stop_after="B").ask()) is not None:
        Study(path=tmp_path).tell(trial, loss_of(trial.params) + len(trial.params["shape"]))
    assert len(study.result().stages) == 2  # although C and D need no trial
    study.steer({"x": Uniform(5, 6)})
    answer(study)
    assert 5 <= study.result().best_params["x"] <= 6
    assert study.result().best_params["shape"] == (3,)
    assert not (tmp_path / "proposal.toml").exists()


def optuna_study():
    optuna = pytest.importorskip("optuna")

    def objective(trial):
        x, kind = trial.suggest_float("x", -1, 1), trial.suggest_categorical("kind", ["a", "b"])
        trial.suggest_int(f"only_{kind}", 16, 128, step=16)
        if trial.number == 3:
            trial.report(9.0, 0)
            raise optuna.TrialPruned
        return -loss_of({"x": x}) / (trial.number != 4)

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 60, catch=ZeroDivisionError)
    return study


@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize("per_stage", [20, 100])
def test_an_optuna_study_is_judged_and_searched_on(as_csv, per_stage, tmp_path):
    source = theirs = optuna_study()
    if as_csv:
        theirs.trials_dataframe().to_csv(source := tmp_path / "trials.csv")
    study = Study.from_trials(source, maximize=as_csv, method="guided", trials_per_stage=per_stage, path=tmp_path / "g")
    assert study.add(theirs) == 0
    study.decide()
    result = study.result()
    assert result.trials.status.value_counts().to_dict() == {"complete": 58, "failed": 1}
    assert result.trials.columns[-1] == "elapsed"
    assert result.trials.loss.min() == -theirs.best_value
    (stage,) = result.stages
    assert len(stage.trials) == 59
    assert [each.names[0] for each in stage.decisions if each.kind != "freeze"] == ["x"]
    assert study.ask().stage == "B"

    Study.from_trials(source, maximize=as_csv, path=tmp_path / "a")
    result = el.minimize(loss_of, path=tmp_path / "a", trials=8)
    assert list(result.trials.stage[59:]) == ["Gaussian process"] * 8
    assert result.best_loss < -theirs.best_value
    assert as_csv or set(result.trials.only_a[59:] % 16) == {0}
    assert result.influence().table.index[0] == "x"


@pytest.mark.parametrize(
    "text",
    [
        'x,shape,loss,watts\n0.5,"(1, 2)",0.25,3\n-0.5,None,,\n',
        "\ufeffx;shape;loss;watts\r\n0,5;(1, 2);0,25;3\r\n-0,5;;;\r\n;;;\r\n",
        ',x, shape, loss, watts\n0, 0.5, "[1, 2]", 2.5E-1, 3\n1, -0.5, , NaN,\n',
        "x\tshape\tloss\twatts\n0.5\t(1, 2)\t0.25\t3\n-0.5\t\tinf\t\n",
    ],
)
def test_a_csv_file_as_people_save_it(text, tmp_path):
    (file := tmp_path / "trials.csv").write_bytes(text.encode())
    study = Study({"x": Uniform(-1, 1), "shape": Choice([None, (1, 2)])})
    assert (study.add(file), study.add(file)) == (2, 0)
    result = study.result()
    assert (result.best_params, result.best_loss) == ({"x": 0.5, "shape": (1, 2)}, 0.25)
    assert (list(result.trials.status), result.trials.watts[0]) == (["complete", "failed"], 3)
    assert list(result.trials.columns[-2:]) == ["elapsed", "watts"]


def test_reservoirpys_results(tmp_path):
    (tmp_path / "results").mkdir()
    for k, radius in enumerate(np.geomspace(0.01, 10, 9).tolist()):
        returned = {"loss": abs(math.log(radius)), "r2": 0.5, "status": "ok", "start_time": k, "duration": 2.0}
        content = {"returned_dict": returned, "current_params": {"sr": radius, "N": 100}}
        (tmp_path / "results" / f"{k}.json").write_text(json.dumps(content))
    study = Study.from_trials(tmp_path)
    assert study.setup.space == {"sr": LogUniform(0.01, 10), "N": Choice([100])}
    assert (study.add(tmp_path), set(study.result().trials.r2), study.ask().params["N"]) == (0, {0.5}, 100)


def test_imported_trials_do_not_move_the_bounds():
    xs = np.linspace(-3, 3, 120)
    study = Study({"x": Uniform(-1, 1)}, "guided")
    study.add(pd.DataFrame({"x": xs, "loss": -xs}))
    study.decide()
    assert study.result().proposal["x"].high == 1
    with pytest.raises(ValueError, match="range of numbers"):
        study.add(pd.DataFrame({"x": ["high"], "loss": [1]}))
