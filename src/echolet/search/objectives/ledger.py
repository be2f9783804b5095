"""The trials of an objective, kept alike in memory and in a store that other processes may write to."""

import dataclasses
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from echolet._support.replies import Reply
from echolet.runs.cube import placed
from echolet.runs.database import COLUMNS
from echolet.runs.space import Params, Space, restored
from echolet.search.problem import Outcome
from echolet.search.store import Store
from echolet.search.trial import Trial

IMPORTED = "imported"  # as a stage, and as a round


@dataclass
class Ticket:
    """How a trial was asked for, and what came back."""

    seeds: list[int]
    round: str | None = None  # of the guided method
    slot: int | None = None  # its place among that round's candidates. A spare has none.
    time: float = field(default_factory=time.time)  # of the last change
    losses: list[float] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)
    called: bool = False  # ``minimize`` got its result, which was not told
    retried: bool = False  # ``minimize`` is calling it once more, after its process had ended


def mean_measures(replies: Sequence[Reply]) -> dict[str, float]:
    names = dict.fromkeys(name for reply in replies for name in reply.measures)
    return {name: sum(reply.measures.get(name, math.nan) for reply in replies) / len(replies) for name in names}


class Ledger:
    """All changes are made within ``writing``."""

    def __init__(self, store: Store, space: Space) -> None:
        self.store, self._space = store, space
        self._version: int | None = None
        self.awake_since = 0.0  # the time before this is no time of search
        self.readings = 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """No other process writes meanwhile. After a failure nothing has changed."""
        try:
            with self.store.transaction():
                if (version := self.store.version()) != self._version:
                    self._read()
                    self._version = version
                yield
        except BaseException:
            self.forget()
            raise

    def forget(self) -> None:
        """Read the store again at the next ``writing``."""
        self._version = None

    def _read(self) -> None:
        self.trials: list[Trial] = []
        self.tickets: list[Ticket] = []
        self.rounds: dict[str | None, list[Trial]] = defaultdict(list)
        self._elapsed, self._changed = self.store.extent()[1], 0.0
        self.readings += 1
        spaces = self._space, *self.store.fact("changes", {}).values()
        for number, params, stage, r2, seconds, error, text in self.store.tickets():
            ticket = Ticket(**json.loads(text))
            trial = Trial(number, stage, restored(json.loads(params), *spaces), len(ticket.seeds))
            each = seconds / max(len(ticket.losses), 1)
            trial.outcomes = [
                Outcome(loss, math.nan if r2 is None else r2, math.nan, each, error) for loss in ticket.losses
            ]
            trial.measures = ticket.measures
            self._enter(trial, ticket)

    def _enter(self, trial: Trial, ticket: Ticket) -> None:
        self.trials.append(trial)
        self.tickets.append(ticket)
        self.rounds[ticket.round].append(trial)
        self._changed = max(self._changed, ticket.time)

    @property
    def own(self) -> int:
        """How many trials were not imported."""
        return len(self.trials) - len(self.rounds[IMPORTED])

    def imported(self) -> list[Trial]:
        """Those that lie in the space."""
        return [trial for trial in self.rounds[IMPORTED] if placed(self._space, trial.params, trial.number)]

    @property
    def elapsed(self) -> float:
        since = max(self._changed, self.awake_since)
        return self._elapsed + (max(time.time() - since, 0) if since else 0)

    def add(self, params: Params, stage: str, ticket: Ticket) -> Trial:
        trial = Trial(len(self.trials), stage, params, len(ticket.seeds))
        self.save(trial, ticket)
        self._enter(trial, ticket)
        return trial

    def settle(self, trial: Trial, replies: Sequence[Reply]) -> None:
        """A measure is its mean over the seeds."""
        means = mean_measures(replies)
        if taken := [name for name in means if name in trial.params or name in set(COLUMNS) - {"r2"}]:
            raise ValueError(f"A measure cannot be named {taken[0]!r}, since the trials have such a column already.")
        r2, ticket = means.pop("r2", math.nan), self.tickets[trial.number]
        trial.outcomes = [Outcome(reply.loss, r2, math.nan, reply.seconds, reply.error) for reply in replies]
        trial.measures = ticket.measures = means
        ticket.losses = [reply.loss for reply in replies]
        self.save(trial, ticket)

    def save(self, trial: Trial, ticket: Ticket) -> None:
        self._elapsed = self.elapsed
        self._changed = ticket.time = time.time()
        self.store.add_trial(trial, self._elapsed)
        self.store.add_ticket(trial.number, json.dumps(vars(ticket)))

    def judged(self, number: int, within: bool) -> Trial:
        """To the guided rules, a trial that breaks a limit has failed."""
        trial = self.trials[number]
        if trial.stage == IMPORTED:
            trial = dataclasses.replace(trial, params=placed(self._space, trial.params, number) or trial.params)
        failure = Outcome.failure("It did not keep the limits.")
        return trial if within or trial.error else dataclasses.replace(trial, outcomes=[failure])
