"""A search's progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from echolet._support.progress import new_bar
from echolet.search.runner import Runner
from echolet.search.trial import Trial


@contextmanager
def progress_bar(total: int | None, wanted: bool) -> Iterator[Callable[[Runner, Trial], None]]:
    if (bar := new_bar(wanted)) is None:
        yield lambda runner, trial: None
        return
    with bar:
        task, ended = bar.add_task("Searching", total=total), set()

        def show(runner: Runner, trial: Trial) -> None:
            ended.add(trial.number)
            best = f", best loss {runner.best.loss:.4g}" if runner.best else ""
            bar.update(task, completed=len(ended), description=f"Searching ({trial.stage}){best}")

        yield show
