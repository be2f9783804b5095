"""From a regressor's parameters and data to what it has learned: all that the data holds, or nothing yet."""

import dataclasses
import functools
import sys
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from echolet._support.arrays import Array
from echolet._support.checks import check_choice, check_flag, check_integer, check_number, is_auto
from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset, joined
from echolet.engine.plan import Plan, as_ridge, train
from echolet.engine.probes import PROBE_UNITS
from echolet.engine.scaling import Scaling
from echolet.engine.sklearn_plan import SklearnPlan
from echolet.engine.sums import SumsPlan
from echolet.engine.task import Readout, washout_for
from echolet.models.base import Model
from echolet.models.notices import SeenInputs
from echolet.models.protocols import SearchSpec
from echolet.models.regressor.blueprint import RANGES, EnsembleBlueprint, EnsemblePlan, usual_member
from echolet.models.regressor.calibration import calibrated
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.inlet import Inlet, Trail
from echolet.models.regressor.lineages import Lineages
from echolet.models.regressor.pace import Pace
from echolet.models.regressor.position import NO_FEEDBACK
from echolet.models.regressor.sampling import measured_pairs
from echolet.models.regressor.sensing import better_reservoir, ensemble_fit
from echolet.models.regressor.startup import measure_startup
from echolet.models.regressor.statistics import SufficientStatistics
from echolet.models.regressor.task import Preprocessing, Regression
from echolet.models.regressor.validation import FreshlyValidatedPlan, from_fresh_starts
from echolet.reservoirs import Reservoir
from echolet.reservoirs.reservoir import drawn
from echolet.validation.folds import RollingFolds
from echolet.validation.losses import Loss

