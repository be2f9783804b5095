"""A forecast of one series as a value, and the tables that it gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table
from echolet._support.polars_frames import to_polars
from echolet.validation.losses import LEVEL
from echolet.validation.quantiles import quantile_name, widest


def _nothing() -> Array:
    return np.zeros(0)


@dataclass(frozen=True)
class Wanted:
    """What a forecast is to hold beside its points."""

    levels: Array = field(default_factory=_nothing)
    paths: int = 0
    seed: int | None = 0
    baselines: bool = False

    @property
    def level(self) -> float | None:
        """Of the widest interval that it rests on, if any."""
        if len(self.levels):
            return widest(self.levels)
        return LEVEL if self.paths else None


@dataclass(frozen=True)
class Forecast:
    """Each array is (steps, channels), and quantiles and paths have one more axis. What was not wanted is empty."""

    times: pd.Index  # the rows' numbers, if the series had no labels
    points: Array
    quantiles: Array = field(default_factory=_nothing)
    paths: Array = field(default_factory=_nothing)
    baselines: Mapping[str, Array] = field(default_factory=dict)  # by name
    notices: Sequence[str] = ()  # on what it did not take as it came

    def like(self, series: Table, values: Array) -> Any:
        """Points or one quantile, in the kind of object that the series was."""
        layout = series.layout
        if layout.polars is None and series.index is None:
            return layout.wrap(values, None)
        return to_polars(layout.wrap(values, self.times), layout.polars)

    def by_step(self, series: Table, values: Array, columns: pd.Index) -> Any:
        """Quantiles or paths as a table. Several channels head their own columns."""
        if series.channels > 1:
            columns = pd.MultiIndex.from_product([series.layout.names or range(series.channels), columns])
        return to_polars(pd.DataFrame(values.reshape(len(values), -1), self.times, columns), series.layout.polars)


def column_names(target: object, level: float, quantiles: Sequence[float]) -> list[str]:
    """In a file: of a target's forecast, its interval and further quantiles."""
    endings = [f"lower_{100 * level:g}", f"upper_{100 * level:g}", *map(quantile_name, quantiles)]
    return [str(target), *(f"{target}_{ending}" for ending in endings)]
