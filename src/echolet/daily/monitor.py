"""Telling when a model's errors have outgrown those that it had when it was fitted.

Each series has a cumulative sum (Page, 1954) of the evidence that its errors one step ahead have doubled. Those errors
are nearly independent, which the errors of a whole horizon are not.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from echolet._support.arrays import Array, known_values
from echolet.forecasting.as_of import some_of
from echolet.models.running import Errors

_RISE = 2.0  # of the errors' deviation, that is looked for
_LARGEST = 3.5  # deviations that one error counts for, so that a lone outlier raises no alarm
_ALARM = 5.0  # the logarithm of the odds, for one series
_CEILING = 3.0  # times that, so that an alarm ends soon after its cause
_FEWEST_ERRORS = 12  # that can show the usual size
_WEIGHTS = np.linspace(1, 0.05, 20)  # that evidence may be given
_TINY = 1e-300  # stands for a deviation of zero
_POOLED_SHARE = 0.2  # of a shared model's series, that must have broken


@dataclass(frozen=True)
class Signal:
    due: bool
    broken: list[str]  # the series whose errors have grown
    watched: int

    def sentence(self) -> str:
        if not self.watched:
            return "There are too few errors yet to tell whether a refit is due."
        grown = "The errors have grown" + (f" in {some_of(self.broken)}" if self.watched > 1 else "")
        if self.due:
            return f"A refit is due. {grown}, to well beyond those that the model had when it was fitted."
        return f"No refit is due. {grown}, which is few of them." if self.broken else "No refit is due."


def signal(errors: Mapping[str, Errors], pooled: bool) -> Signal:
    """The more series could raise an alarm alone, the more evidence each needs."""
    evidence = {name: own for name, each in errors.items() if (own := _evidence(each)) is not None}
    needed = max(1, int(np.ceil(_POOLED_SHARE * len(evidence)))) if pooled else 1
    threshold = _ALARM + np.log(max(len(evidence) / needed, 1))
    broken = sorted((name for name in evidence if evidence[name] > threshold), key=evidence.__getitem__, reverse=True)
    return Signal(len(broken) >= needed, broken, len(evidence))


def _evidence(errors: Errors) -> float | None:
    usual, since = map(known_values, errors)
    if len(usual) < _FEWEST_ERRORS:
        return None
    sums = _cumulative_sums(usual, usual[: max(_FEWEST_ERRORS, len(usual) // 2)])
    if sums[-1] > _ALARM / 2:  # it was fitted just after a break, so the errors since that are the usual ones
        usual = usual[np.flatnonzero(sums == 0)[-1] :]
    return float(_cumulative_sums(since, usual)[-1])


def _deviation(errors: Array) -> float:
    """Raised by its standard error, since a low estimate would cause false alarms."""
    largest = np.abs(errors).max() or _TINY
    deviation = largest * np.sqrt(np.mean((errors / largest) ** 2))
    return float(deviation * (1 + (2 * len(errors)) ** -0.5)) or _TINY


def _terms(errors: Array, deviation: float) -> Array:
    """Log likelihood ratios of two normal distributions."""
    sizes = np.minimum(np.abs(errors), _LARGEST * deviation) / deviation
    return (1 - _RISE**-2) * sizes**2 / 2 - np.log(_RISE)


def _weight(usual_terms: Array) -> float:
    """The largest for which ``mean(exp(weight * term)) <= 1``, as it is for normal errors and a weight of 1.

    That keeps a false alarm as rare (Lundberg's inequality) where large errors are usual, as in intermittent demand.
    """
    return next((weight for weight in _WEIGHTS if np.exp(weight * usual_terms).mean() <= 1), _WEIGHTS[-1])


def _cumulative_sums(errors: Array, usual: Array) -> Array:
    """Before any error, and after each."""
    deviation, sums = _deviation(usual), [0.0]
    for term in _weight(_terms(usual, deviation)) * _terms(errors, deviation):
        sums.append(min(max(sums[-1] + term, 0.0), _CEILING * _ALARM))
    return np.array(sums)
