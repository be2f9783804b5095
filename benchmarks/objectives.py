"""``minimize`` beside Optuna: python benchmarks/objectives.py [seeds]

It compares the least losses on made-up functions, on which the method was developed, and the cost of a stored trial.
"""

import sys
import tempfile
import time

from common import print_machine, print_table

# isort: split
import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from scipy.stats import gmean

import echolet as el
from echolet.search import Choice, Integer, LogUniform, Uniform

TRIALS, STORED_TRIALS = 100, 1000
HARTMANN_WIDTHS = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)
GLASS = np.ravel(el.data.mackey_glass(1000))


def box(count, low, high):
    return {f"x{k}": Uniform(low, high) for k in range(count)}


def point(params):
    return np.array([value for name, value in params.items() if name.startswith("x")])


def hartmann(params, seed):
    distances = np.sum(HARTMANN_WIDTHS * (point(params) - HARTMANN_CENTRES) ** 2, axis=1)
    return 3.42 - np.array([1, 1.2, 3, 3.2]) @ np.exp(-distances)


def rosenbrock(params, seed):
    x = point(params)
    return 1 + np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def rastrigin(params, seed):
    x = point(params)
    return 1 + np.sum(10 + x**2 - 10 * np.cos(2 * np.pi * x))


def ackley(params, seed):
    x = point(params)
    return 21 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def noisy_bowl(params, seed):
    x = point(params)
    noise = np.random.default_rng(int(x.sum() * 1e9)).normal(0, 0.25)
    return np.exp(noise) * (0.3 + 3 * np.sum((x[:5] - 0.3) ** 2))


def cliff(params, seed):
    x = point(params)
    return np.inf if x[0] + x[1] > 1.2 else 0.05 + np.sum((x - 0.62) ** 2) + np.floor(x[2] * 8) / 40


def mixed(params, seed):
    floor, centre = {"a": (2, 0), "b": (1, 0.7), "c": (1.5, 0.3), "d": (3, 0.5)}[params["kind"]]
    return floor + 3 * np.sum((point(params) - centre) ** 2) + abs(np.log(params["count"] / 40))


def network(params, seed):
    reservoir = el.Reservoir(**{name: value for name, value in params.items() if name != "ridge"})
    model = el.ESNRegressor(reservoir, ridge=params["ridge"]).fit(GLASS[:600], GLASS[15:615])
    return np.mean((model.predict(GLASS[600:900], history=GLASS[:600]) - GLASS[615:915]) ** 2)


NETWORK = {
    "units": Choice([20, 30, 40]),
    "spectral_radius": LogUniform(0.01, 10),
    "leak_rate": LogUniform(0.001, 1),
    "input_scaling": LogUniform(0.001, 10),
    "ridge": LogUniform(1e-12, 10),
    "activation": Choice(["tanh", "sine", "sigmoid"]),
}
OBJECTIVES = {
    "Hartmann": (hartmann, box(6, 0, 1)),
    "Rosenbrock": (rosenbrock, box(4, -2, 2.5)),
    "Rastrigin": (rastrigin, box(4, -4, 6)),
    "Ackley": (ackley, box(5, -20, 30)),
    "A noisy bowl, 7 parameters idle": (noisy_bowl, box(12, 0, 1)),
    "Steps beside a region that fails": (cliff, box(5, 0, 1)),
    "A choice, an integer and ranges": (
        mixed,
        box(3, 0, 1) | {"kind": Choice([*"abcd"]), "count": Integer(2, 500, True)},
    ),
    "A small reservoir": (network, NETWORK),
}


def suggested(trial, name, each):
    if isinstance(each, Choice):
        return trial.suggest_categorical(name, each.values)
    suggest = trial.suggest_int if isinstance(each, Integer) else trial.suggest_float
    return suggest(name, each.low, each.high, log=each.logarithmic)


def by_optuna(objective, space, trials, sampler, storage=None):
    study = optuna.create_study(sampler=sampler, storage=storage)
    study.optimize(lambda trial: objective({k: suggested(trial, k, each) for k, each in space.items()}, 0), trials)
    return study.best_value


def losses(name, seeds):
    objective, space = OBJECTIVES[name]
    ours = [
        el.minimize(objective, space, trials=TRIALS, random_state=k, progress=False).best_loss for k in range(seeds)
    ]
    theirs = [by_optuna(objective, space, TRIALS, optuna.samplers.TPESampler(seed=k)) for k in range(seeds)]
    ours, theirs = np.median(ours), np.median(theirs)
    return {"Objective": name, "Parameters": len(space), "Echolet": ours, "TPE": theirs, "Ratio": ours / theirs}


def milliseconds(work, trials):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        work(f"{folder}/run")
        return 1000 * (time.perf_counter() - start) / trials


def cost(method, sampler, trials):
    objective, space = OBJECTIVES["Hartmann"]

    def ours(path):
        el.minimize(objective, space, method=method, trials=trials, path=path, progress=False)

    def theirs(path):
        by_optuna(objective, space, trials, sampler, JournalStorage(JournalFileBackend(path)))

    times = {"Echolet, ms": milliseconds(ours, trials), "Optuna, ms": milliseconds(theirs, trials)}
    return {"Method": method, "Trials": trials, **times}


def main(seeds=6):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    print_machine()
    print_table(rows := [losses(name, seeds) for name in OBJECTIVES])
    print(f"\nThe geometric mean of the ratios is {gmean([row['Ratio'] for row in rows]):.2f}.")
    random, tpe = optuna.samplers.RandomSampler(0), optuna.samplers.TPESampler(seed=0)
    print_table([cost("random", random, STORED_TRIALS), cost("auto", tpe, TRIALS)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
