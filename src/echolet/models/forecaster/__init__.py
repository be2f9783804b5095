"""The forecaster: a series from its own past."""

from echolet.models.forecaster.estimator import ESNForecaster
from echolet.models.forecaster.intervals import CalibrationWarning

__all__ = ["CalibrationWarning", "ESNForecaster"]
