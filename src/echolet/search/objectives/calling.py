"""Calling an objective for a search's trials, here or on workers."""

import copy
import functools
import inspect
import math
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from echolet._support.isolation import Isolated, LostCallError
from echolet._support.replies import Reply, replied
from echolet.runs.space import Params
from echolet.search.workers import WorkerPool, start_workers

Job = tuple[Params, Sequence[int]]  # with its seeds


def check_objective(objective: Any) -> None:
    try:
        inspect.signature(objective).bind({}, 0)
    except TypeError:
        raise ValueError(
            "The objective must be a function of two arguments: a dict of parameters, and a seed."
        ) from None
    except ValueError:  # it has no signature to look at
        pass


def _replies(call: Callable[[Params, int], Reply], params: Params, seeds: Sequence[int]) -> list[Reply]:
    """Up to the first failure."""
    replies: list[Reply] = []
    for seed in seeds:
        start = time.perf_counter()
        try:
            replies.append(call(copy.deepcopy(params), seed))
        except LostCallError as error:
            replies.append(Reply.failure(str(error), time.perf_counter() - start))
        if not math.isfinite(replies[-1].loss):
            break
    return replies


class Caller:
    def __init__(self, call: Callable[[Params, int], Reply], pool: WorkerPool | None) -> None:
        self._call, self._pool = call, pool
        self.count = pool.count if pool else 1
        self.is_isolated = isinstance(call, Isolated)

    def run(self, jobs: Sequence[Job]) -> Iterator[tuple[int, list[Reply]]]:
        """Each job's position and its replies, as they come."""
        if self._pool is None:
            yield from enumerate(_replies(self._call, *job) for job in jobs)
            return
        with closing(self._pool.run(_replies, jobs)) as ended:  # type: ignore[type-var]
            yield from ended


@contextmanager
def calling(objective: Callable[..., Any], workers: int, executor: Any, timeout: float | None) -> Iterator[Caller]:
    """One worker calls it in this thread, and a pool of threads in those. Otherwise each call is isolated."""
    call: Any = functools.partial(replied, objective)
    is_here = workers == 1 and executor is None
    with ExitStack() as stack:
        isolated = None
        if timeout is not None or not (is_here or isinstance(executor, ThreadPoolExecutor)):
            try:
                call = isolated = Isolated.of(call, timeout)
            except (pickle.PicklingError, TypeError, AttributeError) as error:
                raise ValueError(
                    f"The objective cannot be sent to another process: {error}. Use one worker and no timeout."
                ) from None
        pool = None if is_here else stack.enter_context(start_workers(call, workers, executor))
        if isolated:
            stack.callback(isolated.close)  # before the pool, which would wait for a call
        yield Caller(call, pool)
