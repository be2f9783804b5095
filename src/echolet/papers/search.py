"""Hinaut and Trouvain's experiment (ICANN 2021, "Which Hype for My New Task?"), and a measure of each of its claims."""

import functools
import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, check_integer
from echolet._support.files import PathLike
from echolet._support.text import listed
from echolet.data import lorenz, mackey_glass
from echolet.models.regressor.estimator import ESNRegressor
from echolet.papers.authors_data import LORENZ_STEP, loose_lorenz, stepped_mackey_glass
from echolet.report.dependence import dependence_plot
from echolet.reservoirs import Reservoir
from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.lanes import full_batches
from echolet.runs.space import Params, Space
from echolet.search import Choice, CircularFolds, LogUniform, SearchResult, Uniform, tune
from echolet.search.problem import Problem
from echolet.search.space import draw
from echolet.validation.losses import Loss

SEARCH_STEPS = 6000
TEST_STEPS = 2000
INSTANCES = 5
SIZES = (100, 200, 400, 800)
PAPER: dict[str, dict[str, Any]] = {
    "Lorenz": {
        "spectral_radius": 0.07,
        "leak_rate": 0.96,
        "input_scaling": 1,
        "units": 400,
        "ridge": 2e-4,
        "best loss in A": 1.2e-3,
        "test NRMSE": 4.5e-4,
        "its deviation": 1e-4,
    },
    "Mackey-Glass": {
        "spectral_radius": 0.12,
        "leak_rate": 0.97,
        "input_scaling": 0.3,
        "units": 100,
        "ridge": 5e-4,
        "best loss in A": 7.8e-3,
        "test NRMSE": 9.78e-3,
        "its deviation": 4.56e-3,
    },
}
DYNAMICS: Space = {
    "spectral_radius": LogUniform(1e-2, 10),
    "leak_rate": LogUniform(1e-3, 1),
    "ridge": LogUniform(1e-9, 1e-3),
}
GENERATORS: dict[str, dict[str, Callable[[int], Array]]] = {
    "accurate": {"Lorenz": functools.partial(lorenz, step=LORENZ_STEP), "Mackey-Glass": mackey_glass},
    "authors": {"Lorenz": loose_lorenz, "Mackey-Glass": stepped_mackey_glass},
}
_PAPER_LINKS = {"connectivity": 0.6, "input_connectivity": 0.5}  # as the authors froze them
_LINKS = ("connectivity", "input_connectivity")
_SHARES = (0.01, 0.03, 0.1, 0.3, 1.0)
_FAR = 20  # steps ahead in the task that needs memory, which the paper's two hardly do
_NOT_COMPARABLE = """\
Only orders of magnitude compare. The paper states neither its data scaling nor its bias: here each channel
is scaled to [-1, 1], the bias is Echolet's default, and the readout sees only the states. The washout comes
before the folds of 2,000 rows, and stays at the smallest size, where the paper's grows with the size. The paper gives
no range for the input scaling: here it is 0.1 to 10. Echolet decides by rules where the authors judge by eye.
Of the paper's values in the table, only the input scaling on Mackey-Glass is in its supplement.
The others come from a summary of its main text, and were not checked against that text."""
_DATA_IN_WORDS = {
    "accurate": "The series are integrated accurately, so Lorenz lacks the noise of the authors'. See --data authors.",
    "authors": "The series are made as the authors' were, so Lorenz holds the noise of a loose integrator.",
}


def paper_data(task: str, ahead: int = 1, washout: int = 0, data: str = "accurate") -> tuple[Array, Array]:
    """The inputs and targets of "Lorenz" or "Mackey-Glass": a washout, the steps of the folds, and the test's."""
    steps = washout + SEARCH_STEPS + TEST_STEPS + ahead
    series = GENERATORS[check_choice("data", data, tuple(GENERATORS))][task](steps)
    seen = series[: washout + SEARCH_STEPS]
    series = 2 * (series - seen.min(axis=0)) / np.ptp(seen, axis=0) - 1
    return series[:-ahead], series[ahead:]


def paper_model(units: int) -> ESNRegressor:
    return ESNRegressor(Reservoir(units), washout=units, scale=False, include_input=False)


def paper_space(sizes: Sequence[int] = SIZES) -> Space:
    links = dict.fromkeys(_LINKS, Uniform(0.01, 1))
    return {**DYNAMICS, "input_scaling": LogUniform(0.1, 10), **links, "units": Choice(sorted(sizes))}


