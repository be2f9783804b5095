"""A progress bar, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


def new_bar(wanted: bool) -> Progress | None:
    if not wanted or not (sys.stderr and sys.stderr.isatty()):
        return None
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True)


@contextmanager
def series_bar(doing: str, total: int, done: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    if (bar := new_bar(wanted)) is None:
        yield lambda count: None
        return
    with bar:
        task = bar.add_task(f"{doing} series", total=total, completed=done)
        yield lambda count: bar.advance(task, count)
