"""Forecasting as tasks for the engine: all steps at once, or one step fed back."""

from dataclasses import dataclass

import numpy as np

from echolet._arrays import Array, carry_forward
from echolet.models import archive
from echolet.models.scaling import Scaling
from echolet.models.task import Readout, Solutions, Task
from echolet.reservoirs.lanes import Feedback, Gains, Wiring, free_runs

_ORIGINS = 16  # free runs that score a recursive forecaster on one fold
_TRENDING = 0.5  # the share of the variance that a straight line explains


@archive.stored("recipe")
@dataclass(frozen=True)
class Recipe:
    """How a series becomes a drive and extra features.

    The features at step t are ``series[t - lag] - series[t]`` for each lag above 0, after the level ``series[t]``. A
    trending series will leave the range seen in training, so it is ``differenced``: the reservoir hears its changes,
    and the level is left out.
    """

    scaling: Scaling
    differenced: bool
    lags: Array  # rising, from 0

    @classmethod
    def of(cls, values: Array, lags: Array, scale: bool) -> "Recipe":
        scaling = Scaling.of(values, scale)
        series, time = Scaling.of(values).apply(values), np.arange(len(values))
        trending = bool((np.mean(series * ((time - time.mean()) / time.std())[:, None], axis=0) ** 2 > _TRENDING).any())
        if trending and scale:
            scaling = Scaling(scaling.centre, np.sqrt(np.mean(np.diff(series, axis=0) ** 2, axis=0)) * scaling.size)
            scaling.size[scaling.size == 0] = 1.0
        return cls(scaling, trending, lags)

    @property
    def extras(self) -> int:
        return (len(self.lags) - self.differenced) * len(self.scaling.size)

    def drive(self, series: Array) -> Array:
        return np.diff(series, axis=0, prepend=series[:1]) if self.differenced else series

    def features(self, series: Array, times: Array) -> Array:
        lagged = series[np.maximum(times[:, None] - self.lags, 0)]
        lagged[:, 1:] -= lagged[:, :1]
        return lagged[:, int(self.differenced) :].reshape(len(times), self.extras)

    def feedback(self, readouts: list[Readout], repeats: int) -> Feedback:
        """Readouts of the next change, rewritten as readouts of the next value from the lagged values themselves."""
        coef, intercept = np.array([r.coef for r in readouts]), np.array([r.intercept for r in readouts])
        count, channels, width = coef.shape
        units, first = width - self.extras, int(self.differenced)
        lag_coef = np.zeros((count, channels, len(self.lags), channels))
        lag_coef[:, :, first:] = coef[:, :, units:].reshape(count, channels, len(self.lags) - first, channels)
        lag_coef[:, :, 0] += np.eye(channels) - lag_coef[:, :, 1:].sum(axis=2)
        intercept, coef, lag_coef = (
            np.repeat(part, repeats, axis=0) for part in (intercept, coef[:, :, :units], lag_coef)
        )
        return Feedback(intercept, coef, lag_coef, self.lags, self.differenced)

    def run_free(
        self,
        wiring: Wiring,
        gains: Gains,
        readouts: list[Readout],
        series: Array,
        times: Array,
        states: Array,
        steps: int,
    ) -> Array:
        """Closed-loop forecasts with each readout from each of ``times``: (readouts, times, steps, channels)."""
        recent = series[np.maximum(times[:, None] + np.arange(-self.lags[-1], 1), 0)]
        starts = np.tile(states, (len(readouts), 1)), np.tile(recent, (len(readouts), 1, 1))
        runs = free_runs(wiring, gains, *starts, self.feedback(readouts, len(times)), steps)
        return self.scaling.undo(runs).reshape(len(readouts), len(times), steps, -1)


def ahead(values: Array, times: Array, steps: int) -> Array:
    """The ``steps`` rows after each of ``times``: (times, steps, channels)."""
    return values[times[:, None] + np.arange(1, steps + 1)]


class Direct(Task):
    """One readout for each step ahead, of the change from the last value. Missing values carry the last one forward."""

    def __init__(self, values: Array, recipe: Recipe, washout: int, horizon: int) -> None:
        self.recipe, self.washout, self.reach = recipe, washout, horizon
        self.values = carry_forward(values)
        self.series = recipe.scaling.apply(self.values)
        self.drive, self.restart = recipe.drive(self.series), np.zeros(len(values), bool)
        self.extras, self.outputs = recipe.extras, horizon * values.shape[1]
        self.error_scale = np.tile(recipe.scaling.size, horizon)
        # Targets that are mostly filled in would teach the readout that the series stands still.
        filled = np.cumsum(np.isnan(values).mean(axis=1))
        times = np.arange(max(washout, recipe.lags[-1]), len(values) - horizon)
        self.usable = times[filled[times + horizon] - filled[times] < horizon / 2]

    def columns(self, times: Array) -> Array:
        changes = ahead(self.series, times, self.reach) - self.series[times, None]
        return np.column_stack([self.recipe.features(self.series, times), changes.reshape(len(times), self.outputs)])

    def truth(self, times: Array) -> Array:
        return ahead(self.values, times, self.reach).reshape(len(times), self.outputs)

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        return solutions.outputs(rows) * self.error_scale + np.tile(self.values[times], self.reach)


class Recursive(Direct):
    """A readout of the next step, scored by the error of whole forecasts that feed on their own predictions."""

    def __init__(self, values: Array, recipe: Recipe, washout: int, horizon: int) -> None:
        super().__init__(values, recipe, washout, 1)
        # Free runs have to end inside the data, so a short series is scored on a part of the horizon.
        self.horizon, self.error_scale = max(1, min(horizon, len(self.usable) // 8)), None

    def scored(self, times: Array) -> Array:
        """Origins spread evenly over the window, each with its whole forecast inside it."""
        room = times[times <= times[-1] + 1 - self.horizon]
        if not len(room):
            raise ValueError(
                f"A validation window of {len(times)} rows cannot hold a forecast of {self.horizon} steps."
            )
        return room[np.unique(np.linspace(0, len(room) - 1, _ORIGINS).astype(int))]

    def truth(self, times: Array) -> Array:
        return ahead(self.values, times, self.horizon).reshape(-1, self.values.shape[1])

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        readouts = [solutions.readout(which) for which in range(len(solutions.matrices))]
        states = (rows + solutions.origin)[:, 1 : 1 + solutions.wiring.units]
        runs = self.recipe.run_free(
            solutions.wiring, solutions.gains, readouts, self.series, times, states, self.horizon
        )
        return runs.reshape(len(readouts), -1, self.values.shape[1])
