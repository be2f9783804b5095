"""Opening a saved model."""

from pathlib import Path
from typing import Any

from echolet._files import PathLike
from echolet.models import archive
from echolet.models.classifier import ESNClassifier
from echolet.models.forecaster import ESNForecaster
from echolet.models.regression.streaming import Progress, RegressorStream
from echolet.models.regressor import ESNRegressor
from echolet.models.sequence_regressor import ESNSequenceRegressor

_Model = ESNRegressor | ESNForecaster | ESNClassifier | ESNSequenceRegressor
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
    if isinstance(model, Progress):
        return RegressorStream(model)
    if not isinstance(model, _Model) or not model.__sklearn_is_fitted__():
        raise ValueError(f"{file} holds no fitted model.")
    return model
