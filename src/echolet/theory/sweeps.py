"""The extremes of many spectra, as a table."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.checks import check_integer
from echolet.theory.draws import sample_dominance
from echolet.theory.ensembles import AnyEnsemble, check_any_ensemble, check_exact_ensemble, check_reach
from echolet.theory.moments import moment_matrix
from echolet.theory.sampling import MAX_LAG, sample_moment_matrix

FIGURES = ("min_eigenvalue", "max_eigenvalue", "dominance")


def _row(ensemble: AnyEnsemble, lag: int, samples: int | None, random_state: int | None, **feed: Any) -> dict[str, Any]:
    row = {"units": ensemble.units, "lags": lag, "scale": float(ensemble.scale)}
    if samples is None:
        exact = moment_matrix(check_exact_ensemble(ensemble), lag, **feed)
        return row | {name: getattr(exact, name) for name in FIGURES}
    drawn = sample_moment_matrix(ensemble, lag, samples=samples, random_state=random_state, **feed)
    row |= {name: getattr(drawn, name).value for name in FIGURES}
    row |= {f"{name}_error": getattr(drawn, name).error for name in FIGURES}
    return row | {"heavy_tailed": drawn.heavy_tailed}


def _single_draws(
    ensemble: AnyEnsemble, lag: int, draws: int, random_state: int | None, **feed: Any
) -> dict[str, float]:
    found = sample_dominance(ensemble, lag, samples=draws, random_state=random_state, **feed)
    return {"draw_low": found.low, "draw_median": found.median, "draw_high": found.high}


def separation_sweep(
    ensembles: AnyEnsemble | Iterable[AnyEnsemble],
    max_lags: int | Iterable[int],
    *,
    samples: int | None = None,
    draws: int | None = None,
    random_state: int | None = 0,
    leak_rate: float = 1,
    input_distribution: str = "ones",
    input_scaling: float | Sequence[float] = 1,
) -> pd.DataFrame:
    """The extreme eigenvalues and the dominance ratio, in a row for each ensemble and each longest lag.

    They are exact unless ``samples`` is given. Sampled figures come with columns of standard errors.
    With ``draws``, so many single reservoirs give the columns of `sample_dominance`: its low, median and high.
    The last three arguments are those of `moment_matrix`.

    Examples
    --------
    >>> from echolet.theory import IID
    >>> separation_sweep([IID(10), IID(100)], 3).dominance.round(3).tolist()
    [0.308, 0.255]
    """
    laws = [check_any_ensemble(each) for each in (ensembles if isinstance(ensembles, Iterable) else [ensembles])]
    lags: list[Any] = list(max_lags) if np.iterable(max_lags) else [max_lags]
    cases = [
        (
            law,
            check_reach(check_exact_ensemble(law), lag)
            if samples is None
            else check_integer("max_lag", lag, 0, MAX_LAG),
        )
        for law, lag in itertools.product(laws, lags)
    ]
    if not cases:
        raise ValueError("ensembles or max_lags is empty. Give at least one of each.")
    feed = {"leak_rate": leak_rate, "input_distribution": input_distribution, "input_scaling": input_scaling}
    rows = [_row(law, lag, samples, random_state, **feed) for law, lag in cases]
    if draws is not None:
        for row, (law, lag) in zip(rows, cases, strict=True):
            row |= _single_draws(law, lag, draws, random_state, **feed)
    return pd.DataFrame(rows)
