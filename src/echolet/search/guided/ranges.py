"""Distributions as axes: the coordinates that the rules see, and the ranges made from their answers."""

import dataclasses
import itertools
import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.text import listed, shown
from echolet.runs.distributions import Choice, Distribution, Integer, LogUniform, Uniform
from echolet.runs.rules import Cloud, Line
from echolet.runs.space import Params, Space, is_fixed, own_name, varied
from echolet.search.evenness import evened
from echolet.search.space import draw
from echolet.search.trial import Trial

Bounds = tuple[float, float]
Range = Uniform | LogUniform | Integer

_ANY_RIDGE = (1e-28, 1e8)
_SHARES = ("leak_rate", "connectivity", "input_connectivity")


def fixed(space: Space) -> Params:
    return {name: each.quantile(0.5) for name, each in space.items() if is_fixed(each)}


def is_continuous(each: Distribution | None) -> bool:
    return isinstance(each, Uniform | LogUniform) and each.step is None


def bounds(each: Distribution) -> Bounds:
    return each.quantile(0.0), each.quantile(1.0)


def widened(name: str, each: Distribution) -> Distribution:
    """How far a default range may be stretched."""
    if not isinstance(each, LogUniform) or each.step is not None:
        return each
    if name == "ridge":
        return LogUniform(*_ANY_RIDGE)
    return LogUniform(each.low / 100, 1.0 if own_name(name) in _SHARES else each.high * 10)


def in_decades(each: Distribution) -> bool:
    return each.logarithmic and each.quantile(0.0) > 0  # a step can round a log-normal draw to zero


def coordinates(each: Distribution, values: Sequence[Any]) -> Array:
    if isinstance(each, Choice):
        return np.array([each.values.index(value) for value in values], float)
    return np.log10(np.array(values, float)) if in_decades(each) else np.array(values, float)


def cloud(space: Space, trials: Sequence[Trial]) -> Cloud:
    axes = varied(space)
    return Cloud(
        {name: coordinates(each, [trial.params[name] for trial in trials]) for name, each in axes.items()},
        np.array([math.inf if trial.error else trial.loss for trial in trials]),
        frozenset(name for name, each in axes.items() if isinstance(each, Choice)),
    )


def typical(each: Distribution, values: Sequence[Any]) -> Any:
    """The median, which is one of the values; of choices, the commonest, and the earliest if they tie."""
    if isinstance(each, Choice):
        return max(values, key=list(values).count)
    return statistics.median_low(values)


def between(each: Distribution, start: float, end: float, limit: Distribution, inside: Sequence[Any]) -> Distribution:
    """A range like ``each`` between two coordinates. It holds the values ``inside``, and stays within ``limit``."""
    ends = [float(f"{10**at if in_decades(each) else at:.3g}") for at in (start, end)]
    least, most = bounds(limit)
    low, high = min(max(ends[0], least), *inside), max(min(ends[1], most), *inside)
    if low == high:
        return Choice([inside[0]])
    if isinstance(each, Integer):
        return dataclasses.replace(each, low=math.floor(low), high=math.ceil(high))
    return (LogUniform if in_decades(each) else Uniform)(low, high, getattr(each, "step", None))


def around(each: Distribution, value: Any, decades: float) -> Distribution:
    """So many decades of a log-uniform range, centred on a value as far as its bounds allow. Any other stays whole."""
    if not isinstance(each, LogUniform) or not each.low <= value <= each.high:
        return each
    low, high = coordinates(each, bounds(each))
    start = max(low, min(math.log10(value) - decades / 2, high - decades))
    return between(each, start, start + decades, each, [value])


def is_small(space: Space, count: int) -> bool:
    """Whether so many trials can go through all of it."""
    return math.prod(len(each.values) if isinstance(each, Choice) else math.inf for each in space.values()) <= count


def sample(
    space: Space, count: int, rng: np.random.Generator, lines: Sequence[Line] = (), even: bool = True
) -> list[Params]:
    """Random candidates, every other one along the lines; or all there are, if the space is that small."""
    if is_small(space, count):
        choices = [each.values for each in space.values() if isinstance(each, Choice)]
        return [dict(zip(space, values, strict=True)) for values in itertools.product(*choices)]
    points = rng.random((count, len(space)))
    if even:
        points = evened(space, points, int(rng.spawn(1)[0].integers(2**32)))
    candidates = [draw(space, point) for point in points]
    for params in candidates[1::2]:
        for line in lines:
            low, high = np.log10(bounds(space[line.follower]))
            centre = line.intercept + line.slope * math.log10(params[line.leader])
            start, end = max(centre - line.band, low), min(centre + line.band, high)
            if start <= end:  # else the line has left the range, and the free draw stands
                share = float((rng.uniform(start, end) - low) / (high - low))
                params[line.follower] = space[line.follower].quantile(share)
    return candidates


def described(each: Distribution) -> str:
    if isinstance(each, Choice):
        return listed([shown(value) for value in each.values])
    return f"{shown(each.low)} to {shown(each.high)}" if isinstance(each, Range) else str(each)


def as_facts(each: Distribution) -> dict[str, Any]:
    return dataclasses.asdict(each)  # type: ignore[call-overload,no-any-return]
