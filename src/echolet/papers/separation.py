"""Figures 1 to 11 of the separation paper: data, then charts.

Youness Boutaib, "Separation capacity of linear reservoirs with random connectivity matrix", arXiv:2404.17429, 2024.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet.charts.parts import COLOURS
from echolet.charts.sheet import Sheet
from echolet.papers.figures import Figure, legend, lines, panels
from echolet.theory import IID, Concentration, Scalar, expected_squared_distance, moment_matrix
from echolet.theory.bounds import large_size_limits
from echolet.theory.ensembles import GAUSSIANS
from echolet.theory.probability import separation_probability
from echolet.theory.sampling import sample_squared_distance
from echolet.theory.variance import squared_distance_variance

SAMPLES = 100_000
EXPONENTS = (0.25, 0.45, 0.5, 0.6, 1.0)
EXAMPLE_5 = {"a": (1, 0, 0), "b": (0.5**0.5, 0, 0.5**0.5), "c": ((2 / 3) ** 0.5, 6**-0.5, 6**-0.5)}
_ALTERNATING = np.array([(-1) ** t / math.factorial(6 - t) for t in range(6)])
SERIES = _ALTERNATING / np.linalg.norm(_ALTERNATING)
_LONG_LAGS = range(41)
_SHORT_LAGS = range(21)
_FEWEST = 10  # draws beyond t, for a point of a sampled tail
_DOMINANCE = {"ylabel": "Dominance ratio (lower is more even)", "ylim": (0, 1.01)}


def _eigenvalues() -> pd.DataFrame:
    rows = []
    for rho, lag in itertools.product((0.25, 1, 1.5), _LONG_LAGS):
        balls = moment_matrix(Scalar("gaussian", rho), lag).eigenvalue_balls
        for name, ball in (("largest", balls[-1]), ("smallest", balls[0])):
            rows.append((rho, lag, name, float(ball.log()) / math.log(10)))
    return pd.DataFrame(rows, columns=["rho", "T", "eigenvalue", "log10"])


def _over_scales(dominance: Callable[[float, int], float], scales: Sequence[float]) -> pd.DataFrame:
    rows = [(rho, lag, dominance(rho, lag)) for rho in scales for lag in _LONG_LAGS]
    return pd.DataFrame(rows, columns=["rho", "T", "dominance"])


def _one_unit(law: str, scales: Sequence[float]) -> pd.DataFrame:
    return _over_scales(lambda rho, lag: moment_matrix(Scalar(law, rho), lag).dominance, scales)


def _iid_limit(rho: float, lag: int) -> float:
    return large_size_limits(IID(1, rho), lag)["dominance"].value


def _many_units(topology: str, sizes: Iterable[int], lags: Iterable[int]) -> pd.DataFrame:
    rows = [
        (alpha, units, lag, moment_matrix(GAUSSIANS[topology](units, exponent=alpha), lag).dominance)
        for alpha, units, lag in itertools.product(EXPONENTS, sizes, lags)
    ]
    return pd.DataFrame(rows, columns=["alpha", "N", "T", "dominance"])


def _over_sizes(topology: str) -> pd.DataFrame:
    return _many_units(topology, [*range(1, 10), *(round(10 ** (k / 6)) for k in range(6, 25))], (6, 10, 12))


def _over_lags(topology: str) -> pd.DataFrame:
    return _many_units(topology, (50, 75, 100), _SHORT_LAGS)


def _chance_above(series: Sequence[float], level: float) -> float:
    """P(f^2 >= level) for one standard normal weight."""
    return separation_probability(Scalar(), series, margin=math.sqrt(level)).exact if level > 0 else 1.0


def _example_5() -> pd.DataFrame:
    rows, edges = [], np.arange(61) / 20
    for name, series in EXAMPLE_5.items():
        tails, mean = Concentration(Scalar(), series), expected_squared_distance(Scalar(), series)
        densities = -np.diff([_chance_above(series, edge) for edge in edges]) / np.diff(edges)
        rows += [("density", name, *point) for point in zip((edges[1:] + edges[:-1]) / 2, densities, strict=True)]
        for t in np.arange(1, 201) / 2:
            chance = _chance_above(series, mean + t) + (1 - _chance_above(series, mean - t))
            rows += [("log tail", name, t, math.log(chance)), ("minus eta", name, t, -tails.eta(t).upper)]
    return pd.DataFrame(rows, columns=["panel", "series", "x", "y"])


Draws = dict[tuple[int, str], Array]


def _draws(samples: int, random_state: int) -> Draws:
    return {
        (units, name): sample_squared_distance(kind(units), SERIES, samples=samples, random_state=random_state).values
        for units in (10, 50)
        for name, kind in GAUSSIANS.items()
    }


def _densities(draws: Draws) -> pd.DataFrame:
    parts = []
    for (units, name), values in draws.items():
        ensemble, edges = GAUSSIANS[name](units), np.linspace(0, {10: 40, 50: 140}[units], 81)
        shares, width = np.histogram(values, edges)[0] / len(values), edges[1]
        columns = {
            "N": units,
            "ensemble": name,
            "squared_distance": edges[:-1] + width / 2,
            "density": shares / width,
            "standard_error": np.sqrt(shares * (1 - shares) / len(values)) / width,
            "exact_mean": expected_squared_distance(ensemble, SERIES),
            "exact_variance": squared_distance_variance(ensemble, SERIES),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _tails(draws: Draws) -> pd.DataFrame:
    rows = []
    for (units, name), values in draws.items():
        strays = np.abs(values - expected_squared_distance(GAUSSIANS[name](units), SERIES))
        for t in np.arange(121) / 2:
            if (count := np.count_nonzero(strays >= t)) >= _FEWEST:
                rows.append((units, name, t, math.log(count / len(values)), math.sqrt(1 / count - 1 / len(values))))
    return pd.DataFrame(rows, columns=["N", "ensemble", "t", "log_tail", "standard_error"])


def _density_panel(axes: Any, data: pd.DataFrame) -> None:
    lines(axes, data, "squared_distance", "density", "ensemble", xlabel="Squared distance", ylabel="Density")
    for colour, mean in zip(COLOURS, data.groupby("ensemble").exact_mean.first(), strict=False):
        axes.axvline(mean, color=colour, alpha=0.6, linewidth=1)


def _tail_panel(axes: Any, data: pd.DataFrame) -> None:
    lines(axes, data, "t", "log_tail", "ensemble", xlabel="t", ylabel="ln P(|squared distance - mean| ≥ t)")
    for colour, (_, own) in zip(COLOURS, data.groupby("ensemble"), strict=False):
        reach = 2 * own.standard_error
        axes.fill_between(own.t, own.log_tail - reach, own.log_tail + reach, color=colour, alpha=0.2, linewidth=0)


def _example_chart(sheet: Sheet, data: pd.DataFrame) -> None:
    titles = {
        "density": ("Squared distance f²", "Density"),
        "log tail": ("t", "ln P(|f² - 3| ≥ t)"),
        "minus eta": ("t", "-η(t)"),
    }
    for axes, (panel, (x, y)) in zip(sheet.row(len(titles), height=230), titles.items(), strict=True):
        lines(axes, data[data.panel == panel], "x", "y", "series", xlabel=x, ylabel=y)


def _chart(number: int, sheet: Sheet, data: pd.DataFrame) -> None:
    if number == 1:
        for axes, own in panels(sheet, data, "rho"):
            lines(axes, own, "T", "log10", "eigenvalue", ylabel="log10 of the eigenvalue")
    elif number in (2, 4, 7):
        lines(sheet.row(height=280)[0], data, "T", "dominance", "rho", **_DOMINANCE)
    elif number in (3, 6):
        for axes, own in panels(sheet, data, "T"):
            lines(axes, own, "N", "dominance", "alpha", xlabel="Units N", xscale="log", **_DOMINANCE)
    elif number in (5, 8):
        for axes, own in panels(sheet, data, "N"):
            lines(axes, own, "T", "dominance", "alpha", **_DOMINANCE)
    elif number == 9:
        _example_chart(sheet, data)
    else:
        for axes, own in panels(sheet, data, "N"):
            (_density_panel if number == 10 else _tail_panel)(axes, own)
    legend(sheet)


def separation_figures(
    numbers: Iterable[int] = range(1, 12), *, samples: int = SAMPLES, random_state: int = 0
) -> list[Figure]:
    """Each figure computes its ``data`` when first asked. Only Figures 10 and 11 are sampled, from the same draws."""
    wanted = sorted({check_integer("figure", number, 1, 11) for number in numbers})
    samples = check_integer("samples", samples, 100, 1_000_000)
    random_state = check_integer("random_state", random_state, 0)
    draws = functools.cache(lambda: _draws(samples, random_state))
    alphas = "Exact, with weights of deviation N^-alpha. Chosen: the values of alpha"
    sizes, lags = f"{alphas}, and N from 1 to 10,000.", f"{alphas}, and T up to 20."
    rhos = "Exact. Chosen: the values of rho, and T up to 40."
    sampled = f"Sampled: {samples:,} draws a curve, seed {random_state}, weights of variance 1/N. Chosen:"
    plans: dict[int, tuple[str, str, Callable[[], pd.DataFrame]]] = {
        1: ("Extreme eigenvalues for one Gaussian unit", "Exact. Chosen: T up to 40, and base 10.", _eigenvalues),
        2: ("Dominance for one Gaussian unit", rhos, lambda: _one_unit("gaussian", (0.2, 0.25, 0.5, 1, 1.5))),
        3: ("Dominance against size, symmetric weights", sizes, lambda: _over_sizes("symmetric")),
        4: (
            "Dominance in the limit of many units, symmetric weights",
            rhos,
            lambda: _one_unit("semicircle", (0.25, 0.5, 0.6, 1, 1.5)),
        ),
        5: ("Dominance against lag, symmetric weights", lags, lambda: _over_lags("symmetric")),
        6: ("Dominance against size, iid weights", sizes, lambda: _over_sizes("iid")),
        7: (
            "Dominance in the limit of many units, iid weights",
            f"{rhos} Theorem 21 is corrected to rho^(2l) from the printed rho^l.",
            lambda: _over_scales(_iid_limit, (0.5, 0.9, 1, 1.2, 1.5)),
        ),
        8: ("Dominance against lag, iid weights", lags, lambda: _over_lags("iid")),
        9: (
            "Three series of equal mean squared distance, for one Gaussian unit",
            "Exact, from the real roots of polynomials. Chosen: the density is averaged over bins of 0.05 up to 3, "
            "since it has poles; t up to 100; natural logarithms. Eta is a shape, not a probability.",
            _example_5,
        ),
        10: (
            "Density of the squared distance",
            f"{sampled} histograms of 80 bins, up to 40 and 140. The upright lines are the exact means.",
            lambda: _densities(draws()),
        ),
        11: (
            "Tails of the squared distance about its exact mean",
            f"{sampled} natural logarithms; t up to 60, while {_FEWEST} draws remain; bands of two standard errors.",
            lambda: _tails(draws()),
        ),
    }
    return [Figure(number, *plans[number], functools.partial(_chart, number)) for number in wanted]
