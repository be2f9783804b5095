"""One candidate and its scores so far."""

import math
import numbers
import statistics
from dataclasses import dataclass, field

from echolet.runs.aims import Limits
from echolet.runs.space import Params
from echolet.search.problem import Outcome


@dataclass
class Trial:
    """If ``finds_ridge``, the first instance finds the best ridge and the others are scored with that one."""

    number: int
    stage: str
    params: Params
    needs: int  # the instances of a full score
    finds_ridge: bool = False
    outcomes: list[Outcome] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)  # that an objective gave beside its loss

    @property
    def values(self) -> Params:
        """The parameters, with the ridge that was found."""
        if not self.finds_ridge or not self.outcomes:
            return self.params
        return {**self.params, "ridge": self.outcomes[0].ridge}

    @property
    def instances(self) -> int:
        return len(self.outcomes)

    @property
    def error(self) -> str | None:
        return next((outcome.error for outcome in self.outcomes if outcome.error), None)

    @property
    def status(self) -> str:
        if not self.outcomes:
            return "waiting"
        return "failed" if self.error else "complete" if self.instances >= self.needs else "screened"

    @property
    def loss(self) -> float:
        return sum(outcome.loss for outcome in self.outcomes) / self.instances if self.outcomes else math.nan

    @property
    def r2(self) -> float:
        return sum(outcome.r2 for outcome in self.outcomes) / self.instances if self.outcomes else math.nan

    @property
    def loss_error(self) -> float:
        """The standard error of the loss over the instances."""
        if self.error or self.instances < 2:
            return math.nan
        return statistics.stdev(outcome.loss for outcome in self.outcomes) / self.instances**0.5

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes)

    def figure(self, name: str) -> float:
        """A measure or a parameter by its column's name. NaN if it is no number."""
        value = getattr(self, name) if name in ("loss", "r2", "seconds") else (self.values | self.measures).get(name)
        return float(value) if isinstance(value, numbers.Real) else math.nan

    def is_within(self, limits: Limits) -> bool:
        return all(least <= self.figure(name) <= most for name, (least, most) in limits.items())
