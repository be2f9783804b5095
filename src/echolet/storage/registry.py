"""The classes that a file may hold, by their names in the format."""

from collections.abc import Callable
from typing import Any, TypeVar

from echolet._support.arrays import Layout, Table
from echolet._support.estimator import Estimator
from echolet.data.calendars.calendar import Calendar
from echolet.data.calendars.holidays import Holidays
from echolet.data.calendars.patterns import Cycle, Months
from echolet.engine.ensemble import Member
from echolet.engine.pooled.calibration import ClassCalibration
from echolet.engine.pooled.scales import Scales
from echolet.engine.scaling import Scaling
from echolet.engine.task import Checkpoint, Readout
from echolet.readouts.online import Moments
from echolet.readouts.sklearn import SklearnReadout
from echolet.reservoirs import Reservoir
from echolet.reservoirs.architecture import Architecture
from echolet.reservoirs.reservoir import NoReservoir
from echolet.reservoirs.weights import Weights
from echolet.storage.migrations import FORMAT, migrated

_Class = TypeVar("_Class", bound=type)
CLASSES: dict[str, Any] = {}


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass or an estimator be saved under this name. A dataclass's pickles are migrated as files are."""

    def get_state(self: Any) -> dict[str, Any]:
        return vars(self) | {"format": FORMAT}

    def set_state(self: Any, state: dict[str, Any]) -> None:
        vars(self).update(migrated(name, state, state.pop("format", 1), CLASSES))

    def register(kind: _Class) -> _Class:
        CLASSES[name] = kind
        if not issubclass(kind, Estimator):
            kind.__getstate__, kind.__setstate__ = get_state, set_state  # type: ignore[attr-defined,method-assign,assignment]
        return kind

    return register


# The layers below this one cannot register their own.
for _name, _kind in {
    "NoReservoir": NoReservoir,
    "Reservoir": Reservoir,
    "architecture": Architecture,
    "calendar": Calendar,
    "checkpoint": Checkpoint,
    "class calibration": ClassCalibration,
    "cycle": Cycle,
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
