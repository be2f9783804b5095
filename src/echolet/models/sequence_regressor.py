"""Predicting a number for a whole sequence."""

from typing import Any

import pandas as pd
from sklearn.base import RegressorMixin

from echolet.models import archive
from echolet.models.pooled.model import PooledModel
from echolet.models.pooled.samples import Samples, with_numbers
from echolet.reservoirs.reservoir import Reservoir


@archive.stored("ESNSequenceRegressor")
class ESNSequenceRegressor(RegressorMixin, PooledModel):
    """An echo state network that gives each sequence one number, or several if ``y`` has several columns.

    Its parameters and attributes are those of ``ESNClassifier`` that do not concern classes. A ``readout`` is a
    scikit-learn regressor.

    Examples
    --------
    >>> import numpy as np
    >>> periods = np.linspace(2, 6, 20)
    >>> model = ESNSequenceRegressor().fit([np.sin(np.arange(80) / period) for period in periods], periods)
    >>> model.predict([np.sin(np.arange(80) / 4)]).round(1).tolist()
    [4.0]
    """

    _constant = "mean"

    def __init__(
        self,
        reservoir: Reservoir | None = None,
        *,
        ridge: float | str = "auto",
        scales: int | str = "auto",
        bidirectional: bool = False,
        readout: Any = None,
    ) -> None:
        self.reservoir = reservoir
        self.ridge = ridge
        self.scales = scales
        self.bidirectional = bidirectional
        self.readout = readout

    def predict(self, X: Any) -> Any:
        """A row for each sequence, in the kind of object that ``y`` was."""
        sequences = [table.values for table in self._as_inputs(X, "X")]
        outputs = self._fitted.outputs
        return outputs.wrap(self._fitted.answers(sequences), pd.RangeIndex(len(sequences)) if outputs.names else None)

    def _dataset(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Samples:  # type: ignore[override]
        return with_numbers(X, y, sample_weight)

    def _class_weights(self, data: Samples) -> None:
        return None
