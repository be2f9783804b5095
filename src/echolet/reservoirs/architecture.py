"""How reservoirs are put together, and which features a readout sees of them."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array


@dataclass(frozen=True)
class Architecture:
    """The state is the units, layer by layer, and then the recent inputs, newest first.

    The features are the units, their squares, and the monomials of the delayed inputs by rising degree.
    """

    layers: int = 1
    parallel: int = 1  # reservoirs side by side in each layer
    squares: bool = False
    delays: int = 0
    stride: int = 1
    degree: int = 1
    plasticity: tuple[float, float, int] | None = None  # the deviation aimed at, the rate and the epochs

    @property
    def span(self) -> int:
        """How many steps of input the state holds."""
        return self.delays and (self.delays - 1) * self.stride + 1

    def monomials(self, channels: int) -> int:
        return math.comb(self.delays * channels + self.degree, self.degree) - 1

    def features(self, units: int, channels: int) -> int:
        return units * (1 + self.squares) + self.monomials(channels)

    def feature_tables(self, units: int, channels: int) -> tuple[Array, Array]:
        """Rows (feature, place in the state) to copy, then rows (feature, feature, feature) to fill with products."""
        first, taps = units * (1 + self.squares), self.delays * channels
        copies = [(unit, unit) for unit in range(units)]
        copies += [(first + i, units + i // channels * self.stride * channels + i % channels) for i in range(taps)]
        products = [(units + unit, unit, unit) for unit in range(units * self.squares)]
        place: dict[tuple[int, ...], int] = {(tap,): first + tap for tap in range(taps)}
        for degree in range(2, self.degree + 1):
            for factors in itertools.combinations_with_replacement(range(taps), degree):
                place[factors] = first + len(place)
                products.append((place[factors], place[factors[:-1]], place[factors[-1:]]))
        return np.array(copies, np.int64).reshape(-1, 2), np.array(products, np.int64).reshape(-1, 3)
