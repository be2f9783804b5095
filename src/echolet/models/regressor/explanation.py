"""What a regressor has learned of each input: its worth, the response to its level, and the response to a pulse."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.fading import fading_mean
from echolet._support.text import listed
from echolet.charts.curves import Curves
from echolet.engine.scaling import Scaling
from echolet.engine.task import Readout
from echolet.models.regressor.inlet import Inlet
from echolet.models.regressor.position import open_loops
from echolet.models.regressor.probe import Probe
from echolet.reservoirs import Reservoir
from echolet.reservoirs.kernel import WIDTHS

_POINTS = 11  # of a response, at even quantiles
_DRAWN_POINTS = 8  # of one in a report, which fill a kernel's lanes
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
    floor: Array  # of each output
    _pulses: dict[tuple[int, int], Array] = field(default_factory=dict, init=False)  # by input and steps

    def importance(self, numbers: list[int] | None = None) -> pd.DataFrame:
        """Each input is moved by half the rows, in whole cycles, so it loses only what the calendar does not tell."""
        rows, inlet = self.probe.rows, self.inlet
        numbers = list(range(rows.shape[1])) if numbers is None else numbers
        period = max((1 / turn for turn in inlet.pace.turns if 2 / turn <= len(rows)), default=1)
        shift = round(len(rows) / 2 // period * period)

        def moved(number: int) -> Array:
            own, is_phase = rows.copy(), number >= inlet.channels
            own[:, number] = rows[:, number] + 0.5 if is_phase else np.roll(rows[:, number], shift)
            return own

        usual, *errors = map(self._error, self._runs(itertools.chain([rows], map(moved, numbers)), self.probe.judged))
        rises = [error / usual - 1 for error in errors]
        table = pd.DataFrame(rises, pd.Index([inlet.labels[number] for number in numbers], name="input"), self.outputs)
        return table.iloc[np.argsort(-table.mean(axis=1).to_numpy(), kind="stable")]

    def response(self, input: Any, points: int = _POINTS) -> pd.DataFrame:
        """The input keeps its quick changes, and its mean over the time in which it acts is held at each level.

        Rain that never stopped would be unlike anything that the model has seen.
        """
        number, rows = self._number(input), self.probe.rows
        values, span = rows[:, number], self._acting_time(number)
        means = values.mean() + fading_mean(values - values.mean(), span)
        levels = np.unique(np.quantile(means, np.linspace(_EDGE, 1 - _EDGE, points), method="nearest"))
        versions = np.repeat(rows[None], len(levels), axis=0)
        versions[:, :, number] = (values - means + levels[:, None]).clip(values.min(), values.max())
        warming, found = min(self.washout, len(rows) // 2), []
        for held, outputs in zip(versions, self._runs(versions, self.readout), strict=True):
            found.append([held[:, number].mean(), *np.maximum(outputs[warming:].mean(axis=0), self.floor)])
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
            means, changes = self.response(name, _DRAWN_POINTS).iloc[:, 0], self.pulse(name).iloc[:, 0]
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

    def _moves(self, number: int) -> bool:
        return any(np.ptp(record[:, number]) for record in self._records(self.probe.rows))

    def _runs(self, versions: Iterable[Array], readout: Readout) -> Iterator[Array]:
        """The outputs for each version of the probe's rows. They run side by side, a kernel's width at a time."""
        waiting = iter(versions)
        while batch := [self._scaled(rows) for rows in itertools.islice(waiting, WIDTHS[0])]:
            states = np.repeat(self.rest[None], len(batch), axis=0)
            records = self._records(np.dstack(batch))
            yield from np.hstack([open_loops(self.reservoir.network_, readout, states, own) for own in records])

    def _error(self, outputs: Array) -> Array:
        """NaN for an output that was not measured in these rows."""
        errors = pd.DataFrame(np.abs(outputs - self.probe.targets))
        return errors.sum(min_count=1).to_numpy() + 1e-300

    def _after_pulses(self, number: int, steps: int) -> Array:
        """The mean change of the outputs, (steps, outputs), for each unit of a pulse of one standard deviation."""
        record = max(self._records(self.probe.rows), key=len)
        inputs, steps = self._scaled(record), max(min(steps, len(record) // 2), 1)
        if (number, steps) in self._pulses:
            return self._pulses[number, steps]
        network = self.reservoir.network_
        firsts = np.linspace(len(record) // 4, len(record) - steps, _PULSES).astype(int)
        lanes, states = network.lanes(self.rest[None]), []
        for before in np.split(inputs, firsts)[:-1]:
            lanes.skip(before)
            states.append(lanes.states[0])
        usual = np.dstack([inputs[first : first + steps] for first in firsts])
        pulsed = usual.copy()
        pulsed[0, number] += 1
        outputs = open_loops(network, self.readout, np.array(states * 2), np.dstack([pulsed, usual]))
        changes = outputs[:_PULSES] - outputs[_PULSES:]
        self._pulses[number, steps] = changes.mean(axis=0) / self.scaling.size[number]
        return self._pulses[number, steps]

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
