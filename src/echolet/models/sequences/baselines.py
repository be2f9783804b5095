"""What a model of sequences has to beat."""

import numpy as np

from echolet._support.arrays import Array
from echolet.engine.plan import ANY_RIDGE
from echolet.engine.pooled.plan import PooledTask
from echolet.models.sequences.samples import Samples
from echolet.models.sequences.task import pooled_plan

# The most values that the linear baseline sees, over all channels.
_SEQUENCE_FEATURES = 4096
_STEP_FEATURES = 64


def baselines(task: PooledTask, seen: Samples, data: Samples, times: Array) -> dict[str, Array]:
    """``task`` holds the rows that were ``seen``."""
    rows = _linear_rows(seen, data, task.usable)
    readout, _, calibration = pooled_plan(seen, task).fit_rows(rows, ANY_RIDGE)
    linear = readout(_linear_rows(seen, data, times))
    constant = np.average(task.truth, axis=0, weights=task.weights)
    if calibration:  # no class is ruled out, not even one that was never seen
        constant = (len(rows) * constant + 1 / len(constant)) / (len(rows) + 1)
        linear = calibration(linear)
    return {
        "majority class" if calibration else "mean": np.tile(constant, (len(times), 1, 1)),
        "ridge on recent inputs" if seen.per_step else "ridge on the raw values": linear[:, None],
    }


def _linear_rows(seen: Samples, data: Samples, rows: Array) -> Array:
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
