"""A run's verdict and forecast, stopping and resuming it, its files, and other futures of its drivers."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

import flask
import numpy as np
import pandas as pd
from flask import request
from werkzeug.wrappers import Response

from echolet._support.run_files import FORECAST_FILE, MODEL_FILE, REPORT_FILE, TABLE_FILE, current
from echolet._support.table_files import csv_text
from echolet.charts.plots import draw_curves
from echolet.report import front_chart, progress_chart, sections
from echolet.report.page import many_page, page
from echolet.report.what_if import WhatIf, known_future, what_if
from echolet.search import ManyResult
from echolet.search.many_folder import ManyFolder
from echolet.studio import steering
from echolet.studio.pages.common import CHANGING, driven_forecaster, go_to, grid, named_run, result_of, run_page
from echolet.studio.pages.data import python_of
from echolet.studio.runs import Run
from echolet.studio.workspace import plain_name

pages = flask.Blueprint("result", __name__)

_FILES = {FORECAST_FILE: "Forecast", MODEL_FILE: "Model", TABLE_FILE: "Summary"}
_TRIALS_FILE = "trials.csv"
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_MOST_SERIES = 500  # that are listed
_REPORT_POLICY = "sandbox allow-scripts; frame-ancestors 'none'"  # it has its own too, and gets no hold of the studio


def _downloads(run: Run) -> dict[str, str]:
    files = {name: word for name, word in _FILES.items() if (current(run.folder) / name).is_file()}
    if run.result or run.many is not None:
        files[REPORT_FILE] = "Report"
    return files | {_TRIALS_FILE: "Trials"} if run.result else files


def _series(run: Run, many: ManyResult) -> dict[str, Any]:
    table = many.table.head(_MOST_SERIES).drop(columns=["scored_on", "error"]).astype(object)
    places = {str(id): f"{run.name}/{ManyFolder(run.folder).place(id)}" for id in table.index[table.rows.notna()]}
    return {"series": grid(table.where(table.notna(), "")), "places": places, "errors": many.errors}


@pages.get("/run")
def view() -> str:
    run = named_run()
    values: dict[str, Any] = {"downloads": _downloads(run) if not run.pulse.fault else {}}
    values["lead"], *values["rest"] = _SENTENCE_END.split(run.verdict)
    if run.job and run.job.form and not run.obstacle:
        values["python"] = python_of(run.command(), dict(parse_qsl(run.job.form)))
    if run.many is not None:
        values |= _series(run, run.many)
    if result := run.result:
        values |= {"verdict": sections.verdict(result, run.findings), "record": sections.record(result, run.findings)}
        if result.best_model is not None:
            values["figures"] = run.predictions["figures"] + run.predictions["errors"]
        else:
            is_traded = result.setup.aims and (result.setup.aims.front or result.setup.aims.limits)
            charts = [progress_chart, front_chart] if is_traded else [progress_chart]
            values["figures"] = [figure for chart in charts for figure in sections.drawn(chart, result)]
    return run_page("result.html", run, **values)


@pages.post("/stop")
def stop() -> Response:
    run = named_run()
    if run.job:
        run.job.stop()
    return go_to("result.view", run=run.name)


@pages.post("/resume")
def resume() -> Response:
    with CHANGING:
        if not (run := named_run()).pulse.running:
            steering.resume(run)
    return go_to("result.view", run=run.name)


def _report(run: Run) -> str:
    """It is written anew, since the folder's own may be old, or anyone's page."""
    if run.many is not None:
        return many_page(run.many.verdict(), run.many.table, run.many.errors)
    return page(result_of(run), run.findings)


def _attached(response: Response, run: Run, file: str) -> Response:
    stem = re.sub(r"[^\w-]", "_", plain_name(run.title), flags=re.ASCII)
    response.headers.set("Content-Disposition", "attachment", filename=f"{stem}-{file}")
    return response


@pages.get("/report")
def report() -> Response:
    return flask.Response(_report(named_run()), headers={"Content-Security-Policy": _REPORT_POLICY})


@pages.get("/download")
def download() -> Response:
    run, file = named_run(), request.args.get("file", "")
    if file not in _downloads(run):
        flask.abort(404, f"The run {run.title} has no {file} to download.")
    if file == REPORT_FILE:
        return _attached(report(), run, file)
    if file == _TRIALS_FILE:
        return _attached(flask.Response(csv_text(result_of(run).trials), mimetype="text/csv"), run, file)
    return _attached(flask.send_file(run.workspace.inside(current(run.folder) / file)), run, file)


def _as_text(column: pd.Series) -> str:
    return "; ".join(f"{value:.12g}" if isinstance(value, float) else str(value) for value in column)


def _changed(column: pd.Series, place: int, form: Mapping[str, str]) -> pd.Series:
    """The values as typed, or one for all steps. Numbers are then multiplied, and added to."""
    is_number, text = column.dtype.kind == "f", form.get(f"values-{place}", "").strip()
    if text and text != _as_text(column):
        words = [word.strip() for word in re.split(r"[;\s]+" if is_number else r"[;\t\n]+", text) if word.strip()]
        if len(words) not in (1, len(column)):
            raise ValueError(f"{column.name} has {len(words):,} values. Give {len(column):,}, or one for all steps.")
        column = pd.Series(words * (len(column) // len(words)), column.index, object, column.name)
    if not is_number:
        return column
    with suppress(ValueError):
        changed = column.astype(float) * float(form.get(f"times-{place}") or 1) + float(form.get(f"plus-{place}") or 0)
        if np.isfinite(changed).all():
            return changed
    raise ValueError(f"{column.name} takes numbers, with a decimal point, and with semicolons or lines between them.")


def _supposed(run: Run) -> tuple[pd.DataFrame, WhatIf]:
    if not (fitted := driven_forecaster(run)):
        raise ValueError("This run has no forecast with drivers that are known ahead.")
    future = known_future(fitted)
    for place, name in enumerate(future):
        future[name] = _changed(future[name], place, request.args)
    return future, what_if(fitted, future)


@pages.get("/what-if")
def what_if_view() -> str:
    run = named_run()
    fitted = driven_forecaster(run)
    given = known_future(fitted) if fitted else pd.DataFrame()
    values: dict[str, Any] = {"drivers": [(name, _as_text(own), own.dtype.kind == "f") for name, own in given.items()]}
    try:
        future, found = _supposed(run)
    except ValueError as error:
        return run_page("what_if.html", run, problem=str(error), **values)
    columns = [found.table]
    if found.given is not None:
        values["changes"] = (found.points - found.given).mean().to_dict()
        columns.append((found.points - found.given).add_suffix(", change"))
    columns.append(future.set_axis(found.table.index))
    values["figures"] = [figure for curves in found.curves for figure in sections.drawn(draw_curves, curves)]
    return run_page("what_if.html", run, found=found, table=grid(pd.concat(columns, axis=1)), **values)


@pages.get("/what-if.csv")
def what_if_table() -> Response:
    run = named_run()
    return _attached(flask.Response(csv_text(_supposed(run)[1].table), mimetype="text/csv"), run, "what-if.csv")
