"""A reservoir or a model as plain matrices and a drive. No other diagnostic looks inside either."""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from echolet._support.arrays import Array, as_tables, generator
from echolet._support.checks import check_integer
from echolet.models.loading import load
from echolet.models.protocols import Evaluable, Tunable
from echolet.reservoirs import Reservoir

STEPS = 2000  # the longest driven run
FEWEST_STEPS = 8
_BLOCK = 128  # steps whose states are held at a time


@dataclass(frozen=True)
class System:
    """``x[t] = (1 - leak) x[t-1] + leak f(weights @ x[t-1] + input_weights @ drive[t] + bias + upward @ x[t])``."""

    weights: Any  # (units, units), sparse or dense
    input_weights: Array  # (units, channels)
    bias: Array  # (units,)
    leak: Array  # (units,)
    linear: bool  # f is the identity, not tanh
    drive: Array  # (steps, channels), as the units hear it
    source: str  # the drive in words
    _reservoir: Reservoir

    @functools.cached_property
    def upward(self) -> sparse.csr_array:
        """The weights from each layer to the next, (units, units)."""
        return self._reservoir.layer_weights_

    @property
    def features(self) -> int:
        """What a readout sees: the units, then any squares and polynomials."""
        return self._reservoir.network_.wiring.features

    @property
    def polynomial(self) -> bool:
        return self._reservoir.network_.wiring.architecture.delays > 0

    def needs_units(self, figure: str) -> None:
        if not self.units:
            raise ValueError(
                f"{figure} describes recurrent units, and a reservoir with units=0 has only polynomials of delayed "
                "inputs. memory_curve and processing_capacity apply to it."
            )

    @property
    def units(self) -> int:
        return len(self.bias)

    def run(self, inputs: Array, starts: Array | None = None) -> Iterator[Array]:
        """The features (starts, steps, features), a block of steps at a time, from rest or from the units' starts."""
        network = self._reservoir.network_
        delayed = network.wiring.state_size - self.units
        lanes = network.lanes(None if starts is None else np.pad(starts, ((0, 0), (0, delayed))))
        for first in range(0, len(inputs), _BLOCK):
            yield lanes.run(inputs[first : first + _BLOCK])

    def slopes(self) -> Iterator[Array]:
        """The derivative of tanh at each unit, step by step along the drive."""
        last, done = np.zeros(self.units), 0
        for (features,) in self.run(self.drive):
            states = features[:, : self.units]
            before, heard = np.vstack([last, states[:-1]]), self.drive[done : done + len(states)]
            inner = self.weights @ before.T + self.upward @ states.T
            decay = np.exp(-2 * np.abs(inner.T + heard @ self.input_weights.T + self.bias))
            yield from 4 * decay / (1 + decay) ** 2  # unlike 1 - tanh^2, this keeps its digits deep in saturation
            last, done = states[-1], done + len(states)

    def carry(self, changes: Array, slope: Array | float = 1.0) -> Array:
        """Small changes of the state (units, count), one step later."""
        own = (1 - self.leak)[:, None] * changes + (self.leak * slope)[:, None] * (self.weights @ changes)
        return self._climbed(own, slope)

    def response(self, channel: int, slope: Array | float = 1.0) -> Array:
        """The change of the state (units, 1) for a small change of the present input."""
        return self._climbed((self.leak * slope)[:, None] * self.input_weights[:, [channel]], slope)

    def _climbed(self, own: Array, slope: Array | float) -> Array:
        """The layers' own changes, with what each passes up within the step."""
        whole = own
        for _ in range(self._reservoir.network_.wiring.architecture.layers - 1):
            whole = own + (self.leak * slope)[:, None] * (self.upward @ whole)
        return whole

    def radius(self) -> float:
        """The spectral radius of ``carry`` at slope 1."""
        return self._reservoir.effective_spectral_radius_  # links between layers close no cycle

    def channel(self, channel: int) -> int:
        return check_integer("channel", channel, 0, self.drive.shape[1] - 1)


def as_system(subject: Any, data: Any, random_state: int | None) -> System:
    if isinstance(subject, System):
        return subject
    if isinstance(subject, str | os.PathLike):
        subject = load(subject)
    if isinstance(subject, Reservoir):
        reservoir, drive = _of_reservoir(subject, data)
    elif isinstance(subject, Tunable):
        fitted: Evaluable = subject.fitted_  # type: ignore[attr-defined]
        reservoir, drive = fitted.reservoir, fitted.drive(data)
    else:
        raise ValueError(
            f"subject is a {type(subject).__name__}, which cannot be diagnosed. "
            "Pass a Reservoir, a fitted model, or the path of a run folder or a saved model."
        )
    if drive is None or drive.shape[1] < reservoir.network_.wiring.channels:
        _refuse_feedback(reservoir)
    feed = np.hstack([reservoir.input_weights_, reservoir.feedback_weights_])
    source = "its training series" if data is None else "the given data"
    if drive is None:
        bare = isinstance(subject, Reservoir)
        source = "uniform noise on [-1, 1]" if bare else "uniform noise of deviation 1"
        drive = generator(random_state).uniform(-1, 1, (STEPS, feed.shape[1])) * (1 if bare else np.sqrt(3))
    if len(drive) < FEWEST_STEPS:
        raise ValueError(
            f"There are {len(drive)} steps to drive the reservoir with. Pass data of {FEWEST_STEPS} or more."
        )
    leak = reservoir.network_.gains.leaks(len(feed))
    linear = len(feed) > 0 and reservoir.network_.wiring.activation == "linear"
    return System(reservoir.weights_, feed, reservoir.bias_, leak, linear, drive[-STEPS:], source, reservoir)


def _of_reservoir(reservoir: Reservoir, data: Any) -> tuple[Reservoir, Array | None]:
    table = None if data is None else max(as_tables(data, "data"), key=len)
    if not hasattr(reservoir, "n_features_in_"):
        if data is None and reservoir.plasticity is not None:
            raise ValueError("A reservoir with plasticity depends on its input. Pass data, or fit it first.")
        given = np.shape(reservoir.input_weights)[1:] or (np.size(reservoir.input_scaling),)
        reservoir = clone(reservoir).fit(np.zeros((1, *given)) if data is None else data)
    if table is None:
        return reservoir, None
    matched = table.matched_to(reservoir.fitted_.layout, reservoir.n_features_in_, "data", "the reservoir")
    return reservoir, matched.values


def _refuse_feedback(reservoir: Reservoir) -> None:
    if reservoir.network_.wiring.fed:
        raise ValueError(
            "With feedback_scaling the readout is part of the dynamics, so the reservoir cannot be diagnosed alone. "
            "Diagnose sklearn.clone(model.reservoir_) for the same reservoir without feedback."
        )
