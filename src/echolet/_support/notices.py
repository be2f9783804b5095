"""Warnings about the user's data."""

import inspect
import itertools
import traceback
import warnings
from collections.abc import Iterable


class DataWarning(UserWarning):
    """The data was not taken as it came: it was resampled, its last values were doubted, or a category is new."""


def warn(message: str, kind: type[Warning]) -> None:
    """At the user's own line."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    inside = itertools.takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith("echolet."), frames)
    warnings.warn(message, kind, stacklevel=1 + len(list(inside)))


def warn_of_data(notices: Iterable[str]) -> None:
    for notice in notices:
        warn(notice, DataWarning)
