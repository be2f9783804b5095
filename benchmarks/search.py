"""What each part of the automatic search earns: python benchmarks/search.py [seeds]

Each part is switched off in turn. Errors are on test data, over fresh instances, and all figures are geometric means
over the seeds, as ratios to the whole method.
"""

import functools
import itertools
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from common import print_machine, print_table

# isort: split
from scipy.stats import gmean

import echolet as el
from echolet.search.auto import Parts, auto_search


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


def without(part):
    return patch("echolet.search.tuning.auto_search", functools.partial(auto_search, parts=Parts(**{part: False})))


VARIANTS = {
    "nothing": patch("echolet.search.tuning.auto_search", auto_search),
    "ridge inside the trial": without("inner_ridge"),
    "screening": without("screening"),
    "racing": without("racing"),
    "CMA-ES": without("adaptation"),
    "stopping": without("stopping"),
    "orthogonal solve": patch("echolet.models.engine._WORTHWHILE", 0),
}


def measure(case):
    variant, name, seed = case
    task, start = tasks(seed)[name], time.process_time()
    with VARIANTS[variant]:
        result = el.tune(*task, test=0.2, workers=1, progress=False, random_state=seed)
    return gmean(result.comparison.fresh_losses), time.process_time() - start


def main(seeds=4):
    print_machine()
    el.tune(*tasks(0)["NARMA-10"], trials=16, progress=False)  # compiles
    cases, figures = list(itertools.product(VARIANTS, tasks(0), range(int(seeds)))), {}
    with ProcessPoolExecutor() as processes:
        for (variant, name, _), measured in zip(cases, processes.map(measure, cases), strict=True):
            figures.setdefault(variant, {}).setdefault(name, []).append(measured)
    whole = {name: gmean(runs) for name, runs in figures.pop("nothing").items()}
    print_table({"Task": name, "Test NRMSE": error, "Seconds": seconds} for name, (error, seconds) in whole.items())
    print_table(
        {"Without": variant}
        | {name: "{:.3g} / {:.2f}".format(*gmean(runs) / whole[name]) for name, runs in own.items()}
        for variant, own in figures.items()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
