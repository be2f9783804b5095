"""Choosing each channel's periods, transform and smoothing on validation folds, without any reservoir."""

import dataclasses
import functools
import itertools

import numpy as np

from echolet._arrays import Array
from echolet.data.periods import calendar_periods, likely_periods
from echolet.models.dataset import Dataset
from echolet.models.forecasting import transforms
from echolet.models.forecasting.anchor import Anchor, Options, late_errors
from echolet.models.forecasting.blending import Validation
from echolet.models.forecasting.direct import Design, Direct, View, readout_lags, readout_steps
from echolet.models.forecasting.seasons import Adjusted
from echolet.models.forecasting.series import Past
from echolet.models.forecasting.settings import Settings
from echolet.models.forecasting.smoothing import LAST_VALUE
from echolet.models.scaling import Scaling

_JUDGED_ROWS = 10_000  # the latest, and fewer where there are many channels
_MOST_PERIODS, _QUICK_KNOTS = 3, 8
_QUICK_SMOOTHERS = LAST_VALUE * np.array([[0.03], [0.2], [0.6], [1.0]])
_MEMORIES = (Options.memory, 0.7, 0.45)
_MARGIN = 0.05  # over the root of the number of independent forecasts


def build(
    past: Past, options: list[Options], settings: Settings, steps: Array | None = None, lags: Array | None = None
) -> View:
    """Fit the anchors with these options, one for each channel."""
    (rows, channels), future = past.values.shape, np.array(settings.future, bool)
    inputs = Scaling.of(past.inputs[:rows])
    known = inputs.apply(past.inputs)[:, future]
    fitted = [
        Anchor.fit(past.values[:, c], known, own, settings.horizon, settings.scale) for c, own in enumerate(options)
    ]
    steps = readout_steps(settings.horizon, rows, channels) if steps is None else steps
    if lags is None:
        periods = sorted({period for own in options for period in own.periods})
        lags = np.arange(settings.lags) if settings.lags else readout_lags(periods, steps, rows, channels)
    return Design.of(past, fitted, inputs, future, lags, steps, settings.scale)


def choose(data: Dataset, settings: Settings) -> Design:
    past = Past.of(data, settings.horizon)
    channels, calendar = past.values.shape[1], calendar_periods(data.index)
    first = max(0, len(past) - max(2000, _JUDGED_ROWS // channels, int(4 * max(settings.periods or [0]))))
    options = []
    for channel in range(channels):
        allowed = settings.transforms or tuple(transforms.allowed(past.values[:, channel]))
        own = Past(past.values[first:, [channel]], past.inputs[first:])
        options.append(_choose_for(own, allowed, calendar, settings))
    return build(past, options, settings).design


def _choose_for(past: Past, allowed: tuple[str | None, ...], calendar: list[float], settings: Settings) -> Options:
    """Try one change at a time, and keep it if it gains more than a margin that falls as the series grows."""
    values = past.values[:, 0]
    if not np.ptp(values):
        return Options(allowed[0], smoothing=False)
    transform = allowed[-1]  # the strongest
    periods = settings.periods
    if periods is None:
        periods = _find_periods(
            transforms.Transform.of(transform, values, True).apply(values), calendar, settings.horizon
        )
    best = Options(transform, periods, effects=any(settings.future))

    @functools.cache
    def judged(options: Options) -> tuple[float, float, float]:
        """Every candidate waits for the same periods, and so is judged on the same rows."""
        validation = Validation(Direct(build(past, [options], settings), past.values, 0, periods))
        return *validation.linear_error(), validation.evidence

    def consider(needed: float | None = None, **change: object) -> None:
        nonlocal best
        other = dataclasses.replace(best, **change)  # type: ignore[arg-type]
        margin = _MARGIN / np.sqrt(max(judged(best)[2], 1)) if needed is None else needed
        if other != best and judged(other)[0] < judged(best)[0] * (1 - margin):
            best = other

    for name in allowed:
        consider(transform=name)
    consider(effects=False)
    for period in periods[::-1] if settings.periods is None else ():
        sure = period in calendar or 7 * period in periods
        consider(None if sure else 0.0, periods=tuple(each for each in best.periods if each != period))
    for longer, shorter in itertools.pairwise(_MEMORIES):
        if best.periods and best.memory == longer:
            consider(memory=shorter)
    if judged(best)[0] < 0.7 * judged(best)[1]:  # the lags explain what smoothing cannot, so it may be in their way
        consider(-0.03, smoothing=False, periods=best.periods if settings.periods else (), transform=allowed[0])
    return best


def _find_periods(series: Array, calendar: list[float], horizon: int) -> tuple[float, ...]:
    """Add the candidate that helps simple smoothers most, while one does. The calendar's cycle need only do no harm."""
    rows = len(series)
    renewals = sorted({0, *np.linspace(rows // 2, rows - 1, _QUICK_KNOTS, endpoint=False).astype(int).tolist()})

    def error(periods: list[float]) -> float:
        adjusted = Adjusted(series, sorted(periods), Options.memory, renewals)
        return float(np.log(late_errors(adjusted, _QUICK_SMOOTHERS, max(1, min(horizon, rows // 6)))[0].min()))

    calendar = [period for period in calendar if 2 * period <= rows]
    found, margin = calendar[:1], 0.004 + 0.3 / np.sqrt(rows)
    candidates = [period for period in dict.fromkeys(calendar + likely_periods(series)) if period not in found]
    least = error(found)
    while candidates and len(found) < _MOST_PERIODS:
        gains = {period: least - error([*found, period]) for period in candidates}
        # A multiple of the true period does nearly as well as it, so the shortest of the near-best is taken.
        if (gain := max(gains.values())) < margin:
            break
        chosen = min(period for period in candidates if gains[period] >= 0.9 * gain)
        # A week holds its days, but a day of its own is estimated from seven times as many cycles.
        found.append(chosen / 7 if chosen > 100 and gains.get(chosen / 7, 0) > margin else chosen)
        least -= gains[found[-1]]
        candidates = [period for period in candidates if abs(period / found[-1] - 1) > 0.1]
    return tuple(sorted(found))
