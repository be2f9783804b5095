"""The data that a model is fitted on, as one object that can be cut in time."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._arrays import Array, Table


@dataclass(frozen=True)
class Dataset:
    """Sequences of targets, and any inputs that go with them. Rows are numbered through all sequences."""

    targets: tuple[Table, ...]
    inputs: tuple[Table, ...] = ()

    def __len__(self) -> int:
        return sum(map(len, self.targets))

    @property
    def starts(self) -> Array:
        """The number of each sequence's first row."""
        return np.cumsum([0, *map(len, self.targets[:-1])])

    @property
    def index(self) -> pd.Index:
        """The rows' own labels if they form one labelled sequence, and their numbers otherwise."""
        own = self.targets[0].index if len(self.targets) == 1 else None
        return pd.RangeIndex(len(self)) if own is None else own

    def head(self, rows: int) -> "Dataset":
        def cut(tables: tuple[Table, ...]) -> tuple[Table, ...]:
            return tuple(t[: rows - start] for t, start in zip(tables, self.starts, strict=False) if start < rows)

        return Dataset(cut(self.targets), cut(self.inputs))

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for table in self.targets + self.inputs:
            digest.update(repr(table.values.shape).encode())
            digest.update(np.where(np.isnan(table.values), np.inf, table.values + 0.0).tobytes())
        return digest.hexdigest()[:16]


def joined(tables: tuple[Table, ...]) -> Array:
    return tables[0].values if len(tables) == 1 else np.concatenate([table.values for table in tables])
