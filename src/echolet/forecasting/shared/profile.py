"""One series of a panel with its own base forecast."""

import copy
import dataclasses
import itertools
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array, known_values
from echolet.forecasting.base import transforms
from echolet.forecasting.base.forecast import BaseChoice, BaseForecast, Decomposition
from echolet.forecasting.base.judging import typical_error
from echolet.forecasting.components import Heard
from echolet.forecasting.origins import stride_for
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.series import Series


class Candidate(NamedTuple):
    base: BaseForecast
    parts: Decomposition  # of the whole series

    def forecasts(self, origins: Array, steps: Array) -> Array:
        """In the user's units."""
        return self.base.transform.undo(self.base.forecasts(self.parts, origins, steps))


def transforms_for(values: Array, periods: tuple[float, ...], rules: SeriesRules) -> list[str | None]:
    """The first choice, and any other that is worth a look."""
    allowed = transforms.allowed(values)
    if rules.transform != "auto":
        return [rules.transform if rules.transform in allowed else None]
    if len(allowed) == 1 or rules.profile.estimands.of(values, round(periods[0]) if periods else None):
        return [None]
    return [allowed[-1], None] if periods else [None, allowed[-1]]


class Profile:
    """A series with a base forecast that is fitted on its first ``rows``, and the runner-up to that, if any."""

    def __init__(self, series: Series, rules: SeriesRules, rows: int | None = None) -> None:
        self.series, self.rules, self.count = series, rules, len(series.values)
        rows = rows or self.count
        self.channel = series.screened(rules, rows)
        self._head = self.channel.head(rows)
        self.seen = known_values(self._head.values)
        self.periods = tuple(period for period in rules.periods if 2 * period <= rows)
        self.season = round(self.periods[0]) if self.periods else None
        self.kind = rules.profile.estimands.of(self._head.values, self.season)
        self.judged = self._judged(rows)

        effect_count = 2 * self.channel.known.shape[1] + (1 if series.events.size else 0)
        has_effects = effect_count > 0 and rows >= rules.profile.rows_per_effect * effect_count
        names = transforms_for(self._head.values, self.periods, rules)
        choice = BaseChoice(names[0], self.periods, rules.profile.discounts[0], has_effects, estimand=self.kind)
        first = self._fitted(choice)
        best, *others = self._ranked(first, names)
        if best is not first:  # its smoothers are still those of the first
            best = self._fitted(dataclasses.replace(best.base.choice, effects=has_effects))
        self.base, self.parts = best
        self.runner_up = others[0] if others else None
        self.values = self.base.completed(self.parts)

    def supposing(self, heard: Heard) -> "Profile":
        """With other covariates and special days, and the series' own level and seasons as they were."""
        other = copy.copy(self)
        other.series = dataclasses.replace(self.series, inputs=heard.inputs, events=heard.events)
        other.channel = dataclasses.replace(self.channel, known=heard.inputs[:, self.rules.future], events=heard.events)
        other.parts = self.base.supposing(self.parts, other.channel)
        if self.runner_up:
            base, parts = self.runner_up
            other.runner_up = Candidate(base, base.supposing(parts, other.channel))
        return other

    def _judged(self, rows: int) -> tuple[Array, Array]:
        """The origins and steps on which its own choices are made."""
        own = self.rules.profile
        steps = own.base.judging.steps(self.rules.horizon, rows) if rows > 1 else np.zeros(1, np.int64)
        last = rows - 1 - steps[-1]
        first = min(max(rows // 2, rows - own.tracked), last)
        stride = stride_for(last + 1 - first, own.judged, self.season or 1)
        return np.arange(last, first - 1, -stride)[::-1], steps

    def _fitted(self, choice: BaseChoice) -> Candidate:
        base, parts = self.rules.profile.base.fit(self._head, choice, self.rules.horizon, scale=False)
        return Candidate(base, parts if len(self._head.values) == self.count else base.decompose(self.channel))

    def _varied(self, base: BaseForecast, **changes: object) -> Candidate:
        other = dataclasses.replace(base, **changes)  # type: ignore[arg-type]
        return Candidate(other, other.decompose(self.channel))

    def _ranked(self, first: Candidate, names: list[str | None]) -> list[Candidate]:
        """With other transforms and memories of the seasons. Only a series of many cycles may prefer one of those."""
        own = self.rules.profile
        chooses = bool(self.periods) and len(self._head.values) >= own.many_cycles * self.periods[0]
        names = names[:1] if first.base.effects.any() else names  # effects belong to their scale
        candidates = [first]
        for name, discount in list(itertools.product(names, own.discounts if chooses else own.discounts[:1]))[1:]:
            transform = own.base.transform(name, self.seen, scale=False)
            candidates.append(self._varied(first.base, transform=transform, discount=discount))
        if not chooses:
            return candidates
        errors = list(map(self._error, candidates))
        errors[0] *= 1 - own.margin
        if len(self.periods) > 1:  # a longer season rests on few cycles, and may be mostly noise
            candidates.append(self._varied(candidates[int(np.argmin(errors))].base, periods=self.periods[:1]))
            errors.append(self._error(candidates[-1]))
        return [candidates[place] for place in np.argsort(errors, kind="stable")]

    def _error(self, candidate: Candidate) -> float:
        origins, steps = self.judged
        errors = candidate.forecasts(origins, steps) - self.channel.values[origins[:, None] + steps]
        return float(typical_error(errors, candidate.base.mean, (0, 1))) + 1e-300
