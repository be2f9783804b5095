"""Drawing a reservoir's random matrices, before any multiplier is applied."""

import copy
import functools
import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from echolet._support.arrays import Array
from echolet._support.threads import one_blas_thread
from echolet.reservoirs.activations import Activation
from echolet.reservoirs.architecture import Architecture
from echolet.reservoirs.functions import name_of
from echolet.reservoirs.node import Node, drawn_by
from echolet.reservoirs.radius import spectral_radius
from echolet.reservoirs.topologies import TOPOLOGIES, Generator, Graph

MAX_UNITS = 20_000
LINKS = 10  # that a unit has by default from its own reservoir, and from the layer below
_BYTES_PER_LINK = 120
_KEPT_DRAWS, _KEPT_BYTES = 32, 2**20


@dataclass(frozen=True)
class Given:
    """A user's matrix, which is compared and hashed by its content."""

    matrix: sparse.csr_array = field(compare=False, repr=False)
    digest: str

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Given":
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        content = np.concatenate([matrix.shape, matrix.indptr, matrix.indices, matrix.data])
        return cls(matrix, hashlib.sha256(content.tobytes()).hexdigest())


def given_matrix(name: str, value: Any, shape: tuple[int, ...] | None = None) -> Given:
    """Without a ``shape``, any square one will do. An axis of length 1 may be left out."""
    try:
        array = value if sparse.issparse(value) else np.asarray(value)
    except ValueError:  # rows of unequal length
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of real numbers, and this {type(value).__name__} is not one.")
    if shape is None:
        if array.ndim != 2 or array.shape[0] != array.shape[1] or not 0 < array.shape[0] <= MAX_UNITS:
            raise ValueError(f"{name} has the shape {array.shape}. It must be square, of 1 to {MAX_UNITS:,} rows.")
        shape = array.shape
    elif [n for n in array.shape if n != 1] != [n for n in shape if n != 1]:
        raise ValueError(f"{name} has the shape {array.shape}, but the units and the input's channels need {shape}.")
    matrix = sparse.csr_array(array.reshape((shape[0], math.prod(shape[1:]))), dtype=float, copy=True)
    if not np.isfinite(matrix.data).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    return Given.of(matrix)


@dataclass(frozen=True)
class Blueprint:
    """The parameters that change the matrices or the kernel. Reservoirs that agree on them can share a batch."""

    graph: Graph
    topology: str | Given | Callable[..., Any] = field(hash=False)  # a user's callable object may have no hash
    input_connectivity: float
    input_distribution: str
    unit_radius: bool  # W is scaled to radius 1; otherwise its entries keep deviation 1, or stay as given
    activation: Activation | Node = field(hash=False)
    fed: int  # input channels past the user's, for outputs that are fed back
    architecture: Architecture
    input: Given | None
    bias: Given | None
    inputs_per_unit: int | None = None

    @property
    def units(self) -> int:
        """Of all the layers and parallel reservoirs together."""
        return self.graph.units * self.architecture.layers * self.architecture.parallel

    def weight_bytes(self, channels: int) -> float:
        """About the most memory that drawing the weights and laying them out takes."""
        if isinstance(self.topology, Given):
            links = self.topology.matrix.nnz / self.graph.units
        elif callable(self.topology):
            links = LINKS  # nothing is known of them yet
        else:
            links = self.graph.units * (1 if TOPOLOGIES[self.topology].dense else self.graph.connectivity)
        return _BYTES_PER_LINK * self.units * (links + channels)

    def features(self, channels: int) -> int:
        return self.architecture.features(self.units, channels + self.fed)


@dataclass(frozen=True)
class Weights:
    recurrent: sparse.csr_array  # (units, units), with a block for each reservoir
    input: Array  # (units, channels)
    bias: Array  # (units,)
    fed: int = 0  # the last channels of ``input`` that carry outputs fed back
    architecture: Architecture = field(default_factory=Architecture)
    upward: sparse.csr_array | None = None  # (units, units), from each layer to the next
    learned: Array | None = None  # (2, units): the slopes and the offsets from plasticity
    drawn: dict[str, Array] = field(default_factory=dict)  # the arrays among a node equation's parameters

    def __post_init__(self) -> None:
        units = len(self.bias)
        shapes = self.recurrent.shape, self.input.shape, self.bias.shape
        if shapes != ((units, units), (units, self.input.shape[-1]), (units,)):
            raise ValueError(f"The recurrent, input and bias weights have shapes that do not fit together: {shapes}.")
        for part, shape in (self.upward, (units, units)), (self.learned, (2, units)):
            if part is not None and part.shape != shape:
                raise ValueError(f"Weights of the shape {part.shape} stand where {shape} belongs.")
        if (self.upward is not None) != (self.architecture.layers > 1 and units > 0):
            raise ValueError("There must be weights between layers exactly if there are several layers.")
        parts = self.recurrent, self.input, self.bias, self.upward, self.learned
        if any(part is not None and part.dtype != float for part in parts) or not 0 <= self.fed <= self.input.shape[1]:
            raise ValueError("The weights must be floats, with a column for each output that is fed back.")


INPUT_DISTRIBUTIONS: dict[str, Callable[[Generator, tuple[int, int]], Array]] = {
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "sign": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "ones": lambda rng, shape: np.ones(shape),
}


