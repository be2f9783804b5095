"""Step-by-step use of a fitted reservoir."""

from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, Layout, Table, as_table
from echolet._support.limits import OVERFLOW
from echolet.data.rows import answer, oldest_first
from echolet.reservoirs.lanes import Network


def one_row(values: Any, name: str, *, missing: bool = False) -> Table:
    """One time step: a number, or one value a channel."""
    if isinstance(values, pd.Series):  # its labels name the channels
        return as_table(values.to_frame().T.reset_index(drop=True), name, missing=missing)
    row = None if values is None else np.reshape(values, (1, -1))
    return as_table(row, name, missing=missing)


class ReservoirStream:
    """Holds the reservoir's state between calls. Get one from ``stream()`` on a reservoir.

    Feeding a series in pieces gives the same numbers as feeding it whole. A refused input changes nothing.
    """

    def __init__(self, network: Network, layout: Layout) -> None:
        self._network = network
        self._layout = layout
        self.reset()

    @property
    def state(self) -> Array:
        """A copy of the present state, of shape (units,)."""
        return self._lanes.states[0]

    def reset(self) -> None:
        """Return to rest."""
        self._lanes = self._network.lanes()

    def step(self, u: Any) -> Any:
        """Feed one time step, a number or one value a channel, and return the output for it."""
        return self._advance(one_row(u, "u"))[0]

    def run(self, u: Any) -> Any:
        """Feed many time steps and return the output for each."""
        table = as_table(u, "X")
        return answer(self._advance(oldest_first(table)), Layout(flat=False, names=None), table)

    def _advance(self, table: Table) -> Array:
        values = table.matched_to(self._layout, self._lanes.wiring.channels, "X", "the model").values
        before = self._lanes.states
        try:
            out = self._lanes.run(values)[0]
            if not np.isfinite(out).all():
                raise ValueError(OVERFLOW)
        except BaseException:  # a user's function can raise anything
            self._lanes = self._network.lanes(before)
            raise
        return out
