"""What a strategy promises, and forecasts of any strategy across the gaps of a history."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.ensemble import Member
from echolet.engine.plan import Ridge
from echolet.engine.task import Task
from echolet.forecasting.base.forecast import BaseForecast
from echolet.forecasting.estimand import Estimand
from echolet.forecasting.past import Past
from echolet.forecasting.settings import Settings
from echolet.reservoirs import Reservoir


class Predictor(ABC):
    """A subclass is a strategy, and an instance is what it has learned. A fit is ``choose``, ``task`` and ``train``."""

    strategy: ClassVar[str]
    tested_values: ClassVar[int]  # forecast values that a test can afford
    runs_free: ClassVar[bool]  # it feeds on its own predictions, and so can go past its horizon
    members: tuple[Member, ...]

    @staticmethod
    @abstractmethod
    def rows_read(settings: Settings) -> int:
        """The latest rows that it trains on, and reads before an origin."""

    @staticmethod
    @abstractmethod
    def choose(past: Past, settings: Settings) -> Any:
        """The slow choices that need no reservoir. They are made once, and serve any part of these rows too."""

    @staticmethod
    @abstractmethod
    def task(past: Past, settings: Settings, choices: Any, searched: bool = False) -> Task:
        """What the engine trains readouts on. A task that is ``searched`` may be a cheaper one."""

    @classmethod
    @abstractmethod
    def train(cls, task: Any, reservoir: Reservoir, ridge: Ridge, count: int) -> Self: ...

    @abstractmethod
    def without_reservoirs(self, task: Any) -> Self:
        """The same model with only its linear part. ``task`` is the one that it was trained on."""

    @abstractmethod
    def forecasts(self, past: Past, origins: Array, steps: int) -> Array:
        """(origins, steps, channels), from a past without gaps in the ``bridged`` channels."""

    @abstractmethod
    def drive(self, past: Past) -> Array:
        """What the reservoir hears."""

    @property
    @abstractmethod
    def choices(self) -> Any: ...

    @property
    @abstractmethod
    def lags(self) -> Array: ...

    @property
    @abstractmethod
    def bridged(self) -> Array:
        """Marks the channels whose gaps it cannot cross by itself."""

    @property
    @abstractmethod
    def reach(self) -> int:
        """The steps of a gap that one of its forecasts fills."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The channels and inputs of a past, together."""

    @property
    def bases(self) -> tuple[BaseForecast, ...]:
        """Each channel's base forecast, if it corrects any."""
        return ()

    @property
    def capacities(self) -> Array | float:
        """Each channel's largest value in training, if that was a limit."""
        return np.inf

    def no_bolder_than(self, final: Self) -> Self:
        """A copy that was trained on fewer rows, made to stand for the ``final`` model."""
        return self

    def estimand(self, channel: int) -> Estimand | None:
        """None if it has not chosen one."""
        return None

    def error_scales(self, past: Past, origins: Array, steps: int) -> Array:
        """(origins, steps, channels): how much larger than usual the drivers make the errors."""
        return np.ones((len(origins), steps, past.values.shape[1]))

    def driven_share(self, channel: int) -> float:
        """Of the forecast, and so of what sizes its errors, that comes from a driven ensemble."""
        return 0.0

    def supposing(self, past: Past, other: Past, origins: Array, steps: int) -> Array:
        """Its ``forecasts`` if it heard the covariates of the ``other`` past, which holds the same values."""
        return self.forecasts(other, origins, steps)

    def memory(self, settings: Settings) -> int | None:
        """The rows after which nothing is left of a value in its forecasts, if it can tell."""
        return None

    def forecasts_after(self, past: Past, origins: Array, steps: int, settings: Settings) -> Array:
        """``forecasts`` from any past. The origins rise."""
        windows = (self.window(past, own, settings) for own in self.by_window(origins, settings))
        return np.concatenate([self.forecasts(part, within, steps) for part, within in windows])

    def first_rows(self, origins: Array, settings: Settings) -> Array:
        """That each origin's forecast reads. They move in strides, so that its cost does not grow with the series."""
        memory, most = self.memory(settings), self.rows_read(settings)
        if memory is None or memory >= most:
            return np.full(len(origins), max(0, int(origins[0]) + 1 - most))
        stride = memory // 2
        return np.maximum(origins + 1 - memory, 0) // stride * stride

    def by_window(self, origins: Array, settings: Settings) -> list[Array]:
        """In groups that read the same rows."""
        return np.split(origins, np.flatnonzero(np.diff(self.first_rows(origins, settings))) + 1)

    def window(self, past: Past, origins: Array, settings: Settings) -> tuple[Past, Array]:
        """The part of a past that forecasts from these origins read, and the origins within it."""
        first = int(self.first_rows(origins, settings)[0])
        past, origins = past.part(first, origins[-1] + 1), origins - first
        return self._with_gaps_bridged(past, origins[0], settings), origins

    def _with_gaps_bridged(self, past: Past, first_origin: int, settings: Settings) -> Past:
        """By its own forecasts, one gap after another."""
        missing = np.isnan(past.values) & self.bridged
        if not missing.any():
            return past
        cycles = [8 * period for base in self.bases for period in base.periods]  # for a fair estimate of the seasons
        read = settings.bridge_rows + int(max([self.lags[-1], *cycles]))
        values = past.values.copy()
        low, high = np.nanmin(values[: first_origin + 1], axis=0), np.nanmax(values[: first_origin + 1], axis=0)
        rows = np.flatnonzero(missing.any(axis=1))
        rows = rows[rows > first_origin - read]  # earlier ones are forgotten by then
        for gap in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            for start in gap[:: self.reach].tolist():
                span = slice(start, min(start + self.reach, gap[-1] + 1))
                seen = past.with_values(values).part(max(0, start - read), start)
                estimates = self.forecasts(seen, np.array([len(seen) - 1]), span.stop - start)[0]
                sound = np.abs(estimates - (low + high) / 2) <= 1.5 * (high - low)  # or else the run has diverged
                values[span] = np.where(missing[span] & sound, estimates, values[span])
        return past.with_values(values)
