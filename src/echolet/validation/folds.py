"""Cutting the rows of a series into (training, validation) pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_integer, check_number

Fold = tuple[Array, Array]


@dataclass(frozen=True)
class _Folds:
    """Speaks scikit-learn's splitter protocol, so it also serves as ``cv`` there."""

    folds: int = 3

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.folds

    def _too_few(self, rows: int) -> ValueError:
        return ValueError(
            f"{self} cannot be cut from {rows} rows. Use fewer folds, a lower washout or a longer series."
        )


@dataclass(frozen=True)
class CircularFolds(_Folds):
    """Equal slices, each of which trains a readout that the next validates; the first follows the last.

    This is Hinaut and Trouvain's scheme. It suits series whose law does not change, since one fold looks back in time.

    Examples
    --------
    >>> [(train.tolist(), held.tolist()) for train, held in CircularFolds(3).split(range(6))]
    [([0, 1], [2, 3]), ([2, 3], [4, 5]), ([4, 5], [0, 1])]
    """

    def __post_init__(self) -> None:
        check_integer("folds", self.folds, 2)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        if len(X) < self.folds:
            raise self._too_few(len(X))
        slices = np.array_split(np.arange(len(X)), self.folds)
        return zip(slices, slices[1:] + slices[:1], strict=True)


@dataclass(frozen=True)
class RollingFolds(_Folds):
    """The last ``share`` of the rows in equal windows, each validating a readout trained on all rows before it.

    Examples
    --------
    >>> [(train.tolist(), held.tolist()) for train, held in RollingFolds(2).split(range(8))]
    [([0, 1, 2, 3], [4, 5]), ([0, 1, 2, 3, 4, 5], [6, 7])]
    """

    share: float = 0.5

    def __post_init__(self) -> None:
        check_integer("folds", self.folds, 1)
        check_number("share", self.share, 0, 0.95, above=True)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        first = len(X) - int(self.share * len(X))
        if len(X) - first < self.folds:
            raise self._too_few(len(X))
        windows = np.array_split(np.arange(first, len(X)), self.folds)
        return ((np.arange(window[0]), window) for window in windows)


@dataclass(frozen=True)
class StratifiedFolds(_Folds):
    """Each fold validates an equal share of every class, and trains on all other rows.

    The rows are dealt in turn, in the order of ``y``, so it also spreads numbers evenly and takes a class of any size.

    Examples
    --------
    >>> [held.tolist() for _, held in StratifiedFolds(2).split(range(6), list("aabbbb"))]
    [[0, 2, 4], [1, 3, 5]]
    """

    folds: int = 5

    def __post_init__(self) -> None:
        check_integer("folds", self.folds, 2)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        if y is None:
            raise ValueError(f"{self} needs a label or a number for each sequence. A series takes RollingFolds.")
        if len(y) < 2:
            raise ValueError(f"{self} cannot be cut from {len(y)} row. Pass more sequences.")
        fold = np.argsort(np.argsort(y, kind="stable")) % self.folds
        return ((np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in range(fold.max() + 1))

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.folds if y is None else min(self.folds, len(y))


def cut_folds(cv: Any, usable: Array, steps: int, reach: int, labels: Array | None = None) -> list[Fold]:
    """The folds of ``cv`` as time steps.

    A splitter cuts the ``usable`` steps. Explicit (training, validation) pairs number all ``steps`` rows, and lose
    the unusable. A row whose targets cover ``reach`` steps is not trained on if they overlap a validation row's.
    """
    if hasattr(cv, "split"):
        cuts = cv.split(usable) if labels is None else cv.split(usable, labels[usable])
        pairs = [(usable[train], usable[held]) for train, held in cuts]
    else:
        pairs = [(_listed(train, usable, steps), _listed(held, usable, steps)) for train, held in cv]
    folds = []
    for number, (train, held) in enumerate(pairs, 1):
        train, held = np.sort(train), np.sort(held)
        overlaps = np.searchsorted(held, train + reach) > np.searchsorted(held, train - reach, side="right")
        if not len(held) or overlaps.all():
            raise ValueError(
                f"Fold {number} has {np.count_nonzero(~overlaps)} rows to train on and {len(held)} to validate, "
                "without the washout and the rows whose targets overlap. Use a longer series or other folds."
            )
        folds.append((train[~overlaps], held))
    if not folds:
        raise ValueError("cv holds no folds.")
    return folds


def _listed(rows: Any, usable: Array, steps: int) -> Array:
    wanted = np.zeros(steps, bool)
    try:
        if isinstance(rows, slice):
            wanted[rows] = True
        elif np.size(rows):  # NumPy takes an empty list for floats, which cannot index
            wanted[np.asarray(rows)] = True
    except IndexError as error:
        raise ValueError(f"A fold must list rows of the {steps} that the search sees: {error}.") from None
    return usable[wanted[usable]]


def checked_folds(cv: Any, usual: type) -> Any:
    """A splitter, which is of the ``usual`` kind unless one is given, or a list of pairs of rows."""
    if cv is None or isinstance(cv, int):
        return usual() if cv is None else usual(cv)
    if hasattr(cv, "split") and not isinstance(cv, str | type):
        return cv
    try:
        return [(train, held) for train, held in cv]
    except (TypeError, ValueError):
        raise ValueError(
            f"cv={cv!r} is not allowed: pass a splitter such as RollingFolds(3), or (training, validation) pairs."
        ) from None
