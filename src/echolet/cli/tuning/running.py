"""Running the search, and writing what the command adds to a run: quantiles and the report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from echolet._support.run_files import DRAFT_FOLDER, FORECAST_FILE, REPORT_FILE, SERIES_FOLDER, TABLE_FILE
from echolet._support.table_files import write_table
from echolet._support.text import listed
from echolet.cli.startup import importing
from echolet.cli.terminal import show, tell
from echolet.cli.tuning.request import Request
from echolet.data.reading.long import LongTable
from echolet.models.running import stacked
from echolet.search.entry import tune_data
from echolet.search.folder import load_run, outputs
from echolet.search.many import Job, tune_table
from echolet.search.many_result import ManyResult
from echolet.search.options import SearchOptions, Sitting
from echolet.search.result import SearchResult
from echolet.search.run import AllFailedError
from echolet.search.workers import connect


@contextmanager
def _sitting(request: Request, folder: Path, finish: Callable[[Any, Path], None]) -> Iterator[Sitting]:
    try:
        with nullcontext() if request.scheduler is None else connect(request.scheduler) as client:
            yield Sitting(folder, request.overwrite, client, command=request.command, finish=finish)
    except KeyboardInterrupt:
        command = "the same command without --overwrite" if request.overwrite else "the same command"
        tell(f"Interrupted. The work so far is in {folder}, and {command} resumes.")
        raise


def search_one(request: Request, model: Any, data: tuple[Any, ...], folder: Path, options: dict[str, Any]) -> None:
    def finish(result: SearchResult, place: Path) -> None:
        if request.levels and result.best_model is not None and (place / FORECAST_FILE).exists():
            write_table(place / FORECAST_FILE, _with_quantiles(result, request.levels))
        show(f"\n{result.summary()}")
        with importing():
            import echolet.report  # noqa: F401
        result.report(place / REPORT_FILE)

    try:
        with _sitting(request, folder, finish) as sitting:
            tune_data(model, data, {}, SearchOptions(**options, workers=request.workers), sitting)
    except AllFailedError:
        place = folder / DRAFT_FOLDER if (folder / DRAFT_FOLDER).is_dir() else folder
        tell(f"The failed trials are in {load_run(place).report(place / REPORT_FILE)}")
        raise
    show(f"\nWrote {listed(outputs(folder))} in {folder}")


def search_each(request: Request, job: Job, table: LongTable, folder: Path) -> None:
    def finish(result: ManyResult, place: Path) -> None:
        from echolet.report.page import write_many_report

        if request.levels:
            tables = {id: _with_quantiles(result[id], request.levels) for id in result if id not in result.errors}
            write_table(place / FORECAST_FILE, stacked(tables, table.id))
        show(f"\n{result.summary()}")
        write_many_report(result.verdict(), result.table, result.errors, place / REPORT_FILE)

    with _sitting(request, folder, finish) as sitting:
        tune_table(job, table, request.workers, sitting)
    show(f"\nWrote {FORECAST_FILE}, {TABLE_FILE}, {REPORT_FILE} and {SERIES_FOLDER}/ in {folder}")


def _with_quantiles(result: SearchResult, levels: list[float]) -> Any:
    return result.best_model.fitted_.outlook(quantiles=levels).table
