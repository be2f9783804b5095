"""``echolet forecast``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from echolet.cli.arguments import Data, Level, Out, Run
from echolet.cli.many import for_each
from echolet.cli.reader import Reader, reads_files
from echolet.cli.terminal import deliver, tell

if TYPE_CHECKING:
    import pandas as pd


@reads_files
def forecast(
    run: Run,
    data: Data = None,
    horizon: Annotated[int | None, typer.Option(help="Steps to forecast. The model's own unless given.")] = None,
    level: Level = 0.9,
    refit: Annotated[bool, typer.Option("--refit", help="Fit again with the newer data. DIR is not changed.")] = False,
    out: Out = None,
    *,
    read: Reader,
) -> None:
    """Forecast from the end of the data, or of newer data, without tuning again."""
    from sklearn.base import clone

    from echolet.models.tables import brought_up_to_date, forecast_table
    from echolet.search.many_folder import holds_many
    from echolet.search.many_result import stacked
    from echolet.validation.losses import check_level

    if refit and data is None:
        raise ValueError("--refit needs newer data. Give it with --data FILE.")
    level, notices = check_level(level), []

    def one(place: Path, newer: "pd.DataFrame | None") -> "pd.DataFrame":
        model = load_forecaster(place)
        history = brought_up_to_date(model.fitted_, newer)
        fitted = clone(model).fit_dataset(history) if refit and newer is not None else model.fitted_
        table = forecast_table(fitted, horizon, level, history)
        if notice := fitted.shortfall(level):
            notices.append(notice)
        return table

    if many := holds_many(run):
        id, tables = for_each(run, data, read, one)
        table = stacked(tables, id)
    else:
        table = one(run, None if data is None else read(data))
    if notices:
        tell(f"{len(notices):,} series had too few held-out errors. The first: {notices[0]}" if many else notices[0])
    deliver(table, out)


def load_forecaster(run: Path) -> Any:
    import echolet as el
    from echolet.models.protocols import TunableForecaster

    if not isinstance(model := el.load(run), TunableForecaster):
        raise ValueError(f"{run} holds a model that does not forecast. Use: echolet predict {run} DATA")
    return model
