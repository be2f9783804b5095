"""Tuning many short series on threads and on processes, as ratios to one worker.

python benchmarks/many.py [SERIES]
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from common import best_seconds, print_machine, print_table

# isort: split
import joblib
import numpy as np
import pandas as pd

import echolet as el

if __name__ == "__main__":
    count, rng, t = int(sys.argv[1]) if sys.argv[1:] else 100, np.random.default_rng(0), np.arange(100)
    series = (50 + 5 * np.sin(t * np.pi / 6) + rng.normal(size=len(t)).cumsum() for _ in range(count))
    table = pd.concat(pd.DataFrame({"unique_id": id, "ds": t, "y": y}) for id, y in enumerate(series))
    model = el.ESNForecaster(horizon=6)
    el.tune_many(model, table[: len(t)])  # compiles
    with ThreadPoolExecutor(joblib.cpu_count()) as threads:
        works = {
            "one worker": lambda: el.tune_many(model, table, test=0.2, workers=1),
            "threads": lambda: el.tune_many(model, table, test=0.2, executor=threads),
            "processes": lambda: el.tune_many(model, table, test=0.2),
        }
        seconds = best_seconds(works, repeats=1)
    print_machine()
    print_table({"on": name, "seconds": own, "ratio": own / seconds["one worker"]} for name, own in seconds.items())
