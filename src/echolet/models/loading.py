"""Opening a saved model."""

from pathlib import Path

from echolet._files import PathLike
from echolet.models import archive
from echolet.models.forecaster import ESNForecaster
from echolet.models.regressor import ESNRegressor

MODEL_FILE = "model.echolet"


def load(path: PathLike) -> ESNRegressor | ESNForecaster:
    """The model in a file written by ``save``, or the chosen model of a run folder.

    Raises
    ------
    ValueError
        If the file is absent, damaged, or from a newer Echolet.
    """
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else path
    model = archive.read(file)
    if not isinstance(model, ESNRegressor | ESNForecaster) or not model.__sklearn_is_fitted__():
        raise ValueError(f"{file} holds no fitted model.")
    return model
