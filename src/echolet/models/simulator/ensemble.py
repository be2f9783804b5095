"""A simulator's linear model and networks, and running them side by side. All values are standardised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet._support.checks import check_integer, check_number
from echolet.engine.closed_loop import ClosedLoop, free_runs, tapped
from echolet.engine.task import Readout
from echolet.models.simulator.blend import Blend
from echolet.models.simulator.committee import Committee
from echolet.models.simulator.orders import MAX_DEAD_TIME
from echolet.models.simulator.selection import Study
from echolet.models.simulator.stretches import SETTLE, WARM
from echolet.storage.registry import stored

_TRUSTS = (1.0, 0.7, 0.4, 0.2, 0.1, 0.05)
_ORIGINS = 2048  # whose windows are held at a time


@stored("ensemble")
@dataclass(frozen=True)
class Ensemble:
    linear: Committee
    networks: list[Committee]  # best first
    blend: Blend
    rest: Array  # takes [1, first inputs] to the outputs to start from, if none was measured
    trust: float  # in a measured output, once ``warm`` of them have been taken as they are
    warm: int
    settle: int

    def __post_init__(self) -> None:
        orders = self.linear.orders
        check_shapes((self.rest, (orders.outputs, 1 + len(orders.dead_times))), (self.blend.low, (orders.outputs,)))
        check_number("trust", self.trust, 0, 1)
        check_integer("warm", self.warm, 1)
        check_integer("settle", self.settle, 1, MAX_DEAD_TIME)
        if any(
            (own.orders.dead_times, own.orders.outputs) != (orders.dead_times, orders.outputs) for own in self.networks
        ):
            raise ValueError("the networks do not fit the linear model")

    @classmethod
    def of(cls, study: Study, networks: list[Committee], outputs: Array) -> "Ensemble":
        stretches, linear = study.stretches, study.linear.committee
        truth = stretches.truth[stretches.scored]

        def held_out(trust: float | None) -> tuple[Array, Array]:
            own = [committee.held_out(stretches, trust) for committee in networks]
            return linear.held_out(stretches, trust), np.reshape(own, (len(own), *truth.shape))

        blend = Blend.of(*held_out(None), truth, np.nanmin(outputs, axis=0), np.nanmax(outputs, axis=0))
        errors = [np.nanmean((blend.answer(*held_out(trust)) - truth) ** 2) for trust in _TRUSTS]
        trust = _TRUSTS[int(np.argmin(np.nan_to_num(errors, nan=np.inf)))]
        rest = linear.orders.steady_gains(study.linear.base)
        # An integrator has no steady state, and an output that takes longer than the record to reach one shows none.
        rest *= linear.orders.slowest_pole(study.linear.base) < 1 - 1 / np.bincount(stretches.owner).max()
        return cls(linear, networks, blend, rest, trust, WARM + max(linear.orders.dead_times), SETTLE)

    @property
    def committees(self) -> list[Committee]:
        """Those that count, the linear one first."""
        return [self.linear, *(self.networks if self.blend.share.any() else ())]

    def split(self, outputs: Sequence[Array]) -> tuple[Array, Array]:
        """From each committee's outputs: the linear model's, and all the networks'."""
        return np.median(outputs[0], axis=0), np.concatenate([outputs[0][:0], *outputs[1:]])

    def opening(self, row: Array) -> Array:
        """The row that is taken to have held before a record, from its first one."""
        inputs, measured = np.split(row, [self.rest.shape[1] - 1])
        steady = np.clip(self.rest @ np.append(1, inputs), self.blend.low, self.blend.high)
        return np.append(inputs, np.where(np.isnan(measured), steady, measured))

    def trusts(self, signals: Array, earlier: int = 0) -> Array:
        """For each row, after so many ``earlier`` ones with a measurement."""
        measured = ~np.isnan(signals[:, -len(self.rest) :]).all(axis=1)
        return np.where(earlier + np.cumsum(measured) <= self.warm, 1.0, self.trust)

    def ahead(self, signals: Array, steps: int) -> Array:
        """The answer for each row from ``steps`` on, by the outputs that were measured ``steps`` rows before."""
        return self.blend.answer(*self.split([self._ahead(own, signals, steps) for own in self.committees]))

    def _ahead(self, committee: Committee, signals: Array, steps: int) -> Array:
        network, routing, reach = committee.reservoir.network_, committee.orders.routing, committee.orders.reach
        lead = reach + self.settle
        whole = np.vstack([np.tile(self.opening(signals[0]), (lead, 1)), signals])
        trust = np.append(np.ones(lead), self.trusts(signals))
        answers = []
        for readout in map(Readout.of, committee.matrices):
            fed = whole.copy()
            ClosedLoop(network.lanes(), routing, [readout]).run(fed[:, :, None], len(fed) - reach, trust=trust)
            drive = tapped(fed, np.arange(reach, len(fed)), routing.heard)
            features, parts = network.lanes().run(drive)[0], []
            for first in range(lead + 1, len(fed) - steps + 1, _ORIGINS):
                times = np.arange(first, min(first + _ORIGINS, len(fed) - steps + 1))  # each run's first free row
                windows = fed[times[:, None] + np.arange(-reach, steps)]
                windows[:, reach:, -len(self.rest) :] = np.nan
                states = network.states_at(features[times - reach], drive, times - reach)
                parts.append(free_runs(network, routing, [readout], states, windows, steps)[0, :, -1])
            answers.append(np.concatenate(parts))
        return np.array(answers)


class Running:
    """A committee part-way through a record."""

    def __init__(self, committee: Committee, states: Array, recent: Array) -> None:
        self._committee = committee
        self._recent = recent  # the latest signals, (reach, columns, readouts)
        readouts = list(map(Readout.of, committee.matrices))
        self._loop = ClosedLoop(committee.reservoir.network_.lanes(states), committee.orders.routing, readouts)

    @classmethod
    def settled(cls, committee: Committee, row: Array, steps: int) -> "Running":
        count = len(committee.matrices)
        states = np.zeros((count, committee.reservoir.network_.wiring.state_size))
        running = cls(committee, states, np.tile(row[:, None], (committee.orders.reach, 1, count)))
        running.run(np.tile(row, (steps, 1)), np.ones(steps))
        return running

    def __reduce__(self) -> tuple[Any, ...]:
        return Running, (self._committee, self._loop.lanes.states, self._recent)

    def run(self, signals: Array, trust: Array) -> Array:
        """(readouts, steps, outputs)"""
        reach = len(self._recent)
        whole = np.empty((reach + len(signals), *self._recent.shape[1:]))
        whole[:reach], whole[reach:] = self._recent, signals[:, :, None]
        outputs = self._loop.run(whole, len(signals), trust=np.concatenate([np.ones(reach), trust]))
        self._recent = whole[-reach:].copy()
        return outputs


class Simulating:
    """An ensemble part-way through a record."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble = ensemble
        self.running: list[Running] = []
        self.measured = 0  # rows so far

    def run(self, signals: Array) -> tuple[Array, Array]:
        """As ``Ensemble.split`` gives them. The outputs in ``signals`` are NaN unless they were measured."""
        ensemble = self.ensemble
        if not self.running:
            row = ensemble.opening(signals[0])
            self.running = [Running.settled(committee, row, ensemble.settle) for committee in ensemble.committees]
        trust = ensemble.trusts(signals, self.measured)
        self.measured += int(np.count_nonzero(~np.isnan(signals[:, -len(ensemble.rest) :]).all(axis=1)))
        return ensemble.split([each.run(signals, trust) for each in self.running])
