"""The reservoir as users meet it."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Layout, as_tables, holds_sequences
from echolet._checks import check_integer
from echolet._estimator import Estimator
from echolet.reservoirs.lanes import Gains, Wiring
from echolet.reservoirs.plasticity import adapted
from echolet.reservoirs.radius import spectral_radius
from echolet.reservoirs.resolving import REPLACED, is_matrix, resolve
from echolet.reservoirs.stream import Stream
from echolet.reservoirs.topologies import TOPOLOGIES
from echolet.reservoirs.weights import Blueprint, Weights, draw_weights


class Reservoir(Estimator):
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
    activation : {"tanh", "linear"}
        The function f.
    topology : str, or a square matrix
        "sparse", "iid", "symmetric", "orthogonal", "ring", "delay_line", "delay_line_feedback", "cycle_jumps" or
        "small_world". A matrix sets ``units`` and is scaled like the others. Where there is no cycle, as in a delay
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

    _fewest_units = 1
    _weights: Weights
    _inputs: Layout
    _gains: Gains
    _wiring: Wiring

    def __init__(
        self,
        units: int = 100,
        *,
        spectral_radius: float = 0.9,
        leak_rate: float | Sequence[float] = 1.0,
        input_scaling: float | Sequence[float] = 1.0,
        bias_scaling: float = 0.5,
        feedback_scaling: float = 0.0,
        connectivity: float | None = None,
        input_connectivity: float = 1.0,
        activation: str = "tanh",
        topology: Any = "sparse",
        entry_deviation: float | None = None,
        input_distribution: str = "uniform",
        jump: int | None = None,
        side_weight: float = 0.5,
        rewiring: float = 0.1,
        weights: Any = None,
        input_weights: Any = None,
        bias: Any = None,
        layers: int = 1,
        parallel: int = 1,
        layer_scaling: float = 1.0,
        plasticity: float | None = None,
        plasticity_rate: float = 5e-4,
        plasticity_epochs: int = 3,
        squares: bool = False,
        delays: int = 0,
        stride: int = 1,
        degree: int = 2,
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
        self.jump = jump
        self.side_weight = side_weight
        self.rewiring = rewiring
        self.weights = weights
        self.input_weights = input_weights
        self.bias = bias
        self.layers = layers
        self.parallel = parallel
        self.layer_scaling = layer_scaling
        self.plasticity = plasticity
        self.plasticity_rate = plasticity_rate
        self.plasticity_epochs = plasticity_epochs
        self.squares = squares
        self.delays = delays
        self.stride = stride
        self.degree = degree
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Draw the weights. The values of ``X`` matter only to ``plasticity``."""
        tables = as_tables(X, "X")
        self._draw(tables[0].channels, tables[0].layout)
        if self.plasticity is None:
            return self
        restart = np.concatenate([np.arange(len(table)) == 0 for table in tables])
        return self._adapt(np.concatenate([table.values for table in tables]), restart)

    def transform(self, X: Any) -> Any:
        """The states and further features (steps, features) from rest, or a list of them for a list of sequences."""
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
        """A copy of the recurrent weights (units, units): a SciPy sparse array unless the topology is a dense one."""
        weights = self._sloped(self._drawn.recurrent * self._gains.recurrent)
        topology = self._blueprint.topology
        return weights.toarray() if isinstance(topology, str) and TOPOLOGIES[topology].dense else weights

    @property
    def layer_weights_(self) -> sparse.csr_array:
        """A copy of the weights (units, units) through which each layer hears the one below it at the same step."""
        if (upward := self._drawn.upward) is None:
            return sparse.csr_array(self._drawn.recurrent.shape)
        return self._sloped(upward * self._gains.upward)

    @property
    def input_weights_(self) -> Array:
        """A copy of the input weights (units, channels)."""
        return self._sloped(self._drawn.input * np.asarray(self._gains.input))[:, : self.n_features_in_]

    @property
    def feedback_weights_(self) -> Array:
        """A copy of the weights of the outputs that are fed back (units, outputs). Without any it has no columns."""
        return self._sloped(self._drawn.input * np.asarray(self._gains.input))[:, self.n_features_in_ :]

    @property
    def bias_(self) -> Array:
        """A copy of the bias (units,)."""
        bias, learned = self._sloped(self._drawn.bias * self._gains.bias), self._drawn.learned
        return bias if learned is None else bias + learned[1]

    @property
    def effective_spectral_radius_(self) -> float:
        """The spectral radius of ``(1 - leak_rate) I + leak_rate weights_``, which governs a leaky reservoir."""
        weights, leak = sparse.csr_array(self.weights_), self._gains.leaks(self._wiring.neurons)
        return spectral_radius(sparse.csr_array(sparse.diags_array(1 - leak) + sparse.diags_array(leak) @ weights))

    @property
    def _drawn(self) -> Weights:
        check_is_fitted(self)
        return self._weights

    def _sloped(self, weights: Any) -> Any:
        """With each row multiplied by the slope that its unit has learnt."""
        learned = self._weights.learned
        return weights if learned is None else sparse.diags_array(learned[0], format="csr") @ weights

    def _searchable(self) -> tuple[str, ...]:
        """The parameters that a default search may vary: those with an effect, if one value can stand for them."""
        names = "spectral_radius", "leak_rate", "input_scaling", "bias_scaling", "units", "feedback_scaling"
        fixed = {name for matrix, some in REPLACED.items() if getattr(self, matrix) is not None for name in some}
        several, sized = np.size(self.leak_rate) > 1, any(getattr(self, matrix) is not None for matrix in REPLACED)
        sized, empty = sized or is_matrix(self.topology), self.units == 0
        causes = {
            "spectral_radius": empty or self.entry_deviation is not None,
            "leak_rate": empty or several,
            "bias_scaling": empty,
            "units": empty or sized or (several and np.size(self.leak_rate) != self.layers * self.parallel),
            "feedback_scaling": not self.feedback_scaling,
        }
        return tuple(name for name in names if name not in fixed and not causes.get(name))

    def _resolve(self, channels: int, fed: int = 0) -> tuple[Blueprint, Gains]:
        """Check the parameters, and split them into those that shape the matrices and those that multiply them."""
        return resolve(self, _DEFAULT, channels, fed)

    def _draw(self, channels: int, inputs: Layout, fed: int = 0) -> Self:
        seed = None if self.random_state is None else check_integer("random_state", self.random_state, 0)
        return self._adopt((draw_weights(self._resolve(channels, fed)[0], channels, seed), inputs))

    def _adapt(self, drive: Array, restart: Array | None = None) -> Self:
        """After ``_draw``, let plasticity learn from the drive, fed channels included. Without any, do nothing."""
        (self._gains,) = adapted(self._wiring, [self._gains], drive, restart)
        self._weights = dataclasses.replace(self._weights, learned=self._gains.learned)
        self._fitted = self._weights, self._inputs
        return self

    def _adopt(self, fitted: tuple[Weights, Layout]) -> Self:
        """Become fitted with these weights, newly drawn or loaded, for input of this layout."""
        self._fitted = self._weights, self._inputs = fitted
        if not isinstance(self._inputs, Layout):
            raise ValueError("The layout of the input is missing.")
        self.n_features_in_ = self._weights.input.shape[1] - self._weights.fed
        self._blueprint, gains = self._resolve(self.n_features_in_, self._weights.fed)
        self._gains = dataclasses.replace(gains, learned=self._weights.learned)
        # The parameters have been checked, and a loaded file has not.
        checked = dataclasses.replace(self._weights, architecture=self._blueprint.architecture)
        if len(checked.bias) != self._blueprint.units:
            raise ValueError(f"There are weights for {len(checked.bias)} units, not {self._blueprint.units}.")
        self._wiring = Wiring(checked, self._blueprint.squash)
        return self

    def __sklearn_tags__(self) -> Tags:
        return dataclasses.replace(super().__sklearn_tags__(), transformer_tags=TransformerTags())


_DEFAULT = Reservoir()


class NoReservoir(Reservoir):
    """With ``NoReservoir(0)`` a model is its own linear baseline."""

    _fewest_units = 0
