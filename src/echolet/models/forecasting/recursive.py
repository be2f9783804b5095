"""The recursive strategy: a readout of the next step, fed its own predictions."""

from dataclasses import dataclass

import numpy as np

from echolet._arrays import Array, carry_forward
from echolet.models import archive
from echolet.models.forecasting.series import Past, ahead, trainable
from echolet.models.member import Member
from echolet.models.scaling import Scaling, is_trending
from echolet.models.task import Readout, Solutions, Task
from echolet.reservoirs.lanes import Feedback, Gains, Wiring, free_runs

_FREE_STEPS, _ORIGINS = 1000, (16, 128)  # the steps that score a forecaster on one fold, and the runs that share them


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
        series, trending = Scaling.of(values).apply(values), bool(is_trending(values).any())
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
        features: Array,
        steps: int,
    ) -> Array:
        """Closed-loop forecasts with each readout from each of ``times``: (readouts, times, steps, channels)."""
        recent = series[np.maximum(times[:, None] + np.arange(-self.lags[-1], 1), 0)]
        span = wiring.architecture.span  # the drive of a long series is made only if past inputs are part of the state
        states = wiring.states_at(gains, features, self.drive(series) if span else series, times)
        starts = np.tile(states, (len(readouts), 1)), np.tile(recent, (len(readouts), 1, 1))
        runs = free_runs(wiring, gains, *starts, self.feedback(readouts, len(times)), steps)
        return self.scaling.undo(runs).reshape(len(readouts), len(times), steps, -1)


class Recursive(Task):
    """A readout of the next change, scored by the error of whole forecasts that feed on their own predictions."""

    def __init__(self, values: Array, recipe: Recipe, washout: int, horizon: int) -> None:
        self.recipe, self.washout, self.values = recipe, washout, carry_forward(values)
        self.series = recipe.scaling.apply(self.values)
        self.drive, self.restart = recipe.drive(self.series), np.zeros(len(values), bool)
        self.extras, self.outputs = recipe.extras, values.shape[1]
        self.usable = trainable(values, max(washout, int(recipe.lags[-1])), 1)
        # Free runs have to end inside the data, so a short series is scored on a part of the horizon.
        self.horizon = max(1, min(horizon, len(self.usable) // 8))
        self.origins = int(np.clip(_FREE_STEPS // self.horizon, *_ORIGINS))
        self.free_steps = self.origins * self.horizon

    def columns(self, times: Array) -> Array:
        return np.column_stack([self.recipe.features(self.series, times), self.series[times + 1] - self.series[times]])

    def scored(self, times: Array) -> Array:
        """Origins spread evenly over the window, each with its whole forecast inside it."""
        room = times[times <= times[-1] + 1 - self.horizon]
        if not len(room):
            raise ValueError(
                f"A validation window of {len(times)} rows cannot hold a forecast of {self.horizon} steps."
            )
        return room[np.unique(np.linspace(0, len(room) - 1, self.origins).astype(int))]

    def truth(self, times: Array) -> Array:
        return ahead(self.values, times, self.horizon).reshape(-1, self.values.shape[1])

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        readouts = [solutions.readout(which) for which in range(len(solutions.matrices))]
        features = (rows + solutions.origin)[:, 1 : 1 + solutions.wiring.features]
        runs = self.recipe.run_free(
            solutions.wiring, solutions.gains, readouts, self.series, times, features, self.horizon
        )
        return runs.reshape(len(readouts), -1, self.values.shape[1])


@archive.stored("recursive forecast")
@dataclass(frozen=True)
class RecursivePredictor:
    """The median of the members' free runs, which one run that diverges cannot spoil."""

    recipe: Recipe
    members: tuple[Member, ...]

    def __post_init__(self) -> None:
        recipe, channels = self.recipe, len(self.recipe.scaling.size)
        archive.check_shapes((recipe.scaling.centre, (channels,)))
        for member in self.members:
            member.check(channels, recipe.extras, channels)
        archive.check_steps(recipe.lags, 0)

    @property
    def lags(self) -> Array:
        return self.recipe.lags

    def transformed(self, values: Array) -> Array:
        return values

    restored = transformed

    def drive(self, past: Past) -> Array:
        return self.recipe.drive(self.recipe.scaling.apply(past.values))

    def forecasts(self, past: Past, origins: Array, steps: int, resume: bool = False) -> Array:
        """(origins, steps, channels). With ``resume``, ``past`` is the training data and the origin its end."""
        series, drive, runs = self.recipe.scaling.apply(past.values), self.drive(past), []
        with np.errstate(over="ignore", invalid="ignore"):
            for member in self.members:
                states, own = member.states(drive, origins, resume), member.reservoir
                runs += [
                    *self.recipe.run_free(own._wiring, own._gains, [member.readout], series, origins, states, steps)
                ]
            return np.median(np.where(np.isnan(runs), np.inf, runs), axis=0)
