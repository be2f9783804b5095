"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from echolet.cli.reader import as_number

Run = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or a saved model.")]
Data = Annotated[str | None, typer.Option(metavar="FILE", help="The whole history, or only the new rows.")]
Level = Annotated[float, typer.Option(help="The share of true values that the bounds should hold.")]
Id = Annotated[str | None, typer.Option(metavar="COLUMN", help="Tells apart the sequences or records of a long table.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a .csv, .tsv, .xlsx or .parquet file.")]
ScoredBy = Annotated[list[str] | None, typer.Option(metavar="KEY", help="Score by series, step, origin or total.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]
Quantiles = Annotated[str | None, typer.Option(metavar="LEVELS", help="Add these quantiles, such as 0.1,0.5,0.9.")]


def quantile_levels(text: str | None) -> list[float]:
    if text is None:
        return []

    from echolet.validation.quantiles import check_levels

    levels = [as_number(word) for word in text.replace(",", " ").split()]
    if None in levels or not all(0 < level < 1 for level in levels if level is not None):
        raise ValueError(f"--quantiles {text} is not allowed: give levels between 0 and 1, such as 0.1,0.5,0.9.")
    return check_levels(levels).tolist()


def bounds_pair(text: str) -> tuple[float | None, ...] | str | None:
    if text.strip().lower() in ("auto", "none"):
        return "auto" if text.strip().lower() == "auto" else None
    try:
        low, high = (None if word.strip().lower() in ("", "none") else float(word) for word in text.split(","))
    except ValueError:
        raise ValueError(
            f"--bounds {text} is not allowed: give auto, none, or limits such as 0,100 or none,1."
        ) from None
    return low, high
