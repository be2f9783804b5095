"""What a fit keeps of its rows, so that it can take in more of them."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtpttr, dtrttp

from echolet._support.arrays import Array, check_shapes
from echolet._support.checks import check_integer
from echolet._support.limits import OVERFLOW
from echolet._support.threads import one_blas_thread
from echolet.engine.fallback import solve_sums
from echolet.engine.sums import RidgeFit
from echolet.engine.task import Readout, Solutions
from echolet.models.regressor.inlet import Trail
from echolet.models.regressor.position import Position
from echolet.models.regressor.task import Regression
from echolet.readouts.ridge import GramSums, OrthogonalSums, Sums
from echolet.reservoirs import Reservoir
from echolet.reservoirs.lanes import Lanes
from echolet.storage.registry import stored

_LARGEST_BLOCK = 4096  # so that a damaged file cannot ask for all the memory


@stored("memory")
@dataclass(frozen=True)
class SufficientStatistics:
    triangle: Array  # of the sums, packed by columns: the upper one if they are orthogonal, and else the lower
    orthogonal: bool
    origin: Array  # that rows are measured from
    end: Position
    rows: int
    noise: float
    noise_block: int

    def __post_init__(self) -> None:
        width = len(self.origin)
        check_integer("noise_block", self.noise_block, 1, _LARGEST_BLOCK)
        check_shapes((self.origin, (width,)), (self.triangle, (width * (width + 1) // 2,)))

    @classmethod
    def of(cls, sums: Sums, origin: Array, task: Regression, lanes: Lanes) -> "SufficientStatistics":
        orthogonal = isinstance(sums, OrthogonalSums)
        end = Position(lanes.states[0], task.last, int(task.age[-1]) + 1)
        triangle = dtrttp(sums.matrix, uplo="U" if orthogonal else "L")[0]
        rows = task.offset + len(task.drive)
        return cls(triangle, orthogonal, origin, end, rows, task.preprocessing.noise, task.preprocessing.noise_block)

    @classmethod
    def of_fit(cls, fit: RidgeFit, task: Regression, reservoir: Reservoir) -> "SufficientStatistics":
        lanes = reservoir.network_.lanes(fit.end.state[None])
        lanes.skip(task.drive[fit.end.steps :], task.restart[fit.end.steps :])
        return cls.of(fit.sums, fit.origin, task, lanes)

    def ending_on(self, trail: Trail | None) -> "SufficientStatistics":
        return dataclasses.replace(self, end=dataclasses.replace(self.end, trail=trail))

    def sums(self, targets: int) -> Sums:
        matrix = dtpttr(len(self.origin), self.triangle, uplo="U" if self.orthogonal else "L")[0]
        return (OrthogonalSums if self.orthogonal else GramSums)(matrix, targets)

    def extended(self, task: Regression, reservoir: Reservoir, ridge: float) -> tuple["SufficientStatistics", Readout]:
        lanes = reservoir.network_.lanes()

        def sums_of(kind: type[Sums]) -> list[Sums]:
            nonlocal lanes
            lanes = reservoir.network_.lanes(self.end.state[None])
            sums = self.sums(task.outputs)
            sums = sums.as_orthogonal() if kind is OrthogonalSums else sums
            for times, values in task.rows(lanes):
                rows = np.ones((len(times), sums.width))
                np.subtract(values, self.origin[1:], out=rows[:, 1:])
                sums.add(rows if task.weights is None else rows * task.weights[times, None] ** 0.5)
            if not np.isfinite(lanes.states).all():
                raise ValueError(OVERFLOW)
            return [sums]

        with one_blas_thread(), np.errstate(all="ignore"):
            (matrices,), sums = solve_sums(sums_of, np.array([ridge]))
        (readout,) = Solutions(reservoir.network_, matrices, self.origin).readouts()
        return self.of(sums, self.origin, task, lanes), readout
