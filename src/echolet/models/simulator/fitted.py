"""All that a simulator has learned, as it is saved."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which imports scipy.signal at its first use
from scipy import special

from echolet._support.arrays import Array, Layout, Table, as_table, as_tables, check_shapes, rows_held
from echolet._support.text import counted, listed
from echolet.data.dataset import Dataset, joined
from echolet.data.rows import beside, oldest_first
from echolet.engine.closed_loop import tapped
from echolet.engine.scaling import Scaling
from echolet.models.notices import SeenInputs
from echolet.models.pairs import warm
from echolet.models.protocols import Curves, Simulator, TestSet
from echolet.models.simulator.curves import DRAWN_COLUMNS, residual_curves, simulation_curves, step_curves
from echolet.models.simulator.ensemble import Ensemble, Simulating
from echolet.models.simulator.fold_models import FoldModels
from echolet.models.simulator.gaps import Grid, held
from echolet.reservoirs.reservoir import Reservoir
from echolet.storage.registry import stored
from echolet.validation.losses import LEVEL, coverage

ARX = "linear ARX"
_LEAST_DECAY = 1e-6  # a step, so that an integrator's memory is finite
_PULSE_MEMORIES = 10  # after which nothing is left of the response to a pulse


def of_outputs(scaling: Scaling, inputs: int) -> Scaling:
    """From that of the inputs and then the outputs."""
    return Scaling(scaling.centre[inputs:], scaling.size[inputs:])


def _typical_changes(values: Array, lags: Array) -> Array:
    """The root mean square of the changes over each lag, or over a shorter one if that is greater."""
    shorter = range(1, min(lags.max(), len(values) // 2) + 1)
    squares = [np.mean((values[lag:] - values[:-lag]) ** 2) for lag in shorter]
    changes = np.sqrt(np.maximum.accumulate([0.0, *squares]))
    return changes[np.minimum(lags, len(changes) - 1)]


@stored("simulation")
@dataclass(frozen=True)
class SimulatorFit(Simulator):
    ensemble: Ensemble
    arx: FoldModels  # the baseline
    scaling: Scaling  # of the inputs, and then the outputs
    inputs: Layout
    outputs: Layout
    seen: SeenInputs
    glitches: int  # outputs that were left out

    def __post_init__(self) -> None:
        orders = self.ensemble.linear.orders
        inputs = len(orders.dead_times)
        check_shapes((self.scaling.size, (inputs + orders.outputs,)), (self.seen.low, (inputs,)))

    @functools.cached_property
    def reservoir(self) -> Reservoir:  # type: ignore[override]
        return self._first.reservoir

    @property
    def _first(self) -> FoldModels:
        return [*self.ensemble.networks, self.ensemble.linear][0]

    @functools.cached_property
    def units(self) -> Scaling:
        """Of the outputs."""
        return of_outputs(self.scaling, len(self.seen.low))

    @property
    def memory(self) -> float:
        """The linear model's slowest time constant and its dead time, in steps."""
        linear = self.ensemble.linear
        pole = np.median([linear.orders.slowest_pole(matrix) for matrix in linear.matrices])
        return float(1 / max(1 - pole, _LEAST_DECAY) + max(linear.orders.dead_times))

    @functools.cached_property
    def warm(self) -> int:  # type: ignore[override]
        return self.ensemble.warm

    def input_layout(self) -> tuple[Layout, int]:
        return self.inputs, len(self.seen.low)

    def output_layout(self) -> tuple[Layout, int]:
        return self.outputs, len(self.units.size)

    def as_input(self, data: Any, name: str = "X") -> Table:
        return as_table(data, name, missing=True).matched_to(*self.input_layout(), name, "ESNSimulator")

    @property
    def usual_inputs(self) -> Array:
        """Their means in training, which stand in for them until they are first known."""
        return self.scaling.centre[: len(self.seen.low)]

    def complete(self, table: Table) -> Array:
        """A record's inputs, oldest first, with the last known ones in its gaps."""
        ordered = oldest_first(table)
        return held(Grid.of(ordered).spread(ordered).values, self.usual_inputs)

    def gap_width(self, inputs: Array, level: float) -> Array:
        """Half that of the band which the NaN among the inputs alone would give, in the outputs' units.

        A held input is off by as much as it changed over so many rows in training. That error passes through the size
        of the response to a pulse, as if all of its effects had one sign.
        """
        variance = np.zeros((len(inputs), len(self.units.size)))
        ages = rows_held(inputs)
        steps = min(len(inputs), self.warm + int(_PULSE_MEMORIES * self.memory))
        for column in np.flatnonzero(ages.any(axis=0)).tolist():
            errors = _typical_changes(self.seen.sample[:, column] / self.scaling.size[column], ages[:, column])
            effects = scipy.signal.fftconvolve(errors[:, None], self._pulse_response(column, steps), axes=0)
            variance += effects[: len(inputs)] ** 2
        return special.ndtri((1 + level) / 2) * np.sqrt(variance)

    def _pulse_response(self, column: int, steps: int) -> Array:
        """Its size, (steps, outputs), for one standard deviation of an input. It is the mean of both directions."""
        steady = np.tile(self.usual_inputs, (self.warm + steps, 1))
        pulse = np.zeros_like(steady)
        pulse[self.warm, column] = self.scaling.size[column]
        unmoved = self.simulate(steady)
        sizes = [np.abs(self.simulate(steady + each) - unmoved) for each in (pulse, -pulse)]
        return np.mean(sizes, axis=0)[self.warm :]

    def as_output(self, data: Any, name: str, inputs: Table) -> Table:
        """A row for each of the ``inputs``, in their order."""
        table = as_table(data, name, missing=True).matched_to(*self.output_layout(), name, "ESNSimulator")
        return beside(table, inputs, (name, "its inputs"))

    def signals(self, inputs: Array, outputs: Array | None = None) -> Array:
        """Standardised, with NaN for the outputs past those given."""
        measured = np.full((len(inputs), len(self.units.size)), np.nan)
        if outputs is not None:
            measured[: len(outputs)] = outputs
        return self.scaling.apply(np.hstack([inputs, measured]))

    def simulate(self, inputs: Array) -> Array:
        members = Simulating(self.ensemble).run(self.signals(inputs))
        return self.units.undo(self.ensemble.blend.answer(*members))

    def drive(self, data: Any) -> Array:
        """The best network's, with the simulated outputs."""
        inputs = self.seen.sample
        if data is not None:
            longest = max(as_tables(data, "data", missing=True), key=len)
            inputs = self.complete(self.as_input(longest, "data"))
        signals = self.signals(inputs, self.simulate(inputs))
        return tapped(signals, np.arange(len(signals)), self._first.orders.routing.heard)

    def test_set(self, data: Dataset, start: int) -> TestSet:
        """A record that begins in the test gives its first rows to the start, and they are not scored."""
        times = start + np.flatnonzero(warm(data, self.ensemble.warm)[start:])
        return TestSet(times, joined(data.targets)[times, None])

    def _band(self, ensemble: Ensemble, data: Dataset, times: Array) -> Array:
        """The lower edge, the simulation and the upper edge, (3, times, outputs).

        Each record's times are simulated in one run, from the few rows before the first.
        """
        given, outputs = joined(data.inputs), joined(data.targets)
        inputs = np.vstack([held(table.values, self.usual_inputs) for table in data.inputs])
        owners = np.searchsorted(data.starts, times, side="right") - 1
        parts = []
        for owner in np.unique(owners):
            own = times[owners == owner]
            first = max(data.starts[owner], own[0] - ensemble.warm)
            signals = self.signals(inputs[first : own[-1] + 1], outputs[first : own[0]])
            linear, networks = Simulating(ensemble).run(signals)
            members = linear[own - first], networks[:, own - first]
            middle = ensemble.blend.answer(*members)
            width = ensemble.blend.width(*members, own - own[0] + 1, LEVEL)
            by_gaps = self.gap_width(given[first : own[-1] + 1], LEVEL)[own - first]
            width = np.hypot(width, by_gaps / self.units.size)
            parts.append([middle - width, middle, middle + width])
        return self.units.undo(np.hstack(parts))

    def predictions(self, data: Dataset, times: Array) -> Array:
        _, simulated, _ = self._band(self.ensemble, data, times)
        return simulated[:, None]

    def coverage(self, data: Dataset, test: TestSet, predicted: Array) -> float:
        lower, _, upper = self._band(self.ensemble, data, test.times)
        return coverage(test.truth[:, 0], lower, upper)

    def baselines(self, seen: Dataset, data: Dataset, times: Array) -> dict[str, Array]:
        _, arx, _ = self._band(dataclasses.replace(self.ensemble, linear=self.arx, networks=[]), data, times)
        return {ARX: arx[:, None], "mean": np.tile(self.units.centre, (len(times), 1, 1))}

    def curves(self, data: Dataset, test: TestSet, answers: dict[str, Array]) -> list[Curves]:
        inputs, outputs = data.inputs[0].labels, data.targets[0].labels
        lower, simulated, upper = self._band(self.ensemble, data, test.times)
        residuals = np.full((len(data), len(outputs)), np.nan)
        residuals[test.times] = test.truth[:, 0] - simulated
        span = slice(test.times[0], test.times[-1] + 1)
        simulations: list[Curves] = []
        correlations: list[Curves] = []
        for place, name in enumerate(outputs[:DRAWN_COLUMNS]):
            lines = {
                "measured": test.truth[:, 0, place],
                "simulated": simulated[:, place],
                ARX: answers[ARX][:, 0, place],
            }
            band = np.array([lower[:, place], upper[:, place]])
            simulations.append(simulation_curves(name, data.index[test.times], lines, band))
            correlations += residual_curves(residuals[span, place], name, joined(data.inputs)[span], inputs)
        return [*simulations, *correlations, *step_curves(self.simulate, self.seen, self.memory, inputs, outputs)]

    def remarks(self) -> list[str]:
        orders = self.ensemble.linear.orders
        delays = listed([counted(each, "step") for each in orders.dead_times])
        delayed = f"a dead time of {delays}" if any(orders.dead_times) else "no dead time"
        said = [f"The linear model has {counted(orders.lags, 'lag')} and {delayed}."]
        if self.ensemble.blend.share.any():
            count = sum(len(network.matrices) for network in self.ensemble.networks)
            said.append(f"The median of {count} networks of {self.reservoir.network_.wiring.units} units corrects it.")
        said += map(self._gain_remark, range(orders.outputs))
        said.append("These errors are on held-out stretches, which also chose the model.")
        if self.glitches:
            said.append(f"Training left out {counted(self.glitches, 'lone wild output')}.")
        return said

    def _gain_remark(self, output: int) -> str:
        blend = self.ensemble.blend
        labels = self.outputs.labels(len(blend.share))
        name = labels[output] if len(labels) > 1 else "the output"
        before = blend.linear_error[output] * self.units.size[output]
        after = blend.error[output] * self.units.size[output]
        if not blend.share[output]:
            return f"The reservoirs added nothing clear, so {name} follows the linear model, with RMSE {before:.3g}."
        return f"The reservoirs cut the RMSE of {name} by {1 - after / before:.0%}, from {before:.3g} to {after:.3g}."
