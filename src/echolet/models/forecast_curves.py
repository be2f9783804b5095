"""A forecast and its components, as curves to draw."""

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.text import listed
from echolet.charts.curves import Curves
from echolet.forecasting.components import LEVEL
from echolet.validation.quantiles import edges

FAN = (0.9, 0.75, 0.5)  # the levels of the intervals that are drawn
FAN_EDGES = np.concatenate([edges(level) for level in FAN])
_DRAWN_ROWS = (36, 3)  # of history: so many, or so many horizons
_DRAWN_PARTS = 5  # the largest. The rest are added up.


def fan_curves(title: str, observed: pd.Series, forecast: pd.Series, bounds: Array | None, note: str = "") -> Curves:
    """``bounds`` is (steps, edges), with the first pairs of ``FAN_EDGES``. The names of ``observed`` title the axes."""
    drawn = max(_DRAWN_ROWS[0], _DRAWN_ROWS[1] * len(forecast))
    index = observed.index[observed.index < forecast.index[0]][-drawn:].append(forecast.index)
    lines = {"observed": observed.reindex(index).to_numpy(), "forecast": forecast.reindex(index).to_numpy()}
    band = None
    if bounds is not None:
        band = pd.DataFrame(bounds, forecast.index).reindex(index).to_numpy().T.copy()
        levels = listed([f"{level:.0%}" for level in FAN[: len(band) // 2][::-1]])
        note += f" The band is the {levels} interval." if len(band) == 2 else f" The bands are the {levels} intervals."
    return Curves(title, note.strip(), (str(index.name or "Step"), str(observed.name)), index, lines, band)


def component_curves(parts: pd.DataFrame, name: str) -> Curves:
    """The level would dwarf the others, so it is drawn as its change."""
    level = next(column for column in parts if str(column).startswith(LEVEL))
    start = parts[level].iloc[0]
    lines = parts.assign(**{level: parts[level] - start}).rename(columns={level: f"change of {level}"})
    order = lines.abs().mean().sort_values(ascending=False, kind="stable").index
    drawn = {str(column): lines[column].to_numpy() for column in order[:_DRAWN_PARTS]}
    if len(order) > _DRAWN_PARTS:
        drawn["the others"] = lines[order[_DRAWN_PARTS:]].sum(axis=1).to_numpy()
    note = f"These add up to the forecast, with a level of {start:,.5g}."
    axes = str(parts.index.name or "Step"), name
    return Curves(f"What makes up the forecast of {name}", note, axes, parts.index, drawn)
