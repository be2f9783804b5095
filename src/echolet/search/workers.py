"""Where batches are scored."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from echolet._blas import one_blas_thread
from echolet.search.problem import Outcome, Problem
from echolet.search.space import Params

Job = tuple[list[Params], int]  # a batch, and the seed of its instance


@dataclass(frozen=True)
class Workers:
    executor: Executor
    problem: Any
    count: int

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, list[Outcome]]]:
        """Each job's position and outcomes, in the order in which they end."""
        futures = {self.executor.submit(Problem.evaluate, self.problem, *job): i for i, job in enumerate(jobs)}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def hire(problem: Problem, count: int, executor: Any = None) -> Iterator[Workers]:
    with one_blas_thread(), ThreadPoolExecutor(count, "echolet") as threads:
        yield Workers(threads, problem, count)
