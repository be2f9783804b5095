"""The dependence plot, the table of trials, and one trial."""

import functools
import math
from typing import Any

import flask
import pandas as pd
from flask import request
from werkzeug.wrappers import Response

from echolet.report import dependence_plot, prediction_chart, sections
from echolet.report.axes import label
from echolet.runs.aims import within
from echolet.runs.distributions import Choice
from echolet.runs.trial_sources import chosen_trial
from echolet.search.retest import can_retest, retested
from echolet.studio import steering
from echolet.studio.pages.common import CHANGING, go_to, named_run, result_of, run_page
from echolet.studio.runs import Run

pages = flask.Blueprint("search", __name__)

_PAGE_ROWS = 100
_RANGES = 2  # that the trials can be held to: as many as a panel has axes
_UNLISTED = ["error", "elapsed", "loss_error", "instances"]  # of the table's columns. A trial's own page has them.


def number_columns(trials: pd.DataFrame) -> list[str]:
    return [name for name, column in trials.items() if column.dtype.kind in "iuf" and column.notna().any()]


def plot_of(run: Run, stage: str | None) -> list[sections.Figure]:
    """As the address asks for it."""
    options = request.args
    view: dict[str, Any] = {
        "colour": options.get("colour") or None,
        "log_loss": {"log": True, "linear": False}.get(options.get("scale", "")),
        "best": options.get("best", type=float),
    }
    return sections.drawn(dependence_plot, run.result, stage=stage, title="There is no plot", **view)


@pages.get("/search")
def view() -> str:
    run = named_run()
    if run.result is None or run.result.trials.empty:
        return run_page("search.html", run)
    trials, stage = run.result.trials, request.args.get("stage") or None
    values = {"stages": trials.stage.value_counts(sort=False).to_dict(), "measures": number_columns(trials)}
    return run_page("search.html", run, figures=plot_of(run, stage), stage=stage, **values)


def _asked_for(run: Run) -> pd.DataFrame:
    result, options = result_of(run), request.args
    trials = result.trials
    if stage := options.get("stage"):
        own = next((each.trials for each in result.stages if each.name == stage), None)
        trials = trials[trials.stage == stage] if own is None else trials.loc[own]
    if status := options.get("status"):
        trials = trials[trials.status == status]
    for place in range(_RANGES):
        if not (name := options.get(f"name-{place}")):
            continue
        if name not in trials:
            raise ValueError(f"The trials have no column {name!r}.")
        if choices := options.getlist(f"choice-{place}"):
            trials = trials[trials[name].map(label).isin(choices)]
        else:
            ends = options.get(f"low-{place}", -math.inf, float), options.get(f"high-{place}", math.inf, float)
            trials = within(trials, {name: ends})
    return trials.sort_values("loss", kind="stable")


@pages.get("/trials")
def trials() -> str:
    run = named_run()
    if run.result is None or run.result.trials.empty:
        return run_page("trials.html", run)
    every, found = run.result.trials, _asked_for(run)
    first = max(request.args.get("first", 0, int), 0)
    shown = found.drop(columns=_UNLISTED).dropna(axis=1, how="all").iloc[first : first + _PAGE_ROWS]
    shown = shown[sorted(shown, key=lambda name: name != "loss")]
    rows = [[str(number), *map(sections.cell, rest)] for number, *rest in shown.itertuples()]
    table = sections.Grid(["Trial", *shown.columns], rows, [str(chosen_trial(run.result))])
    offered = {"measures": number_columns(every), "stages": every.stage.unique(), "statuses": every.status.unique()}
    paging = {"count": len(found), "first": first, "step": _PAGE_ROWS}
    return run_page("trials.html", run, table=table, ranges=range(_RANGES), **offered, **paging)


@functools.lru_cache(4)
def _predictions(run: Run, number: int) -> list[sections.Figure]:
    result = result_of(run)
    if number == chosen_trial(result):
        return run.predictions["figures"]
    return sections.drawn(lambda: prediction_chart(retested(result, number)), title="Predictions")


def _number() -> int:
    if (number := request.args.get("number", type=int)) is None:
        raise ValueError("Name a trial by its number.")
    return number


@pages.get("/trial")
def trial() -> str:
    run, number = named_run(), _number()
    result = result_of(run)
    params, row = result.params_of(number), result.trials.loc[number]
    measures = row.iloc[result.trials.columns.get_loc("loss") :].drop("error").dropna()
    is_chosen, has_failed = number == chosen_trial(result), row["status"] == "failed"
    values: dict[str, Any] = {
        "params": {name: label(value) for name, value in params.items()},
        "measures": {name: sections.cell(value) for name, value in measures.items()},
        "error": (row["error"] or "No reason was recorded.") if has_failed else None,
        "can_predict": not has_failed and result.best_model is not None and (is_chosen or can_retest(result)),
    }
    if values["can_predict"] and request.args.get("predict"):
        values["figures"] = _predictions(run, number)
    return run_page("trial.html", run, number=number, is_chosen=is_chosen, **values)


@pages.post("/trial")
def run_trial() -> Response:
    with CHANGING:
        run, number = named_run(), _number()
        space: Any = {name: Choice([value]) for name, value in result_of(run).params_of(number).items()}
        instances = result_of(run).setup.instances
        name = steering.branch(run, space, f"trial-{number}", method="random", trials=1, instances=instances)
    return go_to("result.view", run=name)
