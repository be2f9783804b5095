"""What the linear baseline sees: the values themselves."""

import numpy as np

from echolet._arrays import Array
from echolet.models.pooled.samples import Samples

_SEQUENCE_FEATURES, _STEP_FEATURES = 4096, 64


def linear_rows(seen: Samples, data: Samples, rows: Array) -> Array:
    """Each sequence stretched to the median length of those ``seen``, or each step's recent inputs."""
    sequences, channels = data.sequences, data.inputs[0].channels
    if data.per_step:
        age = np.concatenate([np.arange(len(each)) for each in sequences])[rows, None]
        lags = np.arange(max(1, _STEP_FEATURES // channels))
        return np.concatenate(sequences)[rows[:, None] - np.minimum(lags, age)].reshape(len(rows), -1)
    length = min(int(np.median([len(table) for table in seen.inputs])), max(1, _SEQUENCE_FEATURES // channels))

    def stretched(values: Array) -> Array:
        places, steps = np.linspace(0, len(values) - 1, length), np.arange(len(values))
        return np.concatenate([np.interp(places, steps, channel) for channel in values.T])

    return np.array([stretched(sequences[row]) for row in rows])
