"""Importing what only an extra installs."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError, ValueError):
    """It is a ValueError too, because the command line shows those as a message without a traceback."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the {extra} extra ({error}). Install it with: pip install 'echolet[{extra}]'"
        ) from error
