"""``echolet report``"""

from pathlib import Path
from typing import Annotated

import typer

from echolet.cli.terminal import show


def report(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder. The run may still be going.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="DIR/report.html unless given.")] = None,
) -> None:
    """Write the page that explains a run, finished or not."""
    if out is not None and out.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--out {out} is not allowed: the name must end in .html.")

    from echolet.search.folder import REPORT_FILE, load_run

    result = load_run(run)
    show(result.summary())
    show(f"\nWrote {result.report(out or run / REPORT_FILE)}")
