"""One series of a panel on its calendar."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from echolet._support.arrays import Array, carry_forward
from echolet.forecasting.past import Channel
from echolet.forecasting.series.zeros import padding
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.table import Panel
from echolet.forecasting.special_days import event_columns_at


@dataclass(frozen=True)
class Series:
    """``inputs``, ``ticks``, ``clock`` and ``events`` run on for a horizon past the values."""

    values: Array  # the first is known
    inputs: Array  # standardised and filled
    excess: Array  # how far they lay beyond the limits that they were cut to
    ticks: Array
    clock: Array
    events: Array
    static: Array  # standardised
    lacking: str | None  # why its known future does not cover the horizon

    @classmethod
    def of(cls, panel: Panel, number: int, rules: SeriesRules) -> "Series":
        """Raises ValueError if it does not fit the calendar."""
        rows, calendar = panel.rows(number), panel.schema.calendar
        ticks, given = panel.ticks[panel.places[rows]], panel.values[rows]
        launch = padding(given[: panel.ends[number] - rows.start]) if rules.profile.drops_padding else 0
        known, last = ticks[launch:][~np.isnan(given[launch:])], int(panel.last_ticks[number])
        first = int(known[known > last - rules.history].min(initial=known[-1]))
        inside, count = (ticks >= first) & (ticks <= last), last + 1 - first
        crowded = np.count_nonzero(ticks[1:] == ticks[:-1])
        too_crowded = crowded > rules.strays * len(ticks) and (calendar is None or calendar.regular)
        if too_crowded or count > rules.sparsest * np.count_nonzero(inside):
            step = calendar.step() if calendar else panel.schema.step
            raise ValueError(f"Its rows are not {step} apart, as those of the other series are. Resample it.")
        values = np.full(count, np.nan)
        values[ticks[inside] - first] = given[inside]
        if crowded:
            means = pd.Series(given[inside]).groupby(ticks[inside] - first).mean()
            values[means.index] = means
        grid, clock, events = _times(panel, first, last, rules)
        events = np.column_stack([events, *(np.isin(grid, own) for own in rules.events.values())])
        inputs, lacking = _inputs(panel, rows, grid, rules)
        if np.isnan(events[count:]).any():
            lacking = (
                f"Its forecast needs the holidays of a year that {rules.holidays and rules.holidays.code!r} lacks."
            )
        inputs, excess = rules.support.cut(inputs) if rules.support else (inputs, np.zeros(inputs.shape))
        static = np.nan_to_num(rules.static.apply(panel.static[number]), posinf=0)
        return cls(values, inputs, excess, grid, clock, events, static, lacking)

    def screened(self, rules: SeriesRules, rows: int | None = None) -> Channel:
        """Through a screen that is fitted on the first ``rows``."""
        count, head, fitting = len(self.values), self.values[:rows], rules.profile
        excused = np.sum(np.hstack([self.events > 0, np.abs(self.inputs) > rules.unusual])[:count], axis=1) > 0
        screen = fitting.screen.start
        if rules.robust:
            intermittent = fitting.estimands.is_intermittent(head)
            screen = fitting.screen.fit(head, rules.periods, self.clock, excused[:rows], intermittent)
        kept, before, _ = screen.run(self.values, self.clock, excused)
        return Channel(
            kept, before, self.clock, self.events, self.inputs[:, rules.future], self.excess[:, rules.future]
        )


def _times(panel: Panel, first: int, last: int, rules: SeriesRules) -> tuple[Array, Array, Array]:
    """The ticks, the clock and the holidays' columns."""
    calendar, ticks = panel.schema.calendar, np.arange(first, last + 1 + rules.horizon)
    no_events = np.empty((len(ticks), 0))
    if calendar is None or not (calendar.uneven or rules.holidays or rules.days):
        return ticks, ticks - first, no_events
    ticks, clock, times = panel.timeline(first, last, rules.horizon)
    return ticks, clock, event_columns_at(times, rules.holidays, rules.days)


def _inputs(panel: Panel, rows: slice, grid: Array, rules: SeriesRules) -> tuple[Array, str | None]:
    if not panel.inputs:
        return np.empty((len(grid), 0)), None
    given, ticks = rules.inputs.apply(panel.inputs[0].values[rows]), panel.ticks[panel.places[rows]]
    latest = np.searchsorted(ticks, grid, "right") - 1
    absent = np.isnan(given[latest]) | (ticks[latest] != grid)[:, None]
    lacking = None
    if len(places := np.argwhere(absent[-rules.horizon :] & rules.future)):
        step, column = places[0]
        name = panel.schema.sources(panel.schema.columns.inputs)[column]
        lacking = (
            f"The future values of {name} are missing from step {step + 1}. Give them in rows after its last value."
        )
    return np.nan_to_num(carry_forward(given)[latest]), lacking