def paper_search(task: str, space: Space, units: int, data: str = "accurate", **options: Any) -> SearchResult:
    """``tune`` under the paper's protocol. ``units`` is the size that is searched at."""
    protocol: dict[str, Any] = {"cv": CircularFolds(3), "instances": INSTANCES, "test": TEST_STEPS}
    return tune(paper_model(units), *paper_data(task, washout=units, data=data), space=space, **protocol, **options)


def loss_at_papers_values(task: str, data: str) -> float:
    """The mean test NRMSE of a few instances with the parameters that the authors chose."""
    chosen = PAPER[task]
    units = chosen["units"]
    gains = {name: chosen[name] for name in ("spectral_radius", "leak_rate", "input_scaling")}
    inputs, targets = paper_data(task, washout=units, data=data)
    truth, losses = targets[-TEST_STEPS:].reshape(TEST_STEPS, -1), []
    for seed in range(INSTANCES):
        reservoir = Reservoir(units, **gains, random_state=seed).set_params(**_PAPER_LINKS)
        model = paper_model(units).set_params(reservoir=reservoir, ridge=chosen["ridge"])
        predicted = model.fit(inputs[:-TEST_STEPS], targets[:-TEST_STEPS]).predict(inputs)[-TEST_STEPS:]
        losses.append(Loss("nrmse").score(truth, predicted.reshape(truth.shape))[0])
    return float(np.mean(losses))


@dataclass(frozen=True)
class Reproduction:
    """Attributes
    ----------
    results : dict
        The guided search of each task.
    connectivity : DataFrame
        For each task and parameter: its share of the variation in stage A, and the least and greatest loss as it alone
        crosses its range, the others being as stage C left them.
    searches : DataFrame
        For each task and seed, the best loss of a ``grid``, of ``random`` search, and of that with the radius
        ``capped`` at 1, all of ``trials`` candidates; and the ``radius`` that the uncapped search found.
    data : {"accurate", "authors"}
        How the series were made.
    at_papers_values : dict
        For each task, the test NRMSE on these series of the parameters that the authors chose.
    """

    results: dict[str, SearchResult]
    connectivity: pd.DataFrame
    searches: pd.DataFrame
    data: str = "accurate"
    at_papers_values: dict[str, float] = field(default_factory=dict)

    def table(self) -> pd.DataFrame:
        """Echolet's values beside the paper's."""
        columns = {}
        for task, result in self.results.items():
            test = result.stages[-1].decisions[-1].facts
            ours = result.best_params | {
                "best loss in A": result.trials.loss[result.stages[0].trials].min(),
                "test NRMSE": test["mean"],
                "its deviation": test["deviation"],
            }
            columns[task, "Echolet"], columns[task, "paper"] = {name: ours[name] for name in PAPER[task]}, PAPER[task]
        return pd.DataFrame(columns)

    def figures(self) -> dict[int, Any]:
        """The paper's Figures 5 and 6 by number, as dependence plots of these searches."""
        return {
            5: dependence_plot(
                self.results["Mackey-Glass"],
                stage="C",
                parameters=["input_scaling", "ridge"],
                title="Figure 5. Mackey-Glass, stage C: input scaling",
            ),
            6: dependence_plot(self.results["Lorenz"], stage="A", title="Figure 6. Lorenz, stage A: the wide search"),
        }

    def summary(self) -> str:
        """The decisions, the table and the claims as plain text."""
        parts = [f"{task}. {stage.summary()}" for task, result in self.results.items() for stage in result.stages]
        same = listed([f"{loss:.3g} on {task}" for task, loss in self.at_papers_values.items()])
        parts += [_text(self.table()), f"With the paper's own values, the test NRMSE here is {same}."]
        parts += [_DATA_IN_WORDS[self.data], _NOT_COMPARABLE]
        parts.append(f"Claim 1: connectivity hardly matters.\n{_text(self.connectivity)}")
        trials, tasks = self.searches.trials.iloc[0], self.searches.groupby("task", sort=False)
        claims = {
            "grid": f"Claim 2: random search beats a grid. The best loss of {trials} trials, as a median over seeds:",
            "capped": "Claim 3: capping the radius at 1 can cost accuracy. Likewise, with the median radius found:",
        }
        for rival, heading in claims.items():
            table = tasks[["random", rival, "radius"] if rival == "capped" else ["random", rival]].median()
            table["random wins"] = [f"{(own.random < own[rival]).sum()} of {len(own)}" for _, own in tasks]
            parts.append(f"{heading}\n{_text(table.rename_axis(None))}")
        return "\n\n".join(parts)


def _text(table: pd.DataFrame) -> str:
    return str(table.to_string(float_format="{:.3g}".format))


def _problem(task: str, units: int, data: str = "accurate", ahead: int = 1) -> Problem:
    model, (inputs, targets) = paper_model(units), paper_data(task, ahead, units, data)
    return Problem(model, model.dataset(inputs[:-TEST_STEPS], targets[:-TEST_STEPS]), CircularFolds(3), Loss("nrmse"))


