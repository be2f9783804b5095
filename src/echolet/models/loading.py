"""Opening a saved model."""

from pathlib import Path
from typing import Any

from echolet._support.files import PathLike
from echolet.models.forecaster.estimator import ESNForecaster
from echolet.models.panel.estimator import ESNPanelForecaster
from echolet.models.regressor.estimator import ESNRegressor
from echolet.models.regressor.stream import RegressorStream, StreamState
from echolet.models.sequences.base import PooledModel
from echolet.models.simulator.estimator import ESNSimulator
from echolet.storage import archive

MODEL_FILE = "model.echolet"


def load(path: PathLike) -> Any:
    """The model or the stream in a file written by ``save``, or the chosen model of a run folder.

    Raises
    ------
    ValueError
        If the file is absent, damaged, or from a newer Echolet.
    """
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else path
    model = archive.read(file)
    if isinstance(model, StreamState):
        return RegressorStream(model)
    if (
        not isinstance(model, ESNRegressor | ESNForecaster | ESNPanelForecaster | ESNSimulator | PooledModel)
        or not model.__sklearn_is_fitted__()
    ):
        raise ValueError(f"{file} holds no fitted model.")
    return model
