"""What the readouts of a direct forecast see of a history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes, check_steps
from echolet._support.fading import fading_mean
from echolet.engine.scaling import Scaling, is_trending
from echolet.forecasting.base.forecast import BaseChoice, BaseForecast, BaseRules, Decomposition
from echolet.forecasting.past import Past, ahead
from echolet.forecasting.settings import Settings
from echolet.storage.registry import stored

RECENT = 24  # lagged values that lags="auto" gives the readout, over all channels
_OUTPUTS = 256  # a longer horizon has readouts for some of its steps
_FEWEST_STEPS = 8
_ROWS_PER_STEP = 8  # a short series has readouts for the first steps only
_SPANS = (4, 16, 64, 256, 1024)  # of the moving means that the readout sees
_MANY_CHANNELS = 4  # from which on only the two shortest means are worth their features
_ROWS_PER_LAG = 10
_INPUT_FEATURES = 100  # for the past of all covariates together, and as many for their future


def moving_mean(values: Array, span: int) -> Array:
    """Exponentially weighted, from the first row."""
    return fading_mean(values - values[:1], span) + values[:1]


def readout_steps(horizon: int, rows: int, channels: int) -> Array:
    reach = max(1, min(horizon, rows // _ROWS_PER_STEP))
    most = max(_FEWEST_STEPS, _OUTPUTS // channels)
    if reach <= most:
        return np.arange(1, reach + 1)
    return np.unique(np.geomspace(1, reach, most).round().astype(np.int64))


def recent_lags(rows: int, channels: int) -> Array:
    return np.arange(max(1, min(RECENT // channels, rows // _ROWS_PER_LAG)))


@stored("design")
@dataclass(frozen=True)
class FeatureMap:
    """How a history becomes base forecasts, a drive for the reservoir, and features for the readout."""

    bases: tuple[BaseForecast, ...]  # one a channel
    inputs: Scaling
    future: Array  # marks the covariates whose future is known
    steps: Array  # those ahead that have a readout
    lags: Array
    spans: Array
    trending: Array  # marks channels, then covariates, that will leave the range seen in training
    drive: Scaling
    unit: Array  # each channel's typical change on the transformed scale
    events: int  # columns of holidays
    input_lags: int = 4  # values of each covariate that the readout sees
    future_steps: int = 2 * RECENT  # steps ahead at which it sees those whose future is known
    trend_span: int = 32  # of the moving mean that is taken from a trending signal

    def __post_init__(self) -> None:
        channels, inputs = len(self.bases), len(self.future)
        check_steps(self.steps, 1)
        check_steps(self.lags, 0)
        check_shapes((self.unit, (channels,)), (self.inputs.size, (inputs,)), (self.drive.size, (channels + inputs,)))
        check_shapes(*((base.effects, (2 * self.future.sum() + self.events,)) for base in self.bases))
        marks = [(self.future, inputs), (self.trending, channels + inputs)]
        if any(each.dtype != bool or each.shape != (count,) for each, count in marks):
            raise ValueError("the marks do not fit the channels")
        if self.spans.ndim != 1 or min([*self.spans, self.input_lags, self.future_steps, self.trend_span]) < 1:
            raise ValueError("a span is not a number of steps")

    @property
    def extras(self) -> int:
        """The width of ``View.features``."""
        own = len(self.bases) * (len(self.lags) + len(self.spans))
        return own + len(self.future) * self.input_lags + int(self.future.sum()) * len(self.steps[: self.future_steps])

    def restored(self, values: Array) -> Array:
        return np.stack([each.transform.undo(values[..., c]) for c, each in enumerate(self.bases)], axis=-1)

    def spread(self, outputs: Array, steps: int) -> Array:
        """The readouts' outputs as corrections (origins, steps, channels): linear between steps, then level."""
        corrections = outputs.reshape(len(outputs), len(self.steps), -1) * self.unit
        place = np.interp(np.arange(1, steps + 1), self.steps, np.arange(len(self.steps)))
        below, above = np.floor(place).astype(int), np.ceil(place).astype(int)
        share = (place - below)[:, None]
        return corrections[:, below] * (1 - share) + corrections[:, above] * share


