"""A user's generator of weights, named on the command line."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

Generator = Annotated[
    str | None,
    typer.Option(metavar="FILE:NAME", help="Run this Python file, and judge its function NAME(units, rng) -> matrix."),
]


def load_generator(text: str) -> Callable[..., Any]:
    path, _, name = text.rpartition(":")
    if not Path(path).is_file():
        raise ValueError(f"--generator {text} is not allowed: give a Python file and a function, as in mine.py:draw.")
    function = runpy.run_path(path).get(name)
    if not callable(function):
        raise ValueError(f"{path} defines no function {name!r}.")
    return function
