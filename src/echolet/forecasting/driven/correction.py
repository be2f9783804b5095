"""Correcting the ensemble's estimates by its latest errors, as far as those last to each step ahead."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np

from echolet._support.arrays import Array, check_shapes, known_values, trailing_mean
from echolet.forecasting.driven.analogues import Analogues
from echolet.forecasting.driven.hearing import Hearing
from echolet.forecasting.driven.run import Run
from echolet.storage.registry import stored

_PAIRS = 20_000  # of an origin and a step, that are trained on
_PENALTY, _PRIOR_ROWS = 0.05, 100  # each weight is shrunk by about the first, plus the second over the rows
_REWEIGHTINGS = 3
_SMALL_ERROR = 0.2  # of the mean one. Above it a median's errors count by their size, and below by their square.
_LARGEST = 3.0  # mean errors, that one error counts for at most
_BLOCK = 20_000  # forecast values at a time


@stored("correction")
@dataclass(frozen=True)
class Correction:
    """A linear readout whose weights change smoothly with the step: linearly in its logarithm, between some knots."""

    coef: Array  # (knots, features)
    largest: float
    worst: Array  # the largest size in training of each trailing mean of the errors
    analogues: Analogues
    spans: tuple[int, ...] = (3, 24, 168)  # of those means
    cycles: int = 7  # whose errors at the same phase are averaged
    neighbours: tuple[int, ...] = (-2, -1, 1, 2)  # steps whose estimates smooth over a driver that is early or late

    def __post_init__(self) -> None:
        check_shapes((self.worst, (len(self.spans),)), (self.coef, (len(self.coef), self.coef.shape[-1])))

    @classmethod
    def of(cls, run: Run, hearing: Hearing, relevance: Array, robust: bool, knots: int = 3) -> Self:
        """From held-out estimates. If ``robust``, it aims at the median."""
        errors = run.errors
        worst = np.array([np.abs(trailing_mean(errors, span)[span:]).max(initial=0) for span in cls.spans])
        largest = _LARGEST * float(np.abs(known_values(errors)).mean())
        blank = cls(np.zeros((knots, 0)), largest, worst + largest / _LARGEST + 1e-12, Analogues(relevance))
        random, horizon = np.random.default_rng(0), hearing.horizon
        rows = np.flatnonzero(~np.isnan(errors[: len(run.estimates) - 2 * horizon]))
        targets = random.choice(rows[rows >= horizon], min(_PAIRS, len(rows) * horizon))
        steps = ((horizon + 1) ** random.random(len(targets))).astype(np.int64)
        features = blank._features(run, blank._expected(run, hearing), hearing, targets - steps, steps)
        wanted = errors[targets]
        weights = np.ones(len(wanted))
        for _ in range(_REWEIGHTINGS if robust else 1):
            gram = (features.T * weights) @ features
            penalties = (_PENALTY + _PRIOR_ROWS / len(rows)) * gram.diagonal() + 1e-12 * gram.trace()
            coef = np.linalg.solve(gram + np.diag(penalties), (weights * wanted) @ features)
            left = np.abs(wanted - features @ coef)
            weights = 1 / np.maximum(left / (left.mean() + 1e-300), _SMALL_ERROR)
        return dataclasses.replace(blank, coef=coef.reshape(knots, -1))

    def looks_back(self, hearing: Hearing) -> int:
        return int(
            max(*self.spans, hearing.lags[-1], self.cycles * hearing.cycle, hearing.horizon + self.analogues.rows)
        )

    def corrected(self, run: Run, hearing: Hearing, origins: Array, steps: Array) -> Array:
        """(origins, steps)"""
        estimates, expected, parts = run.estimates, self._expected(run, hearing), []
        for own in np.array_split(origins, min(len(origins), 1 + len(origins) * len(steps) // _BLOCK)):
            pairs = np.repeat(own, len(steps)), np.tile(steps, len(own))
            features = self._features(run, expected, hearing, *pairs)
            parts.append(estimates[sum(pairs)] + np.einsum("pf,f->p", features, self.coef.ravel()))
        corrected = np.concatenate(parts).reshape(len(origins), len(steps))
        moved, offset = (each[:, None] for each in self._lasting_step(run.errors, origins))
        return (1 - moved) * corrected + moved * (estimates[origins[:, None] + steps] + offset)

    def trust(self, errors: Array, origins: Array) -> Array:
        """1 while the very latest errors are such as training saw, or have lasted. It is 0 just after a step."""
        moved, offset = self._lasting_step(errors, origins)
        latest = trailing_mean(errors, self.spans[0])[origins]
        return 1 - _unusual(latest - moved * offset, self.worst[0])

    def _lasting_step(self, errors: Array, origins: Array) -> tuple[Array, Array]:
        """How sure it is that the series has moved for good, which training cannot have shown, and by how much."""
        offset = trailing_mean(errors, self.spans[1])[origins]
        return _unusual(offset, self.worst[1]), offset

    def _expected(self, run: Run, hearing: Hearing) -> Array:
        return self.analogues.errors(run.inputs, run.errors.clip(-self.largest, self.largest), hearing.horizon)

    def _features(self, run: Run, expected: Array, hearing: Hearing, origins: Array, steps: Array) -> Array:
        estimates, errors = run.estimates, run.errors.clip(-self.largest, self.largest)
        targets = origins + steps
        padded = np.append(np.nan_to_num(errors), 0)

        def at(rows: Array) -> Array:
            return padded[np.maximum(rows, -1)]

        same_phase = np.mean([at(targets - cycle * hearing.cycle) for cycle in range(1, self.cycles + 1)], axis=0)
        latest = [at(origins), at(origins - 1), *(trailing_mean(errors, span)[origins] for span in self.spans)]
        latest += [same_phase, *(at(targets - lag) for lag in hearing.lags)]
        own = estimates[targets]
        nearby = [estimates[origins + np.clip(steps + k, 0, hearing.horizon)] - own for k in self.neighbours]
        products = [each * own for each in latest]
        features = np.column_stack([*latest, *products, *nearby, expected[targets], own, np.ones(len(own))])
        knots = len(self.coef)
        places = (knots - 1) * np.log(steps) / np.log(max(hearing.horizon, 2))
        shares = np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0)
        return (shares[:, :, None] * features[:, None]).reshape(len(own), -1)


def _unusual(errors: Array, worst: float) -> Array:
    """0 up to the worst in training, and 1 from twice that."""
    return np.clip(np.abs(errors) / worst - 1, 0, 1)
