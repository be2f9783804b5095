"""The statistical forecast of one channel that the readouts correct."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._arrays import Array
from echolet.models import archive
from echolet.models.forecasting.seasons import Adjusted, knots
from echolet.models.forecasting.smoothing import GAINS, LAST_VALUE, fit_smoothers, smoothed, some_steps, trend_of
from echolet.models.forecasting.transforms import Transform

_SHORT = 300  # steps. A shorter series is adjusted by its last patterns throughout, for fitting the smoothers.
_JUDGING_ORIGINS = 600


@dataclass(frozen=True)
class Options:
    """What validation chooses for a channel."""

    transform: str | None = None
    periods: tuple[float, ...] = ()
    memory: float = 0.92
    effects: bool = False
    smoothing: bool = True


@archive.stored("anchor")
@dataclass(frozen=True)
class Anchor:
    """On the transformed scale: the effects of known covariates, plus seasons, plus a weighted mean of smoothers."""

    transform: Transform
    periods: tuple[float, ...]
    memory: float
    effects: Array  # one for each column of ``bent``
    smoothers: Array
    weights: Array
    rows: int  # of the training data, at whose end the seasons are estimated afresh

    def __post_init__(self) -> None:
        archive.check_shapes((self.smoothers, (len(self.weights), GAINS)), (self.weights, (len(self.smoothers),)))
        if not 0 < self.memory < 1:
            raise ValueError(f"a memory of {self.memory} is not a share")
        if self.rows < 1 or not all(2 <= period <= self.rows for period in self.periods):
            raise ValueError(f"the periods {self.periods} do not fit {self.rows} rows")

    @classmethod
    def fit(cls, values: Array, known: Array, options: Options, horizon: int, scale: bool) -> tuple["Anchor", Adjusted]:
        """``known`` (steps or more, columns) holds standardised covariates whose future is known."""
        transform, rows = Transform.of(options.transform, values, scale), len(values)
        columns = bent(known[:rows])
        effects = _effects(transform.apply(values), columns, options.periods) * options.effects
        anchor = cls(transform, options.periods, options.memory, effects, LAST_VALUE, np.ones(1), rows)
        adjusted = anchor.adjust(values, known)
        if not options.smoothing:
            return anchor, adjusted
        series = adjusted.causal if rows > _SHORT else next(adjusted.windows(np.array([rows - 1])))[3]
        smoothers = fit_smoothers(series, options.periods, horizon)
        weights = _weights(adjusted, smoothers, max(1, min(horizon, rows // 6)))
        return dataclasses.replace(anchor, smoothers=smoothers, weights=weights), adjusted

    @property
    def smooths(self) -> bool:
        return len(self.weights) > 1

    def adjust(self, values: Array, known: Array) -> Adjusted:
        rest = self.transform.apply(values) - bent(known[: len(values)]) @ self.effects
        return Adjusted(rest, self.periods, self.memory, knots(len(values), self.rows - 1))

    def forecasts(self, adjusted: Adjusted, known: Array, origins: Array, steps: Array) -> Array:
        """(origins, steps) on the transformed scale. ``known`` reaches past the last of them."""
        own = np.tensordot(self.weights, each_forecast(adjusted, self.smoothers, origins, steps), 1)
        return own + (bent(known) @ self.effects)[origins[:, None] + steps] if self.effects.any() else own


def bent(known: Array) -> Array:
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


def each_forecast(adjusted: Adjusted, smoothers: Array, origins: Array, steps: Array) -> Array:
    """(smoothers, origins, steps), seasons included."""
    out = np.empty((len(smoothers), len(origins), len(steps)))
    for part, stretch, start, past in adjusted.windows(origins):
        trend, own = trend_of(past[: stretch.first + 1 - start]), origins[part]
        runs = [smoothed(past, gains, trend, adjusted.periods, own - start, steps) for gains in smoothers]
        out[:, part] = runs + stretch.season(own[:, None] + steps)
    return out


def late_errors(adjusted: Adjusted, smoothers: Array, horizon: int) -> tuple[Array, int]:
    """Each smoother's mean absolute error over the second half of the series, and how many steps that spans."""
    rows, steps = len(adjusted.values), some_steps(horizon)
    if (last := rows - 1 - horizon) < rows // 2:
        return np.ones(len(smoothers)), 0
    origins = np.unique(np.linspace(rows // 2, last, _JUDGING_ORIGINS).astype(np.int64))
    errors = each_forecast(adjusted, smoothers, origins, steps) - adjusted.values[origins[:, None] + steps]
    return np.abs(errors).mean(axis=(1, 2)) + 1e-12, last + 1 - rows // 2


def _weights(adjusted: Adjusted, smoothers: Array, horizon: int) -> Array:
    """Nearly equal on a short series, and leaning to the best as the evidence grows."""
    errors, span = late_errors(adjusted, smoothers, horizon)
    weights = (errors.min() / errors) ** (2 * np.sqrt(span / horizon))
    return weights / weights.sum()
