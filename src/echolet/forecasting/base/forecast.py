"""The statistical forecast of one channel that the readouts correct."""

import dataclasses
import functools
from dataclasses import dataclass, field

import numpy as np

from echolet._support.arrays import Array, check_shapes, known_values
from echolet.forecasting.base.effects import EffectRules, effect_columns
from echolet.forecasting.base.judging import Judging
from echolet.forecasting.base.method import Method, all_methods, import_methods
from echolet.forecasting.base.methods.smoothers import Smoothers
from echolet.forecasting.base.seasons import Adjusted, SeasonRules, ShiftRules, knots
from echolet.forecasting.base.transforms import Transform
from echolet.forecasting.estimand import Estimand
from echolet.forecasting.past import Channel
from echolet.storage.registry import stored

import_methods()


@dataclass(frozen=True)
class BaseChoice:
    """What is chosen for a channel before it is fitted."""

    transform: str | None = None
    periods: tuple[float, ...] = ()
    discount: float = 0.92  # the weight of a seasonal cycle over that of the next
    effects: bool = False
    smoothing: bool = True  # without it, the last value stands in for all the methods
    estimand: Estimand = Estimand.MEDIAN
    local: bool = True  # its seasons follow the calendar's clock, and not the count of rows
    driven: bool = False  # a driven ensemble is trained beside it


@dataclass(frozen=True)
class Decomposition:
    """One history of a channel, on the transformed scale."""

    adjusted: Adjusted  # of what the other two leave
    effects: Array  # at each row, past the end too
    shifts: Array  # the sum of the steps up to each row


@stored("anchor")
@dataclass(frozen=True)
class BaseForecast:
    """On the transformed scale: steps, plus effects of what is known, plus a weighted mean of seasonal forecasts."""

    transform: Transform
    periods: tuple[float, ...]
    discount: float
    effects: Array  # one for each column of ``effect_columns``
    methods: tuple[Method, ...]
    weights: Array  # one for each member of each method
    rows: int  # of the training data, at whose end the seasons are estimated afresh
    estimand: int
    local: bool
    shifts: ShiftRules
    seasons: SeasonRules

    def __post_init__(self) -> None:
        check_shapes((self.weights, (sum(method.members for method in self.methods),)))
        if not 0 < self.discount < 1:
            raise ValueError(f"a discount of {self.discount} is not a share")
        if self.rows < 1 or not all(2 <= period <= self.rows for period in self.periods):
            raise ValueError(f"the periods {self.periods} do not fit {self.rows} rows")

    @property
    def smooths(self) -> bool:
        return len(self.weights) > 1

    @property
    def mean(self) -> bool:
        return self.estimand != Estimand.MEDIAN

    @property
    def choice(self) -> BaseChoice:
        effects = bool(self.effects.any())
        estimand = Estimand(self.estimand)
        return BaseChoice(self.transform.name, self.periods, self.discount, effects, self.smooths, estimand, self.local)

    def decompose(self, channel: Channel) -> Decomposition:
        rows = len(channel.values)
        effects = self.effects_in(channel)
        shifts = channel.shifts(self.transform)
        rest = self.transform.apply(channel.values) - effects[:rows] - shifts
        renewals = knots(rows, self.rows - 1, self.seasons)
        clock = channel.clock if self.local else None
        adjusted = Adjusted(
            rest, self.periods, self.discount, renewals, self.seasons, self.shifts, clock, channel.restarts
        )
        return Decomposition(adjusted, effects, shifts)

    def effects_in(self, channel: Channel) -> Array:
        return np.einsum("tk,k->t", np.nan_to_num(effect_columns(channel)), self.effects)

    def supposing(self, parts: Decomposition, channel: Channel) -> Decomposition:
        """With the effects of another channel's covariates, and all else as it was."""
        return dataclasses.replace(parts, effects=self.effects_in(channel))

    def combined(self, adjusted: Adjusted, origins: Array, steps: Array) -> Array:
        """The weighted mean of the members, without steps and effects."""
        return np.einsum("k,kij->ij", self.weights, member_forecasts(self.methods, adjusted, origins, steps))

    def forecasts(self, parts: Decomposition, origins: Array, steps: Array) -> Array:
        """(origins, steps) on the transformed scale."""
        own = self.combined(parts.adjusted, origins, steps) + parts.shifts[origins, None]
        return own + parts.effects[origins[:, None] + steps] if self.effects.any() else own

    def extrapolation(self, channel: Channel) -> Array:
        """At each row, on the transformed scale: the effect that was left out with its covariates' excess.

        Nothing is known of that part, so it widens the quantiles, though not beyond the range of the series.
        """
        linear, above = np.abs(self.effects[: 2 * channel.known.shape[1]]).reshape(2, -1)
        return np.minimum(
            channel.excess @ (linear + above), np.ptp(self.transform.apply(known_values(channel.values))) / 2
        )

    def completed(self, parts: Decomposition) -> Array:
        """What steps and effects leave of each value. A missing one is forecast from the row before."""
        values = parts.adjusted.values.copy()
        if len(missing := np.flatnonzero(np.isnan(values))):
            values[missing] = self.combined(parts.adjusted, missing - 1, np.ones(1, np.int64))[:, 0]
        return values

    def leaps(self, parts: Decomposition, adjusted: Array) -> Array:
        """The sum of the surprising moves by which the completed, ``adjusted`` values came out of long gaps."""
        known = np.flatnonzero(~np.isnan(parts.adjusted.values))
        ends = known[1:][np.diff(known) > self.shifts.streak]
        changes = np.diff(adjusted, prepend=adjusted[0])
        usual = np.cumsum(np.abs(changes))[ends - 1] / np.searchsorted(known, ends)
        leaps = ends[np.abs(changes[ends]) > self.shifts.surprise * usual]
        return np.cumsum(changes * np.isin(np.arange(len(changes)), leaps))


