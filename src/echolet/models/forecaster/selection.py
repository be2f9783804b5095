"""Choosing each channel's periods, transform and smoothing on validation folds, without any reservoir."""

import dataclasses
import functools
import itertools

import numpy as np

from echolet._support.arrays import Array
from echolet.data.calendars.periods import calendar_periods, likely_periods
from echolet.engine.scaling import Scaling
from echolet.models.dataset import Dataset
from echolet.models.forecaster import transforms
from echolet.models.forecaster.base_forecast import BaseChoice, BaseForecast, late_errors
from echolet.models.forecaster.blend import Validation
from echolet.models.forecaster.direct import Direct, FeatureMap, View, readout_lags, readout_steps
from echolet.models.forecaster.history import Past
from echolet.models.forecaster.seasons import Adjusted, SeasonRules
from echolet.models.forecaster.settings import Settings
from echolet.models.forecaster.smoothing import LAST_VALUE, ShiftRules, judged_horizon

_JUDGED_ROWS = 10_000  # the latest, and fewer where there are many channels
_FEWEST_JUDGED = 2000
_MOST_PERIODS = 3  # a day, a week and a year
_QUICK_KNOTS = 8  # estimates of the seasons while periods are sought
_QUICK_SMOOTHERS = LAST_VALUE * np.array([[0.03], [0.2], [0.6], [1.0]])
_DISCOUNTS = (BaseChoice.discount, 0.7, 0.45)
_MARGIN = 0.05  # over the root of the number of independent forecasts
# Where the lags cut the smoothers' error to this share, smoothing may be in their way. It goes if that costs little.
_LAGS_EXPLAIN = 0.7
_SMOOTHING_MARGIN = -0.03
_NEAR_BEST = 0.9  # of the best period's gain
_SAME_PERIOD = 0.1  # periods that differ by a smaller share are one


def build(
    past: Past, choices: list[BaseChoice], settings: Settings, steps: Array | None = None, lags: Array | None = None
) -> View:
    """Fit the base forecasts with these choices, one for each channel."""
    (rows, channels), future = past.values.shape, np.array(settings.future, bool)
    inputs = Scaling.of(past.inputs[:rows])
    known = inputs.apply(past.inputs)[:, future]
    fit = functools.partial(BaseForecast.fit, horizon=settings.horizon, scale=settings.scale)
    fitted = [fit(past.values[:, c], known, own) for c, own in enumerate(choices)]
    steps = readout_steps(settings.horizon, rows, channels) if steps is None else steps
    if lags is None:
        periods = sorted({period for own in choices for period in own.periods})
        lags = np.arange(settings.lags) if settings.lags else readout_lags(periods, steps, rows, channels)
    return FeatureMap.of(past, fitted, inputs, future, lags, steps, settings.scale)


def choose(data: Dataset, settings: Settings) -> FeatureMap:
    past = Past.of(data, settings.horizon)
    channels, calendar = past.values.shape[1], calendar_periods(data.index)
    first = max(0, len(past) - max(_FEWEST_JUDGED, _JUDGED_ROWS // channels, int(4 * max(settings.periods or [0]))))
    choices = []
    for channel in range(channels):
        allowed = settings.transforms or tuple(transforms.allowed(past.values[:, channel]))
        own = Past(past.values[first:, [channel]], past.inputs[first:])
        choices.append(_choose_for(own, allowed, calendar, settings))
    return build(past, choices, settings).feature_map


def _choose_for(past: Past, allowed: tuple[str | None, ...], calendar: list[float], settings: Settings) -> BaseChoice:
    """Try one change at a time, and keep it if it gains more than a margin that falls as the series grows."""
    values = past.values[:, 0]
    if not np.ptp(values):
        return BaseChoice(allowed[0], smoothing=False)
    transform = allowed[-1]  # the strongest
    periods = settings.periods
    if periods is None:
        steadied = transforms.Transform.of(transform, values, True).apply(values)
        periods = _find_periods(steadied, calendar, settings.horizon)
    best = BaseChoice(transform, periods, effects=any(settings.future))

    @functools.cache
    def judged(choice: BaseChoice) -> tuple[float, float, float]:
        """Every candidate waits for the same periods, and so is judged on the same rows."""
        validation = Validation(Direct(build(past, [choice], settings), past.values, 0, periods))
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
    for longer, shorter in itertools.pairwise(_DISCOUNTS):
        if best.periods and best.discount == longer:
            consider(discount=shorter)
    if judged(best)[0] < _LAGS_EXPLAIN * judged(best)[1]:
        kept = best.periods if settings.periods else ()
        consider(_SMOOTHING_MARGIN, smoothing=False, periods=kept, transform=allowed[0])
    return best


def _find_periods(series: Array, calendar: list[float], horizon: int) -> tuple[float, ...]:
    """Add the candidate that helps simple smoothers most, while one does. The calendar's cycle need only do no harm."""
    rows = len(series)
    renewals = sorted({0, *np.linspace(rows // 2, rows - 1, _QUICK_KNOTS, endpoint=False).astype(int).tolist()})

    def error(periods: list[float]) -> float:
        adjusted = Adjusted(series, sorted(periods), BaseChoice.discount, renewals, SeasonRules())
        errors, _ = late_errors(adjusted, _QUICK_SMOOTHERS, ShiftRules(), judged_horizon(horizon, rows))
        return float(np.log(errors.min()))

    calendar = [period for period in calendar if 2 * period <= rows]
    found, margin = calendar[:1], 0.004 + 0.3 / np.sqrt(rows)
    candidates = [period for period in dict.fromkeys(calendar + likely_periods(series)) if period not in found]
    least = error(found)
    while candidates and len(found) < _MOST_PERIODS:
        gains = {period: least - error([*found, period]) for period in candidates}
        # A multiple of the true period does nearly as well as it, so the shortest of the near-best is taken.
        if (gain := max(gains.values())) < margin:
            break
        chosen = min(period for period in candidates if gains[period] >= _NEAR_BEST * gain)
        # A week holds its days, but a day of its own is estimated from seven times as many cycles.
        found.append(chosen / 7 if chosen > 100 and gains.get(chosen / 7, 0) > margin else chosen)
        least -= gains[found[-1]]
        candidates = [period for period in candidates if abs(period / found[-1] - 1) > _SAME_PERIOD]
    return tuple(sorted(found))
