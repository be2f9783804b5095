"""What a table's columns are used for, and the forecaster that uses them so."""

from dataclasses import dataclass

import pandas as pd

import echolet as el
from echolet._support.compiling import compile_beside
from echolet._support.text import listed
from echolet._support.threads import checked_workers
from echolet.cli.arguments import bounds_pair
from echolet.cli.tuning.request import Request
from echolet.data.reading.columns import find_columns, find_targets
from echolet.models.forecaster.warming import compile_reservoirs


@dataclass(frozen=True)
class Roles:
    targets: list[str]
    inputs: list[str]  # those with a known future among them
    future: list[str]
    static: list[str]

    @classmethod
    def of(cls, request: Request, frame: pd.DataFrame, usual_target: str | None = None) -> "Roles":
        inputs = find_columns(frame, [*(request.inputs or []), *(request.future or [])])
        if request.task != "forecast" and not inputs:
            raise ValueError(f"Name the inputs with --inputs. The numeric columns are: {', '.join(frame.columns)}.")
        static = find_columns(frame, request.static or [])
        named = request.target or [name for name in frame.columns if name == usual_target]
        targets = find_targets(frame, named, inputs + static)
        return cls(targets, inputs, find_columns(frame, request.future or []), static)

    def sentence(self) -> str:
        return f"Using {listed(self.targets)}{f' from {listed(self.inputs)}' if self.inputs else ''}."


def forecaster(request: Request, roles: Roles) -> el.ESNForecaster:
    """Its reservoirs' kernels begin to compile beside this process, if there is a core for that."""
    assert request.horizon is not None
    model = el.ESNForecaster(
        None if request.units is None else el.Reservoir(request.units),
        horizon=request.horizon,
        strategy=request.strategy or "auto",
        future=roles.future or None,
        holidays=request.holidays,
        bounds=bounds_pair(request.bounds),
        robust=request.robust,
        absent=request.absent,
    )
    if request.strategy != "recursive" and checked_workers(request.workers) > 1:
        compile_beside(compile_reservoirs)
    return model
