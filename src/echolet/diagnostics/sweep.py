"""A bifurcation diagram: where a closed loop settles, for each value of a driver."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, check_flag, check_integer
from echolet._support.limits import check_memory
from echolet._support.threads import one_blas_thread
from echolet.diagnostics.free_run import free_runner

_MOST_STEPS = 10_000_000
_COPIES = 6  # of all runs, while they are made


@dataclass(frozen=True)
class Bifurcation:
    """Free runs, each with a driver held at one value.

    Attributes
    ----------
    driver : str
    values : array (runs,)
    channels : list of str
    runs : list of arrays (steps, channels)
        Whole, with their transients. One that diverged ends just before it did.
    diverged : array (runs,) of bool
    transient : int
        The first steps of each run, which give no points.
    points : {"maxima", "all"}
    """

    driver: str
    values: Array
    channels: list[str]
    runs: list[Array] = field(repr=False)
    diverged: Array
    transient: int
    points: str

    def table(self) -> pd.DataFrame:
        """A row for each point: the driver's ``value``, the ``channel``, the ``point``, and whether it ``diverged``.

        A run without a maximum gives its last value. One that diverged has one row for each channel, with no point.
        """
        rows = []
        for value, run, diverged in zip(self.values, self.runs, self.diverged, strict=True):
            for channel, settled in zip(self.channels, run[self.transient :].T, strict=True):
                points = np.array([np.nan]) if diverged else self._points_of(settled)
                rows.append(pd.DataFrame({"value": value, "channel": channel, "point": points, "diverged": diverged}))
        return pd.concat(rows, ignore_index=True)

    def plot(self) -> Any:
        """A Matplotlib figure of the points against the driver, with a panel for each channel."""
        from echolet.charts.bifurcation import draw_bifurcation

        shown = "The local maxima" if self.points == "maxima" else "The values"
        return draw_bifurcation(self.table(), self.driver, f"{shown} of each run, after {self.transient:,} steps.")

    def _points_of(self, settled: Array) -> Array:
        return _maxima(settled) if self.points == "maxima" else settled


def _maxima(values: Array) -> Array:
    """Each is the top of the parabola through three rows, or else a cycle's one maximum would blur into a band."""
    rise, fall = values[1:-1] - values[:-2], values[1:-1] - values[2:]
    if not (top := (rise > 0) & (fall >= 0)).any():
        return values[-1:]
    rise, fall = rise[top], fall[top]
    return values[1:-1][top] + (rise - fall) ** 2 / (8 * (rise + fall))


def bifurcation(
    model: Any,
    driver: str | int,
    values: Any,
    data: Any = None,
    X: Any = None,
    *,
    steps: int = 2000,
    transient: int = 2000,
    points: str = "auto",
    continued: bool = False,
) -> Bifurcation:
    """Run a recursive forecaster freely with a driver held at each of some values. A run that diverges is marked.

    Parameters
    ----------
    model : a fitted recursive ESNForecaster, or its path
    driver : str or int
        A column of ``X``, by name or position. The others hold the values of the history's last row.
    values : list of floats
    data, X
        The history that the runs start from, unless it is the training series.
    steps, transient : int
        The steps that give the points, and those before them that are dropped.
    points : {"auto", "maxima", "all"}
        The local maxima, which suit a flow, or every step, which suits a map. "auto" takes the training data for a map
        if its changes are larger than its deviation.
    continued : bool
        Start each run where the last ended, or the last that did not diverge. Sweeps up and down then show hysteresis.
    """
    fitted = free_runner(model)
    steps, transient = check_integer("steps", steps, 1, _MOST_STEPS), check_integer("transient", transient, 0)
    held = np.atleast_1d(np.asarray(values))
    if held.dtype.kind not in "iuf" or held.ndim != 1 or not len(held) or not np.isfinite(held).all():
        raise ValueError("values must be a list of one or more finite numbers.")
    if not fitted.data.inputs or fitted.data.coding.levels:
        raise ValueError("A bifurcation diagram needs a model that was fitted with X, which must hold only numbers.")
    series, labels, length = fitted.data.targets[0], fitted.data.inputs[0].labels, transient + steps
    column = _column(driver, labels)
    if check_choice("points", points, ("auto", "maxima", "all")) == "auto":
        jumps = np.nanstd(np.diff(series.values, axis=0), axis=0) > np.nanstd(series.values, axis=0)
        points = "all" if jumps.any() else "maxima"
    size = 8 * _COPIES * len(held) * length * (series.channels + len(labels))
    check_memory(size, f"A sweep of {len(held):,} runs", "Ask for fewer values or steps.")
    history = fitted.as_history(data, X)
    with one_blas_thread():
        runs = fitted.held_runs(history, column, held, length, check_flag("continued", continued))
    diverged = np.array([len(run) < length for run in runs])
    return Bifurcation(labels[column], held.astype(float), series.labels, runs, diverged, transient, points)


def _column(driver: str | int, labels: list[str]) -> int:
    if not isinstance(driver, str):
        return check_integer("driver", driver, 0, len(labels) - 1)
    return labels.index(check_choice("driver", driver, tuple(labels)))
