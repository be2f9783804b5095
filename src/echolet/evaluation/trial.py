"""What every kind of backtest is asked for, and what it finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, carry_forward
from echolet.evaluation.scorecard import Scorecard
from echolet.models.protocols import TunableForecaster
from echolet.validation.quantiles import edges

MOST_VALUES = 10_000_000  # origins times steps times targets or series
_RESERVED = ("unique_id", "ds", "cutoff", "y")


@dataclass(frozen=True)
class Design:
    """The checked arguments of ``backtest``."""

    origins: int | None
    step: int | None
    start: Any
    refit: bool
    level: float
    levels: Array
    rivals: Mapping[str, Any]

    @property
    def all_levels(self) -> Array:
        """The interval's two first."""
        return np.append(edges(self.level), self.levels)


@dataclass(frozen=True)
class Trial:
    """Its tables have the same rows."""

    card: Scorecard
    quantiles: pd.DataFrame  # the network's, with a column for each level
    labels: pd.DataFrame  # the id, the target, or both
    ids: list[str]  # those of the labels that index the forecasts
    notes: list[str]
    scaled: bool  # its series differ in size, so scaled errors rank the contenders


def named_rivals(rivals: Any) -> dict[str, Any]:
    if rivals is None:
        return {}
    if not isinstance(rivals, Mapping):
        listed = list(rivals) if isinstance(rivals, Sequence) else [rivals]
        rivals = {getattr(own, "alias", None) or getattr(own, "__name__", type(own).__name__): own for own in listed}
        if len(rivals) < len(listed):
            raise ValueError("Two rivals have the same name. Pass a dict that names them.")
    for name, own in rivals.items():
        if not (callable(own) or hasattr(own, "forecast")) or isinstance(own, type):
            raise ValueError(f"The rival {name!r} is neither a model nor a function of a history and a horizon.")
    return {str(name): own for name, own in rivals.items()}


def with_rivals(
    answers: dict[str, Array],
    rivals: Mapping[str, Any],
    histories: Callable[[], list[Array]],
    of_forecaster: Callable[[TunableForecaster], Array],
) -> dict[str, Array]:
    """Each of the ``answers`` is (origins, steps, channels). ``histories`` gives each origin's, (rows, channels)."""
    shape, found = next(iter(answers.values())).shape, dict(answers)
    for name, rival in rivals.items():
        if name in answers or name in _RESERVED:
            raise ValueError(f"The name {name!r} is taken. Give that rival another.")
        if isinstance(rival, TunableForecaster):
            if rival.horizon != shape[1]:
                raise ValueError(f"The rival {name!r} has a horizon of {rival.horizon}, and the model of {shape[1]}.")
            found[name] = of_forecaster(rival)
        else:
            each = [[_forecast(name, rival, own, shape[1]) for own in carry_forward(past).T] for past in histories()]
            found[name] = np.swapaxes(each, 1, 2)
    return found


def _forecast(name: str, rival: Any, history: Array, horizon: int) -> Array:
    """A model is called as StatsForecast calls its own."""
    history = history[~np.isnan(history)]
    answer = rival.forecast(y=history, h=horizon)["mean"] if hasattr(rival, "forecast") else rival(history, horizon)
    if (values := np.ravel(np.asarray(answer, float))).shape != (horizon,):
        raise ValueError(f"The rival {name!r} gave {len(values)} values for a horizon of {horizon}.")
    return values
