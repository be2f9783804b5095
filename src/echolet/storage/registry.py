"""The classes that a file may hold, by their names in the format."""

import dataclasses
import importlib
from collections.abc import Callable
from typing import Any, TypeVar

from echolet._support.arrays import Layout, Table
from echolet._support.estimator import Estimator
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.holidays import Holidays
from echolet.data.calendars.patterns import Cycle, Months
from echolet.data.dataset import Coding, Dataset
from echolet.engine.driven import DrivenEnsemble, Members
from echolet.engine.ensemble import Member
from echolet.engine.pooled.calibration import ClassCalibration
from echolet.engine.pooled.scales import Scales
from echolet.engine.scaling import Scaling
from echolet.engine.task import Checkpoint, Readout
from echolet.readouts.online import Moments
from echolet.readouts.sklearn import SklearnReadout
from echolet.reservoirs import Reservoir
from echolet.reservoirs.architecture import Architecture
from echolet.reservoirs.functions import Absent
from echolet.reservoirs.reservoir import NoReservoir
from echolet.reservoirs.weights import Weights
from echolet.storage.migrations import FORMAT, migrated

_Class = TypeVar("_Class", bound=type)
CLASSES: dict[str, Any] = {}


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass or an estimator be saved under this name.

    A dataclass's pickle holds that name and its fields, like a file. So it is migrated alike, and its class can move.
    """

    def reduce(self: Any) -> tuple[Any, ...]:
        state = _pickled_fields(self, vars(self)) | {"format": FORMAT}
        if type(self) is not CLASSES[name]:  # a subclass that is never saved
            return object.__new__, (type(self),), state
        return blank, (name, type(self).__module__), state

    def set_state(self: Any, state: dict[str, Any]) -> None:
        fields = migrated(name, state, state.pop("format", 1), CLASSES)
        vars(self).update(_pickled_fields(self, fields))

    def register(kind: _Class) -> _Class:
        other = CLASSES.get(name, kind)
        if (other.__module__, other.__qualname__) != (kind.__module__, kind.__qualname__):
            raise ValueError(f"The name {name!r} is taken by {other.__qualname__}. Choose another.")
        CLASSES[name] = kind
        if not issubclass(kind, Estimator):
            kind.__reduce__, kind.__setstate__ = reduce, set_state  # type: ignore[attr-defined,method-assign,assignment]
        return kind

    return register


def blank(name: str, module: str) -> Any:
    """An instance for a pickle to fill. Pickles name this function, so it stays here."""
    if name not in CLASSES:
        importlib.import_module(module)
    return object.__new__(CLASSES[name])


def _pickled_fields(instance: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Without cached properties. ``also_pickled`` names what a pickle can hold and a file cannot."""
    names = {field.name for field in dataclasses.fields(instance)} | set(getattr(instance, "also_pickled", ()))
    return {name: value for name, value in values.items() if name in names}


# The layers below this one cannot register their own.
for _name, _kind in {
    "NoReservoir": NoReservoir,
    "Reservoir": Reservoir,
    "architecture": Architecture,
    "calendar": Calendar,
    "checkpoint": Checkpoint,
    "class calibration": ClassCalibration,
    "coding": Coding,
    "cycle": Cycle,
    "dataset": Dataset,
    "driven ensemble": DrivenEnsemble,
    "driven members": Members,
    "function": Absent,
    "holidays": Holidays,
    "layout": Layout,
    "member": Member,
    "moments": Moments,
    "months": Months,
    "readout": Readout,
    "scales": Scales,
    "scaling": Scaling,
    "scikit-learn readout": SklearnReadout,  # for its pickles, since no file can hold its estimator
    "table": Table,
    "weights": Weights,
}.items():
    stored(_name)(_kind)
