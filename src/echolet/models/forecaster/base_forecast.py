"""The statistical forecast of one channel that the readouts correct."""

import dataclasses
from dataclasses import dataclass, field

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.models.forecaster import smoothing
from echolet.models.forecaster.seasons import Adjusted, SeasonRules, knots
from echolet.models.forecaster.smoothing import GAINS, LAST_VALUE, ShiftRules, smoothed, some_steps, trend_of
from echolet.models.forecaster.transforms import Transform
from echolet.storage.registry import stored

_SHORT = 300  # steps. A shorter series is adjusted by its last patterns throughout, for fitting the smoothers.
_JUDGING_ORIGINS = 600  # neighbours say much the same


@dataclass(frozen=True)
class BaseChoice:
    """What validation chooses for a channel."""

    transform: str | None = None
    periods: tuple[float, ...] = ()
    discount: float = 0.92  # the weight of a seasonal cycle over that of the next
    effects: bool = False
    smoothing: bool = True


@stored("anchor")
@dataclass(frozen=True)
class BaseForecast:
    """On the transformed scale: the effects of known covariates, plus seasons, plus a weighted mean of smoothers."""

    transform: Transform
    periods: tuple[float, ...]
    discount: float
    effects: Array  # one for each column of ``hinge_features``
    smoothers: Array
    weights: Array
    rows: int  # of the training data, at whose end the seasons are estimated afresh
    seasons: SeasonRules = field(default_factory=SeasonRules)
    shifts: ShiftRules = field(default_factory=ShiftRules)

    def __post_init__(self) -> None:
        check_shapes((self.smoothers, (len(self.weights), GAINS)), (self.weights, (len(self.smoothers),)))
        if not 0 < self.discount < 1:
            raise ValueError(f"a discount of {self.discount} is not a share")
        if self.rows < 1 or not all(2 <= period <= self.rows for period in self.periods):
            raise ValueError(f"the periods {self.periods} do not fit {self.rows} rows")

    @classmethod
    def fit(
        cls, values: Array, known: Array, choice: BaseChoice, horizon: int, scale: bool
    ) -> tuple["BaseForecast", Adjusted]:
        """``known`` (steps or more, columns) holds standardised covariates whose future is known."""
        transform, rows = Transform.of(choice.transform, values, scale), len(values)
        columns = hinge_features(known[:rows])
        effects = _effects(transform.apply(values), columns, choice.periods) * choice.effects
        base = cls(transform, choice.periods, choice.discount, effects, LAST_VALUE, np.ones(1), rows)
        adjusted = base.adjust(values, known)
        if not choice.smoothing:
            return base, adjusted
        series = adjusted.causal if rows > _SHORT else next(adjusted.windows(np.array([rows - 1])))[3]
        smoothers = smoothing.fit_smoothers(series, base.shifts, choice.periods, horizon)
        weights = _weights(adjusted, smoothers, base.shifts, smoothing.judged_horizon(horizon, rows))
        return dataclasses.replace(base, smoothers=smoothers, weights=weights), adjusted

    @property
    def smooths(self) -> bool:
        return len(self.weights) > 1

    def adjust(self, values: Array, known: Array) -> Adjusted:
        rest = self.transform.apply(values) - hinge_features(known[: len(values)]) @ self.effects
        renewals = knots(len(values), self.rows - 1, self.seasons)
        return Adjusted(rest, self.periods, self.discount, renewals, self.seasons)

    def forecasts(self, adjusted: Adjusted, known: Array, origins: Array, steps: Array) -> Array:
        """(origins, steps) on the transformed scale. ``known`` reaches past the last of them."""
        own = np.tensordot(self.weights, each_forecast(adjusted, self.smoothers, self.shifts, origins, steps), 1)
        return own + (hinge_features(known) @ self.effects)[origins[:, None] + steps] if self.effects.any() else own


def hinge_features(known: Array) -> Array:
    """Each covariate, and its part above the mean. Together they can follow a V, as demand does with temperature."""
    return np.column_stack([known, np.maximum(known, 0)])


def _effects(series: Array, columns: Array, periods: tuple[float, ...]) -> Array:
    """Least squares on changes, so that a trend or a season that both share is not taken for an effect."""
    both = np.column_stack([columns, series])
    if not columns.size or len(both) < 4:
        return np.zeros(columns.shape[1])
    lag = round(periods[0]) if periods and 3 * periods[0] < len(both) else 1
    both = both[lag:] - both[:-lag]
    both -= both.mean(axis=0)
    gram = both.T @ both
    penalty = np.diag(gram.diagonal()[:-1] / len(both) + 1e-9)
    return np.linalg.solve(gram[:-1, :-1] + penalty, gram[:-1, -1])


def each_forecast(adjusted: Adjusted, smoothers: Array, shifts: ShiftRules, origins: Array, steps: Array) -> Array:
    """(smoothers, origins, steps), seasons included."""
    out = np.empty((len(smoothers), len(origins), len(steps)))
    for part, stretch, start, past in adjusted.windows(origins):
        trend, own = trend_of(past[: stretch.first + 1 - start]), origins[part]
        runs = [smoothed(past, gains, shifts, trend, adjusted.periods, own - start, steps) for gains in smoothers]
        out[:, part] = runs + stretch.season(own[:, None] + steps)
    return out


def late_errors(adjusted: Adjusted, smoothers: Array, shifts: ShiftRules, horizon: int) -> tuple[Array, int]:
    """Each smoother's mean absolute error over the second half of the series, and how many steps that spans."""
    rows, steps = len(adjusted.values), some_steps(horizon)
    if (last := rows - 1 - horizon) < rows // 2:
        return np.ones(len(smoothers)), 0
    origins = np.unique(np.linspace(rows // 2, last, _JUDGING_ORIGINS).astype(np.int64))
    errors = each_forecast(adjusted, smoothers, shifts, origins, steps) - adjusted.values[origins[:, None] + steps]
    return np.abs(errors).mean(axis=(1, 2)) + 1e-12, last + 1 - rows // 2


def _weights(adjusted: Adjusted, smoothers: Array, shifts: ShiftRules, horizon: int) -> Array:
    """Nearly equal on a short series, and leaning to the best as the evidence grows."""
    errors, span = late_errors(adjusted, smoothers, shifts, horizon)
    weights = (errors.min() / errors) ** (2 * np.sqrt(span / horizon))
    return weights / weights.sum()
