"""An id that is made of several columns, as one text."""

import re
from collections.abc import Sequence

import pandas as pd

_PART = re.compile(r"((?:[^/\\]|\\.)*)/", re.DOTALL)


def joined_name(names: Sequence[str]) -> str:
    """As it is typed after ``--id``."""
    return ",".join(names)


def joined_ids(parts: Sequence[pd.Series]) -> pd.Series:
    """Texts with "/" between them. No two sets of them give the same."""
    first, *others = (part.str.replace(r"([/\\])", r"\\\1", regex=True) for part in parts)
    return first.str.cat(others, sep="/")


def parts_of(id: str) -> list[str]:
    r"""
    >>> parts_of(joined_ids([pd.Series(["a/b"]), pd.Series(["c\\"])])[0])
    ['a/b', 'c\\']
    """
    return [re.sub(r"\\(.)", r"\1", part, flags=re.DOTALL) for part in _PART.findall(f"{id}/")]
