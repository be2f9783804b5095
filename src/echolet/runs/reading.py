"""Reading a run from its folder."""

import json
import math
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from echolet._support.files import PathLike
from echolet._support.run_files import (
    LATEST_FILE,
    MANY_FILE,
    MODEL_FILE,
    RUN_FILE,
    current,
)
from echolet.evaluation.comparison import Comparison
from echolet.reservoirs.functions import Functions
from echolet.runs.database import Database
from echolet.runs.ending import CONVERGED
from echolet.runs.record import RunRecord
from echolet.runs.space import restored
from echolet.runs.stages import NAMES, pending

_Record = TypeVar("_Record", bound=RunRecord)


def read_run(path: PathLike, kind: type[_Record], functions: Functions | None = None) -> _Record:
    from echolet.models.loading import read_model  # every kind of model, which a search does not need

    folder = current(Path(path))
    if (folder / MANY_FILE).is_file():
        raise ValueError(f"{folder} holds many series. Name one's own folder, as its summary.csv lists them.")
    if not (folder / RUN_FILE).is_file():
        raise ValueError(f"{folder} is not a run folder: it holds no {RUN_FILE}.")
    with closing(Database(folder / RUN_FILE)) as store:
        if (setup := store.fact("setup")) and setup.aims:
            return objective_record(store, kind)
        stages, changes = store.fact("stages", []), store.fact("changes", {})  # first, so that their trials are there
        trials, choice = store.trials(), store.fact("choice")
        ending = store.fact("ending", CONVERGED)  # nothing is said of a run that did not record it
    if setup is None:
        raise ValueError(f"The run in {folder} has not begun.")
    if choice is None or choice[3] != len(trials):
        result = kind(setup, trials, {}, math.nan, None, lambda: None, stages, pending(stages, changes))
    else:
        model = read_model(folder / MODEL_FILE, functions or Functions())
        result = kind(setup, trials, choice[0], choice[1], model, lambda: choice[2], stages, ending=ending)
    result.series = _series_of(folder.resolve())
    whole_run = folder if result.series is None else folder.resolve().parent.parent
    result._outdated = (whole_run / LATEST_FILE).exists()
    return result


def objective_record(store: Database, kind: type[_Record]) -> _Record:
    """Its choice is that of the guided method, or else the best trial so far that keeps the limits."""
    setup, stages, changes = store.fact("setup"), store.fact("stages", []), store.fact("changes", {})
    record = kind(setup, store.trials(), {}, math.nan, None, lambda: None, stages, pending(stages, changes))
    if setup.method == "guided":
        chosen = stages[-1].chosen if len(stages) == len(NAMES) else None
    else:
        chosen = None if (allowed := record.contenders()).empty else int(allowed.loss.idxmin())
    if chosen is not None:
        record.best_params = restored(store.params(chosen), setup.space, *changes.values())
        record.best_loss = float(record.trials.loss[chosen])
    return record


def read_comparison(folder: Path) -> Comparison | None:
    """The test of a finished run, without its trials and its model."""
    with closing(Database(folder / RUN_FILE)) as store:
        return choice[2] if (choice := store.fact("choice")) else None


def _series_of(folder: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, AttributeError, TypeError):  # it is not part of many
        places = json.loads((folder.parent.parent / MANY_FILE).read_bytes())["series"]
        return next((id for id, place in places.items() if place == folder.name), None)
    return None
