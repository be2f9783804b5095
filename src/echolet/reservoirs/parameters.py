"""A reservoir's parameters, and checking them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from echolet._support.checks import check_choice, check_flag, check_integer, check_number
from echolet._support.estimator import Estimator
from echolet._support.limits import check_memory
from echolet.reservoirs.activations import Activation, checked_activation
from echolet.reservoirs.architecture import Architecture
from echolet.reservoirs.lanes import Gains
from echolet.reservoirs.node import Node
from echolet.reservoirs.topologies import TOPOLOGIES, Graph
from echolet.reservoirs.weights import INPUT_DISTRIBUTIONS, LINKS, MAX_UNITS, Blueprint, Given, given_matrix

MAX_MONOMIALS = 5000  # each of a fit's several Gram matrices then takes 200 MB
_MAX_DEGREE = 20
_MAX_LAYERS = 1000

# A matrix that is used as given leaves these parameters without effect.
REPLACED = {
    "weights": ("spectral_radius", "entry_deviation", "topology", "connectivity", "layers", "parallel"),
    "input_weights": ("input_scaling", "input_connectivity", "inputs_per_unit", "input_distribution"),
    "bias": ("bias_scaling",),
}


@dataclass(eq=False, repr=False)
class ReservoirParameters(Estimator):
    """``Reservoir`` describes them."""

    units: int = 100
    _: KW_ONLY
    spectral_radius: float = 0.9
    leak_rate: float | Sequence[float] = 1.0
    input_scaling: float | Sequence[float] = 1.0
    bias_scaling: float = 0.5
    feedback_scaling: float = 0.0
    connectivity: float | None = None
    input_connectivity: float = 1.0
    inputs_per_unit: int | None = None
    activation: Activation = "tanh"
    node: Callable[..., Any] | None = None
    node_params: Mapping[str, Any] | None = None
    topology: Any = "sparse"
    entry_deviation: float | None = None
    input_distribution: str = "uniform"
    jump: int | None = None
    side_weight: float = 0.5
    rewiring: float = 0.1
    weights: Any = None
    input_weights: Any = None
    bias: Any = None
    layers: int = 1
    parallel: int = 1
    layer_scaling: float = 1.0
    plasticity: float | None = None
    plasticity_rate: float = 5e-4
    plasticity_epochs: int = 3
    squares: bool = False
    delays: int = 0
    stride: int = 1
    degree: int = 2
    random_state: int | None = 0

    _fewest_units = 1


def is_matrix(value: Any) -> bool:
    return isinstance(value, list | tuple) or np.ndim(value) > 0


def _check_replaced(own: ReservoirParameters) -> None:
    for matrix, names in REPLACED.items():
        for name in names if getattr(own, matrix) is not None else ():
            if is_matrix(value := getattr(own, name)) or value != getattr(ReservoirParameters, name):
                hint = " To scale or repeat a matrix, pass it as topology." * (matrix == "weights")
                raise ValueError(f"{name} cannot be set together with {matrix}, which is used as given.{hint}")


def _architecture(own: ReservoirParameters, channels: int) -> Architecture:
    rate = check_number("plasticity_rate", own.plasticity_rate, 0, 1, above=True)
    epochs = check_integer("plasticity_epochs", own.plasticity_epochs, 1)
    aim = None if own.plasticity is None else check_number("plasticity", own.plasticity, 1e-3, 1)
    if aim and own.activation != "tanh":
        raise ValueError(f"plasticity={aim} needs activation='tanh'.")
    built = Architecture(
        check_integer("layers", own.layers, 1, _MAX_LAYERS),
        check_integer("parallel", own.parallel, 1, MAX_UNITS),
        check_flag("squares", own.squares),
        check_integer("delays", own.delays, 0, MAX_MONOMIALS),
        check_integer("stride", own.stride, 1),
        check_integer("degree", own.degree, 1, _MAX_DEGREE),
        None if aim is None else (aim, rate, epochs),
    )
    if built.monomials(channels) > MAX_MONOMIALS:
        raise ValueError(
            f"delays={built.delays} and degree={built.degree} on {channels} channel{'s' * (channels > 1)} make "
            f"{built.monomials(channels):,} polynomial features, and the limit is {MAX_MONOMIALS:,}. Lower either."
        )
    if built.span * channels > MAX_UNITS:
        raise ValueError(
            f"delays={built.delays} and stride={built.stride} hold {built.span * channels:,} past values, and the "
            f"limit is {MAX_UNITS:,}. Lower either."
        )
    return built


def _equation(own: ReservoirParameters, units: int) -> tuple[Activation | Node, tuple[float, ...]]:
    if own.node is None:
        if own.node_params:
            raise ValueError("node_params are those of a node equation, and node is None.")
        return checked_activation(own.activation, max(units, 1)), ()
    for name in "activation", "layers", "parallel", "plasticity":
        if getattr(own, name) != getattr(ReservoirParameters, name):
            raise ValueError(f"{name} cannot be set together with node, whose equation is that of the whole reservoir.")
    if not units:
        raise ValueError("A node equation needs units, and units is 0.")
    return Node.of(own.node, own.node_params)


def _graph(own: ReservoirParameters, units: int, topology: Any) -> Graph:
    connectivity = LINKS / max(units, LINKS)
    if own.connectivity is not None:
        connectivity = check_number("connectivity", own.connectivity, 0, 1, above=True)
        if connectivity < 1 and not (isinstance(topology, str) and TOPOLOGIES[topology].takes_connectivity):
            which = (
                repr(topology)
                if isinstance(topology, str)
                else "your own topology"
                if callable(topology)
                else "a matrix"
            )
            raise ValueError(
                f"connectivity={connectivity} needs topology='sparse' or 'small_world': {which} has its own links."
            )
    longest = max(2, units // 2) if topology == "cycle_jumps" else None
    return Graph(
        units,
        connectivity,
        max(2, math.isqrt(units)) if own.jump is None else check_integer("jump", own.jump, 2, longest),
        check_number("side_weight", own.side_weight, 0, above=True),
        check_number("rewiring", own.rewiring, 0, 1),
    )


def _leak(own: ReservoirParameters, reservoirs: int, units: int) -> float | tuple[float, ...]:
    values = own.leak_rate if isinstance(own.leak_rate, list | tuple) else np.ravel(own.leak_rate).tolist()
    rates = tuple(check_number("leak_rate", each, 0, 1, above=True) for each in values)
    if not rates or len(rates) not in (1, reservoirs, reservoirs * units):
        raise ValueError(
            f"leak_rate has {len(rates)} values. Give one, one for each reservoir (layers times parallel is "
            f"{reservoirs}), or one for each of the {reservoirs * units} units."
        )
    return rates if len(rates) > 1 else rates[0]


def _inputs_per_unit(own: ReservoirParameters) -> int | None:
    if own.inputs_per_unit is None:
        return None
    if own.input_connectivity != 1:
        raise ValueError("inputs_per_unit and input_connectivity both say who hears an input. Set only one of them.")
    return check_integer("inputs_per_unit", own.inputs_per_unit, 1)


def resolve(own: ReservoirParameters, channels: int, fed: int = 0) -> tuple[Blueprint, Gains]:
    """Check the parameters, and split them into those that shape the matrices and those that multiply them."""
    _check_replaced(own)
    built = _architecture(own, channels + fed)
    units = check_integer("units", own.units, 0 if built.delays else own._fewest_units, MAX_UNITS)
    topology: str | Given | Callable[..., Any]
    if callable(own.topology):
        topology = own.topology
    elif own.weights is None and not is_matrix(own.topology):
        topology = check_choice("topology", own.topology, TOPOLOGIES)
    else:
        name = "topology" if own.weights is None else "weights"
        topology = given_matrix(name, getattr(own, name))
        if units not in (ReservoirParameters.units, topology.matrix.shape[0]):
            raise ValueError(f"units={units} does not match {name}, whose shape is {topology.matrix.shape}.")
        units = topology.matrix.shape[0]
    reservoirs = built.layers * built.parallel
    if (width := built.features(reservoirs * units, channels + fed)) > MAX_UNITS:
        raise ValueError(
            f"units, layers, parallel, squares and delays make {width:,} features, and the limit is {MAX_UNITS:,}."
        )
    hearing = units * built.parallel, channels
    equation, numbers = _equation(own, units * reservoirs)
    blueprint = Blueprint(
        _graph(own, units, topology),
        topology,
        check_number("input_connectivity", own.input_connectivity, 0, 1, above=True),
        check_choice("input_distribution", own.input_distribution, INPUT_DISTRIBUTIONS),
        unit_radius=own.entry_deviation is None and own.weights is None,
        activation=equation,
        inputs_per_unit=_inputs_per_unit(own),
        fed=fed,
        architecture=built,
        input=None if own.input_weights is None else given_matrix("input_weights", own.input_weights, hearing),
        bias=None if own.bias is None else given_matrix("bias", own.bias, (units * reservoirs,)),
    )
    advice = "Lower units, or use a sparse topology."
    check_memory(blueprint.weight_bytes(channels), f"Drawing the weights of {blueprint.units:,} units", advice)
    scale = "spectral_radius" if own.entry_deviation is None else "entry_deviation"
    scalings = [check_number("input_scaling", each, 0) for each in np.ravel(own.input_scaling).tolist()]
    if len(scalings) not in (1, channels):
        raise ValueError(f"input_scaling has {len(scalings)} values, but the input has {channels} channels.")
    back = check_number("feedback_scaling", own.feedback_scaling, 0)
    if fed:
        scalings = scalings * (channels // len(scalings)) + [back] * fed
    gains = Gains(
        check_number(scale, getattr(own, scale), 0) if own.weights is None else 1.0,
        _leak(own, reservoirs, units),
        tuple(scalings),
        check_number("bias_scaling", own.bias_scaling, 0) if own.bias is None else 1.0,
        check_number("layer_scaling", own.layer_scaling, 0),
        node=numbers,
    )
    return blueprint, gains


def searchable(own: ReservoirParameters) -> tuple[str, ...]:
    """The parameters that a default search may vary: those with an effect, if one value can stand for them."""
    names = "spectral_radius", "leak_rate", "input_scaling", "bias_scaling", "units", "feedback_scaling"
    fixed = {name for matrix, some in REPLACED.items() if getattr(own, matrix) is not None for name in some}
    several, sized = np.size(own.leak_rate) > 1, any(getattr(own, matrix) is not None for matrix in REPLACED)
    sized, empty = sized or is_matrix(own.topology), own.units == 0
    causes = {
        "spectral_radius": empty or own.entry_deviation is not None,
        "leak_rate": empty or several,
        "bias_scaling": empty,
        "units": empty or sized or (several and np.size(own.leak_rate) != own.layers * own.parallel),
        "feedback_scaling": not own.feedback_scaling,
    }
    return tuple(name for name in names if name not in fixed and not causes.get(name))
