"""How time and memory grow at ten times the usual rows, channels or trials: python benchmarks/growth.py [JOB ...]

Each job runs in a fresh process on one worker, after a small one has loaded the kernels.
"""

from common import print_machine, print_table  # isort: skip

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import echolet as el

USUAL, SMALL = {"rows": 5000, "channels": 3, "trials": 64}, {"rows": 400, "channels": 2, "trials": 2}


def table(rows, channels):
    noise = np.random.default_rng(0).normal(size=(rows, channels))
    values = np.sin(np.arange(rows)[:, None] * np.pi / 12) + 0.3 * noise + 0.02 * noise.cumsum(axis=0)
    return pd.DataFrame(values, pd.date_range("2000", periods=rows, freq="h", name="time")).add_prefix("x")


def read(folder, rows, channels, trials):
    table(20 * rows, channels).to_csv(folder / "table.csv")
    return lambda: el.read_series(folder / "table.csv")


def whole_job(folder, model, *data, trials, test=0.2):
    options = {"trials": trials, "test": test, "workers": 1, "path": folder, "overwrite": True}
    return lambda: el.tune(model, *data, **options).report(folder / "report.html")


def regress(folder, rows, channels, trials):
    X = table(rows, channels)
    return whole_job(folder, el.ESNRegressor(el.Reservoir(100)), X, X.x0 * X.x1.shift(1), trials=trials)


def forecast(folder, rows, channels, trials):
    return whole_job(folder, el.ESNForecaster(el.Reservoir(100), horizon=24), table(rows, channels), trials=trials)


def classify(folder, rows, channels, trials):
    sequences = np.split(table(rows, channels).to_numpy(), rows // 50)
    labels = [each[0, 0] > 0 for each in sequences]
    return whole_job(folder, el.ESNClassifier(), sequences, labels, trials=max(1, trials // 8))


def panel(folder, rows, channels, trials):
    """With twenty series for each channel."""
    wide = table(max(40, rows // 50), 20 * channels).rename_axis("ds")
    long = wide.reset_index().melt("ds", var_name="unique_id", value_name="y")
    return whole_job(folder, el.ESNPanelForecaster(horizon=6, workers=1), long, trials=max(1, trials // 8), test=6)


JOBS = {job.__name__: job for job in (read, regress, forecast, classify, panel)}


def measure(name, sizes):
    with tempfile.TemporaryDirectory() as folder:
        JOBS[name](Path(folder), **SMALL)()
        work, start = JOBS[name](Path(folder), **sizes), time.perf_counter()
        work()
        return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def row(name, fresh):
    seconds, peak = fresh.submit(measure, name, USUAL).result()
    cells = {"Job": name, "Seconds / peak MiB": f"{seconds:.2g} / {peak:.0f}"} | dict.fromkeys(USUAL, "")
    for size in list(USUAL)[: 2 if name == "read" else 3]:
        longer, larger = fresh.submit(measure, name, USUAL | {size: 10 * USUAL[size]}).result()
        cells[size] = f"{longer / seconds:.1f} / {larger / peak:.1f}"
    return cells


if __name__ == "__main__":
    print_machine()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        print_table(row(name, fresh) for name in sys.argv[1:] or JOBS)
