"""The course of an objective's search: which trial comes next, by each of the three methods."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from echolet._support.checks import suggestion
from echolet._support.threads import one_blas_thread
from echolet.runs.setup import Setup
from echolet.runs.stages import NAMES
from echolet.search.evenness import evened
from echolet.search.guided.logbook import Logbook, Steering
from echolet.search.guided.outline import FEWEST_PER_STAGE, outline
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
        self._read_at = 0  # the ledger's readings when that round was found
        self.fault: str | None = None  # why the stages cannot go on

    def ask(self, spare: bool) -> Trial | None:
        """None if the stages have ended. Without ``spare``, also if they wait for results."""
        setup, number = self.setup, len(self.ledger.trials)
        if setup.method == "guided":
            if self._open and not self.ledger.rounds[self._open.key]:  # its proposal file may have been edited since
                self._open = None
            round = self.open_round()
            return round.ask(setup, spare) if round else None
        if setup.method == "auto":
            with one_blas_thread():
                params, stage = self._bayesian.propose(self.ledger.trials, number)
        else:
            points = np.random.default_rng([setup.random_state, number]).random((1, len(setup.space)))
            (point,) = evened(setup.space, points, setup.random_state, number) if setup.even else points
            params, stage = draw(setup.space, point), "random"
        return self.ledger.add(params, stage, Ticket([setup.random_state + each for each in range(setup.instances)]))

    def logbook(self) -> Logbook:
        return Logbook(self.ledger.store, ObjectiveRules(), self.outline, self._folder)

    def unnamed(self, trials: Sequence[Trial]) -> str | None:
        """A sentence on any measure that the limits or the front need, and that none of these results has."""
        for name in {**self.aims.limits, **self.aims.front}.keys() - {"loss", "seconds", "r2"}:
            known: dict[str, object] = {}
            for trial in (each for each in trials if each.status == "complete"):
                known |= trial.params | trial.measures
                if name in known:
                    break
            if known and name not in known:
                return f"The limits or the front name {name!r}, which the result lacks. {suggestion(name, known)}"
        return None

    def steer(self, steering: Steering) -> None:
        self.catch_up()
        self.logbook().accept(steering, self.stop_after)
        self.ledger.forget()  # its trials may be of other stages now
        self._open = None

    def open_round(self) -> Round | None:
        """Any stage whose results are in is ended."""
        return self._go_as_far_as(self.stop_after)

    def catch_up(self) -> Round | None:
        """Likewise, but a stage that has not begun stays open to steering, even if it would need no trial."""
        begun = (trial.stage for trial in reversed(self.ledger.trials) if trial.stage in NAMES)
        return self._go_as_far_as(next(begun, NAMES[0])) if self.setup.method == "guided" else None

    def _go_as_far_as(self, last: str | None) -> Round | None:
        if self.setup.method != "guided":
            return None
        known = self._open if self._read_at == self.ledger.readings else None
        if known and known.stage <= (last or NAMES[-1]) and known.results() is None:
            return known
        self._open = self.fault = None
        try:
            self._go_through_stages(last)
        except StillOpen as still:
            self._open, self._read_at = still.round, self.ledger.readings
        except StageFailedError as error:
            self.fault = str(error)
        return self._open

    def close_early(self) -> None:
        """If the stage has had all its results, it has been decided already."""
        if self.setup.method != "guided":
            raise ValueError(f"Only the guided method decides, and this study's is {self.setup.method!r}.")
        if (round := self.catch_up()) is None:
            return
        if not round.space:
            raise ValueError(f"Stage {round.stage} is scoring chosen values now, and needs the result of each.")
        if (numbers := round.results(early=True)) is None:
            raise ValueError(f"Stage {round.stage} needs {FEWEST_PER_STAGE} results within its space to decide on.")
        self._desk().close(round, numbers)
        self._open = None
        self.catch_up()

    def _desk(self) -> Desk:
        return Desk(self.ledger, self.setup.random_state, self.setup.even, self.aims.limits)

    def _go_through_stages(self, last: str | None) -> None:
        logbook, desk = self.logbook(), self._desk()
        logbook.read_proposal_file()
        guide = Guide(desk, self.outline, logbook.changes, logbook.turns)
        for stage in guide.stages():
            logbook.add(stage)
            if stage.name == last:
                logbook.offer()
                return
        fresh = desk.fresh(guide.choice().values, "E", FRESH_SEEDS)
        logbook.add(guide.conclusion_on(fresh))
