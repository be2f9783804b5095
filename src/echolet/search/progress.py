"""A progress bar, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from echolet.search.runner import Runner
from echolet.search.trial import Trial


def _bar(wanted: bool) -> Progress | None:
    if not wanted or not (sys.stderr and sys.stderr.isatty()):
        return None
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True)


@contextmanager
def series_bar(total: int, done: int, wanted: bool) -> Iterator[Callable[[], None]]:
    if (bar := _bar(wanted)) is None:
        yield lambda: None
        return
    with bar:
        task = bar.add_task("Tuning series", total=total, completed=done)
        yield lambda: bar.advance(task)


@contextmanager
def progress_bar(total: int | None, wanted: bool) -> Iterator[Callable[[Runner, Trial], None]]:
    if (bar := _bar(wanted)) is None:
        yield lambda runner, trial: None
        return
    with bar:
        task, ended = bar.add_task("Searching", total=total), set()

        def show(runner: Runner, trial: Trial) -> None:
            ended.add(trial.number)
            best = f", best loss {runner.best.loss:.4g}" if runner.best else ""
            bar.update(task, completed=len(ended), description=f"Searching ({trial.stage}){best}")

        yield show
