"""What a regressor shows of its test: the estimate and its band, through the rows between the measurements too."""

from collections.abc import Callable

import numpy as np

from echolet._support.arrays import Array
from echolet.charts.curves import Curves
from echolet.data.dataset import Dataset, joined
from echolet.validation.losses import LEVEL

_OUTPUTS = 3  # that are drawn
_KEPT = 4000  # rows at even steps, and as many measured ones


def estimate_curves(data: Dataset, tested: Array, banded: Callable[[Array], tuple[Array, Array]]) -> list[Curves]:
    """For any rows, ``banded`` gives the estimates (rows, outputs) and their bounds (rows, outputs, 2)."""
    even = np.linspace(tested[0], tested[-1], _KEPT).astype(int)
    rows = np.union1d(even, tested[:: -(-len(tested) // _KEPT)])
    (estimates, bounds), targets = banded(rows), joined(data.targets)[rows]
    note = f"The points are the measurements, which the model had not seen. The band is its {LEVEL:.0%} interval."
    curves = []
    for place, name in enumerate(data.targets[0].labels[:_OUTPUTS]):
        lines = {"measured": targets[:, place], "estimate": estimates[:, place]}
        curves.append(Curves(f"Estimate of {name}", note, ("", name), data.index[rows], lines, bounds[:, place].T))
    return curves
