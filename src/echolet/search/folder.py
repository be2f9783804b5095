"""The folder of a run: beginning or resuming it, and the files that it holds."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import filelock

from echolet._support.files import PathLike, write_bytes, write_text
from echolet._support.run_files import (
    BEGINNING_FILE,
    DRAFT_FOLDER,
    FORECAST_FILE,
    MANY_FILE,
    MODEL_FILE,
    OUTPUTS,
    RUN_FILE,
    RUN_FILES,
    SUMMARY_FILE,
    current,
    forecast_record,
)
from echolet._support.table_files import write_table
from echolet.forecasting.series.history import MissingFutureError
from echolet.models.running import DailyUse
from echolet.reservoirs.functions import Function, Functions
from echolet.runs.database import Database
from echolet.runs.reading import read_run
from echolet.runs.setup import Setup
from echolet.runs.stages import Stage
from echolet.search.guided.ranges import as_facts
from echolet.search.replacement import check_not_in_daily_use, drafting, locked
from echolet.search.result import SearchResult
from echolet.search.sameness import AFRESH, AnotherRunError, check_same, differences
from echolet.search.store import Store
from echolet.storage.migrations import FORMAT


@contextmanager
def open_run(folder: Path | None, setup: Setup, overwrite: bool) -> Iterator[tuple[Store, Path | None]]:
    """The store of a new run, or of the same run begun earlier, and where to write its files.

    The folder is this process's alone until the block ends. An old run stays in it until the block has ended well.
    """
    if folder is None:
        with closing(Store(None)) as store:
            yield store, None
        return
    with locked(folder):
        check_not_in_daily_use(folder)
        if (folder / MANY_FILE).exists():
            raise ValueError(f"{folder} holds a run of many series. Use another folder.")
        if overwrite:
            replaces = any((folder / name).exists() for name in RUN_FILES)
        else:
            replaces = is_same_run(stored_setup(folder / DRAFT_FOLDER), setup)
        if not replaces and not (folder / RUN_FILE).exists() and (there := outputs(folder)):
            raise ValueError(f"{folder} holds {there[0]} but no run to resume. {AFRESH}")
        with drafting(folder, overwrite) if replaces else nullcontext(folder) as place:
            with closing(Store(place / RUN_FILE)) as store, AnotherRunError.naming(folder):
                if earlier := store.fact("setup"):
                    check_same(earlier.identity, setup.identity)
                else:
                    store.set_facts(setup=setup)
                yield store, place
            if replaces and not setup.aims and not (place / MODEL_FILE).exists():
                _keep_the_model(folder, place)


def begin_study(folder: Path | None, setup: Setup | None) -> Setup:
    """The setup of the objective's run in the folder. It is begun if need be, by one of the processes that try."""
    if folder is None:
        assert setup
        return setup
    if setup is not None:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / BEGINNING_FILE):
            if stored_setup(folder) is None:
                with open_run(folder, setup, overwrite=False):
                    pass
    if not (earlier := stored_setup(folder)) or not earlier.aims:
        raise ValueError(f"{folder} holds no study. To begin one, give a space and a folder without another run.")
    with AnotherRunError.naming(folder):
        check_same(earlier.identity, (setup or earlier).identity)
    return earlier


def _keep_the_model(folder: Path, draft: Path) -> None:
    """A guided run that stops after a stage has none of its own yet."""
    for name in SUMMARY_FILE, FORECAST_FILE, MODEL_FILE:
        if (folder / name).is_file():
            write_bytes(draft / name, (folder / name).read_bytes())


def stored_setup(folder: Path) -> Setup | None:
    if not (folder / RUN_FILE).is_file():
        return None
    with closing(Database(folder / RUN_FILE)) as store:
        return store.fact("setup")


def is_same_run(earlier: Setup | None, asked: Setup) -> bool:
    return earlier is not None and not differences(earlier.identity, asked.identity)


def outputs(folder: Path) -> list[str]:
    """The names of the results that the folder holds."""
    return [name for name in OUTPUTS if (folder / name).exists()]


def _stage_facts(stage: Stage) -> dict[str, Any]:
    space, kept = (
        {name: {"distribution": type(each).__name__, **as_facts(each)} for name, each in own.items()}
        for own in (stage.space, stage.kept)
    )
    decisions = [dataclasses.asdict(decision) for decision in stage.decisions]
    begun = {"name": stage.name, "space": space, "fixed": stage.fixed, "trials": stage.trials}
    return begun | {"decisions": decisions, "kept": kept, "chosen": stage.chosen}


def _write_forecast(folder: Path, fitted: Any) -> dict[str, object] | None:
    """Returns the summary's record of it."""
    if not isinstance(fitted, DailyUse):
        return None
    try:
        table, notices, _ = fitted.outlook()
    except ValueError as error:  # the known future has not been given yet, as the remarks say
        if not (fitted.pools_series or isinstance(error, MissingFutureError)):
            raise
        (folder / FORECAST_FILE).unlink(missing_ok=True)
        return None
    write_table(folder / FORECAST_FILE, table)
    return None if fitted.pools_series else forecast_record(folder, len(table), notices)


def write_outputs(folder: Path, store: Store, result: SearchResult) -> None:
    model, comparison = result.best_model, result.comparison
    model.save(folder / MODEL_FILE)
    write_summary(folder, result, model.fitted_.remarks(), _write_forecast(folder, model.fitted_))
    choice = result.best_params, result.best_loss, comparison, len(result.trials)
    store.set_facts(ending=result.ending, choice=choice)


def write_summary(folder: Path, result: SearchResult, remarks: Sequence[str] = (), forecast: Any = None) -> None:
    comparison = result.comparison
    summary = {
        "format": FORMAT,
        "verdict": result.verdict(),
        "best_params": result.best_params,
        "best_loss": result.best_loss,
        "trials": len(result.trials),
        "scored_on": comparison and comparison.kind,
        "scores": comparison and comparison.table().to_dict("index"),
        "coverage": comparison and comparison.coverage,
        "remarks": remarks,
        "forecast": forecast,
        "stages": [_stage_facts(stage) for stage in result.stages],
        "run": result.setup.identity,
        "versions": result.setup.versions,
    }
    strict = json.loads(json.dumps(summary), parse_constant=lambda _: None)  # JSON has no NaN or infinity
    write_text(folder / SUMMARY_FILE, json.dumps(strict, indent=2, ensure_ascii=False) + "\n")


def load_run(
    path: PathLike,
    *,
    physics: Function = None,
    node: Function = None,
    activation: Function = None,
    topology: Function = None,
) -> SearchResult:
    """The result in a run folder. The run may be unfinished, or still going. The functions are as in ``load``."""
    return read_run(path, SearchResult, Functions(physics, node, activation, topology))


def unfinished(folder: Path) -> str | None:
    """A sentence on how to resume, if the folder's run, or one that is to replace it, has not ended."""
    if (folder / DRAFT_FOLDER / RUN_FILE).is_file():
        setup = stored_setup(folder / DRAFT_FOLDER)
    elif (file := current(folder) / RUN_FILE).is_file():
        with closing(Database(file)) as store:
            if store.has_fact("choice"):
                return None
            setup = store.fact("setup")
    else:
        return None
    if setup and setup.aims:
        return f"{folder} holds the search of an objective, which has no model."
    command = setup and setup.command
    how = f"run {command.replace(' --overwrite', '')}" if command else "repeat the call of tune, without overwrite"
    return f"The run in {folder} has not finished. To resume it, {how}"
