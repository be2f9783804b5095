"""All that a regressor has learned, as it is saved."""

from dataclasses import dataclass

import numpy as np

from echolet._arrays import Layout, Table
from echolet.models import archive
from echolet.models.dataset import Dataset
from echolet.models.regression.borrowed import Borrowed
from echolet.models.regression.data import replaced
from echolet.models.regression.memory import Memory
from echolet.models.regression.running import NO_FEEDBACK, Position
from echolet.models.regression.task import Recipe
from echolet.models.scaling import Scaling
from echolet.models.task import Readout
from echolet.reservoirs.reservoir import Reservoir


@archive.stored("regression")
@dataclass(frozen=True)
class Fitted:
    reservoir: Reservoir
    scaling: Scaling
    readout: Readout | Borrowed
    outputs: Layout
    ridge: float
    washout: int
    missing_targets: int
    feedback: Scaling = NO_FEEDBACK  # of the outputs that are fed back
    memory: Memory | None = None

    def __post_init__(self) -> None:
        channels, wiring = self.reservoir.n_features_in_, self.reservoir._wiring
        fed = wiring.channels - channels
        archive.check_shapes((self.scaling.centre, (channels,)), (self.scaling.size, (channels,)))
        archive.check_shapes((self.feedback.centre, (fed,)), (self.feedback.size, (fed,)))
        if isinstance(self.readout, Readout):
            width, count = wiring.features + channels * bool(self.extras), fed or self.count
            archive.check_shapes((self.readout.coef, (count, width)), (self.readout.intercept, (count,)))
            if self.memory:
                archive.check_shapes((self.memory.origin, (1 + width + count,)))
                self.check(self.memory.end)

    @property
    def count(self) -> int:
        """The number of outputs."""
        return len(self.readout.intercept) if isinstance(self.readout, Readout) else self.readout.outputs

    @property
    def extras(self) -> int:
        """The number of inputs that the readout sees."""
        width = self.readout.coef.shape[-1] if isinstance(self.readout, Readout) else self.readout.width
        return width - self.reservoir._wiring.features

    def recipe(self) -> Recipe:
        return Recipe(self.scaling, self.feedback, self.washout, self.extras, self.memory.noise if self.memory else 0.0)

    def rest(self) -> Position:
        return Position(np.zeros(self.reservoir._wiring.units), np.zeros(len(self.feedback.size)), 0)

    def check(self, position: Position) -> None:
        rest = self.rest()
        archive.check_shapes((position.state, rest.state.shape), (position.last, rest.last.shape))

    def as_input(self, table: Table, name: str = "X") -> Table:
        return table.matched_to(self.reservoir._inputs, self.reservoir.n_features_in_, name, "ESNRegressor")

    def as_target(self, table: Table, name: str = "y") -> Table:
        return table.matched_to(self.outputs, self.count, name, "ESNRegressor")

    def matched(self, data: Dataset) -> Dataset:
        """The data with its channels as they were in training."""
        inputs = tuple(map(self.as_input, data.inputs))
        return replaced(data, tuple(map(self.as_target, data.targets)), inputs)
