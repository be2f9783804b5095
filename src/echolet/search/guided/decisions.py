"""From a stage's trials to its decisions: what to search next, or which values to take."""

import dataclasses
from collections.abc import Sequence

from echolet._support.text import listed, shown
from echolet.runs.distributions import Choice, Distribution, LogUniform
from echolet.runs.rules import Cloud, Line
from echolet.runs.space import Params, Space, is_fixed, varied
from echolet.runs.stages import Decision
from echolet.search.guided import ranges
from echolet.search.trial import Trial


def narrow(
    space: Space, trials: Sequence[Trial], limits: Space, regulariser: str | None, *, freeze: bool
) -> tuple[Space, list[Line], list[Decision]]:
    """The next space, the lines to sample along in it, and the reasons."""
    cloud, proposal, decisions = ranges.cloud(space, trials), dict(space), []
    for name, each in varied(space).items():
        best = [trials[row].params[name] for row in cloud.best]
        effect = cloud.influence(name) if freeze and cloud.can_judge else None
        evidence = {"p_value": effect.p_value, "share": effect.share} if effect else {}
        if effect and not effect.found and name != regulariser:
            value = ranges.typical(each, best)
            proposal[name] = Choice([value])
            sentence = (
                f"{name} showed no influence (p = {effect.p_value:.2g}, {effect.share:.1%} of the variation), so it is "
                f"frozen at {shown(value)}, the {'commonest value' if name in cloud.unordered else 'median'} of the "
                "best 10%."
            )
            decisions.append(Decision("freeze", [name], {"value": value, **evidence}, sentence))
            continue
        proposal[name], kind, reason = _range(name, each, cloud, best, limits[name], name == regulariser)
        lead = f"{name} matters ({_p(effect.p_value)}), and" if effect and effect.found else name
        sentence = f"{lead} {reason.format(ranges.described(proposal[name]))}."
        decisions.append(Decision(kind, [name], ranges.as_facts(proposal[name]) | evidence, sentence))
    logs = [name for name in cloud.ordered if isinstance(proposal[name], LogUniform)]
    lines = cloud.lines(sorted(logs, key=lambda name: name == regulariser))  # it follows, and never leads
    for line in lines:
        sentence = (
            f"Among the best trials {line.follower} goes as {line.leader} to the power {line.slope:.2g} "
            f"(r = {line.correlation:.2f}), so half of the next trials are drawn along that line."
        )
        decisions.append(Decision("relation", [line.leader, line.follower], dataclasses.asdict(line), sentence))
    return proposal, lines, decisions


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def _range(
    name: str, each: Distribution, cloud: Cloud, best: list, limit: Distribution, stays_free: bool
) -> tuple[Distribution, str, str]:
    if isinstance(each, Choice):
        if stays_free:
            return each, "keep", "stays free among {}"
        return Choice([value for value in each.values if value in best]), "narrow", "keeps {}, as in the best 10%"
    own = cloud.coordinates[name]
    ranged = isinstance(each, ranges.Range)
    searched = ranges.coordinates(each, ranges.bounds(each)) if ranged else (own.min(), own.max())
    start, end, side = cloud.cover(name, *map(float, searched))
    kept = ranges.between(each, start, end, limit, best)
    if kept == each or (stays_free and is_fixed(kept)):
        return each, "keep", "keeps its range, {}, since the best 10% give no reason to cut it"
    if side:
        edge, which = (0, "lower") if side < 0 else (1, "upper")
        if side * (ranges.bounds(kept)[edge] - ranges.bounds(each)[edge]) > 0:
            return kept, "reach", f"reaches outward to the range {{}}, since the best 10% crowd its {which} end"
        return kept, "narrow", f"narrows to the range {{}}; the best 10% crowd its {which} end, which is a hard bound"
    return kept, "narrow", "narrows to the range {}, which covers the best 10% with a margin"


def pick(space: Space, trials: Sequence[Trial], regulariser: str | None) -> tuple[Params, Params, list[Decision]]:
    """Values picked by each cloud's shape, the best trial's values, and the reasons. The regulariser is not picked."""
    cloud = ranges.cloud(space, trials)
    leader = trials[cloud.best[0]].params
    picked, decisions = dict(leader), []
    names = [name for name in cloud.coordinates if name != regulariser]
    for name in names:
        shape = "unordered"
        if name in cloud.ordered:
            shape = cloud.shape(name) if cloud.can_judge else "sparse"
        if median := shape in ("U-shaped", "flat"):
            picked[name] = ranges.typical(space[name], [trials[row].params[name] for row in cloud.best])
        reason = {"unordered": f"{name} is a choice", "sparse": f"Too few trials show the shape of {name}'s cloud"}
        sentence = (
            f"{reason.get(shape, f'The loss against {name} is {shape}')}, so it takes {shown(picked[name])}, "
            f"the {'median of the best 10%' if median else 'value of the best trial'}."
        )
        decisions.append(Decision("pick", [name], {"value": picked[name], "shape": shape}, sentence))
    for pair, effect in cloud.interactions().items():
        if regulariser not in pair:  # it is searched again, so it cannot be left at a bad value
            values = {name: leader[name] for name in pair}
            picked |= values
            sentence = (
                f"{listed(pair)} interact ({_p(effect.p_value)}), so both take the best trial's values, "
                f"{listed([shown(value) for value in values.values()])}."
            )
            facts = {"values": values, "p_value": effect.p_value, "share": effect.share}
            decisions.append(Decision("interaction", list(pair), facts, sentence))
    return picked, leader, decisions
