"""Records cut into stretches, each of which is simulated from a fresh start, as a new record would be."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage

from echolet._support.arrays import Array
from echolet.engine.closed_loop import ClosedLoop, Routing
from echolet.engine.task import Readout
from echolet.reservoirs.kernel import WIDTHS
from echolet.reservoirs.lanes import Lanes, Network

FOLDS = 4  # their readouts fill a batch of lanes
WARM = 20  # measured rows that a stretch starts from, besides any dead time
SETTLE = 10  # steps for which the first row is held, so that the reservoir starts in a state that fits it
_FEWEST = 8  # stretches, so that each fold has some from different parts of a record
_LONGEST = 400  # rows. An unstable model shows itself within so many.
_MOST_ROWS = 6000  # more would cost time, and tell a model of this size little
_BRIDGED = 10  # steps to either side of a measurement
_STAYS = 8  # of the made-up steps
_STAY = 100
_WARM_SHARE = 5  # a short record gives up no more than one row in so many


def interpolated(record: Array) -> Array:
    """Gaps are bridged by straight lines. A column with no value stands at its mean."""
    return pd.DataFrame(record).interpolate(limit_direction="both").fillna(0.0).to_numpy(copy=True)


def _spans(records: Sequence[Array], inputs: int, warm: int) -> list[tuple[int, int, int, int]]:
    """Each stretch's record, first row, first free row, and end. The row before the free ones has a measurement."""
    known = [np.flatnonzero(~np.isnan(record[:, inputs:]).all(axis=1)) for record in records]
    length = min(_LONGEST, sum(rows[-1] - rows[0] for rows in known if len(rows)) / _FEWEST)
    spans = []
    for number, rows in enumerate(known):
        if len(rows) < 2:
            continue
        rows = rows[rows >= min(rows[0] + min(warm, np.ptp(rows) // _WARM_SHARE), rows[-2])]
        count = max(1, round(np.ptp(rows) / max(length, 1)))
        edges = np.unique(rows[np.linspace(0, len(rows) - 1, count + 1).astype(int)]) + 1
        spans += [(number, max(known[number][0], free - warm), free, end) for free, end in itertools.pairwise(edges)]
    return spans


def _sampled(spans: list[tuple[int, int, int, int]], records: Sequence[Array]) -> list[tuple[int, int, int, int]]:
    """Evenly spread over a long record, with those that hold each column's extremes."""
    count = max(_FEWEST, len(spans) * _MOST_ROWS // sum(end - free for _, _, free, end in spans))
    if count >= len(spans):
        return spans
    parts = [records[number][free:end] for number, _, free, end in spans]
    extremes = np.argmin([part.min(axis=0) for part in parts], 0), np.argmax([part.max(axis=0) for part in parts], 0)
    return [
        spans[place] for place in np.unique([*np.linspace(0, len(spans) - 1, count).astype(int), *np.ravel(extremes)])
    ]


@dataclass(frozen=True)
class Stretches:
    """End to end. Each begins with its first row repeated, for the lags and for the reservoir to settle on."""

    length: int  # of the data
    taught: Array  # (steps, columns), with no gaps
    signals: Array  # the same, with NaN for the outputs that are to be simulated
    truth: Array  # (steps, outputs): the measured values of those, and NaN elsewhere
    restart: Array
    owner: Array  # the number of each step's stretch
    rows: Array  # and of its row in the data

    @classmethod
    def of(cls, records: Sequence[Array], dead_times: tuple[int, ...], lags: int) -> "Stretches":
        """For models of up to so many ``lags``."""
        inputs, reach = len(dead_times), lags + max(dead_times)
        filled = [interpolated(record) for record in records]
        spans = _spans(records, inputs, WARM + max(dead_times))
        if len(spans) < FOLDS:
            raise ValueError("Too few outputs were measured after a first one of the same record to validate on.")
        starts = np.cumsum([0, *map(len, records)])
        parts = []
        for owner, (number, first, free, end) in enumerate(_sampled(spans, filled)):
            rows = np.append(np.full(reach + SETTLE, first), np.arange(first, end))
            taught, simulated = filled[number][rows], rows >= free
            signals = taught.copy()
            signals[simulated, inputs:] = np.nan
            truth = np.where(simulated[:, None], records[number][rows, inputs:], np.nan)
            restart = np.arange(len(rows)) == reach
            parts.append((taught, signals, truth, restart, np.full(len(rows), owner), starts[number] + rows))
        return cls(int(starts[-1]), *map(np.concatenate, zip(*parts, strict=True)))

    @functools.cached_property
    def scored(self) -> Array:
        return np.flatnonzero(~np.isnan(self.truth).all(axis=1))

    @functools.cached_property
    def invented(self) -> Array:
        """Marks the steps and outputs that lie so far from any measurement that their bridged value is a guess."""
        return ~ndimage.maximum_filter1d(~np.isnan(self.truth), 2 * _BRIDGED + 1, axis=0)

    @functools.cached_property
    def fold(self) -> Array:
        """Of each step. The stretches take turns."""
        return self.owner % FOLDS

    def take(self, steps: Array) -> "Stretches":
        """``steps`` marks whole stretches."""
        arrays = self.taught, self.signals, self.truth, self.restart, self.owner, self.rows
        return Stretches(self.length, *(each[steps] for each in arrays))

    def with_steps(self) -> "Stretches":
        """One made-up stretch, in which the inputs jump between values that they had, and then stay.

        Its truth is the outputs' mean. Only the second half of each stay is scored.
        """
        outputs, lead = self.truth.shape[1], int(self.restart.argmax()) + SETTLE
        rows = np.random.default_rng(0).choice(self.scored, _STAYS)
        rows = np.append(np.full(lead, rows[0]), rows.repeat(_STAY + lead))
        age = np.arange(len(rows)) - lead
        signals = self.taught[rows]
        signals[lead:, -outputs:] = np.nan
        late = (age >= 0) & (age % (_STAY + lead) >= lead + _STAY // 2)
        truth = np.where(late[:, None], np.zeros(outputs), np.nan)
        return Stretches(self.length, self.taught[rows], signals, truth, age == -SETTLE, 0 * rows, rows)

    def simulate(self, network: Network, routing: Routing, matrices: Array, trust: float | None = None) -> Array:
        """The outputs (matrices, steps, outputs). Given ``trust``, each step is corrected by its measured output."""
        first, outputs = int(self.restart.argmax()), self.truth.shape[1]
        signals, trusts = self.signals, np.zeros(0)
        if trust is not None:
            signals = np.hstack([signals[:, :-outputs], np.fmin(signals[:, -outputs:], self.truth)])
            trusts = np.where(np.isnan(self.signals[:, -1]), trust, 1.0)
        # Spare lanes cost less than the narrower batches that would avoid them.
        lanes = min((width for width in WIDTHS if width >= len(matrices)), default=WIDTHS[0])
        simulated = np.zeros((len(matrices), len(signals), outputs))
        for start in range(0, len(matrices), lanes):
            batch = matrices[start : start + lanes]
            loop = ClosedLoop(Lanes(network.wiring, [network.gains] * lanes), routing, list(map(Readout.of, batch)))
            each_lane = np.repeat(signals[:, :, None], lanes, axis=2)
            run = loop.run(each_lane, len(signals) - first, restart=self.restart, trust=trusts)
            simulated[start : start + lanes, first:] = run[: len(batch)]
        return simulated

    def errors(self, network: Network, routing: Routing, matrices: Array) -> Array:
        """(matrices, measured values)"""
        known = ~np.isnan(self.truth)
        return self.simulate(network, routing, matrices)[:, known] - self.truth[known]
