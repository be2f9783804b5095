"""A batch of reservoirs that share their weights, laid out for the kernel."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from echolet._arrays import Array
from echolet.reservoirs import kernel
from echolet.reservoirs.weights import Weights

_BAND = 160  # columns whose 16-lane rows fit a first-level cache, with room to spare
_LINKS_PER_BAND = 16  # with fewer links a row, revisiting the row costs more than the cache saves


@dataclass(frozen=True)
class Gains:
    """What may differ between the lanes of a batch. ``input`` is one value, or one a channel."""

    recurrent: float
    leak: float
    input: float | tuple[float, ...]
    bias: float


@dataclass(frozen=True)
class Feedback:
    """Linear readouts that predict the next input, one for each entry of the first axis."""

    intercept: Array  # (runs, channels)
    state_coef: Array  # (runs, channels, units)
    lag_coef: Array  # (runs, channels, lags, channels)
    lags: Array  # rising, from 0 for the last known row
    differenced: bool


class Wiring:
    """The matrix [W | W_in | b] in groups of ``kernel.ROWS`` rows of like length, their links interleaved.

    A wide matrix is cut into bands of columns, taken in turn. A row's links stay in column order throughout, so the
    layout changes no sum.
    """

    def __init__(self, weights: Weights, squash: bool) -> None:
        self.units, self.channels = weights.input.shape
        self.squash, self.fed = squash, weights.fed  # ``channels`` counts the fed ones too
        self.features = self.units  # the width of what is recorded
        # Room for one spare row, which completes short groups, and for a whole number of chunks at any width.
        self.padded = (self.units // kernel.CHUNK + 1) * kernel.CHUNK
        gap = sparse.csr_array((self.units, self.padded - self.units))
        feed = sparse.csr_array(np.column_stack([weights.input, weights.bias]))
        matrix = sparse.hstack([weights.recurrent, gap, feed], format="csr")
        bands = max(1, min(-(-self.units // _BAND), matrix.nnz // max(self.units, 1) // _LINKS_PER_BAND))
        edges = np.linspace(0, matrix.shape[1], bands + 1).astype(int)
        parts = [self._interleave(matrix[:, a:b], a) for a, b in itertools.pairwise(edges)]
        rows, lengths, columns, values = (np.concatenate(part) for part in zip(*parts, strict=True))
        self.links = rows, np.concatenate([[0], np.cumsum(lengths)]), columns, values

    def _interleave(self, band: sparse.csr_array, first_column: int) -> tuple[Array, Array, Array, Array]:
        band.sort_indices()
        counts = np.diff(band.indptr)
        order = np.argsort(-counts, kind="stable")
        lengths = counts[order][:: kernel.ROWS].astype(np.int64)
        rows = np.full(len(lengths) * kernel.ROWS, self.units, np.uint32)
        rows[: self.units] = order
        rank = np.repeat(np.argsort(order), counts)
        depth = np.arange(band.nnz) - np.repeat(band.indptr[:-1], counts)
        place = (np.cumsum(lengths) - lengths)[rank // kernel.ROWS] + depth, rank % kernel.ROWS
        # A filler link has weight zero and reads the spare row, which is zero too.
        columns = np.full((lengths.sum(), kernel.ROWS), self.units, np.uint32)
        values = np.zeros(columns.shape)
        columns[place], values[place] = band.indices + first_column, band.data
        return rows.reshape(-1, kernel.ROWS), lengths, columns, values


def full_batches(count: int, widest: int = kernel.WIDTHS[0]) -> Iterator[slice]:
    """Cut ``count`` items into batches that each fill a kernel width, so that no lane runs empty."""
    start = 0
    while start < count:
        width = next(w for w in kernel.WIDTHS if w <= min(count - start, max(widest, 1)))
        yield slice(start, start + width)
        start += width


def _aligned(*shape: int) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    raw = np.zeros(size + 8)
    skip = -raw.ctypes.data % 64 // 8
    return raw[skip : skip + size].reshape(shape)


class Lanes:
    """The running states of one batch, at rest unless ``states`` (lanes, units) is given."""

    def __init__(self, wiring: Wiring, gains: Sequence[Gains], states: Array | None = None) -> None:
        self.wiring, self.count = wiring, len(gains)
        if self.count not in kernel.WIDTHS:
            raise ValueError(f"A batch of {self.count} lanes has no kernel: the widths are {kernel.WIDTHS}.")
        self._x, self._shift, total = (_aligned(wiring.padded, self.count) for _ in range(3))
        z = _aligned(wiring.padded + wiring.channels + 1, self.count)
        leak, recurrent = _aligned(kernel.CHUNK), _aligned(kernel.CHUNK)
        input_gain = np.empty((wiring.channels, self.count))
        for lane, gain in enumerate(gains):
            leak[lane :: self.count], recurrent[lane :: self.count] = gain.leak, gain.recurrent
            input_gain[:, lane], z[-1, lane] = gain.input, gain.bias
        if states is not None:
            self._x[: wiring.units] = states.T
            z[: wiring.padded] = self._x * recurrent[: self.count]
        self.machine = wiring.links, wiring.units, wiring.squash, leak, recurrent, input_gain, total, self._x, z

    @property
    def states(self) -> Array:
        return self._x[: self.wiring.units].T.copy()

    @property
    def features(self) -> Array:
        """What a readout sees of the present states, as (lanes, features)."""
        out = np.empty((self.wiring.features, self.count))
        kernel.features(self.machine, out)
        return out.T.copy()

    def measure_from_here(self) -> None:
        """Record later states relative to the present ones."""
        self._shift[:] = self._x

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

        ``noise`` (steps, wiring.units) is added to every lane's state after each step, before it is recorded.
        """
        if noise is not None and noise.shape != (len(inputs), self.wiring.units):
            raise ValueError(f"The noise has the shape {noise.shape}, not {(len(inputs), self.wiring.units)}.")
        noise = np.empty((0, 0)) if noise is None else np.require(noise, np.float64, ["C", "W"])
        if inputs.shape[1] != self.wiring.channels:
            raise ValueError(f"The input has {inputs.shape[1]} channels, but the weights take {self.wiring.channels}.")
        restart = np.zeros(len(inputs), bool) if restart is None else restart
        inputs = np.require(inputs, np.float64, ["C", "W"])  # any other kind of array would be compiled for anew
        kernel.drive(self.machine, inputs, restart, noise, slots, self._shift, out, column)

    def skip(self, inputs: Array, restart: Array | None = None, noise: Array | None = None) -> None:
        self.record(inputs, np.full(len(inputs), -1), np.empty((self.count, 0, 0)), restart=restart, noise=noise)

    def run(self, inputs: Array) -> Array:
        """The features after each step, as (lanes, steps, features)."""
        out = np.empty((self.count, len(inputs), self.wiring.features))
        self.record(inputs, np.arange(len(inputs)), out)
        return out


def free_runs(wiring: Wiring, gains: Gains, states: Array, recent: Array, feedback: Feedback, steps: int) -> Array:
    """Let one reservoir feed on its own predictions, from many starts or with many readouts at once.

    Run i starts from ``states[i]``, which has already seen the last row of ``recent[i]`` (``lags[-1] + 1``, channels).
    Returns (runs, steps, channels).
    """
    runs, known, channels = recent.shape
    out = np.empty((runs, steps, channels))
    for batch in full_batches(runs):
        lanes = Lanes(wiring, [gains] * (batch.stop - batch.start), states[batch])
        state_coef = _aligned(channels, wiring.padded, lanes.count)
        state_coef[:, : wiring.units] = np.moveaxis(feedback.state_coef[batch], 0, -1)
        lag_coef, intercept = (np.moveaxis(a[batch], 0, -1).copy() for a in (feedback.lag_coef, feedback.intercept))
        series = np.empty((known + steps, channels, lanes.count))
        series[:known] = np.moveaxis(recent[batch], 0, -1)
        kernel.free_run(lanes.machine, state_coef, lag_coef, feedback.lags, intercept, feedback.differenced, series)
        out[batch] = np.moveaxis(series[known:], -1, 0)
    return out
