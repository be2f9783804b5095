"""Certified eigenvalues and eigenvectors of a symmetric rational matrix.

The characteristic polynomial is factored exactly, which settles zero and repeated eigenvalues. Its roots are then
enclosed in balls, and the eigenvectors are computed in balls at a precision that doubles until they are narrow.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, ctx, fmpq, fmpq_mat, fmpq_poly
from scipy import linalg
from scipy.sparse import csgraph

from echolet._support.arrays import Array

BITS = 128  # every eigenvalue is certain to this relative accuracy
_VECTOR_ERROR = 2.0**-70
_PRECISION_LOCK = threading.RLock()  # FLINT's working precision is one global


@contextmanager
def precision(bits: int) -> Iterator[None]:
    with _PRECISION_LOCK, ctx.workprec(bits):
        yield


def as_fmpq(value: Fraction | int) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def ball(value: Fraction | int) -> arb:
    return arb(as_fmpq(value))


def _roots(polynomial: fmpq_poly) -> list[tuple[arb, int]]:
    """The real roots in rising order with their multiplicities, to the working precision. A zero is exact."""
    roots: Any = polynomial.complex_roots()
    return sorted(((root.real, count) for root, count in roots), key=lambda pair: pair[0].mid())


def _eigenspace(krylovs: Iterator[arb_mat], cofactor: arb_mat, dimension: int) -> list[arb_mat] | None:
    """An orthonormal basis, or None if the precision is too low. cofactor(A) projects on the eigenspace."""
    basis: list[arb_mat] = []
    for krylov in krylovs:
        vector = cofactor * krylov
        for earlier in basis:
            vector -= (vector * earlier.transpose())[0, 0] * earlier
        vector /= (vector * vector.transpose())[0, 0].sqrt()
        if all(each.rad() < _VECTOR_ERROR for each in vector.entries()):
            basis.append(vector)
            if len(basis) == dimension:
                return basis
    return None


class _Block:
    """Rows that are coupled to each other and to no other row."""

    def __init__(self, matrix: Sequence[Sequence[Fraction]], rows: list[int]) -> None:
        self.rows = rows
        self.matrix = fmpq_mat([[as_fmpq(matrix[i][j]) for j in rows] for i in rows])
        self.polynomial = self.matrix.charpoly()
        with precision(BITS):
            self.values = [root for root, count in _roots(self.polynomial) for _ in range(count)]

    def vectors(self) -> Array:
        """One a row, in the order of ``values``."""
        bits = 4 * BITS
        while True:
            with precision(bits):
                found = self._vectors()
            if found:
                return np.array([[0.0 if 0 in each else float(each) for each in row.entries()] for row in found])
            bits *= 2

    def _vectors(self) -> list[arb_mat] | None:
        minimal = self.polynomial // self.polynomial.gcd(self.polynomial.derivative())
        matrix, size = arb_mat(self.matrix), len(self.rows)

        @cache
        def krylov(start: int) -> arb_mat:
            """For one unit vector e, the rows e, eA, eA^2, ..."""
            rows = [arb_mat([[int(start == column) for column in range(size)]])]
            while len(rows) < minimal.degree():
                rows.append(rows[-1] * matrix)
            return arb_mat([row.entries() for row in rows])

        roots = _roots(self.polynomial)
        found = []
        for at, (_, count) in enumerate(roots):
            cofactor = arb_poly.from_roots([root for root, _ in roots[:at] + roots[at + 1 :]])
            basis = _eigenspace(map(krylov, range(size)), arb_mat([cofactor.coeffs()]), count)
            if basis is None:
                return None
            found += basis
        return found


class Spectrum:
    """``values`` holds the eigenvalues as balls, in rising order and repeated as often as they occur."""

    def __init__(self, matrix: Sequence[Sequence[Fraction]]) -> None:
        count, labels = csgraph.connected_components(np.array([[each != 0 for each in row] for row in matrix]))
        self._blocks = [_Block(matrix, np.flatnonzero(labels == label).tolist()) for label in range(count)]
        values = [value for block in self._blocks for value in block.values]
        self._order = sorted(range(len(values)), key=lambda at: values[at].mid())
        self.values = [values[at] for at in self._order]

    def multiplicities(self) -> tuple[int, ...]:
        """How often each distinct eigenvalue occurs, the smallest first."""
        with precision(BITS):
            whole = math.prod((block.polynomial for block in self._blocks), start=fmpq_poly([1]))
            return tuple(count for _, count in _roots(whole))

    def vectors(self) -> Array:
        """Orthonormal columns, in the order of ``values``."""
        vectors = linalg.block_diag(*(block.vectors().T for block in self._blocks))
        rows = np.concatenate([block.rows for block in self._blocks])
        return vectors[np.argsort(rows)][:, self._order]
