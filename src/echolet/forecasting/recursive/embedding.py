"""What a reservoir hears of a state, and what its readout sees beside it.

A site is the part of the state that one copy of the reservoir predicts: all the channels, or one channel of a field.
``signals`` are rows of the scaled inputs and then the scaled values, as in ``engine.closed_loop``.
"""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from echolet._support.arrays import Array, check_shapes, check_steps
from echolet._support.checks import check_integer
from echolet.engine.closed_loop import Routing, taps
from echolet.engine.scaling import Scaling, is_trending
from echolet.engine.task import Readout
from echolet.forecasting.recursive.physics import Physics
from echolet.storage.registry import stored

ALL = slice(None)
_GUESSED_ROWS = 2000  # that give the size of the physics' changes


@stored("field")
@dataclass(frozen=True)
class Field:
    neighbours: int  # on either side
    periodic: bool
    warm: int  # the rows before an origin that a forecast reads

    def __post_init__(self) -> None:
        check_integer("neighbours", self.neighbours, 0, 10_000)
        check_integer("warm", self.warm, 1, 10**6)


class Sites(NamedTuple):
    """Each array has a row for each site."""

    own: Array  # the channels that it predicts
    window: Array  # those that it hears
    inside: Array  # 0 for those of them that lie past the end of a line
    marks: Array  # on a line, the share of its neighbours that are missing on either side


