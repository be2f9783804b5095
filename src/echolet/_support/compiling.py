"""Compiling kernels: cached on disk, free of the GIL, and announced when the user has to wait."""

import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

_IMPORT = re.compile(r"^from (echolet[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class _Notice(event.Listener):
    """Speaks once, at the first compilation of one of our kernels. Loading from the cache raises no event."""

    spoken = False

    def on_start(self, happening: event.Event) -> None:
        kernel = happening.data["dispatcher"]
        if not self.spoken and kernel.py_func.__module__.startswith("echolet."):
            self.spoken = True
            later = ", cached for later runs" if kernel.stats.cache_path else ". Set NUMBA_CACHE_DIR to keep them"
            print(f"Compiling Echolet's kernels: a few seconds{later}.", file=sys.stderr)

    def on_end(self, happening: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


@functools.cache
def _source(module: str) -> str:
    try:
        return inspect.getsource(sys.modules[module])
    except (KeyError, OSError):  # the name is not a module's, or the package came without its source
        return ""


@functools.cache
def _digest(module: str) -> str:
    """Of a module's source, and that of all the package's modules that it imports, directly or not."""
    reached = [module]
    for each in reached:
        for parent, names in _IMPORT.findall(_source(each)):
            for name in parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names)):
                if name in sys.modules and name not in reached:
                    reached.append(name)
    return hashlib.sha256("".join(map(_source, reached)).encode()).hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Any:
    # numba notices an edit only in the function's own file. It names the cache after the function, so with the digest
    # in that name, an edit to a callee, an emitter or a constant starts a new cache too.
    function.__qualname__ += f"_{_digest(function.__module__)}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no folder that it may write to
        return numba.njit(**options)(function)


# A call would pass some seventy values on the stack, which costs a small reservoir a good part of its step.
inlined: Any = numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
