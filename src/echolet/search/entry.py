"""The entry to every search."""

import io
from collections.abc import Mapping
from typing import Any

from sklearn.base import clone

from echolet._support.checks import check_names
from echolet._support.files import PathLike
from echolet._support.run_files import DRAFT_FOLDER, current
from echolet.models.protocols import Tunable
from echolet.reservoirs.reservoir import Reservoir, unaltered
from echolet.runs.setup import Setup
from echolet.search.folder import is_same_run, open_run, stored_setup, write_outputs
from echolet.search.options import SearchOptions, Sitting
from echolet.search.result import SearchResult
from echolet.search.run import Search
from echolet.storage import archive
from echolet.validation.losses import LossFunction


def tune(
    model: Tunable,
    *data: Any,
    space: Mapping[str, Any] | None = None,
    method: str = "auto",
    trials: int | None = None,
    seconds: float | None = None,
    trials_per_stage: int | None = None,
    stop_after: str | None = None,
    proposal: Mapping[str, Any] | None = None,
    back_to: str | None = None,
    more_trials: int | None = None,
    cv: Any = None,
    instances: int | None = None,
    loss: str | LossFunction | None = None,
    test: Any = None,
    workers: int | None = None,
    executor: Any = None,
    path: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    random_state: int = 0,
    **named_data: Any,
) -> SearchResult:
    """Search a model's parameters, and refit the best on all the data. ``model`` itself is left as it is.

    Parameters
    ----------
    model : ESNRegressor, ESNSimulator, ESNForecaster, ESNPanelForecaster, ESNClassifier or ESNSequenceRegressor
    *data
        As in the model's ``fit``, by position or by name.
    space : dict, optional
        Maps parameters of the model or its reservoir to distributions, or to lists of choices. Unless given: spectral
        radius, leak rate, input scaling, bias scaling, ridge and, if the model has no reservoir, its size. A recursive
        forecaster adds ``noise`` and ``lags`` where a quick trial shows that they may help.
    method : {"auto", "guided", "random"}
    trials : int, optional
        How many candidates to try in all. Given neither this nor ``seconds``, "auto" stops when progress ends.
    seconds : float, optional
        A time limit on the search, earlier sittings included. At least one round is run, and the refit comes on top.
        The guided method takes none.
    trials_per_stage : int, optional
        For "guided", in place of ``trials``: the trials of each of the stages A to C. 25 a parameter unless given.
    stop_after : {"A", "B", "C", "D", "E"}, optional
        For "guided": return after this stage, with the next one's space as the result's ``proposal``.
    proposal : dict, optional
        For "guided": that space with changes, or the changed entries alone, to go on with the run stopped in ``path``.
        An entry may be a bare value, and may add a parameter.
    back_to : {"A", "B", "C", "D", "E"}, optional
        For "guided": run this stage of the run in ``path`` again with new draws, and with any ``proposal``. The trials
        of the stages that are left stay in the table.
    more_trials : int, optional
        For "guided": add so many trials to the last stage that has ended, or to ``back_to``, and decide it again.
    cv : optional
        ``RollingFolds(3)`` unless given. Also a number of such folds, ``CircularFolds``, a scikit-learn splitter, or
        a list of (training rows, validation rows). Where a row is a whole sequence, the folds are
        ``StratifiedFolds(5)``. A simulator takes four folds of stretches.
    instances : int, optional
        How many random reservoirs score each candidate, seeded ``random_state``, ``random_state + 1`` and so on.
        3 unless given, and 5 for "guided".
    loss : str or function, optional
        "nrmse" (the default), "nmse", "rmse", "mse", "mae", "nmae", "smape", or ``loss(truth, predicted)``.
        For a recursive forecaster also "valid_time" or "climate".
        For a classifier: "log_loss" (the default), "brier", "error_rate", "balanced_error", or a function.
    test : float, int or data, optional
        A share or a count of the last rows, or separate data such as ``(X, y)``. The search never sees it. The chosen
        model and the baselines are scored on it before the final refit. "guided" keeps a quarter unless given this.
        Whole sequences are drawn from every class, not from the end. A panel's are the last steps of each series.
    workers : int, optional
        Threads, one a core unless given. The result does not depend on them.
    executor : optional
        A ``concurrent.futures.Executor`` or a Dask client, to score the batches in place of threads.
    path : optional
        A folder for the trials, the model and the summary. The same call on the same folder resumes.
    overwrite : bool
        Start afresh. An earlier run in ``path`` is replaced once the new one is whole.
    progress : bool
        Show a bar if standard error is a terminal.
    random_state : int
        Seeds the search and the instances. It takes the place of the reservoir's own seed.
    """
    options = SearchOptions(
        space=space,
        method=method,
        trials=trials,
        seconds=seconds,
        trials_per_stage=trials_per_stage,
        stop_after=stop_after,
        proposal=proposal,
        back_to=back_to,
        more_trials=more_trials,
        cv=cv,
        instances=instances,
        loss=loss,
        test=test,
        workers=workers,
        random_state=random_state,
    )
    return tune_data(model, data, named_data, options, Sitting(path, overwrite, executor, progress))


