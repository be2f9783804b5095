"""Adding a block of rows to a Gram matrix, which is most of the cost of a trial.

BLAS does it, except where the processor has 32 vector registers of eight doubles. A tile of the sums then stays in
those registers, which is faster than OpenBLAS's dsyrk at the widths of a reservoir.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, codegen, config

from echolet._support.arrays import Array
from echolet._support.compiling import compiled
from echolet._support.vectors import DOUBLE, INT64, Code, emitted
from echolet.readouts.fortran import blas

_FEATURES = vars(config)["CPU_FEATURES"]  # set if numba was told to compile for another processor
_BY_TILES = "+avx512f" in (codegen.get_host_cpu_features() if _FEATURES is None else _FEATURES)
_PANEL = 8  # columns in a vector
_TALL = 3  # panels in a tile, whose 24 sums leave registers for the factors
_DEPTH = 128  # rows at a time: three panels of them fit a first-level cache


def add_gram(rows: Array, matrix: Array) -> None:
    """The lower triangle of the Fortran-ordered ``matrix`` gains rows' @ rows. What lies above it means nothing."""
    add_grams(rows[None], slice(0, len(rows)), matrix.T[None])


def add_grams(blocks: Array, part: slice, transposed: Array) -> None:
    """``add_gram`` for ``blocks[i, part]`` and ``transposed[i].T``. Threads gain from meeting at the GIL less often."""
    width = blocks.shape[2]
    if _BY_TILES and width >= _TALL * _PANEL:
        _add_each(np.ascontiguousarray(blocks), part.start, part.stop, transposed)
    else:
        for rows, matrix in zip(blocks[:, part], transposed, strict=True):
            blas("dsyrk", b"L", b"N", width, len(rows), 1.0, rows, width, 1.0, matrix, width)


@emitted
def _copy(code: Code, source: Any, start: Any, target: Any, place: Any) -> None:
    code.store(code.load(source, start, _PANEL), target, place)


@emitted
def _tile(code: Code, depth: Any, packed: Any, left: Any, right: Any, out: Any, place: Any, stride: Any) -> None:
    """out[place + j stride + i] += the sum over rows of column i of the panels at ``left`` times j of ``right``."""
    build = code.ir
    places = {(j, p): build.add(place, code.index(stride, j, p * _PANEL)) for j in range(_PANEL) for p in range(_TALL)}
    zero = ir.Constant(ir.VectorType(DOUBLE, _PANEL), None)
    sums = {key: cgutils.alloca_once_value(build, zero) for key in places}
    with code.loop(INT64(0), depth) as row:
        first, second = (build.add(start, code.index(row.index, _PANEL)) for start in (left, right))
        tall = [code.load(packed, code.index(first, 1, p * _DEPTH * _PANEL), _PANEL) for p in range(_TALL)]
        for j in range(_PANEL):
            factor = code.spread(code.item(packed, code.index(second, 1, j)), _PANEL)
            for p in range(_TALL):
                build.store(code.fma(tall[p], factor, build.load(sums[j, p])), sums[j, p])
    for key, where in places.items():
        code.store(build.fadd(code.load(out, where, _PANEL), build.load(sums[key])), out, where)


@compiled
def _add_each(blocks: Array, start: int, stop: int, matrices: Array) -> None:
    for i in range(len(blocks)):
        _add_by_tiles(blocks[i, start:stop], matrices[i])


@compiled
def _add_by_tiles(rows: Array, matrix: Array) -> None:
    """Tiles are laid from the last column, so that the part-filled ones are few and fall in the first corner."""
    count, width = rows.shape
    size, span = _DEPTH * _PANEL, _TALL * _PANEL
    panels = -(-width // span) * _TALL
    pad = panels * _PANEL - width
    raw = np.empty(panels * size + _PANEL)
    packed = raw[-np.intp(raw.ctypes.data) % 64 // 8 :]
    edge = np.empty(_PANEL * span)
    whole = -(-pad // _PANEL)  # the first panel with no padding
    for start in range(0, count, _DEPTH):
        depth = min(_DEPTH, count - start)
        for k in range(depth):
            for i in range(whole * _PANEL):
                packed[i // _PANEL * size + k * _PANEL + i % _PANEL] = rows[start + k, i - pad] if i >= pad else 0.0
            for p in range(whole, panels):
                _copy(rows, (start + k) * width + p * _PANEL - pad, packed, p * size + k * _PANEL)
        for left in range(0, panels, _TALL):
            for right in range(pad // _PANEL, left + _TALL):
                i, j = left * _PANEL - pad, right * _PANEL - pad
                if i >= 0 and j >= 0:
                    _tile(depth, packed, left * size, right * size, matrix, j * width + i, width)
                    continue
                for n in range(len(edge)):
                    edge[n] = 0.0
                _tile(depth, packed, left * size, right * size, edge, 0, span)
                for b in range(max(0, -j), _PANEL):
                    for a in range(max(0, -i), span):
                        matrix[j + b, i + a] += edge[b * span + a]
