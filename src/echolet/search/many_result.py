"""What tuning many series returns."""

import collections
import functools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from echolet._support.polars_frames import to_polars
from echolet._support.text import printable
from echolet.evaluation.comparison import BASELINE, NETWORK, NOBODY, STATISTICAL
from echolet.models.running import stacked
from echolet.models.separate import SeparateForecasters
from echolet.models.tables import forecast_table
from echolet.search.result import SearchResult

_COLUMNS = ["status", "rows", "trials", "scored_on", "mae", "baseline", "baseline_mae", "coverage", "error", "winner"]
_SHOWN = 20


@dataclass(frozen=True)
class Entry:
    """One series' row of the summary, and its forecast."""

    row: dict[str, Any]
    forecast: pd.DataFrame | None = None

    @classmethod
    def of(cls, result: SearchResult) -> "Entry":
        row: dict[str, Any] = {"status": "tuned", "rows": result.setup.rows, "trials": len(result.trials)}
        if comparison := result.comparison:
            name, winner = comparison.best_baseline, comparison.winner
            error = comparison.scores[name].mae
            row |= {"scored_on": comparison.kind, "mae": comparison.scores[NETWORK].mae}
            row |= {"baseline": name, "baseline_mae": error, "coverage": comparison.coverage, "winner": winner}
        try:
            return cls(row, forecast_table(result.best_model.fitted_))
        except ValueError as refusal:  # the known future is missing, or the forecast diverged
            return cls(row | {"status": "no forecast", "error": str(refusal)})

    @classmethod
    def failure(cls, error: Exception | str) -> "Entry":
        plain = isinstance(error, ValueError | str)
        return cls({"status": "failed", "error": str(error) if plain else f"{type(error).__name__}: {error}"})


class ManyResult(Mapping[Hashable, SearchResult]):
    """Returned by ``tune_many``. It maps the id of each tuned series to its ``SearchResult``.

    For a Polars table, its tables are Polars tables, whose first columns are the labels.

    Attributes
    ----------
    forecasts : DataFrame
        Every series' forecast and bounds, indexed by id and time.
    table : DataFrame
        A row a series: ``status``, ``rows``, ``trials``, what it was ``scored_on``, the network's ``mae``, the best
        ``baseline`` and its ``baseline_mae``, the intervals' ``coverage``, any ``error``, and the
        ``winner`` by the search's loss.
    best_model : SeparateForecasters
        All the chosen models as one, which takes a long table and can be updated.
    errors : dict
        Why each series that failed has no forecast.
    """

    def __init__(self, id: Hashable, entries: dict[Any, Entry], load: Callable[[Any], SearchResult]) -> None:
        rows = pd.DataFrame([entry.row for entry in entries.values()], pd.Index(list(entries), name=id), _COLUMNS)
        self.table = self._table = rows.astype({"rows": "Int64", "trials": "Int64", "coverage": float})
        self.forecasts = stacked({k: entry.forecast for k, entry in entries.items() if entry.forecast is not None}, id)
        self._key_types: str | None = None
        self.errors = {name: entry.row["error"] for name, entry in entries.items() if "error" in entry.row}
        self._tuned, self._load = dict.fromkeys(name for name, entry in entries.items() if "rows" in entry.row), load

    def _convert_to_polars(self, key_types: str | None) -> None:
        """For a user who gave a Polars table, whose ``key_types`` are then not None."""
        self._key_types = key_types
        self.table = to_polars(self.table, key_types)
        self.forecasts = to_polars(self.forecasts, key_types)

    @functools.cached_property
    def best_model(self) -> SeparateForecasters:
        models = {id: self[id].best_model for id in self}
        return SeparateForecasters.of(models, self._table.index.name, self._key_types)

    def __getitem__(self, id: Hashable) -> SearchResult:
        if id not in self._tuned:
            raise KeyError(id)
        result = self._load(id)
        result.series = id
        return result

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._tuned)

    def __len__(self) -> int:
        return len(self._tuned)

    def verdict(self) -> str:
        """How many series were tuned, and who won on them."""
        text = f"Tuned {len(self):,} of {len(self._table):,} series."
        if waiting := int((self._table.status == "waiting").sum()):
            text += f" The run has not finished: {waiting:,} to go."
        if len(scored := self._table.dropna(subset="mae")):
            wins = collections.Counter(scored.winner)
            text += (
                f" The model clearly beat every baseline on {wins[NETWORK] + wins[STATISTICAL]:,}, with the "
                f"reservoir's help on {wins[NETWORK]:,}. A simple baseline clearly won on {wins[BASELINE]:,}, and on "
                f"{wins[NOBODY]:,} the difference is within the test's noise."
            )
            if not math.isnan(covered := scored.coverage.mean()):
                text += f" The 90% intervals held {covered:.0%} of the true values on average."
            if (scored.scored_on == "validation").any():
                text += " The search saw the scored rows, so pass test= for unbiased figures."
        return text

    def summary(self) -> str:
        """The verdict, the first rows of the table and the first errors as plain text."""
        lines = [self.verdict()]
        if len(scored := self._table.dropna(subset="mae").drop(columns=["status", "scored_on", "error"])):
            lines += ["", scored.head(_SHOWN).to_string(float_format="{:.4g}".format, na_rep="")]
            lines += [f"and {len(scored) - _SHOWN:,} more"] * (len(scored) > _SHOWN)
        if errors := [f"No forecast for {name!r}: {error}" for name, error in self.errors.items()]:
            lines += ["", *errors[:_SHOWN], *[f"and {len(errors) - _SHOWN:,} more"] * (len(errors) > _SHOWN)]
        return printable("\n".join(lines))

    def __repr__(self) -> str:
        return self.summary()
