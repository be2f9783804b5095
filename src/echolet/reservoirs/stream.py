"""Step-by-step use of a fitted reservoir."""

from typing import Any

import numpy as np

from echolet._arrays import Array, Layout, Table, as_table
from echolet.reservoirs.lanes import Gains, Lanes, Wiring

OVERFLOW = "The reservoir's states overflowed. Lower spectral_radius, or use activation='tanh'."


def one_row(values: Any, name: str, *, missing: bool = False) -> Table:
    """One time step: a number, or one value a channel."""
    row = (
        values.to_frame().T if hasattr(values, "to_frame") else None if values is None else np.reshape(values, (1, -1))
    )
    return as_table(row, name, missing=missing)


class Stream:
    """Holds the reservoir's state between calls. Get one from ``stream()`` on a reservoir.

    Feeding a series in pieces gives the same numbers as feeding it whole. A refused input changes nothing.
    """

    def __init__(self, wiring: Wiring, gains: Gains, inputs: Layout, outputs: Layout) -> None:
        self._gains, self._inputs, self._outputs = gains, inputs, outputs
        self._lanes = Lanes(wiring, [gains])

    @property
    def state(self) -> Array:
        """A copy of the present state, of shape (units,)."""
        return self._lanes.states[0]

    def reset(self) -> None:
        """Return to rest."""
        self._lanes = Lanes(self._lanes.wiring, [self._gains])

    def step(self, u: Any) -> Any:
        """Feed one time step, a number or one value a channel, and return the output for it."""
        return self._outputs.wrap(self._advance(one_row(u, "u")), None)[0]

    def run(self, u: Any) -> Any:
        """Feed many time steps and return the output for each."""
        table = as_table(u, "X")
        return self._outputs.wrap(self._advance(table), table.index)

    def _advance(self, table: Table) -> Array:
        values = table.matched_to(self._inputs, self._lanes.wiring.channels, "X", "the model").values
        before = self._lanes.states
        out = self._lanes.run(values)[0]
        if not np.isfinite(out).all():
            self._lanes = Lanes(self._lanes.wiring, [self._gains], before)
            raise ValueError(OVERFLOW)
        return out
