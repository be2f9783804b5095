"""Small helpers for sentences."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """With control characters spelt out, so that a column's name cannot command the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def listed(items: Sequence[str]) -> str:
    """
    >>> listed(["a", "b", "c"])
    'a, b and c'
    """
    return "".join(items) if len(items) < 2 else f"{', '.join(items[:-1])} and {items[-1]}"


def shown(value: object) -> str:
    """A parameter's value, to three digits."""
    return f"{value:.3g}" if isinstance(value, float) else repr(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
