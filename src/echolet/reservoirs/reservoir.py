"""The reservoir as users meet it."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Tags, TransformerTags

from echolet._support.arrays import Array, Layout, as_tables, holds_sequences
from echolet._support.checks import check_integer
from echolet.data.rows import oldest_first
from echolet.reservoirs.functions import RUN_BY_STEPS, Absent, FunctionError, Functions, name_of
from echolet.reservoirs.lanes import Network, Wiring
from echolet.reservoirs.node import PREFIX
from echolet.reservoirs.parameters import ReservoirParameters, resolve
from echolet.reservoirs.plasticity import adapted
from echolet.reservoirs.radius import spectral_radius
from echolet.reservoirs.stream import ReservoirStream
from echolet.reservoirs.topologies import TOPOLOGIES
from echolet.reservoirs.weights import Weights, draw_weights

_RUNNING = "fit", "transform", "fit_transform", "stream"
_PROBED_SIZES = np.geomspace(0.1, 10, 16)  # of the inputs whose states tell one function from another


class Draw(NamedTuple):
    """All that a reservoir's ``fit`` settles."""

    weights: Weights
    layout: Layout  # of the input


class Reservoir(ReservoirParameters):
    """A random recurrent network of leaky units, which turns a series into states::

        x[t] = (1 - leak_rate) x[t-1] + leak_rate f(weights_ @ x[t-1] + input_weights_ @ u[t] + bias_),   x[-1] = 0

    Parameters
    ----------
    units : int
        The size of the reservoir, or of each if there are several. It may be 0 with ``delays``.
    spectral_radius : float
        The largest modulus among the eigenvalues of ``weights_``. It may exceed 1.
    leak_rate : float in (0, 1], or one for each reservoir, or one a unit
        How much of the state is renewed at each step.
    input_scaling : float, or one float a channel
        Multiplies the input weights.
    bias_scaling : float
        The bias is uniform on [-bias_scaling, bias_scaling]. With none, the states are odd in the input.
    feedback_scaling : float
        Multiplies the weights through which a regressor's previous output is fed back. With 0, none is.
    connectivity : float in (0, 1], optional
        The share of recurrent links in "sparse" and "small_world". Unless given, each unit has ten.
    input_connectivity : float in (0, 1]
        The share of units that hear each channel. A link is added wherever units would otherwise not be driven.
    inputs_per_unit : int, optional
        Or else, how many channels each unit hears. With a few, a unit follows one interaction among many inputs.
    activation : {"tanh", "linear", "relu", "sigmoid", "sine", "softsign"} or a function
        The function f. Your own takes a NumPy array and acts on each value. It is slower.
    node : function, optional
        Your own equation in the place of ``f(...)``: ``node(state, recurrent, drive, **node_params)`` returns the next
        state, given ``x[t-1]``, ``weights_ @ x[t-1]`` and ``input_weights_ @ u[t] + bias_``.
        It is compiled if numba can.
    node_params : dict, optional
        Values for its further parameters, which a search names ``node__<name>``. A value that is a function of
        ``(units, rng)`` draws an array for each instance.
    topology : str, a square matrix, or a function of (units, rng) that draws one
        "sparse", "iid", "symmetric", "orthogonal", "ring", "delay_line", "delay_line_feedback", "cycle_jumps" or
        "small_world". A matrix sets ``units``. All are scaled alike. Where there is no cycle, as in a delay
        line, ``spectral_radius`` sets the weight of the strongest link.
    jump : int, optional
        The length of the jumps in "cycle_jumps". Unless given, the square root of ``units``.
    side_weight : float
        The weight of a jump or of a delay line's backward link, over that of a forward link.
    rewiring : float in [0, 1]
        The share of links in "small_world" that come from afar.
    entry_deviation : float, optional
        The standard deviation of the recurrent weights. If given, it takes the place of ``spectral_radius``.
    input_distribution : {"uniform", "sign", "ones"}
        Input weights before scaling: uniform on [-1, 1], -1 or 1, or all 1.
    weights, input_weights, bias : arrays, optional
        Used as given, with no scaling, in place of random ones: (units, units), (units, channels) and (units,).
    layers : int
        Reservoirs in a stack. The first hears the input, and each other hears the one below it at the same step.
    parallel : int
        Such stacks side by side. The states come layer by layer.
    layer_scaling : float
        Multiplies the weights between layers.
    plasticity : float, optional
        Have ``fit`` adapt each unit's gain and bias until its activations near a Gaussian of this deviation.
    plasticity_rate : float
    plasticity_epochs : int
        The step size of that, and its passes over the input.
    squares : bool
        Follow the states with their squares.
    delays, stride, degree : int
        End the features with all monomials up to ``degree`` in so many scaled inputs, ``stride`` steps apart, from the
        present one back. With ``units=0`` that is a next-generation reservoir.
    random_state : int or None
        Seeds the weights. None draws new ones at each ``fit``.

    Examples
    --------
    >>> Reservoir(50, leak_rate=0.3).fit_transform(np.sin(np.arange(200) / 5)).shape
    (200, 50)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the weights. The values of ``X`` matter only to ``plasticity``."""
        tables = list(map(oldest_first, as_tables(X, "X")))
        restart = np.concatenate([np.arange(len(table)) == 0 for table in tables])
        drive = np.concatenate([table.values for table in tables])
        self.fitted_ = _drawn(self, drive, restart, tables[0].layout).fitted_
        return self

    def transform(self, X: Any) -> Any:
        """The states and further features (steps, features) from rest, or a list of them for a list of sequences."""
        states = [self.stream().run(table) for table in as_tables(X, "X")]
        return states if holds_sequences(X) else states[0]

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """``fit``, then ``transform``."""
        return self.fit(X).transform(X)

    def stream(self) -> ReservoirStream:
        """A stream at rest, whose outputs are the states."""
        layout = self.fitted_.layout
        return ReservoirStream(self.network_, layout)

    def set_params(self, **params: Any) -> Self:
        """Change parameters, the node's too (``node__gain``). They take effect at the next ``fit``."""
        super().set_params(**{name: value for name, value in params.items() if not name.startswith(PREFIX)})
        if own := {name.removeprefix(PREFIX): value for name, value in params.items() if name.startswith(PREFIX)}:
            self.node_params = {**(self.node_params or {}), **own}
        return self

    @property
    def compiled_(self) -> bool:
        """Whether its steps run without Python. Those of a node that numba cannot compile are much slower."""
        wiring, gains = self.network_
        return wiring.node_calls.is_compiled(gains.node) if wiring.node_calls else isinstance(wiring.activation, str)

    def saved_params(self) -> dict[str, Any]:
        """A function gives way to its name, and to the states that tell it from another."""

        def saved(name: str, value: Any) -> Any:
            if not callable(value) or isinstance(value, Absent):
                return value
            is_run = name in RUN_BY_STEPS and self.__sklearn_is_fitted__()
            return Absent(name, name_of(value), self._probed() if is_run else None)

        params = {name: saved(name, value) for name, value in super().saved_params().items()}
        if isinstance(self.node_params, Mapping):
            params["node_params"] = {name: saved(PREFIX + name, value) for name, value in self.node_params.items()}
        return params

    @classmethod
    def restored(cls, params: dict[str, Any], fitted: Any, functions: Functions) -> Self:
        absent = {name: value for name, value in params.items() if isinstance(value, Absent)}
        given = {name: own for name in absent if (own := getattr(functions, name)) is not None}
        run = [own for name, own in absent.items() if name in RUN_BY_STEPS and fitted is not None]
        for each in run:
            if functions.required and each.parameter not in given:
                each()
        try:
            reservoir = super().restored(params | given, fitted, functions)
            for each in (each for each in run if each.parameter in given and each.states is not None):
                if not np.allclose(reservoir._probed(), each.states, rtol=1e-9, atol=1e-12, equal_nan=True):  # type: ignore[arg-type]
                    raise ValueError("its answers differ.")
        except Exception as error:  # another function can raise anything
            if not given:
                raise
            raise FunctionError(
                f"{' or '.join(given)} is not the function that this model was fitted with: {error}"
            ) from None
        return reservoir

    def _probed(self) -> Array:
        """Its states on a few inputs of rising size. They are NaN from any that the function refuses."""
        inputs = np.random.default_rng(0).uniform(-1, 1, (len(_PROBED_SIZES), self.network_.wiring.channels))
        lanes, states = self.network_.lanes(), np.full((len(inputs), self.network_.wiring.features), np.nan)
        with contextlib.suppress(Exception):
            for step, size in enumerate(_PROBED_SIZES):
                states[step] = lanes.run(size * inputs[step : step + 1])[0, 0]
        return states

    @property
    def weights_(self) -> sparse.csr_array | Array:
        """A copy of the recurrent weights (units, units): a SciPy sparse array unless the topology is a dense one."""
        weights = self._sloped(self.fitted_.weights.recurrent * self.network_.gains.recurrent)
        topology = self._blueprint.topology
        return weights.toarray() if isinstance(topology, str) and TOPOLOGIES[topology].dense else weights

    @property
    def layer_weights_(self) -> sparse.csr_array:
        """A copy of the weights (units, units) through which each layer hears the one below it at the same step."""
        if (upward := self.fitted_.weights.upward) is None:
            return sparse.csr_array(self.fitted_.weights.recurrent.shape)
        return self._sloped(upward * self.network_.gains.upward)

    @property
    def input_weights_(self) -> Array:
        """A copy of the input weights (units, channels)."""
        return self._incoming()[:, : self.n_features_in_]

    @property
    def feedback_weights_(self) -> Array:
        """A copy of the weights of the outputs that are fed back (units, outputs). Without any it has no columns."""
        return self._incoming()[:, self.n_features_in_ :]

    @property
    def bias_(self) -> Array:
        """A copy of the bias (units,)."""
        bias, learned = self._sloped(self.fitted_.weights.bias * self.network_.gains.bias), self.fitted_.weights.learned
        return bias if learned is None else bias + learned[1]

    @property
    def effective_spectral_radius_(self) -> float:
        """The spectral radius of ``(1 - leak_rate) I + leak_rate weights_``, which governs a leaky reservoir."""
        weights, leak = sparse.csr_array(self.weights_), self.network_.gains.leaks(self.network_.wiring.units)
        return spectral_radius(sparse.csr_array(sparse.diags_array(1 - leak) + sparse.diags_array(leak) @ weights))

    def _incoming(self) -> Array:
        return self._sloped(self.fitted_.weights.input * np.asarray(self.network_.gains.input))

    def _sloped(self, weights: Any) -> Any:
        """With each row multiplied by the slope that its unit has learnt."""
        learned = self.fitted_.weights.learned
        return weights if learned is None else sparse.diags_array(learned[0], format="csr") @ weights

    def _set_attributes(self) -> None:
        weights, layout = self._fitted = Draw(*self._fitted)  # a file holds a plain tuple
        if not isinstance(layout, Layout):
            raise ValueError("The layout of the input is missing.")
        self.n_features_in_ = weights.input.shape[1] - weights.fed
        self._blueprint, gains = resolve(self, self.n_features_in_, weights.fed)
        # The parameters have been checked, and a loaded file has not.
        checked = dataclasses.replace(weights, architecture=self._blueprint.architecture)
        if len(checked.bias) != self._blueprint.units:
            raise ValueError(f"There are weights for {len(checked.bias)} units, not {self._blueprint.units}.")
        wiring = Wiring(checked, self._blueprint.activation)
        self.network_ = Network(wiring, dataclasses.replace(gains, learned=weights.learned))

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_wiring" in state:  # a pickle of format 1
            state["network_"] = Network(state.pop("_wiring"), state.pop("_gains"))
            state["_fitted"] = Draw(*state["_fitted"])
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        return dataclasses.replace(super().__sklearn_tags__(), transformer_tags=TransformerTags())


