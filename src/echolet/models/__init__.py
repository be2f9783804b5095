"""A folder for each estimator: its arguments, and how its data becomes a task for the engine."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    """``echolet.models.engine`` is a released name, which ``_support.moved`` keeps alive."""
    if name != "engine":
        raise AttributeError(f"{__name__} has no attribute {name!r}.")
    return importlib.import_module(f"{__name__}.{name}")
