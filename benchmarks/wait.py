"""What a user waits for around a search: python benchmarks/wait.py

Commands are timed as multiples of importing pandas and numba, and a short fit as a multiple of AutoETS's.
"""

from common import best_seconds, print_machine, print_table  # isort: skip

import itertools
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsforecast.models import AutoETS

import echolet as el


def commands(folder):
    run, kernels = folder / "run", folder / "kernels"

    def python(*words):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(kernels)}
        subprocess.run([sys.executable, *words], env=environment, check=True, capture_output=True)

    def tune():
        python("-m", "echolet", "tune", "co2", "--horizon", "52", "--out", run, "--overwrite")

    weeks = itertools.count()

    def update():
        """With a week that the run has not seen."""
        date = pd.Timestamp("2002-01-05") + pd.Timedelta(weeks=next(weeks))
        (folder / "week.csv").write_text(f"date,co2\n{date:%Y-%m-%d},372.0\n")
        python("-m", "echolet", "update", run, folder / "week.csv")

    took = best_seconds({"The first `tune`": tune}, 1)
    took |= best_seconds(
        {
            "imports": lambda: python("-c", "import pandas, numba"),
            "A later one": tune,
            "`forecast DIR`": lambda: python("-m", "echolet", "forecast", run),
            "`forecast DIR --horizon 26`": lambda: python("-m", "echolet", "forecast", run, "--horizon", "26"),
        },
        5,
    )
    took |= best_seconds({"`update DIR FILE`": update}, 5)
    took["Its search alone"], imports = el.load_run(run).trials.elapsed.max(), took.pop("imports")
    return [{"Job": job, "Seconds": seconds, "Ratio": seconds / imports} for job, seconds in took.items()]


def short_fits(count=10):
    rng, months = np.random.default_rng(1), pd.date_range("2010-01-01", periods=100, freq="MS")
    season = 8 * np.cos(2 * np.pi * months.month / 12)
    series = [pd.Series(200 + season + 3 * rng.normal(size=100).cumsum(), months) for _ in range(count)]
    took = best_seconds(
        {
            "own": lambda: [el.ESNForecaster(horizon=12).fit(y).forecast_interval() for y in series],
            "peer": lambda: [AutoETS(season_length=12).fit(y.to_numpy()).predict(12, level=[90]) for y in series],
        },
        5,
    )
    own, peer = took["own"] / count, took["peer"] / count
    return {"Job": "A fit of 100 points, with intervals", "Seconds": own, "Ratio": own / peer}


if __name__ == "__main__":
    print_machine()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        print_table([*commands(Path(folder)), short_fits()])
