"""From a file to a search: what was read, correcting that, and choosing the job."""

import csv
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import flask
import pandas as pd
from flask import request
from werkzeug.wrappers import Response

from echolet._support.limits import MAX_FILE_BYTES, size_text
from echolet._support.text import counted
from echolet.charts.strips import draw_strips
from echolet.data.reading.columns import describe
from echolet.data.reading.long import TARGET, LongTable, read_table
from echolet.data.reading.options import REPEATS, Options
from echolet.data.reading.sources import is_text
from echolet.data.reading.usual_job import UsualJob, usual_job
from echolet.report.sections import Figure, drawn
from echolet.studio import jobs
from echolet.studio.commands import READING, Option, Tune
from echolet.studio.pages.common import CHANGING, go_to, grid, workspace
from echolet.studio.python import as_python, reading_keywords
from echolet.studio.workspace import TABLES, plain_name, stem_of

pages = flask.Blueprint("data", __name__)

_BUNDLED = {
    "co2": "Carbon dioxide at Mauna Loa, by the week",
    "sunspots": "Sunspots, by the month",
    "sunspots-yearly": "Sunspots, by the year",
}
_OF_READING = (*READING, "order", "keep-codes", "id", "text")  # the form's fields
_LISTS = ("time", "missing")  # fields that may hold several, with semicolons between
_DATE_ORDERS = ("day-first", "month-first", "year-first")
_MOST_FILES, _MOST_COLUMNS, _DRAWN_COLUMNS = 200, 200, 4  # that are offered, and that are drawn
_END_ROWS = 5  # that are shown from each end of a table
_RAW_BYTES, _RAW_LINES = 4000, 12  # that are shown of a file which cannot be read

Form = Mapping[str, str]


@dataclass(frozen=True)
class Preview:
    """Of a long table, ``frame`` is the first series."""

    frame: pd.DataFrame
    id: str | None
    summary: str
    notes: list[str]
    usual: UsualJob
    figures: list[Figure]

    @property
    def columns(self) -> list[str]:
        """Those that can be given a role. The usual ones are among them, however many there are."""
        wanted = {*self.frame.columns[:_MOST_COLUMNS], self.usual.target}
        return [name for name in self.frame if name in wanted]


def _listed(text: str) -> list[str]:
    """A name that holds a semicolon stands in double quotes."""
    words = next(csv.reader([" ".join(text.splitlines())], delimiter=";", skipinitialspace=True))
    return [word.strip() for word in words if word.strip()]


def _reading(form: Form) -> list[Option]:
    options: list[Option] = []
    for name in READING:
        text = form.get(name, "").strip()
        options += [(name, word) for word in (_listed(text) if name in _LISTS else [text]) if word]
    switches = [form["order"]] if form.get("order") in _DATE_ORDERS else []
    return options + [(name, None) for name in switches + ["keep-codes"] * bool(form.get("keep-codes"))]


@functools.lru_cache(2)
def _preview(file: Path, changed: int, id: str | None, options: Options) -> Preview:
    table = read_table(str(file), id, options)
    if isinstance(table, LongTable):
        first, frame = next(iter(table.frames.items()))
        summary = f"{len(table.series):,} series by {table.id}. The first, {first}, has {describe(frame)}."
        faults = [f"Left out {name!r}. {fault}" for name, fault in list(table.faults.items())[:_END_ROWS]]
        id, notes, usual = id or str(table.id), [*table.notes, *frame.attrs["notes"], *faults], usual_job(frame, TARGET)
    else:
        frame, summary = table, f"{describe(table)}, in {counted(table.shape[1], 'column')}."
        notes, usual = frame.attrs["notes"], usual_job(frame)
    names = list(dict.fromkeys([usual.target, *frame.select_dtypes("number")]))[:_DRAWN_COLUMNS]
    return Preview(frame, id, summary, notes, usual, drawn(draw_strips, frame[names], "What was read"))


def _read(form: Form) -> Preview:
    file, keywords = workspace().table(form["data"]), reading_keywords(Tune("", tuple(_reading(form))))
    keywords = {name: tuple(value) if isinstance(value, list) else value for name, value in keywords.items()}
    options = Options(**keywords, categories=_listed(form.get("text", "")))
    return _preview(file, file.stat().st_mtime_ns, ",".join(_listed(form.get("id", ""))) or None, options)


def _with_defaults(form: Form, preview: Preview) -> dict[str, str]:
    usual = preview.usual
    defaults = {"task": usual.task, "horizon": str(usual.horizon), "method": "auto", "series": "shared"}
    for place, name in enumerate(preview.columns):
        driver = "future" if usual.task == "forecast" else "inputs"
        defaults[f"role-{place}"] = "target" if name == usual.target else driver if name in usual.drivers else ""
    times = preview.frame.index
    if not preview.id and times.name and times.dtype.kind in "iu" and times.diff().nunique() == 1:
        defaults["steps"] = "even"  # the command keeps such times, and the Python has to ask for them
    return defaults | dict(form)


