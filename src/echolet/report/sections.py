"""What the page says and draws, as plain data for the template."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import markupsafe
import numpy as np
import pandas as pd

from echolet._support.text import counted, listed
from echolet.charts.chart import Chart, chart_html
from echolet.charts.plots import draw_curves
from echolet.charts.predictions import confusion_chart
from echolet.diagnostics import memory_curve, separation_spectrum, stability, time_scales
from echolet.diagnostics.system import as_system
from echolet.report import model_charts
from echolet.report.climate_charts import FIELD_CHANNELS, draw_attractor, draw_field
from echolet.report.dependence import dependence_plot
from echolet.report.findings import Findings
from echolet.report.rebuilding import rebuilding_lines
from echolet.report.reservoir_charts import draw_memory, draw_separation, draw_time_scales
from echolet.report.search_charts import cost_chart, front_chart, influence_chart, progress_chart
from echolet.runs.aims import limits_in_words
from echolet.runs.record import RunRecord
from echolet.runs.stages import NAMES

_CHANNELS = 3  # that are drawn
_MEASURES = 4  # of an objective, that are drawn against the loss
_BEST_TRIALS = 10  # rows of their table
_FRONT_TRIALS = 30
_ERRORS = 8  # kinds of failure that are listed
_ERROR_LENGTH = 400  # characters that are quoted of each
_METHODS = {
    "auto": "The automatic method spreads its first candidates evenly, then samples near the best. Each is screened on "
    "one random reservoir, and only the finalists are scored on all of them.",
    "guided": "The guided method searches in stages, and narrows or fixes each parameter by what it has seen.",
    "random": "Candidates were drawn at random from the whole space.",
}
_OBJECTIVE_METHODS = _METHODS | {
    "auto": "The automatic method spreads its first candidates evenly. Then a Gaussian process models the loss, and "
    "chooses each next one."
}
_PHASES = {
    "imported": " came from elsewhere",
    "random": " drew from the whole space",
    "Gaussian process": " went where the model of the loss promised the most",
    "start": " scored the model as it was given, which stands unless another trial clearly beats it",
    "spread": " covered the space evenly, to find where to start",
    "CMA-ES": " were drawn round the best so far, to refine it",
    "size": " tried the best candidates at other sizes, to see whether that pays",
}
_ENSEMBLE = (
    "The model is an ensemble of small reservoirs, which hear the inputs' moving means at many time scales. The "
    "measures of one reservoir do not apply to it. The responses to a pulse show how long it remembers each input."
)
_READING = (
    "The diagonal shows the loss against each parameter, and the other panels each pair. "
    "Hover for a trial, or drag over a panel to pick out the same trials in all."
)


@dataclass(frozen=True)
class Figure:
    """A chart with its headings taken out, so that the page can wrap them. Without ``html``, the notes say why."""

    title: str
    notes: list[str]
    html: str = ""


@dataclass(frozen=True)
class Grid:
    """A table of text. The first column names the rows."""

    header: list[str]
    rows: list[list[str]]
    marked: list[str] = field(default_factory=list)


def drawn(draw: Callable[..., Chart], *arguments: Any, title: str = "", note: str = "", **options: Any) -> list[Figure]:
    """The one figure. If there is nothing to draw: the reason under ``title``, or nothing if there is no title."""
    try:
        chart = draw(*arguments, **options)
    except ValueError as error:
        return [Figure(title, [str(error)])] if title else []
    notes = [note, *chart.notes] if note else chart.notes
    return [Figure(chart.title, notes, markupsafe.Markup(chart_html(chart, heading=False)))]


def cell(value: Any) -> str:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, float):
        return "\N{EN DASH}" if np.isnan(value) else f"{value:.4g}".replace("inf", "\N{INFINITY}")
    return str(value)


def _grid(table: pd.DataFrame, corner: str, marked: Sequence[str] = ()) -> Grid:
    return Grid([corner, *map(str, table.columns)], [list(map(cell, row)) for row in table.itertuples()], list(marked))


def verdict(result: RunRecord, found: Findings) -> dict[str, Any]:
    scores = None
    if found.scores is not None:
        named = found.scores.rename(columns=lambda name: "R²" if name == "r2" else _loss_label(name))
        scores = _grid(named.apply(_aligned), f"On the {found.kind} {found.unit}", [found.network])
    return {"text": result.verdict(), "choices": found.choices, "scores": scores}


def _aligned(column: pd.Series) -> pd.Series:
    """With the same decimals in every row, where the values are alike in size."""
    sizes = column.abs()
    if not sizes.between(1e-4, 1e9).all() or sizes.max() > 1000 * sizes.min():
        return column
    return column.map(f"{{:,.{max(0, 3 - int(np.floor(np.log10(sizes.min()))))}f}}".format)


def _loss_label(name: str) -> str:
    return name.upper() if len(name) <= 5 else name


def predictions(found: Findings) -> dict[str, Any]:
    channels = range(min(len(found.channels), _CHANNELS))
    coverage = ""
    if found.coverage is not None:
        coverage = f"On the {found.kind} rows, the 90% interval held {found.coverage:.0%} of the values."
    figures = [] if found.labels is None else drawn(confusion_chart, *found.labels)
    figures += [figure for curves in found.curves for figure in drawn(draw_curves, curves)]
    for channel in () if found.curves else channels:
        figures += drawn(model_charts.forecast_of, found, channel, note=coverage)
        figures += drawn(model_charts.predictions_of, found, channel)
    figures += [figure for curves in found.drivers for figure in drawn(draw_curves, curves)]
    errors = drawn(model_charts.horizon_of, found)
    for channel in () if found.unit == "steps" else channels:  # a panel's errors have no one time axis
        errors += drawn(model_charts.residuals_of, found, channel)
    note = f"The first {_CHANNELS} of {len(found.channels):,} columns are drawn. The scores cover them all."
    notes = [note] if len(found.channels) > _CHANNELS else []
    if (own := found.predictions) and not found.curves and 1 < len(own.times) < own.rows - own.truth.shape[1]:
        notes.append(f"The charts use {len(own.times):,} times from across the {own.rows:,} {found.kind} rows.")
    return {"figures": figures, "errors": errors, "note": " ".join(notes)}


def climate(found: Findings) -> dict[str, Any] | None:
    if (own := found.climate) is None:
        return None
    names, values = ("Distribution", "Power spectrum", "Spread"), (own.distribution, own.spectrum, own.spread)
    distances = zip(names, values, own.tolerances, strict=True)
    draw = draw_field if own.data.shape[1] >= FIELD_CHANNELS else draw_attractor
    return {
        "text": own.meaning,
        "measures": {
            f"{name}: distance, and the most allowed": f"{cell(v)}, {cell(most)}" for name, v, most in distances
        },
        "figures": drawn(draw, own, found.channels, False) + drawn(draw, own, found.channels, True),
    }


def _tally(result: RunRecord) -> str:
    trials = result.trials
    if trials.empty:
        return "No trial has ended yet."
    counts, instances = trials.status.value_counts(), counted(result.setup.instances, "random reservoir")
    kinds = {"complete": f"scored in full on {instances}", "screened": "only screened", "failed": "failed"}
    if result.setup.aims:
        seeds = f" on {result.setup.instances:,} seeds" if result.setup.instances > 1 else ""
        kinds |= {"complete": f"scored{seeds}", "waiting": "without a result yet"}
    parts = listed([f"{counts[name]:,} {words}" for name, words in kinds.items() if name in counts])
    seconds = f" in {max(trials.elapsed.max(), 0.1):,.1f} s" if trials.elapsed.notna().any() else ""
    text = f"{counted(len(trials), 'trial')}{seconds}: {parts}."
    losses = trials.loss[np.isfinite(trials.loss)]
    if len(losses) > 1 and losses.nunique() == 1:
        text += " Every trial with a score has the same loss, so the search could not tell the candidates apart."
    return text


def _best_trials(result: RunRecord) -> Grid | None:
    trials = result.contenders() if result.setup.aims else result.trials[np.isfinite(result.trials.loss)]
    if trials.empty:
        return None
    best = trials.sort_values(["status", "loss"], kind="stable").head(_BEST_TRIALS)  # complete, then screened
    return _trial_grid(result, best)


def _measures(result: RunRecord) -> list[str]:
    """What an objective gave beside its loss."""
    columns = list(result.trials.columns)
    further = ["r2", *columns[columns.index("elapsed") + 1 :]] if result.setup.aims else []
    return [name for name in further if result.trials[name].notna().any()]


def _trial_grid(result: RunRecord, trials: pd.DataFrame) -> Grid:
    names = list(trials.columns[: trials.columns.get_loc("loss")])
    table = trials[["loss", *(_measures(result) if result.setup.aims else ["status"]), *names]]
    table = table.rename(columns={"loss": "Loss" if result.setup.aims else _loss_label(result.setup.loss_name)})
    return _grid(table, "Trial", [cell(trial) for trial in trials.index[trials.loss == result.best_loss][:1]])


def _trade_offs(result: RunRecord) -> dict[str, Any] | None:
    """The search's own front or limits, and then the loss against each other measure."""
    if (aims := result.setup.aims) is None:
        return None
    figures = drawn(front_chart, result) if aims.front or aims.limits else []
    others = [name for name in _measures(result) if name not in (aims.front or aims.limits)]
    measures = [
        figure
        for name in others[:_MEASURES]
        for figure in drawn(front_chart, result, {name: "max" if name == "r2" else "min"})
    ]
    front = _trial_grid(result, result.front().head(_FRONT_TRIALS)) if figures and aims.front else None
    return {"figures": figures, "front": front, "measures": measures} if figures or measures else None


