"""All that the series of a panel share, how it is learned, and each series' forecast from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from echolet._support.arrays import Array, Layout, check_shapes
from echolet.engine.plan import Ridge
from echolet.forecasting.baselines import SMOOTHING, plain_baselines
from echolet.forecasting.bounds import limits
from echolet.forecasting.estimand import Estimand
from echolet.forecasting.forecast import Forecast, Wanted
from echolet.forecasting.shared.batches import ALONE, BATCH, Batches, Faults
from echolet.forecasting.shared.features import Rows, rows_of
from echolet.forecasting.shared.profile import Profile
from echolet.forecasting.shared.readouts import STATE_PENALTIES, Readouts, Sums, Validation, bands_of, mean_loss
from echolet.forecasting.shared.rules import SeriesRules
from echolet.forecasting.shared.sample import SAMPLED_ROWS, Sample, joined_drive, origins_for
from echolet.forecasting.shared.series import Series
from echolet.forecasting.shared.spread import Spread
from echolet.forecasting.shared.table import Panel, no_series, seed_of
from echolet.forecasting.shared.track import MOVES
from echolet.reservoirs import Reservoir
from echolet.reservoirs.reservoir import drawn
from echolet.storage.registry import stored

SAMPLED_SERIES = 1500  # that choose the penalties and calibrate the quantiles


@dataclass(frozen=True)
class Pass:
    """A pass over a part of the table, which gives that part's sums."""

    rules: SeriesRules
    reservoir: Reservoir
    pilot: Readouts
    origins: int

    def sums(self, panel: Panel, numbers: Array, batches: Batches = ALONE) -> tuple[Sums, Faults]:
        faults = dict(panel.faults)
        return sum((own for _, own in batches.map(self._batch_sums, panel, numbers, faults)), Sums()), faults

    def _batch_sums(self, panel: Panel, faults: Faults) -> Sums:
        if (sample := Sample.of(panel, self.rules, self.origins, faults)) is None:
            return Sums()
        states = sample.states(self.reservoir)
        return Sums.of(sample, states, self.pilot.bands, self.pilot.of_sample(sample, states))


