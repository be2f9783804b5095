"""Which weights, at what scale, and how many units keep the last inputs apart."""

import dataclasses
import json
import math
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from echolet._support.arrays import Array
from echolet._support.checks import check_flag, check_integer, check_number
from echolet._support.text import counted
from echolet._support.threads import one_blas_thread
from echolet.reservoirs import Reservoir
from echolet.reservoirs.weights import MAX_UNITS
from echolet.theory.ensembles import IID, Symmetric
from echolet.theory.moments import moment_matrix
from echolet.theory.sampling import HeavyTailWarning, sample_moment_matrix, sample_squared_distance
from echolet.theory.variance import squared_distance_variance

MAX_LAGS = 100
_EXACT_LAGS = min(IID.exact_limit, Symmetric.exact_limit)
_EXACT_SPREAD_LAGS = 6  # sampling is quicker from here on
_SAMPLES = {"iid": 2000, "symmetric": 200}
_SAMPLED_SYMMETRIC_UNITS = 500  # these matrices are drawn whole
_MEASURED_RADIUS_UNITS = 1000


@dataclass(frozen=True)
class DesignOption:
    """One kind of weights at its best scale. A weight has the standard deviation ``scale / sqrt(units)``.

    ``spread`` is the standard deviation of the squared distance over its mean, for two series that differ in their
    oldest input. ``stable_scale`` keeps the spectral radius below 1 in about 99 draws of 100, or more, and gives the
    ratio ``stable_dominance``. ``errors`` holds the standard error of each sampled figure; the others are exact.
    """

    topology: str
    units: int
    scale: float
    dominance: float
    min_eigenvalue: float
    spread: float
    stable_scale: float
    stable_dominance: float
    errors: dict[str, float]

    @property
    def stable(self) -> bool:
        """Whether nearly every draw at ``scale`` stays bounded on long input."""
        return self.scale <= self.stable_scale

    def _cell(self, name: str) -> str:
        value, error = getattr(self, name), self.errors.get(name)
        if error is None:
            return f"{value:.6g}" if "scale" in name else f"{value:.4g}"
        return f"{value:.4g} +- {error:.2g}" if value > error else f"below {value + 2 * error:.2g}"


