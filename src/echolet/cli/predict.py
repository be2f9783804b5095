"""``echolet predict``"""

from typing import Annotated

import typer

from echolet.cli.arguments import Id, Level, Out, Quantiles, Run, quantile_levels
from echolet.cli.loading import load_model
from echolet.cli.reader import Reader, reads_files
from echolet.cli.records import estimate_table, read_records, simulation_table
from echolet.cli.sequences import read_for
from echolet.cli.terminal import check_out, deliver, tell


@reads_files
def predict(
    run: Run,
    data: Annotated[str, typer.Argument(help="A file with the model's input columns, or with sequences.")],
    id: Id = None,
    given: Annotated[int | None, typer.Option(help="A simulation starts from so many measured rows.")] = None,
    ahead: Annotated[int | None, typer.Option(help="Predict so many steps from measured outputs, not freely.")] = None,
    level: Level = 0.9,
    quantiles: Quantiles = None,
    out: Out = None,
    *,
    read: Reader,
) -> None:
    """Predict the target for each row or sequence of a file, or simulate a system on its inputs."""
    check_out(out, run, data)
    levels = quantile_levels(quantiles)

    import pandas as pd

    from echolet.models.protocols import SequencePredictor, Simulator, TunableForecaster
    from echolet.models.running import stacked
    from echolet.search.many_folder import holds_many

    if holds_many(run) or isinstance(model := load_model(run), TunableForecaster):
        raise ValueError(f"{run} holds a forecaster. Use: echolet forecast {run} --data {data}")
    if not hasattr(model, "predict"):
        raise ValueError(f"{run} holds a stream. Resume it in Python with echolet.load, or save its model.")
    if isinstance(fitted := model.fitted_, Simulator | SequencePredictor) and levels:
        raise ValueError(f"--quantiles is for a regressor of rows, which {run} does not hold.")
    if isinstance(fitted, Simulator):
        records = read_records(read, data, id)
        tables = {name: simulation_table(model, each, given, ahead, level) for name, each in records.items()}
        return deliver(tables[None] if id is None else stacked(tables, id), out)
    if given is not None or ahead is not None:
        raise ValueError(f"--given and --ahead are for a simulator, which {run} does not hold.")
    if isinstance(fitted, SequencePredictor):
        found, sequences = read_for(fitted, read, id, data)
        index = pd.RangeIndex(len(sequences), name="sequence") if found.ids is None else found.ids
        return deliver(fitted.prediction_table(sequences, index), out)
    records = read_records(read, data, id)
    tables = {name: estimate_table(model, each, level, levels) for name, each in records.items()}
    if model.washout_ and not (fitted.startup or fitted.outset):  # these say for themselves how long a start is felt
        tell(
            f"The reservoir starts from rest, so the first {model.washout_:,} predictions can be far off. "
            "Begin the file that much before the rows you need."
        )
    deliver(tables[None] if id is None else stacked(tables, id), out)
