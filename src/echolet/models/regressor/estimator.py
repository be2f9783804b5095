"""Predicting a target at each step from an input series."""

import copy
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin, clone
from sklearn.utils import Tags

from echolet._support.arrays import Array, Table, holds_sequences
from echolet._support.checks import check_integer
from echolet._support.notices import DataWarning, warn
from echolet._support.text import counted
from echolet.data.dataset import joined
from echolet.data.rows import answer, as_given, oldest_first
from echolet.engine.task import Readout
from echolet.export.exportable import Exportable
from echolet.export.graph import Program
from echolet.models.pairs import warm, weighted_r2, with_histories
from echolet.models.regressor.extension import extended
from echolet.models.regressor.parameters import RegressorParameters
from echolet.models.regressor.program import regressor_program
from echolet.models.regressor.rules import Rule
from echolet.models.regressor.sampling import measured_pairs
from echolet.models.regressor.stream import RegressorStream, StreamState
from echolet.storage.registry import stored
from echolet.validation.losses import check_level
from echolet.validation.quantiles import DECILES, check_levels, edges

_POOR = 0.2  # a share of the variance
_RARE = 0.5  # of the rows, without a measurement
_HISTORY_SHARE = 0.5  # of the rows that an export with feedback is tried on. It runs free in the rest.

# scikit-learn's checks that a model of time series cannot meet, for ``check_estimator(expected_failed_checks=...)``.
EXPECTED_FAILED_CHECKS = {
    "check_methods_sample_order_invariance": "Rows are time steps, so their order matters.",
    "check_methods_subset_invariance": "A prediction depends on the rows before it.",
    "check_sample_weight_equivalence_on_dense_data": "Repeating a time step changes the states that follow it.",
    "check_fit1d": "A 1-D input is one channel over time.",
    "check_fit2d_predict1d": "A 1-D input is one channel over time.",
}


