"""Series to work on: files, bundled measurements and generators."""

from echolet.data.generators import henon, lorenz, mackey_glass, narma, rossler
from echolet.data.reader import read_series
from echolet.data.sequences import read_sequences

__all__ = ["henon", "lorenz", "mackey_glass", "narma", "read_sequences", "read_series", "rossler"]
