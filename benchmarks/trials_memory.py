"""Resident memory over a long search of tiny trials: python benchmarks/trials_memory.py [random|auto]"""

import sys
import tempfile

import numpy as np
import psutil

import echolet as el
from echolet.search.store import Store

TRIALS, MARKS = 10_000, (1_000, 5_000, 10_000)


def main(method: str = "random") -> None:
    resident, add_trial = {}, Store.add_trial

    def measuring(store, trial, elapsed):
        add_trial(store, trial, elapsed)
        if trial.number + 1 in MARKS:
            resident.setdefault(f"at trial {trial.number + 1:,}", psutil.Process().memory_info().rss)

    Store.add_trial = measuring
    u = np.random.default_rng(0).uniform(-1, 1, 200)
    model = el.ESNRegressor(el.Reservoir(10), washout=20)
    with tempfile.TemporaryDirectory() as folder:
        result = el.tune(model, u, np.roll(u, 1) * u, method=method, trials=TRIALS, instances=1, cv=1, path=folder)
    resident[f"with the table of {len(result.trials):,} trials"] = psutil.Process().memory_info().rss
    for moment, size in resident.items():
        print(f"{size / 1e6:6.1f} MB {moment}")


if __name__ == "__main__":
    main(*sys.argv[1:])
