"""Predicting a target at each step from an input series."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Layout, Table, as_table, as_tables, holds_sequences
from echolet._checks import check_flag, is_auto
from echolet.models import archive
from echolet.models.base import Exam, Model, washout_for
from echolet.models.dataset import Dataset, joined
from echolet.models.member import train
from echolet.models.scaling import Scaling
from echolet.models.task import Readout, Solutions, Task
from echolet.reservoirs.reservoir import NoReservoir, Reservoir
from echolet.reservoirs.stream import Stream
from echolet.validation.losses import Loss

# scikit-learn's checks that a model of time series cannot meet, for ``check_estimator(expected_failed_checks=...)``.
EXPECTED_FAILED_CHECKS = {
    "check_methods_sample_order_invariance": "Rows are time steps, so their order matters.",
    "check_methods_subset_invariance": "A prediction depends on the rows before it.",
    "check_fit1d": "A 1-D input is one channel over time.",
    "check_fit2d_predict1d": "A 1-D input is one channel over time.",
}

_BASELINE_FEATURES = 64  # recent inputs that the linear baseline sees, over all channels


class _Regression(Task):
    def __init__(self, data: Dataset, washout: int, scale: bool, include_input: bool) -> None:
        inputs, self._targets = joined(data.inputs), joined(data.targets)
        self.scaling = Scaling.of(inputs, scale)
        self.drive = self.scaling.apply(inputs)
        age = np.concatenate([np.arange(len(table)) for table in data.inputs])
        missing = np.isnan(self._targets).any(axis=1)
        self.restart, self.usable = age == 0, np.flatnonzero((age >= washout) & ~missing)
        self.washout, self.missing = washout, int(missing.sum())
        if not len(self.usable):
            raise ValueError(f"y is NaN in every row after the washout of {washout}, so there is nothing to train on.")
        self.extras, self.outputs = inputs.shape[1] * include_input, self._targets.shape[1]
        self.error_scale = np.ones(self.outputs)

    def columns(self, times: Array) -> Array:
        return np.column_stack([self.drive[times, : self.extras], self._targets[times]])

    def truth(self, times: Array) -> Array:
        return self._targets[times]

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        return solutions.outputs(rows)


@archive.stored("regression")
@dataclass(frozen=True)
class _Fitted:
    reservoir: Reservoir
    scaling: Scaling
    readout: Readout
    outputs: Layout
    ridge: float
    washout: int
    missing_targets: int

    def __post_init__(self) -> None:
        units, channels = self.reservoir._weights.input.shape
        archive.check_shapes((self.scaling.centre, (channels,)), (self.scaling.size, (channels,)))
        features = units if self.readout.coef.shape[-1] == units else units + channels
        archive.check_shapes((self.readout.coef, (*self.readout.intercept.shape, features)))

    def read(self, states: Array, drive: Array) -> Array:
        sees_input = self.readout.coef.shape[1] > states.shape[1]
        return self.readout(np.column_stack([states, drive]) if sees_input else states)


@archive.stored("ESNRegressor")
class ESNRegressor(RegressorMixin, Model):
    """An echo state network that predicts ``y[t]`` from ``X[:t + 1]``.

    The readout minimises ``|y - intercept_ - features @ coef_.T|^2 + ridge |coef_|^2``, where the features are the
    reservoir's states and then, with ``include_input``, the scaled input.

    Parameters
    ----------
    reservoir : Reservoir, optional
        Unless given, ``Reservoir()``, whose size ``tune`` is then free to choose.
    ridge : float or "auto"
        The penalty. "auto" takes the best of a half-decade grid on three rolling-origin folds, or 1 if there are too
        few rows for them.
    washout : int or "auto"
        The rows at the start of each sequence that only warm the reservoir. "auto" is a tenth of the shortest
        sequence, and at most 300.
    scale : bool
        Standardise the input with the training data's mean and deviation.
    include_input : bool
        Let the readout see the input beside the states.

    Attributes
    ----------
    reservoir_, coef_, intercept_, ridge_, washout_
        What was fitted or chosen.
    missing_targets_ : int
        The rows that were left out of the readout because a target was NaN.

    Examples
    --------
    >>> u = np.random.default_rng(0).uniform(-1, 1, 2000)
    >>> ESNRegressor().fit(u, u**2).score(u, u**2) > 0.95
    True
    """

    _data_names = ("X", "y")

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        ridge: float | str = "auto",
        washout: int | str = "auto",
        scale: bool = True,
        include_input: bool = True,
    ) -> None:
        self.reservoir = reservoir
        self.ridge = ridge
        self.washout = washout
        self.scale = scale
        self.include_input = include_input

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on one sequence (steps, channels), or on lists of sequences, each of which starts from rest."""
        return self._fit(self._dataset(X, y))

    def predict(self, X: Any, history: Any = None) -> Any:
        """The prediction for each step, starting from rest or after ``history``, the inputs that came before."""
        tables = self._as_inputs(X, "X")
        earlier = [None] * len(tables) if history is None else self._as_inputs(history, "history")
        if len(earlier) != len(tables):
            raise ValueError(f"X holds {len(tables)} sequences and history {len(earlier)}. Give one history for each.")
        predictions = [self.stream(before).run(table) for before, table in zip(earlier, tables, strict=True)]
        return predictions if holds_sequences(X) else predictions[0]

    def score(self, X: Any, y: Any, sample_weight: None = None) -> float:
        """R^2, column by column and then averaged, over the rows whose target is known."""
        if sample_weight is not None:
            raise ValueError("score takes no sample_weight. Use sklearn.metrics.r2_score on the predictions.")
        data = self._dataset(self._as_inputs(X, "X"), y)
        outputs, count = self._fitted.outputs, len(self._fitted.readout.intercept)
        truth = joined(tuple(table.matched_to(outputs, count, "y", type(self).__name__) for table in data.targets))
        if np.isnan(truth).all():
            raise ValueError("y is NaN in every row, so there is nothing to score.")
        return Loss("nrmse").score(truth, self._predictions(data, np.arange(len(data)))[:, 0])[1]

    def stream(self, history: Any = None) -> Stream:
        """A stream of predictions, at rest or warmed by ``history``."""
        check_is_fitted(self)
        fitted, reservoir = self._fitted, self._fitted.reservoir
        stream = Stream(
            reservoir._wiring, reservoir._gains, reservoir._inputs, fitted.outputs, fitted.scaling.apply, fitted.read
        )
        if history is not None:
            stream.run(as_table(history, "history"))
        return stream

    def _as_inputs(self, data: Any, name: str) -> list[Table]:
        check_is_fitted(self)
        layout, owner = self.reservoir_._inputs, type(self).__name__
        return [table.matched_to(layout, self.n_features_in_, name, owner) for table in as_tables(data, name)]

    def _dataset(self, X: Any = None, y: Any = None) -> Dataset:  # type: ignore[override]
        inputs, targets = as_tables(X, "X"), as_tables(y, "y", missing=True)
        if len(inputs) != len(targets):
            raise ValueError(f"X holds {len(inputs)} sequences and y {len(targets)}. They must pair up.")
        for number, (u, target) in enumerate(zip(inputs, targets, strict=True)):
            if len(u) != len(target):
                which = f"[{number}]" if len(inputs) > 1 else ""
                raise ValueError(f"X{which} has {len(u)} steps and y{which} has {len(target)}. They must be equal.")
        return Dataset(tuple(targets), tuple(inputs))

    def _extended(self, data: Dataset, more: Dataset) -> Dataset:
        more = more.matched_to(data, "test")
        return Dataset(data.targets + more.targets, data.inputs + more.inputs)

    def _task(self, data: Dataset) -> _Regression:
        washout = washout_for(None if is_auto(self.washout) else self.washout, min(map(len, data.inputs)))  # type: ignore[arg-type]
        return _Regression(
            data, washout, check_flag("scale", self.scale), check_flag("include_input", self.include_input)
        )

    def _fit(self, data: Dataset) -> Self:
        task = self._task(data)
        reservoir, fit = train(self._reservoir(), task, self._ridge(), data.inputs[0].layout)
        settings = data.targets[0].layout, fit.ridge, task.washout, task.missing
        return self._adopt(_Fitted(reservoir, task.scaling, fit.readout, *settings))

    def _adopt(self, fitted: _Fitted) -> Self:
        self._fitted = fitted
        self.reservoir_, self.ridge_, self.washout_ = fitted.reservoir, fitted.ridge, fitted.washout
        self.missing_targets_, self.n_features_in_ = fitted.missing_targets, fitted.reservoir.n_features_in_
        outputs = 0 if fitted.outputs.flat else slice(None)
        self.coef_, self.intercept_ = fitted.readout.coef[outputs], fitted.readout.intercept[outputs]
        names = fitted.reservoir._inputs.names
        self.__dict__.pop("feature_names_in_", None)
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        return self

    def _exam(self, data: Dataset, start: int) -> Exam:
        targets = joined(data.targets)
        warm = np.concatenate([np.arange(len(t)) >= min(self.washout_, len(t) // 2) for t in data.targets])
        times = start + np.flatnonzero((warm & ~np.isnan(targets).any(axis=1))[start:])
        return Exam(times, targets[times, None])

    def _predictions(self, data: Dataset, times: Array) -> Array:
        parts = [np.reshape(np.asarray(self.stream().run(table)), (len(table), -1)) for table in data.inputs]
        return np.concatenate(parts)[times, None]

    def _baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        lags = max(1, min(_BASELINE_FEATURES // seen.inputs[0].channels, len(seen) // 10))

        def with_recent_inputs(part: Dataset) -> Dataset:
            padded = (np.pad(table.values, ((lags - 1, 0), (0, 0)), mode="edge") for table in part.inputs)
            windows = (sliding_window_view(values, lags, axis=0) for values in padded)
            return Dataset(part.targets, tuple(as_table(w.reshape(len(w), -1), "X") for w in windows))

        linear = ESNRegressor(NoReservoir(0), washout=self.washout_)._fit(with_recent_inputs(seen))
        return {
            "mean": np.tile(np.nanmean(joined(seen.targets), axis=0), (len(times), 1, 1)),
            "ridge on recent inputs": linear._predictions(with_recent_inputs(data), times),
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        return dataclasses.replace(tags, target_tags=dataclasses.replace(tags.target_tags, multi_output=True))
