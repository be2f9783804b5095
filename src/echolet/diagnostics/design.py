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

from echolet._support.arrays import Array, generator
from echolet._support.checks import check_flag, check_integer, check_number
from echolet._support.text import counted
from echolet._support.threads import one_blas_thread
from echolet.reservoirs import Reservoir
from echolet.reservoirs.weights import MAX_UNITS
from echolet.theory.draws import SampledDominance, dominances, sample_dominance
from echolet.theory.ensembles import IID, AnyEnsemble, Generated, Isometry, Orthogonal, Ring, Symmetric
from echolet.theory.feed import Feed
from echolet.theory.moments import moment_matrix
from echolet.theory.sampling import (
    HeavyTailWarning,
    mean_and_deviation,
    mean_matrix,
    sample_moment_matrix,
    sample_squared_distance,
    source_of,
)
from echolet.theory.variance import squared_distance_variance

MAX_LAGS = 100
_EXACT_LAGS = min(IID.exact_limit, Symmetric.exact_limit)
_EXACT_SPREAD_LAGS = 6  # sampling is quicker from here on
_SAMPLES = {"iid": 2000, "symmetric": 200}
_SAMPLED_SYMMETRIC_UNITS = 500  # these matrices are drawn whole
_MOST_GENERATED_UNITS = 400  # each draw needs all its eigenvalues
_DRAWS = 200  # single reservoirs of each kind
_TIE = 0.03  # typical draws within this share of each other differ by luck, and the earlier kind is advised
_KEPT = 0.9  # of the oldest input's squared distance at a stable scale, where the scale is the spectral radius
_SCALES = np.geomspace(0.2, 2, 48)  # where the search for a generator's best spectral radius starts
_MEASURED_RADIUS_UNITS = 1000
_INPUTS = {"ring": "sign", "orthogonal": "ones", "iid": "ones", "symmetric": "ones", "generated": "sign"}
_GAUSSIAN = ("iid", "symmetric")


