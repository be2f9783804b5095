"""Tuning a forecaster for each series of a long table."""

import math
import shutil
import tempfile
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from joblib.externals import loky

from echolet._support.checks import check_names
from echolet._support.files import PathLike
from echolet._support.polars_frames import key_types
from echolet._support.progress import series_bar
from echolet._support.run_files import RUN_FILE
from echolet._support.threads import checked_workers
from echolet.data.reading.long import ID, TARGET, TIME, LongTable, split_frame
from echolet.models.protocols import TunableForecaster, TunablePanel
from echolet.reservoirs.functions import Functions
from echolet.runs.setup import describe_model
from echolet.search.entry import tune
from echolet.search.many_folder import ManyFolder, open_many
from echolet.search.many_result import Entry, ManyResult
from echolet.search.options import Sitting
from echolet.search.result import SearchResult
from echolet.search.run import AllFailedError
from echolet.search.sameness import users_code
from echolet.search.setup import describe_folds, describe_loss
from echolet.search.workers import check_executor, start_workers
from echolet.validation.losses import Loss

_FOR_PROCESSES = 16  # series. Fewer do not repay starting the interpreters.
_REPLAYED = 3  # finished series that are resumed again, to see that the user's code computes what it did
_OPTIONS = ("space", "method", "trials", "seconds", "trials_per_stage", "cv", "instances", "loss", "random_state")

Names = str | Sequence[str]


