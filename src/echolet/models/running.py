"""What daily use asks of a fitted forecaster, whether it has one series, separate ones or a shared model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.validation.losses import LEVEL

REFERENCE_ROWS = 500  # before the end of training, whose errors say what is usual
WATCHED_ROWS = 2000  # the latest after it
UNSETTLED = 4  # the first of so many parts of a series gives no usual errors
_LEVEL_POWERS = (0.0, 0.5, 1.0)  # errors of a steady size, those of counts, and those in proportion to the level
_CLEAR_GAIN = 2.0  # in the logarithm of the likelihood, for which a higher power is taken
_NAMED = 5  # series in a notice


class Outlook(NamedTuple):
    table: pd.DataFrame  # as a file holds it
    notices: list[str]
    record: pd.DataFrame | None = None  # if it was asked for, as ``record_of`` lays it out


class Errors(NamedTuple):
    """One series' errors one step ahead, on a scale on which they should stay alike. Each is oldest first."""

    usual: Array  # up to the end of training
    since: Array

    def steadied(self, usual_levels: Array, later_levels: Array) -> "Errors":
        """Over the power of their forecasts that the usual ones grew with, since growth alone is no break."""
        known = ~np.isnan(self.usual + usual_levels)
        errors, levels = self.usual[known], usual_levels[known]
        if not errors.any() or levels.min() <= 0:
            return self
        errors, relative = errors / np.abs(errors).max(), levels / np.exp(np.log(levels).mean())
        misfits = [len(errors) / 2 * np.log(np.mean((errors / relative**power) ** 2)) for power in _LEVEL_POWERS]
        power = _LEVEL_POWERS[np.argmin(misfits)] if misfits[0] - min(misfits) > _CLEAR_GAIN else 0.0
        return Errors(self.usual / usual_levels**power, self.since / np.maximum(later_levels, levels.min()) ** power)


@runtime_checkable
class DailyUse(Protocol):
    """A series is named by text: its id, its target, or both."""

    pools_series: bool = False  # one fit serves all its series
    horizon: int

    @property
    def id_column(self) -> str | None:
        """Of a long table."""
        return None

    @property
    def time_column(self) -> Any:
        """Its name, or None."""

    @property
    def categories(self) -> list[str]:
        """The columns whose text is to be kept."""

    @property
    def groupings(self) -> list[list[str]]:
        """Each ``by`` that it has totals for."""
        return []

    @property
    def as_of(self) -> Any:
        """The latest time that it has read."""

    @property
    def rows_since_fit(self) -> int: ...

    def with_table(self, table: Any, cut: bool = False) -> tuple[Self, list[str]]:
        """A copy that has read a table's new or corrected rows, and notices on them.

        The table is a frame, or what the reader made of a long file. If ``cut``, a series ends where its rows do.
        """

    def before(self, steps: int) -> Self:
        """A copy that has read no further than so many steps before its end."""

    def reading_as(self, other: Self) -> Self:
        """A copy that has read what another fit of the same series has."""

    def estimates_mean(self) -> bool: ...

    def sampled(self) -> Self:
        """With as many of its series as are needed to judge it."""
        return self

    def outlook(
        self,
        steps: int | None = None,
        level: float = LEVEL,
        quantiles: Sequence[float] = (),
        by: Sequence[str] | None = None,
        recorded: bool = False,
    ) -> Outlook: ...

    def component_table(self) -> pd.DataFrame:
        """The components of its forecast, as a file holds them."""

    def observed(self) -> pd.DataFrame:
        """A row for each ``series`` and ``time``, with the ``actual`` value and its ``change`` over a season."""

    def errors(self) -> dict[str, Errors]: ...


def record_of(series: Array, times: pd.Index, steps: Array, columns: Mapping[str, Array]) -> pd.DataFrame:
    """The ``columns`` are the forecast, its lower and upper bound, and each baseline's forecast."""
    return pd.DataFrame({"series": np.asarray(series, str), "time": times, "step": steps, **columns})


def stacked(tables: Mapping[Any, pd.DataFrame], id: Any) -> pd.DataFrame:
    """One long table, with the ids first in its index."""
    if not tables:
        return pd.DataFrame(index=pd.MultiIndex.from_arrays([[], []], names=[id, "time"]))
    return pd.concat(tables.values(), keys=list(tables), names=[id, *next(iter(tables.values())).index.names])


def refused_rows(faults: Mapping[Any, str]) -> list[str]:
    """A notice on the series whose new rows could not be used."""
    first = " ".join(f"{id!r}: {fault}" for id, fault in list(faults.items())[:_NAMED])
    return [f"Left out the rows of {len(faults):,} series. {first}"] if faults else []
