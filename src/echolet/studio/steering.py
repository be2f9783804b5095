"""Carrying a change of course out, by the means that Python has for each kind of run."""

import json
from dataclasses import dataclass

from echolet._support.files import write_text
from echolet._support.run_files import PROPOSAL_FILE
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.space import Space
from echolet.runs.stages import NAMES, Stage, following
from echolet.search import SearchResult, Study, read_space
from echolet.search.guided.logbook import Steering, write_proposal
from echolet.search.replacement import locked
from echolet.search.space_files import space_text
from echolet.studio import jobs
from echolet.studio.commands import Tune
from echolet.studio.python import Code, call, space_code
from echolet.studio.runs import Run, digest
from echolet.studio.workspace import SPACE_FILE, STEERING_FILE, plain_name

_OF_THE_GUIDED_METHOD = ("trials-per-stage", "stop-after")
_AS_BEFORE = Code("...")


@dataclass(frozen=True)
class HandOver:
    """What the user has to run, where the studio cannot."""

    sentence: str
    code: str


def _result(run: Run) -> SearchResult:
    if run.result is None:
        raise ValueError("This run has no trials to steer by.")
    return run.result


def stamp(run: Run) -> str:
    """It changes with the run's course, but not with each trial. A form that has another was drawn before a change."""
    result, file = _result(run), run.folder / PROPOSAL_FILE
    ended = [(stage.name, stage.trials[-1:]) for stage in result.stages]
    edits = file.read_bytes() if file.is_file() else None
    return digest((ended, result.proposal, sorted(set(result.trials.stage)), edits, run.pulse.phase))


def _as_in_a_file(each: Distribution | None) -> str:
    """A file makes a list of any tuple."""
    return json.dumps([type(each).__name__, each and vars(each)], default=repr)


def differences(space: Space, original: Space) -> Space:
    return {name: each for name, each in space.items() if _as_in_a_file(each) != _as_in_a_file(original.get(name))}


def space_after(run: Run, stage: Stage) -> Space:
    """That of the next stage, with the changes that have been made to it."""
    result, name = _result(run), following(stage.name)
    if later := next((each for each in result.stages if each.name == name), None):
        return stage.proposal | later.space | {key: Choice([value]) for key, value in later.fixed.items()}
    space, file = result.proposal or stage.proposal, run.folder / PROPOSAL_FILE
    return space | differences(read_space(file), space) if run.next_stage and file.is_file() else space


def steer(run: Run, steering: Steering, stop_after: str | None) -> HandOver | None:
    """A proposal is the whole space, so that it is not taken for an earlier stage's proposal given again."""
    run.workspace.check_run(run.folder)
    result, space = _result(run), dict(steering.proposal or {})
    if result.setup.aims:
        Study(path=run.folder).steer(space or None, back_to=steering.back_to, more_trials=steering.more_trials)
        going_on = call("el.minimize", Code("objective"), path=run.name, stop_after=stop_after)
        return HandOver("It is stored. A study hands out the new trials when it is asked. Or go on with:", going_on)
    if space and run.next_stage and not steering.back_to:
        with locked(run.folder):
            write_proposal(run.folder / PROPOSAL_FILE, run.next_stage, space)
    arguments = {"back_to": steering.back_to, "more_trials": steering.more_trials, "stop_after": stop_after}
    if run.obstacle:
        return _call_of_tune(run, space, arguments)
    command = run.command().replace(**arguments)
    if space:
        write_text(run.folder / STEERING_FILE, space_text(space))
        command = command.replace(proposal=run.folder / STEERING_FILE)
    jobs.start(run.workspace, run.folder, command, run.job.form if run.job else "")
    return None


def _call_of_tune(run: Run, space: Space, arguments: dict) -> HandOver:
    if space and not arguments["back_to"] and (run.folder / PROPOSAL_FILE).is_file():
        sentence = (
            f"The space is stored in {PROPOSAL_FILE}. The studio lacks the model and its data, so repeat your call:"
        )
    else:
        sentence = "Nothing has changed yet. The studio lacks the model and its data, so repeat your call with these:"
    imports, proposal = space_code(space) if space else ("", None)
    code = call("el.tune", _AS_BEFORE, path=run.name, proposal=proposal, **arguments)
    return HandOver(sentence, f"{imports}\n\n{code}".strip())


def resume(run: Run) -> None:
    """Its steering is in its store. A stage that is under way is ended, wherever the last command was to stop."""
    command = run.command()
    if run.result and (last := command.get("stop-after")):
        command = command.replace(stop_after=max(last, NAMES[min(len(run.result.stages), len(NAMES) - 1)]))
    jobs.start(run.workspace, run.folder, command, run.job.form if run.job else "")


def branch(run: Run, space: Space, word: str, **options: object) -> str:
    """Start a new run of the same command in another space, and return its name."""
    command, text = run.command().without(_OF_THE_GUIDED_METHOD).replace(**options), space_text(space)
    if _may_have_chosen_an_ensemble(_result(run), command):
        if (model := _result(run).best_model) is None:
            raise ValueError("Let this run finish first, since only then does it say which kind of model it chose.")
        command = command.replace(members=model.members)
    name = run.workspace.free_name(f"{plain_name(run.title)}-{word}")
    folder = run.workspace.new_run(name)
    write_text(folder / SPACE_FILE, text)
    jobs.start(run.workspace, folder, command.replace(space=folder / SPACE_FILE))
    return name


def _may_have_chosen_an_ensemble(result: SearchResult, command: Tune) -> bool:
    """A regressor's default search may choose one, which has no ridge. Given a space, it would take one reservoir."""
    is_regressor = result.setup.identity.get("model", "").startswith("ESNRegressor")
    return is_regressor and "ridge" not in result.setup.space and not (command.get("space") or command.get("members"))


def call_in(run: Run, space: Space) -> HandOver:
    """For a new search of a run that was begun in Python."""
    imports, code = space_code(space)
    function = "el.minimize" if _result(run).setup.aims else "el.tune"
    new = call(function, _AS_BEFORE, space=code, path=run.workspace.free_name(f"{plain_name(run.title)}-next"))
    return HandOver("The run was begun in Python, so repeat your call with this space:", f"{imports}\n\n{new}")
