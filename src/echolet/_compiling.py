"""Compiling kernels: cached on disk, free of the GIL, and announced when the user has to wait."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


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


def compiled(function: Callable[..., None]) -> Any:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # numba found no folder that it may write to
        return numba.njit(**options)(function)
