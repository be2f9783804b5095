"""A regressor in step-by-step use: predicting, learning, and being saved part-way."""

import copy
import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Table, as_table, as_tables, spread_out
from echolet._support.files import PathLike
from echolet._support.limits import OVERFLOW
from echolet._support.notices import DataWarning, warn
from echolet._support.text import counted
from echolet.data.dataset import Dataset
from echolet.data.rows import answer, oldest_first
from echolet.engine.closed_loop import ClosedLoop
from echolet.models.notices import ShortHistoryWarning
from echolet.models.pairs import no_input, paired
from echolet.models.regressor.fitted import RegressorFit
from echolet.models.regressor.parameters import RegressorParameters
from echolet.models.regressor.position import Position, run_loop, teaching
from echolet.models.regressor.rules import Rule
from echolet.models.regressor.sampling import extra_rows, measured_pairs, step_numbers
from echolet.models.regressor.stepper import Stepper, plain_row
from echolet.readouts.online import Moments
from echolet.reservoirs.stream import one_row
from echolet.storage import archive
from echolet.storage.registry import stored

_REPLAYED_STEPS = 1000  # the most single steps that are learned again to undo a failed one


@stored("stream")
@dataclass(frozen=True)
class StreamState:
    """All that a stream holds. ``position`` and ``moments`` are None until the model has a readout."""

    model: RegressorParameters
    rule: Rule | None
    position: Position | None = None
    moments: Moments | None = None

    def __post_init__(self) -> None:
        if self.position or self.model.__sklearn_is_fitted__():
            self.model.fitted_.check(self.position)
            if self.rule:
                self.rule.check(self.moments, self.model.fitted_.readout.coef)  # type: ignore[arg-type]


class _Running:
    """A fitted reservoir part-way through a sequence, with the readout as it now stands. It takes checked arrays."""

    def __init__(self, fitted: RegressorFit, position: Position, moments: Moments | None) -> None:
        self.fitted = fitted
        self.moments = moments
        self.go_to(position)

    def go_to(self, position: Position) -> None:
        self.position = position
        self._lanes = self.fitted.reservoir.network_.lanes(position.state[None])
        shadow = self.fitted.shadow
        self._shadow = _Running(shadow, position.shadow or position, None) if shadow else None

    @contextmanager
    def _moving(self, table: Table) -> Iterator[tuple[Array, Array, Array]]:
        """Yields the scaled rows, the places of the table's among them, and the output that is fed back.

        That is to be kept up to date. After any failure the steps are undone.
        """
        rows, places, trail = self.fitted.filled(table, self.position)
        last = self.position.last[:, None].copy()
        try:
            yield self.fitted.scaled(rows), places, last
        except BaseException:
            self.go_to(self.position)
            raise
        shadow = self._shadow and self._shadow.position
        self.position = Position(self._lanes.states[0], last[:, 0], self.position.steps + len(rows), shadow, trail)

    def run(self, table: Table) -> Array:
        with self._moving(table) as (inputs, places, last):
            out = self.fitted.respond(self._lanes, inputs, last, self.position.steps)[places]
            if self._shadow and self.fitted.startup:
                out = self.fitted.startup.answers(out, self._shadow.run(table), self.position.steps)
            if not np.isfinite(out).all():
                raise ValueError(OVERFLOW)
        return out

    def teach(self, table: Table, targets: Array) -> None:
        with self._moving(table) as (inputs, _, last):
            taught = teaching(self.fitted.feedback, targets, last[:, 0])
            self._lanes.skip(np.column_stack([inputs, taught[:-1]]))
            last[:, 0] = taught[-1]
            if self._shadow:
                self._shadow.teach(table, targets)

    def learn(self, rule: Rule, table: Table, targets: Array, weights: Array) -> Array:
        fitted = self.fitted
        moments = self.moments.copy() if self.moments else rule.start(fitted)
        loop = ClosedLoop(self._lanes, fitted.routing, [fitted.readout])
        with self._moving(table) as (inputs, places, last):
            weights = spread_out(weights * (self.position.steps + places >= fitted.washout), places, 0.0)
            width = self._lanes.wiring.features + fitted.extras
            out = run_loop(loop, inputs, last, rule.lesson(moments, width, spread_out(targets, places), weights))[0]
            readout, out = loop.readout, out[places]
            if not all(np.isfinite(part).all() for part in (out, readout.coef, readout.intercept)):
                raise ValueError(rule.divergence())
        self.fitted = dataclasses.replace(fitted, readout=readout)
        self.moments = moments
        return out


