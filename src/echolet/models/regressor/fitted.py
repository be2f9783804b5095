"""All that a regressor has learned, as it is saved."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array, Layout, Table, as_table, as_tables, check_shapes
from echolet._support.checks import check_integer
from echolet._support.limits import OVERFLOW
from echolet._support.text import counted, listed
from echolet.charts.curves import Curves
from echolet.data.dataset import Dataset, joined
from echolet.data.rows import oldest_first
from echolet.engine.closed_loop import Routing
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.models.notices import SeenInputs
from echolet.models.pairs import has_target, no_input, warm
from echolet.models.protocols import Evaluable, TestSet
from echolet.models.regressor.baselines import baselines
from echolet.models.regressor.ensemble import Ensemble
from echolet.models.regressor.explanation import Explanation
from echolet.models.regressor.inlet import Inlet, Trail
from echolet.models.regressor.outset import Outset
from echolet.models.regressor.position import NO_FEEDBACK, Position, respond, routing, teaching
from echolet.models.regressor.probe import Probe
from echolet.models.regressor.showing import estimate_curves
from echolet.models.regressor.startup import Startup, side_by_side
from echolet.models.regressor.statistics import SufficientStatistics
from echolet.models.regressor.task import Preprocessing, Regression
from echolet.models.regressor.uncertainty import Uncertainty
from echolet.readouts.sklearn import SklearnReadout
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import Lanes
from echolet.storage.registry import stored
from echolet.validation.losses import LEVEL, coverage
from echolet.validation.quantiles import edges

_MOST, _NEARLY_ALL = 0.99, 0.999  # shares of the variance, past which whole percents and tenths would round to 100


@stored("regression")
@dataclass(frozen=True)
class RegressorFit(Evaluable):
    reservoir: Reservoir
    scaling: Scaling
    readout: Readout | SklearnReadout
    outputs: Layout
    ridge: float
    washout: int
    missing_targets: int
    feedback: Scaling = NO_FEEDBACK  # of the outputs that are fed back
    statistics: SufficientStatistics | None = None
    seen: SeenInputs | None = None
    startup: Startup | None = None
    inlet: Inlet | None = None  # without one, the inputs can have no gaps
    outset: Outset | None = None  # an ensemble's, whose reservoirs and filters are all in the one ``reservoir``
    ensemble: Ensemble | None = None
    uncertainty: Uncertainty | None = None
    probe: Probe | None = None

    def __post_init__(self) -> None:
        channels, wiring = self.reservoir.n_features_in_, self.reservoir.network_.wiring
        fed = wiring.channels - channels
        check_shapes((self.scaling.centre, (channels,)), (self.scaling.size, (channels,)))
        check_shapes((self.feedback.centre, (fed,)), (self.feedback.size, (fed,)))
        if isinstance(self.readout, Readout):
            width, count = wiring.features + channels * bool(self.extras), fed or self.count
            check_shapes((self.readout.coef, (count, width)), (self.readout.intercept, (count,)))
            if self.statistics:
                check_shapes((self.statistics.origin, (1 + width + count,)))
                self.check(self.statistics.end)
            if self.startup:
                check_shapes((self.startup.limit, (count,)), (self.startup.fallback.coef, (count, width)))
            if self.ensemble:
                self.ensemble.check(width, count)
                self.check(self.ensemble.end)
            for other in self.uncertainty and self.uncertainty.members, self.probe and self.probe.judged:
                if other:
                    check_shapes((other.coef, (len(other.coef), width)), (other.intercept, (len(other.coef),)))
        cycles = len(self.inlet.pace.cycles) if self.inlet else 0
        check_shapes(*([(self.seen.low, (channels - cycles,))] if self.seen else []))
        check_shapes(*([(self.inlet.mean, (channels - 2 * cycles,))] if self.inlet else []))
        check_shapes(*([(self.outset.rest, (wiring.state_size,))] if self.outset else []))
        self._check_rows(self.probe)
        self._check_rows(self.outset.trail if self.outset else None)

    def _check_rows(self, kept: Probe | Trail | None) -> None:
        if kept:
            check_shapes((kept.rows, (len(kept.rows), len(self.inlet.labels) if self.inlet else 0)))

    @property
    def count(self) -> int:
        """The number of outputs."""
        return len(self.readout.intercept) if isinstance(self.readout, Readout) else self.readout.outputs

    @property
    def extras(self) -> int:
        """The number of inputs that the readout sees."""
        width = self.readout.coef.shape[-1] if isinstance(self.readout, Readout) else self.readout.width
        return width - self.reservoir.network_.wiring.features

    def preprocessing(self) -> Preprocessing:
        noise = (self.statistics.noise, self.statistics.noise_block) if self.statistics else (0.0,)
        return Preprocessing(self.scaling, self.feedback, self.washout, self.extras, *noise)

    def rest(self) -> Position:
        state = self.outset.rest if self.outset else np.zeros(self.reservoir.network_.wiring.state_size)
        return Position(state, np.zeros(len(self.feedback.size)), 0)

    def lanes_at_rest(self) -> Lanes:
        return self.reservoir.network_.lanes(self.rest().state[None])

    @property
    def memory(self) -> int:
        """The steps after which a start no longer matters."""
        start = self.startup or self.outset
        return start.memory if start else 0

    def input_layout(self) -> tuple[Layout, int]:
        return (self.inlet.layout, self.inlet.channels) if self.inlet else super().input_layout()

    def check(self, position: Position) -> None:
        rest = self.rest()
        check_shapes((position.state, rest.state.shape), (position.last, rest.last.shape))
        self._check_rows(position.trail)
        if position.shadow:
            self.check(position.shadow)

    def as_input(self, data: Any, name: str = "X") -> Table:
        """One sequence with the fitted channels. For a model without input, it is a number of steps."""
        if not self.reservoir.n_features_in_ and not (isinstance(data, Table) and not data.channels):
            if isinstance(data, Table) or np.ndim(data):
                raise ValueError(f"The model was fitted without input, so {name} must be a number of steps.")
            return no_input(check_integer(name, data, 1))
        return as_table(data, name, missing=True).matched_to(*self.input_layout(), name, "ESNRegressor")

    def as_inputs(self, data: Any, name: str) -> list[Table]:
        sequences = as_tables(data, name, missing=True) if self.reservoir.n_features_in_ else [data]
        return [self.as_input(each, name) for each in sequences]

    def as_target(self, table: Table, name: str = "y") -> Table:
        return table.matched_to(self.outputs, self.count, name, "ESNRegressor")

    def matched(self, data: Dataset) -> Dataset:
        """The data with its channels as they were in training."""
        inputs = tuple(map(self.as_input, data.inputs))
        return Dataset(tuple(map(self.as_target, data.targets)), inputs, data.weights)

    def history_of(self, table: Table) -> Trail | None:
        """The rows of training that this table's dates go on from."""
        return self.outset.history_of(table, self.inlet) if self.outset and self.inlet else None

    def filled(self, table: Table, position: Position) -> tuple[Array, Array, Trail | None]:
        """All rows from the position to the table's last, the places of its own among them, and their trail."""
        if not self.inlet:
            if np.isnan(table.values).any():
                raise ValueError(
                    "X holds NaN, and this model has learned nothing to fill gaps with. Call fit for that."
                )
            return table.values, np.arange(len(table)), None
        if position.steps or not (history := self.history_of(table)):
            return self.inlet.filled(table, position.trail)
        rows, places, trail = self.inlet.filled(table, history)
        return np.vstack([history.rows, rows]), len(history.rows) + places, trail

    def scaled(self, filled: Array) -> Array:
        return self.scaling.apply(self.inlet.heard(filled) if self.inlet else filled)

    def without_gaps(self, data: Dataset) -> Dataset:
        """With the same rows, which are the user's columns alone."""
        parts = ((table, *self.filled(table, self.rest())) for table in data.inputs)
        inputs = (Table(rows[places, : own.channels], None, own.layout) for own, rows, places, _ in parts)
        return dataclasses.replace(data, inputs=tuple(inputs))

    @functools.cached_property
    def with_members(self) -> "RegressorFit":
        """The same network, whose outputs are followed by each member's."""
        if not (self.uncertainty and self.uncertainty.members):
            return self
        readout = side_by_side(self.readout, self.uncertainty.members)  # type: ignore[arg-type]
        return dataclasses.replace(self, readout=readout, ensemble=None)

    def quantiles(self, outputs: Array, levels: Array) -> Array:
        """(rows, outputs, levels), from the outputs of ``with_members``."""
        if not self.uncertainty:
            raise ValueError(
                "This model has measured no held-out errors, so it has no intervals. A fit measures them if its start "
                "is guarded, its readout is the ridge, and there are rows enough."
            )
        middle, members = np.hsplit(outputs, [self.count])
        deviations = members.reshape(len(outputs), -1, self.count).std(axis=1) if members.size else 0 * middle
        return self.uncertainty.around(middle, deviations, levels)

    @functools.cached_property
    def routing(self) -> Routing:
        return routing(self.reservoir.n_features_in_, self.extras, self.feedback)

    @functools.cached_property
    def shadow(self) -> "RegressorFit | None":
        """With feedback, the model whose loop runs beside this one's."""
        if not (self.startup and len(self.feedback.size)):
            return None
        return dataclasses.replace(self, readout=self.startup.fallback, startup=None)

    @functools.cached_property
    def _both(self) -> Readout:
        return side_by_side(self.readout, self.startup.fallback)  # type: ignore[arg-type,union-attr]

    @property
    def floor(self) -> Array:
        """The least of each output. A single reservoir has none, so that it stays the network that was asked for."""
        floor = self.uncertainty.floor if self.outset and self.uncertainty else np.empty(0)
        return np.append(floor, np.full(self.count - len(floor), -np.inf))

    def respond(self, lanes: Lanes, inputs: Array, last: Array, age: int) -> Array:
        """The outputs for scaled inputs, ``age`` steps into a sequence, before any ``shadow`` has had its say."""
        if not self.startup or self.shadow:
            outputs = respond(lanes, self.routing, [self.readout], inputs, last)[0]
            return np.maximum(outputs, self.floor) if self.outset else outputs
        if not age:
            lanes.skip(np.repeat(inputs[:1], self.startup.settle, axis=0))
        main, fallback = np.hsplit(respond(lanes, self.routing, [self._both], inputs, last)[0], 2)
        return self.startup.answers(main, fallback, age)

    def test_set(self, data: Dataset, start: int) -> TestSet:
        measured = ~np.isnan(joined(data.targets)).all(axis=1) & (data.row_weights > 0)
        times = start + np.flatnonzero(
            (warm(data, self.washout) & (measured if self.outset else has_target(data)))[start:]
        )
        return TestSet(times, joined(data.targets)[times, None])

    def predictions(self, data: Dataset, times: Array) -> Array:
        if len(self.feedback.size):
            task = Regression(self.without_gaps(data), self.preprocessing())
            outputs = task.outputs_in_use(self.reservoir.network_, self.readout, times)
        else:
            outputs = np.vstack([self._afresh(table) for table in data.head(times[-1] + 1).inputs])[times]
        if self.startup and self.shadow:
            outputs = self.startup.answers(outputs, self.shadow.predictions(data, times)[:, 0], 0)
        if not np.isfinite(outputs).all():
            raise ValueError(OVERFLOW)
        return outputs[:, None]

    def _afresh(self, table: Table) -> Array:
        rows, places, _ = self.filled(table, self.rest())
        return self.respond(self.lanes_at_rest(), self.scaled(rows), np.empty((0, 1)), 0)[places]

    def coverage(self, data: Dataset, test: TestSet, predicted: Array) -> float | None:
        if not self.uncertainty:
            return None
        outputs = self.with_members.predictions(data, test.times) if self.uncertainty.members else predicted
        bounds = self.quantiles(outputs[:, 0], edges(LEVEL))
        return coverage(test.truth[:, 0], bounds[..., 0], bounds[..., 1])

    def baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        return baselines(self.without_gaps(seen), self.without_gaps(data), times, self.washout)

    def curves(self, data: Dataset, test: TestSet, answers: dict[str, Array]) -> list[Curves]:
        def banded(rows: Array) -> tuple[Array, Array]:
            outputs = self.with_members.predictions(data, rows)[:, 0]
            return outputs[:, : self.count], self.quantiles(outputs, edges(LEVEL))

        return estimate_curves(data, test.times, banded) if self.uncertainty and not len(self.feedback.size) else []

    def explaining_curves(self) -> list[Curves]:
        return self.explanation().curves() if self.probe else []

    def explanation(self) -> Explanation:
        if not (self.probe and self.uncertainty and self.inlet and isinstance(self.readout, Readout)):
            raise ValueError(
                "This model kept no held-out rows to measure its inputs on. A fit keeps them if its start is guarded, "
                "it has no feedback, and there are rows enough."
            )
        parts = self.reservoir, self.rest().state, self.readout, self.washout, self.outputs.labels(self.count)
        return Explanation(self.probe, self.inlet, self.scaling, *parts, self.uncertainty.floor)

    def remarks(self) -> list[str]:
        said = []
        if self.ensemble and self.inlet:
            heard = [f"the time of {cycle}" for cycle in self.inlet.pace.cycles]
            units = self.reservoir.network_.wiring.units
            said.append(
                f"The model is the mean of {counted(self.ensemble.lineages, 'member')}, with {units:,} units in all."
            )
            said += [f"It also hears {listed(heard)}."] * bool(heard)
            said.append(self.held_out_in_words())
        if self.memory:
            said.append(f"On a new record it needs a history of {counted(self.memory, 'step')} to be at its best.")
        return said

    def summary(self) -> str:
        if self.ensemble:
            return " ".join(self.remarks())
        units = counted(self.reservoir.network_.wiring.units, "unit")
        held_out = [self.held_out_in_words()] if self.uncertainty else []
        return " ".join([f"The model is one network of {units}.", *held_out, *self.remarks()])

    def held_out_in_words(self) -> str:
        assert self.uncertainty
        shares = [
            f"{_share_in_words(r2)} of the variance of {name}"
            for r2, name in zip(self.uncertainty.r2, self.outputs.labels(self.count), strict=True)
        ]
        return f"On held-out stretches of its training data it explains {listed(shares)}."

    def drive(self, data: Any) -> Array | None:
        if data is None:
            return None
        table = oldest_first(max(self.as_inputs(data, "data"), key=len))
        return self.scaled(self.inlet.filled(table)[0] if self.inlet else self.filled(table, self.rest())[0])

    def kept_drive(self) -> Array | None:
        return self.scaled(self.seen.sample) if self.seen and self.seen.sample.size else None

    def fed_back(self) -> Callable[[Array], Array] | None:
        def closed(inputs: Array) -> Array:
            last = np.zeros((len(self.feedback.size), 1))
            outputs = self.respond(self.reservoir.network_.lanes(), inputs, last.copy(), 0)
            if not np.isfinite(outputs).all():
                raise ValueError(OVERFLOW)
            return np.hstack([inputs, teaching(self.feedback, outputs[:-1], last[:, 0])])

        return closed if len(self.feedback.size) else None


def _share_in_words(share: float) -> str:
    """It is never rounded up to the whole."""
    if share > _NEARLY_ALL:
        return f"over {_NEARLY_ALL:.1%}"
    return f"{share:.1%}" if share > _MOST else f"{max(share, 0):.0%}"
