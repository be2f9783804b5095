"""What the commands do with a long table whose series share one model."""

from typing import TYPE_CHECKING, Any

from echolet.cli.reader import Reader
from echolet.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd

    from echolet.data.reading.long import LongTable

LARGE = 50  # series, from which tuning each by itself gets a hint
_NAMED = 5  # series that could not be read


def as_long_frame(table: "LongTable", time: str | None = None) -> "tuple[pd.DataFrame, str]":
    """Its series in one frame, and the name of their time."""
    import pandas as pd

    from echolet.data.reading.long import TIME

    frames = {id: own for id, own in table.series.items() if not isinstance(own, str)}
    faults = [f"{id!r}: {own}" for id, own in table.series.items() if isinstance(own, str)]
    if faults:
        tell(" ".join([f"Left out {len(faults):,} series.", *faults[:_NAMED]]))
    time = time or next(iter(frames.values())).index.name or TIME
    for own in frames.values():
        own.attrs.clear()  # or pandas compares every series' notes
    return pd.concat(frames, names=[table.id, time]).reset_index(), time


def read_history(model: Any, data: str | None, read: Reader) -> "pd.DataFrame | None":
    """A file's series, with the columns that the model was fitted on."""
    from echolet.data.reading.columns import find_columns

    if data is None:
        return None
    schema = model.fitted_.data.schema
    columns = schema.columns
    frame, _ = as_long_frame(
        read.with_categories(list(schema.levels)).long(data, columns.id).using(columns.all), columns.time
    )
    return frame[find_columns(frame, columns.all)].set_axis(columns.all, axis=1)
