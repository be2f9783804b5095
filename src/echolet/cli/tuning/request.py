"""The options of ``echolet tune``, and which of them go together."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from echolet._support.checks import check_choice
from echolet.cli.arguments import Quantiles, quantile_levels
from echolet.cli.reader import Reader, as_number
from echolet.cli.terminal import tell

Columns = list[str] | None


@dataclass(kw_only=True)
class Request:
    """Its fields are the command's arguments."""

    context: typer.Context
    read: Reader
    data: Annotated[str, typer.Argument(help="A file, - for standard input, or co2, sunspots or sunspots-yearly.")]
    target: Annotated[Columns, typer.Option(metavar="COLUMN", help="What to predict. Repeat for several.")] = None
    horizon: Annotated[int | None, typer.Option(help="How many steps to forecast.")] = None
    task: Annotated[
        str,
        typer.Option(
            help="forecast (with --horizon), regress (with --inputs), simulate, classify or regress-sequences."
        ),
    ] = "forecast"
    inputs: Annotated[Columns, typer.Option(metavar="COLUMN", help="Other columns to use. Repeat for several.")] = None
    future: Annotated[Columns, typer.Option(metavar="COLUMN", help="An input whose future is known.")] = None
    id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Tells apart the series or records of a long table.")
    ] = None
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. The same command resumes.")] = None
    test: Annotated[str, typer.Option(help="Kept from the search: a share, a row count or a file.")] = "0.2"
    strategy: Annotated[str | None, typer.Option(help="auto (the default), direct or recursive.")] = None
    bidirectional: Annotated[bool, typer.Option("--bidirectional", help="Read each sequence both ways.")] = False
    balanced: Annotated[bool, typer.Option("--balanced", help="Let every class weigh the same.")] = False
    units: Annotated[int | None, typer.Option(help="The reservoir's size. Searched unless given.")] = None
    members: Annotated[int | None, typer.Option(help="Of a regressor's ensemble, or 0 for one reservoir.")] = None
    max_units: Annotated[int | None, typer.Option(help="The most units of a regressor, for a small device.")] = None
    space: Annotated[Path | None, typer.Option(metavar="FILE", help="What to search: TOML or ReservoirPy JSON.")] = None
    method: Annotated[str | None, typer.Option(help="auto (the default), guided or random.")] = None
    trials: Annotated[int | None, typer.Option(help="How many candidates to try.")] = None
    seconds: Annotated[float | None, typer.Option(help="A time limit, earlier sittings included.")] = None
    trials_per_stage: Annotated[int | None, typer.Option(help="Candidates in each guided stage.")] = None
    stop_after: Annotated[str | None, typer.Option(metavar="STAGE", help="End a guided search here.")] = None
    back_to: Annotated[str | None, typer.Option(metavar="STAGE", help="Run this guided stage again.")] = None
    more_trials: Annotated[int | None, typer.Option(help="Add so many to the last stage, or to --back-to.")] = None
    proposal: Annotated[Path | None, typer.Option(metavar="FILE", help="Changes to the next stage's space.")] = None
    folds: Annotated[int | None, typer.Option(help="Validation folds: 3 rolling, or 5 stratified.")] = None
    instances: Annotated[int | None, typer.Option(help="Random reservoirs that score each candidate.")] = None
    loss: Annotated[
        str | None,
        typer.Option(help="nrmse, nmse, rmse, mse, mae, nmae, smape, valid_time or climate. For classes: brier, ..."),
    ] = None
    workers: Annotated[int | None, typer.Option(help="Threads, or series at once. One a core.")] = None
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Score on this Dask cluster.")] = None
    seed: Annotated[int | None, typer.Option(help="Seeds the search and the reservoirs. 0 unless given.")] = None
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier run in the folder.")] = False
    holidays: Annotated[str | None, typer.Option(metavar="CODE", help="Use a country's holidays, such as DE.")] = None
    bounds: Annotated[str, typer.Option(metavar="LOW,HIGH", help="Limits of the forecasts, or auto or none.")] = "auto"
    absent: Annotated[str, typer.Option(help="What an absent row stands for: zero or missing.")] = "auto"
    robust: Annotated[bool, typer.Option(help="Keep glitches, dropouts and steps out of the forecasts.")] = True
    quantiles: Quantiles = None
    shared: Annotated[bool, typer.Option("--shared", help="Fit one model to all series of a long table.")] = False
    static: Annotated[Columns, typer.Option(metavar="COLUMN", help="With --shared, describes a series.")] = None

    def __post_init__(self) -> None:
        looks_ahead = self.horizon is not None or self.strategy or self.future
        is_open = getattr(self.context.get_parameter_source("task"), "name", "") == "DEFAULT"
        if is_open and self.inputs and not (looks_ahead or self.shared):
            self.task = "regress"
            tell("There is no --horizon, so the target is estimated from the inputs alone (--task regress).")
        task = check_choice("--task", self.task, ("forecast", "simulate", "regress", "classify", "regress-sequences"))
        if task != "regress" and (self.members is not None or self.max_units is not None):
            raise ValueError(f"--members and --max-units are for --task regress, not for --task {task}.")
        if task != "forecast" and looks_ahead:
            raise ValueError(f"--horizon, --strategy and --future are for forecasting, not for --task {task}.")
        if self.of_sequences and len(self.target or []) > 1:
            raise ValueError(f"--task {task} takes one --target.")
        if (self.bidirectional and not self.of_sequences) or (self.balanced and task != "classify"):
            raise ValueError("--balanced is for --task classify, and --bidirectional for that and regress-sequences.")
        if task == "forecast" and self.horizon is None:
            raise ValueError("Say how many steps to forecast, for instance with --horizon 12.")
        if task != "forecast" and (
            self.holidays or self.quantiles or {self.bounds, self.absent} != {"auto"} or not self.robust
        ):
            raise ValueError(
                "--holidays, --bounds, --absent, --no-robust and --quantiles are for forecasting, "
                f"not for --task {task}."
            )
        if (self.shared and (task != "forecast" or self.strategy)) or (self.static and not self.shared):
            raise ValueError("--static is for --shared, which is for forecasting and takes no --strategy.")
        self.levels = quantile_levels(self.quantiles)
        if task == "forecast":
            self.read = self.read.with_categories([*(self.inputs or []), *(self.future or []), *(self.static or [])])

    @property
    def of_sequences(self) -> bool:
        return self.task in ("classify", "regress-sequences")

    @property
    def command(self) -> str:
        return shlex.join(["echolet", *self.context.obj])

    @property
    def test_size(self) -> float | None:
        """None if --test names a file."""
        return as_number(self.test)

    def sized(self, model: Any) -> Any:
        """The model, with --units in its usual reservoir."""
        return model if self.units is None else model.set_params(reservoir__units=self.units)

    def search_options(self) -> dict[str, Any]:
        """Arguments for ``tune`` from the space file and the flags, which win."""
        from echolet.runs.space import own_name
        from echolet.search.reservoirpy_files import read_reservoirpy
        from echolet.search.space_files import read_space

        flags = {
            "method": self.method,
            "trials": self.trials,
            "seconds": self.seconds,
            "trials_per_stage": self.trials_per_stage,
            "stop_after": self.stop_after,
            "back_to": self.back_to,
            "more_trials": self.more_trials,
            "proposal": self.proposal and read_space(self.proposal),
            "cv": self.folds,
            "instances": self.instances,
            "loss": self.loss,
            "random_state": self.seed,
        }
        given = {name: value for name, value in flags.items() if value is not None}
        if (file := self.space) is None:
            return given
        if not file.is_file():
            raise ValueError(f"--space {file} is not a file.")
        options: dict[str, Any] = (
            read_reservoirpy(file) if file.suffix.lower() == ".json" else {"space": read_space(file)}
        )
        if "trials_per_stage" in given:
            options.pop("trials", None)
        if self.units is not None:
            options["space"] |= {name: [self.units] for name in options["space"] if own_name(name) == "units"}
        return options | given
