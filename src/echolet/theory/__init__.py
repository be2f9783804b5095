"""How well random linear reservoirs keep different inputs apart, computed exactly."""

from echolet.theory.ensembles import IID, Scalar, Symmetric
from echolet.theory.moments import MomentMatrix, expected_squared_distance, moment_matrix

__all__ = ["IID", "MomentMatrix", "Scalar", "Symmetric", "expected_squared_distance", "moment_matrix"]
