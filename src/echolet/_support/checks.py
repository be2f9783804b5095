"""Argument checks whose messages name the argument, show its value and say what is allowed."""

import difflib
import importlib
import math
import numbers
import sys
from collections.abc import Collection, Iterable
from types import ModuleType
from typing import Any

# What other reservoir libraries call our parameters.
FOREIGN_NAMES = {
    "N": "units",
    "sr": "spectral_radius",
    "lr": "leak_rate",
    "leak": "leak_rate",
    "iss": "input_scaling",
    "rc_connectivity": "connectivity",
    "seed": "random_state",
    "warmup": "washout",
}


class UnknownNameError(ValueError, TypeError):
    """A misspelt name. It is a TypeError too, because Python raises that for an unknown keyword."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    names = [str(each) for each in known]
    near = difflib.get_close_matches(FOREIGN_NAMES.get(str(name), str(name)), names, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(names)}."


def check_names(given: Iterable[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            raise UnknownNameError(f"{owner} has no parameter {name!r}. {suggestion(name, known)}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is not known. {suggestion(value, choices)}")
    return value


def check_flag(name: str, value: Any) -> bool:
    if (not isinstance(value, numbers.Integral) and type(value).__name__ != "bool") or value not in (0, 1):
        raise ValueError(f"{name}={value!r} is not allowed: it must be True or False.")
    return bool(value)


def check_integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):
        allowed = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        raise ValueError(f"{name}={value!r} is not allowed: it must be a whole number {allowed}.")
    return int(value)


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> float:
    """``value`` as a finite float in [low, high], or in (low, high] with ``above``."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    real = real and (value.bit_length() < sys.float_info.max_exp if isinstance(value, int) else math.isfinite(value))
    if not real or not low <= value <= high or (above and value == low):
        limits = [f"{'above' if above else 'at least'} {low:g}"] if low > -math.inf else []
        limits += [f"at most {high:g}"] if high < math.inf else []
        allowed = f"a number that is {' and '.join(limits)}" if limits else "a finite number"
        raise ValueError(f"{name}={value!r} is not allowed: it must be {allowed}.")
    return float(value)


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


class MissingExtraError(ImportError, ValueError):
    """It is a ValueError too, because the command line shows those as a message without a traceback."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra ({error}). Install it with: pip install 'echolet[{extra}]'"
        ) from error
