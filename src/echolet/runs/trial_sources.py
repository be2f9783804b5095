"""Trials from a run, a table, an Optuna study or a ReservoirPy folder, in one form."""

import io
import json
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, suggestion
from echolet._support.run_files import RUN_FILE
from echolet.runs.distributions import Choice, Integer, LogUniform, Uniform
from echolet.runs.reading import read_run
from echolet.runs.record import RunRecord
from echolet.runs.space import Params, Space, varied

R2 = "R²"
_RECORDS = ("trial", "loss", "r2", "loss_error", "instances", "status", "stage", "seconds", "error", "elapsed")
_STATES = {"failed": "failed", "fail": "failed", "screened": "screened", "pruned": "pruned"}
_UNFINISHED = ("running", "waiting")


@dataclass(frozen=True)
class Trials:
    """Attributes
    ----------
    table : DataFrame
        A row a trial. ``parameters`` names the columns that are drawn unless the user names others.
    status : array of str
        "complete", "screened", "pruned", or "failed", which takes in every loss that is not finite.
    space, kept, fixed : dict
        What is known of the sampling, what a guided stage kept, and the values that it held.
    """

    table: pd.DataFrame
    parameters: list[Any]
    loss: Array
    loss_name: str
    score: Array | None
    score_name: str
    status: np.ndarray
    maximize: bool = False
    space: Space = field(default_factory=dict)
    kept: Space = field(default_factory=dict)
    fixed: Params = field(default_factory=dict)
    chosen: Any = None


def read_trials(source: Any, *, stage: str | None = None, loss: str = "loss", score: str | None = None) -> Trials:
    if isinstance(source, str | os.PathLike) and (Path(source) / RUN_FILE).is_file():
        source = read_run(source, RunRecord)
    if isinstance(source, RunRecord):
        return _from_result(source, stage, loss, score)
    if isinstance(source, str | os.PathLike) and Path(source).is_file():
        source = _read_csv(Path(source))
    if isinstance(source, pd.DataFrame):
        is_optunas = loss == "loss" and loss not in source and {"value", "state"} <= set(source)
        return _from_table(_of_stage(source, stage), "value" if is_optunas else loss, score)
    if stage is not None:
        raise ValueError(f"stage={stage!r} is not allowed: only an Echolet run or a table with that column has stages.")
    if isinstance(source, str | os.PathLike):
        return _from_reservoirpy(Path(source), loss, score)
    if hasattr(source, "get_trials") and hasattr(source, "directions"):
        return _from_study(source, loss, score)
    raise ValueError(
        f"A {type(source).__name__} holds no trials. Give a SearchResult, a run folder, a DataFrame, a CSV file, "
        "an Optuna study or a ReservoirPy results folder."
    )


