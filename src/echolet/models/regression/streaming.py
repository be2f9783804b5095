"""A regressor in step-by-step use: predicting, learning, and being saved part-way."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from echolet._arrays import Array, Table, as_table
from echolet._checks import check_integer
from echolet._files import PathLike
from echolet.models import archive
from echolet.models.dataset import Dataset
from echolet.models.regression.data import counted, no_input, paired, weights_of
from echolet.models.regression.fitted import Fitted
from echolet.models.regression.rules import Rule
from echolet.models.regression.running import Position, respond, teaching
from echolet.models.task import Readout
from echolet.readouts.online import Moments, padded
from echolet.reservoirs import loops
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.stream import OVERFLOW, one_row

if TYPE_CHECKING:
    from echolet.models.regressor import ESNRegressor


def as_input(data: Any, name: str, fitted: Fitted) -> Table:
    """One sequence with the fitted channels. For a model without input, it is a number of steps."""
    reservoir = fitted.reservoir
    if not reservoir.n_features_in_ and not (isinstance(data, Table) and not data.channels):
        if isinstance(data, Table) or np.ndim(data):
            raise ValueError(f"The model was fitted without input, so {name} must be a number of steps.")
        return no_input(check_integer(name, data, 1))
    return as_table(data, name).matched_to(reservoir._inputs, reservoir.n_features_in_, name, "ESNRegressor")


@archive.stored("stream")
@dataclass(frozen=True)
class Progress:
    """All that a stream holds. ``position`` and ``moments`` are None until the model has a readout."""

    model: "ESNRegressor"
    rule: Rule | None
    position: Position | None = None
    moments: Moments | None = None

    def __post_init__(self) -> None:
        if self.position or self.model.__sklearn_is_fitted__():
            self.model._fitted.check(self.position)  # type: ignore[arg-type]
            if self.rule:
                self.rule.check(self.moments, self.model._fitted.readout.coef)  # type: ignore[arg-type,union-attr]


class RegressorStream:
    """Holds a regressor's state between calls, and its own copy of the readout. Get one from ``stream()``.

    Feeding a series in pieces gives the same numbers as feeding it whole. A refused call changes nothing.
    """

    def __init__(self, progress: Progress) -> None:
        self._model, self._rule = progress.model, progress.rule
        self._position, self._moments = progress.position, progress.moments

    @property
    def state(self) -> Array:
        """A copy of the reservoir's present state."""
        return self._begun()[1].state.copy()

    @property
    def model(self) -> "ESNRegressor":
        """A fitted regressor with the present readout. Later learning leaves it as it is."""
        self._begun()
        return copy.deepcopy(self._model)

    def reset(self) -> None:
        """Return the reservoir to rest. What was learned stays."""
        if self._position:
            self._position = self._model._fitted.rest()

    def step(self, u: Any = None) -> Any:
        """Feed one time step, a number or one value a channel, and return the output for it."""
        fitted = self._begun()[0]
        row = 1 if u is None and not fitted.reservoir.n_features_in_ else one_row(u, "u")
        return fitted.outputs.wrap(self._advance(as_input(row, "u", fitted)), None)[0]

    def run(self, u: Any) -> Any:
        """Feed many time steps, or a number of steps if there is no input, and return the output for each."""
        fitted = self._begun()[0]
        table = as_input(u, "X", fitted)
        return fitted.outputs.wrap(self._advance(table), table.index)

    def learn(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Predict each step and then learn from its target. Returns those predictions.

        A step is not learned from if its target is NaN, its weight is 0, or it lies within the washout after rest.
        """
        if self._rule is None:
            raise ValueError("This stream has no rule to learn by. Open it with stream(rule='rls'), 'force' or 'lms'.")
        data = paired(X, y, sample_weight)
        if len(data.targets) > 1:
            raise ValueError(f"A stream takes one sequence at a time, not {len(data.targets)}. Call reset() between.")
        fitted = self._model._fitted if self._position else self._model._blank(data)
        position, data = self._position or fitted.rest(), fitted.matched(data)
        moments = self._moments.copy() if self._moments else self._rule.start(fitted)
        out, readout, position = _learned(fitted, position, data, self._rule.compiled(moments))
        if not all(np.isfinite(a).all() for a in (out, readout.coef, readout.intercept, position.state)):
            raise ValueError(self._rule.divergence())
        self._model._adopt(dataclasses.replace(fitted, readout=readout, memory=None))
        self._position, self._moments = position, moments
        return fitted.outputs.wrap(out, data.inputs[0].index)

    def learn_step(self, u: Any, target: Any) -> Any:
        """``learn`` for one time step."""
        out = self.learn(None if u is None else one_row(u, "u"), one_row(target, "target", missing=True))
        return np.asarray(out)[0]

    def save(self, path: PathLike) -> None:
        """Write the stream, with its model and all it has learned. ``echolet.load`` resumes it."""
        self._model._check_saveable()
        archive.write(path, Progress(self._model, self._rule, self._position, self._moments))

    def _begun(self) -> tuple[Fitted, Position]:
        if self._position is None:
            raise ValueError("This stream began with no fit and has learned nothing yet. Call learn first.")
        return self._model._fitted, self._position

    def _advance(self, table: Table) -> Array:
        fitted, position = self._begun()
        lanes, last = _resumed(fitted, position)
        out = respond(lanes, fitted.scaling.apply(table.values), [fitted.readout], fitted.extras, fitted.feedback, last)
        if not np.isfinite(out[0, -1]).all():
            raise ValueError(OVERFLOW)
        self._position = Position(lanes.states[0], last[:, 0], position.steps + len(table))
        return out[0]

    def _warm(self, history: Any, target_history: Any) -> None:
        """Run through the history, with the true targets fed back if they are given."""
        fitted, position = self._begun()
        table = None if history is None else as_input(history, "history", fitted)
        if target_history is None:
            if table is not None:
                self._advance(table)
            return
        if not len(position.last):
            raise ValueError("target_history is for a model with feedback, and this one's feedback_scaling is 0.")
        if table is None and fitted.reservoir.n_features_in_:
            raise ValueError("target_history needs history, the inputs at the same steps.")
        names = "history", "target_history"
        data = fitted.matched(paired(table, as_table(target_history, names[1], missing=True), None, names), names)
        inputs, targets = data.inputs[0].values, data.targets[0].values
        lanes, taught = _resumed(fitted, position)[0], teaching(fitted.feedback, targets, position.last)
        lanes.skip(np.column_stack([fitted.scaling.apply(inputs), taught[:-1]]))
        self._position = Position(lanes.states[0], taught[-1].copy(), position.steps + len(inputs))


def _resumed(fitted: Fitted, position: Position) -> tuple[Lanes, Array]:
    reservoir = fitted.reservoir
    return Lanes(reservoir._wiring, [reservoir._gains], position.state[None]), position.last[:, None].copy()


def _learned(fitted: Fitted, position: Position, data: Dataset, rule: Any) -> tuple[Array, Readout, Position]:
    assert isinstance(fitted.readout, Readout)
    (lanes, last), targets = _resumed(fitted, position), np.ascontiguousarray(data.targets[0].values)
    weights = weights_of(data) * counted(data)
    weights[: max(0, fitted.washout - position.steps)] = 0
    rows = np.ascontiguousarray(fitted.scaling.apply(data.inputs[0].values)), targets, weights
    coef, intercept = readout = padded(fitted.readout.coef), fitted.readout.intercept.copy()
    out, width = np.empty((1, *targets.shape)), lanes.wiring.features
    scaling = fitted.feedback.centre, fitted.feedback.size
    loops.learn(lanes.machine, rows, width, fitted.extras, readout, scaling, last, rule, out)
    after = Position(lanes.states[0], last[:, 0], position.steps + len(targets))
    return out[0], Readout(coef[:, : width + fitted.extras].copy(), intercept), after
