"""Splitting forecasts into parts that add up to them, in the user's units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array
from echolet.forecasting.base.forecast import BaseForecast, Decomposition

Parts = dict[str, Array]
LEVEL, AUTOREGRESSION, RESERVOIR = "level", "autoregression", "reservoir"
HOLIDAYS, MONTH_DAYS = "holidays", "day of the month"


@dataclass(frozen=True)
class Cause:
    """A driver or a kind of special day, by its columns among the inputs and among the events."""

    inputs: Sequence[int] = ()
    events: Sequence[int] = ()


class Heard(NamedTuple):
    """What a model hears beside the series."""

    inputs: Array
    events: Array

    def without(self, causes: Sequence[Cause], usual: Array) -> "Heard":
        """With these drivers at their ``usual`` values throughout, and with none of these special days."""
        inputs, events = self.inputs.copy(), self.events.copy()
        for cause in causes:
            inputs[:, cause.inputs] = usual[list(cause.inputs)]
            events[:, cause.events] = 0
        return Heard(inputs, events)


def causes_of(drivers: Mapping[str, Sequence[int]], events: Mapping[str, int]) -> dict[str, Cause]:
    """From each driver's columns, and from how many columns each kind of special day has, in their order."""
    causes, first = {name: Cause(inputs=columns) for name, columns in drivers.items()}, 0
    for name, count in events.items():
        if count:
            causes[_unused(name, causes)] = Cause(events=range(first, first + count))
        first += count
    return causes


def base_parts(base: BaseForecast, history: Decomposition, origins: Array, steps: Array) -> Parts:
    """The level, and what each season adds to that and to the shorter ones. Each is (origins, steps)."""
    seasons = [history.adjusted.seasons_ahead(origins, steps, count) for count in range(len(base.periods) + 1)]
    level = base.forecasts(history, origins, steps) - seasons[-1]
    totals = base.transform.undo(level + np.array(seasons))
    names = [LEVEL, *(f"season {period:.5g}" for period in base.periods)]
    return dict(zip(names, np.diff(totals, axis=0, prepend=0), strict=True))


def split(
    forecasts: Callable[[Sequence[Cause]], Array], causes: Mapping[str, Cause], base: Parts, linear: Array | None
) -> Parts:
    """``forecasts`` leaves out the causes that it is given. ``base`` and ``linear`` are made without any.

    ``linear`` is the forecast of the model without its reservoirs.

    A cause's part is what the forecast loses without it. What the causes do only together is shared out among them, by
    the sizes of those parts.
    """
    whole = forecasts([])
    plain = forecasts(list(causes.values())) if causes else whole
    effects = {name: whole - forecasts([cause]) for name, cause in causes.items()}
    together = whole - plain - sum(effects.values())
    sizes = sum(map(np.abs, effects.values())) + np.finfo(float).tiny
    effects = {name: own + together * (np.abs(own) / sizes) for name, own in effects.items()}
    parts = {_unused(name, causes): own for name, own in base.items()} | effects
    if linear is not None:
        parts[_unused(AUTOREGRESSION, causes)] = linear - sum(base.values())
    return parts | {_unused(RESERVOIR, causes): whole - sum(parts.values())}


def _unused(name: str, taken: Mapping[str, Cause]) -> str:
    """A driver keeps its name, whatever that is."""
    return f"{name} (of the model)" if name in taken else name
