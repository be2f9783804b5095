"""From a regressor's parameters and data to what it has learned: at once, piece by piece, or nothing yet."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from echolet._checks import check_flag, check_integer, check_number, is_auto
from echolet.models.base import washout_for
from echolet.models.dataset import Dataset, joined
from echolet.models.member import train
from echolet.models.regression.borrowed import all_rows, borrow, check_estimator
from echolet.models.regression.fitted import Fitted
from echolet.models.regression.memory import Memory
from echolet.models.regression.running import NO_FEEDBACK
from echolet.models.regression.task import Recipe, Regression
from echolet.models.scaling import Scaling
from echolet.models.task import Readout
from echolet.reservoirs.reservoir import Reservoir

if TYPE_CHECKING:
    from echolet.models.regressor import ESNRegressor


def _recipe(model: "ESNRegressor", data: Dataset, washout: int, scale: bool) -> Recipe:
    inputs, targets = joined(data.inputs), joined(data.targets)
    if not (inputs.shape[1] or model._feeds()):
        raise ValueError("X is None, so nothing would drive the reservoir. Pass X, or give it a feedback_scaling.")
    feedback = Scaling.of(targets[~np.isnan(targets).any(axis=1)], scale) if model._feeds() else NO_FEEDBACK
    extras = inputs.shape[1] * check_flag("include_input", model.include_input)
    return Recipe(Scaling.of(inputs, scale), feedback, washout, extras, check_number("noise", model.noise, 0))


def _drawn(model: "ESNRegressor", data: Dataset, recipe: Recipe) -> Reservoir:
    return clone(model._reservoir())._draw(data.inputs[0].channels, data.inputs[0].layout, len(recipe.feedback.size))


def _assembled(reservoir: Reservoir, readout: Any, data: Dataset, recipe: Recipe, ridge: float) -> Fitted:
    return Fitted(reservoir, recipe.scaling, readout, data.targets[0].layout, ridge, recipe.washout, 0, recipe.feedback)


def prepared(model: "ESNRegressor", data: Dataset) -> Regression:
    if model.readout is not None:
        check_estimator(model.readout)
    washout = washout_for(None if is_auto(model.washout) else model.washout, min(map(len, data.inputs)))  # type: ignore[arg-type]
    task = Regression(data, _recipe(model, data, washout, check_flag("scale", model.scale)))
    if not len(task.usable):
        cause = "y is NaN" if task.weights is None else "y is NaN or sample_weight is zero"
        raise ValueError(f"{cause} in every row after the washout of {washout}, so there is nothing to train on.")
    return task


def fitted(model: "ESNRegressor", data: Dataset) -> Fitted:
    task = prepared(model, data)
    if model.readout is None:
        reservoir, fit = train(model._reservoir(), task, model._ridge(), data.inputs[0].layout)
        done = _assembled(reservoir, fit.readout, data, task.recipe, fit.ridge)
        return dataclasses.replace(done, missing_targets=task.missing, memory=Memory.of_fit(fit, task, reservoir))
    reservoir = _drawn(model, data, task.recipe)._adapt(task.drive, task.restart)
    readout = borrow(model.readout, task, all_rows(task, reservoir._wiring, reservoir._gains), task.usable)
    return dataclasses.replace(_assembled(reservoir, readout, data, task.recipe, 0.0), missing_targets=task.missing)


def extended(earlier: Fitted, data: Dataset, continues: bool) -> Fitted:
    """The fit on the earlier rows and these, which go on from the last of them or else start from rest."""
    data, memory = earlier.matched(data), earlier.memory
    if memory is None:
        raise ValueError(
            "This model keeps no sums of its training rows, so partial_fit cannot add to them. That is so after a "
            "stream, a conversion, a scikit-learn readout or an older file. Call fit, or learn on a stream."
        )
    task = Regression(data, earlier.recipe(), memory.end if continues else None, memory.rows)
    memory, readout = memory.extended(task, earlier.reservoir, earlier.ridge)
    missing = earlier.missing_targets + task.missing
    return dataclasses.replace(earlier, readout=readout, missing_targets=missing, memory=memory)


def blank(model: "ESNRegressor", data: Dataset, ridge: float) -> Fitted:
    """A readout of zeros. Only the channels of the data matter, so nothing is scaled, and "auto" is no washout."""
    if model._reservoir().plasticity is not None:
        raise ValueError("plasticity adapts the reservoir in fit, so fit the model on some rows before it learns.")
    recipe = _recipe(model, data, 0 if is_auto(model.washout) else check_integer("washout", model.washout, 0), False)
    reservoir, outputs = _drawn(model, data, recipe), data.targets[0].channels
    zeros = Readout(np.zeros((outputs, reservoir._wiring.features + recipe.extras)), np.zeros(outputs))
    return _assembled(reservoir, zeros, data, recipe, ridge)
