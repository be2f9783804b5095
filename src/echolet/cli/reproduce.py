"""``echolet reproduce``"""

from pathlib import Path
from typing import Annotated, Any

import typer

from echolet.cli.repeats import OnceOnly
from echolet.cli.terminal import show, tell

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Run a paper's experiments again.")


@app.command(cls=OnceOnly)
def search(
    data: Annotated[str, typer.Option(help="accurate, or authors for series made as the paper's were.")] = "accurate",
    trials_per_stage: Annotated[int, typer.Option(help="Also the budget of each search that tests a claim.")] = 125,
    sizes: Annotated[str, typer.Option(help="The sizes of stage D. The smallest is searched.")] = "100,200,400,800",
    repeats: Annotated[int, typer.Option(help="Seeds for the claims on grids and on the radius.")] = 5,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keeps the runs and figures, and resumes.")] = None,
    workers: Annotated[int | None, typer.Option(help="Threads. One a core unless given.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the searches and the reservoirs.")] = 0,
) -> None:
    """Hinaut and Trouvain's guided search on Lorenz and Mackey-Glass, with their three claims and two figures."""
    try:
        units = [int(word) for word in sizes.split(",")]
    except ValueError:
        raise ValueError(f"--sizes {sizes} is not allowed: give whole numbers with commas, such as 100,200.") from None

    from echolet.charts.pictures import write_chart
    from echolet.papers.search import reproduce_search

    budget: dict[str, Any] = {"trials_per_stage": trials_per_stage, "sizes": units, "repeats": repeats}
    reproduction = reproduce_search(data=data, **budget, path=out, workers=workers, random_state=seed, announce=tell)
    show(reproduction.summary())
    folder = out or Path("search-figures")
    folder.mkdir(parents=True, exist_ok=True)
    for number, chart in reproduction.figures().items():
        write_chart(chart, folder / f"figure-{number}.png")
    show(f"\nFigures 5 and 6{' and the runs' if out else ''} are in {folder}")


@app.command(cls=OnceOnly)
def separation(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the PNG and CSV files.")] = Path("separation-figures"),
    figure: Annotated[list[int] | None, typer.Option(help="Only this one, 1 to 11. May be repeated.")] = None,
    samples: Annotated[int, typer.Option(help="Draws for each curve of Figures 10 and 11.")] = 100_000,
    seed: Annotated[int, typer.Option(help="Seeds those draws.")] = 0,
) -> None:
    """The eleven figures of the paper on separation capacity, nine of them exact."""
    from echolet.papers.figures import write_figures
    from echolet.papers.separation import separation_figures

    figures = separation_figures(figure or range(1, 12), samples=samples, random_state=seed)
    write_figures(figures, out, announce=show)
    show(f"\nThe figures and their data are in {out}")


@app.command(cls=OnceOnly)
def questions(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the PNG and CSV files.")] = Path("open-questions"),
    question: Annotated[list[int] | None, typer.Option(help="Only this one, 1 to 4. May be repeated.")] = None,
    lags: Annotated[int, typer.Option(metavar="T", help="The longest lag. 30 needs a minute and 2 GB.")] = 30,
    samples: Annotated[int, typer.Option(help="Draws for each point of question 4.")] = 20_000,
    seed: Annotated[int, typer.Option(help="Seeds those draws.")] = 0,
) -> None:
    """Numbers and charts for four questions that the paper on separation capacity leaves open."""
    from echolet.papers.figures import write_figures
    from echolet.papers.questions import open_questions

    write_figures(open_questions(question or range(1, 5), lags=lags, samples=samples, random_state=seed), out, show)
    show(f"\nThe charts and their data are in {out}")