@dataclass(frozen=True)
class DesignOption:
    """One kind of weights at its best scale.

    An iid or symmetric weight has the standard deviation ``scale / sqrt(units)``. Otherwise the scale is the spectral
    radius. ``dominance`` is that of the mean matrix. A single reservoir typically has ``draw_median``, and nine in ten
    lie between ``draw_low`` and ``draw_high``, going by 200 draws.

    ``spread`` is the standard deviation of the squared distance over its mean, for two series that differ in their
    oldest input. ``stable_scale`` keeps the spectral radius below 1 in about 99 draws of 100, or more, and gives the
    ratio ``stable_dominance``. ``errors`` holds the standard error of the mean matrix's sampled figures.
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
    draw_low: float = math.nan
    draw_median: float = math.nan
    draw_high: float = math.nan

    @property
    def stable(self) -> bool:
        """Whether nearly every draw at ``scale`` stays bounded on long input."""
        return self.scale <= self.stable_scale

    def _cell(self, name: str) -> str:
        value, error = getattr(self, name), self.errors.get(name)
        if name.startswith("draw"):
            return f"{value:.3g}"
        if error is None:
            return f"{value:.6g}" if "scale" in name else f"{value:.4g}"
        return f"{value:.4g} +- {error:.2g}" if value > error else f"below {value + 2 * error:.2g}"


@dataclass(frozen=True)
class Design:
    """Each kind of weights at one size. Made by ``design``.

    ``topology`` names the advised kind, whose typical single draw is the most even, and ``advised`` holds its figures.
    ``even_units`` is about the size at which a typical orthogonal draw comes within the tolerance of the best possible.
    ``spectral_radius`` is that of the draw which ``reservoir()`` builds. For iid and symmetric weights it is measured
    up to 1,000 units, else None.
    """

    lags: int
    tolerance: float
    iid: DesignOption
    symmetric: DesignOption
    spectral_radius: float | None
    random_state: int
    orthogonal: DesignOption | None = None
    ring: DesignOption | None = None
    even_units: int = 0
    fixed_units: bool = False
    generated: DesignOption | None = None
    generator: Callable[..., Any] | None = None

    @property
    def options(self) -> dict[str, DesignOption]:
        """Every kind by its name, the cheapest to run first."""
        return {name: option for name in _INPUTS if (option := getattr(self, name))}

    @property
    def advised(self) -> DesignOption:
        rivals = [option for option in self.options.values() if option.units == self.iid.units]
        least = min(option.draw_median for option in rivals)
        return next(option for option in rivals if option.draw_median <= (1 + _TIE) * least)

    @property
    def topology(self) -> str:
        return self.advised.topology

    def reservoir(self, *, stable: bool = False, topology: Any = None, **parameters: Any) -> Reservoir:
        """The linear reservoir that the advice describes, at the stable scale if ``stable``.

        ``topology`` may name another of the ``options``, which then has its own best scale. Other ``parameters`` of
        `Reservoir`, such as ``activation="tanh"``, take the place of the advised ones.
        """
        name = "generated" if callable(topology) and topology is self.generator else topology or self.topology
        option = self.options.get(name, self.advised)
        units = check_integer("units", parameters.get("units", self.iid.units), 1, MAX_UNITS)
        stable = check_flag("stable", stable)
        size: dict[str, Any] = {"spectral_radius": option.stable_scale if stable else option.scale}
        if name in _GAUSSIAN:
            scale = min(option.scale, _stable_scale(name, units)) if stable else option.scale
            size = {"entry_deviation": scale / math.sqrt(units)}
        advised = Reservoir(
            units,
            topology=self.generator if name == "generated" and self.generator else name,
            activation="linear",
            input_distribution=_INPUTS.get(name, "sign"),
            bias_scaling=0.0,
            random_state=self.random_state,
            **({} if parameters.keys() & {"spectral_radius", "entry_deviation"} else size),
        )
        return advised.set_params(**parameters)

    def to_json(self) -> str:
        """Every figure, as a JSON object."""
        fields: dict[str, Any] = dataclasses.asdict(dataclasses.replace(self, generator=None))
        del fields["generator"]
        fields |= {"topology": self.topology, "best_possible_dominance": 1 / (self.lags + 1)}
        for name, option in self.options.items():
            fields[name]["stable"] = option.stable
        return json.dumps(fields, indent=2)

    def _remarks(self) -> list[str]:
        best, radius = self.advised, self.spectral_radius
        remarks = ["The spread is the squared distance's deviation over its mean, for a change in the oldest input."]
        if any(option.errors for option in self.options.values()):
            remarks.append("Figures with +- or 'below' are sampled, and +- is one standard error.")
        if any(option.units < best.units for option in self.options.values()):
            remarks.append(
                "Some kinds are shown at fewer units, since larger draws cost too much, and are not advised."
            )
        if best.stable:
            remarks.append("This linear reservoir is stable on longer input in nearly every draw.")
        else:
            verdict = "is" if radius is not None and radius >= 1 else "can be"
            drawn = "" if radius is None else f" (it is {radius:.3f} with seed {self.random_state})"
            remarks.append(
                f"This linear reservoir {verdict} unstable on longer input: its states grow without bound if the "
                f"spectral radius is 1 or more{drawn}. Scale {best.stable_scale:g} is stable in nearly every draw, "
                f"and its mean matrix has a dominance ratio of {best.stable_dominance:.3g}."
            )
        if best.units <= self.lags:
            remarks.append(f"One draw needs {self.lags + 1} units to see every difference.")
        if best.units > MAX_UNITS:
            remarks.append(f"A Reservoir has at most {MAX_UNITS:,} units. Raise the tolerance, or give the units.")
        return remarks

    def _advice(self) -> str:
        best, within = self.advised, f"within {100 * self.tolerance:g}% of that"
        if best.topology in _GAUSSIAN:
            scale = f"Gaussian weights of standard deviation {best.scale:g} / sqrt({best.units})"
        else:
            scale = f"weights of spectral radius {best.scale:g}"
        signs = ", and input weights of random sign" if _INPUTS[best.topology] == "sign" else ""
        size = "" if self.fixed_units else f" This is about the smallest size whose mean iid matrix is {within}."
        return (
            f"To keep lags 0 to {self.lags} apart with {counted(best.units, 'unit')}, use {best.topology} "
            f"{scale}{signs}. A typical draw has a dominance ratio of {best.draw_median:.3g}, and the best possible is "
            f"1/{self.lags + 1} = {1 / (self.lags + 1):.4g}.{size} "
            f"A typical orthogonal draw is {within} from about {counted(self.even_units, 'unit')}."
        )

    def __str__(self) -> str:
        labels = {
            "scale": "scale",
            "draw_median": "dominance of a typical draw",
            "draw_low": "  5% of draws are below",
            "draw_high": "  5% of draws are above",
            "dominance": "dominance of the mean",
            "min_eigenvalue": "smallest eigenvalue",
            "spread": "spread",
            "stable_scale": "stable scale",
            "stable_dominance": "its mean's dominance",
        }
        table = pd.DataFrame(
            {name: [f"{each.units:,}", *map(each._cell, labels)] for name, each in self.options.items()},
            ["units", *labels.values()],
        )
        remarks = "\n".join(textwrap.fill(remark, 100) for remark in self._remarks())
        return f"{textwrap.fill(self._advice(), 100)}\n\n{table.to_string(col_space=12)}\n\n{remarks}"


def _stable_scale(topology: str, units: int) -> float:
    """The radius at scale 1 tends to 1, or to 2 if symmetric. The margin covers a finite matrix's excess over that."""
    edge = 2 if topology == "symmetric" else 1
    return math.floor(1e4 / (edge + 2.2 / math.sqrt(units))) / 1e4


