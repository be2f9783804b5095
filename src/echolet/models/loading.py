"""Opening a saved model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from echolet._support.files import PathLike
from echolet._support.run_files import LATEST_FILE, MODEL_FILE, current
from echolet.models.forecaster.estimator import ESNForecaster
from echolet.models.panel.estimator import ESNPanelForecaster
from echolet.models.regressor.estimator import ESNRegressor
from echolet.models.regressor.stream import RegressorStream, StreamState
from echolet.models.separate import SeparateForecasters
from echolet.models.sequences.base import PooledModel
from echolet.models.simulator.estimator import ESNSimulator
from echolet.reservoirs.functions import OF_A_RESERVOIR, Function, Functions
from echolet.storage import archive
from echolet.storage.registry import stored

_MODELS = ESNRegressor, ESNForecaster, ESNPanelForecaster, ESNSimulator, PooledModel, SeparateForecasters


@stored("latest")
@dataclass(frozen=True)
class Latest:
    """A run's model in daily use."""

    model: Any
    tables: tuple[str, ...] = ()  # a digest of each that it has read


def load(
    path: PathLike,
    *,
    physics: Function = None,
    node: Function = None,
    activation: Function = None,
    topology: Function = None,
) -> Any:
    """The model or the stream in a file written by ``save``, or a run folder's model as it stands after any updates.

    A file holds no code, so a model that was fitted with ``physics``, a ``node`` or an ``activation`` of your own
    needs the same function again. It needs a function that was its ``topology`` only to be fitted again.

    Raises
    ------
    ValueError
        If the file is absent, damaged, or from a newer Echolet.
    """
    return read_model(path, Functions(physics, node, activation, topology, required=True))


def read_model(path: PathLike, functions: Functions) -> Any:
    if Path(path).is_dir():
        folder = current(Path(path))
        path = folder / (LATEST_FILE if (folder / LATEST_FILE).exists() else MODEL_FILE)
    model = archive.read(path, functions)
    if isinstance(model, StreamState):
        _check_taken(functions, model.model, path)
        return RegressorStream(model)
    return _checked(model.model if isinstance(model, Latest) else model, path, functions)


def read_latest(folder: Path, functions: Functions) -> Latest:
    if not isinstance(latest := archive.read(folder / LATEST_FILE, functions), Latest):
        raise ValueError(f"{folder / LATEST_FILE} was not written by an update.")
    _checked(latest.model, folder / LATEST_FILE, functions)
    return latest


def _check_taken(functions: Functions, model: Any, file: PathLike) -> None:
    for name in OF_A_RESERVOIR:
        if getattr(functions, name) is not None and not callable(getattr(model.reservoir, name, None)):
            raise ValueError(f"{name} was given, but the model in {file} was fitted with no {name} of your own.")


def _checked(model: Any, file: PathLike, functions: Functions) -> Any:
    physics, complete = functions.physics, functions.required
    if not isinstance(model, _MODELS) or not model.__sklearn_is_fitted__():
        raise ValueError(f"{file} holds no fitted model.")
    _check_taken(functions, model.fitted_.untuned if isinstance(model, SeparateForecasters) else model, file)
    if isinstance(model, ESNForecaster):
        model._give_physics(physics, required=complete)
    elif isinstance(model, SeparateForecasters):
        for own in model.models_.values():
            own._give_physics(physics, required=complete)
        model.fitted_.untuned.physics = physics
    elif physics is not None:
        raise ValueError(f"physics was given, but {file} holds an {type(model).__name__}, which takes none.")
    return model
