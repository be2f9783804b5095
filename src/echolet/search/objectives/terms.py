"""The arguments that define an objective's search, checked."""

import io
import numbers
from collections.abc import Mapping
from typing import Any

from echolet._support.checks import check_choice, check_integer, check_names
from echolet.runs.aims import Aims, Roles, checked_directions, checked_limits, limits_in_words
from echolet.runs.database import COLUMNS
from echolet.runs.setup import Setup
from echolet.runs.space import Space
from echolet.search.guided.outline import FEWEST_PER_STAGE, outline
from echolet.search.options import METHODS, MOST_INSTANCES
from echolet.search.runner import MAX_TRIALS
from echolet.search.setup import describe_space, versions
from echolet.search.space import as_space
from echolet.storage import archive

FRESH_SEEDS = 10  # on which the guided method scores its choice


class ObjectiveRules:
    """An objective takes any parameter that can be stored."""

    def checked_space(self, space: Any) -> Space:
        checked = as_space(space, bare=True)
        for name, each in checked.items():
            if not isinstance(name, str) or name in COLUMNS:
                raise ValueError(
                    f"A parameter cannot be named {name!r}. Names are text, and none of {', '.join(COLUMNS)}."
                )
            try:
                archive.pack(io.BytesIO(), each)
            except ValueError as error:
                raise ValueError(
                    f"The values of {name} cannot be stored: {error} Search names, for the objective to look up."
                ) from None
        return checked

    def check(self, space: Space) -> None:
        """Any values will do."""


def objective_setup(
    space: Any,
    method: str,
    *,
    instances: int = 1,
    trials: int | None = None,
    trials_per_stage: int | None = None,
    size: str | None = None,
    regulariser: str | None = None,
    hold: str | Mapping[str, Any] | None = None,
    limits: Any = None,
    front: Any = None,
    random_state: int = 0,
    command: str | None = None,
) -> Setup:
    space, method = ObjectiveRules().checked_space(space), check_choice("method", method, METHODS)
    instances = check_integer("instances", instances, 1, MOST_INSTANCES)
    seed = check_integer("random_state", random_state, 0, 2**32 - 1)
    roles = _roles(space, size, regulariser, hold)
    per_stage = _per_stage(space, roles, trials, trials_per_stage) if method == "guided" else None
    if method != "guided" and trials_per_stage is not None:
        raise ValueError(f"trials_per_stage is for method='guided', not for {method!r}.")
    aims = Aims(roles, checked_limits(limits), checked_directions(front), per_stage)
    if aims.front and method == "guided":
        raise ValueError("The guided method ends at one choice. To fill a front, use method='auto' or 'random'.")
    identity = {
        "model": "any objective",
        "space": describe_space(space),
        "method": method,
        "instances": str(instances),
        "seed": str(seed),
        "limits": limits_in_words(aims.limits),
        "front": str(aims.front),
    }
    if method == "guided":
        held = roles.held if roles.held_value is None else f"{roles.held} at {roles.held_value}"
        identity |= {"trials per stage": str(per_stage), "size": str(size), "regulariser": str(regulariser)}
        identity |= {"held parameter": str(held)}
    return Setup(method, space, "loss", instances, seed, identity, 0, 0, [], command, versions(), aims=aims)


def _roles(space: Space, size: str | None, regulariser: str | None, hold: Any) -> Roles:
    if isinstance(hold, Mapping) and len(hold) != 1:
        raise ValueError("hold names one parameter, alone or with its value, such as {'gain': 0.1}.")
    held, value = next(iter(hold.items())) if isinstance(hold, Mapping) else (hold, None)
    named = [name for name in (size, regulariser, held) if name is not None]
    check_names(named, list(space), "The space")
    if len(set(named)) < len(named):
        raise ValueError("size, regulariser and hold must name different parameters.")
    if size and not all(isinstance(each, numbers.Real) for each in space[size].examples()):
        raise ValueError(f"size={size!r} is not allowed: a size's values are numbers, so that one is the smallest.")
    return Roles(size, regulariser, held, value)


def _per_stage(space: Space, roles: Roles, trials: int | None, per_stage: int | None) -> int:
    if per_stage is not None and trials is not None:
        raise ValueError("Pass trials, the whole budget, or trials_per_stage, but not both.")
    if per_stage is not None:
        return check_integer("trials_per_stage", per_stage, FEWEST_PER_STAGE, MAX_TRIALS // 4)
    return outline(space, roles, default=False, trials=trials, per_stage=None, reserved=FRESH_SEEDS).per_stage
