"""A fair comparison of several models: the same budget, the same fresh seeds and the same test."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from echolet._support.arrays import Array
from echolet._support.checks import check_integer, check_names
from echolet._support.files import PathLike
from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset
from echolet.evaluation.comparison import split_test
from echolet.evaluation.pairs import SharedTest
from echolet.models.protocols import Tunable
from echolet.search.contest_result import Contest
from echolet.search.entry import checked_model, tune_data
from echolet.search.many_folder import folder_name
from echolet.search.options import MOST_INSTANCES, SearchOptions, Sitting
from echolet.search.result import SearchResult
from echolet.search.space import checked_space
from echolet.validation.losses import Loss, LossFunction, check_level


@dataclass(frozen=True)
class _Entrant:
    model: Tunable
    options: SearchOptions
    train: Dataset
    whole: Dataset
    loss: Loss

    @classmethod
    def of(cls, model: Tunable, data: Dataset, options: SearchOptions) -> "_Entrant":
        train, whole = split_test(model, data, options.test)
        if len(train) == len(whole):
            raise ValueError(f"test={options.test!r} is not allowed: a comparison needs rows that no search sees.")
        space = {} if options.space is None else checked_space(model, options.space)
        return cls(model, options, train, whole, model.search_spec(train, space, options.cv, options.loss).loss)

    @property
    def task(self) -> dict[str, Any]:
        """What all must share."""
        return {
            "kind of data": self.model.data_names,
            "horizon": getattr(self.model, "horizon", None),
            "first test row": len(self.train),
            "loss": self.loss.name,
        }


def compare(
    models: Mapping[str, Tunable],
    *data: Any,
    space: Mapping[str, Any] | None = None,
    spaces: Mapping[str, Mapping[str, Any]] | None = None,
    method: str = "auto",
    trials: int = 256,
    test: Any = 0.25,
    seeds: int = 20,
    level: float = 0.95,
    cv: Any = None,
    instances: int | None = None,
    loss: str | LossFunction | None = None,
    workers: int | None = None,
    executor: Any = None,
    path: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    random_state: int = 0,
    **named_data: Any,
) -> Contest:
    """Tune each model with the same budget, and score its choice on the same fresh seeds and unseen rows.

    Parameters
    ----------
    models : dict
        Two or more, by name. Each is set against those before it, so put the reference first.
    *data
        As in the models' ``fit``, by position or by name.
    space : dict, optional
        For each model that has none in ``spaces``. Unless given, that is its default one.
    spaces : dict, optional
        A space for each of some of the models, by name.
    trials : int
        The budget of each search.
    test : float, int or data
        The rows that no search sees, as in ``tune``.
    seeds : int
        How many fresh instances of each choice are fitted, and scored on the test.
    level : float
        The chance that all the intervals hold together.
    path : optional
        A folder, with a run for each model in it. The same call resumes, and may add a model.
    method, cv, instances, loss, workers, executor, overwrite, progress, random_state
        As in ``tune``.
    """
    if not isinstance(models, Mapping) or len(models) < 2 or not all(isinstance(name, str) for name in models):
        raise ValueError("compare takes a dict of two or more models by name, such as {'standard': ..., 'mine': ...}.")
    if not isinstance(spaces, Mapping | None):
        raise ValueError(f"spaces={spaces!r} is not allowed: it must map the names of models to their spaces.")
    check_names(spaces or {}, list(models), "The dict of models")
    count, level = check_integer("seeds", seeds, 2, MOST_INSTANCES), check_level(level)
    options = SearchOptions(
        method=method,
        trials=check_integer("trials", trials, 1),
        cv=cv,
        instances=instances,
        loss=loss,
        test=test,
        workers=workers,
        random_state=random_state,
    )
    entrants = {}
    for name, given in models.items():
        model = checked_model(given, data, named_data, saved=path is not None)
        own = replace(options, space=(spaces or {}).get(name, space))
        entrants[name] = _Entrant.of(model, model.dataset(*data, **named_data), own)
    _check_one_task(entrants)
    searches = {}
    for name, entrant in entrants.items():
        sitting = Sitting(None if path is None else Path(path, folder_name(name)), overwrite, executor, progress)
        searches[name] = tune_data(entrant.model, data, named_data, entrant.options, sitting)
    # Drawn far apart, since a model with several members takes a run of seeds.
    fresh = (2**32 + np.random.default_rng(options.seed).choice(2**31, count, replace=False)).tolist()
    return Contest(searches, fresh, _fresh_losses(entrants, searches, fresh), level)


def _check_one_task(entrants: Mapping[str, _Entrant]) -> None:
    (leader, first), *others = entrants.items()
    for name, entrant in others:
        for what, value in entrant.task.items():
            if value != first.task[what]:
                raise ValueError(
                    f"The {what} of {leader!r} is {first.task[what]!r}, and that of {name!r} is {value!r}. "
                    "A comparison needs the same for all."
                )


def _fresh_losses(
    entrants: Mapping[str, _Entrant], searches: Mapping[str, SearchResult], seeds: list[int]
) -> dict[str, Array]:
    """(seeds, samples) for each model. An instance that overflows has an infinite loss."""
    chosen, tests = {}, {}
    for name, entrant in entrants.items():
        chosen[name] = _instance(searches[name], entrant.options.seed).fit_dataset(entrant.train)
        tests[name] = chosen[name].test_set(entrant.whole, len(entrant.train))
    shared = SharedTest.of(tests)

    def losses(name: str, seed: int) -> list[float]:
        entrant = entrants[name]
        try:
            fitted = _instance(searches[name], seed).fit_instance(entrant.train, chosen[name])
            predicted = fitted.predictions(entrant.whole, tests[name].times)
        except ValueError:
            return [np.inf] * len(shared.samples)
        return shared.losses(entrant.loss, name, predicted)

    with one_blas_thread(), ThreadPoolExecutor(next(iter(entrants.values())).options.workers) as threads:
        return {name: np.array(list(threads.map(losses, [name] * len(seeds), seeds))) for name in entrants}


def _instance(search: SearchResult, seed: int) -> Tunable:
    return clone(search.best_model).set_params(reservoir__random_state=seed)