@dataclass(frozen=True)
class Design:
    """The advice is ``iid``, and ``symmetric`` stands beside it for comparison. Made by ``design``.

    ``spectral_radius`` is that of the draw which ``reservoir()`` builds. It is measured up to 1,000 units, else None.
    """

    lags: int
    tolerance: float
    iid: DesignOption
    symmetric: DesignOption
    spectral_radius: float | None
    random_state: int

    def reservoir(self, *, stable: bool = False, **parameters: Any) -> Reservoir:
        """The linear reservoir that the advice describes, at the stable scale if ``stable``.

        ``parameters`` of `Reservoir`, such as ``activation="tanh"``, take the place of the advised ones.
        """
        option = self.iid
        units = check_integer("units", parameters.get("units", option.units), 1, MAX_UNITS)
        scale = min(option.scale, _stable_scale(IID(units))) if check_flag("stable", stable) else option.scale
        deviation = None if "spectral_radius" in parameters else scale / math.sqrt(units)
        advised = Reservoir(
            units,
            topology="iid",
            entry_deviation=deviation,
            activation="linear",
            input_distribution="ones",
            bias_scaling=0.0,
            random_state=self.random_state,
        )
        return advised.set_params(**parameters)

    def to_json(self) -> str:
        """Every figure, as a JSON object."""
        fields: dict[str, Any] = dataclasses.asdict(self) | {"best_possible_dominance": 1 / (self.lags + 1)}
        for option in (self.iid, self.symmetric):
            fields[option.topology]["stable"] = option.stable
        return json.dumps(fields, indent=2)

    def _remarks(self) -> list[str]:
        best, radius = self.iid, self.spectral_radius
        remarks = ["The spread is the squared distance's deviation over its mean, for a change in the oldest input."]
        if best.errors:
            remarks.append("Figures with +- or 'below' are sampled, and +- is one standard error.")
        if self.symmetric.units < best.units:
            remarks.append("Symmetric weights are shown at fewer units, because each sample is a whole matrix.")
        if best.stable:
            remarks.append("This linear reservoir is stable on longer input in nearly every draw.")
        else:
            verdict = "is" if radius is not None and radius >= 1 else "can be"
            drawn = "" if radius is None else f" (it is {radius:.3f} with seed {self.random_state})"
            remarks.append(
                f"This linear reservoir {verdict} unstable on longer input: its states grow without bound if the "
                f"spectral radius exceeds 1{drawn}. Scale {best.stable_scale:g} is stable in nearly every draw, "
                f"with a dominance ratio of {best.stable_dominance:.3g}."
            )
        if best.units <= self.lags:
            remarks.append(
                f"This holds on average over draws. One draw needs {self.lags + 1} units to see every difference."
            )
        if best.units > MAX_UNITS:
            remarks.append(f"A Reservoir has at most {MAX_UNITS:,} units. Raise the tolerance to get a smaller size.")
        return remarks

    def __str__(self) -> str:
        labels = {
            "scale": "scale",
            "dominance": "dominance ratio",
            "min_eigenvalue": "smallest eigenvalue",
            "spread": "spread",
            "stable_scale": "stable scale",
            "stable_dominance": "its dominance ratio",
        }
        table = pd.DataFrame(
            {each.topology: [f"{each.units:,}", *map(each._cell, labels)] for each in (self.iid, self.symmetric)},
            ["units", *labels.values()],
        )
        about = "about " if "dominance" in self.iid.errors else ""
        advice = (
            f"To keep lags 0 to {self.lags} apart, use {counted(self.iid.units, 'unit')} with iid "
            f"Gaussian weights of standard deviation {self.iid.scale:g} / sqrt({self.iid.units}). That is "
            f"{about}the smallest size whose dominance ratio is within "
            f"{100 * self.tolerance:g}% of the best possible, 1/{self.lags + 1} = {1 / (self.lags + 1):.4g}."
        )
        remarks = "\n".join(textwrap.fill(remark, 100) for remark in self._remarks())
        return f"{textwrap.fill(advice, 100)}\n\n{table.to_string(col_space=12)}\n\n{remarks}"


def _stable_scale(ensemble: IID | Symmetric) -> float:
    """The radius at scale 1 tends to 1, or to 2 if symmetric. The margin covers a finite matrix's excess over that."""
    edge = 2 if isinstance(ensemble, Symmetric) else 1
    return math.floor(1e4 / (edge + 2.2 / math.sqrt(ensemble.units))) / 1e4


def _matrix(ensemble: IID | Symmetric, lags: int, seed: int) -> Array:
    if lags <= _EXACT_LAGS:
        return moment_matrix(ensemble, lags).to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HeavyTailWarning)  # the size that is chosen is sampled again, and warns
        return sample_moment_matrix(ensemble, lags, samples=_SAMPLES[ensemble.topology], random_state=seed).mean


def _dominance(matrix: Array, scale: float) -> float:
    """From the matrix at scale 1. Floats suffice for the largest eigenvalue."""
    powers = scale ** np.arange(len(matrix))
    scaled = matrix * np.outer(powers, powers)
    return float(np.linalg.eigvalsh(scaled)[-1] / np.trace(scaled))


def _best_scale(matrix: Array) -> float:
    """The minimum is narrow at long lags, so the search stays near the scale that levels the ends of the diagonal."""
    lags = len(matrix) - 1
    level = (matrix[0, 0] / matrix[-1, -1]) ** (0.5 / lags)
    grid = level * np.exp(np.linspace(-2, 2, 41) / lags)
    at = int(np.argmin([_dominance(matrix, scale) for scale in grid]))
    bounds = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
    found = optimize.minimize_scalar(lambda scale: _dominance(matrix, scale), bounds=bounds, options={"xatol": 1e-8})
    return round(float(found.x), 6)


