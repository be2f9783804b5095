"""``echolet export``"""

from pathlib import Path
from typing import Annotated

import typer

from echolet._support.outputs import check_no_input, check_not_of_a_run
from echolet.cli.arguments import Level, Quantiles, Run, quantile_levels
from echolet.cli.loading import load_forecaster, load_model
from echolet.cli.terminal import show


def export(
    run: Run,
    file: Annotated[Path, typer.Argument(help="Its name ends in .c, .onnx or .xlsx.")],
    float32: Annotated[bool, typer.Option("--float32", help="In single precision, if the model bears it.")] = False,
    level: Level = 0.9,
    quantiles: Quantiles = "0.1,0.5,0.9",
) -> None:
    """Write a simulator, a regressor or a recursive forecaster as C99 or ONNX, or a forecast as a workbook."""
    check_no_input([file], [run])
    check_not_of_a_run(file)
    if file.suffix.lower() == ".xlsx":
        return _write_workbook(run, file, level, quantile_levels(quantiles))
    if not hasattr(model := load_model(run), "export"):
        raise ValueError(f"{run} holds no simulator, regressor or recursive forecaster, so it cannot be exported.")
    error = model.export(file, dtype="float32" if float32 else "float64")
    rounding = "" if error is None else f". Its rounding errors were {100 * error:.2g}% of the outputs' deviation."
    show(f"Wrote {file}{rounding}")


def _write_workbook(run: Path, file: Path, level: float, quantiles: list[float]) -> None:
    from echolet.daily.workbook import write_workbook
    from echolet.validation.losses import check_level

    write_workbook(load_forecaster(run).fitted_, file, check_level(level), quantiles)
    show(f"Wrote {file}")
