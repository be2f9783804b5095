"""Lone wild values among the measured outputs. Least squares would follow them, at the cost of all the rest."""

import dataclasses

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.models.dataset import Dataset, joined

_WINDOW = 5  # of the running median, which ignores two wild values in a row
_OF_RANGE = 0.5  # a glitch departs from it by so much of the range of most values,
_OF_USUAL = 8.0  # and by so many times what nine values in ten do


def _wild(values: Array) -> Array:
    frame = pd.DataFrame(values)
    departure = (frame - frame.rolling(_WINDOW, center=True, min_periods=1).median()).abs()
    extent = frame.quantile(0.975) - frame.quantile(0.025)
    return (departure > np.maximum(_OF_RANGE * extent, _OF_USUAL * departure.quantile(0.9))).to_numpy()


def without_glitches(data: Dataset) -> tuple[Dataset, int]:
    """The data with NaN in their place, and their number. If an input has pulses of that kind, all outputs stay."""
    outputs = joined(data.targets)
    wild = np.vstack([_wild(table.values) for table in data.targets])
    if not wild.any() or any(_wild(table.values).any() for table in data.inputs):
        return data, 0
    parts = np.split(np.where(wild, np.nan, outputs), data.starts[1:])
    targets = tuple(dataclasses.replace(table, values=part) for table, part in zip(data.targets, parts, strict=True))
    return Dataset(targets, data.inputs), int(wild.sum())
