"""Stopping after a stage, and going on as the user steers: with changes, with more trials, or from an earlier stage."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from echolet._support.checks import check_choice, check_integer
from echolet._support.files import write_text
from echolet._support.run_files import PROPOSAL_FILE
from echolet.runs.distributions import Choice, Distribution
from echolet.runs.space import Space, own_name, restored, varied
from echolet.runs.stages import NAMES, Stage, Turn, following, pending
from echolet.search.guided.outline import Outline
from echolet.search.runner import MAX_TRIALS
from echolet.search.space_files import read_space, space_text
from echolet.search.store import Store

_SAMPLING = ("A", "B", "C")  # the stages that draw random trials


@dataclass(frozen=True)
class Steering:
    """What one call asks for."""

    proposal: Mapping[str, Any] | None
    back_to: str | None
    more_trials: int | None

    @classmethod
    def of(cls, proposal: Any, back_to: Any, more_trials: Any) -> "Steering":
        if proposal is not None and more_trials is not None:
            raise ValueError("more_trials adds to a stage as it is. To change it, pass back_to with the proposal.")
        return cls(
            proposal,
            None if back_to is None else check_choice("back_to", back_to, NAMES),
            None if more_trials is None else check_integer("more_trials", more_trials, 1, MAX_TRIALS // 4),
        )

    def __bool__(self) -> bool:
        return any(each is not None for each in vars(self).values())


class SpaceRules(Protocol):
    def checked_space(self, space: Any) -> Space:
        """Raises if a name or an entry is not allowed."""

    def check(self, space: Space) -> None:
        """Raises if the values of a whole space would fail."""


class Logbook:
    """The stages that a run has ended and the user's steering, as its store holds them."""

    def __init__(self, store: Store, rules: SpaceRules, outline: Outline, folder: Path | None) -> None:
        self._store, self._rules, self._outline = store, rules, outline
        self._file = folder / PROPOSAL_FILE if folder else None
        self._stored: list[Stage] = store.fact("stages", [])
        self.changes: dict[str, Space] = store.fact("changes", {})
        self.turns: dict[str, Turn] = store.fact("turns", {})
        self.stages: list[Stage] = []  # those gone through in this call

    @property
    def _next(self) -> str | None:
        """The stage that has not ended."""
        return NAMES[len(self._stored)] if len(self._stored) < len(NAMES) else None

    @property
    def _between_stages(self) -> bool:
        """Whether the next stage is still to begin, so that its space can change."""
        return self._next is not None and not self._store.has_stage(self._next)

    def accept(self, steering: Steering, stop_after: str | None) -> None:
        """Store the steering, all or none of it. A call that was interrupted and is repeated steers only once."""
        given = {} if steering.proposal is None else self._checked(steering.proposal)
        goes_back, request = (
            steering.back_to or steering.more_trials,
            repr((steering.back_to, steering.more_trials, given)),
        )
        with self._store.transaction():
            if goes_back and self._store.fact("request") == request:
                return
            if goes_back:
                self._go_back(steering)
                self._store.set_facts(request=request)
            elif self._was_applied(given):
                given = {}
            if given and not (self._between_stages and (self._stored or goes_back)):
                state = "has gone on past its last proposal" if self._stored else "has ended no stage yet"
                raise ValueError(
                    f"proposal= changes the next stage of a stopped run, and this run {state}. Stop a run with path= "
                    "and stop_after= first, then pass the proposal with the same path. Or name a stage with back_to=."
                )
            if (given or goes_back) and stop_after and self._next and stop_after < self._next:
                raise ValueError(
                    f"This would change stage {self._next}, which stop_after={stop_after!r} does not reach. Drop "
                    f"stop_after, or pass back_to={stop_after!r} to run stage {stop_after} again."
                )
            if self._between_stages:
                self._change(given if goes_back else self._edited() | given)
        if self._file and (goes_back or self._between_stages):
            self._file.unlink(missing_ok=True)

    def read_proposal_file(self) -> None:
        if self._between_stages and (edited := self._edited()):
            self._change(edited)
        elif self._file and self._store.has_fact("offered"):  # its stage has begun, so an edit would change nothing
            self._file.unlink(missing_ok=True)

    def done(self) -> None:
        """The call has ended, so the same steering again is meant as more of it."""
        self._store.drop_fact("request")

    def _edited(self) -> Space:
        """What the proposal file holds, if it is that of the next stage."""
        if not (self._file and self._stored and self._next and self._file.exists()):
            return {}
        if self._store.fact("offered", self._next) != self._next:
            return {}
        spaces = self._outline.limits, self._stored[-1].proposal, *self.changes.values()
        return {name: _as_in(spaces, name, each) for name, each in self._checked(read_space(self._file)).items()}

    def _go_back(self, steering: Steering) -> None:
        reached = NAMES[: len(self._stored) + 1]
        name = steering.back_to or (
            self._stored[-1].name if self._stored and self._between_stages else self._next or "E"
        )
        if name not in reached or not self._store.extent()[0]:
            raise ValueError(f"This run has not reached stage {name}. Steer one that has, with its path=.")
        place, first = NAMES.index(name), self._store.extent()[0]
        turn, left = Turn(first), NAMES[place:]
        if steering.more_trials:
            if name not in _SAMPLING:
                raise ValueError(f"Stage {name} draws no random trials. Name A, B or C with back_to=.")
            if place == len(self._stored) and self._outline.roles.finds_regulariser:
                raise ValueError(f"Stage {name} has not ended. Resume it first, with stop_after={name!r}.")
            earlier = self.turns.get(name, Turn())
            turn, left = Turn(earlier.first, (*earlier.additions, (first, steering.more_trials))), left[1:]
        for each in left:
            self._store.rename_stage(each, f"{each}, left at trial {first}")
        self._stored = self._stored[:place]
        self.changes = {key: own for key, own in self.changes.items() if key <= name}
        self.turns = {key: own for key, own in self.turns.items() if key < name} | {name: turn}
        self._store.set_facts(stages=self._stored, changes=self.changes, turns=self.turns, offered="")
        self._store.drop_fact("choice")

    def _change(self, given: Space) -> None:
        name, roles = self._next, self._outline.roles
        if not given or not name:
            return
        proposed = self._stored[-1].proposal if self._stored else self._outline.first
        space = proposed | self.changes.get(name, {}) | given
        self._rules.check(space)
        free = {"D": (roles.size, roles.regulariser), "E": ()}.get(name)
        if free is not None and (loose := [key for key in varied(space) if key not in free]):
            rule = (
                f"varies only the size and the {roles.regulariser or 'regulariser'}"
                if free
                else "scores one set of values"
            )
            raise ValueError(f"Stage {name} {rule}, so the proposal must give {loose[0]} a single value.")
        if (changes := _differences(space, proposed)) != self.changes.get(name, {}):
            self.changes[name] = changes
            self._store.set_facts(changes=self.changes)

    def _checked(self, proposal: Mapping[str, Any]) -> Space:
        """By the names that the run uses, with or without a prefix."""
        known = {
            own_name(name): name for name in (self._stored[-1].space | self._stored[-1].fixed if self._stored else ())
        }
        known |= {own_name(name): name for name in self._outline.first}
        return {known.get(own_name(name), name): each for name, each in self._rules.checked_space(proposal).items()}

    def _was_applied(self, given: Space) -> bool:
        """Whether a stage has begun with this very proposal, as when the call that passed it is repeated."""
        for stage in self._stored[: -1 if self._between_stages else len(NAMES) - 1]:
            changes = self.changes.get(following(stage.name), {})
            if given == stage.proposal | changes or (changes and _differences(given, stage.proposal) == changes):
                return True
        return False

    def add(self, stage: Stage) -> None:
        self.stages.append(stage)
        if len(self.stages) > len(self._stored):
            self._stored = list(self.stages)
            self._store.set_facts(stages=self._stored)

    def offer(self) -> Space | None:
        """The next stage's space, which is also written to the folder if it can still be changed."""
        space = pending(self.stages, self.changes)
        if space and self._file and self._between_stages and len(self.stages) == len(self._stored):
            self._store.set_facts(offered=self._next)
            write_proposal(self._file, following(self.stages[-1].name), space)
        return space


def write_proposal(file: Path, stage: str, space: Space) -> None:
    if text := _writable_text(space):
        write_text(file, f"# The space of stage {stage}. Edit it, then run the search again.\n{text}")


def _as_in(spaces: tuple[Space, ...], name: str, each: Distribution) -> Distribution:
    """A file has made a list of any tuple."""
    if not isinstance(each, Choice):
        return each
    choices = [own for own in spaces if isinstance(own.get(name), Choice)]
    return Choice([restored({name: value}, *choices)[name] for value in each.values])


def _writable_text(space: Space) -> str:
    """An entry that a file cannot hold is left out, and so stays as it is."""
    lines = []
    for name, each in space.items():
        with suppress(ValueError):
            lines.append(space_text({name: each}))
    return "".join(lines)


def _differences(space: Space, original: Space) -> Space:
    return {name: each for name, each in space.items() if each != original.get(name)}
