"""Tuning on a long table: one model that its series share, or a search for each."""

from typing import Any

import pandas as pd

import echolet as el
from echolet.cli.reader import note
from echolet.cli.terminal import tell
from echolet.cli.tuning.destination import destination
from echolet.cli.tuning.request import Request
from echolet.cli.tuning.roles import Roles, forecaster
from echolet.cli.tuning.running import search_each, search_one
from echolet.data.reading.long import TARGET, LongTable
from echolet.models.running import refused_rows
from echolet.search.many import Job

_LARGE = 50  # series, from which tuning each by itself gets a hint
_SHARED_SETTINGS = ("horizon", "future", "holidays", "bounds", "robust", "absent")
SHARED_NEEDS = "--shared takes a long table (see --id), one --target, and a share or a count as --test."


def tune_long_table(request: Request, table: LongTable, options: dict[str, Any]) -> None:
    roles = Roles.of(request, pd.DataFrame(columns=table.columns), TARGET)
    table = table.using(roles.targets + roles.inputs + roles.static)
    if request.shared:
        _tune_shared(request, table, roles, options)
    else:
        _tune_each(request, table, roles, options)


def _tune_shared(request: Request, table: LongTable, roles: Roles, options: dict[str, Any]) -> None:
    if len(roles.targets) > 1 or request.test_size is None:
        raise ValueError(SHARED_NEEDS)
    single = forecaster(request, roles)
    folder = destination(request, roles.targets)
    frame, time = table.as_frame()
    for notice in refused_rows(table.faults):
        tell(notice)
    frame.attrs = {"notes": list(table.notes)}
    note(frame, roles.sentence())
    model = el.ESNPanelForecaster(
        id=list(table.id_parts) or str(table.id),
        time=time,
        target=roles.targets[0],
        inputs=roles.inputs or None,
        static=roles.static or None,
        workers=request.workers,
        **{name: getattr(single, name) for name in _SHARED_SETTINGS},
    )
    search_one(request, request.sized(model), (frame,), folder, options | {"test": request.test_size})


def _tune_each(request: Request, table: LongTable, roles: Roles, options: dict[str, Any]) -> None:
    if len(table.series) >= _LARGE:
        tell("Each series gets a search of its own. --shared fits one model to them all, in far less time.")
    if request.test_size is None or request.stop_after:
        raise ValueError("With many series, --test must be a share or a row count, and --stop-after is not allowed.")
    if request.back_to or request.more_trials or request.proposal:
        raise ValueError("--back-to, --more-trials and --proposal steer one search, and each series has its own.")
    job = Job(forecaster(request, roles), roles.targets, roles.inputs, request.test_size, options)
    folder = destination(request, roles.targets, many=True)
    tell(roles.sentence())
    search_each(request, job, table, folder)