@stored("recipe")
@dataclass(frozen=True)
class Embedding:
    """A site hears its window now and at each delay, then any physics' change, the inputs now and next, and its marks.

    The readout sees the same, with ``window[t - lag] - window[t]`` for each lag above 0 after the window. A trending
    series will leave the range seen in training, so it is ``differenced``: the reservoir hears its changes, and the
    level is left out.
    """

    scaling: Scaling
    differenced: bool
    lags: Array  # rising, from 0
    inputs: Scaling = field(default_factory=lambda: Scaling(np.zeros(0), np.ones(0)))
    space: Field | None = None
    physics: Physics | None = None
    guess_size: Array | None = None  # of the physics' changes
    delays: tuple[int, ...] = ()  # rising, from 1

    def __post_init__(self) -> None:
        check_steps(self.lags, 0)
        check_steps(np.array([0, *self.delays]), 0)
        if self.delays and (self.differenced or not self.is_routed):
            raise ValueError("a trend, a field and physics have no delays")
        if self.physics:
            check_shapes((np.asarray(self.guess_size), (self.channels,)))

    @classmethod
    def of(
        cls,
        values: Array,
        inputs: Array,
        lags: Array,
        scale: bool,
        alone: bool,
        space: Field | None = None,
        physics: Physics | None = None,
    ) -> "Embedding":
        """``alone`` says that the values are one trajectory."""
        scaling = Scaling.of(values.reshape(-1, 1) if space else values, scale)
        if space:
            scaling = Scaling(*(np.repeat(each, values.shape[1]) for each in (scaling.centre, scaling.size)))
        trending = alone and not (space or physics or inputs.size) and bool(is_trending(values).any())
        if trending and scale:
            changes = np.diff(Scaling.of(values).apply(values), axis=0)
            scaling = Scaling(scaling.centre, np.sqrt(np.mean(changes**2, axis=0)) * scaling.size)
            scaling.size[scaling.size == 0] = 1.0
        size = None
        if physics:
            rows = slice(None, None, -(-len(values) // _GUESSED_ROWS))
            changes = (physics(values[rows], inputs[rows]) - values[rows]) / scaling.size
            size = np.sqrt(np.mean(changes**2, axis=None if space else 0)) * np.ones(values.shape[1])
            size[size == 0] = 1.0
        return cls(scaling, trending, lags, Scaling.of(inputs, scale), space, physics, size)

    @property
    def channels(self) -> int:
        return len(self.scaling.size)

    @property
    def known(self) -> int:
        """The number of inputs."""
        return len(self.inputs.size)

    @property
    def depth(self) -> int:
        """The rows of signals that one step reads, beside the next inputs."""
        return max(int(self.lags[-1]), self.differenced, *self.delays) + 1

    @property
    def earlier(self) -> Array:
        """How far back lie the other rows that ``drive`` reads."""
        return np.array([1] if self.differenced else self.delays, np.int64)

    @property
    def is_routed(self) -> bool:
        """Whether taps can say it all, so that the compiled closed loop runs it."""
        return not (self.space or self.physics)

    @functools.cached_property
    def sites(self) -> Sites:
        channels = np.arange(self.channels)
        if not self.space:
            return Sites(channels[None], channels[None], np.ones((1, self.channels)), np.empty((1, 0)))
        reach = self.space.neighbours
        window = channels[:, None] + np.arange(-reach, reach + 1)
        missing = np.stack([window < 0, window >= self.channels], axis=-1)[..., : 0 if self.space.periodic else 2]
        inside = np.where(missing.any(axis=2), 0.0, 1.0)
        return Sites(channels[:, None], window % self.channels, inside, missing.sum(axis=1) / max(reach, 1))

    @property
    def outputs(self) -> int:
        return self.sites.own.shape[1]

    @property
    def heard(self) -> int:
        sites = self.sites
        windows = sites.window.shape[1] * (1 + len(self.delays))
        return windows + self.outputs * bool(self.physics) + 2 * self.known + sites.marks.shape[1]

    @property
    def extras(self) -> int:
        return self.heard + (len(self.lags) - self.differenced - 1) * self.sites.window.shape[1]

    def signals(self, values: Array, inputs: Array, ahead: int) -> Array:
        """They run on for so many rows past the values, with NaN for those. The last inputs stand for later ones."""
        rows = np.minimum(np.arange(len(values) + ahead), len(inputs) - 1)
        later = np.full((ahead, self.channels), np.nan)
        return np.hstack([self.inputs.apply(inputs[rows]), np.vstack([self.scaling.apply(values), later])])

    def base(self, now: Array) -> Array:
        """The next values (rows, channels) before the readout's correction."""
        inputs, values = now[:, : self.known], now[:, self.known :]
        if not self.physics:
            return values
        return self.scaling.apply(self.physics(self.scaling.undo(values), self.inputs.undo(inputs)))

    def drive(
        self, earlier: Array, now: Array, coming: Array, base: Array, sites: Array | slice = ALL, marked: bool = True
    ) -> Array:
        """(rows, sites, heard), from the signals ``earlier``, now and next. Unless ``marked``, it is linear."""
        known, own = self.known, self.sites
        values = now[:, known:] - earlier[:, 0, known:] if self.differenced else now[:, known:]
        window = values[:, own.window[sites]]
        if self.heard == window.shape[2]:
            return window
        parts = [window * own.inside[sites]]
        if self.delays:
            parts.append(earlier[:, :, known:].reshape(len(now), 1, -1))
        if self.physics:
            parts.append(((base - values) / self.guess_size)[:, own.own[sites]])
        if known or own.marks.size:
            shared = now[:, None, :known], coming[:, None, :known], own.marks[sites] * marked
            parts += [np.broadcast_to(each, (*window.shape[:2], each.shape[-1])) for each in shared]
        return np.concatenate(parts, axis=2)

    def features(self, lagged: Array, drive: Array) -> Array:
        """The extras (rows, extras), from each row's window at each lag (rows, lags, window) and its drive."""
        rows, lags, window = lagged.shape
        if lags == 1 and not self.differenced:
            return drive
        level = [] if self.differenced else [lagged[:, 0]]
        changes = (lagged[:, 1:] - lagged[:, :1]).reshape(rows, (lags - 1) * window)
        return np.hstack([*level, changes, drive[:, window:]])

    @property
    def routing(self) -> Routing:
        """For readouts of the next value."""
        values = range(self.known, self.known + self.channels)
        delayed, inputs = taps([delay + 1 for delay in self.delays], values), taps([1, 0], range(self.known))
        heard, seen = (np.vstack([taps(lags, values), delayed, inputs]) for lags in ([1], self.lags + 1))
        return Routing(heard, seen, Scaling(np.zeros(self.channels), np.ones(self.channels)), self.differenced)

    def of_values(self, readout: Readout) -> Readout:
        """A readout of the next change, rewritten as one of the next value from the routing's taps."""
        channels, width = readout.coef.shape
        of_states, of_extras, of_rest = np.hsplit(readout.coef, [width - self.extras, width - self.heard + channels])
        of_lags = np.zeros((channels, len(self.lags), channels))
        of_lags[:, int(self.differenced) :] = of_extras.reshape(channels, of_extras.shape[1] // channels, channels)
        of_lags[:, 0] += np.eye(channels) - of_lags[:, 1:].sum(axis=1)
        return Readout(np.hstack([of_states, of_lags.reshape(channels, -1), of_rest]), readout.intercept)
