"""Drawing a reservoir's random matrices, before any multiplier is applied."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from echolet._arrays import Array
from echolet._blas import one_blas_thread
from echolet.reservoirs.radius import spectral_radius

Generator = np.random.Generator


@dataclass(frozen=True)
class Blueprint:
    """The parameters that change the matrices or the kernel. Reservoirs that agree on them can share a batch."""

    units: int
    topology: str
    connectivity: float
    input_connectivity: float
    input_distribution: str
    unit_radius: bool  # W is scaled to radius 1; otherwise its entries keep deviation 1
    squash: bool  # tanh, not linear
    fed: int = 0  # input channels past the user's, for outputs that are fed back


@dataclass(frozen=True)
class Weights:
    recurrent: sparse.csr_array  # (units, units)
    input: Array  # (units, channels)
    bias: Array  # (units,)
    fed: int = 0  # the last channels of ``input`` that carry outputs fed back

    def __post_init__(self) -> None:
        shapes = self.recurrent.shape, self.input.shape, self.bias.shape
        if shapes != ((len(self.bias),) * 2, (len(self.bias), self.input.shape[-1]), (len(self.bias),)):
            raise ValueError(f"The recurrent, input and bias weights have shapes that do not fit together: {shapes}.")


def _sparse(rng: Generator, units: int, connectivity: float) -> sparse.csr_array:
    """Links are shared evenly among the rows, one at least. That closes a cycle, so the radius is never zero."""
    links = max(units, round(connectivity * units**2))
    counts = links // units + (rng.permutation(units) < links % units)
    columns = np.concatenate([np.sort(rng.choice(units, count, replace=False)) for count in counts])
    starts = np.concatenate([[0], np.cumsum(counts)])
    return sparse.csr_array((rng.standard_normal(links), columns, starts), shape=(units, units))


def _iid(rng: Generator, units: int, connectivity: float) -> sparse.csr_array:
    return sparse.csr_array(rng.standard_normal((units, units)))


def _symmetric(rng: Generator, units: int, connectivity: float) -> sparse.csr_array:
    """The diagonal has the same variance as the rest, unlike in the Gaussian orthogonal ensemble."""
    upper = np.triu(rng.standard_normal((units, units)))
    return sparse.csr_array(upper + np.triu(upper, 1).T)


TOPOLOGIES: dict[str, Callable[[Generator, int, float], sparse.csr_array]] = {
    "sparse": _sparse,
    "iid": _iid,
    "symmetric": _symmetric,
}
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


def draw_weights(blueprint: Blueprint, channels: int, seed: int | None) -> Weights:
    """``channels`` leaves out the blueprint's fed ones."""
    units, fed = blueprint.units, blueprint.fed
    if units == 0:  # the linear baselines are models with an empty reservoir
        return Weights(sparse.csr_array((0, 0)), np.empty((0, channels + fed)), np.empty(0), fed)
    # One stream a matrix, so that changing one of them leaves the others as they were.
    for_recurrent, for_input, for_bias, for_fed = np.random.default_rng(seed).spawn(4)
    recurrent = TOPOLOGIES[blueprint.topology](for_recurrent, units, blueprint.connectivity)
    if blueprint.unit_radius:
        with one_blas_thread():
            recurrent = recurrent / spectral_radius(recurrent)
    feed = INPUT_DISTRIBUTIONS[blueprint.input_distribution](for_input, (units, channels))
    feed *= _input_links(for_input, recurrent, channels, blueprint.input_connectivity)
    back = INPUT_DISTRIBUTIONS[blueprint.input_distribution](for_fed, (units, fed))
    return Weights(recurrent, np.hstack([feed, back]), for_bias.uniform(-1, 1, units), fed)
