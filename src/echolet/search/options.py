"""The arguments of ``tune`` that steer a search, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from echolet._support.checks import check_choice, check_integer, check_number
from echolet._support.threads import checked_workers
from echolet.search.guided.outline import FEWEST_PER_STAGE
from echolet.search.guided.records import NAMES
from echolet.search.runner import MAX_TRIALS

_INSTANCES = 3
_GUIDED_INSTANCES = 5  # as in the search paper
_GUIDED_TEST = 0.25  # its last stage needs rows that no other has seen
_MOST_INSTANCES = 1000


@dataclass
class SearchOptions:
    """Once made, it holds the defaults of its method in place of None."""

    method: str
    trials: int | None
    seconds: float | None
    trials_per_stage: int | None
    stop_after: str | None
    proposal: Mapping[str, Any] | None
    instances: Any
    test: Any
    workers: Any
    seed: int

    def __post_init__(self) -> None:
        self.guided = check_choice("method", self.method, ("auto", "guided", "random")) == "guided"
        if self.trials is not None:
            self.trials = check_integer("trials", self.trials, 1, MAX_TRIALS)
        if self.seconds is not None:
            self.seconds = check_number("seconds", self.seconds, 0, above=True)
        if self.guided:
            self._settle_guided()
        for name in () if self.guided else ("trials_per_stage", "stop_after", "proposal"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is for method='guided', not for {self.method!r}.")
        if self.instances is None:
            self.instances = _GUIDED_INSTANCES if self.guided else _INSTANCES
        self.instances = check_integer("instances", self.instances, 1, _MOST_INSTANCES)
        self.workers = checked_workers(self.workers)
        self.seed = check_integer("random_state", self.seed, 0, 2**32 - 1)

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
