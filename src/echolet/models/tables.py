"""Between fitted models and the tables that files hold."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Layout
from echolet.data.calendars.timeline import future_index
from echolet.data.dataset import Dataset
from echolet.data.reading.columns import check_sound, find_columns, has_any
from echolet.forecasting.forecast import column_names
from echolet.models.protocols import Forecaster
from echolet.validation.losses import LEVEL
from echolet.validation.quantiles import edges


def as_frame(values: Any, rows: int, name: str) -> pd.DataFrame:
    """With a named time index. Unlabelled rows are numbered from ``rows``, and an unnamed column gets ``name``."""
    table = pd.DataFrame(values)
    if not isinstance(values, pd.Series | pd.DataFrame):
        table.index += rows
    if list(table.columns) in ([0], [None]):
        table.columns = [name]
    return table.rename_axis(table.index.name or ("step" if table.index.dtype.kind in "iu" else "time"))


def forecast_table(
    fitted: Forecaster,
    steps: int | None = None,
    level: float = LEVEL,
    data: Dataset | None = None,
    quantiles: Sequence[float] = (),
) -> pd.DataFrame:
    """Each target's forecast, then its bounds and ``quantiles`` if the model has any. ``data`` is a newer history."""
    data = data or fitted.latest
    points = fitted.forecast(data, steps)
    values = points[..., None]
    levels, end = np.append(edges(level), quantiles), np.array([len(data) - 1])
    if (bounds := fitted.quantiles(data, end, points[None, : fitted.horizon], levels)) is not None:
        past_the_horizon = (0, len(points) - bounds.shape[1])
        values = np.dstack([values, np.pad(bounds[0], (past_the_horizon, (0, 0), (0, 0)), constant_values=np.nan)])
    elif len(quantiles):
        raise ValueError("This model has no quantiles, because it was fitted with calibration=0.")
    frame = forecast_frame(data, points)
    names = [name for target in frame for name in column_names(target, level, quantiles)[: values.shape[2]]]
    return pd.DataFrame(values.reshape(len(values), -1), frame.index, names)


def forecast_frame(data: Dataset, points: Array) -> pd.DataFrame:
    """Rows that follow ``data``, with named columns and a named time index."""
    times = future_index(data.index, len(points), data.calendar)
    return as_frame(data.targets[0].layout.wrap(points, times), 0, "forecast")


def fitted_columns(frame: pd.DataFrame, layout: Layout, channels: int) -> pd.DataFrame:
    if layout.names and all(isinstance(name, str) for name in layout.names):
        names = list(map(str, layout.names))
        return frame[find_columns(frame, names)].set_axis(names, axis=1)
    check_sound(frame)  # by position, another column would take its place
    if frame.shape[1] != channels:
        raise ValueError(f"The model takes {channels} unnamed columns, but the file has {frame.shape[1]}.")
    return frame


def arguments_in(fitted: Forecaster, frame: pd.DataFrame) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """A file's ``y`` and ``X``. It may also hold only the known future, or only the values that follow that."""
    trained, future = fitted.data, fitted.future
    count = trained.targets[0].channels
    if any(future) and (names := trained.inputs[0].layout.names) and not has_any(frame, trained.targets[0].labels):
        known = dataclasses.replace(trained.inputs[0].layout, names=tuple(itertools.compress(names, future)))
        if frame.shape[1] == sum(future) or all(trained.targets[0].layout.names or [None]):
            return None, fitted_columns(frame, known, sum(future))
    targets = trained.targets[0].layout
    if trained.inputs and all(future) and targets.names and not has_any(frame, trained.inputs[0].labels):
        return fitted_columns(frame, targets, count), None
    columns = fitted_columns(frame, *fitted.input_layout())
    if trained.inputs and columns.iloc[:, :count].isna().all(axis=None):
        return None, columns.iloc[:, count:]
    return columns.iloc[:, :count], columns.iloc[:, count:] if trained.inputs else None