_CONDITIONING = 0.002  # so that ten decades of ridge are worth 2% of the loss
_MEMBERS, _TUNED_MEMBERS, _MOST_MEMBERS = 3, 12, 100
_COMPLETE = 0.9  # of the measured rows, which must hold all outputs for a single reservoir: it learns from no others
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
    start: str = "auto"
    members: int | str = "auto"
    max_units: int | None = None

    data_names = ("X", "y", "sample_weight")

    def dataset(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Dataset:
        return measured_pairs(X, y, sample_weight)

    def measured_rows(self, data: Dataset) -> Array:
        return np.flatnonzero(~np.isnan(joined(data.targets)).all(axis=1))

    def search_spec(self, data: Dataset, names: Collection[str], cv: Any, loss: Any) -> SearchSpec:
        """All candidates share the prepared data, so it has to hold the targets if any of them is to hear those."""
        if self._members():
            return self._ensemble_spec(self._members(), data, cv, loss)
        spec = super().search_spec(data, names, cv, loss)
        if cv is None and self._may_be_ensemble(data):
            spec = dataclasses.replace(spec, preferred=functools.partial(self._ensemble_if_better, data, loss))
        if any(name.endswith("feedback_scaling") for name in names) and not self._feeds():
            spec.model.reservoir.feedback_scaling = 1.0
        if is_auto(self.start):
            vars(spec.model)["start"] = "guarded"
        conditioning = _CONDITIONING * (vars(spec.model)["start"] == "guarded")
        return dataclasses.replace(
            spec, has_ridge=self.readout is None, most_units=self._most_units(), conditioning=conditioning
        )

    def plan(self, data: Dataset, cv: Any, loss: Loss) -> Plan[Any]:
        if self._members():
            return EnsemblePlan(self._blueprint(self._members()), data, loss)
        data = _plainly_filled(data)[0]
        task = self._task(data)
        folds = task.folds(cv)
        if self._guarded() and isinstance(cv, RollingFolds):  # other folds are the user's own protocol
            task, folds = from_fresh_starts(data, task, folds)
        return SumsPlan(task, folds, loss) if self.readout is None else SklearnPlan(task, folds, loss, self.readout)

    def fit_dataset(self, data: Dataset) -> RegressorFit:
        if not (self._members() or self._may_be_ensemble(data)):
            self.fitted_ = self._fit_reservoir(self._reservoir(), data)
            return self.fitted_
        lineages = self._blueprint(self._members() or _MEMBERS).begun(data)
        reservoir = None if self._members() else self._better_reservoir(data, lineages)
        self.fitted_ = self._fit_reservoir(reservoir, data) if reservoir else ensemble_fit(data, lineages)
        return self.fitted_

    def _fit_reservoir(self, reservoir: Reservoir, given: Dataset) -> RegressorFit:
        if self.max_units is not None and reservoir.units * reservoir.layers * reservoir.parallel > self._most_units():
            raise ValueError(f"The reservoir has more units than max_units={self.max_units}.")
        data, inlet, trail = _plainly_filled(given)
        task, layout, guarded = self._task(data), data.inputs[0].layout, self._guarded()
        kept: dict[str, Any] = {"seen": SeenInputs.of(data), "inlet": inlet}
        if self.readout is not None:
            reservoir, readout = train(reservoir, SklearnPlan(task, [], Loss("nrmse"), self.readout), 0.0, layout)
            return _assembled(reservoir, readout, 0.0, data, task, **kept)
        ridge = as_ridge(self.ridge)
        folds = task.own_folds() if guarded and is_auto(self.ridge) else []
        plan = FreshlyValidatedPlan(data, task, folds) if folds else SumsPlan.for_fit(task, ridge)
        reservoir, fit = train(reservoir, plan, ridge, layout)
        kept["statistics"] = SufficientStatistics.of_fit(fit, task, reservoir).ending_on(trail)
        if guarded:
            with one_blas_thread(), np.errstate(all="ignore"):
                kept["startup"] = measure_startup(reservoir.network_, task, fit)
                kept["uncertainty"], kept["probe"] = calibrated(reservoir.network_, data, task, fit.ridge)
        return _assembled(reservoir, fit.readout, fit.ridge, data, task, **kept)

    def _members(self) -> int:
        """Those that were asked for."""
        if is_auto(self.members) or not check_integer("members", self.members, 0, _MOST_MEMBERS):
            return 0
        if unfit := self._plain_options():
            raise ValueError(f"An ensemble takes no {unfit[0]}. Leave it at its default, or set members=0.")
        return int(self.members)

    def _plain_options(self) -> list[str]:
        """Those that are set, and that only a single reservoir has."""
        is_set = {
            "ridge": not is_auto(self.ridge),
            "scale": not check_flag("scale", self.scale),
            "include_input": not check_flag("include_input", self.include_input),
            "noise": check_number("noise", self.noise, 0) > 0,
            "readout": self.readout is not None,
            "start": not self._guarded(),
        }
        return [name for name, own in is_set.items() if own]

    def _may_be_ensemble(self, data: Dataset) -> bool:
        is_open = is_auto(self.members) and self.reservoir is None and not self._plain_options()
        return is_open and self._blueprint(_MEMBERS).suits(data)

    def _blueprint(self, members: int) -> EnsembleBlueprint:
        member = usual_member() if self.reservoir is None else self._reservoir()
        return EnsembleBlueprint(member, members, self._most_units(), None if is_auto(self.washout) else self.washout)

    def _most_units(self) -> int:
        return sys.maxsize if self.max_units is None else check_integer("max_units", self.max_units, 1)

    def _better_reservoir(self, data: Dataset, lineages: Lineages) -> Reservoir | None:
        measured = ~np.isnan(joined(data.targets))
        if measured.all(axis=1).sum() < _COMPLETE * measured.any(axis=1).sum():
            return None
        return better_reservoir(self._task(_plainly_filled(data)[0]), min(PROBE_UNITS, self._most_units()), lineages)

    def _ensemble_if_better(self, data: Dataset, loss: Any) -> SearchSpec | None:
        if self._better_reservoir(data, self._blueprint(_TUNED_MEMBERS).begun(data)):
            return None
        return self._ensemble_spec(_TUNED_MEMBERS, data, None, loss)

    def _ensemble_spec(self, members: int, data: Dataset, cv: Any, loss: Any) -> SearchSpec:
        if cv is not None:
            raise ValueError("An ensemble is validated on five blocks of its own, so it takes no cv. Set members=0.")
        model = clone(self).set_params(reservoir=clone(self._blueprint(members).member), members=members)
        own = Loss.of("nrmse" if loss is None else loss)
        # The members already average out the luck of the draw, and a fresh instance would cost as much as the search.
        return SearchSpec(model, data, "5 blocks", own, RANGES, has_ridge=False, cautious=True, fresh=0)

    def _usual_reservoir(self) -> Reservoir:  # type: ignore[override]
        return usual_member() if self._members() else Reservoir(min(Reservoir().units, self._most_units()))

    def _guarded(self) -> bool:
        start = check_choice("start", self.start, ("auto", "guarded", "rest"))
        return is_auto(self.ridge) if start == "auto" else start == "guarded"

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


def _plainly_filled(data: Dataset) -> tuple[Dataset, Inlet | None, Trail | None]:
    """For a single reservoir, which takes each given row for one step, and hears no calendar."""
    if not data.inputs[0].channels:
        return data, None, None
    inlet = Inlet.of(data, Pace())
    complete, trail = inlet.complete(data)
    return complete, inlet, trail


def _assembled(
    reservoir: Reservoir, readout: Any, ridge: float, data: Dataset, task: Regression, **kept: Any
) -> RegressorFit:
    own, outputs = task.preprocessing, data.targets[0].layout
    return RegressorFit(
        reservoir, own.scaling, readout, outputs, ridge, own.washout, task.missing, own.feedback, **kept
    )
