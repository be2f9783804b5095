"""A result's model and comparison as plain data. No other part of the report looks inside either."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.evaluation.comparison import NETWORK
from echolet.models.protocols import Curves, Forecaster
from echolet.models.tables import forecast_table
from echolet.search.result import SearchResult
from echolet.validation.losses import LEVEL


@dataclass(frozen=True)
class Forecast:
    """Tables with a column a channel. The bounds and their level come together or not at all."""

    history: pd.DataFrame
    values: pd.DataFrame
    lower: pd.DataFrame | None = None
    upper: pd.DataFrame | None = None
    level: float | None = None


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
    unit: str = "rows"  # or "sequences"
    curves: list[Curves] = field(default_factory=list)  # what the model itself shows of the test


def findings(result: SearchResult) -> Findings:
    if not isinstance(result, SearchResult):
        raise ValueError(f"result is a {type(result).__name__}. Pass what tune or load_run returned.")
    fitted, comparison = getattr(result.best_model, "fitted_", None), result.comparison
    forecast = _forecast(fitted) if isinstance(fitted, Forecaster) else None
    if fitted is None or comparison is None:
        return Findings([] if forecast is None else list(map(str, forecast.history.columns)), forecast=forecast)
    shared = Findings(comparison.channels, comparison.kind, comparison.table(), fitted.remarks(), unit=comparison.unit)
    pair = comparison.truth, comparison.predicted
    if comparison.classes:
        truth, predicted = (np.array(comparison.classes)[each.ravel()] for each in pair)
        return dataclasses.replace(shared, labels=(truth, predicted))
    errors = {name: scores.mae_by_step for name, scores in comparison.scores.items()}
    predictions = Predictions(comparison.times, *pair, comparison.rows, isinstance(fitted, Forecaster), errors)
    return dataclasses.replace(
        shared, forecast=forecast, coverage=comparison.coverage, predictions=predictions, curves=comparison.curves
    )


def _forecast(fitted: Forecaster) -> Forecast | None:
    past = fitted.data.targets[0]
    try:
        table = forecast_table(fitted)
    except ValueError:  # it cannot go past its data
        return None
    history = pd.DataFrame(np.asarray(past.values), past.index, past.labels)
    if (each := table.shape[1] // past.channels) == 1:
        return Forecast(history, table)
    values, lower, upper = (table.iloc[:, at::each].set_axis(table.columns[::each], axis=1) for at in range(each))
    return Forecast(history, values, lower, upper, LEVEL)
