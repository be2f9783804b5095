"""Tuned echo state networks in seconds, with an honest test against simple baselines."""

import importlib
from typing import TYPE_CHECKING, Any

from echolet._support.checks import suggestion

__version__ = "0.1.0"

if TYPE_CHECKING:
    from echolet._support.notices import DataWarning
    from echolet.daily import DailyRun, Refit, open_run
    from echolet.data import read_many, read_sequences, read_series
    from echolet.models.forecaster import CalibrationWarning, ESNForecaster, ForecasterStream
    from echolet.models.loading import load
    from echolet.models.notices import ExtrapolationWarning, ShortHistoryWarning
    from echolet.models.panel import ESNPanelForecaster
    from echolet.models.regressor import ESNRegressor, RegressorStream, from_reservoirpy, to_reservoirpy
    from echolet.models.separate import SeparateForecasters
    from echolet.models.sequences import ESNClassifier, ESNSequenceRegressor, SequenceStream
    from echolet.models.simulator import ESNSimulator, SimulatorStream
    from echolet.models.statsforecast import StatsForecastESN
    from echolet.reservoirs import Reservoir, ReservoirStream
    from echolet.search import AllFailedError, backtest, compare, load_run, minimize, tune, tune_many

__all__ = [
    "AllFailedError", "CalibrationWarning", "DailyRun", "DataWarning", "ESNClassifier", "ESNForecaster",
    "ESNPanelForecaster", "ESNRegressor", "ESNSequenceRegressor", "ESNSimulator", "ExtrapolationWarning",
    "ForecasterStream", "Refit", "RegressorStream", "Reservoir", "ReservoirStream", "SeparateForecasters",
    "SequenceStream", "ShortHistoryWarning", "SimulatorStream", "StatsForecastESN", "backtest", "compare",
    "from_reservoirpy", "load", "load_run", "minimize", "open_run", "read_many", "read_sequences", "read_series",
    "to_reservoirpy", "tune", "tune_many",
]  # fmt: skip

# Each name is imported at its first use: numba and scikit-learn take seconds, which `echolet --help` should not.
_HOMES = {
    "daily": ("DailyRun", "Refit", "open_run"),
    "data": ("read_many", "read_sequences", "read_series"),
    "models.forecaster": ("CalibrationWarning", "ESNForecaster", "ForecasterStream"),
    "models.loading": ("load",),
    "_support.notices": ("DataWarning",),
    "models.notices": ("ExtrapolationWarning", "ShortHistoryWarning"),
    "models.panel": ("ESNPanelForecaster",),
    "models.regressor": ("ESNRegressor", "RegressorStream", "from_reservoirpy", "to_reservoirpy"),
    "models.separate": ("SeparateForecasters",),
    "models.sequences": ("ESNClassifier", "ESNSequenceRegressor", "SequenceStream"),
    "models.simulator": ("ESNSimulator", "SimulatorStream"),
    "models.statsforecast": ("StatsForecastESN",),
    "reservoirs": ("Reservoir", "ReservoirStream"),
    "search": ("AllFailedError", "backtest", "compare", "load_run", "minimize", "tune", "tune_many"),
}
_SUBPACKAGES = ("data", "diagnostics", "report", "search", "theory")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"echolet.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"echolet.{home}"), name)
    raise AttributeError(f"echolet has no attribute {name!r}. {suggestion(name, __all__)}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]
