"""The course of an objective's search: which trial comes next, by each of the three methods."""

from pathlib import Path

import numpy as np

from echolet._support.threads import one_blas_thread
from echolet.runs.setup import Setup
from echolet.search.guided.logbook import Logbook, Steering
from echolet.search.guided.outline import outline
from echolet.search.guided.stages import Guide, StageFailedError
from echolet.search.objectives.bayesian import Bayesian
from echolet.search.objectives.desk import Desk, Round, StillOpen
from echolet.search.objectives.ledger import Ledger, Ticket
from echolet.search.objectives.terms import FRESH_SEEDS, ObjectiveRules
from echolet.search.space import draw
from echolet.search.store import Store
from echolet.search.trial import Trial


class Course:
    """Its methods are called within the ledger's ``writing``."""

    def __init__(self, store: Store, setup: Setup, folder: Path | None, stop_after: str | None) -> None:
        assert setup.aims
        self.ledger, self.setup, self.aims = Ledger(store, setup.space), setup, setup.aims
        self._folder, self.stop_after = folder, stop_after
        self._bayesian = Bayesian(setup.space, setup.aims, setup.random_state)
        self.outline = outline(setup.space, self.aims.roles, default=False, trials=None, per_stage=self.aims.per_stage)
        self._open: Round | None = None
        self._found_at: tuple[int, str | None] | None = None  # the ledger's readings then, and ``stop_after``
        self.fault: str | None = None  # why the stages cannot go on

    def ask(self, spare: bool) -> Trial | None:
        """None if the stages have ended. Without ``spare``, also if they wait for results."""
        setup, number = self.setup, len(self.ledger.trials)
        if setup.method == "guided":
            round = self.open_round()
            return round.ask(setup, spare) if round else None
        if setup.method == "auto":
            with one_blas_thread():
                params, stage = self._bayesian.propose(self.ledger.trials, number)
        else:
            point = np.random.default_rng([setup.random_state, number]).random(len(setup.space))
            params, stage = draw(setup.space, point), "random"
        return self.ledger.add(params, stage, Ticket([setup.random_state + each for each in range(setup.instances)]))

    def logbook(self) -> Logbook:
        return Logbook(self.ledger.store, ObjectiveRules(), self.outline, self._folder)

    def steer(self, steering: Steering) -> None:
        self.open_round()
        self.logbook().accept(steering, self.stop_after)
        self.ledger.forget()  # its trials may be of other stages now
        self._found_at = None

    def open_round(self) -> Round | None:
        """Any stage whose results are in is ended."""
        if self.setup.method != "guided":
            return None
        now = self.ledger.readings, self.stop_after
        if self._found_at == now and (self._open is None or self._open.results() is None):
            return self._open
        self._open = self.fault = None
        try:
            self._go_through_stages()
        except StillOpen as still:
            self._open = still.round
        except StageFailedError as error:
            self.fault = str(error)
        self._found_at = now
        return self._open

    def close_early(self) -> None:
        round = self.open_round()
        if not (round and round.space):
            raise ValueError("Only a guided search that is drawing random trials can decide early, and this is not.")
        if (numbers := round.results(early=True)) is None:
            raise ValueError(f"Stage {round.stage} has too few results to decide on.")
        self._desk().close(round, numbers)
        self._found_at = None

    def _desk(self) -> Desk:
        return Desk(self.ledger, self.setup.random_state, self.aims.limits)

    def _go_through_stages(self) -> None:
        logbook, desk = self.logbook(), self._desk()
        logbook.read_proposal_file()
        guide = Guide(desk, self.outline, logbook.changes, logbook.turns)
        for stage in guide.stages():
            logbook.add(stage)
            if stage.name == self.stop_after:
                logbook.offer()
                return
        fresh = desk.fresh(guide.choice().values, "E", FRESH_SEEDS)
        logbook.add(guide.conclusion_on(fresh))
