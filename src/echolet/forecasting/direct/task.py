"""Training readouts of the base forecast's errors, and weighing their corrections on later rows."""

from collections.abc import Sequence

import numpy as np

from echolet._support.arrays import Array
from echolet._support.compiling import wait_for_beside
from echolet.engine.ensemble import Member, train_members
from echolet.engine.plan import ANY_RIDGE
from echolet.engine.task import Readout, Solutions, Task
from echolet.forecasting.base.judging import typical_error
from echolet.forecasting.direct.features import View
from echolet.forecasting.past import Past, ahead, trainable
from echolet.reservoirs.reservoir import NoReservoir

_WAITING_CYCLES = 6  # a series that holds so many is not trained on its first two, in which no season is known yet
_SCORED_VALUES = 6000  # on one fold of a search
_JUDGED_VALUES = 8000  # on one fold, for the shares
_BLENDED_VALUES = 20_000  # at a time
# Set on M1, M3, tourism and 21 long series. Corrections need about 30 independent forecasts to be believed.
_PRIOR_FOR_BASE = 60.0
_CONFIDENCE = 2.0


class Direct(Task):
    driven: tuple[Past, int] | None = None  # the past and the horizon, if a driven ensemble is to be trained too

    def __init__(self, view: View, values: Array, washout: int, periods: Sequence[float] | None = None) -> None:
        """``values`` are the view's before their gaps were filled. Training waits for two cycles of ``periods``."""
        feature_map = self.feature_map = view.feature_map
        steps = feature_map.steps
        self.reach, self.extras = int(steps[-1]), feature_map.extras
        self.drive, self.restart = view.drive, np.zeros(len(values), bool)
        if periods is None:
            periods = [period for base in feature_map.bases for period in base.periods]
        unadjusted = [int(2 * period) for period in periods if _WAITING_CYCLES * period <= len(values)]
        self.usable = trainable(values, max(washout, int(feature_map.lags[-1]), *unadjusted), self.reach)
        self._row = np.cumsum(np.bincount(self.usable, minlength=len(values))) - 1  # of each time, among the usable

        self._base_forecasts = view.base_forecasts(self.usable, steps)
        outcomes = view.outcomes(self.usable, steps)
        errors = outcomes - self._base_forecasts
        self.largest_errors = np.abs(errors).max(axis=(0, 1))
        self.outputs = errors[0].size
        self._truth = feature_map.restored(outcomes).reshape(-1, self.outputs)
        self._missing = ahead(np.isnan(values), self.usable, steps).reshape(-1, self.outputs)
        targets = (errors / feature_map.unit).reshape(-1, self.outputs)
        self._columns = np.column_stack([view.features(self.usable), targets])
        if not any(base.transform.name for base in feature_map.bases):
            sizes = [base.transform.size for base in feature_map.bases]
            self.error_scale = np.tile(feature_map.unit * sizes, len(steps))

    def columns(self, times: Array) -> Array:
        return self._columns[self._row[times]]

    def truth(self, times: Array) -> Array:
        return self._truth[self._row[times]]

    def known_truth(self, times: Array) -> Array:
        """With NaN for the values that were filled in."""
        return np.where(self._missing[self._row[times]], np.nan, self.truth(times))

    def corrected(self, times: Array, outputs: Array) -> Array:
        """The forecasts in the user's units that outputs (..., times, outputs) come to, in the same shape."""
        base_forecasts = self._base_forecasts[self._row[times]]
        corrections = outputs.reshape(*outputs.shape[:-1], *base_forecasts.shape[1:]) * self.feature_map.unit
        return self.feature_map.restored(base_forecasts + corrections).reshape(outputs.shape)

    def scored(self, times: Array) -> Array:
        """Neighbouring origins say much the same, so a long window is thinned where predictions have to be made."""
        return times if self.error_scale is not None else times[:: 1 + len(times) * self.outputs // _SCORED_VALUES]

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        return self.corrected(times, solutions.outputs(rows))


class Validation:
    """Corrections made on folds, by readouts that were trained on earlier rows.

    A *grid* holds pairs of shares: that of the linear correction, and that of the reservoirs'.
    """

    def __init__(self, task: Direct) -> None:
        self.task, self.folds = task, task.own_folds()
        self.held = [held[:: 1 + len(held) * task.outputs // _JUDGED_VALUES] for _, held in self.folds]
        self.times = np.concatenate([task.usable[:0], *self.held])
        # Forecasts that overlap share their errors, so this many count as independent.
        self.evidence = sum(len(held) for _, held in self.folds) / task.reach
        wait_for_beside()  # a fit runs no reservoir before this
        trained = train_members(NoReservoir(0), task, ANY_RIDGE, 1, self.folds)
        self.linear, self.linear_outputs = trained[0][0], self.outputs(trained)

    def outputs(self, members: Sequence[tuple[Member, list[Readout]]]) -> Array:
        """The members' mean, (times, outputs)."""
        task = self.task
        total = np.zeros((len(self.times), task.outputs))
        for member, by_fold in members if self.folds else ():
            rows = np.column_stack([member.states(task.drive, self.times), task.columns(self.times)[:, : task.extras]])
            parts = np.split(rows, np.cumsum([len(held) for held in self.held[:-1]]))
            outputs = [part @ own.coef.T + own.intercept for own, part in zip(by_fold, parts, strict=True)]
            total += np.concatenate(outputs)
        return total / len(members)

    def errors(self, grid: Array, network: Array | float = 0.0) -> Array:
        """The typical error in the user's units, (grid, channels)."""
        bases = self.task.feature_map.bases
        if not self.folds:
            return np.ones((len(grid), len(bases)))
        truth = self.task.known_truth(self.times).reshape(-1, len(bases))
        squared = np.array([base.mean for base in bases])
        errors = []
        for part in np.array_split(grid, min(len(grid), 1 + len(grid) * truth.size // _BLENDED_VALUES)):
            of_linear, of_network = part.T[..., None, None]
            blends = self.task.corrected(self.times, of_linear * self.linear_outputs + of_network * network)
            errors.append(typical_error(blends.reshape(len(part), *truth.shape) - truth, squared, 1))
        rounding = 1e-13 * typical_error(truth, False, 0) + 1e-300
        return np.concatenate(errors) + rounding

    def shares(self, grid: Array, errors: Array) -> Array:
        """For each channel, the mean of the grid's shares under a posterior that starts in favour of the base forecast.

        With Laplace errors, the likelihood is the mean error to the power of minus the number of forecasts.
        """
        log_prior = -_PRIOR_FOR_BASE / max(self.evidence, 1) * grid.sum(axis=1, keepdims=True)
        log_posterior = log_prior - _CONFIDENCE * self.evidence * np.log(errors)
        weights = np.exp(log_posterior - log_posterior.max(axis=0))
        return grid.T @ (weights / weights.sum(axis=0))
