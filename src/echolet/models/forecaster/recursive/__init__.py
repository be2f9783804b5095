"""The recursive strategy: a readout of the next step, fed its own predictions."""

from echolet.models.forecaster.recursive.embedding import Embedding
from echolet.models.forecaster.recursive.predictor import RecursivePredictor

__all__ = ["Embedding", "RecursivePredictor"]
