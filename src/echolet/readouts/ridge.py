"""Ridge regression with a free intercept: minimise |y - intercept - features @ coef|^2 + ridge |coef|^2.

Data arrives as rows ``[1, features, targets]`` and is folded into a square matrix, so memory does not grow with the
rows. ``GramSums`` is the fast way. ``OrthogonalSums`` costs about four times as much and keeps twice the digits.
Both return, for each ridge, a (targets, 1 + features) matrix whose first column is the intercept, and NaN for a
ridge that they have too few digits for.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.linalg.lapack import dstebz

from echolet._support.arrays import Array
from echolet.readouts.fortran import blas, lapack
from echolet.readouts.gram import add_gram, add_grams

RIDGES = 10.0 ** np.arange(-28, 8.5, 0.5)  # what ridge="auto" chooses from

_EPS = np.finfo(float).eps
_BLOCK = 32  # LAPACK's panel width


class Sums(ABC):
    def __init__(self, matrix: Array, targets: int) -> None:
        self.matrix, self.width = matrix, len(matrix)  # square, in Fortran order
        self.features, self.targets = self.width - 1 - targets, targets

    @classmethod
    def add_each(cls, matrices: Array, targets: int, blocks: Array, part: slice) -> None:
        """Let the sums held in each ``matrices[i].T`` take in ``blocks[i, part]``."""
        for matrix, rows in zip(matrices, blocks[:, part], strict=True):
            cls(matrix.T, targets).add(rows)

    @abstractmethod
    def add(self, rows: Array) -> None:
        """Take in C-ordered rows of shape (count, 1 + features + targets)."""

    @abstractmethod
    def _absorb(self, other: Self) -> None: ...

    @abstractmethod
    def solve(self, ridges: Array, tolerance: float) -> Array:
        """Solve for those of the rising ``ridges`` that rounding moves by less than the share ``tolerance``."""

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        whole = cls(parts[0].matrix.copy(order="F"), parts[0].targets)
        for part in parts[1:]:
            whole._absorb(part)
        return whole

    @abstractmethod
    def as_orthogonal(self) -> "OrthogonalSums":
        """The same rows as an orthogonal factor. Digits that were lost stay lost, but later rows keep theirs."""

    def is_finite(self) -> bool:
        return math.isfinite(self.matrix.trace())

    def _unsolved(self, ridges: Array) -> Array:
        return np.full((len(ridges), self.targets, 1 + self.features), np.nan)


class GramSums(Sums):
    """The lower triangle of rows' @ rows."""

    def add(self, rows: Array) -> None:
        add_gram(rows, self.matrix)

    @classmethod
    def add_each(cls, matrices: Array, targets: int, blocks: Array, part: slice) -> None:
        add_grams(blocks, part, matrices)

    def _absorb(self, other: Self) -> None:
        self.matrix += other.matrix

    def as_orthogonal(self) -> "OrthogonalSums":
        # Rounding can leave the matrix short of positive, which Cholesky would refuse. Columns are made alike in size.
        size = np.sqrt(np.where(self.matrix.diagonal() > 0, self.matrix.diagonal(), 1.0))
        values, vectors = np.linalg.eigh(np.tril(self.matrix) / size / size[:, None])
        factor = OrthogonalSums(np.zeros_like(self.matrix, order="F"), self.targets)
        factor.add((vectors * np.sqrt(np.maximum(values, 0))).T * size)
        return factor

    def solve(self, ridges: Array, tolerance: float) -> Array:
        size, edge = self.features, 1 + self.features
        # Rounding perturbs entry (i, j) by about eps sqrt(G_ii G_jj), a matrix whose norm is near eps |diagonal|.
        diagonal = self.matrix.diagonal()[1:edge]
        floor = _EPS * math.sqrt(diagonal @ diagonal) / tolerance
        if len(ridges) == 1 and ridges[0] > floor:
            return self._solve_one(ridges)
        out = self._unsolved(ridges)
        mean = self.matrix[1:, 0] / self.matrix[0, 0]
        if size:
            centred = np.array(self.matrix[1:, 1:edge], order="F")
            blas("dger", len(centred), size, -float(self.matrix[0, 0]), mean, 1, mean, 1, centred, len(centred))
            right = centred[size:].copy()  # (targets, features): Fortran reads it as one column a target
            _solve_tridiagonal(centred, right, ridges, floor, out[:, :, 1:])
        out[:, :, 0] = mean[size:] - out[:, :, 1:] @ mean[:size]
        return out

    def _solve_one(self, ridges: Array) -> Array:
        """Cholesky's first step centres the data, since the column of ones comes first."""
        edge, work = 1 + self.features, self.matrix.copy(order="F")
        work.ravel(order="F")[:: self.width + 1][1:edge] += ridges[0]
        solution = work[edge:, :edge].copy()
        solved = lapack("dposv", b"L", edge, self.targets, work, self.width, solution, edge)
        return solution[None] if solved else self._unsolved(ridges)

    def squared_errors(self, solutions: Array) -> Array:
        """Sums of squared errors on these rows, (ridges, targets). NaN where under three digits are left."""
        edge = 1 + self.features
        half = solutions.copy()
        if half.size == edge:
            blas("dtrmv", b"L", b"N", b"N", edge, self.matrix, self.width, half, 1)
        else:
            blas("dtrmm", b"L", b"L", b"N", b"N", edge, half.size // edge, 1.0, self.matrix, self.width, half, edge)
        diagonal = self.matrix.diagonal()
        own = (solutions * solutions) @ diagonal[:edge]
        errors = 2 * np.einsum("rkf,rkf->rk", solutions, half - self.matrix[edge:, :edge]) - own + diagonal[edge:]
        errors[errors < 1e3 * _EPS * (own + diagonal[edge:])] = np.nan
        return errors


def _solve_tridiagonal(centred: Array, right: Array, ridges: Array, floor: float, out: Array) -> None:
    """With centred = Q T Q', each ridge costs one tridiagonal solve. Q alone is a third of an eigendecomposition."""
    (targets, size), stride = right.shape, len(centred)
    diagonal, beside, tau = np.empty(size), np.zeros(size), np.empty(size)
    work = np.empty(size * _BLOCK)
    lapack("dsytrd", b"L", size, centred, stride, diagonal, beside, tau, work, len(work))
    least = dstebz(diagonal, beside[:-1], 2, 0, 0, 1, 1, 0, b"E")[1][0] if size > 1 else diagonal[0]
    # Ridges far below the least eigenvalue all give one answer, so only the largest of them is solved.
    distinct = np.append(ridges[1:] >= 1e-3 * least, True)
    chosen = np.flatnonzero(distinct & (ridges + least > floor))
    if not len(chosen):
        return

    is_formed = targets * len(chosen) > size  # for so many vectors, a product with Q beats its reflections
    if is_formed:
        lapack("dorgtr", b"L", size, centred, stride, tau, work, len(work))

    def rotate(way: bytes, vectors: Array) -> None:
        count = vectors.size // size
        if is_formed:
            blas("dgemm", way, b"N", size, count, size, 1.0, centred, stride, vectors.copy(), size, 0.0, vectors, size)
        else:
            room = np.empty(2 * _BLOCK * (count + 3 * _BLOCK))
            lapack("dormtr", b"L", b"L", way, size, count, centred, stride, tau, vectors, size, room, len(room))

    rotate(b"T", right)
    stacked = np.tile(right, len(chosen))  # the systems end to end, uncoupled by the zero that closes ``beside``
    length = stacked.shape[1]
    shifted = (diagonal + ridges[chosen, None]).ravel()
    if lapack("dptsv", length, targets, shifted, np.tile(beside, len(chosen)), stacked, length):
        rotate(b"N", stacked)
        out[chosen] = stacked.reshape(targets, -1, size).swapaxes(0, 1)


class OrthogonalSums(Sums):
    """The triangle R of rows = Q R. The column of ones comes first, so the rest of R describes centred data."""

    def add(self, rows: Array) -> None:
        self._eliminate(np.array(rows, order="F"), triangular=False)

    def _absorb(self, other: Self) -> None:
        self._eliminate(other.matrix.copy(order="F"), triangular=True)

    def as_orthogonal(self) -> "OrthogonalSums":
        return self

    def floor(self) -> float:
        """The square root of the least ridge that rounding leaves a meaning to."""
        edge = 1 + self.features
        return max(4 * _EPS * float(np.linalg.norm(self.matrix[:edge, 1:edge])), 1e-100)

    def _eliminate(self, rows: Array, triangular: bool) -> None:
        count, width = rows.shape
        panel = min(width, _BLOCK if width > 300 else _BLOCK // 2)
        factors, work = np.empty((2, panel * width))
        lapack("dtpqrt", count, width, width * triangular, panel, self.matrix, width, rows, count, factors, panel, work)

    def solve(self, ridges: Array, tolerance: float) -> Array:
        """A lone ridge too small even for this method is raised to its floor, so ridge 0 is well posed."""
        edge = 1 + self.features
        triangle = np.array(self.matrix[1:edge, 1:edge], order="F")
        floor = self.floor()
        roots = np.sqrt(ridges) if len(ridges) > 1 else np.maximum(np.sqrt(ridges), floor)
        out, chosen = self._unsolved(ridges), np.flatnonzero(roots >= floor)
        if self.features and len(chosen):
            out[chosen, :, 1:] = _solve_bidiagonal(triangle, self.matrix[1:edge, edge:].T.copy(), roots[chosen])
        mean = self.matrix[0] / self.matrix[0, 0]
        out[:, :, 0] = mean[edge:] - out[:, :, 1:] @ mean[1:edge]
        return out


def _solve_bidiagonal(triangle: Array, right: Array, roots: Array) -> Array:
    """With triangle = U B V' and m^2 the ridge, solve m s + B w = U' right, B' s - m w = 0. It never squares B.

    With the unknowns in the order w1, s1, w2, s2, ... that system is tridiagonal (Golub and Kahan's form).
    """
    targets, size = right.shape
    diagonal, beside, tau_left, tau_right = np.zeros((4, size))
    work = np.empty(2 * _BLOCK * (size + len(roots) * targets + 3 * _BLOCK))
    lapack("dgebrd", size, size, triangle, size, diagonal, beside, tau_left, tau_right, work, len(work))

    def rotate(side: bytes, way: bytes, tau: Array, vectors: Array) -> None:
        count = vectors.size // size
        lapack("dormbr", side, b"L", way, size, count, size, triangle, size, tau, vectors, size, work, len(work))

    rotate(b"Q", b"T", tau_left, right)
    stacked = np.zeros((targets, len(roots), size, 2))
    stacked[..., 1] = right[:, None]
    links = np.tile(np.column_stack([diagonal, beside]).ravel(), len(roots))
    main = np.outer(np.repeat(roots, size), [-1.0, 1.0]).ravel()
    if not lapack("dgtsv", len(main), targets, links, main, links.copy(), stacked, len(main)):
        stacked[:] = np.nan
    solved = stacked[..., 0].copy()
    rotate(b"P", b"N", tau_right, solved)
    return solved.swapaxes(0, 1)