class RegressorStream:
    """Holds a regressor's state between calls, and its own copy of the readout. Get one from ``stream()``.

    Feeding a series in pieces gives the same numbers as feeding it whole. A refused call changes nothing.
    """

    def __init__(self, saved: StreamState) -> None:
        self._model = saved.model
        self._rule = saved.rule
        self._warned = False  # of an input far outside the training range
        self._told_of_gaps = False
        self._settled = _Running(saved.model.fitted_, saved.position, saved.moments) if saved.position else None
        self._stepper: Stepper | None = None  # which has gone on from there, while single steps are learned

    def __reduce__(self) -> tuple[Any, ...]:
        return RegressorStream, (self._saved(),)

    @property
    def state(self) -> Array:
        """A copy of the reservoir's present state."""
        return self._begun().position.state.copy()

    @property
    def model(self) -> Any:
        """A fitted regressor with the present readout. Later learning leaves it as it is."""
        self._begun()
        return copy.deepcopy(self._saved().model)

    def reset(self) -> None:
        """Return the reservoir to rest. What was learned stays."""
        if self._running:
            self._running.go_to(self._running.fitted.rest())

    def step(self, u: Any = None) -> Any:
        """Feed one time step, a number or one value a channel, and return the output for it."""
        running = self._begun()
        row = 1 if u is None and not running.fitted.reservoir.n_features_in_ else _dated_row(u)
        return running.fitted.outputs.wrap(self._run(running.fitted.as_input(row, "u")), None)[0]

    def run(self, u: Any) -> Any:
        """Feed many time steps, or a number of steps if there is no input, and return the output for each."""
        running = self._begun()
        table = running.fitted.as_input(u, "X")
        return answer(self._run(oldest_first(table)), running.fitted.outputs, table)

    def learn(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Predict each step and then learn from its target. Returns those predictions.

        A step is not learned from if its target is NaN, its weight is 0, or it lies within the washout after rest.
        """
        data = measured_pairs(X, y, sample_weight)
        if len(data.targets) > 1:
            raise ValueError(f"A stream takes one sequence at a time, not {len(data.targets)}. Call reset() between.")
        predicted = self._learn(data.inputs[0], data.targets[0], data.row_weights)
        (given,) = as_tables(y if X is None else X, "X", missing=True)
        predicted = predicted[step_numbers(extra_rows(oldest_first(given)))] if X is not None else predicted
        return answer(predicted, self._begun().fitted.outputs, given)

    def learn_step(self, u: Any, target: Any) -> Any:
        """``learn`` for one time step."""
        if (predicted := self._learn_plain(u, target)) is not None:
            return predicted
        inputs, targets = no_input(1) if u is None else _dated_row(u), one_row(target, "target", missing=True)
        predicted = self._learn(inputs, targets, np.ones(1))
        return self._begun().fitted.outputs.wrap(predicted, None)[0]

    def save(self, path: PathLike) -> None:
        """Write the stream, with its model and all it has learned. ``echolet.load`` resumes it."""
        archive.write(path, self._saved())

    @property
    def _running(self) -> _Running | None:
        """With any single steps taken over."""
        if (stepper := self._stepper) and stepper.inputs:
            self._settled = _Running(stepper.fitted, stepper.position, stepper.moments)
        self._stepper = None
        return self._settled

    def _learn_plain(self, u: Any, target: Any) -> Any:
        """The output. None if the step has to go the general way, which also names any fault."""
        if self._stepper and len(self._stepper.inputs) >= _REPLAYED_STEPS:
            self._begun()
        if not (self._rule and (at := self._settled) and at.moments and Stepper.suits(at.fitted, at.position)):
            return None
        inputs = plain_row(u, at.fitted.reservoir.n_features_in_)
        targets = plain_row(target, at.fitted.count, missing=True)
        if inputs is None or targets is None:
            return None
        stepper = self._stepper = self._stepper or Stepper(at.fitted, at.position, at.moments, self._rule)
        predicted = None
        try:
            predicted = stepper.learn(inputs, targets)
        finally:
            if predicted is None:
                self._replay(stepper)
        return None if predicted is None else at.fitted.outputs.wrap(predicted, None)[0]

    def _replay(self, failed: Stepper) -> None:
        """Learn again the steps that went well."""
        self._stepper = None
        if steps := len(failed.inputs):
            inputs = as_table(failed.inputs, "u") if failed.channels else no_input(steps)
            self._learn(inputs, as_table(failed.targets, "target", missing=True), np.ones(steps))

    def _run(self, inputs: Table) -> Array:
        running = self._begun()
        self._warned = self._warned or bool(running.fitted.seen and running.fitted.seen.check(inputs))
        outputs = running.run(inputs)
        if not self._told_of_gaps and (rows := int(np.isnan(inputs.values[~extra_rows(inputs)]).any(axis=1).sum())):
            message = f"X has gaps in {counted(rows, 'row')}. The outputs there and after rest on expected inputs."
            warn(message, DataWarning)
            self._told_of_gaps = True
        return outputs

    def _check_start(self, inputs: Table) -> None:
        running = self._begun()
        memory, given = running.fitted.memory, running.position.steps
        if not given and (history := running.fitted.history_of(inputs)):
            given = len(history.rows)
        if given < memory:
            message = (
                f"This model remembers about {counted(memory, 'step')}, and its history has {given:,}. "
                f"Expect larger errors in the first {memory - given:,}, or pass a longer history."
            )
            warn(message, ShortHistoryWarning)

    def _saved(self) -> StreamState:
        if (running := self._running) is None:
            return StreamState(self._model, self._rule)
        model = copy.copy(self._model)
        model.fitted_ = running.fitted
        return StreamState(model, self._rule, running.position, running.moments)

    def _begun(self) -> _Running:
        if self._running is None:
            raise ValueError("This stream began with no fit and has learned nothing yet. Call learn first.")
        return self._running

    def _learn(self, inputs: Table, targets: Table, weights: Array) -> Array:
        if self._rule is None:
            raise ValueError("This stream has no rule to learn by. Open it with stream(rule='rls'), 'force' or 'lms'.")
        if (running := self._running) is None:
            blank = self._model._blank(Dataset((targets,), (inputs,)))
            running = _Running(blank, blank.rest(), None)
        fitted = running.fitted
        out = running.learn(self._rule, fitted.as_input(inputs), fitted.as_target(targets).values, weights)
        self._settled = running
        return out

    def _warm(self, history: Any, target_history: Any) -> None:
        """Run through the history, with the true targets fed back if they are given."""
        running = self._begun()
        table = None if history is None else running.fitted.as_input(history, "history")
        if target_history is None:
            if table is not None:
                running.run(oldest_first(table, "history"))
            return
        if not len(running.position.last):
            raise ValueError("target_history is for a model with feedback, and this one's feedback_scaling is 0.")
        if table is None and running.fitted.reservoir.n_features_in_:
            raise ValueError("target_history needs history, the inputs at the same steps.")
        names = "history", "target_history"
        data = paired(table, as_table(target_history, names[1], missing=True), None, names)
        running.teach(data.inputs[0], running.fitted.as_target(data.targets[0], names[1]).values)


def _dated_row(u: Any) -> Table:
    """A row of a table keeps its date."""
    if isinstance(u, pd.DataFrame) and len(u) == 1:
        return as_table(u, "u", missing=True)
    row, date = one_row(u, "u", missing=True), getattr(u, "name", None)
    return dataclasses.replace(row, index=pd.Index([date]) if isinstance(date, pd.Timestamp | pd.Period) else None)
