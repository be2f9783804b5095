"""``echolet forecast`` and ``echolet predict``: using a tuned model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echolet.cli.reading import DayFirst, Decimal, Reader, Time, filled
from echolet.cli.terminal import show, tell

if TYPE_CHECKING:
    import pandas as pd

    from echolet._arrays import Layout

Run = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or a saved model.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here instead of printing it.")]


def forecast(
    run: Run,
    data: Annotated[str | None, typer.Option(metavar="FILE", help="The whole history, or only the new rows.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Steps to forecast. The model's own unless given.")] = None,
    out: Out = None,
    time: Time = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Forecast from the end of the data, or of newer data, without tuning again."""
    import pandas as pd

    import echolet as el
    from echolet.data.joining import continued
    from echolet.search.folder import forecast_table

    model = el.load(run)
    if not isinstance(model, el.ESNForecaster):
        raise ValueError(f"{run} holds a model that does not forecast. Use: echolet predict {run} DATA")
    fitted = model._fitted.history
    history = pd.DataFrame(fitted.unwrapped())
    if data is not None:
        newer = _fitted_columns(Reader(time, day_first, decimal)(data), fitted.layout, fitted.channels)
        history = continued(history, newer.set_axis(history.columns, axis=1))
    _deliver(forecast_table(model.forecast(horizon, history=history), len(history)), out)


def predict(
    run: Run,
    data: Annotated[str, typer.Argument(help="A file with the model's input columns.")],
    out: Out = None,
    time: Time = None,
    day_first: DayFirst = None,
    decimal: Decimal = None,
) -> None:
    """Predict the target for each row of a file."""
    import echolet as el
    from echolet.search.folder import forecast_table

    model = el.load(run)
    if isinstance(model, el.ESNForecaster):
        raise ValueError(f"{run} holds a forecaster. Use: echolet forecast {run} --data {data}")
    inputs = _fitted_columns(Reader(time, day_first, decimal)(data), model.reservoir_._inputs, model.n_features_in_)
    predictions = model.predict(filled(inputs, list(inputs.columns)))
    _deliver(forecast_table(predictions, 0, "prediction"), out)


def _fitted_columns(frame: "pd.DataFrame", layout: "Layout", channels: int) -> "pd.DataFrame":
    from echolet.data.columns import find_columns

    if layout.names and all(isinstance(name, str) for name in layout.names):
        names = list(map(str, layout.names))
        return frame[find_columns(frame, names)].set_axis(names, axis=1)
    if frame.shape[1] != channels:
        raise ValueError(f"The model takes {channels} unnamed columns, but the file has {frame.shape[1]}.")
    return frame


def _deliver(table: "pd.DataFrame", out: Path | None) -> None:
    from echolet._files import csv_text, write_csv

    if out is None:
        show(csv_text(table).rstrip("\n"))
    else:
        write_csv(out, table)
        tell(f"Wrote {len(table):,} rows to {out}")
