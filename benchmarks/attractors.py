"""Learning the chaotic flows of dysts: python benchmarks/attractors.py [--every N] [--first I] [--cache DIR]

Each method gets 3,000 rows of a system, 50 to its dominant period, and is tested on the next 10,000.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

from common import print_machine, print_table

# isort: split
import numpy as np
import pandas as pd
from dysts import flows
from dysts.systems import get_attractor_list
from reservoirpy import nodes
from scipy import signal, spatial, stats

import echolet as el

PER_PERIOD, TRANSIENT, TRAIN, TEST = 50, 500, 3000, 10_000
HISTORY, STEPS, ORIGINS = 300, 2500, 10
VALID, ALIKE = 0.4, 0.2


def systems():
    """Those with no delay and no forcing."""
    every = (getattr(flows, name)() for name in get_attractor_list())
    return [each for each in every if not (each.delay or each.nonautonomous)]


def trajectory(system, cache):
    file = Path(cache, f"{system.name}.npy")
    if not file.exists():
        options = {"pts_per_period": PER_PERIOD, "method": "LSODA", "rtol": 1e-10, "atol": 1e-10}
        np.save(file, system.make_trajectory(TRANSIENT + TRAIN + TEST, **options)[TRANSIENT:])
    return np.load(file)


def echolet(train, _):
    model = el.ESNForecaster(horizon=PER_PERIOD, strategy="recursive")
    model = el.tune(model, train, workers=1, progress=False).best_model

    def forecast(history, steps):
        """It refuses to give a run that diverges, so the steps before that are asked for."""
        try:
            return model.forecast(steps, history=history)
        except ValueError:
            half = forecast(history, steps // 2) if steps > 1 else history[:0]
            return np.pad(half, ((0, steps - len(half)), (0, 0)), constant_values=np.nan)

    forecast.verdict = lambda: el.diagnostics.climate(model).verdict
    return forecast


def reservoirpy(train, seconds):
    """A random search of 300 units whose readout also sees the input, chosen on closed-loop forecasts of a period."""
    rng, end, cut, found = np.random.default_rng(0), time.process_time() + seconds, int(0.8 * len(train)), []

    def fitted(states, rows, ridge):
        return nodes.Ridge(ridge).fit(np.hstack([states, train])[100 : rows - 1], train[101:rows])

    def run(reservoir, readout, state, value, steps):
        reservoir.state, rows = {"out": state}, []
        for _ in range(steps):
            rows.append(value := readout.step(np.append(reservoir.state["out"], value)))
            reservoir.step(value)
        return np.array(rows)

    while time.process_time() < end:
        radius, leak, gain, bias = np.exp(rng.uniform(np.log([0.1, 0.1, 0.01, 0.1]), np.log([1.5, 1, 2, 2])))
        options = {"input_scaling": gain, "input_connectivity": 1.0, "bias": rng.uniform(-bias, bias, 300)}
        reservoir = nodes.Reservoir(300, sr=radius, lr=leak, seed=0, **options)
        states = reservoir.run(train)
        for ridge in 1e-10, 1e-7, 1e-4:
            readout, origins = fitted(states, cut, ridge), range(cut, len(train) - PER_PERIOD, 100)
            runs = [run(reservoir, readout, states[t], train[t], PER_PERIOD) for t in origins]
            error = np.mean((np.array(runs) - [train[t + 1 : t + 1 + PER_PERIOD] for t in origins]) ** 2)
            found = [min([*found, (np.nan_to_num(error, nan=np.inf), reservoir, states, ridge)], key=lambda f: f[0])]
    _, reservoir, states, ridge = found[0]
    readout = fitted(states, len(train), ridge)

    def forecast(history, steps):
        reservoir.reset()
        return run(reservoir, readout, reservoir.run(history)[-1], history[-1], steps)

    return forecast


def nearest_neighbour(train, _):
    """Repeats what followed the most alike three rows, and looks again where the training data ends."""
    tree = spatial.KDTree(np.hstack([train[lag : lag - 2 * PER_PERIOD] for lag in range(3)]))

    def forecast(history, steps):
        rows = history
        while len(rows) < len(history) + steps:
            rows = np.vstack([rows, train[tree.query(rows[-3:].ravel())[1] + 3 :]])
        return rows[len(history) :][:steps]

    return forecast


def valid_steps(forecast, values):
    origins = np.linspace(TRAIN + HISTORY, len(values) - STEPS, ORIGINS).astype(int)
    errors = (forecast(values[t - HISTORY : t], STEPS) - values[t : t + STEPS] for t in origins)
    return np.median([np.cumprod(np.sqrt(np.mean(error**2, axis=1)) < VALID).sum() for error in errors])


def alike(run, truth):
    """By the Wasserstein distance of the values and the Hellinger distance of the spectra, as means over channels."""
    if not np.abs(run).max() < 1e6:
        return False
    apart = np.mean([stats.wasserstein_distance(*pair) for pair in zip(run.T, truth.T, strict=True)])
    powers = (signal.welch(each, nperseg=256, axis=0)[1] + 1e-300 for each in (run, truth))
    ours, theirs = (np.sqrt(power / power.sum(axis=0)) for power in powers)
    return bool(max(apart, np.sqrt(np.sum((ours - theirs) ** 2, axis=0) / 2).mean()) < ALIKE)


def measured(system, cache):
    values = trajectory(system, cache)
    values = (values - values[:TRAIN].mean(axis=0)) / values[:TRAIN].std(axis=0)
    train, later, seconds = values[:TRAIN], values[TRAIN:], None
    for method in echolet, reservoirpy, nearest_neighbour:
        start = time.process_time()
        forecast = method(train, seconds)
        spent = time.process_time() - start
        seconds = seconds or spent
        yield {
            "system": system.name,
            "method": method.__name__,
            "valid": valid_steps(forecast, values) * system.period / PER_PERIOD * system.maximum_lyapunov_estimated,
            "climate": alike(forecast(train[-HISTORY:], TEST), later),
            "seconds": spent,
            "typical": alike(train, later),
            "verdict": forecast.verdict() if method is echolet else "",
        }


def summarise(table):
    best = table.groupby("system").valid.transform("max")
    print_table(
        {
            "Method": method,
            "Median valid time": own.valid.median(),
            "Longest on": int((own.valid == best[own.index]).sum()),
            "Right climate": f"{own.climate.mean():.0%}",
            "Where training is typical": f"{own.climate[own.typical].mean():.0%}",
            "Median seconds": own.seconds.median(),
        }
        for method, own in table.groupby("method", sort=False)
    )
    ours = table[table.method == "echolet"]
    print(f"\n{len(ours)} systems, of which {ours.typical.sum()} have training rows with the climate of the test.")
    print(pd.crosstab(ours.verdict, [ours.typical, ours.climate]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cache", help="A folder for the trajectories and the results, from which a run resumes.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    echolet(el.data.lorenz(200), None)  # compile
    cache = Path(arguments.cache or tempfile.mkdtemp())
    cache.mkdir(exist_ok=True)
    for system in systems()[arguments.first :: arguments.every]:
        if not (file := cache / f"{system.name}.csv").exists():
            pd.DataFrame(measured(system, cache)).to_csv(file, index=False)
    summarise(pd.concat(map(pd.read_csv, sorted(cache.glob("*.csv"))), ignore_index=True))
