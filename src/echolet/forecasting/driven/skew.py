"""Evening out a skewed driver such as rain, whose few large values would leave the rest no room in a unit's range."""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.engine.scaling import Scaling
from echolet.forecasting.series.history import FEW_VALUES
from echolet.storage.registry import stored

_SKEWED = 1.0  # the third standardised moment
_KNOTS = 33
_BY_RANK = 0.8  # the rest goes by the value, which keeps the largest ones apart


@stored("unskewing")
@dataclass(frozen=True)
class Unskewing:
    """A rising line through some quantiles of one column, and level beyond them."""

    column: int
    knots: Array
    values: Array

    def __post_init__(self) -> None:
        check_shapes((self.knots, (len(self.values),)), (self.values, self.knots.shape))

    def __call__(self, drivers: Array) -> Array:
        return np.interp(drivers[:, self.column], self.knots, self.values)


def unskewings(drivers: Array) -> tuple[Unskewing, ...]:
    scaling, found = Scaling.of(drivers), []
    for column in np.flatnonzero(np.abs(np.mean(scaling.apply(drivers) ** 3, axis=0)) > _SKEWED).tolist():
        rising = np.sort(drivers[:, column])
        if len(np.unique(rising)) > FEW_VALUES:
            knots = np.unique(np.quantile(rising, np.linspace(0, 1, _KNOTS)))
            ranks = (np.searchsorted(rising, knots) + np.searchsorted(rising, knots, "right")) / (2 * len(rising))
            values = _BY_RANK * np.sqrt(12) * ranks + (1 - _BY_RANK) * knots / scaling.size[column]
            found.append(Unskewing(column, knots, values))
    return tuple(found)
