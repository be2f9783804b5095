"""What the shared readouts see of one series: how plain forecasts differ from its base forecast, in its own units.

The features and their constants are format, since a saved readout has a weight for each.
"""

import dataclasses
import enum
import itertools
from dataclasses import dataclass

import numpy as np
from scipy import signal

from echolet._support.arrays import Array
from echolet.models.forecaster import transforms
from echolet.models.forecaster.base_forecast import BaseChoice, BaseForecast, Decomposition
from echolet.models.forecaster.calibration import stride_for
from echolet.models.forecaster.gains import judged_horizon, some_steps, typical_error
from echolet.models.forecaster.past import Channel, since_known
from echolet.models.forecaster.screen import is_intermittent
from echolet.models.forecaster.seasons import SeasonRules
from echolet.models.forecaster.selection import wants_mean
from echolet.models.forecaster.smoothing import DRIFT, LAST_VALUE, each_forecast
from echolet.models.forecaster.transforms import Transform
from echolet.models.panel.series import Series, SeriesRules

PLAIN = LAST_VALUE * np.array([[1.0], [0.3], [0.08], [0.02], [1.0]])  # four levels, and a random walk with drift
PLAIN[-1, DRIFT] = 0.5
TRACKED = 400  # the latest origins, whose errors give a series' units
SPANS = (4, 16, 64)
CYCLES = 7  # past ones of each season that are looked at
HARMONICS = 6  # of the season that all series may share
LARGEST = 12.0  # a feature's size, in units
HEAVIEST = 5.0  # a row's weight
SEASONS = SeasonRules(
    refresh=16, shortest_stretch=4
)  # renewed more seldom than for one series, which saves most of the time
DISCOUNTS = (BaseChoice.discount, 0.6)
MANY_CYCLES = 8  # from which a series chooses its own transform and discount,
MARGIN = 0.02  # if they lower its error by this share
JUDGED = 40  # origins
SHARPNESS = (2.0, 8.0)
GROWTH, GROWTH_BELIEF = 0.4, 3.0  # the prior power of the step in the units, and the forecasts that it weighs as
ROWS_PER_EFFECT = 10  # with fewer, a series has no effects of its own and relies on the shared ones


class Kind(enum.IntEnum):
    """Each has its own readouts."""

    MEDIAN = 0
    MEAN = 1
    INTERMITTENT = 2


@dataclass(frozen=True)
class Rows:
    """One series at some origins and steps. All is on the transformed scale."""

    kind: Kind
    transform: Transform
    base: Array  # (origins, steps)
    unit: Array  # the typical error, or an intermittent series' typical demand
    errors: Array  # (origins, steps), in units: what the base forecast missed, or NaN
    weights: Array  # (origins, steps): what a unit comes to in MASE
    features: Array  # (origins, steps, features)
    size_features: Array  # (origins, steps, features) that tell the size of the error
    drive: Array  # (rows, channels)
    origins: Array  # as rows of the drive
    whole: bool  # its values are counts
    negative: bool  # some were below zero
    doubted: bool  # its last value was held back as a glitch


def _stacked(like: Array, features: list[Array]) -> Array:
    out = np.empty((len(features), *like.shape))
    for row, feature in zip(out, features, strict=True):
        row[:] = feature
    return np.ascontiguousarray(np.moveaxis(out, 0, -1))


