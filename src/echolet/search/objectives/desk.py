"""The guided method for results that arrive at any time.

Its stages are gone through from the start, and each batch of candidates that they ask for is a *round*. A round that
has closed gives the trials that it closed with, so a late result changes no decision. The first open one is worked on.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from echolet.runs.aims import Limits
from echolet.runs.setup import Setup
from echolet.runs.space import Params, Space
from echolet.search.guided.outline import FEWEST_PER_STAGE
from echolet.search.objectives.ledger import Ledger, Ticket
from echolet.search.space import draw
from echolet.search.trial import Trial

_FIRST_ROUND = "0.0"


@dataclass
class Round:
    ledger: Ledger
    key: str
    stage: str
    candidates: list[Params]
    space: Space | None  # that they are a sample of. Any other draw from it would then do as well.
    is_fresh: bool = False  # each is scored on a seed that no other trial has

    @property
    def trials(self) -> list[Trial]:
        imported = self.ledger.imported() if self.key == _FIRST_ROUND and self.space else []
        return imported + self.ledger.rounds[self.key]

    def results(self, early: bool = False) -> list[int] | None:
        """The numbers of the trials that it can close with, if it can."""
        told = [trial.number for trial in self.trials if trial.outcomes]
        if self.space:
            return told if len(told) >= min(len(self.candidates), FEWEST_PER_STAGE if early else np.inf) else None
        by_slot = {self.ledger.tickets[number].slot: number for number in reversed(told)}
        return [by_slot[slot] for slot in range(len(by_slot))] if len(by_slot) == len(self.candidates) else None

    def ask(self, setup: Setup, spare: bool) -> Trial | None:
        """Once all candidates are out, a ``spare`` stands in for a result that may never come."""
        own, seeds = self.ledger.rounds[self.key], list(range(setup.random_state, setup.random_state + setup.instances))
        slot: int | None
        if len(self.trials) < len(self.candidates):
            slot = len(own)
        elif not spare:
            return None
        elif self.space:
            slot = None
        else:
            answered = {self.ledger.tickets[trial.number].slot for trial in own if trial.outcomes}
            asked = Counter(self.ledger.tickets[trial.number].slot for trial in own)
            slot = min(asked.keys() - answered, key=lambda each: (asked[each], each))
        if slot is None:
            assert self.space
            point = np.random.default_rng([setup.random_state, len(self.ledger.trials)]).random(len(self.space))
            return self.ledger.add(draw(self.space, point), self.stage, Ticket(seeds, self.key))
        seeds = [seeds[-1] + 1 + slot] if self.is_fresh else seeds
        return self.ledger.add(self.candidates[slot], self.stage, Ticket(seeds, self.key, slot))


class StillOpen(Exception):
    def __init__(self, round: Round) -> None:
        self.round = round


class Desk:
    """A ``Scorer`` that answers from the ledger, or raises ``StillOpen``."""

    def __init__(self, ledger: Ledger, seed: int, even: bool, limits: Limits) -> None:
        self.seed, self.even, self._ledger, self._limits = seed, even, ledger, limits
        self._closed: dict[str, list[int]] = ledger.store.fact("rounds", {})
        self._mark = self._rounds = 0

    def skip_to(self, number: int) -> None:
        if number != self._mark:  # else the user has steered twice with no trial between
            self._mark, self._rounds = number, 0

    def run(self, candidates: Iterable[Params], stage: str) -> list[Trial]:
        return self.sample(candidates, stage, None)

    def sample(self, candidates: Iterable[Params], stage: str, space: Space | None) -> list[Trial]:
        numbers = self._results(Round(self._ledger, self._next_key(), stage, list(candidates), space))
        return [self._ledger.judged(each, self._ledger.trials[each].is_within(self._limits)) for each in numbers]

    def fresh(self, params: Params, stage: str, count: int) -> list[Trial]:
        numbers = self._results(Round(self._ledger, self._next_key(), stage, [params] * count, None, is_fresh=True))
        return [self._ledger.trials[number] for number in numbers]

    def close(self, round: Round, numbers: list[int]) -> None:
        self._closed[round.key] = numbers
        self._ledger.store.set_facts(rounds=self._closed)

    def _next_key(self) -> str:
        self._rounds += 1
        return f"{self._mark}.{self._rounds - 1}"

    def _results(self, round: Round) -> list[int]:
        if round.key not in self._closed:
            if (numbers := round.results()) is None:
                raise StillOpen(round)
            self.close(round, numbers)
        return self._closed[round.key]
