"""Training an ensemble's members on a regressor's data. The engine calls each a lineage."""

import dataclasses
from typing import Any

import numpy as np
from scipy import sparse

from echolet._support.arrays import Array, Layout, Table
from echolet._support.threads import one_blas_thread
from echolet.data.dataset import Dataset, joined
from echolet.engine.assembly import Assembly
from echolet.engine.generations import Recipe, Rows
from echolet.engine.scaling import Scaling
from echolet.engine.sensing import Lineage, Size, heard_signals, train_lineage
from echolet.engine.task import Readout, washout_for
from echolet.models.regressor.ensemble import MemberSums
from echolet.models.regressor.inlet import Inlet
from echolet.models.regressor.pace import LONGEST_MEMORY, Pace
from echolet.reservoirs import Reservoir
from echolet.reservoirs.reservoir import Draw
from echolet.reservoirs.weights import Weights

_FRESH_RECORDS = 3  # from so many on, their starts are trained on too, as they will be met in use
_ROWS, _MOST_ROWS = 50_000, 200_000  # the latest, which shape the network. Earlier ones only join its readouts.
_MEASURED = 5000  # values that those should hold
_FEWEST_OF_EACH = 100  # values of an output that they must hold, if it has so many


class Material:
    """The data as an ensemble is trained on it: the *window* of its rows that shapes the network."""

    def __init__(self, given: Dataset, washout: Any) -> None:
        self.inlet = Inlet.of(given, Pace.of(given))
        self.whole, self.trail = self.inlet.complete(given)
        if washout is None and len(given.inputs) >= _FRESH_RECORDS:
            washout = 0
        self.washout = washout_for(washout, min(map(len, self.whole.inputs)))
        targets = trainable(self.whole, self.washout)
        if np.isnan(targets).all(axis=0).any():
            raise ValueError(f"y has no value after the washout of {self.washout}, so there is nothing to train on.")
        measured = np.flatnonzero(~np.isnan(targets).all(axis=1))
        stop = int(measured[-1]) + 1
        first = max(min(stop - _ROWS, measured[-_MEASURED:][0]), stop - _MOST_ROWS, measured[0])
        first = min(first, *(np.flatnonzero(~np.isnan(own))[-_FEWEST_OF_EACH:][0] for own in targets.T))
        self.earlier = int(first) if first > measured[0] else 0  # rows whose targets come before the window's
        begin = max(first - LONGEST_MEMORY, self.whole.starts[self.whole.starts <= first][-1])
        self.window, self.targets = _between(self.whole, begin, stop), targets[begin:stop].copy()
        self.targets[: first - begin] = np.nan


def trainable(data: Dataset, washout: int, age: int = 0) -> Array:
    """The targets, with NaN in the washout and where there is no weight. The first sequence is ``age`` steps old."""
    ages = np.concatenate([np.arange(len(table)) + age * (not place) for place, table in enumerate(data.targets)])
    return np.where(((ages >= washout) & (data.row_weights > 0))[:, None], joined(data.targets), np.nan)


def _between(data: Dataset, first: int, stop: int) -> Dataset:
    head = data.head(stop)

    def cut(tables: tuple[Table, ...]) -> tuple[Table, ...]:
        pairs = zip(tables, head.starts, strict=True)
        return tuple(table[max(first - start, 0) :] for table, start in pairs if start + len(table) > first)

    return Dataset(cut(head.targets), cut(head.inputs), None if head.weights is None else head.weights[first:])


class Lineages:
    """As many for each output. They are trained one by one, and the first do not depend on how many follow."""

    def __init__(self, material: Material, recipe: Recipe, size: Size, seed: Any) -> None:
        self.material, self.size = material, size
        data, inlet = material.window, material.inlet
        inputs = inlet.heard(joined(data.inputs))
        self.scaling, self.count = Scaling.of(inputs), 0
        self._assembly = Assembly(self.scaling.apply(inputs), data.starts, size.room(material.targets.shape[1]))
        moves = np.any([np.ptp(table.values[:, : inlet.channels], axis=0) > 0 for table in data.inputs], axis=0)
        lengths = np.diff([*data.starts, len(data)])
        usual_length = int(np.median(np.repeat(lengths, lengths)))
        self._signals = heard_signals(self._assembly, np.flatnonzero(moves), usual_length, size.filters)
        self._recipe, self._random = dataclasses.replace(recipe, units=size.units), np.random.default_rng(seed)
        self._outputs = [Scaling.of(own[~np.isnan(own), None]) for own in material.targets.T]
        self._rows = [
            Rows(inputs, scaling.apply(own), data.starts, data.weights)
            for scaling, own in zip(self._outputs, material.targets.T, strict=True)
        ]
        self._trained: list[list[Lineage]] = [[] for _ in self._outputs]

    def grown_to(self, count: int) -> "Lineages":
        with one_blas_thread():
            for random in self._random.spawn(max(count - self.count, 0)):
                for rows, trained in zip(self._rows, self._trained, strict=True):
                    trained.append(train_lineage(self._assembly, self._signals, rows, self._recipe, random))
                self.count += 1
        return self

    @property
    def held_out(self) -> Array:
        """Each lineage's estimates, (lineages, rows, outputs)."""
        each = [[own.training.held_out for own in trained] for trained in self._trained]
        return np.dstack([scaling.undo(np.array(own)) for scaling, own in zip(self._outputs, each, strict=True)])

    @property
    def last_blocks(self) -> Array:
        """For each output, the first row from which on the judged readout has seen no target."""
        return np.array([trained[0].training.last_block for trained in self._trained])

    def joined(self) -> tuple[Reservoir, Array, tuple[MemberSums, ...], Readout]:
        """The one network, its state of rest, the sums of its readouts, and the judged readout."""
        network = self._assembly.assembled(
            np.concatenate([own.units.ravel() for each in self._trained for own in each])
        )
        units, channels = network.input.shape
        given = {"weights": network.recurrent, "input_weights": sparse.csr_array(network.input), "bias": network.bias}
        reservoir = Reservoir(units, leak_rate=network.leaks.tolist(), **given)
        reservoir.fitted_ = Draw(Weights(network.recurrent, network.input, network.bias), Layout(False, None))
        members, judged = [], np.zeros((len(self._outputs), 1 + units + channels))
        for output, (scaling, trained) in enumerate(zip(self._outputs, self._trained, strict=True)):
            centre, size = float(scaling.centre[0]), float(scaling.size[0])
            unit_weight = float(self.material.window.row_weights[~np.isnan(self._rows[output].target)].mean())
            for training, numbers in trained:
                places = np.searchsorted(network.kept, numbers)
                for own, (sums, ridge) in zip(places, training.sums, strict=True):
                    columns = np.append(own, units + np.arange(channels))
                    factors = np.append(np.ones(len(own)), training.spread)
                    triangle = MemberSums.packed(sums)
                    members.append(MemberSums(triangle, columns, factors, ridge, output, centre, size, unit_weight))
                unseen, share = training.without_last, size / self.count
                judged[output, 0] += share * unseen.intercept + centre / self.count
                judged[output, 1 + places] = share * unseen.coef
                judged[output, 1 + units :] += share * unseen.linear[:channels]
        return reservoir, network.rest, tuple(members), Readout.of(judged)
