"""``echolet update``, ``echolet status`` and ``echolet refit``"""

from pathlib import Path
from typing import Annotated

import typer

from echolet.cli.arguments import Out, ScoredBy
from echolet.cli.reader import Reader, reads_files
from echolet.cli.startup import importing
from echolet.cli.terminal import check_out, deliver, show, tell

REFIT_DUE = 3  # the exit status
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A forecaster's run.")]


@reads_files
def update(
    run: Folder,
    data: Annotated[str, typer.Argument(help="A file with new or corrected rows, or - for standard input.")],
    out: Out = None,
    check: Annotated[bool, typer.Option("--check", help="Exit with status 3 if a refit is due.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Take a file that was given before once more.")] = False,
    *,
    read: Reader,
) -> None:
    """Add new rows to a run, forecast, and keep both."""
    check_out(out, run, data)
    with importing():
        from echolet.daily import open_run

    daily = open_run(run)
    deliver(daily.update(read.for_model(data, daily.model.fitted_), again=again), out)
    if (signal := daily.signal()).due:
        tell(f"{signal.sentence()} Run: echolet refit {run}")
        raise typer.Exit(REFIT_DUE if check else 0)


def status(
    run: Folder,
    by: ScoredBy = None,
    out: Out = None,
) -> None:
    """Score the forecasts that a run has issued. The exit status is 3 if a refit is due."""
    check_out(out, run)
    with importing():
        from echolet.daily import open_run

    daily = open_run(run)
    if by or out:
        scores = daily.scores([key for each in by or () for key in each.split(",")])
        deliver(scores if scores.index.nlevels > 1 else scores.rename_axis("model"), out)
    else:
        show(daily.summary())
    raise typer.Exit(REFIT_DUE if daily.refit_due() else 0)


def refit(
    run: Folder,
    force: Annotated[bool, typer.Option("--force", help="Adopt the refit even if it is clearly worse.")] = False,
) -> None:
    """Fit a run's model again on all its rows, and adopt that unless it is clearly worse."""
    with importing():
        from echolet.daily import open_run

    show(open_run(run).refit(force=force).summary())
