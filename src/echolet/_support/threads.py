"""The number of our workers, and holding BLAS to one thread. Its own change the rounding and compete with ours."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import joblib
import scipy.linalg  # noqa: F401 (SciPy's BLAS has to be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

from echolet._support.checks import check_integer

_MOST_WORKERS = 1024
_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


def checked_workers(workers: int | None) -> int:
    return joblib.cpu_count() if workers is None else check_integer("workers", workers, 1, _MOST_WORKERS)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit belongs to the process, so the first thread to enter sets it and the last to leave lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
