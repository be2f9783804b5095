"""Telling glitches, dropouts and steps from a channel's own behaviour.

A value's innovation is its distance from the nearest of some plain expectations: each of the last two values, as it is
and moved as the series moved one period earlier, and the line through both. A value whose innovation is far larger than
those of training is held back, as if it were missing. If enough such values follow in a row, the series has stepped.
Only a period's first cycle is judged by later rows.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from echolet._support.arrays import Array, known_values
from echolet._support.checks import check_integer
from echolet._support.compiling import compiled, internal
from echolet.storage.registry import stored


@internal
def _innovation(value: float, t: int, last: int, previous: int, held: int, filled: Array, earlier: Array) -> tuple:
    """Also the best expectation. ``last`` and ``previous`` are the latest rows that were believed."""
    guess = filled[last]
    has_season = len(earlier) > 0 and earlier[0, t] >= 0
    innovation = np.inf if held and has_season else abs(value - guess)
    for k in range(len(earlier)):
        for anchor in (previous, last):
            expected = filled[anchor]
            if earlier[k, t] >= 0:
                expected += filled[earlier[k, t]] - filled[max(earlier[k, t] - t + anchor, 0)]
            elif t == last + 1 == previous + 2:
                innovation = min(innovation, abs(value - 2 * filled[last] + filled[previous]))
            if not np.isnan(expected):
                innovation = min(innovation, abs(value - expected))
                if k == 0 and anchor == last:
                    guess = expected
    return min(innovation, abs(value - guess)), guess


@compiled
def _screen(values: Array, earlier: Array, excused: Array, rules: Array, out: Array) -> None:
    """Write to ``out`` the values that are believed, what was expected at each step, and every innovation.

    ``earlier[k, t]`` is the row a period before ``t``, or in the first cycle after it, or -1. The first lag is best.
    """
    limit, gross, zero, usual_step, proof, adaptation, span, patience, longest_wait, onset = rules
    kept, before, innovations = out[0], out[1], out[2]
    filled = values.copy()
    last = previous = held = int(np.int64(0))  # a literal would compile the callee once more
    agreeing = 0
    recent = latest = last_step = jump = 0.0
    kept[0] = values[0]
    for t in range(1, len(values)):
        value = values[t]
        innovation, guess = _innovation(value, t, last, previous, held, filled, earlier)
        filled[t] = guess
        if np.isnan(value):
            continue
        innovation /= t - last - held  # more can happen during a gap
        innovations[t] = innovation
        allowed = max(limit, adaptation * recent, onset * latest)
        if not held:
            recent += (min(innovation, allowed) - recent) / span
        if innovation <= allowed or (excused[t] and innovation <= gross):
            previous, latest = last, abs(value - filled[last])
        else:
            agrees = held and abs(value - guess - jump) <= max(allowed, abs(value - guess) / 2)
            agreeing = agreeing + 1 if agrees else 1
            held += 1
            jump = value - guess
            suspect = innovation > gross or abs(value) <= zero * abs(guess)
            needed = min(max(t * patience, proof + 1), longest_wait) if suspect else proof
            proven = agreeing >= needed or held >= 3 * needed
            undoes_step = abs(jump + last_step) <= allowed
            if not proven and not undoes_step and (suspect or innovation > usual_step):
                continue
            before[t] = guess
            last_step = 0.0 if undoes_step else jump
            previous, latest = t, 0.0
        kept[t] = filled[t] = value
        last, held = t, 0


@stored("screen")
@dataclass(frozen=True)
class Screen:
    lags: tuple[int, ...] = ()  # the periods that give expectations, the best first. A lag of 0 expects no change.
    limit: float = np.inf  # of the innovation
    gross: float = np.inf  # a larger innovation is never excused
    zero: float = -1.0  # a value of at most this share of the expected one looks like a dropout
    usual_step: float = 0.0  # a jump up to this size is believed at once, since the series is known to step
    proof: int = 3  # values past the limit in a row that make a step, if they agree
    adaptation: float = 9.0  # the limit rises to so many times the recent innovation,
    span: float = 20.0  # which is a moving mean over so many rows
    patience: float = 0.05  # a dropout or a gross value must last for this share of the rows before it,
    longest_wait: int = 48  # or for so many
    onset: float = 0.0  # in a series that bursts, the limit also rises to so many times the last change
    first_gross: float = 20.0  # a first value is replaced if it is off by one part in so many of a gross innovation

    def __post_init__(self) -> None:
        for lag in self.lags:
            check_integer("lag", lag, 0)

    def run(self, values: Array, clock: Array, excused: Array) -> Array:
        """The values with NaN for those held back, what was expected at each step, and the innovations."""
        ticks = np.maximum.accumulate(clock[: len(values)] - clock[0])
        earlier = np.full((len(self.lags), len(values)), -1)
        for rows, lag in zip(earlier, self.lags, strict=True):
            if lag:
                found = np.searchsorted(ticks, np.where(ticks > lag, ticks - lag, ticks + lag))
                rows[:] = np.where(found < len(values), found, -1)
        sizes = [self.limit, self.gross, self.zero, self.usual_step]
        rules = np.array(
            [*sizes, self.proof, self.adaptation, self.span, self.patience, self.longest_wait, self.onset], float
        )
        out = np.full((3, len(values)), np.nan)
        _screen(self._well_begun(values), earlier, excused, rules, out)
        return out

    def _well_begun(self, values: Array) -> Array:
        """No earlier value can judge the first, so the next few do."""
        first = known_values(values)[: 2 * self.proof - 1]
        values = values.copy()
        if np.isnan(values[0]):
            values[0] = first[0]
        elif len(first) > 2 and np.abs(values[0] - first[1:]).min() > max(self.limit, self.gross / self.first_gross):
            values[0] = np.median(first)
        return values


@stored("screen rules")
@dataclass(frozen=True)
class ScreenRules:
    """How a screen is fitted."""

    start: Screen = dataclasses.field(default_factory=Screen)  # believes every value
    fewest_rows: int = 6
    margin: float = 2.0  # the limit over the largest innovation that is no fault
    few_rows: int = 10  # a series this short doubles the margin
    lumpy_margin: float = 2.5  # times more for an intermittent series, whose large values make up its total
    tail: float = 0.01  # the share of the rows that may be faults,
    spared: int = 2  # and so many more
    leap: float = 1.5  # a fault's innovation is at least so many times the next smaller one
    least_misses: float = 4.0  # the limit is at least so many mean errors of the best expectation,
    least_changes: float = 0.5  # and this share of the mean change, for series that repeat exactly
    walk: float = -0.2  # changes that undo each other less, by their correlation, are a random walk's,
    walk_step: float = 2.5  # whose jumps of up to so many times the limit are believed
    lasting: float = 0.5  # if over this share of the jumps lasted, as those of prices do, the next one is believed
    useful: float = 2.0  # a lag whose errors are larger by this factor than the best one's would only excuse faults
    gross: float = 10.0  # times the series' size: a code for missing, or a slip of units
    near_zero: float = 0.02  # of the usual value
    clear_of_zero: float = 0.1  # of the median. Where low values come nearer to zero than this, a zero is no dropout.
    faulty: float = 0.1  # the share of rows up to which gross values and zeros are faults
    burst: float = 20.0  # times the median change, from which a change is a burst's or a fault's
    chance: float = 0.01  # that faults alone follow such stirs as announce bursts

    def fit(self, values: Array, periods: Sequence[float], clock: Array, excused: Array, intermittent: bool) -> Screen:
        """For a channel that may have these periods."""
        if len(known_values(values)) < self.fewest_rows:
            return self.start
        faults, gross, zero = self._evident_faults(values, intermittent)
        sound = np.where(faults, np.nan, values)
        screen = dataclasses.replace(self.start, lags=self._lags(sound, periods), gross=gross, zero=zero)
        innovations = screen.run(sound, clock, excused)[2]
        innovations = np.sort(innovations[innovations > 0] if intermittent else known_values(innovations))
        if not len(innovations):
            return dataclasses.replace(screen, limit=gross)

        largest = self._largest_sound(innovations, intermittent)
        limit = largest * self.margin * (1 + self.few_rows / len(innovations))
        if intermittent:
            limit *= self.lumpy_margin
        misses = _misses(sound, screen.lags[0])
        least = self.least_changes * np.abs(np.diff(known_values(sound))).mean() + 1e-9 * gross
        if len(misses):
            shortness = 1 + 2 * self.few_rows / len(known_values(values))
            least = max(least, self.least_misses * np.abs(misses).mean() * shortness)
        screen = dataclasses.replace(
            screen, limit=max(limit, least), gross=max(gross, limit), onset=self._onset(values)
        )

        if not intermittent and not largest:  # where nothing else ever happens, two equal values are proof enough
            screen = dataclasses.replace(screen, proof=2)
        elif not intermittent and self._is_walk(misses.clip(-limit, limit)):
            screen = dataclasses.replace(screen, usual_step=self.walk_step * screen.limit, proof=2)
        return self._used_to_steps(screen, values, clock, excused)

    def _largest_sound(self, rising: Array, intermittent: bool) -> float:
        """The largest innovation that the others lead up to without a leap. A heavy tail is the series' own."""
        spared = min(self.spared, len(rising) // self.few_rows) if intermittent else self.spared
        tail = rising[-1 - spared - int(self.tail * len(rising)) :]
        leaps = np.append(tail[1:] > self.leap * tail[:-1], True)
        return float(tail[leaps.argmax()])

    def _onset(self, values: Array) -> float:
        """How fast the series' bursts build up, or 0 if it has none. Unlike a fault, a burst is announced by a stir."""
        changes = np.abs(np.diff(known_values(values)))
        if not (usual := np.median(changes)):
            return 0.0
        large = np.flatnonzero(changes[1:] > self.burst * usual) + 1
        firsts = large[np.diff(large, prepend=-np.inf) > self.start.proof]
        ordinary = np.sort(changes[changes <= self.burst * usual])
        rarities = 1 - np.searchsorted(ordinary, changes[firsts - 1]) / (len(ordinary) + 1)
        if len(firsts) < 2 or special.gammaincc(len(firsts), -np.log(rarities).sum()) > self.chance:  # Fisher's test
            return 0.0
        return self.margin * float(np.max(changes[large] / np.maximum(changes[large - 1], usual)))

    def _used_to_steps(self, screen: Screen, values: Array, clock: Array, excused: Array) -> Screen:
        kept, before, _ = screen.run(values, clock, excused)
        steps = known_values(np.abs(values - before))
        held = np.isnan(kept) & ~np.isnan(values)
        jumps = np.count_nonzero(held[1:] & ~held[:-1])
        if len(steps) < 2 or len(steps) <= self.lasting * jumps:
            return screen
        return dataclasses.replace(screen, usual_step=max(screen.usual_step, 2 * float(np.median(steps))))

    def _evident_faults(self, values: Array, intermittent: bool) -> tuple[Array, float, float]:
        """Marks on the few values that are gross or near zero, and the two sizes. They must not set the limit."""
        known = known_values(values)
        edge = self.faulty if len(known) * self.faulty > 2 * self.spared else 0.25
        low, middle, high = np.quantile(known, [edge, 0.5, 1 - edge], method="nearest")
        if intermittent:
            middle = 0.0
            high = 2 * np.quantile(known[known > 0], 0.9, method="lower") if (known > 0).any() else np.inf
        gross = self.gross * max(high - low, abs(middle)) or np.inf
        zero = self.near_zero if low > self.clear_of_zero * middle > 0 else -1.0
        far = np.abs(values - middle) > gross
        sudden = np.abs(np.diff(np.where(np.isnan(values), middle, values), prepend=middle)) > gross / 2
        if not sudden[_run_starts(far)].all():  # a smooth burst is the series' own, however high it goes
            far &= np.abs(values - middle) > self.gross * gross
        faults = far | (np.abs(values) <= zero * abs(middle))
        if np.count_nonzero(_run_starts(faults)) > self.spared and not np.ptp(known_values(values[~faults])):
            faults[:], zero = False, -1.0  # they are all that ever happens, as in a series of zeros and ones
        return faults & (faults.sum() <= edge * len(known)), float(gross), float(zero)

    def _is_walk(self, misses: Array) -> bool:
        misses = misses - misses.mean() if len(misses) else misses
        return bool(misses[1:] @ misses[:-1] > self.walk * misses @ misses)

    def _lags(self, values: Array, periods: Sequence[float]) -> tuple[int, ...]:
        """The whole numbers around each period, and 0, that foretell a change well. The best comes first."""
        lags = {0} | {int(whole(period)) for period in periods for whole in (np.floor, np.ceil)}

        def error(lag: int) -> float:
            misses = _misses(values, lag)
            return np.abs(misses).mean() if len(misses) >= max(lag, 1) else np.inf

        errors = {lag: error(lag) for lag in sorted(lags) if 2 * lag <= len(values)}
        useful = [lag for lag in errors if errors[lag] <= self.useful * min(errors.values())]
        return tuple(sorted(useful, key=errors.__getitem__))


def _run_starts(marks: Array) -> Array:
    return marks & np.diff(marks, prepend=False)


def _misses(values: Array, lag: int) -> Array:
    """The known errors of expecting the change of one ``lag`` earlier."""
    changes = np.diff(values)
    return known_values(changes[lag:] - changes[:-lag] if lag else changes)
