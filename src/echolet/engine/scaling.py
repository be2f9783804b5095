"""Standardising columns with the training data's statistics."""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array


@dataclass(frozen=True)
class Scaling:
    centre: Array
    size: Array

    def __post_init__(self) -> None:
        if (
            self.centre.shape != self.size.shape
            or self.size.ndim != 1
            or not self.centre.dtype == self.size.dtype == float
        ):
            raise ValueError("A scaling takes one centre and one size for each column.")

    @classmethod
    def of(cls, values: Array, enabled: bool = True) -> "Scaling":
        if not enabled or not values.size:
            return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]))
        constant = np.ptp(values, axis=0) == 0
        # Dividing by the largest value first keeps the squares of very small or large data in range.
        largest = np.where(constant, 1.0, np.abs(values).max(axis=0))
        size = np.where(constant, 1.0, (values / largest).std(axis=0) * largest)
        return cls(np.where(constant, values[0], values.mean(axis=0)), size)

    def apply(self, values: Array) -> Array:
        return (values - self.centre) / self.size

    def undo(self, values: Array) -> Array:
        return values * self.size + self.centre


def is_trending(values: Array) -> Array:
    """Marks the columns in which a straight line explains over half the variance."""
    line = Scaling.of(time := np.arange(len(values), dtype=float)[:, None]).apply(time)
    return np.mean(Scaling.of(values).apply(values) * line, axis=0) ** 2 > 0.5
