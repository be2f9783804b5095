"""A fitted panel forecaster as the layers above see it."""

import contextlib
import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import suggestion
from echolet._support.text import counted
from echolet._support.threads import checked_workers, one_blas_thread
from echolet.forecasting.forecast import Wanted
from echolet.forecasting.shared.batches import Batches, Faults
from echolet.forecasting.shared.model import last_rows
from echolet.forecasting.shared.series import Series
from echolet.forecasting.shared.table import Panel, no_series, sampled
from echolet.models.forecast_curves import FAN_EDGES, component_curves, fan_curves
from echolet.models.forecaster.remarks import change_in_words, seasons_in_words
from echolet.models.panel.outputs import left_out
from echolet.models.panel.running import RunningPanel
from echolet.models.panel.single import as_arguments
from echolet.models.panel.trial import PanelTest, series_curves, skill_curves, trial_of
from echolet.models.protocols import Curves, PanelForecaster, PanelTrial
from echolet.reservoirs import Reservoir
from echolet.storage.registry import stored
from echolet.validation.losses import LEVEL, coverage
from echolet.validation.quantiles import edges

_TESTED_SERIES = 1000
_DRIVEN_SERIES = 20  # for the diagnostics


@stored("panel forecast")
@dataclass
class PanelFit(RunningPanel, PanelForecaster):  # type: ignore[override]
    @functools.cached_property
    def reservoir(self) -> Reservoir:  # type: ignore[override]
        return (self.single or self.shared).reservoir

    @property
    def periods(self) -> tuple[float, ...]:
        if self.single:
            return tuple(period for base in self.single.predictor.bases for period in base.periods)
        return self.shared.rules.periods

    def trial(self, history: Any, data: Any, levels: Array) -> PanelTrial:
        numbers = np.arange(len(history.ids))
        batches = Batches(checked_workers(self.workers))
        with one_blas_thread():
            forecasts = self.forecasts(history, numbers, Wanted(levels, baselines=True), {}, batches)
            return trial_of(history, data, forecasts, self.shared.rules)

    def test_set(self, data: Any, start: int) -> PanelTest:
        """From the end of its own data, and then a horizon apart until every later step has been forecast."""
        tested = data.take(sampled(data.ids, _TESTED_SERIES))
        steps = len(data) - start
        backs = [*range(steps, self.horizon, -self.horizon), min(steps, self.horizon)]
        trials = [self.trial(tested.before(back), tested, edges(LEVEL)) for back in backs]
        return PanelTest.of(PanelTrial.joined(trials), data, start, self.season())

    def without_reservoirs(self, data: Any, test: Any) -> Array | None:
        if self.single and not self.single.predictor.runs_free:
            single = dataclasses.replace(self.single, predictor=self.single.predictor.without_reservoirs(None))
            linear = dataclasses.replace(self, single=single)
        elif self.shared.linear and not self.single:
            linear = dataclasses.replace(self, shared=dataclasses.replace(self.shared, readouts=self.shared.linear))
        else:
            return None
        return linear.contenders(self.data, data, linear.test_set(data, test.start))[0]

    def predictions(self, data: Any, times: Array) -> Array:
        return self.contenders(self.data, data, self.test_set(data, len(self.data)))[0]

    def contenders(self, seen: Any, data: Any, test: Any) -> tuple[Array, dict[str, Array]]:
        return test.trial.scaled(test.trial.forecast), {
            k: test.trial.scaled(v) for k, v in test.trial.baselines.items()
        }

    def coverage(self, data: Any, test: Any, predicted: Array) -> float:
        return coverage(test.trial.truth, test.trial.quantiles[..., 0], test.trial.quantiles[..., 1])

    def curves(self, data: Any, test: Any, answers: dict[str, Array]) -> list[Curves]:
        return list(skill_curves(test.trial, data))

    def series_curves(self, id: Any) -> Curves:
        panel, number = self._alone(id)
        faults: Faults = {}
        for _, forecast in self.forecasts(panel, np.array([number]), Wanted(FAN_EDGES), faults):
            return series_curves(panel, number, forecast.times, forecast.points[:, 0], forecast.quantiles[:, 0])
        raise no_series(faults)

    def series_parts(self, id: Any) -> Curves:
        panel, number = self._alone(id)
        return component_curves(self.explained(panel, number, past=False, split=True), str(id))

    def _alone(self, id: Any) -> tuple[Panel, int]:
        panel = self.from_origin(self.data, self.origin(self.data))
        if (number := panel.number_of(id)) is None:
            reason = self.faults.get(id) or suggestion(id, self.data.ids[:1000])[:300]
            raise ValueError(f"There is no series {id!r}. {reason}")
        return panel, number

    def total_curves(self) -> list[Curves]:
        """The forecast of all series together, and then what makes it up. Of a large table, those of a sample."""
        own = self.sampled()
        request = own.request([], True, Wanted(FAN_EDGES), own.data)
        table = request.whole([own.part(own.data, request)])[0].set_index(request.keys)
        panel = own.from_origin(own.data, request.origin)
        name = "all series" if own is self else f"{len(own.data.ids):,} of the {len(self.data.ids):,} series"
        observed = pd.Series(panel.values).groupby(panel.ticks[panel.places]).sum(min_count=1)
        observed = observed.set_axis(panel.schema.times_at(observed.index.to_numpy(), panel.times))
        fan = fan_curves(
            f"Total of {name}", observed.rename(request.columns.target), table.iloc[:, 0], table.to_numpy()[:, 1:]
        )
        parts = own.tables(panel, past=False, split=True)[0]
        by_step = parts.groupby(np.arange(len(parts)) % self.horizon).sum().set_axis(table.index)
        return [fan, component_curves(by_step, name)]

    def explaining_curves(self) -> list[Curves]:
        with contextlib.suppress(ValueError):  # no series has its known future yet
            return self.total_curves()
        return []

    def drive(self, data: Any) -> Array:
        panel, rules = self.as_history(self.data if data is None else data), self.shared.rules
        numbers = [each for each in sampled(panel.ids, _DRIVEN_SERIES).tolist() if panel.ids[each] not in self.faults]
        if self.single:
            return self.single.predictor.drive(
                self.single.past(self.single.as_history(*as_arguments(panel, numbers[0])))
            )
        return np.concatenate([last_rows(Series.of(panel, number, rules), rules).drive for number in numbers])

    def fit_columns(self, targets: list[str]) -> dict[str, list[str]]:
        return {"table": []}

    def remarks(self) -> list[str]:
        if self.single:
            return ["The table holds one series, which has a forecaster of its own.", *self.single.remarks()]
        units = counted(self.reservoir.network_.wiring.units, "unit")
        said = [
            f"Each series is forecast by exponential smoothing, with {seasons_in_words(self.periods)}, and corrected "
            f"by readouts and a reservoir of {units} that all share."
        ]
        if self.shared.gains:
            reservoir, whole = (change_in_words(gain, "error") for gain in self.shared.gains)
            said.append(
                f"On the last rows of each series, which also chose the penalties, the corrections {whole} against "
                f"exponential smoothing. The reservoir {reservoir} against the same model without it."
            )
        said += filter(None, [self.shortfall(LEVEL)])
        return said + ([left_out(self.faults)] if self.faults else [])
