"""The ways in which a stream can learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet._support.checks import check_choice, check_number
from echolet._support.threads import one_blas_thread
from echolet.engine.closed_loop import Lesson
from echolet.models.regressor.fitted import RegressorFit
from echolet.readouts.online import VECTOR, Moments, padded
from echolet.storage.registry import stored

_LEAST_FORGETTING = 0.5  # a memory of two rows
_WIDEST_ENSEMBLE = 5000  # features, whose least squares take 200 MB


@stored("rule")
@dataclass(frozen=True)
class Rule:
    name: str
    forgetting: float
    learning_rate: float | None
    fade: float = 100.0  # a penalty that forgetting has weakened so many times is renewed
    normalised_rate: float = 0.5  # of mean squares, if no rate is given. Any below 2 is stable.

    @classmethod
    def of(cls, name: Any, forgetting: Any, learning_rate: Any) -> "Rule | None":
        name = None if name is None else check_choice("rule", name, ("rls", "force", "lms"))
        if check_number("forgetting", forgetting, _LEAST_FORGETTING, 1) < 1 and name not in ("rls", "force"):
            raise ValueError(f"forgetting is for rule='rls' or 'force', not for rule={name!r}.")
        if learning_rate is not None:
            learning_rate = check_number("learning_rate", learning_rate, 0, above=True)
            if name != "lms":
                raise ValueError(f"learning_rate is for rule='lms', not for rule={name!r}.")
        return None if name is None else cls(name, float(forgetting), learning_rate)

    def check_model(self, fitted: RegressorFit | None, estimator: Any, feeds: bool) -> None:
        """Refuse a model that cannot learn this way. Its parameters count only if it has no fit."""
        if fitted:
            estimator, feeds = getattr(fitted.readout, "estimator", None), len(fitted.feedback.size) > 0
        if estimator is not None:
            raise ValueError(f"rule={self.name!r} needs a linear readout of Echolet's, not {type(estimator).__name__}.")
        if self.name == "force" and not feeds:
            raise ValueError("rule='force' feeds the output back: give the reservoir a feedback_scaling, or use 'rls'.")

    def start(self, fitted: RegressorFit) -> Moments:
        """Least squares goes on from the rows that the fit has seen, if it kept them."""
        if self.name == "lms":
            return Moments.of_no_rows(0, 1.0)
        width = fitted.reservoir.network_.wiring.features + fitted.extras
        if fitted.outset and width > _WIDEST_ENSEMBLE:
            raise ValueError(
                f"rule={self.name!r} would update {width:,} by {width:,} numbers at each step. "
                f"Use partial_fit or rule='lms', or fit with max_units={_WIDEST_ENSEMBLE // 2}."
            )
        if fitted.ensemble:
            with one_blas_thread():
                return fitted.ensemble.moments(width)
        if fitted.statistics:
            with one_blas_thread():
                sums = fitted.statistics.sums(fitted.count).as_orthogonal()
                return Moments.of(sums, fitted.statistics.origin, fitted.ridge)
        if not fitted.ridge:
            raise ValueError(f"rule={self.name!r} needs a ridge above 0 to start from, since it has no earlier rows.")
        return Moments.of_no_rows(width, fitted.ridge)

    def check(self, moments: Moments, coef: Array) -> None:
        self.of(self.name, self.forgetting, self.learning_rate)
        width = 0 if self.name == "lms" else coef.shape[1]
        room = -(-width // VECTOR) * VECTOR
        check_shapes((moments.root, (width, room)), (moments.mean, (room,)), (moments.weight, (1,)))

    def lesson(self, moments: Moments, width: int, targets: Array, weights: Array) -> Lesson:
        """For a readout of ``width`` features. Learning changes ``moments`` in place."""
        scratch = *np.empty((3, len(moments.mean))), np.empty(VECTOR)
        recursive = self.name != "lms"
        return Lesson(
            np.array(targets, order="C"),
            weights,
            recursive,
            feeds_own=self.name == "force",
            rate=float(self.forgetting if recursive else self.learning_rate or self.normalised_rate),
            fade=float(self.fade),
            normalised=self.learning_rate is None,
            moments=(moments.root, moments.mean, moments.weight, float(moments.ridge), *scratch),
            row=padded(np.zeros(width)),
        )

    def divergence(self) -> str:
        remedy = "Lower learning_rate" if self.name == "lms" else "Raise ridge or forgetting, or lower spectral_radius"
        return f"Learning by rule={self.name!r} overflowed, and the stream was left as it was. {remedy}."
