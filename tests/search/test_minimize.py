import itertools
import math
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import echolet as el
from echolet.search import Integer, LogUniform, Uniform

SPACE = {"x": Uniform(-1, 1), "y": LogUniform(0.01, 100)}
BUDGETS = {"auto": {"trials": 16}, "random": {"trials": 16}, "guided": {"trials_per_stage": 8}}


def bowl(params, seed):
    return (params["x"] - 0.3) ** 2 + math.log10(params["y"]) ** 2


def scores(result):
    return result.trials.drop(columns=["seconds", "elapsed"])


def search(objective, method, space=SPACE, **options):
    return el.minimize(objective, space, method=method, **BUDGETS[method] | options)


def test_the_model_finds_the_bottom_and_what_matters():
    result = el.minimize(bowl, SPACE | {"idle": Uniform(0, 1)}, trials=40)
    assert result.best_loss == bowl(result.best_params, 0) < 1e-3
    assert result.influence().table.found.to_dict() == {"y": True, "x": True, "idle": False}


@pytest.mark.parametrize("method", BUDGETS)
@pytest.mark.parametrize(
    "scaled", [lambda v: v - 50, lambda v: 0, lambda v: max(v - 1, 0), lambda v: 1e290 * v, lambda v: 1e-290 * v]
)
def test_losses_of_any_size(method, scaled):
    result = search(lambda params, seed: scaled(bowl(params, seed)), method)
    assert result.best_loss == scaled(bowl(result.best_params, 0)) <= result.trials.loss.median()
    assert "nan" not in result.summary()


@pytest.mark.parametrize("method", BUDGETS)
def test_values_keep_their_types(method, tmp_path):
    space = {"n": Integer(1, 9), "act": ["a", None], "shape": [(1, 2), (3,)], "more": [{"k": 1}], "fixed": 0.5}

    def objective(params, seed):
        assert (type(params["n"]), type(params["shape"]), params["more"]) == (int, tuple, {"k": 1})
        return params["n"] + len(params["shape"]) + (params["act"] is not None)

    search(objective, method, space, path=tmp_path, **({"stop_after": "A"} if method == "guided" else {"trials": 5}))
    result = search(objective, method, space, path=tmp_path)
    assert set(result.trials.status) == {"complete"}
    assert "You changed" not in result.summary()
    assert objective(el.load_run(tmp_path).best_params, 0) == result.best_loss
    assert [objective(result.params_of(n), 0) for n in result.trials.index] == list(result.trials.loss)


@pytest.mark.parametrize("method", BUDGETS)
@pytest.mark.parametrize("space", [{"k": [2, 1, 3]}, {"k": 1}])
def test_tiny_spaces(method, space):
    noise = np.random.default_rng(0)
    assert search(lambda params, seed: params["k"] + noise.random() / 9, method, space).best_params == {"k": 1}


def test_measures_and_instances():
    result = search(lambda params, seed: {"loss": seed, "cost": 2 * seed}, "random", instances=3, random_state=4)
    assert (set(result.trials.loss), set(result.trials.cost), set(result.trials.instances)) == ({5}, {10}, {3})
    assert result.to_optuna().trials[0].user_attrs["cost"] == 10


def test_the_time_limit_counts_earlier_sittings(tmp_path):
    for _ in range(2):
        assert len(el.minimize(bowl, SPACE, seconds=1e-9, path=tmp_path).trials) == 1


def test_failures_use_the_whole_budget_and_a_mended_objective_goes_on(tmp_path):
    with pytest.raises(el.AllFailedError, match=r"All 150 trials.*ZeroDivisionError"):
        search(lambda params, seed: 1 / 0, "random", trials=150, path=tmp_path)
    assert (search(bowl, "random", trials=160, path=tmp_path).trials.status == "complete").sum() == 10
    with pytest.raises(el.AllFailedError):
        el.minimize(lambda params, seed: 1 / 0, SPACE, method="random", seconds=1e6)