def _judged(rows: int, horizon: int, periods: tuple[float, ...]) -> tuple[Array, Array]:
    """The origins and steps on which a series' own choices are made."""
    steps = some_steps(judged_horizon(horizon, rows)) * (rows > 1)
    last = rows - 1 - steps[-1]
    first = min(max(rows // 2, rows - TRACKED), last)
    return np.arange(last, first - 1, -stride_for(last + 1 - first, JUDGED, round(periods[0]) if periods else 1))[
        ::-1
    ], steps


def moving_mean(values: Array, span: float) -> Array:
    """Exponentially weighted over the known values up to each, and NaN before the first."""
    known = ~np.isnan(values)
    total, weight = signal.lfilter([1.0], [1, 1 / span - 1], np.array([np.where(known, values, 0), known]))
    return np.divide(total, weight, out=np.full(len(values), np.nan), where=weight > 1e-200)


class Profile:
    """A series with its base forecast, which is fitted on its first ``rows``.

    Without ``effects`` of its own, it borrows the shared ones.
    """

    def __init__(self, series: Series, rules: SeriesRules, rows: int | None = None, effects: bool = True) -> None:
        self.series, self.rules, self.count = series, rules, len(series.values)
        rows = rows or self.count
        self.channel = channel = rules.channel(series, rows)
        self.known = series.inputs[:, rules.future]
        head = Channel(channel.values[:rows], channel.before[:rows], channel.clock, channel.events)
        self.seen = seen = head.values[~np.isnan(head.values)]
        self.periods = tuple(period for period in rules.periods if 2 * period <= rows)
        mean = wants_mean(head.values, round(self.periods[0]) if self.periods else None)
        self.kind = Kind(mean + (mean and is_intermittent(seen)))
        effects = effects and rows >= ROWS_PER_EFFECT * (2 * self.known.shape[1] + bool(series.events.size)) > 0
        names = self._transforms(transforms.allowed(seen), mean)
        self._judged = _judged(rows, rules.horizon, self.periods)
        self._choose(head, BaseChoice(names[0], self.periods, effects=effects, mean=mean, seasons=SEASONS), names)
        self.values = self.base.completed(self.parts)

    def _choose(self, head: Channel, choice: BaseChoice, names: tuple[str | None, ...]) -> None:
        """The base forecast, and for a second opinion the best with another transform or memory of seasons."""
        rows, horizon = len(head.values), self.rules.horizon
        base, parts = BaseForecast.fit(head, self.known, choice, horizon, scale=False)
        many = bool(self.periods) and rows >= MANY_CYCLES * self.periods[0]
        candidates = [(base, parts if rows == self.count else base.decompose(self.channel, self.known))]
        for name, discount in itertools.product(dict.fromkeys(names), DISCOUNTS[: 1 + many]):
            if (name, discount) != (choice.transform, choice.discount) and (
                name == choice.transform or not base.effects.any()
            ):
                other = dataclasses.replace(
                    base, transform=Transform.of(name, self.seen, scale=False), discount=discount
                )
                candidates.append((other, other.decompose(self.channel, self.known)))
        if many:
            errors = np.log([self._error(*each) for each in candidates])
            errors[0] -= MARGIN
            candidates = [candidates[place] for place in np.argsort(errors, kind="stable")]
        (self.base, self.parts), self.other = candidates[0], candidates[1] if candidates[1:] else None
        if self.base is not base:
            choice = dataclasses.replace(choice, transform=self.base.transform.name, discount=self.base.discount)
            self.base = BaseForecast.fit(head, self.known, choice, horizon, scale=False)[0]

    def _error(self, base: BaseForecast, parts: Decomposition) -> float:
        origins, steps = self._judged
        errors = (
            base.transform.undo(base.forecasts(parts, origins, steps)) - self.channel.values[origins[:, None] + steps]
        )
        return float(typical_error(errors, base.mean, (0, 1))) + 1e-300

    def _transforms(self, allowed: list[str | None], mean: bool) -> tuple[str | None, str | None]:
        """The base forecast's, and that of a second opinion."""
        if self.rules.transform != "auto":
            given = self.rules.transform if self.rules.transform in allowed else None
            return given, given
        strongest = None if mean else allowed[-1]
        return (strongest, None) if self.periods else (None, strongest)

    def rows(self, origins: Array, steps: Array) -> Rows:
        history = _History(self, max(0, min(origins[0] - 1, self.count - TRACKED)), steps)
        own, targets = origins - history.first, origins[:, None] + steps
        opinions = self._opinions(origins, steps, history)
        blend, unit = opinions[0], history.units(own, steps)
        rest = self.parts.shifts[origins, None] + self.parts.effects[targets]
        level = (1 if self.base.transform.name == "log" else np.abs(blend + rest).mean(axis=1, keepdims=True)) / unit
        differences = np.concatenate([opinions[1:], np.einsum("wk,kij->wij", self._trusts(history), opinions)]) - blend
        effects = self.parts.effects[targets] - self.parts.effects[origins, None]
        plain = (np.array([*differences, effects, *history.errors(own, steps)]) / unit).clip(-LARGEST, LARGEST)
        features = _stacked(blend, [*plain, *self._shared(origins, steps, level)])
        spreads = np.abs(plain[: len(PLAIN)]).mean(axis=0), np.abs(plain[len(opinions) - 1])
        sizes = _stacked(blend, history.size_features(own, steps, unit, level, spreads))
        truth = np.append(self.parts.adjusted.values, np.nan)[np.minimum(targets, self.count)]
        return Rows(
            self.kind,
            self.base.transform,
            blend + rest,
            unit,
            (truth - blend) / unit,
            np.minimum(unit / self._naive_error(), HEAVIEST),
            features,
            sizes,
            history.drive,
            own,
            whole=bool(self.kind and not (self.seen % 1).any()),
            negative=bool((self.channel.values < 0).any()),
            doubted=bool(np.isnan(self.channel.values[-1]) and not np.isnan(self.series.values[-1])),
        )

    def _opinions(self, origins: Array, steps: Array, history: "_History") -> Array:
        """The base forecast and then plain ones, without steps and effects: (opinions, origins, steps)."""
        base = self.base
        plain = each_forecast(self.parts.adjusted, np.vstack([base.smoothers, PLAIN]), base.shifts, origins, steps)
        second = blend = np.einsum("k,kij->ij", base.weights, plain[: len(base.weights)])
        if self.other:
            second = base.transform.apply(
                self.other[0].transform.undo(self.other[0].forecasts(self.other[1], origins, steps))
            )
            second = second - self.parts.shifts[origins, None] - self.parts.effects[origins[:, None] + steps]
        levels = [each[origins, None] for each in (self.values, *history.means)]
        seasonal = [
            each
            for period in (*self.periods, 0, 0)[:2]
            for each in self._seasonal(round(period), origins, steps, blend)
        ]
        return np.array(np.broadcast_arrays(blend, *plain, second, *levels, *seasonal))

    def _trusts(self, history: "_History") -> Array:
        """Weights of the opinions by their errors on this series, mild ones and sharp ones: (2, opinions)."""
        origins, steps = self._judged
        errors = self._opinions(origins, steps, history) - self.parts.adjusted.values[origins[:, None] + steps]
        sizes = typical_error(errors, self.base.mean, (1, 2)) + 1e-300
        evidence = np.sqrt((origins[-1] + 1 - origins[0]) / steps[-1])
        weights = (sizes.min() / sizes) ** (np.array(SHARPNESS)[:, None] * evidence)
        return weights / weights.sum(axis=1, keepdims=True)

    def _naive_error(self) -> float:
        """The mean change over a season, which MASE divides by."""
        lag = round(self.periods[0]) if self.periods else 1
        changes = np.abs(self.values[lag:] - self.values[:-lag])
        return float(changes.mean()) if changes.any() else np.inf

    def _seasonal(self, period: int, origins: Array, steps: Array, blend: Array) -> list[Array]:
        """Forecasts from the same phase of past cycles. Where there is none, they are the ``blend``."""
        if not period:
            return [blend] * 7
        back = period * -(-steps // period)
        rows = (origins[:, None] + steps - back)[..., None] - period * np.arange(CYCLES)
        values, sums = self.values, np.append(0, np.cumsum(self.values - self.values[-1]))
        cycles, valid = values[rows.clip(0)], rows >= 0
        last = np.where(valid[..., 0], cycles[..., 0], blend)
        cycles = np.where(valid, cycles, last[..., None])
        then, now = origins[:, None] - back, origins[:, None]

        def cycle_mean(ends: Array) -> Array:
            starts = (ends + 1 - period).clip(0)
            return (sums[ends.clip(0) + 1] - sums[starts]) / (ends.clip(0) + 1 - starts)

        moved = (
            np.where(then >= 0, change, 0)
            for change in (values[now] - values[then.clip(0)], cycle_mean(now) - cycle_mean(then))
        )
        around = (values[(rows[..., 0] - 1).clip(0)] + values[np.minimum(rows[..., 0] + 1, now).clip(0)]) / 2
        middle = np.partition(cycles, CYCLES // 2)[..., CYCLES // 2]
        return [last, cycles[..., 1], cycles.mean(axis=-1), middle, *(last + each for each in moved), around]

    def _shared(self, origins: Array, steps: Array, level: Array) -> list[Array]:
        """What may move all series alike: growth, the time of year, covariates and attributes."""
        series, now = self.series, origins[:, None]
        scale = np.minimum(level / 10, 3)  # of an effect that is a share of the level
        parts = [np.ones((1, 1)), scale, 10 / (now + 10.0)]
        for period in self.rules.periods[:1]:
            orders = np.arange(1, min(HARMONICS, period // 2) + 1)[:, None, None]
            phases = (series.ticks[0] + series.clock) % period * (2j * np.pi / period)
            waves = np.exp(orders * phases[now + steps]) * np.minimum(scale, 1)
            parts += [*waves.real, *waves.imag]
        borrowed = not self.base.effects.any()
        for column, future in zip(series.inputs.T, self.rules.future, strict=True):
            usual = moving_mean(column[: self.count], SPANS[1])[now]
            moves = [
                column[now] - usual,
                column[now + steps] - usual if future else column[np.maximum(now - 1, 0)] - usual,
            ]
            parts += [each * (borrowed or not future) for each in (*moves, *(move * scale for move in moves))]
        for column in series.events[:, :4].T:
            parts += [column[now + steps] * borrowed, column[now + steps] * scale * borrowed]
        return parts + [np.full((1, 1), each) for each in series.static]


class _History:
    """The base forecast's errors from the row ``first`` on, each as known at its own time."""

    def __init__(self, profile: Profile, first: int, steps: Array) -> None:
        self.profile, self.first = profile, first
        base, adjusted, values = profile.base, profile.parts.adjusted, profile.values
        rows, self.reach = np.arange(first, profile.count), int(min(steps[-1], max(1, profile.count // 4)))
        followed = np.unique([1, self.reach])
        forecasts = np.einsum(
            "k,kij->ij", base.weights, each_forecast(adjusted, base.smoothers, base.shifts, rows, followed)
        )
        self.near, self.far = np.full((2, len(rows)), np.nan)
        self.near[1:] = adjusted.values[first + 1 :] - forecasts[:-1, 0]
        self.far[self.reach :] = adjusted.values[first + self.reach :] - forecasts[: -self.reach, -1]
        if profile.periods and 3 * (waiting := 2 * round(profile.periods[0])) <= 2 * profile.count:
            self.near[: max(0, waiting - first)] = self.far[: max(0, waiting + self.reach - 1 - first)] = np.nan
        self.unit = self._unit()
        self.means = [moving_mean(values, span) for span in SPANS]
        changes = np.diff(values[first:], prepend=values[first])
        heard = (
            np.column_stack([np.nan_to_num(self.near), changes, values[first:] - self.means[1][first:]])
            / self.unit[:, None]
        )
        self.drive = np.column_stack([np.tanh(heard / 3), profile.series.inputs[first : profile.count].clip(-3, 3) / 3])

    def _unit(self) -> Array:
        profile, seen = self.profile, self.profile.seen
        if profile.kind == Kind.INTERMITTENT:
            values = profile.channel.values
            return np.nan_to_num(moving_mean(np.where(values > 0, values, np.nan), 100), nan=1.0)[self.first :]
        level = profile.base.transform.apply(seen)
        size = 1.0 if profile.base.transform.name == "log" else np.abs(level).mean() or 1.0
        # A series of a few points has not yet shown how far it moves.
        least = size * (1e-6 + 0.2 / len(seen) ** 2)
        prior = np.abs(np.diff(level)).mean() if len(seen) > 1 else 0.0
        sizes = np.abs(self.near)
        sizes[0] = prior
        return np.maximum(moving_mean(sizes, 100), max(least, 0.02 * prior))

    def units(self, own: Array, steps: Array) -> Array:
        """(origins, steps): that of the first step, grown by a power of the step."""
        unit = self.unit[own, None]
        if self.profile.kind == Kind.INTERMITTENT:
            return unit + 0 * steps
        far = np.maximum(np.nan_to_num(moving_mean(np.abs(self.far), 100)[own, None]) / unit, 1)
        count = np.cumsum(~np.isnan(self.far))[own, None] / self.reach * (self.reach > 1)
        power = np.minimum(np.log(far) / np.log(max(self.reach, 2)), 1)
        return unit * steps ** ((count * power + GROWTH_BELIEF * GROWTH) / (count + GROWTH_BELIEF))

    def errors(self, own: Array, steps: Array) -> list[Array]:
        """The latest, and that at the phase of each step."""
        near, now = np.nan_to_num(self.near), own[:, None] + 0 * steps
        period = round(self.profile.periods[0]) if self.profile.periods else 0
        phase = near[(now + steps - period * -(-steps // period)).clip(0)] if period else 0.0 * now
        latest = [
            near,
            np.append(0, near[:-1]),
            *(moving_mean(near, span) for span in SPANS[:2]),
            np.nan_to_num(self.far),
        ]
        return [*(each[now] for each in latest), phase]

    def size_features(
        self, own: Array, steps: Array, units: Array, level: Array, spreads: tuple[Array, ...]
    ) -> list[Array]:
        """Logarithms, so that their effects multiply."""
        profile, now = self.profile, own[:, None]
        unit, sizes = self.unit[now], np.abs(self.near)

        def logged(size: Array) -> Array:
            return np.log(0.1 + np.nan_to_num(size, nan=1.0).clip(0, 100))

        gap = since_known(profile.channel.values[:, None])[self.first + now, 0]
        ahead, far = np.log(steps), logged(moving_mean(np.abs(self.far), 30)[now] / unit)
        phases = []
        for period in (*profile.periods[:2], 0, 0)[:2]:
            if period := round(period):
                rows = (now + steps - period * -(-steps // period))[..., None] - period * np.arange(CYCLES)
                past = np.where(rows >= 0, sizes[rows.clip(0)], np.nan) / unit[..., None]
                phases.append(logged((np.nansum(past, axis=-1) + 1) / ((~np.isnan(past)).sum(axis=-1) + 1)))
            else:
                phases.append(0 * unit)
        recent = [logged(moving_mean(sizes, span)[now] / unit) for span in SPANS[:2]]
        short, grown = 1 / np.sqrt(self.first + now + 1.0), np.log(units / unit)
        parts = [
            np.ones((1, 1)),
            np.log1p(gap / steps),
            ahead,
            ahead**2 / 4,
            grown,
            far,
            far * ahead / 2,
            *recent,
            *phases,
        ]
        return [*parts, recent[0] * ahead / 2, *map(logged, spreads), logged(level), short, short * ahead]
