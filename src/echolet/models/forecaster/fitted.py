"""A fitted forecaster as the layers above see it."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array, Table, as_table, carry_forward, generator
from echolet._support.notices import warn
from echolet._support.text import counted
from echolet.data.dataset import Dataset
from echolet.forecasting.baselines import SMOOTHING, autoregression, exponential_smoothing, last_values
from echolet.forecasting.boosting import gradient_boosting
from echolet.forecasting.driven.training import MOST_CHANNELS
from echolet.forecasting.errors.calibration import shortfall
from echolet.forecasting.estimand import EstimandRules
from echolet.forecasting.forecast import Wanted
from echolet.forecasting.origins import origins_from, truth_after
from echolet.forecasting.recursive import long_runs
from echolet.forecasting.recursive.predictor import RecursivePredictor
from echolet.forecasting.recursive.task import has_climate
from echolet.forecasting.series.history import MissingFutureError, after_launch, as_data
from echolet.forecasting.series.updating import with_inputs
from echolet.models.forecaster import plots
from echolet.models.forecaster.drivers import driver_curves
from echolet.models.forecaster.remarks import remarks
from echolet.models.forecaster.running import RunningSeries
from echolet.models.notices import SeenInputs, ShortHistoryWarning
from echolet.models.protocols import Curves, FreeRunner, TestSet
from echolet.reservoirs import Reservoir
from echolet.storage.registry import stored
from echolet.validation.climate import Climate

_DRIVEN_ROWS = 20_000  # the latest, for the diagnostics
_UNADJUSTED_CYCLES = 2.25  # a season is taken out after two, and its estimate is renewed a little later
_UNFORGOTTEN = 1e-3  # deviations of the series, by which its start may move a first forecast
_EXPLAINED_DRIVERS = 50  # at most, for a report to draw the components. Each takes a forecast.
_LONG_HISTORY = 2000  # rows, which are not checked for that


@stored("forecast")
@dataclass
class ForecasterFit(RunningSeries, FreeRunner):
    @functools.cached_property
    def reservoir(self) -> Reservoir:  # type: ignore[override]
        return self.predictor.members[0].reservoir

    @functools.cached_property
    def horizon(self) -> int:  # type: ignore[override]
        return self.settings.horizon

    @functools.cached_property
    def future(self) -> tuple[bool, ...]:  # type: ignore[override]
        return self.settings.future

    def as_history(self, history: Any, X: Any = None) -> Dataset:
        if history is None:
            return self.latest if X is None else with_inputs(self.latest, X)
        data = as_data(history, X, "history", self.data).matched_to(self.data, "history")
        return after_launch(data, int(self.predictor.lags[-1]) + 1) if self.data.padding else data

    def forecast(self, data: Dataset, steps: int | None = None) -> Array:
        return self.issue(data, steps, Wanted()).points

    def predictions(self, data: Dataset, times: Array) -> Array:
        return self.free_runs(data, times, self.horizon)

    def free_runs(self, data: Dataset, origins: Array, steps: int) -> Array:
        return self.points_after(self.past(data, steps), origins, steps)

    def quantiles(self, data: Dataset, times: Array, predicted: Array, levels: Array) -> Array | None:
        if not self.settings.calibration:
            return None
        return self.quantiles_after(data, self.past(data), times, predicted, levels)

    def estimates_mean(self) -> bool:
        if self.predictor.bases:
            return any(map(self.predictor.estimand, range(len(self.predictor.bases))))
        return any(EstimandRules().of(values, None) for values in self.own_past.values.T)

    def without_reservoirs(self, data: Dataset, test: TestSet) -> Array | None:
        past, predictor = self.past(data), self.predictor
        # Only a closed loop has to be trained again for this.
        task = predictor.task(self.own_past, self.settings, predictor.choices) if predictor.runs_free else None
        points = predictor.without_reservoirs(task).forecasts_after(past, test.times, self.horizon, self.settings)
        return self.bounded(points, past, test.times)

    def shortfall(self, level: float) -> str | None:
        self.calibrate()
        return shortfall(self.calibration.held, level) if self.calibration else None

    def doubts(self, data: Dataset) -> list[str]:
        return self.preparation.notices(data, self.past(data), self.horizon)

    def remarks(self) -> list[str]:
        return remarks(self, self.climate()) + self.doubts(self.latest)

    def explaining_curves(self) -> list[Curves]:
        parts = []
        if self.predictor.bases and len(self.future) <= _EXPLAINED_DRIVERS:
            with contextlib.suppress(MissingFutureError):
                parts = plots.parts(self, self.latest)
        return parts + driver_curves(self)

    def test_set(self, data: Dataset, start: int) -> TestSet:
        past = self.past(data)
        origins = origins_from(start, past, self.horizon, self.predictor.tested_values)
        return TestSet(origins, truth_after(data.targets[0].values, past, origins, self.settings))

    def baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        past, period = self.past(data), self.season()
        fitted = {
            SMOOTHING: exponential_smoothing(self.predictor, past, len(seen), times, self.settings, period),
            "ridge autoregression": autoregression(past, len(seen), times, self.settings, period),
        }
        if len(past.future) and past.values.shape[1] <= MOST_CHANNELS and len(past.starts) == 1:
            boosted = gradient_boosting(past, len(seen), times, self.horizon, period, self.estimates_mean())
            fitted["gradient boosting"] = boosted
        plain = last_values(data.targets[0].values, times, self.horizon, period)
        return plain | {name: self.bounded(each, past, times) for name, each in fitted.items()}

    def warm_up(self) -> int:
        periods = [period for base in self.predictor.bases for period in base.periods]
        return int(_UNADJUSTED_CYCLES * max(periods, default=0))

    def drive(self, data: Any) -> Array:
        return self.predictor.drive(self.past(self.as_history(*self.targets_and_inputs(data)).tail(_DRIVEN_ROWS)))

    def targets_and_inputs(self, table: Any) -> Sequence[Any]:
        """From one table that holds the targets, and then any covariates."""
        if table is None or not self.data.inputs:
            return [table]
        if self.data.coding.levels or self.settings.holidays:
            return [table[names] for names in self.fit_columns([]).values()]
        table = as_table(table, "data", missing=True).matched_to(*self.input_layout(), "data", "the model")
        return np.hsplit(table.values, [self.data.targets[0].channels])

    def closed_loop(self, user: str) -> RecursivePredictor:
        if not isinstance(self.predictor, RecursivePredictor):
            raise ValueError(f"{user} needs a recursive forecaster. Fit it with strategy='recursive'.")
        return self.predictor

    def climate(self) -> Climate | None:
        if not self.predictor.runs_free:
            return None
        embedding = self.closed_loop("A climate").embedding
        can_run = embedding.physics is None or embedding.physics.is_bound
        return self._climate if can_run and has_climate(embedding) else None

    @functools.cached_property
    def _climate(self) -> Climate:
        return self.climate_beside(self.data, None)

    def climate_beside(self, data: Dataset, steps: int | None) -> Climate:
        return long_runs.climate(self.closed_loop("A climate"), self.past(data), steps)

    def held_runs(self, data: Dataset, column: int, values: Array, steps: int, continued: bool) -> list[Array]:
        predictor = self.closed_loop("A bifurcation diagram")
        past, _ = predictor.window(self.past(data), np.array([len(data) - 1]), self.settings)
        inputs = np.tile(past.inputs[len(past) - 1], (len(values), 1))
        inputs[:, column] = values
        self._seen_inputs().check(Table(inputs, None, data.inputs[0].layout))
        return long_runs.held_runs(predictor, past, inputs, steps, continued)

    def lyapunov_spectrum(
        self, data: Dataset, count: int | None, steps: int, random_state: int | None
    ) -> tuple[Array, Array]:
        predictor = self.closed_loop("A Lyapunov spectrum")
        past, _ = predictor.window(self.past(data), np.array([len(data) - 1]), self.settings)
        return long_runs.lyapunov_spectrum(predictor, past, count, steps, generator(random_state))

    def _seen_inputs(self) -> SeenInputs:
        return SeenInputs.of(Dataset((), (_known_inputs(self.data, slice(len(self.data))),)))

    def check_start(self, data: Dataset, steps: int) -> None:
        """Warn where a closed loop is asked for what its training does not cover."""
        if not isinstance(self.predictor, RecursivePredictor):
            return
        if data.inputs and not data.coding.levels:
            self._seen_inputs().check(_known_inputs(data, slice(len(data) - 1, len(data) + steps)))
        short = len(data) < min(len(self.data), _LONG_HISTORY) and len(data.starts) == 1
        if short and self.predictor.unforgotten(self.past(data)) > _UNFORGOTTEN:
            warn(
                f"The history has {counted(len(data), 'step')}, too few for the reservoir to forget its start, so the "
                "forecast can be off. Give it a longer one.",
                ShortHistoryWarning,
            )


def _known_inputs(data: Dataset, rows: slice) -> Table:
    return Table(carry_forward(data.inputs[0].values)[rows], None, data.inputs[0].layout)