def _phases(trials: pd.DataFrame) -> list[str]:
    phases = trials.groupby("stage", sort=False).loss.agg(["size", "min"])
    return [
        f"{name}: {counted(size, 'trial')}{_PHASES.get(name, '')}."
        + (f" The lowest loss was {cell(lowest)}." if np.isfinite(lowest) else "")
        for name, size, lowest in phases.itertuples()
        if len(phases) > 1
    ]


def _dependence(result: RunRecord, stage: str | None = None) -> list[Figure]:
    first = not result.stages or stage == result.stages[0].name
    title = "Dependence plot" if stage is None else f"Dependence plot of stage {stage}"
    return drawn(lambda: dependence_plot(result, stage=stage, title=title), title=title, note=_READING if first else "")


def _stages(result: RunRecord) -> list[dict[str, Any]]:
    """Each stage that has ended, then the trials that belong to none of those."""
    stages = [
        {
            "heading": stage.summary().partition("\n")[0],
            "decisions": [decision.sentence for decision in stage.decisions],
            "figures": _dependence(result, stage.name) if len(stage.trials) > 1 else [],
        }
        for stage in result.stages
    ]
    ended = {stage.name for stage in result.stages}
    rest = result.trials.drop([trial for stage in result.stages for trial in stage.trials])
    for name in (name for name in rest.stage.unique() if name not in ended):
        heading = f"Stage {name}: under way" if name in NAMES else f"Stage {name}"  # such as "B, left at trial 191"
        heading = "Imported trials" if name == "imported" else heading
        stages.append({"heading": heading, "decisions": [], "figures": _dependence(result, name)})
    return stages


