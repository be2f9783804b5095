"""The classifier and the sequence regressor, whose readouts see statistics of the states."""

from echolet.models.sequences.classifier import ESNClassifier
from echolet.models.sequences.regressor import ESNSequenceRegressor
from echolet.models.sequences.stream import SequenceStream

__all__ = ["ESNClassifier", "ESNSequenceRegressor", "SequenceStream"]
