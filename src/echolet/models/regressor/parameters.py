"""From a regressor's parameters and data to what it has learned: all that the data holds, or nothing yet."""

import dataclasses
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from echolet._support.checks import check_flag, check_integer, check_number, is_auto
from echolet.engine.plan import Plan, as_ridge, train
from echolet.engine.scaling import Scaling
from echolet.engine.sklearn_plan import SklearnPlan
from echolet.engine.sums import SumsPlan
from echolet.engine.task import Readout
from echolet.models.base import Model, washout_for
from echolet.models.dataset import Dataset, joined
from echolet.models.protocols import SearchSpec
from echolet.models.regressor.data import paired
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.position import NO_FEEDBACK
from echolet.models.regressor.statistics import SufficientStatistics
from echolet.models.regressor.task import Preprocessing, Regression
from echolet.reservoirs import Reservoir
from echolet.reservoirs.reservoir import drawn
from echolet.validation.losses import Loss

_BLANK_RIDGE = 1.0  # in place of "auto", where there are no rows to choose it on


@dataclass(eq=False, repr=False)
class RegressorParameters(Model):
    """``ESNRegressor`` describes them."""

    reservoir: Reservoir | None = None
    _: KW_ONLY
    ridge: float | str = "auto"
    washout: int | str = "auto"
    scale: bool = True
    include_input: bool = True
    noise: float = 0.0
    readout: Any = None

    data_names = ("X", "y", "sample_weight")

    def dataset(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Dataset:
        return paired(X, y, sample_weight)

    def search_spec(self, data: Dataset, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        """All candidates share the prepared data, so it has to hold the targets if any of them is to hear those."""
        spec = super().search_spec(data, names, cv, loss)
        if any(name.endswith("feedback_scaling") for name in names) and not self._feeds():
            spec.model.reservoir.feedback_scaling = 1.0
        return dataclasses.replace(spec, has_ridge=self.readout is None)

    def plan(self, data: Dataset, cv: Any, loss: Loss) -> Plan[Any]:
        task = self._task(data)
        if self.readout is None:
            return SumsPlan(task, task.folds(cv), loss)
        return SklearnPlan(task, task.folds(cv), loss, self.readout)

    def fit_dataset(self, data: Dataset) -> RegressorFit:
        task, layout = self._task(data), data.inputs[0].layout
        if self.readout is None:
            ridge = as_ridge(self.ridge)
            reservoir, fit = train(self._reservoir(), SumsPlan.for_fit(task, ridge), ridge, layout)
            statistics = SufficientStatistics.of_fit(fit, task, reservoir)
            self.fitted_ = _assembled(reservoir, fit.readout, fit.ridge, data, task, statistics)
        else:
            plan = SklearnPlan(task, [], Loss("nrmse"), self.readout)
            self.fitted_ = _assembled(*train(self._reservoir(), plan, 0.0, layout), 0.0, data, task)
        return self.fitted_

    def _blank(self, data: Dataset) -> RegressorFit:
        """A readout of zeros. Only the data's channels matter, so nothing is scaled, and "auto" is no washout."""
        ridge = _BLANK_RIDGE if is_auto(self.ridge) else check_number("ridge", self.ridge, 0)
        if self._reservoir().plasticity is not None:
            raise ValueError("plasticity adapts the reservoir in fit, so fit the model on some rows before it learns.")
        washout = 0 if is_auto(self.washout) else check_integer("washout", self.washout, 0)
        task = Regression(data, self._preprocessing(data, washout, scale=False))
        reservoir = drawn(self._reservoir(), task.drive, None, data.inputs[0].layout, task.fed)
        width = reservoir.network_.wiring.features + task.extras
        zeros = Readout(np.zeros((task.outputs, width)), np.zeros(task.outputs))
        return dataclasses.replace(_assembled(reservoir, zeros, ridge, data, task), missing_targets=0)

    def _feeds(self) -> bool:
        return bool(self._reservoir().feedback_scaling)

    def _preprocessing(self, data: Dataset, washout: int, scale: bool) -> Preprocessing:
        inputs, targets = joined(data.inputs), joined(data.targets)
        if not (inputs.shape[1] or self._feeds()):
            raise ValueError("X is None, so nothing would drive the reservoir. Pass X, or give it a feedback_scaling.")
        feedback = Scaling.of(targets[~np.isnan(targets).any(axis=1)], scale) if self._feeds() else NO_FEEDBACK
        extras = inputs.shape[1] * check_flag("include_input", self.include_input)
        return Preprocessing(Scaling.of(inputs, scale), feedback, washout, extras, check_number("noise", self.noise, 0))

    def _task(self, data: Dataset) -> Regression:
        washout = washout_for(None if is_auto(self.washout) else self.washout, min(map(len, data.inputs)))
        task = Regression(data, self._preprocessing(data, washout, check_flag("scale", self.scale)))
        if not len(task.usable):
            cause = "y is NaN" if task.weights is None else "y is NaN or sample_weight is zero"
            raise ValueError(f"{cause} in every row after the washout of {washout}, so there is nothing to train on.")
        return task


def _assembled(
    reservoir: Reservoir, readout: Any, ridge: float, data: Dataset, task: Regression, statistics: Any = None
) -> RegressorFit:
    own, outputs = task.preprocessing, data.targets[0].layout
    return RegressorFit(
        reservoir, own.scaling, readout, outputs, ridge, own.washout, task.missing, own.feedback, statistics
    )
