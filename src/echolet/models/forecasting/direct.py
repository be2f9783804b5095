"""The direct strategy: a readout for each step ahead, of the anchor's error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal

from echolet._arrays import Array
from echolet.models import archive
from echolet.models.forecasting.anchor import Anchor
from echolet.models.forecasting.seasons import Adjusted
from echolet.models.forecasting.series import Past, ahead, trainable
from echolet.models.scaling import Scaling, is_trending
from echolet.models.task import Solutions, Task

RECENT = 24  # lagged values that lags="auto" gives the readout, over all channels
_OUTPUTS = 256  # a longer horizon has readouts for some of its steps
_ROWS_PER_STEP = 8  # a short series has readouts for the first steps only
_SPANS = 4 ** np.arange(1, 6)  # of the moving means that the readout sees
_TREND_SPAN, _INPUT_LAGS = 32, 4
_SCORED_VALUES = 6000


def moving_mean(values: Array, span: int) -> Array:
    """Exponentially weighted, from the first row."""
    return signal.lfilter([1 / span], [1, 1 / span - 1], values - values[:1], axis=0) + values[:1]


def readout_steps(horizon: int, rows: int, channels: int) -> Array:
    reach, most = max(1, min(horizon, rows // _ROWS_PER_STEP)), max(8, _OUTPUTS // channels)
    if reach <= most:
        return np.arange(1, reach + 1)
    return np.unique(np.geomspace(1, reach, most).round().astype(np.int64))


def readout_lags(periods: Sequence[float], steps: Array, rows: int, channels: int, cycles: int = 10) -> Array:
    """The latest values, and those one period before the targets if the series holds so many ``cycles``."""
    lags = np.arange(max(1, min(RECENT // channels, rows // 10)))
    for period in (round(period) for period in periods if cycles * period <= rows):
        lags = np.union1d(lags, np.append(-steps[: 2 * RECENT // channels] % period, period))
    return lags


@archive.stored("design")
@dataclass(frozen=True)
class Design:
    """How a history becomes an anchor's forecasts, a drive for the reservoir, and features for the readout."""

    anchors: tuple[Anchor, ...]  # one a channel
    inputs: Scaling
    future: Array  # marks the covariates whose future is known
    steps: Array  # those ahead that have a readout
    lags: Array
    spans: Array
    trending: Array  # marks channels, then covariates, that will leave the range seen in training
    drive: Scaling
    unit: Array  # each channel's typical change on the transformed scale

    def __post_init__(self) -> None:
        channels, inputs = len(self.anchors), len(self.future)
        archive.check_steps(self.steps, 1)
        archive.check_steps(self.lags, 0)
        archive.check_shapes(
            (self.unit, (channels,)), (self.inputs.size, (inputs,)), (self.drive.size, (channels + inputs,))
        )
        archive.check_shapes(*((anchor.effects, (2 * self.future.sum(),)) for anchor in self.anchors))
        marks = [(self.future, inputs), (self.trending, channels + inputs)]
        if any(each.dtype != bool or each.shape != (count,) for each, count in marks):
            raise ValueError("the marks do not fit the channels")
        if not np.array_equal(self.spans, _SPANS[: len(self.spans)]):
            raise ValueError("the spans are not those of the moving means")

    @property
    def extras(self) -> int:
        """The width of ``View.features``."""
        own = len(self.anchors) * (len(self.lags) + len(self.spans))
        return own + len(self.future) * _INPUT_LAGS + int(self.future.sum()) * len(self.steps[: 2 * RECENT])

    @classmethod
    def of(
        cls,
        past: Past,
        fitted: Sequence[tuple[Anchor, Adjusted]],
        inputs: Scaling,
        future: Array,
        lags: Array,
        steps: Array,
        scale: bool,
    ) -> "View":
        anchors, adjusted = tuple(anchor for anchor, _ in fitted), [each for _, each in fitted]
        causal = np.column_stack([each.causal for each in adjusted])
        signals = np.column_stack([causal, inputs.apply(past.inputs[: len(past)])])
        lag = min(int(steps[len(steps) // 2]), len(past) - 1)
        unit = np.abs(causal[lag:] - causal[:-lag]).mean(axis=0)
        unit = np.where((unit > 1e-9) & scale, unit, 1.0)
        spans = _SPANS[: 5 if len(anchors) < 4 else 2] if any(anchor.smooths for anchor in anchors) else _SPANS[:0]
        trending = is_trending(signals)
        drive = Scaling.of(_detrended(signals, trending), scale)
        design = cls(anchors, inputs, future, steps, lags, spans[4 * spans <= len(past)], trending, drive, unit)
        return View(design, past, adjusted)

    def transformed(self, values: Array) -> Array:
        return np.stack([each.transform.apply(values[..., c]) for c, each in enumerate(self.anchors)], axis=-1)

    def restored(self, values: Array) -> Array:
        return np.stack([each.transform.undo(values[..., c]) for c, each in enumerate(self.anchors)], axis=-1)

    def spread(self, outputs: Array, steps: int) -> Array:
        """The readouts' outputs as corrections (origins, steps, channels): linear between steps, then level."""
        place = np.interp(np.arange(1, steps + 1), self.steps, np.arange(len(self.steps)))
        below = place.astype(int)
        share, own = (place - below)[:, None], outputs.reshape(len(outputs), len(self.steps), -1) * self.unit
        return own[:, below] * (1 - share) + own[:, np.minimum(below + 1, len(self.steps) - 1)] * share


def _detrended(signals: Array, trending: Array) -> Array:
    return signals - moving_mean(signals, _TREND_SPAN) * trending


class View:
    """One history as a design sees it. Whatever it gives for an origin depends on no later target."""

    def __init__(self, design: Design, past: Past, adjusted: list[Adjusted] | None = None) -> None:
        self.design, self.past = design, past
        inputs = design.inputs.apply(past.inputs)
        self._known, self._inputs = inputs[:, design.future], inputs
        self._adjusted = adjusted or [a.adjust(past.values[:, c], self._known) for c, a in enumerate(design.anchors)]
        causal = np.column_stack([each.causal for each in self._adjusted])
        signals = np.column_stack([causal, inputs[: len(past)]])
        self.drive = design.drive.apply(_detrended(signals, design.trending))
        self._series = causal / design.unit
        self._means = [moving_mean(self._series, span) - self._series for span in design.spans]

    def anchored(self, origins: Array, steps: Array) -> Array:
        """The anchors' forecasts (origins, steps, channels), on the transformed scale."""
        pairs = zip(self.design.anchors, self._adjusted, strict=True)
        return np.stack([anchor.forecasts(own, self._known, origins, steps) for anchor, own in pairs], axis=-1)

    def features(self, times: Array) -> Array:
        """The drive; earlier values, moving means and covariates less the latest; and the known future."""
        design, column = self.design, times[:, None]
        parts = [
            self.drive[times],
            self._series[np.maximum(column - design.lags[1:], 0)] - self._series[column],
            *(means[times] for means in self._means),
            self._inputs[np.maximum(column - np.arange(1, _INPUT_LAGS), 0)] - self._inputs[column],
            ahead(self._known, times, design.steps[: 2 * RECENT]) - self._known[column],
        ]
        return np.column_stack([part.reshape(len(times), -1) for part in parts])


class Direct(Task):
    def __init__(self, view: View, values: Array, washout: int, periods: Sequence[float] | None = None) -> None:
        """``values`` are the view's before their gaps were filled. Training waits for two cycles of ``periods``."""
        design = self.design = view.design
        self.view, self.washout, self.reach = view, washout, int(design.steps[-1])
        self.drive, self.restart = view.drive, np.zeros(len(values), bool)
        periods = [p for anchor in design.anchors for p in anchor.periods] if periods is None else periods
        unadjusted = [int(2 * period) for period in periods if 6 * period <= len(values)]
        self.usable = trainable(values, max(washout, int(design.lags[-1]), *unadjusted), self.reach)
        self._row = np.cumsum(np.bincount(self.usable, minlength=len(values))) - 1
        self._anchored = view.anchored(self.usable, design.steps)
        errors = (ahead(design.transformed(view.past.values), self.usable, design.steps) - self._anchored) / design.unit
        self._columns = np.column_stack([view.features(self.usable), errors.reshape(len(errors), -1)])
        self.outputs = errors[0].size
        self.extras = design.extras
        if not any(anchor.transform.name for anchor in design.anchors):
            self.error_scale = np.tile(design.unit * [a.transform.size for a in design.anchors], len(design.steps))

    def columns(self, times: Array) -> Array:
        return self._columns[self._row[times]]

    def truth(self, times: Array) -> Array:
        return ahead(self.view.past.values, times, self.design.steps).reshape(len(times), self.outputs)

    def corrected(self, times: Array, outputs: Array) -> Array:
        """The forecasts in the user's units that outputs (..., times, outputs) come to, in the same shape."""
        anchored = self._anchored[self._row[times]]
        corrections = outputs.reshape(*outputs.shape[:-1], *anchored.shape[1:]) * self.design.unit
        return self.design.restored(anchored + corrections).reshape(outputs.shape)

    def scored(self, times: Array) -> Array:
        """Neighbouring origins say much the same, so a long window is thinned where predictions have to be made."""
        return times if self.error_scale is not None else times[:: 1 + len(times) * self.outputs // _SCORED_VALUES]

    def predict(self, solutions: Solutions, times: Array, rows: Array) -> Array:
        return self.corrected(times, solutions.outputs(rows))
