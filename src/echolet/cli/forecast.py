"""``echolet forecast``"""

from typing import Annotated

import typer

from echolet._support.run_files import stored_forecast
from echolet.cli.arguments import Data, Level, Out, Quantiles, Run, quantile_levels
from echolet.cli.loading import load_forecaster
from echolet.cli.reader import Reader, reads_files
from echolet.cli.startup import importing
from echolet.cli.terminal import check_out, deliver, deliver_csv, takes_csv, tell

_STORED_LEVEL = 0.9


@reads_files
def forecast(
    run: Run,
    data: Data = None,
    horizon: Annotated[int | None, typer.Option(help="Steps to forecast. The model's own unless given.")] = None,
    level: Level = _STORED_LEVEL,
    refit: Annotated[bool, typer.Option("--refit", help="Fit again with the newer data. DIR is not changed.")] = False,
    out: Out = None,
    quantiles: Quantiles = None,
    by: Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Totals by a --static column, or all.")] = None,
    components: Annotated[bool, typer.Option("--components", help="Split the forecast into its parts.")] = False,
    *,
    read: Reader,
) -> None:
    """Forecast from the end of the data, or of newer data, without tuning again."""
    check_out(out, run, data)
    plain = (data, horizon, level, refit, quantiles, by or None) == (None, None, _STORED_LEVEL, False, None, None)
    # Loading the model would take ten times as long.
    if plain and not components and takes_csv(out) and (stored := stored_forecast(run)):
        for said in stored.notices:
            tell(said)
        return deliver_csv(stored.text, stored.rows, out)

    if refit and data is None:
        raise ValueError("--refit needs newer data. Give it with --data FILE.")
    if components and (horizon, quantiles, by or None) != (None, None, None):
        raise ValueError("--components takes no --horizon, --quantiles or --by.")
    with importing():
        from echolet.validation.losses import check_level

    level, levels = check_level(level), quantile_levels(quantiles)
    model = load_forecaster(run, data, read)
    fitted = (model.refit() if refit else model).fitted_
    if components:
        return deliver(fitted.component_table(), out)
    names = [name for each in by for name in each.split(",")] if by else None
    if names == ["all"] and not (fitted.pools_series and names in fitted.groupings):
        names = []
    table, notices, _ = fitted.outlook(horizon, level, levels, names)
    for notice in notices:
        tell(notice)
    deliver(table, out)
