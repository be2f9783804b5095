"""From the members' outputs to one answer and a band around it, all standardised."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.storage.registry import stored

_MARGIN = 0.25  # of the outputs' range
# The reservoirs must cut the held-out error by this share, and by the luck over the root of the rows.
_LEAST_GAIN = 0.02
_LUCK = 1.5
_QUANTILES = 201


@stored("blend")
@dataclass(frozen=True)
class Blend:
    """The linear model, moved by ``share`` of the way to the median of the networks.

    A network has run away if it lies more than ``margin`` outside the span from ``low`` to ``high`` and the linear
    model's output. That output then stands in for it, so the answer is bounded whenever the linear model's is.
    """

    low: Array
    high: Array
    margin: Array
    share: Array
    linear_error: Array  # root mean square, on held-out stretches
    error: Array
    scores: Array  # (quantiles, outputs): of those errors over ``deviation``

    def __post_init__(self) -> None:
        parts = self.high, self.margin, self.share, self.linear_error, self.error
        check_shapes(*((part, self.low.shape) for part in parts), (self.scores, (len(self.scores), *self.low.shape)))

    @classmethod
    def of(cls, linear: Array, networks: Array, truth: Array, low: Array, high: Array) -> "Blend":
        """From held-out outputs: the linear model's (steps, outputs), and the networks' (networks, steps, outputs)."""

        def size(errors: Array) -> Array:
            return np.sqrt(np.nanmean(errors**2, axis=0)) + 1e-12

        missed, ones = truth - linear, np.ones(len(low))
        blend = cls(low, high, _MARGIN * (high - low), ones, size(missed), ones, ones[None])
        change = np.where(np.isnan(truth), np.nan, blend.answer(linear, networks) - linear)
        share = np.clip(np.nanmean(change * missed, axis=0) / size(change) ** 2, 0, 1)
        needed = _LEAST_GAIN + _LUCK / np.sqrt(np.count_nonzero(~np.isnan(truth), axis=0))
        share *= size(missed - share * change) < (1 - needed) * size(missed)
        blend = dataclasses.replace(blend, share=share, error=size(missed - share * change))
        scores = np.abs(missed - share * change) / blend.deviation(linear, networks)
        return dataclasses.replace(blend, scores=np.nanquantile(scores, np.linspace(0, 1, _QUANTILES), axis=0))

    def runaways(self, linear: Array, networks: Array) -> Array:
        lowest, highest = np.minimum(self.low, linear) - self.margin, np.maximum(self.high, linear) + self.margin
        return ~((lowest <= networks) & (networks <= highest))

    def answer(self, linear: Array, networks: Array) -> Array:
        if not len(networks):
            return linear
        median = np.median(np.where(self.runaways(linear, networks), linear, networks), axis=0)
        return linear + self.share * (median - linear)

    def deviation(self, linear: Array, networks: Array) -> Array:
        """The held-out error, widened where the networks disagree."""
        if not len(networks):
            return np.broadcast_to(self.error, linear.shape)
        tamed = np.where(self.runaways(linear, networks), linear, networks)
        return np.hypot(self.error, self.share * tamed.std(axis=0))

    def width(self, linear: Array, networks: Array, level: float) -> Array:
        """Half that of the band."""
        levels = np.linspace(0, 1, len(self.scores))
        return self.deviation(linear, networks) * [np.interp(level, levels, each) for each in self.scores.T]
