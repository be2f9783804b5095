"""What a model asks of the engine: a drive for the reservoir, and rows for the readout."""

import functools
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from echolet._arrays import Array
from echolet.reservoirs.lanes import Gains, Wiring


@dataclass(frozen=True)
class Readout:
    """outputs = intercept + [states, extras] @ coef.T"""

    coef: Array  # (outputs, units + extras)
    intercept: Array  # (outputs,)

    def __call__(self, features: Array) -> Array:
        # Unlike BLAS, einsum sums a row in the same order whatever rows come with it.
        return np.einsum("tf,kf->tk", features, self.coef) + self.intercept


@dataclass(frozen=True)
class Checkpoint:
    """The reservoir's state after the first ``steps`` rows of a drive."""

    steps: int
    state: Array


@dataclass(frozen=True)
class Solutions:
    """One candidate's readouts on one fold, one for each ridge, for rows ``[1, features] - origin``."""

    wiring: Wiring
    gains: Gains
    matrices: Array  # (ridges, outputs, 1 + features)
    origin: Array  # (1 + features + outputs,)

    def outputs(self, rows: Array) -> Array:
        """(ridges, rows, outputs)"""
        ridges, outputs, edge = self.matrices.shape
        flat = rows[:, :edge] @ self.matrices.reshape(-1, edge).T
        return flat.reshape(len(rows), ridges, outputs).swapaxes(0, 1) + self.origin[edge:]

    def readout(self, which: int) -> Readout:
        matrix = self.matrices[which]
        edge = matrix.shape[1]
        return Readout(matrix[:, 1:].copy(), matrix[:, 0] + self.origin[edge:] - matrix[:, 1:] @ self.origin[1:edge])


class Task(ABC):
    """A model's data, prepared. The readout's row for step t is the state after ``drive[t]``, then ``columns``."""

    drive: Array  # (steps, channels)
    restart: Array  # (steps,), set where a sequence begins
    usable: Array  # the steps that the readout may be trained on, rising
    extras: int  # features beside the states
    outputs: int
    fed: int = 0  # the last channels of the drive, which hold targets that are fed back
    reach: int = 1  # how many steps a row's targets cover
    weights: Array | None = None  # of each step's squared error in training
    free_steps: int = 0  # steps in closed loop that score one ridge on one fold
    # What an error of 1 in each output comes to in the user's units. None if predictions are not linear in the outputs.
    error_scale: Array | None = None

    @abstractmethod
    def columns(self, times: Array) -> Array:
        """The extra features and then the targets, (times, extras + outputs)."""

    @abstractmethod
    def truth(self, times: Array) -> Array:
        """What predictions at these steps are compared with, in the user's units: (times, columns)."""

    @abstractmethod
    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        """Each solution's predictions of ``truth``: (ridges, times, columns)."""

    def noise(self, span: slice, units: int) -> Array | None:
        """What is added to the states at these steps in training, (steps, units)."""
        return None

    def scored(self, times: Array) -> Array:
        """The steps of a validation window at which predictions are made."""
        return times

    @functools.cached_property
    def typical(self) -> Array:
        """A value near the middle of each column. Sums taken about it cancel less."""
        return np.median(self.columns(self.usable[:64]), axis=0)
