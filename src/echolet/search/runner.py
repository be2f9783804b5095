"""What a search method works with: it proposes candidates, and the runner scores, stores and counts them."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import closing

from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.lanes import full_batches
from echolet.runs.ending import OPEN
from echolet.runs.space import Params, Space
from echolet.search.problem import Outcome, Problem
from echolet.search.sameness import SpotCheck
from echolet.search.store import Store
from echolet.search.trial import Trial
from echolet.search.workers import WorkerPool

MAX_TRIALS = 1_000_000
_LEADERS = 8


class Runner:
    def __init__(
        self,
        problem: Problem,
        store: Store,
        workers: WorkerPool,
        seed: int,
        instances: int,
        on_trial: Callable[["Runner", Trial], None],
        seconds: float | None = None,
        sharing: int = 1,
        even: bool = True,
        spot_check: SpotCheck | None = None,
    ) -> None:
        """``sharing`` and ``even`` are as in ``Setup``. Without a ``spot_check``, stored scores are trusted."""
        self.sharing, self.even, self._spot_check = sharing, even, spot_check
        self.ending = OPEN  # as far as the method knows
        self.problem, self.store, self.seed, self.instances = problem, store, seed, instances
        self.count, self.seconds, self._last_round = 0, seconds, 0.0
        self.best: Trial | None = None  # among the fully scored
        self.leaders: list[Trial] = []  # the best, however fully scored
        self.first_error: str | None = None
        self._workers, self._on_trial = workers, on_trial
        self._stored, earlier = store.extent()
        self._start = time.perf_counter() - earlier
        self._earlier_pace = earlier / max(self._stored, 1)  # seconds a trial

    @property
    def elapsed(self) -> float:
        """Seconds of search, earlier sittings included."""
        return time.perf_counter() - self._start

    @property
    def replaying(self) -> bool:
        """Whether an earlier sitting got further than this one has."""
        return self.count < self._stored

    def out_of_time(self, rounds: float = 1) -> bool:
        """Whether this many rounds like the last would pass the time limit. Stored trials are always gone through."""
        if self.seconds is None or self.count < max(self._stored, 1):
            return False
        return self.elapsed + rounds * self._last_round >= self.seconds or self.count >= MAX_TRIALS

    def run(self, candidates: Iterable[Params], stage: str, instances: int | None = None) -> list[Trial]:
        """Number the candidates as trials and score them, fully unless ``instances`` is fewer."""
        trials = [Trial(number, stage, params, self.instances) for number, params in enumerate(candidates, self.count)]
        self.count += len(trials)
        start = self.elapsed
        self.score(trials, instances or self.instances)
        self._last_round = self.elapsed - start
        if self.count <= self._stored:  # reading a round back says nothing of how long the next will take
            self._last_round = max(self._last_round, self._earlier_pace * len(trials))
        return trials

    def sample(self, candidates: Iterable[Params], stage: str, space: Space | None) -> list[Trial]:
        return self.run(candidates, stage)

    def skip_to(self, number: int) -> None:
        self.count = max(self.count, number)

    def score(self, trials: Sequence[Trial], instances: int) -> None:
        """Bring each trial up to this many instances, unless it has failed."""
        groups = {}
        with self.store.transaction():
            for trial in trials:
                try:
                    groups[trial.number] = self.problem.group(trial.params)
                    trial.finds_ridge = isinstance(self.problem.ridge(trial.params), tuple)
                except ValueError as error:
                    trial.outcomes = [Outcome.failure(str(error))]
                    self._record(trial, fresh=trial.number >= self._stored)
        self._score([trial for trial in trials if trial.finds_ridge], 1, groups)
        self._score(trials, instances, groups)

    def _score(self, trials: Sequence[Trial], instances: int, groups: dict[int, Hashable]) -> None:
        trials = [trial for trial in trials if trial.instances < instances and not trial.error]
        found: dict[int, dict[int, Outcome]] = {trial.number: {} for trial in trials}

        def take(trial: Trial, seed: int, outcome: Outcome, fresh: bool) -> None:
            mine = found[trial.number]
            mine[seed] = outcome
            if trial.instances + len(mine) == instances:
                trial.outcomes += [mine[seed] for seed in sorted(mine)]
                self._record(trial, fresh)

        waiting: dict[tuple[Hashable, int], list[Trial]] = defaultdict(list)
        stored: list[tuple[Trial, int, Outcome]] = []
        for trial in trials:
            for seed in range(self.seed + trial.instances, self.seed + instances):
                if outcome := self.store.outcome(trial.values, seed):
                    stored.append((trial, seed, outcome))
                else:
                    waiting[groups[trial.number], seed].append(trial)
        if self._spot_check:
            self._score_again(self._spot_check, stored)
        with self.store.transaction():
            for trial, seed, outcome in stored:
                take(trial, seed, outcome, fresh=False)
        batches = self._batches(waiting)
        jobs = [([trial.values for trial in batch], seed) for batch, seed in batches]
        with closing(self._workers.run(Problem.evaluate, jobs)) as results:  # type: ignore[type-var]
            for position, outcomes in results:
                batch, seed = batches[position]
                with self.store.transaction():
                    for trial, outcome in zip(batch, outcomes, strict=True):
                        self.store.add_outcome(trial.values, seed, outcome)
                        take(trial, seed, outcome, fresh=True)

    def _score_again(self, check: SpotCheck, stored: list[tuple[Trial, int, Outcome]]) -> None:
        picked = [(trial, seed, outcome) for trial, seed, outcome in stored if check.picks(outcome)]
        jobs = [([trial.values], seed) for trial, seed, _ in picked]
        with closing(self._workers.run(Problem.evaluate, jobs)) as results:  # type: ignore[type-var]
            for position, (again,) in results:
                *_, outcome = picked[position]
                check.compare(outcome, again)

    def _batches(self, waiting: dict[tuple[Hashable, int], list[Trial]]) -> list[tuple[list[Trial], int]]:
        """As wide as still leaves a batch for every worker, and in trial order, so that early trials end early."""
        widest = min(WIDTHS[0], sum(map(len, waiting.values())) // self._workers.count)
        batches = [(own[part], seed) for (_, seed), own in waiting.items() for part in full_batches(len(own), widest)]
        batches.sort(key=lambda batch: (batch[0][0].number, batch[1]))
        if odd := len(batches) % self._workers.count:  # halve the last ones, so that no worker idles through them
            tail = batches[-odd:]
            batches[-odd:] = [(own[part], seed) for own, seed in tail for part in full_batches(len(own), len(own) // 2)]
        return batches

    def _record(self, trial: Trial, fresh: bool) -> None:
        self.store.add_trial(trial, self.elapsed if fresh else None)
        self.first_error = self.first_error or trial.error
        sound = [each for each in self.leaders if each is not trial] + [trial] * (not trial.error)
        self.leaders = sorted(sound, key=lambda each: (each.loss, each.number))[:_LEADERS]
        best = self.best
        if trial.status == "complete" and (best is None or (trial.loss, trial.number) < (best.loss, best.number)):
            self.best = trial
        self._on_trial(self, trial)
