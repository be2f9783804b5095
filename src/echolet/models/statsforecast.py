"""The forecaster as one of StatsForecast's models."""

import copy
from typing import Any, Self

import numpy as np

from echolet._support.arrays import Array
from echolet._support.checks import check_names
from echolet._support.estimator import parameter_names
from echolet.models.forecaster import ESNForecaster

Answer = dict[str, Array]


class StatsForecastESN:
    """For the list of ``models`` that ``statsforecast.StatsForecast`` takes. Its covariates all count as known ahead.

    StatsForecast names the horizon only when it predicts, so that is when the forecaster is fitted.

    Parameters
    ----------
    season_length : int, optional
        Unless given, the periods are found from the values.
    alias : str
        The name of its column.
    **params
        Further ones of ``ESNForecaster``.
    """

    uses_exog = True

    def __init__(self, season_length: int | None = None, alias: str = "ESN", **params: Any) -> None:
        check_names(params, set(parameter_names(ESNForecaster)) - {"horizon", "future"}, type(self).__name__)
        self.alias = alias
        self.params = params if season_length is None else {"period": season_length} | params

    def __repr__(self) -> str:
        return self.alias

    def new(self) -> Self:
        return copy.copy(self)

    def fit(self, y: Array, X: Array | None = None) -> Self:
        """Keep the series and its covariates, to be fitted on once a horizon is asked for."""
        self._data = np.asarray(y, float), X
        self._by_horizon: dict[int, ESNForecaster] = {}
        return self

    def predict(self, h: int, X: Array | None = None, level: list[float] | None = None) -> Answer:
        """The ``h`` steps after the series as "mean", and bounds such as "lo-90" for each ``level`` in per cent.

        ``X`` holds the covariates of those steps.
        """
        return self.forward(self._data[0], h, self._data[1], X, level)

    def predict_in_sample(self, level: list[float] | None = None) -> Answer:
        """Each row's forecast from the row before, as "fitted"."""
        return _fitted(self._model(next(iter(self._by_horizon), 1)), *self._data, level)

    def forecast(
        self,
        y: Array,
        h: int,
        X: Array | None = None,
        X_future: Array | None = None,
        level: list[float] | None = None,
        fitted: bool = False,
    ) -> Answer:
        """Fit and predict in one call, and keep nothing. With ``fitted``, the fitted values come too."""
        return self.new().fit(y, X).forward(y, h, X, X_future, level, fitted)

    def forward(
        self,
        y: Array,
        h: int,
        X: Array | None = None,
        X_future: Array | None = None,
        level: list[float] | None = None,
        fitted: bool = False,
    ) -> Answer:
        """The model of the last ``fit``, after another history."""
        model, y = self._model(h), np.asarray(y, float)
        given: dict[str, Any] = {"history": y, "X": X if X is None or X_future is None else np.vstack([X, X_future])}
        answer = {"mean": model.forecast(**given)}
        bounds = {each: model.forecast_interval(level=each / 100, **given) for each in sorted(level or ())}
        answer |= {f"lo-{each}": bounds[each][0] for each in reversed(bounds)}
        answer |= {f"hi-{each}": bounds[each][1] for each in bounds}
        return answer | _fitted(model, y, X, level) if fitted else answer

    def _model(self, horizon: int) -> ESNForecaster:
        if horizon not in self._by_horizon:
            y, X = self._data
            future = None if X is None else list(range(X.shape[1]))
            self._by_horizon[horizon] = ESNForecaster(horizon=horizon, future=future, **self.params).fit(y, X)
        return self._by_horizon[horizon]


def _fitted(model: ESNForecaster, y: Array, X: Array | None, level: list[float] | None) -> Answer:
    """With bounds from the quantiles of the residuals. Rows that the model left out at the start are NaN."""
    own = model.fitted_.fitted_values(model.fitted_.as_history(y, X))[:, 0]
    values = np.pad(own, (len(y) - len(own), 0), constant_values=np.nan)
    answer, levels = {"fitted": values}, sorted(level or ())
    for side, sign, order in ("lo", -1, levels[::-1]), ("hi", 1, levels):
        answer |= {
            f"fitted-{side}-{each}": values + np.nanquantile(y - values, 0.5 + sign * each / 200) for each in order
        }
    return answer
