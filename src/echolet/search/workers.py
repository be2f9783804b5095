"""Where work is done: on threads, on any ``concurrent.futures`` executor, or on a Dask cluster."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import ExitStack, contextmanager
from typing import Any

from echolet._support.checks import import_extra
from echolet._support.threads import one_blas_thread

Calls = Sequence[tuple[Any, ...]]

_CONNECT_SECONDS = 10
_KEPT = 2  # shared values in each worker process
_unpacked: dict[str, Any] = {}
_unpacking = threading.Lock()


class _NotHereError(Exception):
    """This process has not been sent the shared value yet."""


def _call(function: Callable[..., Any], shared: Any, arguments: tuple[Any, ...]) -> Any:
    with one_blas_thread():
        return function(shared, *arguments)


def _call_remotely(function: Callable[..., Any], token: str, packed: bytes | None, arguments: tuple[Any, ...]) -> Any:
    """Unpacks the shared value once a process, so that what it caches, such as plans and weights, lasts."""
    with _unpacking:
        if token not in _unpacked and packed is None:
            raise _NotHereError
        shared = _unpacked[token] = _unpacked.pop(token) if token in _unpacked else pickle.loads(packed or b"")
        for stale in list(_unpacked)[:-_KEPT]:
            del _unpacked[stale]
    return _call(function, shared, arguments)


class WorkerPool:
    """Calls functions of one shared value, ``count`` at a time. This base class hands over the value itself."""

    def __init__(self, executor: Any, shared: Any, count: int) -> None:
        self.executor, self.shared, self.count = executor, shared, count

    def run(self, function: Callable[..., Any], calls: Calls) -> Iterator[tuple[int, Any]]:
        """Each call's position and ``function(shared, *call)``, in the order in which they end.

        Closing the iterator cancels the calls that have not begun.
        """
        pending: dict[futures.Future[Any], int] = {}
        try:
            for position, call in enumerate(calls):
                pending[self._submit(function, call)] = position
            while pending:
                for future in futures.as_completed(list(pending)):
                    position = pending.pop(future)
                    if isinstance(future.exception(), _NotHereError):
                        pending[self._submit(function, calls[position], again=True)] = position
                    else:
                        yield position, future.result()
        finally:
            for future in pending:
                future.cancel()

    def _submit(self, function: Callable[..., Any], call: tuple[Any, ...], again: bool = False) -> futures.Future[Any]:
        return self.executor.submit(_call, function, self.shared, call)


class _ProcessPool(WorkerPool):
    """The pickled value goes with the first call for each worker, and after that only to a worker that lacks it."""

    def __init__(self, executor: Any, packed: bytes, count: int) -> None:
        super().__init__(executor, packed, count)
        self._token, self._submitted = uuid.uuid4().hex, 0

    def _submit(self, function: Callable[..., Any], call: tuple[Any, ...], again: bool = False) -> futures.Future[Any]:
        self._submitted += 1
        packed = self.shared if again or self._submitted <= self.count else None
        return self.executor.submit(_call_remotely, function, self._token, packed, call)


class _DaskPool(WorkerPool):
    """The pickled value is the result of a task. Unlike scattered data, the scheduler can make that again if lost."""

    def __init__(self, client: Any, shared: Any, count: int) -> None:
        import cloudpickle

        if not (threads := sum(client.nthreads().values())):
            warnings.warn("The Dask cluster has no workers yet. The search waits for one.", stacklevel=2)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # it advises scattering
            packed = client.submit(bytes, cloudpickle.dumps(shared), key=f"echolet-data-{uuid.uuid4().hex}")
        super().__init__(client, packed, threads or count)

    def run(self, function: Callable[..., Any], calls: Calls) -> Iterator[tuple[int, Any]]:
        from distributed import KilledWorker, as_completed

        client, pending = self.executor, {}
        token = f"value of {self.shared.key}"  # Dask replaces an argument that equals a key with its result
        try:
            for position, call in enumerate(calls):
                key = f"echolet-{uuid.uuid4().hex}"
                pending[client.submit(_call_remotely, function, token, self.shared, call, key=key)] = position
            for future in as_completed(list(pending), loop=client.loop):
                yield pending.pop(future), future.result()
        except KilledWorker:
            raise OSError("Several Dask workers died on the same batch, perhaps for lack of memory.") from None
        except futures.CancelledError as error:
            raise ConnectionError(f"The Dask cluster dropped the search: {error}") from None
        finally:
            for future in pending:
                future.release()


@contextmanager
def start_workers(shared: Any, count: int, executor: Any = None) -> Iterator[WorkerPool]:
    """A pool on ``executor``, which is left running, or else on ``count`` threads of its own."""
    with ExitStack() as stack:
        stack.enter_context(one_blas_thread())
        if executor is None:
            yield WorkerPool(stack.enter_context(futures.ThreadPoolExecutor(count, "echolet")), shared, count)
        elif isinstance(executor, futures.Executor):
            yield _executor_pool(executor, shared, getattr(executor, "_max_workers", count))
        else:
            check_executor(executor)
            pool = _DaskPool(executor, shared, count)
            stack.callback(pool.shared.release)
            yield pool


def check_executor(executor: Any) -> None:
    is_client = hasattr(executor, "get_executor") and hasattr(executor, "nthreads")
    if not (executor is None or isinstance(executor, futures.Executor) or is_client):
        raise ValueError(
            f"executor={executor!r} is not allowed: pass a concurrent.futures.Executor, or a Dask client such as "
            "distributed.Client(address)."
        )


def _executor_pool(executor: futures.Executor, shared: Any, count: int) -> WorkerPool:
    if not isinstance(executor, futures.ThreadPoolExecutor):
        try:
            return _ProcessPool(executor, pickle.dumps(shared), count)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            if type(executor) is futures.ProcessPoolExecutor:  # others may have a pickler of their own, or need none
                raise ValueError(
                    f"The search cannot be sent to other processes: {error}. "
                    "Define the loss, the folds and any other function at the top level of a module."
                ) from None
    return WorkerPool(executor, shared, count)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the Dask scheduler at ``address``."""
    distributed = import_extra("distributed", "dask", "A cluster")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client
