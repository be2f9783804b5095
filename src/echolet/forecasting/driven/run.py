"""The driven ensemble's pass over a stretch of rows."""

from typing import NamedTuple

from echolet._support.arrays import Array


class Run(NamedTuple):
    """The rows from ``first`` on. All is on the transformed scale."""

    first: int
    inputs: Array
    levels: Array
    estimates: Array  # from the levels. They run on for a horizon past the errors.
    errors: Array
    familiar: Array  # at each estimate: 1 within the drivers' ranges in training, falling to 0 outside
