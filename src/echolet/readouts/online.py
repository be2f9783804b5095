"""Readouts that learn a row at a time: recursive least squares and least mean squares.

Recursive least squares works on centred rows, which leaves the intercept free as in the ridge solution. It keeps a
triangular root of the inverse, ``(centred' centred + ridge I)^-1 = root' root``, and updates it by rotations. The
inverse itself would soon stop being positive on features as alike as a reservoir's.

Rows are padded with zeros to whole vectors.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import cgutils
from scipy.linalg import solve_triangular

from echolet._support.arrays import Array
from echolet._support.compiling import compiled
from echolet._support.vectors import INT64, Code, emitted
from echolet.readouts.ridge import OrthogonalSums

VECTOR = 16


def padded(values: Array) -> Array:
    """A copy whose last axis is filled up to whole vectors."""
    out = np.zeros((*values.shape[:-1], -(-values.shape[-1] // VECTOR) * VECTOR))
    out[..., : values.shape[-1]] = values
    return out


@dataclass(frozen=True)
class Moments:
    """What recursive least squares knows of the rows so far. The updates change the arrays in place."""

    root: Array  # (features, padded features), lower triangular
    mean: Array  # (padded features,)
    weight: Array  # (1,), of all rows
    ridge: float

    @classmethod
    def of_no_rows(cls, features: int, ridge: float) -> "Moments":
        return cls(padded(np.eye(features) / math.sqrt(ridge)), padded(np.zeros(features)), np.zeros(1), ridge)

    @classmethod
    def of(cls, sums: OrthogonalSums, origin: Array, ridge: float) -> "Moments":
        """Those of a ridge fit, whose rows were measured from ``origin``. ``sums`` is used up."""
        own, top = slice(1, 1 + sums.features), sums.matrix[0].copy()
        ridge = max(ridge, sums.floor() ** 2)
        sums.add(math.sqrt(ridge) * np.eye(sums.width)[own])
        root = solve_triangular(sums.matrix[own, own], np.eye(sums.features)).T
        return cls(padded(root), padded(top[own] / top[0] + origin[own]), top[:1] ** 2, ridge)

    def copy(self) -> "Moments":
        return Moments(self.root.copy(), self.mean.copy(), self.weight.copy(), self.ridge)


@emitted
def _products(code: Code, vectors: Any, a: Any, start: Any, b: Any, out: Any) -> None:
    """out[j] = the sum of a[start + i] b[i] over the i that are j modulo VECTOR."""
    running = cgutils.alloca_once_value(code.ir, code.constant(0.0, VECTOR))
    with code.loop(INT64(0), vectors) as vector:
        place = code.index(vector.index, VECTOR)
        terms = code.load(a, code.ir.add(start, place), VECTOR), code.load(b, place, VECTOR)
        code.ir.store(code.fma(*terms, code.ir.load(running)), running)
    code.store(code.ir.load(running), out, INT64(0))


@emitted
def _rotate(code: Code, vectors: Any, root: Any, start: Any, gain: Any, spread: Any, *factors: Any) -> None:
    """Rotate a row of the root with ``gain``, let the row grow, and add its squares to ``spread``."""
    build = code.ir
    cosine, sine, growth = (code.spread(factor, VECTOR) for factor in factors)
    with code.loop(INT64(0), vectors) as vector:
        place = code.index(vector.index, VECTOR)
        row, other = code.load(root, build.add(start, place), VECTOR), code.load(gain, place, VECTOR)
        code.store(code.fma(sine, row, build.fmul(cosine, other)), gain, place)
        row = build.fmul(growth, build.fsub(build.fmul(cosine, row), build.fmul(sine, other)))
        code.store(row, root, build.add(start, place))
        code.store(code.fma(row, row, code.load(spread, place, VECTOR)), spread, place)


@compiled
def _take_in(root: Array, row: Array, growth: float, gain: Array, spread: Array, partial: Array) -> None:
    """With P = root' root: P <- (P^-1 + row row')^-1, gain <- P row, P <- growth^2 P, spread <- diag P."""
    for j in range(len(row)):
        gain[j] = spread[j] = 0.0
    squared = size = 1.0
    for i in range(len(root)):
        _products(i // VECTOR + 1, root, i * len(row), row, partial)
        along = 0.0
        for j in range(VECTOR):
            along += partial[j]
        squared += along * along
        before, size = size, math.sqrt(squared)
        _rotate(i // VECTOR + 1, root, i * len(row), gain, spread, before / size, along / size, growth)
    for j in range(len(row)):
        gain[j] /= size


@compiled
def least_squares(
    moments: Any, forgetting: float, fade: float, x: Array, weight: float, error: Array, readout: Any
) -> None:
    """Move ``readout`` to the least weighted squared error, given a row ``x`` whose targets it missed by ``error``.

    Forgetting also weakens the penalty, so P would grow without bound wherever the features do not vary. A feature
    whose entry of P passes ``fade / ridge`` has its penalty renewed, about its present coefficient.
    """
    root, mean, total, ridge, row, gain, spread, partial = moments
    coef, intercept = readout
    earlier = forgetting * total[0]
    total[0] = earlier + weight
    share = weight / total[0]
    size = math.sqrt(earlier * share / forgetting)
    # (f C + s row row')^-1 = (C + (s / f) row row')^-1 / f, so fading can follow the row in the same pass.
    for j in range(len(x)):
        row[j] = size * (x[j] - mean[j])
        mean[j] += share * (x[j] - mean[j])
    _take_in(root, row, 1 / math.sqrt(forgetting), gain, spread, partial)
    for k in range(len(coef)):
        intercept[k] += share * error[k]
        for j in range(len(x)):
            change = size * error[k] * gain[j]
            coef[k, j] += change
            intercept[k] -= change * mean[j]
    for i in range(len(root)):
        if spread[i] * ridge > fade:
            for j in range(len(x)):
                row[j] = math.sqrt(ridge) * (i == j)
            _take_in(root, row, 1.0, gain, spread, partial)


@compiled
def mean_squares(rate: float, normalised: bool, x: Array, weight: float, error: Array, readout: Any) -> None:
    """One step down the gradient of the row's squared error. ``normalised`` divides the rate by 1 + |x|^2."""
    coef, intercept = readout
    if normalised:
        power = 1.0
        for j in range(len(x)):
            power += x[j] * x[j]
        rate /= power
    for k in range(len(coef)):
        step = rate * weight * error[k]
        intercept[k] += step
        for j in range(len(x)):
            coef[k, j] += step * x[j]
