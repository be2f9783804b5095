"""Stages A to E. They depend only on the seed, the losses and the user's changes, so running them again resumes."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from echolet._support.arrays import Array
from echolet._support.text import counted, listed, shown
from echolet.evaluation.comparison import Comparison
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.rules import Line, within_one_error
from echolet.runs.space import Params, Space, is_fixed, own_name, varied
from echolet.runs.stages import Decision, Stage, Turn
from echolet.search.guided import ranges
from echolet.search.guided.decisions import narrow, pick
from echolet.search.guided.outline import Outline, regularisers, sizes
from echolet.search.trial import Trial

FRESH_INSTANCES = 30
_CHECKS = 2  # trials at the end of B and C: the picked values, and the best trial's
_HELD_DECADES = 2  # that stage C searches, around the value that B ended with
_REGULARISER_DECADES = 4  # likewise


class StageFailedError(ValueError):
    """No trial of a batch gave a loss."""


class Scorer(Protocol):
    """Whoever scores the candidates: a ``Runner`` at once, or a ``Desk`` as results are told."""

    seed: int
    even: bool  # as in ``Setup``

    def run(self, candidates: Iterable[Params], stage: str) -> list[Trial]:
        """A trial for each, in their order."""

    def sample(self, candidates: Iterable[Params], stage: str, space: Space | None) -> list[Trial]:
        """Likewise, but any other draws from the ``space`` would do as well."""

    def skip_to(self, number: int) -> None:
        """The next trials were asked for when the run had so many."""


class Guide:
    """By a stage's name, ``changes`` holds the user's replacements in its space, and ``turns`` any return to it."""

    def __init__(self, scorer: Scorer, outline: Outline, changes: dict[str, Space], turns: dict[str, Turn]) -> None:
        self._scorer, self._outline, self._changes, self._turns = scorer, outline, changes, turns
        self._roles, self._limits, self._space = outline.roles, dict(outline.limits), outline.first
        self._lines: list[Line] = []
        self._begin("A")

    def stages(self) -> Iterator[Stage]:
        """Run A to D, yielding each as it ends."""
        yield self._wide()
        for name, step in (("B", self._narrow), ("C", self._held), ("D", self._size)):
            self._begin(name)
            yield step()

    def choice(self) -> Trial:
        """Begin E: the trial that D chose, or a new one if the user has changed its values."""
        self._begin("E")
        if self._changes.get("E"):
            self._chosen = self._run([ranges.fixed(self._space)])[0]
        return self._chosen

    def conclusion(self, comparison: Comparison | None) -> Stage:
        """End E with the scores of the fresh instances."""
        if comparison is None:
            self._decide("skip", [], "There are too few rows to score fresh instances on.")
        else:
            seen = "never saw" if comparison.kind == "test" else "also saw"
            where = f", on {comparison.rows:,} rows that the search {seen}"
            self._test(comparison.fresh_losses, "instances", comparison.loss_name, where)
        return self._end({}, self._chosen)

    def conclusion_on(self, fresh: Sequence[Trial]) -> Stage:
        """End E with trials of the chosen values on other seeds."""
        self._numbers += [trial.number for trial in fresh]
        losses = np.array([trial.loss for trial in fresh if not trial.error])
        failed = len(fresh) - len(losses)
        if len(losses) < 2:
            self._decide("skip", [], f"The chosen values failed on {failed} of {len(fresh)} fresh seeds.")
        else:
            self._test(losses, "seeds", "loss", f", and {failed} more failed" if failed else "")
        return self._end({}, self._chosen)

    def _test(self, losses: Array, unit: str, loss_name: str, where: str) -> None:
        mean = float(losses.mean())
        deviation = statistics.stdev(losses.tolist()) if math.isfinite(mean) and len(losses) > 1 else math.nan
        sentence = (
            f"{len(losses)} fresh {unit} have a mean {loss_name} of {mean:.3g}, with a standard "
            f"deviation of {deviation:.2g}{where}."
        )
        self._decide("test", [], sentence, mean=mean, deviation=deviation, instances=len(losses))

    def _begin(self, name: str) -> None:
        self._name, self._turn = name, self._turns.get(name, Turn())
        self._numbers: list[int] = []
        self._decisions: list[Decision] = []
        again = [] if self._turn.first is None else [self._turn.first]
        self._rng = np.random.default_rng([self._scorer.seed, ord(name), *again])
        for first in again:
            self._scorer.skip_to(first)
        changes = self._changes.get(name, {})
        for key, each in changes.items():
            sentence = f"You added {key}: {ranges.described(each)}."
            if key in self._space:
                sentence = f"You changed {key}: {ranges.described(each)} replaces {ranges.described(self._space[key])}."
            self._decide("change", [key], sentence, **ranges.as_facts(each))
        self._space = self._space | changes
        self._limits |= changes
        self._lines = [line for line in self._lines if not {line.leader, line.follower} & set(changes)]

    def _end(self, proposal: Space, chosen: Trial | None = None) -> Stage:
        space, self._space = self._space, proposal
        number = chosen.number if chosen else None
        return Stage(self._name, varied(space), ranges.fixed(space), self._numbers, self._decisions, proposal, number)

    def _role(self, name: str | None) -> str | None:
        """If the space has that parameter."""
        return name if name in self._space else None

    def _decide(self, kind: str, names: list[str], sentence: str, **facts: object) -> None:
        self._decisions.append(Decision(kind, names, facts, sentence))

    def _run(self, candidates: Sequence[Params]) -> list[Trial]:
        return self._sound(self._counted(self._scorer.run(candidates, self._name)))

    def _counted(self, trials: list[Trial]) -> list[Trial]:
        self._numbers += [trial.number for trial in trials]
        return trials

    def _sound(self, trials: list[Trial]) -> list[Trial]:
        if all(trial.error for trial in trials):
            raise StageFailedError(
                f"All {len(trials)} trials failed in stage {self._name}. The first error: {trials[0].error}"
            )
        return trials

    def _sample(self, space: Space, count: int) -> list[Trial]:
        candidates = ranges.sample(space, count, self._rng, self._lines, self._scorer.even)
        return self._counted(
            self._scorer.sample(candidates, self._name, None if ranges.is_small(space, count) else space)
        )

    def _search(self, space: Space, count: int) -> list[Trial]:
        return self._sound(self._sample(space, count))

    def _added(self) -> list[Trial]:
        """The trials that the user has asked for beyond the stage's own."""
        trials = []
        for first, count in self._turn.additions:
            self._scorer.skip_to(first)
            self._decide("more", [], f"You added {counted(count, 'trial')}.", trials=count)
            trials += self._sample(self._space, count)
        return trials

    def _tighten(self, trials: list[Trial], *, freeze: bool) -> Space:
        space, self._lines, decisions = narrow(
            self._space, trials, self._limits, self._roles.regulariser, freeze=freeze
        )
        self._decisions += decisions
        return space

    def _settle(self, space: Space, trials: list[Trial]) -> Trial:
        """Values that were picked one by one may be bad together, so they are scored beside the best trial's."""
        picked, leader, decisions = pick(space, trials, regulariser := self._role(self._roles.regulariser))
        self._decisions += decisions
        self._lines = []
        best = min((trial for trial in trials if not trial.error), key=lambda trial: trial.loss)
        if not varied(space) or all(isinstance(each, Choice) for each in space.values()):
            return best
        options = regularisers(self._limits[regulariser], self._roles) if regulariser else []
        found = {regulariser: options[0]} if regulariser and len(options) == 1 else {}
        if not self._roles.finds_regulariser:  # so the best trial need not be scored again
            if picked == leader:
                return best
            candidates = [picked]
        else:
            candidates = [picked | found] if picked == leader else [picked | found, leader | found]
        ours, *others = self._counted(self._scorer.run(candidates, self._name))
        rival = min([best, *(trial for trial in others if not trial.error)], key=lambda trial: trial.loss)
        passed = not ours.error and within_one_error([ours.loss, rival.loss], [0.0, rival.loss_error]) == 0
        names = [name for name in varied(space) if name != regulariser]
        if picked != leader:
            instead = listed([f"{name}={shown(leader[name])}" for name in names])
            sentence = f"The picked values score {ours.loss:.3g} against the best trial's {rival.loss:.3g}, " + (
                "so they stand." if passed else f"more than a standard error worse, so it prevails: {instead}."
            )
            self._decide("check", names, sentence, passed=passed, loss=ours.loss, best_loss=rival.loss)
        return ours if passed else rival

    def _values(self, trial: Trial) -> Space:
        return {name: Choice([trial.values[name]]) for name in self._space}

    def _wide(self) -> Stage:
        for name, until in ((self._roles.held, "C"), (self._role(self._roles.size), "D")):
            if name and is_fixed(self._space[name]) and not is_fixed(self._limits[name]):
                value = self._space[name].quantile(0.5)
                self._decide("hold", [name], f"{name} is held at {shown(value)} until stage {until}.", value=value)
        trials = self._sound(self._sample(self._space, self._outline.per_stage) + self._added())
        return self._end(self._tighten(trials, freeze=True))

    def _narrow(self) -> Stage:
        trials = self._sound(self._sample(self._space, self._outline.per_stage - _CHECKS) + self._added())
        self._chosen = self._settle(self._space, trials)
        proposal = self._values(self._chosen)
        for name, decades in ((self._roles.held, _HELD_DECADES), (self._roles.regulariser, _REGULARISER_DECADES)):
            if name and name in proposal:
                proposal[name] = ranges.around(self._limits[name], self._chosen.values[name], decades)
        return self._end(proposal, self._chosen)

    def _held(self) -> Stage:
        is_steered = self._changes.get("C") or self._turn.additions
        if not is_steered and set(varied(self._space)) <= {self._roles.regulariser}:
            self._decide("skip", [], "No parameter is held, so there is nothing to search here.")
        else:
            # The second half may reach outward, since the held value can lie more than a decade from the best.
            count = self._outline.per_stage - _CHECKS
            trials = self._search(self._space, count - count // 2)
            if any(not isinstance(each, Choice) for each in self._space.values()):
                trials += self._search(self._tighten(trials, freeze=False), count // 2)
            self._chosen = self._settle(self._space, trials + self._added())
        proposal = self._values(self._chosen)
        if size := self._role(self._roles.size):
            proposal[size] = Choice(sizes(self._outline.limits.get(size, self._limits[size])))
        if name := self._role(self._roles.regulariser):
            proposal[name] = self._last_regularisers(self._limits[name], self._chosen.values[name])
        return self._end(proposal, self._chosen)

    def _last_regularisers(self, limit: Distribution, chosen: Any) -> Distribution:
        """If each costs a trial, a few near the chosen one, which takes the place of the nearest."""
        if self._roles.finds_regulariser or isinstance(limit, Choice):
            return limit
        near = regularisers(ranges.around(limit, chosen, _REGULARISER_DECADES), self._roles)
        nearest = np.abs(ranges.coordinates(limit, near) - ranges.coordinates(limit, [chosen])).argmin()
        return Choice([*near[:nearest], chosen, *near[nearest + 1 :]])

    def _size(self) -> Stage:
        size, name = self._role(self._roles.size), self._role(self._roles.regulariser)
        if self._roles.finds_regulariser or varied(self._space) or self._changes.get("D"):
            self._chosen = self._smallest_good(size, name)
        if name and name in varied(self._space):
            value = self._chosen.values[name]
            self._decide("pick", [name], f"{name} takes {shown(value)}, the best at this size.", value=value)
        if not self._decisions:
            self._decide(
                "skip", [], f"Neither the size nor the {name or 'regulariser'} is searched, so the values stand."
            )
        return self._end(self._values(self._chosen), self._chosen)

    def _smallest_good(self, size: str | None, regulariser: str | None) -> Trial:
        each_size = [{size: value} for value in sizes(self._space[size])] if size else [{}]
        others = (
            [{regulariser: v} for v in regularisers(self._space[regulariser], self._roles)] if regulariser else [{}]
        )
        candidates = [ranges.fixed(self._space) | first | second for first in each_size for second in others]
        trials = self._run([{name: params[name] for name in self._space} for params in candidates])
        groups = (trials[start : start + len(others)] for start in range(0, len(trials), len(others)))
        field = [min(good, key=lambda t: t.loss) for group in groups if (good := [t for t in group if not t.error])]
        chosen = field[within_one_error([t.loss for t in field], [t.loss_error for t in field])]
        if size and len(each_size) > 1:
            best, value = min(field, key=lambda trial: trial.loss), chosen.values[size]
            counts_units = own_name(size) == "units"
            ours, theirs = (f"{v} units" if counts_units else f"{size}={shown(v)}" for v in (value, best.values[size]))
            sentence = f"{ours} {'are' if counts_units else 'is'} chosen, with a loss of {chosen.loss:.3g}: " + (
                "no other size does better, and no smaller one is within a standard error of it."
                if best is chosen
                else f"the fewest within a standard error of the best, {best.loss:.3g} with {theirs}."
            )
            self._decide("size", [size], sentence, value=value, trials=[trial.number for trial in field])
        return chosen
