"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Run = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or a saved model.")]
Data = Annotated[str | None, typer.Option(metavar="FILE", help="The whole history, or only the new rows.")]
Level = Annotated[float, typer.Option(help="The share of true values that the bounds should hold.")]
Id = Annotated[str | None, typer.Option(metavar="COLUMN", help="Tells apart the sequences or records of a long table.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here instead of printing it.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")]
