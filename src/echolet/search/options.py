"""The arguments of ``tune`` that steer a search, checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from echolet._support.checks import check_choice, check_flag, check_integer, check_number
from echolet._support.files import PathLike
from echolet._support.threads import checked_workers
from echolet.runs.stages import NAMES
from echolet.search.guided.logbook import Steering
from echolet.search.guided.outline import FEWEST_PER_STAGE
from echolet.search.runner import MAX_TRIALS

METHODS = ("auto", "guided", "random")
_INSTANCES = 3
_GUIDED_INSTANCES = 5  # as in the search paper
_GUIDED_TEST = 0.25  # its last stage needs rows that no other has seen
MOST_INSTANCES = 1000


@dataclass
class Sitting:
    """Where and how one call works on a search. None of this changes a score.

    ``command`` is the command line, if one asked for it. ``finish(result, folder)`` adds a caller's own files to the
    run, before that replaces an old one.
    """

    path: PathLike | None = None
    overwrite: bool = False
    executor: Any = None
    progress: bool = True
    command: str | None = None
    finish: Callable[[Any, Path], None] = lambda result, folder: None

    def __post_init__(self) -> None:
        self.folder = None if self.path is None else Path(self.path)
        self.overwrite = check_flag("overwrite", self.overwrite)


@dataclass
class SearchOptions:
    """Once made, it holds the defaults of its method in place of None."""

    space: Mapping[str, Any] | None = None
    method: str = "auto"
    trials: int | None = None
    seconds: float | None = None
    trials_per_stage: int | None = None
    stop_after: str | None = None
    proposal: Mapping[str, Any] | None = None
    back_to: str | None = None
    more_trials: int | None = None
    cv: Any = None
    instances: Any = None
    loss: Any = None
    test: Any = None
    workers: Any = None
    random_state: int = 0

    def __post_init__(self) -> None:
        self.guided = check_choice("method", self.method, METHODS) == "guided"
        if self.trials is not None:
            self.trials = check_integer("trials", self.trials, 1, MAX_TRIALS)
        if self.seconds is not None:
            self.seconds = check_number("seconds", self.seconds, 0, above=True)
        if self.guided:
            self._settle_guided()
        for name in () if self.guided else ("trials_per_stage", "stop_after", "proposal", "back_to", "more_trials"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is for method='guided', not for {self.method!r}.")
        self.steering = Steering.of(self.proposal, self.back_to, self.more_trials)
        if self.instances is None:
            self.instances = _GUIDED_INSTANCES if self.guided else _INSTANCES
        self.instances = check_integer("instances", self.instances, 1, MOST_INSTANCES)
        self.workers = checked_workers(self.workers)
        self.seed = check_integer("random_state", self.random_state, 0, 2**32 - 1)

    def _settle_guided(self) -> None:
        if self.seconds is not None:
            raise ValueError("The guided method has no time limit. Set trials or trials_per_stage in place of seconds.")
        if (count := self.trials_per_stage) is not None:
            self.trials_per_stage = check_integer("trials_per_stage", count, FEWEST_PER_STAGE, MAX_TRIALS // 4)
            if self.trials is not None:
                raise ValueError("Pass trials, the whole budget, or trials_per_stage, but not both.")
        if self.stop_after is not None:
            check_choice("stop_after", self.stop_after, NAMES)
        if self.test is None:
            self.test = _GUIDED_TEST
