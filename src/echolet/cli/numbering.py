"""Whether a forecaster that is tuned on a file keeps its whole-number times, by which updates are then matched."""

import pandas as pd

from echolet.cli.tuning.destination import destination
from echolet.cli.tuning.request import Request
from echolet.cli.tuning.roles import Roles
from echolet.data.reading.columns import unnumbered
from echolet.data.reading.ordering import ONLY_ORDERED
from echolet.search.folder import stored_setup


def with_sure_times(table: pd.DataFrame, request: Request) -> pd.DataFrame:
    """The table, or else its rows by position."""
    if table.index.name is None or table.index.dtype.kind not in "iu":
        return table
    is_even = table.index.diff().nunique() == 1
    has_test_file = request.test_size is None  # which may count afresh
    if is_even and not has_test_file and not _resumes_without_times(table, request):
        return table
    plain = unnumbered(table)
    plain.attrs["notes"].append(ONLY_ORDERED.format(table.index.name))
    return plain


def _resumes_without_times(table: pd.DataFrame, request: Request) -> bool:
    """A run resumes only on rows with the labels that it began with."""
    if request.overwrite:
        return False
    earlier = stored_setup(destination(request, Roles.of(request, table).targets))
    return earlier is not None and ONLY_ORDERED.format(table.index.name) in earlier.notes
