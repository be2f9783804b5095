"""What a regressor keeps of its ensemble, beside the one network that the members were joined into."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.engine.task import Readout
from echolet.models.regressor.position import Position
from echolet.readouts.online import Moments, padded
from echolet.readouts.ridge import GramSums
from echolet.storage.registry import stored

_TOLERANCE = 1e-3  # of rounding in a readout
_UNREAD = 1e-10  # of the loosest weight's freedom, which is left to those of the units that no readout sees


@stored("member sums")
@dataclass(frozen=True)
class MemberSums:
    """One reservoir's sums of the rows [1, features, standardised target], from which its readout is solved."""

    triangle: Array  # the lower one
    columns: Array  # its features' places among the network's
    factors: Array  # that multiply them
    ridge: float
    output: int
    centre: float  # of that output
    size: float
    unit_weight: float = 1.0  # the sample weight that counts as 1 in the sums

    def __post_init__(self) -> None:
        width = len(self.columns) + 2
        check_shapes((self.triangle, (width * (width + 1) // 2,)), (self.factors, self.columns.shape))
        if self.columns.dtype.kind != "i" or min(self.columns.min(), self.output) < 0:
            raise ValueError("the sums do not name their features")

    @staticmethod
    def packed(sums: GramSums) -> Array:
        return sums.matrix[np.tril_indices(sums.width)]

    def _sums(self) -> GramSums:
        matrix = np.zeros((len(self.columns) + 2,) * 2, order="F")
        matrix[np.tril_indices(len(matrix))] = self.triangle
        return GramSums(matrix, 1)

    def extended(self, features: Array, targets: Array, weights: Array) -> "MemberSums":
        target = (targets[:, self.output] - self.centre) / self.size
        rows = np.column_stack([np.ones(len(target)), features[:, self.columns] * self.factors, target])
        sums = self._sums()
        sums.add(np.ascontiguousarray((rows * np.sqrt(weights / self.unit_weight)[:, None])[~np.isnan(target)]))
        return dataclasses.replace(self, triangle=self.packed(sums))

    def solved(self, width: int) -> Array:
        """Its readout of [1, all the network's features], in the output's units."""
        own = self._sums().solve(np.array([self.ridge]), _TOLERANCE)[0, 0] * self.size
        whole = np.zeros(1 + width)
        whole[0], whole[1 + self.columns] = own[0] + self.centre, own[1:] * self.factors
        return whole

    def centred(self) -> tuple[float, Array, Array]:
        """The weight of its rows, its features' means, and the inverse of their centred sums with the ridge."""
        lower = self._sums().matrix[:-1, :-1]
        sums = lower + np.tril(lower, -1).T
        means = sums[0, 1:] / sums[0, 0]
        inverse = np.linalg.inv(sums[1:, 1:] - np.outer(sums[0, 1:], means) + self.ridge * np.eye(len(means)))
        inverse *= np.outer(self.factors, self.factors) / self.unit_weight
        return sums[0, 0] * self.unit_weight, means / self.factors, inverse


@stored("regression ensemble")
@dataclass(frozen=True)
class Ensemble:
    sums: tuple[MemberSums, ...]  # of each reservoir: by output, and then by lineage
    lineages: int  # for each output
    end: Position  # after the last row of training

    def check(self, width: int, outputs: int) -> None:
        expected = np.repeat(np.arange(outputs), len(self.sums) // outputs).tolist()
        is_whole = self.lineages > 0 and len(self.sums) % (outputs * self.lineages) == 0
        if not is_whole or [own.output for own in self.sums] != expected:
            raise ValueError("the sums are not those of the members")
        if max(own.columns.max() for own in self.sums) >= width:
            raise ValueError("the sums name features that the network lacks")

    def moments(self, width: int) -> Moments:
        """For recursive least squares, which then moves the readout as far as a row would move each reservoir's."""
        inverse, mean = np.zeros((width, width)), np.zeros(width)
        for own in self.sums:
            weight, mean[own.columns], own_inverse = own.centred()
            inverse[np.ix_(own.columns, own.columns)] += own_inverse
        inverse *= (1 + self.sums[-1].output) / len(self.sums)
        inverse[np.diag_indices(width)] += _UNREAD * inverse.max()
        root = np.linalg.cholesky(inverse[::-1, ::-1])[::-1, ::-1].T
        ridge = min(own.ridge * own.unit_weight for own in self.sums)
        return Moments(padded(root), padded(mean), np.array([weight]), ridge)

    def readouts(self, width: int) -> tuple[Readout, Readout | None]:
        """The mean of the lineages' readouts, and those side by side if there are several."""
        outputs = 1 + self.sums[-1].output
        solved = np.array([member.solved(width) for member in self.sums])
        each = solved.reshape(outputs, self.lineages, -1, 1 + width).mean(axis=2).swapaxes(0, 1)
        return Readout.of(each.mean(axis=0)), Readout.of(np.vstack(each)) if self.lineages > 1 else None
