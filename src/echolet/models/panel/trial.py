"""A panel's forecasts beside the baselines' and what followed, and the charts of that."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.forecasting.baselines import SEASONAL_LAST_VALUE, naive_errors
from echolet.forecasting.forecast import Forecast
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.series import Series
from echolet.forecasting.shared.table import Panel
from echolet.models.forecast_curves import fan_curves
from echolet.models.protocols import Curves, PanelTrial, TestSet

_WORST = 3  # series that are drawn


@dataclass(frozen=True, kw_only=True)
class PanelTest(TestSet):
    """Its truth is scaled, so that a mean absolute error is the MASE."""

    trial: PanelTrial
    start: int

    @classmethod
    def of(cls, trial: PanelTrial, data: Panel, start: int, season: int) -> "PanelTest":
        """Series with no change to scale their errors by are left out."""
        truth = np.where(np.isnan(trial.scale)[:, None, None], np.nan, trial.scaled(trial.truth))
        return cls(data.ids.get_indexer(trial.ids), truth, unit="steps", season=season, trial=trial, start=start)


def trial_of(history: Panel, data: Panel, forecasts: Iterable[tuple[int, Forecast]], rules: SeriesRules) -> PanelTrial:
    """``data`` holds the series of ``history``, and what followed them."""
    if not (found := dict(forecasts)):
        raise ValueError("No series can be forecast from before the rows that were set aside.")
    numbers = list(found)
    truth, scales, histories = [], [], []
    for place, (number, forecast) in zip(data.ids.get_indexer(history.ids[numbers]), found.items(), strict=True):
        values = Series.of(history, number, rules).values[:, None]
        lag = rules.season if len(values) > rules.season else 1
        truth.append(_values_at(data, place, data.schema.ticks(forecast.times)))
        histories.append(values)
        scales.append(naive_errors(values, lag)[:, 0])
    names = [name for name in found[numbers[0]].baselines if name != SEASONAL_LAST_VALUE or rules.season > 1]
    return PanelTrial(
        ids=history.ids[numbers],
        origins=history.times[history.places[history.ends[numbers] - 1]],
        times=history.times[:0].append([each.times for each in found.values()]),
        truth=np.array(truth),
        scale=np.array(scales)[:, 0],
        root_scale=np.array(scales)[:, 1],
        forecast=np.array([each.points[:, 0] for each in found.values()]),
        quantiles=np.array([each.quantiles[:, 0] for each in found.values()]),
        baselines={name: np.array([each.baselines[name][:, 0] for each in found.values()]) for name in names},
        histories=histories,
    )


def _values_at(panel: Panel, number: int, ticks: Array) -> Array:
    rows = panel.rows(number)
    own = panel.ticks[panel.places[rows]]
    places = np.searchsorted(own, ticks).clip(0, len(own) - 1)
    return np.where(own[places] == ticks, panel.values[rows][places], np.nan)


def skill_curves(trial: PanelTrial, data: Panel) -> Iterable[Curves]:
    """The errors beside each baseline's across the series, and then the series that went worst."""
    ours = pd.DataFrame(np.abs(trial.forecast - trial.truth)).mean(axis=1)
    shares = pd.Index(np.linspace(0, 100, 101), name="share")
    lines = {}
    for name, answers in trial.baselines.items():
        theirs = pd.DataFrame(np.abs(answers - trial.truth)).mean(axis=1)
        lines[name] = (100 * (theirs - ours) / np.maximum(theirs, ours)).quantile(shares.to_numpy() / 100).to_numpy()
    note = "Above zero, the network's mean absolute error was the lower, by this share of the larger of the two."
    axes = "Per cent of the series", "Skill against a baseline, %"
    yield Curves("Skill across the series", note, axes, shares, lines)
    horizon = trial.truth.shape[1]
    for place, error in (ours / trial.scale).nlargest(_WORST).items():
        id, times = trial.ids[place], trial.times[place * horizon : (place + 1) * horizon]
        note = f"One of the worst in the test, with a MASE of {error:.3g}."
        band = trial.quantiles[place, :, :2]
        yield series_curves(data, data.ids.get_loc(id), times, trial.forecast[place], band, note)


def series_curves(data: Panel, number: int, times: pd.Index, forecast: Array, band: Array, note: str = "") -> Curves:
    """A series around a forecast of it for these times."""
    rows = data.rows(number)
    observed = pd.Series(data.values[rows], data.times[data.places[rows]], name=data.schema.columns.target)
    return fan_curves(f"Series {data.ids[number]}", observed, pd.Series(forecast, times), band, note)
