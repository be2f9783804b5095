"""The ways in which a stream can learn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._arrays import Array
from echolet._blas import one_blas_thread
from echolet._checks import check_choice, check_number
from echolet.models import archive
from echolet.models.regression.fitted import Fitted
from echolet.readouts.online import VECTOR, Moments

archive.stored("moments")(Moments)

_LEAST_FORGETTING = 0.5


@archive.stored("rule")
@dataclass(frozen=True)
class Rule:
    name: str
    forgetting: float
    learning_rate: float | None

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

    def check_model(self, fitted: Fitted | None, estimator: Any, feeds: bool) -> None:
        """Refuse a model that cannot learn this way. Its parameters count only if it has no fit."""
        if fitted:
            estimator, feeds = getattr(fitted.readout, "estimator", None), len(fitted.feedback.size) > 0
        if estimator is not None:
            raise ValueError(f"rule={self.name!r} needs a linear readout of Echolet's, not {type(estimator).__name__}.")
        if self.name == "force" and not feeds:
            raise ValueError("rule='force' feeds the output back: give the reservoir a feedback_scaling, or use 'rls'.")

    def start(self, fitted: Fitted) -> Moments:
        """Least squares goes on from the rows that the fit has seen, if it kept them."""
        if self.name == "lms":
            return Moments.of_no_rows(0, 1.0)
        if fitted.memory:
            with one_blas_thread():
                return Moments.of(fitted.memory.sums(fitted.count).as_orthogonal(), fitted.memory.origin, fitted.ridge)
        if not fitted.ridge:
            raise ValueError(f"rule={self.name!r} needs a ridge above 0 to start from, since it has no earlier rows.")
        return Moments.of_no_rows(fitted.reservoir._wiring.features + fitted.extras, fitted.ridge)

    def check(self, moments: Moments, coef: Array) -> None:
        self.of(self.name, self.forgetting, self.learning_rate)
        width = 0 if self.name == "lms" else coef.shape[1]
        room = -(-width // VECTOR) * VECTOR
        archive.check_shapes((moments.root, (width, room)), (moments.mean, (room,)), (moments.weight, (1,)))

    def compiled(self, moments: Moments) -> tuple[Any, ...]:
        """This rule as ``loops.learn`` takes it."""
        width = len(moments.mean)
        room = np.empty(width), np.empty(width), np.empty(width), np.empty(VECTOR)
        arrays = moments.root, moments.mean, moments.weight, float(moments.ridge), *room
        setting = self.learning_rate or 0.0 if self.name == "lms" else self.forgetting
        return self.name != "lms", self.name == "force", setting, arrays

    def divergence(self) -> str:
        remedy = "Lower learning_rate" if self.name == "lms" else "Raise ridge or forgetting, or lower spectral_radius"
        return f"Learning by rule={self.name!r} overflowed, and the stream was left as it was. {remedy}."
