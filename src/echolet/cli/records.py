"""The commands' part for a system's records of inputs and outputs."""

import warnings
from typing import TYPE_CHECKING, Any

from echolet._support.checks import check_integer
from echolet._support.text import counted, listed
from echolet.cli.reader import Reader, filled
from echolet.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd


def read_records(read: Reader, source: str, id: str | None) -> dict[Any, "pd.DataFrame"]:
    """The file's one record, or with ``id`` each of a long table."""
    if id is None:
        return {None: read(source)}
    records = read.long(source, id).series
    for name, record in records.items():
        if isinstance(record, str):
            raise ValueError(f"The record {name!r} of {source} cannot be used. {record}")
    return records  # type: ignore[return-value]


def estimate_table(model: Any, record: "pd.DataFrame", level: float, levels: list[float]) -> "pd.DataFrame":
    """A regressor's outputs, and then each one's bounds and quantiles if the model has any."""
    import numpy as np
    import pandas as pd

    from echolet._support.arrays import as_table
    from echolet.forecasting.forecast import column_names
    from echolet.models.regressor.sampling import extra_rows
    from echolet.models.tables import as_frame, fitted_columns
    from echolet.validation.losses import check_level
    from echolet.validation.quantiles import edges

    fitted = model.fitted_
    inputs = fitted_columns(record, *fitted.input_layout())
    if not fitted.inlet:  # it has learned nothing to fill gaps with
        inputs = filled(inputs, list(inputs.columns))
    elif (extra := extra_rows(as_table(inputs, "X", missing=True))).any():
        tell("Left out the rows without inputs that lie between the inputs' steps.")
        inputs = inputs[~extra]
    elif blanks := int(inputs.isna().to_numpy().sum()):
        tell(f"{blanks:,} input values are missing; the model allows for that.")
    middle = as_frame(model.predict(inputs), 0, "prediction")
    if not (fitted.uncertainty or levels):
        return middle
    wanted, places = np.unique([*edges(check_level(level)), *levels], return_inverse=True)
    with warnings.catch_warnings(action="ignore"):  # they have just been given
        quantiles = model.predict_quantiles(inputs, wanted).to_numpy().reshape(*middle.shape, -1)[..., places]
    names = [name for output in middle for name in column_names(output, level, levels)[1:]]
    return pd.concat([middle, pd.DataFrame(quantiles.reshape(len(middle), -1), middle.index, names)], axis=1)


def simulation_table(model: Any, record: "pd.DataFrame", given: int | None, ahead: int | None, level: float) -> Any:
    """The outputs and their band after the first measured rows, or the outputs ``ahead`` steps from measured ones."""
    import numpy as np
    import pandas as pd

    from echolet.data.reading.columns import check_sound, has_any
    from echolet.models.tables import as_frame, fitted_columns

    fitted = model.fitted_
    (layout, count), inputs = fitted.output_layout(), fitted.input_layout()[1]
    if not all(layout.names or [None]) and record.shape[1] == inputs + count:  # unnamed: the inputs, then the outputs
        check_sound(record)
        record, outputs = record.iloc[:, :inputs], record.iloc[:, inputs:]
    else:
        outputs = (
            fitted_columns(record, layout, count) if layout.names and has_any(record, layout.labels(count)) else None
        )
    used = fitted_columns(record, *fitted.input_layout())
    if outputs is None and (ahead or given):
        raise ValueError(f"--ahead and --given need the measured {listed(layout.labels(count))} in the file.")
    if ahead is not None:
        if given is not None:
            raise ValueError("--ahead uses every measured output, so it takes no --given.")
        return as_frame(model.predict_ahead(used, outputs, check_integer("--ahead", ahead, 1)), 0, "prediction")
    if given is None:
        rows = [] if outputs is None else np.flatnonzero(outputs.notna().any(axis=1)).tolist()
        given = rows[-1] + 1 if rows else 0
        if given > len(used) // 2:  # a record to compare with, and not only a start
            given = min(rows[: fitted.warm][-1] + 1, (rows[0] + len(used)) // 2)
    given = check_integer("--given", given, 0, len(used) - 1)
    start = (
        {"history": used.iloc[:given], "target_history": outputs.iloc[:given]} if given and outputs is not None else {}
    )
    middle = as_frame(model.predict(used.iloc[given:], **start), 0, "simulation")
    with warnings.catch_warnings(action="ignore"):  # they have just been given
        edges = [
            as_frame(edge, 0, "simulation") for edge in model.predict_interval(used.iloc[given:], **start, level=level)
        ]
    said = f"Simulated {counted(len(middle), 'row')} freely, after the first {given:,}."
    if outputs is not None and outputs.iloc[given:].notna().any(axis=None):
        errors = pd.DataFrame(middle.to_numpy() - outputs.iloc[given:].to_numpy()).pow(2).mean() ** 0.5
        said += f" The RMSE against the file's own outputs is {listed([f'{each:.4g}' for each in errors])}."
    tell(said)
    sides = (
        edge.rename(columns=f"{{}}_{side}_{100 * level:g}".format)
        for side, edge in zip(("lower", "upper"), edges, strict=True)
    )
    return pd.concat([middle, *sides], axis=1)
