"""A search space, and the parameters that are drawn from it."""

import json
import math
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


def restored(params: Params, *spaces: Space) -> Params:
    """With each value as the spaces have it, where JSON or a table has changed its type. NaN stands for None."""
    return {name: _restored(value, [own[name] for own in spaces if name in own]) for name, value in params.items()}


def _restored(value: Any, distributions: list[Distribution]) -> Any:
    choices = [choice for each in distributions if isinstance(each, Choice) for choice in each.values]
    if isinstance(value, float) and math.isnan(value):
        return None
    if choices:
        text = json.dumps(value, default=repr)
        same = [choice for choice in choices if json.dumps(choice, default=repr) == text]
        return [*same, *(choice for choice in choices if choice == value), value][0]
    if isinstance(value, float) and value.is_integer() and distributions:
        return int(value) if isinstance(distributions[-1].quantile(0.5), int) else value
    return value
