"""The panel forecaster: many series with shared reservoirs and readouts."""

from echolet.models.panel.estimator import ESNPanelForecaster

__all__ = ["ESNPanelForecaster"]
