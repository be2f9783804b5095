"""System identification with ``echolet tune --task regress``, beside linear models.

python benchmarks/identification.py DATA_FOLDER    # holds cascaded_tanks.csv and gas_furnace.csv
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

from common import print_table

# isort: split
import numpy as np
import pandas as pd

import echolet as el
from echolet.cli import main

SEEDS = range(5)


def simulate_arx(train, u, order):
    """Fit y[t] on the last ``order`` outputs and inputs by least squares, and run it on ``u`` from the mean."""
    centre, (own_u, own_y) = train.mean(), (train - train.mean()).to_numpy().T
    rows = [np.r_[own_y[t - order : t], own_u[t - order : t + 1]] for t in range(order, len(train))]
    coef = np.linalg.lstsq(np.array(rows), own_y[order:])[0]
    u, y = np.r_[np.zeros(order), u - centre.u], np.zeros(order + len(u))
    for t in range(order, len(u)):
        y[t] = coef @ np.r_[y[t - order : t], u[t - order : t + 1]]
    return y[order:] + centre.y


def best_order(train):
    """By the simulation error on the last quarter of the training rows."""
    cut = len(train) * 3 // 4
    return min(range(1, 11), key=lambda n: np.mean((simulate_arx(train[:cut], train.u, n) - train.y)[cut:] ** 2))


def measure(name, train, test):
    """``test`` is a second record, or a count of the last rows of ``train``."""
    separate, comparisons = isinstance(test, pd.DataFrame), []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        train.to_csv("train.csv", index=False)
        if separate:
            test.to_csv("test.csv", index=False)
        for seed in SEEDS:
            words = f"tune train.csv --task regress --inputs u --loss rmse --seed {seed} --out run{seed} --test"
            with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
                main([*words.split(), "test.csv" if separate else str(test)])
            comparisons.append(el.load_run(f"run{seed}").comparison)
    first = comparisons[0]
    seen, record = (train, test) if separate else (train[:-test], train)
    rows, order = first.times.to_numpy() - separate * len(train), best_order(seen)
    network = [each.scores["echo state network"].rmse for each in comparisons]
    return {
        "system": name,
        "scored rows": len(rows),
        "network": f"{np.median(network):.3f} ({min(network):.3f} to {max(network):.3f})",
        **{name: scores.rmse for name, scores in list(first.scores.items())[1:]},
        "ARX": float(np.sqrt(np.mean((simulate_arx(seen, record.u, order) - record.y).iloc[rows] ** 2))),
        "its order": order,
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tanks, furnace = (pd.read_csv(Path(sys.argv[1], name)) for name in ("cascaded_tanks.csv", "gas_furnace.csv"))
    records = (tanks[[f"u{part}", f"y{part}"]].set_axis(["u", "y"], axis=1) for part in ("Est", "Val"))
    print_table([measure("cascaded tanks", *records), measure("gas furnace", furnace.set_axis(["u", "y"], axis=1), 96)])
