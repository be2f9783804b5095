"""``echolet backtest``"""

from pathlib import Path
from typing import Annotated

import typer

from echolet.cli.arguments import Data, Level, Quantiles, Run, ScoredBy, quantile_levels
from echolet.cli.loading import load_forecaster
from echolet.cli.reader import Reader, as_number, reads_files
from echolet.cli.terminal import check_out, deliver, show


@reads_files
def backtest(
    run: Run,
    data: Data = None,
    origins: Annotated[int | None, typer.Option(help="How many. Unless given, they fill the test rows.")] = None,
    step: Annotated[int | None, typer.Option(help="Rows between origins. The horizon unless given.")] = None,
    start: Annotated[str | None, typer.Option(help="The first forecast: a date, a row count or a share.")] = None,
    refit: Annotated[bool, typer.Option("--refit", help="Fit again at each origin.")] = False,
    level: Level = 0.9,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every forecast to this table file.")] = None,
    quantiles: Quantiles = None,
    by: ScoredBy = None,
    all_models: Annotated[bool, typer.Option("--all-models", help="Write the baselines' forecasts too.")] = False,
    *,
    read: Reader,
) -> None:
    """Forecast from rolling origins in the past, and score that beside the baselines."""
    check_out(out, run, data)

    import echolet as el
    from echolet._support.run_files import RUN_FILE
    from echolet.search.many_folder import ManyFolder, holds_many
    from echolet.validation.losses import check_level

    first = start if start is None or as_number(start) is None else as_number(start)
    level, levels = check_level(level), quantile_levels(quantiles) or None
    subject = model = load_forecaster(run, data, read)
    if holds_many(run) or (run / RUN_FILE).is_file():  # a result knows which rows tuned the model
        subject = ManyFolder(run).result() if holds_many(run) else el.load_run(run)
        subject.best_model = model
    test = el.backtest(subject, origins=origins, step=step, start=first, refit=refit, level=level, quantiles=levels)
    test = test.in_pandas()
    if by:
        scores = test.scores_by([key for each in by for key in each.split(",")])
        show(scores.to_string(float_format="{:.4g}".format, na_rep=""))
    else:
        show(test.summary())
    if out is not None:
        deliver(test.all_forecasts.set_index("unique_id") if all_models else test.forecasts, out)
