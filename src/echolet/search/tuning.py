"""The entry to every search."""

import functools
import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib
from sklearn.base import clone, is_classifier

from echolet._checks import check_choice, check_flag, check_integer, check_names, check_number
from echolet._files import PathLike
from echolet.models import archive
from echolet.models.base import Model
from echolet.models.dataset import Dataset
from echolet.models.pooled.model import PooledModel
from echolet.models.regressor import ESNRegressor
from echolet.search.auto import auto_search
from echolet.search.comparison import Comparison, compare, split_test
from echolet.search.folder import open_run, write_outputs
from echolet.search.guided.outline import FEWEST_PER_STAGE, outline
from echolet.search.guided.records import NAMES
from echolet.search.guided.stages import FRESH_INSTANCES, Guide
from echolet.search.guided.steering import Logbook
from echolet.search.pooled import PooledProblem, cautious_search, class_loss
from echolet.search.problem import Problem
from echolet.search.progress import progress_bar
from echolet.search.result import SearchResult
from echolet.search.runner import MAX_TRIALS, Runner
from echolet.search.sampling import random_search
from echolet.search.setup import Setup, identify, versions
from echolet.search.space import Params, checked_space, default_space
from echolet.search.trial import Trial
from echolet.search.workers import hire
from echolet.validation.folds import RollingFolds, StratifiedFolds
from echolet.validation.losses import Loss, LossFunction

_FRESH = 5
_INSTANCES, _GUIDED_INSTANCES, _GUIDED_TEST = 3, 5, 0.25


class AllFailedError(ValueError):
    """No trial gave a finite loss."""


