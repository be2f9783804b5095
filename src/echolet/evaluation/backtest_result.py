"""What a backtest returns."""

import copy
from collections.abc import Sequence
from typing import Any

import pandas as pd

from echolet._support.checks import suggestion
from echolet._support.polars_frames import to_polars
from echolet._support.text import printable
from echolet.charts.curves import Curves
from echolet.evaluation.comparison import NETWORK
from echolet.evaluation.scorecard import difference_in_words
from echolet.evaluation.trial import Trial
from echolet.validation.quantiles import quantile_name, quantile_scores

BY_SQUARES = "The forecasts are means, so squared errors rank them. Absolute ones would favour a forecast of zero."
_LISTED_SERIES = 20  # at most, for a summary to give each one's scores


class Backtest:
    """Returned by ``backtest``. For Polars data its tables are Polars tables, whose first columns are the labels.

    Attributes
    ----------
    scores : DataFrame
        ``mae``, ``rmse``, ``mase``, ``smape``, ``rmsse``, ``wape`` and ``bias`` of the network and of each rival, best
        first, and the ``coverage`` of the network's intervals.
    differences : DataFrame
        For each rival: the ``change`` of the network's error beside its own, as a share, the ``noise`` in that, and
        the ``verdict``, which is "better", "worse" or "within noise".
    forecasts : DataFrame
        A row for each ``origin``, ``time`` and ``target``, with ``step``, ``actual``, ``forecast``, ``lower`` and
        ``upper``, and a column such as ``q0.1`` for each quantile that was asked for. An origin is the last row that
        its forecast saw. Many series have their id first, and those of a panel no ``target``.
    all_forecasts : DataFrame
        The network's and every rival's, as ``utilsforecast`` takes them: ``unique_id``, ``ds``, ``cutoff``, ``y``, a
        column for each contender, and the network's bounds.
    notes : list of str
        What was run, and whatever makes the scores optimistic.
    quantiles : DataFrame or None
        A row a level: the network's mean quantile ``loss``, and its ``coverage``, the share of values at or below it.
    """

    def __init__(self, trial: Trial, level: float, listed: bool, polars: str | None, time: str | None) -> None:
        """The quantiles are ``listed`` among the forecasts if the user chose them."""
        self._card, self._level, self._polars = trial.card, level, polars
        self._same_types = dict.fromkeys(["origin", "time", "ds", "cutoff"], time or "")
        rows = trial.card.rows
        squared, absolute = ("rmsse", "mase") if trial.scaled else ("rmse", "mae")
        self._notes = [*trial.notes, BY_SQUARES] if trial.card.of_means else list(trial.notes)
        self._scores = trial.card.scores().sort_values(squared if trial.card.of_means else absolute, kind="stable")
        self._quantiles = None
        if trial.quantiles.notna().any(axis=None):
            levels = trial.quantiles.columns.to_numpy()
            self._quantiles = quantile_scores(rows.actual.to_numpy(), trial.quantiles.to_numpy(), levels)
        own = [
            trial.labels,
            rows[["origin", "time", "step", "actual"]],
            trial.card.forecasts[NETWORK].rename("forecast"),
        ]
        own += [rows[["lower", "upper"]], *([trial.quantiles.rename(columns=quantile_name)] if listed else [])]
        self._forecasts = pd.concat(own, axis=1).set_index([*trial.ids, "origin", "time"])

    @property
    def notes(self) -> list[str]:
        return self._notes

    @property
    def scores(self) -> Any:
        return self._given(self._scores, "model")

    @property
    def differences(self) -> Any:
        return self._given(self._card.differences(), "model")

    @property
    def forecasts(self) -> Any:
        return self._given(self._forecasts)

    @property
    def quantiles(self) -> Any:
        return None if self._quantiles is None else self._given(self._quantiles, "level")

    @property
    def all_forecasts(self) -> Any:
        names, rows = {"series": "unique_id", "time": "ds", "origin": "cutoff", "actual": "y"}, self._card.rows
        table = pd.concat([rows[list(names)].rename(columns=names), self._card.forecasts], axis=1)
        if rows.lower.notna().any():
            table[[f"{NETWORK}-{side}-{100 * self._level:g}" for side in ("lo", "hi")]] = rows[["lower", "upper"]]
        return self._given(table[rows.actual.notna()].reset_index(drop=True))

    def scores_by(self, by: str | Sequence[str]) -> Any:
        """The ``scores`` by "series", "step" or "origin", or by several. "total" scores the sum of the series."""
        return self._given(self._card.scores(by), "model")

    def plot(self, series: Any = None) -> Any:
        """A chart of one series' forecasts, the first unless given, and of every contender's error by step."""
        from echolet.charts.plots import plot

        rows, names = self._card.rows, self._card.rows.series.astype(str)
        name = names.iloc[0] if series is None else str(series)
        if not (own := names == name).any():
            raise ValueError(f"There is no series {name!r}. {suggestion(name, names.unique()[:1000])}")
        latest = rows[own].assign(forecast=self._card.forecasts[NETWORK]).groupby("time").tail(1).set_index("time")
        latest = latest.sort_index()
        lines = {"observed": latest.actual.to_numpy(), "forecast": latest.forecast.to_numpy()}
        band = latest[["lower", "upper"]].to_numpy().T if latest.lower.notna().any() else None
        note = "Each time has the latest forecast that was made of it."
        fan = Curves(f"Backtest of {name}", note, ("Time", name), latest.index, lines, band)
        errors = self._card.scores("step").mae.unstack()[self._card.forecasts.columns]
        lines = {str(model): errors[model].to_numpy() for model in errors}
        return plot([fan, Curves("Error by step", "", ("Steps ahead", "Mean absolute error"), errors.index, lines)])

    def summary(self) -> str:
        """The scores, the network's lead over the best rival, and the notes, as plain text."""
        tables = [self._scores]
        if self._card.apart and self._card.rows.series.nunique() <= _LISTED_SERIES:
            tables.append(self._card.scores("series").xs(NETWORK, level="model"))
        if self._quantiles is not None:
            tables.append(self._quantiles.T.rename(columns="{:g}".format).rename_axis(columns=None))
        texts = [table.to_string(float_format="{:.4g}".format, na_rep="") for table in tables]
        differences = self._card.differences()
        rival = differences.change.idxmax()
        lead = f"The network's error is {difference_in_words(rival, differences.loc[rival])}."
        return printable("\n\n".join([*texts, "\n".join([lead, *self.notes])]))

    def __repr__(self) -> str:
        return self.summary()

    def in_pandas(self) -> "Backtest":
        """With pandas tables, whatever the data were."""
        plain = copy.copy(self)
        plain._polars = None
        return plain

    def _given(self, table: pd.DataFrame, label: str | None = None) -> Any:
        """In the user's library. ``label`` names an index of one level there."""
        if self._polars is None:
            return table
        named = table.rename_axis(label) if label and table.index.nlevels == 1 else table
        return to_polars(named, self._polars, self._same_types)
