"""A search whose trials run elsewhere."""

import dataclasses
import json
import os
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from echolet._support.checks import check_choice, check_integer, check_number
from echolet._support.files import PathLike
from echolet._support.replies import Reply
from echolet._support.run_files import RUN_FILE
from echolet.runs.reading import objective_record
from echolet.runs.setup import Setup
from echolet.runs.space import Params
from echolet.runs.stages import NAMES
from echolet.runs.trial_sources import read_trials
from echolet.search.folder import begin_study
from echolet.search.guided.logbook import Steering
from echolet.search.objectives.course import Course
from echolet.search.objectives.importing import bring_in, space_of
from echolet.search.objectives.ledger import Ticket, mean_measures
from echolet.search.objectives.terms import objective_setup
from echolet.search.result import SearchResult
from echolet.search.runner import MAX_TRIALS
from echolet.search.store import Store


@dataclass(frozen=True)
class Asked:
    """A trial to run: on each of the ``seeds``, of which there is one unless the study has more ``instances``."""

    number: int
    params: Params
    seeds: tuple[int, ...]
    stage: str

    @property
    def seed(self) -> int:
        return self.seeds[0]


class Study:
    """Hands out trials, and takes their results in any order, from any process, at any later time.

    Parameters
    ----------
    space : dict, optional
        As in ``minimize``. Without it, the study in ``path`` is opened as it was set up.
    method : {"auto", "guided", "random"}
    path : optional
        The run's folder. Without one, the study lasts only as long as this object.
    stop_after : {"A", "B", "C", "D", "E"}, optional
        For "guided": this object hands out no trial of a later stage.
    trials : int, optional
        How many trials to hand out in all. Give it again to raise it. For "guided" it sizes the stages instead.
    **settings
        ``instances``, ``trials_per_stage``, ``size``, ``regulariser``, ``hold``, ``limits``, ``front`` and
        ``random_state``, as in ``minimize``.

    Examples
    --------
    >>> from echolet.search import Uniform
    >>> study = Study({"x": Uniform(-5, 5)})
    >>> for _ in range(15):
    ...     trial = study.ask()
    ...     study.tell(trial, (trial.params["x"] - 2) ** 2)
    >>> round(study.result().best_params["x"])
    2
    """

    def __init__(
        self,
        space: Mapping[str, Any] | None = None,
        method: str | None = None,
        *,
        path: PathLike | None = None,
        stop_after: str | None = None,
        trials: int | None = None,
        **settings: Any,
    ) -> None:
        if space is None and (path is None or method is not None or settings):
            raise ValueError("Give a space to set a study up, or only the path of one that has been.")
        self._folder = None if path is None else Path(path).absolute()
        self.stop_after = stop_after
        trials = None if trials is None else check_integer("trials", trials, 1, MAX_TRIALS)
        asked = None if space is None else objective_setup(space, method or "auto", trials=trials, **settings)
        if stop_after is not None:
            check_choice("stop_after", stop_after, NAMES)
        self.setup: Setup = begin_study(self._folder, asked)
        if stop_after is not None and self.setup.method != "guided":
            raise ValueError(f"stop_after is for method='guided', not for {self.setup.method!r}.")
        self._connect()
        if trials and self.setup.method != "guided":
            self._course.ledger.store.set_facts(budget=trials)
        elif trials and asked is None:
            raise ValueError("A guided study's trials were set with its space. To add some, steer it with more_trials.")

    @classmethod
    def from_trials(
        cls,
        source: Any,
        space: Mapping[str, Any] | None = None,
        *,
        loss: str = "loss",
        maximize: bool = False,
        **settings: Any,
    ) -> "Study":
        """A study that begins with the trials of ``source``, as in ``add``. Unless given, its space spans them."""
        study = cls(space or space_of(read_trials(source, loss=loss)), **settings)
        study.add(source, loss=loss, maximize=maximize)
        return study

    def _connect(self) -> None:
        store = Store(self._folder and self._folder / RUN_FILE)
        weakref.finalize(self, store.close)
        if self._folder is None:
            store.set_facts(setup=self.setup)
        self._course = Course(store, self.setup, self._folder, None)
        self._lock, self._process = threading.Lock(), os.getpid()

    def _check_shareable(self) -> None:
        if self._folder is None:
            raise ValueError("A study without a path cannot go to another process. Give it a path.")

    def __reduce__(self) -> tuple[Any, ...]:
        self._check_shareable()
        return _opened, (self._folder, self.stop_after)

    @contextmanager
    def _writing(self) -> Iterator[Course]:
        if os.getpid() != self._process:  # a connection must not cross a fork
            self._check_shareable()
            self._connect()
        with self._lock, self._course.ledger.writing():
            self._course.stop_after = self.stop_after
            yield self._course

    def ask(self, *, spare: bool = True) -> Asked | None:
        """The next trial, or None if there are no more. It never waits for a result.

        Once a guided stage's trials are all out, it hands out a ``spare`` for a result that may never come.
        Without that, it returns None until the stage's results are in.
        """
        with self._writing() as course:
            is_spent = course.ledger.own >= course.ledger.store.fact("budget", MAX_TRIALS)
            trial = None if is_spent else course.ask(spare)
            asked = self._asked(trial.number) if trial else None
        if asked is None and course.fault:
            raise ValueError(f"{course.fault} To go on, steer the study back to that stage.")
        return asked

    def tell(self, trial: Asked | int, loss: Any = None, *, error: Any = None, seconds: float | None = None) -> None:
        """Store a trial's result. Once this returns, it is on the disk. Telling the same result again changes nothing.

        ``loss`` is what an objective of ``minimize`` returns, or a list of those with one for each seed. For a trial
        that failed, give the ``error`` instead. ``seconds`` is the time since it was asked for, unless given.
        """
        if (loss is None) == (error is None):
            raise ValueError("tell takes either a loss or an error.")
        with self._writing() as course:
            ledger = course.ledger
            number = check_integer("trial", trial.number if isinstance(trial, Asked) else trial, 0)
            if number >= len(ledger.trials) or (
                isinstance(trial, Asked) and _text(trial.params) != _text(ledger.trials[number].params)
            ):
                raise ValueError(f"This study has not handed out such a trial {number}.")
            own, ticket = ledger.trials[number], ledger.tickets[number]
            taken = max(time.time() - ticket.time, 0) if seconds is None else check_number("seconds", seconds, 0)
            replies = _replies(loss, error, taken, len(ticket.seeds))
            if not own.outcomes:
                ledger.settle(own, replies)
                if fault := course.unnamed([own]):
                    raise ValueError(f"{fault} Tell it again with that measure, which may be NaN.")
            elif not _is_told(replies, ticket):
                earlier = f"failed [{own.error}]" if own.error else f"has the loss {own.loss:.7g}"
                raise ValueError(f"Trial {number} has been told already, and {earlier}. That stands.")
        with suppress(ValueError), self._writing() as course:  # a faulty proposal file is reported by ``ask``
            course.catch_up()

    def waiting(self) -> list[Asked]:
        """The trials that were handed out and have no result yet."""
        with self._writing() as course:
            return [self._asked(trial.number) for trial in course.ledger.trials if not trial.outcomes]

    def add(self, source: Any, *, loss: str = "loss", maximize: bool = False) -> int:
        """Bring in trials, and return how many were new. ``loss`` names their column, or a study's objective.

        ``source`` is an Optuna study, a ReservoirPy results folder, a CSV file, a DataFrame or an Echolet run. Other
        columns of numbers become measures. The values of a study that maximises are negated, as ``maximize`` does to
        those of a table.
        """
        trials = read_trials(source, loss=loss)
        trials = dataclasses.replace(trials, maximize=trials.maximize or maximize)
        with self._writing() as course:
            return bring_in(course.ledger, trials, self.setup.space)

    def decide(self) -> None:
        """Have the guided rules judge the present stage's random trials now, without waiting for the rest."""
        with self._writing() as course:
            course.close_early()

    def steer(
        self, proposal: Mapping[str, Any] | None = None, *, back_to: str | None = None, more_trials: int | None = None
    ) -> None:
        """Change the guided method's course, as these arguments of ``minimize`` do. It lifts ``stop_after``."""
        if self.setup.method != "guided":
            raise ValueError(f"Only the guided method can be steered, and this study's is {self.setup.method!r}.")
        steering = Steering.of(proposal, back_to, more_trials)
        with self._writing() as course:
            course.stop_after = None
            course.steer(steering)
            course.logbook().done()
        self.stop_after = self.stop_after if more_trials else None

    def result(self) -> SearchResult:
        """As things stand, with the summary and the report."""
        with self._writing() as course:
            course.catch_up()
            return objective_record(course.ledger.store, SearchResult)

    def _asked(self, number: int) -> Asked:
        trial, ticket = self._course.ledger.trials[number], self._course.ledger.tickets[number]
        return Asked(number, dict(trial.params), tuple(ticket.seeds), trial.stage)


def _opened(folder: Path, stop_after: str | None) -> Study:
    return Study(path=folder, stop_after=stop_after)


def _text(value: Any) -> str:
    """As it is stored, where a tuple is a list and one NaN is like another."""
    return json.dumps(value, default=repr)


def _is_told(replies: list[Reply], ticket: Ticket) -> bool:
    measures = {name: mean for name, mean in mean_measures(replies).items() if name != "r2"}
    same_measures = all(_text(mean) == _text(ticket.measures.get(name)) for name, mean in measures.items())
    return same_measures and [reply.loss for reply in replies] == ticket.losses


def _replies(loss: Any, error: Any, seconds: float, seeds: int) -> list[Reply]:
    if error is not None:
        return [
            Reply.failure(
                f"{type(error).__name__}: {error}" if isinstance(error, Exception) else str(error) or "It failed.",
                seconds,
            )
        ]
    values = (
        list(loss)
        if isinstance(loss, Sequence | np.ndarray) and not isinstance(loss, str) and np.ndim(loss)
        else [loss]
    )
    if len(values) != seeds:
        raise ValueError(f"This trial has {seeds} seeds, and takes a loss for each. It got {len(values)}.")
    return [Reply.of(value, seconds / seeds) for value in values]
