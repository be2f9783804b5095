"""One series of a panel as the shared model sees it: its components, and its forecasts of its own past."""

from collections.abc import Sequence

import numpy as np

from echolet._support.arrays import Array
from echolet.forecasting.bounds import limits
from echolet.forecasting.components import HOLIDAYS, MONTH_DAYS, Cause, Heard, Parts, base_parts, causes_of, split
from echolet.forecasting.shared.features import rows_of
from echolet.forecasting.shared.model import Shared
from echolet.forecasting.shared.profile import Profile
from echolet.forecasting.shared.readouts import Readouts
from echolet.forecasting.shared.series import Series
from echolet.forecasting.shared.table import Panel


class Explained:
    """Its forecast, or else for the ``past`` that of each row from the one before. Arrays have an entry for each."""

    def __init__(self, shared: Shared, panel: Panel, number: int, past: bool) -> None:
        self._shared, self._schema, rules = shared, panel.schema, shared.rules
        self.series = Series.of(panel, number, rules)
        if self.series.lacking and not past:
            raise ValueError(self.series.lacking)
        if past and len(self.series.values) < 2:
            raise ValueError("It has only one value.")
        self.profile, last = Profile(self.series, rules), len(self.series.values) - 1
        self._origins = np.arange(last) if past else np.array([last])
        self._steps = np.unique([1, rules.horizon]) if past else np.arange(1, rules.horizon + 1)
        self._kept = slice(1 if past else None)

    def forecasts(self, profile: Profile | None = None, readouts: Readouts | None = None) -> Array:
        shared, origins = self._shared, self._origins
        rows = rows_of(profile or self.profile, origins, self._steps)
        states = shared.reservoir.network_.features_at(rows.drive, rows.origins)
        kinds = np.full(len(origins), rows.kind)
        corrections = (readouts or shared.readouts).corrections(kinds, self._steps, rows.features, states)
        low, high = limits(shared.rules.bounds, np.array([rows.negative]))
        return rows.transform.undo(rows.base + corrections * rows.unit).clip(low, high)[:, self._kept].ravel()

    def components(self, usual: Array) -> Parts:
        """``usual`` holds the standardised value of each input from which its effect is measured."""

        def without(left_out: Sequence[Cause]) -> Profile:
            return self.profile.supposing(Heard(self.series.inputs, self.series.events).without(left_out, usual))

        causes = self._causes()
        plain = without(list(causes.values()))
        base = base_parts(plain.base, plain.parts, self._origins, self._steps)
        base = {name: part[:, self._kept].ravel() for name, part in base.items()}
        linear = self.forecasts(plain, self._shared.linear) if self._shared.linear else None
        return split(lambda left_out: self.forecasts(without(left_out)), causes, base, linear)

    def _causes(self) -> dict[str, Cause]:
        rules, names = self._shared.rules, self._schema.columns.inputs
        sources = np.array(self._schema.sources(names))
        drivers = {name: np.flatnonzero(sources == name).tolist() for name in names}
        holidays = self.series.events.shape[1] - len(rules.days) - len(rules.events)
        return causes_of(drivers, {HOLIDAYS: holidays, MONTH_DAYS: len(rules.days)} | dict.fromkeys(rules.events, 1))
