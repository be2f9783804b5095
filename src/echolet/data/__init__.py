"""Series to work on: files, bundled measurements and generators."""

from echolet.data.fields import kuramoto_sivashinsky, lorenz96
from echolet.data.generators import henon, lorenz, mackey_glass, narma, rossler
from echolet.data.reading.long import read_many
from echolet.data.reading.reader import read_series
from echolet.data.reading.sequences import read_sequences

__all__ = [
    "henon", "kuramoto_sivashinsky", "lorenz", "lorenz96", "mackey_glass", "narma", "read_many", "read_sequences",
    "read_series", "rossler",
]  # fmt: skip
