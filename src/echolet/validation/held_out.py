"""What a model is tested on."""

from dataclasses import dataclass

from echolet._support.arrays import Array


@dataclass(frozen=True)
class TestSet:
    """The steps that a model predicts from, and the truth (steps, horizon, channels or classes)."""

    times: Array
    truth: Array
    classes: Array | None = None
    unit: str = "rows"
    season: int | None = None  # whose changes the truth is scaled by, if it is
