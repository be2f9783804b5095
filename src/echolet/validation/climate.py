"""Whether a long free run behaves as the data does, in its distribution and its power spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array

_SEGMENT = (8, 512)  # the fewest and the most rows of a periodogram
_SEGMENTS = 8  # that the data should hold
_MOST_VALUES = 400_000  # that are compared, of the data or of the runs
_LEVELS = (np.arange(200) + 0.5) / 200
_PARTS = 4  # of the data. Their distances from the whole show how much of a distance is chance.
_CHANCE = 1.5  # times their mean distance is allowed,
_FLOORS = np.array([0.1, 0.15, 0.12])  # and so much more, in the distribution, the spectrum and the spread
_UNSETTLED = 0.5  # a mean distance in distribution from which the data has no one climate
_STILL = 0.2  # a run that ends with this share of the data's least movement has collapsed
_CONSTANT = 1e-3  # deviations, below which a channel has no spread to compare
_ESCAPED = 2.0  # widths of the data's range, from its middle


@dataclass(frozen=True)
class Climate:
    """Long free runs, beside the data.

    Attributes
    ----------
    verdict : {"right", "wrong", "collapsed", "diverged", "undecided"}
        "undecided" if the runs neither collapsed nor diverged, and the data is too short or too changeable to judge.
    distribution : float
        The Wasserstein distance between their values, in deviations of the data, as a mean over the channels.
    spectrum : float
        The Hellinger distance between their power spectra, from 0 to 1, likewise.
    spread : float
        The logarithm of the ratio of their deviations, in the channel where it is largest.
    tolerances : (float, float, float)
        The largest of each that counts as right.
    data, run : array (steps, channels)
        A stretch of the data, and the run that went furthest astray.
    meaning : str
    """

    verdict: str
    distribution: float
    spectrum: float
    spread: float
    tolerances: tuple[float, ...]
    data: Array
    run: Array
    meaning: str

    @property
    def is_wrong(self) -> bool:
        return self.verdict not in ("right", "undecided")


class Reference:
    """The climate of some trajectories (steps, channels). With ``pooled`` the channels are alike, as sites are."""

    def __init__(self, pieces: Sequence[Array], pooled: bool = False, longest: int = _SEGMENT[1]) -> None:
        values, axis = np.concatenate(list(pieces)), None if pooled else 0
        self._pooled, self._shown = pooled, max(pieces, key=len)
        self._centre, size = values.mean(axis), values.std(axis)
        self._size = np.where(size > 0, size, 1.0)
        self._middle, self._width = (values.max(axis) + values.min(axis)) / 2, np.ptp(values, axis) + 1e-6 * self._size
        usual = int(np.median([len(piece) for piece in pieces]))
        self.segment = min(int(np.clip(len(values) // _SEGMENTS, *_SEGMENT)), usual, longest)
        segments = self._segments(pieces)
        self._own, self._least_movement = self._statistics(segments), _movement(segments).min()
        parts = np.array_split(segments, min(_PARTS, len(segments)))
        chance = np.mean([self._distances(self._statistics(part)) for part in parts], axis=0)
        self.tolerances = _FLOORS + _CHANCE * chance
        self.settled = bool(len(values) >= _SEGMENTS * _SEGMENT[0] and chance[0] < _UNSETTLED)

    def _segments(self, pieces: Sequence[Array] | Array) -> Array:
        """Standardised stretches that overlap by half, (segments, rows, channels)."""
        rows, starts = self.segment, max(1, self.segment // 2)
        found = [piece[first : first + rows] for piece in pieces for first in range(0, len(piece) - rows + 1, starts)]
        stride = min(-(-len(found) * found[0].size // _MOST_VALUES), max(1, len(found) // _SEGMENTS))
        return (np.array(found[::stride]) - self._centre) / self._size

    def _statistics(self, segments: Array) -> tuple[Array, ...]:
        """The quantiles, the roots of each frequency's share of the power, and the logarithm of the deviation."""
        if self._pooled:
            segments = np.moveaxis(segments, 2, 0).reshape(-1, self.segment, 1)
        values = np.sort(segments.reshape(-1, segments.shape[2]), axis=0)
        window = np.hanning(self.segment + 2)[1:-1, None]
        power = np.sum(np.abs(np.fft.rfft((segments - values.mean(axis=0)) * window, axis=1)) ** 2, axis=0) + 1e-12
        quantiles = values[(_LEVELS * len(values)).astype(int)]
        return quantiles, np.sqrt(power / power.sum(axis=0)), np.log(values.std(axis=0) + _CONSTANT)

    def _distances(self, statistics: tuple[Array, ...]) -> Array:
        quantiles, roots, sizes = (theirs - own for theirs, own in zip(statistics, self._own, strict=True))
        return np.array([np.abs(quantiles).mean(), np.sqrt(np.sum(roots**2, axis=0) / 2).mean(), np.abs(sizes).max()])

    def compare(self, runs: Array) -> Climate:
        """``runs`` (runs, steps, channels) hold a segment or more each."""
        inside = (np.abs(runs - self._middle) <= _ESCAPED * self._width).all(axis=2)
        lasted = np.cumprod(inside, axis=1).sum(axis=1)
        movements = _movement((np.where(inside[..., None], runs, 0)[:, -self.segment :] - self._centre) / self._size)
        distances, shown = np.full(3, np.inf), int(lasted.argmin() if not inside.all() else movements.argmin())
        if not inside.all():
            verdict, fault = "diverged", f"left the range of the data after {lasted[shown]:,} steps"
        else:
            distances = self._distances(self._statistics(self._segments(runs)))
            beyond = np.array(["distribution", "power spectrum", "spread"])[distances > self.tolerances]
            verdict, fault = "wrong", f"differs from the data in its {' and '.join(beyond)}"
            if movements[shown] < _STILL * self._least_movement:
                verdict, fault = "collapsed", "came to rest, which the data never does"
            elif not self.settled or not len(beyond):
                verdict = "right" if self.settled else "undecided"
        meaning = {
            "right": f"Free runs of {runs.shape[1]:,} steps keep the distribution and the power spectrum of the data.",
            "undecided": "The data is too short, or changes too much, to tell whether long free runs behave like it.",
        }.get(verdict, f"Its climate is wrong: a long free run {fault}. Trust it only as far ahead as it was tested.")
        distribution, spectrum, spread = distances.tolist()
        limits, run = tuple(self.tolerances.tolist()), runs[shown, : max(lasted[shown], 1)]
        return Climate(verdict, distribution, spectrum, spread, limits, self._shown, run, meaning)


def _movement(segments: Array) -> Array:
    return np.sqrt(segments.var(axis=1).mean(axis=1))
