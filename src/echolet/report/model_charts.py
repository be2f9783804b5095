"""The charts of a result's model. Each raises ValueError, with the reason, if there is nothing to draw."""

from typing import Any

import numpy as np
import pandas as pd

from echolet._support.checks import check_integer, suggestion
from echolet._support.text import counted
from echolet.charts.chart import Chart
from echolet.charts.predictions import draw_forecast, draw_horizon, draw_predictions, draw_residuals
from echolet.diagnostics import memory_curve, separation_spectrum, time_scales
from echolet.diagnostics.system import as_system
from echolet.report.findings import Findings, Predictions, findings
from echolet.report.reservoir_charts import draw_memory, draw_separation, draw_time_scales
from echolet.runs.record import RunRecord


def forecast_chart(result: RunRecord, *, channel: int | str = 0) -> Chart:
    """The end of a series and its forecast, in a fan of intervals if it has any.

    ``channel`` is a name or a position.
    """
    return forecast_of(findings(result), channel)


def prediction_chart(result: RunRecord, *, channel: int | str = 0, step: int | None = None) -> Chart:
    """Predictions against the truth on the rows set aside, ``step`` steps ahead: the whole horizon unless given."""
    return predictions_of(findings(result), channel, step)


def residual_chart(result: RunRecord, *, channel: int | str = 0, step: int | None = None) -> Chart:
    """The truth minus the predictions of ``prediction_chart``, over time."""
    return residuals_of(findings(result), channel, step)


def horizon_chart(result: RunRecord) -> Chart:
    """The mean absolute error of the model and of each baseline, by steps ahead."""
    return horizon_of(findings(result))


def separation_chart(subject: Any) -> Chart:
    """The separation spectrum of a result's reservoir, of a fitted model's, or of a ``Reservoir``."""
    return draw_separation(separation_spectrum(_reservoir(subject)))


def memory_chart(subject: Any) -> Chart:
    """The memory curve of a result's reservoir, of a fitted model's, or of a ``Reservoir``."""
    return draw_memory(memory_curve(_reservoir(subject)))


def time_scale_chart(subject: Any, data: Any = None) -> Chart:
    """The time scales of a model's own series, or of ``data``, and how much of each its reservoir keeps."""
    return draw_time_scales(time_scales(_chosen(subject), data))


def _reservoir(subject: Any) -> Any:
    return as_system(_chosen(subject), None, 0)


def _chosen(subject: Any) -> Any:
    if isinstance(subject, RunRecord) and (subject := subject.best_model) is None:
        raise ValueError("The search has not chosen a model yet.")
    return subject


def _position(found: Findings, channel: int | str) -> int:
    if not isinstance(channel, str):
        return check_integer("channel", channel, 0, len(found.channels) - 1)
    if channel not in found.channels:
        raise ValueError(f"There is no channel {channel!r}. {suggestion(channel, found.channels)}")
    return found.channels.index(channel)


def forecast_of(found: Findings, channel: int | str) -> Chart:
    if (own := found.forecast) is None:
        raise ValueError("This result has no forecast past its data. See prediction_chart for the rows set aside.")
    column = _position(found, channel)
    bands = {level: bounds[:, column] for level, bounds in own.bands.items()}
    history = own.history.iloc[:, column].rename(found.channels[column])
    return draw_forecast(history, own.values.iloc[:, column], bands)


def _predictions(found: Findings) -> Predictions:
    if found.predictions is None:
        raise ValueError("This result has no predictions: the search has not finished, or the series is too short.")
    return found.predictions


def _pair(found: Findings, channel: int | str, step: int | None) -> tuple[pd.Series, pd.Series, str, str | None]:
    """The truth, the predictions, words for how far ahead they are, and a title for their time axis."""
    own, column = _predictions(found), _position(found, channel)
    truth, predicted, name = own.truth[..., column], own.predicted[..., column], found.channels[column]
    reach = int(np.flatnonzero(~np.isnan(truth).all(axis=0)).max(initial=0)) + 1
    if own.ahead and step is None and len(truth) == 1:  # a single forecast is drawn along its horizon
        steps = pd.RangeIndex(1, reach + 1)
        return pd.Series(truth[0, :reach], steps, name=name), pd.Series(predicted[0, :reach], steps), "", "Steps ahead"
    step = reach if step is None else check_integer("step", step, 1, truth.shape[1])
    observed, expected = (pd.Series(values[:, step - 1], own.times, name=name) for values in (truth, predicted))
    if not own.ahead:
        return observed, expected, "", None
    return observed, expected, f", {counted(step, 'step')} ahead", "When the forecast was made"


def predictions_of(found: Findings, channel: int | str, step: int | None = None) -> Chart:
    truth, predicted, ahead, axis = _pair(found, channel, step)
    return draw_predictions(truth, predicted, f"{found.kind.capitalize()} predictions of {truth.name}{ahead}", axis)


def residuals_of(found: Findings, channel: int | str, step: int | None = None) -> Chart:
    truth, predicted, ahead, axis = _pair(found, channel, step)
    return draw_residuals(truth, predicted, f"Residuals of {truth.name}{ahead}", axis)


def horizon_of(found: Findings) -> Chart:
    return draw_horizon(_predictions(found).errors_by_step)
