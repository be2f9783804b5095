"""What the guided method keeps of each stage."""

from dataclasses import dataclass
from typing import Any

from echolet._support.text import counted
from echolet.runs.space import Params, Space
from echolet.storage.registry import stored

NAMES = ("A", "B", "C", "D", "E")
_TITLES = ("search wide", "search narrow", "search the held parameter", "choose the size", "score fresh instances")


@stored("decision")
@dataclass(frozen=True)
class Decision:
    """Attributes
    ----------
    kind : str
        "hold", "change", "more", "freeze", "keep", "narrow", "reach", "relation", "pick", "interaction", "check",
        "skip", "size" or "test".
    names : list of str
        The parameters that it concerns.
    facts : dict
        What was decided, and the figures behind it.
    sentence : str
        The same in words.
    """

    kind: str
    names: list[str]
    facts: dict[str, Any]
    sentence: str


@stored("stage")
@dataclass(frozen=True)
class Stage:
    """Attributes
    ----------
    name : {"A", "B", "C", "D", "E"}
    space, fixed : dict
        The distribution of each parameter that varied, and the value of each other.
    trials : list of int
        Its rows in ``SearchResult.trials``.
    decisions : list of Decision
    proposal : dict
        The space that it proposed for the next stage, in which a fixed value is a choice of one. Empty for E.
    chosen : int or None
        The trial whose values were carried forward, if the stage settled on one.
    """

    name: str
    space: Space
    fixed: Params
    trials: list[int]
    decisions: list[Decision]
    proposal: Space
    chosen: int | None = None

    @property
    def kept(self) -> Space:
        """The range or the value that was kept of each parameter that varied."""
        return {name: self.proposal[name] for name in self.space}

    def summary(self) -> str:
        """A heading, and a line for each decision."""
        count = f" ({counted(len(self.trials), 'trial')})" if self.trials else ""
        heading = f"Stage {self.name}: {_TITLES[NAMES.index(self.name)]}{count}"
        return "\n".join([heading, *(f"- {decision.sentence}" for decision in self.decisions)])


@stored("turn")
@dataclass(frozen=True)
class Turn:
    """Where a user has come back to a stage."""

    first: int | None = None  # the number of its first trial, if it began afresh. That also changes its draws.
    additions: tuple[tuple[int, int], ...] = ()  # the first number and the count of each batch of further trials


def following(name: str) -> str:
    return NAMES[NAMES.index(name) + 1]


def pending(stages: list[Stage], changes: dict[str, Space]) -> Space | None:
    """The space of the stage after these, with the user's changes. None if no stage has ended, or all have."""
    if not stages or stages[-1].name == NAMES[-1]:
        return None
    return stages[-1].proposal | changes.get(following(stages[-1].name), {})
