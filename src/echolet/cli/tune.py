"""``echolet tune``, which hands each kind of data to its job in ``tuning``."""

import inspect
from typing import Any

from echolet.cli.reader import reads_files
from echolet.cli.records import read_records
from echolet.cli.startup import importing
from echolet.cli.tuning.request import Request


def _tune(**given: Any) -> None:
    """Tune a model, test it against simple baselines, and write it with a report."""
    request = Request(**given)
    with importing():
        from echolet.cli.numbering import with_sure_times
        from echolet.cli.tuning.long_table import SHARED_NEEDS, tune_long_table
        from echolet.cli.tuning.sequences import tune_sequences
        from echolet.cli.tuning.series import tune_series
        from echolet.data.reading.long import LongTable

    options = request.search_options()
    if request.of_sequences:
        tune_sequences(request, options)
    elif request.task != "forecast":
        tune_series(request, list(read_records(request.read, request.data, request.id).values()), options)
    elif isinstance(table := request.read.either(request.data, request.id), LongTable):
        tune_long_table(request, table, options)
    elif request.shared:
        raise ValueError(SHARED_NEEDS)
    else:
        tune_series(request, [with_sure_times(table, request)], options)


_tune.__signature__ = inspect.signature(Request)  # type: ignore[attr-defined]
tune = reads_files(_tune)