@stored("panel model")
@dataclass(frozen=True)
class Shared:
    rules: SeriesRules
    reservoir: Reservoir
    readouts: Readouts
    spread: Spread
    # On the sample's late rows: the shares of the error that the reservoirs took away, and that all the readouts did.
    gains: tuple[float, float] | None
    linear: Readouts | None = None  # the same readouts without the reservoir, for a test

    def __post_init__(self) -> None:
        check_shapes((self.rules.inputs.size, self.rules.future.shape))
        if self.linear:
            check_shapes((self.linear.weights, self.readouts.weights.shape))
        if self.reservoir.n_features_in_ != MOVES + len(self.rules.future):
            raise ValueError("the reservoir does not hear these series")

    @classmethod
    def of(
        cls,
        panel: Panel,
        rules: SeriesRules,
        reservoir: Reservoir,
        ridge: Ridge,
        rest: Callable[[Pass], Sums],
        faults: Faults,
        batches: Batches,
    ) -> "Shared":
        """``panel`` holds the sampled series, and ``rest`` makes a pass over the others."""
        origins, bands = origins_for(panel, rules.horizon), bands_of(rules.horizon)
        if (sample := Sample.of(panel, rules, origins, faults, batches)) is None:
            return cls._untrained(panel, rules, reservoir, faults)
        reservoir = drawn(reservoir, sample.drive, sample.restart, Layout(False, None))
        states, plain = sample.states(reservoir), sample.features.shape[2]

        validation = Validation.of(sample, states, bands, ridge)
        validated = validation.readouts.of_sample(sample, states)
        spread = Spread.of(sample, validated, rules.horizon, [pd.factorize(each)[0] for each in panel.attributes])
        gains = None
        if sample.late_counts.any():
            without = validation.without.of_sample(sample, states)
            gains = 1 - mean_loss(sample, validated, without), 1 - mean_loss(sample, validated, 0.0)

        pilot = Sums.of(sample, states, bands, validated).solved(bands, plain, validation.penalties)
        sums = Sums.of(sample, states, bands, pilot.of_sample(sample, states))
        del sample, states
        sums += rest(Pass(rules, reservoir, pilot, origins))
        linear = sums.solved(bands, plain, validation.penalties * [1, 0] + [0, STATE_PENALTIES[-1]])
        return cls(rules, reservoir, sums.solved(bands, plain, validation.penalties), spread, gains, linear)

    @classmethod
    def _untrained(cls, panel: Panel, rules: SeriesRules, reservoir: Reservoir, faults: Faults) -> "Shared":
        """If no series is long enough to show an error, each gets its base forecast."""
        readable = [number for number, id in enumerate(panel.ids.tolist()) if id not in faults]
        if not readable:
            raise no_series(faults)
        rows = last_rows(Series.of(panel, readable[0], rules), rules)
        reservoir = drawn(reservoir, rows.drive, None, Layout(False, None))
        bands, width = bands_of(rules.horizon), rows.features.shape[2] + reservoir.network_.wiring.features
        spread = Spread.prior(rules.horizon, rows.size_features.shape[2], len(panel.attributes))
        return cls(rules, reservoir, Readouts(bands, np.zeros((len(Estimand), len(bands), width))), spread, None)

    def forecasts(
        self, panel: Panel, numbers: Array, wanted: Wanted, faults: Faults, batches: Batches = ALONE
    ) -> Iterator[tuple[int, Forecast]]:
        """Of these series by their numbers. Those that have none are added to ``faults``."""
        size = max(1, min(BATCH // 2, SAMPLED_ROWS // self.rules.horizon))
        for batch, found in batches.map(self._corrected, panel, numbers, faults, size):
            for place, rows, correction in found:
                yield int(batch[place]), self._forecast(panel, int(batch[place]), rows, correction, wanted)

    def _corrected(self, panel: Panel, faults: Faults) -> list[tuple[int, Rows, Array]]:
        """Each series' number, its rows from its end, and their corrections."""
        found = {}
        for number, id in enumerate(panel.ids.tolist()):
            try:
                series = Series.of(panel, number, self.rules)
                if series.lacking:
                    raise ValueError(series.lacking)
                found[number] = last_rows(series, self.rules)
            except ValueError as error:
                faults[id] = str(error)
        if not (parts := list(found.values())):
            return []
        kinds = np.array([each.kind for each in parts])
        features = np.concatenate([each.features for each in parts])
        drive, restart, origins = joined_drive(parts)
        states = self.reservoir.network_.features_at(drive, origins, restart)
        corrections = self.readouts.corrections(kinds, np.arange(1, self.rules.horizon + 1), features, states)
        return list(zip(found, parts, corrections, strict=True))

    def _forecast(self, panel: Panel, number: int, rows: Rows, correction: Array, wanted: Wanted) -> Forecast:
        steps, unit = self.rules.horizon, rows.unit[0][:, None]
        base = rows.base[0] / rows.unit[0]
        low, high = limits(self.rules.bounds, np.array([rows.negative]))

        def restored(in_units: Array, whole: bool = False) -> Array:
            values = rows.transform.undo(in_units * unit)
            return (np.round(values) + 0.0 if whole else values).clip(low, high)

        def at(scores: Array) -> Array:
            outcomes = self.spread.outcomes(rows.kind, base + correction, rows.size_features[0], scores)
            return restored(outcomes + scores * rows.unknown[0][:, None], rows.whole)[:, None]

        quantiles = at(np.tile(special.ndtri(wanted.levels), (steps, 1))) if len(wanted.levels) else np.zeros(0)
        paths = np.zeros(0)
        if wanted.paths:
            owners = ["", *(each[number] for each in panel.attributes), panel.ids[number]]
            seeds = [(wanted.seed or 0, place, seed_of(owner)) for place, owner in enumerate(owners)]
            paths = at(self.spread.normal_paths(rows.kind, steps, wanted.paths, seeds))
        notices = ["Its last value was held back."] if rows.doubted else []
        points = restored((base + correction)[:, None])
        baselines = {}
        if wanted.baselines:
            values = Series.of(panel, number, self.rules).values[:, None]
            baselines = plain_baselines(values, steps, self.rules.season) | {SMOOTHING: restored(base[:, None])}
        return Forecast(panel.following(number, steps), points, quantiles, paths, baselines, notices)


def last_rows(series: Series, rules: SeriesRules) -> Rows:
    return rows_of(Profile(series, rules), np.array([len(series.values) - 1]), np.arange(1, rules.horizon + 1))
