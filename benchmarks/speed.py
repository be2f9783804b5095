"""Speed beside ReservoirPy and rclib on one core, and how it scales: python benchmarks/speed.py [--avx2]

With --avx2, numba, OpenBLAS and NumPy are held to AVX2, as on most laptops.
"""

import os
import sys

if "--avx2" in sys.argv:
    os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="+avx,+avx2,+fma", OPENBLAS_CORETYPE="Haswell")
    os.environ.update(NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR")

from common import best_seconds, print_machine, print_table  # isort: skip

import functools
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import rclib
from reservoirpy import nodes

import echolet as el
from echolet.engine.sweep import BLOCK
from echolet.readouts.gram import add_gram
from echolet.reservoirs.lanes import Lanes
from echolet.search import CircularFolds, LogUniform, Uniform

SERIES = el.data.mackey_glass(6010).reshape(-1, 1)
SERIES = (SERIES - SERIES.mean()) / SERIES.std()
X, Y = SERIES[:-10], SERIES[10:]
GAINS = {"spectral_radius": LogUniform(0.01, 3), "leak_rate": LogUniform(0.01, 1), "ridge": LogUniform(1e-8, 0.1)}
TRIALS, WASHOUT = 64, 100


class ReservoirPy:
    def __init__(self, units, seed, x, y):
        reservoir = nodes.Reservoir(units, sr=0.9, lr=0.3, input_connectivity=1.0, seed=seed)
        self.predict = (reservoir >> nodes.Ridge(1e-6)).fit(x, y, warmup=WASHOUT).run


class Rclib:
    def __init__(self, units, seed, x, y):
        model = rclib.ESN()
        model.add_reservoir(rclib.reservoirs.RandomSparse(units, 0.9, 0.1, 0.3, 1.0, include_bias=True, seed=seed))
        model.set_readout(rclib.readouts.Ridge(1e-6, include_bias=True))
        model.fit(x, y, WASHOUT)
        self.predict, self.model = model.predict, model


def regressor(units):
    reservoir = el.Reservoir(units, leak_rate=0.3, connectivity=0.1)
    return el.ESNRegressor(reservoir, ridge=1e-6, washout=WASHOUT, scale=False, include_input=False)


def search(units, space=GAINS, trials=TRIALS, workers=1):
    options = {"method": "random", "cv": CircularFolds(3), "instances": 5, "progress": False}
    el.tune(regressor(units), X, Y, space=space, trials=trials, workers=workers, **options)


def peer_trial(peer, units):
    for seed in range(5):
        for train, held in CircularFolds(3).split(X):
            peer(units, seed, X[train], Y[train]).predict(X[held])


def own_forecast(units, **options):
    reservoir = el.Reservoir(units, leak_rate=0.3, connectivity=0.1)
    model = el.ESNForecaster(reservoir, horizon=1000, strategy="recursive", ridge=1e-6, washout=WASHOUT, **options)
    model.fit(X).forecast()


def peer_forecast(peer, units):
    model = peer(units, 0, X[:-1], X[1:])
    if peer is Rclib:
        return model.model.predict_generative(X[-1:], 1000)
    return functools.reduce(lambda last, _: model.predict(last), range(1000), X[-1:])


def beside_peers(job, units, ours, theirs, count=1):
    peers = {"ReservoirPy": ReservoirPy, "rclib": Rclib}
    took = best_seconds({"own": ours} | {k: functools.partial(theirs, peer, units) for k, peer in peers.items()}, 3)
    own = took.pop("own") / count
    return {"Job": job, "Units": units, "Seconds": own} | {f"{k} / Echolet": t / own for k, t in took.items()}


def jobs(units):
    linking = GAINS | {"connectivity": Uniform(0.05, 0.15)}
    yield beside_peers("Trial", units, lambda: search(units), peer_trial, TRIALS)
    yield beside_peers("Trial, connectivity searched", units, lambda: search(units, linking, 16), peer_trial, 16)
    yield beside_peers("`fit`", units, lambda: regressor(units).fit(X, Y), lambda peer, n: peer(n, 0, X, Y))
    points_alone = functools.partial(own_forecast, units, calibration=0)
    yield beside_peers("`fit`, then 1,000 recursive steps", units, points_alone, peer_forecast)
    yield beside_peers("The same, calibrating intervals", units, lambda: own_forecast(units), peer_forecast)


def updates(units):
    """Those of one instance in 16 trials, recorded in blocks as a search records them."""
    network = regressor(units).reservoir.fit(X).network_
    lanes, out = Lanes(network.wiring, [network.gains] * 16), np.empty((16, BLOCK, units))
    blocks = [X[start : start + BLOCK] for start in range(0, len(X), BLOCK)]
    return lambda: [lanes.record(block, np.arange(len(block)), out) for block in blocks]


def scaling(units):
    states = np.random.default_rng(0).normal(size=(len(X) - WASHOUT, units))
    sums = np.zeros((units, units), order="F")
    trials = 256 if units == 100 else 32
    took = best_seconds(
        {
            "gram": lambda: [add_gram(states, sums) for _ in range(5 * 8)],
            "updates": updates(units),
            1: lambda: search(units, trials=trials),
            2: lambda: search(units, trials=trials, workers=2),
        },
        2,
    )
    trial, gram = took[1] / trials, took["gram"] / 8
    return {
        "Units": units,
        "Trial, ms": 1000 * trial,
        "State updates, ms": 1000 * took["updates"] * 5 / 16,
        "Gram products, ms": 1000 * gram,
        "Trial / its Gram products": trial / gram,
        "Two workers / one": took[1] / took[2],
    }


def long_fit(steps):
    u = np.random.default_rng(0).uniform(-1, 1, steps)
    el.ESNRegressor().fit(u[:500], u[:500])
    start = time.perf_counter()
    el.ESNRegressor(el.Reservoir(500)).fit(u, np.roll(u, 3) * u)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return {"Steps at 500 units": f"{steps:,}", "Seconds": time.perf_counter() - start, "Peak MiB": peak}


if __name__ == "__main__":
    print_machine()
    if "--avx2" not in sys.argv:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            print_table(fresh.map(long_fit, (100_000, 1_000_000)))
    print_table(row for units in (100, 500) for row in jobs(units))
    print_table(map(scaling, (100, 500)))
