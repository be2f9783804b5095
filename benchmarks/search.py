"""The automatic search on five tasks: python benchmarks/search.py [seeds]

Errors are on test data, over fresh instances, and all figures are geometric means over the seeds.
"""

import functools
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from common import print_machine, print_table

# isort: split
from scipy.stats import gmean

import echolet as el


def tasks(seed):
    regressor = el.ESNRegressor(el.Reservoir(100))
    glass = el.data.mackey_glass(2520, random_state=seed)
    henon = el.data.henon(800, random_state=seed)
    sunspots = el.read_series("sunspots").to_numpy().ravel()
    return {
        "NARMA-10": (regressor, *el.data.narma(2500, random_state=seed)),
        "NARMA-10, 15 units": (el.ESNRegressor(el.Reservoir(15)), *el.data.narma(1000, random_state=seed)),
        "Mackey-Glass": (regressor, glass[:-20], glass[20:]),
        "Hénon, closed loop": (el.ESNForecaster(el.Reservoir(30), horizon=10, strategy="recursive"), henon),
        "Sunspots": (regressor, sunspots[:-12], sunspots[12:]),
    }


def measure(name, seed):
    task, start = tasks(seed)[name], time.process_time()
    result = el.tune(*task, test=0.2, workers=1, progress=False, random_state=seed)
    return gmean(result.comparison.fresh_losses), time.process_time() - start


def main(seeds=4):
    print_machine()
    el.tune(*tasks(0)["NARMA-10"], trials=16, progress=False)  # compiles
    with ProcessPoolExecutor() as processes:
        means = {
            name: gmean(list(processes.map(functools.partial(measure, name), range(int(seeds))))) for name in tasks(0)
        }
    print_table({"Task": name, "Test NRMSE": error, "Seconds": seconds} for name, (error, seconds) in means.items())


if __name__ == "__main__":
    main(*sys.argv[1:])
