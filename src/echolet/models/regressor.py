"""Predicting a target at each step from an input series."""

import copy
import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Table, as_tables, holds_sequences
from echolet._checks import is_auto
from echolet._files import PathLike
from echolet.models import archive
from echolet.models.base import Exam, Model
from echolet.models.dataset import Dataset, joined
from echolet.models.engine import Plan, Ridge, Score
from echolet.models.regression import fitting
from echolet.models.regression.baselines import warm, with_recent_inputs
from echolet.models.regression.borrowed import validate
from echolet.models.regression.data import counted, followed_by, paired, weighted_r2, weights_of
from echolet.models.regression.fitted import Fitted
from echolet.models.regression.rules import Rule
from echolet.models.regression.streaming import Progress, RegressorStream, as_input
from echolet.models.regression.task import FreeRun, Regression
from echolet.models.task import Readout
from echolet.reservoirs.lanes import Gains, Wiring
from echolet.reservoirs.reservoir import NoReservoir, Reservoir
from echolet.reservoirs.stream import OVERFLOW

# scikit-learn's checks that a model of time series cannot meet, for ``check_estimator(expected_failed_checks=...)``.
EXPECTED_FAILED_CHECKS = {
    "check_methods_sample_order_invariance": "Rows are time steps, so their order matters.",
    "check_methods_subset_invariance": "A prediction depends on the rows before it.",
    "check_sample_weight_equivalence_on_dense_data": "Repeating a time step changes the states that follow it.",
    "check_fit1d": "A 1-D input is one channel over time.",
    "check_fit2d_predict1d": "A 1-D input is one channel over time.",
}


