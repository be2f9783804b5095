"""What a fit keeps of its rows, so that it can take in more of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtpttr, dtrttp

from echolet._arrays import Array
from echolet._blas import one_blas_thread
from echolet.models import archive
from echolet.models.engine import _FINAL, Fit
from echolet.models.regression.running import Position
from echolet.models.regression.task import Regression
from echolet.models.task import Readout, Solutions
from echolet.readouts.ridge import GramSums, OrthogonalSums, Sums
from echolet.reservoirs.lanes import Lanes
from echolet.reservoirs.reservoir import Reservoir
from echolet.reservoirs.stream import OVERFLOW


@archive.stored("memory")
@dataclass(frozen=True)
class Memory:
    triangle: Array  # of the sums, packed by columns: the upper one if they are orthogonal, and else the lower
    orthogonal: bool
    origin: Array  # that rows are measured from
    end: Position
    rows: int
    noise: float

    def __post_init__(self) -> None:
        width = len(self.origin)
        archive.check_shapes((self.origin, (width,)), (self.triangle, (width * (width + 1) // 2,)))

    @classmethod
    def of(cls, sums: Sums, origin: Array, task: Regression, lanes: Lanes) -> "Memory":
        orthogonal = isinstance(sums, OrthogonalSums)
        end = Position(lanes.states[0], task.last, int(task.age[-1]) + 1)
        triangle = dtrttp(sums.matrix, uplo="U" if orthogonal else "L")[0]
        return cls(triangle, orthogonal, origin, end, task.offset + len(task.drive), task.recipe.noise)

    @classmethod
    def of_fit(cls, fit: Fit, task: Regression, reservoir: Reservoir) -> "Memory":
        lanes = Lanes(reservoir._wiring, [reservoir._gains], fit.end.state[None])
        lanes.skip(task.drive[fit.end.steps :], task.restart[fit.end.steps :])
        return cls.of(fit.sums, fit.origin, task, lanes)

    def sums(self, targets: int) -> Sums:
        matrix = dtpttr(len(self.origin), self.triangle, uplo="U" if self.orthogonal else "L")[0]
        return (OrthogonalSums if self.orthogonal else GramSums)(matrix, targets)

    def extended(self, task: Regression, reservoir: Reservoir, ridge: float) -> tuple["Memory", Readout]:
        """Gram sums serve until they have too few digits for the ridge, and an orthogonal factor from then on."""
        wiring, gains = reservoir._wiring, reservoir._gains
        with one_blas_thread(), np.errstate(all="ignore"):
            for prepared in (self.sums, lambda targets: self.sums(targets).as_orthogonal()):
                sums, lanes = prepared(task.outputs), Lanes(wiring, [gains], self.end.state[None])
                for times, values in task.rows(lanes):
                    rows = np.ones((len(times), sums.width))
                    np.subtract(values, self.origin[1:], out=rows[:, 1:])
                    sums.add(rows if task.weights is None else rows * task.weights[times, None] ** 0.5)
                if not sums.is_finite() or not np.isfinite(lanes.states).all():
                    break
                if np.isfinite(matrices := sums.solve(np.array([ridge]), _FINAL)).all():
                    memory = self.of(sums, self.origin, task, lanes)
                    return memory, Solutions(wiring, gains, matrices, self.origin).readout(0)
        raise ValueError(OVERFLOW)
