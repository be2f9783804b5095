"""A search space, and the parameters that are drawn from it."""

import json
from typing import Any

from echolet.runs.distributions import Choice, Distribution, Integer, LogNormal, LogUniform, Normal, Uniform
from echolet.storage.registry import stored

Space = dict[str, Distribution]
Params = dict[str, Any]

for _kind in (Choice, Integer, LogNormal, LogUniform, Normal, Uniform):
    stored(_kind.__name__)(_kind)


def own_name(name: str) -> str:
    """A reservoir's parameter may be named plainly or, as in scikit-learn, with a prefix."""
    return name.removeprefix("reservoir__")


def is_fixed(each: Distribution) -> bool:
    return isinstance(each, Choice) and len(each.values) == 1


def varied(space: Space) -> Space:
    return {name: each for name, each in space.items() if not is_fixed(each)}


def restored(params: Params, space: Space) -> Params:
    """With each choice as the space has it, where JSON or a table has changed its type."""

    def own(each: Distribution | None, value: Any) -> Any:
        choices = each.values if isinstance(each, Choice) else ()
        same = [choice for choice in choices if json.dumps(choice, default=repr) == json.dumps(value, default=repr)]
        return [*same, *(choice for choice in choices if choice == value), value][0]

    return {name: own(space.get(name), value) for name, value in params.items()}