@archive.stored("ESNRegressor")
class ESNRegressor(RegressorMixin, Model):
    """An echo state network that predicts ``y[t]`` from ``X[:t + 1]``.

    The readout minimises ``|y - intercept_ - features @ coef_.T|^2 + ridge |coef_|^2``, where the features are the
    reservoir's states and then, with ``include_input``, the scaled input. A reservoir with ``feedback_scaling`` also
    hears the last output: the true one in training, and the model's own in use. ``X`` may then be None.

    Parameters
    ----------
    reservoir : Reservoir, optional
        Unless given, ``Reservoir()``, whose size ``tune`` is then free to choose.
    ridge : float or "auto"
        The penalty. "auto" takes the best of a grid on three rolling-origin folds, or 1 if there are too few rows.
    washout : int or "auto"
        The rows at the start of each sequence that only warm the reservoir. "auto" is a tenth of the shortest
        sequence, and at most 300.
    scale : bool
        Standardise the input, and any output that is fed back, with the training data's mean and deviation.
    include_input : bool
        Let the readout see the input beside the states.
    noise : float
        The deviation of Gaussian noise that is added to the states in training. It steadies a loop with feedback.
    readout : scikit-learn regressor, optional
        Takes the place of the ridge readout. The model fits a copy, ``readout_``, and cannot be saved.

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

    _data_names = ("X", "y", "sample_weight")

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        ridge: float | str = "auto",
        washout: int | str = "auto",
        scale: bool = True,
        include_input: bool = True,
        noise: float = 0.0,
        readout: Any = None,
    ) -> None:
        self.reservoir = reservoir
        self.ridge = ridge
        self.washout = washout
        self.scale = scale
        self.include_input = include_input
        self.noise = noise
        self.readout = readout

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on one sequence (steps, channels), or on lists of sequences, each of which starts from rest."""
        return self._fit(paired(X, y, sample_weight))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows that continue the last sequence, or a list of new sequences, and solve the readout again.

        The first piece is a ``fit``. It settles the parameters, the scaling, and a ridge or washout left to "auto".
        """
        if self.readout is not None:
            raise ValueError(f"partial_fit needs the ridge readout, not {type(self.readout).__name__}. Use fit.")
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        return self._adopt(fitting.extended(self._fitted, paired(X, y, sample_weight), not holds_sequences(y)))

    def predict(self, X: Any, history: Any = None, *, target_history: Any = None) -> Any:
        """The prediction for each step, starting from rest or after ``history``, the inputs that came before.

        With feedback, ``target_history`` holds the true outputs of those earlier steps, which are fed back in place of
        the model's own. For a model without input, ``X`` is the number of steps.
        """
        tables = self._as_inputs(X, "X")
        inputs = None if history is None else self._as_inputs(history, "history")
        targets = None if target_history is None else as_tables(target_history, "target_history", missing=True)
        for name, given in (("history", inputs), ("target_history", targets)):
            if given and len(given) != len(tables):
                raise ValueError(f"X holds {len(tables)} sequences and {name} {len(given)}. Give one history for each.")
        nothing = [None] * len(tables)
        streams = (self.stream(u, target_history=y) for u, y in zip(inputs or nothing, targets or nothing, strict=True))
        predictions = [stream.run(table) for stream, table in zip(streams, tables, strict=True)]
        return predictions if holds_sequences(X) else predictions[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2, column by column and then averaged, over the rows whose target is known.

        With feedback, the true targets drive the washout, and the free run after it is scored.
        """
        check_is_fitted(self)
        data = self._fitted.matched(paired(X, y, sample_weight))
        times = np.flatnonzero(warm(data, self.washout_ if len(self._fitted.feedback.size) else 0))
        return weighted_r2(joined(data.targets)[times], self._predictions(data, times)[:, 0], weights_of(data)[times])

    def stream(
        self,
        history: Any = None,
        *,
        target_history: Any = None,
        rule: str | None = None,
        forgetting: float = 1.0,
        learning_rate: float | None = None,
    ) -> RegressorStream:
        """A stream of predictions, at rest or warmed as in ``predict``. With a rule it can learn, even with no fit.

        Parameters
        ----------
        rule : {"rls", "force", "lms"}, optional
            Recursive least squares, the same with the model's own output fed back, or least mean squares.
        forgetting : float from 0.5 to 1
            For "rls" and "force": what the weight of all earlier rows is multiplied by at each new one.
        learning_rate : float, optional
            For "lms". Unless given, each step takes ``0.5 / (1 + |features|^2)``.
        """
        learning = Rule.of(rule, forgetting, learning_rate)
        if learning:
            learning.check_model(self._fitted if self.__sklearn_is_fitted__() else None, self.readout, self._feeds())
            if not self.__sklearn_is_fitted__() and history is None and target_history is None:
                return RegressorStream(Progress(clone(self), learning))
        check_is_fitted(self)
        moments = learning.start(self._fitted) if learning else None
        own = copy.copy(self)._adopt(dataclasses.replace(self._fitted, memory=None))
        stream = RegressorStream(Progress(own, learning, self._fitted.rest(), moments))
        stream._warm(history, target_history)
        return stream

    def save(self, path: PathLike) -> None:
        """Write the fitted model, weights included, for ``echolet.load``. A failure leaves an earlier file intact."""
        self._check_saveable()
        super().save(path)

    def _check_saveable(self) -> None:
        if (estimator := getattr(self, "readout_", self.readout)) is not None:
            raise ValueError(
                f"The readout {type(estimator).__name__} cannot be saved: Echolet's files hold no code. "
                "Use the ridge readout, or store the model with pickle."
            )

    def _feeds(self) -> bool:
        return bool(self._reservoir().feedback_scaling)

    def _as_inputs(self, data: Any, name: str) -> list[Table]:
        check_is_fitted(self)
        return [
            as_input(each, name, self._fitted) for each in (as_tables(data, name) if self.n_features_in_ else [data])
        ]

    def _dataset(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Dataset:  # type: ignore[override]
        return paired(X, y, sample_weight)

    def _extended(self, data: Dataset, more: Dataset) -> Dataset:
        return followed_by(data, more)

    def _searched(self, data: Dataset, names: Collection[str], whole: bool) -> tuple[Self, Dataset]:
        """All candidates share the prepared data, so it has to hold the targets if any of them is to hear those."""
        if any(name.endswith("feedback_scaling") for name in names) and not self._feeds():
            return clone(self).set_params(reservoir__feedback_scaling=1.0), data
        return self, data

    def _task(self, data: Dataset) -> Regression:
        return fitting.prepared(self, data)

    def _scores(self, plan: Plan, wiring: Wiring, settings: Sequence[tuple[Gains, Ridge]]) -> list[Score]:
        if self.readout is None:
            return super()._scores(plan, wiring, settings)
        return [Score(*validate(self.readout, plan, wiring, gains), 0.0) for gains, _ in settings]

    def _fit(self, data: Dataset) -> Self:
        return self._adopt(fitting.fitted(self, data))

    def _blank(self, data: Dataset) -> Fitted:
        return fitting.blank(self, data, 1.0 if is_auto(self.ridge) else self._ridge())  # type: ignore[arg-type]

    def _adopt(self, fitted: Fitted) -> Self:
        self._fitted = fitted
        for name in ("coef_", "intercept_", "ridge_", "readout_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.reservoir_, self.washout_ = fitted.reservoir, fitted.washout
        self.missing_targets_, self.n_features_in_ = fitted.missing_targets, fitted.reservoir.n_features_in_
        if isinstance(fitted.readout, Readout):
            outputs, self.ridge_ = 0 if fitted.outputs.flat else slice(None), fitted.ridge
            self.coef_, self.intercept_ = fitted.readout.coef[outputs], fitted.readout.intercept[outputs]
        else:
            self.readout_ = fitted.readout.estimator
        names = fitted.reservoir._inputs.names
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        return self

    def _exam(self, data: Dataset, start: int) -> Exam:
        times = start + np.flatnonzero((warm(data, self.washout_) & counted(data))[start:])
        return Exam(times, joined(data.targets)[times, None])

    def _predictions(self, data: Dataset, times: Array) -> Array:
        fitted, reservoir = self._fitted, self.reservoir_
        task = Regression(data, fitted.recipe())
        predictions = FreeRun(task, reservoir._wiring, reservoir._gains, [fitted.readout]).outputs(times)[0]
        if not np.isfinite(predictions).all():
            raise ValueError(OVERFLOW)
        return predictions[:, None]

    def _baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        targets = joined(seen.targets)
        weights = weights_of(seen)[:, None] * ~np.isnan(targets)
        answers = {"mean": np.tile(np.average(np.nan_to_num(targets), 0, weights), (len(times), 1, 1))}
        if self.n_features_in_:
            linear = ESNRegressor(NoReservoir(0), washout=self.washout_)._fit(with_recent_inputs(seen, seen))
            answers["ridge on recent inputs"] = linear._predictions(with_recent_inputs(data, seen), times)
        return answers

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        return dataclasses.replace(tags, target_tags=dataclasses.replace(tags.target_tags, multi_output=True))