@stored("ESNRegressor")
class ESNRegressor(RegressorMixin, Exportable, RegressorParameters):
    """An echo state network that predicts ``y[t]`` from ``X[:t + 1]``.

    By default it is an ensemble of small reservoirs that finds the time scales of its data and the inputs that matter,
    and that hears the calendar if ``X`` has dates. ``X`` may have gaps, and ``y`` may be measured rarely. Given a
    ``reservoir``, the model is exactly that network.

    The readout minimises ``|y - intercept_ - features @ coef_.T|^2 + ridge |coef_|^2``, where the features are the
    reservoir's states and then, with ``include_input``, the scaled input. A reservoir with ``feedback_scaling`` also
    hears the last output: the true one in training, and the model's own in use. ``X`` may then be None.

    Parameters
    ----------
    reservoir : Reservoir, optional
        Unless given, Echolet chooses the network. With ``members`` above 0, it describes the members' reservoirs.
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
    start : {"auto", "guarded", "rest"}
        "guarded" validates from fresh starts, begins in the steady state for the first input, and lets a readout with a
        larger ridge answer until the main one can be trusted. "rest" is the plain network, from a state of zero. "auto"
        is "guarded" if Echolet chooses the ridge, by ``ridge="auto"`` or in ``tune``.
    members : int or "auto"
        How many members an ensemble averages, or 0 for a single reservoir. "auto" is 3, and 12 in ``tune``. It is 0 if
        any parameter above but ``washout`` is given, if the data is too little, or if one reservoir is clearly better.
    max_units : int, optional
        The most units that the whole network may have, for a small device.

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit on one sequence (steps, channels), or on lists of sequences, each of which starts from rest."""
        data = measured_pairs(X, y, sample_weight)
        fitted = self.fit_dataset(data)
        if self.reservoir is not None:
            return self
        if fitted.uncertainty and (fitted.uncertainty.r2 < _POOR).any():
            warn(f"The model has learned little from X. {fitted.held_out_in_words()}", DataWarning)
        if fitted.startup and not fitted.uncertainty and fitted.missing_targets > _RARE * len(data):
            values = counted(len(data) - fitted.missing_targets, "row")
            warn(f"y is known in only {values}: too few to find time scales, or to check the model.", DataWarning)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows that continue the last sequence, or a list of new sequences, and solve the readout again.

        The first piece is a ``fit``. It settles the parameters, the scaling, and a ridge or washout left to "auto".
        """
        if self.readout is not None:
            raise ValueError(f"partial_fit needs the ridge readout, not {type(self.readout).__name__}. Use fit.")
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        self.fitted_ = extended(self.fitted_, measured_pairs(X, y, sample_weight), not holds_sequences(y))
        return self

    def predict(self, X: Any, history: Any = None, *, target_history: Any = None) -> Any:
        """The prediction for each step, from a fresh start or after ``history``, the inputs that came before.

        With feedback, ``target_history`` holds the true outputs of those earlier steps, which are fed back in place of
        the model's own. For a model without input, ``X`` is the number of steps.
        """
        outputs = self.fitted_.outputs
        return _as_asked(X, [answer(own, outputs, table) for table, own in self._outputs(X, history, target_history)])

    def predict_interval(
        self, X: Any, history: Any = None, *, target_history: Any = None, level: float = 0.9
    ) -> tuple[Any, Any]:
        """The lower and upper edge of a band round ``predict`` that should hold the share ``level`` of the outputs."""
        found, outputs = self._quantiles(X, history, target_history, edges(check_level(level))), self.fitted_.outputs
        lower, upper = ([answer(own[..., side], outputs, table) for table, own in found] for side in (0, 1))
        return _as_asked(X, lower), _as_asked(X, upper)

    def predict_quantiles(
        self, X: Any, levels: float | Sequence[float] = DECILES, history: Any = None, *, target_history: Any = None
    ) -> Any:
        """A table with a row for each step and a column for each of the ``levels``, which lie between 0 and 1.

        For several outputs the columns are pairs of an output and a level.
        """
        checked, fitted = check_levels(levels), self.fitted_
        pairs = pd.MultiIndex.from_product([fitted.outputs.labels(fitted.count), checked])
        columns = pairs if fitted.count > 1 else pd.Index(checked)
        found = self._quantiles(X, history, target_history, checked)
        tables = [
            pd.DataFrame(as_given(own, table).reshape(len(own), -1), table.index, columns) for table, own in found
        ]
        return _as_asked(X, tables)

    def _outputs(self, X: Any, history: Any, target_history: Any) -> list[tuple[Table, Array]]:
        """Each sequence as it was given, with its outputs oldest first."""
        found = []
        for table, inputs, targets in with_histories(self.fitted_.as_inputs(X, "X"), history, target_history):
            stream, ordered = self.stream(inputs, target_history=targets), oldest_first(table)
            stream._check_start(ordered)
            found.append((table, stream._run(ordered)))
        return found

    def _quantiles(self, X: Any, history: Any, target_history: Any, levels: Array) -> list[tuple[Table, Array]]:
        fitted, twin = self.fitted_, copy.copy(self)
        twin.fitted_ = fitted.with_members
        return [(table, fitted.quantiles(own, levels)) for table, own in twin._outputs(X, history, target_history)]

    def importance(self) -> pd.DataFrame:
        """How much each input matters: a row for each, the most important first, and a column for each output.

        An entry is the share by which the error on held-out rows rises when the input is taken from another time. So
        0.5 is half as much again, and about 0 is no use. Inputs that stand in for each other all score low.
        """
        return self.fitted_.explanation().importance()

    def response(self, input: str | int) -> pd.DataFrame:
        """The mean of each output, had an input's level been each of several values: a row for each value.

        All else runs as it did, so this shows what the model has learned, and not what would happen if the other
        inputs moved too.
        """
        return self.fitted_.explanation().response(input)

    def pulse(self, input: str | int, steps: int | None = None) -> pd.DataFrame:
        """The change in each output at each step after one unit more of an input at a single step.

        Unless ``steps`` is given, the table ends where the response has faded.
        """
        return self.fitted_.explanation().pulse(input, None if steps is None else check_integer("steps", steps, 1))

    def summary(self) -> str:
        """What the model is, how much it explains of held-out rows, and the history that it needs."""
        return self.fitted_.summary()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R^2, column by column and then averaged, over the rows whose target is known.

        With feedback, the true targets drive the washout, and the free run after it is scored.
        """
        data = self.fitted_.matched(measured_pairs(X, y, sample_weight))
        times = np.flatnonzero(warm(data, self.washout_ if len(self.fitted_.feedback.size) else 0))
        predicted = self.fitted_.predictions(data, times)[:, 0]
        return weighted_r2(joined(data.targets)[times], predicted, data.row_weights[times])

    def stream(
        self,
        history: Any = None,
        *,
        target_history: Any = None,
        rule: str | None = None,
        forgetting: float = 1.0,
        learning_rate: float | None = None,
    ) -> RegressorStream:
        """A stream of predictions, fresh or warmed as in ``predict``. With a rule it can learn, even with no fit.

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
            learning.check_model(self.fitted_ if self.__sklearn_is_fitted__() else None, self.readout, self._feeds())
            if not self.__sklearn_is_fitted__() and history is None and target_history is None:
                return RegressorStream(StreamState(clone(self), learning))
        moments = learning.start(self.fitted_) if learning else None
        own = copy.copy(self)
        own.fitted_ = dataclasses.replace(self.fitted_, statistics=None, ensemble=None)
        if learning:  # what was measured of the readout and its inputs would go out of date
            own.fitted_ = dataclasses.replace(own.fitted_, seen=None, startup=None, uncertainty=None, probe=None)
        stream = RegressorStream(StreamState(own, learning, self.fitted_.rest(), moments))
        stream._warm(history, target_history)
        return stream

    def _program(self) -> Program:
        return regressor_program(self.fitted_)

    def _trial(self, sample: Any) -> tuple[Array, Array]:
        fitted = self.fitted_
        if sample is None and fitted.seen is None:
            raise ValueError("This model kept none of its inputs to measure float32 on. Pass some as sample.")
        inputs = fitted.seen.sample if sample is None else self._filled(sample)
        measured = np.full((len(inputs), fitted.count), np.nan)
        if len(fitted.feedback.size) and fitted.statistics:
            # From rest, a loop can settle far from anything that it was taught. So it is given a history, which is
            # its own run from the end of its training.
            history = inputs[: int(_HISTORY_SHARE * len(inputs))]
            end = fitted.statistics.end
            lanes, last = fitted.reservoir.network_.lanes(end.state[None]), end.last[:, None].copy()
            measured[: len(history)] = fitted.respond(lanes, fitted.scaling.apply(history), last, end.steps)
        return inputs, measured

    def _filled(self, sample: Any) -> Array:
        fitted = self.fitted_
        return fitted.filled(oldest_first(fitted.as_input(sample, "sample")), fitted.rest())[0]

    def _set_attributes(self) -> None:
        fitted = self.fitted_
        for name in ("coef_", "intercept_", "ridge_", "readout_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        self.reservoir_, self.washout_ = fitted.reservoir, fitted.washout
        self.missing_targets_, self.n_features_in_ = fitted.missing_targets, fitted.input_layout()[1]
        if isinstance(fitted.readout, Readout):
            outputs, self.ridge_ = 0 if fitted.outputs.flat else slice(None), fitted.ridge
            self.coef_, self.intercept_ = fitted.readout.coef[outputs], fitted.readout.intercept[outputs]
        else:
            self.readout_ = fitted.readout.estimator
        names = fitted.input_layout()[0].names
        if names and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        return tags


def _as_asked(X: Any, answers: list[Any]) -> Any:
    return answers if holds_sequences(X) else answers[0]
