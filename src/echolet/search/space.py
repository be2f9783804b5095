"""Search spaces: the default one, and checking the user's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from echolet._support.arrays import Array
from echolet._support.checks import check_names
from echolet._support.estimator import parameter_names
from echolet.models.protocols import SearchSpec, Tunable
from echolet.reservoirs import Reservoir
from echolet.reservoirs.node import PREFIX, defaults_of
from echolet.reservoirs.parameters import searchable
from echolet.reservoirs.weights import Given
from echolet.runs.distributions import Choice, Distribution, LogUniform
from echolet.runs.space import Params, Space, own_name

_SIZES = (25, 50, 100, 200, 400)
_ROWS_PER_UNIT = 2
_LINKS, _SHARING_BLOCK = ("connectivity", "input_connectivity"), 16
# The automatic method finds the ridge within each trial, so a wide range costs it nothing.
_AUTO_RIDGES = LogUniform(1e-28, 1e8)
_RIDGES = LogUniform(1e-10, 1e4)


def default_space(spec: SearchSpec, method: str, sized: bool, earlier: Space | None = None) -> Space:
    """The parameters that matter most, as far as they have an effect, and the size unless the model is ``sized``.

    A closed loop's space comes from an experiment, so a run that resumes keeps its ``earlier`` one.
    """
    reservoir = spec.model.reservoir
    space: Space = {}
    if reservoir.entry_deviation is not None and reservoir.units:
        space["entry_deviation"] = LogUniform(1e-2 / reservoir.units**0.5, 3 / reservoir.units**0.5)
    space |= {name: LogUniform(*bounds) for name, bounds in spec.ranges.items() if name in searchable(reservoir)}
    if spec.free_runs and earlier and {*space, "ridge"} <= set(earlier):
        return earlier
    if method == "auto":
        space |= {name: Choice(values) for name, values in spec.choices().items()}
    if spec.has_ridge and not (spec.cautious and space):
        space["ridge"] = _AUTO_RIDGES if method == "auto" else _RIDGES
    if not (sized or spec.cautious):
        sizes = [size for size in _SIZES if size * _ROWS_PER_UNIT <= len(spec.data)] or _SIZES[:1]
        space["units"] = Choice(sorted({min(size, spec.most_units) for size in sizes}))
    if not space:
        raise ValueError("This model has no parameter that a default search varies. Pass a space, or call fit.")
    return space


def as_space(space: Any, bare: bool = False) -> Space:
    """With ``bare``, a single value stands for a choice of one."""
    if not isinstance(space, Mapping) or not space:
        raise ValueError(f"space={space!r} is not allowed: it must map at least one name to a distribution or a list.")
    return {name: _distribution(name, given, bare) for name, given in space.items()}


def checked_space(model: Tunable, given: Any, bare: bool = False) -> Space:
    space = as_space(given, bare)
    names = [own_name(str(name)) for name in space]
    known = [name for name in parameter_names(type(model)) + parameter_names(Reservoir) if name != "reservoir"]
    known += [name for name in model.get_params() if name.startswith("readout__")]
    if (node := getattr(model.reservoir, "node", None)) is not None:
        known += [PREFIX + name for name in defaults_of(node)]
    check_names(names, known, "The model in this space")
    for name, each in space.items():
        if any(map(callable, each.examples())):
            raise ValueError(f"The space gives functions for {name}. Build a model for each, and call echolet.compare.")
    if "random_state" in names:
        raise ValueError("random_state cannot be searched: each trial is scored on the same seeds, from tune's own.")
    if len(set(names)) < len(names):
        raise ValueError(f"The space names a parameter twice: {list(space)}.")
    deviation = getattr(model.reservoir, "entry_deviation", None)
    if "spectral_radius" in names and ("entry_deviation" in names or deviation is not None):
        raise ValueError("spectral_radius has no effect when entry_deviation is set. Search only one of the two.")
    return space


def _distribution(name: str, given: Any, bare: bool) -> Distribution:
    if isinstance(given, Distribution):
        return given
    if isinstance(given, list | range | np.ndarray):
        return Choice(given)  # type: ignore[arg-type]
    if bare and (given is None or np.isscalar(given)):
        return Choice([given])
    hint = f"LogUniform{given!r} for a range, or {list(given)!r}" if isinstance(given, tuple) else f"[{given!r}]"
    raise ValueError(f"The space gives {name} as {given!r}. It takes a distribution or a list of choices: {hint}.")


def by_content(params: Params) -> Params:
    """With a digest in place of each sparse matrix, whose ``repr`` does not tell it from another of its shape."""
    return {
        name: Given.of(sparse.csr_array(value, dtype=float, copy=True)).digest if sparse.issparse(value) else value
        for name, value in params.items()
    }


def draw(space: Space, point: Any) -> Params:
    """The parameters at a point of the unit cube."""
    return {name: each.quantile(float(share)) for (name, each), share in zip(space.items(), point, strict=True)}


def sharing_links(space: Space, points: Array, trials: int) -> Array:
    """These points, with so many in a row given the same connectivities. They can then share weights and a batch.

    Each still follows its distribution. The values come from the first points of each 16, which Sobol's spread evenly.
    """
    ranges = {place: own_name(name) for place, (name, each) in enumerate(space.items()) if not isinstance(each, Choice)}
    links = [place for place, name in ranges.items() if name in _LINKS]
    if len(links) == len(ranges):  # trials would repeat one another
        return points
    block, place = np.divmod(np.arange(len(points)), _SHARING_BLOCK)
    shared = points.copy()
    shared[:, links] = points[block * _SHARING_BLOCK + place // trials][:, links]
    return shared
