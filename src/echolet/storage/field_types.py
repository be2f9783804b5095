"""Whether the fields of a loaded part are of the kinds that its class declares."""

import dataclasses
import types
import typing
from typing import Any

import numpy as np

_ALSO: dict[type, Any] = {float: int | float, bool: int, tuple: tuple | list, list: tuple | list}


def _fits(value: Any, hint: Any) -> bool:
    origin, inner = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (types.UnionType, typing.Union):
        return any(_fits(value, each) for each in inner)
    if hint is Any or not isinstance(origin, type):
        return True
    if not isinstance(value, _ALSO.get(origin, origin)):
        return False
    if origin is list or (origin is tuple and inner[-1:] == (...,)):
        return all(_fits(item, inner[0]) for item in value)
    return origin is not np.ndarray or (value.ndim > 0 and value.dtype.isnative)


def check_field_types(kind: Any, fields: dict[str, Any]) -> None:
    for field in dataclasses.fields(kind):
        if field.name not in fields:  # its default may have changed since the file was written
            raise ValueError(f"a {kind.__name__} lacks its {field.name}")
        if not _fits(fields[field.name], field.type):
            raise ValueError(f"the {field.name} of a {kind.__name__} cannot be a {type(fields[field.name]).__name__}")
