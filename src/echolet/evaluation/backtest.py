"""Forecasts from rolling origins, scored beside the baselines and any rivals."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from echolet._support.checks import check_flag, check_integer
from echolet.evaluation.backtest_result import Backtest
from echolet.evaluation.panel_backtest import panel_backtest
from echolet.evaluation.scorecard import Scorecard
from echolet.evaluation.series_backtest import series_backtest
from echolet.evaluation.trial import Design, Trial, named_rivals
from echolet.forecasting.as_of import gathered
from echolet.models.protocols import TunableForecaster, TunablePanel
from echolet.validation.losses import LEVEL, check_level
from echolet.validation.quantiles import TESTED, check_levels


def backtest(
    model: Any,
    y: Any = None,
    X: Any = None,
    *,
    origins: int | None = None,
    step: int | None = None,
    start: Any = None,
    refit: bool = False,
    level: float = LEVEL,
    quantiles: Sequence[float] | None = None,
    rivals: Any = None,
) -> Backtest:
    """Forecast from a row of past origins, and score that beside the baselines. ``model`` is left as it is.

    Parameters
    ----------
    model : ESNForecaster, ESNPanelForecaster, SeparateForecasters, SearchResult or ManyResult
        Only its parameters are used: a copy is fitted on the rows up to the first origin. A result also tells which
        rows tuned them.
    y, X
        As in ``fit``. Unless given, all that the model has read. For many series, ``y`` is their table.
    origins : int, optional
        How many: the latest that a whole horizon follows, or the first from ``start`` on. Given neither, they fill a
        result's test rows, or else the last fifth. A panel's are counted back from the end of each series, unless
        ``start`` is a date.
    step : int, optional
        The rows from one origin to the next. The horizon unless given.
    start : int, float or date, optional
        Where the first forecast begins: after this count or share of the rows, or at this date.
    refit : bool
        Fit the model and the baselines again at each origin.
    level : float
        Of the intervals.
    quantiles : list of floats, optional
        The levels that are scored, and added to the forecasts. Unless given, seven from 0.05 to 0.95 are scored.
    rivals : list or dict by name, optional
        Further contenders: other Echolet forecasters, StatsForecast's models, or functions that take the values of a
        history and the horizon. The last two kinds get each series alone, with its gaps filled and no covariates.
    """
    design = Design(
        origins=None if origins is None else check_integer("origins", origins, 1),
        step=None if step is None else check_integer("step", step, 1),
        start=start,
        refit=check_flag("refit", refit),
        level=check_level(level),
        levels=check_levels(TESTED if quantiles is None else quantiles),
        rivals=named_rivals(rivals),
    )
    own = getattr(model, "best_model", model)
    if own is None and model is not None:
        raise ValueError("The search has not finished, so there is no model to backtest.")
    if hasattr(type(own), "as_separate"):
        fitted = own.as_separate(y, X).fitted_
        searched = {id: model[id].setup.search_rows for id in model} if isinstance(model, Mapping) else {}
        trial = _of_each(fitted, searched, design)
        return Backtest(trial, design.level, quantiles is not None, fitted.polars, fitted.time)
    if not isinstance(own, TunableForecaster):
        raise ValueError(f"backtest takes an ESNForecaster or the result of tuning one, not {type(own).__name__}.")
    fitted, rows = getattr(own, "fitted_", None), None if own is model else model.setup.search_rows
    if y is None and (fitted is None or X is not None):
        raise ValueError("backtest needs the series y. Only a fitted model can go without, and then without X too.")
    if isinstance(own, TunablePanel):
        if X is not None:
            raise ValueError("A panel's backtest takes no X. Its covariates are columns of its table.")
        panel: Any = fitted.data if y is None and fitted else own.dataset(y)
        trial = panel_backtest(own, panel, design, len(fitted.data) - rows if rows and fitted else None)
        return Backtest(trial, design.level, quantiles is not None, panel.polars, panel.times.name)
    data = fitted.latest if y is None and fitted else own.dataset(y, X)
    trial = series_backtest(own, data, design, rows)
    return Backtest(trial, design.level, quantiles is not None, data.targets[0].layout.polars, data.index.name)


def _of_each(fitted: Any, searched: Mapping[Any, int], design: Design) -> Trial:
    """Of separate series. One that has too few rows is left out, with a note."""
    trials, notes = [], {}
    for id, model in fitted.models.items():
        try:
            own = series_backtest(model, model.fitted_.latest, design, searched.get(id))
        except ValueError as error:
            notes[id] = [f"It is left out. {error}"]
            continue
        notes[id] = own.notes
        targets = own.labels.target
        series = id if targets.nunique() == 1 else [fitted.name_of(id, target) for target in targets]
        card = dataclasses.replace(own.card, rows=own.card.rows.assign(series=series))
        trials.append(dataclasses.replace(own, card=card, labels=own.labels.assign(**{fitted.id: id})))
    said = gathered(notes)
    if not trials:
        raise ValueError(f"No series could be backtested. {said[0]}")
    quantiles = pd.concat([own.quantiles for own in trials], ignore_index=True)
    labels = pd.concat([own.labels for own in trials], ignore_index=True)
    return Trial(Scorecard.joined([own.card for own in trials]), quantiles, labels, [fitted.id], said, scaled=True)