def tune_data(
    model: Any, data: tuple[Any, ...], named_data: dict[str, Any], options: SearchOptions, sitting: Sitting
) -> SearchResult:
    folder = sitting.folder
    model = checked_model(model, data, named_data, saved=folder is not None)
    dataset = model.dataset(*data, **named_data)
    for earlier in _resumable(sitting):  # a default space follows that of the run which is resumed
        search = Search(model, dataset, options, earlier.space if earlier else None)
        search.problem.check(search.space, options.workers if sitting.executor is None else 1)
        setup = search.setup(_notes([*data, *named_data.values()]), sitting.command)
        if is_same_run(earlier, setup):
            break
    with open_run(folder, setup, sitting.overwrite) as (store, place):
        result = search.run(setup, store, place, sitting.executor, sitting.progress)
        if place:
            if result.best_model is not None:
                write_outputs(place, store, result)
            sitting.finish(result, place)
    return result


def _resumable(sitting: Sitting) -> list[Setup | None]:
    """An unfinished replacement first, and then the folder's own run. If there is neither, None for a new one."""
    if sitting.folder is None or sitting.overwrite:
        return [None]
    begun = [stored_setup(sitting.folder / DRAFT_FOLDER), stored_setup(current(sitting.folder))]
    return [setup for setup in begun if setup] or [None]


def checked_model(model: Any, data: tuple[Any, ...], named_data: dict[str, Any], saved: bool) -> Tunable:
    """A copy. If it is to be ``saved`` and cannot be, it is refused now and not after the search."""
    kind = type(model).__name__
    if not isinstance(model, Tunable) or isinstance(model, type):
        raise ValueError(f"tune takes an Echolet model first, such as ESNForecaster(horizon=24), not {kind}.")
    check_names(named_data, [*model.data_names, *(tune.__kwdefaults__ or ())], "tune")
    if len(data) > len(model.data_names):
        raise ValueError(f"{kind} is fitted on {', '.join(model.data_names)}, but tune got {len(data)} arrays.")
    if isinstance(model.reservoir, Reservoir):
        unaltered(model.reservoir)  # a clone would drop a method that was set on the instance
    model = clone(model)
    if saved:
        archive.pack(io.BytesIO(), model)
    return model


def _notes(data: list[Any]) -> list[str]:
    """What ``read_series`` left in the pandas ``attrs`` of the data."""
    firsts = (each[0] if isinstance(each, list) and each else each for each in data)
    attrs = [each.attrs for each in firsts if hasattr(each, "attrs")]
    notes = dict.fromkeys(str(note) for own in attrs if isinstance(own.get("notes"), list) for note in own["notes"])
    return list(notes)
