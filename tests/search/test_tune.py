import json
import pickle
import sqlite3

import numpy as np
import pandas as pd
import pytest
import twins
from sklearn.model_selection import TimeSeriesSplit

import echolet as el
from echolet.search import CircularFolds, Integer, LogUniform, Uniform

SPACE = {"spectral_radius": LogUniform(0.1, 1), "ridge": LogUniform(1e-6, 1)}
RESULTS = ["spectral_radius", "ridge", "loss", "r2"]


def regressor(**reservoir):
    return el.ESNRegressor(el.Reservoir(20, **reservoir), washout=30, scale=False, include_input=False)


def search(system, **options):
    return el.tune(regressor(), *system, **{"space": SPACE, "method": "random", "trials": 12, **options})


def plain_trial(system, row, folds, seeds, loss):
    u, y = system
    losses = []
    for seed in seeds:
        reservoir = el.Reservoir(20, spectral_radius=row.spectral_radius, random_state=seed).fit(u)
        states = twins.states(reservoir, u[:, None])
        for train, held in folds:
            x = states[train] - states[train].mean(0)
            coef = np.linalg.solve(x.T @ x + row.ridge * np.eye(20), x.T @ y[train])
            losses.append(loss(y[held], (states[held] - states[train].mean(0)) @ coef + y[train].mean()))
    return np.mean(losses)


def nrmse(truth, predicted):
    return np.sqrt(np.mean((truth - predicted) ** 2)) / np.ptp(truth)


def worst(truth, predicted):
    return np.abs(truth - predicted).max()


THIRDS = np.array_split(np.arange(30, 600), 3)
CIRCLE = list(zip(THIRDS, THIRDS[1:] + THIRDS[:1], strict=True))
SPLIT = [(train + 30, held + 30) for train, held in TimeSeriesSplit(2).split(np.arange(570))]


@pytest.mark.parametrize(
    ("cv", "folds", "loss", "twin"),
    [
        (CircularFolds(3), CIRCLE, None, nrmse),
        (TimeSeriesSplit(2), SPLIT, "mae", lambda a, b: np.abs(a - b).mean()),
        (CIRCLE[:2], CIRCLE[:2], worst, worst),
    ],
)
def test_a_trial_is_the_mean_over_folds_and_instances(system, cv, folds, loss, twin):
    result = search(system, cv=cv, loss=loss, instances=2, random_state=7, trials=3)
    for row in result.trials.itertuples():
        assert row.loss == pytest.approx(plain_trial(system, row, folds, (7, 8), twin), rel=1e-6)
    assert result.best_loss == result.trials.loss.min()


def test_workers_do_not_change_the_trials(system):
    one, three = (search(system, trials=40, workers=count).trials[RESULTS] for count in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


def test_the_best_model_is_refitted_on_all_the_data(system):
    result = search(system, test=0.25)
    twin = regressor(spectral_radius=result.best_params["spectral_radius"])
    twin.set_params(ridge=result.best_params["ridge"], start="guarded").fit(*system)
    np.testing.assert_array_equal(result.best_model.predict(system[0]), twin.predict(system[0]))


def test_the_search_never_sees_the_test_rows(system):
    u, y = system
    first, second = (search((u, np.append(y[:450], y[450:] * factor)), test=150) for factor in (1, -3))
    pd.testing.assert_frame_equal(first.trials[RESULTS], second.trials[RESULTS])
    assert first.comparison.table().nrmse["echo state network"] < second.comparison.table().nrmse["echo state network"]


def test_baselines_are_scored_on_the_test_rows(sales):
    table = el.tune(el.ESNForecaster(horizon=1), sales, trials=4, test=40).comparison.table()
    assert table.mae["last value"] == pytest.approx(sales.diff().abs().iloc[-40:].mean())
    assert table.mae["seasonal last value"] == pytest.approx(sales.diff(12).abs().iloc[-40:].mean())


def test_a_winning_baseline_is_named_first(system):
    u, _ = system
    result = search((u, np.roll(u, 40)), test=0.2)
    assert result.summary().startswith("A simple baseline won: ridge on recent inputs")


def test_choices_and_integers_keep_their_type(system):
    space = {"units": Integer(5, 30), "activation": ["linear", "tanh"], "reservoir__connectivity": Uniform(0.1, 1)}
    best = search(system, space=space).best_params
    assert (type(best["units"]), best["activation"], type(best["reservoir__connectivity"])) == (int, "tanh", float)


def test_failed_trials_are_recorded_and_the_search_goes_on(system):
    space = {"spectral_radius": [0.5, 50.0]}
    result = el.tune(regressor(activation="linear"), *system, space=space, method="random", trials=8)
    assert ((result.trials.status == "failed") == (result.trials.spectral_radius == 50)).all()
    assert result.best_params == {"spectral_radius": 0.5}
    with pytest.raises(ValueError, match="All 2 trials failed"):
        search(system, trials=2, loss=lambda truth, predicted: 1 / 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"leek_rate": [1]}}, "Did you mean 'leak_rate'"),
        ({"space": {"leak_rate": Uniform(0.5, 1.5)}}, "at most 1"),
        ({"space": {"leak_rate": (0.1, 1)}}, "LogUniform"),
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"method": "randon"}, "Did you mean 'random'"),
        ({"trials": 0}, "trials=0"),
        ({"test": 600}, "test=600"),
    ],
)
def test_bad_arguments_are_refused_before_a_folder_is_made(system, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        search(system, path=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()


def test_a_run_folder_opens_again(system, tmp_path):
    result = search(system, path=tmp_path, test=0.2)
    for again in (el.load_run(tmp_path), pickle.loads(pickle.dumps(result))):
        assert again.summary() == result.summary()
        np.testing.assert_array_equal(again.best_model.predict(system[0]), result.best_model.predict(system[0]))
    assert json.loads((tmp_path / "summary.json").read_text())["best_params"] == result.best_params
    with sqlite3.connect(tmp_path / "run.sqlite") as database:
        assert [loss for (loss,) in database.execute("SELECT loss FROM trials")] == result.trials.loss.tolist()


def test_a_folder_of_another_run_is_refused_and_kept(system, tmp_path):
    search(system, path=tmp_path)
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(ValueError, match="its data was"):
        search((system[0], system[1] + 1), path=tmp_path)
    with pytest.raises(ValueError, match="its space was"):
        search(system, path=tmp_path, space={"leak_rate": [1.0]})
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert len(search(system, path=tmp_path, trials=3, overwrite=True).trials) == 3
