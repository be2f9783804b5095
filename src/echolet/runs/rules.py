"""The judgements of the guided method as statistical rules. They see only coordinates and losses.

Losses enter through their ranks, so that a few diverged trials cannot decide anything. Where a rule makes several
tests, it divides its level among them.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from echolet._support.arrays import Array

LEVEL = 0.05
FEWEST_TRIALS = 20
_FEWEST_BEST = 3  # trials that count as the best 10%
_FEWEST_ON_A_LINE = 8  # trials in the best fifth, for a line to be fitted
_FEWEST_SPARE = 10  # degrees of freedom that a test must leave
_DEGREE = 3  # of the polynomial that models one parameter's effect
_LEAST_SHARE = 0.01  # of the ranks' variance; a smaller effect does not count, however certain
_LEAST_MARGIN = 0.05  # of the searched range, kept on each side of the best trials
_EDGE = 0.2  # of the searched range: its end, in which the best trials may crowd
_REACH = 0.5  # of the searched range, added past a crowded end
_LEAST_CORRELATION = 0.5


@dataclass(frozen=True)
class Effect:
    """``share`` is of the variance of the losses' ranks."""

    found: bool
    p_value: float
    share: float


@dataclass(frozen=True)
class Line:
    """Among the best trials, ``follower`` lies within ``band`` of ``intercept + slope * leader``."""

    leader: str
    follower: str
    slope: float
    intercept: float
    band: float
    correlation: float
    p_value: float