def _failures(trials: pd.DataFrame) -> dict[str, Any] | None:
    failed = trials[trials.status == "failed"]
    if failed.empty:
        return None
    groups = sorted(failed.groupby(failed.error.fillna("No reason was recorded.")), key=lambda pair: -len(pair[1]))
    names = trials.columns[: trials.columns.get_loc("loss")]
    kinds = [
        {
            "count": counted(len(own), "trial"),
            "error": str(error)[:_ERROR_LENGTH] + ("…" if len(str(error)) > _ERROR_LENGTH else ""),
            "example": f"trial {own.index[0]}: " + ", ".join(f"{name}={cell(own[name].iloc[0])}" for name in names),
        }
        for error, own in groups[:_ERRORS]
    ]
    rest = sum(len(own) for _, own in groups[_ERRORS:])
    return {"kinds": kinds, "rest": f"{counted(rest, 'more trial')} failed for other reasons." if rest else ""}


def search(result: RunRecord) -> dict[str, Any]:
    trials, guided = result.trials, result.setup.method == "guided"
    scored, aims = bool(np.isfinite(trials.loss).any()), result.setup.aims
    methods, order = _METHODS, "By validation loss."
    if aims:
        methods = _OBJECTIVE_METHODS
        order = f"By loss, among those with {limits_in_words(aims.limits)}." if aims.limits else "By loss."

    def figure(draw: Callable[..., Any], title: str) -> list[Figure]:
        return drawn(draw, result, title=title) if scored else []

    return {
        "text": f"{_tally(result)} {methods.get(result.setup.method, '')}",
        "order": order,
        "trade_offs": _trade_offs(result),
        "parameters": {name: cell(value) for name, value in result.best_params.items()},
        "overview": figure(progress_chart, "Best loss over time") + figure(influence_chart, "Parameter influence"),
        "stages": _stages(result) if guided else [],
        "phases": [] if guided else _phases(trials),
        "dependence": _dependence(result) if scored and not guided else [],
        "cost": figure(cost_chart, "" if aims else "Loss against size and cost"),
        "screened": bool((trials.status == "screened").any()),
        "best": _best_trials(result),
        "failures": _failures(trials),
    }


