"""A model that the source has never heard of is tuned, backtested, diagnosed and reported through the protocols."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import echolet as el
from echolet._support.arrays import as_table
from echolet.data.dataset import Dataset
from echolet.engine.plan import as_ridge, train
from echolet.engine.sums import SumsPlan
from echolet.engine.task import Readout, Task
from echolet.models import protocols
from echolet.validation.folds import RollingFolds, checked_folds
from echolet.validation.losses import Loss

SERIES = np.sin(np.arange(500) / 3) + np.sin(np.arange(500) / 7.3)


class NextValue(Task):
    extras, outputs, error_scale = 0, 1, np.ones(1)

    def __init__(self, data):
        self.drive = data.targets[0].values
        self.restart, self.usable = np.zeros(len(data), bool), np.arange(20, len(data) - 1)

    def columns(self, times):
        return self.drive[times + 1]

    truth = columns

    def predict(self, solutions, times, rows):
        return solutions.outputs(rows)


@dataclass
class ToyFit(protocols.Forecaster):
    data: Dataset
    reservoir: el.Reservoir
    readout: Readout
    horizon, future = 1, ()

    def test_set(self, data, start):
        return protocols.TestSet(np.arange(start - 1, len(data) - 1), data.targets[0].values[start:, None])

    def predictions(self, data, times):
        return self.readout(self.reservoir.transform(data.targets[0].values)[times])[:, None]

    def baselines(self, seen, data, times):
        return {"standing still": data.targets[0].values[times, None]}

    def forecast(self, data, steps=None):
        return self.predictions(data, np.array([len(data) - 1]))[0]

    def remarks(self):
        return ["The toy looks one step ahead."]


class Toy(BaseEstimator):
    """It derives from nothing of Echolet's."""

    data_names, horizon = ("y",), 1

    def __init__(self, reservoir=None, ridge="auto"):
        self.reservoir, self.ridge = reservoir, ridge

    def dataset(self, y, X=None):
        return Dataset((as_table(y, "y"),))

    def measured_rows(self, data):
        return np.arange(len(data))

    def fit_instance(self, data, like):
        return self.fit_dataset(data)

    def with_test(self, data, test):
        return Dataset((data.targets[0].followed_by(test.targets[0]),))

    def search_spec(self, data, names, cv, loss):
        return protocols.SearchSpec(self, data, checked_folds(cv, RollingFolds), Loss.of(loss or "rmse"))

    def plan(self, data, cv, loss):
        return SumsPlan(task := NextValue(data), task.folds(cv), loss)

    def fit_dataset(self, data):
        plan = SumsPlan.for_fit(NextValue(data), ridge := as_ridge(self.ridge))
        reservoir, fit = train(self.reservoir, plan, ridge, data.targets[0].layout)
        self.fitted_ = ToyFit(data, reservoir, fit.readout)
        return self.fitted_


@pytest.fixture(scope="module")
def result():
    return el.tune(Toy(el.Reservoir(20)), SERIES[:-1], trials=32, test=100)


def test_it_is_tuned_and_tested(result):
    scores = result.comparison.table().rmse
    assert scores["standing still"] == pytest.approx(np.sqrt(np.mean(np.diff(SERIES[:-1])[-100:] ** 2)))
    assert scores["echo state network"] < 0.01 * scores["standing still"]
    fitted = result.best_model.fitted_
    assert fitted.forecast(fitted.data) == pytest.approx(SERIES[-1], abs=1e-3)


def test_it_is_backtested(result):
    backtest = el.backtest(result)
    assert backtest.forecasts.actual.tolist() == SERIES[-101:-1].tolist()
    assert backtest.scores.rmse.to_dict() == pytest.approx(result.comparison.table().rmse.to_dict())


def test_it_is_reported(result, tmp_path):
    page = result.report(tmp_path / "report.html").read_text()
    for words in ("The toy looks one step ahead.", "standing still", "Forecast", "Memory curve", "model = Toy("):
        assert words in page
