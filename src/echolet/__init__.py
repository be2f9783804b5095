"""Tuned echo state networks in seconds, with an honest test against simple baselines."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from echolet.data import read_sequences, read_series
    from echolet.models.classifier import ESNClassifier
    from echolet.models.forecaster import ESNForecaster
    from echolet.models.forecasting.intervals import CalibrationWarning
    from echolet.models.loading import load
    from echolet.models.regression.converting import from_reservoirpy, to_reservoirpy
    from echolet.models.regressor import ESNRegressor
    from echolet.models.sequence_regressor import ESNSequenceRegressor
    from echolet.reservoirs.reservoir import Reservoir
    from echolet.search import backtest, load_run, tune, tune_many

__all__ = [
    "CalibrationWarning",
    "ESNClassifier",
    "ESNForecaster",
    "ESNRegressor",
    "ESNSequenceRegressor",
    "Reservoir",
    "backtest",
    "from_reservoirpy",
    "load",
    "load_run",
    "read_sequences",
    "read_series",
    "to_reservoirpy",
    "tune",
    "tune_many",
]

# Each name is imported at its first use: numba and scikit-learn take seconds, which `echolet --help` should not.
_HOMES = {
    "CalibrationWarning": "models.forecasting.intervals",
    "ESNClassifier": "models.classifier",
    "ESNForecaster": "models.forecaster",
    "ESNRegressor": "models.regressor",
    "ESNSequenceRegressor": "models.sequence_regressor",
    "Reservoir": "reservoirs.reservoir",
    "backtest": "search",
    "from_reservoirpy": "models.regression.converting",
    "load": "models.loading",
    "load_run": "search",
    "read_sequences": "data",
    "read_series": "data",
    "to_reservoirpy": "models.regression.converting",
    "tune": "search",
    "tune_many": "search",
}
_SUBPACKAGES = ("data", "diagnostics", "report", "search", "theory")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"echolet.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"echolet.{_HOMES[name]}"), name)
    from echolet._checks import suggestion

    raise AttributeError(f"echolet has no attribute {name!r}. {suggestion(name, __all__)}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
