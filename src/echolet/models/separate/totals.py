"""The total of separate series, whose errors move together as far as they have done."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from echolet._support.arrays import Array
from echolet.forecasting.forecast import Wanted, column_names
from echolet.models.forecaster.fitted import ForecasterFit
from echolet.models.tables import forecast_frame
from echolet.validation.quantiles import edges

_PATHS = 1000
_JUDGED_SERIES, _JUDGED_ROWS = 100, 200  # whose latest errors show that


def total(
    fits: Mapping[Any, ForecasterFit], steps: int | None, level: float, quantiles: Sequence[float]
) -> pd.DataFrame:
    """As a file holds a forecast. The series' paths are joined by a Gaussian copula with one common factor."""
    random, levels = np.random.default_rng(0), np.append(edges(level), quantiles)
    share, common = _common_share(list(fits.values())[:_JUDGED_SERIES]), random.standard_normal(_PATHS)
    first = next(iter(fits.values()))
    times, points, paths = None, np.zeros(1), np.zeros(1)
    for id, fit in fits.items():
        try:
            forecast = fit.issue(fit.latest, steps, Wanted(paths=_PATHS))
        except ValueError as error:
            raise ValueError(f"The total would lack {id!r}. {error}") from None
        if times is not None and not forecast.times.equals(times):
            raise ValueError(f"The series have no total, since {id!r} is forecast for other times than the first.")
        scores = np.sqrt(share) * common + np.sqrt(1 - share) * random.standard_normal(_PATHS)
        times, points = forecast.times, points + forecast.points
        paths = paths + np.sort(forecast.paths)[..., scores.argsort().argsort()]
    values = np.dstack([points, np.moveaxis(np.quantile(paths, levels, axis=-1), 0, -1)])
    frame = forecast_frame(first.latest, values[..., 0])
    names = [name for target in frame for name in column_names(target, level, quantiles)]
    return pd.DataFrame(values.reshape(len(values), -1), frame.index, names)


def _common_share(fits: list[ForecasterFit]) -> float:
    """The mean correlation between two series' errors one step ahead. They all end at one time."""

    def latest_errors(fit: ForecasterFit) -> Array:
        return (fit.latest.targets[0].values - fit.fitted_values(fit.latest))[::-1][:_JUDGED_ROWS, 0]

    correlations = pd.DataFrame(map(latest_errors, fits)).T.corr().to_numpy()
    pairs = pd.Series(correlations[np.triu_indices(len(fits), 1)])
    return float(np.clip(np.nan_to_num(pairs.mean()), 0, 1))
