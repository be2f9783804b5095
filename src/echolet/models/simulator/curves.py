"""What an engineer looks at to judge an identified model."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd
import scipy  # which imports scipy.signal at its first use

from echolet._support.arrays import Array
from echolet.models.notices import SeenInputs
from echolet.models.protocols import Curves

DRAWN_COLUMNS = 3  # of the inputs, and of the outputs
_DRAWN_ROWS = 1500  # about the pixels of a chart's width
_LONGEST_LAG = 40  # of a correlation, and a quarter of the rows at most
_AMPLITUDES = (-1.0, -0.5, 0.1, 0.5, 1.0)  # of half the input's range in training
_RESPONSE_STEPS = (40, 600)  # the fewest and the most that are drawn
_TIME_CONSTANTS = 5  # after which a response has settled
_AXES = ("Lag", "Correlation")
_Z = 1.96  # for 95%


def correlation(later: Array, earlier: Array, lags: Array) -> Array:
    """Of ``later[t]`` with ``earlier[t - lag]``. NaN marks the rows that do not count."""
    a, b = (np.nan_to_num(each - np.nanmean(each)) for each in (later, earlier))
    size = np.sqrt((a @ a) * (b @ b)) or 1.0
    return scipy.signal.correlate(a, b)[len(b) - 1 + lags] / size


def residual_curves(residuals: Array, name: str, inputs: Array, labels: Sequence[str]) -> Iterator[Curves]:
    """The bands hold 95% of the correlations that chance gives. Bartlett's formula allows for smooth signals."""
    count = int(np.count_nonzero(~np.isnan(residuals)))
    longest = min(_LONGEST_LAG, count // 4)
    if longest < 2:
        return
    lags = np.arange(1, longest + 1)
    both = np.arange(-longest, longest + 1)
    edges = np.array([[-1.0], [1.0]]) * _Z / np.sqrt(count)
    note = "A free simulation leaves disturbances unexplained, so this may stay outside the band of white noise."
    lines = {"residuals": correlation(residuals, residuals, lags)}
    title = f"Autocorrelation of the residuals of {name}"
    yield Curves(title, note, _AXES, pd.Index(lags), lines, np.tile(edges, len(lags)))
    for values, label in list(zip(inputs.T, labels, strict=True))[:DRAWN_COLUMNS]:
        values = np.where(np.isnan(residuals), np.nan, values)
        overlap = correlation(residuals, residuals, both) @ correlation(values, values, both)
        band = np.tile(edges * np.sqrt(np.maximum(overlap, 1.0)), len(both))
        note = "Outside the band at a positive lag, the input has an effect that the model misses."
        lines = {label: correlation(residuals, values, both)}
        title = f"Correlation of the residuals of {name} with {label}"
        yield Curves(title, note, _AXES, pd.Index(both), lines, band)


def simulation_curves(name: str, index: pd.Index, lines: dict[str, Array], band: Array) -> Curves:
    note = "A free run from a few measured outputs, with the 90% band."
    if len(index) > _DRAWN_ROWS:
        note += f" The first {_DRAWN_ROWS:,} of {len(index):,} rows are drawn."
    lines = {label: values[:_DRAWN_ROWS] for label, values in lines.items()}
    return Curves(f"Simulation of {name}", note, ("Row", name), index[:_DRAWN_ROWS], lines, band[:, :_DRAWN_ROWS])


def step_curves(
    simulate: Callable[[Array], Array], seen: SeenInputs, memory: float, inputs: Sequence[str], outputs: Sequence[str]
) -> Iterator[Curves]:
    """``simulate`` takes inputs to outputs. ``memory`` is the slowest time constant and the dead time, in steps."""
    steps = int(np.clip(_TIME_CONSTANTS * memory, *_RESPONSE_STEPS))
    middle = (seen.high + seen.low) / 2
    half = (seen.high - seen.low) / 2
    held = np.tile(middle, (2 * steps, 1))
    unmoved = simulate(held)[steps:]
    note = "From the middle of the inputs' range, and divided by the step. For a linear system the lines coincide."
    for column in np.flatnonzero(half)[:DRAWN_COLUMNS]:
        responses = {}
        for size in half[column] * np.array(_AMPLITUDES):
            stepped = held.copy()
            stepped[steps:, column] += size
            responses[f"step of {size:+.3g}"] = (simulate(stepped)[steps:] - unmoved) / size
        for place, name in enumerate(outputs[:DRAWN_COLUMNS]):
            lines = {label: response[:, place] for label, response in responses.items()}
            axes = "Rows after the step", f"Change of {name} over the step"
            yield Curves(f"Step responses of {name} to {inputs[column]}", note, axes, pd.RangeIndex(steps), lines)
