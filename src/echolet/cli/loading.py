"""Opening the model that a command names."""

from pathlib import Path
from typing import Any

from echolet.cli.reader import Reader
from echolet.cli.startup import importing
from echolet.cli.terminal import tell


def load_model(run: Path | str) -> Any:
    with importing():
        from echolet._support.run_files import LATEST_FILE, MODEL_FILE, current
        from echolet.models.loading import load
        from echolet.search.folder import unfinished

    place = current(Path(run))
    if (place / LATEST_FILE).exists():  # no search can be under way
        return load(place)
    try:
        notice, which = unfinished(Path(run)), "earlier run's"
    except ValueError as damage:  # to the trials, which the model does not need
        notice, which = str(damage), "saved"
    if notice:
        if not (place / MODEL_FILE).exists():
            raise ValueError(notice)
        tell(f"Using the {which} model. {notice}")
    return load(place)


def load_forecaster(run: Path, data: str | None = None, read: Reader | None = None) -> Any:
    """Of one series or of many, after it has read the file ``data``. Nothing is stored."""
    with importing():
        from echolet._support.run_files import LATEST_FILE
        from echolet.models.running import DailyUse
        from echolet.search.many_folder import ManyFolder, holds_many

    if holds_many(run) and not (run / LATEST_FILE).exists():
        folder = ManyFolder(run)
        if notice := folder.unfinished():
            tell(f"Using the models that there are. {notice}")
        for id, reason in folder.left_out().items():
            tell(f"Left out {id!r}: It has not been tuned. {reason}")
        model = folder.model()
    elif not isinstance(getattr(model := load_model(run), "fitted_", None), DailyUse):
        raise ValueError(f"{run} holds a model that does not forecast. Use: echolet predict {run} DATA")
    if data is not None and read is not None:
        model.fitted_, notices = model.fitted_.with_table(read.for_model(data, model.fitted_), cut=True)
        for notice in notices:
            tell(notice)
    return model