def _option(plain: IID | Symmetric, matrix: Array, lags: int, seed: int) -> DesignOption:
    scale = _best_scale(matrix)
    ensemble = dataclasses.replace(plain, scale=scale)
    stable = min(scale, _stable_scale(plain))
    stable_dominance = _dominance(matrix, stable)
    samples = _SAMPLES[plain.topology]
    oldest = np.eye(lags + 1)[0]
    errors = {}
    if lags <= _EXACT_LAGS:
        exact = moment_matrix(ensemble, lags)
        dominance, least = exact.dominance, exact.min_eigenvalue
    else:
        drawn = sample_moment_matrix(ensemble, lags, samples=samples, random_state=seed)
        (dominance, errors["dominance"]), (least, errors["min_eigenvalue"]) = drawn.dominance, drawn.min_eigenvalue
        calm = sample_moment_matrix(dataclasses.replace(plain, scale=stable), lags, samples=samples, random_state=seed)
        errors["stable_dominance"] = calm.dominance.error
    if lags <= _EXACT_SPREAD_LAGS:
        spread = math.sqrt(squared_distance_variance(ensemble, oldest)) / float(ensemble.entry(lags, lags))
    else:
        distance = sample_squared_distance(ensemble, oldest, samples=samples, random_state=seed)
        spread = distance.deviation.value / distance.mean.value
        errors["spread"] = math.hypot(distance.deviation.error, spread * distance.mean.error) / distance.mean.value
    return DesignOption(plain.topology, plain.units, scale, dominance, least, spread, stable, stable_dominance, errors)


def smallest_size(
    matrix: Callable[[int], Array], lags: int, tolerance: float, scale: float | None = None, exact: bool = True
) -> int:
    """The fewest units whose ``matrix`` is within the tolerance of even, at this scale or else at its best one."""

    def enough(units: int) -> bool:
        own = matrix(units)
        return _dominance(own, scale or _best_scale(own)) <= (1 + tolerance) / (lags + 1)

    low, high = 0, 1 if exact else lags**2 // 2
    while not enough(high):
        low, high = high, 2 * high
    while high - low > (1 if exact else max(1, high // 50)):
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def design(lags: int, *, tolerance: float = 0.1, random_state: int = 0) -> Design:
    """The smallest linear reservoir that keeps the present input and the ``lags`` before it evenly apart.

    Its dominance ratio, at the best scale for its size, is at most ``(1 + tolerance) / (lags + 1)``. Symmetric weights
    never do better than iid ones, so the size is that of iid weights. Past the exact limit the matrices are sampled,
    and the size is an estimate.

    Examples
    --------
    >>> advice = design(4)
    >>> advice.iid.dominance <= 1.1 / 5 < advice.symmetric.dominance
    True
    """
    lags, seed = check_integer("lags", lags, 1, MAX_LAGS), check_integer("random_state", random_state, 0)
    exact = lags <= _EXACT_LAGS
    tolerance = check_number("tolerance", tolerance, 0.001 if exact else 0.05, 1)  # finer ones drown in sampling noise

    @cache
    def matrix(units: int) -> Array:
        return _matrix(IID(units), lags, seed)

    with one_blas_thread():
        high = smallest_size(matrix, lags, tolerance, exact=exact)
        rival = Symmetric(high if lags <= _EXACT_SPREAD_LAGS else min(high, _SAMPLED_SYMMETRIC_UNITS))
        options = _option(IID(high), matrix(high), lags, seed), _option(rival, _matrix(rival, lags, seed), lags, seed)
    advice = Design(lags, tolerance, *options, None, seed)
    if high > _MEASURED_RADIUS_UNITS:
        return advice
    return dataclasses.replace(advice, spectral_radius=advice.reservoir().fit(np.zeros(2)).effective_spectral_radius_)