def _time_scales(result: RunRecord) -> list[Figure]:
    try:
        scales = time_scales(result.best_model)
    except ValueError:  # it kept no one series, or too short a one
        return []
    note = f"On a stretch of its training input: where that varies, and how much its state holds. {scales.meaning}"
    return drawn(draw_time_scales, scales, title="Time scales", note=note)


def reservoir(result: RunRecord) -> dict[str, Any]:
    if result.best_model is None:
        return {"text": "No reservoir has been chosen."}
    if getattr(result.best_model.fitted_, "outset", None):
        return {"text": _ENSEMBLE}
    try:
        system = as_system(result.best_model, None, 0)
        spectrum = separation_spectrum(system, lags=min(10, len(system.drive) - 1))
        memory, dynamics = memory_curve(system), stability(system)
    except ValueError as error:
        return {"text": f"The reservoir could not be measured. {error}"}
    units = counted(system.units, f"{system.activation} unit")
    inputs = system.drive.shape[1]
    probed = f" through {inputs:,} inputs, and probed on the first" if inputs > 1 else ""
    separation = f"How far the state moves for each pattern of recent inputs; flatter is more even. {spectrum.meaning}"
    recall = f"How well each past input can be read back from the state. {memory.meaning}"
    if not dynamics.echo_state:
        recall += " This reservoir is slow to forget its start, or never does, which can hide what it holds."
    return {
        "text": f"{units}, driven by {system.source}{probed}.",
        "figures": drawn(draw_separation, spectrum, title="Separation spectrum", note=separation)
        + drawn(draw_memory, memory, title="Memory curve", note=recall)
        + _time_scales(result),
        "stability": f"Whether the reservoir forgets where it started. {dynamics.meaning}",
        "measures": {
            "Lyapunov exponent": cell(dynamics.lyapunov_exponent),
            "Echo-state test": {True: "passed", False: "failed", None: "undecided"}[dynamics.echo_state],
            "Saturation": f"{dynamics.saturation:.0%}",
        },
    }


def _split(result: RunRecord, found: Findings) -> str:
    setup = result.setup
    split = f"The search saw all {setup.rows:,} rows. None was kept for a test."
    if tested := setup.rows - setup.search_rows:
        split = f"The search saw the first {setup.search_rows:,} rows. The last {tested:,} were kept for the test."
    if found.unit == "sequences":
        kept = f"{tested:,} drawn from all" if tested else "none"
        split = f"Of {setup.rows:,} sequences, {kept} were kept for a test."
    if found.unit == "steps" and tested:
        split = f"The last {tested:,} steps of each series were kept for the test, which forecast from before them."
    if tested and result.best_params:
        split += " The chosen model was then fitted on all rows."
    return split


def record(result: RunRecord, found: Findings) -> dict[str, Any]:
    setup = result.setup
    facts = {
        "Data": setup.identity.get("data"),
        "Split": None if setup.aims else _split(result, found),
        "Limits": setup.identity.get("limits"),
        **{name.capitalize(): setup.identity.get(name) for name in ("folds", "loss")},
        "Space": "\n".join(f"{name}: {each}".replace(", step=None", "") for name, each in setup.space.items()),
        "Seed": str(setup.random_state),
        "Versions": ", ".join(f"{name} {version}" for name, version in setup.versions.items()),
    }
    code = None if result.best_model is None else rebuilding_lines(result, found.channels)
    return {"notes": setup.notes, "facts": facts, "command": setup.command, "code": code}
