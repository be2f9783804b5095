"""The forecaster: a series from its own past."""

from echolet.models.forecaster.calibration import CalibrationWarning
from echolet.models.forecaster.estimator import ESNForecaster

__all__ = ["CalibrationWarning", "ESNForecaster"]
