"""What a model has to show, as plain data. Nothing that draws is imported until it is drawn."""

from dataclasses import dataclass

import pandas as pd

from echolet._support.arrays import Array
from echolet.storage.registry import stored


@stored("curves")
@dataclass(frozen=True)
class Curves:
    """Lines over one axis."""

    title: str
    note: str
    axes: tuple[str, str]
    x: pd.Index  # words there are drawn as bars of the first line
    lines: dict[str, Array]
    band: Array | None = None  # (2, x): its lower and upper edge. Several such pairs make a fan.
