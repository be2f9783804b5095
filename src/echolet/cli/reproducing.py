"""``echolet reproduce``"""

from pathlib import Path
from typing import Annotated

import typer

from echolet.cli.terminal import show, tell

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a paper's experiments again.")


@app.command()
def search(
    trials_per_stage: Annotated[int, typer.Option(help="Also the budget of each search that tests a claim.")] = 125,
    sizes: Annotated[str, typer.Option(help="The sizes of stage D. The smallest is searched.")] = "100,200,400,800",
    repeats: Annotated[int, typer.Option(help="Seeds for the claims on grids and on the radius.")] = 5,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keeps the runs. The same command resumes.")] = None,
    workers: Annotated[int | None, typer.Option(help="Threads. One a core unless given.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the searches and the reservoirs.")] = 0,
) -> None:
    """Hinaut and Trouvain's guided search on Lorenz and Mackey-Glass, and their three claims."""
    try:
        units = [int(word) for word in sizes.split(",")]
    except ValueError:
        raise ValueError(f"--sizes {sizes} is not allowed: give whole numbers with commas, such as 100,200.") from None

    from echolet.report.reproduce_search import reproduce_search

    reproduction = reproduce_search(
        trials_per_stage=trials_per_stage,
        sizes=units,
        repeats=repeats,
        path=out,
        workers=workers,
        random_state=seed,
        announce=tell,
    )
    show(reproduction.summary())
    if out:
        show(f"\nThe runs are in {out}")
