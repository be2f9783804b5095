"""One call of ``minimize``: asking for trials, calling the objective and telling its results."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing

from echolet._support.replies import Reply
from echolet.search.objectives.calling import Caller
from echolet.search.objectives.course import Course
from echolet.search.runner import MAX_TRIALS
from echolet.search.sameness import ROUNDING, AnotherRunError
from echolet.search.trial import Trial

_UNSAVED_SECONDS = 0.1  # of quick trials that share one write to the disk
_QUEUED = 4  # trials for each worker, where the method needs no result to draw the next
_CHECKED_SECONDS = 60  # a trial that is no slower is always called again, to see that the objective is the same
_REPEATS = 6  # equal losses that show an objective to have no noise. Two may be chance, if the loss is a count.
_HOPELESS = 100  # trials that all failed, after which a search with only a time limit does not use it up


class ObjectiveSitting:
    def __init__(self, course: Course, caller: Caller, show: Callable[[int, str], None]) -> None:
        self._course, self._ledger, self._caller, self._show = course, course.ledger, caller, show
        self._pace = math.inf  # seconds a trial
        self._ledger.awake_since = time.time()

    def check_same_objective(self, has_changed: bool) -> None:
        """A noisy objective does not repeat itself either, so only one that does is refused."""
        with self._ledger.writing():
            called = [
                each for each in self._ledger.trials if self._ledger.tickets[each.number].called and not each.error
            ]
        called.sort(key=lambda each: each.loss)
        if not called or (called[0].seconds > _CHECKED_SECONDS and not has_changed):
            return
        for trial in [called[0], called[-1]] if has_changed else called[:1]:
            then, now = self._ledger.tickets[trial.number].losses[0], self._again(trial)
            if math.isclose(now, then, rel_tol=ROUNDING):
                continue
            if all(math.isclose(now, self._again(trial), rel_tol=ROUNDING) for _ in range(_REPEATS - 1)):
                raise AnotherRunError(
                    f"trial {trial.number} scored {then:.7g} then and {now:.7g} now, so its objective differs"
                )
            if has_changed:
                warnings.warn(
                    "The objective's code has changed, and it is too noisy to show whether its losses have. The "
                    "earlier trials are kept. If they no longer hold, use another path.",
                    stacklevel=3,
                )
            return

    def _again(self, trial: Trial) -> float:
        ((_, (reply,)),) = self._caller.run([(trial.params, self._ledger.tickets[trial.number].seeds[:1])])
        return reply.loss

    def finish_waiting(self) -> None:
        """Those of a sitting that was killed. If that happens again during one alone, it has failed."""
        ledger = self._ledger
        with ledger.writing():
            numbers = [trial.number for trial in ledger.trials if not trial.outcomes]
        if self._caller.is_isolated:
            return self._run(numbers)
        for number in numbers:
            if ledger.tickets[number].retried:
                self._tell([(number, [Reply.failure("The search's process ended twice during this trial.")])])
                continue
            self._mark(number, retried=True)
            try:
                self._run([number])
            except BaseException:
                self._mark(number, retried=False)
                raise

    def _mark(self, number: int, retried: bool) -> None:
        with self._ledger.writing():
            self._ledger.tickets[number].retried = retried
            self._ledger.save(self._ledger.trials[number], self._ledger.tickets[number])

    def search(self, trials: int, seconds: float) -> None:
        ledger, told = self._ledger, list[tuple[int, list[Reply]]]()
        is_endless, earlier = trials == MAX_TRIALS and self._course.setup.method != "guided", ledger.own
        while True:
            with ledger.writing():  # the last results and the next trials share a write
                self._tell(told)
                is_hopeless = ledger.own - earlier >= _HOPELESS and all(each.error for each in ledger.trials)
                is_over = (ledger.own and ledger.elapsed >= seconds) or (is_endless and is_hopeless)
                count = 0 if is_over else min(self._batch(seconds), trials - ledger.own)
                fault = self._course.unnamed(ledger.trials) if ledger.own > earlier else None
                asked = [] if fault else self._ask(count)
            if fault:
                raise ValueError(fault)
            if not asked:
                return
            self._run([trial.number for trial in asked], keep=(told := []))

    def _ask(self, count: int) -> list[Trial]:
        asked: list[Trial] = []
        while len(asked) < count and (trial := self._course.ask(spare=False)):
            asked.append(trial)
        return asked

    def _batch(self, seconds: float) -> int:
        workers = self._caller.count
        if self._course.setup.method == "auto":
            return workers
        quick = int(min(_UNSAVED_SECONDS / self._pace, max(self._ledger.own, 1)))
        return max(quick, workers * (_QUEUED if workers > 1 and math.isinf(seconds) else 1))

    def _run(self, numbers: Sequence[int], keep: list[tuple[int, list[Reply]]] | None = None) -> None:
        """The last results, if they have only just come, are left to the caller in ``keep``."""
        jobs = [(self._ledger.trials[number].params, self._ledger.tickets[number].seeds) for number in numbers]
        start = saved = time.perf_counter()
        told: list[tuple[int, list[Reply]]] = []
        try:
            with closing(self._caller.run(jobs)) as ended:  # type: ignore[type-var]
                for done, (position, replies) in enumerate(ended, 1):
                    told.append((numbers[position], replies))
                    is_slow = sum(reply.seconds for reply in replies) > _UNSAVED_SECONDS
                    if is_slow or (done < len(jobs) and time.perf_counter() - saved > _UNSAVED_SECONDS):
                        self._tell(told)
                        told, saved = [], time.perf_counter()
            if keep is not None:
                keep[:], told = told, []
        finally:
            self._tell(told)
        self._pace = max((time.perf_counter() - start) / max(len(jobs), 1), 1e-9)

    def _tell(self, told: Sequence[tuple[int, list[Reply]]]) -> None:
        if not told:
            return
        with self._ledger.writing():
            for number, replies in told:
                if (trial := self._ledger.trials[number]).outcomes:  # another process has told it meanwhile
                    continue
                self._ledger.tickets[number].called = True
                try:
                    self._ledger.settle(trial, replies)
                except ValueError as error:
                    self._ledger.settle(trial, [Reply.failure(str(error))])
        self._show(len(self._ledger.trials), trial.stage)
