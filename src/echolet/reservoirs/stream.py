"""Step-by-step use of a fitted reservoir or model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from echolet._arrays import Array, Layout, Table, as_table
from echolet.reservoirs.lanes import Gains, Lanes, Wiring

_BLOCK = 2048  # steps whose states are held at a time on their way to a readout


class Stream:
    """Holds the reservoir's state between calls. Get one from ``stream()`` on a reservoir or a regressor.

    Feeding a series in pieces gives the same numbers as feeding it whole. A refused input changes nothing.
    """

    def __init__(
        self,
        wiring: Wiring,
        gains: Gains,
        inputs: Layout,
        outputs: Layout,
        prepare: Callable[[Array], Array] | None = None,
        read: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        self._gains, self._inputs, self._outputs, self._prepare, self._read = gains, inputs, outputs, prepare, read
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
        row = u.to_frame().T if hasattr(u, "to_frame") else np.reshape(u, (1, -1))
        return self._outputs.wrap(self._advance(as_table(row, "u")), None)[0]

    def run(self, u: Any) -> Any:
        """Feed many time steps and return the output for each."""
        table = as_table(u, "X")
        return self._outputs.wrap(self._advance(table), table.index)

    def _advance(self, table: Table) -> Array:
        values = table.matched_to(self._inputs, self._lanes.wiring.channels, "X", "the model").values
        drive = self._prepare(values) if self._prepare else values
        before = self._lanes.states
        if self._read is None:
            out = self._lanes.run(drive)[0]
        else:
            pieces = (drive[start : start + _BLOCK] for start in range(0, len(drive), _BLOCK))
            out = np.concatenate([self._read(self._lanes.run(piece)[0], piece) for piece in pieces])
        if not np.isfinite(out[-1]).all():
            self._lanes = Lanes(self._lanes.wiring, [self._gains], before)
            raise ValueError(OVERFLOW)
        return out


OVERFLOW = "The reservoir's states overflowed. Lower spectral_radius, or use activation='tanh'."
