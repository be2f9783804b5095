"""``echolet design``"""

from typing import Annotated, Any

import typer

from echolet._support.text import listed
from echolet.cli.arguments import Json
from echolet.cli.generators import Generator, load_generator
from echolet.cli.reader import Reader, filled, reads_files
from echolet.cli.terminal import show, tell

Columns = list[str] | None


@reads_files
def design(
    data: Annotated[str | None, typer.Argument(help="A series to advise on: a file, -, or a bundled name.")] = None,
    target: Annotated[Columns, typer.Option(metavar="COLUMN", help="What to predict. Repeat for several.")] = None,
    horizon: Annotated[
        int | None, typer.Option(help="Steps to forecast. 1 unless given, or none with --inputs.")
    ] = None,
    inputs: Annotated[Columns, typer.Option(metavar="COLUMN", help="Columns to predict it from.")] = None,
    lags: Annotated[
        int | None, typer.Option(metavar="T", help="Without DATA: how many earlier inputs to keep apart.")
    ] = None,
    units: Annotated[
        int | None, typer.Option(metavar="N", help="With --lags: compare the weights at this size.")
    ] = None,
    generator: Generator = None,
    tolerance: Annotated[float, typer.Option(help="The share of error or dominance that fewer units may add.")] = 0.1,
    seed: Annotated[int, typer.Option(help="Seeds the sampled figures and the reservoirs.")] = 0,
    as_json: Json = False,
    *,
    read: Reader,
) -> None:
    """The size, radius and leak that suit a series, or the weights that keep the last --lags inputs apart."""
    if (data is None) == (lags is None):
        raise typer.BadParameter("Give either DATA or --lags.")
    if data is None and (target or inputs or horizon is not None):
        raise typer.BadParameter("--target, --inputs and --horizon need DATA.")
    if data is not None and (units is not None or generator):
        raise typer.BadParameter("--units and --generator go with --lags, not with DATA.")

    from echolet import diagnostics
    from echolet.data.reading.columns import find_columns, find_targets
    from echolet.data.reading.long import LongTable

    options: dict[str, Any] = {"tolerance": tolerance, "random_state": seed}
    advice: diagnostics.Design | diagnostics.SeriesDesign
    if data is None:
        topology = load_generator(generator) if generator else None
        advice = diagnostics.design(lags or 0, units=units, topology=topology, **options)
    else:
        if isinstance(frame := read.either(data, None), LongTable):
            raise ValueError(f"{data} holds many series, and a design is for one. Pass a file with that series alone.")
        sources = find_columns(frame, inputs or [])
        targets = find_targets(frame, target or [], sources)
        horizon = 1 if horizon is None and not sources else horizon
        ahead = "" if horizon is None else f", with a horizon of {horizon}"
        tell(f"Using {listed(targets)}{f' from {listed(sources)}' if sources else ''}{ahead}.")
        given = (filled(frame, sources)[sources], frame[targets]) if sources else (frame[targets],)
        advice = diagnostics.design_for(*given, horizon=horizon, **options)
    show(advice.to_json() if as_json else str(advice))
