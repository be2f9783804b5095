"""``echolet tune``"""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from echolet._checks import check_choice
from echolet._text import listed
from echolet.cli.reading import DayFirst, Decimal, Reader, Time, filled, note
from echolet.cli.terminal import show, tell

if TYPE_CHECKING:
    import pandas as pd

Columns = list[str] | None


def tune(
    context: typer.Context,
    data: Annotated[str, typer.Argument(help="A file, or a bundled series: co2, sunspots, sunspots-yearly.")],
    target: Annotated[Columns, typer.Option(metavar="COLUMN", help="What to predict. Repeat for several.")] = None,
    horizon: Annotated[int | None, typer.Option(help="How many steps to forecast.")] = None,
    task: Annotated[str, typer.Option(help="forecast, or regress the target on --inputs.")] = "forecast",
    inputs: Annotated[Columns, typer.Option(metavar="COLUMN", help="Other columns to use. Repeat for several.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. The same command resumes.")] = None,
    test: Annotated[str, typer.Option(help="Kept from the search: a share, a row count or a file.")] = "0.2",
    strategy: Annotated[str | None, typer.Option(help="direct or recursive.")] = None,
    units: Annotated[int | None, typer.Option(help="The reservoir's size. Searched unless given.")] = None,
    method: Annotated[str, typer.Option(help="auto or random.")] = "auto",
    trials: Annotated[int | None, typer.Option(help="How many candidates to try.")] = None,
    instances: Annotated[int | None, typer.Option(help="Random reservoirs that score each candidate.")] = None,
    loss: Annotated[str | None, typer.Option(help="nrmse, nmse, rmse, mse, mae, nmae or smape.")] = None,
    workers: Annotated[int | None, typer.Option(help="Threads. One a core unless given.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the search and the reservoirs.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Discard an earlier run in the folder.")] = False,
    time: Time = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Tune a model, test it against simple baselines, and write it with a report."""
    check_choice("--task", task, ("forecast", "regress"))
    if task == "forecast" and horizon is None:
        raise ValueError("Say how many steps to forecast, for instance with --horizon 12.")
    if task == "forecast" and inputs:
        raise ValueError("--inputs is for --task regress.")
    if task == "regress" and (horizon is not None or strategy):
        raise ValueError("--horizon and --strategy are for forecasting, not for --task regress.")

    import echolet as el
    from echolet.data.columns import find_columns, find_targets
    from echolet.search.folder import REPORT_FILE, outputs

    read = Reader(time, day_first, decimal)
    frame = read(data)
    sources = find_columns(frame, inputs or [])
    targets = find_targets(frame, target or [], sources)
    if task == "regress" and not sources:
        raise ValueError(f"Name the inputs with --inputs. The numeric columns are: {', '.join(frame.columns)}.")
    note(frame, f"Using {listed(targets)}{f' from {listed(sources)}' if sources else ''}.")
    frame.attrs["command"] = shlex.join(["echolet", *context.obj])

    def arguments(table: "pd.DataFrame") -> tuple[Any, ...]:
        table = table.rename(columns=dict(zip(find_columns(table, sources + targets), sources + targets, strict=True)))
        if blanks := int(table[targets].isna().to_numpy().sum()):
            rule = "each takes the last value before it" if task == "forecast" else "their rows are not trained on"
            note(table, f"{blanks:,} target values are missing; {rule}.")
        table = filled(table, sources)
        return (table[targets],) if task == "forecast" else (table[sources], table[targets])

    reservoir = None if units is None else el.Reservoir(units)
    model: Any = el.ESNRegressor(reservoir)
    if horizon is not None:
        model = el.ESNForecaster(reservoir, horizon=horizon, strategy=strategy or "direct")
    folder = out or Path(re.sub(r"[^\w.]+", "-", "-".join([Path(data).stem, *targets, str(horizon or task)]))[:100])
    try:
        result = el.tune(
            model,
            *arguments(frame),
            method=method,
            trials=trials,
            instances=instances,
            loss=loss,
            test=_number(test) if _number(test) is not None else arguments(read(test)),
            workers=workers,
            path=folder,
            overwrite=overwrite,
            random_state=seed,
        )
    except KeyboardInterrupt:
        tell(f"Interrupted. The trials so far are in {folder}, and the same command resumes.")
        raise
    result.report(folder / REPORT_FILE)
    show(f"\n{result.summary()}\n\nWrote {listed(outputs(folder))} in {folder}")


def _number(text: str) -> float | None:
    """A row count, a share, or a share in per cent. None for anything else."""
    if match := re.fullmatch(r"(-?\d*\.?\d+)(%?)", text.strip()):
        return float(match[1]) / 100 if match[2] else float(match[1]) if "." in text else int(match[1])
    return None