def _read_csv(file: Path) -> pd.DataFrame:
    """Without blank rows, and without a column that has no name, such as the index that pandas writes."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not text in UTF-8. Save the trials as such a CSV file.") from None
    heading, _, rows = text.lstrip().partition("\n")
    separator = max(",;\t", key=heading.count)
    decimal = "," if separator != "," and re.search(r"\d,\d", rows) else "."
    table, cells = (
        pd.read_csv(io.StringIO(text), sep=separator, decimal=decimal, skipinitialspace=True, dtype=kind)
        for kind in (None, str)
    )
    for name in table.select_dtypes(float):  # pandas may change the last digit, and so miss a choice or a bound
        table[name] = [float(str(cell).replace(",", ".")) for cell in cells[name]]
    return table.loc[:, ~table.columns.str.startswith("Unnamed: ")].rename(columns=str.strip).dropna(how="all")


def check_column(table: pd.DataFrame, argument: str, name: Any) -> None:
    if name not in list(table.columns):
        raise ValueError(f"{argument}: the trials have no column {name!r}. {suggestion(name, table.columns)}")


def _numbers(table: pd.DataFrame, argument: str, name: str) -> Array:
    check_column(table, argument, name)
    try:
        return pd.to_numeric(table[name]).to_numpy(float, na_value=math.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument}={name!r} is not a column of numbers: {error}.") from None


def _of_stage(table: pd.DataFrame, stage: str | None) -> pd.DataFrame:
    if stage is None or not len(table):
        return table
    check_column(table, "stage", "stage")
    stages = table["stage"].map(str)
    return table[stages == check_choice("stage", str(stage), list(stages.unique()))]


def _likely_parameters(table: pd.DataFrame) -> list[Any]:
    """Optuna's and scikit-learn's own tables mark their parameters with a prefix."""
    marked = [name for name in table.columns if str(name).startswith(("params_", "param_"))]
    plain = [name for name in table.columns if table[name].dtype.kind not in "mM"]
    return marked or [name for name in plain if name not in (*_RECORDS, "state")]


def _from_table(
    table: pd.DataFrame,
    loss: str,
    score: str | None,
    parameters: Sequence[Any] | None = None,
    statuses: Sequence[str] | None = None,
) -> Trials:
    if table.columns.has_duplicates:
        raise ValueError(f"The trials have two columns named {table.columns[table.columns.duplicated()][0]!r}.")
    if statuses is None:
        marker = next((name for name in ("status", "state") if name in table and name not in (parameters or ())), None)
        statuses = table[marker].tolist() if marker else [""] * len(table)
    states = np.array([str(each).lower() for each in statuses], str)
    if len(table):  # a trial that was pruned before it had a value did not fail, and has nothing to draw
        ended = ~np.isin(states, _UNFINISHED) & ~((states == "pruned") & np.isnan(_numbers(table, "loss", loss)))
        table, states = table[ended], states[ended]
    if not len(table):
        raise ValueError("There are no trials to draw yet.")
    losses = _numbers(table, "loss", loss)
    if score is None and loss != "r2" and "r2" in table:
        score = "r2"
    scores = None if score is None else _numbers(table, "score", score)
    status = np.where(np.isfinite(losses), [_STATES.get(state, "complete") for state in states], "failed")
    names = [each for each in (_likely_parameters(table) if parameters is None else parameters) if each != loss]
    score_name = R2 if str(score).lower() in ("r2", "r^2", "r²") else str(score)
    return Trials(table, [name for name in names if name != score], losses, str(loss), scores, score_name, status)


def _from_result(result: RunRecord, stage: str | None, loss: str, score: str | None) -> Trials:
    if any(each.name == stage and not each.trials for each in result.stages):
        raise ValueError(f"Stage {stage} ran no trials, so there is nothing to draw.")
    own = next((each.trials for each in result.stages if each.name == stage), None)
    table = _of_stage(result.trials, stage) if own is None else result.trials.loc[own]
    names = list(table.columns[: table.columns.get_loc("loss")])
    scored = table.dropna(axis=1, how="all") if result.setup.aims else table  # an objective need not give R^2
    trials = _from_table(scored, loss, score, [name for name in names if name in scored])
    trials = replace(trials, space=result.setup.space, loss_name=result.setup.loss_name if loss == "loss" else loss)
    if record := next((each for each in result.stages if each.name == stage), None):
        space = result.setup.space | record.space
        own = [name for name in trials.parameters if name in record.space]
        return replace(trials, parameters=own, space=space, kept=record.kept, fixed=record.fixed, chosen=record.chosen)
    if stage is None:
        moving = [name for name in trials.parameters if name in varied(result.setup.space)]
        return replace(trials, parameters=moving or trials.parameters, chosen=chosen_trial(result))
    return trials


def chosen_trial(result: RunRecord) -> int | None:
    """The number of the trial that the search settled on, if it has finished."""
    if not result.best_params:
        return None
    if result.stages:
        return result.stages[-1].chosen
    table = result.trials
    numbers = table.index[(table.loss == result.best_loss) & (table.status == "complete")]
    return int(numbers[0]) if len(numbers) else None


def _from_study(study: Any, loss: str, score: str | None) -> Trials:
    """Objectives are named by the study's metric names, or else "value", or "values_0", "values_1" and so on."""
    count = len(study.directions)
    objectives = list(study.metric_names or (["value"] if count == 1 else [f"values_{k}" for k in range(count)]))
    ran = study.get_trials(deepcopy=False)
    space: dict[str, list[Any]] = {}
    for trial in ran:
        for name, each in trial.distributions.items():
            space.setdefault(name, []).append(each)
    objectives = [f"{name} (objective)" if name in space else name for name in objectives]
    if loss == "loss" and loss not in objectives:
        if count > 1:
            raise ValueError(f"The study has {count} objectives. Name one as loss: {', '.join(objectives)}.")
        loss = objectives[0]
    rows, states = [], []
    for trial in ran:
        values = dict(zip(objectives, trial.values or [math.nan] * count, strict=True))
        rows.append({**trial.user_attrs, **trial.params, **values})
        states.append("screened" if trial.user_attrs.get("status") == "screened" else trial.state.name)
    trials = _from_table(pd.DataFrame(rows, [trial.number for trial in ran]), loss, score, list(space), states)
    maximize = loss in objectives and study.directions[objectives.index(loss)].name == "MAXIMIZE"
    return replace(trials, maximize=maximize, space={name: _distribution(each) for name, each in space.items()})


def _distribution(used: list[Any]) -> Any:
    """One that spans all those which a study has used for a parameter."""
    last = used[-1]
    if hasattr(last, "choices"):
        return Choice(last.choices)
    low, high = min(each.low for each in used), max(each.high for each in used)
    is_whole = type(last).__name__ == "IntDistribution"
    if low == high:
        return Choice([low])
    if last.step is None:
        return (LogUniform if last.log else Uniform)(low, high)
    if is_whole and last.step == 1:
        return Integer(low, high, last.log)
    if math.isclose(low / last.step, round(low / last.step)):
        return Uniform(low, high, last.step)
    return Choice([low + count * last.step for count in range(round((high - low) / last.step) + 1)])


def _from_reservoirpy(folder: Path, loss: str, score: str | None) -> Trials:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder, nor a file.")
    files = sorted((folder / "results" if (folder / "results").is_dir() else folder).glob("*.json"))
    if not files:
        raise ValueError(f"{folder} holds neither an Echolet run nor ReservoirPy's results.")
    rows: list[Params] = []
    names: Params = {}
    for file in files:
        try:
            content = json.loads(file.read_text(encoding="utf-8-sig"))
            rows.append({"loss": math.nan, **content["returned_dict"], **content["current_params"]})
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{file} is not a ReservoirPy result: {type(error).__name__}, {error}.") from None
        names |= content["current_params"]
    table = pd.DataFrame(rows)
    if "start_time" in table:
        table = table.sort_values("start_time", kind="stable", ignore_index=True)
    return _from_table(table, loss, score, list(names))
