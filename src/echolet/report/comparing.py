"""Charts of several runs together. Each takes them by name, and raises ValueError if none has anything to draw."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from echolet.charts import parts
from echolet.charts.chart import Chart
from echolet.charts.parts import GREY, Lines
from echolet.charts.sheet import Sheet
from echolet.report.findings import Forecast
from echolet.runs.record import RunRecord

Runs = Mapping[str, RunRecord]

_PAST_ROWS, _PAST_HORIZONS = 36, 3  # of history that are drawn: whichever is more
_LOG_SPAN = 10  # the ratio of losses from which their axis is logarithmic


def _loss_chart(runs: Runs, lines: dict[str, pd.Series], title: str, axis: str, **look: Any) -> Chart:
    """``lines`` has losses by their place on the axis."""
    if not (drawn := [line for line in lines.values() if len(line)]):
        raise ValueError("None of these runs has a trial to draw.")
    terms = {
        (run.setup.identity.get("data"), run.setup.identity.get("folds"), run.setup.loss_name) for run in runs.values()
    }
    sheet = Sheet(
        title, "The runs differ in their data, folds or loss, so lower need not be better." * (len(terms) > 1)
    )
    panel = Lines(sheet, drawn[0].index, axis, "Loss")
    for place, (name, line) in enumerate(lines.items()):
        if len(line):
            panel.line(name, line, **parts.look(place), **look)
    losses = pd.concat(drawn)
    if 0 < _LOG_SPAN * losses.min() < losses.max():
        parts.log_ticks(panel.axes)
    panel.legend()
    return sheet.finished()


def progress_of(runs: Runs) -> Chart:
    """The least loss so far, screened trials included."""
    lines = {}
    for name, run in runs.items():
        least = run.contenders().loss.sort_index().cummin()
        lines[name] = least[(least.diff() != 0) | (least.index == least.index.max())]
    return _loss_chart(runs, lines, "Least loss so far", "Trial", drawstyle="steps-post")


def fronts_of(runs: Runs, against: str, direction: str = "min") -> Chart:
    fronts = {name: run.front({against: direction}) for name, run in runs.items()}
    lines = {name: pd.Series(front.loss.to_numpy(), front[against].to_numpy(float)) for name, front in fronts.items()}
    return _loss_chart(runs, lines, f"Best trade-offs between the loss and {against}", against, drawstyle="steps-pre")


def alike_forecasts(forecasts: Mapping[str, Forecast]) -> list[tuple[Any, dict[str, Forecast]]]:
    """Each target, with the forecasts of it that can share a time axis."""
    groups: dict[tuple[Any, str], dict[str, Forecast]] = defaultdict(dict)
    for name, own in forecasts.items():
        for target in own.history:
            groups[target, own.values.index.dtype.kind][name] = own
    return [(target, group) for (target, _), group in groups.items()]


def forecasts_of(target: Any, forecasts: Mapping[str, Forecast]) -> Chart:
    first = next(iter(forecasts.values()))
    horizon = max(len(own.values) for own in forecasts.values())
    sheet = Sheet(f"Forecasts of {target}")
    panel = Lines(sheet, first.values.index, None, target)
    panel.line("observed", first.history[target].iloc[-max(_PAST_ROWS, _PAST_HORIZONS * horizon) :], color=GREY)
    for place, (name, own) in enumerate(forecasts.items()):
        panel.line(name, own.values.iloc[:, own.history.columns.get_loc(target)], **parts.look(place))
    panel.legend()
    return sheet.finished()
