"""Numbers and charts for the questions that the separation paper leaves open. They suggest answers, and prove none."""

import functools
import itertools
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet._support.checks import check_integer
from echolet.charts.sheet import Sheet
from echolet.diagnostics.design import smallest_size
from echolet.papers.figures import LAG, Figure, legend, lines, panels
from echolet.theory import (
    IID,
    HeavyTailWarning,
    Symmetric,
    moment_matrix,
    sample_squared_distance,
    sample_tanh_distance,
)

SAMPLES = 20_000
TOLERANCE = 0.1
_TANH_LAGS = (2, 5, 10, 20, 30)
_NUDGE = 1e-3


def _long_lags(longest: int) -> pd.DataFrame:
    cases = itertools.product((1, 2, 3, 5, 10), range(1, longest + 1))
    table = pd.DataFrame(
        [(n, lag, moment_matrix(IID(n), lag).dominance) for n, lag in cases], columns=["N", "T", "dominance"]
    )
    return table.assign(shortfall=(1 - table.dominance) * 2 * table["T"] / table.N)


def _long_lags_chart(sheet: Sheet, data: pd.DataFrame) -> None:
    left, right = sheet.row(2, height=230)
    lines(left, data, "T", "dominance", "N", ylabel="Dominance ratio", ylim=(0, 1))
    lines(right, data, "T", "shortfall", "N", ylabel="(1 - dominance) over N / 2T")
    legend(sheet)


def _sizes(longest: int) -> pd.DataFrame:
    def matrix(lag: int, units: int) -> Array:
        return moment_matrix(IID(units), lag).to_numpy()

    rows = [
        (name, lag, smallest_size(functools.partial(matrix, lag), lag, TOLERANCE, scale))
        for name, scale in (("1", 1.0), ("the best", None))
        for lag in range(2, longest + 1, 2)
    ]
    table = pd.DataFrame(rows, columns=["scale", "T", "N"])
    logs = np.log(table[["T", "N"]]).groupby(table.scale).diff()
    return table.assign(exponent=logs.N / logs["T"])


def _sizes_chart(sheet: Sheet, data: pd.DataFrame) -> None:
    left, right = sheet.row(2, height=230)
    lines(left, data, "T", "N", "scale", ylabel="Units needed", xscale="log", yscale="log")
    lines(right, data.dropna(), "T", "exponent", "scale", ylabel="Slope of log N on log T")
    legend(sheet)


def _patterns(longest: int) -> pd.DataFrame:
    rows = []
    for name, ensemble in {
        "iid, N = 10": IID(10),
        "iid, N = 1,000": IID(1000),
        "symmetric, N = 1,000": Symmetric(1000, 0.5),
    }.items():
        for lags in range(1, longest + 1):
            matrix = moment_matrix(ensemble, lags)
            for kind, pattern in ("best", matrix.best_separated), ("worst", matrix.worst_separated):
                rows += [(name, kind, lags, lag, weight) for lag, weight in enumerate(pattern[::-1])]
    return pd.DataFrame(rows, columns=["weights", "pattern", "T", "lag", "weight"])


def _patterns_chart(sheet: Sheet, data: pd.DataFrame) -> None:
    for pattern, own in data.groupby("pattern"):
        groups = own.groupby("weights", sort=False)
        for axes, (weights, cells) in zip(sheet.row(len(groups), height=180, above=22), groups, strict=True):
            grid = cells.pivot(index="lag", columns="T", values="weight")
            mesh = axes.pcolormesh(grid.columns, grid.index, grid, cmap="PuOr_r", vmin=-1, vmax=1)
            axes.set_title(f"{pattern}: {weights}", size="medium")
            axes.set(xlabel=LAG, ylabel="Lag")
    sheet.chart.colorbar(mesh, sheet.panel(60, sheet.bottom, 200, 8), orientation="horizontal", label="Weight")
    sheet.bottom += 46


def _concentration(longest: int, samples: int, seed: int) -> pd.DataFrame:
    rows, series = [], np.random.default_rng(seed).uniform(-1, 1, (2, max(_TANH_LAGS) + 1))
    for units, lags in itertools.product((10, 50), (lag for lag in _TANH_LAGS if lag <= longest)):
        (x, other), oldest = series[:, -lags - 1 :], np.eye(lags + 1)[0]
        options: dict[str, Any] = {"samples": samples, "random_state": seed}
        for difference, y in ("every value", other), ("the oldest, slightly", x + _NUDGE * oldest):
            with warnings.catch_warnings(action="ignore", category=HeavyTailWarning):  # the table says so
                draws = {
                    "linear": sample_squared_distance(IID(units), x, y, **options),
                    "tanh": sample_tanh_distance(IID(units), x, y, **options),
                }
            for activation, own in draws.items():
                low, middle, high = np.quantile(own.values, [0.01, 0.5, 0.99])
                figures = middle, high / low, own.deviation.value / own.mean.value, own.heavy_tailed
                rows.append((difference, units, lags, activation, *figures))
    names = "difference", "N", "T", "activation", "median", "width", "spread", "heavy_tailed"
    return pd.DataFrame(rows, columns=names)


def _concentration_chart(sheet: Sheet, data: pd.DataFrame) -> None:
    for name, own in data.groupby("difference"):
        sheet.heading(f"They differ in {name}")
        for axes, part in panels(sheet, own, "N"):
            lines(axes, part, "T", "width", "activation", ylabel="99th over 1st percentile", yscale="log")
    legend(sheet)


def open_questions(
    numbers: Iterable[int] = range(1, 5), *, lags: int = IID.exact_limit, samples: int = SAMPLES, random_state: int = 0
) -> list[Figure]:
    """Each computes its ``data`` when first asked, up to so many ``lags``. Only the fourth is sampled."""
    wanted = sorted({check_integer("question", number, 1, 4) for number in numbers})
    lags, seed = check_integer("lags", lags, 4, IID.exact_limit), check_integer("random_state", random_state, 0)
    samples = check_integer("samples", samples, 100, 100_000)
    exact = "Exact, for Gaussian weights of variance 1/N"
    plans: dict[int, tuple[str, str, Any, Any]] = {
        1: (
            "Does the dominance of iid weights tend to 1 at a fixed size?",
            f"{exact}. If the right-hand curves tend to 1, the ratio is 1 - N / 2T in the end.",
            lambda: _long_lags(lags),
            _long_lags_chart,
        ),
        2: (
            "How fast must the size grow with the lags?",
            f"{exact} times the scale squared. The least size whose dominance is within {TOLERANCE:.0%} of even.",
            lambda: _sizes(lags),
            _sizes_chart,
        ),
        3: (
            "How do the best and the worst separated patterns change?",
            f"{exact}, and a quarter of that if symmetric. Each column is an eigenvector, with lag 0 the newest value.",
            lambda: _patterns(lags),
            _patterns_chart,
        ),
        4: (
            "Does tanh improve concentration?",
            f"Sampled: {samples:,} draws of iid weights of variance 1/N, seed {seed}. The width of the squared "
            "distance's law, for two series that are uniform on [-1, 1]. Lower is more concentrated.",
            lambda: _concentration(lags, samples, seed),
            _concentration_chart,
        ),
    }
    return [Figure(number, *plans[number], kind="Question") for number in wanted]
