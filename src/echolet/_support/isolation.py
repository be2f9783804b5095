"""Calling a function in processes of its own, so that a call which hangs or crashes costs nothing else."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cloudpickle
import psutil

from echolet._support.processes import python_command

_WATCH_SECONDS = 1.0  # between looks at whether the parent still lives
_COPY_IDLE_SECONDS = 3.0  # after which a copy ends a process, since no one tells a remote worker that a search is over


class LostCallError(Exception):
    """A call was stopped at its time limit, or ended its process."""


class Isolated:
    """It may be called from several threads, each of which gets a process. A process serves many calls."""

    def __init__(self, packed: bytes, seconds: float | None, idle_seconds: float | None = None) -> None:
        self._packed, self._seconds, self._idle_seconds = packed, seconds, idle_seconds
        self._idle: dict[subprocess.Popen[bytes], threading.Timer] = {}  # each with the timer that retires it
        self._started: list[subprocess.Popen[bytes]] = []
        self.close = weakref.finalize(self, _end_all, self._started)

    @classmethod
    def of(cls, function: Callable[..., Any], seconds: float | None) -> "Isolated":
        return cls(cloudpickle.dumps(function), seconds)

    def __reduce__(self) -> tuple[Any, ...]:
        return Isolated, (self._packed, self._seconds, _COPY_IDLE_SECONDS)

    def __call__(self, *arguments: Any) -> Any:
        try:
            child, retiring = self._idle.popitem()
            retiring.cancel()
        except KeyError:
            child = self._start()
        start, timer = time.monotonic(), _timer(self._seconds, _end, child)
        timer.start()
        try:
            reply = _exchange(child, cloudpickle.dumps(arguments))
        except (EOFError, OSError, pickle.UnpicklingError):
            _end_all([child])
            is_late = self._seconds and time.monotonic() - start >= self._seconds
            cause = f"was stopped after {self._seconds:g} s" if is_late else f"ended its process ({child.wait()})"
            raise LostCallError(f"The call {cause}.") from None
        finally:
            timer.cancel()
        timer.join()
        if child.returncode is None:
            self._idle[child] = retiring = _timer(self._idle_seconds, self._retire, child)
            if self._idle_seconds:
                retiring.start()
        return reply

    def _retire(self, child: "subprocess.Popen[bytes]") -> None:
        if self._idle.pop(child, None):
            _end_all([child])

    def _start(self) -> "subprocess.Popen[bytes]":
        command = python_command("from echolet._support.isolation import serve; serve()")
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._started.append(child)
        try:
            fault = _exchange(child, self._packed)
        except (EOFError, OSError):
            fault = f"it ended with the status {child.wait()}"
        if fault:
            raise OSError(f"Another process cannot load the function: {fault}.")
        return child


def _timer(seconds: float | None, action: Callable[..., None], child: "subprocess.Popen[bytes]") -> threading.Timer:
    timer = threading.Timer(seconds or threading.TIMEOUT_MAX, action, [child])
    timer.daemon = True
    return timer


def _exchange(child: Any, request: bytes) -> Any:
    pickle.dump(request, child.stdin)
    child.stdin.flush()
    return pickle.load(child.stdout)


def _end(child: "subprocess.Popen[bytes]") -> None:
    if child.returncode is None:  # until it has been waited for, its number is no other process's
        _end_family(child.pid)
        child.wait()


def _end_family(pid: int) -> None:
    """A process and any program that it has started. Once it has crashed, only its group still leads to those."""
    with suppress(psutil.Error):
        for each in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                each.kill()
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def _end_all(children: "list[subprocess.Popen[bytes]]") -> None:
    for child in children:
        _end(child)
        with suppress(OSError), child:  # closes its pipes
            pass


def _end_with(parent: psutil.Process) -> None:
    while parent.is_running() and os.getppid() == parent.pid:
        time.sleep(_WATCH_SECONDS)
    _end_family(os.getpid())


def serve() -> None:
    """The other process. What the function prints goes to standard error, and it can read nothing."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=[psutil.Process(os.getppid())], daemon=True).start()

    def send(reply: Any) -> None:
        sys.stdout.flush()
        pickle.dump(reply, replies)
        replies.flush()

    try:
        function = pickle.loads(pickle.load(requests))
    except Exception as error:
        return send(f"{type(error).__name__}: {error}")
    send(None)
    with suppress(EOFError, KeyboardInterrupt, BrokenPipeError):
        while True:
            send(function(*pickle.loads(pickle.load(requests))))
    _end_family(os.getpid())
