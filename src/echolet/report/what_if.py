"""A forecast under other future values of its drivers, beside the one under the values that were given."""

import dataclasses
from contextlib import suppress

import numpy as np
import pandas as pd

from echolet.charts.curves import Curves
from echolet.data.calendars.timeline import future_index
from echolet.forecasting.series.history import MissingFutureError, event_columns, input_keys
from echolet.models.forecast_curves import FAN_EDGES, fan_curves
from echolet.models.protocols import FreeRunner
from echolet.models.tables import forecast_frame, forecast_table

_CHANNELS = 3  # that are drawn


def known_future(fitted: FreeRunner) -> pd.DataFrame:
    """A column for each driver that is known ahead, over the horizon. A blank takes the last value before it.

    A category's column holds its text. Events are dates and not values, so they are left out.
    """
    data = fitted.latest
    future = pd.DataFrame(index=future_index(data.index, fitted.horizon, data.calendar))
    for place in np.flatnonzero(np.array(fitted.future, bool) & ~event_columns(data)):
        values = pd.Series(data.inputs[0].values[:, place]).reindex(range(len(data) + fitted.horizon))
        values = values.ffill().iloc[len(data) :]
        if levels := data.coding.levels.get(input_keys(data)[place]):
            values = values.map(dict(enumerate(levels))).astype(object)
        future[data.inputs[0].labels[place]] = values.to_numpy()
    return future


@dataclasses.dataclass(frozen=True)
class WhatIf:
    table: pd.DataFrame  # as forecast.csv holds it
    points: pd.DataFrame
    given: pd.DataFrame | None  # the points before the change, if the future was given
    curves: list[Curves]
    notices: list[str]


def what_if(fitted: FreeRunner, future: pd.DataFrame) -> WhatIf:
    """``future`` is ``known_future`` with changes."""
    inputs = fitted.latest.inputs[0]
    if inputs.layout.names and all(isinstance(name, str) for name in inputs.layout.names):
        data = fitted.as_history(None, future)
    else:
        data = fitted.as_history(None, future.reindex(columns=inputs.labels).to_numpy())
    predicted, given = fitted.forecast(data), None
    points = forecast_frame(data, predicted)
    with suppress(MissingFutureError):
        given = forecast_frame(data, fitted.forecast(fitted.latest))
    bounds = fitted.quantiles(data, np.array([len(data) - 1]), predicted[None], FAN_EDGES)
    curves = []
    for channel, label in enumerate(data.targets[0].labels[:_CHANNELS]):
        observed = pd.Series(data.targets[0].values[:, channel], data.index, name=label)
        own_bounds = None if bounds is None else bounds[0, :, channel]
        fan = fan_curves(f"Forecast of {label}", observed, points.iloc[:, channel], own_bounds)
        if given is not None and not np.allclose(given, points):
            before = given.iloc[:, channel].reindex(fan.x).to_numpy()
            fan = dataclasses.replace(fan, lines=fan.lines | {"with the drivers as given": before})
        curves.append(fan)
    return WhatIf(forecast_table(fitted, data=data), points, given, curves, fitted.doubts(data))
