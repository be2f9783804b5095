"""``echolet forecast`` and ``echolet predict``: using a tuned model."""

import dataclasses
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from echolet.cli import sequences
from echolet.cli.many import for_each
from echolet.cli.reading import Reader, filled, reads_files
from echolet.cli.terminal import show, tell

if TYPE_CHECKING:
    import pandas as pd

    from echolet._arrays import Layout
    from echolet.models.dataset import Dataset
    from echolet.models.forecaster import ESNForecaster

Run = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or a saved model.")]
Data = Annotated[str | None, typer.Option(metavar="FILE", help="The whole history, or only the new rows.")]
Level = Annotated[float, typer.Option(help="The share of true values that the bounds should hold.")]
Id = Annotated[str | None, typer.Option(metavar="COLUMN", help="Tells apart the sequences of a long table.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here instead of printing it.")]


@reads_files
def forecast(
    run: Run,
    data: Data = None,
    horizon: Annotated[int | None, typer.Option(help="Steps to forecast. The model's own unless given.")] = None,
    level: Level = 0.9,
    refit: Annotated[bool, typer.Option("--refit", help="Fit again with the newer data. DIR is not changed.")] = False,
    out: Out = None,
    *,
    read: Reader,
) -> None:
    """Forecast from the end of the data, or of newer data, without tuning again."""
    from sklearn.base import clone

    from echolet.models.forecasting.intervals import check_level
    from echolet.models.tables import forecast_table
    from echolet.search.many_folder import holds_many
    from echolet.search.many_result import stacked

    if refit and data is None:
        raise ValueError("--refit needs newer data. Give it with --data FILE.")
    level, notices = check_level(level), []

    def one(place: Path, newer: "pd.DataFrame | None") -> "pd.DataFrame":
        model = load_forecaster(place)
        history = brought_up_to_date(model, newer)
        model = clone(model)._fit(history) if refit and newer is not None else model
        table = forecast_table(model, horizon, level, history)
        if (calibration := model._fitted.calibrated()) and (notice := calibration.shortfall(level)):
            notices.append(notice)
        return table

    if many := holds_many(run):
        id, tables = for_each(run, data, read, one)
        table = stacked(tables, id)
    else:
        table = one(run, None if data is None else read(data))
    if notices:
        tell(f"{len(notices):,} series had too few held-out errors. The first: {notices[0]}" if many else notices[0])
    deliver(table, out)


def load_forecaster(run: Path) -> "ESNForecaster":
    import echolet as el

    if not isinstance(model := el.load(run), el.ESNForecaster):
        raise ValueError(f"{run} holds a model that does not forecast. Use: echolet predict {run} DATA")
    return model


def brought_up_to_date(model: "ESNForecaster", frame: "pd.DataFrame | None") -> "Dataset":
    """The model's data, continued by the file's. A file may also hold only the covariates whose future is known."""
    from echolet.data.columns import has_any
    from echolet.diagnostics.system import input_layout
    from echolet.models.forecasting.series import updated, with_inputs

    trained, future = model._fitted.data, model._fitted.settings.future
    if frame is None:
        return trained
    count = trained.targets[0].channels
    if any(future) and (names := trained.inputs[0].layout.names) and not has_any(frame, trained.targets[0].labels):
        known = dataclasses.replace(trained.inputs[0].layout, names=tuple(itertools.compress(names, future)))
        if frame.shape[1] == sum(future) or all(trained.targets[0].layout.names or [None]):
            return with_inputs(trained, _fitted_columns(frame, known, sum(future)))
    columns = _fitted_columns(frame, *input_layout(model))
    return updated(trained, columns.iloc[:, :count], columns.iloc[:, count:] if trained.inputs else None)


@reads_files
def predict(
    run: Run,
    data: Annotated[str, typer.Argument(help="A file with the model's input columns, or with sequences.")],
    id: Id = None,
    out: Out = None,
    *,
    read: Reader,
) -> None:
    """Predict the target for each row or sequence of a file."""
    import echolet as el
    from echolet.models.pooled.model import PooledModel
    from echolet.models.tables import as_frame
    from echolet.search.many_folder import holds_many

    if holds_many(run) or isinstance(model := el.load(run), el.ESNForecaster):
        raise ValueError(f"{run} holds a forecaster. Use: echolet forecast {run} --data {data}")
    if not hasattr(model, "predict"):
        raise ValueError(f"{run} holds a stream. Resume it in Python with echolet.load, or save its model.")
    if isinstance(model, PooledModel):
        return deliver(sequences.predictions(model, *sequences.for_model(model, read, id, data)), out)
    if id is not None:
        raise ValueError(f"--id is for a model of sequences, and {run} holds a regressor of one series.")
    inputs = _fitted_columns(read(data), model.reservoir_._inputs, model.n_features_in_)
    predictions = model.predict(filled(inputs, list(inputs.columns)))
    if model.washout_:
        tell(
            f"The reservoir starts from rest, so the first {model.washout_:,} predictions can be far off. "
            "Begin the file that much before the rows you need."
        )
    deliver(as_frame(predictions, 0, "prediction"), out)


def _fitted_columns(frame: "pd.DataFrame", layout: "Layout", channels: int) -> "pd.DataFrame":
    from echolet.data.columns import find_columns

    if layout.names and all(isinstance(name, str) for name in layout.names):
        names = list(map(str, layout.names))
        return frame[find_columns(frame, names)].set_axis(names, axis=1)
    if frame.shape[1] != channels:
        raise ValueError(f"The model takes {channels} unnamed columns, but the file has {frame.shape[1]}.")
    return frame


def deliver(table: "pd.DataFrame", out: Path | None) -> None:
    from echolet._files import csv_text, write_csv

    if out is None:
        show(csv_text(table).rstrip("\n"))
    else:
        write_csv(out, table)
        tell(f"Wrote {len(table):,} rows to {out}")