def killed(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    process.join(60)
    return process.exitcode == -signal.SIGKILL


forks = pytest.mark.skipif(sys.platform != "linux", reason="It forks.")
allow_fork = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@forks
@allow_fork
@pytest.mark.parametrize("method", BUDGETS)
def test_a_killed_search_resumes_to_the_same_trials(method, tmp_path):
    calls, parent = itertools.count(), os.getpid()

    def objective(params, seed):
        if os.getpid() != parent and next(calls) == 12:
            os.kill(os.getpid(), signal.SIGKILL)
        return bowl(params, seed)

    assert killed(lambda: search(objective, method, path=tmp_path))
    pd.testing.assert_frame_equal(scores(search(objective, method, path=tmp_path)), scores(search(bowl, method)))


@forks
@allow_fork
@pytest.mark.parametrize("threads", [0, 2])
def test_a_trial_that_kills_the_only_process_fails_in_the_end(threads, tmp_path):
    fatal = search(bowl, "random").trials.x[9]

    def objective(params, seed):
        return os.kill(os.getpid(), signal.SIGKILL) if params["x"] == fatal else bowl(params, seed)

    def work():
        search(objective, "random", path=tmp_path, executor=ThreadPoolExecutor(threads) if threads else None)

    assert [killed(work) for _ in range(3)] == [True, True, False]
    trials = el.load_run(tmp_path).trials
    assert (len(trials), list(trials.index[trials.status != "complete"])) == (16, [9])


def test_another_objective_is_refused_and_a_noisy_one_is_not(tmp_path):
    first = search(bowl, "random", path=tmp_path)
    for other in (lambda p, s: 2 * bowl(p, s)), (lambda p, s: min(bowl(p, s), 2)):
        with pytest.raises(ValueError, match="objective differs"):
            search(other, "random", path=tmp_path)
    with pytest.raises(ValueError, match="limits="):
        el.minimize(bowl, path=tmp_path, limits={"x": 0})
    pd.testing.assert_frame_equal(el.load_run(tmp_path).trials, first.trials)

    noise = np.random.default_rng(0)

    def mistakes(params, seed):
        return noise.binomial(20, 0.3)

    search(mistakes, "random", path=tmp_path, overwrite=True)
    assert [len(el.minimize(mistakes, path=tmp_path, trials=n).trials) for n in range(17, 37)] == list(range(17, 37))


@contextmanager
def workers(kind):
    if kind == "dask":
        distributed = pytest.importorskip("distributed")
        settings = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "dashboard_address": None}
        with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
            yield {"executor": client}
    elif kind == "own":
        yield {"workers": 2}
    else:
        spawning = multiprocessing.get_context("spawn")
        with ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(1, spawning) as pool:
            yield {"executor": pool}


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(sys.platform == "win32", reason="It sends signals.")
@pytest.mark.parametrize("kind", ["own", "threads", "processes", "dask"])
def test_a_bad_call_costs_one_trial_and_leaves_no_process(kind, tmp_path):
    folder = str(tmp_path)

    def objective(params, seed):  # a closure, which goes to the other process by value
        for pid in os.getpid(), subprocess.Popen(["sleep", "600"]).pid:
            Path(folder, str(pid)).touch()
        if params["does"] == "crash":
            os.kill(os.getpid(), signal.SIGSEGV)
        time.sleep(600 * (params["does"] == "hang"))
        return {"well": 1.0, "nan": math.nan}[params["does"]]

    with workers(kind) as options:
        space = {"does": ["hang", "crash", "raise", "nan", "well"]}
        result = search(objective, "guided", space, stop_after="A", timeout=2, **options)
        for _ in range(300):
            if not (left := [file.name for file in tmp_path.iterdir() if is_alive(int(file.name))]):
                break
            time.sleep(0.1)
    assert left == []
    assert result.trials.error.fillna("").tolist() == [
        "The call was stopped after 2 s.",
        f"The call ended its process ({-signal.SIGSEGV}).",
        "KeyError: 'raise'",
        "The loss was nan.",
        "",
    ]


def traded(params, seed):
    """ZDT1, whose front is loss = 1 - sqrt(cost), at a = b = 0."""
    spread = 1 + 4.5 * (params["a"] + params["b"])
    return {"loss": spread - math.sqrt(params["x"] * spread), "cost": params["x"]}


CUBE = dict.fromkeys("xab", Uniform(0, 1))


def test_a_front_is_filled_better_than_by_chance():
    def shortfall(method):
        result = el.minimize(traded, CUBE, method=method, trials=50, front="cost")
        front, trials = result.front(), result.trials
        unbeaten = [
            n for n, row in trials.iterrows() if not ((trials.loss < row.loss) & (trials.cost <= row.cost)).any()
        ]
        assert set(front.index) == set(unbeaten)
        costs = np.linspace(0.1, 1, 19)
        return np.mean([np.min(front.loss[front.cost <= c].to_numpy(), initial=10) - (1 - c**0.5) for c in costs])

    assert shortfall("auto") < min(0.1, shortfall("random") / 4)


def test_a_limit_is_kept():
    result = el.minimize(traded, CUBE, trials=40, limits={"cost": 0.25})
    assert result.best_params["x"] <= 0.25
    assert result.best_loss == pytest.approx(0.5, abs=0.05)
    assert search(traded, "guided", CUBE, trials_per_stage=40, limits={"cost": 0.25}).best_params["x"] <= 0.25
    with pytest.raises(ValueError, match=r"'cots', which the result lacks.*cost"):
        el.minimize(traded, CUBE, limits={"cots": 1})


def test_a_model_from_the_front_of_tune(system):
    space = {"units": Integer(5, 30), "leak_rate": Uniform(0.5, 1), "ridge": LogUniform(1e-8, 1)}
    result = el.tune(el.ESNRegressor(el.Reservoir(10)), *system, space=space, method="random", trials=8, workers=1)
    front = result.front()
    assert front.units.is_monotonic_decreasing
    assert result.model_of(front.index[-1]).reservoir.units == result.trials.units.min()
    best = result.model_of(front.index[0]).fit(*system)
    u = system[0]
    np.testing.assert_allclose(best.predict(u, history=u), result.best_model.predict(u, history=u))
