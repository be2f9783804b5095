"""A backtest of many series at once, from origins that are counted back from the end of each, or from one date."""

import numbers
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet._support.text import counted
from echolet.evaluation.comparison import NETWORK
from echolet.evaluation.scorecard import Scorecard
from echolet.evaluation.series_backtest import rows_before
from echolet.evaluation.trial import MOST_VALUES, Design, Trial, with_rivals
from echolet.forecasting.shared.as_of import tick_of
from echolet.models.protocols import PanelForecaster, PanelTrial, TunableForecaster, TunablePanel

_USUAL_ORIGINS = 4  # at most. Each forecasts every series afresh.


def panel_backtest(model: TunablePanel, data: Any, design: Design, untuned: int | None) -> Trial:
    """``untuned`` is the number of last steps that a search did not see, if there was one."""
    if data.library == "dask":
        raise ValueError("The model holds only a sample of its Dask table. Pass a table in memory to backtest on.")
    horizon = check_integer("horizon", model.horizon, 1)
    backs = _backs(data, horizon, design, untuned)
    trial, fitted = _forecasts(model, data, backs, design)
    if np.isnan(trial.truth).all():
        raise ValueError("No value is known after these origins, so there is nothing to score.")

    def of_forecaster(rival: TunableForecaster) -> Array:
        if not isinstance(rival, TunablePanel):
            raise ValueError("A panel's rival must be a panel too, or a model of one series from another library.")
        theirs = _forecasts(rival, data, backs, design)[0]
        places = _keys(theirs).get_indexer(_keys(trial))
        return np.where(places[:, None] >= 0, theirs.forecast[places], np.nan)[..., None]

    answers = {name: own[..., None] for name, own in ({NETWORK: trial.forecast} | trial.baselines).items()}
    answers = with_rivals(answers, design.rivals, lambda: trial.histories, of_forecaster)
    rows = pd.DataFrame(
        {
            "series": trial.ids.repeat(horizon),
            "origin": trial.origins.repeat(horizon),
            "time": trial.times,
            "step": np.tile(np.arange(1, horizon + 1), len(trial.ids)),
            "actual": trial.truth.ravel(),
            "lower": trial.quantiles[..., 0].ravel(),
            "upper": trial.quantiles[..., 1].ravel(),
            "scale": trial.scale.repeat(horizon),
            "root_scale": trial.root_scale.repeat(horizon),
        }
    )
    card = Scorecard(rows, pd.DataFrame({name: own.ravel() for name, own in answers.items()}), fitted.estimates_mean())
    fits = "again at each" if design.refit else f"once, without the last {backs[0]:,} steps"
    notes = [
        f"{counted(len(backs), 'origin')} in each of {trial.ids.nunique():,} series, {counted(horizon, 'step')} ahead, "
        f"fitted {fits}. MASE has a season of {fitted.season()}, and the intervals a level of {100 * design.level:g}%.",
        *filter(None, [fitted.shortfall(design.level)]),
    ]
    if untuned is not None and backs[0] > untuned:
        notes.append("Some forecasts reach into the rows that tuned the model, so the network's scores are optimistic.")
    quantiles = pd.DataFrame(trial.quantiles[..., 2:].reshape(len(rows), -1), columns=design.levels)
    return Trial(card, quantiles, rows.series.to_frame(data.ids.name), [data.ids.name], notes, scaled=True)


def _keys(trial: PanelTrial) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([trial.ids, trial.origins])


def _is_date(start: Any) -> bool:
    return start is not None and not isinstance(start, numbers.Real)


def _backs(data: Any, horizon: int, design: Design, untuned: int | None) -> Array:
    """How many steps lie after each origin, the earliest first."""
    step, count = design.step or horizon, design.origins
    if design.start is None:
        usual = int(np.clip(((untuned or len(data) // 5) - horizon) // step + 1, 1, _USUAL_ORIGINS))
        backs = horizon + step * np.arange(min(count or usual, MOST_VALUES))[::-1]
    else:
        if _is_date(design.start):
            first = data.latest_tick + 1 - tick_of(data, design.start)
        else:
            first = len(data) - rows_before(design.start, data)
        if len(backs := np.arange(first, horizon - 1, -step)[:count]) < (count or 1):
            raise ValueError(f"From start={design.start} there is room for {counted(len(backs), 'origin')} only.")
    if (values := len(backs) * horizon * len(data.index)) > MOST_VALUES:
        raise ValueError(f"These origins make {values:,} forecasts, and the limit is {MOST_VALUES:,}. Ask for fewer.")
    return backs


def _forecasts(model: TunablePanel, data: Any, backs: Array, design: Design) -> tuple[PanelTrial, PanelForecaster]:
    trials: list[PanelTrial] = []
    for back in backs.tolist():
        history = data.until(data.latest_tick - back) if _is_date(design.start) else data.before(back)
        if design.refit or not trials:
            fitted = clone(model).fit_dataset(history)
        if _is_date(design.start):  # a series that has ended has nothing to be scored on
            history = history.take(
                np.flatnonzero(data.last_ticks[data.ids.get_indexer(history.ids)] > history.last_ticks)
            )
        trials.append(fitted.trial(history, data, design.all_levels))
    return PanelTrial.joined(trials), fitted
