"""Many series, each with a forecaster of its own."""

from echolet.models.separate.estimator import SeparateForecasters

__all__ = ["SeparateForecasters"]
