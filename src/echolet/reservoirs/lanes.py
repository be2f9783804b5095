"""A batch of reservoirs that share their weights, laid out for the kernel."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from echolet._support.arrays import Array
from echolet._support.limits import check_memory
from echolet.reservoirs import kernel
from echolet.reservoirs.activations import Activation, Callback, KernelActivation
from echolet.reservoirs.node import Node
from echolet.reservoirs.node_calls import NodeCalls
from echolet.reservoirs.weights import Weights

_BAND = 2560  # values of z that fit a first-level cache, with room to spare
_DENSE = 0.3  # the share of links from which one lane is quicker with the zeros multiplied too
_LINKS_PER_BAND = 16  # with fewer links a row, revisiting the row costs more than the cache saves


@dataclass(frozen=True)
class Gains:
    """What may differ between the lanes of a batch."""

    recurrent: float
    leak: float | tuple[float, ...]  # one value, or one for each of so many equal runs of units
    input: float | tuple[float, ...]  # one value, or one a channel
    bias: float
    upward: float = 1.0  # between layers
    learned: Array | None = field(default=None, compare=False)  # (2, units): plasticity's slopes and offsets
    node: tuple[float, ...] = ()  # the numbers among a node equation's parameters

    def leaks(self, units: int) -> Array:
        return np.repeat(self.leak, units // np.size(self.leak))


class Wiring:
    """The matrix [W | W_in | b | upward] in groups of rows of like length, their links interleaved.

    A wide matrix is cut into bands of columns, taken in turn. A row's links stay in column order throughout, so the
    layout changes no sum.
    """

    def __init__(self, weights: Weights, activation: Activation | Node) -> None:
        self.units, self.channels = weights.input.shape  # ``channels`` counts the fed ones too
        self.activation = activation
        self.node_calls = NodeCalls(activation, weights) if isinstance(activation, Node) else None
        self.fed = weights.fed
        self.architecture = weights.architecture
        layers, past = self.architecture.layers, self.architecture.span * self.channels
        self.state_size = self.units + past
        self.features = self.architecture.features(self.units, self.channels)  # the width of what is recorded
        self.plain = layers == 1 and not past and not self.architecture.squares
        self._size = size = self.units // layers
        # Room for one spare row, which completes short groups, and for a whole number of chunks at any width.
        self.layer_rows = padded_rows(size)
        start = layers * self.layer_rows
        self.padded = start + past
        own = (self.layer_rows * np.arange(layers)[:, None] + np.arange(size)).ravel()
        self.places = np.concatenate([own, np.arange(start, self.padded)])  # the state's rows in the kernel's x
        self._weights = weights
        self._dense = weights.recurrent.nnz > _DENSE * self.units * size
        self._links: dict[int, tuple[Array, ...]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """The layout belongs to the kernel of the day, so a pickle holds only the weights."""
        return Wiring, (self._weights, self.activation)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only pickles of format 1 have a state."""
        Wiring.__init__(self, state["_weights"], "tanh" if state["squash"] else "linear")

    def links(self, lanes: int) -> tuple[Array, ...]:
        """The rows, bounds, columns and values of the groups, then the tiles of a dense W for a single lane.

        Rows and columns are given as places in the flat arrays of so many lanes.
        """
        if lanes not in self._links:
            if lanes == 1 and self._dense:
                self._links[lanes] = self._tiled()
            else:
                self._links[lanes] = *self._groups(self._weights.recurrent, lanes), np.empty((0, 0, kernel.CHUNK))
        return self._links[lanes]

    def _tiled(self) -> tuple[Array, ...]:
        size, recurrent = self._size, self._weights.recurrent
        tiles = aligned(self.architecture.layers, self.layer_rows // kernel.CHUNK, size, kernel.CHUNK)
        for layer, own in enumerate(tiles):
            units = slice(layer * size, (layer + 1) * size)
            block = np.pad(recurrent[units, units].toarray(), ((0, self.layer_rows - size), (0, 0)))
            own[:] = block.reshape(-1, kernel.CHUNK, size).swapaxes(1, 2)
        return *self._groups(sparse.csr_array(recurrent.shape), 1), tiles.reshape(-1, size, kernel.CHUNK)

    def _entries(self, recurrent: sparse.csr_array) -> tuple[Array, ...]:
        """The unit, the row of z and the weight of every link."""
        weights = self._weights

        def of(matrix: sparse.csr_array, first: int) -> tuple[Array, ...]:
            units = np.arange(self.units).repeat(np.diff(matrix.indptr))
            return units, first + self.places[matrix.indices], matrix.data

        feed = np.column_stack([weights.input, weights.bias])
        fed, channel = (feed * (self.node_calls is None)).nonzero()  # a node gets its drive apart from the rest
        blocks = [of(recurrent, 0), (fed, self.padded + channel, feed[fed, channel])]
        if weights.upward is not None:
            blocks.append(of(weights.upward, self.padded + feed.shape[1]))
        return tuple(map(np.concatenate, zip(*blocks, strict=True)))

    def _groups(self, recurrent: sparse.csr_array, lanes: int) -> tuple[Array, ...]:
        size, group = self._size, kernel.group_rows(lanes)
        unit, column, value = self._entries(recurrent)
        bands = max(1, min(-(-size * lanes // _BAND), len(unit) // max(self.units, 1) // _LINKS_PER_BAND))
        height = -(-size // group) * group
        layer, row = np.divmod(unit, max(size, 1))
        band = np.clip((column - layer * self.layer_rows) * bands // max(size, 1), 0, bands - 1)
        line = (layer * bands + band) * height + row  # each layer's bands stand one below another
        first_rows = self.layer_rows * np.arange(self.architecture.layers).repeat(bands)
        counts = np.bincount(line, minlength=len(first_rows) * height).reshape(len(first_rows), height)
        order, bounds, places = _interleaved(counts, group)
        links = np.argsort(line * (column.max(initial=0) + 1) + column, kind="stable")
        # A filler link has weight zero and reads the spare row, which is zero too.
        columns, values = np.full((bounds[-1], group), size * lanes, np.uint32), aligned(bounds[-1], group)
        columns.reshape(-1)[places], values.reshape(-1)[places] = column[links] * lanes, value[links]
        rows = (first_rows[:, None] + np.minimum(order, size)) * lanes
        return rows.astype(np.uint32).reshape(-1, group), bounds, columns, values

    @functools.cached_property
    def tables(self) -> tuple[Array, Array, Array, Array]:
        """The shifts, arrivals, copies and products of ``kernel.Parts``."""
        past = self.places[self.units :]
        older, newest = past[self.channels :][::-1], past[: self.channels]
        copies, products = self.architecture.feature_tables(self.units, self.channels)
        copies[:, 1] = self.places[copies[:, 1]]
        arrivals = np.column_stack([newest, self.padded + np.arange(len(newest))])
        return np.column_stack([older, older - self.channels]), arrivals, copies, products


def _interleaved(counts: Array, group: int) -> tuple[Array, Array, Array]:
    """Given the links (bands, rows): each band's rows by length, the groups' bounds, and each link's place."""
    order = np.argsort(-counts, axis=1, kind="stable")
    bounds = np.append(0, np.take_along_axis(counts, order[:, ::group], 1).cumsum(dtype=np.int64))
    rank = (np.argsort(order, axis=1) + counts.shape[1] * np.arange(len(counts))[:, None]).ravel()
    counts = counts.ravel()
    first = (bounds[rank // group] + counts - counts.cumsum()) * group + rank % group
    return order, bounds, first.repeat(counts) + group * np.arange(counts.sum())


def padded_rows(rows: int) -> int:
    return (rows // kernel.CHUNK + 1) * kernel.CHUNK


def full_batches(count: int, widest: int = kernel.WIDTHS[0]) -> Iterator[slice]:
    """Cut ``count`` items into batches that each fill a kernel width, so that no lane runs empty."""
    start = 0
    while start < count:
        width = next(w for w in kernel.WIDTHS if w <= min(count - start, max(widest, 1)))
        yield slice(start, start + width)
        start += width


def aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + 8)
    skip = -raw.ctypes.data % 64 // 8
    return raw[skip : skip + size].reshape(shape)


class Lanes:
    """The running states of one batch, at rest unless ``states`` (lanes, units) is given.

    With a ``rule``, a rate and a variance, the units learn by intrinsic plasticity as they run.
    """

    def __init__(
        self, wiring: Wiring, gains: Sequence[Gains], states: Array | None = None, rule: tuple[float, float] = (0, 1)
    ) -> None:
        self.wiring, self.count = wiring, len(gains)
        if self.count not in kernel.WIDTHS:
            raise ValueError(f"A batch of {self.count} lanes has no kernel: the widths are {kernel.WIDTHS}.")
        *links, tiles = wiring.links(self.count)
        uniform = not rule[0] and all(gain.learned is None and np.isscalar(gain.leak) for gain in gains)
        plain = wiring.plain and uniform and not len(tiles)
        self._x, total = (aligned(wiring.padded, self.count) for _ in range(2))
        self._seen = self._x if plain else aligned(padded_rows(wiring.features), self.count)
        self._shift, self._parts = aligned(*self._seen.shape), None if plain else self._assemble(gains, rule, tiles)
        z = aligned(wiring.padded * (1 if plain else 2) + wiring.channels + 1, self.count)
        leak, recurrent = aligned(kernel.CHUNK), aligned(kernel.CHUNK)
        input_gain = np.empty((wiring.channels, self.count))
        for lane, gain in enumerate(gains):
            leak[lane :: self.count], recurrent[lane :: self.count] = gain.leak if plain else 0, gain.recurrent
            input_gain[:, lane], z[wiring.padded + wiring.channels, lane] = gain.input, gain.bias
        if states is not None:
            self._x[wiring.places] = states.T
            z[: wiring.padded] = self._x * recurrent[: self.count]
        self.activation = KernelActivation(self._activation(gains, total, z))
        fixed = tuple(links), wiring.features, wiring.places, self.activation.number, leak, recurrent, input_gain
        self.machine = *fixed, total, self._x, z, self._seen, self._parts

    def _activation(self, gains: Sequence[Gains], total: Array, z: Array) -> str | Callback:
        wiring = self.wiring
        if wiring.node_calls:
            heard = z[wiring.padded : wiring.padded + wiring.channels + 1]
            return wiring.node_calls.callback([gain.node for gain in gains], total, self._x, heard)
        return (
            Callback.of_activation(wiring.activation, total) if callable(wiring.activation) else str(wiring.activation)
        )

    def _assemble(self, gains: Sequence[Gains], rule: tuple[float, float], tiles: Array) -> kernel.Parts:
        wiring, rows = self.wiring, self.wiring.places[: self.wiring.units]
        leak, slope, offset = (aligned(wiring.padded, self.count) for _ in range(3))
        slope[:], upward = 1.0, aligned(kernel.CHUNK)
        for lane, gain in enumerate(gains):
            leak[rows, lane], upward[lane :: self.count] = gain.leaks(len(rows)), gain.upward
            if gain.learned is not None:
                slope[rows, lane], offset[rows, lane] = gain.learned
        layers, chunks = wiring.architecture.layers, wiring.layer_rows * self.count // kernel.CHUNK
        of_units = leak, slope, offset, upward, np.array(rule, float)
        return kernel.Parts(layers, chunks, *of_units, *wiring.tables, tiles, wiring.units // layers)

    @property
    def states(self) -> Array:
        """All that is needed to resume, as (lanes, units)."""
        return self._x[self.wiring.places].T.copy()

    @property
    def learned(self) -> Array:
        """The slopes and the offsets under a rule, as (lanes, 2, units)."""
        assert self._parts is not None
        rows = self.wiring.places[: self.wiring.units]
        return np.stack([self._parts.slope[rows].T, self._parts.offset[rows].T], axis=1)

    @property
    def features(self) -> Array:
        """What a readout sees of the present states, as (lanes, features)."""
        if self._parts is not None:
            self.skip(np.empty((0, self.wiring.channels)))
        return self._seen[: self.wiring.features].T.copy()

    def measure_from_here(self) -> None:
        """Record later features relative to the present ones."""
        self._shift[: self.wiring.features] = self.features.T

    def record(
        self,
        inputs: Array,
        slots: Array,
        out: Array,
        column: int = 0,
        restart: Array | None = None,
        noise: Array | None = None,
    ) -> None:
        """Feed ``inputs``, and write each step's features to row ``slots[step]`` of ``out`` (lanes, rows, columns).

        ``inputs`` (steps, channels) and ``restart`` may both have a last axis, which gives each lane its own.
        ``noise`` (steps, wiring.state_size) is added to every lane's state after each step, before it is recorded.
        """
        if noise is not None and noise.shape != (len(inputs), self.wiring.state_size):
            raise ValueError(f"The noise has the shape {noise.shape}, not {(len(inputs), self.wiring.state_size)}.")
        noise = np.empty((0, 0)) if noise is None else np.require(noise, np.float64, ["C", "W"])
        if inputs.shape[1] != self.wiring.channels:
            raise ValueError(f"The input has {inputs.shape[1]} channels, but the weights take {self.wiring.channels}.")
        if inputs.ndim == 2:
            inputs, restart = inputs[..., None], None if restart is None else restart[:, None]
        restart = np.zeros((len(inputs), inputs.shape[2]), bool) if restart is None else restart
        # Any other kind of array would be compiled for anew.
        inputs, restart = np.require(inputs, np.float64, ["C", "W"]), np.require(restart, bool, ["C", "W"])
        kernel.drive(self.machine, inputs, restart, noise, slots, self._shift, out, column)
        self.activation.reraise()

    def skip(self, inputs: Array, restart: Array | None = None, noise: Array | None = None) -> None:
        self.record(inputs, np.full(len(inputs), -1), np.empty((self.count, 0, 0)), restart=restart, noise=noise)

    def run(self, inputs: Array) -> Array:
        """The features after each step, as (lanes, steps, features)."""
        shape = self.count, len(inputs), self.wiring.features
        check_memory(8 * math.prod(shape), "Holding the states of every step", "Feed a stream in pieces.")
        out = np.empty(shape)
        self.record(inputs, np.arange(len(inputs)), out)
        return out


class Network(NamedTuple):
    """One reservoir, ready to run: a draw of the weights and its multipliers."""

    wiring: Wiring
    gains: Gains

    def lanes(self, states: Array | None = None) -> Lanes:
        """A lane for each of the ``states``, or else one at rest."""
        return Lanes(self.wiring, [self.gains] * (1 if states is None else len(states)), states)

    def features_at(
        self, drive: Array, times: Array, restart: Array | None = None, state: Array | None = None
    ) -> Array:
        """The features at these rising steps, from rest or from a ``state``."""
        slots, features = np.full(times[-1] + 1, -1), np.empty((1, len(times), self.wiring.features))
        slots[times] = np.arange(len(times))
        self.lanes(None if state is None else state[None]).record(drive[: len(slots)], slots, features, 0, restart)
        return features[0]

    def states_at(self, features: Array, drive: Array, times: Array) -> Array:
        """The whole states at these steps of one sequence, given their features."""
        wiring = self.wiring
        steps = times[:, None] - np.arange(wiring.architecture.span)
        past = drive[np.maximum(steps, 0)] * (steps >= 0)[..., None] * np.asarray(self.gains.input)
        past = past.reshape(len(times), wiring.state_size - wiring.units)
        return np.column_stack([features[:, : wiring.units], past])
