"""What the views share."""

import threading
from typing import Any
from urllib.parse import urlencode

import flask
import pandas as pd
from flask import request
from werkzeug.wrappers import Response

from echolet.models.protocols import FreeRunner
from echolet.report.sections import Grid, cell
from echolet.search import SearchResult
from echolet.studio.runs import Run, kind_of, read_run
from echolet.studio.workspace import Workspace

CHANGING = threading.Lock()  # from the look at a run to its change, so that of two tabs only one acts


def workspace() -> Workspace:
    return flask.current_app.config["WORKSPACE"]


def named_run() -> Run:
    return read_run(workspace(), request.args.get("run", ""))


def result_of(run: Run) -> SearchResult:
    if run.result is None:
        raise ValueError(run.damage or f"The run {run.title} has no trials of its own to show.")
    return run.result


def driven_forecaster(run: Run) -> FreeRunner | None:
    """The run's fit, if it has drivers that are known ahead."""
    fitted = getattr(run.result and run.result.best_model, "fitted_", None)
    return fitted if isinstance(fitted, FreeRunner) and any(fitted.future) else None


def here(**changes: Any) -> str:
    """This page's address with other options. None drops one."""
    options = request.args.to_dict(flat=False) | changes | {"token": None}
    return f"{request.path}?{urlencode({name: own for name, own in options.items() if own is not None}, doseq=True)}"


def run_page(template: str, run: Run, **values: Any) -> str:
    tabs = {"result.view": "Result"}
    if driven_forecaster(run):
        tabs["result.what_if_view"] = "What if"
    if run.many is None and not run.damage:
        tabs |= {"search.view": "Search", "search.trials": "Trials", "steer.view": "Steer"}
    return flask.render_template(template, run=run, kind=kind_of(run), tabs=tabs, here=here, **values)


def go_to(view: str, **options: Any) -> Response:
    return flask.redirect(flask.url_for(view, **options), 303)


def grid(table: pd.DataFrame, corner: str | None = None) -> Grid:
    """With the digits that data needs, and dates without their midnight."""

    def text(value: Any) -> str:
        return f"{value:,.7g}" if isinstance(value, float) and pd.notna(value) else cell(value)

    labels = table.index.astype(str)
    rows = [[label, *map(text, row)] for label, row in zip(labels, table.itertuples(index=False), strict=True)]
    return Grid([corner or str(table.index.name or "Row"), *map(str, table.columns)], rows)
