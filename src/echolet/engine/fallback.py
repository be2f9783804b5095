"""Gram sums first, since they are fast, and a QR factor where they have too few digits for the ridge."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from echolet._support.arrays import Array
from echolet._support.limits import OVERFLOW
from echolet.readouts.ridge import GramSums, OrthogonalSums, Sums

_TOLERANCE = 1e-3  # the share by which rounding may move the penalty of a final fit
_Outcome = TypeVar("_Outcome")


def with_fallback(attempt: Callable[[type[Sums]], _Outcome | None]) -> _Outcome | None:
    """``attempt`` returns None if this kind of sums has too few digits."""
    return attempt(GramSums) or attempt(OrthogonalSums)


def solve_sums(sums_of: Callable[[type[Sums]], Iterable[Sums]], ridges: Array) -> tuple[Array, Sums]:
    """The solutions (sums, ridges, outputs, 1 + features) of some sets of rows, and the last set's sums."""

    def attempt(kind: type[Sums]) -> tuple[Array, Sums] | None:
        solutions = []
        for sums in sums_of(kind):
            if not sums.is_finite():
                raise ValueError(OVERFLOW)
            solutions.append(sums.solve(ridges, _TOLERANCE))
        return (np.array(solutions), sums) if np.isfinite(solutions).all(axis=(0, 2, 3)).any() else None

    if (solved := with_fallback(attempt)) is None:
        raise ValueError(OVERFLOW)
    return solved
