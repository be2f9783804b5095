"""What a regressor has learned of each input: its worth, the response to its level, and the response to a pulse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from echolet._support.arrays import Array
from echolet._support.text import listed
from echolet.charts.curves import Curves
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.models.regressor.inlet import Inlet
from echolet.models.regressor.position import open_loop
from echolet.models.regressor.probe import Probe
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import Lanes

_POINTS = 11  # of a response, at even quantiles
_EDGE = 0.02  # the share of the values beyond either end of those
_PULSES = 8  # at even times, so that they fall in all seasons
_LONGEST_PULSE = 1000  # steps that its response is followed for
_SHOWN = 0.98  # of the response's size, which its curve holds unless a length is given
_SHORTEST_SHOWN = 10
_MEASURED, _DRAWN = 12, 4  # inputs whose importance a report gives, and whose responses
_NEGLIGIBLE = 0.005  # an importance


@dataclass(frozen=True)
class Explanation:
    probe: Probe
    inlet: Inlet
    scaling: Scaling
    reservoir: Reservoir
    rest: Array
    readout: Readout
    washout: int
    outputs: list[str]

    def importance(self, numbers: list[int] | None = None) -> pd.DataFrame:
        """Each input is moved by half the rows, in whole cycles, so it loses only what the calendar does not tell."""
        rows, inlet = self.probe.rows, self.inlet
        numbers = list(range(rows.shape[1])) if numbers is None else numbers
        period = max((1 / turn for turn in inlet.pace.turns if 2 / turn <= len(rows)), default=1)
        shift, usual, rises = round(len(rows) / 2 // period * period), self._error(rows), []
        for number in numbers:
            moved = rows.copy()
            is_phase = number >= inlet.channels
            moved[:, number] = rows[:, number] + 0.5 if is_phase else np.roll(rows[:, number], shift)
            rises.append(self._error(moved) / usual - 1)
        table = pd.DataFrame(rises, pd.Index([inlet.labels[number] for number in numbers], name="input"), self.outputs)
        return table.iloc[np.argsort(-table.mean(axis=1).to_numpy(), kind="stable")]

    def response(self, input: Any) -> pd.DataFrame:
        """The input keeps its quick changes, and its mean over the time in which it acts is held at each level.

        Rain that never stopped would be unlike anything that the model has seen.
        """
        number, rows = self._number(input), self.probe.rows
        values, span = rows[:, number], self._acting_time(number)
        means = values.mean() + lfilter([1 / span], [1, 1 / span - 1], values - values.mean())
        levels = np.unique(np.quantile(means, np.linspace(_EDGE, 1 - _EDGE, _POINTS), method="nearest"))
        found = []
        for level in levels:
            held = rows.copy()
            held[:, number] = (values - means + level).clip(values.min(), values.max())
            outputs = self._run(held, self.readout)[min(self.washout, len(rows) // 2) :]
            found.append([held[:, number].mean(), *outputs.mean(axis=0)])
        table = pd.DataFrame(found).groupby(0).mean()
        return table.set_axis(self.outputs, axis=1).rename_axis(self.inlet.labels[number])

    def pulse(self, input: Any, steps: int | None = None) -> pd.DataFrame:
        changes = self._after_pulses(self._number(input), steps or _LONGEST_PULSE)
        if steps and steps > len(changes):
            raise ValueError(
                f"steps={steps} is more than the {len(changes):,} that the rows which the model kept allow."
            )
        if steps is None:
            sizes = np.abs(changes).sum(axis=1).cumsum()
            changes = changes[: max(np.searchsorted(sizes, _SHOWN * sizes[-1]) + 1, _SHORTEST_SHOWN)]
        return pd.DataFrame(changes, pd.RangeIndex(len(changes), name="steps after"), self.outputs)

    def curves(self) -> list[Curves]:
        """The importance of the inputs, and the first output's responses to those that matter most."""
        labels = self.inlet.labels
        rises = self.importance(self._likeliest()[:_MEASURED]).mean(axis=1)
        note = "How far the error on held-out rows rises when an input is taken from another time."
        note += f" These are {_MEASURED} of {len(labels):,}." * (len(labels) > _MEASURED)
        axes = "Input", "Rise of the error, %"
        curves = [Curves("What each input is worth", note, axes, rises.index, {"rise": 100 * rises.to_numpy()})]
        given = labels[: self.inlet.channels]
        for name in [name for name in rises.index[rises > _NEGLIGIBLE] if name in given][:_DRAWN]:
            means, changes = self.response(name).iloc[:, 0], self.pulse(name).iloc[:, 0]
            note = "The mean output, had this input's level been each value while all else ran as it did."
            curves.append(
                Curves(f"Response to {name}", note, (name, means.name), means.index, {"mean": means.to_numpy()})
            )
            if self._moves(given.index(name)):
                note, axes = "For each unit more of this input at one step.", ("Steps after", f"Change in {means.name}")
                curves.append(Curves(f"A pulse of {name}", note, axes, changes.index, {"change": changes.to_numpy()}))
        return curves

    def _number(self, input: Any) -> int:
        labels = self.inlet.labels[: self.inlet.channels]
        if str(input) in labels:
            return labels.index(str(input))
        if input in range(len(labels)):
            return int(input)
        raise ValueError(f"{input!r} is not a column of X, which has {listed(labels)}.")

    def _records(self, rows: Array) -> list[Array]:
        return np.split(rows, self.probe.starts[1:])

    def _scaled(self, rows: Array) -> Array:
        return self.scaling.apply(self.inlet.heard(rows))

    def _lanes(self) -> Lanes:
        return self.reservoir.network_.lanes(self.rest[None])

    def _moves(self, number: int) -> bool:
        return any(np.ptp(record[:, number]) for record in self._records(self.probe.rows))

    def _run(self, rows: Array, readout: Readout) -> Array:
        return np.vstack([open_loop(self._lanes(), readout, own) for own in self._records(self._scaled(rows))])

    def _error(self, rows: Array) -> Array:
        """NaN for an output that was not measured in these rows."""
        errors = pd.DataFrame(np.abs(self._run(rows, self.probe.judged) - self.probe.targets))
        return errors.sum(min_count=1).to_numpy() + 1e-300

    def _after_pulses(self, number: int, steps: int) -> Array:
        """The mean change of the outputs, (steps, outputs), for each unit of a pulse of one standard deviation."""
        record = max(self._records(self.probe.rows), key=len)
        inputs, steps = self._scaled(record), max(min(steps, len(record) // 2), 1)
        network, readout = self.reservoir.network_, self.readout
        usual, lanes, done, changes = open_loop(self._lanes(), readout, inputs), self._lanes(), 0, []
        for first in np.linspace(len(record) // 4, len(record) - steps, _PULSES).astype(int):
            lanes.skip(inputs[done:first])
            pulsed, done = inputs[first : first + steps].copy(), first
            pulsed[0, number] += 1
            changes.append(open_loop(network.lanes(lanes.states), readout, pulsed) - usual[first : first + steps])
        return np.mean(changes, axis=0) / self.scaling.size[number]

    def _acting_time(self, number: int) -> float:
        """One more than the steps after which half of a pulse's response has passed. For a constant, 1."""
        if not self._moves(number):
            return 1.0
        sizes = np.abs(self._after_pulses(number, _LONGEST_PULSE)).sum(axis=1).cumsum()
        return float(np.searchsorted(sizes, sizes[-1] / 2) + 1)

    def _likeliest(self) -> list[int]:
        """The columns of a filled row: the calendar's first, and then by how strongly the readout's units hear them."""
        count = self.inlet.channels
        reservoir, coef = self.reservoir, np.abs(self.readout.coef).sum(axis=0)
        units, incoming = len(reservoir.bias_), np.abs(reservoir.input_weights_)
        heard = coef[:units] @ (incoming + abs(reservoir.weights_) @ incoming)
        return [*range(count, len(self.inlet.labels)), *np.argsort(-heard[:count], kind="stable").tolist()]
