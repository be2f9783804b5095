"""One call of ``minimize``: asking for trials, calling the objective and telling its results."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing

from echolet._support.replies import Reply
from echolet.search.objectives.calling import Caller
from echolet.search.objectives.course import Course
from echolet.search.objectives.ledger import IMPORTED
from echolet.search.sameness import ROUNDING, AnotherRunError
from echolet.search.trial import Trial

_UNSAVED_SECONDS = 0.1  # of quick trials that share one write to the disk
_QUEUED = 4  # trials for each worker, where the method needs no result to draw the next
_CHECKED_SECONDS = 60  # a trial that is no slower is always called again, to see that the objective is the same
_HOPELESS = 30  # trials that all failed with the same error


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
        best = min(called, key=lambda each: each.loss, default=None)
        if best is None or (best.seconds > _CHECKED_SECONDS and not has_changed):
            return
        ticket = self._ledger.tickets[best.number]

        def again() -> float:
            ((_, (reply,)),) = self._caller.run([(best.params, ticket.seeds[:1])])
            return reply.loss

        now, then = again(), ticket.losses[0]
        if not math.isclose(now, then, rel_tol=ROUNDING) and math.isclose(now, again(), rel_tol=ROUNDING):
            raise AnotherRunError(
                f"trial {best.number} scored {then:.7g} then and {now:.7g} now, so its objective differs"
            )

    def finish_waiting(self) -> None:
        """Those of a sitting that was killed. If that happens again during one alone, it has failed."""
        ledger = self._ledger
        with ledger.writing():
            numbers = [trial.number for trial in ledger.trials if not trial.outcomes]
        if self._caller.count > 1:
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

    def search(self, trials: float, seconds: float) -> None:
        ledger, told = self._ledger, list[tuple[int, list[Reply]]]()
        while True:
            with ledger.writing():  # the last results and the next trials share a write
                self._tell(told)
                own = len(ledger.trials) - len(ledger.rounds[IMPORTED])
                is_over = (own and ledger.elapsed >= seconds) or (own == _HOPELESS and _all_fail_alike(ledger.trials))
                count = 0 if is_over else int(min(self._batch(own), trials - own))
                asked = [trial for _ in range(count) if (trial := self._course.ask(spare=False))]
            if not asked:
                return
            self._run([trial.number for trial in asked], keep=(told := []))

    def _batch(self, own: int) -> int:
        workers = self._caller.count
        quick = int(min(_UNSAVED_SECONDS / self._pace, max(own, 1)))
        count = (
            workers if self._course.setup.method == "auto" else max(quick, workers * (_QUEUED if workers > 1 else 1))
        )
        return min(count, _HOPELESS - own) if own < _HOPELESS and workers == 1 else count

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


def _all_fail_alike(trials: Sequence[Trial]) -> bool:
    errors = {trial.error for trial in trials}
    return len(errors) == 1 and None not in errors
