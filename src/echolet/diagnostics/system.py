"""A reservoir or a model as plain matrices and a drive. No other diagnostic looks inside either."""

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from echolet._arrays import Array, Layout, Table, as_table, as_tables
from echolet._checks import check_integer
from echolet.models.forecaster import ESNForecaster
from echolet.models.forecasting.series import Past
from echolet.models.loading import load
from echolet.models.pooled.model import PooledModel
from echolet.models.regressor import ESNRegressor
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.reservoir import Reservoir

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
        return self._reservoir._wiring.features

    @property
    def polynomial(self) -> bool:
        return self._reservoir._wiring.architecture.delays > 0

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
        wiring, starts = self._reservoir._wiring, np.zeros((1, self.units)) if starts is None else starts
        whole = np.pad(starts, ((0, 0), (0, wiring.units - self.units)))
        lanes = Lanes(wiring, [self._reservoir._gains] * len(starts), whole)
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
        for _ in range(self._reservoir._wiring.architecture.layers - 1):
            whole = own + (self.leak * slope)[:, None] * (self.upward @ whole)
        return whole

    def radius(self) -> float:
        """The spectral radius of ``carry`` at slope 1."""
        return self._reservoir.effective_spectral_radius_  # links between layers close no cycle

    def channel(self, channel: int) -> int:
        return check_integer("channel", channel, 0, self.drive.shape[1] - 1)


def generator(random_state: int | None) -> np.random.Generator:
    return np.random.default_rng(None if random_state is None else check_integer("random_state", random_state, 0))


def as_system(subject: Any, data: Any, random_state: int | None) -> System:
    if isinstance(subject, System):
        return subject
    if isinstance(subject, str | os.PathLike):
        subject = load(subject)
    if isinstance(subject, Reservoir):
        reservoir, drive = _of_reservoir(subject, data)
    elif isinstance(subject, ESNForecaster | ESNRegressor | PooledModel):
        check_is_fitted(subject)
        reservoir, drive = subject.reservoir_, _drive_of(subject, data)
    else:
        raise ValueError(
            f"subject is a {type(subject).__name__}, which cannot be diagnosed. "
            "Pass a Reservoir, a fitted model, or the path of a run folder or a saved model."
        )
    if reservoir._wiring.fed:
        raise ValueError(
            "With feedback_scaling the readout is part of the dynamics, so the reservoir cannot be diagnosed alone. "
            "Diagnose sklearn.clone(model.reservoir_) for the same reservoir without feedback."
        )
    feed = reservoir.input_weights_
    source = "its training series" if data is None else "the given data"
    if drive is None:
        bare = isinstance(subject, Reservoir)
        source = "uniform noise on [-1, 1]" if bare else "uniform noise of deviation 1"
        drive = generator(random_state).uniform(-1, 1, (STEPS, feed.shape[1])) * (1 if bare else np.sqrt(3))
    if len(drive) < FEWEST_STEPS:
        raise ValueError(
            f"There are {len(drive)} steps to drive the reservoir with. Pass data of {FEWEST_STEPS} or more."
        )
    leak, linear = reservoir._gains.leaks(len(feed)), len(feed) > 0 and not reservoir._wiring.squash
    return System(reservoir.weights_, feed, reservoir.bias_, leak, linear, drive[-STEPS:], source, reservoir)


def _longest(tables: list[Table]) -> Table:
    return max(tables, key=len)


def _of_reservoir(reservoir: Reservoir, data: Any) -> tuple[Reservoir, Array | None]:
    table = None if data is None else _longest(as_tables(data, "data"))
    if not hasattr(reservoir, "n_features_in_"):
        if data is None and reservoir.plasticity is not None:
            raise ValueError("A reservoir with plasticity depends on its input. Pass data, or fit it first.")
        given = np.shape(reservoir.input_weights)[1:] or (np.size(reservoir.input_scaling),)
        reservoir = clone(reservoir).fit(np.zeros((1, *given)) if data is None else data)
    if table is None:
        return reservoir, None
    return reservoir, table.matched_to(reservoir._inputs, reservoir.n_features_in_, "data", "the reservoir").values


def _drive_of(model: ESNForecaster | ESNRegressor | PooledModel, data: Any) -> Array | None:
    """A forecaster keeps its series. The others do not keep their inputs. A pooled model is driven at stride 1."""
    if isinstance(model, PooledModel):
        if data is None:
            return None
        return next(model._fitted.scales.drives([_longest(model._as_inputs(data, "data")).values])).values
    if isinstance(model, ESNRegressor):
        return None if data is None else model._fitted.scaling.apply(_longest(model._as_inputs(data, "data")).values)
    trained = model._fitted.data
    if data is not None and trained.inputs:  # one table holds the targets, and then the covariates
        table = as_table(data, "data", missing=True).matched_to(*input_layout(model), "data", "the model")
        history = model._as_history(*np.hsplit(table.values, [trained.targets[0].channels]))
    else:
        history = model._as_history(data)
    return model._fitted.predictor.drive(Past.of(history.tail(10 * STEPS), 0))


def input_layout(model: ESNForecaster | ESNRegressor | PooledModel) -> tuple[Layout, int]:
    """The names and the number of the columns that drive a fitted model."""
    layout = model.reservoir_._inputs
    if isinstance(model, ESNForecaster):
        layouts = [table.layout for table in model._fitted.data.targets + model._fitted.data.inputs]
        names = tuple(name for each in layouts for name in each.names or ())
        layout = Layout(False, names if all(each.names for each in layouts) else None) if layouts[1:] else layouts[0]
    return layout, model.reservoir_.n_features_in_