def _stable_radius(lags: int) -> float:
    return round(_KEPT ** (0.5 / lags), 4)


def _matrix(ensemble: IID | Symmetric, lags: int, seed: int) -> Array:
    if lags <= _EXACT_LAGS:
        return moment_matrix(ensemble, lags).to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", HeavyTailWarning)  # the size that is chosen is sampled again, and warns
        return sample_moment_matrix(ensemble, lags, samples=_SAMPLES[ensemble.topology], random_state=seed).mean


def _scaled(matrices: Array, scale: float) -> Array:
    """From one matrix, or a stack of them, at scale 1."""
    powers = scale ** np.arange(matrices.shape[-1])
    return matrices * np.outer(powers, powers)


def _dominance(matrix: Array, scale: float) -> float:
    return float(dominances(_scaled(matrix, scale)))


def _least(function: Callable[[float], float], grid: Array, precision: float) -> float:
    at = int(np.argmin([function(scale) for scale in grid]))
    bounds = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
    return float(optimize.minimize_scalar(function, bounds=bounds, options={"xatol": precision}).x)


def _best_scale(matrix: Array) -> float:
    """The minimum is narrow at long lags, so the search stays near the scale that levels the ends of the diagonal."""
    lags = len(matrix) - 1
    level = (matrix[0, 0] / matrix[-1, -1]) ** (0.5 / lags)
    grid = level * np.exp(np.linspace(-2, 2, 41) / lags)
    return round(_least(lambda scale: _dominance(matrix, scale), grid, 1e-8), 6)


def _draws(ensemble: AnyEnsemble, inputs: str, lags: int, seed: int) -> SampledDominance:
    return sample_dominance(ensemble, lags, samples=_DRAWS, random_state=seed, input_distribution=inputs)


def _gaussian_option(plain: IID | Symmetric, matrix: Array, lags: int, seed: int) -> DesignOption:
    scale = _best_scale(matrix)
    ensemble = dataclasses.replace(plain, scale=scale)
    stable = min(scale, _stable_scale(plain.topology, plain.units))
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
        spread, errors["spread"] = _spread(distance.values)
    draws = _draws(ensemble, _INPUTS[plain.topology], lags, seed)
    return DesignOption(
        topology=plain.topology,
        units=plain.units,
        scale=scale,
        dominance=dominance,
        min_eigenvalue=least,
        spread=spread,
        stable_scale=stable,
        stable_dominance=stable_dominance,
        errors=errors,
        draw_low=draws.low,
        draw_median=draws.median,
        draw_high=draws.high,
    )


def _spread(distances: Array) -> tuple[float, float]:
    """The deviation over the mean, and its standard error."""
    mean, deviation = mean_and_deviation(distances)
    if not mean.value:  # no draw still holds the oldest input
        return 0.0, 0.0
    spread = deviation.value / mean.value
    return spread, math.hypot(deviation.error, spread * mean.error) / mean.value


def _isometry_option(ensemble: Isometry, lags: int, seed: int) -> DesignOption:
    """At scale 1 every input moves the state equally far in every draw, which no other scale improves on."""
    inputs, stable = _INPUTS[ensemble.topology], _stable_radius(lags)
    exact, draws = moment_matrix(ensemble, lags, input_distribution=inputs), _draws(ensemble, inputs, lags, seed)
    return DesignOption(
        topology=ensemble.topology,
        units=ensemble.units,
        scale=1.0,
        dominance=exact.dominance,
        min_eigenvalue=exact.min_eigenvalue,
        spread=0.0,
        stable_scale=stable,
        stable_dominance=_dominance(exact.to_numpy(), stable),
        errors={},
        draw_low=draws.low,
        draw_median=draws.median,
        draw_high=draws.high,
    )


