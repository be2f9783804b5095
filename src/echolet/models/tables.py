"""Forecasts and predictions as the tables that are written to files."""

from typing import Any

import pandas as pd

from echolet.models.dataset import Dataset
from echolet.models.forecaster import ESNForecaster
from echolet.models.forecasting.intervals import LEVEL


def as_frame(values: Any, rows: int, name: str) -> pd.DataFrame:
    """With a named time index. Unlabelled rows are numbered from ``rows``, and an unnamed column gets ``name``."""
    table = pd.DataFrame(values)
    if not isinstance(values, pd.Series | pd.DataFrame):
        table.index += rows
    if list(table.columns) in ([0], [None]):
        table.columns = [name]
    return table.rename_axis(table.index.name or ("step" if table.index.dtype.kind in "iu" else "time"))


def forecast_table(
    model: ESNForecaster, steps: int | None = None, level: float = LEVEL, data: Dataset | None = None
) -> pd.DataFrame:
    """Each target's forecast and then its bounds, as far as the model has any. ``data`` is a newer history."""
    fitted, data = model._fitted, data or model._fitted.data
    values = model._ahead(data, steps)
    parts = {"": values}
    if fitted.calibrated():
        bounds = fitted.bounds(values[: fitted.settings.horizon], level, quiet=True)
        parts |= {f"_{side}_{100 * level:g}": own for side, own in zip(("lower", "upper"), bounds, strict=True)}
    frames = {suffix: as_frame(model._labelled(data, own), len(data), "forecast") for suffix, own in parts.items()}
    names = frames[""].columns
    return pd.concat(
        [frames[end].iloc[:, at].rename(f"{name}{end}") for at, name in enumerate(names) for end in frames], axis=1
    )
