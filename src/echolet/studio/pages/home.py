"""The list of runs, and whether a page is out of date."""

import datetime

import flask
from flask import request

from echolet.studio.pages.common import workspace
from echolet.studio.pages.data import sources
from echolet.studio.runs import Pulse, digest, pulse, row_of

pages = flask.Blueprint("home", __name__)


def _pulses(names: list[str]) -> dict[str, Pulse]:
    return {name: pulse(workspace(), name) for name in names}


def beat(pulses: list[Pulse]) -> dict[str, str]:
    """What a page compares, to see whether it has to be drawn again."""
    return {"phase": digest([each.phase for each in pulses]), "version": digest(pulses)}


@pages.app_template_global()
def watching(pulses: list[Pulse], names: list[str]) -> dict[str, str]:
    """The attributes of a page that follows these runs, or the whole folder if there are no names."""
    address = flask.url_for("home.version", run=names)
    return {"data-watch": address} | {f"data-{name}": value for name, value in beat(pulses).items()}


@pages.app_template_filter()
def when(seconds: float) -> str:
    return f"{datetime.datetime.fromtimestamp(seconds):%d %b %Y, %H:%M}".lstrip("0") if seconds else ""


@pages.get("/")
def view() -> str:
    pulses = _pulses(workspace().runs())
    rows = sorted((row_of(workspace(), *each) for each in pulses.items()), key=lambda row: -row.changed)
    return flask.render_template("home.html", rows=rows, pulses=list(pulses.values()), **({} if rows else sources()))


@pages.get("/version")
def version() -> dict[str, str]:
    return beat(list(_pulses(request.args.getlist("run") or workspace().runs()).values()))
