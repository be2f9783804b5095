"""A table in which measurements have rows of their own, between the rows of the inputs."""

import pandas as pd

from echolet.data.calendars.timeline import regular_grid

OWN_TIMES = "Rows without inputs lie between the inputs' steps; each measurement there counts for the step it falls in."
_FEWEST_ROWS = 3  # that show a step


def has_extra_rows(inputs: pd.DataFrame) -> bool:
    """Whether blank rows lie off the steps of the others. A blank row on one of those steps is a gap."""
    given = inputs.dropna(how="all").index
    if not isinstance(given, pd.DatetimeIndex) or not _FEWEST_ROWS <= len(given) < len(inputs):
        return False
    blank = inputs.loc[given[0] : given[-1]].index.difference(given)
    steps = regular_grid(given)
    return not blank.isin(given if steps is None else steps).all()
