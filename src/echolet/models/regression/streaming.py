"""A regressor in step-by-step use: predicting, learning, and being saved part-way."""

import copy
import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from echolet._arrays import Array, Table, as_table
from echolet._checks import check_integer
from echolet._files import PathLike
from echolet.models import archive
from echolet.models.dataset import Dataset
from echolet.models.regression.data import no_input, paired, weights_of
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
    if not fitted.reservoir.n_features_in_ and not (isinstance(data, Table) and not data.channels):
        if isinstance(data, Table) or np.ndim(data):
            raise ValueError(f"The model was fitted without input, so {name} must be a number of steps.")
        return no_input(check_integer(name, data, 1))
    return fitted.as_input(as_table(data, name), name)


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


class _Running:
    """A fitted reservoir part-way through a sequence, with the readout as it now stands. It takes checked arrays."""

    def __init__(self, fitted: Fitted, position: Position, moments: Moments | None) -> None:
        self.fitted, self.readout, self.moments = fitted, fitted.readout, moments
        self.go_to(position)

    def go_to(self, position: Position) -> None:
        reservoir, self.position = self.fitted.reservoir, position
        self._lanes = Lanes(reservoir._wiring, [reservoir._gains], position.state[None])

    @contextmanager
    def _moving(self, steps: int) -> Iterator[Array]:
        """Yields the output that is fed back, to be kept up to date. After any failure the steps are undone."""
        last = self.position.last[:, None].copy()
        try:
            yield last
        except BaseException:
            self.go_to(self.position)
            raise
        self.position = Position(self._lanes.states[0], last[:, 0], self.position.steps + steps)

    def run(self, inputs: Array) -> Array:
        fitted = self.fitted
        with self._moving(len(inputs)) as last:
            (out,) = respond(
                self._lanes, fitted.scaling.apply(inputs), [self.readout], fitted.extras, fitted.feedback, last
            )
            if not np.isfinite(out).all():
                raise ValueError(OVERFLOW)
        return out

    def teach(self, inputs: Array, targets: Array) -> None:
        with self._moving(len(inputs)) as last:
            taught = teaching(self.fitted.feedback, targets, last[:, 0])
            self._lanes.skip(np.column_stack([self.fitted.scaling.apply(inputs), taught[:-1]]))
            last[:, 0] = taught[-1]

    def learn(self, rule: Rule, inputs: Array, targets: Array, weights: Array) -> Array:
        assert isinstance(self.readout, Readout)
        fitted, moments = self.fitted, self.moments.copy() if self.moments else rule.start(self.fitted)
        rows = np.ascontiguousarray(fitted.scaling.apply(inputs)), np.ascontiguousarray(targets), weights.copy()
        rows[2][: max(0, fitted.washout - self.position.steps)] = 0
        coef, intercept = readout = padded(self.readout.coef), self.readout.intercept.copy()
        out, width, extras = np.empty((1, *targets.shape)), self._lanes.wiring.features, fitted.extras
        scaling = fitted.feedback.centre, fitted.feedback.size
        with self._moving(len(inputs)) as last:
            loops.learn(self._lanes.machine, rows, width, extras, readout, scaling, last, rule.compiled(moments), out)
            if not all(np.isfinite(part).all() for part in (out, coef, intercept)):
                raise ValueError(rule.divergence())
        self.readout, self.moments = Readout(coef[:, : width + extras].copy(), intercept), moments
        return out[0]


class RegressorStream:
    """Holds a regressor's state between calls, and its own copy of the readout. Get one from ``stream()``.

    Feeding a series in pieces gives the same numbers as feeding it whole. A refused call changes nothing.
    """

    def __init__(self, progress: Progress) -> None:
        self._model, self._rule, position = progress.model, progress.rule, progress.position
        self._running = _Running(self._model._fitted, position, progress.moments) if position else None

    def __reduce__(self) -> tuple[Any, ...]:
        return RegressorStream, (self._progress(),)

    @property
    def state(self) -> Array:
        """A copy of the reservoir's present state."""
        return self._begun().position.state.copy()

    @property
    def model(self) -> "ESNRegressor":
        """A fitted regressor with the present readout. Later learning leaves it as it is."""
        self._begun()
        return copy.deepcopy(self._progress().model)

    def reset(self) -> None:
        """Return the reservoir to rest. What was learned stays."""
        if self._running:
            self._running.go_to(self._running.fitted.rest())

    def step(self, u: Any = None) -> Any:
        """Feed one time step, a number or one value a channel, and return the output for it."""
        running = self._begun()
        row = 1 if u is None and not running.fitted.reservoir.n_features_in_ else one_row(u, "u")
        return running.fitted.outputs.wrap(running.run(as_input(row, "u", running.fitted).values), None)[0]

    def run(self, u: Any) -> Any:
        """Feed many time steps, or a number of steps if there is no input, and return the output for each."""
        running = self._begun()
        table = as_input(u, "X", running.fitted)
        return running.fitted.outputs.wrap(running.run(table.values), table.index)

    def learn(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Predict each step and then learn from its target. Returns those predictions.

        A step is not learned from if its target is NaN, its weight is 0, or it lies within the washout after rest.
        """
        data = paired(X, y, sample_weight)
        if len(data.targets) > 1:
            raise ValueError(f"A stream takes one sequence at a time, not {len(data.targets)}. Call reset() between.")
        return self._learn(data.inputs[0], data.targets[0], weights_of(data))

    def learn_step(self, u: Any, target: Any) -> Any:
        """``learn`` for one time step."""
        inputs, targets = no_input(1) if u is None else one_row(u, "u"), one_row(target, "target", missing=True)
        return np.asarray(self._learn(inputs, targets, np.ones(1)))[0]

    def save(self, path: PathLike) -> None:
        """Write the stream, with its model and all it has learned. ``echolet.load`` resumes it."""
        self._model._check_saveable()
        archive.write(path, self._progress())

    def _progress(self) -> Progress:
        if (running := self._running) is None:
            return Progress(self._model, self._rule)
        model = copy.copy(self._model)._adopt(dataclasses.replace(running.fitted, readout=running.readout))
        return Progress(model, self._rule, running.position, running.moments)

    def _begun(self) -> _Running:
        if self._running is None:
            raise ValueError("This stream began with no fit and has learned nothing yet. Call learn first.")
        return self._running

    def _learn(self, inputs: Table, targets: Table, weights: Array) -> Any:
        if self._rule is None:
            raise ValueError("This stream has no rule to learn by. Open it with stream(rule='rls'), 'force' or 'lms'.")
        if (running := self._running) is None:
            blank = self._model._blank(Dataset((targets,), (inputs,)))
            running = _Running(blank, blank.rest(), None)
        fitted = running.fitted
        out = running.learn(self._rule, fitted.as_input(inputs).values, fitted.as_target(targets).values, weights)
        self._running = running
        return fitted.outputs.wrap(out, inputs.index)

    def _warm(self, history: Any, target_history: Any) -> None:
        """Run through the history, with the true targets fed back if they are given."""
        running = self._begun()
        table = None if history is None else as_input(history, "history", running.fitted)
        if target_history is None:
            if table is not None:
                running.run(table.values)
            return
        if not len(running.position.last):
            raise ValueError("target_history is for a model with feedback, and this one's feedback_scaling is 0.")
        if table is None and running.fitted.reservoir.n_features_in_:
            raise ValueError("target_history needs history, the inputs at the same steps.")
        names = "history", "target_history"
        data = paired(table, as_table(target_history, names[1], missing=True), None, names)
        running.teach(data.inputs[0].values, running.fitted.as_target(data.targets[0], names[1]).values)
