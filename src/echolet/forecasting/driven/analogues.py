"""The error to expect at a row, from the errors at recent rows whose inputs were like its own.

This is kernel regression (Nadaraya and Watson). It follows what has drifted since training, with nothing to fit.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from echolet._support.arrays import Array
from echolet.storage.registry import stored

_BLOCK = 128  # rows at a time


@stored("analogues")
@dataclass(frozen=True)
class Analogues:
    """weight = exp(-squared distance / bandwidth - age / memory)"""

    relevance: Array  # each input's share of the squared distance
    bandwidth: float = 0.1
    memory: float = 400.0  # rows
    rows: int = 1000  # the latest, that are looked at
    prior: float = 1.0  # the weight of an error of zero

    def errors(self, inputs: Array, errors: Array, horizon: int) -> Array:
        """For each row of ``inputs``, from the errors that are known a horizon before it."""
        places, known = inputs * np.sqrt(self.relevance), np.flatnonzero(~np.isnan(errors))
        expected = np.zeros(len(inputs))
        for first in range(0, len(inputs), _BLOCK):
            own = np.arange(first, min(first + _BLOCK, len(inputs)))
            start, stop = known.searchsorted([own[0] - horizon - self.rows, own[-1] - horizon], "right")
            earlier = known[start:stop]
            ages = own[:, None] - earlier
            distances = cdist(places[own], places[earlier], "sqeuclidean")
            weights = np.exp(-distances / self.bandwidth - ages / self.memory)
            weights *= (ages >= horizon) & (ages < horizon + self.rows)
            expected[own] = weights @ errors[earlier] / (weights.sum(axis=1) + self.prior)
        return expected
