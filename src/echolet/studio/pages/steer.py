"""Choosing the next space: that of a guided search's next stage, or that of a new search after any other."""

from dataclasses import dataclass
from typing import Any

import flask
from flask import request
from werkzeug.wrappers import Response

from echolet.runs.space import Space
from echolet.runs.stages import NAMES, Stage, following
from echolet.search.guided import ranges
from echolet.search.guided.logbook import Steering
from echolet.studio import proposals, steering
from echolet.studio.pages.common import CHANGING, go_to, named_run, result_of, run_page
from echolet.studio.pages.search import number_columns, plot_of
from echolet.studio.runs import Run

pages = flask.Blueprint("steer", __name__)

_STALE = (
    "Nothing was changed, because the run has moved on since this page was drawn, perhaps in another tab. "
    "This is how it stands now."
)


@dataclass(frozen=True)
class Fork:
    """A place from which the search can go on: after a guided ``stage``, or else after all its trials."""

    stage: Stage | None
    space: Space
    rows: list[proposals.Row]


def _fork(run: Run) -> Fork | None:
    if (result := run.result) is None or result.contenders().empty:
        return None
    stage, space, others, scored = None, result.setup.space, [result.setup.space], result.contenders()
    if result.setup.method == "guided":
        if not (ended := [each for each in result.stages if each.name != NAMES[-1]]):
            return None
        stage = next((each for each in ended if each.name == request.args.get("stage")), ended[-1])
        space, others = steering.space_after(run, stage), [stage.proposal, stage.space, *others]
        own = scored[scored.index.isin(stage.trials)]
        scored = own if len(own) else scored
    best = result.params_of(int(scored.index[0]))
    return Fork(stage, space, proposals.rows_of(space, others, best, has_limits=result.setup.aims is None))


def _page(run: Run, form: Any = None, **values: Any) -> str:
    result = run.result
    if result is None or result.trials.empty:
        return run_page("steer.html", run, **values)
    values["measures"] = number_columns(result.trials)
    if result.setup.method == "guided":
        values["ended"] = [each.name for each in result.stages if each.name != NAMES[-1]]
    fork = None if run.pulse.running else _fork(run)
    if fork is None:
        latest = result.trials.stage.iloc[-1] if "ended" in values else None
        return run_page("steer.html", run, figures=plot_of(run, latest), **values)
    values |= {"fork": fork, "stamp": steering.stamp(run), "entered": proposals.entered(fork.rows, form or {})}
    if stage := fork.stage:
        heading, next_name = stage.summary().partition("\n")[0], following(stage.name)
        proposed = {name: ranges.described(each) for name, each in stage.proposal.items()}
        values |= {"heading": heading, "next": next_name, "proposed": proposed}
    return run_page("steer.html", run, figures=plot_of(run, stage.name if stage else None), **values)


@pages.get("/steer")
def view() -> str:
    return _page(named_run())


def _asked(run: Run, fork: Fork, stage: str) -> tuple[Steering, str | None]:
    """The steering, and the stage to stop after."""
    action, name = request.form.get("action"), following(stage)
    if action == "more":
        return Steering.of(None, stage, request.form.get("more", 0, int)), stage
    if action == "again":
        return Steering.of(None, stage, None), stage
    space = proposals.space_from(fork.rows, request.form)
    back_to = None if name == run.next_stage else name
    return Steering.of(space, back_to, None), None if action == "finish" else name


@pages.post("/steer")
def change() -> Response | str | tuple[str, int]:
    with CHANGING:
        run = named_run()
        if run.pulse.running or request.form.get("stamp") != steering.stamp(run) or not (fork := _fork(run)):
            return _page(run, problem=_STALE), 409
        try:
            if fork.stage:
                handed = steering.steer(run, *_asked(run, fork, fork.stage.name))
            elif run.obstacle or result_of(run).setup.aims:
                handed = steering.call_in(run, proposals.space_from(fork.rows, request.form))
            else:
                name = steering.branch(run, proposals.space_from(fork.rows, request.form), "next")
                return go_to("search.view", run=name)
        except ValueError as error:
            return _page(run, request.form, problem=str(error)), 400
    if handed is None:
        return go_to("steer.view", run=run.name)
    return _page(named_run(), None if fork.stage else request.form, handed=handed)
