"""What a recursive forecaster does on its own: how long it stays true, its climate, and its Lyapunov spectrum."""

import os
from typing import Any

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_flag, check_integer, check_number
from echolet._support.notices import DataWarning, warn
from echolet._support.threads import one_blas_thread
from echolet.models.protocols import FreeRunner, Tunable
from echolet.validation.climate import Climate
from echolet.validation.runs import THRESHOLD, valid_steps

_MOST_STEPS = 10_000_000
_FEWEST_STEPS = 32
_FEWEST_FOR_ERRORS = 200  # steps, so that a block of the run has ten
_USUAL_STEPS = 5000  # the longest forecast of a valid time, unless given


def free_runner(model: Any) -> FreeRunner:
    if isinstance(model, str | os.PathLike):
        from echolet.models.loading import load  # every kind of model, which a report does not need

        model = load(model)
    fitted = model.fitted_ if isinstance(model, Tunable) else None  # type: ignore[attr-defined]
    if not isinstance(fitted, FreeRunner):
        raise ValueError(f"model is a {type(model).__name__}. Pass a fitted recursive ESNForecaster, or its path.")
    return fitted


def valid_time(
    model: Any,
    data: Any,
    X: Any = None,
    *,
    origins: int = 20,
    steps: int | None = None,
    threshold: float = THRESHOLD,
) -> Array:
    """For each of some origins in ``data``, the steps for which the forecast stays close to what followed.

    Multiply by the largest Lyapunov exponent a step for Lyapunov times.

    Parameters
    ----------
    model : a fitted recursive ESNForecaster, or its path
    data, X
        A series that the model was not fitted on, and any covariates. Its first rows only warm the reservoir.
    origins : int
        How many, spread evenly.
    steps : int, optional
        The length of each forecast. Unless given, half of the data, and at most 5,000.
    threshold : float
        Of the root mean square over the channels of the error, in deviations of the training data.
    """
    fitted = free_runner(model)
    series = fitted.as_history(data, X)
    values, first = series.targets[0].values, min(fitted.washout, len(series) // 4)
    if len(values) < 4:
        raise ValueError(f"data has {len(values)} steps, too few for a history and a forecast.")
    steps = min(len(values) // 2, _USUAL_STEPS) if steps is None else steps
    steps = check_integer("steps", steps, 1, len(values) - 1 - first)
    times = np.unique(
        np.linspace(first, len(values) - 1 - steps, check_integer("origins", origins, 1)).astype(np.int64)
    )
    truth, size = values[times[:, None] + np.arange(1, steps + 1)], np.nanstd(fitted.data.targets[0].values, axis=0)
    limit = check_number("threshold", threshold, 0, above=True)
    found = valid_steps(truth, fitted.free_runs(series, times, steps), size, limit)
    if 2 * np.count_nonzero(found == steps) >= len(found):
        warn(f"Most forecasts were valid for all {steps:,} steps, so the valid time is longer than that.", DataWarning)
    return found


def climate(model: Any, data: Any = None, X: Any = None, *, steps: int | None = None) -> Climate:
    """Compare long free runs with ``data``, or with the training series. They start from its later half.

    There are 16 runs, or fewer of a field. Unless given, each has 10,000 steps, or 2,000 with neighbours or physics.
    Past the end of ``X``, its last values hold.
    """
    fitted = free_runner(model)
    steps = None if steps is None else check_integer("steps", steps, _FEWEST_STEPS, _MOST_STEPS // 100)
    return fitted.climate_beside(fitted.as_history(data, X), steps)


def lyapunov_spectrum(
    model: Any,
    data: Any = None,
    X: Any = None,
    *,
    count: int | None = None,
    steps: int = 10_000,
    random_state: int | None = 0,
    errors: bool = False,
) -> Array | tuple[Array, Array]:
    """The largest Lyapunov exponents of a recursive forecaster's closed loop, per step, from its exact Jacobians.

    Parameters
    ----------
    model : a fitted recursive ESNForecaster, or its path
    data, X
        The history that the free run starts from, unless it is the training series. Covariates hold their last values.
    count : int, optional
        How many. Unless given, one for each channel.
    steps : int
        That they are averaged over.
    random_state : int or None
        Seeds the first directions.
    errors : bool
        Return the exponents and their standard errors. Those are of this model's exponents, and leave out how far the
        model is from the system.

    Examples
    --------
    >>> from echolet import ESNForecaster, Reservoir, data
    >>> model = ESNForecaster(Reservoir(0, delays=1), strategy="recursive").fit(data.henon(500))
    >>> round(float(lyapunov_spectrum(model, steps=2000).sum()), 3)  # the logarithm of 0.3
    -1.204
    """
    fitted, fewest = free_runner(model), _FEWEST_FOR_ERRORS if check_flag("errors", errors) else 1
    steps = check_integer("steps", steps, fewest, _MOST_STEPS)
    count = None if count is None else check_integer("count", count, 1)
    with one_blas_thread():
        exponents, deviations = fitted.lyapunov_spectrum(fitted.as_history(data, X), count, steps, random_state)
    return (exponents, deviations) if errors else exponents


def kaplan_yorke_dimension(exponents: Any) -> float:
    """The dimension of the attractor: the number of the largest exponents, with a fraction, whose sum is zero.

    Examples
    --------
    >>> round(kaplan_yorke_dimension([0.9056, 0, -14.572]), 3)
    2.062
    """
    falling = np.sort(np.ravel(np.asarray(exponents, float)))[::-1]
    sums = np.cumsum(falling)
    if not len(sums) or not sums[-1] < 0:
        raise ValueError("The exponents must have a negative sum. Ask lyapunov_spectrum for a larger count.")
    whole = int(np.argmax(sums < 0))
    return float(whole + sums[whole - 1] / -falling[whole]) if whole else 0.0
