"""Search spaces: the default one, and checking the user's."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from echolet._checks import check_names
from echolet.models import archive
from echolet.models.base import Model
from echolet.models.pooled.model import PooledModel
from echolet.reservoirs.reservoir import Reservoir
from echolet.search.distributions import Choice, Distribution, Integer, LogNormal, LogUniform, Normal, Uniform

Space = dict[str, Distribution]
Params = dict[str, Any]

for _kind in (Choice, Integer, LogNormal, LogUniform, Normal, Uniform):
    archive.stored(_kind.__name__)(_kind)

_SIZES = (25, 50, 100, 200, 400)
_ROWS_PER_UNIT = 2
_RANGES = {
    "spectral_radius": (1e-2, 3),
    "leak_rate": (1e-2, 1),
    "input_scaling": (1e-4, 10),
    "bias_scaling": (1e-2, 3),
    "feedback_scaling": (1e-3, 3),
}
# The strides already cover the slow time scales, and every drive has the same size.
_POOLED_RANGES = {
    "spectral_radius": (0.5, 1.5),
    "leak_rate": (0.3, 1),
    "input_scaling": (0.1, 3),
    "bias_scaling": (0.1, 1.5),
}


def default_space(model: Model, rows: int, method: str) -> Space:
    """The parameters that matter most, as far as they have an effect, and the size if the model leaves it open."""
    reservoir, pooled = model._reservoir(), isinstance(model, PooledModel)
    space: Space = {}
    if reservoir.entry_deviation is not None and reservoir.units:
        space["entry_deviation"] = LogUniform(1e-2 / reservoir.units**0.5, 3 / reservoir.units**0.5)
    ranges = _POOLED_RANGES if pooled else _RANGES
    space |= {name: LogUniform(*bounds) for name, bounds in ranges.items() if name in reservoir._searchable()}
    if getattr(model, "readout", None) is None and not (pooled and space):  # a pooled model's fit finds its own
        space["ridge"] = LogUniform(1e-28, 1e8) if method == "auto" else LogUniform(1e-10, 1e4)
    if model.reservoir is None and not pooled:
        space["units"] = Choice([size for size in _SIZES if size * _ROWS_PER_UNIT <= rows] or _SIZES[:1])
    if not space:
        raise ValueError("This model has no parameter that a default search varies. Pass a space, or call fit.")
    return space


def own_name(name: str) -> str:
    """A reservoir's parameter may be named plainly or, as in scikit-learn, with a prefix."""
    return name.removeprefix("reservoir__")


def checked_space(model: Model, space: Mapping[str, Any]) -> Space:
    if not isinstance(space, Mapping) or not space:
        raise ValueError(f"space={space!r} is not allowed: it must map at least one name to a distribution or a list.")
    names = [own_name(str(name)) for name in space]
    known = [name for name in model._parameter_names() + Reservoir._parameter_names() if name != "reservoir"]
    known += [name for name in model.get_params() if name.startswith("readout__")]
    check_names(names, known, "The model in this space")
    if "random_state" in names:
        raise ValueError("random_state cannot be searched: each trial is scored on the same seeds, from tune's own.")
    if len(set(names)) < len(names):
        raise ValueError(f"The space names a parameter twice: {list(space)}.")
    if "spectral_radius" in names and ("entry_deviation" in names or model._reservoir().entry_deviation is not None):
        raise ValueError("spectral_radius has no effect when entry_deviation is set. Search only one of the two.")
    return {name: _distribution(name, given) for name, given in space.items()}


def _distribution(name: str, given: Any) -> Distribution:
    if isinstance(given, Distribution):
        return given
    if isinstance(given, list | range | np.ndarray):
        return Choice(given)  # type: ignore[arg-type]
    hint = f"LogUniform{given!r} for a range, or {list(given)!r}" if isinstance(given, tuple) else f"[{given!r}]"
    raise ValueError(f"The space gives {name} as {given!r}. It takes a distribution or a list of choices: {hint}.")


def draw(space: Space, point: Any) -> Params:
    """The parameters at a point of the unit cube."""
    return {name: each.quantile(float(share)) for (name, each), share in zip(space.items(), point, strict=True)}
