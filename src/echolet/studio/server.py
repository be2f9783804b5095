"""The application, and serving it on this machine alone."""

import os
import secrets
import socket
import threading
import webbrowser
from importlib import resources
from typing import Any

import flask
import waitress
from werkzeug.exceptions import HTTPException

from echolet._support.files import PathLike
from echolet._support.limits import MAX_FILE_BYTES
from echolet._support.text import counted, printable
from echolet.charts.embedding import page_script
from echolet.report.sections import cell
from echolet.studio.guard import Guard
from echolet.studio.pages import compare, data, home, result, search, steer
from echolet.studio.workspace import Workspace

_LOOPBACK = "127.0.0.1"
_PORTS = range(8642, 8692)  # that are tried in turn
_LARGEST_REQUEST = MAX_FILE_BYTES + 2**16  # a file, and the form around it
_THREADS = 8  # so that a slow chart keeps no other tab waiting
# A page waits this many times as long as its last redraw took. So watching takes under 4% of the processor.
_PATIENCE = max(4, 26 // (os.cpu_count() or 1))


def create_app(folder: PathLike, guard: Guard) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config.update(WORKSPACE=Workspace(folder), MAX_CONTENT_LENGTH=_LARGEST_REQUEST)
    app.jinja_options = {"finalize": _as_text, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(cell=cell, counted=counted)
    app.jinja_env.globals.update(root=app.config["WORKSPACE"].root, patience=_PATIENCE)
    app.before_request(guard.admit)
    app.after_request(guard.protect)
    for module in home, data, result, search, steer, compare:
        app.register_blueprint(module.pages)
    app.add_url_rule("/static/chart.js", view_func=_chart_script)
    app.add_url_rule("/static/report.css", view_func=_report_style)
    for kind in HTTPException, ValueError, OSError:
        app.register_error_handler(kind, _problem)
    return app


def _as_text(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _chart_script() -> flask.Response:
    return flask.Response(page_script(), mimetype="text/javascript")


def _report_style() -> flask.Response:
    style = resources.files("echolet.report").joinpath("templates/page.css").read_bytes()
    return flask.Response(style, mimetype="text/css")


def _problem(error: Exception) -> tuple[str, int]:
    if isinstance(error, HTTPException):
        return flask.render_template("problem.html", message=error.description), error.code or 500
    return flask.render_template("problem.html", message=str(error)), 400


def _listening(port: int | None) -> socket.socket:
    for each in _PORTS if port is None else [port]:
        try:
            return socket.create_server((_LOOPBACK, each))
        except OSError as error:
            refusal = f"Cannot listen on port {each}: {os.strerror(error.errno or 0)}. Name another with --port."
    raise OSError(refusal)


class Studio:
    """It listens once it is made, and answers once it is ``run``."""

    def __init__(self, folder: PathLike, port: int | None = None, token: str | None = None) -> None:
        self._guard = Guard(token or secrets.token_urlsafe(32))
        app, listener = create_app(folder, self._guard), _listening(port)
        self._origin = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
        self.address = self._guard.address(self._origin)
        # Waitress refuses a larger request by its stated length, before it reads the body.
        limits: Any = {"threads": _THREADS, "max_request_body_size": _LARGEST_REQUEST}
        self._server = waitress.create_server(app, sockets=[listener], **limits)

    def run(self, open_browser: bool = False) -> None:
        """Until Ctrl-C."""
        if open_browser:
            address = self._guard.single_use_address(self._origin)
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        self._server.run()
