"""What is too large is refused at once, with the figure."""

import gc

import numpy as np
import pytest
from parts import SEQUENCES, WAVE, U, Y
from sklearn.linear_model import Ridge

import echolet as el
from echolet._support import limits as _limits
from echolet.search.store import Store

WIDE = np.random.default_rng(0).normal(size=(100, 400))
TOO_LARGE = {
    "weights": lambda: el.Reservoir(5000, topology="iid").fit(U),
    "states": lambda: el.Reservoir(200).fit_transform(np.zeros(10**5)),
    "readout": lambda: el.ESNRegressor(el.Reservoir(5000)).fit(U, Y),
    "search": lambda: el.tune(el.ESNRegressor(), U, Y, space={"units": [10, 5000]}, workers=1),
    "workers": lambda: el.tune(el.ESNRegressor(el.Reservoir(500)), U, Y, workers=64),
    "rows for scikit-learn": lambda: el.ESNRegressor(readout=Ridge()).fit(np.zeros(10**5), np.zeros(10**5)),
    "channels": lambda: el.ESNForecaster(horizon=10).fit(WIDE),
    "pooled": lambda: el.ESNClassifier(el.Reservoir(5000)).fit(SEQUENCES * 5, [0, 1] * 50),
}


@pytest.mark.parametrize("job", TOO_LARGE.values(), ids=TOO_LARGE)
def test_a_job_beyond_the_memory_is_refused(job, monkeypatch):
    monkeypatch.setattr(_limits, "machine_memory", lambda: 2**27)
    with pytest.raises(ValueError, match=r"needs about [\d.,]+ [MG]iB of memory, and this machine has 128 MiB"):
        job()


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: el.Reservoir(10**9).fit(U), "units=1000000000 .* to 20,000"),
        (lambda: el.ESNForecaster(horizon=10**9).fit(WAVE), "horizon=1000000000 .* to 100,000"),
        (lambda: el.tune(el.ESNRegressor(), U, Y, trials=10**9), "trials=1000000000 .* to 1,000,000"),
    ],
)
def test_a_stated_limit_is_named(job, message):
    with pytest.raises(ValueError, match=message):
        job()


def test_a_search_keeps_nothing_of_its_earlier_trials(monkeypatch):
    alive, add_trial = {}, Store.add_trial

    def counting(store, trial, elapsed):
        add_trial(store, trial, elapsed)
        if trial.number + 1 in (320, 960):
            gc.collect()
            alive[trial.number + 1] = len(gc.get_objects())

    monkeypatch.setattr(Store, "add_trial", counting)
    el.tune(el.ESNRegressor(el.Reservoir(5)), U, Y, method="random", trials=1000, instances=1, cv=1, workers=1)
    assert alive[960] - alive[320] < 320
