"""One series' forecast as curves to draw."""

import pandas as pd

from echolet.charts.curves import Curves
from echolet.data.dataset import Dataset
from echolet.forecasting.forecast import Wanted
from echolet.models.forecast_curves import FAN_EDGES, component_curves, fan_curves
from echolet.models.forecaster.running import RunningSeries

_CHANNELS = 3  # that are drawn


def fans(fit: RunningSeries, data: Dataset) -> list[Curves]:
    (series,), banded = data.targets, bool(fit.settings.calibration)
    forecast = fit.issue(data, None, Wanted(FAN_EDGES) if banded else Wanted())
    return [
        fan_curves(
            f"Forecast of {label}",
            pd.Series(series.values[:, channel], data.index, name=label),
            pd.Series(forecast.points[:, channel], forecast.times),
            forecast.quantiles[:, channel] if banded else None,
        )
        for channel, label in enumerate(series.labels[:_CHANNELS])
    ]


def parts(fit: RunningSeries, data: Dataset) -> list[Curves]:
    table, labels = fit.components(data, None, past=False), data.targets[0].labels
    tables = [table[name] for name in table.columns.unique(0)] if len(labels) > 1 else [table]
    return [component_curves(own, label) for own, label in zip(tables[:_CHANNELS], labels, strict=False)]
