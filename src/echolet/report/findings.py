"""A result's model and comparison as plain data. No other part of the report looks inside either."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._arrays import Array
from echolet.diagnostics.system import System, as_system, input_layout
from echolet.models.forecaster import ESNForecaster
from echolet.models.forecasting.intervals import LEVEL
from echolet.models.pooled.model import PooledModel
from echolet.models.tables import forecast_table
from echolet.search.comparison import NETWORK
from echolet.search.result import SearchResult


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
    network: str = NETWORK  # the model's own row
    choices: list[str] = field(default_factory=list)  # sentences on what the model chose
    forecast: Forecast | None = None
    coverage: float | None = None  # the share of the rows set aside that fell within their interval
    predictions: Predictions | None = None
    labels: tuple[Any, Any] | None = None  # true and predicted classes
    unit: str = "rows"  # or "sequences"


def findings(result: SearchResult) -> Findings:
    if not isinstance(result, SearchResult):
        raise ValueError(f"result is a {type(result).__name__}. Pass what tune or load_run returned.")
    model, comparison = result.best_model, result.comparison
    forecast = _forecast(model)
    if comparison is None:
        return Findings([] if forecast is None else list(map(str, forecast.history.columns)), forecast=forecast)
    if comparison.classes:
        truth, predicted = (
            np.array(comparison.classes)[each.ravel()] for each in (comparison.truth, comparison.predicted)
        )
        own = {"choices": result._remarks(), "labels": (truth, predicted), "unit": comparison.unit}
        return Findings(comparison.channels, comparison.kind, comparison.table(), **own)  # type: ignore[arg-type]
    errors = {name: scores.mae_by_step for name, scores in comparison.scores.items()}
    predictions = Predictions(
        comparison.times,
        comparison.truth,
        comparison.predicted,
        comparison.rows,
        isinstance(model, ESNForecaster),
        errors,
    )
    return Findings(
        comparison.channels,
        comparison.kind,
        comparison.table(),
        choices=result._remarks(),
        forecast=forecast,
        coverage=comparison.coverage,
        predictions=predictions,
        unit=comparison.unit,
    )


def _forecast(model: Any) -> Forecast | None:
    if not isinstance(model, ESNForecaster):
        return None
    past = model._fitted.data.targets[0]
    try:
        table = forecast_table(model)
    except ValueError:  # it cannot go past its data
        return None
    history = pd.DataFrame(np.asarray(past.values), past.index, past.labels)
    if (each := table.shape[1] // past.channels) == 1:
        return Forecast(history, table)
    values, lower, upper = (table.iloc[:, at::each].set_axis(table.columns[::each], axis=1) for at in range(each))
    return Forecast(history, values, lower, upper, LEVEL)


def reservoir_of(model: Any) -> System:
    """The reservoir and its drive, for the diagnostics."""
    return as_system(model, None, 0)


def fit_arguments(model: Any, targets: list[str]) -> dict[str, list[str]]:
    """The arguments of the model's ``fit`` in their order, each with the columns that went into it."""
    if isinstance(model, PooledModel):
        return {"X": [], "y": []}
    names = [str(name) for name in input_layout(model)[0].names or ()]
    if isinstance(model, ESNForecaster):
        count = model._fitted.data.targets[0].channels
        return {"y": names[:count]} | ({"X": names[count:]} if model._fitted.data.inputs else {})
    return {"X": names, "y": targets}
