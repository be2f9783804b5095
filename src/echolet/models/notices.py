"""Saying when a model is used in a way that its training does not cover."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, Table, check_shapes
from echolet._support.notices import warn
from echolet.data.dataset import Dataset, joined
from echolet.storage.registry import stored

_SAMPLE_ROWS = 1000
_SAMPLE_VALUES = 20_000


class ShortHistoryWarning(UserWarning):
    """The history is too short for the model's memory, so the first predictions can be off."""


class ExtrapolationWarning(UserWarning):
    """The model is used far outside the range that it was trained on."""


@stored("seen inputs")
@dataclass(frozen=True)
class SeenInputs:
    """The range of each input in training, and a stretch of them to measure an export on."""

    low: Array
    high: Array
    sample: Array
    margin: float = 0.5  # of the range. An input this far beyond it gets a warning.

    def __post_init__(self) -> None:
        check_shapes((self.high, self.low.shape), (self.sample, (len(self.sample), *self.low.shape)))

    @classmethod
    def of(cls, data: Dataset) -> "SeenInputs":
        values, longest = joined(data.inputs), max(data.inputs, key=len)
        rows = min(_SAMPLE_ROWS, max(1, _SAMPLE_VALUES // max(longest.channels, 1)))
        return cls(values.min(axis=0), values.max(axis=0), longest.values[:rows].copy())

    def widened(self, data: Dataset) -> "SeenInputs":
        more = self.of(data)
        return dataclasses.replace(self, low=np.minimum(self.low, more.low), high=np.maximum(self.high, more.high))

    def check(self, inputs: Table) -> bool:
        """Warn if an input lies far outside, and say whether one does."""
        low, high = self.low[: inputs.channels], self.high[: inputs.channels]  # any calendar comes after them
        excess = np.nan_to_num(np.maximum(low - inputs.values, inputs.values - high) - self.margin * (high - low))
        if not (excess > 0).any():
            return False
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        message = (
            f"The input {inputs.labels[column]} reaches {inputs.values[row, column]:.4g}, far outside the "
            f"{self.low[column]:.4g} to {self.high[column]:.4g} that the model was trained on. "
            "Do not trust its outputs there."
        )
        warn(message, ExtrapolationWarning)
        return True
