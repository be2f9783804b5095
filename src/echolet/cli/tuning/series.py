"""Tuning on one series, or on the records of one system."""

from typing import Any

import pandas as pd

import echolet as el
from echolet._support.arrays import as_table
from echolet.cli.reader import note
from echolet.cli.records import read_records
from echolet.cli.tuning.destination import destination
from echolet.cli.tuning.request import Request
from echolet.cli.tuning.roles import Roles, forecaster
from echolet.cli.tuning.running import search_one
from echolet.data.reading.columns import find_columns
from echolet.models.regressor.sampling import extra_rows

_OWN_TIMES = "Rows without inputs lie between the inputs' steps; a measurement there counts for the step it falls in."


def tune_series(request: Request, records: list[pd.DataFrame], options: dict[str, Any]) -> None:
    roles = Roles.of(request, records[0])
    model = _model(request, roles)
    folder = destination(request, roles.targets)
    note(records[0], roles.sentence())

    def arguments(frames: list[pd.DataFrame]) -> tuple[Any, ...]:
        each = [_arguments(frame, roles, request.task) for frame in frames]
        return tuple(map(list, zip(*each, strict=True))) if len(each) > 1 else each[0]

    data = arguments(records)
    test: Any = request.test_size
    if test is None:
        test = arguments(list(read_records(request.read, request.test, request.id).values()))
    search_one(request, model, data, folder, options | {"test": test})


def _model(request: Request, roles: Roles) -> Any:
    if request.task == "forecast":
        return forecaster(request, roles)
    if request.task == "simulate":
        return request.sized(el.ESNSimulator())
    members = "auto" if request.members is None else request.members
    return request.sized(el.ESNRegressor(members=members, max_units=request.max_units))


def _arguments(table: pd.DataFrame, roles: Roles, task: str) -> tuple[Any, ...]:
    """The data for the model's ``fit``, with a word on what is missing from it."""
    targets, inputs, future = roles.targets, roles.inputs, roles.future
    table = table.rename(columns=dict(zip(find_columns(table, inputs + targets), inputs + targets, strict=True)))
    if task == "regress" and extra_rows(as_table(table[inputs], "X", missing=True)).any():
        note(table, _OWN_TIMES)
        return table[inputs], table[targets]
    given = table[targets].loc[: table[targets].last_valid_index() if future else None]  # later rows hold the future
    if blanks := int(given.isna().to_numpy().sum()):
        rule = "the model estimates them" if task == "forecast" else "their rows are not trained on"
        note(table, f"{blanks:,} target values are missing; {rule}.")
    if task == "forecast":
        if blanks := int(table.loc[given.index, inputs].select_dtypes("number").isna().to_numpy().sum()):
            note(table, f"{blanks:,} input values are missing; each takes the last value before it.")
        return (table[targets], table[inputs]) if inputs else (table[targets],)
    if blanks := int(table[inputs].isna().to_numpy().sum()):
        note(table, f"{blanks:,} input values are missing; the model allows for that.")
    return table[inputs], table[targets]
