"""Putting into words all that the scores of a search depend on."""

import hashlib
import importlib
import platform
from typing import Any

import numpy as np

import echolet
from echolet.data.dataset import Dataset
from echolet.models.protocols import Tunable
from echolet.runs.setup import describe_model
from echolet.runs.space import Space
from echolet.validation.losses import Loss


def versions() -> dict[str, str]:
    libraries = {name: importlib.import_module(name).__version__ for name in ("numpy", "scipy", "numba", "pandas")}
    return {"echolet": echolet.__version__, "python": platform.python_version(), **libraries}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:8]


def describe_folds(cv: Any) -> str:
    if cv is None or isinstance(cv, str):
        return cv or "3 folds of long stretches of each class"
    if hasattr(cv, "split"):
        return repr(cv) if type(cv).__repr__ is not object.__repr__ else type(cv).__name__
    parts = (
        repr(rows).encode() if isinstance(rows, slice) else np.asarray(rows).tobytes() for fold in cv for rows in fold
    )
    return f"{len(cv)} given folds, checksum {_digest(b'|'.join(parts))}"


def describe_function(function: Any) -> str:
    """A checksum of its code, if it has any."""
    if (code := getattr(function, "__code__", None)) is None:
        return ""
    constants = [each for each in code.co_consts if isinstance(each, int | float)]
    return f"checksum {_digest(code.co_code + repr((constants, code.co_names)).encode())}"


def describe_loss(loss: Loss) -> str:
    return ", ".join(filter(None, [loss.name, describe_function(loss.function)]))


def describe_space(space: Space) -> str:
    return ", ".join(f"{name}: {each}".replace(", step=None", "") for name, each in space.items())


def identify(
    model: Tunable, train: Dataset, data: Dataset, space: Space, cv: Any, loss: Loss, **rest: Any
) -> dict[str, str]:
    return {
        "data": data.describe(),
        "test": f"{len(data) - len(train):,} rows",
        "model": describe_model(model),
        "space": describe_space(space),
        "folds": describe_folds(cv),
        "loss": describe_loss(loss),
        **{name: str(value) for name, value in rest.items()},
    }
