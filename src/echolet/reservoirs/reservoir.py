"""The reservoir as users meet it."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Layout, as_tables, holds_sequences
from echolet._checks import check_choice, check_integer, check_number
from echolet._estimator import Estimator
from echolet.reservoirs.lanes import Gains, Wiring
from echolet.reservoirs.radius import spectral_radius
from echolet.reservoirs.stream import Stream
from echolet.reservoirs.weights import INPUT_DISTRIBUTIONS, TOPOLOGIES, Blueprint, Weights, draw_weights

MAX_UNITS = 20_000
_DEFAULT_LINKS = 10


class Reservoir(Estimator):
    """A random recurrent network of leaky units, which turns a series into states::

        x[t] = (1 - leak_rate) x[t-1] + leak_rate f(weights_ @ x[t-1] + input_weights_ @ u[t] + bias_),   x[-1] = 0

    Parameters
    ----------
    units : int
        The size of the state.
    spectral_radius : float
        The largest modulus among the eigenvalues of ``weights_``. It may exceed 1.
    leak_rate : float in (0, 1]
        How much of the state is renewed at each step.
    input_scaling : float, or one float a channel
        Multiplies the input weights.
    bias_scaling : float
        The bias is uniform on [-bias_scaling, bias_scaling]. With none, the states are odd in the input.
    feedback_scaling : float
        Multiplies the weights through which a regressor's previous output is fed back. With 0, none is.
    connectivity : float in (0, 1], optional
        The share of recurrent links in the sparse topology. Unless given, each unit has ten. None has fewer than one.
    input_connectivity : float in (0, 1]
        The share of units that hear each channel. A link is added wherever units would otherwise not be driven.
    activation : {"tanh", "linear"}
        The function f.
    topology : {"sparse", "iid", "symmetric"}
        Gaussian weights: a few a row, all independent, or independent on and above the diagonal and mirrored.
    entry_deviation : float, optional
        The standard deviation of the recurrent weights. If given, it takes the place of ``spectral_radius``.
    input_distribution : {"uniform", "sign", "ones"}
        Input weights before scaling: uniform on [-1, 1], -1 or 1, or all 1.
    random_state : int or None
        Seeds the weights. None draws new ones at each ``fit``.

    Examples
    --------
    >>> Reservoir(50, leak_rate=0.3).fit_transform(np.sin(np.arange(200) / 5)).shape
    (200, 50)
    """

    _fewest_units = 1

    def __init__(
        self,
        units: int = 100,
        *,
        spectral_radius: float = 0.9,
        leak_rate: float = 1.0,
        input_scaling: float | Sequence[float] = 1.0,
        bias_scaling: float = 0.5,
        feedback_scaling: float = 0.0,
        connectivity: float | None = None,
        input_connectivity: float = 1.0,
        activation: str = "tanh",
        topology: str = "sparse",
        entry_deviation: float | None = None,
        input_distribution: str = "uniform",
        random_state: int | None = 0,
    ) -> None:
        self.units = units
        self.spectral_radius = spectral_radius
        self.leak_rate = leak_rate
        self.input_scaling = input_scaling
        self.bias_scaling = bias_scaling
        self.feedback_scaling = feedback_scaling
        self.connectivity = connectivity
        self.input_connectivity = input_connectivity
        self.activation = activation
        self.topology = topology
        self.entry_deviation = entry_deviation
        self.input_distribution = input_distribution
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the weights. Only the channels of ``X`` matter, not its values."""
        first = as_tables(X, "X")[0]
        return self._draw(first.channels, first.layout)

    def transform(self, X: Any) -> Any:
        """The states (steps, units) from rest, or a list of them for a list of sequences."""
        states = [self.stream().run(table) for table in as_tables(X, "X")]
        return states if holds_sequences(X) else states[0]

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """``fit``, then ``transform``."""
        return self.fit(X).transform(X)

    def stream(self) -> Stream:
        """A stream at rest, whose outputs are the states."""
        check_is_fitted(self)
        return Stream(self._wiring, self._gains, self._inputs, Layout(flat=False, names=None))

    @property
    def weights_(self) -> sparse.csr_array | Array:
        """A copy of the recurrent weights (units, units): a SciPy sparse array if the topology is sparse."""
        check_is_fitted(self)
        weights = self._weights.recurrent * self._gains.recurrent
        return weights if self._blueprint.topology == "sparse" else weights.toarray()

    @property
    def input_weights_(self) -> Array:
        """A copy of the input weights (units, channels)."""
        check_is_fitted(self)
        return (self._weights.input * np.asarray(self._gains.input))[:, : self.n_features_in_]

    @property
    def feedback_weights_(self) -> Array:
        """A copy of the weights of the outputs that are fed back (units, outputs). Without any it has no columns."""
        check_is_fitted(self)
        return (self._weights.input * np.asarray(self._gains.input))[:, self.n_features_in_ :]

    @property
    def bias_(self) -> Array:
        """A copy of the bias (units,)."""
        check_is_fitted(self)
        return self._weights.bias * self._gains.bias

    @property
    def effective_spectral_radius_(self) -> float:
        """The spectral radius of ``(1 - leak_rate) I + leak_rate weights_``, which governs a leaky reservoir."""
        weights, leak = sparse.csr_array(self.weights_), self._gains.leak
        return spectral_radius((1 - leak) * sparse.eye_array(weights.shape[0], format="csr") + leak * weights)

    def _searchable(self) -> tuple[str, ...]:
        """The parameters that a default search may vary."""
        names = "spectral_radius", "leak_rate", "input_scaling", "bias_scaling", "units"
        return names[self.entry_deviation is not None :] + ("feedback_scaling",) * bool(self.feedback_scaling)

    def _resolve(self, channels: int, fed: int = 0) -> tuple[Blueprint, Gains]:
        """Check the parameters, and split them into those that shape the matrices and those that multiply them."""
        units = check_integer("units", self.units, self._fewest_units, MAX_UNITS)
        topology = check_choice("topology", self.topology, TOPOLOGIES)
        if self.connectivity is None:
            connectivity = _DEFAULT_LINKS / max(units, _DEFAULT_LINKS)
        else:
            connectivity = check_number("connectivity", self.connectivity, 0, 1, above=True)
            if topology != "sparse" and connectivity < 1:
                raise ValueError(f"connectivity={connectivity} needs topology='sparse': {topology!r} is dense.")
        blueprint = Blueprint(
            units,
            topology,
            connectivity,
            check_number("input_connectivity", self.input_connectivity, 0, 1, above=True),
            check_choice("input_distribution", self.input_distribution, INPUT_DISTRIBUTIONS),
            unit_radius=self.entry_deviation is None,
            squash=check_choice("activation", self.activation, ("tanh", "linear")) == "tanh",
            fed=fed,
        )
        scale = "spectral_radius" if blueprint.unit_radius else "entry_deviation"
        scalings = [check_number("input_scaling", each, 0) for each in np.ravel(self.input_scaling).tolist()]
        if len(scalings) not in (1, channels):
            raise ValueError(f"input_scaling has {len(scalings)} values, but the input has {channels} channels.")
        back = check_number("feedback_scaling", self.feedback_scaling, 0)
        if fed:
            scalings = scalings * (channels // len(scalings)) + [back] * fed
        gains = Gains(
            check_number(scale, getattr(self, scale), 0),
            check_number("leak_rate", self.leak_rate, 0, 1, above=True),
            tuple(scalings),
            check_number("bias_scaling", self.bias_scaling, 0),
        )
        return blueprint, gains

    def _draw(self, channels: int, inputs: Layout, fed: int = 0) -> Self:
        seed = None if self.random_state is None else check_integer("random_state", self.random_state, 0)
        return self._adopt((draw_weights(self._resolve(channels, fed)[0], channels, seed), inputs))

    def _adopt(self, fitted: tuple[Weights, Layout]) -> Self:
        """Become fitted with these weights, newly drawn or loaded, for input of this layout."""
        self._fitted = self._weights, self._inputs = fitted
        self.n_features_in_ = self._weights.input.shape[1] - self._weights.fed
        self._blueprint, self._gains = self._resolve(self.n_features_in_, self._weights.fed)
        self._wiring = Wiring(self._weights, self._blueprint.squash)
        return self

    def __sklearn_tags__(self) -> Tags:
        return dataclasses.replace(super().__sklearn_tags__(), transformer_tags=TransformerTags())


class NoReservoir(Reservoir):
    """With ``NoReservoir(0)`` a model is its own linear baseline."""

    _fewest_units = 0
