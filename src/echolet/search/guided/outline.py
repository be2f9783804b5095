"""What is settled before stage A: the held parameter, the sizes, the hard bounds and the budget."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet.models.protocols import Tunable
from echolet.runs.aims import Roles
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.space import Space, own_name, varied
from echolet.search.guided import ranges

FEWEST_PER_STAGE = 6
_TRIALS_A_PARAMETER = 25
_HOLDABLE = ("input_scaling", "spectral_radius", "leak_rate", "feedback_scaling")
_SIZES, _REGULARISERS = 4, 5  # taken from a distribution that cannot be gone through
_USUAL_SIZE = 100


@dataclass(frozen=True)
class Outline:
    """``first`` is stage A's space, and ``limits`` are the ranges that no stage may leave."""

    first: Space
    limits: Space
    roles: Roles
    per_stage: int

    @property
    def budget(self) -> int:
        return (3 if self.roles.held else 2) * self.per_stage + _last_trials(self.limits, self.roles)


def _spread(each: Distribution, count: int) -> list[Any]:
    values = each.values if isinstance(each, Choice) else [each.quantile(float(q)) for q in np.linspace(0, 1, count)]
    return list(dict.fromkeys(values))


def sizes(each: Distribution) -> list[int]:
    return sorted(_spread(each, _SIZES))


def regularisers(each: Distribution, roles: Roles) -> list[Any]:
    """What to try so as to find the best value. Where one trial finds it, that is a pair of bounds."""
    is_smooth = ranges.is_continuous(each) or not (
        isinstance(each, Choice | ranges.Range) or getattr(each, "step", None)
    )
    if roles.finds_regulariser and is_smooth:
        low, high = ranges.bounds(each)
        return [(max(float(low), 0.0), float(high))]
    return _spread(each, _REGULARISERS)


def _last_trials(space: Space, roles: Roles) -> int:
    count = len(sizes(space[roles.size])) if roles.size and roles.size in space else 1
    if roles.regulariser and roles.regulariser in space:
        return count * len(regularisers(space[roles.regulariser], roles))
    return count if count > 1 or roles.finds_regulariser else 0


def _held_value(model: Tunable, name: str, each: Distribution) -> Any:
    """The model's own value if the space could draw it."""
    value = getattr(model.reservoir, own_name(name))
    if isinstance(value, int | float):
        if isinstance(each, Choice) and value in each.values:
            return value
        if ranges.is_continuous(each) and each.quantile(0) <= value <= each.quantile(1):
            return value
    return None


def roles_of(model: Tunable, space: Space) -> Roles:
    """Those of an echo state network."""
    size = next((name for name in space if own_name(name) == "units"), "units")
    free = {own_name(name): name for name in varied(space) if name not in ("ridge", size)}
    held = next((free[name] for name in _HOLDABLE if name in free), None) if len(free) > 1 else None
    return Roles(size, "ridge", held, _held_value(model, held, space[held]) if held else None, finds_regulariser=True)


def outline(
    space: Space, roles: Roles, *, default: bool, trials: int | None, per_stage: int | None, reserved: int = 0
) -> Outline:
    """``default`` says that the space is Echolet's, whose bounds may be widened. Some trials may be ``reserved``."""
    first, size, held = dict(space), roles.size, roles.held
    if size and size in space:
        options = sizes(space[size])
        first[size] = Choice([min(options, key=lambda n: abs(math.log(n / _USUAL_SIZE))) if default else options[0]])
    if held:
        first[held] = Choice([space[held].quantile(0.5) if roles.held_value is None else roles.held_value])
    if trials is not None:
        stages, last = 3 if held else 2, _last_trials(space, roles) + reserved
        if (per_stage := (trials - last) // stages) < FEWEST_PER_STAGE:
            raise ValueError(
                f"trials={trials} is too few for the guided method, which needs at least "
                f"{stages * FEWEST_PER_STAGE + last} in this space. Raise it, or use method='auto'."
            )
    limits = {name: ranges.widened(name, each) if default else each for name, each in space.items()}
    return Outline(first, limits, roles, per_stage or _TRIALS_A_PARAMETER * max(len(varied(first)), 1))
