"""One channel's forecast by a driven ensemble, and the size of error that the drivers lead it to expect."""

from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, check_shapes
from echolet.engine.driven import DrivenEnsemble
from echolet.forecasting.base.transforms import Transform
from echolet.forecasting.driven.correction import Correction
from echolet.forecasting.driven.hearing import Hearing
from echolet.forecasting.driven.run import Run
from echolet.forecasting.past import Past
from echolet.storage.registry import stored


@stored("driven forecast")
@dataclass(frozen=True)
class DrivenForecast:
    transform: Transform
    hearing: Hearing
    ensemble: DrivenEnsemble
    correction: Correction
    sizes: DrivenEnsemble  # of the root of the error's size over its mean, less 1. It hears the estimate too.
    mean: bool  # it aims at the mean, and not the median
    capacity: float  # the largest value, if the series often came up against it
    share: float = 1.0  # of the whole forecast
    fallback: float = 1.0  # the error of the other part alone, over that of the blend
    margin: float = 0.1  # of its range, beyond which a driver leaves the forecast to the other part,
    relevant: float = 0.1  # if it has this share of the ensemble's attention
    warm_up: int = 300  # rows, after which the start has no trace in a state

    def __post_init__(self) -> None:
        heard = len(self.ensemble.linear)
        if self.hearing.scaling is None or not len(self.hearing.scaling.size) == heard == len(self.sizes.linear) - 1:
            raise ValueError("the ensembles do not hear these inputs")
        features = 2 * (3 + len(self.correction.spans) + len(self.hearing.lags)) + len(self.correction.neighbours) + 3
        check_shapes((self.correction.analogues.relevance, (heard,)))
        if self.correction.coef.shape[1] != features or not 0 <= self.share <= 1:
            raise ValueError("the correction is not that of this ensemble")

    @property
    def looks_back(self) -> int:
        return self.hearing.looks_back + self.correction.looks_back(self.hearing) + self.warm_up

    def can_read(self, past: Past) -> bool:
        """A history without dates cannot tell the calendar."""
        return past.times is not None or not self.hearing.cycles

    def run(self, past: Past, channel: int, origin: int) -> Run:
        """From early enough for forecasts from this origin on."""
        first = max(0, origin - self.correction.looks_back(self.hearing) - self.warm_up)
        values = self.transform.apply(past.values[:, channel])
        inputs, levels = (each[first:] for each in self.hearing.inputs(values, past))
        estimates = self.ensemble(inputs)
        errors = values[first:] - (levels + estimates)[: len(values) - first]
        beyond = self.hearing.beyond(past, first + np.arange(len(estimates))) / self.margin
        matters = np.minimum(self.ensemble.relevance[: beyond.shape[1]] / self.relevant, 1)
        familiar = np.maximum(1 - np.minimum(beyond, 1) @ matters, 0)
        errors[: max(0, self.hearing.looks_back - first)] = np.nan
        errors[familiar[: len(errors)] < 0.5] = np.nan
        return Run(first, inputs, levels, estimates, errors, familiar)

    def own_forecasts(self, run: Run, origins: Array, steps: Array) -> Array:
        """(origins, steps), on the transformed scale."""
        origins = origins - run.first
        corrected = self.correction.corrected(run, self.hearing, origins, steps)
        return run.levels[origins[:, None] + steps] + corrected

    def blend(self, own: Array, others: Array, shares: Array | float) -> Array:
        """In the user's units, as the ``others`` are."""
        return self.transform.undo(shares * own + (1 - shares) * self.transform.apply(others))

    def forecasts(self, past: Past, supposed: Past, channel: int, origins: Array, others: Array) -> Array:
        """Its blend with ``others`` (origins, steps), which stand alone where it cannot be trusted.

        The estimates are for the drivers of the ``supposed`` past, and their corrections are those of the true one.
        """
        if not self.can_read(past):
            return others
        run, steps = self.run(past, channel, int(origins[0])), np.arange(1, others.shape[1] + 1)
        trust = self._trust(run, past.values[:, channel], origins, steps)
        own = self.own_forecasts(run, origins, steps)
        if supposed is not past:
            inputs = self.hearing.inputs(self.transform.apply(past.values[:, channel]), supposed)[0][run.first :]
            own += (self.ensemble(inputs) - run.estimates)[origins[:, None] - run.first + steps]
        return self.blend(own, others, self.share * trust)

    def error_scales(self, past: Past, channel: int, origins: Array, count: int) -> Array:
        """(origins, steps): the size of the error to expect, over the usual one."""
        if not self.can_read(past):
            return np.full((len(origins), count), self.fallback)
        run, steps = self.run(past, channel, int(origins[0])), np.arange(1, count + 1)
        roots = 1 + self.sizes(np.column_stack([run.inputs, run.estimates]))
        own = np.maximum(roots[origins[:, None] - run.first + steps], 0) ** (2 * self.share)
        trust = self._trust(run, past.values[:, channel], origins, steps)
        return trust * own + (1 - trust) * self.fallback

    def _trust(self, run: Run, values: Array, origins: Array, steps: Array) -> Array:
        """(origins, steps), from 0 to 1."""
        long_enough = origins + 1 >= self.hearing.looks_back
        steady = self.correction.trust(run.errors, origins - run.first)
        of_origins = long_enough * steady * self.hearing.freshness(values)[origins]
        return of_origins[:, None] * run.familiar[origins[:, None] - run.first + steps]