def tune(
    model: Model,
    *data: Any,
    space: Mapping[str, Any] | None = None,
    method: str = "auto",
    trials: int | None = None,
    seconds: float | None = None,
    trials_per_stage: int | None = None,
    stop_after: str | None = None,
    proposal: Mapping[str, Any] | None = None,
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
    model : ESNRegressor, ESNForecaster, ESNClassifier or ESNSequenceRegressor
    *data
        As in the model's ``fit``, by position or by name.
    space : dict, optional
        Maps parameters of the model or its reservoir to distributions, or to lists of choices. Unless given: spectral
        radius, leak rate, input scaling, bias scaling, ridge and, if the model has no reservoir, its size.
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
    cv : optional
        ``RollingFolds(3)`` unless given. Also a number of such folds, ``CircularFolds``, a scikit-learn splitter, or
        a list of (training rows, validation rows). Where a row is a whole sequence, the folds are
        ``StratifiedFolds(5)``.
    instances : int, optional
        How many random reservoirs score each candidate, seeded ``random_state``, ``random_state + 1`` and so on.
        3 unless given, and 5 for "guided".
    loss : str or function, optional
        "nrmse" (the default), "nmse", "rmse", "mse", "mae", "nmae", "smape", or ``loss(truth, predicted)``.
        For a classifier: "log_loss" (the default), "brier", "error_rate", "balanced_error", or a function.
    test : float, int or data, optional
        A share or a count of the last rows, or separate data such as ``(X, y)``. The search never sees it. The chosen
        model and the baselines are scored on it before the final refit. "guided" keeps a quarter unless given this.
        Whole sequences are drawn from every class, not from the end.
    workers : int, optional
        Threads, one a core unless given. The result does not depend on them.
    executor : optional
        A ``concurrent.futures.Executor`` or a Dask client, to score the batches in place of threads.
    path : optional
        A folder for the trials, the model and the summary. The same call on the same folder resumes.
    overwrite : bool
        Discard an earlier run in ``path``.
    progress : bool
        Show a bar if standard error is a terminal.
    random_state : int
        Seeds the search and the instances. It takes the place of the reservoir's own seed.
    """
    if not isinstance(model, Model):
        raise ValueError(
            f"tune takes an Echolet model first, such as ESNForecaster(horizon=24), not {type(model).__name__}."
        )
    check_names(named_data, [*model._data_names, *(tune.__kwdefaults__ or ())], "tune")
    if len(data) > len(model._data_names):
        raise ValueError(
            f"{type(model).__name__} is fitted on {', '.join(model._data_names)}, but tune got {len(data)} arrays."
        )
    model = clone(model)
    if path is not None and isinstance(model, ESNRegressor):
        model._check_saveable()  # now, and not after the search
    method = check_choice("method", method, ("auto", "guided", "random"))
    guided = method == "guided"
    trials = None if trials is None else check_integer("trials", trials, 1, MAX_TRIALS)
    seconds = None if seconds is None else check_number("seconds", seconds, 0, above=True)
    _check_guided(method, trials, seconds, trials_per_stage=trials_per_stage, stop_after=stop_after, proposal=proposal)
    usual_instances, test = (
        (_GUIDED_INSTANCES, _GUIDED_TEST if test is None else test) if guided else (_INSTANCES, test)
    )
    instances = usual_instances if instances is None else check_integer("instances", instances, 1, 1000)
    workers = joblib.cpu_count() if workers is None else check_integer("workers", workers, 1, 1024)
    seed = check_integer("random_state", random_state, 0, 2**32 - 1)
    train, whole = split_test(model, model._dataset(*data, **named_data), test)
    pooled, asked = isinstance(model, PooledModel), model
    in_order = not pooled or getattr(train, "per_step", False)
    folds = (
        None
        if pooled and in_order and cv is None
        else _checked_folds(cv, RollingFolds if in_order else StratifiedFolds)
    )
    own = None if space is None else checked_space(model, space)
    model, seen = model._searched(train, own or {}, whole=isinstance(folds, list))
    searched = own or default_space(model, len(seen), method)
    measure = (class_loss if is_classifier(model) else Loss.of)(model._default_loss if loss is None else loss)
    problem = (PooledProblem if pooled else Problem)(model, seen, folds, measure)
    problem.check(searched, workers if executor is None else 1)
    if path is not None:
        archive.pack(io.BytesIO(), asked)  # a model that the folder cannot hold is refused before the search

    identity = identify(
        asked, train, whole, searched, problem.cv, problem.loss, method=method, instances=instances, seed=seed
    )
    if guided:
        per_stage = None if trials_per_stage is None else int(trials_per_stage)
        plan = outline(model, searched, default=space is None, trials=trials, per_stage=per_stage)
        identity |= {"trials per stage": str(plan.per_stage), "bounds": "default" if space is None else "hard"}
        trials = plan.budget
    notes, command = _provenance([*data, *named_data.values()])
    setup = Setup(
        method,
        searched,
        problem.loss.name,
        instances,
        seed,
        identity,
        len(whole),
        len(train),
        notes,
        command,
        versions(),
    )
    with open_run(path, setup, check_flag("overwrite", overwrite)) as store:
        if not guided and trials and (stored := store.extent()[0]) > trials:
            raise ValueError(
                f"{path} already holds {stored} trials, more than trials={trials}. It can only be extended."
            )
        logbook = Logbook(store, problem, None if path is None else Path(path))
        logbook.accept(proposal)
        with hire(problem, workers, executor) as pool, progress_bar(trials, progress) as show:
            runner = Runner(problem, store, pool, seed, instances, show, seconds)
            if guided:
                guide = Guide(runner, plan, logbook.changes)
                for stage in guide.stages():
                    logbook.add(stage)
                    if stage.name == stop_after:
                        table = store.trials().iloc[: runner.count]
                        return SearchResult(
                            setup, table, {}, math.nan, None, lambda: None, logbook.stages, logbook.offer()
                        )
                best: Trial | None = guide.choice()
            elif pooled and method == "auto" and space is None and "ridge" not in searched:
                best = cautious_search(runner, searched, trials)
            else:
                (auto_search if method == "auto" else random_search)(runner, searched, trials)
                best = runner.best
        if best is None:
            raise AllFailedError(f"All {runner.count} trials failed. The first error: {runner.first_error}")
        params = {name: best.values[name] for name in searched}
        comparison = functools.partial(_compare, problem, whole, params, setup, workers)
        best_model = problem.build(params, seed)._fit(whole)
        result = SearchResult(setup, store.trials(), params, best.loss, best_model, comparison)
        if guided:
            logbook.add(guide.conclusion(result.comparison))
            result.stages = logbook.stages
        elif len(train) < len(whole):
            result.comparison  # noqa: B018 (a test that was asked for is run now)
        if path is not None:
            write_outputs(Path(path), store, result)
    return result


def _check_guided(method: str, trials: int | None, seconds: float | None, **own: Any) -> None:
    given = [name for name, value in own.items() if value is not None]
    if method != "guided":
        if given:
            raise ValueError(f"{given[0]} is for method='guided', not for {method!r}.")
        return
    if seconds is not None:
        raise ValueError("The guided method has no time limit. Set trials or trials_per_stage in place of seconds.")
    if "trials_per_stage" in given:
        check_integer("trials_per_stage", own["trials_per_stage"], FEWEST_PER_STAGE, MAX_TRIALS // 4)
        if trials is not None:
            raise ValueError("Pass trials, the whole budget, or trials_per_stage, but not both.")
    if "stop_after" in given:
        check_choice("stop_after", own["stop_after"], NAMES)


def _checked_folds(cv: Any, usual: type) -> Any:
    if cv is None or isinstance(cv, int):
        return usual() if cv is None else usual(cv)
    if hasattr(cv, "split") and not isinstance(cv, str | type):
        return cv
    try:
        return [(train, held) for train, held in cv]
    except (TypeError, ValueError):
        raise ValueError(
            f"cv={cv!r} is not allowed: pass a splitter such as RollingFolds(3), or (training, validation) pairs."
        ) from None


def _provenance(data: list[Any]) -> tuple[list[str], str | None]:
    """What ``read_series`` and the command line left in the pandas ``attrs`` of the data."""
    attrs = [each.attrs for each in data if hasattr(each, "attrs")]
    notes = dict.fromkeys(str(note) for own in attrs if isinstance(own.get("notes"), list) for note in own["notes"])
    return list(notes), next((str(own["command"]) for own in attrs if "command" in own), None)


def _compare(problem: Problem, whole: Dataset, params: Params, setup: Setup, workers: int) -> Comparison | None:
    first_fresh = setup.random_state + setup.instances
    fresh = range(first_fresh, first_fresh + (FRESH_INSTANCES if setup.method == "guided" else _FRESH))
    models = [problem.build(params, seed) for seed in (setup.random_state, *fresh)]
    if setup.search_rows < setup.rows:
        return compare(models, whole, setup.search_rows, problem.loss, "test", workers)
    aside = max(1, setup.rows // 5)
    try:
        return compare(models, whole.ending_with(aside), setup.rows - aside, problem.loss, "validation", workers)
    except ValueError:  # too few rows
        return None
