"""A scikit-learn estimator as the readout. It needs the features of all rows in memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from echolet._arrays import Array
from echolet._limits import check_memory
from echolet.models.engine import Plan
from echolet.models.regression.task import FreeRun, Regression
from echolet.reservoirs.lanes import Gains, Lanes, Wiring
from echolet.reservoirs.plasticity import adapted
from echolet.reservoirs.stream import OVERFLOW


@dataclass(frozen=True)
class Borrowed:
    estimator: Any
    outputs: int
    width: int  # of the features

    def __call__(self, features: Array) -> Array:
        if not np.isfinite(features).all():
            raise ValueError(OVERFLOW)
        return np.asarray(self.estimator.predict(features), float).reshape(len(features), self.outputs)


def check_estimator(estimator: Any) -> None:
    methods = "fit", "predict", "get_params", "__sklearn_tags__"
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in methods):
        raise ValueError(f"readout={estimator!r} is not allowed: pass a scikit-learn regressor such as SVR(), or None.")
    if is_classifier(estimator):
        raise ValueError(f"readout={estimator!r} is a classifier. Pass a regressor, or use ESNClassifier.")


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise ValueError(f"The readout {type(estimator).__name__} takes no sample_weight.")
    return "sample_weight"


def all_rows(task: Regression, wiring: Wiring, gains: Gains) -> Array:
    """[features, targets] at each usable step."""
    size = 3 * 8 * len(task.usable) * (wiring.features + task.extras + task.outputs)
    check_memory(size, "A scikit-learn readout of every row", "Use the ridge readout, or fewer units.")
    rows = np.concatenate([values for _, values in task.rows(Lanes(wiring, [gains]))])
    if not np.isfinite(rows).all():
        raise ValueError(OVERFLOW)
    return rows


def borrow(estimator: Any, task: Regression, rows: Array, times: Array) -> Borrowed:
    """A copy of the estimator, fitted at these steps. One that takes a single target is fitted to each."""
    options = {} if task.weights is None else {_weight_argument(estimator): task.weights[times]}
    if task.outputs > 1 and not get_tags(estimator).target_tags.multi_output:
        estimator = MultiOutputRegressor(estimator)
    features, targets = np.hsplit(rows[np.searchsorted(task.usable, times)], [-task.outputs])
    fitted = clone(estimator).fit(features, targets[:, 0] if task.outputs == 1 else targets, **options)
    return Borrowed(fitted, task.outputs, features.shape[1])


def validate(estimator: Any, plan: Plan, wiring: Wiring, gains: Gains) -> tuple[float, float]:
    """The loss and R^2, averaged over the folds."""
    task = plan.task
    assert isinstance(task, Regression)
    (gains,) = adapted(wiring, [gains], task.drive, task.restart)
    rows, scores = all_rows(task, wiring, gains), []
    for train, held in plan.cells.folds:
        run = FreeRun(task, wiring, gains, [borrow(estimator, task, rows, train)])
        scores.append(plan.loss.score(task.truth(held), run.outputs(held)[0]))
    loss, r2 = np.mean(scores, axis=0)
    return float(loss), float(r2)
