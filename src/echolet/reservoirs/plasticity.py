"""Intrinsic plasticity: each unit learns a slope and an offset that bring its activations near a Gaussian."""

import dataclasses
from collections.abc import Sequence

from echolet._support.arrays import Array
from echolet.reservoirs.lanes import Gains, Lanes, Wiring, full_batches


def adapted(wiring: Wiring, gains: Sequence[Gains], drive: Array, restart: Array | None = None) -> list[Gains]:
    """The gains with what each lane learns from this drive. They stay as they are if it has learnt, or cannot."""
    if wiring.architecture.plasticity is None or all(own.learned is not None for own in gains):
        return list(gains)
    deviation, rate, epochs = wiring.architecture.plasticity
    done = []
    for batch in full_batches(len(gains)):
        own = list(gains[batch])
        for _ in range(epochs):  # each starts from rest
            lanes = Lanes(wiring, own, rule=(rate, deviation**2))
            lanes.skip(drive, restart)
            own = [dataclasses.replace(each, learned=new) for each, new in zip(own, lanes.learned, strict=True)]
        done += own
    return done