def _input_links(rng: Generator, recurrent: sparse.csr_array, channels: int, connectivity: float) -> Array:
    """A mask in which every channel is heard and every unit is driven, directly or through other units."""
    units = recurrent.shape[0]
    linked = max(1, round(connectivity * units)) > rng.permuted(np.tile(np.arange(units), (channels, 1)), axis=1).T
    if linked.all():
        return linked
    count, cluster = csgraph.connected_components(recurrent, connection="strong")
    listener, speaker = (cluster[end] for end in recurrent.nonzero())
    fed = np.union1d(listener[listener != speaker], cluster[linked.any(axis=1)])
    for deaf in np.setdiff1d(np.arange(count), fed):
        linked[np.argmax(cluster == deaf), rng.integers(channels)] = True
    return linked


def _few_links(rng: Generator, units: int, channels: int, count: int) -> Array:
    """A mask in which each unit hears so many channels. Their first ones go round, so that none is left out."""
    ranks = rng.random((units, channels))
    ranks[np.arange(units), rng.permutation(channels)[np.arange(units) % channels]] = -1
    return ranks.argsort(axis=1).argsort(axis=1) < count


def _recurrent(rng: Generator, blueprint: Blueprint) -> sparse.csr_array:
    radius: Callable[[sparse.csr_array], float]
    if isinstance(blueprint.topology, Given):
        matrix, radius = blueprint.topology.matrix, spectral_radius
    elif callable(blueprint.topology):
        units, name = blueprint.graph.units, f"What topology={name_of(blueprint.topology)} returned"
        matrix = given_matrix(name, drawn_by(blueprint.topology, units, rng), (units, units)).matrix
        radius = spectral_radius
    else:
        topology = TOPOLOGIES[blueprint.topology]
        matrix, radius = topology.draw(rng, blueprint.graph), topology.radius
    # Without a cycle, as in a delay line, all eigenvalues are zero. The strongest link then stands in for the radius.
    return matrix / (radius(matrix) or abs(matrix).max() or 1.0) if blueprint.unit_radius else matrix


def _upward(rng: Generator, blueprint: Blueprint) -> sparse.csr_array:
    """Each unit above the first layer hears a few of the reservoir below it, with squared weights that sum to 1."""
    size, units = blueprint.graph.units, blueprint.units
    below, count = size * blueprint.architecture.parallel, min(LINKS, size)
    rows = np.arange(below, units)
    columns = np.array([rng.choice(size, count, replace=False) for _ in rows]) + (rows - below - rows % size)[:, None]
    values = rng.uniform(-1, 1, columns.shape)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return sparse.csr_array((values.ravel(), (np.repeat(rows, count), columns.ravel())), shape=(units, units))


def draw_weights(blueprint: Blueprint, channels: int, seed: int | None) -> Weights:
    """``channels`` leaves out the blueprint's fed ones. Small draws are kept, since many short fits repeat them."""
    has_code = callable(blueprint.topology) or not isinstance(blueprint.activation, str)
    if seed is None or has_code or not 0 < blueprint.weight_bytes(channels) <= _KEPT_BYTES:
        return _draw(blueprint, channels, seed)
    return copy.deepcopy(_kept(blueprint, channels, seed))


def _draw(blueprint: Blueprint, channels: int, seed: int | None) -> Weights:
    size, units, fed, built = blueprint.graph.units, blueprint.units, blueprint.fed, blueprint.architecture
    feed = np.zeros((units, channels + fed))
    if units == 0:  # a linear baseline, or polynomials alone
        return Weights(sparse.csr_array((0, 0)), feed, np.empty(0), fed, built)
    # One stream a matrix, so that changing one of them leaves the others as they were.
    for_recurrent, for_input, for_bias, for_fed, for_upward, for_node = np.random.default_rng(seed).spawn(6)
    with one_blas_thread():
        blocks = [_recurrent(for_recurrent, blueprint) for _ in range(built.layers * built.parallel)]
    draw = INPUT_DISTRIBUTIONS[blueprint.input_distribution]
    for rows, block in zip(feed.reshape(len(blocks), size, -1)[: built.parallel], blocks, strict=False):
        rows[:, :channels] = draw(for_input, (size, channels))
        rows[:, :channels] *= _input_links(for_input, block, channels, blueprint.input_connectivity)
        if blueprint.inputs_per_unit:
            rows[:, :channels] *= _few_links(for_input, size, channels, blueprint.inputs_per_unit)
        rows[:, channels:] = draw(for_fed, (size, fed))
    if blueprint.input is not None:
        feed[: size * built.parallel, :channels] = blueprint.input.matrix.toarray()
    bias = for_bias.uniform(-1, 1, units) if blueprint.bias is None else blueprint.bias.matrix.toarray().ravel()
    recurrent = sparse.csr_array(sparse.block_diag(blocks, format="csr")) if blocks[1:] else blocks[0]
    upward = _upward(for_upward, blueprint) if built.layers > 1 else None
    drawn = blueprint.activation.drawn(units, for_node) if isinstance(blueprint.activation, Node) else {}
    return Weights(recurrent, feed, bias, fed, built, upward, drawn=drawn)


_kept = functools.lru_cache(_KEPT_DRAWS)(_draw)
