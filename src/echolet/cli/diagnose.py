"""``echolet diagnose``: what a tuned model's reservoir can do."""

from typing import Annotated, Any

import typer

from echolet.cli.arguments import Id, Run
from echolet.cli.loading import load_model
from echolet.cli.reader import Reader, filled, reads_files
from echolet.cli.sequences import read_for
from echolet.cli.terminal import show


@reads_files
def diagnose(
    run: Run,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="Drive it with this, not a forecaster's own series or noise.")
    ] = None,
    lags: Annotated[int, typer.Option(help="Earlier inputs that the separation spectrum covers.")] = 10,
    degree: Annotated[int, typer.Option(help="The highest degree of the processing capacity.")] = 3,
    channel: Annotated[int, typer.Option(help="The input column to probe, counted from 0.")] = 0,
    seed: Annotated[int, typer.Option(help="Seeds the noise and the starting states.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure and curve as JSON.")] = False,
    id: Id = None,
    *,
    read: Reader,
) -> None:
    """Measure the separation, memory and stability of a model's reservoir."""
    from echolet.diagnostics import diagnosis
    from echolet.models.protocols import SequencePredictor
    from echolet.models.tables import fitted_columns

    if not hasattr(model := load_model(run), "reservoir"):
        raise ValueError(f"{run} holds a stream. Save its model to diagnose that.")
    if getattr(model.fitted_, "outset", None):
        raise ValueError(
            f"{run} holds an ensemble, and these measures are for one reservoir. Its report shows what each input "
            "does. To diagnose a single reservoir, tune with --members 0."
        )
    inputs: Any = None
    if data is not None and isinstance(model.fitted_, SequencePredictor):
        inputs = read_for(model.fitted_, read, id, data)[1]
    elif data is not None:
        inputs = fitted_columns(read(data), *model.fitted_.input_layout())
        inputs = filled(inputs, list(inputs.columns))
    found = diagnosis.diagnose(model, inputs, lags=lags, degree=degree, channel=channel, random_state=seed)
    show(found.to_json() if as_json else str(found))
