"""Holding BLAS to one thread. Its own threads change the rounding and compete with ours."""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401 (SciPy's BLAS has to be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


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
