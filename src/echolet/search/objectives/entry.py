"""The entry to the search of any objective."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from echolet._support.checks import check_choice, check_integer, check_number
from echolet._support.files import PathLike
from echolet._support.run_files import current
from echolet.runs.reading import objective_record
from echolet.runs.setup import Setup
from echolet.runs.stages import NAMES
from echolet.search.folder import open_run, stored_setup, write_summary
from echolet.search.guided.logbook import Steering
from echolet.search.objectives.calling import calling, check_objective
from echolet.search.objectives.course import Course
from echolet.search.objectives.sitting import ObjectiveSitting
from echolet.search.objectives.terms import objective_setup
from echolet.search.options import Sitting
from echolet.search.progress import progress_bar
from echolet.search.result import SearchResult
from echolet.search.run import AllFailedError
from echolet.search.runner import MAX_TRIALS
from echolet.search.setup import describe_function

_USUAL_TRIALS = 100


def minimize(
    objective: Callable[[dict[str, Any], int], Any],
    space: Mapping[str, Any] | None = None,
    *,
    method: str = "auto",
    trials: int | None = None,
    seconds: float | None = None,
    instances: int = 1,
    timeout: float | None = None,
    limits: Mapping[str, Any] | None = None,
    front: Any = None,
    size: str | None = None,
    regulariser: str | None = None,
    hold: str | Mapping[str, Any] | None = None,
    trials_per_stage: int | None = None,
    stop_after: str | None = None,
    proposal: Mapping[str, Any] | None = None,
    back_to: str | None = None,
    more_trials: int | None = None,
    workers: int = 1,
    executor: Any = None,
    path: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    random_state: int = 0,
) -> SearchResult:
    """Search for the parameters with the least ``objective(params, seed)``, and say which of them matter.

    Parameters
    ----------
    objective : function
        Returns the loss, or a dict of "loss" and further measures. A call that raises, or gives NaN, is a failed trial.
    space : dict
        Maps each name to a distribution, a list of choices or a constant. Without it, the run in ``path`` goes on as
        it was set up.
    method : {"auto", "guided", "random"}
        "auto" models the loss with a Gaussian process.
    trials, seconds : optional
        The budget, earlier sittings included and imported trials not. 100 trials unless either is given.
    instances : int
        The seeds that a trial's loss is the mean over: ``random_state``, ``random_state + 1`` and so on.
    timeout : float, optional
        The seconds after which a call is stopped, and its trial fails. The calls then run in another process.
    limits : dict, optional
        Maps a measure, a parameter or "seconds" to its most, or to a pair (least, most). The choice keeps them.
    front : name, list of names or dict, optional
        Spread the trials along the best trade-offs between the loss and these. A dict maps each to "min" or "max".
    size, regulariser, hold : str, optional
        For "guided": the parameter that is kept smallest until stage D, the one that is never frozen, and the one that
        is held until stage C. ``hold`` may be a dict of that name and its value.
    trials_per_stage, stop_after, proposal, back_to, more_trials : optional
        For "guided", as in ``tune``.
    workers : int
        Calls at a time. With more than one, each runs in a process of its own, so a crash costs only its trial.
    executor, path, overwrite, progress, random_state : optional
        As in ``tune``.

    Examples
    --------
    >>> from echolet.search import Uniform
    >>> result = minimize(lambda params, seed: (params["x"] - 2) ** 2, {"x": Uniform(-5, 5)}, trials=15)
    >>> round(result.best_params["x"])
    2
    """
    check_objective(objective)
    sitting, steering = Sitting(path, overwrite, executor, progress), Steering.of(proposal, back_to, more_trials)
    trials = None if trials is None else check_integer("trials", trials, 1, MAX_TRIALS)
    seconds = None if seconds is None else check_number("seconds", seconds, 0, above=True)
    timeout = None if timeout is None else check_number("timeout", timeout, 0, above=True)
    workers = check_integer("workers", workers, 1)
    roles = {"size": size, "regulariser": regulariser, "hold": hold, "trials_per_stage": trials_per_stage}
    terms: dict[str, Any] = {"instances": instances, "limits": limits, "front": front, "random_state": random_state}
    terms |= roles | {"method": method}
    setup = _set_up_before(sitting.folder, terms) if space is None else objective_setup(space, trials=trials, **terms)
    guided = setup.method == "guided"
    if not guided and (stop_after is not None or steering):
        raise ValueError("stop_after, proposal, back_to and more_trials are for method='guided'.")
    if stop_after is not None:
        check_choice("stop_after", stop_after, NAMES)
    most = MAX_TRIALS if guided else trials or (MAX_TRIALS if seconds else _USUAL_TRIALS)
    with (
        open_run(sitting.folder, setup, sitting.overwrite) as (store, place),
        calling(objective, workers, executor, timeout) as caller,
        progress_bar(None if most == MAX_TRIALS else most, progress) as show,
    ):
        if place is None:
            store.set_facts(setup=setup)
        course = Course(store, setup, place, stop_after)
        work, code = ObjectiveSitting(course, caller, show), describe_function(objective)
        work.check_same_objective(has_changed=store.fact("objective", code) != code)
        with course.ledger.writing():
            store.set_facts(objective=code)
            if steering:
                course.steer(steering)
        work.finish_waiting()
        work.search(most, seconds or math.inf)
        with course.ledger.writing():
            if course.open_round() is None:  # else the time ran out, and the same call goes on
                course.logbook().done()
            result = objective_record(store, SearchResult)
        if course.fault or (result.trials.status == "failed").all():
            stored = " The failures are stored. Once the cause is mended, pass overwrite=True." if place else ""
            again = " To run that stage again, pass back_to." if place else ""
            raise AllFailedError(course.fault + again if course.fault else result.verdict() + stored)
        if place:
            write_summary(place, result)
    return result


def _set_up_before(folder: Path | None, terms: dict[str, Any]) -> Setup:
    setup = folder and stored_setup(current(folder))
    if not (setup and setup.aims):
        raise ValueError("minimize needs a space, or the path of an objective's run that has one.")
    own = {"method": setup.method, "instances": setup.instances, "random_state": setup.random_state}
    for name, value in terms.items():
        if value not in ((minimize.__kwdefaults__ or {})[name], own.get(name)):
            raise ValueError(f"Without a space, the run goes on as it was set up, so {name}={value!r} cannot be given.")
    return setup