def tune_many(
    model: TunableForecaster,
    table: pd.DataFrame,
    *,
    id: str = ID,
    time: str | None = TIME,
    target: Names = TARGET,
    inputs: Names = (),
    test: float | None = None,
    workers: int | None = None,
    executor: Any = None,
    path: PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> ManyResult:
    """Tune ``model`` for each series of a long table. A series that fails is reported, and the rest go on.

    Parameters
    ----------
    model : ESNForecaster
    table : DataFrame
        A row for each series and time.
    id, time : str
        The columns that say whose a row is, and when. With ``time=None`` the rows are taken in their order.
    target, inputs : str or list of str
        The columns to forecast, and the covariates.
    test : float or int, optional
        A share or a count of each series' last rows, as in ``tune``.
    workers : int, optional
        How many series are tuned at once, one a core unless given. From 16 series on they are processes.
    executor : optional
        A ``concurrent.futures.Executor`` or a Dask client, to tune the series on. It need not see ``path``.
    path : optional
        A folder for the runs and the combined tables. The same call on it tunes only the series that it lacks.
    overwrite, progress, **options
        As in ``tune``. A budget holds for each series.
    """
    targets, sources = ([names] if isinstance(names, str) else list(names) for names in (target, inputs))
    if both := set(targets) & set(sources):
        raise ValueError(f"{both.pop()!r} is both a target and an input, so the model would see the answer.")
    job = Job(model, targets, sources, test, options)
    series = split_frame(table, id, time, targets + sources)
    result = tune_table(job, series, workers, Sitting(path, overwrite, executor, progress))
    result._convert_to_polars(key_types(table, [id] if time is None else [id, time]))
    return result


@dataclass(frozen=True)
class Job:
    """What is done to every series."""

    model: TunableForecaster
    targets: list[str]
    inputs: list[str]
    test: float | None
    options: dict[str, Any]

    def __post_init__(self) -> None:
        if isinstance(self.model, TunablePanel):
            raise ValueError("A panel forecaster takes the whole table at once. Pass it to tune, not to tune_many.")
        if not isinstance(self.model, TunableForecaster):
            raise ValueError(f"Many series take an ESNForecaster, not {type(self.model).__name__}.")
        if not (self.test is None or pd.api.types.is_number(self.test)):
            raise ValueError("For many series, test must be a share or a count of each one's last rows.")
        check_names(self.options, _OPTIONS, "tune_many")

    def data(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, ...]:
        return (frame[self.targets], frame[self.inputs]) if self.inputs else (frame[self.targets],)

    def identity(self) -> dict[str, str]:
        words = {"loss": lambda loss: describe_loss(Loss.of(loss)), "cv": _describe_cv}
        defaults = tune.__kwdefaults__ or {}
        given = {name: self.options.get(name, defaults[name]) for name in _OPTIONS} | {"test": self.test or None}
        return {
            "model": describe_model(self.model),
            "columns": repr((self.targets, self.inputs)),
            **{name: "not given" if value is None else words.get(name, str)(value) for name, value in given.items()},
        }

    def run(self, frame: pd.DataFrame, threads: int, stored: bool) -> tuple[Entry, Any]:
        """The series' entry, and its result or else the files of its run: a worker may not see the caller's disk."""
        with tempfile.TemporaryDirectory(prefix="echolet-") as scratch:
            where: dict[str, Any] = {"path": scratch if stored else None, "workers": threads, "progress": False}
            try:
                result = tune(self.model, *self.data(frame), test=self.test, **where, **self.options)
                entry = Entry.of(result)
            except Exception as error:  # whatever it is, the other series go on
                return Entry.failure(error), None
            files = {file.name: file.read_bytes() for file in Path(scratch).glob("[!.]*")}
        return entry, files if stored else result

    def replay(self, frame: pd.DataFrame, run: Path) -> None:
        """Resume a copy of a series' finished run, which raises if the stored scores are not this job's."""
        with tempfile.TemporaryDirectory(prefix="echolet-") as scratch:
            shutil.copyfile(run / RUN_FILE, Path(scratch, RUN_FILE))
            tune(self.model, *self.data(frame), test=self.test, path=scratch, workers=1, progress=False, **self.options)


def _describe_cv(cv: Any) -> str:
    return describe_folds(cv) if hasattr(cv, "split") or isinstance(cv, list) else repr(cv)


def tune_table(job: Job, table: LongTable, workers: int | None, sitting: Sitting) -> ManyResult:
    workers = checked_workers(workers)
    check_executor(sitting.executor)
    if len({str(name) for name in table.series}) < len(table.series):
        raise ValueError(f"Some ids in column {table.id!r} differ only in type, as 7 and '7' do. Use one type.")
    frames = {name: own for name, own in table.series.items() if not isinstance(own, str)}
    entries = {name: Entry.failure(own) for name, own in table.series.items() if isinstance(own, str)}

    def tune_the_rest(keep: Callable[[Hashable, Any], None]) -> None:
        names = sorted((name for name in frames if name not in entries), key=lambda name: -len(frames[name]))
        threads = max(1, workers // max(1, len(names))) if sitting.executor is None else 1
        calls = [(frames[name], threads, sitting.folder is not None) for name in names]
        with (
            _executor(sitting.executor, workers, len(names)) as own,
            start_workers(job, workers, own) as pool,
            series_bar("Tuning", len(table.series), len(entries), sitting.progress) as advance,
            closing(pool.run(Job.run, calls)) as ended,  # type: ignore[type-var]
        ):
            for position, (entry, outcome) in ended:
                entries[names[position]] = entry
                if outcome is not None:
                    keep(names[position], outcome)
                advance(1)

    def result_from(load: Callable[[Hashable], SearchResult]) -> ManyResult:
        return ManyResult(table.id, {name: entries[name] for name in table.series}, load)

    if sitting.folder is None:
        results: dict[Hashable, SearchResult] = {}
        tune_the_rest(results.__setitem__)
        return _unless_empty(result_from(results.__getitem__))
    functions = Functions.of(job.model)
    with open_many(sitting.folder, job.identity(), sitting.overwrite) as place:
        folder = ManyFolder(place, functions)
        finished = _finished(folder, job, frames)
        entries.update(finished)
        folder.begin(table.id, list(table.series), job.identity())
        tune_the_rest(folder.add)
        result = result_from(folder.load)
        folder.conclude(result, changed=len(result) > len(finished))
        sitting.finish(_unless_empty(result), place)
    return result_from(ManyFolder(sitting.folder, functions).load)


def _unless_empty(result: ManyResult) -> ManyResult:
    if not len(result):
        name, error = next(iter(result.errors.items()))
        raise AllFailedError(f"No series could be tuned. The first, {name!r}: {error}")
    return result


def _finished(folder: ManyFolder, job: Job, frames: dict[Hashable, pd.DataFrame]) -> dict[Hashable, Entry]:
    entries = {}
    for name in filter(folder.holds, frames):
        result = folder.load(name)
        try:
            now = job.model.dataset(*job.data(frames[name])).describe()
        except ValueError as error:
            now = str(error)
        folder.check_data(name, result.setup.identity["data"], now)
        entries[name] = Entry.of(result)
    if entries and users_code(job.model, job.options.get("cv"), job.options.get("loss")):
        for name in list(entries)[:: math.ceil(len(entries) / _REPLAYED)]:
            job.replay(frames[name], folder.run(name))
    return entries


@contextmanager
def _executor(given: Any, workers: int, series: int) -> Iterator[Any]:
    """A short series is mostly Python's time, which threads cannot share. loky needs no guard in the main script."""
    if given is not None or workers == 1 or series < _FOR_PROCESSES:
        yield given
        return
    pool = loky.ProcessPoolExecutor(min(workers, series))
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
