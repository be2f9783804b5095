"""A backtest of one series, from rolling origins."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from echolet._support.arrays import Array
from echolet._support.checks import check_integer, check_number
from echolet._support.text import counted
from echolet.data.calendars.indexes import is_dates
from echolet.data.dataset import Dataset
from echolet.evaluation.comparison import NETWORK
from echolet.evaluation.scorecard import Scorecard
from echolet.evaluation.trial import MOST_VALUES, Design, Trial, with_rivals
from echolet.forecasting.baselines import naive_errors
from echolet.forecasting.past import ahead
from echolet.models.protocols import Forecaster, TunableForecaster, TunablePanel


def series_backtest(model: Any, data: Dataset, design: Design, searched: int | None) -> Trial:
    """``searched`` is the number of first rows that a search saw, if there was one."""
    if len(data.starts) > 1:
        raise ValueError("A backtest takes one series, not a list of trajectories. Pass one as y, or use tune's test.")
    trained = model.fitted_.data if hasattr(model, "fitted_") else None
    seen = _shared_rows(trained, searched or len(trained), data) if trained else 0
    horizon, level, refit = check_integer("horizon", model.horizon, 1), design.level, design.refit
    usual = seen if searched and trained and searched < len(trained) and seen else len(data) - len(data) // 5
    times = _origins(data, horizon, design, usual)
    (series,), groups = data.targets, times[:, None] if refit else [times]
    if np.isnan(truth := ahead(series.values, times, horizon)).all():
        raise ValueError("No value is known after these origins, so there is nothing to score.")

    def of_forecaster(rival: TunableForecaster) -> Array:
        if isinstance(rival, TunablePanel):
            raise ValueError("A panel is no rival for a forecaster of one series.")
        return np.concatenate([_fitted(rival, data, own).predictions(data, own) for own in groups])

    parts = [_Answers.of(model, data, own, design) for own in groups]
    names = [name for name in parts[0].forecasts if all(name in part.forecasts for part in parts)]
    answers = {name: np.concatenate([part.forecasts[name] for part in parts]) for name in names}
    answers = with_rivals(answers, design.rivals, lambda: [series.values[: end + 1] for end in times], of_forecaster)
    quantiles = np.concatenate([part.quantiles for part in parts]).reshape(truth.size, -1)
    origin, step, channel = np.indices(truth.shape).reshape(3, -1)
    scale, root_scale = naive_errors(series.values[: times[0] + 1], parts[0].season)[:, channel]
    rows = pd.DataFrame(
        {
            "series": np.array(series.labels, object)[channel],
            "origin": data.index[times[origin]],
            "time": data.index[times[origin] + step + 1],
            "step": step + 1,
            "actual": truth.ravel(),
            "lower": quantiles[:, 0],
            "upper": quantiles[:, 1],
            "scale": scale,
            "root_scale": root_scale,
        }
    )
    forecasts = pd.DataFrame({name: own.ravel() for name, own in answers.items()})
    card = Scorecard(rows, forecasts, parts[0].of_mean, apart=series.channels > 1)

    span = " to ".join(str(data.index[at]).removesuffix(" 00:00:00") for at in np.unique(times[[0, -1]]))
    notes = [
        f"{counted(len(times), 'origin')} ({span}), {counted(horizon, 'step')} ahead, fitted "
        f"{'again at each' if refit else f'once on the first {times[0] + 1:,} rows'}. "
        f"MASE has a season of {parts[0].season}, and the intervals a level of {100 * level:g}%.",
        *parts[0].notices,
    ]
    if inside := int((times + 1 < seen).sum()):
        notes.append(
            f"At {inside:,} of the {counted(len(times), 'origin')}, the forecast reaches into the rows that "
            + ("tuned the model, so" if searched else "the model was fitted on. If they also chose its parameters,")
            + " the network's scores are optimistic."
        )
    if parts[0].knows_future:
        notes.append("The covariates whose future is known took their true values, not forecasts of them.")
    levels = pd.DataFrame(quantiles[:, 2:], columns=design.levels)
    return Trial(card, levels, rows.series.to_frame("target"), [], notes, scaled=False)


def _fitted(model: TunableForecaster, data: Dataset, times: Array) -> Forecaster:
    """A copy, on the rows up to the first of these origins."""
    past = data.head(int(times[0]) + 1)
    try:
        return clone(model).fit_dataset(past)
    except ValueError as error:
        raise ValueError(f"Cannot fit on the {len(past):,} rows up to an origin. {error}") from None


@dataclass(frozen=True)
class _Answers:
    """What one fit says at its origins."""

    forecasts: dict[str, Array]
    quantiles: Array  # (origins, steps, channels, levels), the interval's two first. NaN if there are none.
    season: int
    notices: list[str]
    knows_future: bool
    of_mean: bool

    @classmethod
    def of(cls, model: TunableForecaster, data: Dataset, times: Array, design: Design) -> "_Answers":
        fitted = _fitted(model, data, times)
        predicted = fitted.predictions(data, times)
        if (quantiles := fitted.quantiles(data, times, predicted, design.all_levels)) is None:
            quantiles = np.full((*predicted.shape, len(design.all_levels)), np.nan)
        notice = fitted.shortfall(design.level)
        forecasts = {NETWORK: predicted, **fitted.baselines(data.head(int(times[0]) + 1), data, times)}
        return cls(
            forecasts,
            quantiles,
            fitted.season(),
            [notice] if notice else [],
            any(fitted.future),
            fitted.estimates_mean(),
        )


def _shared_rows(trained: Dataset, rows: int, data: Dataset) -> int:
    """How many rows of ``data`` lie no later than the first ``rows`` of ``trained``. Undated series start together."""
    if is_dates(trained.index) and is_dates(data.index) and trained.index.dtype.kind == data.index.dtype.kind:
        try:
            return int((data.index <= trained.index[rows - 1]).sum())
        except (TypeError, ValueError):  # only one has a time zone, or their periods differ
            pass
    return min(rows, len(data))


def _origins(data: Dataset, horizon: int, design: Design, usual: int) -> Array:
    step, count, start = design.step or horizon, design.origins, design.start
    last = len(data) - 1 - horizon
    if start is not None:
        times = np.arange(rows_before(start, data) - 1, last + 1, step)[:count]
    else:
        times = np.arange(last, 0 if count else max(0, min(usual - 2, last - 1)), -step)[:count][::-1]
    if len(times) < (count or 1):
        raise ValueError(
            f"The {len(data):,} rows have room for {counted(len(times), 'origin')} with horizon={horizon} and "
            f"step={step}{'' if start is None else f' from start={start}'}, not for {count or 1:,}."
        )
    if (values := len(times) * horizon * data.targets[0].channels) > MOST_VALUES:
        raise ValueError(f"These origins make {values:,} forecasts, and the limit is {MOST_VALUES:,}. Raise step.")
    return np.ascontiguousarray(times)


def rows_before(start: Any, data: Dataset) -> int:
    if isinstance(start, numbers.Integral):
        return check_integer("start", start, 2, len(data) - 1)
    if isinstance(start, numbers.Real):
        return max(2, round(check_number("start", start, 0, 1, above=True) * len(data)))
    if not is_dates(data.index):
        raise ValueError(f"start={start!r} is not allowed: the series has no dates, so give a count or share of rows.")
    try:
        rows = int((data.index < start).sum())
    except (TypeError, ValueError):
        raise ValueError(f"start={start!r} is neither a count of rows, a share, nor a date like 2024-01-31.") from None
    if rows < 2:
        raise ValueError(f"start={start!r} leaves nothing to fit on: the series begins at {data.index[0]}.")
    return rows