def _command(form: Form, preview: Preview) -> Tune:
    """Fields that the chosen job and method do not have are left out."""
    task, guided = form["task"], form["method"] == "guided"
    roles = {name: form[f"role-{place}"] for place, name in enumerate(preview.columns)}
    if task != "forecast":
        roles = {name: "inputs" if role == "future" else role for name, role in roles.items()}
    if not (targets := [name for name, role in roles.items() if role == "target"]):
        raise ValueError("Choose a column as the target.")
    if task != "forecast" and "inputs" not in roles.values():
        raise ValueError("Choose at least one column as a driver.")
    for name in preview.frame.select_dtypes(exclude="number"):
        if (role := roles.get(name)) and task != ("classify" if role == "target" else "forecast"):
            raise ValueError(f"{name} holds text, which can only drive a forecast or be the target of Classify.")
    if task == "forecast" and not form["horizon"].strip():
        raise ValueError("Say how many steps to forecast.")
    options: list[Option] = [("task", task)]
    options += [(role, name) for role in ("target", "inputs", "future") for name in roles if roles[name] == role]
    fields = ["horizon", "holidays"] if task == "forecast" else []
    fields += ["method", "trials-per-stage"] if guided else ["method", "trials", "seconds"]
    values = {name: form.get(name, "").strip() for name in (*fields, "units", "instances", "test", "seed")}
    options += [option for option in values.items() if option[1] and option != ("method", "auto")]
    is_many = task == "forecast" and preview.id is not None
    if preview.id:
        options.append(("id", preview.id))
    if is_many and form["series"] == "shared":
        options.append(("shared", None))
    if guided and not (is_many and form["series"] != "shared"):
        options.append(("stop-after", "A"))
    words = [stem_of(form["data"]), targets[0], form["horizon"] if task == "forecast" else task]
    usual_name = plain_name("-".join(dict.fromkeys("-".join(words).casefold().split("-"))))
    name = form.get("name", "").strip() or workspace().free_name(usual_name)
    command = Tune(form["data"], (*options, *_reading(form), ("out", name)))
    return command.confined(workspace(), workspace().inside(name))


def python_of(command: Tune, form: Form) -> str | None:
    return as_python(command, {"categories": _listed(form.get("text", "")), "keep_steps": "steps" in form or None})


def _first_lines(name: str) -> str:
    with workspace().table(name).open("rb") as file:
        start = file.read(_RAW_BYTES)
    is_legible = is_text(start) and b"\0" not in start
    return "\n".join(start.decode(errors="replace").splitlines()[:_RAW_LINES]) if is_legible else ""


def _page(form: Form, problem: str | None = None) -> str:
    reading = {name: form[name] for name in _OF_READING if form.get(name)}
    values: dict[str, Any] = {"form": form, "reading": reading, "repeats": REPEATS, "problem": problem}
    try:
        preview = _read(form)
    except ValueError as error:
        message = str(error).replace(f"{workspace().root}/", "")
        return flask.render_template("data.html", unread=message, raw=_first_lines(form["data"]), **values)
    frame = preview.frame[preview.columns]
    ends = frame if len(frame) <= 2 * _END_ROWS else frame.iloc[[*range(_END_ROWS), *range(-_END_ROWS, 0)]]
    values |= {"form": (form := _with_defaults(form, preview)), "preview": preview, "table": grid(ends)}
    try:
        command = _command(form, preview)
        values |= {"command": str(command), "python": python_of(command, form)}
    except ValueError as error:
        values["problem"] = str(error)
    return flask.render_template("data.html", gap=_END_ROWS if len(ends) < len(frame) else None, **values)


def sources() -> dict[str, Any]:
    """What the template needs to offer data."""
    limit = {"most_bytes": MAX_FILE_BYTES, "most_words": size_text(MAX_FILE_BYTES)}
    return {"files": workspace().tables()[:_MOST_FILES], "bundled": _BUNDLED, "endings": [*TABLES, ".gz"], **limit}


@pages.get("/new")
def view() -> str:
    return _page(request.args) if request.args.get("data") else flask.render_template("new.html", **sources())


@pages.post("/upload")
def upload() -> Response:
    if not (file := request.files.get("file")):
        raise ValueError("Choose a file first.")
    with CHANGING:
        return go_to("data.view", data=workspace().keep_upload(file.filename or "", file.stream))


@pages.post("/new")
def start() -> Response | tuple[str, int]:
    try:
        with CHANGING:
            preview = _read(request.form)
            form = _with_defaults(request.form, preview)
            command = _command(form, preview)
            folder = workspace().new_run(command.get("out") or "")
            again = {name: value for name, value in form.items() if name != "name"}
            jobs.start(workspace(), folder, command, urlencode(again))
    except ValueError as error:
        return _page(request.form, str(error)), 400
    return go_to("result.view", run=workspace().name_of(folder))
