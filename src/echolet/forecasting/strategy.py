"""The strategies by name, and the choice between them by a quick trial of both."""

import dataclasses

import numpy as np

from echolet.engine.probes import best_probe
from echolet.forecasting.base.forecast import BaseChoice
from echolet.forecasting.direct.predictor import DirectPredictor
from echolet.forecasting.direct.selection import keeps_local_time
from echolet.forecasting.origins import error_ratio, origins_from, truth_after
from echolet.forecasting.past import Past
from echolet.forecasting.predictor import Predictor
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.forecasting.settings import Settings

# "auto" begins as a direct fit.
STRATEGIES: dict[str, type[Predictor]] = {
    "auto": DirectPredictor,
    "direct": DirectPredictor,
    "recursive": RecursivePredictor,
}

_FEWEST_ROWS = 300  # a shorter series cannot show that feeding back is safe
_FEWEST_HORIZONS = 8
_PROBED_ROWS = 6000  # the latest
_PROBED_MEMBERS = 3  # the fewest whose median outvotes a run that diverges
# The recursive strategy has no base forecast to fall back on when the series moves, so it has to win clearly.
_RECURSIVE_EDGE = 0.6


def choose_strategy(past: Past, settings: Settings, bases: tuple[BaseChoice, ...] | None = None) -> str:
    """Each strategy gets the best of a few small reservoirs on the first three quarters, and is judged on the rest.

    The direct one takes the ``bases``, if they have been chosen already.
    """
    if len(past) < max(_FEWEST_ROWS, _FEWEST_HORIZONS * settings.horizon) or settings.needs_direct:
        return "direct"
    past = past.last(_PROBED_ROWS)
    if past.patchy:
        return "direct"
    head = past.part(0, len(past) * 3 // 4)
    settings = dataclasses.replace(settings, washout=None)
    origins = origins_from(len(head), past, settings.horizon, RecursivePredictor.tested_values)

    def forecasts(strategy: type[Predictor], choices: object) -> np.ndarray:
        task = strategy.task(head, settings, choices, searched=strategy is DirectPredictor)
        reservoir, score = best_probe(task)
        predictor = strategy.train(task, reservoir, score.ridge, _PROBED_MEMBERS)
        return predictor.forecasts_after(past, origins, settings.horizon, settings)

    try:
        bases = bases or DirectPredictor.choose(head, settings)
        if any(keeps_local_time(choice, past) for choice in bases):
            return "direct"
        recursive, direct = forecasts(RecursivePredictor, None), forecasts(DirectPredictor, bases)
    except ValueError:  # too much of this part is missing
        return "direct"
    ratio = error_ratio(recursive, direct, truth_after(past.values, past, origins, settings))
    return "recursive" if ratio < _RECURSIVE_EDGE else "direct"
