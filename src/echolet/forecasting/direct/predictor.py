"""A direct forecast as the base forecast plus shares of two corrections, blended with a driven ensemble's."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.engine.ensemble import Member, train_members
from echolet.engine.plan import Ridge
from echolet.engine.sums import check_room
from echolet.engine.task import Readout
from echolet.forecasting.base.forecast import BaseChoice, BaseForecast
from echolet.forecasting.direct.features import FeatureMap, View, fitted_view, readout_steps
from echolet.forecasting.direct.selection import choose_bases
from echolet.forecasting.direct.task import Direct, Validation
from echolet.forecasting.direct.weighing import driven_forecasts
from echolet.forecasting.driven.forecast import DrivenForecast
from echolet.forecasting.driven.training import is_driven
from echolet.forecasting.estimand import Estimand
from echolet.forecasting.past import Past
from echolet.forecasting.predictor import Predictor
from echolet.forecasting.settings import Settings
from echolet.reservoirs import Reservoir
from echolet.storage.registry import stored

_TENTHS = np.array([(a, b) for a in range(11) for b in range(11 - a)]) / 10  # the linear share, then the reservoirs'
_FOLD_CELLS = 4  # the sums of three rolling folds
_LARGEST = 1.0  # times the base forecast's largest error in training. An unusual history must carry it no further off.


@stored("direct forecast")
@dataclass(frozen=True)
class DirectPredictor(Predictor):
    feature_map: FeatureMap
    linear: Readout
    members: tuple[Member, ...]
    shares: Array  # (3, channels): the linear readout's, the reservoirs', and the linear one's without reservoirs
    largest: tuple[float, ...] = ()  # correction of each channel, if there is a limit
    driven: tuple[DrivenForecast | None, ...] = ()  # for each channel, or for none

    strategy = "direct"
    tested_values = 2_000_000
    runs_free = False

    def __post_init__(self) -> None:
        extras, channels = self.feature_map.extras, len(self.bases)
        outputs = len(self.feature_map.steps) * channels
        check_shapes((self.shares, (3, channels)), (self.linear.coef, (outputs, extras)))
        check_shapes((self.linear.intercept, (outputs,)))
        if len(self.driven) not in (0, channels):
            raise ValueError("the driven forecasts are not those of the channels")
        for member in self.members:
            member.check(channels + len(self.feature_map.future), extras, outputs)

    @staticmethod
    def rows_read(settings: Settings) -> int:
        return settings.longest_history

    @staticmethod
    def choose(past: Past, settings: Settings) -> tuple[BaseChoice, ...]:
        rows, channels = past.values.shape
        check_room(channels * len(readout_steps(settings.horizon, rows, channels)), _FOLD_CELLS)
        driven = is_driven(past, settings.horizon)
        return tuple(dataclasses.replace(choice, driven=driven) for choice in choose_bases(past, settings))

    @staticmethod
    def task(past: Past, settings: Settings, choices: tuple[BaseChoice, ...], searched: bool = False) -> Direct:
        """The choices may come from more rows, which hold a period that these do not."""
        own = [dataclasses.replace(c, periods=tuple(p for p in c.periods if p <= len(past))) for c in choices]
        task = Direct(fitted_view(past, own, settings), past.values, past.washout(settings.washout))
        if not searched and choices[0].driven:
            task.driven = past, settings.horizon
        return task

    @classmethod
    def train(cls, task: Direct, reservoir: Reservoir, ridge: Ridge, count: int) -> "DirectPredictor":
        validation = Validation(task)
        trained = train_members(reservoir, task, ridge, count, validation.folds)
        network = validation.outputs(trained)
        errors = validation.errors(_TENTHS, network)
        linear = _TENTHS[:, 1] == 0
        alone = validation.shares(_TENTHS[linear], errors[linear])[0]
        shares = np.vstack([validation.shares(_TENTHS, errors), alone])
        largest = np.where([base.smooths for base in task.feature_map.bases], _LARGEST * task.largest_errors, np.inf)
        members = tuple(member for member, _ in trained)
        driven = driven_forecasts(validation, shares, network, count, reservoir.random_state)
        return cls(task.feature_map, validation.linear.readout, members, shares, tuple(largest.tolist()), driven)

    def without_reservoirs(self, task: Direct | None) -> "DirectPredictor":
        return dataclasses.replace(self, shares=self.shares[[2, 2, 2]] * [[1], [0], [1]], driven=())

    def no_bolder_than(self, final: "DirectPredictor") -> "DirectPredictor":
        """Where the later rows taught that one to distrust its reservoirs, their errors are not its own."""
        return dataclasses.replace(self, shares=np.where(final.shares[1] < self.shares[1], final.shares, self.shares))

    def memory(self, settings: Settings) -> int | None:
        if settings.remembered is None:
            return None
        cycles = [(base.seasons.cycles + 1) * period for base in self.bases for period in base.periods]
        driven = [own.looks_back for _, own in self._driving()]
        return settings.remembered + int(max([self.lags[-1], *cycles, *driven]))

    @property
    def choices(self) -> tuple[BaseChoice, ...]:
        return tuple(dataclasses.replace(base.choice, driven=any(self.driven)) for base in self.bases)

    @property
    def bases(self) -> tuple[BaseForecast, ...]:
        return self.feature_map.bases

    @property
    def lags(self) -> Array:
        return self.feature_map.lags

    @property
    def bridged(self) -> Array:
        return np.array([not base.smooths for base in self.bases])

    @property
    def reach(self) -> int:
        return int(self.feature_map.steps[-1])

    @property
    def width(self) -> int:
        return len(self.feature_map.trending)

    @property
    def capacities(self) -> Array | float:
        return np.array([own.capacity if own else np.inf for own in self.driven] or np.inf)

    def driven_share(self, channel: int) -> float:
        return own.share if self.driven and (own := self.driven[channel]) else 0.0

    def estimand(self, channel: int) -> Estimand:
        own = self.driven[channel] if self.driven_share(channel) > 0.5 else None
        return Estimand.MEDIAN if own and not own.mean else Estimand(self.bases[channel].estimand)

    def error_scales(self, past: Past, origins: Array, steps: int) -> Array:
        scales = super().error_scales(past, origins, steps)
        for channel, own in self._driving():
            scales[..., channel] = own.error_scales(past.part(0, origins[-1] + 1), channel, origins, steps)
        return scales

    def _driving(self) -> list[tuple[int, DrivenForecast]]:
        return [(channel, own) for channel, own in enumerate(self.driven) if own]

    def drive(self, past: Past) -> Array:
        return View(self.feature_map, past).drive

    def forecasts(self, past: Past, origins: Array, steps: int) -> Array:
        return self.supposing(past, past, origins, steps)

    def supposing(self, past: Past, other: Past, origins: Array, steps: int) -> Array:
        feature_map = self.feature_map
        view = View(feature_map, past)
        view = view if other is past else view.supposing(other)
        features = view.features(origins)
        correction = self.shares[0] * feature_map.spread(self.linear(features), steps)
        if self.members and self.shares[1].any():
            outputs = [m.readout(np.column_stack([m.states(view.drive, origins), features])) for m in self.members]
            correction += self.shares[1] * feature_map.spread(np.mean(outputs, axis=0), steps)
        largest = np.array(self.largest or np.inf)
        base_forecasts = view.base_forecasts(origins, np.arange(1, steps + 1))
        forecasts = feature_map.restored(base_forecasts + correction.clip(-largest, largest))
        for channel, own in self._driving():
            forecasts[..., channel] = own.forecasts(past, other, channel, origins, forecasts[..., channel])
        return forecasts
