"""A reservoir or a model as a system that can be run and linearised. No other diagnostic looks inside either."""

import functools
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from echolet._support.arrays import Array, as_tables, generator
from echolet._support.checks import check_integer
from echolet.data.rows import oldest_first
from echolet.diagnostics.measured import is_measured
from echolet.models.protocols import Evaluable, PanelForecaster, Tunable
from echolet.reservoirs import Reservoir
from echolet.reservoirs.functions import name_of
from echolet.reservoirs.reservoir import unaltered
from echolet.reservoirs.tangent import Tangent

STEPS = 2000  # the longest driven run
FEWEST_STEPS = 8
_BLOCK = 128  # steps whose states are held at a time


@dataclass(frozen=True)
class System:
    """A fitted reservoir, and what drives it."""

    _reservoir: Reservoir
    drive: Array  # (steps, channels), as the units hear it
    source: str  # the drive in words
    fed_back: Callable[[Array], Array] | None = None  # from inputs to the whole drive, with the readout's outputs
    warm_up: int = 0  # the first steps of the drive, which are unlike the rest

    @functools.cached_property
    def _tangent(self) -> Tangent:
        return Tangent.of(self._reservoir)

    @property
    def activation(self) -> str:
        return name_of(self._reservoir.network_.wiring.activation)

    @property
    def linear(self) -> bool:
        return self.units > 0 and self._reservoir.network_.wiring.activation == "linear"

    @property
    def leak(self) -> Array:
        return self._tangent.leak

    @property
    def inputs(self) -> int:
        """The channels of the drive that are not fed back."""
        return self._reservoir.n_features_in_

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
        return self._reservoir.network_.wiring.units

    def run(self, inputs: Array, starts: Array | None = None) -> Iterator[Array]:
        """The features (starts, steps, features), a block of steps at a time, from rest or from the units' starts."""
        network = self._reservoir.network_
        delayed = network.wiring.state_size - self.units
        lanes = network.lanes(None if starts is None else np.pad(starts, ((0, 0), (0, delayed))))
        for first in range(0, len(inputs), _BLOCK):
            yield lanes.run(inputs[first : first + _BLOCK])

    def slopes(self) -> Iterator[Array]:
        """The derivative of the activation at each unit, step by step along the drive."""
        last, done = np.zeros(self.units), 0
        for (features,) in self.run(self.drive):
            states = features[:, : self.units]
            before, heard = np.vstack([last, states[:-1]]), self.drive[done : done + len(states)]
            yield from self._tangent.slopes(before.T, heard.T, states.T).T
            last, done = states[-1], done + len(states)

    def steepness(self, slopes: Array) -> Array:
        """Each unit's slope at one step, as a share of the largest that it can have."""
        return self._tangent.steepness(slopes)

    def carry(self, changes: Array, slopes: Array | float = 1.0) -> Array:
        """Small changes of the state (units, count), one step later."""
        return self._tangent.carry(changes, np.zeros((self.drive.shape[1], 1)), np.reshape(slopes, (-1, 1)))

    def response(self, channel: int, slopes: Array | float = 1.0) -> Array:
        """The change of the state (units, 1) for a small change of the present input."""
        heard = np.eye(self.drive.shape[1], 1, -channel)
        return self._tangent.carry(np.zeros((self.units, 1)), heard, np.reshape(slopes, (-1, 1)))

    def radius(self) -> float:
        """The spectral radius of ``carry`` at slope 1."""
        return self._reservoir.effective_spectral_radius_  # links between layers close no cycle

    def channel(self, channel: int) -> int:
        return check_integer("channel", channel, 0, self.drive.shape[1] - 1)


def as_system(subject: Any, data: Any, random_state: int | None, needs_data: bool = False) -> System:
    """Where there is no data, noise drives it, unless it ``needs_data``."""
    if isinstance(subject, System):
        return subject
    if isinstance(subject, str | os.PathLike):
        from echolet.models.loading import load  # every kind of model, which a report does not need

        subject = load(subject)
    fed_back, warm_up = None, 0
    if isinstance(subject, Reservoir):
        reservoir, drive = _of_reservoir(unaltered(subject), data)
    elif isinstance(subject, Tunable):
        fitted: Evaluable = subject.fitted_  # type: ignore[attr-defined]
        if needs_data and isinstance(fitted, PanelForecaster):
            raise ValueError("A panel's reservoir hears a short window of each series, and no series of its own.")
        warm_up = fitted.warm_up()
        reservoir, drive, fed_back = fitted.reservoir, fitted.drive(data), fitted.fed_back()
        if drive is None and needs_data:
            drive = fitted.kept_drive()
    else:
        raise ValueError(
            f"subject is a {type(subject).__name__}, which cannot be diagnosed. "
            "Pass a Reservoir, a fitted model, or the path of a run folder or a saved model."
            + " Of measured states, only the memory, the processing capacity and the separation can be had."
            * is_measured(subject)
        )
    channels = reservoir.n_features_in_ if fed_back else reservoir.network_.wiring.channels
    source = "its training series" if data is None else "the given data"
    if drive is None and needs_data:
        raise ValueError("There is no series to measure on, since none was kept. Pass data.")
    if drive is None:
        bare = isinstance(subject, Reservoir)
        source = "uniform noise on [-1, 1]" if bare else "uniform noise of deviation 1"
        drive = generator(random_state).uniform(-1, 1, (STEPS, reservoir.n_features_in_)) * (1 if bare else np.sqrt(3))
    if drive.shape[1] < channels:
        raise ValueError("This reservoir is fed its readout's outputs, which it lacks. Pass the model itself.")
    if len(drive) < FEWEST_STEPS:
        raise ValueError(
            f"There are {len(drive)} steps to drive the reservoir with. Pass data of {FEWEST_STEPS} or more."
        )
    if fed_back:
        return System(
            reservoir, fed_back(drive[-STEPS:]), f"{source} and " * bool(channels) + "its own outputs", fed_back
        )
    return System(reservoir, drive[-STEPS:], source, warm_up=max(0, warm_up - max(0, len(drive) - STEPS)))


def _of_reservoir(reservoir: Reservoir, data: Any) -> tuple[Reservoir, Array | None]:
    table = None if data is None else oldest_first(max(as_tables(data, "data"), key=len), "data")
    if not hasattr(reservoir, "n_features_in_"):
        if data is None and reservoir.plasticity is not None:
            raise ValueError("A reservoir with plasticity depends on its input. Pass data, or fit it first.")
        given = np.shape(reservoir.input_weights)[1:] or (np.size(reservoir.input_scaling),)
        reservoir = clone(reservoir).fit(np.zeros((1, *given)) if data is None else data)
    if table is None:
        return reservoir, None
    matched = table.matched_to(reservoir.fitted_.layout, reservoir.n_features_in_, "data", "the reservoir")
    return reservoir, matched.values