class NoReservoir(Reservoir):
    """With ``NoReservoir(0)`` a model is its own linear baseline."""

    _fewest_units = 0


def drawn(reservoir: Reservoir, drive: Array, restart: Array | None, layout: Layout, fed: int = 0) -> Reservoir:
    """A fitted copy for this drive, whose last ``fed`` channels are outputs. Only plasticity reads its values."""
    return _drawn(unaltered(reservoir), drive, restart, layout, fed)


def unaltered(reservoir: Reservoir) -> Reservoir:
    """Models and diagnostics run the weights themselves, so they would pass over a method that a user has replaced."""
    own = [vars(reservoir), *(vars(kind) for kind in type(reservoir).__mro__ if _is_users(kind))]
    for name in (name for name in vars(Reservoir) if name in _RUNNING or (name.endswith("_") and name[0] != "_")):
        if any(name in each for each in own):
            raise ValueError(
                f"{type(reservoir).__name__} has its own {name}, which a model or a diagnostic would not call. "
                "Write the equation as Reservoir(node=...), and weights of your own as topology=..."
            )
    return reservoir


def _is_users(kind: type) -> bool:
    return kind not in Reservoir.__mro__ and kind is not NoReservoir


def _drawn(reservoir: Reservoir, drive: Array, restart: Array | None, layout: Layout, fed: int = 0) -> Reservoir:
    own = clone(reservoir)
    seed = None if own.random_state is None else check_integer("random_state", own.random_state, 0)
    channels = drive.shape[1] - fed
    weights = draw_weights(resolve(own, channels, fed)[0], channels, seed)
    own.fitted_ = Draw(weights, layout)
    if node_calls := own.network_.wiring.node_calls:
        node_calls.is_compiled(own.network_.gains.node)  # a faulty equation is refused now
    if own.plasticity is not None:
        (gains,) = adapted(own.network_.wiring, [own.network_.gains], drive, restart)
        own.fitted_ = Draw(dataclasses.replace(weights, learned=gains.learned), layout)
    return own
