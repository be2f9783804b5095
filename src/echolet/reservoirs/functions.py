"""A user's functions among a model's parameters. A file holds their names, and loading is handed their code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from echolet._support.arrays import Array

Function = Callable[..., Any] | None
RUN_BY_STEPS = ("node", "activation")  # a fitted reservoir needs no other, since it has drawn its weights
OF_A_RESERVOIR = (*RUN_BY_STEPS, "topology")


class FunctionError(ValueError):
    """One is lacking, or is not the one that a model was fitted with."""


@dataclass(frozen=True)
class Functions:
    """What is handed to ``load``, by the names of the parameters."""

    physics: Function = None
    node: Function = None
    activation: Function = None
    topology: Function = None
    required: bool = False  # a model that lacks one is refused at once, and not only when it is run

    @classmethod
    def of(cls, model: Any) -> "Functions":
        own: dict[str, Any] = {name: getattr(model.reservoir, name, None) for name in OF_A_RESERVOIR}
        return cls(getattr(model, "physics", None), **{name: each for name, each in own.items() if callable(each)})


@dataclass(frozen=True, eq=False)
class Absent:
    """It stands where a function stood."""

    parameter: str
    name: str
    states: Array | None = None  # that the fitted reservoir reached on a fixed input

    def __call__(self, *arguments: Any, **named: Any) -> NoReturn:
        remedy = f"Open it with echolet.load(path, {self.parameter}={self.name})"
        if self.parameter.startswith("node__"):
            remedy = f"To fit it again, call set_params(reservoir__{self.parameter}={self.name})"
        raise FunctionError(f"This model's {self.parameter} is a function of your own, which no file holds. {remedy}.")

    @property
    def __name__(self) -> str:
        return self.name


def name_of(function: Any) -> str:
    name = function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)
    return name if name.isidentifier() else "function"