def fitted_view(
    past: Past, choices: Sequence[BaseChoice], settings: Settings, steps: Array | None = None, lags: Array | None = None
) -> "View":
    """Fit a base forecast with its choice to each channel, and scale the features."""
    rows, channels = past.values.shape
    past = past.interpolated(np.flatnonzero([not choice.smoothing for choice in choices]))
    inputs = Scaling.of(past.inputs[:rows])
    fitted = [
        BaseRules().fit(past.channel(number, inputs), choice, settings.horizon, settings.scale)
        for number, choice in enumerate(choices)
    ]
    bases, parts = zip(*fitted, strict=True)
    if steps is None:
        steps = readout_steps(settings.horizon, rows, channels)
    if lags is None:
        lags = np.arange(settings.lags) if settings.lags else recent_lags(rows, channels)

    adjusted = _adjusted(bases, parts)[1]
    middle_step = min(int(steps[len(steps) // 2]), rows - 1)
    unit = np.abs(adjusted[middle_step:] - adjusted[:-middle_step]).mean(axis=0)
    unit = np.where((unit > 1e-9) & settings.scale, unit, 1.0)
    signals = np.column_stack([adjusted, inputs.apply(past.inputs[:rows])])
    trending = is_trending(signals)
    drive = Scaling.of(_detrended(signals, trending, FeatureMap.trend_span), settings.scale)
    # A series must hold a mean four times over. Where smoothing was of no use, means are of none.
    spans = np.array(_SPANS if channels < _MANY_CHANNELS else _SPANS[:2], np.int64)
    spans = spans[(4 * spans <= rows) & any(base.smooths for base in bases)]
    input_lags = int(np.clip(_INPUT_FEATURES // max(len(past.future), 1), 1, FeatureMap.input_lags))
    future_steps = int(np.clip(_INPUT_FEATURES // max(past.future.sum(), 1), 1, FeatureMap.future_steps))
    sizes = past.events.shape[1], input_lags, future_steps
    feature_map = FeatureMap(bases, inputs, past.future, steps, lags, spans, trending, drive, unit, *sizes)
    return View(feature_map, past, parts)


def _adjusted(bases: Sequence[BaseForecast], parts: Sequence[Decomposition]) -> tuple[Array, Array]:
    """The completed values without steps and effects, and without seasons and leaps too: each (steps, channels)."""
    completed = np.column_stack([base.completed(own) for base, own in zip(bases, parts, strict=True)])
    adjusted = completed - np.column_stack([own.adjusted.causal_seasons for own in parts])
    leaps = [base.leaps(own, values) for base, own, values in zip(bases, parts, adjusted.T, strict=True)]
    return completed, adjusted - np.column_stack(leaps)


def _detrended(signals: Array, trending: Array, span: int) -> Array:
    return signals - moving_mean(signals, span) * trending


class View:
    """One history as a feature map sees it. Whatever it gives for an origin depends on no later target."""

    def __init__(self, feature_map: FeatureMap, past: Past, parts: Sequence[Decomposition] | None = None) -> None:
        self.feature_map, self.past = feature_map, past
        inputs = feature_map.inputs.apply(past.inputs)
        self._known, self._inputs = inputs[:, feature_map.future], inputs
        self.parts = parts or [
            base.decompose(past.channel(number, feature_map.inputs)) for number, base in enumerate(feature_map.bases)
        ]
        self._completed, causal = _adjusted(feature_map.bases, self.parts)
        signals = np.column_stack([causal, inputs[: len(past)]])
        self.drive = feature_map.drive.apply(_detrended(signals, feature_map.trending, feature_map.trend_span))
        self._series = causal / feature_map.unit
        self._means = [moving_mean(self._series, span) - self._series for span in feature_map.spans]

    def supposing(self, other: Past) -> "View":
        """With the covariates of the ``other`` past, and the series' own level and seasons as they were."""
        bases, inputs = self.feature_map.bases, self.feature_map.inputs
        parts = [base.supposing(self.parts[number], other.channel(number, inputs)) for number, base in enumerate(bases)]
        return View(self.feature_map, other, parts)

    def base_forecasts(self, origins: Array, steps: Array) -> Array:
        """The base forecasts (origins, steps, channels), on the transformed scale."""
        pairs = zip(self.feature_map.bases, self.parts, strict=True)
        return np.stack([base.forecasts(own, origins, steps) for base, own in pairs], axis=-1)

    def outcomes(self, origins: Array, steps: Array) -> Array:
        """What those forecasts should have been: the completed values, without the steps that came after the origin."""
        effects = np.column_stack([part.effects for part in self.parts])
        shifts = np.column_stack([part.shifts for part in self.parts])
        return ahead(self._completed + effects[: len(shifts)], origins, steps) + shifts[origins, None]

    def features(self, times: Array) -> Array:
        """The drive; earlier values, moving means and covariates less the latest; and the known future."""
        feature_map, column = self.feature_map, times[:, None]
        parts = [
            self.drive[times],
            self._series[np.maximum(column - feature_map.lags[1:], 0)] - self._series[column],
            *(means[times] for means in self._means),
            self._inputs[np.maximum(column - np.arange(1, feature_map.input_lags), 0)] - self._inputs[column],
            ahead(self._known, times, feature_map.steps[: feature_map.future_steps]) - self._known[column],
        ]
        return np.column_stack([part.reshape(len(times), -1) for part in parts])
