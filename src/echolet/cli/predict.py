"""``echolet predict``"""

from typing import Annotated

import typer

from echolet.cli.arguments import Id, Level, Out, Run
from echolet.cli.loading import load_model
from echolet.cli.reader import Reader, filled, reads_files
from echolet.cli.records import read_records, simulation_table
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
    out: Out = None,
    *,
    read: Reader,
) -> None:
    """Predict the target for each row or sequence of a file, or simulate a system on its inputs."""
    check_out(out, run, data)

    import pandas as pd

    from echolet.models.protocols import SequencePredictor, Simulator, TunableForecaster
    from echolet.models.running import stacked
    from echolet.models.tables import as_frame, fitted_columns
    from echolet.search.many_folder import holds_many

    if holds_many(run) or isinstance(model := load_model(run), TunableForecaster):
        raise ValueError(f"{run} holds a forecaster. Use: echolet forecast {run} --data {data}")
    if not hasattr(model, "predict"):
        raise ValueError(f"{run} holds a stream. Resume it in Python with echolet.load, or save its model.")
    if isinstance(fitted := model.fitted_, Simulator):
        records = read_records(read, data, id)
        tables = {name: simulation_table(model, each, given, ahead, level) for name, each in records.items()}
        return deliver(tables[None] if id is None else stacked(tables, id), out)
    if given is not None or ahead is not None:
        raise ValueError(f"--given and --ahead are for a simulator, which {run} does not hold.")
    if isinstance(fitted, SequencePredictor):
        found, sequences = read_for(fitted, read, id, data)
        index = pd.RangeIndex(len(sequences), name="sequence") if found.ids is None else found.ids
        return deliver(fitted.prediction_table(sequences, index), out)
    if id is not None:
        raise ValueError(f"--id is for a model of sequences, and {run} holds a regressor of one series.")
    inputs = fitted_columns(read(data), *fitted.input_layout())
    predictions = model.predict(filled(inputs, list(inputs.columns)))
    if model.washout_ and not fitted.startup:  # a guarded model says for itself how long its start is felt
        tell(
            f"The reservoir starts from rest, so the first {model.washout_:,} predictions can be far off. "
            "Begin the file that much before the rows you need."
        )
    deliver(as_frame(predictions, 0, "prediction"), out)