def _generated_option(plain: Generated, lags: int, seed: int) -> DesignOption:
    """One set of draws is rescaled for every figure. The best scale is that of the typical draw."""
    source = source_of(plain, lags, "gaussian", _DRAWS, Feed(distribution=_INPUTS[plain.topology]), linear=True)
    matrices = np.concatenate(list(source.matrices(generator(seed), _DRAWS)))
    scale = round(_least(lambda each: float(np.median(dominances(_scaled(matrices, each)))), _SCALES, 1e-4), 4)
    stable, scaled = min(scale, _stable_radius(lags)), _scaled(matrices, scale)
    mean, calm = mean_matrix(scaled), mean_matrix(_scaled(matrices, stable))
    draws = SampledDominance.of(dominances(scaled))
    spread, spread_error = _spread(scaled[:, -1, -1])
    return DesignOption(
        topology=plain.topology,
        units=plain.units,
        scale=scale,
        dominance=mean.dominance.value,
        min_eigenvalue=mean.min_eigenvalue.value,
        spread=spread,
        stable_scale=stable,
        stable_dominance=calm.dominance.value,
        errors={
            "dominance": mean.dominance.error,
            "min_eigenvalue": mean.min_eigenvalue.error,
            "spread": spread_error,
            "stable_dominance": calm.dominance.error,
        },
        draw_low=draws.low,
        draw_median=draws.median,
        draw_high=draws.high,
    )


def _fewest(enough: Callable[[int], bool], start: int, exact: bool) -> int:
    """By doubling and then bisection, to a fiftieth unless ``exact``."""
    low, high = 0, start
    while not enough(high):
        low, high = high, 2 * high
    while high - low > (1 if exact else max(1, high // 50)):
        middle = (low + high) // 2
        low, high = (low, middle) if enough(middle) else (middle, high)
    return high


def _even_units(lags: int, tolerance: float, seed: int) -> int:
    def enough(units: int) -> bool:
        return _draws(Orthogonal(units), "ones", lags, seed).median <= (1 + tolerance) / (lags + 1)

    return _fewest(enough, math.ceil(lags / tolerance**2), exact=False)  # a draw strays like the root of lags / units


def smallest_size(
    matrix: Callable[[int], Array], lags: int, tolerance: float, scale: float | None = None, exact: bool = True
) -> int:
    """The fewest units whose ``matrix`` is within the tolerance of even, at this scale or else at its best one."""

    def enough(units: int) -> bool:
        own = matrix(units)
        return _dominance(own, scale or _best_scale(own)) <= (1 + tolerance) / (lags + 1)

    return _fewest(enough, 1 if exact else lags**2 // 2, exact)


def design(
    lags: int,
    *,
    units: int | None = None,
    topology: Callable[..., Any] | None = None,
    tolerance: float = 0.1,
    random_state: int = 0,
) -> Design:
    """The linear reservoir whose typical draw keeps the present input and the ``lags`` before it most evenly apart.

    Ring, orthogonal, iid and symmetric weights are compared, each at its best scale, and so are those of your own
    ``topology(units, rng) -> matrix``. Without ``units``, the size is the smallest at which the mean iid matrix has a
    dominance ratio of at most ``(1 + tolerance) / (lags + 1)``. Past the exact limit that size is an estimate.

    Examples
    --------
    >>> advice = design(4)
    >>> advice.iid.dominance <= 1.1 / 5 < advice.symmetric.dominance
    True
    >>> advice.advised.draw_median < advice.iid.draw_median
    True
    """
    lags, seed = check_integer("lags", lags, 1, MAX_LAGS), check_integer("random_state", random_state, 0)
    exact = lags <= _EXACT_LAGS
    tolerance = check_number("tolerance", tolerance, 0.001 if exact else 0.05, 1)  # finer ones drown in sampling noise

    @cache
    def matrix(units: int) -> Array:
        return _matrix(IID(units), lags, seed)

    with one_blas_thread():
        if units is None:
            size = smallest_size(matrix, lags, tolerance, exact=exact)
        else:
            size = check_integer("units", units, 1, MAX_UNITS)
        own = None if topology is None else Generated(topology, min(size, _MOST_GENERATED_UNITS))
        mirrored = Symmetric(min(size, _SAMPLED_SYMMETRIC_UNITS))
        advice = Design(
            lags=lags,
            tolerance=tolerance,
            generated=None if own is None else _generated_option(own, lags, seed),
            generator=topology,
            iid=_gaussian_option(IID(size), matrix(size), lags, seed),
            symmetric=_gaussian_option(mirrored, _matrix(mirrored, lags, seed), lags, seed),
            orthogonal=_isometry_option(Orthogonal(size), lags, seed),
            ring=_isometry_option(Ring(min(size, MAX_UNITS)), lags, seed),
            even_units=_even_units(lags, tolerance, seed),
            fixed_units=units is not None,
            spectral_radius=None,
            random_state=seed,
        )
    if advice.topology not in _GAUSSIAN:
        return dataclasses.replace(advice, spectral_radius=advice.advised.scale)
    if size > _MEASURED_RADIUS_UNITS:
        return advice
    return dataclasses.replace(advice, spectral_radius=advice.reservoir().fit(np.zeros(2)).effective_spectral_radius_)
