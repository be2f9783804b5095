"""What all series of a panel must agree on, found from some of them."""

import collections
import contextlib
import dataclasses

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, known_values
from echolet.data.calendars.holidays import Holidays
from echolet.engine.scaling import Scaling
from echolet.forecasting.base.periods import find_periods
from echolet.forecasting.estimand import Estimand
from echolet.forecasting.settings import Settings
from echolet.forecasting.shared.profile import transforms_for
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.series import Series
from echolet.forecasting.shared.table import Panel, sampled
from echolet.forecasting.special_days import day_scores, is_daily, special_days
from echolet.forecasting.support import Support

_POOLED = 200  # series that show the usual effects
_VOTERS = 24  # series that are searched for periods,
_VOTES = 0.4  # of which this share must show one that the calendar does not give
_FEWEST_ROWS = 12  # of a voter
_HISTORY = (1000, 20_000)  # the fewest and the most of a series' latest rows that are read,
_HISTORY_CYCLES, _HISTORY_HORIZONS = 6, 10  # which hold so many of its longest period, and of the horizon


def rules_for(sample: Panel, settings: Settings, events: dict[str, pd.Index]) -> SeriesRules:
    schema, calendar, horizon = sample.schema, sample.schema.calendar, settings.horizon
    holidays = None
    if settings.holidays and calendar:
        grid = np.arange(max(sample.ticks[0], sample.ticks[-1] - _HISTORY[1]), sample.ticks[-1] + 2)
        holidays = Holidays.of(settings.holidays, calendar.local_times(calendar.dates(grid, sample.times)))
    rules = SeriesRules(
        horizon=horizon,
        periods=(),
        transform=settings.transforms[0] if settings.transforms else "auto",
        bounds=settings.bounds,
        robust=settings.robust,
        holidays=holidays,
        future=np.isin(schema.sources(schema.columns.inputs), schema.columns.future),
        inputs=_scaling(sample.inputs[0].values if sample.inputs else np.empty((0, 0))),
        static=_scaling(sample.static),
        history=_HISTORY[1],
        events={name: _ticks_of(dates, sample) for name, dates in events.items()},
    )
    if sample.inputs:
        trained = ~np.isnan(sample.values)
        by_time = sample.inputs[0].values[trained][np.argsort(sample.places[trained], kind="stable")]
        rules = dataclasses.replace(rules, support=Support.of(np.nan_to_num(rules.inputs.apply(by_time))))
    voters = _readable(sample, np.argsort(-sample.lengths, kind="stable")[:_VOTERS], rules)
    if calendar and is_daily(calendar) and settings.periods != ():
        times = (calendar.local_times(calendar.dates(own.ticks[: len(own.values)], sample.times)) for own in voters)
        scores = [day_scores(own.values, local) for own, local in zip(voters, times, strict=True)]
        rules = dataclasses.replace(rules, days=special_days(scores))
    periods = _voted_periods(voters, sample, rules) if settings.periods is None else settings.periods
    history = max(_HISTORY_CYCLES * max(periods, default=0), _HISTORY_HORIZONS * horizon)
    rules = dataclasses.replace(rules, periods=periods, history=int(np.clip(history, *_HISTORY)))
    has_effects = rules.future.any() or rules.holidays or rules.days or rules.events
    return _with_usual_effects(sample, rules) if has_effects else rules


def _ticks_of(dates: pd.Index, sample: Panel) -> Array:
    if sample.schema.calendar is None:
        raise ValueError("events are dates, but the table has none.")
    spans = sample.schema.calendar.spans(dates, sample.times)
    return np.concatenate([np.zeros(0, np.int64), *(np.arange(first, stop) for first, stop in spans.T)])


def _readable(sample: Panel, numbers: Array, rules: SeriesRules) -> list[Series]:
    found = []
    for number in numbers.tolist():
        with contextlib.suppress(ValueError):  # it does not fit the calendar
            found.append(Series.of(sample, number, rules))
    return found


def _with_usual_effects(sample: Panel, rules: SeriesRules) -> SeriesRules:
    """What the series' covariates and special days do on the whole, which each series then starts from."""
    base, each = rules.profile.base, []
    for series in _readable(sample, sampled(sample.ids, _POOLED), rules):
        channel = series.screened(rules)
        periods = tuple(period for period in rules.periods if 2 * period <= len(series.values))
        name = transforms_for(channel.values, periods, rules)[0]
        changes = base.effects.changes(channel, base.transform(name, channel.values, scale=False), periods)
        if changes.series.any():
            each.append(changes)
    if not each:
        return rules
    usual, exponent = base.effects.pooled(each)
    base = dataclasses.replace(base, effects=dataclasses.replace(base.effects, usual=usual, exponent=exponent))
    return dataclasses.replace(rules, profile=dataclasses.replace(rules.profile, base=base))


def _voted_periods(voters: list[Series], sample: Panel, rules: SeriesRules) -> tuple[float, ...]:
    """The calendar's, as far as a series holds two cycles, and others that many series show."""
    calendar = sample.schema.calendar
    cycles = [each for each in (calendar.periods() if calendar else ()) if 2 * each <= sample.lengths.max()]
    ballots = []
    for channel in (series.screened(rules) for series in voters):
        if len(known := known_values(channel.values)) >= _FEWEST_ROWS and np.ptp(known):
            ballots.append(find_periods(channel, None, Estimand.MEDIAN, cycles, rules.horizon))
    votes = collections.Counter(period for ballot in ballots for period in ballot)
    elected = [period for period in votes if votes[period] > _VOTES * len(ballots)]
    # The shortest period is the season of all series, and one series' vote alone may be chance.
    shortest = min([*cycles, *(period for period in elected if votes[period] > 1)], default=0)
    return tuple(sorted({*cycles, *(period for period in elected if period >= shortest)}))


def _scaling(values: Array) -> Scaling:
    """Of the finite values of each column."""
    columns = [Scaling.of(column[np.isfinite(column), None]) for column in values.T]
    return Scaling(np.array([each.centre[0] for each in columns]), np.array([each.size[0] for each in columns]))
