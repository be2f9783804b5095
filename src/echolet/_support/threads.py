"""The number of our workers, and holding BLAS to one thread. Its own change the rounding and compete with ours."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib
import scipy.linalg  # noqa: F401 (SciPy's BLAS has to be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from echolet._support.checks import check_integer

_MOST_WORKERS = 1024
_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_held = ExitStack()
_holders = 0


def checked_workers(workers: int | None) -> int:
    return joblib.cpu_count() if workers is None else check_integer("workers", workers, 1, _MOST_WORKERS)


def _limit() -> Any:
    return _controller().limit(limits=1, user_api="blas")


@contextmanager
def _limit_of_process() -> Iterator[None]:
    """Only the thread that set such a limit can lift it, so one is started to do both."""
    is_set, ended = threading.Event(), threading.Event()

    def keep() -> None:
        try:
            with _limit():
                is_set.set()
                ended.wait()
        finally:
            is_set.set()

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        is_set.wait()
        yield
    finally:
        ended.set()
        keeper.join()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The first thread to enter sets the process's limit, and the last to leave lifts it.

    Each also sets its own, which is all that MKL and OpenMP builds have.
    """
    global _holders
    with _lock:
        if not _holders:
            _held.enter_context(_limit_of_process())
        _holders += 1
    try:
        with _limit():
            yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _held.close()
