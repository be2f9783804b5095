"""A search's progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from echolet._support.progress import new_bar


@contextmanager
def progress_bar(total: int | None, wanted: bool) -> Iterator[Callable[[int, str], None]]:
    """Yields a function of the trials so far and a word on them."""
    if (bar := new_bar(wanted)) is None:
        yield lambda count, text: None
        return
    with bar:
        task = bar.add_task("Searching", total=total)
        yield lambda count, text: bar.update(task, completed=count, description=f"Searching ({text})")
