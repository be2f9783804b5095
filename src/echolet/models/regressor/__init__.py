"""The regressor: a target at each step from an input series."""

from echolet.models.regressor.conversion import from_reservoirpy, to_reservoirpy
from echolet.models.regressor.estimator import EXPECTED_FAILED_CHECKS, ESNRegressor
from echolet.models.regressor.stream import RegressorStream

__all__ = ["EXPECTED_FAILED_CHECKS", "ESNRegressor", "RegressorStream", "from_reservoirpy", "to_reservoirpy"]
