"""Where a regressor is tested, and what its linear baseline sees."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from echolet._arrays import Array, as_table
from echolet.models.dataset import Dataset
from echolet.models.regression.data import replaced

_FEATURES = 64  # recent inputs that the linear baseline sees, over all channels


def warm(data: Dataset, washout: int) -> Array:
    """Marks the rows past the washout, of which a short sequence loses only half its length."""
    return np.concatenate([np.arange(len(table)) >= min(washout, len(table) // 2) for table in data.targets])


def with_recent_inputs(data: Dataset, seen: Dataset) -> Dataset:
    """Each row of inputs with those before it, as many as a fit on ``seen`` can afford."""
    lags = max(1, min(_FEATURES // seen.inputs[0].channels, len(seen) // 10))
    padded = (np.pad(table.values, ((lags - 1, 0), (0, 0)), mode="edge") for table in data.inputs)
    windows = (sliding_window_view(values, lags, axis=0) for values in padded)
    return replaced(data, data.targets, tuple(as_table(w.reshape(len(w), -1), "X") for w in windows))