@stored("base rules")
@dataclass(frozen=True)
class BaseRules:
    """How a base forecast is fitted."""

    seasons: SeasonRules = field(default_factory=SeasonRules)
    shifts: ShiftRules = field(default_factory=ShiftRules)
    methods: tuple[Method, ...] = field(default_factory=all_methods)
    judging: Judging = field(default_factory=Judging)
    footroom: float = 20.0  # the logarithm holds to so many times below the least value, so that a fall is followed
    headroom: float = 1.5  # and above the largest. Set on M1 and M3, where growth seldom compounds for long.
    effects: EffectRules = field(default_factory=EffectRules)

    def transform(self, name: str | None, values: Array, scale: bool) -> Transform:
        return Transform.of(name, known_values(values), scale, self.footroom, self.headroom)

    def shifts_for(self, estimand: Estimand) -> ShiftRules:
        """Cutting the large values would bias a mean."""
        return (
            self.shifts
            if estimand == Estimand.MEDIAN
            else dataclasses.replace(self.shifts, surprise=np.inf, outlier=np.inf)
        )

    def fit(
        self, channel: Channel, choice: BaseChoice, horizon: int, scale: bool
    ) -> tuple[BaseForecast, Decomposition]:
        transform = self.transform(choice.transform, channel.values, scale)
        effects = np.zeros(effect_columns(channel).shape[1])
        if choice.effects:
            effects = self.effects.fit(channel, transform, choice.periods)
        base = BaseForecast(
            transform=transform,
            periods=choice.periods,
            discount=choice.discount,
            effects=effects,
            methods=(Smoothers(),),  # which repeat the last value until they are fitted
            weights=np.ones(1),
            rows=len(channel.values),
            estimand=int(choice.estimand),
            local=choice.local,
            shifts=self.shifts_for(choice.estimand),
            seasons=self.seasons,
        )
        parts = base.decompose(channel)
        if not choice.smoothing:
            return base, parts
        methods = tuple(method.fit(parts.adjusted, horizon, choice.estimand) for method in self.methods)
        members = functools.partial(member_forecasts, methods, parts.adjusted)
        weights = self.judging.weights(members, parts.adjusted.values, horizon, base.mean)
        return dataclasses.replace(base, methods=methods, weights=weights), parts


def member_forecasts(methods: tuple[Method, ...], adjusted: Adjusted, origins: Array, steps: Array) -> Array:
    return np.concatenate([method.forecasts(adjusted, origins, steps) for method in methods])
