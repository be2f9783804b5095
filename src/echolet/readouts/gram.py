"""Adding a block of rows to a Gram matrix, which is most of the cost of a trial."""

from typing import Any

import numpy as np
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address
from threadpoolctl import threadpool_info

from echolet._arrays import Array
from echolet._compiling import compiled


def _external(name: str, arguments: int) -> Any:
    """A BLAS routine under a fixed symbol, so that cached code finds it in every process. It takes addresses."""
    binding.add_symbol(f"echolet_{name}", get_cython_function_address("scipy.linalg.cython_blas", name))
    return types.ExternalFunction(f"echolet_{name}", types.void(*[types.intp] * arguments))


_dsyrk, _dgemm = _external("dsyrk", 10), _external("dgemm", 13)

# On these processors OpenBLAS multiplies small matrices without first copying them. A narrow Gram matrix is then
# built a third faster from such products, one panel of columns at a time, than by dsyrk.
_SMALL_PRODUCTS = any(i.get("architecture") in ("SkylakeX", "Cooperlake", "SapphireRapids") for i in threadpool_info())
_NARROW, _PANEL, _DEPTH = 256, 24, 128


def add_gram(rows: Array, matrix: Array) -> None:
    """The lower triangle of the Fortran-ordered ``matrix`` gains rows' @ rows. What lies above it means nothing."""
    _add(rows, matrix.T, _SMALL_PRODUCTS and len(matrix) <= _NARROW)


@compiled
def _add(rows: Array, matrix: Array, by_panels: bool) -> None:
    count, width = rows.shape
    letters, sizes, unit = np.empty(3, np.uint8), np.empty(4, np.int32), np.empty(1)
    letters[0], letters[1], letters[2], sizes[0], sizes[1], unit[0] = ord("L"), ord("N"), ord("T"), width, count, 1.0
    lower, stride, one = np.intp(letters.ctypes.data), np.intp(sizes.ctypes.data), np.intp(unit.ctypes.data)
    plain, transposed, depth, height, columns = lower + 1, lower + 2, stride + 4, stride + 8, stride + 12
    source, target = np.intp(rows.ctypes.data), np.intp(matrix.ctypes.data)
    if by_panels:
        for row in range(0, count, _DEPTH):
            for column in range(0, width, _PANEL):
                sizes[1], sizes[2], sizes[3] = min(_DEPTH, count - row), width - column, min(_PANEL, width - column)
                a, c = source + 8 * (row * width + column), target + 8 * column * (width + 1)
                _dgemm(plain, transposed, height, columns, depth, one, a, stride, a, stride, one, c, stride)
    else:
        _dsyrk(lower, plain, stride, depth, one, source, stride, one, target, stride)
    letters[0] = sizes[0] = unit[0] = 0  # numba frees an array after its last use, and an address is not a use
