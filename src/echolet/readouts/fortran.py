"""SciPy's BLAS and LAPACK, called without the GIL. Its Python wrappers hold it, which would stall our threads."""

import ctypes
import functools
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from echolet._support.arrays import Array


@functools.cache
def _routine(library: str, name: str) -> Any:
    return ctypes.CFUNCTYPE(None)(get_cython_function_address(f"scipy.linalg.cython_{library}", name))


def _reference(value: Array | bytes | float) -> Any:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, bytes):
        return value
    return ctypes.byref(ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int(value))


def blas(name: str, *arguments: Array | bytes | float) -> None:
    """Arguments go in Fortran's order. An array stands for the address of its first element."""
    _routine("blas", name)(*map(_reference, arguments))


def lapack(name: str, *arguments: Array | bytes | float) -> bool:
    """Like ``blas``, without the final INFO argument. Returns whether the routine succeeded."""
    info = ctypes.c_int()
    _routine("lapack", name)(*map(_reference, arguments), ctypes.byref(info))
    return info.value == 0
