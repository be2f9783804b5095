"""Does the dominance ratio rank reservoirs by their error, and better than the spectral radius does?"""

import functools
import itertools

from common import print_table

# isort: split
import numpy as np
import pandas as pd

import echolet as el
from echolet.data import narma
from echolet.diagnostics import separation_spectrum
from echolet.theory import IID, Symmetric, moment_matrix

ENSEMBLES = {"iid": (IID, 1), "symmetric": (Symmetric, 2)}  # with the radius of a large matrix at scale 1
RADII = (0.2, 0.4, 0.6, 0.8, 0.9, 1.0, 1.2, 1.5)
SIZES = (25, 50, 100)
SEEDS = range(5)
UNITS = {"linear": ("linear", 1.0), "tanh, weak input": ("tanh", 0.1), "tanh, strong input": ("tanh", 1.0)}
TRAIN, TEST = 2000, 1000
PREDICTORS = ["Ensemble's ratio", "Own ratio, linear", "Own ratio, driven", "Radius", "Radius's distance from 1"]


def tasks(seed):
    """Each task's name, the lags that it needs, its input and its targets."""
    u, y = narma(TRAIN + TEST, random_state=seed)
    noise = np.random.default_rng(seed).uniform(-1, 1, TRAIN + TEST + 20)
    yield "Recall", 20, noise[20:], np.column_stack([noise[20 - lag : -lag] for lag in range(1, 21)])
    yield "NARMA-10", 10, u, y


@functools.cache
def expected_dominance(ensemble, lags):
    return moment_matrix(ensemble, lags).dominance


def error(reservoir, u, y):
    """Test NRMSE. All that do no better than the mean, or overflow, tie at 1."""
    try:
        model = el.ESNRegressor(reservoir, start="rest").fit(u[:TRAIN], y[:TRAIN])
        predictions = model.predict(u[TRAIN:], history=u[:TRAIN])
    except ValueError as refusal:
        if "overflowed" not in str(refusal):
            raise
        return 1.0
    with np.errstate(over="ignore"):
        return min(1.0, float(np.sqrt(np.mean((predictions - y[TRAIN:]) ** 2) / y[TRAIN:].var())))


def measurements():
    for topology, nominal, size, seed, kind in itertools.product(ENSEMBLES, RADII, SIZES, SEEDS, UNITS):
        (family, factor), (activation, strength) = ENSEMBLES[topology], UNITS[kind]
        ensemble = family(size, nominal / factor)
        reservoir = el.Reservoir(
            size,
            topology=topology,
            entry_deviation=ensemble.deviation,
            input_distribution="ones",
            input_scaling=strength,
            activation=activation,
            random_state=seed,
        ).fit([0.0])
        radius = reservoir.effective_spectral_radius_
        for task, lags, u, y in tasks(seed):
            own = separation_spectrum(reservoir, (u[:500] - u.mean()) / u.std(), lags=lags)
            values = expected_dominance(ensemble, lags), own.linear_dominance, own.dominance, radius, abs(radius - 1)
            labels = {"Task": task, "Units": kind, "topology": topology, "nominal": nominal, "size": size}
            yield labels | dict(zip(PREDICTORS, values, strict=True)) | {"error": error(reservoir, u, y)}


def correlations(frame):
    return frame[[*PREDICTORS, "error"]].corr("spearman")["error"][PREDICTORS]


def among_draws(frame):
    """The mean over the settings of the correlation among their seeds."""
    return pd.DataFrame([correlations(cell) for _, cell in frame.groupby(["topology", "nominal", "size"])]).mean()


if __name__ == "__main__":
    frame = pd.DataFrame(measurements())
    stable = frame[frame["Radius"] < 1]
    for title, rows, score in [
        ("All", frame, correlations),
        ("Radius below 1", stable, correlations),
        ("Draws of one setting", frame, among_draws),
    ]:
        groups = rows.groupby(["Task", "Units"])
        print(f"\n{title}: {len(rows) // len(groups)} reservoirs")
        print_table({"Task": t, "Units": k} | dict(score(group).dropna().round(2)) for (t, k), group in groups)