def _losses(problem: Problem, candidates: Sequence[Params], seed: int, threads: ThreadPoolExecutor) -> Array:
    """Of candidates that share their matrices, averaged over the instances."""

    def instance(number: int) -> list[float]:
        parts = full_batches(len(candidates), WIDTHS[0])
        return [outcome.loss for part in parts for outcome in problem.evaluate(candidates[part], seed + number)]

    return np.mean(list(threads.map(instance, range(INSTANCES))), axis=0)


def _sweeps(
    task: str, result: SearchResult, problem: Problem, threads: ThreadPoolExecutor
) -> dict[Any, dict[str, float]]:
    rows = {}
    chosen = {name: result.trials[name][result.stages[2].chosen].item() for name in result.best_params}
    shares = {d.names[0]: d.facts["share"] for d in result.stages[0].decisions if "share" in d.facts}
    for name in ("spectral_radius", "leak_rate", *_LINKS):
        values = _SHARES if name in _LINKS else [DYNAMICS[name].quantile(q) for q in np.linspace(0, 1, len(_SHARES))]
        losses = [_losses(problem, [chosen | {name: v}], result.setup.random_state, threads)[0] for v in values]
        rows[task, name] = {"share in A": shares.get(name, np.nan), "least loss": min(losses), "greatest": max(losses)}
    return rows


def _searches(problem: Problem, budget: int, seed: int, threads: ThreadPoolExecutor) -> dict[str, float]:
    side = max(2, int(budget ** (1 / len(DYNAMICS)) + 1e-9))
    grid = list(itertools.product(np.linspace(0, 1, side), repeat=len(DYNAMICS)))
    points = np.random.default_rng(seed).random((len(grid), len(DYNAMICS)))
    capped = DYNAMICS | {"spectral_radius": LogUniform(1e-2, 1)}
    plans: dict[str, tuple[Space, Any]] = {
        "grid": (DYNAMICS, grid),
        "random": (DYNAMICS, points),
        "capped": (capped, points),
    }
    losses = {k: _losses(problem, [draw(space, p) for p in own], seed, threads) for k, (space, own) in plans.items()}
    radius = draw(DYNAMICS, points[losses["random"].argmin()])["spectral_radius"]
    return {"trials": len(grid), **{name: own.min() for name, own in losses.items()}, "radius": radius}


def reproduce_search(
    *,
    data: str = "accurate",
    trials_per_stage: int = 125,
    sizes: Sequence[int] = SIZES,
    repeats: int = 5,
    path: PathLike | None = None,
    workers: int | None = None,
    random_state: int = 0,
    announce: Callable[[str], None] = lambda text: None,
) -> Reproduction:
    """Run the guided search on both tasks, each in a folder of ``path`` if given, and measure the three claims.

    The claims on grids and on the radius take ``repeats`` seeds, and the largest cubic grid within ``trials_per_stage``
    (at least 8 points) sets their budget. ``announce`` is told of each step as it begins. With ``data="authors"`` the
    series are made as the paper's were, and otherwise by an accurate integrator.
    """
    repeats = check_integer("repeats", repeats, 1, 1000)
    space = paper_space([check_integer("sizes", size, 1, SEARCH_STEPS // 2) for size in sizes])
    units, results, searches = min(sizes), {}, []
    sweeps: dict[tuple[str, str], dict[str, float]] = {}
    for task in PAPER:
        announce(f"Running the stages on {task}.")
        folder = None if path is None else Path(path) / task.lower()
        options = {"trials_per_stage": trials_per_stage, "workers": workers, "random_state": random_state}
        results[task] = paper_search(task, space, units, data, method="guided", path=folder, **options)
    with threadpool_limits(1), ThreadPoolExecutor(workers or joblib.cpu_count()) as threads:
        for task, ahead in (("Lorenz", 1), ("Mackey-Glass", 1), ("Mackey-Glass", _FAR)):
            label = task if ahead == 1 else f"{task}, {ahead} ahead"
            announce(f"Measuring the claims on {label}.")
            problem = _problem(task, units, data, ahead)
            if ahead == 1:
                sweeps |= _sweeps(task, results[task], problem, threads)
            for seed in range(random_state, random_state + repeats):
                searches.append({"task": label, "seed": seed, **_searches(problem, trials_per_stage, seed, threads)})
    at_papers_values = {task: loss_at_papers_values(task, data) for task in PAPER}
    return Reproduction(results, pd.DataFrame(sweeps).T, pd.DataFrame(searches), data, at_papers_values)
