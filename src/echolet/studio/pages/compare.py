"""Several runs side by side."""

from typing import Any

import flask
from flask import request

from echolet.evaluation.comparison import NETWORK
from echolet.report import comparing
from echolet.report.sections import Grid, cell, drawn
from echolet.search import SearchResult
from echolet.studio.pages.common import workspace
from echolet.studio.pages.search import number_columns
from echolet.studio.runs import read_run

pages = flask.Blueprint("compare", __name__)

_TARGETS = 4  # whose forecasts are drawn
_NO_TRADE = ("loss", "loss_error", "instances", "elapsed")


def _outcome(result: SearchResult) -> dict[str, Any]:
    facts: dict[str, Any] = {"Trials": len(result.trials), "Seconds of search": float(result.trials.elapsed.max())}
    facts["Loss of the choice"] = result.best_loss
    if test := result.comparison:
        facts |= {
            "Scored on": f"{test.rows:,} {test.kind} {test.unit}",
            "Its loss there": f"{test.loss_name}, {cell(test.scores[NETWORK].loss)}",
            "Best baseline": f"{test.best_baseline}, {cell(test.scores[test.best_baseline].loss)}",
            "Winner": test.winner,
        }
    return facts


def _side_by_side(corner: str, columns: dict[str, dict[str, Any]], marking: bool = False) -> Grid:
    """With ``marking``, the rows that differ are marked."""
    keys = dict.fromkeys(key for own in columns.values() for key in own)
    rows = [[key, *(cell(own.get(key, "")) for own in columns.values())] for key in keys]
    rows = [row for row in rows if any(row[1:])]
    return Grid([corner, *columns], rows, [row[0] for row in rows if marking and len(set(row[1:])) > 1])


@pages.get("/compare")
def view() -> str:
    runs = [read_run(workspace(), name) for name in dict.fromkeys(request.args.getlist("run"))]
    if len(runs) < 2:
        raise ValueError("Tick two or more runs in the list, and then compare them.")
    results = {run.title: run.result for run in runs if run.result}
    scored = {name: result for name, result in results.items() if len(result.contenders())}
    shared = [set(number_columns(result.trials)) - set(_NO_TRADE) for result in scored.values()]
    measures = sorted(set.intersection(*shared)) if shared else []
    against = request.args.get("against") or ("units" if "units" in measures else "seconds")
    direction = request.args.get("direction") or "min"
    forecasts = {run.title: run.findings.forecast for run in runs if run.findings.forecast}
    alike = comparing.alike_forecasts(forecasts)[:_TARGETS]
    return flask.render_template(
        "compare.html",
        runs=runs,
        outcomes=_side_by_side("Outcome", {name: _outcome(result) for name, result in results.items()}),
        choices=_side_by_side("Chosen value", {name: result.best_params for name, result in results.items()}),
        settings=_side_by_side("Setting", {name: own.setup.identity for name, own in results.items()}, marking=True),
        progress=drawn(comparing.progress_of, scored, title="Least loss so far"),
        fronts=drawn(comparing.fronts_of, scored, against, direction, title="Trade-offs"),
        forecasts=[figure for group in alike for figure in drawn(comparing.forecasts_of, *group)],
        measures=measures,
        against=against,
        direction=direction,
    )
