"""A result's model and comparison as plain data. No other part of the report looks inside either."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.evaluation.comparison import NETWORK
from echolet.models.forecast_curves import FAN, FAN_EDGES
from echolet.models.protocols import Curves, Forecaster, PanelForecaster
from echolet.models.tables import forecast_frame
from echolet.runs.record import RunRecord
from echolet.validation.climate import Climate


@dataclass(frozen=True)
class Forecast:
    """Tables with a column a channel."""

    history: pd.DataFrame
    values: pd.DataFrame
    bands: dict[float, Array] = field(default_factory=dict)  # by level: the bounds, (steps, channels, 2)


@dataclass(frozen=True)
class Predictions:
    """What the model said of the rows set aside. The arrays are (times, steps, channels)."""

    times: pd.Index
    truth: Array
    predicted: Array
    rows: int  # set aside; the times may be fewer
    ahead: bool  # the times are those that the forecasts were made from
    errors_by_step: dict[str, Array]


@dataclass(frozen=True)
class Findings:
    """Whatever a run or a model cannot give is left empty, and the page leaves it out."""

    channels: list[str] = field(default_factory=list)
    kind: str = "test"  # or "validation"
    scores: pd.DataFrame | None = None  # a row a contender, best first
    choices: list[str] = field(default_factory=list)  # sentences on what the model chose
    network: str = NETWORK  # the model's own row
    forecast: Forecast | None = None
    coverage: float | None = None  # the share of the rows set aside that fell within their interval
    predictions: Predictions | None = None
    labels: tuple[Any, Any] | None = None  # true and predicted classes
    unit: str = "rows"  # or "sequences", or a panel's "steps"
    curves: list[Curves] = field(default_factory=list)  # what the model itself shows of the test
    drivers: list[Curves] = field(default_factory=list)  # and of its forecast and its covariates
    climate: Climate | None = None


def findings(result: RunRecord) -> Findings:
    if not isinstance(result, RunRecord):
        raise ValueError(f"result is a {type(result).__name__}. Pass what tune or load_run returned.")
    fitted, comparison = getattr(result.best_model, "fitted_", None), result.comparison
    forecast = _forecast(fitted) if isinstance(fitted, Forecaster) else None
    if fitted is None or comparison is None:
        channels = [] if forecast is None else list(map(str, forecast.history.columns))
        drivers = fitted.explaining_curves() if fitted else []
        return Findings(channels, forecast=forecast, drivers=drivers, climate=fitted and fitted.climate())
    shared = Findings(comparison.channels, comparison.kind, comparison.table(), fitted.remarks(), unit=comparison.unit)
    shared = dataclasses.replace(shared, climate=fitted.climate(), drivers=fitted.explaining_curves())
    pair = comparison.truth, comparison.predicted
    if comparison.classes:
        truth, predicted = (np.array(comparison.classes)[each.ravel()] for each in pair)
        return dataclasses.replace(shared, labels=(truth, predicted))
    errors = {name: scores.mae_by_step for name, scores in comparison.scores.items()}
    predictions = Predictions(comparison.times, *pair, comparison.rows, isinstance(fitted, Forecaster), errors)
    return dataclasses.replace(
        shared, forecast=forecast, coverage=comparison.coverage, predictions=predictions, curves=comparison.curves
    )


def with_series(found: Findings, result: RunRecord, series: Any) -> Findings:
    """With these series of a panel drawn first."""
    if not (ids := list(series) if isinstance(series, list | tuple) else [series]):
        return found
    if not isinstance(fitted := getattr(result.best_model, "fitted_", None), PanelForecaster):
        raise ValueError("series (--series) is for a run of many series, which this is not, or not yet.")
    return dataclasses.replace(found, curves=[*map(fitted.series_curves, ids), *found.curves])


def _forecast(fitted: Forecaster) -> Forecast | None:
    data, past = fitted.latest, fitted.latest.targets[0]
    try:
        predicted = fitted.forecast(data)
    except ValueError:  # it cannot go past its data
        return None
    history = pd.DataFrame(np.asarray(past.values), past.index, past.labels)
    values = forecast_frame(data, predicted)
    if (bounds := fitted.quantiles(data, np.array([len(data) - 1]), predicted[None], FAN_EDGES)) is None:
        return Forecast(history, values)
    return Forecast(history, values, dict(zip(FAN, np.split(bounds[0], len(FAN), axis=-1), strict=True)))