class Cloud:
    """Trials as points: a coordinate for each parameter, and a loss, which is infinite for a failure.

    A parameter in ``unordered`` has category numbers as its coordinates.
    """

    def __init__(self, coordinates: dict[str, Array], losses: Array, unordered: frozenset[str] = frozenset()) -> None:
        self.coordinates, self.unordered, self.count = coordinates, unordered, len(losses)
        self.ordered = [name for name, own in coordinates.items() if name not in unordered and np.ptp(own) > 0]
        self._ranked = np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]
        self.best = self._ranked[: max(_FEWEST_BEST, math.ceil(self.count / 10))]
        self._ranks = stats.rankdata(losses) - (self.count + 1) / 2
        self._positions = {name: 2 * stats.rankdata(own) / (self.count + 1) - 1 for name, own in coordinates.items()}
        self._terms = {name: self._curve(name) for name in coordinates}

    def _curve(self, name: str) -> Array:
        own = self.coordinates[name]
        if name in self.unordered:
            return (own[:, None] == np.unique(own)[1:]).astype(float)
        return self._positions[name][:, None] ** np.arange(1, _DEGREE + 1)

    def _fit(self, terms: list[Array]) -> tuple[Array, int]:
        """The residuals of the ranks, and the degrees of freedom that are left."""
        design = np.column_stack([np.ones(self.count), *terms])
        weights, _, rank, _ = np.linalg.lstsq(design, self._ranks, rcond=1e-10)
        return self._ranks - design @ weights, self.count - int(rank)

    def _others(self, name: str) -> list[Array]:
        return [terms for other, terms in self._terms.items() if other != name]

    def _gain(self, base: list[Array], added: Array, level: float) -> Effect:
        """The F test of adding these terms to the model of the ranks."""
        (before, more), (after, spare) = self._fit(base), self._fit([*base, added])
        total, left = float(self._ranks @ self._ranks), float(after @ after)
        if not total or more == spare or spare < _FEWEST_SPARE:
            return Effect(False, 1.0, 0.0)
        gain = max(float(before @ before) - left, 0.0)
        p_value = float(stats.f.sf(gain / (more - spare) / (max(left, 1e-12 * total) / spare), more - spare, spare))
        return Effect(p_value < level and gain / total >= _LEAST_SHARE, p_value, gain / total)

    def _product(self, first: str, second: str, level: float) -> Effect:
        """Other products are allowed for if trials suffice, since a strong one would lend itself to the rest."""
        pairs = itertools.combinations(self.ordered, 2)
        products = {frozenset(pair): self._positions[pair[0]] * self._positions[pair[1]] for pair in pairs}
        own, curves = products.pop(frozenset((first, second))), list(self._terms.values())
        room = self._fit(curves)[1] - len(products) > 2 * _FEWEST_SPARE
        return self._gain([*curves, *products.values()] if room else curves, own, level)

    @property
    def can_judge(self) -> bool:
        """Whether there are trials enough for the absence of an effect to mean something."""
        return len(self._ranked) >= FEWEST_TRIALS and self._fit(list(self._terms.values()))[1] >= _FEWEST_SPARE

    def influence(self, name: str) -> Effect:
        """Whether the parameter moves the ranks given the others, sets the best 10% apart, or acts through a pair."""
        level = LEVEL / 3  # shared by those three tests
        own = self.coordinates[name]
        alone = self._gain(self._others(name), self._terms[name], level)
        found, p_values = alone.found, [alone.p_value]
        if name in self.ordered:
            if np.ptp(self._ranks) > 0:
                p_values.append(float(stats.ks_2samp(own[self.best], np.delete(own, self.best)).pvalue))
                found |= p_values[-1] < level
            partners = [other for other in self.ordered if other != name]
            for other in partners:
                pair = self._product(name, other, level / len(partners))
                found |= pair.found
                p_values.append(pair.p_value * len(partners))
        return Effect(found, min(1.0, 3 * min(p_values)), alone.share)

    def cover(self, name: str, low: float, high: float) -> tuple[float, float, int]:
        """A range around the best 10%, and the side (-1 or 1, else 0) on which it reaches past ``low`` to ``high``.

        The margin is their mean gap, by which the extremes of an even sample fall short of its range on average.
        """
        own, width = self.coordinates[name], high - low
        best = own[self.best]
        margin = max(float(np.ptp(best)) / max(len(best) - 1, 1), _LEAST_MARGIN * width)
        start, end = max(float(best.min()) - margin, low), min(float(best.max()) + margin, high)
        if start == low and self._crowd(own <= low + _EDGE * width):
            return low - _REACH * width, end, -1
        if end == high and self._crowd(own >= high - _EDGE * width):
            return start, high + _REACH * width, 1
        return start, end, 0

    def _crowd(self, inside: Array) -> bool:
        """Fisher's one-sided test of whether the best 10% gather among these trials."""
        p_value = stats.hypergeom.sf(inside[self.best].sum() - 1, self.count, inside.sum(), len(self.best))
        return bool(p_value < LEVEL / 2)

    def shape(self, name: str) -> str:
        """ "U-shaped" if the loss rises on both sides of the best 10%'s median, "flat" if on neither, else "skewed"."""
        own = self.coordinates[name]
        adjusted, spare = self._fit(self._others(name))
        ranks = adjusted if spare >= _FEWEST_SPARE else self._ranks
        offset = own - np.median(own[self.best])
        rises = sum(_rises(np.abs(offset[side]), ranks[side]) for side in (offset <= 0, offset >= 0))
        return ("flat", "skewed", "U-shaped")[rises]

    def interactions(self) -> dict[tuple[str, str], Effect]:
        """The pairs whose product explains ranks that the parameters do not explain one by one."""
        pairs = list(itertools.combinations(self.ordered, 2))
        effects = {pair: self._product(*pair, LEVEL / len(pairs)) for pair in pairs}
        return {pair: effect for pair, effect in effects.items() if effect.found}

    def lines(self, names: list[str]) -> list[Line]:
        """Linear relations among the best fifth, strongest first. A follower takes part in no other."""
        rows = self._ranked[: self.count // 5]
        if len(rows) < _FEWEST_ON_A_LINE:
            return []
        best = {name: self.coordinates[name][rows] for name in names if np.ptp(self.coordinates[name][rows]) > 0}
        pairs, found = list(itertools.combinations(best, 2)), []
        for leader, follower in pairs:
            fit = stats.linregress(best[leader], best[follower])
            if fit.pvalue < LEVEL / len(pairs) and abs(fit.rvalue) >= _LEAST_CORRELATION:
                band = 2 * np.std(best[follower] - fit.intercept - fit.slope * best[leader], ddof=2)
                figures = fit.slope, fit.intercept, band, fit.rvalue, fit.pvalue * len(pairs)
                found.append(Line(leader, follower, *map(float, figures)))
        kept: list[Line] = []
        for line in sorted(found, key=lambda line: line.p_value):
            if not any(o.follower in (line.leader, line.follower) or o.leader == line.follower for o in kept):
                kept.append(line)
        return kept


def _rises(distances: Array, ranks: Array) -> bool:
    if len(ranks) < 5 or not np.ptp(distances) or np.ptp(ranks) < 1e-9:
        return False
    return bool(stats.spearmanr(distances, ranks, alternative="greater").pvalue < LEVEL / 5)


def within_one_error(losses: list[float], errors: list[float]) -> int:
    """The first position whose loss is within one standard error of the least. An unknown error counts as none."""
    least = int(np.argmin(losses))
    limit = losses[least] + (errors[least] if math.isfinite(errors[least]) else 0.0)
    return next(position for position, loss in enumerate(losses) if loss <= limit)
