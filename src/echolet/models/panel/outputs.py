"""Forecasts of a panel as long tables, by series or in totals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.limits import check_memory
from echolet._support.text import listed
from echolet.forecasting.baselines import BASELINES
from echolet.forecasting.forecast import Forecast, Wanted
from echolet.forecasting.shared.batches import Faults
from echolet.forecasting.shared.schema import Columns
from echolet.forecasting.shared.table import Panel, no_series

_PATHS = 1000  # whose sums give the quantiles of a total
_NAMED = 3  # series in a notice


@dataclass(frozen=True)
class Part:
    """The forecasts of a part of a table. Totals are those of this part."""

    table: pd.DataFrame
    faults: Faults  # of the series that have none
    doubted: list[Any]  # the series whose last values were left out
    cut_off: int  # how many seem to lack their earlier rows
    said: list[str]  # of the series that are behind, have ended or are new


@dataclass(frozen=True)
class Request:
    """The point forecast if ``point``, then any quantiles or paths."""

    columns: Columns
    by: tuple[str, ...] | None  # the attributes to add up by. None keeps the series apart.
    point: bool
    wanted: Wanted
    steps: int
    origin: int | None = None  # the tick that all series are forecast from. None is each one's own end.

    @property
    def keys(self) -> list[str]:
        return [*(self.columns.ids if self.by is None else self.by), self.columns.time]

    @property
    def of_each(self) -> Wanted:
        """The quantiles of a total come from the series' paths."""
        return Wanted(paths=_PATHS) if self.by is not None and len(self.wanted.levels) else self.wanted

    def part(
        self, panel: Panel, forecasts: Iterable[tuple[int, Forecast]], faults: Faults, cut_off: int, said: list[str]
    ) -> Part:
        """``faults`` is complete once the forecasts have been made."""
        steps, keys = self.steps, [panel.column(name) for name in self.keys[:-1]]
        codes = np.column_stack([np.zeros(len(panel.ids), int), *(pd.factorize(each)[0] for each in keys)])
        distinct, groups = np.unique(codes, axis=0, return_inverse=True)
        labels = [self.columns.target] if self.point else []
        labels += [*self.of_each.levels.tolist(), *range(self.of_each.paths)]
        labels += BASELINES if self.wanted.baselines else []
        check_memory(
            24 * steps * len(labels) * len(distinct), "This table of forecasts", "Ask for fewer paths, or for totals."
        )

        sums: dict[int, Array] = {}
        members: dict[int, int] = {}  # a series of each group
        doubted = []
        for number, forecast in forecasts:
            parts = [forecast.points] if self.point else []
            parts += [each[:, 0] for each in (forecast.quantiles, forecast.paths) if each.size]
            parts += [forecast.baselines[name] for name in BASELINES if self.wanted.baselines]
            key = int(groups.flat[number])
            sums[key] = sums.get(key, 0) + np.column_stack(parts)[:steps]
            members[key] = number
            if forecast.notices:
                doubted.append(panel.ids[number])

        order = sorted(members, key=members.__getitem__)
        times = [panel.following(members[key], steps) for key in order]
        rows = np.repeat(np.array([members[key] for key in order], np.int64), steps)
        columns = [*(each[rows] for each in keys), panel.times[:0].append(times)]
        values = pd.DataFrame(
            np.concatenate([np.empty((0, len(labels))), *(sums[key] for key in order)]), columns=labels
        )
        table = pd.concat([pd.DataFrame(dict(zip(self.keys, columns, strict=True))), values], axis=1)
        return Part(table, faults, doubted, cut_off, said)

    def whole(self, parts: Sequence[Part]) -> tuple[pd.DataFrame, list[str]]:
        """The finished table, and what must be said of it."""
        if not (tables := [part.table for part in parts if len(part.table)]):
            raise no_series({id: fault for part in parts for id, fault in part.faults.items()})
        if self.by is None:
            return tables[0], self.notices(parts)
        totals = pd.concat(tables).groupby(self.keys, dropna=False).sum()
        if len(levels := self.wanted.levels):
            points, paths = totals.iloc[:, :-_PATHS], totals.iloc[:, -_PATHS:]
            quantiles = pd.DataFrame(np.quantile(paths, levels, axis=1).T, totals.index, levels)
            totals = pd.concat([points, quantiles], axis=1)
        return totals.reset_index(), self.notices(parts)

    def notices(self, parts: Sequence[Part]) -> list[str]:
        said = list(dict.fromkeys(sentence for part in parts for sentence in part.said))
        if faults := {id: fault for part in parts for id, fault in part.faults.items()}:
            said.append(left_out(faults) + ("" if self.by is None else " The totals lack them."))
        if doubted := [id for part in parts for id in part.doubted]:
            named = listed([repr(str(id)) for id in doubted[:_NAMED]])
            said.append(
                f"The last values of {len(doubted):,} series, such as {named}, were left out as glitches or dropouts. "
                "robust=False (--no-robust) takes them as they come."
            )
        if count := sum(part.cut_off for part in parts):
            said.append(
                f"{count:,} series begin where their training rows ended. A history must hold the earlier rows too."
            )
        return said


def left_out(faults: Faults) -> str:
    first = " ".join(f"{id!r}: {fault}" for id, fault in list(faults.items())[:_NAMED])
    return f"{len(faults):,} series {'was' if len(faults) == 1 else 'were'} left out. {first}"
