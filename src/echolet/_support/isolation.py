"""Calling a function in processes of its own, so that a call which hangs or crashes costs nothing else."""

import os
import pickle
import queue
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


class LostCallError(Exception):
    """A call was stopped at its time limit, or ended its process."""


class Isolated:
    """It may be called from several threads, each of which gets a process. A process serves many calls."""

    def __init__(self, packed: bytes, seconds: float | None) -> None:
        self._packed, self._seconds = packed, seconds
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
        self._started: list[subprocess.Popen[bytes]] = []
        self.close = weakref.finalize(self, _end_all, self._started)

    @classmethod
    def of(cls, function: Callable[..., Any], seconds: float | None) -> "Isolated":
        return cls(cloudpickle.dumps(function), seconds)

    def __reduce__(self) -> tuple[Any, ...]:
        return Isolated, (self._packed, self._seconds)

    def __call__(self, *arguments: Any) -> Any:
        try:
            child = self._idle.get_nowait()
        except queue.Empty:
            child = self._start()
        timer = threading.Timer(self._seconds or threading.TIMEOUT_MAX, _end, [child])
        timer.daemon, start = True, time.monotonic()
        timer.start()
        try:
            reply = _exchange(child, cloudpickle.dumps(arguments))
        except (EOFError, OSError, pickle.UnpicklingError):
            _end(child)
            is_late = self._seconds and time.monotonic() - start >= self._seconds
            cause = f"was stopped after {self._seconds:g} s" if is_late else f"ended its process ({child.wait()})"
            raise LostCallError(f"The call {cause}.") from None
        finally:
            timer.cancel()
        timer.join()
        if child.poll() is None:
            self._idle.put(child)
        return reply

    def _start(self) -> "subprocess.Popen[bytes]":
        command = python_command("from echolet._support.isolation import serve; serve()")
        self._started.append(child := subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        try:
            fault = _exchange(child, self._packed)
        except (EOFError, OSError):
            fault = f"it ended with the status {child.wait()}"
        if fault:
            raise OSError(f"Another process cannot load the function: {fault}.")
        return child


def _exchange(child: Any, request: bytes) -> Any:
    pickle.dump(request, child.stdin)
    child.stdin.flush()
    return pickle.load(child.stdout)


def _end(child: "subprocess.Popen[bytes]") -> None:
    """With any program that it has started."""
    if child.poll() is None:
        _end_descendants(child.pid)
        child.kill()
        child.wait()


def _end_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        for each in psutil.Process(pid).children(recursive=True):
            each.kill()


def _end_all(children: "list[subprocess.Popen[bytes]]") -> None:
    for child in children:
        _end(child)
        with suppress(OSError), child:  # closes its pipes
            pass


def _end_with(parent: psutil.Process) -> None:
    while parent.is_running() and os.getppid() == parent.pid:
        time.sleep(_WATCH_SECONDS)
    _end_descendants(os.getpid())
    psutil.Process().kill()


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
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            send(function(*pickle.loads(pickle.load(requests))))
